//! The routes whose paths the strings of tests spell.

use blastline_model::ANY_METHOD;
use blastline_model::code::Expr;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::At;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::fits;
use super::{Asked, Offer, Understood};
use crate::flow::HOLE;
use crate::format::TextFunction;
use crate::matcher::routes::unknown::{is_marked, unmarked};
use crate::matcher::{Matcher, paths};

/// A longer string is a document, and not a URL.
const MAX_URL_BYTES: usize = 400;

fn segments(path: &str) -> Vec<String> {
    path.split('/').filter(|it| !it.is_empty()).map(str::to_ascii_lowercase).collect()
}

/// The routes' paths, with a hole for each parameter.
struct Routes {
    paths: Vec<Vec<String>>,
    /// Whether each takes whatever follows it, and whether its start is unknown.
    ends: Vec<(bool, bool)>,
    /// The routes that have each word, and under the empty one those that have none.
    by_word: FxHashMap<String, Vec<usize>>,
}

/// The routes that a URL may be for.
#[derive(Default, Clone)]
struct Fitting {
    routes: Vec<usize>,
    /// Whether they fit it whole, with no word of theirs guessed.
    is_sure: bool,
}

impl Routes {
    fn new(offers: &[Offer]) -> Self {
        let mut routes = Self { paths: Vec::new(), ends: Vec::new(), by_word: FxHashMap::default() };
        for (place, offer) in offers.iter().enumerate() {
            let shaped: String =
                unmarked(&offer.path).split(['{', '}']).step_by(2).collect::<Vec<_>>().join("\0");
            let path = segments(&shaped);
            let mut words: FxHashSet<_> = path.iter().filter(|it| !it.contains(HOLE)).cloned().collect();
            words.extend(words.is_empty().then(String::new));
            words.into_iter().for_each(|word| routes.by_word.entry(word).or_default().push(place));
            routes.ends.push((offer.path.ends_with("...}"), is_marked(&offer.path)));
            routes.paths.push(path);
        }
        routes
    }

    /// How many words a route and a request share, and how many of the route's the request leaves open.
    fn compare(own: &[String], asked: &[String]) -> Option<(usize, usize)> {
        let (mut shared, mut guessed) = (0, 0);
        for (own, asked) in own.iter().zip(asked) {
            match (own.contains(HOLE), asked.as_str()) {
                (true, "{}") => {}
                (false, "{}") => guessed += 1,
                _ if !fits(own, asked) => return None,
                (is_parameter, _) => shared += usize::from(!is_parameter || own.len() > 1),
            }
        }
        (own.len() == asked.len()).then_some((shared, guessed))
    }

    /// Whole paths are tried first. Then either may lack a prefix that a client or a server adds.
    fn fitting(&self, url: &str) -> Fitting {
        let Some(address) = paths::address(url) else { return Fitting::default() };
        let asked = segments(&address.path);
        let words = asked.iter().map(String::as_str).chain([""]);
        let mut candidates: Vec<usize> =
            words.filter_map(|it| self.by_word.get(it)).flatten().copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        let (mut whole, mut loose) = (Vec::new(), Vec::new());
        // `carts/list.csv` is a file's name, unless a route ends so too.
        let has_dot = |path: &[String]| path.last().is_some_and(|it| it.contains('.'));
        if !url.starts_with(['/', HOLE]) && !url.contains("://") && has_dot(&asked) {
            candidates.retain(|&place| has_dot(&self.paths[place]));
        }
        for place in candidates {
            let (own, (takes_rest, is_marked)) = (&self.paths[place], self.ends[place]);
            let taken = if takes_rest { &asked[..asked.len().min(own.len())] } else { &asked[..] };
            let common = own.len().min(asked.len());
            match Self::compare(own, taken) {
                Some((shared, 0)) if !is_marked && (shared > 0 || asked.is_empty()) => {
                    whole.push((shared, place))
                }
                Some(_) => loose.push(place),
                None => {
                    let tails = Self::compare(&own[own.len() - common..], &asked[asked.len() - common..]);
                    loose.extend(tails.filter(|it| it.0 > 0).map(|_| place));
                }
            }
        }
        match whole.iter().map(|it| it.0).max() {
            Some(most) => Fitting {
                routes: whole.iter().filter(|it| it.0 == most).map(|it| it.1).collect(),
                is_sure: true,
            },
            None => Fitting { routes: loose, is_sure: false },
        }
    }
}

impl Matcher<'_, '_> {
    /// Notes the strings of a test file that may be paths, each as the whole that it is a part of.
    pub(in crate::matcher) fn paths_in_tests(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        let Some(model) = self.rules.models(program, file).find(|it| it.paths_in_tests) else { return };
        let may_be_path = |text: &str| {
            text.len() <= MAX_URL_BYTES
                && text.contains('/')
                && !text.starts_with('.')
                && !text.split('?').next().unwrap_or(text).contains(char::is_whitespace)
        };
        let mut wholes = FxHashSet::default();
        // A part comes before its whole.
        for (at, expression) in source.expressions(file) {
            let parts = match expression.form {
                Expr::Text(text) => {
                    wholes.extend(
                        (may_be_path(program.code(file).text(text)) && self.is_test(at)).then_some(at),
                    );
                    continue;
                }
                _ if wholes.is_empty() => continue,
                Expr::Concat(parts) => program.items(file, parts).collect(),
                Expr::Call { callee, arguments }
                    if self.tracer.text_function(at) == Some(TextFunction::Format) =>
                {
                    let template = blastline_resolve::program::receiver(program, at.to(callee));
                    template.into_iter().chain(program.items(file, arguments).take(1)).collect::<Vec<_>>()
                }
                _ => continue,
            };
            if parts.iter().filter(|part| wholes.remove(*part)).count() > 0 {
                wholes.insert(at);
            }
        }
        let mut wholes = Vec::from_iter(wholes);
        wholes.sort_unstable();
        wholes.iter().for_each(|&at| self.note(model, model.line_of("paths_in_tests"), at));
        self.testing.strings.extend(wholes);
    }

    pub(super) fn ask_by_path(
        &mut self,
        offers: &[Offer],
        strings: &[At],
        understood: &[Understood],
        asked: &mut Asked,
    ) {
        let (program, routes, mut known) = (self.program, Routes::new(offers), FxHashMap::default());
        let mut fitting = |url: &str| -> Fitting {
            known.entry(url.to_owned()).or_insert_with(|| routes.fitting(url)).clone()
        };
        // A client's rule has made the edge, and knows its method.
        let mut requested = FxHashSet::default();
        for Understood { asker: at, methods, url } in understood {
            let Fitting { routes, is_sure } = fitting(url);
            requested.extend(routes.iter().map(|&it| (Holder::around(program, *at), it)));
            let takes = |route: usize| {
                let own = &offers[route].method;
                own == ANY_METHOD || methods.iter().any(|it| it == own || it == ANY_METHOD)
            };
            if !routes.iter().copied().any(takes) {
                asked.open.entry(Some(Vec::new())).or_default().push(*at);
            }
            // A request to a named host may be linked to nothing, although a test often makes that host up.
            if !is_sure {
                asked.maybe(*at, routes);
            } else if paths::address(url).is_some_and(|it| it.host.is_some()) {
                asked.maybe(*at, routes.iter().copied().filter(|&it| takes(it)).collect());
            }
        }
        let mut home = None;
        for &at in strings {
            if home.replace(at.file) != Some(at.file) {
                self.turn_to_file(at.file);
            }
            for url in self.tracer.spell_for(&at.into(), None) {
                let is_public =
                    paths::address(&url.text).and_then(|it| it.host).is_some_and(|it| it.contains('.'));
                let Fitting { mut routes, is_sure } = fitting(&url.text);
                routes.retain(|&it| !requested.contains(&(Holder::around(program, at), it)));
                // Most URLs with a public host are data, and a lone `/` is most often a separator.
                match is_sure && !is_public && url.text.len() > 1 {
                    true => asked.sure.extend(routes.into_iter().map(|it| (at, it))),
                    false if is_public && !is_sure => {}
                    false => asked.maybe(at, routes),
                }
            }
        }
    }
}
