/** What surrounds the query: progress, the list, messages and help. */

import { COMMANDS } from "./commands.js";
import { $, count, element, redraw, setText } from "./dom.js";
import { hasUnsavedText } from "./fields.js";
import { show } from "./navigation.js";
import { isDone, isReviewing, listedRows, rowsOf, state } from "./state.js";

const PAGE = 100;
const KEY_NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
const EMPTY = {
  run: "The run has nothing to review in this gold set.",
  queue: "The queue is empty. Imported and suggested questions wait here.",
  generated: "No generated query waits for review.",
  gold: "No query is labelled yet.",
};

export function drawFrame() {
  drawNotice();
  $("main").dataset.idle = !state.pending && !state.open?.waiting;
  setText("problem", state.problem);
  drawConflict();
  if (!state.overview) return;
  setText("file", state.overview.file);
  setText("saving", savingText());
  $("saving").classList.toggle("failed", state.unsaved);
  $("undo").disabled = !state.undo.length;
  if (!state.overview.hasCorpus) $("find-corpus")?.remove();
  drawProgress();
  drawList();
}

function savingText() {
  if (hasUnsavedText()) return "Not saved yet";
  return state.saving ? "Saving" : state.unsaved ? "Last action not saved" : "All saved";
}

let shownConflict;

function drawConflict() {
  const [conflict] = state.conflicts;
  // The dialog closes a moment before it says so, and must not open again in that moment.
  if (!conflict || conflict === shownConflict) return;
  shownConflict = conflict;
  setText("conflict-text", conflict.text);
  $("conflict").showModal();
}

/** A notice lies over the hits, so it leaves once there has been time to read it. */
function drawNotice() {
  if ($("notice").textContent === state.notice) return;
  setText("notice", state.notice);
  for (const leaving of $("notice").getAnimations()) leaving.cancel();
  $("notice").animate({ opacity: 0 }, { delay: 1000 + 60 * state.notice.length, fill: "forwards" });
}

function drawProgress() {
  const reviewing = isReviewing();
  const rows = reviewing ? state.listed.flatMap((id) => state.rows.get(id) ?? []) : [...state.rows.values()];
  const done = rows.filter(isDone).length;
  const drafts = rowsOf("gold").filter((row) => row.state !== "frozen").length;
  Object.assign($("progress"), { max: rows.length || 1, value: done });
  const frozen = drafts ? ` · ${count(drafts, "draft")}` : rowsOf("gold").length ? " · all frozen" : "";
  setText("progress-text", `${done} of ${rows.length} ${reviewing ? "reviewed" : "labelled"}${frozen}`);
}

function drawList() {
  for (const button of $("tabs").children) {
    const { tab } = button.dataset;
    const isIdle = { run: !state.overview.run, generated: tab !== state.tab && !rowsOf(tab).length };
    button.hidden = Boolean(isIdle[tab]);
    button.ariaPressed = String(tab === state.tab && !state.filter.length);
    button.lastElementChild.textContent = rowsOf(tab).length;
  }
  const isSearching = state.filter.length > 0;
  const all = listedRows();
  const at = all.findIndex((row) => row.id === state.open?.id);
  const first = Math.max(0, Math.floor(at / PAGE - 1) * PAGE);
  const lines = all.slice(first, first + 3 * PAGE).map((row, index) => ({
    id: row.id,
    query: row.query,
    mark: markOf(row),
    isOpen: row.id === state.open?.id,
    // N and P walk the list, so Tab stops in it only once, unless it shows the few matches of a filter.
    isStop: isSearching || first + index === Math.max(at, 0),
  }));
  if (redraw($("rows"), lines, () => lines.map(line))) {
    $("rows").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
  const total = isSearching ? count(all.length, "match", "matches") : count(all.length, "query", "queries");
  const part = `${first + 1} to ${first + lines.length} of ${total} are shown.`;
  const more = `${part} ${isSearching ? "Add a word" : "Search"} to narrow them, or go on with N.`;
  const whole = isSearching ? `${total}.` : all.length ? "" : EMPTY[state.tab];
  setText("rows-note", all.length > lines.length ? more : whole);
}

function markOf(row) {
  if (state.tab === "run" && row.review) return isDone(row) ? "reviewed" : row.review;
  if (row.generated) return "generated";
  return row.state;
}

function line({ id, query, mark, isOpen, isStop }) {
  const button = element(
    "button",
    { ariaCurrent: isOpen ? "true" : null, tabIndex: isStop ? 0 : -1 },
    element("span", { className: `mark ${mark}`, role: "img", ariaLabel: mark, title: mark }),
    element("span", { dir: "auto" }, query),
  );
  button.addEventListener("click", () => show(id));
  return element("li", {}, button);
}

export function drawHelp() {
  const name = (key) =>
    key.replace(/\w{2,}/, (long) => KEY_NAMES[long]).replace(/\b[a-z]$/, (one) => one.toUpperCase());
  for (const { keys, shown, does } of Object.values(COMMANDS)) {
    const caps = (shown ?? keys).map((key) => element("kbd", {}, name(key)));
    $("keys").append(element("div", {}, element("dt", {}, ...caps), element("dd", {}, does)));
  }
}
