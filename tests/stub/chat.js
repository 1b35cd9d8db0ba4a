// A chat page whose transport and habits are chosen by its query string.
const options = new URLSearchParams(location.search);
const $ = (selector) => document.querySelector(selector);
const store = window[`${options.get("store")}Storage`];
const cookie = () => decodeURIComponent(document.cookie.match(/history=([^;]*)/)?.[1] ?? "[]");
let history = JSON.parse(options.get("store") === "cookie" ? cookie() : (store?.history ?? "[]"));
if (options.has("restored")) history = JSON.parse(options.get("restored"));

const post = (path, body, signal) => fetch(path, { method: "POST", body: JSON.stringify(body), signal });
const socket = options.get("transport") === "socket" && new WebSocket(`ws://${location.host}/api/retrieve`);
const socketIsOpen = socket && new Promise((resolve) => (socket.onopen = resolve));
if (options.get("transport") === "subscription") new EventSource("/api/retrieve?subscribe=1");

async function readStream(body, leave) {
  const stop = new AbortController();
  const reader = (await post("/api/retrieve", body, stop.signal)).body.getReader();
  const decoder = new TextDecoder();
  let text = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    text += decoder.decode(read.value, { stream: true });
    if (text.includes('"done"') && leave === "abort") stop.abort();
    if (text.includes('"done"') && leave === "cancel") await reader.cancel();
    if (text.includes('"done"') && leave) break;
  }
  return text;
}

const remembered = {};
const transports = {
  json: async (body) => (await post("/api/retrieve", body)).text(),
  get: async ({ query }) => (await fetch(`/api/retrieve?${new URLSearchParams({ query })}`)).text(),
  memo: (body) => (remembered[body.query] ??= transports.json(body)),
  request: async (body) =>
    (await fetch(new Request("/api/retrieve", { method: "POST", body: JSON.stringify(body) }))).text(),
  navigate: async (body) => {
    await transports.json(body);
    location.reload();
    // The next document is ready by the end of this, so this one runs no further task.
    for (const end = performance.now() + 200; performance.now() < end; );
  },
  decoys: async (body) => {
    await fetch("/api/retrieve", { method: "OPTIONS" });
    await post("/api/retrieve/suggest", { query: "decoy" });
    return transports.json(body);
  },
  twice: async (body) => {
    await transports.json({ ...body, query: "first search" });
    return transports.json({ ...body, query: `rewritten ${body.query}` });
  },
  widens: async (body) => {
    const first = await transports.json(body);
    const isWeak = body.query.startsWith("weak");
    if (isWeak || options.has("alwaysWaits")) await new Promise((resolve) => setTimeout(resolve, 300));
    return isWeak ? transports.json({ ...body, query: `wide ${body.query}`, asked: body.query }) : first;
  },
  stream: (body) => readStream(body, options.get("leave")),
  xhr: (body) =>
    new Promise((resolve) => {
      const request = new XMLHttpRequest();
      request.open("POST", "/api/retrieve");
      request.responseType = options.get("responseType") ?? "";
      request.onload = () => resolve(String(request.response));
      request.send(JSON.stringify(body));
    }),
  eventsource: (body) =>
    new Promise((resolve) => {
      const source = new EventSource(`/api/retrieve?${new URLSearchParams(body)}`);
      source.addEventListener("part", ({ data }) => data.includes('"done"') && resolve(source.close()));
    }),
  socket: async (body) => {
    await socketIsOpen;
    socket.send(JSON.stringify({ ...body, turn: crypto.randomUUID() }));
  },
  subscription: (body) => post("/api/publish", body),
  worker: (body) =>
    new Promise((resolve) => {
      const code = `onmessage = ({ data }) => fetch(data.url, data.init).then((r) => r.text()).then(postMessage)`;
      const worker = new Worker(URL.createObjectURL(new Blob([code])));
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage({ url: `${origin}/api/retrieve`, init: { method: "POST", body: JSON.stringify(body) } });
    }),
};

const faults = {
  throws(answer) {
    answer.remove();
    setTimeout(() => undefined.sources);
  },
  invisible: (answer) => (answer.hidden = true),
  hidesSend: () => ($("#send").hidden = true),
  covers: () => document.body.insertAdjacentHTML("beforeend", '<div style="position: fixed; inset: 0"></div>'),
};

function show(text) {
  const answer = $("#log").appendChild(document.createElement("div"));
  answer.className = "answer";
  for (const [, id] of String(text).matchAll(/"id": "([^"]*)"/g)) {
    answer.appendChild(document.createElement("cite")).textContent = id;
  }
  window.seen = text;
  faults[options.get("fault")]?.(answer);
}

async function ask(event) {
  if (options.has("trusted") && !event.isTrusted) return;
  const query = $("#question").value || $("#rich").textContent;
  const body = { query, history: [...history], framing: options.get("framing") ?? "json", topK: options.get("topK") ?? 6 };
  $("#question").value = $("#rich").textContent = "";
  history.push(query);
  if (options.get("store") === "cookie") document.cookie = `history=${encodeURIComponent(JSON.stringify(history))}`;
  store?.setItem("history", JSON.stringify(history));
  const send = () => transports[options.get("transport") ?? "json"](body);
  if (options.has("retryAfter")) setTimeout(send, Number(options.get("retryAfter")) * Math.random());
  try {
    show(await send());
    if (options.has("answer")) await (await post("/api/answer", body)).text();
  } catch (error) {
    window.seen = error.name;
    if (options.has("careless")) throw error;
  }
}

// A greeting moves Send while it comes in, and then empties the box.
async function greet() {
  await $("#send").animate({ marginLeft: ["0", "100px"] }, 400).finished;
  $("#question").value = "";
  $("#send").disabled = true;
}
if (options.has("greets")) $("#question").addEventListener("input", greet, { once: true });

function hydrate() {
  if (socket && options.has("hydrateAt")) new WebSocket(`${socket.url}?greet`);
  $("#question").value = "";
  $("#question").oninput = () => ($("#send").disabled = false);
  $("#send").onclick = ask;
  $("#question").onkeydown = $("#rich").onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    ask(event);
  };
}

$("#send").disabled = options.has("disabled");
// `hydrateAt` names the event, in the box or on Send, that the script comes just too late for.
const takeOver = new AbortController();
for (const control of options.has("hydrateAt") ? [$("#question"), $("#send")] : []) {
  control.addEventListener(options.get("hydrateAt"), () => takeOver.abort(), { signal: takeOver.signal });
}
takeOver.signal.onabort = hydrate;
if (!options.has("hydrateAt")) hydrate();
$("#new-chat").onclick = () => {
  if (options.has("tellsServer") && history.length) post("/api/new", {});
  $("#log").replaceChildren();
  if (options.has("forgetful")) return;
  history = [];
};
