/** Everything that the page shows. Change it, then call `changed()`. */
export const state = {
  overview: null,
  rows: new Map(),
  tab: "queue",
  /** The tab's ids. A query stays listed once it is done, so that the list never shifts under the user. */
  listed: [],
  /** The words in the search box. While there are any, the list shows the matches from every tab. */
  filter: [],
  /** The query on screen: see `show` in navigation.js. */
  open: null,
  /** A question that was just typed, until the server has given it an id. */
  adding: null,
  undo: [],
  /** Tasks in line, and how many of them write. */
  pending: 0,
  saving: 0,
  unsaved: false,
  notice: "",
  problem: "",
  /** The refused edits that the user has yet to be shown: `{id, text}`. */
  conflicts: [],
};

export const events = new EventTarget();
export const changed = () => events.dispatchEvent(new Event("change"));

export function say(notice) {
  Object.assign(state, { notice, problem: "" });
  changed();
}

export const shownHits = (open = state.open) => (open?.search ?? open?.retrieval)?.hits ?? [];

/** The open query as it is drawn. */
export const openRow = (open = state.open) => open?.view ?? state.rows.get(open?.id);

export const isReviewing = () => state.tab === "run" || state.tab === "generated";

export function isDone(row) {
  if (state.tab === "generated") return !row.generated;
  return row.state !== "queued" && (state.tab !== "run" || row.reviewed);
}

const TABS = {
  run: (row) => row.review,
  queue: (row) => row.state === "queued",
  generated: (row) => row.generated,
  gold: (row) => row.state !== "queued",
};
const URGENCY = ["miss", "unjudged", "known"];

export function rowsOf(tab) {
  const rows = [...state.rows.values()].filter(TABS[tab]);
  return tab === "run" ? rows.sort((a, b) => URGENCY.indexOf(a.review) - URGENCY.indexOf(b.review)) : rows;
}

/** The tags that a person may change. Only accepting a query takes `generated` away. */
export const ownTags = (row) => row.tags.filter((tag) => tag !== "generated");

export const varsOf = (row) => Object.entries(row.vars).map(([name, value]) => `${name} = ${value}`);

/** Unicode keeps the digits of each script in order, from its zero. */
function latinDigit(digit) {
  let value = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0) - value - 1))) value += 1;
  return value % 10;
}

/** Leaves out case, diacritics, the tatweel that stretches Arabic words, and the script of digits. */
export const fold = (text) =>
  text.normalize("NFKD").replace(/[\p{M}\u0640]/gu, "").replace(/(?![0-9])\p{Nd}/gu, latinDigit).toLowerCase();

function matchesFilter(row) {
  row.searched ??= fold([row.query, row.id, ...row.tags, ...varsOf(row), row.labelsText].join(" "));
  return state.filter.every((word) => row.searched.includes(word));
}

export const listedIds = () =>
  state.filter.length ? [...state.rows.values()].filter(matchesFilter).map((row) => row.id) : state.listed;

export const listedRows = () => listedIds().map((id) => state.rows.get(id)).filter(Boolean);

export function list(tab) {
  Object.assign(state, { tab, listed: rowsOf(tab).map((row) => row.id) });
}

/**
 * Gives a row its `basis`: the revision that an edit of it is based on. The page's own edits move a basis along, so
 * quick keys follow one another. Anyone else's edit makes a new basis, and the server refuses edits on the old one.
 */
export function withBasis(row) {
  const known = state.rows.get(row.id)?.basis;
  return Object.assign(row, { basis: known?.revision === row.revision ? known : { revision: row.revision } });
}

export function adopt(overview) {
  state.overview = overview;
  state.rows = new Map(overview.rows.map((row) => [row.id, withBasis(row)]));
  state.listed = [...new Set([...state.listed, ...rowsOf(state.tab).map((row) => row.id)])];
}
