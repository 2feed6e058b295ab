// The service map, or one group of it.

import { field, scope, to } from "../address.js";
import { ask, picture } from "../api.js";
import { h } from "../dom.js";
import { describeBasis } from "../format.js";
import { gapNotice, heading, panel, serviceLink, silence, tag, trafficColumns } from "../parts.js";
import { table } from "../table.js";
import { Viewer } from "../viewer.js";
import { connections } from "./connections.js";

export async function map() {
  const group = field("group");
  const [report, source] = await Promise.all([
    ask("services", scope()),
    picture("services", { group, ...scope() }),
  ]);
  const viewer = new Viewer(source, (target) => (location.hash = to("radius", { target })));
  const members = group ? viewer.services() : report.services.map((service) => service.name);
  const touches = (/** @type {{from: string, to?: string}} */ it) =>
    members.includes(it.from) || members.includes(it.to ?? "");
  const calls = {
    edges: report.edges.filter(touches),
    datastores: report.datastores.filter(touches),
    topics: report.topics.filter((it) => members.includes(it.service)),
  };

  const services = table({
    name: "services",
    rows: report.services.filter((service) => members.includes(service.name)),
    order: "-Calls",
    columns: [
      {
        title: "Service",
        value: (it) => it.name,
        show: (it) => [serviceLink(it.name), !it.traced && tag("no traces"), silence(it, report.basis.now)],
      },
      { title: "Endpoints", isFigure: true, value: (it) => it.endpoints },
      ...trafficColumns((/** @type {Service} */ it) => it.traffic),
    ],
  });
  return [
    heading(
      [group && [h("a", { href: to("map") }, "Map"), " / "], viewer.title],
      describeBasis(report.basis),
    ),
    viewer.element,
    gapNotice(report.gaps, report.basis, "Calls may be missing"),
    h(
      "div",
      { class: "columns narrow-first" },
      panel("Services", "", services),
      connections(calls, report.basis),
    ),
  ];
}
