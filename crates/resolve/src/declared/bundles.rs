//! Which files are used together, and in which namespace.

use blastline_model::graph::FileIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inventory::Inventory;

/// A file's place under one bundle, and the namespace that it is given there.
type Placement<'a> = (FileIndex, Option<&'a str>);

pub(super) struct Bundles<'a> {
    includes: FxHashMap<FileIndex, Vec<FileIndex>>,
    /// For each file, the outermost bundles that take it in.
    roots: FxHashMap<FileIndex, Vec<Placement<'a>>>,
    patches: FxHashSet<FileIndex>,
}

impl<'a> Bundles<'a> {
    pub fn of(inventory: &Inventory<'a>) -> Self {
        let mut bundles = Self {
            includes: FxHashMap::default(),
            roots: FxHashMap::default(),
            patches: FxHashSet::default(),
        };
        for (place, facts) in inventory.files.iter().enumerate() {
            let Some(bundle) = &facts.declarations.bundle else { continue };
            let patches: Vec<_> =
                bundle.patches.chunks(1).filter_map(|path| inventory.find_file(path)).collect();
            let included = bundle.includes.iter().filter_map(|places| inventory.find_file(places));
            bundles.includes.insert(FileIndex::new(place), included.chain(patches.iter().copied()).collect());
            bundles.patches.extend(patches);
        }
        let included: FxHashSet<_> = bundles.includes.values().flatten().copied().collect();
        let mut roots: Vec<_> =
            bundles.includes.keys().copied().filter(|file| !included.contains(file)).collect();
        roots.sort_unstable();
        for root in roots {
            for (file, namespace) in bundles.contents(inventory, root) {
                bundles.roots.entry(file).or_default().push((root, namespace));
            }
        }
        bundles
    }

    /// `bundle` and all that it takes in. The outermost namespace wins.
    pub fn contents(&self, inventory: &Inventory<'a>, bundle: FileIndex) -> Vec<Placement<'a>> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(bundle, None)]);
        while let Some((file, outer)) = pending.pop() {
            let own = inventory.files[file.get()]
                .declarations
                .bundle
                .as_ref()
                .and_then(|it| it.namespace.as_deref());
            let namespace = outer.or(own);
            if seen.insert((file, namespace)) {
                found.push((file, namespace));
                pending.extend(self.direct(file).iter().map(|&included| (included, namespace)));
            }
        }
        found
    }

    pub fn direct(&self, bundle: FileIndex) -> &[FileIndex] {
        self.includes.get(&bundle).map_or(&[], Vec::as_slice)
    }

    pub fn roots(&self, file: FileIndex) -> &[Placement<'a>] {
        self.roots.get(&file).map_or(&[], Vec::as_slice)
    }

    pub fn is_patch(&self, file: FileIndex) -> bool {
        self.patches.contains(&file)
    }

    /// The namespaces that something written for `own` in `file` ends up in.
    pub fn namespaces(&self, file: FileIndex, own: &'a str) -> impl Iterator<Item = &'a str> {
        let roots = self.roots(file);
        roots.iter().map(move |(_, given)| given.unwrap_or(own)).chain(roots.is_empty().then_some(own))
    }
}
