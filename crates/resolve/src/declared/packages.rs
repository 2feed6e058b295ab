//! Makes a node of each dependency, and joins it to the code that imports it and no other.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::graph::{CodeGraph, Extent, FileIndex, NodeFlags, NodeIndex, Outcome, Relation};
use blastline_model::manifest::{Dependency, Ecosystem, Manifest, VersionSource};
use blastline_model::{EdgeKind, FileFacts, Key, NodeKind, Port, paths};
use rustc_hash::FxHashMap;

use super::code::needed;
use super::inventory::{nearest, relation};
use crate::builder::{GraphBuilder, NewNode};
use crate::units::described_folder;

#[derive(Clone, Copy)]
struct Declared<'a> {
    node: NodeIndex,
    file: FileIndex,
    ecosystem: Ecosystem,
    dependency: &'a Dependency,
}

/// A manifest, and the node that stands for its package.
#[derive(Clone, Copy)]
struct Package<'a> {
    node: NodeIndex,
    file: FileIndex,
    manifest: &'a Manifest,
}

/// Everything is filed under the ecosystem and folder that its manifest describes.
type ByFolder<'a, T> = BTreeMap<(Ecosystem, &'a str), Vec<T>>;

struct Packages<'a> {
    files: &'a [FileFacts],
    packages: ByFolder<'a, Package<'a>>,
    dependencies: ByFolder<'a, Declared<'a>>,
    by_name: FxHashMap<(Ecosystem, &'a str), Vec<Package<'a>>>,
    versions: FxHashMap<(FileIndex, &'a str), NodeIndex>,
}

pub(super) fn resolve(files: &[FileFacts], builder: &mut GraphBuilder) {
    let mut packages = Packages {
        files,
        packages: BTreeMap::new(),
        dependencies: BTreeMap::new(),
        by_name: FxHashMap::default(),
        versions: FxHashMap::default(),
    };
    for (place, facts) in files.iter().enumerate() {
        if let Some(manifest) = &facts.manifest {
            packages.add(builder, FileIndex::new(place), manifest);
        }
    }
    for declared in packages.dependencies.values().flatten().copied().collect::<Vec<_>>() {
        packages.join_version(builder, declared);
    }
    packages.join_local_users(builder);
    packages.join_importers(builder);
}

fn add_node(
    builder: &mut GraphBuilder,
    file: FileIndex,
    kind: NodeKind,
    name: &str,
    (first, last): (u32, u32),
) -> NodeIndex {
    let (extent, flags) = (Extent::lines(first, last), NodeFlags::empty());
    builder.add(NewNode {
        file,
        kind,
        name,
        qualified: name,
        disambiguator: "",
        extent,
        owner: None,
        flags,
        serves: None,
    })
}

impl<'a> Packages<'a> {
    fn folder(&self, file: FileIndex) -> &'a str {
        described_folder(&self.files[file.get()])
    }

    fn add(&mut self, builder: &mut GraphBuilder, file: FileIndex, manifest: &'a Manifest) {
        let (ecosystem, folder) = (manifest.ecosystem, self.folder(file));
        let mut package = Package { node: builder.file_node(file), file, manifest };
        if let Some(name) = &manifest.name {
            package.node =
                add_node(builder, file, NodeKind::Package, name, manifest.name_lines.unwrap_or((1, 1)));
            let key = Key::Package { ecosystem, name: name.clone() };
            builder.graph.nodes[package.node.get()].port = Some(Box::new(Port::Serves(key)));
            self.by_name.entry((ecosystem, name)).or_default().push(package);
        }
        self.packages.entry((ecosystem, folder)).or_default().push(package);
        for dependency in &manifest.dependencies {
            let node = add_node(
                builder,
                file,
                NodeKind::Package,
                &dependency.name,
                (dependency.first_line, dependency.last_line),
            );
            self.dependencies.entry((ecosystem, folder)).or_default().push(Declared {
                node,
                file,
                ecosystem,
                dependency,
            });
        }
    }

    fn join_version(&mut self, builder: &mut GraphBuilder, declared: Declared<'a>) {
        let mut above = paths::upward(self.folder(declared.file)).map(|folder| (declared.ecosystem, folder));
        let source = match &declared.dependency.version_from {
            None => None,
            Some(VersionSource::Dependency(name)) => {
                above.filter_map(|it| self.dependencies.get(&it)).flatten().find_map(|other| {
                    let theirs = other.dependency;
                    let is_named = theirs.name == *name || theirs.alias.as_ref() == Some(name);
                    (is_named && !matches!(theirs.version_from, Some(VersionSource::Dependency(_))))
                        .then_some(other.node)
                })
            }
            Some(VersionSource::Variable(name)) => {
                let set_in = |it: &Package<'a>| {
                    Some((it.file, it.manifest.versions.iter().find(|version| version.0 == *name)?.1))
                };
                above.find_map(|it| self.packages.get(&it)?.iter().find_map(set_in)).map(|(file, line)| {
                    let add = || add_node(builder, file, NodeKind::Variable, name, (line, line));
                    *self.versions.entry((file, name)).or_insert_with(add)
                })
            }
        };
        if let Some(source) = source {
            builder.relate(relation(
                declared.node,
                EdgeKind::DependsOn,
                source,
                (declared.file, declared.dependency.first_line),
            ));
        }
    }

    /// The packages of this repository that a dependency means.
    fn local(&self, declared: Declared<'a>) -> Vec<Package<'a>> {
        let (dependency, folder) = (declared.dependency, self.folder(declared.file));
        let at = |path: Option<String>| {
            let path = path?;
            let found = self.packages.get(&(declared.ecosystem, &path))?.iter().copied();
            Some(found.filter(|it| it.manifest.marks_unit).collect())
        };
        if let Some(path) = &dependency.local_path {
            at(paths::join(folder, path)).unwrap_or_default()
        } else if dependency.name.starts_with(':') {
            // A path from the workspace's root.
            paths::upward(folder)
                .find_map(|root| at(paths::join(root, &dependency.name.replace(':', "/"))))
                .unwrap_or_default()
        } else {
            let named =
                self.by_name.get(&(declared.ecosystem, &dependency.name)).cloned().unwrap_or_default();
            nearest(folder, named, |package| self.folder(package.file))
        }
    }

    /// Code that uses a package of the same repository was resolved to its definitions, and has no stand-in.
    fn join_local_users(&self, builder: &mut GraphBuilder) {
        let mut between = FxHashMap::<_, Vec<_>>::default();
        for &declared in self.dependencies.values().flatten() {
            let local = self.local(declared);
            if local.is_empty() {
                let key =
                    Key::Package { ecosystem: declared.ecosystem, name: declared.dependency.name.clone() };
                builder.graph.nodes[declared.node.get()].port = Some(Box::new(Port::Needs(key.into())));
            }
            for package in local.iter().filter(|package| package.file != declared.file) {
                builder.relate(relation(
                    declared.node,
                    EdgeKind::DependsOn,
                    package.node,
                    (declared.file, declared.dependency.first_line),
                ));
                between
                    .entry((builder.unit_of(declared.file), builder.unit_of(package.file)))
                    .or_default()
                    .push(declared.node);
            }
        }
        between.retain(|(user, used), _| user != used);
        if between.is_empty() {
            return;
        }
        let graph = &builder.graph;
        let sites = graph.sites.iter().filter_map(|site| match site.outcome {
            Outcome::Resolved(target) => Some((site.source, EdgeKind::DependsOn, target)),
            _ => None,
        });
        let imports = graph
            .relations
            .iter()
            .filter(|it| it.kind == EdgeKind::Imports)
            .map(|it| (it.source, it.kind, it.target));
        let mut users = BTreeSet::new();
        for (user, kind, used) in sites.chain(imports) {
            let dependencies =
                between.get(&(graph.node(user).unit, graph.node(used).unit)).into_iter().flatten();
            users.extend(dependencies.map(|&dependency| (user, kind, dependency)));
        }
        users
            .into_iter()
            .for_each(|(user, kind, dependency)| builder.relate(Relation::new(user, kind, dependency)));
    }

    fn join_importers(&self, builder: &mut GraphBuilder) {
        let graph = &builder.graph;
        let mut providers = BTreeMap::new();
        for (place, node) in graph.nodes.iter().enumerate() {
            let Some(Key::Package { ecosystem, name }) = needed(node) else { continue };
            let folder = node.unit.map_or("", |unit| &graph.units[unit.get()].folder);
            let visible =
                paths::upward(folder).filter_map(|folder| self.dependencies.get(&(*ecosystem, folder)));
            providers.extend(
                visible
                    .map(|all| providing(all, name))
                    .find(|it| !it.is_empty())
                    .map(|it| (NodeIndex::new(place), it)),
            );
        }
        let mut relations = Vec::new();
        for (&stand_in, dependencies) in &providers {
            relations.extend(dependencies.iter().map(|&it| Relation::new(stand_in, EdgeKind::DependsOn, it)));
        }
        // An import carries a change only from what was itself changed, which a stand-in never is.
        for import in graph.relations.iter().filter(|relation| relation.kind == EdgeKind::Imports) {
            let dependencies = providers.get(&import.target).into_iter().flatten();
            for &target in dependencies {
                relations.push(Relation { target, ..import.clone() });
                let users = possible_users(graph, import);
                relations.extend(users.into_iter().map(|it| Relation::new(it, EdgeKind::DependsOn, target)));
            }
        }
        relations.into_iter().for_each(|relation| builder.relate(relation));
    }
}

/// NuGet's imports open a whole namespace, so any name from outside in the file may be one of the package's.
fn possible_users(graph: &CodeGraph, import: &Relation) -> BTreeSet<NodeIndex> {
    let (Some(Key::Package { ecosystem: Ecosystem::Nuget, .. }), Some(file)) =
        (needed(graph.node(import.target)), graph.node(import.source).file)
    else {
        return BTreeSet::new();
    };
    let sites = graph.sites[graph.sites.partition_point(|site| site.file < file)..].iter();
    let sites = sites.take_while(|site| site.file == file);
    sites
        .filter(|site| matches!(site.outcome, Outcome::External | Outcome::Unresolved))
        .map(|site| site.source)
        .collect()
}

/// The dependencies that provide the longest start of `module`. Failing any, those that provide parts of it.
fn providing(dependencies: &[Declared<'_>], module: &str) -> Vec<NodeIndex> {
    let starts = |whole: &str, start: &str| {
        whole.split_at_checked(start.len()).is_some_and(|(head, rest)| {
            head.eq_ignore_ascii_case(start) && (rest.is_empty() || rest.starts_with(['/', '.', ':']))
        })
    };
    let fit = |declared: &Declared<'_>| {
        let fits = declared.dependency.provides.iter().filter_map(|provided| {
            let is_part = starts(provided, module) && !provided.contains('/');
            starts(module, provided).then_some(provided.len()).or(is_part.then_some(0))
        });
        fits.max()
    };
    let best = dependencies.iter().filter_map(fit).max();
    dependencies.iter().filter(|it| best.is_some() && fit(it) == best).map(|declared| declared.node).collect()
}
