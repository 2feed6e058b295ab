//! Producers and consumers of topics, queues and tasks, as their calls describe them.

use blastline_model::EdgeKind;
use blastline_model::code::{Expr, Traits};
use blastline_model::graph::GapCause;
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def};

use super::Matcher;
use super::brokers::{Binding, Destination, Sent, Subscription, topic};
use super::calls::{Call, first_open};
use super::environment::is_variable_name;
use crate::flow::{HOLE, Open, Point, Spelling};
use crate::format::actions::remote::RemoteAction;
use crate::format::{Action, Arg, Model};

/// How many expressions are searched for the declaration of a destination.
const MAX_MAKERS: usize = 12;
/// A variable whose name has only these words, and the broker's, may mean another destination in each service.
const GENERIC_WORDS: &[&str] = &[
    "ARN", "AWS", "EXCHANGE", "IN", "INPUT", "NAME", "OUT", "OUTPUT", "QUEUE", "SUBJECT", "TOPIC", "TOPICS",
    "URL",
];

/// A queue's URL or ARN ends with its name. One that only a variable holds goes by that variable's.
fn name_in(spelling: &Spelling<'_>, system: &str) -> Option<String> {
    if spelling.is_unknown() {
        let variable = spelling.hints.first().filter(|it| is_variable_name(it))?;
        let names_broker = |word: &str| system.split(['_', '.', '-']).any(|it| it.eq_ignore_ascii_case(word));
        let is_particular =
            variable.split('_').any(|word| !GENERIC_WORDS.contains(&word) && !names_broker(word));
        return is_particular.then(|| format!("${variable}"));
    }
    let text = &spelling.text;
    let is_address = text.contains("://") || text.starts_with("arn:") || text.starts_with("\0/");
    let name = if is_address { text.rsplit(['/', ':']).next()? } else { text };
    // A subject's unknown part may be any word, as a wildcard is.
    let words: Vec<_> = name.split('.').map(|word| if word == "\0" { "*" } else { word }).collect();
    Some(words.join(".")).filter(|name| !name.is_empty() && !name.contains(HOLE) && !name.starts_with("*.*"))
}

impl<'a> Matcher<'_, 'a> {
    /// The names that `arg` gives: in the call, by way of a declaration, or in the call that made its
    /// receiver. With them comes the declaration, if there is one.
    fn spell_destination(
        &mut self,
        call: &Call,
        arg: &'a Arg,
        users: [At; 2],
        depth: u8,
    ) -> (Vec<Spelling<'a>>, Option<At>) {
        let (program, points) = (self.program, self.pick(call, arg));
        let names = self.texts_at(&points, Some(users));
        if depth == 0 || names.iter().any(|it| !it.is_unknown()) || first_open(&names).is_some() {
            return (names, None);
        }
        let is_absent = points.is_empty() && arg.place.is_none();
        let mut pending = if is_absent { Vec::from_iter(call.receiver(program)) } else { points };
        for _ in 0..MAX_MAKERS {
            let Some(point) = pending.pop() else { break };
            for source in self.tracer.sources(&point) {
                if let Expr::Member { object, .. } | Expr::Index { object, .. } = program.form(source.at) {
                    pending.push(source.to(source.at.to(object)));
                } else if let Some(items) = self.tracer.items_written(&source) {
                    pending.extend(items);
                } else if let Some(maker) = Call::at(program, source) {
                    let declared = self.action(&maker, |it| {
                        if let Action::Remote(RemoteAction::Destination { name }) = it {
                            Some(name)
                        } else {
                            None
                        }
                    });
                    if let Some(name) =
                        declared.or(Some(arg).filter(|&arg| is_absent && !self.pick(&maker, arg).is_empty()))
                    {
                        return (
                            self.spell_destination(&maker, name, users, depth - 1).0,
                            Some(maker.point.at),
                        );
                    }
                    pending
                        .extend(maker.receiver(program).into_iter().chain(maker.arguments(program).take(1)));
                }
            }
        }
        (names, None)
    }

    /// Where `arg` points. One that is given, and cannot be read, is a gap.
    fn destinations(&mut self, call: &Call, system: &str, arg: &'a Arg) -> Vec<Destination> {
        let (names, declaration) = self.spell_destination(call, arg, call.users(), 3);
        let known: Vec<_> =
            names.iter().filter_map(|it| name_in(it, system)).map(Destination::Named).collect();
        match declaration {
            _ if !known.is_empty() => known,
            Some(at) if names.iter().all(|it| it.text.is_empty()) => vec![Destination::Unnamed(at)],
            _ => {
                if names.iter().any(|it| !it.text.is_empty()) {
                    self.gap(
                        call.outermost(),
                        GapCause::Destination,
                        &format!("a message's destination ({system})"),
                    );
                }
                Vec::new()
            }
        }
    }

    fn names(&mut self, call: &Call, system: &str, arg: &'a Arg) -> Vec<String> {
        let destinations = self.destinations(call, system, arg).into_iter();
        destinations
            .filter_map(|it| if let Destination::Named(name) = it { Some(name) } else { None })
            .collect()
    }

    /// The routing keys that a call gives; an empty one when it gives none that can be read.
    fn routing_keys(&mut self, call: &Call, system: &str, arg: Option<&Arg>) -> Vec<String> {
        let keys: Vec<_> = self
            .texts(call, arg)
            .iter()
            .filter(|it| !it.is_unknown())
            .filter_map(|it| name_in(it, system))
            .collect();
        if keys.is_empty() { vec![String::new()] } else { keys }
    }

    fn each_destination(&mut self, call: &Call, args: &[Option<&'a Arg>]) -> Vec<Call> {
        let open = |this: &mut Self, call: &Call| -> Option<Open> {
            args.iter().flatten().find_map(|&arg| {
                let names = this.spell_destination(call, arg, call.users(), 3).0;
                // An id inside a subject is no reason to tell callers apart.
                first_open(&names).filter(|_| {
                    names.iter().any(|it| {
                        it.text.starts_with(HOLE) || it.text.ends_with(HOLE) || !it.text.contains(HOLE)
                    })
                })
            })
        };
        self.instances(call, &open)
    }

    pub(super) fn publish(
        &mut self,
        call: &Call,
        system: &'a str,
        topic: &'a Arg,
        routing_key: Option<&'a Arg>,
    ) {
        for call in self.each_destination(call, &[Some(topic), routing_key]) {
            let is_direct = self.texts(&call, topic).iter().all(|it| it.text.is_empty())
                && !self.pick(&call, routing_key).is_empty();
            let (names, keys) = match routing_key.filter(|_| is_direct) {
                Some(queue) => (self.names(&call, system, queue), vec![String::new()]),
                None => (self.names(&call, system, topic), self.routing_keys(&call, system, routing_key)),
            };
            for (name, key) in names.iter().flat_map(|name| keys.iter().map(move |key| (name, key))) {
                self.messaging.sent.push(Sent {
                    at: call.outermost(),
                    system,
                    name: name.clone(),
                    key: key.clone(),
                });
            }
        }
    }

    pub(super) fn subscribe(
        &mut self,
        call: &Call,
        model: &'a Model,
        system: &'a str,
        topic: &'a Arg,
        handler: Option<&'a Arg>,
    ) {
        for call in self.each_destination(call, &[Some(topic)]) {
            let points = self.pick(&call, handler);
            let mut handlers: Vec<_> =
                self.handlers(&points, model).all().chain(call.decorates(self.program)).collect();
            if let [class] = handlers[..]
                && self.program.def(class).kind.is_type()
            {
                handlers = self.with_hooks(class, &[]);
            }
            let (at, consumers) = (call.outermost(), self.consumers(&call));
            for destination in self.destinations(&call, system, topic) {
                self.messaging.subscriptions.push(Subscription {
                    at,
                    system,
                    destination,
                    handlers: handlers.clone(),
                    consumers: consumers.clone(),
                });
            }
        }
    }

    /// Where the consumer that a call is made on came from, and the call itself, which may make one.
    fn consumers(&mut self, call: &Call) -> Vec<At> {
        let sources: Vec<_> =
            call.receiver(self.program).iter().flat_map(|it| self.tracer.sources(it)).collect();
        sources.into_iter().map(|it| it.at).chain([call.point.at]).collect()
    }

    pub(super) fn deliver(&mut self, call: &Call, model: &'a Model, handler: Option<&'a Arg>) {
        let points = self.pick(call, handler);
        let mut handlers: Vec<_> = self.handlers(&points, model).all().collect();
        handlers.extend(self.named_around(call.point.at).filter(|_| points.is_empty()));
        let delivery = (self.consumers(call), handlers);
        self.messaging.deliveries.push(delivery);
    }

    fn named_around(&self, at: At) -> Option<Def> {
        self.program.around(at).find(|&def| !self.program.def(def).is(Traits::HIDDEN))
    }

    /// The functions that loop over a consumer, in the file that subscribes it.
    pub(super) fn loops_over(&mut self, consumers: &[At], subscribed: At) -> Vec<Def> {
        let (program, file) = (self.program, subscribed.file);
        // A helper makes another consumer for each of its callers.
        let is_it = |source: &Point| {
            let caller = source.context.assumptions().last().filter(|_| !consumers.contains(&subscribed));
            consumers.contains(&source.at) && caller.is_none_or(|(_, call)| call.at == subscribed)
        };
        let loops = program.source(file).expressions(file).filter(|(at, it)| {
            let Expr::Implicit { object, .. } = it.form else { return false };
            self.tracer.sources(&at.to(object).into()).iter().any(is_it)
        });
        let loops: Vec<_> = loops.collect();
        loops.into_iter().filter_map(|(at, _)| self.named_around(at)).collect()
    }

    pub(super) fn bind_queue(&mut self, call: &Call, action: &'a RemoteAction) {
        let RemoteAction::Bind { system, queue, exchange, routing_key } = action else { return };
        for call in self.each_destination(call, &[Some(queue), Some(exchange), routing_key.as_ref()]) {
            let (exchanges, keys) =
                (self.names(&call, system, exchange), self.routing_keys(&call, system, routing_key.as_ref()));
            for queue in self.destinations(&call, system, queue) {
                for (exchange, key) in exchanges
                    .iter()
                    .flat_map(|exchange| keys.iter().map(move |key| (exchange.clone(), key.clone())))
                {
                    self.messaging.bindings.push(Binding { system, queue: queue.clone(), exchange, key });
                }
            }
        }
    }

    /// A task is named after its module and function, unless its decorator says otherwise.
    pub(super) fn task(
        &mut self,
        call: &Call,
        system: &'a str,
        name: Option<&'a Arg>,
        senders: &'a [String],
    ) {
        let (program, Some(def)) = (self.program, call.decorates(self.program)) else { return };
        let modules =
            std::iter::successors(program.modules.of(def.file, None), |&it| program.modules.get(it).parent);
        let packages = modules
            .map(|it| program.modules.get(it))
            .take_while(|it| !it.parts.is_empty() && !it.name.is_empty());
        let implied = packages
            .fold(program.def(def).name.to_string(), |inner, package| format!("{}.{inner}", package.name));
        let given = self.texts(call, name).into_iter().next().unwrap_or_else(|| Spelling::of(&implied));
        if let Some(name) = name_in(&given, system) {
            self.messaging.tasks.push((def, topic(system, &name), senders));
            let (at, destination) = (call.point.at, Destination::Named(name));
            self.messaging.subscriptions.push(Subscription {
                at,
                system,
                destination,
                handlers: vec![def],
                consumers: Vec::new(),
            });
        }
    }

    /// Finds the calls that enqueue tasks.
    pub(super) fn send_tasks(&mut self) {
        let (program, tasks) = (self.program, std::mem::take(&mut self.messaging.tasks));
        for (at, expression) in
            program.files().filter(|_| !tasks.is_empty()).flat_map(|(file, source)| source.expressions(file))
        {
            let (Expr::Member { object, .. }, Some(name)) = (expression.form, program.name_of(at)) else {
                continue;
            };
            if tasks.iter().any(|(_, _, senders)| senders.iter().any(|it| it == name)) {
                let sent = self.tracer.evaluator.meanings(at.to(object)).first().and_then(Meaning::def);
                for (_, key, _) in tasks.iter().filter(|(task, ..)| Some(*task) == sent) {
                    self.leave(at, EdgeKind::Publishes, key.clone().into());
                }
            }
        }
    }
}
