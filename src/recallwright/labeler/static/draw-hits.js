/** The middle column: the question, the run's finding and the hits. */

import { $, count, setText } from "./dom.js";
import { drawReview } from "./draw-review.js";
import { wordsOf } from "./quoting.js";
import { rowsOf, shownHits, state, varsOf } from "./state.js";

const STATES = { queued: "In the queue", draft: "Draft", frozen: "Frozen", altered: "Edited by hand after freezing" };
const NO_HITS = [];
let drawnHits = NO_HITS;

export function drawQuery() {
  const { open } = state;
  const row = state.rows.get(open?.id);
  $("work").hidden = !row;
  $("welcome").hidden = Boolean(row || state.adding || !state.overview);
  const welcome = rowsOf("gold").length ? "What else do your users ask?" : "Start with a question";
  const unready = state.problem ? "The gold set cannot be shown" : "Loading";
  setText("question", row?.query ?? state.adding ?? (state.overview ? welcome : unready));
  $("question").parentNode.classList.toggle("long", `${row?.query}${row?.history}`.length > 200);
  setText("history", row?.history.length ? `After: ${row.history.join(" → ")}` : "");
  const facts = row && [
    STATES[row.state],
    row.persona && `as ${row.persona}`,
    ...varsOf(row),
    row.count && `asked ${count(row.count, "time")}`,
    row.quarantine && `quarantined until ${row.quarantine.until}`,
    row.id,
  ];
  setText("facts", facts?.filter(Boolean).join("  ·  "));
  const twins = open?.view?.twins.flatMap((id) => state.rows.get(id) ?? []) ?? [];
  const named = twins.slice(0, 3).map((twin) => `“${twin.query}” (${twin.id})`);
  setText("twins", twins.length ? `Duplicate: the set already asks ${named.join(", ")}.` : "");
  if (row) drawReview(open, row);
  drawHits(row ? open : {}, row);
}

function drawHits(open, row) {
  const hits = open.waiting || open.error || !shownHits(open).length ? NO_HITS : shownHits(open);
  const source = open.recorded ? `in ${state.overview.run}` : "from the app";
  const title = open.search?.title ?? `${count(hits.length, "hit")} ${source}`;
  setText("hits-title", open.waiting ? `${open.waiting}…` : open.error ? "No hits to show" : title);
  $("hits").ariaBusy = String(Boolean(open.waiting));
  $("back").hidden = !open.search && !(open.error && open.retrieval);
  $("ask-again").hidden = !$("back").hidden;
  const empty = open.search
    ? "Nothing was found. Try other words, or the document's id."
    : "The app returned nothing. If that is right, press O. If not, press F to find the document.";
  const caution = open.search?.caution;
  setText("hits-note", open.waiting ? "" : (open.error ?? caution ?? (hits.length ? "" : empty)));
  $("hits-note").dataset.tone = open.error ? "fail" : caution ? "doubt" : "";

  // Rebuilding would lose the selection and the focus, so it happens only for other hits.
  if (hits !== drawnHits) {
    const hadFocus = document.activeElement === $("main") || $("hits").contains(document.activeElement);
    $("hits").replaceChildren(...hits.map(build));
    const current = $("hits").children[open.cursor];
    if (hadFocus) (current ?? $("main")).focus({ preventScroll: true });
    $("main").scrollTop = 0;
    if (open.cursor) current?.scrollIntoView({ block: "nearest" });
    drawnHits = hits;
  }
  const marks = (open.search ? open.view?.found : open.view?.hits) ?? [];
  const cut = marks.findIndex((mark) => mark.rank > row.k);
  const ranges = { asked: [], must: [], should: [], mustNot: [], notRelevant: [] };
  const asked = hits.length ? patternOfWords(open.search ? `${row.query} ${$("find").value}` : row.query) : null;
  [...$("hits").children].forEach((item, index) => {
    const mark = marks[index] ?? { grades: [], quotes: [] };
    update(item, hits[index], mark, index === open.cursor, state.tab === "run" && mark.rank && mark.rank <= row.k);
    item.querySelector(".rank").textContent = mark.rank ?? index + 1;
    if (index === cut) item.dataset.cut = `Below the top ${row.k}: not counted in recall`;
    else delete item.dataset.cut;
    const text = item.querySelector(".text").firstChild;
    for (const [grade, quote] of mark.quotes) ranges[grade].push(...matches(text, patternOfQuote(quote)));
    ranges.asked.push(...matches(text, asked));
  });
  for (const [name, found] of Object.entries(ranges)) CSS.highlights?.set(name, new Highlight(...found));
}

function build(hit) {
  const item = $("hit-template").content.firstElementChild.cloneNode(true);
  const name = hit.document ?? hit.id;
  item.hit = hit;
  item.querySelector("h3").textContent = name;
  item.querySelector(".grades").ariaLabel = `Label ${name}`;
  item.querySelector(".text").textContent = hit.text?.trim().replace(/\n\s*\n/g, "\n") ?? "";
  const score = typeof hit.score === "number" && `score ${hit.score.toPrecision(3)}`;
  const chunk = hit.id !== name && (hit.id.startsWith(name) ? hit.id.slice(name.length) : hit.id);
  const page = Number.isInteger(hit.page) && `page ${hit.page}`;
  item.querySelector(".detail").textContent = [page, chunk, score].filter(Boolean).join(" · ");
  return item;
}

function update(item, hit, { grades }, isCurrent, awaitsJudgement) {
  item.ariaCurrent = isCurrent ? "true" : null;
  item.dataset.grade = grades.at(-1) ?? "";
  const flag = hit.foreign ? "Outside this persona's scope" : awaitsJudgement && !grades.length ? "Unjudged" : "";
  item.querySelector(".flag").textContent = flag;
  for (const button of item.querySelectorAll("button")) {
    button.ariaPressed = String(grades.includes(button.dataset.grade));
    button.tabIndex = isCurrent ? 0 : -1;
  }
}

const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const patternOfQuote = (quote) => new RegExp(quote.split(/\s+/).map(literal).join("\\s+"), "giu");

function patternOfWords(question) {
  const telling = wordsOf(question).filter((word) => word.length > (/^[a-z']+$/.test(word) ? 4 : 1));
  return telling.length ? new RegExp(`(?<![a-z])(?:${telling.map(literal).join("|")})[a-z]*`, "giu") : null;
}

function matches(node, pattern) {
  if (!node || !pattern) return [];
  return [...node.data.matchAll(pattern)].slice(0, 200).map(({ index, 0: found }) => {
    const range = new Range();
    range.setStart(node, index);
    range.setEnd(node, index + found.length);
    return range;
  });
}
