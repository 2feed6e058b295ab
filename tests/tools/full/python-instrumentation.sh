# shellcheck shell=bash
# Libraries for tests/fixtures/instrumented, each with OpenTelemetry's instrumentation of it.
from_pypi aio-pika==9.5.8 boto3==1.45.11 celery==5.7.0 flask==3.1.3 pika==1.5.2 \
  opentelemetry-exporter-otlp==1.45.1 opentelemetry-distro==0.66b1 \
  opentelemetry-instrumentation-{aio-pika,botocore,celery,flask,pika}==0.66b1
