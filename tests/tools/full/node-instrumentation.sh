# shellcheck shell=bash
# Libraries for tests/fixtures/instrumented.
from_npm amqplib@2.4.4 @opentelemetry/instrumentation-amqplib@0.70.0 @opentelemetry/sdk-trace-node@2.12.2 \
  @opentelemetry/exporter-trace-otlp-proto@0.223.3
