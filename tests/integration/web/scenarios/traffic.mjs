// The shop, whose spans name no environment, among services whose traffic is awkward.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { CONSUMER, DAY, MINUTE, PRODUCER, Spans, command, json } from "./backstage.mjs";
import { play } from "./stage.mjs";

const spans = new Spans();
const times = (many, each) => Array.from({ length: many }, (_, at) => each(at));
const environment = "production";

times(5, () => {
  const parent = spans.serve("billing", "POST /invoices", { environment });
  spans.message("billing", PRODUCER, "audit", { parent, failing: true });
  spans.message("billing", CONSUMER, "refunds", { environment });
});
times(3, (at) => {
  const parent = spans.serve("billing", "POST /reminders", { environment });
  const sent = spans.message("billing", PRODUCER, "mail", { parent, failing: at > 0 });
  if (at === 0) spans.message("mailer", CONSUMER, "mail", { parent: sent });
});
times(13, (at) => {
  const parent = spans.ask("proxy", "web", "GET /", {
    parent: spans.serve("proxy", "GET /", { environment }),
  });
  if (at < 10) spans.serve("web", "GET /", { parent });
});
// One call in 256 was kept of the first, and the second has been watched for days.
times(4, (at) => spans.serve("sampled", "GET /", { environment, state: "ot=th:ff", failing: at === 0 }));
times(49, (at) => spans.serve("steady", "GET /", { environment, age: (at * DAY) / 24 }));
times(3, (at) => spans.serve("nightly", "GET /", { environment, age: (at + 0.5) * DAY }));
times(30, (at) => spans.serve("stopped", "GET /", { environment, age: (20 + at / 60) * MINUTE }));
writeFileSync("../spans.json", spans.take());
command("ingest", "traces", "../spans.json");

await play(async (page, { check, open, rows, sees, texts, until, forgive }) => {
  const connection = async (from, to) =>
    (await rows("connections")).find((it) => it.From.startsWith(from) && it.To.startsWith(to));

  await check("a topic with one end, or whose sends fail, is shown with its errors", async () => {
    for (const view of ["#/map", "#/service?name=billing"]) {
      await open(view);
      const [audit, refunds] = [await connection("billing", "audit"), await connection("refunds", "billing")];
      assert.deepEqual([audit.To, audit.Errors], ["audittopic, no known consumer", "100% 5 failed"]);
      assert.deepEqual([refunds.From, refunds.Calls], ["refundstopic, no known producer", "5"]);
      assert.equal((await connection("billing", "mailtopic, sends fail")).Errors, "67% 2 failed");
      const cards = await texts(".card.faint .name");
      assert.deepEqual(cards.sort(), ["audit", "mail", "refunds"]);
      assert.match(String(await texts(".wire.failing .label")), /5 calls\s+▲ 100%/);
    }
    for (const text of [command("services"), command("operations", "billing")]) {
      assert.match(text, /billing +-> audit +5 calls +100% errors .*no known consumer/);
      assert.match(text, /billing +<- refunds +5 calls .*no known producer/);
    }
    await page.locator(".head", { hasText: "audit" }).click();
    await sees("h1", /^audit reaches/);
  });

  await check("calls are the command's figure, with the unanswered beside it", async () => {
    assert.match(command("services"), /proxy +-> web +10 calls .*3 unanswered/);
    await open("#/map");
    assert.equal((await connection("proxy", "web")).Calls, "10 3 unanswered");
    const [wire] = await page.locator(".wire", { hasText: "proxy to web" }).allTextContents();
    assert.match(wire, /10 calls, 3 unanswered, 0 errors.*10 calls/s);
  });

  await check("calls have one unit and sort by what is shown, and errors have counts", async () => {
    await open("#/map");
    const services = await rows("services");
    const calls = services.map((it) => Number(it.Calls.replace(/[~,]/g, "")));
    assert.deepEqual(
      calls,
      calls.toSorted((a, b) => b - a),
    );
    assert.ok(calls.every(Number.isInteger), String(calls));
    assert.deepEqual(
      [services[0].Service, services[0].Calls, services[0].Errors],
      ["sampled", "~1,024", "25% 1 failed"],
    );
    const steady = services.find((it) => it.Service === "steady");
    assert.equal(steady.Calls, "49");
    assert.match(command("operations", "steady"), new RegExp(` ${steady["Per day"]} calls/day`));
  });

  await check("a sender that stopped is marked, and one that is always rare is not", async () => {
    await open("#/ingestion");
    const states = Object.fromEntries((await rows("senders")).map((it) => [it.Service, it.State]));
    assert.match(states.stopped, /^silent for 2\d minutes/);
    assert.equal(states.nightly, "no code found");
    const silent = json("status").traces.silent.map((it) => it.name);
    assert.ok(silent.includes("stopped") && !silent.includes("nightly"), String(silent));
    await open("#/service?name=stopped");
    await sees(".lead .tag", /^silent for/);
  });

  await check("drift in one environment does not judge services that name none", async () => {
    await open("#/drift?env=production");
    assert.deepEqual(await rows("unused"), []);
    const unjudged = (await rows("unjudged")).filter((it) => /no environment/.test(it.Why));
    assert.deepEqual(
      unjudged.map((it) => it.Service),
      ["catalog", "fulfilment", "storefront"],
    );
    assert.match(
      command("drift", "--env", "production"),
      /name no environment: catalog, fulfilment and storefront/,
    );
  });

  await check("a link to the past says so, and leads back", async () => {
    const yesterday = new Date(Date.now() - DAY);
    await open(`#/service?name=steady&env=production&now=${yesterday.toISOString()}`);
    await sees(".past strong", new RegExp(`^As of ${yesterday.getUTCDate()} \\w+ \\d{4}, .* UTC$`));
    assert.match(await page.title(), /not live/);
    await page.getByRole("link", { name: "Back to now" }).click();
    await sees(".past", []);
    assert.equal(new URL(page.url()).hash, "#/service?name=steady&env=production");
  });

  await check("a new environment appears, and a service that it lacks says where it is", async () => {
    await open("#/service?name=billing");
    spans.serve("canary", "GET /", { environment: "staging" });
    await spans.send();
    await sees('[aria-label="Environment"] option', ["All environments", "production", "staging"]);
    forgive(404);
    await page.getByLabel("Environment").selectOption("staging");
    await sees(".problem h1, .problem p", [
      "Not in staging",
      "billing has sent no spans in staging, only in production",
    ]);
    assert.throws(() => command("impact", "--service", "billing", "--env", "staging"), /only in production/);
    await page.getByRole("link", { name: "Show it in production" }).click();
    await sees("h1", ["Map / billing"]);
  });

  await check("the logo keeps the environment", async () => {
    await open("#/drift?env=production&window=7d");
    await page.getByRole("link", { name: "Blastline" }).click();
    await until(() => new URL(page.url()).hash, "#/map?env=production&window=7d");
  });

  await check("a bad window or time is explained, with a way on", async () => {
    forgive(400);
    for (const [fields, reason, way] of [
      ["window=soon", /^soon is no window; expected a length/, "Use the default window"],
      ["now=noon", /^now must be a time such as/, "Back to now"],
    ]) {
      await open(`#/map?${fields}`);
      await sees(".problem p", reason);
      await page.getByRole("link", { name: way }).click();
      await sees("h1", /services$/);
    }
  });
});
