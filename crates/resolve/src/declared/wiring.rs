//! Turns each reference into edges.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use blastline_model::declared::{Reference, Role, Standing, Target};
use blastline_model::graph::{EdgeFlags, FileIndex, NodeIndex, Relation};
use blastline_model::{EdgeKind, Key, NodeKind, Port, paths};

use super::code::Code;
use super::handlers::{Handlers, Wanted};
use super::inventory::{Entry, Inventory, last_step, relation};
use super::matcher::Matcher;
use super::module_calls::ModuleCalls;
use super::routes::{Described, Routes};
use crate::builder::GraphBuilder;

/// How far a value or an environment is followed from one resource to the next. It only ends cycles.
const MAX_HOPS: usize = 8;

/// Generated style sheets set one property in hundreds of rules, and use it in as many.
const MAX_NAMESAKES: usize = 100;

type Links<T> = BTreeMap<NodeIndex, Vec<T>>;

/// What the later passes need to know of the resolved references, by referrer.
#[derive(Default)]
pub(super) struct Wired<'a> {
    /// What it takes its variables from, and the prefix that they get.
    environments: Links<(NodeIndex, &'a str)>,
    values: Links<NodeIndex>,
    pub mounts: Links<NodeIndex>,
    /// The workloads that it selects, or the function that it runs.
    pub deploys: Links<NodeIndex>,
    pub amends: Links<NodeIndex>,
    /// The topics that a variable holds.
    pub topics: Links<NodeIndex>,
    pub subscriptions: BTreeSet<(NodeIndex, NodeIndex)>,
    /// All that any reference means.
    pub targets: BTreeSet<NodeIndex>,
}

impl<'a> Wired<'a> {
    /// The keys of `holder` by the names that they have there. Its own hide those that it takes from elsewhere.
    pub fn keys(&self, inventory: &Inventory<'a>, holder: NodeIndex) -> Vec<(String, Entry<'a>)> {
        let own = |holder| inventory.members(holder).filter(|member| member.resource.setting.is_some());
        let mut keys: Vec<_> = own(holder).map(|key| (key.resource.name.clone(), key)).collect();
        let hidden: BTreeSet<_> = own(holder).map(|key| &key.resource.name).collect();
        let (mut seen, mut pending) = (BTreeSet::from([holder]), vec![(holder, String::new())]);
        while let Some((taker, outer)) = pending.pop() {
            for &(source, prefix) in
                self.environments.get(&taker).into_iter().flatten().filter(|it| seen.insert(it.0))
            {
                let taken = own(source).map(|key| (format!("{outer}{prefix}{}", key.resource.name), key));
                keys.extend(taken.filter(|(name, _)| !hidden.contains(name)));
                pending.push((source, format!("{outer}{prefix}")));
            }
        }
        keys
    }

    /// What `read` finds in whatever `node` takes its value from, or else in `node` itself.
    pub fn value<T>(&self, node: NodeIndex, read: impl Fn(NodeIndex) -> Option<T>) -> Option<T> {
        let mut chain = vec![node];
        for hop in 0..MAX_HOPS {
            let Some(next) = chain.get(hop).map(|node| self.values.get(node)) else { break };
            chain.extend(next.into_iter().flatten());
        }
        chain.into_iter().rev().find_map(read)
    }
}

pub(super) fn wire<'a>(inventory: &Inventory<'a>, code: &Code, builder: &mut GraphBuilder) -> Wired<'a> {
    let mut wiring = Wiring {
        inventory,
        code,
        builder,
        matcher: Matcher::new(inventory),
        handlers: OnceCell::new(),
        routes: OnceCell::new(),
        channels: BTreeMap::new(),
        crowded: BTreeSet::new(),
        calls: ModuleCalls::default(),
        wired: Wired::default(),
    };
    wiring.add_channels();
    wiring.join_amendments();
    // Members may come from an environment, a topic through a value, and a route from another reference.
    let mut references: Vec<_> = inventory.references().collect();
    references.sort_by_key(|(_, it)| {
        (is_message(it.kind), matches!(it.target, Target::Member { .. } | Target::Route { .. }))
    });
    references.into_iter().for_each(|(file, reference)| wiring.resolve(file, reference));
    wiring.matcher.crowds.report(wiring.builder);
    wiring.calls.finish(inventory, wiring.builder);
    wiring.wired
}

fn is_message(kind: EdgeKind) -> bool {
    matches!(kind, EdgeKind::Publishes | EdgeKind::Subscribes)
}

struct Wiring<'i, 'a> {
    inventory: &'i Inventory<'a>,
    code: &'i Code,
    builder: &'i mut GraphBuilder,
    matcher: Matcher<'i, 'a>,
    handlers: OnceCell<Handlers>,
    routes: OnceCell<Routes>,
    /// The topic of each resource that creates one.
    channels: BTreeMap<NodeIndex, NodeIndex>,
    /// The names that a file was found to use past [`MAX_NAMESAKES`].
    crowded: BTreeSet<(FileIndex, &'a str)>,
    calls: ModuleCalls<'a>,
    wired: Wired<'a>,
}

impl<'a> Wiring<'_, 'a> {
    /// A queue's definition is a node apart from its topic: a message does not change the queue's other users.
    fn add_channels(&mut self) {
        let producing = self.builder.graph.relations.iter().filter(|it| it.kind == EdgeKind::Publishes);
        let producers: Vec<_> = producing.map(|it| (it.source, it.target)).collect();
        for entry in &self.inventory.entries {
            let Some(channel) = &entry.resource.channel else { continue };
            let unnamed = || {
                format!(
                    "{} ({}/{})",
                    entry.resource.name,
                    self.builder.graph.repo,
                    self.inventory.path(entry.file)
                )
            };
            let name = channel.name.clone().unwrap_or_else(unnamed);
            let topic = self.builder.topic(Some(&channel.system), &name);
            self.channels.insert(entry.node, topic);
            let users = producers.iter().filter(|(_, to)| *to == topic).map(|&(producer, _)| producer);
            for user in users.chain([topic]) {
                self.builder.relate(relation(user, EdgeKind::DependsOn, entry.node, entry.place()));
            }
        }
    }

    /// An amendment lists what it amends and goes no further that way, since the users of that depend on it directly.
    fn join_amendments(&mut self) {
        for (&amended, amendments) in &self.matcher.amendments {
            let mut latest = amended;
            for amendment in amendments {
                let at = amendment.place();
                self.builder.relate(relation(amendment.node, EdgeKind::DependsOn, amended, at));
                self.builder.relate(last_step(relation(amendment.node, EdgeKind::Configures, amended, at)));
                if amendment.resource.standing == Standing::Migrates {
                    self.builder.relate(relation(amendment.node, EdgeKind::DependsOn, latest, at));
                    latest = amendment.node;
                }
                self.wired.amends.entry(amendment.node).or_default().push(amended);
            }
        }
    }

    fn resolve(&mut self, file: FileIndex, reference: &'a Reference) {
        let referrer = reference.from.map(|from| self.inventory.declared(file, from));
        let from = referrer.map_or(self.builder.file_node(file), |entry| entry.node);
        let used_name = match &reference.target {
            Target::Named(address) if reference.kind == EdgeKind::References => Some(address.name.as_str()),
            _ => None,
        };
        if used_name.is_some_and(|name| self.crowded.contains(&(file, name))) {
            return;
        }
        let (targets, through) = self.targets(file, from, reference);
        if targets.is_empty() && reference.required {
            self.builder.gap(file, reference.line, format!("{} was not found", describe(&reference.target)));
        }
        if let Some(name) = used_name.filter(|_| targets.len() > MAX_NAMESAKES) {
            self.crowded.insert((file, name));
            return self.builder.gap(
                file,
                reference.line,
                format!("`{name}` is declared in over {MAX_NAMESAKES} places"),
            );
        }
        for target in targets {
            let at = (file, reference.line);
            if is_message(reference.kind) {
                self.join_message(from, reference.kind, target, at);
                continue;
            }
            let wired = &mut self.wired;
            wired.targets.insert(target);
            match &reference.role {
                Role::Environment { prefix } => {
                    wired.environments.entry(from).or_default().push((target, prefix))
                }
                Role::Files => wired.mounts.entry(from).or_default().push(target),
                Role::Value => wired.values.entry(from).or_default().push(target),
                Role::Argument if let Some(argument) = referrer => {
                    self.calls.pass(argument, target);
                    continue;
                }
                _ if matches!(reference.kind, EdgeKind::Deploys | EdgeKind::HandlesRoute) => {
                    wired.deploys.entry(from).or_default().push(target);
                }
                _ => {}
            }
            let is_reversed =
                matches!(reference.role, Role::Reversed | Role::Environment { .. } | Role::Files);
            let (source, target) = if is_reversed { (target, from) } else { (from, target) };
            let edge = Relation { flags: reference.flags, ..relation(source, reference.kind, target, at) };
            self.calls.note(&edge, through);
            self.builder.relate(edge);
        }
    }

    fn join_message(&mut self, from: NodeIndex, kind: EdgeKind, target: NodeIndex, at: (FileIndex, u32)) {
        let is_topic = self.builder.graph.node(target).kind == NodeKind::Topic;
        let topic =
            self.wired.value(target, |node| self.channels.get(&node).copied()).or(is_topic.then_some(target));
        match (self.builder.graph.node(from).kind, topic) {
            (_, None) => {}
            (NodeKind::ConfigKey, Some(topic)) => self.wired.topics.entry(from).or_default().push(topic),
            (_, Some(topic)) if kind == EdgeKind::Publishes => {
                self.builder.relate(relation(from, kind, topic, at))
            }
            (_, Some(topic)) => {
                self.wired.subscriptions.insert((from, topic));
                let handlers = self.wired.deploys.get(&from).into_iter().flatten();
                for &subscriber in handlers.chain([self.channels.get(&from).unwrap_or(&from)]) {
                    self.builder.relate(relation(subscriber, kind, topic, at));
                }
            }
        }
    }

    /// The nodes that a reference means, and the module call through which it sees them.
    fn targets(
        &mut self,
        file: FileIndex,
        from: NodeIndex,
        reference: &'a Reference,
    ) -> (Vec<NodeIndex>, Option<NodeIndex>) {
        let nodes = |entries: Vec<Entry<'a>>| entries.iter().map(|entry| entry.node).collect::<Vec<_>>();
        let at = (file, reference.line);
        let targets = match &reference.target {
            Target::Named(address) => nodes(self.matcher.named(at, address)),
            Target::Selected { scope, labels } => nodes(self.matcher.selected(at, scope, labels)),
            Target::Bundled(filter) => nodes(self.matcher.bundled(file, filter)),
            Target::File(places) => {
                Vec::from_iter(self.inventory.find_file(places).map(|it| self.builder.file_node(it)))
            }
            Target::Topic { system, name } => vec![self.builder.topic(Some(system), name)],
            Target::Function { folder, module, name } => {
                let (graph, from) = (&self.builder.graph, self.inventory.folder(file));
                self.handlers
                    .get_or_init(|| Handlers::of(self.code, graph))
                    .find(graph, Wanted { from, folder, module, name })
            }
            Target::Route { method, paths } => self.described(at, from, method, paths),
            Target::Member { of, name } => {
                let holders = self.matcher.named(at, of);
                let mut members = Vec::new();
                for holder in &holders {
                    match &holder.resource.opens {
                        Some(module) => members.extend(self.matcher.within(&of.family, module)),
                        None => members
                            .extend(self.wired.keys(self.inventory, holder.node).into_iter().map(|it| it.1)),
                    }
                }
                members.retain(|member| name.as_ref().is_none_or(|name| member.resource.name == *name));
                if reference.flags.contains(EdgeFlags::LAST_STEP) {
                    // What is only listed is what a module creates, not each of its variables.
                    members.retain(|member| member.resource.kind == NodeKind::Resource);
                }
                let call =
                    holders.iter().find(|holder| holder.resource.opens.is_some()).map(|call| call.node);
                return (nodes(if members.is_empty() { holders } else { members }), call);
            }
        };
        (targets, None)
    }

    fn described(
        &mut self,
        (file, line): (FileIndex, u32),
        operation: NodeIndex,
        method: &str,
        paths: &[String],
    ) -> Vec<NodeIndex> {
        let routes = self.routes.get_or_init(|| Routes::of(self.inventory, &self.builder.graph));
        match routes.described(&self.builder.graph, file, method, paths) {
            Described::Served(nodes) => nodes,
            Described::Elsewhere(clients) => {
                let key =
                    paths.first().map(|path| Key::Http { method: method.to_owned(), path: path.clone() });
                self.builder.graph.nodes[operation.get()].port = key.map(|key| Box::new(Port::Serves(key)));
                clients
            }
            Described::Ambiguous => {
                self.builder.gap(file, line, "several services have a route for this operation".to_owned());
                Vec::new()
            }
        }
    }
}

fn describe(target: &Target) -> String {
    match target {
        Target::Named(address) | Target::Member { of: address, .. } => format!("`{}`", address.name),
        Target::File(places) => format!("`{}`", places.last().map_or("", String::as_str)),
        Target::Function { module, name, .. } => {
            format!("the handler `{name}` of `{}`", paths::file_name(module))
        }
        Target::Selected { .. } | Target::Bundled(_) | Target::Route { .. } | Target::Topic { .. } => {
            "a target".to_owned()
        }
    }
}
