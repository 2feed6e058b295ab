//! Paths, `use` and `mod`, and the files that they lead to.

use blastline_lang::{Lowering, Node, unquoted};
use blastline_model::NodeKind;
use blastline_model::code::{Code, Expr, ExprId, ImportStyle, Role, Traits};
use blastline_model::manifest::Ecosystem;
use blastline_model::paths::{self, folder, join};
use blastline_model::rules::{Layout, Place};

use super::items;

pub(super) fn path<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    match (node.field("path"), node.field("name")) {
        (Some(_), Some(name)) if name.is("super") => root(cx, node),
        (Some(qualifier), Some(name)) => {
            let role = if cx.role() == Role::Plumbing { Role::Plumbing } else { Role::Type };
            let object = cx.in_role(role, |cx| root(cx, qualifier));
            cx.member(object, name)
        }
        (None, Some(name)) => cx.lower(name),
        _ => root(cx, node),
    }
}

/// What a path starts with, where `self` is a module and not a receiver.
pub(super) fn root<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    root_module(cx, node.text(), node).unwrap_or_else(|| cx.lower(node))
}

/// The module that keywords at the start of a path stand for.
pub(super) fn root_module<'t>(cx: &mut Lowering<'t>, start: &str, node: Node<'t>) -> Option<ExprId> {
    let ups = start.split("::").take_while(|&segment| segment == "super").count();
    let inline = cx.enclosing().filter(|&def| cx.code.definition(def).kind == NodeKind::Module).count();
    Some(match start {
        "self" => cx.push(Expr::OwnModule { up: 0 }, node),
        "crate" | "$crate" => cx.import("crate", ImportStyle::Static, node),
        text if !text.ends_with("super") || ups == 0 => return None,
        _ if ups <= inline => cx.push(Expr::OwnModule { up: ups as u8 }, node),
        _ => cx.import(&"../".repeat(ups - inline), ImportStyle::Static, node),
    })
}

pub(super) fn import<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_role(Role::Plumbing, |cx| {
        match (node.field("argument"), node.field("name"), node.field("alias")) {
            (Some(tree), ..) => use_tree(cx, tree, None),
            (None, Some(name), None)
                if items::attributes(node).any(|it| it.text().starts_with("macro_use")) =>
            {
                let module = cx.import(name.text(), ImportStyle::Static, node);
                cx.glob(module).unit_wide = true;
            }
            (None, Some(name), Some(alias)) => {
                let module = cx.import(name.text(), ImportStyle::Static, node);
                cx.alias(alias.text(), module);
            }
            _ => {}
        }
    });
    ExprId::UNKNOWN
}

/// `under` is the path before the braces around `node`, with its last name.
fn use_tree<'t>(cx: &mut Lowering<'t>, node: Node<'t>, under: Option<(ExprId, &'t str)>) {
    let inner = if node.is("use_wildcard") { node.first() } else { node.field("path") };
    match node.kind() {
        "use_list" => node.children().for_each(|item| use_tree(cx, item, under)),
        "scoped_use_list" => {
            let under = inner.map(|path| continued(cx, path, under)).or(under);
            node.field("list").into_iter().for_each(|list| use_tree(cx, list, under));
        }
        "use_wildcard" => {
            if let Some((source, _)) = inner.map(|path| continued(cx, path, under)).or(under) {
                cx.glob(source).exports = true;
            }
        }
        _ => {
            let (value, name) =
                continued(cx, inner.filter(|_| node.is("use_as_clause")).unwrap_or(node), under);
            let name = node.field("alias").map_or(name, Node::text);
            if !matches!(cx.form_of(value), Expr::Name(_)) || node.is("use_as_clause") {
                cx.alias(name, value);
            }
        }
    }
}

fn continued<'t>(
    cx: &mut Lowering<'t>,
    path: Node<'t>,
    under: Option<(ExprId, &'t str)>,
) -> (ExprId, &'t str) {
    let last = path.field("name").unwrap_or(path);
    match under {
        None => (root(cx, path), last.text()),
        Some(under) if path.is("self") => under,
        Some(under) => {
            let (object, _) = path.field("path").map_or(under, |start| continued(cx, start, Some(under)));
            (cx.member(object, last), last.text())
        }
    }
}

pub(super) fn module<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    if let Some(body) = node.field("body") {
        let def = items::define(cx, node, NodeKind::Module, Traits::empty());
        return def.map_or(ExprId::UNKNOWN, |def| cx.inside(def, node, |cx| cx.visit(body.children())));
    }
    let given =
        items::attributes(node).find(|it| it.text().starts_with("path")).and_then(|it| it.field("value"));
    let inline = cx.enclosing().map(|def| &cx.code.definition(def).name);
    let nested = inline
        .fold(name.text().trim_start_matches("r#").to_owned(), |inner, outer| format!("{outer}/{inner}"));
    let module = cx.import(
        &format!("./{}", given.map_or(&*nested, |path| unquoted(path.text()))),
        ImportStyle::Static,
        node,
    );
    cx.alias(name.text(), module);
    ExprId::UNKNOWN
}

/// `./name` is a child module, each `../` a `super`; anything else is `crate` or a crate's name.
pub(super) fn locate(layout: &dyn Layout, from: &str, specifier: &str) -> Vec<Place> {
    let own_folder = if matches!(paths::stem(from), "mod" | "lib" | "main") {
        folder(from)
    } else {
        from.trim_end_matches(".rs")
    };
    let files = if let Some(child) = specifier.strip_prefix("./") {
        let endings: &[&str] = if child.ends_with(".rs") { &[""] } else { &[".rs", "/mod.rs"] };
        let bases = [own_folder, folder(from)].into_iter().filter_map(|base| join(base, child));
        bases.flat_map(|base| endings.iter().map(move |ending| format!("{base}{ending}"))).collect()
    } else if specifier.starts_with("../") {
        join(own_folder, specifier).map_or(Vec::new(), |parent| owners_of(layout, &parent))
    } else if specifier == "crate" {
        crate_roots(layout, from)
    } else {
        return library(layout, from, specifier).map(Place::File).into_iter().collect();
    };
    files.into_iter().map(Place::File).chain([Place::Missing]).collect()
}

/// The files that may be the module whose children are in `folder`.
fn owners_of(layout: &dyn Layout, folder: &str) -> Vec<String> {
    let inside = ["mod.rs", "lib.rs", "main.rs"].iter().filter_map(|name| join(folder, name));
    [format!("{folder}.rs")].into_iter().chain(inside).chain(declared_roots(layout, folder)).collect()
}

/// The crate roots in `folder` that a manifest names.
fn declared_roots(layout: &dyn Layout, within: &str) -> Vec<String> {
    let roots =
        layout.manifests_above(within, Ecosystem::Cargo).into_iter().take(1).flat_map(|(path, manifest)| {
            let targets = manifest.exports.iter().flat_map(|it| &it.targets).chain(&manifest.programs);
            targets.filter_map(move |target| join(folder(path), target))
        });
    roots.filter(|root| folder(root) == within).collect()
}

fn crate_roots(layout: &dyn Layout, from: &str) -> Vec<String> {
    let home = paths::file_name(folder(from));
    let shared =
        join(folder(from), &format!("{home}.rs")).filter(|root| home == "tests" && layout.has_file(root));
    let is_target =
        matches!(home, "tests" | "examples" | "benches" | "bin") && !folder(from).ends_with("src/tests");
    if is_target || matches!(paths::stem(from), "lib" | "main") {
        return shared
            .into_iter()
            .chain(join(folder(from), "main.rs").filter(|_| home == "tests"))
            .chain([from.to_owned()])
            .collect();
    }
    let roots = |folder| {
        ["lib.rs", "main.rs"]
            .iter()
            .filter_map(move |name| join(folder, name))
            .chain(declared_roots(layout, folder))
    };
    let mut roots: Vec<_> = paths::upward(folder(from)).flat_map(roots).collect();
    // A library and a program can share a folder. A file belongs to the one that declares its module.
    roots.sort_by_key(|root| {
        let module = paths::inside(folder(root), from).and_then(|rest| rest.split(['/', '.']).next());
        (
            std::cmp::Reverse(folder(root).len()),
            !layout.imports(root, &format!("./{}", module.unwrap_or_default())),
        )
    });
    roots
}

/// The root of the library that code calls `name`: a dependency by path, or a member of the workspace.
fn library(layout: &dyn Layout, from: &str, name: &str) -> Option<String> {
    let is_called = |published: &str| published.replace('-', "_") == name;
    let above = layout.manifests_above(folder(from), Ecosystem::Cargo);
    let mut dependencies =
        above.iter().flat_map(|(path, manifest)| manifest.dependencies.iter().map(move |it| (*path, it)));
    let dependency = dependencies.find(|(_, it)| is_called(it.alias.as_deref().unwrap_or(&it.name)));
    let by_path =
        dependency.and_then(|(path, it)| join(&join(folder(path), it.local_path.as_deref()?)?, "Cargo.toml"));
    let spellings = [dependency.map_or(name, |it| &it.1.name).to_owned(), name.replace('_', "-")];
    let by_name = || {
        spellings.iter().find_map(|it| layout.package(Ecosystem::Cargo, it, from)).map(|it| it.0.to_owned())
    };
    let manifest = by_path.or_else(by_name)?;
    join(folder(&manifest), layout.manifest(&manifest)?.exports.first()?.targets.first()?)
}

pub(super) fn crate_name(layout: &dyn Layout, path: &str, _: &Code) -> Option<String> {
    let above = layout.manifests_above(folder(path), Ecosystem::Cargo);
    Some(above.first()?.1.name.as_ref()?.replace('-', "_"))
}

pub(super) fn is_standard(name: &str) -> bool {
    let is_number =
        name.strip_prefix(['u', 'i', 'f']).is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok());
    is_number || matches!(name, "std" | "core" | "alloc" | "str" | "char" | "bool")
}
