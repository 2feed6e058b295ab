//! Producers and consumers of topics and queues, as their calls describe them.

use blastline_model::code::{Expr, Traits};
use blastline_model::graph::GapCause;
use blastline_model::topics::{keyed, name_in_address, telling_words};
use blastline_resolve::program::{At, Def};

use super::Matcher;
use super::brokers::{Binding, Destination, Subscription};
use super::calls::{Call, first_open};
use super::environment::is_variable_name;
use crate::flow::{HOLE, Open, Point, Spelling};
use crate::format::actions::remote::RemoteAction;
use crate::format::{Action, Arg, Model};

/// How many expressions are searched for the declaration of a destination.
const MAX_MAKERS: usize = 12;

/// A queue's URL or ARN ends with its name. One that only a variable holds goes by that variable's.
pub(super) fn name_in(spelling: &Spelling<'_>, system: &str) -> Option<String> {
    if spelling.is_unknown() {
        let variable = spelling.hints.first().filter(|it| is_variable_name(it))?;
        return telling_words(variable, system).next().map(|_| format!("${variable}"));
    }
    let text = &spelling.text;
    // An address whose start is unknown still ends with the name.
    let name = if text.starts_with("\0/") { text.rsplit(['/', ':']).next()? } else { name_in_address(text) };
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
        let mut names = self.texts_at(&points, Some(users));
        if names.iter().all(Spelling::is_unknown) {
            names = Some(self.keys_of_records(&points)).filter(|it| !it.is_empty()).unwrap_or(names);
        }
        if depth == 0 || names.iter().any(|it| !it.is_unknown()) || first_open(&names).is_some() {
            return (names, None);
        }
        let is_absent = points.is_empty() && arg.place.is_none();
        let mut pending = if is_absent { Vec::from_iter(call.receiver(program)) } else { points };
        for _ in 0..MAX_MAKERS {
            let Some(point) = pending.pop() else { break };
            // What is injected may be named by its annotation.
            let annotations = self.annotations_of_holder(point.at).into_iter().map(Point::from);
            for source in annotations.chain(self.tracer.sources(&point)) {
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

    pub(super) fn publish(&mut self, call: &Call, action: &'a RemoteAction) {
        let RemoteAction::Publish { system, topic, routing_key, setting } = action else { return };
        let routing_key = routing_key.as_ref();
        for point in [self.pick(call, topic), self.pick(call, routing_key)].concat() {
            let is_open =
                self.texts_at(std::slice::from_ref(&point), None).iter().any(|it| it.text.contains(HOLE));
            if is_open && self.is_routed_by_type(point, system) {
                return;
            }
        }
        // The message comes after its key, so a last argument is the message.
        let last = call
            .arguments(self.program)
            .last()
            .filter(|it| !matches!(self.program.form(it.at), Expr::Entry { .. }));
        let keys = self.pick(call, routing_key);
        let routing_key = routing_key.filter(|_| last.is_none_or(|it| !keys.contains(&it)));
        for call in self.each_destination(call, &[Some(topic), routing_key]) {
            let is_direct = self.texts(&call, topic).iter().all(|it| it.text.is_empty())
                && !self.pick(&call, routing_key).is_empty();
            let (names, keys) = match routing_key.filter(|_| is_direct) {
                Some(queue) => (self.names(&call, system, queue), vec![String::new()]),
                None => (self.names(&call, system, topic), self.routing_keys(&call, system, routing_key)),
            };
            for (name, key) in names.iter().flat_map(|name| keys.iter().map(move |key| (name, key))) {
                let at = call.outermost();
                let set = setting.iter().flat_map(|it| self.setting_values(at.file, &it.replace("{}", name)));
                let name = set.last().unwrap_or_else(|| name.clone());
                self.send_message(at, system, &keyed(&name, key));
            }
        }
    }

    pub(super) fn subscribe(&mut self, call: &Call, model: &'a Model, action: &'a RemoteAction) {
        let RemoteAction::Subscribe { system, topic, handler, after } = action else { return };
        for call in self.each_destination(call, &[Some(topic).filter(|_| after.is_none())]) {
            let mut points = self.pick(&call, handler);
            if let (Some(handler @ Arg { place: None, .. }), true) = (handler, points.is_empty()) {
                points = self.assigned_near(call.point.at, &handler.keys);
            }
            let decorated = call.annotated(self.program);
            let mut handlers: Vec<_> = self.handlers(&points, model).all().chain(decorated).collect();
            if let [class] = handlers[..]
                && self.program.def(class).kind.is_type()
            {
                handlers = self.with_hooks(class, &[]);
            }
            let (at, consumers) = (call.outermost(), self.consumers(&call));
            let destinations = match after {
                Some(word) => self.names_after(&call, topic, word),
                None => self.destinations(&call, system, topic),
            };
            for destination in Self::without_positions(destinations) {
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

    /// What is assigned to members of these names in the function around `at`, or else in its file.
    fn assigned_near(&self, at: At, names: &[String]) -> Vec<Point> {
        let mut values = self.assigned_to_members(at.file, names);
        let is_near = |it: &At| self.program.expression(*it).within == self.program.expression(at).within;
        if values.iter().any(is_near) {
            values.retain(is_near);
        }
        values.into_iter().map(Point::from).collect()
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
}
