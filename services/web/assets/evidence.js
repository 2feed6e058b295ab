// The words for what a node is, and for why an edge is in the graph.

import { h } from "./dom.js";
import { count, plural, words } from "./format.js";

const SHOWN_NAMES = 2;

/** The kinds whose own names would puzzle a reader. @type {Record<string, string>} */
const KINDS = {
  config_key: "setting",
  config: "settings",
  rpc_declaration: "rpc declaration",
  api_operation: "API operation",
};
const TEMPLATE =
  /\.(html?|j2|jinja2?|twig|erb|haml|slim|hbs|mustache|ejs|njk|liquid|tm?pl|gohtml|ftlh?|jspx?|cshtml)$/i;

/** @param {GraphNode} node */
export function kindOf({ kind, file }) {
  if (kind === "file" && TEMPLATE.test(file ?? "")) return "template";
  return KINDS[kind] ?? words(kind);
}

/**
 * Whether a node is of a kind that its name does not give away, as a function's or an endpoint's does.
 * @param {GraphNode} node
 */
export function needsKind({ kind }) {
  return !["function", "method", "route", "rpc"].includes(kind);
}

/** @param {GraphEdge} edge */
export function isAssumed(edge) {
  return edge.provenance === "ast_assumed";
}

/**
 * How an edge reads from its source and from its target, where its kind alone would mislead.
 * @param {GraphEdge} edge
 * @returns {[string, string] | undefined}
 */
export function specialVerbs({ kind, flags = [], rules = [], target }) {
  if (flags.includes("middleware")) return ["runs behind", "wraps"];
  if (rules.some((rule) => rule.endsWith(": renders"))) return ["renders", "rendered by"];
  if (rules.includes("templates: includes")) return ["includes", "included by"];
  if (kind === "references" && target.endsWith("::config_key")) return ["reads", "read by"];
  if (kind === "depends_on" && /::(table|column)$/.test(target)) return ["maps to", "mapped by"];
  return undefined;
}

/**
 * The rules that made an edge which no reference in the source shows, and the guards of an endpoint.
 * @param {GraphEdge} edge
 */
export function rulesOf({ rules = [] }) {
  const marked = (/** @type {string} */ mark) =>
    rules.filter((rule) => rule.startsWith(`${mark}: `)).map((rule) => rule.slice(mark.length + 2));
  return [
    names(
      "rule",
      rules.filter((rule) => !/^(guard|exemption): /.test(rule)),
    ),
    names("guard", marked("guard")),
    names("exemption", marked("exemption")),
  ];
}

/**
 * A long list is folded under its count.
 * @param {string} noun
 * @param {string[]} all
 */
function names(noun, all) {
  const listed = all.map((name, at) => [at > 0 && ", ", h("code", {}, name)]);
  if (all.length > SHOWN_NAMES)
    return h("details", { class: "rule" }, h("summary", {}, count(all.length, noun)), listed);
  return all.length > 0 && h("span", { class: "rule" }, `${plural(all.length, noun)} `, listed);
}
