// Records the functions that an Express or NestJS application runs for each request, from V8's counters.
//
// Run its tests from its root, one at a time, on code whose lines are those of its source:
//
//   ROUTE_RECORDING=out.jsonl NODE_OPTIONS="--require ./route-recorder.cjs" jest --runInBand --transform '{}'
"use strict";

const { subscribe } = require("node:diagnostics_channel");
const { appendFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { isAbsolute, relative } = require("node:path");
const { fileURLToPath } = require("node:url");

const NOT_THE_APPLICATION = /^\.\.|(^|\/)(node_modules|tests?|__tests__)\/|\.(test|spec)\./;

const session = new Session();
session.connect();

/**
 * A session with the program's own thread answers before `post` returns.
 * @param {string} method
 * @param {object} [parameters]
 * @returns {any}
 */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => {
    if (error) throw error;
    answer = result;
  });
  return answer;
}

/**
 * The functions that started since this was last called.
 * @returns {string[]}
 */
function takeFunctions() {
  const functions = [];
  for (const script of ask("Profiler.takePreciseCoverage").result) {
    const path = script.url.startsWith("file:") ? fileURLToPath(script.url) : script.url;
    const file = relative(process.cwd(), path);
    if (!isAbsolute(path) || NOT_THE_APPLICATION.test(file)) continue;
    // A test runner wraps the file, so offsets count from the start of the script that it ran.
    const source = ask("Debugger.getScriptSource", { scriptId: script.scriptId }).scriptSource;
    for (const { ranges } of script.functions) {
      const [{ count, startOffset }] = ranges;
      const line = source.slice(0, startOffset).split("\n").length;
      if (count > 0 && line > 1) functions.push(`${file}:${line}`);
    }
  }
  return functions;
}

ask("Debugger.enable");
ask("Profiler.enable");
ask("Profiler.startPreciseCoverage", { callCount: true, detailed: false });

subscribe("http.server.request.start", (/** @type {any} */ { request, response }) => {
  let route, path;
  // The prefix is gone from the request once an error has left its router, so it is read when the route is set.
  Object.defineProperty(request, "route", {
    get: () => route,
    set(chosen) {
      [route, path] = [chosen, `${request.baseUrl}${chosen.path}`.replace(/:\w+/g, "{}")];
    },
  });
  takeFunctions();
  response.once("finish", () => {
    const line = JSON.stringify({ route: `${request.method} ${path}`, ran: takeFunctions() });
    if (path) appendFileSync(String(process.env.ROUTE_RECORDING), `${line}\n`);
  });
});
