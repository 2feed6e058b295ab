//! Answers from language servers and SCIP indexes.
