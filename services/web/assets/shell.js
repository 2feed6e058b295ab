// The bar above every view: navigation, search, the scope's pickers and the theme.

import { address, askWith, changed, field, to } from "./address.js";
import { copyButton, fill, h, keepingFocus } from "./dom.js";
import { moment, sentence } from "./format.js";
import { searchBox } from "./search.js";

const SECTIONS = ["map", "radius", "incident", "regressions", "drift", "coverage", "ingestion"];
const WINDOWS = {
  "15m": "Last 15 minutes",
  "2h": "Last 2 hours",
  "1d": "Last day",
  "7d": "Last 7 days",
  "": "Last 30 days",
  "90d": "Last 90 days",
};
const THEMES = ["auto", "light", "dark"];
const THEME_KEY = "blastline.theme";

const brand = h(
  "a",
  { class: "brand" },
  h("img", { src: "assets/icon.svg", alt: "", width: "22", height: "22" }),
  "Blastline",
);
const navigation = h("nav", { "aria-label": "Views" });
const pickers = h("div", { class: "pickers" });

/**
 * @param {HTMLElement} header
 * @param {HTMLElement} main
 */
export function buildShell(header, main) {
  const search = searchBox("Search a symbol, endpoint, service or file", "radius");
  fill(
    header,
    h("button", { type: "button", class: "skip", click: () => main.focus() }, "Skip to the content"),
    brand,
    navigation,
    search,
    pickers,
    copyButton("Copy link", () => location.href),
    themeButton(),
  );
  addEventListener("keydown", (event) => {
    const isTyping =
      event.target instanceof Element && event.target.matches("input:not([type=range]), textarea, select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.querySelector("input")?.focus();
  });
}

/** @param {string} name The token's. */
export function offerSignOut(name) {
  const button = h("button", { title: `Signed in with the token ${name}` }, "Sign out");
  navigation.parentElement?.append(h("form", { method: "post", action: "logout" }, button));
}

/** @param {string[]} environments */
export function updateShell(environments) {
  const section = address().view.replace(/service|operation/, "map");
  const link = (/** @type {string} */ view) =>
    h(
      "a",
      { href: to(view), "aria-current": view === section && "page", "data-key": `view ${view}` },
      sentence(view),
    );
  const named = new Map([
    ["", "All environments"],
    ...environments.map((name) => /** @type {const} */ ([name, name])),
  ]);
  const windows = new Map(Object.entries(WINDOWS));
  brand.href = to("map");
  keepingFocus(() => {
    fill(navigation, SECTIONS.map(link));
    fill(
      pickers,
      (named.size > 1 || field("env")) && picker("Environment", "env", named),
      picker("Window", "window", windows),
    );
  });
}

/** Says that the link asks about the past, which would otherwise look like the present. */
export function pastNotice() {
  const [now, at] = [field("now"), field("diff") ? null : field("at")];
  const time = now && !Number.isNaN(Date.parse(now)) && moment(now);
  if (!time && !at) return null;
  const commit = at && `commit ${at.replace(/\b([0-9a-f]{12})[0-9a-f]+/g, "$1")}`;
  const rest = (!at && "the code is the latest") || (!time && "the traffic is the latest");
  return h(
    "p",
    { class: "notice past" },
    h("strong", {}, `As of ${[time, commit].filter(Boolean).join(" and ")}`),
    rest ? `This view is not live, though ${rest}.` : "This view is not live.",
    h("a", { class: "button", href: changed({ now: null, at: null }) }, "Back to now"),
  );
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Map<string, string>} choices
 */
function picker(label, name, choices) {
  const current = field(name) ?? "";
  if (!choices.has(current)) choices.set(current, current);
  const options = [...choices].map(([value, text]) =>
    h("option", { value, selected: value === current }, text),
  );
  return h(
    "select",
    { "aria-label": label, "data-key": name, change: ({ target }) => askWith({ [name]: target.value }) },
    options,
  );
}

function themeButton() {
  const button = h("button", { type: "button", class: "theme", click: next });
  let theme = THEMES.find((it) => it === storage()?.getItem(THEME_KEY)) ?? "auto";
  function apply() {
    document.documentElement.dataset.theme = theme;
    button.title = button.ariaLabel = `Theme: ${theme}`;
  }
  function next() {
    theme = THEMES[THEMES.indexOf(theme) + 1] ?? "auto";
    storage()?.setItem(THEME_KEY, theme);
    apply();
  }
  apply();
  return button;
}

/** A browser that blocks site data throws at the mere mention. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}
