//! Where JavaScript specifiers lead: relative paths, tsconfig aliases, `#imports` and workspaces.

use blastline_model::code::Code;
use blastline_model::manifest::{Ecosystem, Manifest, PathMapping};
use blastline_model::paths::{self, folder, join};
use blastline_model::rules::{Layout, Place, Words};

use super::mocks::MOCK_OF;

const EXTENSIONS: &[&str] = &["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs", "d.ts"];
const BUILD_FOLDERS: &[&str] = &["dist", "lib", "build", "out", "esm", "cjs", "types"];
/// `extends` chains can loop.
const MAX_CONFIGS: usize = 16;

type Located<'m> = (&'m str, &'m Manifest);

pub(super) fn locate(layout: &dyn Layout, from: &str, specifier: &str) -> Vec<Place> {
    if let Some(real) = specifier.strip_prefix(MOCK_OF) {
        return vec![manual_mock(layout, from, real).map_or(Place::Missing, Place::File)];
    }
    let specifier = specifier.split('?').next().unwrap_or(specifier);
    let is_relative = specifier.starts_with('.');
    let (certain, possible) = if is_relative {
        (join(folder(from), specifier).into_iter().collect(), Vec::new())
    } else {
        let (mut aliased, rooted) = configured(layout, from, specifier);
        aliased.extend(in_workspace(layout, from, specifier));
        (aliased, rooted)
    };
    let found = certain.iter().chain(&possible).find_map(|base: &String| source_file(layout, base));
    let found = found.or_else(|| (!is_relative).then(|| bundled(layout, from, specifier)).flatten());
    let is_missing = is_relative
        || !certain.is_empty() && specifier.starts_with(['#', '~'])
        || specifier.starts_with("@/");
    found.map(Place::File).or(is_missing.then_some(Place::Missing)).into_iter().collect()
}

/// A module's mock lies beside it. A package's lies in a folder above the test.
fn manual_mock(layout: &dyn Layout, from: &str, real: &str) -> Option<String> {
    let in_mocks =
        |folder: &str, name: &str| source_file(layout, &join(folder, &format!("__mocks__/{name}"))?);
    match locate(layout, from, real.trim_start_matches(MOCK_OF)).first() {
        Some(Place::File(path)) => in_mocks(folder(path), paths::stem(path)),
        _ => {
            paths::upward(folder(from)).find_map(|folder| in_mocks(folder, real.trim_start_matches("node:")))
        }
    }
}

/// Where the aliases of a bundler, or of a test runner, send a specifier.
fn bundled(layout: &dyn Layout, from: &str, specifier: &str) -> Option<String> {
    layout.manifests_above(folder(from), Ecosystem::Npm).into_iter().find_map(|(path, manifest)| {
        let targets = mapped(&manifest.bundler_aliases, specifier);
        targets.iter().find_map(|target| source_file(layout, &join(folder(path), target)?))
    })
}

/// The source behind a path that may lack its extension, name the compiled file, or name a folder.
fn source_file(layout: &dyn Layout, base: &str) -> Option<String> {
    let compiled =
        [".d.ts", ".d.mts", ".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|it| base.strip_suffix(it));
    let with_extensions =
        |stem: String| EXTENSIONS.iter().map(move |extension| format!("{stem}.{extension}"));
    let written = Some(base.to_owned()).filter(|_| !base.ends_with(".d.ts"));
    let stems = [Some(compiled.unwrap_or(base).to_owned()), join(base, "index")];
    let mut candidates = written.into_iter().chain(stems.into_iter().flatten().flat_map(with_extensions));
    candidates.find(|path| layout.has_file(path)).or_else(|| {
        let manifest = layout.manifest(&join(base, "package.json")?)?;
        let mut entries = mapped(&manifest.exports, ".").into_iter().filter_map(|entry| join(base, &entry));
        entries.find_map(|entry| (entry.len() > base.len()).then(|| source_file(layout, &entry)).flatten())
    })
}

/// Where the nearest configuration's aliases send a specifier, and where its `baseUrl` may.
fn configured(layout: &dyn Layout, from: &str, specifier: &str) -> (Vec<String>, Vec<String>) {
    let above = layout.manifests_above(folder(from), Ecosystem::Npm);
    let (mut aliased, mut rooted) = (Vec::new(), Vec::new());
    if let Some(&(path, package)) = above.iter().find(|(path, _)| paths::file_name(path) == "package.json") {
        let targets = mapped(&package.aliases, specifier).into_iter();
        aliased.extend(targets.flat_map(|target| sources_of(layout, folder(path), &target)));
    }
    let mut configs: Vec<_> = above
        .into_iter()
        .filter(|(path, _)| path.contains("config") && paths::file_name(path) != "package.json")
        .filter(|(path, _)| {
            path.ends_with(".json") && !Words("jest.* babel.* .babel*").has(paths::file_name(path))
        })
        .collect();
    let nearest = configs.first().map(|(path, _)| folder(path));
    configs.retain(|(path, _)| Some(folder(path)) == nearest);
    configs.sort_by_key(|(path, _)| path.len());
    for config in configs {
        let chain = inherited(layout, config);
        let base = chain.iter().find_map(|(path, it)| join(folder(path), it.source_roots.first()?));
        if let Some((path, manifest)) = chain.iter().find(|(_, it)| !it.aliases.is_empty()) {
            let base = base.as_deref().unwrap_or(folder(path));
            aliased
                .extend(mapped(&manifest.aliases, specifier).iter().filter_map(|target| join(base, target)));
        }
        rooted.extend(base.and_then(|base| join(&base, specifier)));
    }
    (aliased, rooted)
}

/// A configuration and those that it extends, strongest first.
fn inherited<'m>(layout: &'m dyn Layout, config: Located<'m>) -> Vec<(String, &'m Manifest)> {
    let (mut chain, mut pending) = (Vec::new(), vec![(config.0.to_owned(), config.1)]);
    while let Some((path, manifest)) = pending.pop().filter(|_| chain.len() < MAX_CONFIGS) {
        for parent in &manifest.extends {
            let base = match layout.package(Ecosystem::Npm, package_of(parent), &path) {
                Some((package, _)) => join(folder(package), &parent[package_of(parent).len()..]),
                None => join(folder(&path), parent),
            };
            let candidates = base
                .into_iter()
                .flat_map(|base| ["", ".json", "/tsconfig.json"].map(|end| format!("{base}{end}")));
            pending.extend(
                candidates
                    .filter_map(|path| Some((layout.manifest(&path)?, path)))
                    .map(|(it, path)| (path, it))
                    .next(),
            );
        }
        chain.push((path, manifest));
    }
    chain
}

fn in_workspace(layout: &dyn Layout, from: &str, specifier: &str) -> Vec<String> {
    let name = package_of(specifier);
    let above = layout.manifests_above(folder(from), Ecosystem::Npm);
    let linked = above.iter().find_map(|(path, manifest)| {
        let dependency =
            manifest.dependencies.iter().find(|it| it.alias.as_deref().unwrap_or(&it.name) == name)?;
        join(folder(path), dependency.local_path.as_deref()?)
    });
    let named = || layout.package(Ecosystem::Npm, name, from).map(|(path, _)| folder(path).to_owned());
    let Some(root) = linked.or_else(named).filter(|_| !is_standard(specifier)) else { return Vec::new() };
    let subpath = format!(".{}", &specifier[name.len()..]);
    let manifest = join(&root, "package.json").and_then(|path| layout.manifest(&path));
    let mut targets = manifest.map_or(Vec::new(), |manifest| mapped(&manifest.exports, &subpath));
    targets.extend([format!("src/{subpath}"), subpath]);
    targets.iter().flat_map(|target| sources_of(layout, &root, target)).collect()
}

/// A package's entry often names built output, which is not in the repository: look for its source too.
fn sources_of(layout: &dyn Layout, root: &str, target: &str) -> Vec<String> {
    let Some(target) = join("", target) else { return join(root, target).into_iter().collect() };
    let outputs =
        layout.manifests_in(root, Ecosystem::Npm).into_iter().filter_map(|(_, it)| it.output.as_ref());
    let mut sources: Vec<_> = outputs
        .filter_map(|(built, source)| join(source, paths::inside(&join("", built)?, &target)?))
        .collect();
    sources.push(target.clone());
    let mut rest = target.as_str();
    while let Some((_, inner)) = rest.split_once('/').filter(|(first, _)| BUILD_FOLDERS.contains(first)) {
        sources.extend([format!("src/{inner}"), inner.to_owned()]);
        rest = inner;
    }
    sources.iter().filter_map(|source| join(root, source)).collect()
}

/// The targets of the most specific pattern that matches, with `*` filled in.
fn mapped(mappings: &[PathMapping], specifier: &str) -> Vec<String> {
    let matches = mappings.iter().filter_map(|mapping| match mapping.pattern.split_once('*') {
        None => (mapping.pattern == specifier).then_some((usize::MAX, "", mapping)),
        Some((before, after)) => {
            Some((before.len(), specifier.strip_prefix(before)?.strip_suffix(after)?, mapping))
        }
    });
    let best = matches.clone().map(|(specificity, ..)| specificity).max();
    let chosen = matches.filter(|&(specificity, ..)| Some(specificity) == best);
    chosen
        .flat_map(|(_, star, mapping)| mapping.targets.iter().map(move |it| it.replace('*', star)))
        .collect()
}

/// `@scope/name` or `name`, without any subpath.
pub(super) fn package_of(specifier: &str) -> &str {
    let end = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    end.map_or(specifier, |(end, _)| &specifier[..end])
}

pub(super) fn package_around(layout: &dyn Layout, path: &str, _: &Code) -> Option<String> {
    let above = layout.manifests_above(folder(path), Ecosystem::Npm);
    above.iter().find(|(path, _)| paths::file_name(path) == "package.json")?.1.name.clone()
}

pub(super) fn is_standard(specifier: &str) -> bool {
    const MODULES: &str = "assert async_hooks buffer child_process cluster crypto dns events fs http http2 https module \
        net os path perf_hooks process querystring readline stream timers tls tty url util v8 vm worker_threads zlib";
    specifier.starts_with("node:") || MODULES.split(' ').any(|module| module == package_of(specifier))
}
