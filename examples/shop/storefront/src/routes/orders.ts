import { Router } from "express";

const FULFILMENT_URL = process.env.FULFILMENT_URL ?? "http://127.0.0.1:8000";

export const orders = Router();

orders.get("/:id/shipment", async (request, response) => {
  const shipment = await fetch(`${FULFILMENT_URL}/shipments/${encodeURIComponent(request.params.id)}`);
  response.status(shipment.status).json(await shipment.json());
});
