// The shop beside a second repository: searching, pasting a diff, and reading the answer on a phone.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { command, json, shell } from "./backstage.mjs";
import { play } from "./stage.mjs";

const views = Array.from(
  { length: 60 },
  (_, at) => `@app.get("/reports/quarterly_summary_${at}")\ndef view${at}():\n    return ship()\n`,
);
const PORTAL = {
  Dockerfile: "FROM python\n",
  "app.py": `import os
from flask import Flask, render_template
app = Flask(__name__)
def ship():
    return os.environ["CARRIER"]
@app.before_request
def check_login(): ...
@app.get("/")
def home():
    return render_template("home.html")
${views.join("")}`,
  "templates/home.html": "<h1>{{ order.carrier_label }}</h1>\n",
  "orders.py": "class Order:\n    def carrier_label(self): ...\n",
};
mkdirSync("../portal/templates", { recursive: true });
Object.entries(PORTAL).forEach(([path, text]) => writeFileSync(`../portal/${path}`, text));
/** Makes a folder a repository of one commit, and gives its id. */
function commitAll(folder) {
  const git = `git -C ${folder} -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false`;
  return shell(`${git} init -q && ${git} add . && ${git} commit -qm Start && ${git} rev-parse HEAD`).trim();
}
const [commit] = ["../portal", "."].map(commitAll);
command("index", "../portal");

function adding(path) {
  return `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1,2 @@\n+def track():\n+    return 1\n`;
}

/** What a reader would trip over in the tables, as the browser lays them out. */
function flaws() {
  const found = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  for (const table of document.querySelectorAll(".rows")) {
    if (table.scrollWidth > table.clientWidth) found.push(`${table.firstChild.ariaLabel} does not fit`);
    const texts = document.createTreeWalker(table, NodeFilter.SHOW_TEXT);
    for (let text; (text = texts.nextNode());) {
      for (const { 0: word, index } of text.data.matchAll(/[A-Za-z]+|[\d,]+/g)) {
        const range = new Range();
        range.setStart(text, index);
        range.setEnd(text, index + word.length);
        if (new Set([...range.getClientRects()].map((it) => it.top)).size > 1)
          found.push(`${word} is broken`);
      }
    }
  }
  return found;
}

await play(async (page, { check, open, rows, sees, texts, until, forgive }) => {
  const box = page.locator("header").getByRole("combobox", { name: /Search/ });
  async function search(text) {
    await open("#/drift");
    await box.fill(text);
    await page.keyboard.press("Enter");
  }
  async function paste(diff) {
    await open("#/radius");
    await page.getByRole("textbox", { name: "A unified diff" }).fill(diff);
    await page.getByRole("button", { name: "Show its radius" }).click();
  }

  await check("Enter in the search opens what the command line resolves", async () => {
    for (const target of [
      "Warehouse.ship",
      "catalog/pricing/pricing.go",
      "/api/products/mug",
      "catalog/pricing",
    ]) {
      await search(target);
      const [title] = command("impact", target).split("\n");
      await until(async () => String(await texts("h1")).toLowerCase(), title.toLowerCase());
    }
    assert.equal(
      json("search", "/api/products/mug").items[0].id,
      json("impact", "/api/products/mug").changed[0].id,
    );
    forgive(404);
    await search("/api/nothing/here");
    await sees("h1", ["Not found"]);
  });

  await check("namesakes can be told apart", async () => {
    await open("#/drift");
    await box.fill("ship");
    await sees(
      '[role="option"]',
      /^which one\?ship.*shipportal:app.py:4,methodWarehouse.shipexample-shop:fulfilment\S+:23,/,
    );
    forgive(409);
    await page.keyboard.press("Enter");
    await page.getByRole("link", { name: /^Warehouse.ship method in example-shop/ }).click();
    await sees("h1", /^ship reaches 1 endpoint/);
  });

  await check("a search that fails says why", async () => {
    forgive(400);
    await open("#/radius?env=nowhere");
    await box.fill("ship");
    await sees("header .search [role=alert]", /^The search failed: unknown environment nowhere/);
  });

  await check("a diff that adds a file finds its repository, or lets the reader choose", async () => {
    await paste(adding("fulfilment/fulfilment/tracking.py"));
    await sees("h1", /track.* reaches/);
    assert.equal(await page.getByLabel("Repository").inputValue(), "example-shop");
    forgive(409);
    await paste(adding("tracking.py"));
    await page.getByRole("link", { name: "portal" }).click();
    await sees(".risk li", /judged without its source/);
    assert.deepEqual(
      (await rows("files")).map((it) => `${it.File} ${it.Change}`),
      ["tracking.py added"],
    );
    assert.equal(await page.getByLabel("Repository").inputValue(), "portal");
  });

  await check("a link to an older commit says so", async () => {
    await open(`#/radius?target=home&at=portal:${commit}`);
    await sees(".past strong", [`As of commit portal:${commit.slice(0, 12)}`]);
  });

  await check("the heading and the tab count the same endpoints", async () => {
    for (const question of ["target=bulkDiscount", "target=Catalog/PriceCart", "service=catalog"]) {
      await open(`#/radius?${question}`);
      const [, many] = /(\d+) endpoints? in/.exec(await texts("h1"));
      assert.equal((await texts(".tabs button"))[0], `Endpoints ${many}`);
    }
  });

  await check("a run of slider steps is one step back", async () => {
    await open("#/radius?target=bulkDiscount");
    const start = page.url();
    await page.getByRole("slider").focus();
    for (const least of ["0.05", "0.1", "0.15"]) {
      await page.keyboard.press("ArrowRight");
      await until(() => page.url(), `${start}&min_confidence=${least}`);
      await page.waitForSelector('main[aria-busy="false"]');
    }
    await page.goBack();
    assert.equal(page.url(), start);
  });

  await check("wrappers, templates and assumed edges are shown as such, with their rules", async () => {
    await open("#/radius?target=check_login");
    await sees(".hop", /^wraps/);
    await open("#/radius?target=templates/home.html");
    await sees(".stop", /^home.htmltemplate/);
    await sees(".hop", /^rendered by.*rule \S+: renders/);
    await open("#/radius?target=carrier_label&list=code");
    assert.equal((await rows("code"))[0].Name, "home.htmltemplateassumed");
    await sees(".hop.assumed", /rule templates: a member of that name/);
    await sees(".legend li", /assumed/);
  });

  await check("a chosen row's evidence comes into view, on a desk and on a phone", async () => {
    for (const [width, height] of [
      [1440, 900],
      [390, 760],
    ]) {
      await page.setViewportSize({ width, height });
      await open("#/radius?target=portal:app.py:5");
      await page.getByRole("button", { name: /^Show \d+ more/ }).click();
      for (const row of [
        page.locator(".list tbody .plain").last(),
        page.locator(".list tbody .plain").nth(30),
      ]) {
        const name = await row.textContent();
        await row.click();
        await sees(".row[aria-current] title", new RegExp(`^${name} `));
        const heading = page.getByRole("heading", { name: `Why ${name} is reached` });
        const isInView = async () => {
          const { y } = await heading.boundingBox();
          return y >= 0 && y < height - 100;
        };
        await until(isInView, true);
      }
    }
  });

  await check("tables fit, and break no word or number", async () => {
    for (const width of [390, 1150]) {
      await page.setViewportSize({ width, height: 760 });
      for (const view of [
        "map",
        "service?name=storefront",
        "radius?target=bulkDiscount",
        "drift",
        "coverage",
        "ingestion",
      ]) {
        await open(`#/${view}`);
        await until(() => page.evaluate(flaws), []);
      }
    }
  });
});
