export const $ = (id) => document.getElementById(id);

/** Strings among the children become text nodes, never markup. */
export function element(name, properties = {}, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** Leaves unchanged text alone, or a screen reader would announce it again. */
export function setText(id, text) {
  if ($(id).textContent !== (text ?? "")) $(id).textContent = text ?? "";
}

const drawn = new WeakMap();

/** Rebuilds a list only if `data` changed, and keeps the focus inside it. */
export function redraw(list, data, build) {
  const signature = JSON.stringify(data);
  if (drawn.get(list) === signature) return false;
  drawn.set(list, signature);
  const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
  list.replaceChildren(...build());
  if (focused >= 0) (list.querySelectorAll("button")[focused] ?? $("main")).focus();
  return true;
}

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export const shorten = (text, most = 300) => (text.length > most ? `${text.slice(0, most)}…` : text);

export const GRADES = { must: "Must", should: "Should", mustNot: "Must not", notRelevant: "Irrelevant" };

export const focusHits = () => ($("hits").querySelector("[aria-current]") ?? $("main")).focus();

/** Says whether an input method has the key. Safari ends the composition first, and then only the code tells. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
