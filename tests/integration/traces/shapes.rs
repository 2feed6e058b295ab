//! The shapes that real spans come in, and what each counts for.

mod callers;
mod naming;
mod requests;
mod traffic;
