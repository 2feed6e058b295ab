//! What a setting says to a unit's code: in its settings files, and in the environment that it is deployed with.
//!
//! Invariant: lookups here are not noted, so nothing that a memo holds may depend on a value. They are for
//! the interpreter, after a rule has matched.

use std::sync::OnceLock;

use blastline_model::FileFacts;
use blastline_model::declared::{Resource, Setting, SettingKind};
use blastline_model::graph::UnitIndex;
use blastline_model::names::squeezed;
use blastline_model::paths;
use blastline_model::settings::{canonical, is_variable_name, may_mean};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declared::{self, Given};

const MAX_VALUES: usize = 4;

/// Both tables are built on first use.
pub struct Settings<'a> {
    files: &'a [FileFacts],
    values: OnceLock<Values>,
    by_word: OnceLock<FxHashMap<String, Vec<u32>>>,
}

#[derive(Default)]
struct Values {
    /// By unit and squeezed name.
    given: FxHashMap<(UnitIndex, String), Vec<Given>>,
    /// By squeezed name, where the value comes from that all units are given. `None` if they differ.
    anywhere: FxHashMap<String, Option<(usize, usize)>>,
    /// The units that are given anything. Any other is taken for a library.
    configured: FxHashSet<UnitIndex>,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(files: &'a [FileFacts]) -> Self {
        Self { files, values: OnceLock::new(), by_word: OnceLock::new() }
    }

    /// The values that a unit is given for a variable or a key, placeholders and all. The environment
    /// overrides files. With `profiles`, theirs count where the default has none, or is for a developer's
    /// machine. `None` stands for a key whose value was not kept.
    pub fn values(&self, unit: Option<UnitIndex>, name: &str, profiles: bool) -> Vec<Option<&'a str>> {
        let (table, Some(unit)) = (self.values.get_or_init(|| self.gather()), unit) else {
            return Vec::new();
        };
        let (key, wanted) = ((unit, squeezed(name)), canonical(name));
        let given = table.given.get(&key).map_or(&[][..], Vec::as_slice);
        let is_variable =
            |it: &&Given| self.setting(it.source).is_some_and(|it| it.kind == SettingKind::Variable);
        let variables =
            given.iter().filter(is_variable).filter(|it| !is_variable_name(name) || it.name == name);
        let keys = given.iter().filter(|it| !is_variable(it) && canonical(&it.name) == wanted);
        let keys = keys.filter(|it| may_mean(name, &it.name));
        let value = |it: &Given| self.value(it.source);

        let mut values: Vec<_> = variables.map(value).filter(Option::is_some).collect();
        if values.is_empty() {
            values.extend(keys.clone().filter(|it| self.resource(it.source).qualifier.is_none()).map(value));
        }
        if profiles && values.iter().all(|it| it.is_some_and(|it| it.contains("localhost"))) {
            values.extend(keys.map(value));
        }
        // A library runs with its users' settings. Their addresses may differ, so only a name is taken.
        if values.is_empty() && !table.configured.contains(&unit) {
            let only = table.anywhere.get(&key.1).and_then(|source| self.value((*source)?));
            values.extend(only.filter(|it| !it.contains('/')).map(Some));
        }
        values.sort_unstable();
        values.dedup();
        values.truncate(MAX_VALUES);
        values
    }

    fn resource(&self, (file, place): (usize, usize)) -> &'a Resource {
        &self.files[file].declarations.resources[place]
    }

    fn setting(&self, source: (usize, usize)) -> Option<&'a Setting> {
        self.resource(source).setting.as_ref()
    }

    fn value(&self, source: (usize, usize)) -> Option<&'a str> {
        self.setting(source)?.value.as_deref()
    }

    fn gather(&self) -> Values {
        let mut table = Values::default();
        for (unit, given) in declared::given(self.files) {
            let name = squeezed(&given.name);
            if let Some(value) = self.value(given.source) {
                let known = table.anywhere.entry(name.clone()).or_insert(Some(given.source));
                *known = known.filter(|&it| self.value(it) == Some(value));
            }
            table.configured.insert(unit);
            table.given.entry((unit, name)).or_default().push(given);
        }
        table
    }

    /// The files of code that have this word in their name, or lie in a folder of that name.
    pub fn code_named(&self, word: &str) -> &[u32] {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word = FxHashMap::<String, Vec<u32>>::default();
            for (file, facts) in (0..).zip(self.files).filter(|(_, facts)| facts.code.is_some()) {
                let folder = paths::file_name(paths::folder(&facts.path));
                for word in paths::stem(&facts.path).split(['_', '-', '.']).chain([folder]) {
                    let files = by_word.entry(word.to_owned()).or_default();
                    files.extend((files.last() != Some(&file)).then_some(file));
                }
            }
            by_word
        });
        by_word.get(word).map_or(&[], Vec::as_slice)
    }
}
