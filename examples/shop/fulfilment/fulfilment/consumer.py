"""Turns each placed order into a shipment."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import nats
from nats.aio.msg import Msg
from opentelemetry import propagate, trace

from fulfilment.shipments import warehouse

ORDERS_PLACED = "orders.placed"

tracer = trace.get_tracer("fulfilment")


async def on_order_placed(message: Msg) -> None:
    with tracer.start_as_current_span(
        f"process {message.subject}",
        context=propagate.extract(message.headers or {}),
        kind=trace.SpanKind.CONSUMER,
        attributes={
            "messaging.system": "nats",
            "messaging.operation.type": "process",
            "messaging.destination.name": message.subject,
        },
    ):
        order = json.loads(message.data)
        warehouse.ship(order["id"], order["totalCents"])


@asynccontextmanager
async def consume_orders() -> AsyncIterator[None]:
    connection = await nats.connect(os.environ.get("NATS_URL", "nats://127.0.0.1:4222"))
    await connection.subscribe(ORDERS_PLACED, queue="fulfilment", cb=on_order_placed)
    await connection.flush()
    yield
    await connection.drain()
