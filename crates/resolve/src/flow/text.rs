//! Spells out strings: through constants, concatenation, templates and formatting calls.

use blastline_model::code::Expr;
use blastline_model::rules::TextFunction;

use super::{Open, Point, Step, Tracer};
use crate::value::Value;

/// Stands in a spelling for text that is not known.
pub(crate) const HOLE: char = '\0';
const MAX_SPELLINGS: usize = 12;
const MAX_TEXT_BYTES: usize = 2048;

/// One thing that a string may say.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Spelling<'a> {
    pub text: String,
    /// The names of the variables and settings that the start of the text came through.
    pub hints: Vec<&'a str>,
    /// The parameters and loops that it depends on: where each starts in the text, and its name.
    pub opens: Vec<(usize, Open, &'a str)>,
}

impl<'a> Spelling<'a> {
    pub fn of(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    fn hole() -> Vec<Self> {
        vec![Self { text: HOLE.to_string(), ..Self::default() }]
    }

    pub fn is_unknown(&self) -> bool {
        !self.text.is_empty() && self.text.chars().all(|it| it == HOLE)
    }

    pub fn then(&self, next: &Self) -> Self {
        let mut joined = self.clone();
        if joined.text.is_empty() {
            joined.hints.extend(&next.hints);
        }
        joined
            .opens
            .extend(next.opens.iter().map(|&(start, open, name)| (start + self.text.len(), open, name)));
        joined.text.push_str(&next.text);
        joined.text.truncate(joined.text.floor_char_boundary(MAX_TEXT_BYTES));
        joined
    }
}

fn joined<'a>(parts: impl IntoIterator<Item = Vec<Spelling<'a>>>) -> Vec<Spelling<'a>> {
    parts.into_iter().fold(vec![Spelling::default()], |starts, ends| {
        starts.iter().flat_map(|start| ends.iter().map(|end| start.then(end))).take(MAX_SPELLINGS).collect()
    })
}

impl<'a> Tracer<'_, 'a> {
    /// What the string at `point` may say. A parameter or a loop's variable is left as a hole.
    pub fn spell(&mut self, point: &Point) -> Vec<Spelling<'a>> {
        let mut spellings = self.bounded(|this| this.spell_unbounded(point));
        if spellings.is_empty() {
            spellings = Spelling::hole();
        }
        if let Some(name) = self.program.name_of(point.at) {
            spellings.iter_mut().for_each(|spelling| spelling.hints.push(name));
        }
        spellings
    }

    fn spell_unbounded(&mut self, point: &Point) -> Vec<Spelling<'a>> {
        let (program, at) = (self.program, point.at);
        match (program.form(at), self.step(point, true)) {
            (Expr::Text(text), _) => vec![Spelling::of(program.code(at.file).text(text))],
            (Expr::Concat(parts), _) => joined(
                program.items(at.file, parts).map(|part| self.spell(&point.to(part))).collect::<Vec<_>>(),
            ),
            (_, Step::From(points) | Step::Held(_, points)) => self.spell_any(&points),
            (_, Step::Open(open, points)) => {
                // With one possible value there is nothing to choose.
                let mut only = if points.len() == 1 && self.is_constructor(open) {
                    self.spell(&points[0])
                } else {
                    Spelling::hole()
                };
                if only.iter().all(Spelling::is_unknown) {
                    only.iter_mut().for_each(|it| {
                        it.opens.insert(0, (0, open, program.name_of(at).unwrap_or_default()))
                    });
                }
                only
            }
            (Expr::Call { .. } | Expr::New { .. }, _) => self.spell_call(point),
            (Expr::Index { indexes, .. }, _) => program
                .items(at.file, indexes)
                .next()
                .map_or(Vec::new(), |key| self.setting(&point.to(key), None)),
            _ => Vec::new(),
        }
    }

    /// What a constructor is given outlives the call, so its caller is not the one who uses it.
    fn is_constructor(&self, open: Open) -> bool {
        matches!(open, Open::Parameters(def) if self.program.def(def).is(blastline_model::code::Traits::CONSTRUCTOR))
    }

    /// A known value beside an unknown one is its default: the text stands, and so do the other's hints.
    fn spell_any(&mut self, points: &[Point]) -> Vec<Spelling<'a>> {
        let is_null = |this: &Self, point: &Point| this.program.form(point.at) == Expr::Nothing;
        let mut all: Vec<Spelling<'a>> = Vec::new();
        for point in points.iter().take(MAX_SPELLINGS) {
            if !is_null(self, point) {
                all.extend(self.spell(point));
            }
        }
        let (unknown, mut known): (Vec<_>, Vec<_>) = all.into_iter().partition(Spelling::is_unknown);
        if known.iter().all(|it| it.text.is_empty()) && !unknown.is_empty() {
            return unknown.into_iter().take(1).collect();
        }
        known
            .iter_mut()
            .for_each(|it| it.hints.extend(unknown.iter().flat_map(|other| other.hints.iter().copied())));
        known.dedup_by(|left, right| left.text == right.text);
        known.truncate(MAX_SPELLINGS);
        known
    }

    fn setting(&mut self, key: &Point, default: Option<&Point>) -> Vec<Spelling<'a>> {
        let mut values = default
            .map(|default| self.spell(default))
            .filter(|it| it.iter().any(|it| !it.text.is_empty()))
            .unwrap_or_else(Spelling::hole);
        for source in self.sources(key) {
            if let Expr::Text(name) = self.program.form(source.at) {
                values
                    .iter_mut()
                    .for_each(|value| value.hints.insert(0, self.program.code(source.at.file).text(name)));
            }
        }
        values
    }

    fn spell_call(&mut self, call: &Point) -> Vec<Spelling<'a>> {
        let program = self.program;
        let Some((callee, arguments)) = program.invocation(call.at) else { return Vec::new() };
        let arguments: Vec<_> = program.items(call.at.file, arguments).map(|it| call.to(it)).collect();
        let receiver = if let Expr::Member { object, .. } = program.form(callee) {
            Some(call.to(callee.to(object)))
        } else {
            None
        };
        let name = program.name_of(callee).unwrap_or_default();
        let known = program
            .rules(call.at.file)
            .text_functions
            .iter()
            .find(|(names, _)| names.split(' ').any(|it| it == name));
        let on_text =
            receiver.as_ref().is_some_and(|it| matches!(self.evaluator.value(it.at), Value::Object(_)));
        match (known.map(|row| row.1), &arguments[..], receiver) {
            (Some(TextFunction::Format | TextFunction::FormatReceiver), values, Some(template))
                if on_text =>
            {
                self.format(&template, values)
            }
            (Some(TextFunction::Format), [template, values @ ..], _) => self.format(template, values),
            (Some(TextFunction::FormatReceiver), values, Some(template)) => self.format(&template, values),
            (Some(TextFunction::JoinPath), parts, _) => self.join_path(parts),
            (Some(TextFunction::PathThenBase), [path, base], _) => {
                self.join_path(&[base.clone(), path.clone()])
            }
            (Some(TextFunction::Same | TextFunction::PathThenBase), [only, ..], _) => self.spell(only),
            (Some(TextFunction::Same | TextFunction::Receiver), _, Some(receiver)) => self.spell(&receiver),
            (Some(TextFunction::Setting), [key, rest @ ..], _) => self.setting(key, rest.first()),
            (_, [key, ..], _) if matches!(program.form(key.at), Expr::Text(_)) => self.setting(key, None),
            _ => Vec::new(),
        }
    }

    fn join_path(&mut self, parts: &[Point]) -> Vec<Spelling<'a>> {
        let pieces = parts.iter().flat_map(|part| [vec![Spelling::of("/")], self.spell(part)]);
        joined(pieces.skip(1).collect::<Vec<_>>())
    }

    fn format(&mut self, template: &Point, values: &[Point]) -> Vec<Spelling<'a>> {
        let Some(template) = self.spell(template).into_iter().next() else { return Vec::new() };
        let (mut pieces, mut rest, mut next) = (Vec::new(), template.text.as_str(), 0);
        while let Some((start, end)) = placeholder(rest) {
            let label = rest[start..end].trim_matches(['{', '}']).split(':').next().unwrap_or_default();
            let by_name =
                values.iter().find(|it| !label.is_empty() && self.program.name_of(it.at) == Some(label));
            let is_named = rest[start..].starts_with('{') && label.starts_with(char::is_alphabetic);
            let value = if is_named { by_name } else { values.get(label.parse().unwrap_or(next)) };
            pieces.extend([
                vec![Spelling::of(&rest[..start])],
                value.map_or_else(Spelling::hole, |value| self.spell(value)),
            ]);
            (rest, next) = (&rest[end..], next + usize::from(!is_named));
        }
        pieces.push(vec![Spelling::of(rest)]);
        joined(pieces)
    }
}

/// Where the first `%s` or `{..}` starts and ends.
fn placeholder(text: &str) -> Option<(usize, usize)> {
    text.match_indices(['%', '{']).find_map(|(start, opening)| {
        let after = &text[start + 1..];
        let length = match opening {
            "{" => after.find('}')?,
            _ => after
                .find(|it: char| it.is_ascii_alphabetic())
                .filter(|&verb| verb < 4 && after[verb..].starts_with(char::is_lowercase))?,
        };
        Some((start, start + length + 2))
    })
}
