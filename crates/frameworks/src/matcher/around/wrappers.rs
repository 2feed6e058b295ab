//! The wrappers that a value stands for, and the definitions of theirs that run.

use blastline_model::code::{Expr, Traits};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use crate::flow::{Origin, Point};
use crate::format::Model;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::rulebook::belongs;

/// How many expressions one search may look at, and how deep it goes into lists and calls.
const MAX_VALUES: u32 = 400;
const MAX_DEPTH: u8 = 6;
/// How many objects, each made by the one before, are followed from a wrapper.
const MAX_MADE: usize = 8;

/// Says which of the classes that are met on the way are wrappers.
#[derive(Clone, Copy)]
pub(super) struct Sought<'a> {
    pub model: &'a Model,
    pub members: &'a [String],
}

struct Search<'a> {
    sought: Sought<'a>,
    found: Vec<Def>,
    budget: u32,
}

impl<'a> Matcher<'_, 'a> {
    /// The functions and classes that some values are, hold, or hand to a library.
    pub(super) fn wrappers_at(&mut self, points: &[Point], sought: Sought<'a>) -> Vec<Def> {
        let mut search = Search { sought, found: Vec::new(), budget: MAX_VALUES };
        points.iter().for_each(|point| self.seek_wrappers(point, MAX_DEPTH, true, &mut search));
        search.found
    }

    /// `is_sure` says that the value is a wrapper, and not just one of the arguments that make one.
    fn seek_wrappers(&mut self, point: &Point, depth: u8, is_sure: bool, search: &mut Search<'a>) {
        let (Some(budget), Some(depth)) = (search.budget.checked_sub(1), depth.checked_sub(1)) else {
            return;
        };
        search.budget = budget;
        let (program, before) = (self.program, search.found.len());
        for origin in self.tracer.trace(point, false) {
            let source = match origin {
                Origin::Def(def) => {
                    self.add_wrapper(def, is_sure, search);
                    continue;
                }
                Origin::Expr(source) => source,
                Origin::Module(_) => continue,
            };
            let parts = match program.form(source.at) {
                Expr::Concat(parts) => {
                    Some(program.items(source.at.file, parts).map(|it| source.to(it)).collect())
                }
                // A library's options may hold functions for it to run.
                Expr::Record(entries) if !is_sure => {
                    Some(program.items(source.at.file, entries).map(|it| source.to(it)).collect())
                }
                Expr::Apply { generic, .. } => Some(vec![source.to(source.at.to(generic))]),
                _ => self.tracer.items_written(&source),
            };
            if let Some(parts) = parts {
                parts.iter().for_each(|part| self.seek_wrappers(part, depth, is_sure, search));
            } else if let Some(def) = self.dotted(&source).and_then(|it| it.def()) {
                self.add_wrapper(def, is_sure, search);
            } else {
                self.seek_in_source(&source, depth, is_sure, search);
            }
        }
        if search.found.len() == before {
            self.classes_meant_by(point.at)
                .into_iter()
                .for_each(|class| self.add_wrapper(class, is_sure, search));
        }
        if search.found.len() > before {
            self.wiring.registrations.insert(point.at);
        }
    }

    fn seek_in_source(&mut self, source: &Point, depth: u8, is_sure: bool, search: &mut Search<'a>) {
        let (program, classes) = (self.program, self.classes_meant_by(source.at));
        classes.iter().for_each(|&class| self.add_wrapper(class, is_sure, search));
        let Some(call) = Call::at(program, source.clone()) else { return };
        match self.own_callee(&call) {
            Some(maker) if !program.def(maker).is(Traits::CONSTRUCTOR) => {
                if is_sure {
                    self.add_wrapper(maker, true, search);
                }
                for origin in self.tracer.origins(source) {
                    match origin {
                        Origin::Def(def) => self.add_wrapper(def, is_sure, search),
                        Origin::Expr(made) if made != *source => {
                            self.seek_wrappers(&made, depth, is_sure, search)
                        }
                        _ => {}
                    }
                }
            }
            // A library's adapter or builder holds what it is given.
            None if classes.is_empty() => {
                let links = call.and_earlier(program);
                let given: Vec<_> = links.flat_map(|it| it.arguments(program).collect::<Vec<_>>()).collect();
                given.iter().for_each(|it| self.seek_wrappers(it, depth, false, search));
            }
            _ => {}
        }
    }

    fn add_wrapper(&mut self, def: Def, is_sure: bool, search: &mut Search<'a>) {
        let is_class = self.program.def(def).kind.is_type();
        if !search.found.contains(&def)
            && (is_sure || !is_class || self.looks_like_wrapper(def, search.sought))
        {
            search.found.push(def);
        }
    }

    fn looks_like_wrapper(&mut self, class: Def, sought: Sought<'a>) -> bool {
        if !sought.members.is_empty() {
            return !self.methods_named(class, sought.members).is_empty();
        }
        let lineage = self.tracer.evaluator.lineage(class);
        lineage.iter().any(|it| matches!(it, Value::Outside(base) if belongs(sought.model, base.package)))
    }

    /// What runs of a wrapper. With `members`, an object that one of them makes runs its own too, as the
    /// service that a layer makes does.
    pub(super) fn running_parts(&mut self, wrapper: Def, members: &[String]) -> Vec<Def> {
        let program = self.program;
        if !program.def(wrapper).kind.is_type() {
            return vec![wrapper];
        }
        let (mut parts, mut classes, mut next) = (Vec::new(), vec![wrapper], 0);
        while let Some(&class) = classes.get(next).filter(|_| next < MAX_MADE) {
            next += 1;
            let mut methods = self.methods_named(class, members);
            let own = program.hierarchy.own_members(class);
            methods.extend(own.filter(|&it| program.def(it).is(Traits::CONSTRUCTOR)));
            for at in methods
                .iter()
                .filter(|_| !members.is_empty())
                .flat_map(|&it| self.made_in(it))
                .collect::<Vec<_>>()
            {
                for made in self.classes_meant_by(at) {
                    if !classes.contains(&made) && !self.methods_named(made, members).is_empty() {
                        classes.push(made);
                    }
                }
            }
            parts.push(class);
            parts.extend(methods);
        }
        parts
    }

    /// The names, constructions and calls in a function.
    fn made_in(&self, function: Def) -> Vec<At> {
        let is_wanted =
            |&at: &At| matches!(self.program.form(at), Expr::New { .. } | Expr::Call { .. } | Expr::Name(_));
        self.expressions_in(function).into_iter().filter(is_wanted).collect()
    }

    pub(super) fn expressions_in(&self, function: Def) -> Vec<At> {
        let program = self.program;
        let later = program.source(function.file).expressions(function.file);
        let later = later.filter(|(_, it)| it.within >= Some(function.id)).map(|(at, _)| at);
        later.filter(|&at| program.around(at).any(|it| it == function)).collect()
    }

    /// The wrapping classes that a function mentions, when it is entered as `from` says.
    pub(super) fn wrappers_in(&mut self, function: Def, from: &Point, sought: Sought<'a>) -> Vec<Def> {
        let program = self.program;
        let mut search = Search { sought, found: Vec::new(), budget: MAX_VALUES };
        for at in self.expressions_in(function) {
            let is_mention = match program.form(at) {
                Expr::Name(_) | Expr::Local(_) | Expr::New { .. } => true,
                Expr::Member { .. } => matches!(self.tracer.evaluator.value(at), Value::Type(_)),
                _ => false,
            };
            if is_mention {
                self.seek_wrappers(&from.to(at), 2, false, &mut search);
            }
        }
        search.found.retain(|&it| program.def(it).kind.is_type() && Some(it) != program.owner(function));
        search.found
    }
}
