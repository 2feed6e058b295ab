//! Gathers spans into requests: all that one service did for one call, message or job.
//!
//! Invariant: parentage decides, and kinds only refine. A span whose parent is in another service
//! always starts a request, or joins one that a sibling started.

use std::collections::BTreeMap;

use super::messages::{consumer_at, receives_for};
use super::tree::Parent;
use super::{Facts, Trace};
use crate::batch::Flags;
use crate::catalog::{End, Layer, Role, Specificity};
use crate::shape::{Kind, MessageStep};

/// What set a request off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Outside,
    UnknownCaller,
    /// The span in the caller.
    Call(usize),
    Message,
    Job,
    /// The request's entry span never came.
    Unknown,
}

#[derive(Debug)]
pub(super) struct Request {
    pub cause: Cause,
    /// The first span.
    pub head: usize,
    pub facts: Facts,
    pub specificity: Specificity,
    service: u32,
    operation: u32,
    endpoint: Option<u64>,
    ends_at: i64,
}

impl Request {
    pub fn end(&self) -> End {
        End::Operation { service: self.service, operation: self.operation }
    }
}

/// Where a span stands in its request.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place {
    pub request: usize,
    /// The outgoing span that this one is, or is part of.
    pub call: Option<usize>,
    /// For an outgoing span, how many requests it set off.
    pub answers: u32,
    /// Whether the span only wraps others, which count instead of it: a client around its attempts, or
    /// a poll around consumers with links or with a better name.
    pub wrapper: bool,
}

pub(super) fn place(trace: Trace<'_>, places: &mut Vec<Place>, requests: &mut Vec<Request>) {
    places.clear();
    places.resize(trace.tree.spans.len(), Place::default());
    requests.clear();
    let mut placer = Placer { trace, places, requests };
    for &at in &trace.tree.order {
        if !trace.span(at).has(Flags::LINK) {
            placer.place(at);
        }
    }
    for request in 0..placer.requests.len() {
        placer.learn_from_caller(request);
    }
    placer.answer_bypassed_calls();
}

struct Placer<'a> {
    trace: Trace<'a>,
    places: &'a mut Vec<Place>,
    requests: &'a mut Vec<Request>,
}

impl Placer<'_> {
    fn place(&mut self, at: usize) {
        let traits = self.trace.traits(at);
        match (self.cause_of(at), self.trace.tree.parents[at]) {
            (Some(cause), _) => {
                let request = self.sibling_request(at, cause).unwrap_or_else(|| self.start(at, cause));
                self.places[at].request = request;
                self.join(at);
            }
            (None, Parent::At(parent)) => {
                let Place { request, call, .. } = self.places[parent];
                self.places[at] = Place { request, call, ..Place::default() };
                if traits.role == Role::Server {
                    self.join(at);
                }
            }
            (None, _) => {}
        }
        if let (Parent::At(parent), Role::Consumer(_)) = (self.trace.tree.parents[at], traits.role) {
            let outer = self.requests[self.places[parent].request].head;
            let poll = self.trace.traits(outer);
            self.places[outer].wrapper |= receives_for(poll, traits)
                || (self.trace.span(at).has(Flags::HAS_LINKS)
                    && poll.role == Role::Consumer(MessageStep::Receive)
                    && (poll.service, poll.operation) == (traits.service, traits.operation));
        }
        if let Role::Outgoing(layer) = traits.role {
            match self.places[at].call {
                Some(outer) if matches!(self.trace.traits(outer).role, Role::Outgoing(it) if it > layer) => {
                    return;
                }
                Some(outer) => self.places[outer].wrapper = true,
                None => {}
            }
            self.places[at].call = Some(at);
        }
    }

    /// `None` if the span is part of its parent's request.
    fn cause_of(&self, at: usize) -> Option<Cause> {
        let traits = self.trace.traits(at);
        Some(match (traits.role, self.trace.tree.parents[at]) {
            (Role::Consumer(_), _) => Cause::Message,
            (Role::Server, Parent::Root) => Cause::Outside,
            (Role::Server, Parent::Missing(_)) => Cause::UnknownCaller,
            (_, Parent::Root) if self.serves_without_a_kind(at) => Cause::Outside,
            (_, Parent::Root) => Cause::Job,
            (_, Parent::Missing(_)) => Cause::Unknown,
            (_, Parent::At(parent)) if self.trace.traits(parent).service != traits.service => {
                Cause::Call(parent)
            }
            (Role::Server, Parent::At(parent)) => return self.cause_within_service(at, parent),
            (_, Parent::At(_)) => return None,
        })
    }

    /// A root with no telling kind that names an endpoint serves it, unless its child does.
    fn serves_without_a_kind(&self, at: usize) -> bool {
        let traits = self.trace.traits(at);
        traits.role == Role::Local
            && traits.specificity >= Specificity::Path
            && self.trace.tree.children(at).all(|child| self.trace.traits(child).endpoint != traits.endpoint)
    }

    fn cause_within_service(&self, at: usize, parent: usize) -> Option<Cause> {
        let (place, traits) = (self.places[parent], self.trace.traits(at));
        let request = &self.requests[place.request];
        let calls_itself_untraced = self.trace.span(at).has(Flags::REMOTE_PARENT)
            && traits.specificity.min(request.specificity) > Specificity::Path
            && traits.endpoint != request.endpoint;
        match request.cause {
            _ if place.call.is_some() || calls_itself_untraced => Some(Cause::Call(parent)),
            Cause::Message => Some(Cause::Call(parent)),
            Cause::Job => Some(Cause::Outside),
            Cause::Unknown => Some(Cause::UnknownCaller),
            Cause::Outside | Cause::UnknownCaller | Cause::Call(_) => None,
        }
    }

    /// The request of an earlier sibling that saw the same call through another instrumentation.
    fn sibling_request(&self, at: usize, cause: Cause) -> Option<usize> {
        let (tree, traits, start) =
            (self.trace.tree, self.trace.traits(at), self.trace.span(at).record.start);
        let last = self.requests.last()?;
        if (last.cause, last.service, tree.parents[last.head]) != (cause, traits.service, tree.parents[at]) {
            return None;
        }
        let overlaps = start < last.ends_at || start == self.trace.span(last.head).record.start;
        let may_be_one =
            traits.specificity.min(last.specificity) <= Specificity::Path || traits.endpoint == last.endpoint;
        let same = match cause {
            Cause::Call(caller) => match self.trace.traits(caller) {
                // With no entry span, these are the calls that one request went on to make.
                caller if caller.kind == Kind::Client => overlaps || matches!(traits.role, Role::Outgoing(_)),
                caller => overlaps && may_be_one && caller.kind == Kind::Unset,
            },
            Cause::UnknownCaller => overlaps && may_be_one,
            Cause::Unknown => true,
            Cause::Outside | Cause::Message | Cause::Job => false,
        };
        same.then(|| self.requests.len() - 1)
    }

    fn start(&mut self, head: usize, cause: Cause) -> usize {
        let traits = self.trace.traits(head);
        let mut facts = self.trace.facts(head);
        facts.provisional = matches!(cause, Cause::UnknownCaller | Cause::Unknown);
        let operation = match cause {
            Cause::Job => traits.job,
            Cause::Message => consumer_at(self.trace, head),
            _ => self.trace.catalog.unknown_operation,
        };
        if let Cause::Call(caller) = cause {
            let call = self.places[caller].call.unwrap_or(caller);
            self.places[call].answers += 1;
        }
        self.requests.push(Request {
            cause,
            head,
            facts,
            specificity: Specificity::Nothing,
            service: traits.service,
            operation,
            endpoint: None,
            ends_at: i64::MIN,
        });
        self.requests.len() - 1
    }

    /// Lets a span that stands for the whole request say what it knows of it.
    fn join(&mut self, at: usize) {
        let (span, traits) = (self.trace.span(at), self.trace.traits(at));
        let request = &mut self.requests[self.places[at].request];
        request.ends_at = request.ends_at.max(span.record.end());
        request.facts.duration = request.facts.duration.max(span.record.duration);
        request.facts.error |= span.has(Flags::ERROR);
        request.facts.synthetic |= traits.synthetic;
        let serves = matches!(request.cause, Cause::Outside | Cause::UnknownCaller | Cause::Call(_))
            && matches!(traits.role, Role::Server | Role::Local);
        // Of two that say as much, the inner is nearer the handler; but a bare name is seldom better.
        let better = traits.specificity > request.specificity
            || (traits.specificity == request.specificity && traits.specificity > Specificity::Name);
        if serves && better {
            (request.operation, request.specificity) = (traits.operation, traits.specificity);
            request.endpoint = traits.endpoint;
        }
    }

    /// Some clients send their parent's context rather than their own. The request that they set off
    /// is then their sibling, and is their answer all the same.
    fn answer_bypassed_calls(&mut self) {
        let mut answers = BTreeMap::<_, u32>::new();
        for request in self.requests.iter() {
            if let (Cause::Call(parent), Some(endpoint)) = (request.cause, request.endpoint)
                && self.places[parent].call.is_none()
            {
                *answers.entry((self.places[parent].request, endpoint)).or_default() += 1;
            }
        }
        for (at, place) in self.places.iter_mut().enumerate() {
            if place.call == Some(at)
                && place.answers == 0
                && !place.wrapper
                && let Some(endpoint) = self.trace.traits(at).endpoint
                && let Some(left @ 1..) = answers.get_mut(&(place.request, endpoint))
            {
                (*left, place.answers) = (*left - 1, 1);
            }
        }
    }

    /// A caller's request always comes before those that it set off, so it has already learnt its own.
    fn learn_from_caller(&mut self, request: usize) {
        let Parent::At(parent) = self.trace.tree.parents[self.requests[request].head] else { return };
        let place = self.places[parent];
        let asked = self.trace.traits(place.call.unwrap_or(parent));
        let synthetic = self.requests[place.request].facts.synthetic || asked.synthetic;
        let request = &mut self.requests[request];
        request.facts.synthetic |= synthetic;
        if request.cause != Cause::Call(parent) {
            return;
        }
        request.facts.environment = asked.environment.or(request.facts.environment);
        let names_an_endpoint = matches!(asked.role, Role::Outgoing(Layer::Http | Layer::Rpc))
            && asked.specificity > request.specificity.max(Specificity::Name);
        let same_rpc = asked.role == Role::Outgoing(Layer::Rpc) && asked.endpoint == request.endpoint;
        if names_an_endpoint && (request.specificity <= Specificity::Name || same_rpc) {
            (request.operation, request.specificity) = (asked.operation, asked.specificity);
        }
    }
}
