/** The actions that write the gold file. */

import { call } from "./api.js";
import { chooseLabel } from "./dialogs.js";
import { $, count, GRADES, shorten } from "./dom.js";
import { following, next, show } from "./navigation.js";
import { clearSelection, selectedQuote } from "./quoting.js";
import { adopt, isReviewing, list, openRow, say, state } from "./state.js";
import { absorb, exchange, inTurn } from "./sync.js";

const save = (task, options) => inTurn(task, { saves: true, ...options });

/**
 * Edits the query as it was drawn: now, or when a field or a dialog took its `basis`.
 * `action` may be a function of the query as it stands once the earlier keys have had their turn.
 */
export function edit(action, summary, { open = state.open, basis = openRow(open)?.basis, typed, keep } = {}) {
  const row = openRow(open);
  const task = async () => {
    const before = openRow(open) ?? row;
    const body = { action: action instanceof Function ? action(before) : action, revision: basis?.revision ?? "" };
    const reply = await exchange(open, "edit", body, { basis });
    if (!reply.undo) return;
    state.undo.push({ id: open.id, undo: reply.undo, summary });
    state.notice = summary + consequence(before, reply.view);
  };
  return save(task, { about: () => row, typed, keep });
}

function consequence(before, after) {
  if (before.state !== "queued" && after?.state === "queued") return " It waits in the queue for a must-label.";
  return before.state === "frozen" && after?.state === "draft" ? " The query is a draft again." : "";
}

/** The selected quote and its hit, or else the hit under the cursor. Only a hit that is on screen can be chosen. */
export function takeChoice(index = state.open.cursor) {
  const selected = selectedQuote();
  if (selected?.problem) return say(selected.problem);
  const hit = $("hits").children[selected?.index ?? index]?.hit;
  const why = state.open.waiting ? "the hits are still loading" : "there is no hit";
  if (!hit) return say(`Nothing was labelled: ${why}.`);
  clearSelection();
  return { hit, quote: selected?.quote };
}

const sourceOf = (hit) => hit.document ?? hit.id;
const nameOfChoice = ({ hit, quote, part }) => (quote || part ? `a ${part ?? "quote"} from ` : "") + sourceOf(hit);
const nameOfOption = ({ name, quote }) => [name, quote && `“${shorten(quote)}”`].filter(Boolean).join(": ");
export const nameOf = (label) => label.options.map(nameOfOption).join(" or ");

export function mark(grade, choice) {
  if (!choice) return;
  if (!grade) return edit({ type: "mark", hit: choice.hit }, `Cleared ${sourceOf(choice.hit)}.`);
  const warning = grade === "mustNot" ? " A run fails whenever it is returned, at any rank." : "";
  edit({ type: "mark", grade, ...choice }, `${GRADES[grade]}: ${nameOfChoice(choice)}.${warning}`);
}

/** Demands the hit's `part`, which is its passage or its page, and not just its document. */
export function markPart(part) {
  const choice = takeChoice();
  mark("must", choice && { hit: choice.hit, part });
}

export function equate() {
  const choice = takeChoice();
  if (!choice) return;
  const { open } = state;
  const { basis } = openRow();
  const summary = `Equally good: ${nameOfChoice(choice)}.`;
  const join = (key) => edit({ type: "equate", key, ...choice }, summary, { open, basis });
  inTurn(() => {
    const musts = open.view?.labels.filter((label) => label.grade === "must") ?? [];
    if (!musts.length) throw new Error("There is no must-label for this hit to stand in for. Press M.");
    // Joining the wrong label would let one hit stand in for something else, so it is never guessed.
    if (musts.length > 1) chooseLabel(musts.sort((a, b) => a.found - b.found), join);
    else join(musts[0].key);
  });
}

export function removeLabel(label) {
  edit({ type: "remove", key: label.key, grade: label.grade }, `Removed the label ${nameOf(label)}.`);
}

export function toggleNoAnswer() {
  edit((view) => ({ type: "set", noAnswer: !view.noAnswer }), "Changed whether anything should be found.");
}

export function toggleTag(tag) {
  const toggled = (tags) => (tags.includes(tag) ? tags.filter((each) => each !== tag) : [...tags, tag]);
  edit((view) => ({ type: "set", tags: toggled(view.tags) }), "Changed the tags.");
}

export function deleteQuery() {
  edit({ type: "delete" }, `Deleted “${openRow().query}”. U brings it back.`);
  // Left at once, or a quick next key would land on the deleted query.
  show(following()?.id, { invite: false });
}

export function discard() {
  if (state.tab === "generated" && openRow().generated) deleteQuery();
}

export function add(query) {
  const from = state.open?.id;
  // Closed at once, or a quick next key would land on the previous query.
  Object.assign(state, { open: null, adding: query, filter: [] });
  $("ask").value = $("search").value = "";
  $("main").focus();
  save(async () => {
    try {
      const reply = await call("add", { query });
      if (reply.undo && state.tab !== "queue") list("queue");
      if (reply.undo) state.listed.splice(state.listed.indexOf(from) + 1, 0, reply.id);
      await absorb(reply);
      state.listed = [...new Set(state.listed)];
      if (reply.undo) state.undo.push({ id: reply.id, undo: reply.undo, summary: `Added “${query}”.` });
      else state.notice = "The gold set already has this question.";
      show(reply.id);
    } catch (error) {
      $("ask").value = query;
      throw error;
    } finally {
      state.adding = null;
    }
  });
}

export function undo() {
  let step;
  const task = async () => {
    step = state.undo.at(-1);
    if (!step) return say("There is nothing to undo.");
    const open = state.open?.id === step.id ? state.open : { id: step.id };
    const before = open.view;
    const basis = state.rows.get(step.id)?.basis;
    try {
      await exchange(open, "undo", { undo: step.undo }, { basis: basis?.revision === step.undo.revision && basis });
    } catch (error) {
      if (error.isConflict) state.undo = state.undo.filter((each) => each.id !== step.id);
      throw error;
    }
    state.undo.pop();
    state.notice = `Undone. ${step.summary.replace(" U brings it back.", "")}`;
    if (!open.view) show(state.undo.at(-1)?.id ?? following()?.id);
    else if (open !== state.open || !before) show(step.id);
  };
  save(task, { about: () => state.rows.get(step.id) });
}

export function freeze() {
  save(async () => {
    adopt(await call("freeze", { version: state.overview.version }));
    state.undo = [];
    if (state.open) await exchange(state.open, "look");
    const { rows, file, runCommand } = state.overview;
    const frozen = rows.filter((row) => row.state === "frozen").length;
    state.notice = `${count(frozen, "query is", "queries are")} frozen. Commit ${file}, and run it: ${runCommand}`;
  });
}

export function labelsStand() {
  if (!isReviewing()) return;
  if (state.tab === "run") edit({ type: "confirm" }, "Kept the labels.");
  else edit({ type: "accept" }, `Accepted “${openRow().query}”.`);
  next();
}

export function labelIsWrong() {
  const { view, waiting, error } = state.open;
  if (state.tab !== "run") return;
  if (!view?.score || waiting || error) return say("Nothing was removed: there are no hits to compare with.");
  const blamed = view.labels.filter(({ grade, found }) => (grade === "must" ? !found : grade === "mustNot" && found));
  if (blamed.length === 1) return removeLabel(blamed[0]);
  if (!blamed.length) return say("No label is missing. Mark the right hit, or change the query's settings.");
  say("Several labels fail. Tab to the wrong one, and press Enter to remove it.");
  $("labels").querySelector(".failing button").focus();
}
