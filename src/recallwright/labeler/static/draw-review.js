/** The card above the hits that says what there is to decide about a query of a run, or a generated one. */

import { $, setText } from "./dom.js";
import { nameOf } from "./editing.js";
import { isDone, isReviewing, state } from "./state.js";

/** For each kind of case: its tone, its question, the commands that answer it, and what A means. */
const CASES = {
  miss: ["miss", "Missed in the run. Is the label wrong, or the app?", ["labelIsWrong", "equate"], "The app is wrong"],
  known: ["known", "A known miss. It did not fail the run.", ["labelIsWrong", "equate"], "The app is wrong"],
  unjudged: ["doubt", "A top hit has no label. Is it right?", ["equate", "notRelevant"], "Leave it unlabelled"],
  generated: ["doubt", "Generated. Does this passage answer the question?", ["wording", "discard"], "Accept"],
};

export function drawReview({ view, recorded }, row) {
  $("review").hidden = !isReviewing();
  if (!isReviewing()) return;
  const kind = state.tab === "run" ? row.review : "generated";
  const [tone, asks, commands, keeps] = CASES[kind];
  const done = isDone(row);
  const missed = kind === "miss" || kind === "known";
  const mended = done && missed && view?.score && !view.score.problems.length && view.score.recall !== 0;
  const musts = view?.labels.filter((label) => label.grade === "must") ?? [];
  $("review").dataset.tone = done ? "done" : tone;
  setText("review-title", mended ? "Reviewed. These hits now pass." : done ? "Reviewed." : asks);
  const unlabelled = row.state === "queued" && "Now mark the right hit, or find the right document.";
  setText("review-text", unlabelled || (done ? "Press N for the next one." : advice(kind, musts)));
  setText("review-triage", done ? "" : background(kind, view, recorded));
  setText("labels-stand", keeps);
  for (const button of $("review").querySelectorAll("button")) {
    const { command } = button.dataset;
    button.hidden = command !== "labelsStand" && (!commands.includes(command) || (command === "equate" && !musts[0]));
  }
}

function advice(kind, musts) {
  if (kind === "generated") return musts.map(nameOf).join("\n");
  if (kind === "unjudged") return "Mark it if it answers the question, or must never be returned.";
  return `Compare the hits with the label${state.overview.hasCorpus ? "; press I to read its document" : ""}.`;
}

function background(kind, view, recorded) {
  if (kind === "generated" && view?.method === "reworded") return "It is reworded on purpose, to test the embeddings.";
  if (kind === "generated") return "Judge the question, not the hits: one that the app misses is worth keeping.";
  if (kind === "known") return recorded?.accepted ? `Accepted by ${recorded.accepted}` : "The baseline misses it too.";
  return recorded?.triage ? `Likely cause (${recorded.triage.owner}): ${recorded.triage.evidence}` : "";
}
