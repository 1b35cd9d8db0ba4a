/** Every command and its keys. The help dialog is drawn from this table. */

import { offerFreeze, offerQuarantine } from "./dialogs.js";
import { $, isComposing } from "./dom.js";
import {
  deleteQuery,
  discard,
  equate,
  freeze,
  labelIsWrong,
  labelsStand,
  mark,
  markPart,
  takeChoice,
  toggleNoAnswer,
  undo,
} from "./editing.js";
import { askApp, leaveSearch, next, previous, readLabelled, showTab } from "./navigation.js";
import { clearSelection, moveEdge, moveSentence, selectedQuote, startQuote } from "./quoting.js";
import { changed, say, state } from "./state.js";

function moveTo(index) {
  if (!$("hits").children[index]) return;
  clearSelection();
  state.open.cursor = index;
  changed();
  $("hits").children[index].focus();
}

function quote() {
  if (state.open.waiting) return say("The hits are still loading.");
  if (!startQuote(state.open.cursor, state.rows.get(state.open.id).query)) say("This hit has no text to quote.");
}

function back() {
  if (selectedQuote()) clearSelection();
  else if (state.open.search || (state.open.error && state.open.retrieval)) leaveSearch();
}

function enter(id) {
  $(id).closest("details")?.setAttribute("open", "");
  $(id).focus();
  $(id).select?.();
}

function switchList() {
  const tabs = [...$("tabs").querySelectorAll("button:not([hidden])")].map((button) => button.dataset.tab);
  showTab(tabs[(tabs.indexOf(state.tab) + 1) % tabs.length]);
}

const step = (by) => () => moveTo(state.open.cursor + by);
const marking = (grade) => () => mark(grade, takeChoice());
const moves = { repeats: true };
const anywhere = { anywhere: true };

export const COMMANDS = {
  down: { keys: ["j", "ArrowDown"], does: "Next hit", run: step(1), ...moves },
  up: { keys: ["k", "ArrowUp"], does: "Previous hit", run: step(-1), ...moves },
  jump: { keys: [..."123456789"], shown: ["1–9"], does: "Go to that hit", run: (key) => moveTo(key - 1) },
  must: { keys: ["m"], does: "Must be retrieved", run: marking("must") },
  should: { keys: ["s"], does: "Should be retrieved", run: marking("should") },
  mustNot: { keys: ["x"], does: "Must not be retrieved", run: marking("mustNot") },
  notRelevant: { keys: ["z"], does: "Irrelevant: do not ask again", run: marking("notRelevant") },
  passage: { keys: ["⇧m"], does: "This passage must be retrieved", run: () => markPart("passage") },
  page: { keys: ["⇧p"], does: "This page must be retrieved", run: () => markPart("page") },
  equate: { keys: ["="], does: "As good as the must-label", run: equate },
  clear: { keys: ["c"], does: "Clear the hit's labels", run: marking(null) },
  quote: { keys: ["q"], does: "Select a quote", run: quote },
  sentence: {
    keys: ["ArrowLeft", "ArrowRight"],
    does: "Quote another sentence",
    run: (key) => moveSentence(key === "ArrowLeft" ? -1 : 1),
    ...moves,
  },
  start: {
    keys: ["[", "]"],
    does: "Move the quote's start",
    run: (key) => moveEdge("from", key === "[" ? -1 : 1),
    ...moves,
  },
  end: {
    keys: ["⇧ArrowLeft", "⇧ArrowRight"],
    does: "Move the quote's end",
    run: (key) => moveEdge("to", key === "⇧ArrowLeft" ? -1 : 1),
    ...moves,
  },
  find: { keys: ["f"], does: "Find a missing document", run: () => enter("find") },
  read: { keys: ["i"], does: "Read the labelled document", run: readLabelled },
  askAgain: { keys: ["g"], does: "Ask the app again", run: () => askApp(state.open, { again: true }) },
  back: { keys: ["Escape"], does: "Leave a field, quote or search", run: back },
  undo: { keys: ["u"], does: "Undo", run: undo, ...anywhere },
  ask: { keys: ["/"], does: "Ask a new question", run: () => enter("ask"), ...anywhere },
  search: { keys: ["⇧s"], does: "Search the queries and labels", run: () => enter("search"), ...anywhere },
  next: { keys: ["n"], does: "Next query", run: next, ...anywhere },
  previous: { keys: ["p"], does: "Previous query", run: previous, ...anywhere },
  switchList: { keys: ["v"], does: "View the next list", run: switchList, ...anywhere },
  tags: { keys: ["t"], does: "Tags", run: () => enter("tags") },
  persona: { keys: ["w"], does: "Who asks (persona)", run: () => enter("persona") },
  maxRank: { keys: ["r"], does: "Max rank", run: () => enter("max-rank") },
  noAnswer: { keys: ["o"], does: "Nothing should be found", run: toggleNoAnswer },
  wording: { keys: ["e"], does: "Edit the question", run: () => enter("query-text") },
  labelIsWrong: { keys: ["l"], does: "In a run: the label is wrong", run: labelIsWrong },
  labelsStand: { keys: ["a"], does: "In a review: accept the labels", run: labelsStand },
  discard: { keys: ["d"], does: "Discard a generated query", run: discard },
  quarantine: { keys: ["⇧q"], does: "Quarantine", run: offerQuarantine },
  deleteQuery: { keys: ["⇧d"], does: "Delete the query", run: deleteQuery },
  freeze: { keys: ["⇧f"], does: "Freeze", run: () => offerFreeze(freeze), ...anywhere },
  help: { keys: ["?"], does: "These keys", run: () => $("help").showModal(), ...anywhere },
};

export function run(command, key) {
  if (!state.overview || !(command.anywhere || state.rows.has(state.open?.id))) return;
  Object.assign(state, { notice: "", problem: "" });
  command.run(key);
  changed();
}

/** Caps Lock changes nothing, and Shift counts only where it does not already choose the character. */
function keyOf(event) {
  // On a Cyrillic or Greek layout, a key stands for the Latin letter in its place.
  const key = /^\p{L}$/u.test(event.key) && event.key > "\u024f" ? event.code.replace("Key", "") : event.key;
  const isLetter = /^[a-z]$/i.test(key);
  const shifted = event.shiftKey && (isLetter || key.startsWith("Arrow"));
  return (shifted ? "⇧" : "") + (isLetter ? key.toLowerCase() : key);
}

export function onKey(event) {
  if (isComposing(event) || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), textarea")) return;
  // A list keeps its arrows. A letter there would pick another entry, so it stays a command.
  if (event.target.matches("select") && event.key.length > 1) return;
  const chord = (event.ctrlKey || event.metaKey) && !event.altKey;
  const key = chord && keyOf(event) === "z" ? "u" : keyOf(event);
  // Many keyboards need Alt or AltGr for brackets.
  if (key === keyOf(event) && (chord || (event.altKey && !"[]".includes(key)))) return;
  const command = Object.values(COMMANDS).find((each) => each.keys.includes(key));
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) run(command, key);
}
