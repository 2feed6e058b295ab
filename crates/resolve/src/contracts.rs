//! Protobuf contracts, as the code that uses their stubs sees them.
//!
//! Stubs are often generated at build time and are not in the repository. A name taken from a module
//! that looks like the stubs of a known contract is then taken to be that contract's.

use blastline_model::code::Expr;
use blastline_model::names::squeezed;
use blastline_model::{NodeKind, paths};

pub use crate::contract_names::looks_generated;
use crate::layout::nearness;
use crate::program::{At, Def, Program, Source, receiver};
use crate::value::Outside;

/// What it adds to a resemblance that an import names a contract's package.
const NAMES_PACKAGE: u8 = 4;

/// The message, enum or enum value that `name` is the stub of, when taken from `outside`.
pub(crate) fn type_behind<'a>(program: &Program<'a>, outside: &Outside<'a>, name: &str) -> Option<Def> {
    if program.contracts.by_name.is_empty()
        || outside.names.len() >= 4
        || outside.opaque
        || program.rules(outside.file).declares_contracts
    {
        return None;
    }
    match clues(program, outside, name)
        .and_then(|clues| find_contract(program, name, false, &clues, outside.file))
    {
        Some((def, score)) => (score > 0 || outside.missing && !outside.package.is_empty()).then_some(def),
        None => value_behind(program, outside, name),
    }
}

/// Some stubs put an enum's values at their top, perhaps after the name of what holds them and a `_`.
fn value_behind<'a>(program: &Program<'a>, outside: &Outside<'a>, name: &str) -> Option<Def> {
    let mut splits = std::iter::once(("", name))
        .chain(name.match_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..])));
    let (holder, values) = splits.find_map(|(holder, value)| {
        Some((holder.rsplit('_').next()?, program.contracts.values.get(value)?))
    })?;
    let clues: Vec<_> = packages_of(program, outside).chain(outside.names.iter().copied()).collect();
    let is_held =
        |def: &Def| holder.is_empty() || program.outward(Some(*def)).any(|it| program.def(it).name == holder);
    let scored = values
        .iter()
        .copied()
        .filter(is_held)
        .map(|def| (resemblance(program.source(def.file), &clues), def));
    scored.max().filter(|&(score, _)| score > 0).map(|(_, def)| def)
}

/// The imports and names that say where an outside name came from.
fn clues<'a>(program: &Program<'a>, outside: &Outside<'a>, name: &str) -> Option<Vec<&'a str>> {
    program.contracts.by_name.get(name.rsplit('_').next()?).or(program.contracts.by_name.get(name))?;
    Some(packages_of(program, outside).chain(outside.names.iter().copied()).collect())
}

/// The service or type of this name that best fits the clues, and how well. `Outer_Inner` finds a nested one.
pub fn find_contract(
    program: &Program<'_>,
    name: &str,
    is_service: bool,
    clues: &[&str],
    from: u32,
) -> Option<(Def, u8)> {
    let nested = name.rsplit_once('_').and_then(|(_, inner)| program.contracts.by_name.get(inner));
    let candidates = program.contracts.by_name.get(name).or(nested)?.iter().copied().filter(|&def| {
        let path: Vec<_> = program.outward(Some(def)).map(|it| program.def(it).name.as_str()).collect();
        let is_named = path.len() == 1 && path[0] == name || name.rsplit('_').eq(path.iter().copied());
        is_named && (program.def(def).kind == NodeKind::Interface) == is_service
    });
    let scored: Vec<_> = candidates.map(|def| (def, resemblance(program.source(def.file), clues))).collect();
    let near = |def: Def| nearness(program.source(def.file).path, program.source(from).path);
    let &(best, score) = scored.iter().rev().max_by_key(|&&(def, score)| (score, near(def)))?;
    let is_tied = |&(def, other): &(Def, u8)| {
        (other, near(def)) == (score, near(best)) && full_name(program, def) != full_name(program, best)
    };
    (!scored.iter().any(is_tied)).then_some((best, score))
}

/// The packages that an outside value may have come from. A global name may be from any glob import.
pub fn packages_of<'a, 'p>(
    program: &'p Program<'a>,
    outside: &Outside<'a>,
) -> impl Iterator<Item = &'a str> + use<'a, 'p> {
    let (file, source, is_global) = (outside.file, program.source(outside.file), outside.package.is_empty());
    let own = source.code.globs.iter().map(move |glob| At { file, id: glob.source });
    let globs = own
        .chain(program.unit_globs.get(&source.unit).into_iter().flatten().copied())
        .filter(move |_| is_global);
    let roots =
        globs.filter_map(|glob| std::iter::successors(Some(glob), |&it| receiver(program, it)).last());
    let imported = roots.filter_map(|glob| match program.form(glob) {
        Expr::Import(import) => Some(program.source(glob.file).code.imports[import.get()].specifier.as_str()),
        _ => program.name_of(glob),
    });
    std::iter::once(outside.package).chain(imported)
}

/// How much some imports and names look like the stubs of a contract's file: 0 for not at all.
fn resemblance(contract: &Source<'_>, clues: &[&str]) -> u8 {
    let package = contract.code.package.as_str();
    let declared = contract.code.package_aliases.iter().map(|it| squeezed(it)).chain([squeezed(package)]);
    let declared: Vec<_> = declared.filter(|it| !it.is_empty()).collect();
    let stem = squeezed(paths::stem(contract.path));
    let score = |clue: &&str| {
        let (text, is_generated) = (squeezed(clue), looks_generated(clue));
        let names_package = declared
            .iter()
            .any(|it| text == *it || text.ends_with(it) && (is_generated || package.contains('.')));
        let names_file = is_generated && text.contains(&stem);
        NAMES_PACKAGE * u8::from(names_package)
            + 2 * u8::from(names_file)
            + u8::from(is_generated && !is_library(clue))
    };
    clues.iter().map(score).max().unwrap_or(0)
}

/// Whether some imports name the package that one of the repository's own contracts is generated into.
pub fn names_own_package(program: &Program<'_>, clues: &[&str]) -> bool {
    let mut contracts = program.files().filter(|(_, source)| source.rules.declares_contracts);
    contracts.any(|(_, source)| resemblance(source, clues) >= NAMES_PACKAGE)
}

/// Whether an import is of the runtime that stubs use, or of stubs that a library ships.
pub fn is_library(import: &str) -> bool {
    let text = squeezed(import);
    ["google", "comgoogle", "iogrpc", "grpc"].iter().any(|it| text.starts_with(it))
        || text.contains("opentelemetryio")
        || text.starts_with("opentelemetry")
}

/// `shop.v1.Money.units`, or `shop.v1.Stock/Reserve` for an RPC.
pub fn full_name(program: &Program<'_>, def: Def) -> String {
    let definition = program.def(def);
    let outer = definition.parent.map_or_else(
        || program.source(def.file).code.package.to_string(),
        |it| full_name(program, def.sibling(it)),
    );
    match definition.kind {
        _ if outer.is_empty() => definition.name.to_string(),
        NodeKind::RpcDeclaration => format!("{outer}/{}", definition.name),
        _ => format!("{outer}.{}", definition.name),
    }
}

/// The contract that a type or member in checked-in stubs was generated from.
pub(crate) fn behind_stub(program: &Program<'_>, def: Def) -> Option<Def> {
    let (source, definition) = (program.source(def.file), program.def(def));
    let owner = program.owner(def).filter(|_| !definition.kind.is_type());
    let class = program.def(owner.unwrap_or(def));
    let clues = [paths::folder(source.path), source.path, source.code.package];
    let (message, _) = find_contract(program, &class.name, false, &clues, def.file)?;
    match owner {
        Some(_) => {
            let prefixes = program.rules(message.file).accessor_prefixes;
            program.field_for_accessor(program.hierarchy.own_members(message), &definition.name, prefixes)
        }
        None => Some(message),
    }
}
