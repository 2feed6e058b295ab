//! From spans to counted calls.
