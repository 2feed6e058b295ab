import { given, play } from "./stage.mjs";

await play(async (page, { open, sees, until }) => {
  const incident = (target) => open(`#/incident?target=${encodeURIComponent(target)}`);
  /** The kinds of node at the tail and the head of each message's arrow. */
  const arrows = () =>
    page.evaluate(() => {
      const kind = (port) => document.querySelector(`[data-port="${port}"]`).dataset.node.split("::")[2];
      const wires = [...document.querySelectorAll("svg .wire")];
      const ends = wires.map((wire) => `${kind(wire.dataset.from)} > ${kind(wire.dataset.to)}`);
      return ends.filter((it) => it.includes("topic")).sort();
    });

  await incident("POST /api/checkout");
  await sees(".suspects .top p", /\(1\.0\.0 to 1\.1\.0, /);
  await sees(".symptoms li", /PriceCart \(catalog\) is where errors begin, in 1 of 9 requests/);
  await sees(".suspects tbody tr:first-child td:first-child", /Spread the discount$/);
  await sees(".suspects tbody tr:first-child .reasons", /logic of Total.*PriceCart, where the errors begin/);
  await sees(".suspects tbody tr:last-child .reasons", /only rewords text in parseCart/);

  await sees(".tiles li", /1entry point hit/);
  await sees(".heading .failed .trace", [given[0]]);
  await until(() => page.locator(".heading .trace").count(), 3);

  await until(() => page.locator('svg [data-node*="::topic"]').count(), 1);
  await until(arrows, ["route > topic", "topic > consumer"]);

  await page.getByLabel("Since").fill("1.0.0");
  await page.keyboard.press("Enter");
  await sees(".suspects .top p", /^3 commits of example-shop, from 1\.0\.0 to the latest/);

  await incident("shop.v1.Catalog/PriceCart");
  await until(arrows, ["route > topic", "topic > consumer"]);
  await incident(await page.locator('svg [data-node*="::consumer"]').getAttribute("data-node"));
  await until(arrows, ["topic > consumer"]);
});
