// The search box, and the list of choices under it.

import { scope } from "./address.js";
import { ask } from "./api.js";
import { choicesFor } from "./offers.js";
import { allowWraps, announce, fill, h } from "./dom.js";
import { count } from "./format.js";
import { prose } from "./parts.js";

/** @import { Choice } from "./offers.js" */

const PAUSE_MS = 120;

let boxes = 0;

/**
 * @param {string} label
 * @param {"radius" | "incident"} view Where a choice leads.
 */
export function searchBox(label, view) {
  const id = `choices-${++boxes}`;
  /** @type {Choice[]} */
  let choices = [];
  let active = -1;
  /** The text that `choices` are for, or null while they are put away. @type {string | null} */
  let answered = null;
  /** @type {Promise<Service[]> | undefined} */
  let services;
  let timer = 0;

  const list = h("ul", { id, role: "listbox", "aria-label": "Matches", tabindex: "-1" });
  const complaint = h("p", { role: "alert", hidden: true });
  const menu = h("div", { class: "menu", hidden: true }, complaint, list);
  const input = h("input", {
    role: "combobox",
    placeholder: label,
    "aria-label": label,
    "aria-controls": id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    focus: () => (services = undefined),
    blur: () => offer([], null),
    keydown,
    input() {
      clearTimeout(timer);
      timer = setTimeout(update, PAUSE_MS);
    },
  });

  async function update() {
    clearTimeout(timer);
    const text = input.value.trim();
    services ??= ask("services", scope()).then(
      (map) => map.services,
      () => [],
    );
    const found = text ? await choicesFor(text, view, services) : { choices: [] };
    if (text !== input.value.trim() || document.activeElement !== input) return;
    offer(found.choices, text, found.failure);
    if (text) announce(count(found.choices.length, "choice"));
  }

  /**
   * @param {Choice[]} found
   * @param {string | null} text
   * @param {string} [failure]
   */
  function offer(found, text, failure) {
    [choices, answered] = [found, text];
    /** @type {(choice: Choice, at: number) => HTMLElement} */
    const option = (choice, at) =>
      h(
        "li",
        { id: `${id}-${at}`, role: "option", click: () => go(choice) },
        h("span", { class: "kind" }, choice.kind),
        h("span", {}, choice.name),
        h("span", { class: "quiet" }, choice.where),
      );
    allowWraps(fill(list, found.map(option)));
    fill(complaint, failure && ["The search failed: ", prose(failure)]).hidden = !failure;
    menu.hidden = found.length === 0;
    input.ariaExpanded = String(found.length > 0);
    activate(found.length > 0 ? 0 : -1);
  }

  /** @param {number} at */
  function activate(at) {
    active = at;
    [...list.children].forEach((option, own) => (option.ariaSelected = String(own === at)));
    list.children[at]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
  }

  /** @param {Choice | undefined} choice */
  function go(choice) {
    if (!choice) return;
    input.value = "";
    input.blur();
    location.hash = choice.href;
  }

  /** @param {KeyboardEvent} event */
  async function keydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (choices.length > 0) activate((active + step + choices.length) % choices.length);
      else await update();
    } else if (event.key === "Escape") {
      offer([], null);
    } else if (event.key === "Enter" && !event.isComposing) {
      // A fast typist gets the first match for all of the text, not for its start.
      if (answered !== input.value.trim()) await update();
      go(choices[active]);
    }
  }

  // A click on a choice must not take the focus, which would put the choices away.
  menu.addEventListener("mousedown", (event) => event.preventDefault());
  return h("div", { class: "search", role: "search" }, input, menu);
}
