//! What code asks of its surroundings: HTTP requests, and environment variables.

use blastline_model::code::{Expr, Role};
use blastline_model::frameworks::{Action, Arg, Verb};
use blastline_model::{ANY_METHOD, EdgeKind, Key, Need};

use super::calls::Call;
use super::{Matcher, paths};
use crate::flow::{HOLE, Open, Spelling};
use crate::program::At;
use crate::value::Value;

/// A parameter with one of these words in its name holds a path, and not one segment of it.
const PATH_WORDS: &[&str] = &["path", "url", "uri", "endpoint", "route", "resource"];
const MAX_HINTS: usize = 4;

impl<'a> Matcher<'_, 'a> {
    /// A helper that is told what to request makes no request of its own: each of its callers does.
    pub(super) fn request(&mut self, call: &Call, verb: Verb, url: Arg) {
        let undecided = |this: &mut Self, call: &Call| {
            let methods = if let Verb::In(arg, _) = verb { this.texts(call, arg) } else { Vec::new() };
            let method = methods.iter().find_map(|it| it.opens.first()).map(|it| it.1);
            this.texts(call, url).iter().find_map(open_path).or(method)
        };
        for call in self.instances(call, &undecided) {
            let method = self.verbs(&call, verb).into_iter().next().unwrap_or_else(|| ANY_METHOD.to_owned());
            let bases = self.client_bases(&call);
            for written in self.texts(&call, url) {
                let is_relative = !written.text.contains("://") && !written.text.starts_with(HOLE);
                let whole = bases
                    .first()
                    .filter(|_| is_relative)
                    .map_or(written.clone(), |base| base.then(&Spelling::of("/")).then(&written));
                let looks_like_url = whole.text.contains('/') || written.is_unknown();
                match paths::address(&whole.text).filter(|_| looks_like_url) {
                    Some(address) => {
                        let mut hints: Vec<_> = whole
                            .hints
                            .iter()
                            .filter(|_| !whole.text.starts_with('/'))
                            .map(|&it| it.to_owned())
                            .collect();
                        hints.dedup();
                        hints.truncate(MAX_HINTS);
                        hints.extend(
                            (address.has_unknown_start && hints.is_empty()).then(|| "base".to_owned()),
                        );
                        let key = Key::Http { method: method.clone(), path: address.path };
                        self.leave(
                            call.outermost(),
                            EdgeKind::Requests,
                            Need { key, host: address.host, hints },
                        );
                    }
                    None if looks_like_url && !self.is_test(call.outermost()) => {
                        self.wiring.gaps.push((
                            call.outermost(),
                            "an HTTP request's path is not known until the program runs".to_owned(),
                        ));
                    }
                    None => {}
                }
            }
        }
    }

    /// The base URLs given anywhere in the making of the client that a request is sent with.
    fn client_bases(&mut self, request: &Call) -> Vec<Spelling<'a>> {
        let program = self.program;
        let mut pending: Vec<_> = request.receiver(program).into_iter().collect();
        for _ in 0..8 {
            let Some(client) = pending.pop() else { break };
            for call in
                self.tracer.sources(&client).into_iter().filter_map(|source| Call::at(program, source))
            {
                for (_, action) in self.matches(&call) {
                    if let Action::Client { base } = action {
                        let bases = self.texts(&call, base);
                        if !bases.is_empty() {
                            return bases;
                        }
                    }
                }
                pending.extend(call.receiver(program));
            }
        }
        Vec::new()
    }

    pub(super) fn read_environment(&mut self, call: &Call, name: Arg) {
        for call in self.instances_for(call, &[name]) {
            for name in self.texts(&call, name) {
                self.note_variable(call.outermost(), &name.text);
            }
        }
    }

    /// `env.NAME` or `env["NAME"]`, where `env` is the environment.
    pub(super) fn environment_member(&mut self, at: At) {
        let program = self.program;
        let (Expr::Member { object, .. } | Expr::Index { object, .. }) = program.form(at) else { return };
        let is_candidate = program
            .name_of(at.to(object))
            .is_some_and(|name| self.rows.has(program.rules(at.file).family, name));
        let is_destructured = matches!(program.form(at), Expr::Member { .. })
            && matches!(program.form(at.to(object)), Expr::Cast { .. });
        if !is_candidate && !is_destructured
            || matches!(program.expression(at).role, Role::Callee(_) | Role::Written)
        {
            return;
        }
        let Value::Outside(outside) = self.tracer.evaluator.value(at.to(object)) else { return };
        if !self.rows_for(&outside).iter().any(|(_, action)| matches!(action, Action::Environment)) {
            return;
        }
        let Expr::Index { indexes, .. } = program.form(at) else {
            return self.note_variable(at, program.name_of(at).unwrap_or_default());
        };
        for key in program.items(at.file, indexes) {
            for name in self.tracer.spell(&key.into()) {
                let points =
                    name.opens.first().map(|it| self.tracer.assume(&key.into(), it.1)).unwrap_or_default();
                for point in points {
                    let reader = point.context.assumptions().last().map_or(at, |(_, given)| given.at);
                    self.tracer.spell(&point).iter().for_each(|name| self.note_variable(reader, &name.text));
                }
                self.note_variable(at, &name.text);
            }
        }
    }

    fn note_variable(&mut self, at: At, name: &str) {
        if !name.is_empty() && !name.contains(HOLE) {
            self.leave(at, EdgeKind::References, Key::Env { name: name.to_owned() }.into());
        }
    }
}

/// The parameter or loop that decides a URL's path, as opposed to its host or one of its ids.
fn open_path(url: &Spelling<'_>) -> Option<Open> {
    let path = url.text.split('?').next().unwrap_or_default();
    let &(start, open, name) = url.opens.iter().rfind(|it| it.0 < path.len())?;
    let (before, after) = path.split_at_checked(start)?;
    let name = name.to_ascii_lowercase();
    let is_last = after.chars().all(|it| it == HOLE);
    let is_path = PATH_WORDS.iter().any(|word| name.contains(word));
    let follows_word =
        !before.ends_with('/') && !name.contains("query") && !name.contains("param") && name != "qs";
    (is_last && (is_path || follows_word) || paths::address(path).is_none()).then_some(open)
}
