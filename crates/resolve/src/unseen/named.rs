//! Matches definitions against the words of strings, settings and files that are not parsed.

use blastline_model::unseen::{Naming, Sign, Spelling, UnseenCaller};
use blastline_model::{NodeKind, paths};
use rustc_hash::FxHashMap;

use super::{Condition, Gatherer};
use crate::clues::with_own_bases;
use crate::evaluate::Evaluator;
use crate::frameworks::Wiring;
use crate::program::Def;
use crate::source::Files;

/// A word in more files than this is looked for in the first of them only.
const MAX_PLACES: usize = 64;

struct Place<'a> {
    path: &'a str,
    naming: &'a Naming,
    /// The language of a file that was parsed.
    language: Option<&'a str>,
    /// The number of a template.
    template: Option<u32>,
}

pub(super) struct Named<'a> {
    /// Every place of each word, by its hash.
    places: FxHashMap<u64, Vec<Place<'a>>>,
    files: Files<'a>,
    wiring: &'a Wiring,
}

impl<'a> Named<'a> {
    pub fn new(files: Files<'a>, wiring: &'a Wiring) -> Self {
        let parsed = (0..).zip(files.facts).map(|(file, it)| match it.template {
            Some(_) => (&it.path, &it.namings, None, Some(file)),
            None => (&it.path, &it.namings, Some(it.language.as_str()), None),
        });
        let unread = files.unread.iter().map(|it| (&it.path, &it.namings, None, None));
        let mut places = FxHashMap::<_, Vec<_>>::default();
        for (path, namings, language, template) in parsed.chain(unread) {
            for naming in namings {
                let known = places.entry(naming.hash).or_default();
                known.extend((known.len() < MAX_PLACES).then_some(Place {
                    path,
                    naming,
                    language,
                    template,
                }));
            }
        }
        Self { places, files, wiring }
    }

    fn places(&self, qualifier: &str, name: &str) -> &[Place<'a>] {
        self.places.get(&Naming::hash_of(qualifier, name)).map_or(&[], Vec::as_slice)
    }

    pub fn add(&self, gatherer: &mut Gatherer<'_, '_>, def: Def) {
        let program = gatherer.program;
        let (definition, source) = (program.def(def), program.source(def.file));
        let (name, kind, owner) = (&definition.name, definition.kind, program.owner(def));
        // A field changes its type, whose users the walk does find.
        if !kind.is_callable() && !kind.is_type() && !matches!(kind, NodeKind::Variable | NodeKind::Constant)
        {
            return;
        }
        let caller =
            |sign, name, place: &Place<'_>| UnseenCaller::new(sign, name).at(place.path, place.naming.line);

        let module = [paths::stem(source.path), paths::file_name(paths::folder(source.path))];
        let qualifiers = owner.map_or(module, |owner| [program.def(owner).name.as_str(); 2]);
        match qualifiers.into_iter().filter(|it| !it.is_empty()).find_map(|it| self.places(it, name).first())
        {
            Some(place) if kind.is_type() => {
                for class in with_own_bases(&mut Evaluator::new(program, def.file), def) {
                    gatherer.add_type(class, &caller(Sign::InString, name, place));
                }
            }
            Some(place) => gatherer.add(def, caller(Sign::InString, "", place), Condition::Always),
            None => {}
        }

        let language = &self.files.facts[def.file as usize].language;
        let can_see = |place: &&Place<'_>| match place.language {
            Some(own) => own == language && paths::inside(source.unit_folder, place.path).is_some(),
            None => {
                source.rules.outside_calls.named_from.has(&paths::extension(place.path).to_ascii_lowercase())
            }
        };
        // What a rendered template does with members is known. Its scripts may still call a function.
        let Wiring { rendered, undecided, .. } = self.wiring;
        let is_read = |place: &Place<'_>| {
            place.template.is_some_and(|file| {
                rendered.contains(&(file, source.rules.family))
                    && !undecided.contains(&(file, place.naming.hash))
            })
        };
        let looks_like_use = |place: &Place<'_>| match place.naming.spelling {
            _ if is_read(place) => false,
            Spelling::Called | Spelling::Qualified => true,
            Spelling::Member => owner.is_some(),
            Spelling::Compound => owner.is_none(),
            Spelling::Plain | Spelling::Template => false,
        };
        let is_near = |place: &Place<'_>| paths::inside(source.unit_folder, place.path).is_some();
        let seen = self.places("", name).iter().filter(can_see).filter(|it| owner.is_none() || !is_read(it));
        if let Some(place) = seen.min_by_key(|it| (!looks_like_use(it), !is_near(it))) {
            let sign = if place.language.is_some() { Sign::InString } else { Sign::InUnreadFile };
            let condition = if looks_like_use(place) { Condition::Always } else { Condition::Unused };
            gatherer.add(def, caller(sign, "", place), condition);
        }
    }
}
