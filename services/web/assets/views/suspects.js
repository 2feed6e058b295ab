// The recent commits that could reach a failing endpoint, the likeliest first.

import { askWith, field, fields, to } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { ago, count, shortName } from "../format.js";
import { sourceLink } from "../links.js";
import { gapNotice, prose, timeColumn } from "../parts.js";
import { table } from "../table.js";

/** Reading commits can take seconds. The view waits this long for them, and then they follow. */
const PATIENCE_MS = 1500;
const SHOWN_COMMITS = 3;
const SHOWN_HITS = 3;

/** @type {Record<string, string>} */
const PRECISIONS = {
  files: "Only the commit's files are known.",
  generations: "It stands for every commit since the one indexed before.",
};

/**
 * @param {Reached} endpoint
 * @param {(id: string) => boolean} choose Shows the path to a node, if the view has it.
 */
export async function suspects(endpoint, choose) {
  const summary = h("p", {}, "Reading commits…");
  const body = h("div");
  const top = h(
    "div",
    { class: "top spread" },
    h("div", {}, h("h2", {}, "Commits that could reach it"), summary),
    sinceForm(),
  );
  const section = h("section", { class: "panel suspects", "aria-busy": "true" }, top, body);
  const filled = ask("suspects", { endpoint: endpoint.id, ...fields("since", "env", "window", "now") })
    .then((report) => {
      const more = report.omitted > 0 ? ` ${report.omitted} more are not listed.` : "";
      fill(summary, report.ranges.map((range) => describe(range, report.basis)).join(" "), more);
      const gaps = gapNotice(report.gaps, report.basis, "More commits may reach it");
      fill(body, symptoms(report), commits(report, choose), gaps);
    })
    .catch((failure) => fill(summary, h("span", { role: "alert" }, prose(failure.message))))
    .finally(() => (section.ariaBusy = "false"));
  await Promise.race([filled, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
  return section;
}

function sinceForm() {
  const input = h("input", {
    value: field("since"),
    placeholder: "commit or version",
    spellcheck: "false",
    size: "16",
    "data-key": "since",
  });
  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    askWith({ since: input.value.trim() });
  }
  return h(
    "form",
    { class: "field", submit },
    h("label", { class: "field" }, "Since", input),
    h("button", { "data-key": "look" }, "Look"),
  );
}

/** @param {Suspects} report */
function symptoms({ symptoms: all }) {
  const items = all.map((it) => h("li", {}, prose(it.summary)));
  return items.length > 0 && h("ul", { class: "symptoms", "aria-label": "What got worse" }, items);
}

/** @param {string} revision */
function short(revision) {
  return revision.replace(/^([0-9a-f]{8})[0-9a-f]{4,}$/, "$1");
}

/**
 * @param {CommitRange} range
 * @param {Basis} basis
 */
function describe(
  { repo, commits: many, since, until, chosen_by: chosenBy, services, deployed_at: deployed },
  basis,
) {
  const looked = `${count(many, "commit")} of ${repo}`;
  if (chosenBy === "recency") return `No two deployments are known, so these are from the latest ${looked}.`;
  const span = `${short(since ?? "")} to ${short(until ?? "the latest")}`;
  if (chosenBy === "question") return `${looked}, from ${span}.`;
  return `${looked} between the last two deployments of ${services.join(", ")} (${span}, ${ago(deployed, basis.now)}).`;
}

/**
 * @param {Suspects} report
 * @param {(id: string) => boolean} choose
 */
function commits({ suspects: rows, basis, examined }, choose) {
  /** @param {Reached} hit */
  function hitLink(hit) {
    const click = (/** @type {MouseEvent} */ event) => choose(hit.id) && event.preventDefault();
    const title = `${hit.change ?? "in a changed file"}, ${count(hit.depth ?? 0, "hop")} away`;
    return h("a", { href: to("radius", { target: hit.id }), title, click }, shortName(hit));
  }
  /** @param {Suspect} it */
  function touched({ hits, files, repo, precision }) {
    const all = [
      ...hits.map(hitLink),
      ...files.map((file) => sourceLink({ repo, file, line: null }, basis.repos)),
    ];
    const rest = all.length > SHOWN_HITS && ` and ${all.length - SHOWN_HITS} more`;
    const names = all.slice(0, SHOWN_HITS).map((name, at) => [at > 0 && ", ", name]);
    const [best] = hits;
    // The line is numbered as the deployed revision has it, which may not be the indexed one.
    const line =
      typeof best?.changed_line === "number" &&
      h("div", { class: "quiet place" }, `${best.file}:${best.changed_line}`);
    return [names, rest, line, PRECISIONS[precision] && h("div", { class: "quiet" }, PRECISIONS[precision])];
  }
  /** @param {Suspect} it */
  const title = (it) => [
    h("code", { class: "commit", title: `${it.repo} ${it.commit}` }, short(it.commit)),
    " ",
    it.subject,
  ];
  return table({
    name: "suspects",
    rows,
    shown: SHOWN_COMMITS,
    empty:
      examined > 0
        ? `None of the ${count(examined, "commit")} is known to reach it.`
        : "There are no commits to look at.",
    columns: [
      { title: "Commit", value: (it) => `${it.subject ?? ""} ${it.commit}`, show: title },
      {
        title: "Touches",
        value: (it) => [...it.hits.map((hit) => hit.name), ...it.files].join(" "),
        show: touched,
      },
      {
        title: "Why",
        value: (it) => it.reasons.join(" "),
        show: (it) =>
          h(
            "ul",
            { class: "reasons" },
            it.reasons.map((reason) => h("li", {}, prose(reason))),
          ),
      },
      { title: "Author", value: (it) => it.author },
      timeColumn("When", (/** @type {Suspect} */ it) => it.time, basis.now),
      { title: "Score", isFigure: true, value: (it) => it.score, show: (it) => it.score.toFixed(2) },
    ],
  });
}
