//! The methods of standard traits that Rust's syntax calls.

use blastline_model::hooks::{Conversion, Hooks, Made};
use blastline_model::rules::Words;

pub(super) const DISPLAY: &str = "Display::fmt";

pub(super) const HOOKS: Hooks = Hooks {
    release: "Drop::drop",
    advance: "next",
    conversions: &[
        Conversion { written: "_ok", runs: "from", makes: Made::Failure },
        Conversion { written: "into", runs: "from", makes: Made::Value },
        Conversion { written: "try_into", runs: "try_from", makes: Made::Success },
        Conversion { written: "parse", runs: "from_str", makes: Made::Success },
        Conversion { written: "collect", runs: "from_iter", makes: Made::Value },
        Conversion { written: "sum", runs: "sum", makes: Made::Value },
        Conversion { written: "default", runs: "default", makes: Made::Value },
    ],
    failure: "_err",
    unwrapping: Words("unwrap* expect ok map_err context with_context ok_or*"),
    ..Hooks::NONE
};

pub(super) const OPERATORS: &[(&str, &str)] = &[
    ("+", "add"),
    ("-", "sub"),
    ("*", "mul"),
    ("/", "div"),
    ("%", "rem"),
    ("&", "bitand"),
    ("|", "bitor"),
    ("^", "bitxor"),
    ("<<", "shl"),
    (">>", "shr"),
    ("==", "eq"),
    ("!=", "eq"),
    ("<", "partial_cmp"),
    (">", "partial_cmp"),
    ("<=", "partial_cmp"),
    (">=", "partial_cmp"),
    ("+=", "add_assign"),
    ("-=", "sub_assign"),
    ("*=", "mul_assign"),
    ("/=", "div_assign"),
    ("&=", "bitand_assign"),
    ("|=", "bitor_assign"),
];

/// The trait behind a hole of a format string, from what follows its colon.
pub(super) fn formatter(hole: &str) -> &'static str {
    match hole.split_once(':').and_then(|it| it.1.chars().next_back()) {
        Some('?') => "Debug::fmt",
        Some('x') => "LowerHex::fmt",
        Some('X') => "UpperHex::fmt",
        Some('b') => "Binary::fmt",
        _ => DISPLAY,
    }
}
