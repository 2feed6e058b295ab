//! Follows a request through the proxies in front of what answers it.
//!
//! ```text
//! GET /api/cart/items/{}   ->   /api/cart/{path...} (proxy)   ->   GET /items/{id} of `cart`
//! ```
//!
//! Invariant: the request is linked to each rule and to the route, but no rule to a route. A rule passes on
//! all its service's paths, so a change would go through it from each route to the callers of the others.

use std::collections::BTreeSet;

use blastline_model::forward::Forward;
use blastline_model::rules::Words;
use blastline_model::stored::Vertex;
use blastline_model::{ANY_METHOD, Key, Need, Port, secrets};
use rustc_hash::FxHashMap;

use crate::link::directory::{Answer, Directory, Provider};
use crate::link::shape::{Shape, best};
use crate::link::shortlist::Shortlists;
use crate::link::system::{Request, System};

const MAX_HOPS: usize = 4;
/// A host with one of these words in its name may be a proxy that has no unit.
const PROXY_WORDS: Words = Words("envoy gateway ingress nginx proxy traefik");

struct Rule<'a> {
    vertex: Vertex,
    place: Option<usize>,
    forward: &'a Forward,
    shape: Shape,
}

pub(super) struct Proxies<'a> {
    rules: Vec<Rule<'a>>,
    /// These hold places in `rules`.
    by_place: FxHashMap<Option<usize>, Vec<usize>>,
    by_host: FxHashMap<&'a str, Vec<usize>>,
    by_path: Shortlists<usize>,
}

impl<'a> Proxies<'a> {
    pub fn new(system: &'a System) -> Self {
        let (by_place, by_host) = Default::default();
        let mut proxies = Self { rules: Vec::new(), by_place, by_host, by_path: Shortlists::new() };
        for port in system.repos.iter().flat_map(|(_, surface)| &surface.ports) {
            let Some(Port::Forwards(forward)) = &port.port else { continue };
            let (at, place, shape) =
                (proxies.rules.len(), system.place_of(&port.node), Shape::parse(&forward.path));
            proxies.by_place.entry(place).or_default().push(at);
            forward.hosts.iter().for_each(|host| proxies.by_host.entry(host.as_str()).or_default().push(at));
            if shape.has_literal() {
                proxies
                    .by_path
                    .add(&Key::Http { method: ANY_METHOD.to_owned(), path: forward.path.clone() }, at);
            }
            proxies.rules.push(Rule { vertex: port.node.vertex, place, forward, shape });
        }
        proxies
    }

    fn of(&self, providers: &BTreeSet<Provider>) -> Vec<usize> {
        let places = providers
            .iter()
            .filter_map(|it| if let Provider::Place(place) = it { Some(*place) } else { None });
        places.filter_map(|place| self.by_place.get(&Some(place))).flatten().copied().collect()
    }

    fn at_host(&self, host: &str) -> &[usize] {
        let is_proxy = !host.contains('.') && host.split(['-', '_']).any(|word| PROXY_WORDS.has(word));
        let named = self.by_host.get(host).filter(|_| host != "localhost");
        named.or(self.by_place.get(&None).filter(|_| is_proxy)).map_or(&[], Vec::as_slice)
    }

    /// Those of some rules that fit a request best.
    fn fitting(&self, rules: impl IntoIterator<Item = usize>, method: &str, path: &str) -> Vec<&Rule<'a>> {
        let asked = Shape::parse(path);
        let rules = rules.into_iter().map(|at| &self.rules[at]).filter(|it| it.forward.allows(method));
        best(rules.filter_map(|rule| {
            let masked = secrets::has_masks(path)
                .then(|| Shape::parse(&secrets::masked_like(&rule.forward.path, path)));
            Some((masked.as_ref().unwrap_or(&rule.shape).fit(ANY_METHOD, method, &asked)?, rule))
        }))
    }
}

impl Directory<'_> {
    /// `direct` is the answer that the request has if it passes no proxy.
    pub(super) fn through_proxies(
        &self,
        need: &Need,
        (method, path): (&str, &str),
        place: Option<usize>,
        users: &[usize],
        direct: Answer,
    ) -> Answer {
        if self.proxies.rules.is_empty() {
            return direct;
        }
        let addressed = self.addressed(need.host.as_deref(), &need.hints, place, users);
        // A page calls its own server by a bare path.
        let is_bare = need.host.is_none() && need.hints.is_empty();
        let own = place.iter().chain(users).filter(|_| is_bare).map(|&it| Provider::Place(it));
        let named = addressed.clone().unwrap_or_else(|| own.chain(self.hinted(&need.hints)).collect());
        let hosts =
            need.host.as_deref().into_iter().chain(need.hints.iter().filter_map(|it| it.strip_prefix("//")));
        let mut near = self.proxies.of(&named);
        near.extend(hosts.flat_map(|host| self.proxies.at_host(host)));

        let forwarded = self.forwarded(near, method, path, &[]);
        let is_own_route = self.is_exact_at(&direct, &named);
        if !forwarded.via.is_empty() && (!is_own_route || forwarded.targets == direct.targets) {
            return forwarded;
        } else if addressed.is_some() || !direct.targets.is_empty() {
            return direct;
        }
        // Nothing says where it goes, so any proxy may be in the way, if that leads to one service's route.
        let anywhere = self.proxies.by_path.for_path(&Shape::parse(path));
        let forwarded = self.forwarded(Vec::from_iter(anywhere), method, path, &[]);
        let places: BTreeSet<_> =
            forwarded.targets.iter().map(|it| self.system.place_of(&self.system.nodes[it])).collect();
        if places.len() == 1 { forwarded } else { direct }
    }

    /// Whether an answer is a route of one of some providers, and no catch-all. Such a route beats their rules.
    fn is_exact_at(&self, answer: &Answer, providers: &BTreeSet<Provider>) -> bool {
        answer.targets.iter().any(|vertex| {
            let place = self.system.place_of(&self.system.nodes[vertex]);
            let shape = self.system.endpoints.get(vertex).and_then(|it| it.shape.as_ref());
            place.is_some_and(|it| providers.contains(&Provider::Place(it)))
                && !shape.is_some_and(Shape::is_catch_all)
        })
    }

    fn forwarded(&self, mut rules: Vec<usize>, method: &str, path: &str, passed: &[Vertex]) -> Answer {
        let mut answer = Answer::default();
        rules.retain(|&at| passed.len() < MAX_HOPS && !passed.contains(&self.proxies.rules[at].vertex));
        for rule in self.proxies.fitting(rules, method, path).into_iter().take(8) {
            let (path, behind) = (rule.forward.rewritten(path), self.behind(rule));
            let (asked, is_named) = (Shape::parse(&path), behind.is_some());
            let providers = behind.unwrap_or_else(|| self.serving(&asked));
            let listed = Vec::from_iter(providers.iter().copied());
            let mut next = self.search(&listed, method, &asked, is_named, false).unwrap_or_default();
            if is_named && !self.is_exact_at(&next, &providers) {
                let further = self.forwarded(
                    self.proxies.of(&providers),
                    method,
                    &path,
                    &[passed, &[rule.vertex]].concat(),
                );
                next = if further.via.is_empty() { next } else { further };
            }
            answer.via.extend([rule.vertex].into_iter().chain(next.via));
            answer.targets.extend(next.targets);
            answer.rivals.extend(next.rivals);
        }
        answer.targets.sort_unstable();
        answer.targets.dedup();
        answer.rivals.retain(|_| answer.targets.is_empty());
        answer
    }

    /// What a rule sends to. `None` if that could be anything.
    fn behind(&self, rule: &Rule<'_>) -> Option<BTreeSet<Provider>> {
        let hinted = || Some(self.hinted(&rule.forward.to)).filter(|it| !it.is_empty());
        self.addressed(None, &rule.forward.to, rule.place, &[]).or_else(hinted)
    }

    /// Each rule with each service that it names, or that a request was followed to through it.
    pub fn forwards(&self, requests: &[Request]) -> BTreeSet<(Vertex, usize)> {
        let (system, mut forwards) = (self.system, BTreeSet::new());
        for rule in &self.proxies.rules {
            for provider in self.behind(rule).unwrap_or_default() {
                let services = match &provider {
                    Provider::Place(place) => &system.places[*place].services[..],
                    Provider::Service(service) => std::slice::from_ref(service),
                };
                forwards.extend(services.iter().map(|&service| (rule.vertex, service)));
            }
        }
        for request in requests {
            let services = request.targets.iter().flat_map(|it| system.services_of(&system.nodes[it]));
            forwards.extend(services.filter_map(|&service| Some((*request.via.last()?, service))));
        }
        forwards
    }
}
