//! Reads SCIP indexes, one document at a time.
