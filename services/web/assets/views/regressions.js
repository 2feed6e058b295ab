// The operations that got worse with a deployment, each with its charts and its suspects.

import { fields, to } from "../address.js";
import { ask } from "../api.js";
import { releaseName } from "../chart.js";
import { fill, h } from "../dom.js";
import { ago, count, describeBasis, latency, number, percent, shortName, words } from "../format.js";
import { sourceLink } from "../links.js";
import { gapNotice, heading, panel, prose, serviceLink, tag, timeColumn } from "../parts.js";
import { table } from "../table.js";
import { overTime } from "./operation.js";

/** The rest link to theirs. */
const CHARTED = 5;
const MINUTE = 60_000;

export async function regressions() {
  const question = fields("service", "env", "window", "now");
  const report = await ask("regressions", { ...question, suspects: "0" });
  const { regressions: found, basis } = report;
  // Reading commits can take seconds, so the suspects follow.
  const blamed = found.length > 0 ? ask("regressions", question) : Promise.resolve(report);
  const total = found.length + report.omitted;
  const judged = `${count(report.deployments.length, "deployment")} of the last ${basis.window}`;
  const title = report.deployments.length > 0 ? `No regression in ${judged}` : "No deployment was judged";
  return [
    heading(total > 0 ? `${count(total, "regression")} in ${judged}` : title, describeBasis(basis)),
    gapNotice(report.gaps, basis, "More may have got worse"),
    found.map((it, at) => card(it, basis, at < CHARTED, blamed)),
    report.omitted > 0 &&
      h(
        "p",
        { class: "quiet" },
        prose(`${number(report.omitted)} more. \`blastline regressions --limit\` lists them.`),
      ),
    panel(
      "Deployments",
      "Each operation that a deployment served or answered was compared with the version before.",
      deployments(report),
    ),
  ];
}

/**
 * @param {Regression} it
 * @param {Basis} basis
 * @param {boolean} isCharted
 * @param {Promise<Regressions>} blamed
 */
function card(it, basis, isCharted, blamed) {
  const { operation, deployment, begins_at: origin } = it;
  // About as long before the deployment as since.
  const minutes = Math.ceil((Date.parse(basis.now) - Date.parse(deployment.at)) / MINUTE) * 2 + 30;
  const link = (/** @type {GraphNode} */ node) =>
    h("a", { href: to("operation", { target: node.id }), title: node.name }, shortName(node));
  const chance = it.p_value < 1e-9 ? "p < 1e-9" : `p = ${it.p_value.toExponential(0)}`;
  const section = panel(
    [
      link(operation),
      h("span", { class: "quiet" }, operation.service),
      h("span", { class: it.state === "ongoing" && "alarm" }, rise(it)),
      tag(words(it.state), it.state === "ongoing" ? "bad" : "good"),
    ],
    [
      `With ${[deployment, ...it.also].map((rollout) => describe(rollout, basis)).join(", or with ")}. `,
      origin && ["It begins at ", link(origin), ". "],
      `${count(it.before.calls, "call")} before, ${number(it.after.calls)} after; ${chance}.`,
    ],
    isCharted &&
      overTime(operation, { window: `${minutes}m`, ...(deployment.env && { env: deployment.env }) }),
    suspects(it, basis, blamed),
  );
  section.classList.add("regression");
  return section;
}

/** @param {Regression} regression */
function rise({ percentile, before, after }) {
  const figure = (/** @type {Figures} */ it) =>
    percentile ? latency(it.latency_ms?.[`p${percentile}`]) : percent(it.error_rate ?? 0);
  return `${percentile ? `p${percentile}` : "errors"} ${figure(before)} → ${figure(after)}`;
}

/** @param {Rollout} rollout */
function versions({ from, to: next }) {
  return `${releaseName(from, next)} → ${releaseName(next, from)}`;
}

/**
 * @param {Rollout} it
 * @param {Basis} basis
 */
function describe(it, basis) {
  const how = `${it.rollback ? "rolled back" : "deployed"}${it.env ? ` in ${it.env}` : ""}`;
  return `${it.service} ${versions(it)}, ${how} ${ago(it.at, basis.now)}`;
}

/**
 * @param {Regression} regression
 * @param {Basis} basis
 * @param {Promise<Regressions>} blamed
 */
function suspects(regression, basis, blamed) {
  const holder = h("div", { "aria-busy": "true" }, h("p", { class: "nothing" }, "Reading commits…"));
  const key = (/** @type {Regression} */ it) => JSON.stringify([it.operation.id, it.measure, it.deployment]);
  // A changed line is numbered as the deployed revision has it.
  const { revision } = regression.deployment.to;
  const deployed = basis.repos.map((repo) => ({ ...repo, commit: revision ?? repo.commit }));
  /** @param {Suspect} it */
  const change = ({ hits: [hit], files: [file], repo }) =>
    hit
      ? [
          h("a", { href: to("radius", { target: hit.id }) }, shortName(hit)),
          " ",
          sourceLink({ ...hit, line: hit.changed_line ?? hit.line }, deployed),
        ]
      : sourceLink({ repo, file: file ?? null, line: null }, basis.repos);
  /** @param {Regression} [own] */
  const show = (own) => [
    table({
      name: `suspects of ${regression.operation.name}`,
      rows: own?.suspects ?? [],
      empty: "No commit is known to reach it.",
      columns: [
        {
          title: "Suspect",
          value: (it) => `${it.subject ?? ""} ${it.commit}`,
          show: (it) => [
            h("code", { class: "commit", title: it.commit }, it.commit.slice(0, 8)),
            " ",
            it.subject,
          ],
        },
        { title: "Touches", value: (it) => it.hits[0]?.name ?? it.files[0], show: change },
        { title: "Author", value: (it) => it.author },
        { title: "Score", isFigure: true, value: (it) => it.score, show: (it) => it.score.toFixed(2) },
      ],
    }),
    gapNotice(own?.gaps ?? [], basis, "More commits may reach it"),
  ];
  blamed
    .then((report) => fill(holder, show(report.regressions.find((it) => key(it) === key(regression)))))
    .catch((failure) => fill(holder, h("p", { class: "nothing", role: "alert" }, prose(failure.message))))
    .finally(() => (holder.ariaBusy = "false"));
  return holder;
}

/** @param {Regressions} report */
function deployments({ deployments: rows, regressions: found, basis }) {
  /** @param {Rollout} rollout */
  const worse = (rollout) =>
    found.filter((it) => JSON.stringify(it.deployment) === JSON.stringify(rollout)).length;
  return table({
    name: "deployments",
    rows,
    empty: "No service was seen to change its version.",
    columns: [
      { title: "Service", value: (it) => it.service, show: (it) => serviceLink(it.service) },
      {
        title: "Version",
        value: versions,
        show: (it) => [h("span", {}, versions(it)), it.rollback && tag("rollback")],
      },
      { title: "Environment", value: (it) => it.env },
      timeColumn("When", (/** @type {Rollout} */ it) => it.at, basis.now),
      {
        title: "Regressions",
        isFigure: true,
        value: worse,
        show: (it) => h("span", { class: worse(it) ? "alarm" : "quiet" }, number(worse(it))),
      },
    ],
  });
}
