// Numbers, times and names, in the words that the command line uses.

export const ENDPOINT_KINDS = ["route", "rpc", "consumer", "job"];

/** @param {number} value */
export function number(value) {
  return Math.round(value).toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun One whose plural adds an `s`.
 */
export function plural(value, noun) {
  return value === 1 ? noun : `${noun}s`;
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${plural(value, noun)}`;
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${(share * 100).toFixed(share === 0 || share >= 0.0995 ? 0 : 1)}%`;
}

/**
 * @param {string} from
 * @param {string} until
 */
export function duration(from, until) {
  const seconds = Math.max(0, Date.parse(until) - Date.parse(from)) / 1000;
  if (seconds < 120) return count(Math.floor(seconds), "second");
  if (seconds < 7200) return count(Math.floor(seconds / 60), "minute");
  return seconds < 172_800
    ? count(Math.floor(seconds / 3600), "hour")
    : count(Math.floor(seconds / 86_400), "day");
}

/**
 * @param {string | null | undefined} time
 * @param {string} now
 */
export function ago(time, now) {
  if (!time) return "";
  return Date.parse(now) - Date.parse(time) < 5000 ? "just now" : `${duration(time, now)} ago`;
}

/**
 * `1 Mar 2026, 12:00 UTC`.
 * @param {string} time
 */
export function moment(time) {
  const style = /** @type {const} */ ({ dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });
  return `${new Date(time).toLocaleString("en-GB", style)} UTC`;
}

/** @param {Traffic | null | undefined} traffic */
export function attempts(traffic) {
  return traffic ? traffic.calls + traffic.unanswered : null;
}

/**
 * The calls in the window, before sampling. As in the command's tables, unanswered calls stand beside
 * this figure, unless they are all there is.
 * @param {Traffic} traffic
 */
export function volume(traffic) {
  const seen = traffic.calls || traffic.unanswered;
  return isSampled(traffic) ? Math.round((traffic.estimated_calls * seen) / (attempts(traffic) || 1)) : seen;
}

/**
 * The same calls as a rate, or null until a day has been watched.
 * @param {Traffic} traffic
 */
export function dailyVolume(traffic) {
  const rate = traffic.calls_per_day;
  return rate && (rate * (traffic.calls || traffic.unanswered)) / (attempts(traffic) || 1);
}

/** @param {Traffic} traffic */
export function isSampled(traffic) {
  return Math.round(traffic.estimated_calls) > traffic.calls + traffic.unanswered;
}

/** @param {Traffic} traffic */
export function calls(traffic) {
  if (volume(traffic) === 0 && traffic.synthetic > 0) return "checks only";
  return (isSampled(traffic) ? "~" : "") + number(volume(traffic));
}

/**
 * `8,232 calls, 13 unanswered`.
 * @param {Traffic} traffic
 */
export function describeCalls(traffic) {
  if (volume(traffic) === 0) return traffic.synthetic > 0 ? "checks only" : "no calls";
  if (traffic.calls === 0) return `${calls(traffic)} unanswered`;
  const beside = traffic.unanswered > 0 ? `, ${number(traffic.unanswered)} unanswered` : "";
  return `${calls(traffic)} ${plural(volume(traffic), "call")}${beside}`;
}

/**
 * From the same share as in pictures.
 * @param {Traffic | null | undefined} traffic
 */
export function isFailing(traffic) {
  return (traffic?.error_rate ?? 0) >= 0.01;
}

/** @param {number | undefined} ms */
export function latency(ms) {
  if (ms === undefined) return "";
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms >= 10 ? 0 : 1)} ms`;
}

/** @param {string} name Such as `rpc_declaration`. */
export function words(name) {
  return name.replaceAll("_", " ");
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * An RPC without its package, and a column after its table.
 * @param {GraphNode} node
 */
export function shortName(node) {
  if (node.kind === "column") return qualifiedName(node);
  return node.kind === "rpc" ? node.name.replace(/^[^/]*\.(?=[^/]*\/)/, "") : node.name;
}

/**
 * With its owners' names, as its id spells it: `Warehouse.ship`.
 * @param {GraphNode} node
 */
export function qualifiedName({ id, kind, name }) {
  const qualified = id.slice(id.indexOf("::") + 2, id.lastIndexOf(`::${kind}`));
  return qualified.endsWith(`.${name}`) ? qualified.replace(/^ALTER TABLE /, "") : name;
}

/** @param {GraphNode} node */
export function isEndpoint(node) {
  return ENDPOINT_KINDS.includes(node.kind) && !node.test;
}

/**
 * How old the two graphs are, and which traffic was counted.
 * @param {Basis} basis
 */
export function describeBasis({ repos, now, env, newest_span: newest, window, widened_to: widened }) {
  const [oldest] = repos.map((repo) => repo.indexed_at).sort();
  const many = repos.length > 1 ? `${repos.length} repositories, the oldest indexed` : "Indexed";
  const where = env ? ` in ${env}` : "";
  const period = widened
    ? `by whole days from ${widened.slice(0, 10)}, as counts by five minutes do not reach back ${window}`
    : `over the last ${window}`;
  const traces = newest ? `newest span ${ago(newest, now)} · traffic${where} ${period}` : `no traces${where}`;
  const unread = repos.filter((repo) => repo.percent_unread).slice(0, 3);
  return [
    oldest ? `${many} ${ago(oldest, now)}` : "No code indexed",
    ...unread.map((repo) => `${repo.percent_unread}% of ${repo.name} is not read`),
    traces,
  ].join(" · ");
}
