// What a scenario of running.rs does beside the browser: it runs commands, and sends spans.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { dirname } from "node:path";

const { STAGE_BINARY: binary, STAGE_DB: db, STAGE_OTLP_HTTP: http, STAGE_OTLP_GRPC: grpc } = process.env;
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("BLASTLINE_"));
const env = { ...Object.fromEntries(inherited), PATH: `${dirname(binary)}:${process.env.PATH}` };

export const receivers = { http, grpc };
export const [SERVER, CLIENT, PRODUCER, CONSUMER] = [2, 3, 4, 5];
export const [MINUTE, DAY] = [60_000, 86_400_000];

/** Runs a line as a reader would paste it, with no setting of Blastline's. */
export function shell(line) {
  return execFileSync("sh", ["-c", line], { env, encoding: "utf8", stdio: "pipe" });
}

/** Runs a command on the server's store. */
export function command(...words) {
  return execFileSync(binary, [...words, "--db", db], { env, encoding: "utf8", stdio: "pipe" });
}

export function json(...words) {
  return JSON.parse(command(...words, "--format", "json"));
}

/** Builds one OTLP/JSON export. */
export class Spans {
  #resources = [];

  /**
   * `options` may give a `parent` span, an `environment`, an `age` in milliseconds, whether it is
   * `failing`, and a trace `state`. A span takes from its parent what it does not give, except failure.
   */
  span(service, kind, name, attributes, { parent, failing, ...own } = {}) {
    const id = (bytes) => randomBytes(bytes).toString("hex");
    const span = { age: 0, trace: id(16), ...parent, ...own, id: id(8) };
    const pairs = (all) =>
      Object.entries(all).flatMap(([key, stringValue]) =>
        stringValue ? { key, value: { stringValue } } : [],
      );
    const start = Date.now() - span.age - 1000;
    const record = {
      traceId: span.trace,
      spanId: span.id,
      parentSpanId: parent?.id,
      traceState: span.state,
      kind,
      name,
      startTimeUnixNano: `${start}000000`,
      endTimeUnixNano: `${start + 10}000000`,
      attributes: pairs(attributes),
      status: { code: failing ? 2 : 0 },
    };
    const resource = {
      attributes: pairs({ "service.name": service, "deployment.environment.name": span.environment }),
    };
    this.#resources.push({ resource, scopeSpans: [{ spans: [record] }] });
    return span;
  }

  /** A request such as `GET /items/{id}`, as its server sees it. */
  serve(service, route, options) {
    const [method, path] = route.split(" ");
    return this.span(service, SERVER, route, { "http.request.method": method, "http.route": path }, options);
  }

  /** The caller's side of such a request. */
  ask(service, host, route, options) {
    const [method, path] = route.split(" ");
    const attributes = { "http.request.method": method, "url.full": `http://${host}${path}` };
    return this.span(service, CLIENT, method, attributes, options);
  }

  message(service, kind, topic, options) {
    const attributes = { "messaging.system": "kafka", "messaging.destination.name": topic };
    return this.span(service, kind, topic, attributes, options);
  }

  /** The spans since the last call. */
  take() {
    return JSON.stringify({ resourceSpans: this.#resources.splice(0) });
  }

  async send(endpoint = http, headers = {}) {
    const request = {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: this.take(),
    };
    assert.equal((await fetch(`${endpoint}/v1/traces`, request)).status, 200);
  }
}
