//! The commands and routes that answer questions.
