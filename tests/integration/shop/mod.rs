//! The example system, end to end.
