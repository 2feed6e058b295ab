import assert from "node:assert/strict";
import { play } from "./stage.mjs";

await play(async (page, { open, sees, texts, until, forgive }) => {
  const stops = ".path .stop > :first-child";
  const names = ".list tbody .plain";
  const links = (selector) => page.locator(selector).evaluateAll((all) => all.map((link) => link.href));

  await open("#/radius");
  await page.locator("main").getByRole("combobox").fill("bulkdisc");
  await page.getByRole("option", { name: /^function bulkDiscount/ }).click();
  await sees("h1", /^bulkDiscount reaches 2 endpoints in 2 services/);
  await sees(".card .head .name", ["catalog", "storefront", "topics", "fulfilment"]);
  await sees(stops, ["bulkDiscount", "Total", "PriceCart", "Catalog/PriceCart", "POST /api/checkout"]);
  const [picture, table] = await Promise.all(
    [".viewer", ".list"].map((it) => page.locator(it).boundingBox()),
  );
  assert.ok(table.x >= picture.x + picture.width, "the table stands beside the picture");

  // Each hop has its evidence, and links by the templates.
  const hops = await texts(".hop");
  assert.match(hops[0], /^called byinferred from code, 0.70pricing.go:15$/);
  assert.match(hops[3], /^called byseen in traces, 0.7028 calls/);
  assert.equal(
    (await links(".hop a.place"))[0],
    "https://git.example/example-shop/blob/HEAD/catalog/pricing/pricing.go#L15",
  );
  assert.match((await links(".hop a.trace"))[0], /^https:\/\/traces.example\/trace\/[0-9a-f]{32}$/);

  // Choosing in the picture follows another path, and the URL keeps it, with the table's order.
  await page.locator(".card", { hasText: "fulfilment" }).locator(".row").click();
  await sees(stops, /POST \/api\/checkout,orders.placed,orders.placed$/);
  await page.getByRole("button", { name: "Hops" }).click();
  await sees(names, ["POST /api/checkout", "Catalog/PriceCart"]);
  await page.getByRole("button", { name: /^By message/ }).click();
  await sees(names, ["orders.placed", "orders.placed"]);
  const state = () => Promise.all([stops, names, ".row.lit .name", "tr[aria-current]"].map(texts));
  const before = await state();
  assert.equal(before[2].length, 7);
  await page.getByRole("button", { name: "Copy link" }).click();
  await sees("header button", /Copied/);
  await open(await page.evaluate(() => navigator.clipboard.readText()));
  assert.deepEqual(await state(), before);

  // A test is in the table only, until it is chosen.
  await page.getByRole("button", { name: /^Tests/ }).click();
  await page.getByRole("button", { name: "TestLargerLinesCostLessApiece" }).click();
  await sees(".row[aria-current] .name", /^TestLarger/);
  await page.reload();
  await sees(".row[aria-current] .name", /^TestLarger/);

  await page.getByRole("slider").fill("0.8");
  await sees("h1", /^bulkDiscount reaches nothing/);
  await page.goBack();
  await sees("h1", /2 endpoints/);

  await page
    .locator("header")
    .getByRole("combobox", { name: /Search/ })
    .fill("storefr");
  await page.getByRole("option", { name: /^service storefront/ }).click();
  await sees("h1", /^An outage of storefront reaches/);
  await page.getByRole("button", { name: "Needs" }).click();
  await sees("h1", /^storefront needs/);

  forgive(404);
  await open("#/radius?target=bulkDiscont");
  await page.getByRole("link", { name: "bulkDiscount" }).click();
  await until(() => page.title(), /^bulkDiscount reaches/);
});
