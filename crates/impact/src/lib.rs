//! Ranking, witness paths and reports. No I/O.

pub mod words;
