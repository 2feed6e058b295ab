//! The HTTP API and the OTLP receivers.
