// No step here uses the pointer.

import assert from "node:assert/strict";
import { play } from "./stage.mjs";

await play(async (page, { open, sees, texts, until }) => {
  const { keyboard } = page;
  const focused = () =>
    page.evaluate(() => (document.activeElement.ariaLabel ?? document.activeElement.textContent).trim());
  async function tabTo(name, key = "Tab") {
    for (let presses = 0; presses < 80; presses++) {
      await keyboard.press(key);
      if (name.test(await focused())) return;
    }
    assert.fail(`${key} never reaches ${name}`);
  }

  await open("");
  await sees("h1", ["3 services"]);
  await tabTo(/^Skip/);
  await keyboard.press("Enter");
  await keyboard.press("Tab");
  assert.match(await focused(), /^catalog/);
  await keyboard.press("ArrowLeft");
  await keyboard.press("Enter");
  await sees("h1", ["Map / storefront"]);

  await keyboard.press("/");
  await keyboard.type("bulkDisc");
  await sees('[role="option"][aria-selected="true"]', /^functionbulkDiscount/);
  await keyboard.press("ArrowUp");
  await sees('[role="option"][aria-selected="true"]', /^as typed/);
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await sees("h1", /^bulkDiscount reaches/);

  // The slider keeps the focus though the view is built again.
  await tabTo(/^Least confidence/);
  await keyboard.press("End");
  await sees("h1", /reaches nothing/);
  await keyboard.press("Home");
  await sees("h1", /reaches 2 endpoints/);

  await tabTo(/^catalog/);
  await keyboard.press("ArrowDown");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await sees(".why h2", ["Why Total is reached"]);
  const width = () => page.locator(".canvas > svg").getAttribute("width").then(Number);
  const fitted = await width();
  await keyboard.press("+");
  assert.ok((await width()) > fitted);

  await tabTo(/^Name$/);
  await keyboard.press("Enter");
  await keyboard.press("Enter");
  assert.equal((await texts(".list tbody .plain")).at(-1), "Catalog/PriceCart");
  await tabTo(/^POST \/api\/checkout$/);
  await keyboard.press("Enter");
  await sees(".why h2", ["Why POST /api/checkout is reached"]);
  assert.equal(await focused(), "POST /api/checkout");

  // The theme follows the system until it is chosen, and the choice is kept.
  const isDark = () =>
    page.evaluate(() => getComputedStyle(document.querySelector(".frame")).fill.match(/\d+/)[0] < 128);
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  await until(isDark, true);
  await tabTo(/^Theme: auto/, "Shift+Tab");
  await keyboard.press("Enter");
  await open(page.url());
  assert.equal(await isDark(), false);

  for (const [view, figures] of [
    [/^Drift$/, /endpoints? that no one calls/],
    [/^Coverage$/, /\d+%of references resolved/],
    [/^Ingestion$/, /[1-9][\d,]*spans accepted.*3 of 3services send spans/],
  ]) {
    await tabTo(view);
    await keyboard.press("Enter");
    await sees(".tiles", figures);
  }
});
