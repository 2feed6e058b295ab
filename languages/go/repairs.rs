//! Valid Go that the grammar misreads.

use std::ops::Range;

const MAX_ARGUMENT_BYTES: usize = 200;

/// The grammar's `new` takes only a type. A pointer to a value stands for the value, so the word can go.
pub(super) fn repair(text: &str, _: &[Range<usize>]) -> String {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
    let mut repaired = text.to_owned();
    for (at, word) in text.match_indices("new(") {
        let rest = &text[at + word.len()..];
        let is_call = !text[..at].ends_with(is_in_name) && !text[..at].ends_with("func ");
        if is_call && !is_type(&rest[..rest.floor_char_boundary(MAX_ARGUMENT_BYTES)]) {
            repaired.replace_range(at..at + "new".len(), "   ");
        }
    }
    repaired
}

/// Whether the argument that `rest` starts with can be read as a type.
fn is_type(rest: &str) -> bool {
    let rest = rest.trim_start().trim_start_matches('*');
    let argument = &rest[..rest.find(')').unwrap_or(rest.len())];
    let is_in_type = |it: char| it.is_alphanumeric() || "_.*[], ".contains(it);
    let has_body = ["struct", "interface", "func("].iter().any(|word| argument.contains(word));
    let is_indexed = argument.split('[').skip(1).any(|it| it.starts_with(|it: char| it.is_ascii_digit()));
    has_body
        || argument.chars().all(is_in_type)
            && !argument.starts_with(|it: char| it.is_ascii_digit())
            && !argument.contains(" * ")
            && (!is_indexed || argument.starts_with('['))
}
