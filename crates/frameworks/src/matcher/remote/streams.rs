//! Streams, which a consumer names together with where in each to read from.

use blastline_model::code::Expr;
use blastline_model::graph::GapCause;
use blastline_resolve::program::At;

use crate::flow::{Point, Spelling};
use crate::format::Arg;
use crate::matcher::Matcher;
use crate::matcher::brokers::Destination;
use crate::matcher::calls::Call;
use crate::matcher::messaging::name_in;

/// Where in a stream to read from, which is given beside its name.
fn is_position(text: &str) -> bool {
    matches!(text, ">" | "$" | "0" | "0-0")
}

impl<'a> Matcher<'_, 'a> {
    /// Several streams are read by a table from their names to positions.
    pub(in crate::matcher) fn keys_of_records(&mut self, points: &[Point]) -> Vec<Spelling<'a>> {
        let program = self.program;
        let records = points.iter().flat_map(|it| self.tracer.sources(it)).filter_map(|it| {
            if let Expr::Record(entries) = program.form(it.at) {
                Some(program.items(it.at.file, entries))
            } else {
                None
            }
        });
        let holds_position = |entry: At| {
            matches!(program.form(entry), Expr::Entry { value, .. }
            if program.literal(entry.to(value)).is_some_and(is_position))
        };
        records
            .flatten()
            .filter(|&it| holds_position(it))
            .filter_map(|it| program.name_of(it))
            .map(Spelling::of)
            .collect()
    }

    /// The names among a command's arguments that follow a word: as many positions come after them.
    pub(in crate::matcher) fn names_after(&mut self, call: &Call, arg: &Arg, word: &str) -> Vec<Destination> {
        let points = self.pick(call, arg);
        let mut texts: Vec<_> = points.chunks(1).map(|it| self.texts_at(it, None)).collect();
        let Some(start) = texts.iter().position(|it| it.iter().any(|it| it.text.eq_ignore_ascii_case(word)))
        else {
            return Vec::new();
        };
        let rest = texts.split_off(start + 1);
        let names = rest[..rest.len().div_ceil(2)].iter().flatten().filter_map(|it| name_in(it, ""));
        let names: Vec<_> = names.map(Destination::Named).collect();
        if names.is_empty() {
            self.gap(call.point.at, GapCause::Destination, "a stream's name");
        }
        names
    }

    /// Leaves out the positions that are listed beside streams. A lone `>` is a pattern for every subject.
    pub(in crate::matcher) fn without_positions(mut destinations: Vec<Destination>) -> Vec<Destination> {
        if destinations.len() > 1 {
            destinations.retain(|it| !matches!(it, Destination::Named(name) if is_position(name)));
        }
        destinations
    }
}
