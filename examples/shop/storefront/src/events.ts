import { connect, headers, type NatsConnection } from "@nats-io/transport-node";
import { context, propagation, SpanKind, trace } from "@opentelemetry/api";

import type { CartLine } from "./gen/shop/v1/catalog.js";

export interface Order {
  id: string;
  lines: CartLine[];
  totalCents: number;
}

const ORDERS_PLACED = "orders.placed";

const tracer = trace.getTracer("storefront");
let nats: NatsConnection;

export async function connectEvents(servers: string): Promise<void> {
  nats = await connect({ servers });
}

export function closeEvents(): Promise<void> {
  return nats.drain();
}

/** Tells the rest of the shop about an order. The trace travels in the message's headers. */
export function announceOrder(order: Order): Promise<void> {
  const attributes = {
    "messaging.system": "nats",
    "messaging.operation.type": "send",
    "messaging.destination.name": ORDERS_PLACED,
  };
  return tracer.startActiveSpan(`send ${ORDERS_PLACED}`, { kind: SpanKind.PRODUCER, attributes }, async (span) => {
    try {
      const carrier = headers();
      propagation.inject(context.active(), carrier, { set: (to, key, value) => to.set(key, value) });
      nats.publish(ORDERS_PLACED, JSON.stringify(order), { headers: carrier });
      await nats.flush();
    } finally {
      span.end();
    }
  });
}
