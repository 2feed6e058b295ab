// Whether spans are arriving, from whom, and what became of them.

import { scope } from "../address.js";
import { ask } from "../api.js";
import { h } from "../dom.js";
import { ago, describeBasis, number, sentence, words } from "../format.js";
import {
  counted,
  heading,
  panel,
  prose,
  serviceLink,
  silence,
  tag,
  tiles,
  timeColumn,
  trafficColumns,
} from "../parts.js";
import { table } from "../table.js";
import { exporterSteps } from "./welcome.js";

/** A refusal that is older no longer raises an alarm, though it is still counted. */
const RECENT_MS = 3_600_000;

/** @type {Record<string, string>} */
const RECEIVERS = { http: "OTLP/HTTP", grpc: "OTLP/gRPC", kafka: "Kafka", api: "API" };

/** What each counter means, and whether it counts something lost. @type {Record<string, [string, boolean]>} */
const COUNTERS = {
  spans_accepted: ["Stored and acknowledged, duplicates included", false],
  spans_duplicate: ["Seen before, and counted once", false],
  spans_retimed: ["Their clock was unset or ahead, so they took their time of arrival", false],
  batches_deferred: ["Answered with “try again” while the buffer was full", false],
  spans_rejected: ["Refused for a bad trace or span id", true],
  spans_too_old: ["Older than the 90 days that are kept", true],
  calls_overflowed: ["Counted under an overflow name, past the cap on names", true],
  spans_in_oversized_traces: ["In a trace too large to pair as a whole", true],
  log_entries_corrupt: ["Could not be read back from the span log", true],
};

/** @type {Record<string, string>} */
const AGES = {
  active: "in the last 7 days",
  recent: "8 to 30 days ago",
  stale: "31 to 90 days ago",
  gc_eligible: "over 90 days ago",
};

/** @param {Settings} settings */
export async function ingestion(settings) {
  const [status, map] = await Promise.all([ask("status", scope()), ask("services", scope())]);
  const { traces, now } = status;
  const losses = Object.entries(traces.counters).filter(([name]) => COUNTERS[name]?.[1]);
  const lost = sum(losses.map(([, value]) => value));
  const { refused, silent } = traces;
  const title = traces.newest_span
    ? `The newest span is from ${ago(traces.newest_span, now)}`
    : "No span has arrived";
  const figures = tiles([
    counted(traces.counters.spans_accepted ?? 0, "span", "accepted"),
    counted(traces.backlog, "span", "waiting to be paired"),
    [
      ...counted(sum(refused.map((it) => it.count)), "export", "refused"),
      refused.some((it) => isAlarming(it)),
    ],
    [number(lost), "spans lost or capped", lost > 0],
    [
      `${number(map.services.filter((it) => it.traced && !it.silent).length)} of ${number(map.services.length)}`,
      silent.length > 0 ? `services send spans; ${number(silent.length)} went silent` : "services send spans",
      silent.length > 0,
    ],
  ]);
  const first = traces.newest_span ? senders(map) : exporterSteps(settings);
  return [
    heading(title, describeBasis(map.basis)),
    figures,
    refused.length > 0 && refusals(refused),
    h(
      "div",
      { class: "columns" },
      first,
      h("div", { class: "stack" }, counters(traces.counters), ages(status.ages)),
    ),
  ];
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * An SDK sends its metrics and logs to the same address by default, and no span is lost by that.
 * @param {RefusedExports} refusal
 */
function isAlarming({ cause, last_seen: last }) {
  return cause !== "not_traces" && Date.now() - Date.parse(last) < RECENT_MS;
}

/** @param {RefusedExports[]} refused */
function refusals(refused) {
  const rows = table({
    name: "refusals",
    rows: refused,
    order: "-Last",
    columns: [
      {
        title: "Cause",
        value: (it) => it.cause,
        show: (it) => tag(words(it.cause), isAlarming(it) ? "bad" : ""),
      },
      { title: "Port", value: (it) => RECEIVERS[it.receiver] },
      { title: "Latest reason", value: (it) => it.message, show: (it) => prose(it.message) },
      { title: "Latest sender", value: (it) => it.sender },
      { title: "Exports", isFigure: true, value: (it) => it.count, show: (it) => number(it.count) },
      timeColumn("Last", (/** @type {RefusedExports} */ it) => it.last_seen, new Date().toISOString()),
    ],
  });
  return panel(
    "Refused exports",
    "An exporter does not send a refused batch again, so what it held is lost.",
    rows,
  );
}

/** @param {ServiceMap} map */
function senders({ services, basis }) {
  /** @param {Service} it */
  function state(it) {
    if (!it.traced) return "no traces";
    if (it.silent) return "silent";
    return it.folder ? "joined to code" : "no code found";
  }
  const mark = (/** @type {Service} */ it) =>
    silence(it, basis.now) || tag(state(it), it.traced && it.folder ? "good" : "");
  const rows = table({
    name: "senders",
    rows: services.toSorted(
      (a, b) => Number(b.silent) - Number(a.silent) || (b.traffic?.calls ?? -1) - (a.traffic?.calls ?? -1),
    ),
    shown: 20,
    columns: [
      { title: "Service", value: (it) => it.name, show: (it) => serviceLink(it.name) },
      {
        title: "State",
        value: state,
        show: (it) => h("span", { title: it.reason }, mark(it)),
      },
      trafficColumns((/** @type {Service} */ it) => it.traffic)[0],
      timeColumn("Last span", (/** @type {Service} */ it) => it.last_seen, basis.now),
    ],
  });
  return panel("Services", "One is silent once its spans stop for much longer than it usually pauses.", rows);
}

/** @param {Record<string, number>} totals */
function counters(totals) {
  const names = [...new Set([...Object.keys(COUNTERS), ...Object.keys(totals)])];
  const total = (/** @type {string} */ name) => totals[name] ?? 0;
  const rows = table({
    name: "counters",
    rows: names,
    columns: [
      { title: "Counter", value: (name) => sentence(words(name)) },
      {
        title: "Meaning",
        value: (name) => COUNTERS[name]?.[0],
        show: (name) => h("span", { class: "quiet" }, COUNTERS[name]?.[0]),
      },
      {
        title: "Total",
        isFigure: true,
        value: total,
        show: (name) =>
          h("span", { class: COUNTERS[name]?.[1] && total(name) > 0 && "alarm" }, number(total(name))),
      },
    ],
  });
  return panel("What became of spans", "Since the store was made.", rows);
}

/** @param {Record<string, number>} counts */
function ages(counts) {
  const rows = table({
    name: "ages",
    rows: Object.keys(AGES),
    columns: [
      {
        title: "Last seen",
        value: (age) => Object.keys(AGES).indexOf(age),
        show: (age) => sentence(AGES[age] ?? age),
      },
      {
        title: "Edges",
        isFigure: true,
        value: (age) => counts[age],
        show: (age) => number(counts[age] ?? 0),
      },
    ],
  });
  return panel(
    "Traced edges by age",
    "After 30 days an edge loses confidence, and after 90 it is dropped.",
    rows,
  );
}
