// One witness path, hop by hop, with the evidence for each.

import { to } from "./address.js";
import { h } from "./dom.js";
import { isAssumed, kindOf, needsKind, rulesOf, specialVerbs } from "./evidence.js";
import { ago, count, describeCalls, isEndpoint, isFailing, percent, shortName, words } from "./format.js";
import { lacksTemplates, sourceLink, traceLinks } from "./links.js";
import { tag } from "./parts.js";

const SHOWN_SITES = 3;

/** How an edge reads from its source, and from its target. @type {Record<string, [string, string]>} */
const VERBS = {
  calls: ["calls", "called by"],
  references: ["refers to", "referred to by"],
  accesses: ["accesses", "accessed by"],
  extends: ["extends", "extended by"],
  implements: ["implements", "implemented by"],
  overrides: ["overrides", "overridden by"],
  imports: ["imports", "imported by"],
  member_of: ["is a member of", "has the member"],
  handles_route: ["handled by", "handles"],
  requests: ["requests", "requested by"],
  depends_on: ["depends on", "needed by"],
  deploys: ["deploys", "deployed by"],
  exposes: ["exposes", "exposed by"],
  connects_to: ["connects to", "connected to by"],
  configures: ["configures", "configured by"],
  publishes: ["publishes to", "published to by"],
  subscribes: ["subscribes to", "consumed by"],
  runtime_calls: ["calls", "called by"],
  runtime_rpc: ["calls", "called by"],
  runtime_produces: ["publishes to", "published to by"],
  runtime_consumes: ["consumes", "consumed by"],
};

/** @type {Record<string, string>} */
const PROVENANCES = {
  ast_assumed: "assumed from code",
  ast_inferred: "inferred from code",
  ast_resolved: "bound in code",
  lsp_resolved: "from a language server",
  scip_resolved: "from a SCIP index",
  otel_trace: "seen in traces",
};

/**
 * @param {Impact} report
 * @param {Reached} end
 * @param {(id: string) => void} choose
 */
export function pathTo(report, end, choose) {
  const known = new Map([...report.changed, ...report.impacted].map((node) => [node.id, node]));
  const items = [stop(end, report.basis)];
  let at = end.id;
  for (const edge of (end.path ?? []).toReversed()) {
    at = edge.source === at ? edge.target : edge.source;
    const node = known.get(at);
    items.unshift(
      stop(node ?? unlisted(at), report.basis, node && choose, hop(edge, edge.source === at, report.basis)),
    );
  }
  const hint = ["To link to source lines and traces, set ", h("code", {}, "[links]"), " in blastline.toml."];
  return [h("ol", { class: "path" }, items), lacksTemplates() && h("p", { class: "hint" }, hint)];
}

/**
 * What an id says of a node that a limit kept out of the report.
 * @param {string} id
 * @returns {Reached}
 */
function unlisted(id) {
  const [, repo = null, file = null, name = id, kind = ""] = /^([^:]+):(.*?)::(.*?)::(\w+)/s.exec(id) ?? [];
  return { id, kind, name, repo, file, line: null, services: [], test: false };
}

/**
 * @param {Reached} node
 * @param {Basis} basis
 * @param {(id: string) => void} [choose]
 * @param {Content} [next] The hop that leaves it.
 */
function stop(node, basis, choose, next) {
  const attributes = { type: "button", class: "plain", title: node.name, click: () => choose?.(node.id) };
  const name = choose
    ? h("button", attributes, shortName(node))
    : h("strong", { title: node.name }, shortName(node));
  const onward = !next && [
    h("a", { href: to("radius", { target: node.id }) }, "Its radius"),
    isEndpoint(node) && h("a", { href: to("incident", { target: node.id }) }, "If it fails"),
  ];
  const line = h(
    "div",
    { class: "stop" },
    name,
    node.kind && needsKind(node) && tag(kindOf(node)),
    h("span", { class: "quiet" }, node.services.join(", ")),
    node.entry_point && tag("entry point", "entry"),
    sourceLink(node, basis.repos),
  );
  return h(
    "li",
    { class: isEndpoint(node) && "endpoint" },
    line,
    next || h("div", { class: "onward" }, onward),
  );
}

/**
 * @param {GraphEdge} edge
 * @param {boolean} isForward Whether the path goes from its source to its target.
 * @param {Basis} basis
 */
function hop(edge, isForward, basis) {
  const { traffic, sites = [] } = edge;
  const repo = edge.source.split(":")[0];
  const errors = traffic && traffic.errors > 0 && `${percent(traffic.error_rate ?? 0)} errors`;
  return h(
    "div",
    { class: edge.provenance === "otel_trace" ? "hop traced" : isAssumed(edge) ? "hop assumed" : "hop" },
    h(
      "span",
      { class: "verb" },
      (specialVerbs(edge) ?? VERBS[edge.kind])?.[isForward ? 0 : 1] ?? words(edge.kind),
    ),
    h(
      "span",
      { title: "Provenance and confidence" },
      `${PROVENANCES[edge.provenance] ?? edge.provenance}, ${edge.confidence.toFixed(2)}`,
    ),
    sites.slice(0, SHOWN_SITES).map((site) => sourceLink({ ...site, repo }, basis.repos)),
    sites.length > SHOWN_SITES && h("span", {}, count(sites.length - SHOWN_SITES, "more site")),
    traffic && h("span", {}, `${describeCalls(traffic)}, last ${ago(traffic.last_seen, basis.now)}`),
    errors && h("span", { class: isFailing(traffic) && "alarm" }, errors),
    traceLinks(traffic, 2),
    rulesOf(edge),
  );
}
