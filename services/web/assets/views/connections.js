// The table of who calls whom, under the map and under a service.

import { to } from "../address.js";
import { h } from "../dom.js";
import { isFailing, volume } from "../format.js";
import { panel, serviceLink, tag, timeColumn, trafficColumns } from "../parts.js";
import { table } from "../table.js";

/**
 * @typedef {{text: string, content: Content}} End
 * @typedef {{from: End, to: End, seen: string, traffic: Traffic | null}} Connection
 */

/**
 * @param {Pick<ServiceMap, "edges" | "datastores" | "topics">} map
 * @param {Basis} basis
 */
export function connections({ edges, datastores, topics }, basis) {
  const rows = [...edges.map(ofEdge), ...topics.map(ofTopic), ...datastores.map(ofDatastore)];
  const size = (/** @type {Connection} */ it) => (it.traffic ? volume(it.traffic) : -1);
  rows.sort((a, b) => size(b) - size(a));
  const listed = table({
    name: "connections",
    rows,
    order: rows.some((it) => isFailing(it.traffic)) ? "-Errors" : "-Calls",
    empty: "No calls are known, in code or in traces.",
    columns: [
      { title: "From", value: (it) => it.from.text, show: (it) => it.from.content },
      { title: "To", value: (it) => it.to.text, show: (it) => it.to.content },
      { title: "Seen in", value: (it) => it.seen },
      ...trafficColumns((/** @type {Connection} */ it) => it.traffic),
      timeColumn("Last seen", (/** @type {Connection} */ it) => it.traffic?.last_seen, basis.now),
    ],
  });
  return panel("Connections", "", listed);
}

/** @param {string} name */
function service(name) {
  return { text: name, content: serviceLink(name) };
}

/** @param {{in_code: boolean, in_traces: boolean}} evidence */
function seenIn({ in_code: code, in_traces: traces }) {
  if (code) return traces ? "code and traces" : "code only";
  return traces ? "traces only" : "one side in each";
}

/**
 * @param {MapEdge} edge
 * @returns {Connection}
 */
function ofEdge(edge) {
  const content = [
    edge.external ? h("span", {}, edge.to) : serviceLink(edge.to),
    edge.via && tag(`topic ${edge.via}`),
  ];
  const callee = { text: `${edge.to} ${edge.via ?? ""}`, content };
  return { from: service(edge.from), to: callee, seen: seenIn(edge), traffic: edge.in_traces ? edge : null };
}

/**
 * @param {DatastoreUse} use
 * @returns {Connection}
 */
function ofDatastore(use) {
  return {
    from: service(use.from),
    to: { text: use.name, content: use.name },
    seen: "traces only",
    traffic: use,
  };
}

/**
 * @param {TopicUse} use
 * @returns {Connection}
 */
function ofTopic(use) {
  const content = [
    h("a", { href: to("radius", { target: use.id }) }, use.topic),
    tag(`topic, ${remark(use)}`),
  ];
  const [own, topic] = [service(use.service), { text: `${use.topic} topic ${remark(use)}`, content }];
  const ends = use.role === "producer" ? { from: own, to: topic } : { from: topic, to: own };
  return { ...ends, seen: seenIn(use), traffic: use.in_traces ? use : null };
}

/**
 * Why a topic has a row of its own, in the command's words.
 * @param {TopicUse} use
 */
function remark({ role, counterparts, errors }) {
  const isProducer = role === "producer";
  if (counterparts.length === 0) return isProducer ? "no known consumer" : "no known producer";
  if (isProducer && errors > 0) return "sends fail";
  return isProducer ? "not followed to a consumer" : "not followed from a producer";
}
