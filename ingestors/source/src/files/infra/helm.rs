//! Helm charts, read without rendering them.
//!
//! A template is made into YAML by its first branches, with a placeholder for each action. What it
//! declares then refers to the keys of `values.yaml` that its actions name.
//!
//! ```text
//! {{- if .Values.stock.enabled }}
//! - name: STOCK_URL                             - name: STOCK_URL
//!   value: {{ .Values.stock.url | quote }}        value: $          takes its value from `stock.url`
//! {{- end }}
//! ```

use std::sync::LazyLock;

use blastline_model::declared::{Address, Declarations, Resource, ResourceIndex, Role, Scope, Target};
use blastline_model::settings::is_variable_name;
use blastline_model::{EdgeKind, FileFacts, NodeKind, paths};
use regex::{Captures, Regex};

use super::{kubernetes, settings, settings_files};
use crate::files::document::{self, Value};

static ACTION: LazyLock<Regex> = pattern!(r"(?s)\{\{-?\s*(.*?)\s*-?\}\}");
static VALUE: LazyLock<Regex> = pattern!(r"\.Values\.([\w.]+)");

fn address(chart: &str, key: &str) -> Address {
    Address::new("chart value", Scope::Path(chart.to_owned()), key)
}

pub(super) fn is_values(path: &str) -> bool {
    paths::stem(path).split(['.', '-', '_']).next() == Some("values")
        && paths::extension(path).starts_with('y')
}

/// The folder of the chart that a template is in.
pub(super) fn chart_of(path: &str) -> Option<&str> {
    paths::upward(paths::folder(path)).find(|it| paths::file_name(it) == "templates").map(paths::folder)
}

/// Each key configures the section that it is in, since a template may take a whole section.
pub(super) fn read_values(path: &str, documents: &[Value], out: &mut Declarations) {
    let (chart, Some(root)) = (paths::folder(path), documents.first()) else { return };
    // The variables of a section are its members, and no keys of their own.
    let mut variables_end = 0;
    for key in settings_files::keys_of(root) {
        if key.value.first_line <= variables_end {
            continue;
        }
        let listed = key.value.items().iter().filter_map(|it| Some((it["name"].text()?, &it["value"], it)));
        let mut variables: Vec<_> =
            listed.chain(key.value.entries().map(|(name, it)| (name, it, it))).collect();
        variables.retain(|(name, ..)| is_variable_name(name) || name.contains("__"));
        let is_secret = key.name.to_ascii_lowercase().contains("secret");
        let index = match key.is_section || !variables.is_empty() {
            true => out.add(Resource::new(NodeKind::Config, &key.name, key.value.extent())),
            false => settings::add_key(
                out,
                None,
                &key.name,
                key.value.text().filter(|_| !is_secret),
                key.value.extent(),
            ),
        };
        out.resource(index).address = Some(address(chart, &key.name));
        out.resource(index).is_input = true;
        if let Some((section, _)) = key.name.rsplit_once('.') {
            out.refer(index, EdgeKind::Configures, address(chart, section), key.value.first_line);
        }
        for (name, value, whole) in variables {
            settings::add_key(out, Some(index), name, value.text().filter(|_| !is_secret), whole.extent());
            variables_end = key.value.last_line;
        }
    }
}

pub(super) fn read_template(chart: &str, text: &str, facts: &mut FileFacts) {
    let out = &mut facts.declarations;
    let name = Some(paths::file_name(chart)).filter(|it| !it.is_empty()).unwrap_or("chart");
    kubernetes::read(&facts.path, &document::yaml(&as_yaml(name, text), &mut Vec::new()), out);
    let mut by_line = vec![Vec::new(); text.lines().count() + 1];
    for (place, resource) in out.resources.iter().enumerate() {
        let lines = by_line.get_mut(resource.extent.first_line as usize..=resource.extent.last_line as usize);
        lines.into_iter().flatten().for_each(|it| it.push(ResourceIndex::new(place)));
    }
    // An action after an object's last key still belongs to that object.
    let mut object = None;
    for ((number, line), holders) in (1..).zip(text.lines()).zip(&by_line[1..]) {
        object = holders.first().copied().or(object);
        let mentions = VALUE.captures_iter(line).map(|it| it.extract::<1>().1[0]);
        for key in mentions.take(16) {
            let last = key.rsplit('.').next().unwrap_or(key).to_ascii_lowercase();
            let is_listed = ["range", "toYaml", "with"].iter().any(|it| line.contains(it));
            let holder = holders.last().copied().or(object);
            let is_variable = holder.is_some_and(|it| out.resource(it).setting.is_some());
            if is_listed && (last.contains("env") || last.contains("config")) {
                out.refer(object, EdgeKind::Configures, address(chart, key), number).role =
                    Role::Environment { prefix: String::new() };
            } else {
                let role = if is_variable { Role::Value } else { Role::Plain };
                out.refer(holder, EdgeKind::DependsOn, address(chart, key), number).role = role;
            }
        }
    }
    // A key that no template names may be used by a helper, and then reaches all through its file.
    let values = Vec::from_iter(paths::join(chart, "values.yaml"));
    for place in (0..out.resources.len()).map(ResourceIndex::new) {
        let Resource { owner, extent, .. } = *out.resource(place);
        if owner.is_none() {
            out.refer(place, EdgeKind::DependsOn, Target::File(values.clone()), extent.first_line);
        }
    }
}

/// Every line keeps its number.
fn as_yaml(chart: &str, text: &str) -> String {
    /// Marks where an action stood that writes nothing, or whole lines.
    const GONE: char = '\u{1}';
    const ELSE: char = '\u{2}';
    const OPEN: char = '\u{3}';
    const END: char = '\u{4}';

    let marked = ACTION.replace_all(text, |found: &Captures<'_>| {
        let action = &found[1];
        let stand_in = match action.split_whitespace().next().unwrap_or_default() {
            "if" | "range" | "with" | "define" | "block" => OPEN.to_string(),
            "else" => ELSE.to_string(),
            "end" => END.to_string(),
            _ if action.starts_with("/*") || action.contains(":=") || action.contains("indent") => {
                GONE.to_string()
            }
            _ if action.contains("name\"")
                || action.contains(".Chart.Name")
                || action.contains(".Release.Name") =>
            {
                chart.to_owned()
            }
            _ => "$".to_owned(),
        };
        stand_in + &"\n".repeat(found[0].matches('\n').count())
    });
    // For each open block, whether its first branch is over.
    let (mut blocks, mut skipping, mut yaml) = (Vec::new(), 0, String::new());
    for letter in marked.chars() {
        match letter {
            OPEN => blocks.push(false),
            ELSE => skipping += usize::from(blocks.last_mut().is_some_and(|it| !std::mem::replace(it, true))),
            END => skipping -= usize::from(blocks.pop() == Some(true)),
            GONE => {}
            _ if skipping == 0 || letter == '\n' => yaml.push(letter),
            _ => {}
        }
    }
    let lines = yaml.lines().map(|line| match line.trim_end() {
        // An object needs a name, and most often has its chart's.
        "  name: $" => format!("  name: {chart}"),
        line if matches!(line.trim_start(), "$" | "$: $") => String::new(),
        line => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}
