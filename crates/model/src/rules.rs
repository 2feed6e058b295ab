//! How languages and frameworks differ, as data that the resolver reads.

pub struct Catalog {}
