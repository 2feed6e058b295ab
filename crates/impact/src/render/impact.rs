//! A blast radius: endpoints first, then code and tests, then what is not known.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::report::{Direction, GapKind, Impact, Impacted, Node, Traffic};
use blastline_model::{ANY_METHOD, EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Document;
use super::document::Style::{self, Code, Figure, Words};
use super::figures::{basis, calls, errors, gap, latency, location, percent, services};
use blastline_graph::words::{count, list, number};

const SHOWN_CODE: usize = 12;
const SHOWN_GAPS: usize = 5;

const ENDPOINT_COLUMNS: [(&str, Style); 8] = [
    ("Service", Words),
    ("Endpoint", Code),
    ("Traffic", Figure),
    ("Errors", Figure),
    ("Latency", Figure),
    ("Confidence", Figure),
    ("Notes", Words),
    ("Path", Code),
];
const CODE_COLUMNS: [(&str, Style); 5] =
    [("Name", Code), ("Where", Code), ("Depth", Words), ("Confidence", Figure), ("Path", Code)];

#[derive(Debug, Clone, Copy, Default)]
pub struct Detail {
    /// List all the code, tests and gaps in the report, not only the nearest.
    pub everything: bool,
    /// Give each row its whole path.
    pub paths: bool,
}

struct Renderer<'a> {
    report: &'a Impact,
    detail: Detail,
    nodes: FxHashMap<&'a str, &'a Node>,
    /// The `ANY` routes whose methods are listed in their place.
    replaced: FxHashSet<&'a str>,
}

pub fn impact(report: &Impact, detail: Detail) -> Document {
    Renderer::new(report, detail).document()
}

/// What a radius holds in a few words, as in "2 endpoints in 1 service".
pub fn reach(report: &Impact) -> String {
    Renderer::new(report, Detail::default()).reach()
}

/// The ids of the `ANY` routes whose methods are listed in their place.
pub fn replaced_routes(report: &Impact) -> FxHashSet<&str> {
    let nodes = by_id(report);
    let routes = nodes.values().copied().filter(|node| node.kind == NodeKind::Route);
    let replaced = routes.filter_map(|node| node.id.rsplit_once("::")).map(|(route, _)| route);
    replaced.filter(|route| nodes.get(route).is_some_and(|it| it.name.starts_with(ANY_METHOD))).collect()
}

fn by_id(report: &Impact) -> FxHashMap<&str, &Node> {
    let nodes = report.changed.iter().map(|it| &it.node).chain(report.impacted.iter().map(|it| &it.node));
    nodes.map(|node| (node.id.as_str(), node)).collect()
}

impl<'a> Renderer<'a> {
    fn new(report: &'a Impact, detail: Detail) -> Self {
        Self { report, detail, nodes: by_id(report), replaced: replaced_routes(report) }
    }

    /// The reached tests, and the reached code that is no endpoint, topic or datastore.
    fn tests_and_code(&self) -> (Vec<&'a Impacted>, Vec<&'a Impacted>) {
        let report = self.report;
        let is_place = |node: &Node| {
            self.is_endpoint(node) || matches!(node.kind, NodeKind::Topic | NodeKind::Datastore)
        };
        let code = report
            .impacted
            .iter()
            .filter(|it| !is_place(&it.node) && !self.replaced.contains(it.node.id.as_str()));
        code.partition(|it| it.node.test)
    }

    fn document(&self) -> Document {
        let (report, (tests, code)) = (self.report, self.tests_and_code());
        let verb = if report.direction == Direction::Dependents { "reaches" } else { "needs" };
        let mut document = Document::new(format!("{} {verb} {}", self.subject(), self.reach()));
        document.table(
            "",
            &ENDPOINT_COLUMNS,
            [self.endpoint_rows(false), self.service_rows(), self.topic_rows()].concat(),
        );
        document.table("by message", &ENDPOINT_COLUMNS, self.endpoint_rows(true));
        document.notes("", self.why());
        self.add_code(&mut document, "code", &code);
        self.add_code(&mut document, "tests", &tests);

        let is_untested = report.direction == Direction::Dependents
            && report.tests == 0
            && tests.is_empty()
            && !report.truncated;
        let is_code = report
            .changed
            .iter()
            .any(|it| !it.node.test && (it.node.kind.is_callable() || it.node.kind.is_type()));
        let shown = if self.detail.everything || report.gaps.len() == SHOWN_GAPS + 1 {
            usize::MAX
        } else {
            SHOWN_GAPS
        };
        let gaps = report.gaps.iter().take(shown).map(gap);
        let more = (report.gaps.len() > shown)
            .then(|| format!("{}; --all lists them", count(report.gaps.len() - shown, "more gap")));
        let untested = (is_untested && is_code).then(|| "no test reaches this change".to_owned());
        let next = report.next.as_ref().map(|cursor| format!("for the next page, add --cursor {cursor}"));
        document.notes(
            "",
            untested.into_iter().chain(gaps).chain(more).chain(next).chain([basis(&report.basis)]),
        );
        document
    }

    fn is_endpoint(&self, node: &Node) -> bool {
        node.kind.is_operation() && !node.test && !self.replaced.contains(node.id.as_str())
    }

    fn subject(&self) -> String {
        let changed: Vec<_> = self.report.changed.iter().map(|it| &it.node).collect();
        let files: Vec<_> = changed
            .iter()
            .filter(|node| node.kind == NodeKind::File)
            .filter_map(|node| node.file.as_ref())
            .collect();
        let loose =
            changed.iter().filter(|node| node.file.as_ref().is_none_or(|file| !files.contains(&file)));
        let loose: BTreeSet<_> = loose.map(|node| &node.name).collect();
        match (files.len(), loose.len()) {
            _ if !self.report.outage.is_empty() => {
                let cause = if self.report.direction == Direction::Dependents { "an outage of " } else { "" };
                format!("{cause}{}", list(&self.report.outage, 3))
            }
            (0, 0) => "the change".to_owned(),
            (0, 1) | (1, 0) => list(files.into_iter().chain(loose), 1),
            (many, 0) => format!("a change to {}", count(many, "file")),
            _ => format!("a change to {}", list(files.into_iter().chain(loose), 2)),
        }
    }

    fn reach(&self) -> String {
        let (report, (tests, code)) = (self.report, self.tests_and_code());
        let (tests, code) = (tests.len(), code.len());
        let endpoints = report.impacted.iter().filter(|it| self.is_endpoint(&it.node) && !it.is_async);
        let hosts: BTreeSet<_> = endpoints.clone().flat_map(|it| &it.node.services).collect();
        let (endpoints, code) = (endpoints.count(), code + report.omitted as usize);
        let by_message = report.services.iter().filter(|service| service.is_async).count();
        let is_dark = report.gaps.iter().any(|gap| gap.kind == GapKind::UnseenCaller);
        let known = if report.gaps.iter().all(|gap| gap.kind == GapKind::Cut) { "" } else { "known " };
        let mut reach = match (endpoints, code, tests) {
            (0, code, tests) if report.complete_to_depth.is_some() => count(code + tests, "definition"),
            (0, 0, 0) if is_dark && report.impacted.is_empty() => "nothing that is known".to_owned(),
            (0, 0, 0) if !report.impacted.is_empty() => format!("no {known}endpoint directly"),
            (0, 0, 0) if report.gaps.is_empty() => "nothing else".to_owned(),
            (0, 0, 0) => "nothing that is known, but there are gaps".to_owned(),
            (0, 0, tests) if !known.is_empty() => format!("{} and no known endpoint", count(tests, "test")),
            (0, 0, tests) => format!("only {}", count(tests, "test")),
            (0, code, 0) => format!("{} and no {known}endpoint", count(code, "definition")),
            (0, code, tests) => {
                format!("{}, {} and no {known}endpoint", count(code, "definition"), count(tests, "test"))
            }
            (endpoints, ..) if hosts.is_empty() => count(endpoints, "endpoint"),
            (endpoints, ..) => {
                format!("{} in {}", count(endpoints, "endpoint"), count(hosts.len(), "service"))
            }
        };
        if by_message > 0 {
            reach = format!(
                "{reach}, and {} by message",
                count(by_message, if endpoints > 0 { "more service" } else { "service" })
            );
        }
        if let Some(depth) = report.complete_to_depth {
            reach = format!("at least {reach}; the walk was cut after depth {depth}");
        } else if is_dark && endpoints == 0 {
            reach += "; code that is not indexed may call it too";
        }
        reach
    }

    /// Consumers are left to their topic's row.
    fn endpoint_rows(&self, by_message: bool) -> Vec<Vec<String>> {
        let row =
            |node: &Node, traffic: Option<&Traffic>, confidence: String, notes: Vec<String>, path: String| {
                let [calls, errors, latency] =
                    [calls, errors, latency].map(|cell| traffic.map(cell).unwrap_or_default());
                vec![
                    services(node),
                    node.name.to_string(),
                    calls,
                    errors,
                    latency,
                    confidence,
                    notes.join("; "),
                    path,
                ]
            };
        let state = if self.report.outage.is_empty() { "changed" } else { "failing" };
        let entry = |is_entry: bool| is_entry.then(|| "entry point".to_owned());
        let changed =
            self.report.changed.iter().filter(|it| !by_message && self.is_endpoint(&it.node)).map(|it| {
                let mark = (self.report.direction == Direction::Dependents).then(|| state.to_owned());
                row(
                    &it.node,
                    it.traffic.as_ref(),
                    String::new(),
                    mark.into_iter().chain(entry(it.entry_point)).collect(),
                    String::new(),
                )
            });

        let is_listed = |it: &&Impacted| {
            self.is_endpoint(&it.node)
                && it.is_async == by_message
                && !(by_message && it.node.kind == NodeKind::Consumer)
        };
        let mut listed: Vec<_> = self.report.impacted.iter().filter(is_listed).collect();
        // The nearest service first and those with entry points last; within each, the busiest endpoint first.
        let entered: FxHashSet<_> =
            listed.iter().filter(|it| it.entry_point).map(|it| &it.node.service).collect();
        let mut order = FxHashMap::default();
        listed.iter().enumerate().for_each(|(at, it)| _ = order.entry(&it.node.service).or_insert(at));
        listed.sort_by_key(|it| {
            (
                (order[&it.node.service] > 0 && entered.contains(&it.node.service), order[&it.node.service]),
                std::cmp::Reverse(it.traffic.as_ref().map(|traffic| traffic.calls)),
                &it.node.name,
            )
        });
        let impacted = listed.into_iter().map(|it| {
            let share =
                it.share.filter(|&share| share < 0.995).map(|share| format!("{} affected", percent(share)));
            let path = if self.detail.paths { self.chain(it).0 } else { String::new() };
            row(
                &it.node,
                it.traffic.as_deref(),
                format!("{:.2}", it.confidence),
                entry(it.entry_point).into_iter().chain(share).collect(),
                path,
            )
        });
        changed.chain(impacted).collect()
    }

    /// Services that are hit in their code, but at no endpoint.
    fn service_rows(&self) -> Vec<Vec<String>> {
        let named = self
            .nodes
            .values()
            .filter(|node| node.kind.is_operation() && !node.test)
            .flat_map(|node| &node.services);
        let named: FxHashSet<_> = named.map(|name| name.as_str()).collect();
        let others =
            self.report.services.iter().filter(|it| it.depth > 0 && !named.contains(it.name.as_str()));
        let note = |is_async| {
            if is_async { "(code that a message reaches)" } else { "(code, but no known endpoint)" }
        };
        others.map(|service| vec![service.name.clone(), note(service.is_async).to_owned()]).collect()
    }

    fn topic_rows(&self) -> Vec<Vec<String>> {
        let mut consumers = BTreeMap::<_, BTreeSet<_>>::new();
        for it in self.report.impacted.iter().filter(|it| it.is_async) {
            let is_receipt = |kind| matches!(kind, EdgeKind::Subscribes | EdgeKind::RuntimeConsumes);
            if let Some(edge) = it.path.last().filter(|edge| is_receipt(edge.kind)) {
                consumers
                    .entry(edge.target.as_str())
                    .or_default()
                    .extend(it.node.services.iter().map(|name| name.as_str()));
            }
        }
        let changed =
            self.report.changed.iter().map(|it| &it.node).filter(|node| node.kind == NodeKind::Topic);
        let rows =
            changed.chain(self.report.impacted.iter().map(|it| &it.node)).filter_map(|node| {
                match node.kind {
                    NodeKind::Datastore => Some(vec!["datastore".to_owned(), node.name.to_string()]),
                    NodeKind::Topic if self.report.direction == Direction::Dependencies => {
                        Some(vec!["topic".to_owned(), node.name.to_string()])
                    }
                    NodeKind::Topic => {
                        let names =
                            Vec::from_iter(consumers.get(node.id.as_str()).into_iter().flatten().copied());
                        Some(vec![
                            format!("topic {}", node.name),
                            if names.is_empty() {
                                "(no known consumer)".to_owned()
                            } else {
                                names.join(", ")
                            },
                        ])
                    }
                    _ => None,
                }
            });
        rows.collect()
    }

    /// The path to the endpoint that matters most: the busiest entry point, or else the farthest.
    fn why(&self) -> Option<String> {
        let endpoints = self.report.impacted.iter().filter(|it| self.is_endpoint(&it.node)).rev();
        let calls =
            |it: &Impacted| it.traffic.as_ref().filter(|_| it.entry_point).map(|traffic| traffic.calls);
        let (chain, is_traced) =
            self.chain(endpoints.max_by_key(|it| (!it.is_async, it.entry_point, calls(it), it.depth))?);
        let legend =
            if is_traced { format!("   ({} seen in traces)", self.arrow(true)) } else { String::new() };
        (!self.detail.paths).then(|| format!("why: {chain}{legend}"))
    }

    fn arrow(&self, is_traced: bool) -> &'static str {
        match (self.report.direction, is_traced) {
            (Direction::Dependents, false) => "<-",
            (Direction::Dependents, true) => "<~",
            (Direction::Dependencies, false) => "->",
            (Direction::Dependencies, true) => "~>",
        }
    }

    /// The nodes before this one, nearest first, each with whether traces show the edge that leaves it.
    fn before(&self, impacted: &'a Impacted) -> impl Iterator<Item = (&'a Node, bool)> {
        let mut at = impacted.node.id.as_str();
        impacted.path.iter().rev().filter_map(move |edge| {
            at = if edge.source == at { &edge.target } else { &edge.source };
            let node = self.nodes.get(at).filter(|_| !self.replaced.contains(at))?;
            Some((*node, edge.kind.is_runtime()))
        })
    }

    fn chain(&self, impacted: &'a Impacted) -> (String, bool) {
        let mut before: Vec<_> = self.before(impacted).collect();
        before.reverse();
        let nodes: Vec<_> = before.iter().map(|&(node, _)| node).chain([&impacted.node]).collect();
        // A proxy's endpoint has the name of the one behind it.
        let name = |node: &Node| match node
            .service
            .as_ref()
            .filter(|_| nodes.iter().any(|it| it.name == node.name && it.service != node.service))
        {
            Some(service) => format!("{} ({service})", short_name(node)),
            None => short_name(node).to_owned(),
        };
        let steps =
            before.iter().map(|(node, is_traced)| format!("{} {} ", name(node), self.arrow(*is_traced)));
        (steps.chain([name(&impacted.node)]).collect(), before.iter().any(|&(_, is_traced)| is_traced))
    }

    fn add_code(&self, document: &mut Document, heading: &str, listed: &[&'a Impacted]) {
        let shown = if self.detail.everything { listed.len() } else { listed.len().min(SHOWN_CODE) };
        let rows = listed[..shown].iter().map(|it| {
            let nearest = || {
                self.before(it)
                    .next()
                    .map(|(node, _)| format!("via {}", short_name(node)))
                    .unwrap_or_default()
            };
            let path = if self.detail.paths { self.chain(it).0 } else { nearest() };
            let depth = format!("depth {}{}", it.depth, if it.is_async { ", async" } else { "" });
            let name = if is_inline_handler(&it.node) {
                format!("handler of {}", it.node.name)
            } else {
                it.node.name.to_string()
            };
            vec![name, location(&it.node, &self.report.basis), depth, format!("{:.2}", it.confidence), path]
        });
        let heading = match shown < listed.len() {
            true => format!(
                "{heading} (the nearest {shown} of {}; --all lists the rest)",
                number(listed.len() as u64)
            ),
            false => heading.to_owned(),
        };
        document.table(heading, &CODE_COLUMNS, rows.collect());
    }
}

/// A function that has no name but its route's.
fn is_inline_handler(node: &Node) -> bool {
    let is_route = |(method, _): (&str, &str)| method.bytes().all(|byte| byte.is_ascii_uppercase());
    node.kind.is_callable() && !node.test && node.name.split_once(" /").is_some_and(is_route)
}

/// An RPC without its package, which keeps it apart from the method that serves it.
fn short_name(node: &Node) -> &str {
    if is_inline_handler(node) {
        return "(inline handler)";
    }
    let service =
        node.name.split('/').next().filter(|_| node.kind == NodeKind::Rpc && node.name.contains('/'));
    service.and_then(|service| service.rfind('.')).map_or(&node.name, |dot| &node.name[dot + 1..])
}
