// How much of each repository the graph holds, and why not the rest.

import { field, to } from "../address.js";
import { ask } from "../api.js";
import { h } from "../dom.js";
import { ago, number, percent, words } from "../format.js";
import { sourceLink } from "../links.js";
import { counted, heading, panel, tag, tiles, timeColumn } from "../parts.js";
import { table } from "../table.js";
import { indexSteps } from "./welcome.js";

/** @import { Column } from "../table.js" */

/** @type {Column<Resolution>[]} */
const RESOLUTION = [
  {
    title: "Resolved",
    isFigure: true,
    value: (it) => it.resolved_share,
    show: (it) => meter(it.resolved_share),
  },
  figure("Unresolved", (it) => it.references.unresolved + it.references.ambiguous),
];

/** @param {Settings} settings */
export async function coverage(settings) {
  const chosen = field("repo");
  const { repos, now } = await ask("coverage", { repo: chosen, at: field("at") });
  const [only] = repos;
  if (!only)
    return [
      heading("No code is indexed", "Without code, a radius has only what traces show."),
      indexSteps(settings),
    ];
  if (repos.length === 1) return repository(only, now, Boolean(chosen));

  /** @type {Column<RepoCoverage>[]} */
  const columns = [
    {
      title: "Repository",
      value: (it) => it.name,
      show: (it) => h("a", { href: to("coverage", { repo: it.name }) }, it.name),
    },
    { title: "Mode", value: (it) => it.mode },
    figure("Read whole", (it) => it.parsed),
    figure("Not understood", (it) => it.partly_parsed + it.failed),
    figure("Left out", (it) => it.skipped + it.excluded),
    ...RESOLUTION,
    timeColumn("Indexed", (/** @type {RepoCoverage} */ it) => it.indexed_at, now),
  ];
  const rows = table({ name: "repositories", rows: repos, columns, shown: 50 });
  return [heading("How much of the code is understood"), panel("Repositories", "", rows)];
}

/**
 * @param {RepoCoverage} repo
 * @param {string} now
 * @param {boolean} isOneOfMany
 */
function repository(repo, now, isOneOfMany) {
  const commit = repo.commit ? ` at ${repo.commit.slice(0, 12)}` : "";
  const languages = table({
    name: "languages",
    rows: repo.languages,
    order: "-Files",
    columns: [
      { title: "Language", value: (it) => it.name },
      { title: "Files", isFigure: true, value: (it) => it.files },
      ...RESOLUTION,
    ],
  });
  const paths = table({
    name: "paths",
    rows: (repo.paths ?? []).toSorted((left, right) => dullness(left) - dullness(right)),
    shown: 25,
    empty: repo.paths
      ? "Every file was read whole."
      : "This graph was stored without the list. Index it again.",
    columns: [
      {
        title: "Path",
        value: (it) => it.path,
        show: (it) => sourceLink({ repo: repo.name, file: it.path, line: it.line }, [repo], "whole"),
      },
      {
        title: "Status",
        value: (it) => it.status,
        show: (it) => tag(words(it.status), /failed|partly/.test(it.status) ? "bad" : ""),
      },
      { title: "Why", value: (it) => it.reason },
    ],
  });
  return [
    heading(
      isOneOfMany
        ? [h("a", { href: to("coverage") }, "Coverage"), " / ", repo.name]
        : `How much of ${repo.name} is understood`,
      `Indexed ${ago(repo.indexed_at, now)}${commit}, in ${repo.mode} mode`,
    ),
    tiles([
      [repo.resolved_share === null ? "–" : percent(repo.resolved_share), "of references resolved"],
      counted(repo.parsed, "file", "read whole"),
      [
        ...counted(repo.partly_parsed + repo.failed, "file", "not fully understood"),
        repo.partly_parsed + repo.failed > 0,
      ],
      counted(repo.skipped + repo.excluded, "path", "left out"),
    ]),
    h(
      "div",
      { class: "columns narrow-first" },
      h(
        "div",
        { class: "stack" },
        reasons(repo),
        panel("By language", "References to outside libraries do not count.", languages),
      ),
      panel("Not read whole", "", paths),
    ),
  ];
}

/**
 * Files that hold no code hide nothing from the graph, so they come last.
 * @param {{ reason: string }} path
 */
function dullness({ reason }) {
  return Number(["binary", "not code"].includes(reason));
}

/** @param {RepoCoverage} repo */
function reasons({ paths }) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { status, reason } of paths ?? []) {
    if (!/failed|partly/.test(status)) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  }
  /** @type {Column<[string, number]>[]} */
  const columns = [{ title: "Reason", value: ([reason]) => reason }, figure("Paths", ([, many]) => many)];
  return (
    counts.size > 0 &&
    panel(
      "Why paths were left out",
      "",
      table({ name: "reasons", rows: [...counts], columns, order: "-Paths" }),
    )
  );
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @returns {Column<Row>}
 */
function figure(title, value) {
  return { title, isFigure: true, value, show: (row) => number(value(row)) };
}

/** @param {number | null} share */
function meter(share) {
  return (
    share !== null && [
      h("progress", { value: String(share), "aria-hidden": "true" }),
      h("span", { class: "share" }, percent(share)),
    ]
  );
}
