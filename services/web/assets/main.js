// Shows the view that the URL names. A view is a function of the URL and the API's answers, and nothing else.

import { address } from "./address.js";
import { Failure, ask } from "./api.js";
import { announce, fill, h, keepingFocus } from "./dom.js";
import { moment } from "./format.js";
import { useTemplates } from "./links.js";
import { problem } from "./problem.js";
import { buildShell, offerSignOut, pastNotice, updateShell } from "./shell.js";
import { fitTables } from "./table.js";
import { coverage } from "./views/coverage.js";
import { drift } from "./views/drift.js";
import { incident } from "./views/incident.js";
import { ingestion } from "./views/ingestion.js";
import { map } from "./views/map.js";
import { operation } from "./views/operation.js";
import { radius } from "./views/radius.js";
import { regressions } from "./views/regressions.js";
import { service } from "./views/service.js";
import { isEmpty, welcome } from "./views/welcome.js";

/** @type {Map<string, (settings: Settings) => Promise<Content>>} */
const VIEWS = new Map(
  Object.entries({ map, service, operation, radius, incident, regressions, drift, coverage, ingestion }),
);

/** The least pause between two looks at the store's status. */
const WATCH_MS = 3000;
/** A large store is slow to answer, and is given this many times as long to rest. */
const WATCH_REST = 10;
const LONGEST_WATCH_MS = 60_000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** @type {{settings: Settings, status: Status} | undefined} */
let store;
/** Counts showings, so that a slow answer cannot replace a later one. */
let showing = 0;

async function content() {
  if (!store || isEmpty(store.status)) {
    const [settings, status, { name }] = await Promise.all([ask("settings"), ask("status"), ask("whoami")]);
    if (name && !store) offerSignOut(name);
    store = { settings: { ...settings, needsToken: name !== null }, status };
    useTemplates(settings.links);
    updateShell(status.traces.environments);
  }
  const { view } = address();
  const build = VIEWS.get(view);
  if (!build) throw new Failure(`This page has no view called \`${view}\`.`, 404);
  return isEmpty(store.status) && view !== "ingestion" ? welcome(store.settings) : build(store.settings);
}

/** @param {boolean} isFirst */
async function show(isFirst) {
  const own = ++showing;
  main.ariaBusy = "true";
  updateShell(store?.status.traces.environments ?? []);
  const view = await content().catch(problem);
  if (own !== showing) return;
  const hadFocusInside = main.contains(document.activeElement);
  const past = pastNotice();
  const hasFocus = keepingFocus(() => fitTables(fill(main, past, view)));
  if (!isFirst && !(hadFocusInside && hasFocus)) scrollTo(0, 0);
  if (!isFirst && !hasFocus) main.focus({ preventScroll: true });
  const title = main.querySelector("h1")?.textContent;
  document.title = `${title}${past ? " (not live)" : ""} · Blastline`;
  announce(title ?? "");
  main.ariaBusy = "false";
}

/** Offers new environments, lets the welcome give way once something arrives, and keeps ingestion current. */
async function catchUp() {
  if (!store || document.hidden) return;
  const [own, before, status] = [showing, store.status, await ask("status")];
  const { environments } = status.traces;
  store.status = status;
  if (String(environments) !== String(before.traces.environments)) updateShell(environments);
  if (address().view !== "ingestion") return isEmpty(before) === isEmpty(status) ? undefined : show(false);
  const view = await content();
  const isInUse = document.activeElement?.matches("main input") || getSelection()?.isCollapsed === false;
  if (own === showing && !isInUse) keepingFocus(() => fitTables(fill(main, pastNotice(), view)));
}

/** @param {unknown} failure */
function markStale(failure) {
  const isLive = address().view === "ingestion" && store && !main.querySelector(".stale, .problem");
  if (!isLive || !(failure instanceof Failure)) return;
  const since = `Not updated since ${moment(new Date().toISOString())}`;
  main.prepend(h("p", { class: "notice stale", role: "alert" }, h("strong", {}, since), failure.message));
}

async function watch() {
  const started = performance.now();
  await catchUp().catch(markStale);
  setTimeout(
    watch,
    Math.min(LONGEST_WATCH_MS, Math.max(WATCH_MS, WATCH_REST * (performance.now() - started))),
  );
}

buildShell(/** @type {HTMLElement} */ (document.querySelector("header")), main);
addEventListener("hashchange", () => show(false));
await show(true);
setTimeout(watch, WATCH_MS);
