//! HTTP requests.

use blastline_model::graph::GapCause;
use blastline_model::{ANY_METHOD, EdgeKind, Key, Need};

use super::calls::{Call, first_open};
use super::{Matcher, paths};
use crate::flow::{HOLE, Open, Spelling};
use crate::format::{Arg, Model, Verb};

/// A parameter with one of these words in its name holds a path, and not one segment of it.
const PATH_WORDS: &[&str] = &["path", "url", "uri", "endpoint", "route", "resource"];
const MAX_HINTS: usize = 6;
/// How many of a helper's callers are asked for the base URL that they give it.
const MAX_MAKERS: usize = 16;

/// A request, which waits until every client's base URL is known.
pub(super) struct Request<'a> {
    call: Call,
    model: &'a Model,
    verb: &'a Verb,
    url: &'a Arg,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn request(&mut self, call: &Call, model: &'a Model, verb: &'a Verb, url: &'a Arg) {
        self.remote.requests.push(Request { call: call.clone(), model, verb, url });
    }

    pub(super) fn finish_requests(&mut self) {
        let mut home = None;
        for Request { call, model, verb, url } in std::mem::take(&mut self.remote.requests) {
            let file = call.point.at.file;
            if home.replace(file) != Some(file) {
                self.turn_to_file(file);
            }
            self.send_request(&call, model, verb, url);
        }
    }

    /// A helper that is told what to request makes no request of its own: each of its callers does.
    fn send_request(&mut self, call: &Call, model: &'a Model, verb: &'a Verb, url: &'a Arg) {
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
                    // A generated client's operations are read apart from its runtime.
                    if self.serves_tests(call.outermost()) {
                        self.open_request(&call, url, !whole.opens.is_empty());
                    } else if !self.remote.generated.contains(&call.outermost().file) {
                        self.gap(call.outermost(), GapCause::Request, "an HTTP request's path");
                    }
                    continue;
                };
                self.understood_request(&call, url, &methods, &whole.text);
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
