//! What language servers and SCIP indexes have said about sites.
