// Links out to source lines and traces, by the templates under `[links]` in blastline.toml.

import { h } from "./dom.js";

/** @type {Settings["links"]} */
let templates = { source: null, trace: null };

/** @param {Settings["links"]} configured */
export function useTemplates(configured) {
  templates = configured;
}

export function lacksTemplates() {
  return !templates.source && !templates.trace;
}

/**
 * The server has checked that a template names its scheme and host, and values are encoded.
 * @param {string} template
 * @param {Record<string, string>} values
 */
function url(template, values) {
  return template.replace(/\{(\w+)\}/g, (whole, name) => {
    const value = values[name];
    return value === undefined ? whole : encodeURIComponent(value).replaceAll("%2F", "/");
  });
}

/**
 * @param {string | null} href
 * @param {string} text
 * @param {string} title
 * @param {string} className
 */
function outward(href, text, title, className) {
  if (!href) return h("span", { class: className, title }, text);
  return h("a", { class: className, href, title, target: "_blank", rel: "noopener noreferrer" }, text);
}

/**
 * @param {{repo?: string | null, file: string | null, line: number | null}} place
 *   Without a repository, it is linked only if the store has just one.
 * @param {{name: string, commit: string | null}[]} repos
 * @param {"short" | "whole"} [length] Whether to show the folders too.
 */
export function sourceLink({ repo, file, line }, repos, length = "short") {
  if (!file) return null;
  const home = repos.find((it) => (repo ? it.name === repo : repos.length === 1));
  const values = home && {
    repo: home.name,
    commit: home.commit ?? "HEAD",
    path: file,
    line: String(line ?? 1),
  };
  const whole = line ? `${file}:${line}` : file;
  const text = length === "whole" ? whole : whole.slice(whole.lastIndexOf("/") + 1);
  return outward(templates.source && values ? url(templates.source, values) : null, text, whole, "place");
}

/**
 * Failed traces come first and are marked, with room left for one that went well.
 * Without a template an id is only clipped by its style, so that copying it gives all of it.
 * @param {Traffic | null | undefined} traffic
 * @param {number} [most]
 */
export function traceLinks(traffic, most = 3) {
  const failed = traffic?.failed_trace_ids ?? [];
  const others = (traffic?.trace_ids ?? []).filter((id) => !failed.includes(id));
  /** @param {string} id */
  function link(id) {
    const href = templates.trace && url(templates.trace, { trace_id: id });
    const element = outward(href, id, `Trace ${id}`, "trace");
    return failed.includes(id) ? h("span", { class: "alarm failed" }, "failed ", element) : element;
  }
  return [...failed.slice(0, others.length > 0 ? most - 1 : most), ...others].slice(0, most).map(link);
}
