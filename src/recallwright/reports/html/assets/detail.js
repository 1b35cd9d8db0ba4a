const RANKS_BEYOND_K = 2;
// A longer question may be cut short in its row.
const SHORT_QUESTION = 100;

function hitsOf(ranking) {
  return ranking.hits.map(([rank, id, document, mark, page, score, text]) => ({ rank, id, document, mark, page, score, text }));
}

// Gives a function that finds a hit's rank in another ranking: by its id or, since a rebuild can change every id, by
// its document where that has one hit. It gives null for a document that is absent, and undefined where it cannot tell.
function ranksIn(ranking) {
  const hits = hitsOf(ranking);
  return (hit) => {
    const related = hits.filter((other) => (other.document || other.id) === (hit.document || hit.id));
    if (related.length === 0) return ranking.total === hits.length ? null : undefined;
    return (related.find((other) => other.id === hit.id) ?? (related.length === 1 && !related[0].mark ? related[0] : {})).rank;
  };
}

function movement(from, to, isLabel) {
  if (from === to || from === undefined) return null;
  const rose = (to ?? Infinity) < (from ?? Infinity);
  const size = from && to ? Math.abs(from - to) : from ? " lost" : " new";
  const title = `${from ? `rank ${from}` : "not returned"} before, ${to ? `rank ${to}` : "not returned"} now`;
  return html("span.move", { title, "data-sign": isLabel && (rose ? "+" : "-") }, `${rose ? "↑" : "↓"}${size}`);
}

function hitRow(hit, query, note) {
  const head = [
    html("span.rank", {}, query.unordered ? "•" : hit.rank),
    html("span.id", {}, hit.id, !hit.id.includes(hit.document) && html("span.muted", {}, ` ${hit.document}`), hit.page != null && html("span.muted", {}, ` page ${hit.page}`)),
    hit.mark && chip(hit.mark),
    note,
    html("span.score", {}, hit.score),
  ];
  // The text stands in the summary, where style cuts it to one line until it is opened.
  const body = hit.text
    ? html("details", {}, html("summary", {}, html("span.hit", {}, head), html("span.text", { dir: directionOf(hit.text) }, hit.text)))
    : html("span.hit", {}, head);
  return html("li", { "data-mark": hit.mark }, body);
}

function rankingList(title, ranking, query, { noteOn = () => null, cut = false, all = false } = {}) {
  const hits = hitsOf(ranking).sort((one, other) => one.rank - other.rank);
  const shown = hits.filter((hit, at) => all || hit.mark || (hit.rank <= query.k + RANKS_BEYOND_K && at < 20));
  const rows = shown.map((hit) => hitRow(hit, query, noteOn(hit)));
  const firstBelow = shown.findIndex((hit) => hit.rank > query.k);
  if (cut && firstBelow >= 0) rows.splice(firstBelow, 0, html("li.cut", {}, `below k = ${query.k}`));
  const unfold = () => {
    const longer = rankingList(title, ranking, query, { noteOn, cut, all: true });
    list.replaceWith(longer);
    longer.focus();
  };
  const list = html(
    "section.ranking",
    { "aria-label": title, tabindex: -1 },
    html("h3", {}, sentence(title)),
    hits.length ? html("ol", {}, rows) : html("p.muted", {}, "No hits."),
    shown.length < hits.length
      ? html("button.link", { onclick: unfold }, `Show ${hits.length - shown.length} more`)
      : omitted(ranking.total - hits.length),
  );
  return list;
}

function rankings(query, [oldName, newName]) {
  const hasRanks = !query.unordered && !query.merged;
  const cut = hasRanks && query.labels.length > 0;
  const title = query.merged ? `${newName}, all searches together` : newName;
  if (!query.before) return rankingList(title, query.now, query, { cut });
  const [rankBefore, rankNow] = [query.before, query.now].map(ranksIn);
  // A hit that satisfies a label moves with the label, whichever chunk satisfied it before.
  const gone = (hit) => {
    if (hit.mark === "gold" && hasRanks && query.labels.some(([, now, before]) => before === hit.rank && !now)) return movement(hit.rank, null, true);
    return rankNow(hit) === null && html("span.move", {}, "gone");
  };
  const moved = (hit) => {
    if (hit.mark === "gold") return hasRanks && query.labels.map(([, now, before]) => now === hit.rank && movement(before, now, true));
    const before = rankBefore(hit);
    return before === null ? html("span.move", {}, "new") : hasRanks && movement(before, hit.rank, false);
  };
  return [rankingList(oldName, query.before, query, { cut, noteOn: gone }), rankingList(title, query.now, query, { cut, noteOn: moved })];
}

function labelLine([name, now, before], query) {
  const place = (rank) => (!rank ? "not returned" : query.unordered ? "returned" : `rank ${rank}`);
  const found = now && now <= query.k;
  const history = query.compared && place(before) !== place(now) ? `${place(before)} → ` : "";
  return html(
    "div.label",
    {},
    !query.unmeasured && chip(found ? "found" : "missing", found ? "pass" : "fail"),
    html("span.id", {}, " ", sentence(name), " "),
    !query.unmeasured && html("span.muted", {}, history + place(now)),
    history && !query.unordered && !query.unmeasured && [" ", movement(before, now, true)],
  );
}

function facts(query) {
  const [owner, evidence, firstCheck] = query.triage ?? [];
  const trace = query.trace && [
    html("a", { href: `./${query.trace}` }, "Download"),
    ", or run ",
    html("code", {}, `playwright show-trace ${decodeURIComponent(query.trace)}`),
  ];
  const entries = [
    ["Question", query.query.length > SHORT_QUESTION && fold("In full", html("p", { dir: directionOf(query.query) }, query.query))],
    ["Asked before", query.history?.map((question) => html("div", {}, prose(question)))],
    ["Vars", query.vars?.map((each) => html("div", {}, prose(each)))],
    ["Searched for", prose(query.searchedFor)],
    ["Askings passed", query.rates],
    ["Labels", query.labels.length > 0 && query.labels.map((label) => labelLine(label, query))],
    [`New in the top ${query.k}`, query.displacedBy && html("span.id", {}, query.displacedBy.join(", "))],
    ["Likely cause", owner && [html("strong", {}, owner), ": ", sentence(evidence)]],
    ["Check first", firstCheck && sentence(firstCheck)],
    ["Notes", query.remarks?.map((remark) => html("div", {}, sentence(remark)))],
    ["Trace", trace],
  ];
  return factList(entries);
}

function queryDetail(query, sides) {
  const stages = query.stages?.map(([name, ranking]) => rankingList(`${name} (${whole(ranking.total)})`, ranking, query));
  const searches = query.searches?.map(([name, ranking]) => rankingList(name, ranking, query, { cut: query.merged }));
  return html(
    "div.detail",
    {},
    query.problems?.map((problem) => html("p.problem", { "data-kind": query.status }, sentence(problem))),
    facts(query),
    query.now && html("div.rankings", {}, rankings(query, sides)),
    searches && html("div.rankings", {}, searches),
    query.brief && html("p.muted", {}, `${query.now ? "Hit text" : "The hits"}, stages and the answer of this query are in run.json.`),
    factList([
      ["Answer", query.answer && html("p", { dir: directionOf(query.answer) }, query.answer)],
      ["Citations", query.citations && html("span.id", {}, query.citations.join(", ") || "none")],
      ["Slices", query.slices.join(", ")],
      ["Cost", query.cost],
      ["Screenshot", !query.image && query.screenshot && html("a", { href: `./${query.screenshot}` }, "Open")],
    ]),
    stages && fold(`Stages: ${query.stages.map(([name]) => name).join(", ")}`, html("div.rankings", {}, stages)),
    query.image && fold("Screenshot", html("img", { src: query.image, alt: `The page after asking ${query.id}` })),
  );
}
