// A new server that has `--db` and a token: filling it, what it refuses, and signing out.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Spans, command, receivers, shell } from "./backstage.mjs";
import { given, play, server } from "./stage.mjs";

const [token, replica] = given;

await play(async (page, { check, open, rows, sees, texts, until, forgive }) => {
  const spans = new Spans();
  let exporter;

  forgive(401);
  await page.goto(`${server}/login`);
  await page.getByLabel(/token/).fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "This store is empty" }).waitFor();

  await check("the empty page's steps fill this server's store", async () => {
    const steps = await texts(".command pre");
    const step = (pattern, secret) => steps.find((it) => pattern.test(it)).replace("YOUR_TOKEN", secret);
    shell(step(/blastline index/, shell(step(/--scope write/)).trim()));
    await page.getByRole("link", { name: "Coverage" }).click();
    await sees("h1", /^How much of repo/);

    exporter = shell(step(/--scope ingest/)).trim();
    const print = 'echo "$OTEL_EXPORTER_OTLP_ENDPOINT $OTEL_EXPORTER_OTLP_HEADERS"';
    const [endpoint, header] = shell(`${step(/http\/protobuf/, exporter)}\n${print}`)
      .trim()
      .split(" ");
    spans.serve("live", "GET /");
    await spans.send(endpoint, Object.fromEntries([decodeURIComponent(header).split("=")]));

    spans.serve("recorded", "GET /");
    writeFileSync("../recording.json", spans.take());
    shell(step(/ingest traces/).replace("FILE", "../recording.json"));
    await page.getByRole("link", { name: "Ingestion" }).click();
    await sees('table[aria-label="senders"] tbody a', /live.*recorded/);
  });

  await check("refused exports are counted by cause, without a reload", async () => {
    await open("#/ingestion");
    await sees(".tiles", /0exports refused/);
    const post = async ({
      path = "/v1/traces",
      secret = exporter,
      type = "application/json",
      body = "{}",
    }) => {
      const headers = {
        authorization: `Bearer ${secret}`,
        "content-type": type,
        "user-agent": "Exporter/1.0",
      };
      return (await fetch(receivers.http + path, { method: "POST", headers, body })).status;
    };
    const faults = [{ body: "{" }, { secret: "wrong" }, { secret: token }, { path: "/traces" }];
    faults.push({ body: " ".repeat(100_001) }, { type: "text/plain" }, { type: "text/xml" });
    assert.deepEqual(await Promise.all(faults.map(post)), [400, 401, 403, 404, 413, 415, 415]);

    await sees(".tiles", /7exports refused/);
    const refusals = await rows("refusals");
    assert.deepEqual(refusals.map((it) => `${it.Cause}: ${it.Exports}`).sort(), [
      "forbidden: 1",
      "too large: 1",
      "unauthenticated: 1",
      "unreadable: 1",
      "unsupported format: 2",
      "wrong path: 1",
    ]);
    const forbidden = refusals.find((it) => it.Cause === "forbidden");
    assert.match(forbidden["Latest reason"], /lacks the scope ingest/);
    assert.equal(forbidden["Latest sender"], "127.0.0.1, Exporter/1.0");
    assert.match(command("status"), /unsupported_format +http +2 /);
  });

  await check("/login leads to the page when signed in", async () => {
    await open("/login");
    assert.equal(page.url(), `${server}/`);
  });

  await check("signing out ends the session on every replica", async () => {
    await open("");
    const [{ name, value }] = await page.context().cookies();
    const reads = (origin) =>
      fetch(`${origin}/api/v1/status`, { headers: { cookie: `${name}=${value}` } }).then((it) => it.status);
    await until(() => Promise.all([server, replica].map(reads)), [200, 200]);
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel(/token/).waitFor();
    assert.deepEqual(await Promise.all([server, replica].map(reads)), [401, 401]);
  });
});
