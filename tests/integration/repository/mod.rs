//! Which files are read, and what manifests and infrastructure add.
