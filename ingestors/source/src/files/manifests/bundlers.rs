//! The import aliases of Vite, Vitest, webpack, Rollup, Jest and Babel.
//!
//! These files are programs. Of a target, only the strings in it are read:
//!
//! ```text
//! alias: { "@": path.resolve(__dirname, "src") }             @ and @/* lead to src and src/*
//! alias: [{ find: "~", replacement: "/lib" }]                ~ and ~/* lead to lib and lib/*
//! moduleNameMapper: { "^@/(.*)$": "<rootDir>/src/$1" }       @/* leads to src/*
//! ```

use blastline_model::code::{Code, Expr, ExprId};
use blastline_model::manifest::{Ecosystem, Manifest, PathMapping};
use blastline_model::rules::Words;
use blastline_model::{Problem, paths};

const NAMES: Words = Words(
    "vite.config.* vitest.config.* webpack.* rspack.config.* rsbuild.config.* rollup.config.* jest.config.* \
     babel.config.* .babelrc* craco.config.* vue.config.* svelte.config.* astro.config.*",
);
const EXTENSIONS: Words = Words("js cjs mjs ts cts mts json");
/// How many names and calls are followed to the strings in them.
const MAX_DEPTH: u32 = 6;

pub(super) fn is_configuration(name: &str) -> bool {
    name == ".babelrc" || NAMES.has(name) && EXTENSIONS.has(paths::extension(name))
}

pub(super) fn read(path: &str, text: &str, _: &mut Vec<Problem>) -> Manifest {
    Manifest { marks_unit: false, bundler_aliases: aliases(path, text), ..Manifest::new(Ecosystem::Npm) }
}

pub(super) fn aliases(path: &str, text: &str) -> Vec<PathMapping> {
    let is_json = text.trim_start().starts_with('{');
    let source = if is_json { format!("({text}\n)") } else { text.to_owned() };
    let lowered =
        blastline_languages::named("typescript").and_then(|it| it.lower(path, &source, &mut Vec::new()));
    let Some(code) = lowered else { return Vec::new() };
    let settings = code.expressions.iter().filter_map(|it| match it.form {
        Expr::Entry { key, value } => Some((code.text(key), value)),
        _ => None,
    });
    let root = settings.clone().find(|it| it.0 == "rootDir").map_or(String::new(), |it| target(&code, it.1));
    let mut mappings = Vec::new();
    for (setting, table) in
        settings.clone().filter(|it| matches!(it.0, "alias" | "_moduleAliases" | "moduleNameMapper"))
    {
        let is_mapper = setting == "moduleNameMapper";
        for (name, value) in pairs(&code, table) {
            let values = match form(&code, value) {
                Expr::List(items) => code.list(items).to_vec(),
                _ => vec![value],
            };
            let targets =
                values.into_iter().map(|it| target(&code, it).replace("<rootDir>", &format!("./{root}")));
            let targets: Vec<_> = targets.collect();
            if is_mapper || name.starts_with('^') {
                mappings.extend(from_pattern(&name, &targets));
            } else {
                mappings.extend(from_prefix(&name, &targets));
            }
        }
    }
    // Folders in which bare specifiers are sought.
    for (_, folders) in
        settings.filter(|it| matches!(it.0, "modules" | "modulePaths" | "moduleDirectories" | "root"))
    {
        let Expr::List(folders) = form(&code, folders) else { continue };
        let folders =
            code.list(folders).iter().map(|&it| target(&code, it).replace("<rootDir>", &format!("./{root}")));
        let targets = folders.filter(|it| it != "node_modules").map(|it| format!("./{it}/*")).collect();
        mappings.push(PathMapping { pattern: "*".to_owned(), targets });
    }
    mappings
}

/// What an expression is, or what the variable that it names is given.
fn form(code: &Code, id: ExprId) -> Expr {
    let value = match code.expression(id).form {
        Expr::Local(local) => code.binding(local).value,
        Expr::Name(name) => {
            let variable =
                code.definitions.iter().find(|it| it.parent.is_none() && it.name == code.text(name));
            variable.filter(|it| !it.kind.is_callable()).and_then(|it| it.values.first().copied())
        }
        _ => None,
    };
    code.expression(value.unwrap_or(id)).form
}

/// The names and targets of a record, or of a list of `find` and `replacement`.
fn pairs(code: &Code, table: ExprId) -> Vec<(String, ExprId)> {
    let entries = |record: ExprId| {
        let Expr::Record(entries) = form(code, record) else { return Vec::new() };
        let entries = code.list(entries).iter().filter_map(|&it| match code.expression(it).form {
            Expr::Entry { key, value } => Some((code.text(key).to_owned(), value)),
            _ => None,
        });
        entries.collect()
    };
    let Expr::List(items) = form(code, table) else { return entries(table) };
    let listed = code.list(items).iter().filter_map(|&item| {
        let entries = entries(item);
        let value = |key: &str| entries.iter().find(|it| it.0 == key).map(|it| it.1);
        let name = match form(code, value("find")?) {
            Expr::Text(name) => code.text(name).to_owned(),
            // A regular expression that matches a plain start.
            Expr::Cast { value, .. } => {
                let Expr::Text(regex) = form(code, value) else { return None };
                code.text(regex).strip_prefix("/^")?.strip_suffix('/')?.replace('\\', "")
            }
            _ => return None,
        };
        Some((name, value("replacement")?))
    });
    listed.collect()
}

fn target(code: &Code, value: ExprId) -> String {
    let mut parts = Vec::new();
    add_strings(code, value, MAX_DEPTH, &mut parts);
    parts.join("/")
}

fn add_strings<'c>(code: &'c Code, id: ExprId, depth: u32, parts: &mut Vec<&'c str>) {
    let Some(depth) = depth.checked_sub(1).filter(|_| parts.len() < MAX_DEPTH as usize) else { return };
    match form(code, id) {
        Expr::Text(text) => parts.extend(Some(code.text(text).trim_matches('/')).filter(|it| !it.is_empty())),
        Expr::Member { object, .. } => add_strings(code, object, depth, parts),
        Expr::Call { arguments, .. } | Expr::New { arguments, .. } | Expr::Concat(arguments) => {
            let first = code.list(arguments).iter().take(MAX_DEPTH as usize);
            first.for_each(|&it| add_strings(code, it, depth, parts))
        }
        _ => {}
    }
}

/// A name stands for itself and the paths below it, unless it ends in `$`.
fn from_prefix(name: &str, targets: &[String]) -> Vec<PathMapping> {
    let mapping = |name: &str, end: &str| PathMapping {
        pattern: format!("{name}{end}"),
        targets: targets.iter().map(|it| format!("./{}{end}", it.trim_end_matches("/*"))).collect(),
    };
    match name.strip_suffix('$') {
        Some(exact) => vec![mapping(exact, "")],
        None => ["", "/*"].map(|end| mapping(name.trim_end_matches(['/', '*']), end)).into(),
    }
}

/// A regular expression that is plain text around at most one group.
fn from_pattern(pattern: &str, targets: &[String]) -> Option<PathMapping> {
    let plain = pattern.trim_start_matches('^').trim_end_matches('$').replace('\\', "");
    let pattern = ["(.*)", "(.+)"].iter().fold(plain, |it, group| it.replace(group, "*"));
    let targets = targets.iter().map(|it| it.replace("$1", "*").replace("\\1", "*")).collect();
    let is_plain = !pattern.contains(['(', '[', '|', '+', '?']) && pattern.matches('*').count() < 2;
    is_plain.then_some(PathMapping { pattern, targets })
}
