/** The settings that are typed. Enter or leaving a field saves it, and Esc puts it back. */

import { $, focusHits, isComposing } from "./dom.js";
import { edit } from "./editing.js";
import { changed, ownTags, state, varsOf } from "./state.js";

const COMMAS = /[,;，；،؛、]/;
const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);
const number = (text) => (text ? Number(text.replace(",", ".")) : null);
const readVars = (text) => Object.fromEntries(split(text, "\n").map((line) => [...line.split(/\s*=\s*(.*)/, 2), ""]));

/** For each field: its name in messages, how to draw it from a query, and what to set from its text. */
const FIELDS = {
  tags: ["the tags", (row) => ownTags(row).join(", "), (text) => ({ tags: [...new Set(split(text, COMMAS))] })],
  persona: ["the persona", (row) => row.persona, (text) => ({ persona: text || null })],
  "max-rank": ["the max rank", (row) => row.maxRank, (text) => ({ maxRank: number(text) })],
  k: ["k", (row) => row.ownK, (text) => ({ k: number(text) })],
  floor: ["the floor", (row) => row.ownFloor, (text) => ({ floor: number(text) })],
  "query-text": ["the question", (row) => row.query, (text) => ({ query: text })],
  "history-text": ["the history", (row) => row.history.join("\n"), (text) => ({ history: split(text, "\n") })],
  "vars-text": ["the vars", (row) => varsOf(row).join("\n"), (text) => ({ vars: readVars(text) })],
  "answer-text": [
    "what the answer must contain",
    (row) => row.answerContains.join("\n"),
    (text) => ({ answerContains: split(text, "\n") }),
  ],
};

/** What each field was drawn from. Its edit is based on that, whatever has arrived since. */
const drawn = new Map();

/** Text that could not be saved, by query and field. It is shown in place of the saved text until Esc drops it. */
const kept = new Map();
const keyOf = (field) => `${field.id} ${drawn.get(field).open.id}`;

const isEdited = (field) => drawn.has(field) && field.value !== drawn.get(field).text;
export const hasUnsavedText = () => kept.size > 0 || [...drawn.keys()].some(isEdited);

export function drawFields(open, row) {
  for (const [id, [, draw]] of Object.entries(FIELDS)) {
    const field = $(id);
    // What is being typed or saved is newer than the row.
    if (drawn.get(field)?.open === open && (field === document.activeElement || state.saving)) continue;
    field.value = draw(row) ?? "";
    drawn.set(field, { open, basis: row.basis, text: field.value });
    const unsaved = kept.get(keyOf(field));
    field.ariaInvalid = unsaved ? "true" : null;
    if (!unsaved) continue;
    field.value = unsaved.value;
    drawn.get(field).basis = unsaved.basis;
  }
}

function save(field) {
  const [key, before, { value }] = [keyOf(field), drawn.get(field), field];
  const { open, basis, text } = before;
  kept.delete(key);
  if (!isEdited(field)) return;
  const [name, , read] = FIELDS[field.id];
  const keep = () => {
    kept.set(key, { value, basis });
    before.text = text;
  };
  if (field.checkValidity()) {
    before.text = value;
    edit({ type: "set", ...read(value.trim()) }, `Changed ${name}.`, { open, basis, typed: value.trim(), keep });
  } else {
    keep();
    state.problem = `Not saved. ${field.title || "The question cannot be empty"}.`;
  }
}

export function watchFields() {
  $("settings").addEventListener("input", ({ target }) => {
    if (target === $("persona")) save(target);
    if (drawn.has(target)) changed();
  });

  $("settings").addEventListener("focusout", ({ target }) => {
    // The field is still the active one if it was the window that lost the focus.
    if (!drawn.has(target) || target === document.activeElement) return;
    save(target);
    queueMicrotask(changed);
  });

  $("settings").addEventListener("keydown", (event) => {
    const field = event.target;
    if (isComposing(event) || !drawn.has(field)) return;
    if (event.key === "Escape") field.value = drawn.get(field).text;
    if (event.key !== "Enter" || (field.matches("[data-lines]") && !event.ctrlKey && !event.metaKey)) return;
    event.preventDefault();
    if (field.reportValidity()) focusHits();
  });
}
