const ROWS_AT_ONCE = 50;
const STATUSES = ["fail", "error", "blocked", "known-miss", "pass", "incomplete", "complete"];
const MOVES = ["worse", "better", "ranked lower", "ranked higher"];
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function searchText(query) {
  const parts = [query.id, query.query, query.slices, query.labels.map(([name]) => name), query.problems ?? [], query.displacedBy ?? []];
  return (query.searchText ??= parts.flat().join("\n").toLowerCase());
}

function tallies(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

// Gives the label that fell furthest or, if none fell, the one that rose furthest.
function largestMove(query) {
  if (!query.compared || query.unordered || query.unmeasured) return null;
  const gain = ([, now, before]) => 1 / (now ?? Infinity) - 1 / (before ?? Infinity);
  const moved = query.labels.filter(gain).sort((one, other) => gain(one) - gain(other));
  const label = moved.length > 0 && (gain(moved[0]) < 0 ? moved[0] : moved.at(-1));
  return label ? { from: label[2], to: label[1], gain: gain(label) } : null;
}

function recallCell(query) {
  const sign = query.was != null && query.recall != null && { "-1": "-", 1: "+" }[Math.sign(Math.round((query.recall - query.was) * 100))];
  return html("span", { "data-sign": sign }, { "-": "↓ ", "+": "↑ " }[sign], query.recall?.toFixed(2));
}

function moveCell(query) {
  const move = largestMove(query);
  return move && html("span", { "data-sign": move.gain < 0 ? "-" : "+" }, `${move.from ?? "none"} → ${move.to ?? "none"}`);
}

// Each has the value that it sorts by, and a cell if it is a number.
function columnsFor(queries, [before]) {
  const compared = queries.some((query) => query.was != null);
  const timed = queries.some((query) => query.latency != null);
  return [
    { key: "status", name: "Status", value: (query) => query.place },
    { key: "id", name: "Query", value: (query) => query.id },
    { key: "question", name: "Question", value: (query) => query.query },
    compared && { key: "rank", name: "Rank", value: (query) => largestMove(query)?.gain ?? 0, cell: moveCell },
    compared && { key: "was", name: before, value: (query) => query.was, cell: (query) => query.was?.toFixed(2) },
    { key: "recall", name: "Recall", value: (query) => query.recall, cell: recallCell },
    timed && { key: "latency", name: "Latency", value: (query) => query.latency, cell: (query) => query.latency && `${whole(query.latency)} ms` },
  ].filter(Boolean);
}

function sortedBy(queries, column, descending) {
  const keyed = queries.map((query) => [column.value(query), query]);
  const order = (one, other) => (typeof one === "string" ? byText(one, other) : one - other) * (descending ? -1 : 1);
  // A query without the value comes last, either way.
  keyed.sort(([one], [other]) => (one == null || other == null ? (one == null) - (other == null) : order(one, other)));
  return keyed.map(([, query]) => query);
}

function queryRow(query, { columns, sides, isOpen, onToggle }) {
  const button = html("button.opener", { "aria-expanded": "false" }, query.id);
  const flags = query.flags.filter((flag) => !MOVES.includes(flag));
  const toggle = () => {
    const opening = button.ariaExpanded === "false";
    button.ariaExpanded = opening;
    if (opening) row.after(html("tr.opened", {}, html("td", { colspan: columns.length }, queryDetail(query, sides))));
    else row.nextSibling.remove();
    return opening;
  };
  // A drag that selects a question to copy it is not a click on the row.
  const onclick = (event) => (event.target === button || getSelection().isCollapsed) && onToggle(query.id, toggle());
  const row = html(
    "tr.query",
    { onclick },
    html("td", {}, chip(query.status)),
    html("th", { scope: "row" }, button),
    html("td.question", {}, html("span.clamped", { dir: directionOf(query.query) }, query.query), flags.map((flag) => [chip(flag), " "])),
    columns.filter(({ cell }) => cell).map(({ name, cell }) => html("td.number", { "data-name": name }, cell(query))),
  );
  const group = html("tbody", {}, row);
  if (isOpen) toggle();
  return group;
}

function moveFocus(event, within) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".opener, input")) return;
  const stops = [...within.querySelectorAll("input, .opener")];
  stops[stops.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

// Gives the queries that the view shows. Each filter is counted under the other two.
function select(queries, view, column) {
  const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = queries.filter((query) => words.every((word) => searchText(query).includes(word)));
  const isOfKind = (query) => query.kinds.includes(view.show);
  const inSlice = found.filter((query) => !view.slice || query.slices.includes(view.slice));
  const sorted = sortedBy(inSlice.filter(isOfKind), column, view.sort.startsWith("-"));
  const isNamed = (query) => query.id === view.search.trim();
  return {
    matches: [...sorted.filter(isNamed), ...sorted.filter((query) => !isNamed(query))],
    kindCounts: tallies(inSlice.flatMap((query) => query.kinds)),
    sliceCounts: tallies(found.filter(isOfKind).flatMap((query) => query.slices)),
  };
}

function queryTable(queries, sides) {
  queries.forEach((query, place) => Object.assign(query, { place, kinds: ["all", query.status, ...query.flags] }));
  const byId = new Map(queries.map((query) => [query.id, query]));
  const columns = columnsFor(queries, sides);
  const kinds = new Set(queries.flatMap((query) => query.kinds));
  const sliceNames = [...new Set(queries.flatMap((query) => query.slices))].sort(byText);
  const firstView = { ...PLAIN_VIEW, open: ["fail", "error"].includes(queries[0].status) ? [queries[0].id] : [] };
  let view = firstView;
  let isTyping = false;

  const search = html("input", {
    type: "search",
    dir: "auto",
    "aria-label": "Search queries",
    placeholder: "Search id, question or label ( / )",
    oninput: () => change({ search: search.value }, true),
  });
  const options = sliceNames.map((name) => html("option", { value: name }));
  const slice = html("select", { "aria-label": "Slice", onchange: () => change({ slice: slice.value }) }, html("option", { value: "" }, "All slices"), options);
  const filters = [...new Set(["all", ...STATUSES, ...MOVES, ...kinds])]
    .filter((name) => kinds.has(name))
    .map((name) => html("button.filter", { value: name, onclick: () => change({ show: name }) }, `${name} `, html("span.muted")));
  const heads = columns.map(({ key, name, cell }) => {
    const onclick = () => change({ sort: view.sort === key ? `-${key}` : key });
    return html("th", { scope: "col", class: cell && "number" }, html("button.link", { onclick }, name));
  });
  const rows = html("table.queries", {}, html("thead", {}, html("tr", {}, heads)));
  const status = html("span.muted", { role: "status" });
  const more = html("button", { onclick: showMore }, "Show more");

  const sortColumn = () => columns.find(({ key }) => key === view.sort.replace(/^-/, "")) ?? columns[0];
  const pagesShown = () => Math.max(1, parseInt(view.pages, 10) || 1);

  function draw({ matches, kindCounts, sliceCounts } = select(queries, view, sortColumn())) {
    [search.value, slice.value] = [view.search, view.slice];
    for (const option of options) option.textContent = `${option.value} (${whole(sliceCounts.get(option.value) ?? 0)})`;
    for (const button of filters) {
      button.ariaPressed = button.value === view.show;
      button.lastChild.textContent = whole(kindCounts.get(button.value) ?? 0);
    }
    const direction = view.sort.startsWith("-") ? "descending" : "ascending";
    heads.forEach((head, at) => (head.ariaSort = columns[at] === sortColumn() ? direction : null));
    const shown = matches.slice(0, pagesShown() * ROWS_AT_ONCE);
    for (const group of [...rows.tBodies]) group.remove();
    for (const query of shown) rows.append(queryRow(query, { columns, sides, isOpen: view.open.includes(query.id), onToggle }));
    more.hidden = shown.length === matches.length;
    const order = view.sort === PLAIN_VIEW.sort ? ", worst first" : "";
    status.textContent = matches.length ? `${whole(shown.length)} of ${whole(matches.length)} shown${order}` : "No query matches.";
  }

  // Each entry of the browser's history keeps the reader's place, since drawing the list anew loses it.
  function keepPlace() {
    const focused = document.activeElement;
    history.replaceState({ top: scrollY, focus: focused?.matches(".opener") ? focused.textContent : null }, "");
  }

  // Back undoes one choice, or all the letters that were typed in a row.
  function remember(typing = false) {
    keepPlace();
    if (addressOf(view) !== location.hash) history[typing && isTyping ? "replaceState" : "pushState"](history.state, "", addressOf(view));
    isTyping = typing;
  }

  function change(choice, typing = false) {
    view = { ...view, ...choice, pages: PLAIN_VIEW.pages };
    const selection = select(queries, view, sortColumn());
    const ids = selection.matches.slice(0, ROWS_AT_ONCE).map((query) => query.id);
    view.open = ids.length === 1 ? ids : view.open.filter((id) => ids.includes(id));
    remember(typing);
    draw(selection);
  }

  function onToggle(id, isOpen) {
    view = { ...view, open: isOpen ? [...view.open, id] : view.open.filter((other) => other !== id) };
    remember();
  }

  function showMore() {
    const drawn = rows.tBodies.length;
    view = { ...view, pages: `${pagesShown() + 1}` };
    remember();
    draw();
    rows.tBodies[drawn].querySelector(".opener").focus();
  }

  const openerOf = (id) => [...rows.querySelectorAll(".opener")].find((button) => button.textContent === id);

  function reveal() {
    const opened = openerOf(view.open.at(-1));
    (opened?.closest("tbody") ?? element).scrollIntoView();
    (opened ?? rows.querySelector(".opener"))?.focus({ preventScroll: true });
    keepPlace();
  }

  // A link to a query far down the list finds it by searching, which spares drawing all before it.
  function withinReach(linked) {
    const [id] = linked.open;
    const isFar = !addressOf(linked).startsWith("#?") && byId.get(id)?.place >= ROWS_AT_ONCE;
    return isFar ? { ...linked, search: id } : linked;
  }

  function visit(next) {
    view = withinReach(next);
    remember();
    draw();
    reveal();
  }

  function followAddress() {
    const named = viewAt(location.hash, (id) => byId.has(id));
    const place = history.state;
    view = named ? withinReach(named) : firstView;
    isTyping = false;
    draw();
    if (place) {
      scrollTo(0, place.top);
      openerOf(place.focus)?.focus({ preventScroll: true });
    } else if (named) reveal();
  }

  const detailed = queries.filter((query) => !query.brief).length;
  const element = panel(
    "Queries",
    html("div.controls", {}, search, sliceNames.length > 0 && slice),
    html("div.filters", { role: "group", "aria-label": "Filter" }, filters),
    detailed < queries.length &&
      html("p.muted", {}, `To keep this page quick, it has hit text only for the worst ${whole(detailed)} queries. run.json has all of it.`),
    rows,
    html("footer", {}, status, more),
  );
  history.scrollRestoration = "manual";
  addEventListener("scrollend", keepPlace);
  element.addEventListener("keydown", (event) => moveFocus(event, element));
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
  return { element, followAddress, visit };
}
