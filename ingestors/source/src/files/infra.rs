//! Reads infrastructure, API and style files into [`Declarations`].

mod aws;
mod compose;
pub(super) mod css;
pub(super) mod dockerfile;
pub(super) mod dotenv;
pub(super) mod graphql;
mod helm;
mod kubernetes;
mod kustomize;
mod openapi;
mod properties;
pub(super) mod proxies;
mod settings;
pub(super) mod settings_files;
mod syntax;
pub(super) mod terraform;

use blastline_model::declared::{Declarations, Target};
use blastline_model::{EdgeKind, FileFacts, Problem, paths};

use super::document::{self, Value};
use super::sql::changelogs;

type Reader = fn(&str, &[Value], &mut Declarations);

/// Reads a YAML or JSON file if it is of a known kind. Any other is not even parsed.
pub(super) fn read_document(text: &str, facts: &mut FileFacts) {
    let Some((language, read)) = recognise(&facts.path, text) else {
        return settings_files::read_document(text, facts);
    };
    let mut problems = Vec::new();
    let mut documents = if facts.language == "json" {
        vec![document::json(text, &mut problems)]
    } else {
        document::yaml(text, &mut problems)
    };
    if let Some(first) = problems.first().filter(|problem| is_template(&facts.path, text, problem.line)) {
        let reason = "a Helm or other template that is not YAML; index its rendered output".to_owned();
        problems = vec![Problem { line: first.line, reason }];
        documents.clear();
    }
    match helm::chart_of(&facts.path)
        .filter(|_| language == "kubernetes" && text.contains("{{"))
        .map(str::to_owned)
    {
        Some(chart) => helm::read_template(&chart, text, facts),
        None => read(&facts.path, &documents, &mut facts.declarations),
    }
    if facts.declarations != Declarations::default() {
        facts.language = language.into();
    }
    if let Some(line) = text.lines().position(|line| line.contains(".Values")) {
        // So that a change to a chart's values leads to the templates, and to their gaps.
        let charts =
            paths::upward(paths::folder(&facts.path)).filter(|it| paths::file_name(it) == "templates");
        let values = charts.filter_map(|templates| paths::join(templates, "../values.yaml")).collect();
        facts.declarations.refer(None, EdgeKind::DependsOn, Target::File(values), line as u32 + 1);
    }
    facts.problems.extend(problems);
}

fn recognise(path: &str, text: &str) -> Option<(&'static str, Reader)> {
    let name = paths::stem(path).to_ascii_lowercase();
    let is_json = text.trim_start().starts_with('{') && !text.trim_start().starts_with("{{");
    let has_key = |key: &str| {
        text.match_indices(key).any(|(at, _)| {
            let before = text[..at].trim_end_matches(['"', '\'']);
            let is_key = text[at + key.len()..].trim_start_matches(['"', '\'', ' ']).starts_with(':');
            is_key && (is_json || before.is_empty() || before.trim_end_matches(' ').ends_with('\n'))
        })
    };
    Some(if name == "kustomization" {
        ("kustomize", kustomize::read)
    } else if has_key(changelogs::ROOT) {
        ("liquibase", changelogs::read)
    } else if name.contains("compose") && has_key("services") {
        ("compose", compose::read)
    } else if has_key("provider") && has_key("service") && (has_key("functions") || name == "serverless") {
        ("serverless", aws::read_serverless)
    } else if has_key("Resources") && text.contains("AWS::") {
        ("cloudformation", aws::read_template)
    } else if helm::is_values(path) && !text.starts_with("apiVersion") {
        ("yaml", helm::read_values)
    } else if name.starts_with("proxy.") && is_json && has_key("target") {
        ("json", proxies::dev_server::read)
    } else if has_key("static_resources") {
        ("envoy", proxies::envoy::read)
    } else if has_key("apiVersion") && has_key("kind") {
        ("kubernetes", kubernetes::read)
    } else if has_key("http") && has_key("routers") && has_key("rule") && !has_key("image") {
        ("traefik", proxies::traefik::read)
    } else if settings_files::is_surely_settings(path) {
        return None;
    } else if has_key("openapi")
        || has_key("swagger")
        || (!is_json && (has_key("$ref") || has_key("schemas")))
    {
        ("openapi", openapi::read)
    } else if !is_json && has_key("services") && (has_key("image") || has_key("build")) {
        ("compose", compose::read)
    } else {
        return None;
    })
}

/// Rendered files hold `{{` too, in the alerts and dashboards that they carry as text.
fn is_template(path: &str, text: &str, failed_line: u32) -> bool {
    let in_chart = paths::folder(path).split('/').any(|folder| folder == "templates");
    (in_chart && text.contains("{{"))
        || text.lines().nth(failed_line.saturating_sub(1) as usize).is_some_and(|line| line.contains("{{"))
}

/// Where `relative`, as written in the file at `path`, leads. `None` outside the repository.
fn beside(path: &str, relative: &str) -> Option<String> {
    let is_local = !relative.starts_with(['/', '~']) && !relative.contains([':', '$']);
    paths::join(paths::folder(path), &relative.replace('\\', "/")).filter(|_| is_local)
}
