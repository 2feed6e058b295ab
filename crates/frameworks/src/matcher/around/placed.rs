//! Where each route stands among its routers, which a finished endpoint no longer says.

use blastline_model::graph::Position;
use blastline_resolve::program::{At, Def};
use blastline_resolve::seats::Seat;
use rustc_hash::FxHashMap;

use super::cover::Cover;
use crate::format::Model;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::{Middleware, RouterId};

const MAX_ROUTERS: usize = 64;

/// By the file and the position that their endpoints have.
pub(super) type Placed = FxHashMap<(u32, Position), Vec<Placement>>;

#[derive(Clone)]
pub(super) struct Placement {
    /// The call that adds the route.
    pub call: At,
    /// Without the prefixes of its routers and its service.
    pub path: String,
    /// The class through which it is served.
    pub class: Option<Def>,
    /// Its router and those that it is mounted on, each with the call by which it entered.
    pub routers: Vec<(RouterId, At)>,
}

/// What a call is made on.
pub(super) enum Receiver {
    /// The route that this call adds.
    Route(At),
    Routers(Vec<RouterId>),
}

impl<'a> Matcher<'_, 'a> {
    /// Must run before the routes are finished.
    pub(in crate::matcher) fn place_routes(&mut self) {
        for route in &self.routers.routes {
            let (mut routers, mut next) = (vec![(route.router, route.call)], 0);
            while let Some(&(id, _)) = routers.get(next).filter(|_| next < MAX_ROUTERS) {
                next += 1;
                for mount in self.routers.all.get(&id).into_iter().flat_map(|it| &it.mounts) {
                    if !routers.contains(&(mount.parent, mount.at)) {
                        routers.push((mount.parent, mount.at));
                    }
                }
            }
            let placement =
                Placement { call: route.call, path: route.path.clone(), class: route.class, routers };
            self.around.placed.entry(route.place).or_default().push(placement);
        }
    }

    /// With `may_be_route`, a route earlier in the call's chain is its receiver.
    pub(super) fn receiver_of(&mut self, call: &Call, model: &'a Model, may_be_route: bool) -> Receiver {
        match call.earlier(self.program).find(|link| may_be_route && self.is_route(link)) {
            Some(route) => Receiver::Route(route.point.at),
            None => Receiver::Routers(self.receivers(call, model)),
        }
    }

    /// Makes a layer cover the routes that a call adds, mounts or gives middleware to, if the code at `at` is
    /// one of that call's arguments. False if it is not.
    pub(super) fn cover_as_argument(&self, at: At, layer: usize, cover: &mut Cover<'a>) -> bool {
        let Seat::In(call) = self.program.seat(at) else { return false };
        if !Call::at(self.program, at.to(call).into())
            .is_some_and(|it| it.decorates(self.program).is_none() && self.may_match(&it))
        {
            return false;
        }
        let mut is_argument = false;
        for view in &mut cover.views {
            if view.placements.iter().any(|it| self.calls_around(it).contains(&at.to(call))) {
                view.layers.push(layer);
                is_argument = true;
            }
        }
        is_argument
    }

    /// The calls that add a route, mount its routers, and give those the middleware that runs for it.
    pub(super) fn calls_around(&self, placement: &Placement) -> Vec<At> {
        let mut calls = Vec::new();
        for &(router, entered) in &placement.routers {
            let middleware = self.routers.all.get(&router).into_iter().flat_map(|it| &it.middleware);
            let runs = |it: &&Middleware| self.runs_for(it, entered, &placement.path);
            calls.extend(middleware.filter(runs).map(|it| it.at).chain([entered]));
        }
        calls
    }

    /// With `before`, the route must have entered the router by then.
    pub(super) fn is_on(&self, placement: &Placement, receiver: &Receiver, before: Option<At>) -> bool {
        let is_in_order = |entered: At| before.is_none_or(|at| self.may_precede(entered, at));
        match receiver {
            Receiver::Route(call) => placement.call == *call,
            Receiver::Routers(all) => {
                placement.routers.iter().any(|&(id, entered)| all.contains(&id) && is_in_order(entered))
            }
        }
    }
}
