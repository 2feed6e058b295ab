//! What a language must supply, and the toolkit that it is written against. No I/O.
//!
//! Start from [`Language`]. Nothing here names one: each has a folder in `languages/`.

pub mod contracts;
mod grammar;
mod lowering;
pub mod parsing;
pub mod repairs;
mod syntax;
pub mod tokens;

use std::sync::OnceLock;

use blastline_model::code::Code;
use blastline_model::rules::Rules;
use tree_sitter_language::LanguageFn;

pub use self::grammar::{Form, FunctionParts, Grammar, Part, Pattern, Rows};
pub use self::lowering::{Bind, Exprs, Lowering, unquoted};
pub use self::repairs::Repair;
pub use self::syntax::Node;
use self::tokens::TokenRules;

pub struct Language {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub parser: LanguageFn,
    /// What each kind of node means. Of a kind that has no row, only the children are read.
    pub forms: Rows<Form>,
    /// The same, for the left side of a declaration or assignment.
    pub patterns: Rows<Pattern>,
    pub function: FunctionParts,
    /// Binary operators and compound assignments, and the hook of the left operand that each one calls.
    pub operators: &'static [(&'static str, &'static str)],
    /// Whether a local is seen throughout its scope, and not only after its declaration.
    pub hoists: bool,
    /// Keywords, operators and node kinds that each add a path through a function.
    pub branches: &'static str,
    /// Whether a string at the start of a body documents it.
    pub docstrings: bool,
    pub repair: Repair,
    pub is_test: fn(path: &str) -> bool,
    /// How names resolve, and how tests are found and run.
    pub rules: &'static Rules,
    /// Its standard types, declared in the language itself. See [`prelude!`].
    pub prelude: fn() -> &'static Code,
    /// Which edits change what a file means.
    pub tokens: &'static TokenRules,
    /// Always `OnceLock::new()`: the tables above, indexed on first use.
    pub indexed: OnceLock<Grammar>,
}

impl Language {
    pub fn grammar(&'static self) -> &'static Grammar {
        self.indexed.get_or_init(|| Grammar::new(self.parser, self.forms, self.patterns, self.branches))
    }
}

/// A function that gives a language's prelude, lowered on first use.
#[macro_export]
macro_rules! prelude {
    ($language:expr, $text:expr) => {
        || {
            static CODE: std::sync::OnceLock<blastline_model::code::Code> = std::sync::OnceLock::new();
            CODE.get_or_init(|| {
                let mut problems = Vec::new();
                let code = $language.lower("", $text, &mut problems).unwrap_or_default();
                debug_assert_eq!(problems, [], "in the prelude of {}", $language.name);
                code
            })
        }
    };
}
