/** Keeps the page and the gold file in step. Requests go one at a time, in the order of the keys that caused them. */

import { call } from "./api.js";
import { dropStaleHits } from "./navigation.js";
import { adopt, changed, state, withBasis } from "./state.js";

let line = Promise.resolve();

/**
 * A task that saves may name the query that it is `about`, and the text that was `typed` for it.
 * Unless a conflict shows that text, a failure calls `keep`, so that it can be sent again.
 */
export function inTurn(task, { saves = false, about, typed, keep } = {}) {
  state.pending += 1;
  state.saving += saves;
  changed();
  line = line.then(async () => {
    try {
      await task();
      if (saves) state.unsaved = false;
    } catch (error) {
      if (error.isConflict) noteConflict(error.message, about?.() ?? {}, typed);
      else Object.assign(state, { problem: (saves ? "Not saved. " : "") + error.message, notice: "" });
      if (!error.isConflict) keep?.();
      state.unsaved ||= saves;
    }
    state.pending -= 1;
    state.saving -= saves;
    changed();
  });
  return line;
}

function noteConflict(message, { id, query }, typed) {
  if (!typed && state.conflicts.some((each) => each.id === id)) return;
  const text = [query && `“${query}”`, message, typed && `You typed: ${typed}`].filter(Boolean).join("\n\n");
  state.conflicts.push({ id, text });
}

/** Sends a request about an open query. New `hits` go on screen together with their grades, never before. */
export async function exchange(open, path, body = {}, { hits = {}, basis } = {}) {
  const { retrieval, search } = { ...open, ...hits };
  const reply = await call(path, { id: open.id, retrieval, found: search?.hits ?? [], ...body });
  if (basis) basis.revision = reply.view?.revision;
  await absorb(reply);
  Object.assign(open, hits, { view: reply.view });
  dropStaleHits(open);
  return reply;
}

export async function catchUp() {
  adopt(await call("overview"));
  state.problem = `${state.overview.file} was changed in another tab or outside the page. Those changes are kept.`;
}

export async function absorb(reply) {
  if (reply.versionBefore !== state.overview.version) await catchUp();
  state.overview.version = reply.version;
  for (const id of reply.gone) state.rows.delete(id);
  if (reply.view) state.rows.set(reply.id, withBasis(reply.view));
  else state.rows.delete(reply.id);
}
