// Runs in every frame before the app does. It copies matching traffic to Python and leaves the app's own alone.
({ patterns, eventNames, reportsAllSent }) => {
  const RESET = "recallwright:reset";
  const matchers = patterns.map((source) => new RegExp(source));
  const frameId = Math.random().toString(36).slice(2);
  const now = performance.now.bind(performance);
  const later = setTimeout.bind(window);
  // A status can wait a moment for its body, and a body for its end.
  const WAIT_MS = { status: 50, bytes: 8 };
  const REACTION_MS = 4;
  const LONGEST_TIMER_MS = 5000;
  const queue = [];
  const stoppers = new Set();
  const recent = [];
  const RECENT_KEPT = 100;
  let exchanges = 0;
  let sentSoFar = 0;

  // Storage is reset here, in the new document, because the old one may still write while it unloads.
  try {
    const saved = sessionStorage.getItem(RESET);
    if (saved !== null && window === top) {
      sessionStorage.clear();
      localStorage.clear();
      for (const { name, value } of JSON.parse(saved)) localStorage.setItem(name, value);
    }
  } catch {
    // A sandboxed or blank frame has no storage.
  }

  // A page may search again once a timer or another request ends, so a turn is told which of them are pending.
  const pending = new Map();
  const ended = new Set();
  let hasReply = false;
  let lastTold = [];

  function notePending() {
    const names = hasReply ? [...new Set(pending.values())].filter((name) => !ended.has(name)) : [];
    if (String(names) !== String(lastTold)) queue.push({ type: "pending", frame: frameId, names });
    lastTold = names;
  }

  // Work of one name is waited for once between two searches, since a page may repeat it for ever.
  function endWork(key) {
    if (hasReply && pending.has(key)) ended.add(pending.get(key));
    dropWork(key);
  }

  function dropWork(key) {
    if (lastTold.includes(pending.get(key))) flushAfterReaction();
    pending.delete(key);
  }

  window.setTimeout = function setTimeout(callback, delay, ...rest) {
    if (typeof callback !== "function" || delay > LONGEST_TIMER_MS) return later(callback, delay, ...rest);
    const run = function (...values) {
      endWork(timer);
      return callback.apply(this, values);
    };
    const timer = later(run, delay, ...rest);
    pending.set(timer, `a timer of ${Math.round((delay || 0) / 100) * 100} ms`);
    return timer;
  };

  for (const name of ["clearTimeout", "clearInterval"]) {
    const clear = window[name].bind(window);
    window[name] = (timer) => {
      dropWork(timer);
      clear(timer);
    };
  }

  // Gives the function to call when the request ends.
  function beginRequest(method, address) {
    const url = new URL(address, document.baseURI);
    if (matchers[0]?.test(url.href)) return () => {};
    pending.set(url, `${method.toUpperCase()} ${url.pathname.replace(/[^/]*\d[^/]*/g, "*")}`);
    return () => endWork(url);
  }

  function flush() {
    notePending();
    return queue.length ? window.__recallwrightReport(JSON.stringify(queue.splice(0))) : undefined;
  }

  // A call to Python is costly, so events that arise together travel together.
  const soon = new MessageChannel();
  let reactions = 0;
  const flushUnlessReacting = () => reactions || flush();
  soon.port1.onmessage = flushUnlessReacting;

  // The app reads a reply just after we do, and what it then starts has to be reported with that reply.
  function flushAfterReaction() {
    reactions++;
    later(() => --reactions || flush(), REACTION_MS);
  }

  // A page that navigates as soon as it has its reply may never run another task.
  let isLeaving = false;
  for (const name of ["beforeunload", "pagehide"]) {
    addEventListener(name, () => {
      isLeaving = true;
      flush();
    });
  }

  function report(event) {
    queue.push(event);
    if (isLeaving) flush();
    else if (event.type in WAIT_MS) later(flushUnlessReacting, WAIT_MS[event.type]);
    else if (event.type === "end") flushAfterReaction();
    else soon.port2.postMessage(null);
  }

  function base64(bytes) {
    let text = "";
    for (let at = 0; at < bytes.length; at += 0x8000) text += String.fromCharCode(...bytes.subarray(at, at + 0x8000));
    return btoa(text);
  }

  function hasServiceWorker() {
    try {
      return Boolean(navigator.serviceWorker?.controller);
    } catch {
      // A sandboxed frame may not ask.
      return false;
    }
  }

  function textOf(body) {
    if (body instanceof FormData) return String(new URLSearchParams(body));
    return typeof body === "string" || body instanceof URLSearchParams ? String(body) : "";
  }

  // `body` is null where it cannot be read at once.
  function remember(method, url, body) {
    sentSoFar++;
    if (recent.push({ method: method.toUpperCase(), url, body }) > RECENT_KEPT) recent.shift();
  }

  // Gives null for traffic that is not watched. `sent` is the request's body, or a function that promises it.
  function watch(method, address, sent) {
    const url = new URL(address, document.baseURI).href;
    const isLate = typeof sent === "function";
    remember(method, url, isLate ? null : sent);
    const wanted = matchers.some((matcher) => matcher.test(url));
    if (!wanted && !reportsAllSent) return null;
    const id = `${frameId}:${++exchanges}`;
    const began = now();
    const isSearch = matchers[0]?.test(url);
    if (isSearch) {
      notePending();
      ended.clear();
    }
    if (wanted && hasServiceWorker()) report({ type: "serviceWorker" });
    if (wanted) report({ type: "open", id, method: method.toUpperCase(), url, body: isLate ? "" : sent });
    const body = isLate ? sent().catch(() => "") : Promise.resolve(sent);
    let order = body.then((text) => (isLate || reportsAllSent) && report({ type: "sent", id, url, body: text }));
    let hasEnded = false;
    const tell = (event) => {
      const stamped = { id, elapsed: now() - began, ...event };
      hasReply ||= isSearch;
      if (!hasEnded) order = order.then(() => report(stamped));
      hasEnded ||= event.type === "end";
    };
    const exchange = {
      status: (status, header) =>
        tell({ type: "status", status, contentType: header("content-type"), retryAfter: header("retry-after") }),
      bytes: (bytes) => tell({ type: "bytes", bytes: base64(bytes) }),
      message: (event, data) => tell({ type: "message", event, data }),
      end: (broken) => tell({ type: "end", broken }),
    };
    return wanted ? exchange : null;
  }

  // fetch

  const nativeFetch = window.fetch;
  const nativeBody = Object.getOwnPropertyDescriptor(Response.prototype, "body").get;

  // A clone alone would keep the connection open after the app cancels, so its cancel has to reach our copy too.
  function passThrough(response, copy) {
    let source;
    const reader = () => (source ??= nativeBody.call(response).getReader());
    return new ReadableStream({
      type: "bytes",
      async pull(controller) {
        const { done, value } = await reader().read();
        if (!done) return controller.enqueue(value);
        controller.close();
        controller.byobRequest?.respond(0);
      },
      cancel: (reason) => Promise.all([copy.cancel(reason), reader().cancel(reason)]),
    });
  }

  async function copyResponse(response, exchange, signal) {
    exchange.status(response.status, (name) => response.headers.get(name));
    if (!response.body) return exchange.end(false);
    const copy = response.clone().body.getReader();
    let body;
    Object.defineProperty(response, "body", { configurable: true, get: () => (body ??= passThrough(response, copy)) });
    try {
      for (let read = await copy.read(); !read.done; read = await copy.read()) exchange.bytes(read.value);
      exchange.end(false);
    } catch {
      exchange.end(!signal.aborted);
    }
  }

  window.fetch = async function fetch(input, init) {
    const request = new Request(input, init);
    const hidesBody = init?.body === undefined ? request.body !== null : init.body instanceof Blob;
    const exchange = watch(request.method, request.url, hidesBody ? () => request.clone().text() : textOf(init?.body));
    const ours = new AbortController();
    if (!request.keepalive) stoppers.add(() => ours.abort());
    const signal = AbortSignal.any([request.signal, ours.signal]);
    const { referrer, referrerPolicy } = request;
    const endRequest = beginRequest(request.method, request.url);
    try {
      const response = await nativeFetch(request, { signal, referrer, referrerPolicy });
      if (exchange) copyResponse(response, exchange, signal);
      return response;
    } catch (error) {
      exchange?.end(!signal.aborted);
      throw error;
    } finally {
      endRequest();
    }
  };

  // XMLHttpRequest

  const { open: nativeOpen, send: nativeSend } = XMLHttpRequest.prototype;
  const opened = new WeakMap();

  function copyRequest(request, exchange) {
    const listening = new AbortController();
    const on = (name, listener) => request.addEventListener(name, listener, { signal: listening.signal });
    const copyText = (text) => exchange.bytes(new TextEncoder().encode(text));
    const end = (broken) => {
      listening.abort();
      exchange.end(broken);
    };
    let copied = 0;
    on("readystatechange", async () => {
      const { readyState, responseType, response, status } = request;
      if (readyState === request.HEADERS_RECEIVED) {
        const headers = request.getAllResponseHeaders();
        exchange.status(status, (name) => headers.match(new RegExp(`^${name}: (.*)$`, "m"))?.[1]);
      }
      const isText = responseType === "" || responseType === "text";
      if (isText && response.length > copied) copyText(response.slice(copied));
      if (isText) copied = response.length;
      if (readyState !== request.DONE || status === 0) return;
      if (responseType === "json") copyText(JSON.stringify(response));
      else if (!isText) exchange.bytes(new Uint8Array(await new Response(response).arrayBuffer()));
      end(false);
    });
    on("abort", () => end(false));
    on("error", () => end(true));
    on("timeout", () => end(true));
  }

  XMLHttpRequest.prototype.open = function open(method, url, ...rest) {
    nativeOpen.call(this, method, url, ...rest);
    opened.set(this, { method, url });
  };

  XMLHttpRequest.prototype.send = function send(body) {
    const target = opened.get(this);
    const exchange = target && watch(target.method, target.url, textOf(body));
    if (exchange) copyRequest(this, exchange);
    if (target) this.addEventListener("loadend", beginRequest(target.method, target.url), { once: true });
    stoppers.add(() => this.readyState !== this.DONE && this.abort());
    nativeSend.call(this, body);
  };

  // EventSource

  function copyEvents(source, exchange) {
    const listen = source.addEventListener.bind(source);
    const nativeClose = source.close.bind(source);
    const copy = (event) => event instanceof MessageEvent && exchange.message(event.type, event.data);
    let wasOpen = false;
    for (const name of ["message", ...eventNames]) listen(name, copy);
    listen("open", () => {
      wasOpen = true;
      exchange.status(200, (name) => (name === "content-type" ? "text/event-stream" : null));
    });
    listen("error", (event) => event instanceof MessageEvent || exchange.end(!wasOpen));
    source.addEventListener = (name, ...rest) => {
      listen(name, copy);
      listen(name, ...rest);
    };
    source.close = () => {
      exchange.end(false);
      nativeClose();
    };
  }

  window.EventSource = new Proxy(EventSource, {
    construct(...parts) {
      const source = Reflect.construct(...parts);
      const exchange = watch("GET", source.url, "");
      if (exchange) copyEvents(source, exchange);
      stoppers.add(() => source.close());
      return source;
    },
  });

  // WebSocket: Playwright reports what arrives.

  const nativeSocketSend = WebSocket.prototype.send;
  WebSocket.prototype.send = function send(data) {
    remember("WebSocket", this.url, typeof data === "string" ? data : null);
    nativeSocketSend.call(this, data);
  };

  // Traffic inside a worker cannot be seen, and the error for a turn without hits should say so.
  for (const name of ["Worker", "SharedWorker"].filter((each) => each in window)) {
    window[name] = new Proxy(window[name], {
      construct(...parts) {
        report({ type: "worker" });
        return Reflect.construct(...parts);
      },
    });
  }

  // Whether a click at the middle of the element, or near either end, would land on it.
  function isUnderPointer(element) {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [0.5, 0.1, 0.9].some((share) => {
      const hit = element.getRootNode().elementFromPoint(left + width * share, top + height / 2);
      return element.contains(hit) || hit?.closest("label")?.control === element;
    });
  }

  // False only if the page neither shows the question nor has sent anything that could contain it.
  function mayHaveTaken(question) {
    const [word = ""] = (question.match(/[\p{L}\p{N}]+/gu) ?? []).sort((a, b) => b.length - a.length);
    const hasWord = (text) => text === null || text.includes(word) || text.includes(encodeURIComponent(word));
    const shown = document.body?.innerText.replace(/\s+/g, " ") ?? "";
    return shown.includes(question) || recent.some(({ url, body }) => hasWord(url) || hasWord(body));
  }

  // A script that takes over late, or a greeting, may empty the box just before the click or the Enter that sends it.
  // The app would then search for nothing, and those hits would pass for the question's.
  let guarded = null;
  const typedIn = (box) => String(box.value ?? box.textContent).replace(/\s+/g, " ").trim();

  function noteTyping(event) {
    const [box] = event.composedPath();
    if (guarded && typedIn(box) === guarded.question) guarded.box = box;
  }

  function holdBackIfEmptied(event) {
    if (!guarded?.box || (event.type === "keydown" && event.key !== "Enter")) return;
    const { question, box } = guarded;
    guarded = null;
    if (typedIn(box) || mayHaveTaken(question)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  addEventListener("input", noteTyping, true);
  for (const name of ["click", "keydown"]) addEventListener(name, holdBackIfEmptied, true);

  Object.defineProperty(window, "__recallwright", {
    value: {
      flush,
      // Requests that start from here on belong to this turn.
      begin(turn) {
        stoppers.clear();
        recent.length = 0;
        pending.clear();
        ended.clear();
        hasReply = false;
        lastTold = [];
        report({ type: "begin", turn });
      },
      sentSoFar: () => sentSoFar,
      // The method and URL of each of this turn's requests.
      requests: () => recent.filter(({ method }) => method !== "WEBSOCKET").map(({ method, url }) => [method, url]),
      mayHaveTaken,
      guardTyping(question) {
        guarded = { question, box: null };
      },
      // Whether a person could use the control now: it is enabled, visible, and not covered.
      canBeUsed(element) {
        if (element.matches(":disabled, [readonly]") || element.closest("[aria-disabled=true]")) return false;
        if (isUnderPointer(element)) return true;
        element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
        return isUnderPointer(element);
      },
      // Ends what the turn left open.
      stop() {
        for (const stop of stoppers) stop();
        stoppers.clear();
      },
      // Whether the next load can start from the given storage. State elsewhere needs a new context.
      async resetOnLoad(origins) {
        const saved = origins.find(({ origin }) => origin === location.origin);
        sessionStorage.setItem(RESET, JSON.stringify(saved?.localStorage ?? []));
        return window.length === 0 && (await indexedDB.databases()).length === 0;
      },
    },
  });
}
