//! Which endpoint answers a request, by its key, its host and the variables in its URL.
//!
//! Invariant: when several services fit, none is the answer, and the rivals are kept for the gaps.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::stored::Vertex;
use blastline_model::{Key, Need, NodeKind, secrets};
use rustc_hash::FxHashMap;

use crate::link::names::{essence, plain, same_rpc};
use crate::link::proxies::Proxies;
use crate::link::shape::{Shape, best};
use crate::link::shortlist::Shortlists;
use crate::link::system::System;

/// These say nothing of which service is meant.
const LOCAL_HOSTS: [&str; 7] =
    ["localhost", "127.0.0.1", "0.0.0.0", "::1", "[::1]", "host.docker.internal", "testserver"];

/// Where endpoints are: in a unit's code, or in a traced service without any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Provider {
    Place(usize),
    Service(usize),
}

#[derive(Default)]
pub(crate) struct Answer {
    pub targets: Vec<Vertex>,
    pub rivals: Vec<Vertex>,
    pub via: Vec<Vertex>,
}

pub(crate) struct Directory<'a> {
    pub(super) system: &'a System,
    pub(super) proxies: Proxies<'a>,
    routes: BTreeMap<Provider, Vec<Vertex>>,
    /// By the method's plain name.
    rpcs: FxHashMap<String, Vec<Vertex>>,
    /// The providers of the routes that have a word in them.
    by_path: Shortlists<Provider>,
    documented: Vec<Vertex>,
    documented_by_path: Shortlists<Vertex>,
    by_name: FxHashMap<String, BTreeSet<Provider>>,
    by_essence: FxHashMap<String, BTreeSet<Provider>>,
}

impl<'a> Directory<'a> {
    pub fn new(system: &'a System) -> Self {
        let mut directory = Self {
            system,
            proxies: Proxies::new(system),
            routes: BTreeMap::new(),
            rpcs: FxHashMap::default(),
            by_path: Shortlists::new(),
            documented: Vec::new(),
            documented_by_path: Shortlists::new(),
            by_name: FxHashMap::default(),
            by_essence: FxHashMap::default(),
        };
        for (&vertex, endpoint) in system.endpoints.iter().filter(|(_, it)| it.method_of.is_none()) {
            let node = &system.nodes[&vertex];
            let served_by = endpoint.services.first().map(|&service| directory.provider(service));
            match (&endpoint.key, system.place_of(node).map(Provider::Place).or(served_by)) {
                (Some(key @ Key::Http { .. }), _) if node.kind == NodeKind::ApiOperation => {
                    directory.documented_by_path.add(key, vertex);
                    directory.documented.push(vertex)
                }
                (Some(key @ Key::Http { .. }), Some(provider)) => {
                    // A library's route is also found at each service that serves it.
                    let place = system.place_of(node).map(|place| &system.places[place]);
                    let servers =
                        place.filter(|it| it.services.is_empty()).into_iter().flat_map(|it| &it.servers);
                    for provider in
                        servers.map(|&it| directory.provider(it)).chain([provider]).collect::<BTreeSet<_>>()
                    {
                        if endpoint.shape.as_ref().is_some_and(Shape::has_literal) {
                            directory.by_path.add(key, provider);
                        }
                        directory.routes.entry(provider).or_default().push(vertex);
                    }
                }
                (Some(Key::Rpc { method, .. }), _) => {
                    directory.rpcs.entry(plain(method)).or_default().push(vertex)
                }
                _ => {}
            }
        }
        for (at, service) in system.services.iter().enumerate() {
            let unit = service.place.map(|place| &system.places[place].unit);
            let in_code = unit.into_iter().flat_map(|unit| unit.hosts.iter().chain([&unit.name]));
            let names = in_code.chain(service.traced.iter().map(|it| &it.name.name)).map(String::as_str);
            let provider = directory.provider(at);
            for name in names.chain([service.name.as_str()]) {
                directory.by_name.entry(plain(name)).or_default().insert(provider);
                directory.by_essence.entry(essence(name)).or_default().insert(provider);
            }
        }
        directory.by_essence.remove("");
        directory
    }

    fn provider(&self, service: usize) -> Provider {
        self.system.services[service].place.map_or(Provider::Service(service), Provider::Place)
    }

    /// Empty for a host that is no known service; `None` for one that could be any.
    fn providers_at(&self, host: &str) -> Option<BTreeSet<Provider>> {
        let host = host.to_ascii_lowercase();
        if LOCAL_HOSTS.contains(&host.as_str()) {
            return None;
        }
        let labels: Vec<_> = host.trim_end_matches('.').split('.').collect();
        let is_in_cluster = secrets::is_in_cluster(&host);
        let short = || self.by_name.get(&plain(labels[0])).filter(|_| is_in_cluster);
        let loose =
            || self.by_essence.get(&essence(labels[0])).filter(|_| is_in_cluster || labels.len() == 1);
        Some(self.by_name.get(&plain(&host)).or_else(short).or_else(loose).cloned().unwrap_or_default())
    }

    pub fn service_at(&self, host: &str) -> Option<usize> {
        match self.providers_at(host)?.into_iter().collect::<Vec<_>>()[..] {
            [Provider::Service(service)] => Some(service),
            [Provider::Place(place)] => self.system.places[place].services.first().copied(),
            _ => None,
        }
    }

    pub fn answer(&self, need: &Need, place: Option<usize>, users: &[usize]) -> Answer {
        match &need.key {
            Key::Http { method, path } => {
                let asked = Shape::parse(path);
                let direct = self.answer_http(need, method, &asked, place, users);
                let mut answer = self.through_proxies(need, (method, path), place, users, direct);
                let is_outside =
                    need.host.as_ref().and_then(|it| self.providers_at(it)).is_some_and(|it| it.is_empty());
                if !is_outside && answer.rivals.is_empty() && asked.has_literal() {
                    let documented = match masked_words(&asked) {
                        Some(_) => self.documented.clone(),
                        None => Vec::from_iter(self.documented_by_path.for_path(&asked)),
                    };
                    answer.targets.extend(self.fitting(&documented, method, &asked, false));
                }
                answer
            }
            Key::Rpc { service, method } => self.answer_rpc(service, method),
            _ => Answer::default(),
        }
    }

    /// Every copy of a server answers, but servers of like-named services in different packages are rivals.
    fn answer_rpc(&self, service: &str, method: &str) -> Answer {
        let name_of = |vertex: &Vertex| match &self.system.endpoints[vertex].key {
            Some(Key::Rpc { service, method }) => (service.as_str(), method.as_str()),
            _ => ("", ""),
        };
        let namesakes = self.rpcs.get(&plain(method)).into_iter().flatten().copied();
        let fitting: Vec<_> =
            namesakes.filter(|vertex| same_rpc((service, method), name_of(vertex))).collect();
        let packages: BTreeSet<_> =
            fitting.iter().map(|it| name_of(it).0).filter(|name| name.contains('.')).collect();
        if packages.len() > 1 {
            return Answer { rivals: fitting, ..Answer::default() };
        }
        // A proxy in traces serves the RPC too, but it is the code that a change can break.
        let in_code: Vec<_> =
            fitting.iter().copied().filter(|it| self.system.endpoints[it].in_code).collect();
        Answer { targets: if in_code.is_empty() { fitting } else { in_code }, ..Answer::default() }
    }

    fn answer_http(
        &self,
        need: &Need,
        method: &str,
        asked: &Shape,
        place: Option<usize>,
        users: &[usize],
    ) -> Answer {
        let certain = self.addressed(need.host.as_deref(), &need.hints, place, users);
        let start_is_unknown = need.host.is_none() && !need.hints.is_empty();
        let among = |providers: &mut dyn Iterator<Item = Provider>, is_named: bool| {
            let providers: Vec<_> = providers.collect();
            let search = |with_prefix| self.search(&providers, method, asked, is_named, with_prefix);
            search(false).or_else(|| start_is_unknown.then(|| search(true)).flatten())
        };
        if let Some(providers) = certain {
            let answer = among(&mut providers.iter().copied(), true);
            let is_gateway =
                !providers.is_empty() && providers.iter().all(|it| !self.routes.contains_key(it));
            if answer.is_some() || !is_gateway {
                return answer.unwrap_or_default();
            }
        }
        let mut hinted = self.hinted(&need.hints).into_iter();
        // A page calls its own server by a bare path, and a test calls its own by any.
        let is_own = (need.host.is_none() && need.hints.is_empty()) || users.is_empty();
        among(&mut hinted, true)
            .or_else(|| {
                among(&mut place.filter(|_| is_own).map(Provider::Place).into_iter(), users.is_empty())
            })
            .or_else(|| among(&mut self.serving(asked).into_iter(), false))
            .unwrap_or_default()
    }

    /// The providers that a path alone may lead to.
    pub(super) fn serving(&self, asked: &Shape) -> BTreeSet<Provider> {
        masked_words(asked)
            .map_or_else(|| self.by_path.for_path(asked), |_| self.routes.keys().copied().collect())
    }

    /// The providers at the host that is written, or that a variable or setting holds. `None` if that could be any.
    pub(super) fn addressed(
        &self,
        host: Option<&str>,
        hints: &[String],
        place: Option<usize>,
        users: &[usize],
    ) -> Option<BTreeSet<Provider>> {
        // A variable may point at a gateway or a host that we cannot see, so only a public name rules a link out.
        let at = |host: &str| {
            self.providers_at(host).filter(|providers| !providers.is_empty() || host.contains('.'))
        };
        let units = place.iter().chain(users).map(|&place| &self.system.places[place].unit);
        let variables =
            units.flat_map(|unit| &unit.addresses).filter(|(variable, _)| hints.contains(variable));
        let set =
            || hints.iter().filter_map(|hint| at(hint.strip_prefix("//")?)).reduce(|all, more| &all | &more);
        let configured =
            variables.filter_map(|(_, host)| at(host)).reduce(|all, more| &all | &more).or_else(set);
        match host.map(|host| self.providers_at(host)) {
            None => configured,
            // What is written may be only the default.
            Some(written) if written.as_ref().is_none_or(BTreeSet::is_empty) => {
                configured.filter(|it| !it.is_empty()).or(written)
            }
            Some(written) => written,
        }
    }

    /// The providers that the names of some variables suggest.
    pub(super) fn hinted(&self, hints: &[String]) -> BTreeSet<Provider> {
        hints.iter().filter_map(|hint| self.by_essence.get(&essence(hint))).flatten().copied().collect()
    }

    /// Unless the providers were named, only a telling path, in code, counts.
    pub(super) fn search(
        &self,
        providers: &[Provider],
        method: &str,
        asked: &Shape,
        is_named: bool,
        with_prefix: bool,
    ) -> Option<Answer> {
        let is_telling = |vertex: &Vertex| {
            let endpoint = &self.system.endpoints[vertex];
            endpoint.in_code && endpoint.shape.as_ref().is_some_and(Shape::has_literal)
        };
        let providers: BTreeSet<_> = providers.iter().collect();
        let found = providers.into_iter().filter_map(|provider| {
            let routes = self.routes.get(provider)?.iter().copied();
            let routes: Vec<_> = routes.filter(|vertex| is_named || is_telling(vertex)).collect();
            Some(self.fitting(&routes, method, asked, with_prefix)).filter(|routes| !routes.is_empty())
        });
        let mut found: Vec<_> = found.collect();
        found.sort_unstable();
        found.dedup();
        let shape = |vertex: &Vertex| self.system.endpoints[vertex].shape.as_ref();
        let is_exact = |routes: &Vec<Vertex>| !routes.iter().filter_map(shape).all(Shape::is_catch_all);
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        let targets = found.concat();
        let first = shape(targets.first()?);
        // Under an unknown prefix, `/v1/cart` and `/v2/cart` of one service are rivals too.
        let is_settled = found.len() == 1 && (!with_prefix || targets.iter().all(|it| shape(it) == first));
        Some(if is_settled {
            Answer { targets, ..Answer::default() }
        } else {
            Answer { rivals: targets, ..Answer::default() }
        })
    }

    fn fitting(&self, routes: &[Vertex], method: &str, asked: &Shape, with_prefix: bool) -> Vec<Vertex> {
        let masked_words = masked_words(asked);
        best(routes.iter().filter_map(|vertex| {
            let endpoint = &self.system.endpoints[vertex];
            let (own_method, shape) = endpoint.route()?;
            let masked = match (&masked_words, &endpoint.key) {
                (Some(words), Some(Key::Http { path, .. })) => {
                    Some(Shape::parse(&secrets::masked_like(path, words)))
                }
                _ => None,
            };
            let shape = masked.as_ref().unwrap_or(shape);
            let fit = match with_prefix {
                true => shape.tails().filter_map(|tail| tail.fit(own_method, method, asked)).max(),
                false => shape.fit(own_method, method, asked),
            };
            Some((fit?, *vertex))
        }))
    }

    /// Each route, with the OpenAPI operation in another repository that describes it.
    pub fn documented_routes(&self) -> Vec<(Vertex, Vertex)> {
        let mut pairs = Vec::new();
        for operation in &self.documented {
            let Some((method, shape)) = self.system.endpoints[operation].route() else { continue };
            let providers = Vec::from_iter(self.by_path.for_path(shape));
            let routes = self.search(&providers, method, shape, false, false).unwrap_or_default().targets;
            let is_same = |route: &Vertex| self.system.endpoints[route].shape.as_ref() == Some(shape);
            pairs.extend(routes.into_iter().filter(is_same).map(|route| (route, *operation)));
        }
        pairs
    }
}

/// The words of a request in which some are [masked](secrets). No shortlist knows those.
fn masked_words(asked: &Shape) -> Option<String> {
    Some(asked.words().collect::<Vec<_>>().join("/")).filter(|words| secrets::has_masks(words))
}
