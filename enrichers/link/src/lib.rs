//! Joins keys and observations to the nodes that serve them.
