//! Prefixes that are not known until the program runs.
//!
//! While a route is composed, each stands in its path as a *mark*. In the route's name it is a parameter:
//!
//! ```text
//! app.use(config.usersPath, users)     GET /{usersPath}/{id}     and a gap
//! app.use(config.basePath, all)        GET /{id}                 a base path is empty unless it is set
//! ```
//!
//! Invariant: two routes whose marks and handlers differ never get one name.

use blastline_model::code::Expr;
use blastline_model::graph::{GapCause, UnitIndex};
use blastline_resolve::program::{At, Def};
use rustc_hash::FxHashMap;

use super::Route;
use crate::flow::{HOLE, Point, Spelling};
use crate::format::{Arg, Model, rewritten};
use crate::matcher::calls::Call;
use crate::matcher::{Matcher, paths};

/// A mark is a place in [`Unknowns::all`], between two of these.
const MARK: char = '\u{1}';
/// What deployments call the path at which a whole application is served.
const BASE_PATHS: &[&str] = &[
    "basepath",
    "baseurl",
    "baseuri",
    "urlbase",
    "contextpath",
    "rootpath",
    "rooturl",
    "siteroot",
    "scriptname",
    "subpath",
    "suburl",
    "applicationroot",
];
const MAX_NAMESAKES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::matcher) enum Part {
    /// Of a route's own path only the start can be a prefix. What else is unknown is a parameter.
    Path,
    Prefix,
}

struct Unknown {
    name: String,
    /// Whether it may well be empty, and so is shown only to tell two routes apart.
    is_optional: bool,
    is_gap: bool,
}

/// A unit, a method and a path.
type RouteName = (Option<UnitIndex>, String, String);

#[derive(Default)]
pub(in crate::matcher) struct Unknowns {
    all: Vec<Unknown>,
    by_site: FxHashMap<[At; 2], usize>,
    /// For each name that is given out, the marked path and the handlers that have it.
    taken: FxHashMap<RouteName, (String, Vec<Def>)>,
}

impl Unknowns {
    fn mark(&mut self, site: [At; 2], unknown: Unknown) -> String {
        let place = *self.by_site.entry(site).or_insert(self.all.len());
        self.all.extend((place == self.all.len()).then_some(unknown));
        format!("{MARK}{place}{MARK}")
    }

    /// The mark of a prefix that something is sure to have or, if it is optional, likely to.
    pub fn missing(&mut self, at: At, name: &str, is_optional: bool) -> String {
        let name = name.chars().filter(|it| it.is_alphanumeric() || *it == '_').collect();
        self.mark([at; 2], Unknown { name, is_optional, is_gap: true })
    }

    fn at(&self, mark: &str) -> Option<&Unknown> {
        self.all.get(mark.parse::<usize>().ok()?)
    }

    /// The first attempt leaves out what is optional. Those after the second are numbered.
    fn spelled(&self, marked: &str, attempt: usize) -> String {
        let number = if attempt > 1 { attempt.to_string() } else { String::new() };
        let pieces = marked.split(MARK).enumerate().map(|(place, piece)| match self.at(piece) {
            _ if place % 2 == 0 => piece.to_owned(),
            Some(it) if attempt > 0 || !it.is_optional => format!("{{{}{number}}}", it.name),
            _ => String::new(),
        });
        paths::join("", &pieces.collect::<String>())
    }

    /// The path by which a route is named. Routes with no mark must be named first.
    pub fn name(&mut self, unit: Option<UnitIndex>, method: &str, marked: &str, handlers: &[Def]) -> String {
        let mut path = String::new();
        for attempt in 0..if is_marked(marked) { MAX_NAMESAKES } else { 1 } {
            path = self.spelled(marked, attempt);
            let holder = self.taken.entry((unit, method.to_owned(), path.clone()));
            let holder = holder.or_insert_with(|| (marked.to_owned(), handlers.to_vec()));
            if holder.0 == marked || holder.1 == handlers {
                break;
            }
        }
        path
    }
}

pub(in crate::matcher) fn is_marked(path: &str) -> bool {
    path.contains(MARK)
}

pub(in crate::matcher) fn unmarked(path: &str) -> String {
    path.split(MARK).step_by(2).collect()
}

impl<'a> Matcher<'_, 'a> {
    /// The paths or prefixes that `arg` may be, in the shared shape and with their marks.
    pub(in crate::matcher) fn route_patterns<'r>(
        &mut self,
        call: &Call,
        arg: impl Into<Option<&'r Arg>>,
        model: &Model,
        part: Part,
    ) -> Vec<String> {
        let points = self.pick(call, arg);
        self.patterns_at(&points, call, model, part)
    }

    pub(in crate::matcher) fn patterns_at(
        &mut self,
        points: &[Point],
        call: &Call,
        model: &Model,
        part: Part,
    ) -> Vec<String> {
        let texts = self.texts_at(points, Some(call.users()));
        texts.iter().map(|text| self.marked(text, call, points, model, part)).collect()
    }

    /// Shapes a pattern that `call` takes at `points`.
    pub(super) fn marked(
        &mut self,
        spelling: &Spelling<'_>,
        call: &Call,
        points: &[Point],
        model: &Model,
        part: Part,
    ) -> String {
        let text = rewritten(&spelling.text, &model.routing.rewrite);
        let Some((before, after)) =
            text.split_once(HOLE).filter(|it| it.0.is_empty() || part == Part::Prefix)
        else {
            return paths::template(&text);
        };
        let is_word = |it: &&str| it.chars().all(|it| it.is_alphanumeric() || it == '_');
        let names = || spelling.hints.iter().copied().filter(is_word);
        let is_base = |name: &str| {
            let name = name.replace('_', "").to_ascii_lowercase();
            BASE_PATHS.iter().any(|it| name.ends_with(it))
        };
        let is_optional = before.is_empty()
            && (names().any(is_base) || points.first().is_some_and(|it| self.may_start_empty(it)));
        let name = names().rev().max_by_key(|it| it.len()).filter(|it| !it.is_empty()).unwrap_or("prefix");
        let unknown = Unknown { name: name.to_owned(), is_optional, is_gap: !is_optional };
        let mark = self.routers.unknowns.mark(call.users(), unknown);
        paths::template(&format!("{before}{mark}{}", after.trim_start_matches(HOLE)))
    }

    /// Whether the code gives the start of a string a default that is empty.
    fn may_start_empty(&mut self, point: &Point) -> bool {
        let (program, mut pending) = (self.program, vec![point.clone()]);
        let is_empty = |at: At| matches!(program.literal(at), Some("" | "/"));
        for _ in 0..16 {
            let Some(point) = pending.pop() else { break };
            for source in self.tracer.sources(&point) {
                let parts = |list| program.items(source.at.file, list);
                match program.form(source.at) {
                    Expr::Concat(list) => pending.extend(parts(list).next().map(|it| source.to(it))),
                    Expr::Call { arguments, .. } if arguments.len == 2 => {
                        pending.extend(parts(arguments).next_back().map(|it| source.to(it)));
                    }
                    _ if is_empty(source.at) => return true,
                    _ => {}
                }
            }
        }
        false
    }

    /// Says, beside a route, which of its prefixes are not known.
    pub(in crate::matcher) fn note_unknown_prefixes(&mut self, route: &Route, marked: &str) {
        let unknowns = marked.split(MARK).skip(1).step_by(2).filter_map(|it| self.routers.unknowns.at(it));
        let names: Vec<_> = unknowns.filter(|it| it.is_gap).map(|it| it.name.clone()).collect();
        for name in names {
            self.gap(route.call, GapCause::Route, &format!("the prefix `{name}` of some routes"));
        }
    }
}
