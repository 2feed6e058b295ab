// What stands in a view's place when it has no answer: the reason, and the ways on.

import { address, changed, field, scope, to } from "./address.js";
import { Failure, ask } from "./api.js";
import { h } from "./dom.js";
import { sentence, words } from "./format.js";
import { prose } from "./parts.js";

/** @type {Record<number, string>} */
const TITLES = {
  400: "That cannot be asked",
  401: "You are signed out",
  404: "Not found",
  409: "Which one?",
};
/** For each field of a link that may be at fault, how a message names it, and what going without it does. */
const FIELDS = /** @type {const} */ ([
  ["window", /window/, "Use the default window"],
  ["min_confidence", /confidence/, "Allow any confidence"],
  ["direction", /direction/, "Show what it reaches"],
  ["now", /`now`/, "Back to now"],
  ["repo", /repository|patch/, "Try any repository"],
]);

/** @param {unknown} failure */
export async function problem(failure) {
  if (!(failure instanceof Failure)) console.error(failure);
  const { status = 0, suggestions = [] } = failure instanceof Failure ? failure : {};
  const message = failure instanceof Error ? failure.message : String(failure);
  const isMistake = [400, 404].includes(status);
  const elsewhere = status === 404 ? await otherEnvironments() : [];
  const isRepository = status === 409 && field("diff") && !field("repo");
  const retry = status === 401 ? "Sign in" : (status === 0 || status >= 429) && "Try again";
  const way = (/** @type {string} */ href, /** @type {string} */ text) =>
    h("a", { class: "button", href }, text);
  const faulty = FIELDS.filter(([name, pattern]) => isMistake && field(name) && pattern.test(message));
  return h(
    "section",
    { class: "problem", role: "alert" },
    h("h1", {}, elsewhere.length > 0 ? `Not in ${field("env")}` : (TITLES[status] ?? "No answer")),
    h(
      "p",
      {},
      isRepository ? "This diff fits several repositories. Choose the one it changes." : reason(message),
    ),
    suggestions.length > 0 &&
      h(
        "ul",
        { class: "choices" },
        suggestions.map((it) => h("li", {}, suggestion(it))),
      ),
    h(
      "div",
      { class: "controls" },
      retry && h("button", { type: "button", click: () => location.reload() }, retry),
      faulty.map(([name, , text]) => way(changed({ [name]: null }), text)),
      elsewhere.map((env) => way(changed({ env }), `Show it in ${env}`)),
      field("env") &&
        (status === 404 || /environment/.test(message)) &&
        way(changed({ env: null }), "Count all environments"),
      isMistake && field("diff") && way(to("radius"), "Back to the diff"),
      status === 404 && address().view !== "radius" && way(to("map"), "Open the map"),
    ),
  );
}

/** @param {string} message */
function reason(message) {
  if (message.startsWith("invalid `now`")) return prose("`now` must be a time such as 2026-03-01T12:00:00Z.");
  return prose(sentence(message.replace(/^invalid `window`: /, "")));
}

/** Where the service that the link names has sent spans, if that is not in the chosen environment. */
async function otherEnvironments() {
  const [env, name] = [field("env"), field("name") ?? field("service")];
  const map = env && name ? await ask("services", { ...scope(), env: null }).catch(() => null) : null;
  const deployments = map?.services.find((it) => it.name === name)?.deployments ?? [];
  const seen = new Set(deployments.flatMap((it) => it.environment ?? []));
  return seen.has(env ?? "") ? [] : [...seen].sort();
}

/** @param {string} text What the server offers in place of an unknown or ambiguous name. */
function suggestion(text) {
  const [, outage] = /^--service (.*)/s.exec(text) ?? [];
  if (outage) return h("a", { href: changed({ target: null, service: outage }) }, `An outage of ${outage}`);
  const name = field("diff")
    ? "repo"
    : (["target", "service", "group", "name", "repo"].find(field) ?? "target");
  const [, place, qualified, kind] = /^([^:]+:.+?)::(.+)::([a-z_]+)$/s.exec(text) ?? [];
  const label = qualified && [
    qualified,
    " ",
    h("span", { class: "quiet" }, `${words(kind ?? "")} in ${place}`),
  ];
  return h("a", { href: changed({ [name]: text }) }, label || text);
}
