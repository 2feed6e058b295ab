//! Events that are told apart by a name, and by the object that emits them.

use blastline_model::code::Expr;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::Listener;
use crate::flow::{HOLE, Point};
use crate::format::Arg;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::identities::Identity;

pub(super) struct NamedEmit<'a> {
    /// `None` where a library emits, for whoever listens to its object.
    bus: Option<&'a str>,
    at: At,
    /// What its name may be. Empty if that is not known.
    names: Vec<Identity<'a>>,
    /// The objects that it may be emitted on. Empty if they are not known.
    emitters: Vec<Identity<'a>>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn emit_by_name(&mut self, call: &Call, bus: &'a str, name: Option<&Arg>, per_receiver: bool) {
        for call in self.instances_for(call, &[name]) {
            let names: Option<Vec<_>> = self.pick(&call, name).iter().map(|it| self.identities(it)).collect();
            let emitters = self.emitters_at(call.receiver(self.program).filter(|_| per_receiver).as_slice());
            let at = self.program.invocation(call.outermost()).map_or(call.callee, |(callee, _)| callee);
            let names = names.unwrap_or_default().concat();
            self.events.named.push(NamedEmit { bus: Some(bus), at, names, emitters });
        }
    }

    /// Says that the code at `at` makes a library emit on its object `signal`, with a class as the name.
    pub(in crate::matcher) fn announce(&mut self, at: At, signal: &'a str, sender: Def, is_exact: bool) {
        let subtypes = if is_exact { &[] } else { self.program.hierarchy.subtypes(sender) };
        let names = subtypes.iter().copied().chain([sender]).map(Identity::Type).collect();
        self.events.named.push(NamedEmit { bus: None, at, names, emitters: vec![Identity::Outside(signal)] });
    }

    /// Which objects some expressions are. Empty unless all are known.
    pub(super) fn emitters_at(&mut self, points: &[Point]) -> Vec<Identity<'a>> {
        let (program, mut sources, mut found) = (self.program, Vec::new(), Vec::new());
        for point in points {
            // A class that emits on itself is heard through any object of it.
            if let Value::Object(object) = self.tracer.evaluator.value(point.at)
                && self.is_of_repository(object.class)
            {
                found.push(Some(Identity::Type(object.class)));
                continue;
            }
            let items = self.tracer.items_or_self(point);
            items.iter().for_each(|item| sources.extend(self.tracer.sources(item)));
        }
        for source in sources {
            let callee = program.invocation(source.at).and_then(|(callee, _)| program.name_of(callee));
            let is_made = matches!(program.form(source.at), Expr::New { .. })
                || callee.is_some_and(|name| name.starts_with(char::is_uppercase));
            found.push(match self.tracer.evaluator.value(source.at) {
                Value::Object(object) if self.is_of_repository(object.class) => {
                    Some(Identity::Type(object.class))
                }
                _ if is_made => Some(Identity::Made(source.at)),
                _ => self.named_thing(&source),
            });
        }
        found.into_iter().collect::<Option<_>>().unwrap_or_default()
    }

    pub(super) fn deliver_by_name(&mut self, emits: &[NamedEmit<'a>], listener: &Listener<'a>) {
        let (mut heard, mut far) = (Vec::new(), Vec::new());
        for emit in emits.iter().filter(|it| it.bus.is_none_or(|bus| bus == listener.bus)) {
            let is_known = !emit.emitters.is_empty() && !listener.emitters.is_empty();
            let is_on_same =
                pairs(&emit.emitters, &listener.emitters).any(|(a, b)| self.may_be_one_object(a, b));
            if (is_known || emit.bus.is_none()) && !is_on_same {
                continue;
            }
            let is_named =
                pairs(&emit.names, &listener.names).any(|(sent, heard)| self.is_same_name(sent, heard));
            if !is_named && !emit.names.is_empty() && !listener.names.is_empty() {
                continue;
            }
            let is_own_object = is_on_same && !matches!(emit.emitters[..], [Identity::Outside(_)]);
            let is_own_name = is_named
                && listener.names.iter().any(|it| !matches!(it, Identity::Text(_) | Identity::Outside(_)));
            if is_own_object || is_own_name || self.unit_at(emit.at.file) == self.unit_at(listener.at.file) {
                heard.push(emit);
            } else if is_on_same || is_named && emit.emitters.is_empty() && listener.emitters.is_empty() {
                far.push(emit);
            }
        }
        // Two services may each use one name for events of their own, so an emit in another unit counts only
        // if there is none nearer, as for a listener in a library.
        for emit in if heard.is_empty() { far } else { heard } {
            self.run_listener(emit.at, listener, emit.bus.is_some());
        }
    }

    fn may_be_one_object(&self, left: &Identity<'a>, right: &Identity<'a>) -> bool {
        let derives = |class: &Def, base: &Def| self.program.hierarchy.subtypes(*base).contains(class);
        left == right
            || matches!((left, right), (Identity::Type(a), Identity::Type(b)) if derives(a, b) || derives(b, a))
    }

    fn is_same_name(&self, sent: &Identity<'a>, heard: &Identity<'a>) -> bool {
        match (sent, heard) {
            (Identity::Text(sent), Identity::Text(heard)) => may_say_the_same(sent, heard),
            // A class may be named by a dotted string, where it cannot be imported yet.
            (Identity::Type(class), Identity::Text(path)) => path
                .rsplit('.')
                .next()
                .is_some_and(|name| self.program.def(*class).name.eq_ignore_ascii_case(name)),
            _ => sent == heard,
        }
    }
}

fn pairs<'v, T>(left: &'v [T], right: &'v [T]) -> impl Iterator<Item = (&'v T, &'v T)> {
    left.iter().flat_map(move |one| right.iter().map(move |other| (one, other)))
}

/// Compares what stands before the first hole or wildcard of each, and after the last.
fn may_say_the_same(left: &str, right: &str) -> bool {
    const OPEN: [char; 2] = [HOLE, '*'];
    let ends = |text: &str| Some((text.find(OPEN)?, text.rfind(OPEN)? + 1));
    match (ends(left), ends(right)) {
        (None, None) => left == right,
        (Some((start, end)), None) => right.starts_with(&left[..start]) && right.ends_with(&left[end..]),
        (None, Some(_)) => may_say_the_same(right, left),
        (Some((one, _)), Some((other, _))) => {
            left.starts_with(&right[..other]) || right.starts_with(&left[..one])
        }
    }
}
