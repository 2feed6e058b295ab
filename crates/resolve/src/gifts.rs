//! Every file's [gifts](blastline_model::gifts) by their keys, and the other tables that are read to
//! follow values through calls. Each is made when it is first needed.

use std::sync::OnceLock;

use blastline_model::code::ExprId;
use blastline_model::gifts::{Gift, Way};

use crate::program::{At, Def, Program};
use crate::reads::{Subject, note_subject, note_subject_in};
use crate::reliance::Reliance;

/// Each definition of a name tries each gift of that name. Past this many pairs, a definition tries
/// only those of its own file, so that a common name costs no more than a rare one.
const MAX_PAIRS: usize = 1200;
const MAX_IN_FILE: usize = 200;

pub(crate) struct Gifts {
    /// Sorted by key, then by file.
    all: OnceLock<Vec<(u32, Gift)>>,
    reliances: Vec<OnceLock<Reliance>>,
}

impl Gifts {
    pub fn new(files: usize) -> Self {
        Self { all: OnceLock::new(), reliances: (0..files).map(|_| OnceLock::new()).collect() }
    }
}

/// A [`Gift`] in some file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Offer {
    pub at: At,
    pub value: Option<At>,
}

impl Offer {
    pub fn call(at: At) -> Self {
        Self { at, value: None }
    }

    fn new(file: u32, gift: Gift) -> Self {
        let at = |id: ExprId| At { file, id };
        Self { at: at(gift.at), value: gift.value.known().map(at) }
    }
}

impl<'a> Program<'a> {
    /// What may be given, under `name`, to the definition `named`. Tests give nothing to other code.
    pub(crate) fn offers(&self, way: Way, name: &'a str, named: Def) -> Vec<Offer> {
        let key = way.key(name);
        note_subject(Subject::Gifts(key));
        let all = self.gifts.all.get_or_init(|| {
            let each =
                self.files().flat_map(|(file, it)| it.outline().gifts.iter().map(move |&it| (file, it)));
            let mut all: Vec<_> = each.collect();
            all.sort_unstable_by_key(|&(file, gift)| (gift.key, file, gift.at, gift.value));
            all
        });
        let rest = &all[all.partition_point(|it| it.1.key < key)..];
        let is_test = |file: u32| self.source(file).code.is_test;
        let seen =
            rest.iter().take_while(|it| it.1.key == key).filter(|it| is_test(named.file) || !is_test(it.0));
        let offers: Vec<_> = seen.take(MAX_PAIRS + 1).map(|&(file, gift)| Offer::new(file, gift)).collect();
        if offers.is_empty() || offers.len() * self.count_named(named.file, name).max(1) <= MAX_PAIRS {
            offers
        } else {
            self.offers_in(named.file, way, name)
        }
    }

    pub(crate) fn offers_in(&self, file: u32, way: Way, name: &str) -> Vec<Offer> {
        let (key, gifts) = (way.key(name), &self.source(file).outline().gifts);
        note_subject_in(file, Subject::Gifts(key));
        let rest = gifts[gifts.partition_point(|it| it.key < key)..].iter();
        rest.take_while(|it| it.key == key).take(MAX_IN_FILE).map(|&gift| Offer::new(file, gift)).collect()
    }

    /// The untyped function whose parameters an expression's value comes from.
    pub(crate) fn relies_on(&self, at: At) -> Option<Def> {
        self.around(at).for_each(|def| _ = self.values(def));
        self.reliance(at.file)?.function_behind(at.id).map(|id| at.def(id))
    }

    /// The members, calls and operators whose meaning a function's callers decide.
    pub(crate) fn left_to_callers(&self, function: Def) -> Vec<At> {
        if !self.rules(function.file).dynamic_types || self.def(function).parameters.is_empty() {
            return Vec::new();
        }
        self.note_bodies(function);
        let uses = self.reliance(function.file).map_or(&[][..], |it| it.uses(function.id));
        uses.iter().map(|&id| function.at(id)).collect()
    }

    /// Whether a parameter is called, or has a member taken that could be one of the repository's. Only
    /// then is it worth asking what the callers pass.
    pub(crate) fn needs_callers(&self, function: Def, place: usize) -> bool {
        self.note_bodies(function);
        let demands =
            self.reliance(function.file).map_or(&[][..], |it| it.demands(function.id, place as u16));
        let mut demands = demands.iter().map(|&id| function.at(id));
        demands.any(|at| self.name_of(at).is_none() || self.namesakes(at).is_some())
    }

    /// What is known of a function's parameters rests on its body, and on those of the functions in it.
    fn note_bodies(&self, function: Def) {
        let later = self.source(function.file).definitions(function.file).skip(function.id.get() + 1);
        let inside = later.take_while(|(_, it)| it.extent.first_line <= self.def(function).extent.last_line);
        inside.map(|it| it.0).chain([function]).for_each(|def| _ = self.values(def));
    }

    fn reliance(&self, file: u32) -> Option<&Reliance> {
        let source = self.source(file);
        let make = || Reliance::new(source.whole(), self.source(source.prelude).outline());
        let is_followed = source.rules.dynamic_types && !source.is_prelude;
        is_followed.then(|| self.gifts.reliances[file as usize].get_or_init(make))
    }
}
