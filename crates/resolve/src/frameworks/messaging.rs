//! Producers and consumers of topics, queues and tasks.

use blastline_model::code::Expr;
use blastline_model::frameworks::{Action, Arg, Framework, Place};
use blastline_model::{EdgeKind, Key, NodeKind};

use super::calls::Call;
use super::{Endpoint, Holder, Matcher, Outbound};
use crate::evaluate::Meaning;
use crate::flow::{HOLE, Spelling};
use crate::program::{At, Def};

#[derive(Default)]
pub(super) struct Pending {
    /// Subscriptions, each with its handlers and where the consumer that it is made on came from.
    subscriptions: Vec<(At, Key, Vec<Def>, Vec<At>)>,
    deliveries: Vec<(Vec<At>, Vec<Def>)>,
    tasks: Vec<(Def, Key, &'static [&'static str])>,
}

/// A queue's URL or ARN ends with its name, and the rest is often not known.
fn topic(system: &str, name: &Spelling<'_>) -> Option<Key> {
    let is_address = name.text.contains("://") || name.text.starts_with("arn:") || system.starts_with("aws");
    let name = if is_address { name.text.rsplit(['/', ':']).next()? } else { &name.text };
    let is_known = !name.is_empty() && !name.contains(HOLE) && !name.contains("${");
    is_known.then(|| Key::Topic { system: Some(system.to_owned()), name: name.to_owned() })
}

impl<'a> Matcher<'_, 'a> {
    /// The names that `arg` gives: in the call, by way of a declaration, or in the call that made its receiver.
    fn destinations(&mut self, call: &Call, arg: Arg) -> Vec<Spelling<'a>> {
        let (program, names) = (self.program, self.texts(call, arg));
        if names.iter().any(|it| !it.is_unknown()) {
            return names;
        }
        let is_absent = names.is_empty() && arg.place == Place::Nowhere;
        let starts = if is_absent { Vec::from_iter(call.receiver(program)) } else { self.pick(call, arg) };
        let mut pending: Vec<_> = starts.iter().flat_map(|it| self.tracer.sources(it)).collect();
        for _ in 0..8 {
            let Some(source) = pending.pop() else { break };
            if let Expr::Member { object, .. } = program.form(source.at) {
                pending.extend(self.tracer.sources(&source.to(source.at.to(object))));
            } else if let Some(maker) = Call::at(program, source) {
                let declared = self
                    .matches(&maker)
                    .into_iter()
                    .find_map(|it| if let Action::Declare(name) = it.1 { Some(name) } else { None });
                if let Some(name) = declared.or(is_absent.then_some(arg)) {
                    return self.texts(&maker, name);
                }
            }
        }
        names
    }

    fn topics(&mut self, call: &Call, system: &str, args: &[Arg]) -> Vec<Key> {
        let mut given = args.iter().map(|&arg| self.destinations(call, arg));
        let names = given.find(|names| names.iter().any(|it| !it.text.is_empty())).unwrap_or_default();
        let topics: Vec<_> = names.iter().filter_map(|name| topic(system, name)).collect();
        if topics.is_empty() && !names.is_empty() && !self.is_test(call.outermost()) {
            self.wiring.gaps.push((
                call.outermost(),
                format!("a {system} destination is not known until the program runs"),
            ));
        }
        topics
    }

    pub(super) fn publish(&mut self, call: &Call, system: &str, topic: &[Arg]) {
        for call in self.instances_for(call, topic) {
            for key in self.topics(&call, system, topic) {
                self.leave(call.outermost(), EdgeKind::Publishes, key.into());
            }
        }
    }

    pub(super) fn subscribe(
        &mut self,
        call: &Call,
        framework: &'static Framework,
        system: &str,
        topic: Arg,
        handler: Arg,
    ) {
        for call in self.instances_for(call, &[topic]) {
            let points = self.pick(&call, handler);
            let handlers: Vec<_> =
                self.handlers(&points, framework).all().chain(call.decorates(self.program)).collect();
            let consumers = self.consumers(&call);
            for key in self.topics(&call, system, &[topic]) {
                self.messaging.subscriptions.push((
                    call.outermost(),
                    key,
                    handlers.clone(),
                    consumers.clone(),
                ));
            }
        }
    }

    fn consumers(&mut self, call: &Call) -> Vec<At> {
        call.receiver(self.program).iter().flat_map(|it| self.tracer.sources(it)).map(|it| it.at).collect()
    }

    pub(super) fn deliver(&mut self, call: &Call, framework: &'static Framework, handler: Arg) {
        let points = self.pick(call, handler);
        let delivery = (self.consumers(call), self.handlers(&points, framework).all().collect());
        self.messaging.deliveries.push(delivery);
    }

    pub(super) fn bind_queue(&mut self, call: &Call, system: &str, queue: Arg, exchange: Arg) {
        for call in self.instances_for(call, &[queue, exchange]) {
            let names = |this: &mut Self, arg| {
                this.destinations(&call, arg).iter().filter_map(|it| topic(system, it)).collect::<Vec<_>>()
            };
            let (queues, exchanges) = (names(self, queue), names(self, exchange));
            for exchange in exchanges {
                self.wiring.bindings.extend(queues.iter().map(|queue| (queue.clone(), exchange.clone())));
                // A queue that the broker names belongs to the code that binds it.
                if queues.is_empty() {
                    self.messaging.subscriptions.push((call.outermost(), exchange, Vec::new(), Vec::new()));
                }
            }
        }
    }

    /// A task is named after its module and function, unless its decorator says otherwise.
    pub(super) fn task(&mut self, call: &Call, system: &str, name: Arg, senders: &'static [&'static str]) {
        let (program, Some(def)) = (self.program, call.decorates(self.program)) else { return };
        let modules =
            std::iter::successors(program.modules.of(def.file, None), |&it| program.modules.get(it).parent);
        let packages = modules
            .map(|it| program.modules.get(it))
            .take_while(|it| !it.parts.is_empty() && !it.name.is_empty());
        let implied = packages
            .fold(program.def(def).name.to_string(), |inner, package| format!("{}.{inner}", package.name));
        let given = self.texts(call, name).into_iter().next().unwrap_or_else(|| Spelling::of(&implied));
        if let Some(key) = topic(system, &given) {
            self.messaging.subscriptions.push((call.point.at, key.clone(), vec![def], Vec::new()));
            self.messaging.tasks.push((def, key, senders));
        }
    }

    pub(super) fn finish_messaging(&mut self) {
        let Pending { subscriptions, deliveries, tasks } = std::mem::take(&mut self.messaging);
        let program = self.program;
        for (at, key, mut defs, consumers) in subscriptions {
            let delivered = deliveries.iter().filter(|(to, _)| to.iter().any(|it| consumers.contains(it)));
            defs.extend(delivered.flat_map(|(_, handlers)| handlers));
            self.promote(defs.iter().copied(), &format!("on {key}"));
            let handlers: Vec<Holder> = defs
                .iter()
                .map(|&def| def.into())
                .chain(defs.is_empty().then(|| Holder::around(program, at)))
                .collect();
            let position = program.expression(at).at;
            for &from in &handlers {
                self.wiring.outbound.push(Outbound {
                    from,
                    at: position,
                    kind: EdgeKind::Subscribes,
                    need: key.clone().into(),
                });
            }
            let (kind, is_test) = (NodeKind::Consumer, self.is_test(at));
            self.wiring.endpoints.push(Endpoint {
                kind,
                key,
                file: at.file,
                at: position,
                holds_line: false,
                is_test,
                handlers,
                middleware: Vec::new(),
            });
        }
        for (at, expression) in
            program.files().filter(|_| !tasks.is_empty()).flat_map(|(file, source)| source.expressions(file))
        {
            let (Expr::Member { object, .. }, Some(name)) = (expression.form, program.name_of(at)) else {
                continue;
            };
            if tasks.iter().any(|(_, _, senders)| senders.contains(&name)) {
                let sent = self.tracer.evaluator.meanings(at.to(object)).first().and_then(Meaning::def);
                for (_, key, _) in tasks.iter().filter(|(task, ..)| Some(*task) == sent) {
                    self.leave(at, EdgeKind::Publishes, key.clone().into());
                }
            }
        }
    }
}
