// What the search box offers for some text, the likeliest first.
//
// The server says how `blastline impact` would read the text, and that reading is the one that Enter takes.

import { address, scope, to } from "./address.js";
import { ask } from "./api.js";
import { kindOf } from "./evidence.js";
import { ENDPOINT_KINDS, isEndpoint, qualifiedName } from "./format.js";

const SHOWN_OF_A_KIND = 3;
const SHOWN_NODES = 10;
/** A path, a route or a qualified name: text that is meant exactly, and whose near misses are no answer. */
const EXACT = /[/.:#]/;

/** @typedef {{kind: string, name: string, where: string, href: string}} Choice */

/**
 * @param {string} text
 * @param {"radius" | "incident"} view Where a choice leads.
 * @param {Promise<Service[]>} known
 * @returns {Promise<{choices: Choice[], failure?: string}>}
 */
export async function choicesFor(text, view, known) {
  const typed = { kind: "as typed", name: text, where: "", href: to(view, { target: text }) };
  const search = (/** @type {number} */ limit, /** @type {string[]} */ kinds = []) =>
    ask("search", { q: text, limit: String(limit), kinds: kinds.join(), ...scope() });
  let answers;
  try {
    // Endpoints are also asked for apart, or the many symbols of a like name would crowd them out.
    const most = view === "incident" ? SHOWN_NODES : SHOWN_OF_A_KIND;
    answers = await Promise.all([search(SHOWN_NODES), search(most, ENDPOINT_KINDS), known]);
  } catch (failure) {
    return { choices: [typed], failure: failure instanceof Error ? failure.message : String(failure) };
  }
  const [{ items, reading, basis }, endpoints, services] = answers;
  const nodes = items.filter((node) => view === "radius" || node.named);
  nodes.push(...endpoints.items.filter((node) => nodes.every((it) => it.id !== node.id)));
  const choice = (/** @type {GraphNode} */ node) => ofNode(node, view, basis);
  const named = nodes.filter((node) => node.named).map(choice);
  const others = nodes.filter((node) => !node.named).map(choice);

  const isOnMap = ["map", "service"].includes(address().view);
  const hosts = ofServices(text, services, isOnMap ? null : view);
  // A service's name is often its folder's too. Where services are the subject, it means the service.
  const isSubject = (/** @type {Choice} */ it) => it.name === text && (isOnMap || view === "incident");
  const first = [...hosts.filter(isSubject), ...resolved(typed, reading, named)];
  const rest = [...hosts.filter((it) => !isSubject(it)), ...others];
  const isUnknown = first.length === 0 && EXACT.test(text) && hosts.length === 0;
  return {
    choices: isUnknown ? [typed, ...rest] : [...first, ...rest, ...(reading === "words" ? [typed] : [])],
  };
}

/**
 * @param {Choice} typed
 * @param {SearchResults["reading"]} reading
 * @param {Choice[]} named
 * @returns {Choice[]}
 */
function resolved(typed, reading, named) {
  const [only, second] = named;
  if (reading === "words") return [];
  if (reading === "ambiguous")
    return [{ ...typed, kind: "which one?", where: "Several have this name" }, ...named];
  if (!only) return [{ ...typed, kind: "folder", where: "Everything in it" }];
  if (second) return [{ ...typed, kind: "all of them", where: `${named.length} of one name` }, ...named];
  return [{ ...only, href: typed.href }];
}

/**
 * @param {GraphNode} node
 * @param {string} view
 * @param {Basis} basis
 * @returns {Choice}
 */
function ofNode(node, view, { repos }) {
  const repo = repos.length > 1 && node.repo ? `${node.repo}:` : "";
  const line = node.line && node.kind !== "file" ? `:${node.line}` : "";
  const place = node.file ? repo + node.file + line : "seen in traces";
  return {
    kind: node.test ? "test" : kindOf(node),
    name: qualifiedName(node),
    where: isEndpoint(node) && node.services.length > 0 ? `${node.services.join(", ")} · ${place}` : place,
    href: to(view, { target: node.id }),
  };
}

/**
 * @param {string} text
 * @param {Service[]} services
 * @param {string | null} view Null to open a service into its operations.
 * @returns {Choice[]}
 */
function ofServices(text, services, view) {
  const named = services.filter((it) => it.name.toLowerCase().includes(text.toLowerCase()));
  named.sort((a, b) => a.name.length - b.name.length);
  return named.slice(0, SHOWN_OF_A_KIND).map(({ name }) => ({
    kind: "service",
    name,
    where: view ? "Its outage" : "Its operations",
    href: view ? to(view, { service: name }) : to("service", { name }),
  }));
}
