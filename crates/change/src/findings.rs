//! What only code and traces together can say of a change.
//!
//! Invariant: a finding's id depends on its kind and on the name of its subject alone, so an
//! acceptance outlives later pushes and later traffic.

mod contracts;
mod endpoints;
mod guards;
pub mod schema;
pub mod settings;
mod usage;

use blastline_graph::words::{count, list};
use blastline_graph::{System, View};
use blastline_model::EdgeKind;
use blastline_model::report::{Change, Node, Site, Traffic};
use blastline_model::stored::{StoredEdge, StoredNode, Tie};
use blastline_model::template::is_template;

pub use self::contracts::{BrokenRpc, of_contract, of_lost_key};
pub use self::endpoints::{Removal, removals};
pub use self::guards::{Guarded, guardable, lost_guards};
pub use self::usage::{Usage, is_depended_on};
use crate::{Caller, Finding, FindingKind, Level};

/// The most callers that one finding lists. Its message counts them all.
const MAX_EVIDENCE: usize = 25;

/// A definition's use by another, which may be in another repository.
#[derive(Debug, Clone)]
pub struct Use {
    pub user: StoredNode,
    pub edge: StoredEdge,
}

impl Use {
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.edge.evidence.sites.iter().filter_map(|site| {
            let start = if site.file.is_some() { 0 } else { i64::from(self.user.first_line) };
            let (file, line) = (site.file.clone().or(self.user.file.clone())?, i64::from(site.line) + start);
            Some(Site { file, line: line.try_into().ok()?, column: site.column.saturating_add(1) })
        })
    }

    /// Whether the user's text names what it uses, and so breaks when that goes. A library that calls a hook,
    /// or serialises every field, does as well without it.
    pub fn is_by_name(&self) -> bool {
        let is_access = self.edge.tie == Tie::Edge(EdgeKind::Accesses);
        let names = |rule: &str| match rule.rsplit(": ").next() {
            Some("reads" | "writes") => is_access,
            kind => kind == Some("names"),
        };
        let rules = &self.edge.evidence.notes;
        let is_handled = self.edge.tie == Tie::Edge(EdgeKind::HandlesRoute)
            && !self.edge.flags.contains(blastline_model::graph::EdgeFlags::MIDDLEWARE);
        rules.is_empty()
            || is_handled
            || rules.iter().any(|it| names(it))
            || self.user.file.as_deref().is_some_and(is_template)
    }
}

impl Finding {
    /// `name` tells the subject from any other that a finding of this kind could have.
    fn new(kind: FindingKind, level: Level, name: &str, subject: Node, message: String) -> Self {
        let word = match kind {
            FindingKind::RemovedEndpointInUse => "removed",
            FindingKind::RemovedEndpoint => "gone",
            FindingKind::GuardRemoved => "guard",
            FindingKind::IncompatibleContract => "contract",
            FindingKind::CallersNotUpdated => "callers",
            FindingKind::SchemaBreaksCode => "schema",
            FindingKind::SettingMissing => "setting",
            FindingKind::UntestedBusyEndpoint => "untested",
        };
        Self {
            id: format!("{word}-{}", &blake3::hash(name.as_bytes()).to_hex()[..10]),
            kind,
            level,
            message,
            file: subject.file.as_deref().map(str::to_owned),
            line: subject.line,
            in_base: false,
            subject,
            calls: None,
            last_seen: None,
            evidence: Vec::new(),
            omitted: 0,
        }
    }

    fn shown_by(self, mut evidence: Vec<Caller>) -> Self {
        let omitted = evidence.len().saturating_sub(MAX_EVIDENCE);
        evidence.truncate(MAX_EVIDENCE);
        Self { evidence, omitted, ..self }
    }
}

/// An endpoint's name, which holds when its file moves.
fn endpoint_name(node: &StoredNode) -> String {
    let repo = node.id.split(':').next().unwrap_or_default();
    format!("{repo}\0{}\0{}\0{}", node.unit.as_deref().unwrap_or_default(), node.kind, node.name)
}

/// Those that a use's code belongs to.
pub fn callers(system: &System, uses: &[Use]) -> Vec<Caller> {
    let view = View::new(system, Vec::new());
    let mut uses: Vec<_> = uses.iter().collect();
    uses.sort_by_key(|it| (it.user.is_test(), &it.user.id));
    let callers = uses.chunk_by(|left, right| left.user.id == right.user.id).map(|uses| {
        let user = &uses[0].user;
        let mut sites: Vec<_> = uses.iter().flat_map(|it| it.sites()).collect();
        sites.sort_by_key(|site| (site.line, site.column));
        sites.dedup();
        let Node { id, name, repo, service, .. } = view.node(user);
        let (service, repo) = (service.map(Into::into), repo.map(Into::into));
        Caller { name: name.into(), service, id: Some(id.into()), repo, sites, ..Caller::default() }
    });
    callers.collect()
}

/// `before` is the definition in the base, and `after` in the head if it is there.
pub fn of_stale_callers(change: Change, before: Node, after: Option<Node>, callers: Vec<Caller>) -> Finding {
    let what = match (change, &after) {
        (Change::Signature, _) => "has another signature".to_owned(),
        (_, Some(after)) if after.name != before.name => format!("is now `{}`", after.name),
        (_, Some(after)) => format!("moves to `{}`", after.file.as_deref().unwrap_or_default()),
        (_, None) => "is removed".to_owned(),
    };
    let names = callers.iter().map(|caller| match &caller.repo {
        Some(repo) if before.repo.as_deref() != Some(repo) => format!("`{}` in `{repo}`", caller.name),
        _ => format!("`{}`", caller.name),
    });
    let noun = if before.kind.is_callable() { "caller" } else { "user" };
    let verb = if callers.len() == 1 { "was" } else { "were" };
    let message = format!(
        "`{}` {what}, and {} {verb} not updated: {}",
        before.name,
        count(callers.len(), noun),
        list(names, 3)
    );
    let (name, in_base) = (before.id.clone(), after.is_none());
    let finding =
        Finding::new(FindingKind::CallersNotUpdated, Level::Medium, &name, after.unwrap_or(before), message);
    Finding { in_base, ..finding }.shown_by(callers)
}

pub fn of_untested(system: &System, endpoint: &StoredNode, traffic: &Traffic) -> Finding {
    let subject = View::new(system, Vec::new()).node(endpoint);
    let host = subject.service.as_ref().map(|service| format!(" in `{service}`")).unwrap_or_default();
    let message = format!(
        "The change reaches `{}`{host}, which had {}, and no test does",
        subject.name,
        count(traffic.calls, "call")
    );
    let finding = Finding::new(
        FindingKind::UntestedBusyEndpoint,
        Level::Medium,
        &endpoint_name(endpoint),
        subject,
        message,
    );
    let usage = Usage::of_endpoints(system, &[endpoint.vertex]);
    Finding { calls: Some(traffic.calls), last_seen: traffic.last_seen, ..finding }.shown_by(usage.traced)
}
