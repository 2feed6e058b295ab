//! Spells out strings: through constants, concatenation, templates and formatting calls.

use blastline_model::code::{Expr, Traits};
use blastline_model::secrets;
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::value::Value;

use super::{BackStep, Open, Origin, Point, Tracer};
use crate::format::TextFunction;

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

    pub(super) fn hole() -> Vec<Self> {
        vec![Self { text: HOLE.to_string(), ..Self::default() }]
    }

    pub fn is_unknown(&self) -> bool {
        !self.text.is_empty() && self.text.chars().all(|it| it == HOLE)
    }

    pub fn then(&self, next: &Self) -> Self {
        let mut joined = self.clone();
        if joined.text.is_empty() || joined.text.ends_with("://") {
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

pub(super) fn joined<'a>(parts: impl IntoIterator<Item = Vec<Spelling<'a>>>) -> Vec<Spelling<'a>> {
    parts.into_iter().fold(vec![Spelling::default()], |starts, ends| {
        starts.iter().flat_map(|start| ends.iter().map(|end| start.then(end))).take(MAX_SPELLINGS).collect()
    })
}

impl<'a> Tracer<'_, 'a> {
    /// What the string at `point` may say. What varies between the runs of the code at `users` is left
    /// as a hole: the parameters of the functions around it, and its loops' variables.
    pub fn spell_for(&mut self, point: &Point, users: Option<[At; 2]>) -> Vec<Spelling<'a>> {
        let outer = std::mem::replace(&mut self.users, users);
        let spellings = self.spell(point);
        self.users = outer;
        spellings
    }

    fn spell(&mut self, point: &Point) -> Vec<Spelling<'a>> {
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
        let code = program.code(at.file);
        if let Some(annotation) = self.annotated_parameter(at) {
            return self.spell(&annotation.into());
        }
        if let Some(parts) = self.joined_parts(point) {
            return self.join_path(&parts);
        }
        // A function of strings that may fail gives its result first.
        if let Expr::Nth { tuple, place: 0 } = program.form(at)
            && program.invocation(at.to(tuple)).is_some()
            && matches!(self.text_function(at.to(tuple)), Some(TextFunction::Same | TextFunction::JoinPath))
        {
            return self.spell(&point.to(at.to(tuple)));
        }
        match (program.form(at), self.step(point, true)) {
            (Expr::Text(text), _) => self.expand(at.file, code.text(text)),
            (Expr::Concat(parts), _) => joined(
                program
                    .items(at.file, parts)
                    .map(|part| self.sparing(|this| this.spell(&point.to(part))))
                    .collect::<Vec<_>>(),
            ),
            // Of a pair in a map, a loop's other variable is the key.
            (Expr::Implicit { name, .. }, BackStep::From(items))
                if code.text(name) != program.rules(at.file).builtins.element =>
            {
                items
                    .iter()
                    .filter(|it| matches!(program.form(it.at), Expr::Entry { .. }))
                    .filter_map(|it| program.name_of(it.at))
                    .map(Spelling::of)
                    .collect()
            }
            (_, BackStep::From(points)) => self.spell_any(&points),
            (_, BackStep::Held(def, points)) => self.spell_held(def, points),
            (_, BackStep::Open(open, _)) if self.users.is_some_and(|users| self.is_open_for(open, users)) => {
                vec![Spelling {
                    opens: vec![(0, open, program.name_of(at).unwrap_or_default())],
                    ..Spelling::of("\0")
                }]
            }
            (_, BackStep::Open(_, mut points)) => {
                points.retain(|it| !program.source(it.at.file).code.is_test || code.is_test);
                self.spell_any(&points)
            }
            (Expr::Call { .. } | Expr::New { .. }, _) => self.spell_call(point),
            (Expr::Member { .. }, _) if self.text_function(at) == Some(TextFunction::Empty) => {
                vec![Spelling::default()]
            }
            (Expr::Member { object, .. }, _) if self.text_function(at) == Some(TextFunction::Receiver) => {
                self.spell(&point.to(at.to(object)))
            }
            (Expr::Index { object, indexes }, _) => {
                let (section, key) =
                    (self.section(&point.to(at.to(object))), program.items(at.file, indexes).next());
                key.map_or(Vec::new(), |key| self.setting(&section, &point.to(key), None))
            }
            // A function that stands where a string may gives that string.
            (Expr::Definition(def), _) => {
                self.spell_any(&program.values(at.def(def)).map(|it| point.to(it)).collect::<Vec<_>>())
            }
            (Expr::Member { .. }, _) => self.spell_member(at),
            _ => Vec::new(),
        }
    }

    /// What is stored outlives the call that stored it, so it is whatever any caller gave.
    fn spell_held(&mut self, holder: Def, mut points: Vec<Point>) -> Vec<Spelling<'a>> {
        let bound = self.spell_bound(holder);
        if !bound.is_empty() {
            return bound;
        }
        let decorators = self.program.def(holder).decorators.iter().map(|&it| holder.at(it));
        points.extend(
            decorators.filter(|&it| self.text_function(it) == Some(TextFunction::Setting)).map(Point::from),
        );
        let outer = self.users.take();
        let spellings = self.spell_any(&points);
        self.users = outer;
        spellings
    }

    /// What the call or member at `at` does with strings, if that is known.
    pub fn text_function(&self, at: At) -> Option<TextFunction> {
        let name = self.program.name_of(self.program.head_of(at))?;
        self.rules.text_function(self.program, at.file, name)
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
        for (spelling, other) in known.iter_mut().zip(unknown.first().into_iter().cycle()) {
            spelling.hints.extend(&other.hints);
            spelling.opens.extend(&other.opens);
        }
        known.dedup_by(|left, right| left.text == right.text);
        known.truncate(MAX_SPELLINGS);
        known
    }

    fn setting(&mut self, section: &str, key: &Point, default: Option<&Point>) -> Vec<Spelling<'a>> {
        let mut values = default
            .map(|default| self.spell(default))
            .filter(|it| it.iter().any(|it| !it.text.is_empty()))
            .unwrap_or_else(Spelling::hole);
        for source in self.sources(key) {
            let Expr::Text(name) = self.program.form(source.at) else { continue };
            let name = self.program.code(source.at.file).text(name);
            if name.contains("${") {
                return self.expand(source.at.file, name);
            }
            // A lone word in lower case is as likely the key of any map.
            if name.contains(|it: char| !it.is_lowercase()) {
                let mut given = self.spell_setting(key.at.file, &format!("{section}{name}"), true);
                given.iter_mut().for_each(|value| value.hints.extend(name.split(['.', ':'])));
                if !given.is_empty() {
                    return given;
                }
            }
            values.iter_mut().for_each(|value| _ = value.hints.splice(0..0, hints_in(name)));
        }
        values
    }

    fn spell_call(&mut self, call: &Point) -> Vec<Spelling<'a>> {
        let program = self.program;
        let Some((callee, arguments)) = program.invocation(call.at) else { return Vec::new() };
        let arguments: Vec<_> = program.items(call.at.file, arguments).map(|it| call.to(it)).collect();
        let receiver = receiver(program, callee).map(|it| call.to(it));
        let operands = |this: &mut Self| {
            receiver.iter().filter(|it| !this.is_namespace(it)).chain(&arguments).cloned().collect::<Vec<_>>()
        };
        match (self.text_function(call.at), &arguments[..], &receiver) {
            (Some(TextFunction::Format), ..) => operands(self)
                .split_first()
                .map_or(Vec::new(), |(template, values)| self.format(template, values)),
            (Some(TextFunction::JoinPath), ..) => {
                let operands = operands(self);
                self.join_path(&operands)
            }
            (Some(TextFunction::Concat), ..) => {
                let items: Vec<_> = operands(self).iter().flat_map(|it| self.items_or_self(it)).collect();
                joined(items.iter().map(|it| self.spell(it)).collect::<Vec<_>>())
            }
            (Some(TextFunction::PathThenBase), [path, base], _) => {
                self.join_path(&[base.clone(), path.clone()])
            }
            (Some(TextFunction::HostAndPath), ..) => {
                let [host, path] = ["Host", "Path"]
                    .map(|field| self.entry(call, field).map_or_else(Spelling::hole, |it| self.spell(&it)));
                joined([vec![Spelling::of("http://")], host, vec![Spelling::of("/")], path])
            }
            (Some(TextFunction::Same | TextFunction::PathThenBase), [only, ..], _) => self.spell(only),
            (Some(TextFunction::OrElse), [default, ..], Some(receiver)) => {
                self.spell_any(&[receiver.clone(), default.clone()])
            }
            (Some(TextFunction::Same | TextFunction::Receiver), _, Some(receiver)) => self.spell(receiver),
            (function, [key, rest @ ..], _)
                if function == Some(TextFunction::Setting)
                    || matches!(program.form(key.at), Expr::Text(_)) =>
            {
                let section = receiver.as_ref().map(|it| self.section(it)).unwrap_or_default();
                self.setting(&section, key, rest.first().filter(|_| function == Some(TextFunction::Setting)))
            }
            _ => Vec::new(),
        }
    }

    /// The arguments of one of the repository's functions that joins any number of parts into a URL. Its
    /// body is a loop, which cannot be followed, so its name must say so.
    fn joined_parts(&mut self, call: &Point) -> Option<Vec<Point>> {
        let program = self.program;
        let (callee, arguments) = program.invocation(call.at)?;
        let name = program.name_of(callee)?.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if !has(&["join", "combine"]) || !has(&["url", "uri", "path"]) {
            return None;
        }
        let function = self.evaluator.meanings(callee).first()?.def()?;
        let is_own = program.def(function).is(Traits::VARIADIC) && !program.source(function.file).is_prelude;
        is_own.then(|| program.items(call.at.file, arguments).map(|it| call.to(it)).collect())
    }

    /// Whether a receiver only says where a function is, as a package or a type does.
    fn is_namespace(&mut self, receiver: &Point) -> bool {
        let is_name =
            matches!(self.program.form(receiver.at), Expr::Name(_) | Expr::Import(_) | Expr::Builtin(_));
        let is_path = is_name
            || matches!(self.program.form(receiver.at), Expr::Member { .. })
                && matches!(self.evaluator.value(receiver.at), Value::Outside(_) | Value::Type(_));
        is_path
            && self
                .trace(receiver, false)
                .iter()
                .all(|it| !matches!(it, Origin::Expr(source) if source != receiver))
    }

    fn join_path(&mut self, parts: &[Point]) -> Vec<Spelling<'a>> {
        let mut pieces = Vec::new();
        for part in parts {
            let items = self.items_or_self(part);
            pieces.extend(items.iter().map(|item| self.spell(item)));
        }
        pieces.retain(|piece| piece.iter().any(|it| it.text != "/"));
        joined(pieces.into_iter().flat_map(|piece| [vec![Spelling::of("/")], piece]).skip(1))
    }

    fn format(&mut self, template: &Point, values: &[Point]) -> Vec<Spelling<'a>> {
        let Some(template) = self.spell(template).into_iter().next() else { return Vec::new() };
        let start = Spelling { hints: template.hints.clone(), ..Spelling::default() };
        let starts = Vec::from_iter(template.text.starts_with(HOLE).then(|| vec![start]));
        let (mut pieces, mut rest, mut next) = (starts, template.text.as_str(), 0);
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

/// The parts of the key by which a value is looked up. An address in its place may hold a password, so it
/// gives only the first name of its host.
fn hints_in(key: &str) -> Vec<&str> {
    if !key.contains("://") && !key.contains('@') {
        return key.split(['.', ':']).collect();
    }
    let name = secrets::host_in(key).and_then(|host| host.split('.').next()).filter(|it| !it.is_empty());
    let with_slashes = |name: &str| key.find(&format!("//{name}")).map(|at| &key[at..at + 2 + name.len()]);
    Vec::from_iter(name.map(|name| with_slashes(name).unwrap_or(name)))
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
