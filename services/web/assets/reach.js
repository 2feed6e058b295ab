// What the radius and the incident share: a picture, tables and a path that follow one selection.

import { field, remember } from "./address.js";
import { allowWraps, announce, fill, h, keepingFocus } from "./dom.js";
import { isAssumed, kindOf, needsKind } from "./evidence.js";
import { attempts, isEndpoint, percent, qualifiedName, shortName, words } from "./format.js";
import { sourceLink } from "./links.js";
import { panel, prose, tag, trafficColumns } from "./parts.js";
import { pathTo } from "./path.js";
import { redrawTables, table } from "./table.js";
import { Viewer } from "./viewer.js";

/** How much code a question lists. Endpoints are always listed. */
export const LISTED_CODE = "1000";

/** In a longer table, a tag that every row would have says nothing. */
const FEW_ROWS = 5;
/** How much of the path must be in the window to count as in view, in pixels. */
const PATH_IN_VIEW = 200;
/** Below this width the path has no place beside the picture or the table. */
const ONE_COLUMN = matchMedia("(max-width: 1100px)");

/** @param {GraphNode} node */
export function isPlace(node) {
  return (
    isEndpoint(node) ||
    node.kind === "topic" ||
    node.kind === "datastore" ||
    (!node.repo && node.kind === "resource")
  );
}

/**
 * A report's nodes, without the `ANY` routes whose methods stand in their place.
 * @param {Reached[]} nodes
 * @param {Impact} report
 */
export function listed(nodes, { changed, impacted }) {
  const routes = [...changed, ...impacted].filter((node) => node.kind === "route");
  const replaced = new Set(routes.map((node) => node.id.slice(0, node.id.lastIndexOf("::"))));
  return nodes.filter((node) => !(node.name.startsWith("ANY ") && replaced.has(node.id)));
}

/**
 * An endpoint whose service sends no spans has the traffic of the call that leads to it.
 * @param {Reached} node
 */
export function trafficOf(node) {
  const call = node.path?.at(-1);
  return node.traffic ?? (call?.target === node.id ? call.traffic : null);
}

/**
 * The busiest entry point, or else the farthest endpoint, or else the nearest code.
 * @param {Impact} report
 * @param {(node: Reached) => boolean} isDrawn
 */
function mostTelling({ impacted, changed }, isDrawn) {
  const weight = (/** @type {Reached} */ node) => (node.entry_point ? 1 + (attempts(node.traffic) ?? 0) : 0);
  const endpoints = impacted.filter(isEndpoint);
  endpoints.sort(
    (a, b) => Number(a.async) - Number(b.async) || weight(b) - weight(a) || (b.depth ?? 0) - (a.depth ?? 0),
  );
  return [...endpoints, ...impacted, ...changed].find(isDrawn);
}

/**
 * What tells a member from its namesakes: the `Warehouse.` of `Warehouse.ship`.
 * @param {GraphNode} node
 */
function owner(node) {
  const names = node.kind === "column" ? "" : qualifiedName(node).slice(0, -node.name.length);
  return names && h("span", { class: "quiet" }, names);
}

export class Reach {
  #reports;
  #redraw;
  #selected = "";
  /** @type {Element[]} */
  #tables = [];
  path = h("div", { class: "why" });

  /**
   * @param {[Impact, ...Impact[]]} reports
   * @param {string} source The picture.
   * @param {(show: string) => Promise<string>} redraw Gives a picture that has this node.
   * @param {Reached[]} [preferred] What to select while the URL names nothing, best first.
   */
  constructor(reports, source, redraw, preferred = []) {
    this.#reports = reports;
    this.#redraw = redraw;
    this.viewer = new Viewer(source, (id) =>
      ONE_COLUMN.matches ? this.#chooseAndReveal(id) : this.choose(id),
    );
    const drawn = this.viewer.nodes();
    const isDrawn = (/** @type {Reached} */ node) => drawn.includes(node.id);
    const first =
      this.#find(field("show") ?? "")?.node ?? preferred.find(isDrawn) ?? mostTelling(reports[0], isDrawn);
    if (first) this.#show(first.id);
  }

  /** @param {string} id */
  async choose(id) {
    remember({ show: id });
    const isDrawn = this.#show(id);
    announce(`Showing the path to ${this.#find(id)?.node.name}`);
    if (isDrawn) return;
    try {
      const source = await this.#redraw(id);
      if (this.#selected !== id) return;
      this.viewer.load(source);
      this.viewer.light(id);
    } catch (failure) {
      const cause = failure instanceof Error ? failure.message : "";
      this.path.prepend(
        h("p", { class: "hint", role: "alert" }, "The picture could not be drawn again. ", prose(cause)),
      );
    }
  }

  /**
   * Brings the path into view, with a way back to where the reader was.
   * @param {string} id
   */
  async #chooseAndReveal(id) {
    const left = scrollY;
    const chosen = this.choose(id);
    this.#reveal(left);
    // A picture that is drawn again may push the path away.
    await chosen;
    if (this.#selected === id) this.#reveal(left);
  }

  /** @param {number} left How far the page was scrolled when the choice was made. */
  #reveal(left) {
    const { top, height } = this.path.getBoundingClientRect();
    if (top >= 0 && top + Math.min(height, PATH_IN_VIEW) <= innerHeight) return;
    this.path.scrollIntoView({ block: height < innerHeight ? "nearest" : "start" });
    if (!ONE_COLUMN.matches || this.path.querySelector(".back")) return;
    const back = h("button", { type: "button", class: "back", click: () => scrollTo(0, left) }, "Back");
    this.path.querySelector(".top")?.prepend(back);
  }

  /** @param {string} id */
  #find(id) {
    for (const report of this.#reports) {
      const node = [...report.changed, ...report.impacted].find((it) => it.id === id);
      if (node) return { report, node };
    }
    return null;
  }

  /** @param {string} id */
  #show(id) {
    const found = this.#find(id);
    if (!found) return true;
    const { report, node } = found;
    this.#selected = id;
    const share =
      typeof node.share === "number" &&
      node.share < 0.995 &&
      ` About ${percent(node.share)} of its requests go this way.`;
    const hint = node.path
      ? `Confidence ${node.confidence?.toFixed(2)}, that of its weakest hop.${share || ""}`
      : "The question starts here.";
    const verb = report.direction === "dependents" ? "reached" : "needed";
    const title = node.path ? `Why ${shortName(node)} is ${verb}` : shortName(node);
    const hadFocus = this.path.contains(document.activeElement);
    const section = panel(
      title,
      hint,
      pathTo(report, node, (next) => this.choose(next)),
    );
    section.tabIndex = -1;
    fill(this.path, allowWraps(section));
    if (hadFocus) section.focus({ preventScroll: true });
    keepingFocus(() => this.#tables.forEach(redrawTables));
    return this.viewer.light(id);
  }

  /**
   * @param {string} name
   * @param {Reached[]} rows
   * @param {string} empty
   */
  table(name, rows, empty) {
    const [{ basis }] = this.#reports;
    const areAllEntries = rows.length > FEW_ROWS && rows.every((node) => node.entry_point);
    const [calls, errors] = trafficColumns(trafficOf);
    /** @param {Reached} node */
    const title = (node) => [
      !isPlace(node) && owner(node),
      h(
        "button",
        {
          type: "button",
          class: "plain",
          title: node.name,
          "data-key": `${name} ${node.id}`,
          click: () => this.#chooseAndReveal(node.id),
        },
        shortName(node),
      ),
      !node.path && tag(words(node.change ?? "start"), "origin"),
      node.entry_point && !areAllEntries && tag("entry", "entry"),
      node.kind === "consumer" ? tag("consumer") : node.async && node.kind !== "topic" && tag("by message"),
      !isPlace(node) && needsKind(node) && tag(kindOf(node)),
      node.path?.some(isAssumed) && tag("assumed", "doubt"),
    ];
    const element = table({
      name,
      rows,
      empty,
      isCurrent: (node) => node.id === this.#selected,
      choose: (node) => this.#chooseAndReveal(node.id),
      columns: [
        {
          title: "Name",
          value: (node) => (isPlace(node) ? shortName(node) : qualifiedName(node)),
          show: title,
        },
        {
          title: "Service",
          value: (node) => node.services.join(", ") || (isPlace(node) ? words(node.kind) : ""),
        },
        ...(rows.every(isPlace)
          ? []
          : [
              {
                title: "Where",
                value: (/** @type {Reached} */ it) => it.file,
                show: (/** @type {Reached} */ it) => sourceLink(it, basis.repos),
              },
            ]),
        calls,
        errors,
        { title: "Hops", isFigure: true, value: (node) => node.depth },
        {
          title: "Conf.",
          isFigure: true,
          value: (node) => node.confidence,
          show: (node) => node.confidence?.toFixed(2),
        },
      ],
    });
    const holder = h("div", {}, element);
    this.#tables.push(holder);
    return holder;
  }
}
