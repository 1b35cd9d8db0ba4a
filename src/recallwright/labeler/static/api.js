const link = () => new URLSearchParams(location.hash.slice(1));

export const linkedPlace = () => ({ id: link().get("query"), tab: link().get("list") });

/** Lets a reload come back to the same query, in the same list. */
export function linkTo(id, tab) {
  const parts = link();
  parts.set("list", tab);
  if (id) parts.set("query", id);
  else parts.delete("query");
  history.replaceState(null, "", `#${parts}`);
}

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.isConflict = status === 409;
  }
}

export async function call(path, body) {
  let response;
  try {
    response = await fetch(`/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", "X-Recallwright-Token": link().get("token") ?? "" },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new ApiError("The server has stopped. Run `recallwright gold label` again, and open its new link.");
  }
  if (response.ok) return response.json();
  const reply = await response.json().catch(() => ({}));
  throw new ApiError(reply.message ?? "The server failed. Its terminal says why.", response.status);
}

const REMEMBERED = 50;
const asked = new Map();
let line = Promise.resolve();

export const questionOf = ({ query, history, persona, vars, k }) =>
  JSON.stringify({ query, history, persona, vars, k });

/**
 * Remembers recent questions, so that going back, or to one that was asked ahead, takes no time. Questions go one at a
 * time, and one that is no longer wanted by its turn is dropped: waiting ones would use up the browser's connections.
 */
export function ask(row, { again = false, isWanted = () => true } = {}) {
  const question = questionOf(row);
  if (again || !asked.has(question)) {
    const retrieval = line.then(() => {
      if (!isWanted()) throw new ApiError("The question was not asked. Press G.");
      return call("ask", JSON.parse(question));
    });
    line = retrieval.catch(() => asked.delete(question));
    asked.set(question, retrieval);
    if (asked.size > REMEMBERED) asked.delete(asked.keys().next().value);
  }
  return asked.get(question);
}
