//! HTTP requests.

use blastline_model::graph::GapCause;
use blastline_model::{ANY_METHOD, EdgeKind, Key, Need};

use super::calls::{Call, first_open};
use super::{Matcher, paths};
use crate::flow::{HOLE, Open, Spelling};
use crate::format::actions::remote::RemoteAction;
use crate::format::{Action, Arg, Model, Verb};

/// A parameter with one of these words in its name holds a path, and not one segment of it.
const PATH_WORDS: &[&str] = &["path", "url", "uri", "endpoint", "route", "resource"];
const MAX_HINTS: usize = 6;
/// How many calls that led to a client are searched for its base URL.
const MAX_MAKERS: usize = 16;

impl<'a> Matcher<'_, 'a> {
    /// A helper that is told what to request makes no request of its own: each of its callers does.
    pub(super) fn request(&mut self, call: &Call, model: &'a Model, verb: &'a Verb, url: &'a Arg) {
        let undecided = |this: &mut Self, call: &Call| {
            this.texts(call, url)
                .iter()
                .find_map(open_path)
                .or_else(|| first_open(&this.texts(call, verb.arg())))
        };
        for call in self.instances(call, &undecided) {
            let mut methods = self.verbs(&call, verb);
            // Beside another method, `GET` is the default that it replaces.
            if methods.iter().any(|it| it != "GET") {
                methods.retain(|it| it != "GET");
            }
            methods.extend(methods.is_empty().then(|| ANY_METHOD.to_owned()));
            for whole in self.urls(&call, model, url) {
                let Some(address) = paths::address(&whole.text) else {
                    self.gap(call.outermost(), GapCause::Request, "an HTTP request's path");
                    continue;
                };
                let mut hints: Vec<String> = Vec::new();
                for hint in whole.hints.iter().filter(|_| address.host.is_some() || address.has_unknown_start)
                {
                    hints.extend(
                        (hints.len() < MAX_HINTS && hints.iter().all(|it| it != hint))
                            .then(|| (*hint).to_owned()),
                    );
                }
                hints.extend((address.has_unknown_start && hints.is_empty()).then(|| "base".to_owned()));
                for method in &methods {
                    let key = Key::Http { method: method.clone(), path: address.path.clone() };
                    self.leave(
                        call.outermost(),
                        EdgeKind::Requests,
                        Need { key, host: address.host.clone(), hints: hints.clone() },
                    );
                }
            }
        }
    }

    /// The whole URLs that a request may be for.
    fn urls(&mut self, call: &Call, model: &'a Model, url: &'a Arg) -> Vec<Spelling<'a>> {
        let mut urls = Vec::new();
        for written in self.texts(call, url) {
            // A base that is passed in is whatever the callers give; the request stays this function's.
            let given = written
                .opens
                .first()
                .filter(|it| it.0 == 0)
                .map(|it| self.tracer.assume(&call.point, it.1))
                .unwrap_or_default();
            let given: Vec<_> = given
                .into_iter()
                .filter_map(|point| Call::at(self.program, point))
                .filter(|it| !self.is_test(it.outermost()))
                .collect();
            let before = urls.len();
            if written.text.starts_with(HOLE) && !written.is_unknown() {
                let rest = written.text.trim_start_matches(HOLE);
                let starts: Vec<_> =
                    given.iter().take(MAX_MAKERS).flat_map(|it| self.texts(it, url)).collect();
                urls.extend(starts.into_iter().filter(|it| it.text.ends_with(rest)));
            }
            if urls.len() > before {
                continue;
            }
            let is_relative = !written.text.contains("://") && !written.text.starts_with(HOLE);
            let bases = if is_relative { self.client_bases(call, model) } else { Vec::new() };
            urls.extend(bases.iter().map(|base| base.then(&Spelling::of("/")).then(&written)));
            urls.extend(
                (bases.is_empty() && (written.text.contains('/') || written.is_unknown())).then_some(written),
            );
        }
        urls
    }

    /// The base URLs of the client that a request is sent with: given in its making, set later, or not known.
    fn client_bases(&mut self, request: &Call, model: &'a Model) -> Vec<Spelling<'a>> {
        let program = self.program;
        let base_of = |it: &'a Action| {
            if let Action::Remote(RemoteAction::Client { base_url }) = it { Some(base_url) } else { None }
        };
        let bases: Vec<_> = model.rules.iter().filter_map(|rule| base_of(&rule.action)).collect();
        let Some(client) = request.receiver(program).filter(|_| !bases.is_empty()) else { return Vec::new() };
        let (mut pending, mut is_made_here) = (vec![client.clone()], false);
        for _ in 0..MAX_MAKERS {
            let Some(client) = pending.pop() else { break };
            for call in
                self.tracer.sources(&client).into_iter().filter_map(|source| Call::at(program, source))
            {
                if let Some(base) = self.action(&call, base_of) {
                    let points = self.pick(&call, base);
                    if !points.is_empty() {
                        return self.texts_at(&points, None);
                    }
                    is_made_here = true;
                }
                pending.extend(call.receiver(program));
            }
        }
        let (at, is_key) =
            (request.point.at, |name| bases.iter().flat_map(|it| &it.keys).any(|key| key == name));
        let assigned = program
            .code(at.file)
            .assignments
            .iter()
            .filter(|it| program.name_of(at.to(it.0)).is_some_and(is_key));
        let assigned: Vec<_> = assigned.map(|it| at.to(it.1).into()).collect();
        let is_package = self.outsides(&client).iter().any(|it| it.names.is_empty());
        if !assigned.is_empty() || is_made_here || is_package || self.is_test(at) {
            return self.texts_at(&assigned, None);
        }
        // It was set up elsewhere, so only its name and its class's say which service it calls.
        let class = program
            .around(at)
            .find(|&def| program.def(def).kind.is_type())
            .map(|def| program.def(def).name.as_str());
        let root = request.earlier(program).last().and_then(|it| it.receiver(program)).unwrap_or(client);
        let hints = program.name_of(root.at).into_iter().chain(class).map(service_named_by).collect();
        vec![Spelling { hints, ..Spelling::of("\0") }]
    }
}

/// What a client's name says of its service: `Stock` for `StockClient`.
pub(super) fn service_named_by(client: &str) -> &str {
    ["WebClient", "HttpClient", "RestClient", "Client", "Gateway"]
        .iter()
        .find_map(|suffix| client.strip_suffix(suffix))
        .unwrap_or(client)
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
    let is_loop = matches!(open, Open::Element(_)) && start == 0;
    (is_last && (is_path || follows_word) || is_loop || paths::address(path).is_none()).then_some(open)
}
