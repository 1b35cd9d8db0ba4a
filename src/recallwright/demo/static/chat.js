const HISTORY_TURNS = 10;

const conversation = document.querySelector("#conversation");
const messages = document.querySelector("#messages");
const composer = document.querySelector("#composer");
const question = document.querySelector("#question");
const showsHits = "showsHits" in composer.dataset;

let earlier = [];
let chat = new AbortController();

function append(parent, tag, className, text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  element.dir = "auto";
  return parent.appendChild(element);
}

async function post(path, body, signal) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });
  if (response.status === 401) throw new Error("Your session has ended. Sign in again.");
  if (response.status === 422) throw new Error("That message is too long. Keep it under 20,000 characters.");
  if (!response.ok) throw new Error(`The help centre could not answer (HTTP ${response.status}).`);
  return response;
}

async function* readFrames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const events = (pending + read.value).split("\n\n");
    pending = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data:".length));
  }
}

function cite(message, id, hit) {
  const citation = append(message, "details", "citation");
  citation.dataset.chunk = id;
  const summary = append(citation, "summary", "", `${hit?.title ?? (showsHits ? "Unknown source" : "Source")} `);
  append(summary, "code", "", id);
  append(citation, "p", "", hit?.text);
}

async function ask(query) {
  const { signal } = chat;
  const body = { query, history: earlier.slice(-HISTORY_TURNS), turn: Math.random().toString(36) };
  earlier.push(query);
  append(messages, "div", "message user", query);
  const message = append(messages, "div", "message assistant");
  const text = append(message, "p", "text");
  conversation.scrollTop = conversation.scrollHeight;
  try {
    const chunks = showsHits ? (await (await post("/api/retrieve", body, signal)).json()).chunks : [];
    for await (const frame of readFrames(await post("/api/answer", body, signal))) {
      if (frame.type === "token") text.append(frame.text);
      if (frame.type === "citations") {
        for (const id of frame.ids) cite(message, id, chunks.find((hit) => hit.id === id));
      }
    }
  } catch (error) {
    if (signal.aborted) return;
    // A message that the server refuses would be refused again in the history of the next ones.
    earlier = earlier.filter((text) => text !== query);
    append(message, "p", "error", error.message);
  }
  message.dataset.done = "true";
  conversation.scrollTop = conversation.scrollHeight;
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = question.value.trim();
  question.value = "";
  if (query) ask(query);
});

question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

document.querySelector("#new-chat").addEventListener("click", () => {
  chat.abort();
  chat = new AbortController();
  earlier = [];
  messages.replaceChildren();
  question.value = "";
  question.focus();
});
