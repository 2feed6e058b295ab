//! The JSON that every front end gives.
