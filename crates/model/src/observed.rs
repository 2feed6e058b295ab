//! What traces and logs have shown, apart from any code graph.
