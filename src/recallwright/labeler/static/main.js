/** Connects the page's events to its commands, and starts it. */

import { linkedPlace } from "./api.js";
import { COMMANDS, onKey, run } from "./commands.js";
import { $, focusHits, isComposing } from "./dom.js";
import { drawFrame, drawHelp } from "./draw-frame.js";
import { drawQuery } from "./draw-hits.js";
import { drawPanel } from "./draw-panel.js";
import { add, mark, takeChoice, toggleNoAnswer } from "./editing.js";
import { hasUnsavedText, watchFields } from "./fields.js";
import { find, leaveConflict, refresh, show, showTab, start } from "./navigation.js";
import { clearSelection, selectedQuote } from "./quoting.js";
import { changed, events, fold, listedRows, state } from "./state.js";
import { inTurn } from "./sync.js";

const REFRESH_MS = 2000;

// A click is lost if what it began on is drawn anew before it ends, so nothing is drawn in between.
let isPressing = false;

events.addEventListener("change", () => {
  if (isPressing) return;
  drawQuery();
  drawPanel();
  drawFrame();
});

addEventListener("pointerdown", ({ button, target }) => {
  isPressing = button === 0 && !target.closest("select");
});

for (const ending of ["pointerup", "pointercancel", "keydown"]) {
  const release = () => {
    if (isPressing) setTimeout(changed);
    isPressing = false;
  };
  addEventListener(ending, release, { capture: true });
}

/** The second click of a double click would undo the first, or hit whatever has moved into its place. */
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest("button:not([data-repeats])")) event.stopPropagation();
}

addEventListener("click", ignoreSecondClick, { capture: true });
document.addEventListener("keydown", onKey);
watchFields();

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || isComposing(event) || event.target.closest("dialog")) return;
  if (!event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  focusHits();
});

document.addEventListener("click", ({ target }) => {
  const { command, tab } = target.closest("button")?.dataset ?? {};
  if (command) run(COMMANDS[command]);
  if (tab && state.overview) showTab(tab);
});

document.addEventListener("selectionchange", () => {
  $("hints").hidden = Boolean(selectedQuote());
  $("quote-hints").hidden = !$("hints").hidden;
});

// Pressing a button would otherwise clear the selection that it is meant to label.
$("hits").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());

$("hits").addEventListener("click", ({ target }) => {
  const item = target.closest(".hit");
  if (!item) return;
  const index = [...$("hits").children].indexOf(item);
  const button = target.closest("button");
  if (button && selectedQuote()?.index !== index) clearSelection();
  const grade = button?.ariaPressed === "true" && !selectedQuote() ? null : button?.dataset.grade;
  const choice = button && takeChoice(index);
  Object.assign(state, { notice: "", problem: "" });
  state.open.cursor = index;
  // The press left the focus where it was, perhaps in a field, which would then take the next key.
  if (button) item.focus({ preventScroll: true });
  mark(grade, choice);
  changed();
});

// The page may have put the focus here already, and still tells people to press this key.
$("ask").addEventListener("keydown", (event) => event.key === "/" && !$("ask").value && event.preventDefault());

$("search").addEventListener("input", () => {
  state.filter = fold($("search").value).split(/\s+/).filter(Boolean);
  changed();
});

$("search-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (state.filter.length && listedRows().length) show(listedRows()[0].id);
});

$("ask-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if ($("ask").value.trim() && state.overview) add($("ask").value.trim());
});

$("find-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if ($("find").value.trim()) find($("find").value.trim(), event.submitter.value);
  else $("find").focus();
});

$("no-answer").addEventListener("change", toggleNoAnswer);
$("conflict").addEventListener("close", leaveConflict);

addEventListener("beforeunload", (event) => (state.saving || hasUnsavedText()) && event.preventDefault());
// The link that a restarted server prints differs only in its fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());

drawHelp();
inTurn(() => start(linkedPlace()));
setInterval(refresh, REFRESH_MS);
document.addEventListener("visibilitychange", refresh);
