//! Language servers and SCIP indexes.
