//! The tools that give the command line's reports.

use blastline_change::{ChangeRequest, Diff};
use blastline_engine::{Error, Result, TestsRequest};
use blastline_explore::Ask;
use blastline_graph::words::count;
use blastline_impact::render::{self, Detail};
use blastline_model::EdgeKind;
use blastline_model::report::{Direction, Gap, Impact, ImpactRequest, Scope};
use blastline_regression::RegressionsRequest;
use rmcp::model::CallToolResult;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::Tools;
use crate::output::Output;

/// How much code is listed, unless a limit is given. Endpoints and services always are.
const LISTED_CODE: u32 = 25;
const LISTED_GAPS: usize = 5;
/// The limit has already chosen what to list.
const DETAIL: Detail = Detail { everything: true, paths: false };

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BlastRadius {
    /// What changes: each a name, path:LINE, path, endpoint or id
    targets: Vec<String>,
    /// Services to take as failing
    services: Vec<String>,
    /// dependents (the default) for what breaks, or dependencies for what the targets need
    direction: Option<Direction>,
    /// Go no more than this many edges from a target
    max_depth: Option<u32>,
    /// Cross no edge of a lower confidence, from 0 to 1
    min_confidence: Option<f64>,
    /// Cross only these kinds of edge
    edge_kinds: Vec<EdgeKind>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PrImpact {
    /// A git range: BASE for all since the merge base, committed or not, or BASE...HEAD. With a patch, its base
    diff: Option<String>,
    /// A unified diff. A server has no checkout, and takes only this
    patch: Option<String>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AffectedTests {
    /// What changes: each a name, path:LINE, path, endpoint or id
    targets: Vec<String>,
    /// In place of targets, a git range: BASE, or BASE...HEAD
    diff: Option<String>,
    /// In place of targets, a unified diff
    patch: Option<String>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Regressed {
    /// Only those of this service's operations or deployments
    service: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Whole {}

impl Tools {
    pub(crate) async fn get_blast_radius(
        &self,
        ask: Ask<BlastRadius>,
        output: Output,
    ) -> Result<CallToolResult> {
        let BlastRadius { targets, services, direction, max_depth, min_confidence, edge_kinds } =
            ask.question;
        let (Scope { env, window, now, at }, repo) = (ask.scope, ask.repo);
        let (limit, cursor) = (ask.paging.limit.or(Some(LISTED_CODE)), ask.paging.cursor);
        let mut request = ImpactRequest {
            targets,
            services,
            repo,
            direction,
            max_depth,
            min_confidence,
            edge_kinds,
            limit,
            cursor,
            env,
            window,
            now,
            at,
            ..ImpactRequest::default()
        };
        self.prepare(&mut request).await?;
        let mut report = self.engine.impacts().of(&request).await?;
        shorten_gaps(&mut report, &output);
        output.give(&report, |report| render::impact(report, DETAIL))
    }

    pub(crate) async fn get_pr_impact(&self, ask: Ask<PrImpact>, output: Output) -> Result<CallToolResult> {
        let request = self.change(ask.question, ask.repo, ask.scope).await?;
        let limit = ask.paging.limit.or(Some(LISTED_CODE));
        let mut report = self.engine.changes().judge(&ChangeRequest { limit, ..request }).await?;
        shorten_gaps(&mut report.impact, &output);
        output.give(&report, |report| blastline_change::render::change(report, DETAIL))
    }

    pub(crate) async fn get_affected_tests(
        &self,
        ask: Ask<AffectedTests>,
        output: Output,
    ) -> Result<CallToolResult> {
        let AffectedTests { targets, diff, patch } = ask.question;
        let request = if targets.is_empty() {
            self.change(PrImpact { diff, patch }, ask.repo, ask.scope).await?.into()
        } else if diff.is_some() || patch.is_some() {
            return Err(Error::Invalid("give targets or a diff, not both".to_owned()));
        } else {
            let mut named = ImpactRequest { repo: ask.repo, ..ImpactRequest::new(targets) };
            self.prepare(&mut named).await?;
            // A file need not be in the graph: a fixture or a lock file has tests too.
            let is_file = |path: &String| {
                self.workspace.is_some() && !path.starts_with('/') && self.engine.root().join(path).is_file()
            };
            let ((files, targets), Scope { env, window, now, at }) =
                (named.targets.into_iter().partition(is_file), ask.scope);
            TestsRequest { targets, files, repo: named.repo, env, window, now, at, ..TestsRequest::default() }
        };
        output.give(&self.engine.tests().select(&request).await?, |selection| {
            blastline_selection::render(selection, "", false)
        })
    }

    pub(crate) async fn get_service_map(&self, ask: Ask<Whole>, output: Output) -> Result<CallToolResult> {
        self.prepare(&mut ImpactRequest::default()).await?;
        output.give(&self.engine.overview().services(&ask.scope).await?, render::service_map)
    }

    pub(crate) async fn get_drift(&self, ask: Ask<Whole>, output: Output) -> Result<CallToolResult> {
        self.prepare(&mut ImpactRequest::default()).await?;
        output.give(&self.engine.overview().drift(&ask.scope).await?, render::drift)
    }

    pub(crate) async fn get_regressions(
        &self,
        ask: Ask<Regressed>,
        output: Output,
    ) -> Result<CallToolResult> {
        self.prepare(&mut ImpactRequest::default()).await?;
        let (Scope { env, window, now, .. }, service, limit) =
            (ask.scope, ask.question.service, ask.paging.limit);
        let request = RegressionsRequest { service, limit, suspects: None, env, window, now };
        output.give(&self.engine.regressions().find(&request).await?, blastline_regression::render)
    }

    /// It alone does not wait for a first index.
    pub(crate) async fn get_index_status(&self, ask: Ask<Whole>, output: Output) -> Result<CallToolResult> {
        let is_indexing = self.workspace.as_ref().is_some_and(|workspace| workspace.is_indexing());
        output.give(&self.engine.overview().status(&ask.scope).await?, |status| {
            let mut document = render::status(status);
            document.notes(
                "",
                is_indexing.then(|| "an index run is under way; the other tools wait for it".to_owned()),
            );
            document
        })
    }

    async fn change(
        &self,
        PrImpact { diff, patch }: PrImpact,
        repo: Option<String>,
        scope: Scope,
    ) -> Result<ChangeRequest> {
        let Scope { env, window, now, .. } = scope;
        let request = ChangeRequest { repo, env, window, now, ..ChangeRequest::default() };
        // A model that is asked for a diff may well give one.
        let (diff, patch) = match (diff, patch) {
            (Some(text), None) if text.contains('\n') => (None, Some(text)),
            both => both,
        };
        let patch = patch.map(|text| blastline_engine::patch_text(text.as_bytes()));
        let Some(workspace) = &self.workspace else {
            let problem =
                "this server has no checkout of your work; give the output of `git diff` as `patch`";
            let patch = Some(patch.ok_or_else(|| Error::Invalid(problem.to_owned()))?);
            return Ok(ChangeRequest { patch, base: diff, ..request });
        };
        workspace.first_index().await?;
        let diff = match (diff, patch) {
            (base, Some(text)) => Diff::Patch { text, base },
            (Some(range), None) => Diff::Range(range),
            (None, None) => Diff::Uncommitted,
        };
        self.engine.changes().compare(&diff, request).await
    }
}

fn shorten_gaps(report: &mut Impact, output: &Output) {
    if !output.is_json() && report.gaps.len() > LISTED_GAPS + 1 {
        let rest = report.gaps.split_off(LISTED_GAPS);
        report.gaps.push(Gap::new(
            rest[0].kind,
            format!("{}; format json lists them", count(rest.len(), "more gap")),
        ));
    }
}
