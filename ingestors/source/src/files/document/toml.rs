//! TOML.

use blastline_model::Problem;
use toml::de::{DeTable, DeValue};

use super::{Data, Lines, MAX_DEPTH, Value, syntax_error};

pub(in crate::files) fn parse(text: &str, problems: &mut Vec<Problem>) -> Value {
    let lines = Lines::of(text);
    let (root, errors) = DeTable::parse_recoverable(text);
    if let Some(error) = errors.first() {
        problems.push(syntax_error("TOML", error.span().map_or(1, |span| lines.at(span.start))));
    }
    convert(&DeValue::Table(root.into_inner()), (1, 1), 0, &lines)
}

fn convert(value: &DeValue<'_>, (first_line, last_line): (u32, u32), depth: usize, lines: &Lines) -> Value {
    let data = match value {
        _ if depth >= MAX_DEPTH => Data::Null,
        DeValue::String(text) => Data::Text(text.to_string()),
        DeValue::Boolean(flag) => Data::Text(flag.to_string()),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Datetime(_) => Data::Null,
        DeValue::Array(items) => {
            let items =
                items.iter().map(|it| convert(it.get_ref(), lines.spanning(it.span()), depth + 1, lines));
            Data::List(items.collect())
        }
        DeValue::Table(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_by_key(|(key, _)| key.span().start);
            let entries = entries.into_iter().map(|(key, value)| {
                let span = (lines.at(key.span().start), lines.spanning(value.span()).1);
                (key.get_ref().to_string(), convert(value.get_ref(), span, depth + 1, lines))
            });
            Data::Map(entries.collect())
        }
    };
    // A table's own span is only its header.
    let mut value = Value { first_line, last_line: last_line.max(first_line), data };
    let inner = value.entries().map(|(_, it)| it).chain(value.items());
    value.last_line = inner.map(|it| it.last_line).fold(value.last_line, u32::max);
    value
}
