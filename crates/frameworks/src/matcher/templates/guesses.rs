//! Guesses the type of a value that a template is not seen to be given, from how the template uses it.
//!
//! In `{{ invoice.total }} {{ invoice.due }}` the value is an `Invoice`, if there is one with a `total`. Else it
//! is of the type with a `total` that has most of the other names, here `due`.

use blastline_model::NodeKind;
use blastline_model::code::Traits;
use blastline_model::names::squeezed;
use blastline_model::template::Segment;
use blastline_model::unseen::Naming;
use blastline_resolve::program::{Def, Program};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::shelf::PartId;
use super::values::Reading;

/// A name that more types have than this is too common to try.
const MAX_CANDIDATES: usize = 32;
/// Where more than this many fit equally well, none is taken, and the use is left as a gap.
const MAX_GUESSES: usize = 3;
const MAX_OTHER_NAMES: usize = 8;

type Types = FxHashMap<String, Vec<Def>>;

#[derive(Default)]
pub(super) struct Guesses<'a> {
    /// Types by their own names and by their members', all squeezed. Filled when first needed.
    types: Option<(Types, Types)>,
    made: FxHashMap<(PartId, &'a [Segment], &'a str), Value<'a>>,
}

fn index(program: &Program<'_>) -> (Types, Types) {
    let (mut by_name, mut by_member) = (Types::default(), Types::default());
    for (file, source) in program.files().filter(|(_, it)| !it.code.is_test && !it.is_stub) {
        let types = source.definitions(file).filter(|(_, it)| it.kind.is_type() && it.attached_to.is_none());
        // A type with no name is part of the function that writes it, so a guess would take in all of that.
        for (class, definition) in types.filter(|(_, it)| !it.name.is_empty() && !it.is(Traits::HIDDEN)) {
            by_name.entry(squeezed(&definition.name)).or_default().push(class);
            for member in program.hierarchy.own_members(class) {
                let name = &program.def(member).name;
                let properties = source.rules.accessor_prefixes.iter().filter_map(|it| name.strip_prefix(it));
                for name in properties.chain([name.as_str()]) {
                    let owners = by_member.entry(squeezed(name)).or_default();
                    owners.extend((owners.last() != Some(&class)).then_some(class));
                }
            }
        }
    }
    (by_name, by_member)
}

/// What the template calls the value at the end of a path. An element with no name goes by its list's.
fn variable(path: &[Segment]) -> String {
    match path {
        [.., Segment::Member(list), Segment::Element(name)] if name.len() < 3 => {
            squeezed(list.trim_end_matches("_list")).trim_end_matches('s').to_owned()
        }
        [.., Segment::Member(name) | Segment::Element(name) | Segment::Unknown(name)] => squeezed(name),
        [] => String::new(),
    }
}

fn instances<'a>(classes: &[Def]) -> Value<'a> {
    Value::union(classes.iter().map(|&class| Value::object(class, Vec::new())))
}

impl<'a> Reading<'_, '_, 'a> {
    /// The types of a name, or with a member of it, that the code in `home` can have.
    fn candidates(&mut self, name: &str, is_member: bool, home: u32) -> Vec<Def> {
        let (program, home) = (self.matcher.program, self.matcher.program.source(home));
        let (by_name, by_member) = self.guesses.types.get_or_insert_with(|| index(program));
        let found = if is_member { by_member.get(name) } else { by_name.get(name) };
        let found = found.into_iter().flatten().copied().filter(|it| {
            let source = program.source(it.file);
            source.rules.family == home.rules.family && source.unit == home.unit
        });
        found.collect()
    }

    /// By the variable's name alone.
    pub fn guess_by_variable(&mut self, path: &[Segment], home: u32) -> Value<'a> {
        let classes = self.candidates(&variable(path), false, home);
        if classes.len() > MAX_GUESSES { Value::Unknown } else { instances(&classes) }
    }

    /// The value at the end of `path`, given that it has a member `name`.
    pub fn guess_receiver(
        &mut self,
        part: PartId,
        path: &'a [Segment],
        name: &'a str,
        home: u32,
    ) -> Value<'a> {
        if let Some(known) = self.guesses.made.get(&(part, path, name)) {
            return known.clone();
        }
        let named = self.guess_by_variable(path, home);
        let value = if self.member(&named, name).0.is_empty() {
            self.guess_by_members(part, path, name, home)
        } else {
            named
        };
        self.guesses.made.insert((part, path, name), value.clone());
        value
    }

    fn guess_by_members(&mut self, part: PartId, path: &[Segment], name: &'a str, home: u32) -> Value<'a> {
        let (program, candidates) = (self.matcher.program, self.candidates(&squeezed(name), true, home));
        if candidates.is_empty() {
            return Value::Unknown;
        }
        let mut others = Vec::new();
        for it in &self.matcher.template(part.0)[part.1].uses {
            if let Some([Segment::Member(other), ..]) = it.path.strip_prefix(path)
                && other != name
                && !others.contains(&other)
            {
                others.push(other);
                if others.len() == MAX_OTHER_NAMES {
                    break;
                }
            }
        }
        let is_too_common = candidates.len() > MAX_CANDIDATES;
        let scored = candidates.into_iter().filter(|_| !is_too_common).filter_map(|class| {
            let value = Value::object(class, Vec::new());
            let &(member, _) = self.member(&value, name).0.first()?;
            let score = others.iter().filter(|&&other| !self.member(&value, other).0.is_empty()).count();
            // Outside values have fields of every name, so a field counts only with half of the other names.
            let is_backed = score > 0 && 2 * score >= others.len();
            (is_backed || program.def(member).kind != NodeKind::Field).then_some((score, class))
        });
        let scored: Vec<_> = scored.collect();
        let best = scored.iter().map(|it| it.0).max();
        let classes: Vec<_> = scored.into_iter().filter(|it| Some(it.0) == best).map(|it| it.1).collect();
        if is_too_common || classes.len() > MAX_GUESSES {
            self.matcher.wiring.undecided.insert((part.0, Naming::hash_of("", name)));
            return Value::Unknown;
        }
        instances(&classes)
    }
}
