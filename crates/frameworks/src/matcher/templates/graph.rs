//! Ties each template to its feeds, and to the helpers that it calls.

use std::collections::BTreeMap;

use blastline_model::EdgeKind;
use blastline_model::graph::{EdgeFlags, Position};
use blastline_model::template::{Include, Part, Template};
use blastline_resolve::frameworks::{Holder, Tie};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Render;
use super::shelf::{PartId, Shelf};
use super::values::Reading;
use crate::matcher::Matcher;
use crate::matcher::callbacks::{place, use_of};

static BY_NAME: SmolStr = SmolStr::new_static("templates: a string names it");
static INCLUDES: SmolStr = SmolStr::new_static("templates: includes");

#[derive(Clone, Copy)]
pub(super) enum Feed<'r, 'a> {
    Code(&'r Render),
    Template(PartId, &'a Include),
    /// A page that fills the blocks of a layout shares its context.
    Page(PartId),
}

pub(super) type Feeds<'r, 'a> = FxHashMap<PartId, Vec<Feed<'r, 'a>>>;

/// A template as the source of an edge, at one of its lines.
pub(super) fn on_line(file: u32, line: u32) -> (Holder, (u32, Position)) {
    (Holder { file, def: None }, (file, Position { line, column: 0 }))
}

fn runs((from, at): (Holder, (u32, Position)), template: u32, rule: &SmolStr) -> Tie {
    let to = Holder { file: template, def: None };
    Tie { from, to, kind: EdgeKind::Calls, flags: EdgeFlags::empty(), at, rule: rule.clone() }
}

impl<'a> Matcher<'_, 'a> {
    pub(in crate::matcher) fn finish_templates(&mut self) {
        let (program, shelf) = (self.program, Shelf::new(self.program));
        if shelf.all.is_empty() {
            return;
        }
        let mut renders = std::mem::take(&mut self.templates.renders);
        renders.extend(self.renders_by_name());
        let mut feeds = Feeds::default();
        let rendered = self.tie_renders(&shelf, &renders, &mut feeds);
        let includes = self.tie_includes(&shelf, &mut feeds);

        // Each template's *home* is a file of the code that runs it, and so tells its language and unit.
        let (mut homes, mut pending) = (BTreeMap::new(), rendered);
        pending.reverse();
        while let Some((file, home)) = pending.pop() {
            if let std::collections::btree_map::Entry::Vacant(new) = homes.entry(file) {
                new.insert(home);
                pending.extend(includes.get(&file).into_iter().flatten().map(|&it| (it, home)));
            }
        }
        self.wiring.rendered.extend(homes.iter().map(|(&file, &home)| (file, program.rules(home).family)));
        // One that nothing is seen to render most likely belongs with the others of its unit.
        let by_rule =
            renders.iter().rev().filter(|it| it.rule.is_some() && !program.source(it.at.file).code.is_test);
        let of_unit: FxHashMap<_, _> =
            by_rule.map(|it| (program.source(it.at.file).unit, it.at.file)).collect();
        for &(file, _) in &shelf.all {
            if let Some(&home) = of_unit.get(&program.source(file).unit) {
                homes.entry(file).or_insert(home);
            }
        }

        let mut reading = Reading::new(self, &feeds, &homes);
        for &(file, template) in shelf.all.iter().filter(|it| homes.contains_key(&it.0)) {
            for (place, part) in template.parts.iter().enumerate() {
                reading.matcher.tie_helpers(file, part, homes[&file]);
                reading.tie_uses((file, place));
            }
        }
    }

    pub(super) fn template(&self, file: u32) -> &'a [Part] {
        self.program.repository.facts(file).template.as_ref().map_or(&[], |it: &Template| &it.parts)
    }

    /// Returns each template that code runs, with that code's file. Those of rules come first.
    fn tie_renders<'r>(
        &mut self,
        shelf: &Shelf<'_, 'a>,
        renders: &'r [Render],
        feeds: &mut Feeds<'r, 'a>,
    ) -> Vec<(u32, u32)> {
        let (program, mut rendered, mut tied) = (self.program, Vec::new(), FxHashSet::default());
        for render in renders {
            let (home, from) = (render.at.file, (render.from, place(program, render.at)));
            let endpoints = self.endpoints_around(render.at);
            for name in &render.names {
                let mut parts = if render.rule.is_some() { shelf.parts(name, home) } else { Vec::new() };
                if parts.len() != 1 {
                    let files = shelf.files(name, home).into_iter();
                    parts = files
                        .flat_map(|file| (0..self.template(file).len()).map(move |it| (file, it)))
                        .collect();
                }
                for part in parts {
                    feeds.entry(part).or_default().push(Feed::Code(render));
                    for &endpoint in &endpoints {
                        let (handlers, template) = (
                            &mut self.wiring.endpoints[endpoint].handlers,
                            Holder { file: part.0, def: None },
                        );
                        handlers.extend((!handlers.contains(&template)).then_some(template));
                    }
                    rendered.push((part.0, home));
                    match &render.rule {
                        _ if !endpoints.is_empty() || !tied.insert((render.from, part.0)) => {}
                        Some(rule) => self.wiring.ties.push(runs(from, part.0, rule)),
                        None => self.wiring.assumed.push(runs(from, part.0, &BY_NAME)),
                    }
                }
            }
        }
        rendered
    }

    /// Returns the files that each template runs.
    fn tie_includes(&mut self, shelf: &Shelf<'_, 'a>, feeds: &mut Feeds<'_, 'a>) -> FxHashMap<u32, Vec<u32>> {
        let mut included = FxHashMap::<u32, Vec<u32>>::default();
        for &(file, template) in &shelf.all {
            let parts = template.parts.iter().enumerate();
            for (place, include) in
                parts.flat_map(|(place, it)| it.includes.iter().map(move |it| (place, it)))
            {
                let defined = shelf.parts(&include.name, file);
                let mut tie = |from: u32, line, to: u32| {
                    let known = included.entry(from).or_default();
                    if from != to && !known.contains(&to) {
                        known.push(to);
                        self.wiring.ties.push(runs(on_line(from, line), to, &INCLUDES));
                    }
                };
                let (own, others): (Vec<_>, Vec<_>) = defined.iter().copied().partition(|it| it.0 == file);
                let targets = match defined[..] {
                    [] => shelf.files(&include.name, file).into_iter().map(|it| (it, 0)).collect(),
                    [only] => vec![only],
                    // Several pages fill this block, each for its own rendering of the layout.
                    _ => {
                        for &page in &others {
                            tie(page.0, 1, file);
                            feeds.entry((file, place)).or_default().push(Feed::Page((page.0, 0)));
                        }
                        own
                    }
                };
                for target in targets {
                    tie(file, include.line, target.0);
                    feeds.entry(target).or_default().push(Feed::Template((file, place), include));
                }
            }
        }
        included
    }

    fn tie_helpers(&mut self, file: u32, part: &Part, home: u32) {
        let (program, home) = (self.program, self.program.source(home));
        for (name, line) in &part.helpers {
            let offered = self.templates.helpers.get(name).into_iter().flatten();
            let offered = offered.filter(|it| program.rules(it.0.file).family == home.rules.family);
            let is_near = |file: u32| program.source(file).unit == home.unit;
            let has_near = offered.clone().any(|it| is_near(it.0.file));
            let helpers = offered.filter(|it| is_near(it.0.file) || !has_near);
            let ties = helpers.map(|(def, rule)| use_of(program, on_line(file, *line), (*def, false), rule));
            self.wiring.ties.extend(ties);
        }
    }
}
