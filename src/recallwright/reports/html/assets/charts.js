// On a phone, a narrower drawing keeps its words large enough to read.
const FRAME = { width: Math.max(300, Math.min(560, innerWidth - 50)), height: 220, left: 48, right: 20, top: 14, bottom: 38 };
const SLICES_DRAWN = 8;
const LABEL_WIDTH = 40;

function roundTicks(low, high, wanted = 4) {
  const span = high - low || Math.abs(high) / 10 || 1;
  const unit = 10 ** Math.floor(Math.log10(span / wanted));
  const step = unit * [1, 2, 5, 10].find((factor) => span / (unit * factor) <= wanted + 1);
  const last = Math.ceil(high / step - 1e-9);
  const first = Math.min(Math.floor(low / step + 1e-9), last - 1);
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

function axes({ xTicks, yTicks, xName, yName, description, xLabel = String, frame = FRAME }) {
  const { width, height, left, right, top, bottom } = frame;
  const scale = (ticks, from, to) => (value) => from + ((value - ticks[0]) / (ticks.at(-1) - ticks[0] || 1)) * (to - from);
  const x = scale(xTicks, left + (yName ? 22 : 8), width - right);
  const y = scale(yTicks, height - bottom, top);
  const edge = left + (yName ? 14 : 0);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    yTicks.map((tick) => [
      svg("line", { class: "rule", x1: edge, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: edge - 8, y: y(tick) + 4, "text-anchor": "end" }, tick),
    ]),
    xTicks.map((tick) => {
      const fits = x(tick) + xLabel(tick).length * 3.5 < width;
      return svg("text", { x: fits ? x(tick) : width, y: height - bottom + 17, "text-anchor": fits ? "middle" : "end" }, xLabel(tick));
    }),
    svg("text", { x: (edge + width - right) / 2, y: height - 3, "text-anchor": "middle" }, xName),
    yName && svg("text", { transform: `translate(11 ${(height - bottom + top) / 2}) rotate(-90)`, "text-anchor": "middle" }, yName),
  );
  return { picture, x, y };
}

function series(kind, points) {
  const line = svg("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") });
  const dot = ({ x, y, tip }) => svg("circle", { cx: x, cy: y, r: points.length > 30 ? 1.5 : 3.5 }, svg("title", {}, tip));
  return svg("g", { class: `series ${kind}` }, line, points.map(dot));
}

function legend(keys) {
  return html("p.legend", {}, keys.filter(Boolean).map(([kind, name]) => html("span", { class: kind }, name)));
}

function sidesLegend([before, now], compared) {
  return legend([compared && ["before", before.toLowerCase()], ["now", now.toLowerCase()]]);
}

function curveChart({ now, before, k, queries }, sides) {
  const depth = now.length;
  const between = depth <= 20 ? now.map((_, at) => at + 1) : roundTicks(0, depth);
  const atK = (values) => values[Math.min(k ?? depth, depth) - 1].toFixed(3);
  const { picture, x, y } = axes({
    xTicks: [...new Set([1, ...between.filter((tick) => tick > 1 && tick < depth * 0.96), depth])],
    yTicks: roundTicks(Math.min(...now, ...(before ?? []), 0.9), 1),
    xName: `k, over ${whole(queries)} ${queries === 1 ? "query" : "queries"}`,
    description: `Recall at ${k ?? depth} is ${atK(now)}` + (before ? `, and was ${atK(before)}` : ""),
  });
  if (k && k <= depth) {
    picture.append(svg("line", { class: "cut", x1: x(k), x2: x(k), y1: FRAME.top, y2: FRAME.height - FRAME.bottom }));
  }
  for (const [kind, name, values] of [["before", sides[0], before], ["now", sides[1], now]]) {
    const point = (value, at) => ({ x: x(at + 1), y: y(value), tip: `${name}: recall@${at + 1} = ${value.toFixed(3)}` });
    if (values) picture.append(series(kind, values.map(point)));
  }
  return panel("Recall by k", sidesLegend(sides, before), picture);
}

// The settings stand evenly apart, each above its cost. Placed by cost, the cheap ones would lie on one another.
function plotChart({ x: xName, y: yName, setting, points, floor }) {
  const frame = { ...FRAME, height: 250, top: 24, right: 36, bottom: 68 };
  const ys = [...points.map((point) => point.y), ...(floor ? [floor] : [])];
  const { picture, x, y } = axes({
    frame,
    xTicks: [-0.4, points.length - 0.8],
    xLabel: () => "",
    yTicks: roundTicks(Math.min(...ys), Math.max(...ys)),
    xName: `${setting}, and its ${xName}`,
    yName,
    description: `${yName} against ${xName}, for each ${setting}. The table has the figures.`,
  });
  if (floor) {
    const level = { x1: x(-0.4), x2: frame.width - frame.right, y1: y(floor), y2: y(floor) };
    picture.append(svg("line", { class: "event drop", ...level }), svg("text", { class: "floor", x: level.x2, y: level.y1 + 14, "text-anchor": "end" }, `floor ${floor}`));
  }
  picture.append(series("now", points.map((each, at) => ({ x: x(at), y: y(each.y), tip: `${setting} ${each.name}: ${yName} ${each.y}, ${xName} ${each.x}` }))));
  // Where they would not fit, only every few points are named, counted from the gated one.
  const every = Math.ceil(LABEL_WIDTH / (x(1) - x(0)));
  const gatedAt = Math.max(0, points.findIndex((point) => point.gated));
  points.forEach((point, at) => {
    if ((at - gatedAt) % every) return;
    const label = (kind, height, text) => svg("text", { class: kind, x: x(at), y: height, "text-anchor": "middle" }, text);
    const below = frame.height - frame.bottom;
    picture.append(label("name", below + 17, point.name), label("cost", below + 32, Number(point.x.toPrecision(2))), label("value", y(point.y) - 11, point.y.toFixed(3)));
    if (point.gated) picture.append(svg("circle", { class: "gated", cx: x(at), cy: y(point.y), r: 7 }), label("name", below + 47, "gated"));
  });
  return picture;
}

function sliceChart(slices, sides, choose) {
  const percent = (share) => `${share * 100}%`;
  const rows = slices.slice(0, SLICES_DRAWN).map((slice) => {
    const bar = svg(
      "svg",
      { height: 18, width: "100%", "aria-hidden": "true" },
      svg("rect", { class: "track", y: 5, height: 8, rx: 4, width: "100%" }),
      svg("rect", { class: "bar", y: 5, height: 8, rx: 4, width: percent(slice.now) }),
      slice.before != null && svg("line", { class: "was", y1: 1, y2: 17, x1: percent(slice.before), x2: percent(slice.before) }),
    );
    const name = slice.name.startsWith("retriever:")
      ? html("span", {}, slice.name)
      : html("button.link", { onclick: () => choose(slice.name), title: `Show the queries of ${slice.name}` }, slice.name);
    return html(
      "li",
      { class: slice.failed && "failed" },
      html("span.name", {}, name, html("span.muted", {}, ` (${whole(slice.queries)})`)),
      bar,
      html("span.number", {}, slice.now.toFixed(2)),
      html("span.number.change", { "data-sign": slice.change?.[0] }, slice.change),
      slice.failed && chip("failed", "fail"),
    );
  });
  const rest = slices.length > SLICES_DRAWN && html("p.muted", {}, `The worst ${SLICES_DRAWN} of ${whole(slices.length)}. All are in the table below.`);
  return panel("Recall by slice", sidesLegend(sides, slices.some((slice) => slice.before != null)), html("ul.slices", {}, rows), rest);
}
