//! Changes that break a contract, whether it is written down or only followed by both sides.

use std::collections::BTreeSet;

use blastline_graph::words::list;
use blastline_graph::{Endpoint, System, View, same_operation};
use blastline_model::report::{Node, Site};
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::{EdgeKind, Key, NodeKind};

use super::usage::may_have_uncounted_calls;
use super::{Usage, endpoint_name};
use crate::edits::LostKey;
use crate::{Break, Caller, Finding, FindingKind, Level};

/// An RPC whose request or response holds what broke.
pub struct BrokenRpc {
    /// In the base.
    declaration: StoredNode,
    name: String,
    endpoints: Vec<Vertex>,
    /// The head's stand-ins for the calls that code makes to it.
    pub requests: Vec<Vertex>,
}

impl BrokenRpc {
    /// `contract` is the key that the declaration serves, which holds its package.
    pub fn new(base: &System, head: &System, declaration: StoredNode, contract: Option<Vertex>) -> Self {
        let (service, method) = declaration.qualified_name().rsplit_once('.').unwrap_or_default();
        let bare = Key::Rpc { service: service.to_owned(), method: method.to_owned() };
        let is_it = |key: &Key| match key {
            Key::Rpc { service, .. } if service.contains('.') => {
                same_operation(key, &bare)
                    && contract == Some(Vertex::key(&Key::Contract { name: format!("{service}/{method}") }))
            }
            _ => same_operation(key, &bare),
        };
        let endpoints = base.endpoints.iter().filter(|(_, it)| it.key.as_ref().is_some_and(is_it));
        let endpoints: Vec<_> = endpoints.map(|(&vertex, _)| vertex).collect();
        let requests = head.requests.iter().filter(|it| !it.users.is_empty() && is_it(&it.key));
        let requests = requests.map(|it| it.stand_in).collect();
        let name = endpoints.first().map_or(bare.to_string(), |it| base.nodes[it].name.to_string());
        Self { declaration, name, endpoints, requests }
    }

    /// Its name, if it may have calls that were not counted as its own.
    pub fn uncounted(&self, base: &System) -> Option<String> {
        self.endpoints
            .iter()
            .any(|it| may_have_uncounted_calls(base, &base.nodes[it]))
            .then(|| self.name.clone())
    }
}

/// `declaration` is the base's, and `in_code` holds the callers of the RPCs' requests.
pub fn of_contract(
    base: &System,
    broken: &Break,
    declaration: &StoredNode,
    rpcs: &[BrokenRpc],
    in_code: Vec<Caller>,
) -> Finding {
    let usages = rpcs.iter().map(|rpc| (Usage::of_endpoints(base, &rpc.endpoints), rpc));
    let mut used: Vec<_> =
        usages.filter(|(usage, rpc)| usage.calls > 0 || !rpc.requests.is_empty()).collect();
    used.sort_by(|left, right| (right.0.calls, &left.1.name).cmp(&(left.0.calls, &right.1.name)));
    used.dedup_by(|next, kept| next.1.name == kept.1.name);
    let mut usage = Usage {
        traced: used.iter().flat_map(|(usage, _)| usage.traced.clone()).collect(),
        in_code,
        calls: used.iter().map(|(usage, _)| usage.calls).sum(),
        probes: used.iter().map(|(usage, _)| usage.probes).sum(),
        last_seen: used.iter().filter_map(|(usage, _)| usage.last_seen).max(),
    };
    usage.traced.sort_by_key(|caller| std::cmp::Reverse(caller.calls));
    let Some(&(_, busiest)) = used.first().filter(|_| usage.is_used()) else {
        return of_uncalled(base, broken, declaration);
    };
    let node = busiest.endpoints.first().map_or(&busiest.declaration, |it| &base.nodes[it]);
    let (subject, clause) =
        (View::new(base, Vec::new()).node(node), usage.clause(if used.len() == 1 { "it" } else { "them" }));
    let finding = if broken.removes_rpc {
        let message = format!("The change removes `{}` from its contract; {clause}", broken.name);
        Finding::new(FindingKind::RemovedEndpointInUse, Level::High, &broken.name, subject, message)
    } else {
        let names = list(used.iter().map(|(_, rpc)| format!("`{}`", rpc.name)), 2);
        let message = format!("`{}` {}. That breaks {names}; {clause}", broken.name, broken.reason);
        let name = format!("{}\0{}", broken.name, broken.reason);
        Finding::new(FindingKind::IncompatibleContract, usage.level(), &name, subject, message)
    };
    usage.back(placed(finding, broken))
}

fn placed(finding: Finding, broken: &Break) -> Finding {
    Finding { file: Some(broken.file.clone()), line: Some(broken.line), in_base: broken.in_base, ..finding }
}

/// A break of no RPC that is known to be called. It may be named after a route, whose traffic then counts.
fn of_uncalled(base: &System, broken: &Break, declaration: &StoredNode) -> Finding {
    let route = broken
        .name
        .split_once(' ')
        .map(|(method, path)| Key::Http { method: method.into(), path: path.into() });
    let serves = |(vertex, it): &(&Vertex, &Endpoint)| {
        vertex.repo() == declaration.vertex.repo()
            && route.as_ref().zip(it.key.as_ref()).is_some_and(|(route, key)| same_operation(route, key))
    };
    let usage =
        Usage::of_endpoints(base, &Vec::from_iter(base.endpoints.iter().filter(serves).map(|it| *it.0)));
    let clause = if usage.is_used() {
        usage.clause("it")
    } else {
        "clients that were built before may fail".to_owned()
    };
    let message = format!("`{}` {}; {clause}", broken.name, broken.reason);
    let (name, subject) =
        (format!("{}\0{}", broken.name, broken.reason), View::new(base, Vec::new()).node(declaration));
    let finding = Finding::new(FindingKind::IncompatibleContract, usage.level(), &name, subject, message);
    usage.back(placed(finding, broken))
}

/// `carriers` are the base's routes and topics that sent the key, and `readers` the head's code that reads it.
pub fn of_lost_key(
    [base, head]: [&System; 2],
    lost: &LostKey,
    holder: &StoredNode,
    carriers: &[&StoredNode],
    mut readers: Vec<(StoredNode, u32)>,
) -> Option<Finding> {
    let subject = View::new(base, Vec::new()).node(carriers.first()?);
    readers.sort_by(|left, right| left.0.id.cmp(&right.0.id));
    readers.dedup_by(|next, kept| next.0.id == kept.0.id);
    let view = View::new(head, Vec::new());
    let in_code = readers.iter().map(|(node, line)| {
        let Node { id, repo, service, .. } = view.node(node);
        let sites =
            node.file.iter().map(|file| Site { file: file.clone(), line: *line, column: 1 }).collect();
        let (name, service, repo) =
            (node.qualified_name().to_owned(), service.map(Into::into), repo.map(Into::into));
        Caller { name, service, id: Some(id.into()), repo, sites, ..Caller::default() }
    });
    let mut usage = match carriers[0].kind {
        NodeKind::Topic => Usage::of_topic(base, carriers[0].vertex, EdgeKind::RuntimeConsumes),
        _ => Usage::of_endpoints(base, &Vec::from_iter(carriers.iter().map(|it| it.vertex))),
    };
    usage.in_code = in_code.collect();
    let users = usage.in_code.iter().map(|it| format!("`{}`", it.service.as_ref().unwrap_or(&it.name)));
    let message = format!(
        "The field `{}` is gone from {}, and the code of {} still reads it",
        lost.key,
        list(carriers.iter().map(|it| format!("`{}`", it.name)), 2),
        list(users.collect::<BTreeSet<_>>(), 3)
    );
    let name = format!("{}\0{}", endpoint_name(carriers[0]), lost.key);
    let finding = Finding::new(FindingKind::IncompatibleContract, usage.level(), &name, subject, message);
    let file = holder.file.as_deref().map(str::to_owned);
    Some(usage.back(Finding { file, line: Some(lost.line), in_base: true, ..finding }))
}
