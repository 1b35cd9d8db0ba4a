/** Choosing a quote. Keys and mouse both work on the browser's own selection. */

import { $ } from "./dom.js";

const textOf = (index) => $("hits").children[index]?.querySelector(".text").firstChild;

/** `{index, quote}`, `{problem}`, or null where no text of a hit is selected. */
export function selectedQuote() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const parts = [...$("hits").children].flatMap((_, index) => {
    const node = textOf(index);
    if (!node || !range.intersectsNode(node)) return [];
    const from = range.startContainer === node ? range.startOffset : 0;
    const to = range.endContainer === node ? range.endOffset : node.length;
    const quote = node.data.slice(from, to).trim();
    return quote ? [{ index, quote, from, to }] : [];
  });
  return parts.length > 1 ? { problem: "A quote comes from one hit. Select less." } : (parts[0] ?? null);
}

export const clearSelection = () => getSelection().removeAllRanges();

function spans(text, granularity) {
  return [...new Intl.Segmenter(undefined, { granularity }).segment(text)]
    .filter((each) => each.isWordLike ?? each.segment.trim())
    .map(({ index, segment }) => ({ from: index, to: index + segment.trimEnd().length }));
}

function select(node, span) {
  if (span && span.from < span.to) getSelection().setBaseAndExtent(node, span.from, node, span.to);
}

export const wordsOf = (text) => spans(text, "word").map(({ from, to }) => text.slice(from, to).toLowerCase());

const HEADINGS = /^ {0,3}#{1,6}\s.*\n|^.+\n {0,3}(?:={3,}|-{3,}) *$/gm;
const LEADING_MARKS = /^(?:(?:#+|[-*+>])\s+)*/;

/** Starts on the sentence that shares most with the question. A heading shares much, and answers nothing. */
export function startQuote(index, question) {
  const node = textOf(index);
  if (!node) return false;
  const asked = new Set(wordsOf(question));
  const shared = ({ from, to }) => [...new Set(wordsOf(node.data.slice(from, to)))].filter((word) => asked.has(word));
  const body = `${node.data}\n`.replace(HEADINGS, (heading) => "\n".repeat(heading.length));
  const scored = spans(body.trim() ? body : node.data, "sentence").map(({ from, to }) => ({
    from: from + LEADING_MARKS.exec(node.data.slice(from, to))[0].length,
    to,
    score: shared({ from, to }).join("").length,
  }));
  select(node, scored.sort((a, b) => b.score - a.score)[0]);
  return true;
}

function adjust(granularity, choose) {
  const now = selectedQuote();
  const node = now && textOf(now.index);
  if (node) select(node, choose(spans(node.data, granularity), now));
}

const beside = (all, edge, at, step) =>
  step > 0 ? all.find((span) => span[edge] > at) : all.findLast((span) => span[edge] < at);

export const moveSentence = (step) => adjust("sentence", (all, now) => beside(all, "from", now.from, step));

export const moveEdge = (edge, step) =>
  adjust("word", (all, now) => ({ ...now, [edge]: beside(all, edge, now[edge], step)?.[edge] ?? now[edge] }));
