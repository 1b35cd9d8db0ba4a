/** The right column: live recall, every label of the query, and its settings. */

import { $, element, GRADES, redraw, setText, shorten } from "./dom.js";
import { nameOf, removeLabel, toggleTag } from "./editing.js";
import { drawFields } from "./fields.js";
import { find } from "./navigation.js";
import { ownTags, state } from "./state.js";

const TAGS_OFFERED = 8;

export function drawPanel() {
  const row = state.rows.get(state.open?.id);
  $("panel").hidden = !row;
  if (!row) return;
  const view = state.open.view ?? { ...row, labels: [], score: null };
  drawScore(view);
  drawLabels(view, Boolean(state.open.retrieval));
  drawSettings(view);
  const { by, at } = view.labelled ?? {};
  const when = new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  setText("signature", by ? `Labelled by ${by}, ${Number.isNaN(Date.parse(at)) ? at : when}` : "");
}

function drawScore({ score, labels, k, floor, noAnswer, state: stage }) {
  const musts = labels.filter((label) => label.grade === "must");
  const fails = score?.problems.length > 0;
  $("score").dataset.tone = score ? (fails ? "fail" : "pass") : "";
  setText("score-name", noAnswer ? "Expects no hit" : `Recall@${k}`);
  setText("recall", score?.recall?.toFixed(2) ?? (noAnswer ? "" : "–"));
  // Under a floor of 0 nothing fails here, and a miss must not look like a success.
  const isMiss = score?.recall === 0 && !fails;
  if (isMiss) $("score").dataset.tone = "doubt";
  setText("verdict", score && (fails ? "Fails" : isMiss ? "Missed" : "Passes"));
  const within = musts.filter((label) => label.found);
  const found = `${within.length} of ${musts.length} in the top ${k}; the floor is ${floor}.`;
  const waiting = stage === "queued" ? "Needs a must-label." : "Waits for the app's hits.";
  setText("score-text", !score ? waiting : fails ? score.problems.join("\n") : noAnswer ? "" : found);
}

function drawLabels({ id, labels }, hasHits) {
  setText("labels-note", labels.length ? "" : "None yet. Press M on a hit, or select its text first for a quote.");
  redraw($("labels"), [id, labels, hasHits], () => labels.map((label) => labelItem(label, hasHits)));
}

function labelItem(label, hasHits) {
  const { grade, options, rank, found } = label;
  const failing = hasHits && (grade === "must" ? !found : grade === "mustNot" && found);
  const remove = element("button", { className: "plain", ariaLabel: `Remove ${nameOf(label)}` }, "×");
  remove.addEventListener("click", () => removeLabel(label));
  const item = element(
    "li",
    { className: failing ? "failing" : "" },
    element("span", { className: "chip" }, GRADES[grade]),
    element("span", { className: "where" }, hasHits && (rank ? `rank ${rank}` : "not returned")),
    remove,
    ...options.flatMap((option, index) => [
      element("strong", {}, index > 0 && element("span", { className: "quiet" }, "or "), linkTo(option)),
      option.quote && element("q", { dir: "auto" }, shorten(option.quote)),
    ]),
  );
  item.dataset.grade = grade;
  return item;
}

function linkTo({ name, source }) {
  if (!source || !state.overview.hasCorpus) return name;
  return element("button", { className: "link", title: "Read it", onclick: () => find(source, "id") }, name);
}

function drawSettings(view) {
  const personas = [...new Set([...state.overview.personas, view.persona].filter(Boolean))];
  redraw($("persona"), personas, () => [new Option("none", ""), ...personas.map((name) => new Option(name, name))]);
  drawFields(state.open, view);
  $("k").placeholder = view.k;
  $("floor").placeholder = view.floor;
  if (!state.saving) $("no-answer").checked = view.noAnswer;

  const tags = commonTags();
  redraw($("known-tags"), [tags, view.tags], () =>
    tags.map((tag) =>
      element("button", { ariaPressed: String(view.tags.includes(tag)), onclick: () => toggleTag(tag) }, tag),
    ),
  );
}

function commonTags() {
  const uses = new Map();
  for (const row of state.rows.values()) for (const tag of ownTags(row)) uses.set(tag, (uses.get(tag) ?? 0) + 1);
  return [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a)).slice(0, TAGS_OFFERED).sort();
}
