// What every scenario needs: a browser, a page that is watched for errors, and ways to read it.
//
// usage: node SCENARIO.mjs TOOLS SERVER [ARGUMENT...]

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";

const [tools, origin, ...rest] = process.argv.slice(2);
const { chromium } = createRequire(`${tools}/playwright/`)("playwright-core");

const DEADLINE_MS = Number(process.env.STAGE_DEADLINE_MS ?? 120_000);
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export const server = origin;
export const given = rest;

export async function play(scenario) {
  const browser = await chromium.launch({
    executablePath: `${tools}/bin/chromium`,
    args: FLAGS,
    timeout: DEADLINE_MS,
  });
  const [problems, forgiven] = [[], []];
  try {
    const context = await browser.newContext({
      viewport: { width: 1440, height: 900 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    context.setDefaultTimeout(DEADLINE_MS);
    const page = await context.newPage();
    page.on("console", (message) => {
      const isForgiven = forgiven.some((it) => message.text().includes(it));
      if (["error", "warning"].includes(message.type()) && !isForgiven) problems.push(message.text());
    });
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on(
      "request",
      (request) => new URL(request.url()).origin === origin || problems.push(`a request to ${request.url()}`),
    );
    await scenario(page, helpers(page, forgiven, problems));
    assert.ok(problems.length === 0, "the scenario met problems");
    console.log("done");
  } catch (failure) {
    console.error(problems.join("\n"));
    throw failure;
  } finally {
    await browser.close();
  }
}

function helpers(page, forgiven, problems) {
  const texts = (selector) => page.locator(selector).allTextContents();

  /** Waits until what `read` gives is `expected`, or matches it. */
  async function until(read, expected) {
    const holds = (value) =>
      expected instanceof RegExp ? expected.test(value) : isDeepStrictEqual(value, expected);
    for (const deadline = Date.now() + DEADLINE_MS; !holds(await read()); await page.waitForTimeout(40)) {
      if (Date.now() > deadline)
        assert.fail(`at ${page.url()}, expected ${expected} but found ${JSON.stringify(await read())}`);
    }
  }

  return {
    texts,
    until,
    sees: (selector, expected) => until(() => texts(selector), expected),

    /** Loads the page afresh, as a pasted link does. */
    async open(url) {
      await page.goto("about:blank");
      await page.goto(new URL(url, `${origin}/`).href);
      await page.waitForSelector('main[aria-busy="false"]');
    },

    /** Runs one of a scenario's checks. If it fails, the later ones still run. */
    check: (name, steps) => steps().catch((failure) => problems.push(`${name}: ${failure.stack}`)),

    /** The rows of the table with this name, each as its cells by their column's title. */
    rows: (name) =>
      page
        .locator(`table[aria-label="${name}"] tbody tr`)
        .evaluateAll((all) =>
          all.map((row) =>
            Object.fromEntries([...row.cells].map((cell) => [cell.dataset.title, cell.textContent])),
          ),
        ),

    /** Chromium logs every answer with a failing status. This forgives one status from now on. */
    forgive: (status) => forgiven.push(`status of ${status}`),
  };
}
