// An operation's rate, errors and p99 over time, with deployments marked.
//
// Places are percentages, so a chart fits its box without being drawn again.

import { fill, h } from "./dom.js";
import { count, latency, number, percent } from "./format.js";

const MINUTE = 60_000;
/** The minutes between the labels of the time axis: the first of these that gives few enough. */
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720];
const MOST_TICKS = 5;
/** In pixels: about the width of a letter, and the least of a chart. */
const LETTER = 6;
const NARROWEST = 300;

/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} title
 * @property {(point: SeriesPoint) => number | null | undefined} of
 * @property {(value: number) => string} show
 * @property {number} least The lowest top of its scale, so that noise does not fill the chart.
 */

/** @type {Measure[]} */
const MEASURES = [
  { name: "rate", title: "Calls a minute", of: (it) => it.calls_per_second * 60, show: amount, least: 1 },
  { name: "errors", title: "Errors", of: (it) => it.error_rate, show: percent, least: 0.02 },
  { name: "p99", title: "p99 latency", of: (it) => it.latency_ms?.p99, show: latency, least: 2 },
];

/**
 * Its version; or its revision, if it has no version or the same as `other`.
 * @param {Release} release
 * @param {Release} [other]
 */
export function releaseName({ version, revision }, other) {
  const name = (version !== other?.version && version) || revision || version || "";
  return name.replace(/^([0-9a-f]{8})[0-9a-f]{4,}$/, "$1");
}

/**
 * Three charts that share one pointer, which the arrow keys move too.
 * @param {Series} series
 * @param {number} [width] About how wide each will be, in pixels, to know which labels fit.
 */
export function charts(series, width = NARROWEST) {
  const { points } = series;
  const busy = points.findLastIndex((point) => point.calls > 0);
  if (busy < 0) return h("p", { class: "nothing" }, `No calls were seen in the last ${series.basis.window}.`);
  const axis = timeAxis(series, width);
  const plots = MEASURES.map((measure) => plot(series, measure, axis));
  const readout = h("p", { class: "readout", role: "status" });
  let chosen = busy;

  /** @param {number} at */
  function choose(at) {
    chosen = Math.max(0, Math.min(points.length - 1, at));
    const point = points[chosen];
    if (!point) return;
    for (const it of plots) it.point(point);
    fill(readout, describe(point, series));
  }
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const at = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: points.length - 1 }[event.key];
    if (at === undefined) return;
    event.preventDefault();
    choose(at);
  }
  for (const { area } of plots) {
    /** @param {PointerEvent} event */
    const follow = (event) => {
      const box = area.getBoundingClientRect();
      choose(Math.floor((((event.clientX - box.left) / box.width) * (axis.end - axis.start)) / axis.step));
    };
    area.addEventListener("pointermove", follow);
    area.addEventListener("pointerdown", follow);
  }
  choose(busy);
  const label = `${series.operation.name} over time. The arrow keys move by five minutes.`;
  return h(
    "div",
    { class: "charts", role: "group", "aria-label": label, tabindex: "0", keydown },
    plots.map((it) => it.figure),
    readout,
  );
}

/**
 * @param {Series} series
 * @param {number} width
 */
function timeAxis({ points, step_seconds: seconds, basis }, width) {
  const [start, step] = [Date.parse(points[0]?.time ?? basis.now), seconds * 1000];
  const end = Math.max(Date.parse(basis.now), start + MINUTE);
  const gap = MINUTE * (TICK_MINUTES.find((it) => (end - start) / (it * MINUTE) <= MOST_TICKS) ?? 720);
  // Labels fall on round times of the reader's own clock.
  const zone = new Date(start).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let time = Math.ceil((start - zone) / gap) * gap + zone; time <= end; time += gap) ticks.push(time);
  const x = (/** @type {number} */ time) => (Math.min(time, end) - start) / ((end - start) / 100);
  return { start, end, step, ticks, x, width };
}

/**
 * @param {Series} series
 * @param {Measure} measure
 * @param {ReturnType<typeof timeAxis>} axis
 */
function plot(series, measure, axis) {
  const top = roundUp(Math.max(measure.least, ...series.points.map((it) => measure.of(it) ?? 0)));
  const [line, wash] = steps(series.points, axis, (it) => {
    const value = measure.of(it);
    return typeof value === "number" ? 100 - (value / top) * 100 : null;
  });
  const pointer = svg("rect", { class: "pointer", height: "100%" });
  const area = svg(
    "svg",
    { "aria-hidden": "true" },
    [0, 0.5, 1].map((part) => {
      const y = `${100 - part * 100}%`;
      const label = svg("text", { class: "scale", x: -6, y }, part ? measure.show(top * part) : "0");
      return [svg("line", { class: "rule", x2: "100%", y1: y, y2: y }), label];
    }),
    axis.ticks.map((time) =>
      svg("text", { class: "time", x: `${axis.x(time)}%`, y: "100%", dy: 15 }, clock(time)),
    ),
    pointer,
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path", { class: "wash", d: wash }),
      svg("path", { class: "line", d: line }),
    ),
    marks(series.deployments, axis),
  );
  const value = h("strong");
  const figure = h(
    "figure",
    { class: `chart ${measure.name}` },
    h("figcaption", {}, measure.title, value),
    area,
  );
  /** @param {SeriesPoint} it */
  function point(it) {
    const [time, reading] = [Date.parse(it.time), measure.of(it)];
    pointer.setAttribute("x", `${axis.x(time)}%`);
    pointer.setAttribute("width", `${axis.x(time + axis.step) - axis.x(time)}%`);
    fill(value, typeof reading === "number" ? measure.show(reading) : "–");
  }
  return { figure, area, point };
}

/**
 * The paths of a line that is level through each step, and of the area under it. Both break where there is no value.
 * @param {SeriesPoint[]} points
 * @param {ReturnType<typeof timeAxis>} axis
 * @param {(point: SeriesPoint) => number | null} height
 * @returns {[line: string, wash: string]}
 */
function steps(points, axis, height) {
  let [line, wash, isJoined] = ["", "", false];
  for (const point of points) {
    const [time, y] = [Date.parse(point.time), height(point)?.toFixed(2)];
    const [left, right] = [time, time + axis.step].map((it) => axis.x(it).toFixed(3));
    if (y) line += `${isJoined ? "V" : `M${left} `}${y}H${right}`;
    if (y) wash += `M${left} 100V${y}H${right}V100Z`;
    isJoined = Boolean(y);
  }
  return [line, wash];
}

/**
 * A line for each deployment. Where labels would overlap, the later one has the room.
 * @param {SeriesMark[]} deployments
 * @param {ReturnType<typeof timeAxis>} axis
 */
function marks(deployments, axis) {
  let free = Infinity;
  return deployments.toReversed().map((mark) => {
    const x = axis.x(Date.parse(mark.at));
    const name = `${mark.rollback ? "↩ " : ""}${mark.service} ${releaseName(mark)}`;
    const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
    const width = (100 * LETTER * label.length) / axis.width;
    const endsHere = x + width > Math.min(free, 100) && x >= width;
    const left = endsHere ? x - width : x;
    const hasRoom = left + width <= free;
    if (hasRoom) free = left;
    return svg(
      "g",
      { class: "mark" },
      svg("title", {}, deployed(mark)),
      svg("line", { x1: `${x}%`, x2: `${x}%`, y1: -14, y2: "100%" }),
      hasRoom &&
        svg("text", { x: `${x}%`, y: -5, dx: endsHere ? -4 : 4, class: endsHere ? "before" : "" }, label),
    );
  });
}

/** @param {SeriesMark} mark */
function deployed(mark) {
  const how = mark.rollback ? "rolled back to" : "deployed as";
  return `${mark.service} ${how} ${releaseName(mark)}${mark.env ? ` in ${mark.env}` : ""} at ${clock(Date.parse(mark.at))}`;
}

/**
 * @param {SeriesPoint} point
 * @param {Series} series
 */
function describe(point, { deployments, step_seconds: seconds }) {
  const [start, end] = [Date.parse(point.time), Date.parse(point.time) + seconds * 1000];
  const day = new Date(start).toLocaleDateString("en", { weekday: "short" });
  /** @param {Figures} it */
  const figures = (it) => `${count(it.calls, "call")}, ${number(it.errors)} failed`;
  const versions = point.versions.map((it, at) => {
    const name = releaseName(it, point.versions[at === 0 ? 1 : 0]);
    return point.versions.length > 1 ? `${name}: ${figures(it)}` : `version ${name}`;
  });
  const marked = deployments.filter((it) => Date.parse(it.at) >= start && Date.parse(it.at) < end);
  return [`${day} ${clock(start)}–${clock(end)}`, figures(point), ...versions, ...marked.map(deployed)].join(
    " · ",
  );
}

/** @param {number} time */
function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit" });
}

/** @param {number} value */
function amount(value) {
  return value >= 10 ? number(value) : String(Number(value.toPrecision(2)));
}

/**
 * To a number whose half is round too.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((it) => it * unit >= value) ?? 10);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Content[]} content
 */
function svg(tag, attributes, ...content) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, content);
}
