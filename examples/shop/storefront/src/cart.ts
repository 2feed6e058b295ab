import { Refusal } from "./errors.js";
import type { CartLine } from "./gen/shop/v1/catalog.js";

/** Checks a cart sent by a browser, and merges its lines for the same product. */
export function parseCart(lines: unknown): CartLine[] {
  if (!Array.isArray(lines) || lines.length === 0) {
    throw new Refusal(400, "the cart is empty");
  }
  const quantities = new Map<string, number>();
  for (const line of lines) {
    if (typeof line?.sku !== "string" || !Number.isInteger(line.quantity) || line.quantity < 1) {
      throw new Refusal(400, "each line needs a sku and a positive quantity");
    }
    quantities.set(line.sku, (quantities.get(line.sku) ?? 0) + line.quantity);
  }
  return Array.from(quantities, ([sku, quantity]) => ({ sku, quantity }));
}
