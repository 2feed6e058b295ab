import assert from "node:assert/strict";
import { test } from "node:test";

import { parseCart } from "./cart.js";

test("lines for one product are merged", () => {
  const cart = parseCart([
    { sku: "mug", quantity: 1 },
    { sku: "mug", quantity: 2 },
  ]);
  assert.deepEqual(cart, [{ sku: "mug", quantity: 3 }]);
});

test("an empty cart is refused", () => {
  assert.throws(() => parseCart([]), /empty/);
});
