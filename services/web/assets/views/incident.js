// Something fails: who is hit above it, what it depends on below, and which commits could reach it.

import { field, fields, scope, to } from "../address.js";
import { ask, picture } from "../api.js";
import { h } from "../dom.js";
import { ago, calls, describeBasis, isEndpoint, isFailing, latency, percent, shortName } from "../format.js";
import { traceLinks } from "../links.js";
import { counted, gapNotice, heading, panel, tiles, trafficColumns } from "../parts.js";
import { LISTED_CODE, Reach, isPlace, listed, trafficOf } from "../reach.js";
import { searchBox } from "../search.js";
import { table } from "../table.js";
import { overTime } from "./operation.js";
import { suspects } from "./suspects.js";

/** How many of the failing services are asked for their endpoints, to suggest a place to start. */
const SEARCHED_SERVICES = 8;

export async function incident() {
  if (!field("target") && !field("service")) return start();
  const question = { ...fields("target", "service"), ...scope(), limit: LISTED_CODE };
  const draw = (/** @type {string | null} */ show) => picture("incident", { ...question, show });
  const [above, below, source] = await Promise.all([
    ask("impact", question),
    ask("impact", { ...question, direction: "dependencies" }),
    draw(field("show")),
  ]);
  const [hit, needed] = [places(above), places(below)];
  // The deepest of what fails below is the likeliest cause.
  const causes = needed
    .filter((node) => isFailing(trafficOf(node)))
    .sort((a, b) => (b.depth ?? 0) - (a.depth ?? 0));
  const subject = field("service") ? undefined : above.changed[0];
  /** @param {string} id */
  function choose(id) {
    if (!below.impacted.some((node) => node.id === id)) return false;
    reach.choose(id).then(() => reach.path.scrollIntoView({ block: "nearest" }));
    return true;
  }
  const commits = subject && above.basis.repos.length > 0 && (await suspects(subject, choose));
  const reach = new Reach([above, below], source, draw, causes);
  const title = subject
    ? [shortName(subject), subject.services.length > 0 && ` in ${subject.services.join(", ")}`]
    : above.outage.join(", ");
  const samples = traceLinks(subject?.traffic).map((link) => [" ", link]);
  const gaps = new Map([...above.gaps, ...below.gaps].map((gap) => [gap.reason, gap]));
  return [
    heading(
      ["Incident: ", title],
      [describeBasis(above.basis), samples.length > 0 && [" · sample traces", samples]],
      h("a", { class: "button", href: to("radius", fields("target", "service")) }, "Its whole radius"),
    ),
    figures(subject?.traffic, above.changed, hit, needed, above.basis),
    subject?.traffic && isEndpoint(subject) && panel("Over time", "", overTime(subject)),
    commits,
    reach.viewer.element,
    gapNotice([...gaps.values()], above.basis),
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        { class: "stack" },
        reach.path,
        panel(
          "Above: who is hit",
          "",
          reach.table("above", hit, "No caller is known, in code or in traces."),
        ),
      ),
      panel(
        "Below: what it depends on",
        "",
        reach.table("below", needed, "It is not known to call anything."),
      ),
    ),
  ];
}

/** @param {Impact} report */
function places(report) {
  return listed(report.impacted, report).filter(isPlace);
}

/**
 * @param {Traffic | null | undefined} traffic
 * @param {Reached[]} failed What was asked about.
 * @param {Reached[]} hit
 * @param {Reached[]} needed
 * @param {Basis} basis
 */
function figures(traffic, failed, hit, needed, basis) {
  const failing = needed.filter((node) => isFailing(trafficOf(node))).length;
  /** @type {Parameters<typeof tiles>[0]} */
  const own = traffic?.last_seen
    ? [
        [calls(traffic), `calls; the latest ${ago(traffic.last_seen, basis.now)}`],
        [percent(traffic.error_rate ?? 0), "of them failed", isFailing(traffic)],
        [latency(traffic.latency_ms?.p99) || "–", "p99 latency"],
      ]
    : [];
  return tiles([
    ...own,
    counted(new Set(hit.flatMap((node) => node.services)).size, "service", "hit above"),
    counted([...failed, ...hit].filter((node) => node.entry_point).length, "entry point", "hit"),
    [`${failing} of ${needed.length}`, "below it have errors", failing > 0],
  ]);
}

async function start() {
  const { services, edges } = await ask("services", scope());
  // A service that is down sends no spans, so its failures show only on the edges that lead to it.
  const errors = (/** @type {Service} */ it) =>
    Math.max(
      it.traffic?.errors ?? 0,
      ...edges.filter((edge) => edge.to === it.name).map((edge) => edge.errors),
    );
  const worst = services
    .filter(errors)
    .sort((a, b) => errors(b) - errors(a))
    .slice(0, SEARCHED_SERVICES);
  const opened = await Promise.all(worst.map(({ name }) => ask("operations", { service: name, ...scope() })));
  const rows = table({
    name: "failing",
    rows: opened
      .flatMap((it) => it.operations)
      .filter((it) => isFailing(it.traffic))
      .sort((a, b) => (b.traffic?.errors ?? 0) - (a.traffic?.errors ?? 0)),
    empty: "No endpoint fails 1% of its calls.",
    shown: 10,
    columns: [
      {
        title: "Endpoint",
        value: (it) => it.name,
        show: (it) => h("a", { href: to("incident", { target: it.id }) }, shortName(it)),
      },
      { title: "Service", value: (it) => it.services.join(", ") },
      ...trafficColumns((/** @type {Operation} */ it) => it.traffic),
    ],
  });
  return h(
    "div",
    { class: "start" },
    heading(
      "What is failing?",
      "See who is hit above an endpoint, what it depends on, and which commits could reach it.",
    ),
    searchBox("Search an endpoint or a service", "incident"),
    panel("Failing endpoints", "In the services with the most errors in the window.", rows),
  );
}
