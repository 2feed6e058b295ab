// The empty store: how to index a repository, and where to point an exporter.

import { to } from "../address.js";
import { copyButton, h } from "../dom.js";
import { heading, panel, prose } from "../parts.js";

const TOKEN = "YOUR_TOKEN";

/** @param {Status} status */
export function isEmpty(status) {
  return status.repos.length === 0 && status.traces.services === 0;
}

/** @param {Settings} settings */
export function welcome(settings) {
  return h(
    "div",
    { class: "start" },
    heading("This store is empty", [
      "Give it code, traces or both. This page moves on when the first arrives. If spans do not, ",
      h("a", { href: to("ingestion") }, "see whether they are refused"),
      ".",
    ]),
    indexSteps(settings),
    exporterSteps(settings),
    panel(
      "Or look around first",
      "",
      step(
        "A small shop with recorded traces, on a port of its own:",
        `blastline demo --serve --port ${location.port === "7701" ? 7702 : 7701}`,
      ),
    ),
  );
}

/** @param {Settings} settings */
export function indexSteps(settings) {
  const server = new URL(".", location.href).href.replace(/\/$/, "");
  const token = settings.needsToken ? `BLASTLINE_TOKEN=${TOKEN} ` : "";
  return panel(
    "Index a repository",
    "It needs no build and no configuration.",
    tokenStep(settings, "indexer --scope write --repo '*'"),
    step(
      "In each repository, on your machine or in CI:",
      `${token}blastline index --server ${quoted(server)}`,
    ),
  );
}

/** @param {Settings} settings */
export function exporterSteps(settings) {
  const { http, grpc, loopback, tls } = settings.receivers;
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  const host = loopback && !isLocal ? "localhost" : location.hostname;
  /** @type {(port: number, protocol: string) => string} */
  const variables = (port, protocol) =>
    [
      `export OTEL_EXPORTER_OTLP_ENDPOINT=${quoted(`${tls ? "https" : "http"}://${host}:${port}`)}`,
      `export OTEL_EXPORTER_OTLP_PROTOCOL=${protocol}`,
      ...(settings.needsToken ? [`export OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20${TOKEN}`] : []),
    ].join("\n");
  const reach =
    "These ports take spans only from the server's own machine. `--otlp-http` and `--otlp-grpc` move them.";
  return panel(
    "Send traces",
    ["They add the calls that production really makes. ", loopback && prose(reach)],
    (http ?? grpc) !== null && tokenStep(settings, "exporter --scope ingest"),
    http !== null &&
      step("Point an OpenTelemetry SDK or Collector at OTLP/HTTP:", variables(http, "http/protobuf")),
    grpc !== null && step("Or at OTLP/gRPC:", variables(grpc, "grpc")),
    step(`Or read a recording, ${place(settings)}:`, `blastline ingest traces FILE ${storeOption(settings)}`),
  );
}

/**
 * @param {Settings} settings
 * @param {string} options
 */
function tokenStep(settings, options) {
  const command = `blastline token create ${options} ${storeOption(settings)}`;
  return (
    settings.needsToken &&
    step(`This needs a token, in place of ${TOKEN}. Make one ${place(settings)}:`, command)
  );
}

/** @param {Settings} settings */
function place({ store_folder: folder }) {
  return folder === null ? "with the server's PostgreSQL URL" : "where the server runs";
}

/**
 * Without it, a command would fill a new store in the folder where it is run.
 * @param {Settings} settings
 */
function storeOption({ store_folder: folder }) {
  return `--db ${folder === null ? "POSTGRES_URL" : quoted(folder)}`;
}

/** @param {string} word For a shell. */
function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * @param {string} text
 * @param {string} command
 */
function step(text, command) {
  const block = h(
    "div",
    { class: "command" },
    h("pre", {}, command),
    copyButton("Copy", () => command),
  );
  return h("div", { class: "step" }, h("p", {}, text), block);
}
