//! What one file says, before any other file is read.
//!
//! Invariant: facts depend only on the file's path, its bytes and the extractor's version.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::code::Code;
use crate::declared::Declarations;
use crate::manifest::Manifest;
use crate::template::Template;
use crate::testing::Setup;
use crate::unseen::Naming;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileFacts {
    /// Relative to the repository, with `/`.
    pub path: String,
    pub language: SmolStr,
    pub lines: u32,
    pub code: Option<Code>,
    pub manifest: Option<Manifest>,
    pub declarations: Declarations,
    pub template: Option<Template>,
    /// A GraphQL document, without its comments and the text of its strings.
    pub queries: Option<String>,
    /// What its strings or settings may name.
    pub namings: Vec<Naming>,
    pub setup: Setup,
    /// Why some of the file could not be read.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub line: u32,
    pub reason: String,
}
