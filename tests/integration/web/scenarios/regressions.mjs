import assert from "node:assert/strict";

import { given, play } from "./stage.mjs";

await play(async (page, { open, sees, until }) => {
  const [now] = given;
  const first = ".regression >> nth=0";

  await open(`#/map?now=${now}`);
  await page.getByRole("navigation").getByRole("link", { name: "Regressions" }).click();
  await sees("h1", ["2 regressions in 1 deployment of the last 2d"]);
  await sees(".regression h2 > :is(a, .alarm)", [
    "GET /items",
    "errors 0% → 100%",
    "POST /pay",
    "errors 0% → 100%",
  ]);
  await sees(
    ".regression .top p",
    /cart 1\.0 → 2\.0, deployed in production 18 minutes ago\. It begins at GET \/items/,
  );
  await sees(`${first} >> tbody tr >> nth=0 >> td >> nth=0`, /^[0-9a-f]{8} Count by <b>weight<\/b>$/);
  await sees(`${first} >> .chart.errors .mark text`, ["cart 2.0"]);

  await page.getByLabel("Window").selectOption("15m");
  await sees("h1", ["No deployment was judged"]);
  await page.getByLabel("Window").selectOption("2h");
  await page.locator(".regression h2").getByRole("link", { name: "POST /pay" }).click();
  await sees("h1", ["web / POST /pay"]);
  await sees("figcaption", /^Calls a minute10,Errors100%,p99 latency3\d ms$/);

  // The deployment is at minute 22 of 40, and the errors are at their top from minute 25.
  const box = (selector) => page.locator(`.chart.errors ${selector}`).first().boundingBox();
  const [area, mark, line] = await Promise.all([box(".rule"), box(".mark line"), box(".line")]);
  assert.ok(Math.abs((mark.x - area.x) / area.width - 22 / 40) < 0.01, JSON.stringify([area, mark]));
  assert.ok(Math.abs(line.width - area.width) < 12 && line.height > 120, JSON.stringify([area, line]));
  await page.mouse.move(mark.x, area.y - 20);
  await sees(
    ".readout",
    /50 calls, 30 failed · version 1\.0 · cart deployed as 2\.0 in production at \d\d:\d\d$/,
  );
  await page.locator(".charts").focus();
  await page.keyboard.press("ArrowLeft");
  await sees(".chart.errors strong", ["0%"]);

  await page.locator("h1").getByRole("link", { name: "web" }).click();
  await page
    .getByRole("row", { name: /GET \/home/ })
    .getByRole("link", { name: "Over time" })
    .click();
  await sees("h1", ["web / GET /home"]);
  await sees(".chart .mark", []);

  await page.setViewportSize({ width: 390, height: 800 });
  await open(`#/regressions?now=${now}`);
  await sees(".regression .chart.rate strong", ["10", "10"]);
  await until(() => page.evaluate(() => document.documentElement.scrollWidth), 390);
});
