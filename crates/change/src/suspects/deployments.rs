//! The revisions that traces show each service running.

use blastline_graph::System;
use blastline_model::observed::{Deployment, ReleaseId, ServiceName, WatchedService};
use chrono::{DateTime, TimeDelta, Utc};

use super::SuspectsRequest;

/// A revision that fell silent this long before an older one did was rolled back.
const ROLLED_BACK_AFTER: TimeDelta = TimeDelta::minutes(10);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deployed {
    pub current: String,
    /// `None` if traces have shown no other.
    pub previous: Option<String>,
    pub since: DateTime<Utc>,
}

/// The two versions of a service whose requests are compared.
pub(super) struct Cutover {
    pub before: ReleaseId,
    pub after: ReleaseId,
    /// When the later was first seen.
    pub at: DateTime<Utc>,
}

fn name(deployment: &Deployment) -> Option<&String> {
    deployment.revision.as_ref().or(deployment.version.as_ref())
}

/// Whether someone who writes this, as a version or the start of a commit's id, means the deployment.
fn is_called(deployment: &Deployment, written: &str) -> bool {
    let is_revision = |id: &String| {
        id == written
            || id.len().min(written.len()) >= 7 && (id.starts_with(written) || written.starts_with(id))
    };
    deployment
        .version
        .as_ref()
        .is_some_and(|it| it.trim_start_matches('v') == written.trim_start_matches('v'))
        || deployment.revision.as_ref().is_some_and(is_revision)
}

fn traced<'a>(system: &'a System, service: &str) -> Option<&'a WatchedService> {
    system.services.iter().find(|it| it.name == service)?.traced.as_ref()
}

/// A service's last two revisions in one environment: the one that was asked about, or else
/// production, or else the one that was last deployed to.
pub fn deployed(system: &System, service: &str) -> Option<Deployed> {
    let (current, previous, since) = last_two(system, traced(system, service)?)?;
    Some(Deployed { current: name(current)?.clone(), previous: previous.and_then(name).cloned(), since })
}

/// The current deployment, the one before it, and when one took over from the other.
fn last_two<'a>(
    system: &System,
    traced: &'a WatchedService,
) -> Option<(&'a Deployment, Option<&'a Deployment>, DateTime<Utc>)> {
    let asked = &system.window.environment;
    let mut all: Vec<_> = traced.deployments.iter().filter(|it| name(it).is_some()).collect();
    all.retain(|it| asked.is_none() || it.environment == *asked);
    let is_production =
        |it: &Deployment| it.environment.as_ref().is_some_and(|it| it.to_lowercase().starts_with("prod"));
    let newest = *all.iter().max_by_key(|it| (is_production(it), it.first_seen))?;
    all.retain(|it| it.environment == newest.environment);

    let last_heard = *all.iter().max_by_key(|it| it.last_seen)?;
    let is_rolled_back = last_heard.last_seen - newest.last_seen > ROLLED_BACK_AFTER;
    let (current, since) =
        if is_rolled_back { (last_heard, newest.last_seen) } else { (newest, newest.first_seen) };
    let previous =
        all.iter().filter(|it| name(it) != name(current)).max_by_key(|it| (it.last_seen, it.first_seen));
    Some((current, previous.copied(), since))
}

/// The versions that the question names, or else the last two. After a rollback, the later is the one that was
/// rolled back, as its commits are the suspects.
pub(super) fn cutover(system: &System, service: &ServiceName, request: &SuspectsRequest) -> Option<Cutover> {
    let traced = system.observations.services.iter().find(|it| it.name == *service)?;
    let (current, previous, _) = last_two(system, traced)?;
    let named = |written: &Option<String>| {
        let mut here = traced.deployments.iter().filter(|it| it.environment == current.environment);
        here.rfind(|it| written.as_ref().is_some_and(|written| is_called(it, written)))
    };
    let mut both = [named(&request.since).or(previous)?, named(&request.until).unwrap_or(current)];
    both.sort_by_key(|it| it.first_seen);
    let (before, after) = (ReleaseId::of(service, both[0])?, ReleaseId::of(service, both[1])?);
    (before != after).then_some(Cutover { before, after, at: both[1].first_seen })
}

/// The names under which git may know a revision, or a version of one of these services, the likeliest first.
pub fn names_in_git(system: &System, revision: &str, services: &[String]) -> Vec<String> {
    let deployments =
        services.iter().filter_map(|it| traced(system, it)).flat_map(|it| it.deployments.iter().rev());
    let mut names = vec![revision.to_owned()];
    names.extend(
        deployments.filter(|it| is_called(it, revision)).filter_map(|it| it.revision.clone()).take(1),
    );
    names.extend(spellings(revision, services));
    names
}

fn spellings(revision: &str, services: &[String]) -> Vec<String> {
    let bare = revision.trim_start_matches('v');
    let tags = |service: &String| ["/v", "-v", "-", "@"].map(|joint| format!("{service}{joint}{bare}"));
    let (own, others) = services.split_at(services.len().min(1));
    let mut names: Vec<_> = own.iter().flat_map(tags).collect();
    names.extend([format!("v{bare}"), bare.to_owned()]);
    names.extend(others.iter().flat_map(tags));
    // As in `1.4.2+3f9a12c`, and in what `git describe` gives.
    let end = revision.rsplit(['+', '-', '.']).next().unwrap_or_default().trim_start_matches('g');
    names
        .extend((end.len() >= 7 && end.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| end.to_owned()));
    names
}
