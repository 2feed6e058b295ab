//! Reached code that something outside the indexed code may call, so that the walk ends in the dark.

use blastline_model::report::{Gap, GapKind};
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::unseen::{Sign, UnseenCaller};
use rustc_hash::{FxHashMap, FxHashSet};

use super::path_of;
use crate::Radius;
use crate::radius::Reached;
use crate::steps::Label;

impl Radius<'_> {
    /// The nodes whose unseen callers the walk would have gone on to.
    pub fn callees(&self) -> Vec<Vertex> {
        let nodes = self.reached.iter().map(|it| it.node).filter(|it| self.is_forward() && !it.is_test());
        nodes.map(|it| it.vertex).filter(|it| it.repo().is_some()).collect()
    }

    /// One gap for each such node, the nearest first.
    pub(super) fn unseen(&self, callers: &[(Vertex, UnseenCaller)]) -> Vec<Gap> {
        if callers.is_empty() {
            return Vec::new();
        }
        let system = self.view.system;
        let mut by_node = FxHashMap::<_, Vec<_>>::default();
        callers.iter().for_each(|(vertex, caller)| by_node.entry(*vertex).or_default().push(caller));
        let (callbacks, open) = (Callbacks::of(self), self.open_ends());
        let gaps = self.reached.iter().filter(|it| open.contains(&it.number)).filter_map(|reached| {
            let (node, own) = (reached.node, by_node.get(&reached.node.vertex)?);
            let services = system.services_loading(node);
            let matters = |caller: &&&UnseenCaller| {
                caller.sign != Sign::Callback || !services.is_empty() && callbacks.is_dark(reached, caller)
            };
            let caller = own.iter().filter(matters).min()?;
            let gap = unseen_caller(node, caller);
            if caller.sign == Sign::Template && caller.name.is_empty() {
                return Some(gap);
            }
            Some(Gap {
                services: services.iter().map(|&at| system.services[at].name.to_string()).collect(),
                ..gap
            })
        });
        gaps.collect()
    }
}

/// A function that is handed over while a request is served runs for that request, which the walk
/// finds. One that is handed over at start-up may run for any.
struct Callbacks {
    /// The nodes from which the walk goes on to an endpoint.
    serves: FxHashSet<usize>,
    /// By node: the lines, from its first, at which it uses something reached.
    lines: FxHashMap<usize, Vec<i32>>,
}

impl Callbacks {
    fn of(radius: &Radius<'_>) -> Self {
        let is_endpoint =
            |node: usize| radius.nodes[node].kind.is_operation() && !radius.nodes[node].is_test();
        let mut lines = FxHashMap::<_, Vec<_>>::default();
        for (_, to, step) in &radius.network.hops {
            if let Label::Stored(edge, _) = step.label {
                let own = edge.evidence.sites.iter().filter(|site| site.file.is_none());
                lines.entry(*to).or_default().extend(own.map(|site| site.line));
            }
        }
        Self { serves: radius.network.leading_to(is_endpoint), lines }
    }

    fn is_dark(&self, reached: &Reached<'_>, callback: &UnseenCaller) -> bool {
        let within = i64::from(callback.first_line)..=i64::from(callback.last_line);
        let mut lines = self.lines.get(&reached.number).into_iter().flatten();
        !self.serves.contains(&reached.number)
            && (reached.is_seed || lines.any(|&line| within.contains(&line.into())))
    }
}

/// The gap that a sign makes, at the place of the sign.
pub fn unseen_caller(node: &StoredNode, caller: &UnseenCaller) -> Gap {
    let gap = Gap::new(GapKind::UnseenCaller, describe(node, caller));
    match &caller.file {
        Some(file) => gap.at(file, caller.first_line),
        None if caller.sign == Sign::Callback => {
            gap.at(path_of(node), node.first_line.saturating_add(caller.first_line))
        }
        None => gap.at(path_of(node), node.line),
    }
}

fn describe(node: &StoredNode, UnseenCaller { sign, name, .. }: &UnseenCaller) -> String {
    let own = node.qualified_name();
    let why = match sign {
        Sign::Callback => {
            return format!("`{own}` hands reached code to `{name}`, which may call it at any time");
        }
        Sign::Template => {
            return format!("no known code renders or serves `{}`", path_of(node));
        }
        Sign::Overrides if name.is_empty() => "it overrides a method that is not indexed".to_owned(),
        Sign::Overrides => format!("it overrides a method of `{name}`"),
        Sign::Decorated => format!("it is marked with `{name}`"),
        Sign::Convention => "libraries call what is named or exported like this".to_owned(),
        Sign::InString if name.is_empty() => "a string names it".to_owned(),
        Sign::InString => format!("a string names `{name}`"),
        Sign::InUnreadFile => "a file that is not read names it".to_owned(),
        Sign::OutsideBase if node.kind.is_type() => format!("it extends `{name}`"),
        Sign::OutsideBase => format!("its type extends `{name}`"),
        Sign::TypeHandedOver if node.kind.is_type() => format!("it is handed to `{name}`"),
        Sign::TypeHandedOver => format!("its type is handed to `{name}`"),
        Sign::Registered => format!("it is handed to `{name}`"),
        Sign::Constructs => "its type is used, and no known code makes one".to_owned(),
    };
    format!(
        "`{own}` may be {} from outside the indexed code: {why}",
        if node.kind.is_callable() { "called" } else { "used" }
    )
}
