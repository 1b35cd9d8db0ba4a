/** Which query is open, and which hits it shows. */

import { ask, call, linkTo, questionOf } from "./api.js";
import { adopt, changed, isDone, isReviewing, list, listedIds, listedRows, rowsOf, say, state } from "./state.js";
import { catchUp, exchange, inTurn } from "./sync.js";
import { $ } from "./dom.js";

const firstList = () => ["run", "queue", "generated", "gold"].find((tab) => rowsOf(tab).length) ?? "queue";

export async function start({ id, tab }) {
  adopt(await call("overview"));
  const row = state.rows.get(id);
  const fits = tab === "run" ? row?.review : row && ["queue", "generated", "gold"].includes(tab);
  list(fits ? tab : firstList());
  // A query that was finished before the reload stays in the list that was being worked through.
  if (fits && !state.listed.includes(id)) state.listed.unshift(id);
  if (row) show(id);
  else showFirst();
}

/** Takes in what an import, an editor or another tab has written while the page was idle. */
export async function refresh() {
  const isIdle = () => state.overview && !state.pending && !document.hidden && !document.querySelector("dialog[open]");
  const version = isIdle() && (await call("version").catch(() => null));
  if (!version || !isIdle() || version === state.overview.version) return;
  inTurn(async () => {
    await catchUp();
    if (state.rows.has(state.open?.id)) await exchange(state.open, "look");
    else if (!listedRows().length) list(firstList());
  });
}

export function showTab(tab) {
  state.filter = [];
  $("search").value = "";
  list(tab);
  showFirst();
}

function showFirst() {
  const rows = listedRows();
  show((rows.find((row) => !isDone(row)) ?? rows[0])?.id);
}

/** Opens a query. Without one, it will `invite` a new question. */
export function show(id, { invite = true } = {}) {
  // A field that is being edited saves as it loses the focus, which has to come before it is drawn anew.
  $("main").focus();
  const row = state.rows.get(id);
  // `search` holds the results of Find. `recorded` is set while the hits are those of the run under review.
  // `asked` will hold the question that the hits answer.
  state.open = row ? { id, view: null, retrieval: null, search: null, recorded: null, cursor: 0, attempt: 0 } : null;
  if (row && !state.listed.includes(id)) list(row.state === "queued" ? "queue" : row.generated ? "generated" : "gold");
  linkTo(row?.id, state.tab);
  $("find").value = "";
  changed();
  if (!row && invite) $("ask").focus();
  if (!row) return;
  const open = state.open;
  inTurn(() => exchange(open, "look"));
  if (state.tab === "run") load(open, "Reading the run", () => recorded(id));
  else askApp(open).then(() => askAhead(open));
}

async function recorded(id) {
  const reply = await call("recorded", { id });
  return { retrieval: reply.retrieval, recorded: reply, asked: questionOf(reply.asked), cursor: reply.firstHit };
}

export function askApp(open, options) {
  const row = state.rows.get(open.id);
  open.asked = questionOf(row);
  return load(open, "Asking the app", async () => ({
    retrieval: await ask(row, { isWanted: () => state.open?.id === row.id, ...options }),
    search: null,
    recorded: null,
  }));
}

/** Hits for other wording, another persona or other vars must not be scored or labelled, even if asking fails. */
export function dropStaleHits(open) {
  if (!open.view || !open.asked || open.asked === questionOf(open.view)) return;
  Object.assign(open, { retrieval: null, search: null, recorded: null, view: { ...open.view, score: null } });
  if (open === state.open) askApp(open);
}

function askAhead(open) {
  const row = following();
  if (open === state.open && !open.error && state.tab !== "gold" && row) ask(row);
}

export function find(text, source) {
  const open = state.open;
  const titles = { corpus: "Passages of the corpus for", app: "The app's hits for", id: "The document" };
  const row = { ...state.rows.get(open.id), query: text, history: [] };
  const seen = open.retrieval?.hits.map((hit) => hit.document ?? hit.id);
  $("main").focus();
  load(open, "Searching", async () => {
    const { hits, caution } = await (source === "app" ? ask(row) : call("find", { text, source, seen }));
    return { search: { hits, caution, title: `${titles[source]} “${text}”` } };
  });
}

/** Whether a label is wrong is hard to say without reading its document. */
export function readLabelled() {
  const labels = state.open.view?.labels.filter((label) => label.options[0].source) ?? [];
  const label = labels.find(({ grade, found }) => grade === "must" && !found) ?? labels[0];
  if (!state.overview.hasCorpus) say("There is no corpus to read from. Set audit.source in the config.");
  else if (!label) say("No label names a document.");
  else find(label.options[0].source, "id");
}

export function leaveSearch() {
  const open = state.open;
  $("find").value = "";
  // The question's own hits may never have arrived, if the search overtook them.
  if (open.retrieval) load(open, "Loading", async () => ({ search: null }));
  else askApp(open);
}

async function load(open, waiting, fetchHits) {
  const attempt = ++open.attempt;
  Object.assign(open, { waiting, error: null });
  changed();
  const hits = await fetchHits().catch((error) => error);
  await inTurn(async () => {
    if (attempt !== open.attempt || open !== state.open) return;
    try {
      if (hits instanceof Error) throw hits;
      await exchange(open, "look", {}, { hits: { cursor: 0, ...hits } });
    } catch (error) {
      open.error = error.message;
    } finally {
      if (attempt === open.attempt) open.waiting = null;
    }
  });
}

/** The next in the list or, from its end, the first that was skipped. */
export function following() {
  const ids = listedIds();
  const next = ids.slice(ids.indexOf(state.open?.id) + 1).find((id) => state.rows.has(id));
  return state.rows.get(next) ?? listedRows().find((row) => !isDone(row) && row.id !== state.open?.id);
}

export function next() {
  const row = following();
  if (row) return show(row.id);
  if (isReviewing() || state.filter.length) return say("That was the last one.");
  say("That was the last one. Ask a new question, or press Esc and then Shift+F to freeze.");
  $("ask").focus();
}

export function previous() {
  const rows = listedRows();
  const row = rows[rows.findIndex((each) => each.id === state.open?.id) - 1];
  if (row) show(row.id);
}

/** Shows the query whose edit was refused, which need not be the one that is open by now. */
export function leaveConflict() {
  const { id = state.open?.id } = state.conflicts.shift();
  inTurn(async () => {
    adopt(await call("overview"));
    state.unsaved = false;
    show(id);
  });
}
