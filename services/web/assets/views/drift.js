// Where code and production disagree.

import { scope } from "../address.js";
import { ask } from "../api.js";
import { h } from "../dom.js";
import { describeBasis, duration, shortName } from "../format.js";
import { sourceLink, traceLinks } from "../links.js";
import {
  counted,
  heading,
  panel,
  radiusLink,
  serviceLink,
  tiles,
  timeColumn,
  trafficColumns,
} from "../parts.js";
import { table } from "../table.js";

/** @import { Column } from "../table.js" */

/** @type {Column<GraphNode>[]} */
const ENDPOINT = [
  { title: "Endpoint", value: shortName, show: radiusLink },
  { title: "Service", value: (it) => it.services.join(", ") },
];

export async function drift() {
  const report = await ask("drift", scope());
  const {
    basis,
    unused_endpoints: unused,
    unexplained_calls: unexplained,
    unhandled_endpoints: unhandled,
  } = report;
  const unjudged = unjudgedServices(report);
  return [
    heading("Where code and production disagree", describeBasis(basis)),
    tiles([
      counted(unused.length, "endpoint", "that no one calls"),
      counted(unexplained.length, "call", "that code does not explain"),
      counted(unhandled.length, "endpoint", "with no handler"),
      counted(unjudged.length, "service", "that cannot be judged"),
    ]),
    h(
      "div",
      { class: "columns narrow-last" },
      h("div", { class: "stack" }, unusedPanel(report), unexplainedPanel(report), unhandledPanel(report)),
      unjudgedPanel(unjudged),
    ),
  ];
}

/** @param {Drift} report */
function unusedPanel({ unused_endpoints: rows, basis }) {
  /** @typedef {typeof rows[0]} Row */
  /** @type {Column<Row>[]} */
  const columns = [
    ...ENDPOINT,
    { title: "Where", value: (it) => it.file, show: (it) => sourceLink(it, basis.repos) },
    {
      title: "Watched for",
      isFigure: true,
      value: (it) => Date.parse(it.watched_until) - Date.parse(it.watched_from),
      show: (it) => duration(it.watched_from, it.watched_until),
    },
    timeColumn("Last call", (/** @type {Row} */ it) => it.last_seen, basis.now),
  ];
  const hint = "In the code of a traced service, but not called in the window.";
  return panel("Unused endpoints", hint, table({ name: "unused", rows, columns }));
}

/** @param {Drift} report */
function unexplainedPanel({ unexplained_calls: rows }) {
  /** @typedef {typeof rows[0]} Row */
  const end = (/** @type {GraphNode} */ node) => [
    radiusLink(node),
    h("div", { class: "quiet" }, node.services.join(", ") || node.kind),
  ];
  const [calls, errors] = trafficColumns((/** @type {Row} */ it) => it.traffic);
  /** @type {Column<Row>[]} */
  const columns = [
    { title: "From", value: (it) => `${it.from.services} ${it.from.name}`, show: (it) => end(it.from) },
    { title: "To", value: (it) => `${it.to.services} ${it.to.name}`, show: (it) => end(it.to) },
    calls,
    errors,
    {
      title: "Trace",
      isAside: true,
      value: (it) => it.traffic.trace_ids[0],
      show: (it) => traceLinks(it.traffic, 1),
    },
  ];
  const hint = "Traces show them, but the caller's code does not.";
  return panel("Unexplained calls", hint, table({ name: "unexplained", rows, columns, order: "-Calls" }));
}

/** @param {Drift} report */
function unhandledPanel({ unhandled_endpoints: rows }) {
  /** @type {Column<Reached>[]} */
  const columns = [...ENDPOINT, ...trafficColumns((/** @type {Reached} */ it) => it.traffic)];
  const hint = "Served in traces, but not found in the service's code.";
  return panel("Unhandled endpoints", hint, table({ name: "unhandled", rows, columns, order: "-Calls" }));
}

/** @param {Drift} report */
function unjudgedServices(report) {
  const where = report.basis.env ? ` in ${report.basis.env}` : "";
  const having = (/** @type {string[]} */ names, /** @type {string} */ lacks) =>
    names.map((name) => ({ name, lacks }));
  return [
    ...having(report.untraced_services, `It has sent no spans${where}`),
    ...having(report.services_without_environment, "It has spans that name no environment"),
    ...having(report.services_without_code, "Its code is missing or unread"),
  ];
}

/** @param {{name: string, lacks: string}[]} rows */
function unjudgedPanel(rows) {
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [
    { title: "Service", value: (it) => it.name, show: (it) => serviceLink(it.name) },
    { title: "Why", value: (it) => it.lacks },
  ];
  return panel(
    "Not judged",
    "Drift needs both a service's code and its traces.",
    table({ name: "unjudged", rows, columns }),
  );
}
