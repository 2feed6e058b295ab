import { Router } from "express";

import { getProduct, listProducts } from "../catalog.js";

export const products = Router();

products.get("/", async (_request, response) => {
  response.json(await listProducts());
});

products.get("/:sku", async (request, response) => {
  response.json(await getProduct(request.params.sku));
});
