import { randomUUID } from "node:crypto";

import { Router } from "express";

import { parseCart } from "../cart.js";
import { priceCart } from "../catalog.js";
import { announceOrder } from "../events.js";

export const checkout = Router();

checkout.post("/", async (request, response) => {
  const lines = parseCart(request.body?.lines);
  const { totalCents } = await priceCart(lines);
  const order = { id: randomUUID(), lines, totalCents };
  await announceOrder(order);
  response.status(201).json(order);
});
