//! Ranking, witness paths and reports.
