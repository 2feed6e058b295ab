"""The application: `uvicorn fulfilment.main:app`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from fulfilment.api import router
from fulfilment.consumer import consume_orders

tracing = TracerProvider()
tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(tracing)


@asynccontextmanager
async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
    async with consume_orders():
        yield
    tracing.shutdown()


app = FastAPI(title="fulfilment", lifespan=lifespan)
app.include_router(router)
FastAPIInstrumentor.instrument_app(app, exclude_spans=["receive", "send"])
