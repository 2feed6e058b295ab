//! Ties tests to the routes that they ask for, where no client's rule does.
//!
//! ```text
//! send(app, "/carts/7")          spells a route's path: an edge, whatever `send` is
//! get(url_for("cart"))           names a route: an edge
//! get(url_for(kind + "-list"))   an *open* request, for the routes whose names fit
//! get(page.next)                 an open request, for any route
//! ```
//!
//! An open request is no edge, so it changes no blast radius. Only the choice of tests reads it.

mod commands;
mod names;
mod spelled;

use std::collections::BTreeMap;

use blastline_model::code::Expr;
use blastline_model::testing::{Lines, OpenRequest};
use blastline_model::{EdgeKind, Key, Need};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Matcher;
use super::calls::Call;
use super::routes::Route;
use crate::flow::{HOLE, Point};
use crate::format::actions::testing::{RouteName, TestingAction};
use crate::format::{Action, Arg, Rule};

/// How many expressions are searched for where a URL was made.
const MAX_SOURCES: usize = 32;

/// A route that tests may ask for.
struct Offer {
    method: String,
    path: String,
    call: At,
    handler: Option<Def>,
    class: Option<Def>,
}

impl Offer {
    fn key(&self) -> Key {
        Key::Http { method: self.method.clone(), path: self.path.clone() }
    }
}

/// Some code of a test, which asks for the route of a name.
struct Lookup<'a> {
    asker: At,
    call: Call,
    name: &'a Arg,
    by_handler: bool,
}

/// A test's request that a client's rule has read.
struct Understood {
    asker: At,
    methods: Vec<String>,
    url: String,
}

#[derive(Default)]
pub(super) struct Testing<'a> {
    offers: Vec<Offer>,
    /// The calls that name routes.
    namings: FxHashMap<At, (Call, &'a RouteName)>,
    lookups: Vec<Lookup<'a>>,
    /// The strings of tests that may be paths.
    strings: Vec<At>,
    understood: Vec<Understood>,
    /// The requests for unknown URLs, each with whether a parameter or a spread collection holds the URL.
    blind: Vec<(At, bool)>,
    commands: commands::Commands<'a>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_testing(&mut self, call: &Call, rule: &'a Rule, action: &'a TestingAction) {
        let at = call.point.at;
        match action {
            TestingAction::RouteName(rule) => _ = self.testing.namings.insert(at, (call.clone(), &**rule)),
            TestingAction::RunsCommand { name } => {
                self.testing.commands.runs.push((call.clone(), name, rule))
            }
            _ if !self.serves_tests(at) => {}
            TestingAction::UrlFor { name, by_handler } => {
                for call in self.instances_for(call, &[Some(name)]) {
                    let asker = Some(call.outermost()).filter(|&it| self.serves_tests(it)).unwrap_or(at);
                    self.testing.lookups.push(Lookup { asker, call, name, by_handler: *by_handler });
                }
            }
            TestingAction::AnyRequest { when } => {
                if when.is_none() || !self.pick(call, when).is_empty() {
                    self.testing.blind.push((at, false));
                }
            }
        }
    }

    /// Whether code is a test's, or that of a class which is kept apart for tests to derive from.
    pub(super) fn serves_tests(&self, at: At) -> bool {
        let program = self.program;
        let has_test_heir = |def: Def| program.hierarchy.subtypes(def).iter().any(|&it| program.is_test(it));
        self.is_test(at)
            || program.source(at.file).path.contains("test") && program.around(at).any(has_test_heir)
    }

    pub(super) fn offer_to_tests(&mut self, route: &Route, method: &str, path: &str) {
        if !self.is_test(route.call) {
            self.testing.offers.push(Offer {
                method: method.to_owned(),
                path: path.to_owned(),
                call: route.call,
                handler: route.handlers.last().copied(),
                class: route.class,
            });
        }
    }

    pub(super) fn understood_request(&mut self, call: &Call, url: &Arg, methods: &[String], text: &str) {
        if self.serves_tests(call.outermost()) {
            self.testing.understood.push(Understood {
                asker: call.outermost(),
                methods: methods.to_vec(),
                url: text.to_owned(),
            });
            if text.starts_with(HOLE) {
                self.look_up_sources(call, url);
            }
        }
    }

    /// A test's request whose path is not known.
    pub(super) fn open_request(&mut self, call: &Call, url: &Arg, is_parameter: bool) {
        if !self.look_up_sources(call, url) {
            let (program, at) = (self.program, call.point.at);
            let mut arguments =
                program.invocation(at).into_iter().flat_map(|it| program.items(at.file, it.1));
            let is_spread = arguments.any(|it| matches!(program.form(it), Expr::Spread(_)));
            self.testing.blind.push((call.outermost(), is_parameter || is_spread));
        }
    }

    /// Notes the names of routes that a request's URL was made from. True if it was made in no other way.
    fn look_up_sources(&mut self, request: &Call, url: &Arg) -> bool {
        let (program, mut pending) = (self.program, self.pick(request, url));
        let (before, mut is_all) = (self.testing.lookups.len(), true);
        for _ in 0..MAX_SOURCES {
            let Some(point) = pending.pop() else { break };
            for source in self.tracer.sources(&point) {
                if let Expr::Concat(parts) = program.form(source.at) {
                    pending.extend(self.start_of(&source, program.items(source.at.file, parts)));
                    continue;
                }
                let call = Call::at(program, source);
                let rule = call.as_ref().and_then(|call| {
                    self.action(call, |it| match it {
                        Action::Testing(TestingAction::UrlFor { name, by_handler }) => {
                            Some((name, *by_handler))
                        }
                        _ => None,
                    })
                });
                match call.zip(rule) {
                    Some((call, (name, by_handler))) => self.testing.lookups.push(Lookup {
                        asker: request.outermost(),
                        call,
                        name,
                        by_handler,
                    }),
                    None => is_all = false,
                }
            }
        }
        is_all && pending.is_empty() && self.testing.lookups.len() > before
    }

    /// The first part of a string that is not empty.
    fn start_of(&self, whole: &Point, mut parts: impl Iterator<Item = At>) -> Option<Point> {
        let is_empty = |at: At| matches!(self.program.form(at), Expr::Text(it) if self.program.code(at.file).text(it).is_empty());
        parts.find(|&it| !is_empty(it)).map(|it| whole.to(it))
    }

    pub(super) fn finish_tests(&mut self) {
        let Testing { offers, namings, lookups, strings, understood, mut blind, commands } =
            std::mem::take(&mut self.testing);
        self.tie_commands(&commands);
        if offers.is_empty() {
            return;
        }
        let mut asked = Asked::default();
        self.ask_by_path(&offers, &strings, &understood, &mut asked);
        self.ask_by_name(&offers, &namings, &lookups, &mut asked);

        // A test that is given its URL has the paths among its own decorators, or in a table beside it.
        let program = self.program;
        let askers = asked.sure.iter().map(|it| it.0).chain(lookups.iter().map(|it| it.asker));
        let spelling: FxHashSet<_> = askers.map(|it| Holder::around(program, it)).collect();
        blind.retain(|&(at, is_given)| !(is_given && spelling.contains(&Holder::around(program, at))));
        asked.open.entry(None).or_default().extend(blind.into_iter().map(|it| it.0));

        let mut made = FxHashSet::default();
        for (at, place) in asked.sure {
            let Offer { method, path, .. } = &offers[place];
            if made.insert((Holder::around(program, at), method, path)) {
                self.leave(at, EdgeKind::Requests, Need::from(offers[place].key()));
            }
        }
        for (routes, askers) in asked.open.into_iter().filter(|it| !it.1.is_empty()) {
            let askers = self.lines(askers.iter().map(|&at| (at.file, self.line_in_holder(at))));
            let among = routes.map(|it| {
                it.iter().map(|&it| OpenRequest::number_of(&offers[it].key().to_string())).collect()
            });
            self.wiring.open_requests.push(OpenRequest { askers, among });
        }
    }

    /// One line stands for all of a definition's, so that few are stored.
    fn line_in_holder(&self, at: At) -> u32 {
        let named = self.program.around(at).map(|it| self.program.def(it)).find(|it| it.kind.is_callable());
        named.map_or(self.program.expression(at).at.line, |it| it.extent.first_line)
    }

    fn lines(&self, places: impl Iterator<Item = (u32, u32)>) -> Lines {
        let mut lines = Lines::new();
        for (file, line) in places {
            lines.entry(self.program.source(file).path.to_owned()).or_default().insert(line);
        }
        lines
    }
}

/// What tests ask for. A route is a place among the offers.
#[derive(Default)]
struct Asked {
    sure: Vec<(At, usize)>,
    /// The askers, by the routes that they may ask for; with `None`, any. With no route, they ask for
    /// what nothing serves.
    open: BTreeMap<Option<Vec<usize>>, Vec<At>>,
}

impl Asked {
    fn maybe(&mut self, asker: At, routes: Vec<usize>) {
        if !routes.is_empty() {
            self.open.entry(Some(routes)).or_default().push(asker);
        }
    }
}
