//! Who reads each variable and key: code, and the keys whose values have placeholders.
//!
//! A read is an edge to a stand-in for the name: `depends_on` if it has no default, and else `references`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use blastline_model::declared::SettingKind;
use blastline_model::graph::{CodeGraph, NodeFlags, NodeIndex, UnitIndex};
use blastline_model::names::squeezed;
use blastline_model::settings::{canonical, is_variable_name, may_mean};
use blastline_model::{EdgeKind, Key, Need, NodeKind, Port};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::code::Code;
use super::inventory::{Inventory, relation};
use super::settings::Homes;
use crate::builder::GraphBuilder;

/// What a key's edge to the setting in its placeholder is called.
const PLACEHOLDER: &str = "settings: placeholder";

pub(super) struct Read {
    pub reader: NodeIndex,
    name: String,
    /// `None` for a plain read of the environment.
    pub rule: Option<SmolStr>,
}

#[derive(Default)]
pub(super) struct Readers {
    reads: Vec<Read>,
    /// Places in `reads`, by the name's squeezed form and by its canonical one.
    by_squeezed: FxHashMap<String, Vec<usize>>,
    by_canonical: BTreeMap<String, Vec<usize>>,
    /// The keys of settings files, which a variable of the same squeezed name overrides.
    keys: FxHashMap<String, Vec<NodeIndex>>,
    loaded: RefCell<FxHashMap<UnitIndex, FxHashSet<UnitIndex>>>,
}

impl Readers {
    /// Also puts each key of a settings file in the unit that it is for.
    pub fn of(inventory: &Inventory<'_>, builder: &mut GraphBuilder) -> Self {
        let (mut readers, mut homes) = (Self::default(), Homes::default());
        for entry in &inventory.entries {
            let Some(setting) = entry.resource.setting.as_ref().filter(|it| it.kind != SettingKind::Variable)
            else {
                continue;
            };
            let (unit, is_test) = homes.of(&builder.graph, entry.file);
            let node = &mut builder.graph.nodes[entry.node.get()];
            node.unit = unit;
            node.flags.set(NodeFlags::TEST, is_test);
            readers.keys.entry(squeezed(&entry.resource.name)).or_default().push(entry.node);
            for (name, is_required) in &setting.uses {
                let mut need = Need::from(Key::Env { name: name.clone() });
                need.hints.push(PLACEHOLDER.to_owned());
                let kind = if *is_required { EdgeKind::DependsOn } else { EdgeKind::References };
                let stand_in = builder.stand_in(unit, &need);
                builder.relate(relation(entry.node, kind, stand_in, entry.place()));
            }
        }
        for relation in &builder.graph.relations {
            let Some(Port::Needs(need)) = builder.graph.node(relation.target).port.as_deref() else {
                continue;
            };
            let Key::Env { name } = &need.key else { continue };
            readers.by_squeezed.entry(squeezed(name)).or_default().push(readers.reads.len());
            readers.by_canonical.entry(canonical(name)).or_default().push(readers.reads.len());
            let rule = need.hints.first().map(SmolStr::new);
            readers.reads.push(Read { reader: relation.source, name: name.clone(), rule });
        }
        readers
    }

    /// The readers of a variable in a unit and in the libraries that it uses, and the keys that it overrides.
    pub fn of_variable(&self, graph: &CodeGraph, code: &Code, name: &str, unit: UnitIndex) -> Vec<NodeIndex> {
        let (bare, whole) = (squeezed(name), canonical(name));
        let is_key = |read: &&Read| read.rule.is_some() && !is_variable_name(&read.name);
        let alike = self.at(self.by_squeezed.get(&bare)).filter(|it| it.name == name || is_key(it));
        let of_sections = sections(&whole).flat_map(|it| self.at(self.by_canonical.get(it))).filter(is_key);
        let overridden = self.keys.get(&bare).into_iter().flatten().copied();
        let readers = alike.chain(of_sections).map(|it| it.reader).chain(overridden);
        readers.filter(|&it| self.loads(graph, code, Some(unit), graph.node(it).unit)).collect()
    }

    /// The reads of a key, of a section that it is in, or of an item in it.
    pub fn of_key(&self, graph: &CodeGraph, code: &Code, key: NodeIndex) -> Vec<&Read> {
        let (name, unit) = (graph.node(key).name.as_str(), graph.node(key).unit);
        let whole = canonical(name);
        let outer =
            sections(&whole).chain([whole.as_str()]).flat_map(|it| self.at(self.by_canonical.get(it)));
        let inner = self.by_canonical.range(format!("{whole}.")..format!("{whole}/"));
        let reads = outer.chain(inner.flat_map(|(_, places)| self.at(Some(places))));
        let reads = reads.filter(|read| {
            let theirs = graph.node(read.reader).unit;
            read.rule.is_some()
                && may_mean(&read.name, name)
                && (self.loads(graph, code, unit, theirs)
                    || unit.is_some_and(|it| !graph.units[it.get()].is_service)
                        && self.loads(graph, code, theirs, unit))
        });
        reads.collect()
    }

    /// Whether a setting with these readers may bear on any endpoint: it is read at start-up, or no
    /// endpoint is seen to run what reads it. A key that reads it answers for itself.
    pub fn is_wide(&self, graph: &CodeGraph, code: &Code, readers: &[NodeIndex]) -> bool {
        let is_followed = |&it: &NodeIndex| {
            graph.node(it).kind == NodeKind::ConfigKey || code.is_behind_endpoint(graph, it)
        };
        !readers.iter().any(is_followed) || readers.iter().any(|&it| code.runs_only_at_start(graph, it))
    }

    fn at<'r>(&'r self, places: Option<&'r Vec<usize>>) -> impl Iterator<Item = &'r Read> {
        places.into_iter().flatten().map(|&place| &self.reads[place])
    }

    fn loads(
        &self,
        graph: &CodeGraph,
        code: &Code,
        unit: Option<UnitIndex>,
        library: Option<UnitIndex>,
    ) -> bool {
        let Some((unit, library)) = unit.zip(library) else { return false };
        unit == library
            || self
                .loaded
                .borrow_mut()
                .entry(unit)
                .or_insert_with(|| code.loaded_by(graph, unit))
                .contains(&library)
    }
}

/// `a` and `a.b`, for `a.b.c`.
fn sections(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('.').map(|(end, _)| &key[..end])
}
