// What a change or an outage reaches: from a search, or from a pasted diff.

import { adjust, askWith, changed, field, fields, remember, scope, to } from "../address.js";
import { ask, picture } from "../api.js";
import { unpack } from "../diff.js";
import { copyButton, fill, h, keepingFocus } from "../dom.js";
import { describeBasis, isEndpoint, number, sentence } from "../format.js";
import { sourceLink } from "../links.js";
import { gapNotice, heading, panel, prose, tag } from "../parts.js";
import { LISTED_CODE, Reach, isPlace, listed } from "../reach.js";
import { table } from "../table.js";
import { start } from "./start.js";

/** The width of the table beside the picture, with the page's margins. */
const BESIDE = 660;
/** A picture that would shrink further than this takes the whole width instead. */
const LEAST_SCALE = 0.82;
const DATA_KINDS = ["table", "column", "view"];

export async function radius() {
  const packed = field("diff");
  if (!packed && !field("target") && !field("service")) return start();
  const { report, source, draw } = packed ? await ofDiff(await unpack(packed)) : await ofTargets();
  if ("risk" in report && report.changed.length + report.impacted.length === 0) return unmapped(report);
  const reach = new Reach([report], source, draw);
  const isWide = reach.viewer.width * LEAST_SCALE > innerWidth - BESIDE;
  const [only, second] = report.changed;
  const canFail = field("service") || (only && !second && isEndpoint(only));
  const links = packed
    ? [
        "risk" in report && repositories(report),
        report.changed.length > 0 && copyButton("Copy link without the code", () => linkWithoutCode(report)),
      ]
    : [
        directions(),
        canFail && h("a", { class: "button", href: to("incident", fields("target", "service")) }, "Incident"),
      ];
  return [
    heading(
      reach.viewer.title.replace(/^an? (outage of|change to) /, sentence),
      describeBasis(report.basis),
      slider(),
      links,
    ),
    "risk" in report && verdict(report),
    gapNotice(report.gaps, report.basis),
    h(
      "div",
      { class: isWide ? "reach wide" : "reach" },
      reach.viewer.element,
      reach.path,
      lists(report, reach),
    ),
  ];
}

/**
 * A diff of which nothing is in the graph has no picture. Its files say why.
 * @param {ChangeReport} report
 */
function unmapped(report) {
  const files = table({
    name: "files",
    rows: report.files,
    columns: [
      { title: "File", value: (it) => it.path },
      { title: "Change", value: (it) => it.status },
      { title: "Why the graph lacks it", value: (it) => it.uncovered },
    ],
  });
  return [
    heading("This diff changes no known definition", describeBasis(report.basis), repositories(report)),
    verdict(report),
    gapNotice(report.gaps, report.basis),
    panel("Its files", "", files),
  ];
}

async function ofTargets() {
  const question = {
    ...fields("target", "service", "repo", "direction", "min_confidence"),
    ...scope(),
    limit: LISTED_CODE,
  };
  return answer(ask("impact", question), (show) => picture("impact", { ...question, show }));
}

/** @param {string} patch */
async function ofDiff(patch) {
  const [repo, env, window, now] = ["repo", "env", "window", "now"].map(field);
  const body = {
    patch,
    repo,
    env,
    window,
    now,
    min_confidence: Number(field("min_confidence")),
    limit: Number(LISTED_CODE),
  };
  return answer(ask("change", {}, body), (show) => picture("change", { show }, body));
}

/**
 * @param {Promise<Impact | ChangeReport>} asked
 * @param {(show: string | null) => Promise<string>} draw
 */
async function answer(asked, draw) {
  const [report, source] = await Promise.all([asked, draw(field("show"))]);
  return { report, source, draw };
}

/** @param {Impact} report */
function linkWithoutCode(report) {
  return new URL(changed({ diff: null, target: report.changed.map((node) => node.id) }), location.href).href;
}

/**
 * The server chooses a diff's repository by its paths, and may choose wrongly.
 * @param {ChangeReport} report
 */
function repositories({ repo, basis }) {
  const options = basis.repos.map(({ name }) => h("option", { value: name, selected: name === repo }, name));
  const change = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    askWith({ repo: target.value, show: null });
  return (
    options.length > 1 &&
    h("label", { class: "field" }, "Repository", h("select", { "data-key": "repo", change }, options))
  );
}

function slider() {
  const value = String(Number(field("min_confidence")) || 0);
  const output = h("output", {}, Number(value).toFixed(2));
  const input = h("input", {
    type: "range",
    min: "0",
    max: "1",
    step: "0.05",
    value,
    "aria-label": "Least confidence",
    "data-key": "confidence",
    input: ({ target }) => fill(output, target.valueAsNumber.toFixed(2)),
    change: ({ target }) => adjust({ min_confidence: target.valueAsNumber > 0 ? target.value : null }),
  });
  return h(
    "label",
    { class: "field", title: "Cross no edge of a lower confidence" },
    "Confidence ≥",
    output,
    input,
  );
}

function directions() {
  /** @type {(label: string, direction: string | null) => HTMLElement} */
  const choice = (label, direction) => {
    const isCurrent = (field("direction") === "dependencies") === Boolean(direction);
    const click = () => askWith({ direction, show: null });
    return h(
      "button",
      { type: "button", "aria-pressed": String(isCurrent), "data-key": label, click },
      label,
    );
  };
  return h(
    "div",
    { class: "segments", role: "group", "aria-label": "Direction" },
    choice("Reaches", null),
    choice("Needs", "dependencies"),
  );
}

/**
 * The tabs of the table. Endpoints are counted as the heading counts them: those that a request runs
 * through, without what the question starts at.
 * @param {Impact} report
 */
function groups(report) {
  const [origins, reached] = [listed(report.changed, report), listed(report.impacted, report)];
  /** @param {Reached} node */
  function tabOf(node) {
    if (node.test) return "Tests";
    if (node.kind === "topic" || (isEndpoint(node) && node.async)) return "By message";
    if (isEndpoint(node)) return "Endpoints";
    return isPlace(node) || DATA_KINDS.includes(node.kind) ? "Data" : "Code";
  }
  const group = (/** @type {string} */ name, empty = "") => ({
    name,
    empty,
    rows: reached.filter((node) => tabOf(node) === name),
  });
  const all = [
    group("Endpoints", "No known endpoint is reached."),
    group("By message"),
    group("Data"),
    group("Code", "No code is reached."),
    group("Tests", report.omitted > 0 ? "None among the nearest code." : "No test reaches this."),
    { name: field("diff") ? "Changed" : "Start", empty: "", rows: origins },
  ];
  const shown = all.filter(({ rows, empty }) => rows.length > 0 || empty);
  return shown.map((it) => ({ ...it, key: it.name.toLowerCase().replace(" ", "-") }));
}

/**
 * @param {Impact} report
 * @param {Reach} reach
 */
function lists(report, reach) {
  const kinds = groups(report);
  const isCut = (key = "") => report.omitted > 0 && ["code", "tests"].includes(key);
  const section = h("section", { class: "panel list", "aria-label": "All that is reached" });

  function draw() {
    const current =
      kinds.find((kind) => kind.key === field("list")) ?? kinds.find((kind) => kind.rows.length > 0);
    const tabs = kinds.map(({ name, key, rows }) => {
      function click() {
        remember({ list: key });
        keepingFocus(draw);
      }
      return h(
        "button",
        { type: "button", "aria-pressed": String(key === current?.key), "data-key": key, click },
        `${name} ${number(rows.length)}${isCut(key) ? "+" : ""}`,
      );
    });
    const omitted = `${number(report.omitted)} more definitions and tests lie farther away. \`blastline impact --all\` lists them.`;
    fill(
      section,
      h("div", { class: "top" }, h("div", { class: "tabs" }, tabs)),
      current
        ? reach.table(current.key, current.rows, current.empty)
        : h("p", { class: "nothing" }, "Nothing in the graph is changed."),
      isCut(current?.key) && h("p", { class: "hint" }, prose(omitted)),
    );
  }
  draw();
  return section;
}

/** @param {ChangeReport} report */
function verdict({ risk, findings, repo, basis }) {
  const tone = ["high", "unknown"].includes(risk.level) ? "bad" : "";
  const reasons = [
    ...findings.map((it) => h("li", {}, prose(it.message), " ", sourceLink({ ...it, repo }, basis.repos))),
    ...risk.rules.map((rule) => h("li", {}, prose(rule.reason))),
  ];
  return h(
    "section",
    { class: "gaps risk", "aria-label": "Risk" },
    h("h2", {}, "Risk ", tag(risk.level, tone)),
    h("div", {}, h("ul", {}, reasons)),
  );
}
