//! Turns trace bytes into compact span records.
