const DETAILS_ON_FIRST_SCREEN = 2;

function adviceEntry({ title, text, details, is_command: isCommand }, unfolded) {
  if (isCommand) return [title, html("code.command", {}, text)];
  return [title, [html("div.step", {}, sentence(text)), detailList(details, unfolded)]];
}

function lostLinks({ lost, moreLost }, list) {
  const link = (text, view) => {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      list.visit(view);
    };
    return html("a", { href: addressOf(view), onclick }, text);
  };
  const links = lost.map((id) => link(id, { ...PLAIN_VIEW, open: [id] }));
  return lost.length > 0 && html("div.links", {}, links, moreLost > 0 && link(`and ${whole(moreLost)} more`, PLAIN_VIEW));
}

function verdict(run, list) {
  const steps = factList([...run.advice.map((step) => adviceEntry(step, DETAILS_ON_FIRST_SCREEN)), ["Lost queries", lostLinks(run, list)]]);
  const later = run.laterReasons;
  return html(
    "section.panel.verdict",
    { "data-kind": run.verdict, "aria-label": "Verdict" },
    html("header", {}, html("h1", {}, html("span.badge", {}, run.badge), ` ${run.gate}`), html("p.muted", {}, run.circumstances.join(" · ")), themeSwitch()),
    factList(run.subjects.map(([role, subject]) => [role[0].toUpperCase() + role.slice(1), html("span.id", {}, subject)])),
    html("p.tally", {}, run.tally),
    findingList(run.reasons, steps ? DETAILS_ON_FIRST_SCREEN : DETAILS_UNFOLDED),
    steps && html("div.advice", {}, steps),
    later.length > 0 && fold(`Also failed: ${whole(later.length)} more`, findingList(later)),
    run.ownTests.length > 0 && [html("h2", {}, "Your own tests"), findingList(run.ownTests, DETAILS_ON_FIRST_SCREEN)],
  );
}

function callout(kind, title, content) {
  return html("section.panel.callout", { "data-kind": kind, "aria-label": title }, html("h2", {}, title), content);
}

function card({ name, value, note, tone }) {
  const sign = { worse: "-", better: "+" }[tone];
  return html("div.panel.card", {}, html("dt", {}, name), html("dd.value", { "data-sign": sign }, value), html("dd.muted", {}, note));
}

const { run, queries } = pageData();
const list = queries.length > 0 && queryTable(queries, run.sides);
const showSlice = (slice) => list.visit({ ...PLAIN_VIEW, slice });
const charts = [run.curve && curveChart(run.curve, run.sides), run.slices.length > 0 && sliceChart(run.slices, run.sides, showSlice)].filter(Boolean);

showPage(
  verdict(run, list),
  run.override && callout("waived", "Override", html("p", {}, `by ${run.override}`)),
  run.callouts.map(([title, level, findings]) => callout(level, title, findingList(findings))),
  run.decision.length > 0 && panel("Losses and gains", null, factList(run.decision.map((step) => adviceEntry(step, DETAILS_UNFOLDED)))),
  run.changes && gridPanel(run.changes),
  run.cards.length > 0 && html("dl.cards", {}, run.cards.map(card)),
  charts.length > 0 && html("div.pair", {}, charts),
  run.ownTables.map(gridPanel),
  run.notices.length > 0 && panel("Notes", null, findingList(run.notices, 1)),
  list.element,
  run.tables.map(gridPanel),
);
list.followAddress?.();
