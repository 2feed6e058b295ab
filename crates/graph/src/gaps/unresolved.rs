//! Uses and requests that were seen, and could not be tied to one target.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Request, System};
use blastline_model::report::{Gap, GapKind};
use blastline_model::stored::{Mention, StoredNode};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::path_of;
use crate::Radius;
use crate::radius::Reached;
use crate::words::{count, list};

impl Radius<'_> {
    /// The names whose unresolved uses could be edges that the walk missed.
    pub fn names(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.nameable().map(|it| it.node.name.as_str()).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    fn nameable(&self) -> impl Iterator<Item = &Reached<'_>> {
        // A framework calls a handler. A call of its name on some unknown value is another function's.
        let handled =
            self.network.hops.iter().filter(|(.., step)| step.label.kind() == EdgeKind::HandlesRoute);
        let handlers: FxHashSet<_> = handled.map(|&(from, ..)| from).collect();
        let open = self.open_ends();
        self.reached.iter().filter(move |it| {
            let is_named_in_code = it.node.kind != NodeKind::File && !it.node.kind.is_operation();
            self.is_forward()
                && is_named_in_code
                && open.contains(&it.number)
                && (it.is_seed || it.node.kind.is_callable())
                && !(it.node.kind == NodeKind::Function && handlers.contains(&it.number))
        })
    }

    pub(super) fn unresolved(&self, mentions: &[(StoredNode, Mention)]) -> Vec<Gap> {
        let mut named = FxHashMap::<_, Vec<_>>::default();
        self.nameable().for_each(|it| named.entry(&it.node.name).or_default().push(it));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        mentions.iter().for_each(|found| by_name.entry(&found.1.name).or_default().push(found));

        let mut gaps = Vec::new();
        for (name, mut found) in by_name {
            let Some(nodes) = named.get(name) else { continue };
            found.retain(|(file, _)| nodes.iter().any(|it| self.can_see(file, it.node)));
            // Tests can add no endpoint or service, and `tests` follows them itself.
            found.retain(|(file, _)| !file.is_test() || nodes.iter().any(|it| it.is_seed));
            // For a function only calls count; a like-named property is common, and rarely it.
            let only_calls = nodes.iter().all(|it| it.node.kind.is_callable());
            let uses = |mention: &Mention| mention.calls + if only_calls { 0 } else { mention.other_uses };
            let Some((file, first)) = found.iter().filter(|it| uses(&it.1) > 0).min_by_key(|it| &it.0.id)
            else {
                continue;
            };
            let total = count(
                found.iter().map(|it| uses(&it.1)).sum::<u32>(),
                if only_calls { "call" } else { "use" },
            );
            let gap = Gap::new(GapKind::Unresolved, format!("{total} named `{name}` could not be resolved"));
            gaps.push((nodes[0].depth, gap.at(path_of(file), first.line)));
        }
        gaps.sort_by_key(|&(depth, _)| depth);
        gaps.into_iter().map(|(_, gap)| gap).collect()
    }

    pub(super) fn ambiguous(&self) -> Vec<Gap> {
        let system = self.view.system;
        let reached: FxHashSet<_> = self.reached.iter().map(|it| it.node.vertex).collect();
        let places: FxHashSet<_> = self.reached.iter().filter_map(|it| system.place_of(it.node)).collect();
        let matters = system.requests.iter().filter(|request| match self.is_forward() {
            true => request.rivals.iter().any(|rival| reached.contains(rival)),
            false => !request.rivals.is_empty() && request.users.iter().any(|user| places.contains(user)),
        });
        ambiguous(system, matters)
    }
}

pub(super) fn ambiguous<'a>(system: &System, requests: impl Iterator<Item = &'a Request>) -> Vec<Gap> {
    let reasons = requests.map(|request| {
        let stand_in = &system.nodes[&request.stand_in];
        let caller = system.place_of(stand_in).map_or("the code", |place| &system.places[place].unit.name);
        let rivals = request.rivals.iter().flat_map(|rival| system.services_of(&system.nodes[rival]));
        let rivals: BTreeSet<_> = rivals.map(|&at| system.services[at].name.as_str()).collect();
        format!(
            "{caller} requests `{}`, which fits more than one endpoint, in {}",
            request.key,
            list(rivals, 4)
        )
    });
    reasons
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|reason| Gap::new(GapKind::AmbiguousRequest, reason))
        .collect()
}
