// One service, opened into its operations.

import { field, scope, to } from "../address.js";
import { ask, picture } from "../api.js";
import { h } from "../dom.js";
import { ago, sentence, shortName } from "../format.js";
import { sourceLink, traceLinks } from "../links.js";
import { heading, panel, radiusLink, silence, tag, trafficColumns } from "../parts.js";
import { table } from "../table.js";
import { Viewer } from "../viewer.js";
import { connections } from "./connections.js";

export async function service() {
  const question = { service: field("name"), ...scope() };
  const [report, source] = await Promise.all([ask("operations", question), picture("operations", question)]);
  const { service: own, basis } = report;
  const viewer = new Viewer(source, (target) => (location.hash = to("radius", { target })));

  /** @param {Operation} it */
  const name = (it) => [radiusLink(it), it.entry_point && tag("entry", "entry")];
  const operations = table({
    name: "operations",
    rows: report.operations,
    order: "-Calls",
    empty: "No route, RPC, consumer or job is known, in code or in traces.",
    columns: [
      { title: "Operation", value: shortName, show: name },
      { title: "Where", value: (it) => it.file, show: (it) => sourceLink(it, basis.repos, "whole") },
      ...trafficColumns((/** @type {Operation} */ it) => it.traffic),
      {
        title: "Trace",
        isAside: true,
        value: (it) => it.traffic?.trace_ids[0],
        show: (it) => traceLinks(it.traffic, 1),
      },
      {
        title: "Charts",
        isAside: true,
        value: (it) => (it.traffic ? " " : null),
        show: (it) => it.traffic && h("a", { href: to("operation", { target: it.id }) }, "Over time"),
      },
      {
        title: "Incident",
        isAside: true,
        value: () => " ",
        show: (it) => h("a", { href: to("incident", { target: it.id }) }, "If it fails"),
      },
    ],
  });
  const latest = own.deployments.findLast((it) => it.version ?? it.revision);
  const folder = basis.repos.length > 1 ? `${own.repo}:${own.folder}` : own.folder;
  const facts = [
    silence(own, basis.now),
    own.folder && h("code", {}, own.folder === "." ? own.repo : folder),
    sentence(own.reason),
    latest &&
      `${latest.version ?? latest.revision?.slice(0, 12)} first seen ${ago(latest.first_seen, basis.now)}`,
  ];
  return [
    heading(
      [h("a", { href: to("map") }, "Map"), " / ", own.name],
      facts.filter(Boolean).map((fact, at) => [at > 0 && " · ", fact]),
      report.operations.length > 0 &&
        h("a", { class: "button", href: to("radius", { service: own.name }) }, "What an outage reaches"),
    ),
    viewer.element,
    panel("Operations", "", operations),
    connections(report, basis),
  ];
}
