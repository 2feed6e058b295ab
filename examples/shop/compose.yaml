name: shop

# Spans go to a `blastline serve` on the host; see the README.
x-tracing: &tracing
  extra_hosts: ["host.docker.internal:host-gateway"]

services:
  storefront:
    <<: *tracing
    build: storefront
    ports: ["127.0.0.1:8080:8080"]
    environment:
      OTEL_SERVICE_NAME: storefront
      OTEL_EXPORTER_OTLP_ENDPOINT: http://host.docker.internal:4318
      CATALOG_ADDRESS: catalog:50051
      FULFILMENT_URL: http://fulfilment:8000
      NATS_URL: nats://nats:4222
    depends_on: [catalog, fulfilment, nats]

  catalog:
    <<: *tracing
    build: catalog
    environment:
      OTEL_SERVICE_NAME: catalog
      OTEL_EXPORTER_OTLP_PROTOCOL: grpc
      OTEL_EXPORTER_OTLP_ENDPOINT: http://host.docker.internal:4317

  fulfilment:
    <<: *tracing
    build: fulfilment
    environment:
      OTEL_SERVICE_NAME: fulfilment
      OTEL_EXPORTER_OTLP_ENDPOINT: http://host.docker.internal:4318
      NATS_URL: nats://nats:4222
    depends_on: [nats]

  nats:
    image: nats:2
