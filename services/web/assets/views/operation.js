// One operation over time.

import { field, fields, to } from "../address.js";
import { ask } from "../api.js";
import { charts, releaseName } from "../chart.js";
import { fill, h } from "../dom.js";
import { describeBasis, shortName } from "../format.js";
import { sourceLink } from "../links.js";
import { heading, panel, prose, serviceLink, tag, timeColumn } from "../parts.js";
import { table } from "../table.js";

export async function operation() {
  const series = await ask("series", { endpoint: field("target"), ...fields("env", "window", "now") });
  const { operation: node, basis } = series;
  const deployments = table({
    name: "deployments",
    rows: series.deployments.toReversed(),
    empty: "None in this time.",
    columns: [
      { title: "Service", value: (it) => it.service, show: (it) => serviceLink(it.service) },
      {
        title: "Version",
        value: (it) => releaseName(it),
        show: (it) => [h("span", {}, releaseName(it)), it.rollback && tag("rollback")],
      },
      { title: "Environment", value: (it) => it.env },
      timeColumn("When", (/** @type {SeriesMark} */ it) => it.at, basis.now),
    ],
  });
  return [
    heading(
      [
        node.services.map((name) => [h("a", { href: to("service", { name }) }, name), " / "]),
        shortName(node),
      ],
      [node.file && [sourceLink(node, basis.repos, "whole"), " · "], describeBasis(basis)],
      h("a", { class: "button", href: to("incident", { target: node.id }) }, "If it fails"),
    ),
    panel("By five minutes", "", h("div", { class: "over-time tall" }, charts(series, innerWidth * 0.7))),
    panel("Deployments", "Of its service, and of the services that its requests relied on.", deployments),
  ];
}

/**
 * An operation's charts, which follow once they have come.
 * @param {GraphNode} node
 * @param {Fields} [scope] What to change of the page's own.
 */
export function overTime(node, scope = {}) {
  const holder = h("div", { class: "over-time", "aria-busy": "true" });
  ask("series", { endpoint: node.id, ...fields("env", "window", "now"), ...scope })
    .then((series) => fill(holder, charts(series)))
    .catch((failure) => fill(holder, h("p", { class: "nothing", role: "alert" }, prose(failure.message))))
    .finally(() => (holder.ariaBusy = "false"));
  return holder;
}
