//! The tests that may ask for a reached endpoint, although no edge says so.

use blastline_model::graph::{EdgeFlags, GapCause};
use blastline_model::stored::{Reach, StoredNode, Vertex};
use blastline_model::testing::{Loading, OpenRequest};
use blastline_model::{EdgeKind, NodeKind};

use super::{SelectionStep, Touch, Walk};
use crate::WideningKind;
use crate::atlas::{path_of, repo_of};

impl<'a> Walk<'a> {
    /// The functions that name a handler or some middleware to add it to routes.
    pub(super) fn registrars(&self, handler: Vertex) -> Vec<Vertex> {
        let (graph, hops) = (self.graph, self.graph.hops(handler));
        let routes = hops.iter().filter(|it| it.is(EdgeKind::HandlesRoute)).filter_map(|hop| {
            let route = graph.node(hop.to).filter(|it| it.kind == NodeKind::Route && !it.is_test())?;
            Some((route, hop.flags.contains(EdgeFlags::MIDDLEWARE)))
        });
        let routes: Vec<_> = routes.collect();
        let adds_it = |user: &&StoredNode| {
            let holds = |it: &StoredNode| {
                it.file == user.file && (user.first_line..=user.last_line).contains(&it.line)
            };
            user.kind.is_callable() && !user.is_test() && routes.iter().any(|&(it, wraps)| wraps || holds(it))
        };
        let users = hops.iter().filter(|it| it.is(EdgeKind::References)).filter_map(|it| graph.node(it.to));
        users.filter(adds_it).map(|it| it.vertex).collect()
    }

    /// Whether a step only sets routes up for a test file whose own requests say which of them it runs.
    pub(super) fn asks_for_itself(&self, at: usize, file: Vertex) -> bool {
        self.steps[at].only_registers && self.atlas.loaders.plain_clients.contains(&file)
    }

    pub(super) fn doubt_requests(
        &mut self,
        at: usize,
        handler: &'a StoredNode,
        endpoint: &'a StoredNode,
        is_middleware: bool,
    ) {
        let graph = self.graph;
        let Some(file) = graph.file_of(endpoint).filter(|_| !self.round.is_remote) else { return };
        let is_route = endpoint.kind == NodeKind::Route;
        let mut found = if is_route || endpoint.kind == NodeKind::Rpc {
            self.open_askers(endpoint, is_middleware)
        } else {
            Vec::new()
        };

        // A test that waits for a job's hour holds the object whose method the job runs.
        let is_job = endpoint.kind == NodeKind::Job;
        found.extend(
            graph.owner(handler).filter(|it| is_job && it.kind.is_type()).map(|it| (it, Touch::Values)),
        );

        // Where a function registers the handler, tests get here through that function.
        let is_registered = is_job
            || graph.hops(handler.vertex).iter().any(|hop| {
                hop.is(EdgeKind::References)
                    && hop.gate != Reach::Never
                    && graph
                        .node(hop.to)
                        .is_some_and(|it| it.kind.is_callable() && it.is_test() == endpoint.is_test())
            });
        let key = match (is_registered, is_route) {
            (true, _) => "registered",
            (_, true) => "route",
            _ => "",
        };
        if self.round.doubted.insert((WideningKind::Endpoint, file.vertex, key)) {
            let loaders = &self.atlas.loaders;
            let dependents = loaders.dependents(endpoint);
            for (file, gap) in graph.gaps.iter().filter(|(_, gap)| gap.cause != GapCause::Unread) {
                let file = graph.node(*file).filter(|it| it.is_test() && dependents.hold(it));
                found.extend(file.map(|file| (graph.holder(file, gap.line).unwrap_or(file), Touch::Used)));
            }
            let files = match graph.testing(handler).map(|it| it.loading) {
                _ if is_registered => Vec::new(),
                // A request shows by its URL, its route's name or its client. That leaves the tests which
                // import the route and show none of these.
                Some(Loading::Files) if is_route => self.test_files_loading(file, false),
                // A test that loads none of the program may start it, and reach it by any client.
                Some(Loading::Files) => {
                    let apart = loaders.black_boxes.iter().filter_map(|&it| graph.node(it));
                    let apart =
                        apart.filter(|it| dependents.hold(it) && graph.family(it) == graph.family(file));
                    apart.chain(self.test_files_loading(file, false)).collect()
                }
                Some(Loading::Nothing) if !is_route => self.test_files_loading(file, true),
                _ => Vec::new(),
            };
            let files =
                files.into_iter().filter(|it| !is_route || !loaders.plain_clients.contains(&it.vertex));
            found.extend(files.map(|it| (it, Touch::Run)));
        }
        if found.is_empty() {
            return;
        }
        let widening =
            self.doubt(Some(at), WideningKind::Endpoint, (path_of(endpoint), Some(endpoint.line)), || {
                format!("tests may request `{}` in ways that were not understood", endpoint.name)
            });
        for (node, touch) in found {
            let step = SelectionStep { widening, ..self.after(at, node.vertex, touch) };
            self.requests.push(step);
            self.queue(step);
        }
    }

    /// The code of the open requests that may be for a route, and that this round has not yet followed.
    fn open_askers(&mut self, route: &StoredNode, is_middleware: bool) -> Vec<(&'a StoredNode, Touch)> {
        let (graph, repo) = (self.graph, repo_of(route));
        let number = OpenRequest::number_of(&route.name);
        let may_be_for_it = |it: &OpenRequest| {
            it.among.as_ref().is_none_or(|it| it.contains(&number) || is_middleware && it.is_empty())
        };
        let (mut found, mut dependents) = (Vec::new(), None);
        for (place, request) in
            graph.notes.get(&repo).into_iter().flat_map(|it| &it.open_requests).enumerate()
        {
            if !may_be_for_it(request) || !self.round.opened.insert((repo, route.unit.clone(), place)) {
                continue;
            }
            let dependents = dependents.get_or_insert_with(|| self.atlas.loaders.dependents(route));
            for (path, lines) in &request.askers {
                // A unit with no routes of its own, as a suite of end-to-end tests is, asks for those of others.
                let may_ask =
                    |it: &&StoredNode| dependents.hold(it) || !self.atlas.loaders.builds_on_routes(it);
                let Some(file) = graph.file(repo, path).filter(may_ask) else { continue };
                found.extend(
                    lines.iter().map(|&line| (graph.holder(file, line).unwrap_or(file), Touch::Used)),
                );
            }
        }
        found
    }
}
