//! Each tool's name, description and schema, and the method of the engine behind it.

use std::sync::LazyLock;

use blastline_engine::{Error, Result};
use blastline_explore::questions::*;
use blastline_explore::{Ask, Question, fields};
use blastline_model::report::ImpactRequest;
use rmcp::model::{CallToolResult, JsonObject, Tool, ToolAnnotations};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::Tools;
use crate::output::Output;
use crate::reports::{AffectedTests, BlastRadius, PrImpact, Regressed, Whole};

/// Parameters that several tools share. Each lists only those that it has a use for.
const LISTS: &[&str] = &["repo", "limit"];
const TRAFFIC: &[&str] = &["env", "window"];

macro_rules! catalog {
    (
        questions { $($name:ident: $question:ident, $method:ident, $shared:expr, $about:literal;)+ }
        reports { $($report:ident: $arguments:ident, $own:expr, $report_about:literal;)+ }
    ) => {
        pub(crate) fn tools() -> &'static [Tool] {
            static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| vec![
                $(tool::<$question>(stringify!($name), $about, &$shared.concat()),)+
                $(tool::<$arguments>(stringify!($report), $report_about, &$own.concat()),)+
            ]);
            &TOOLS
        }

        impl Tools {
            /// `None` if there is no such tool.
            pub(crate) async fn call(&self, name: &str, arguments: JsonObject) -> Option<Result<CallToolResult>> {
                Some(match name {
                    $(stringify!($name) => Box::pin(async {
                        let (ask, output) = read::<$question>(arguments)?;
                        output.give(&self.engine.explorer().$method(&self.prepared(ask).await?).await?, $question::render)
                    }).await,)+
                    $(stringify!($report) => Box::pin(async {
                        let (ask, output) = read::<$arguments>(arguments)?;
                        self.$report(ask, output).await
                    }).await,)+
                    _ => return None,
                })
            }
        }
    };
}

catalog! {
    questions {
        get_context: GetContext, context, [&["repo"][..]],
            "Start here. The files and definitions most relevant to a task or to some symbols, with source, within a token budget.";
        search_symbols: SearchSymbols, search, [LISTS],
            "Find definitions, files and endpoints by the words of their names, paths and doc comments.";
        get_logic_slice: GetSlice, slice, [&["repo"][..]],
            "A symbol's source and everything that it depends on, nearest first, within a token budget.";
        find_importers: FindImporters, importers, [LISTS],
            "The direct users of a symbol, file or endpoint (callers, importers, subtypes), with their lines.";
        get_class_hierarchy: GetHierarchy, hierarchy, [LISTS],
            "What a type extends and implements, and what extends and implements it. For a method, its overrides.";
        get_dependency_graph: GetDependencyGraph, dependency_graph, [LISTS],
            "A file's imports and importers, to a depth. Without a file, the most connected files and import cycles.";
        get_related_files: GetRelatedFiles, related_files, [LISTS],
            "Files to read or change along with these, ranked by the graph and by changing together in git.";
        find_path: FindPath, path, [&["repo"][..]],
            "Why one thing depends on another: the chain of calls between them, across services.";
        get_runtime_traffic: GetTraffic, traffic, [LISTS, TRAFFIC],
            "Production calls, errors, latency and callers of an endpoint, a service, or the endpoints that run some code.";
    }
    reports {
        get_blast_radius: BlastRadius, [LISTS, TRAFFIC],
            "What breaks if this changes: the endpoints, services, code and tests that it reaches, with their traffic.";
        get_pr_impact: PrImpact, [LISTS, TRAFFIC],
            "Risk, breaking changes and blast radius of a diff; by default, of the uncommitted work.";
        get_affected_tests: AffectedTests, [&["repo"][..]],
            "The tests to run for some targets or a diff, and their commands; by default, for the uncommitted work.";
        get_service_map: Whole, [TRAFFIC],
            "The services, and which calls which, in code and in traces.";
        get_drift: Whole, [TRAFFIC],
            "Where code and production disagree: endpoints that no one calls, and calls that no code explains.";
        get_regressions: Regressed, [&["limit"][..], TRAFFIC],
            "Operations that fail more or are slower since a deployment of the last 2 days, with the suspect commits.";
        get_index_status: Whole, [&[""; 0][..]],
            "What is indexed and how fresh it is, and which files could not be read.";
    }
}

fn tool<Arguments: ToSchema>(name: &'static str, about: &'static str, shared: &[&str]) -> Tool {
    let text = |about: &str| json!({"type": "string", "description": about});
    let all = [
        ("repo", text("The repository, if there are several")),
        ("limit", json!({"type": "integer", "minimum": 0, "description": "List at most this many"})),
        ("env", text("Count only this environment's traffic")),
        ("window", text("Count traffic this far back, such as 15m, 2h or 7d; 30d by default")),
    ];
    let mut properties = fields::schemas::<Arguments>();
    properties
        .extend(all.into_iter().filter(|it| shared.contains(&it.0)).map(|(name, it)| (name.to_owned(), it)));
    properties.insert("cursor".to_owned(), text("From an answer that was cut"));
    properties.insert("format".to_owned(), json!({"type": "string", "enum": ["text", "json"]}));
    let schema = [
        ("type", json!("object")),
        ("properties", properties.into()),
        ("required", fields::required::<Arguments>().into()),
    ];
    let schema: JsonObject =
        schema.into_iter().map(|(key, value): (&str, Value)| (key.to_owned(), value)).collect();
    Tool::new(name, about, schema).with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

fn read<Arguments: DeserializeOwned + ToSchema>(
    mut arguments: JsonObject,
) -> Result<(Ask<Arguments>, Output)> {
    let output = Output::take(&mut arguments).map_err(Error::Invalid)?;
    Ok((Ask::read(arguments).map_err(Error::Invalid)?, output))
}

impl Tools {
    async fn prepared<Q: Question>(&self, mut ask: Ask<Q>) -> Result<Ask<Q>> {
        let mut named = ImpactRequest::new(ask.question.targets().into_iter().map(std::mem::take));
        self.prepare(&mut named).await?;
        ask.retarget(named);
        Ok(ask)
    }

    pub(crate) async fn prepare(&self, request: &mut ImpactRequest) -> Result<()> {
        match &self.workspace {
            Some(workspace) => workspace.prepare(request).await,
            None => Ok(()),
        }
    }
}
