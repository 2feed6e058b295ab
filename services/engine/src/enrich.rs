//! Answers from language servers and SCIP indexes.

/// Applies the stored answers to the graph.
pub(crate) fn apply(_analysis: &mut crate::Analysis) {}
