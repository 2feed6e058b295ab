//! Asks language servers what syntax could not settle.
