//! One tree for YAML, JSON, TOML and XML, in which every value knows its lines.
//!
//! Invariant: a tree is at most [`MAX_DEPTH`] deep, so readers may recurse. Looking up something
//! absent gives an empty value, so readers need no case for a file of the wrong shape.

mod json;
mod toml;
mod xml;
mod yaml;

use std::ops::{Index, Range};

use blastline_model::Problem;
use blastline_model::graph::Extent;

pub(super) use self::json::parse as json;
pub(super) use self::toml::parse as toml;
pub(super) use self::xml::tree as xml;
pub(super) use self::yaml::parse as yaml;

const MAX_DEPTH: usize = 128;

static ABSENT: Value = Value { first_line: 0, last_line: 0, data: Data::Null };

/// The lines of a map's value start at its key.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Value {
    pub first_line: u32,
    pub last_line: u32,
    pub data: Data,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Data {
    #[default]
    Null,
    /// Any scalar, as written.
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.entries().find(|(name, _)| *name == key).map_or(&ABSENT, |(_, value)| value)
    }
}

impl Value {
    /// True also for a key with nothing after it.
    pub fn exists(&self) -> bool {
        self.first_line > 0
    }

    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.exists() { self } else { other }
    }

    pub fn extent(&self) -> Extent {
        Extent::lines(self.first_line, self.last_line)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn string(&self) -> Option<String> {
        self.text().map(str::to_owned)
    }

    /// A list's items. Anything else counts as a list of itself, as most formats allow.
    pub fn items(&self) -> &[Self] {
        match &self.data {
            Data::Null => &[],
            Data::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::text)
    }

    pub fn strings(&self) -> Vec<String> {
        self.texts().map(str::to_owned).collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let Data::Map(entries) = &self.data { entries.as_slice() } else { &[] };
        entries.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// This value and all inside it, in order, each with its key or that of the list it is in.
    pub fn descendants(&self) -> impl Iterator<Item = (&str, &Self)> {
        let mut pending = vec![("", self)];
        std::iter::from_fn(move || {
            let (key, value) = pending.pop()?;
            match &value.data {
                Data::List(items) => pending.extend(items.iter().rev().map(|item| (key, item))),
                Data::Map(entries) => {
                    pending.extend(entries.iter().rev().map(|(key, it)| (key.as_str(), it)))
                }
                Data::Null | Data::Text(_) => {}
            }
            Some((key, value))
        })
    }
}

/// Turns byte offsets into line numbers.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    pub fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|&line_end| line_end < offset) as u32 + 1
    }

    pub fn spanning(&self, range: Range<usize>) -> (u32, u32) {
        (self.at(range.start), self.at(range.end.saturating_sub(1).max(range.start)))
    }
}

/// The parser's own message is left out, since it may quote a secret.
pub(super) fn syntax_error(format: &str, line: u32) -> Problem {
    Problem { line, reason: format!("{format} syntax error") }
}

fn too_deep(line: u32) -> Problem {
    Problem { line, reason: format!("nested more than {MAX_DEPTH} deep") }
}
