// The small pieces that several views share.

import { to } from "./address.js";
import { allowWraps, h } from "./dom.js";
import {
  ago,
  calls,
  count,
  dailyVolume,
  duration,
  isFailing,
  isSampled,
  latency,
  number,
  percent,
  plural,
  shortName,
  volume,
} from "./format.js";
import { sourceLink } from "./links.js";

/** @import { Column } from "./table.js" */

const SHOWN_GAPS = 3;

/**
 * @param {Content} title
 * @param {Content} [lead]
 * @param {Content[]} controls
 */
export function heading(title, lead, ...controls) {
  const words = h("div", {}, allowWraps(h("h1", {}, title)), lead && h("p", { class: "lead" }, lead));
  return h(
    "div",
    { class: "heading" },
    words,
    controls.length > 0 && h("div", { class: "controls" }, controls),
  );
}

/**
 * @param {Content} title
 * @param {Content} hint
 * @param {Content[]} content
 */
export function panel(title, hint, ...content) {
  const top = h("div", { class: "top" }, h("h2", {}, title), hint && h("p", {}, hint));
  return h("section", { class: "panel" }, top, content);
}

/** @param {[value: string, label: string, isAlarming?: boolean][]} figures */
export function tiles(figures) {
  const tile = (/** @type {typeof figures[0]} */ [value, label, isAlarming]) =>
    h("li", {}, h("strong", { class: isAlarming && "alarm" }, value), h("span", {}, label));
  return h("ul", { class: "tiles" }, figures.map(tile));
}

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} [rest]
 * @returns {[string, string]}
 */
export function counted(value, noun, rest = "") {
  return [number(value), `${plural(value, noun)} ${rest}`.trim()];
}

/**
 * @param {Content} text
 * @param {string} [tone]
 */
export function tag(text, tone = "") {
  return h("span", { class: `tag ${tone}` }, text);
}

/** @param {string} name */
export function serviceLink(name) {
  return h("a", { href: to("service", { name }) }, name);
}

/** @param {GraphNode} node */
export function radiusLink(node) {
  return h("a", { href: to("radius", { target: node.id }), title: node.name }, shortName(node));
}

/**
 * Text in which pairs of backticks mark code, as the server's messages have it.
 * @param {string} text
 */
export function prose(text) {
  const pieces = text.split("`");
  return pieces.length % 2 ? pieces.map((piece, at) => (at % 2 ? h("code", {}, piece) : piece)) : text;
}

/**
 * @param {Service} service
 * @param {string} now
 */
export function silence({ silent, last_seen: last }, now) {
  return silent && last && tag(`silent for ${duration(last, now)}`, "bad");
}

/** @param {Traffic | null | undefined} traffic */
export function errorRate(traffic) {
  if (!traffic || traffic.error_rate === null) return null;
  const { errors, error_rate: rate } = traffic;
  const title = `${count(errors, "error")} in the ${count(traffic.calls + traffic.unanswered, "call")} seen`;
  return [
    h("span", { class: isFailing(traffic) ? "alarm" : "quiet" }, percent(rate)),
    errors > 0 && [" ", h("small", { title }, `${number(errors)} failed`)],
  ];
}

/** @param {Traffic} traffic */
function callCount(traffic) {
  const seen =
    isSampled(traffic) &&
    `Estimated from the ${count(traffic.calls || traffic.unanswered, "call")} that sampling kept`;
  const unanswered = traffic.calls > 0 ? `${number(traffic.unanswered)} unanswered` : "unanswered";
  return [
    h("span", { title: seen }, calls(traffic)),
    traffic.unanswered > 0 && [" ", h("small", { title: "Only the caller's span was seen" }, unanswered)],
  ];
}

/**
 * Each column has one unit, and sorts by the figure that it shows.
 * @template Row
 * @param {(row: Row) => Traffic | null | undefined} of
 * @returns {[calls: Column<Row>, errors: Column<Row>, latency: Column<Row>, rate: Column<Row>]}
 */
export function trafficColumns(of) {
  /** @type {(title: string, value: (it: Traffic) => number | null | undefined, show: (it: Traffic) => Content) => Column<Row>} */
  const column = (title, value, show) => ({
    title,
    isFigure: true,
    value: (row, traffic = of(row)) => traffic && value(traffic),
    show: (row, traffic = of(row)) => traffic && show(traffic),
  });
  /** @param {Traffic} traffic */
  function perDay(traffic) {
    const rate = dailyVolume(traffic);
    if (rate === null) return null;
    return rate > 0 && rate < 1 ? "<1" : (isSampled(traffic) ? "~" : "") + number(rate);
  }
  return [
    column("Calls", volume, callCount),
    column("Errors", (it) => it.error_rate, errorRate),
    column(
      "p99",
      (it) => it.latency_ms?.p99,
      (it) => latency(it.latency_ms?.p99),
    ),
    column("Per day", dailyVolume, perDay),
  ];
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string | null | undefined} of
 * @param {string} now
 * @returns {Column<Row>}
 */
export function timeColumn(title, of, now) {
  return {
    title,
    isFigure: true,
    value: (row) => Date.parse(of(row) ?? "") || null,
    show: (row) => ago(of(row), now),
  };
}

/**
 * What an answer may lack.
 * @param {Gap[]} gaps
 * @param {Basis} basis
 * @param {string} [consequence]
 */
export function gapNotice(gaps, basis, consequence = "More may be reached") {
  if (gaps.length === 0) return null;
  /** @param {Gap} gap */
  function item(gap) {
    const reason = gap.file ? gap.reason.replace(`${gap.file}: `, "") : gap.reason;
    return h("li", {}, prose(reason), " ", sourceLink(gap, basis.repos, "whole"));
  }
  const rest = gaps.slice(SHOWN_GAPS);
  return h(
    "section",
    { class: "gaps", "aria-label": "Gaps" },
    h("h2", {}, `${gaps.length} ${plural(gaps.length, "gap")}`, h("span", {}, consequence)),
    h(
      "div",
      {},
      h("ul", {}, gaps.slice(0, SHOWN_GAPS).map(item)),
      rest.length > 0 &&
        h("details", {}, h("summary", {}, `${rest.length} more`), h("ul", {}, rest.map(item))),
    ),
  );
}
