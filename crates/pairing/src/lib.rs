//! Folds span records into calls between operations.
