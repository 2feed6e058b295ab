//! The endpoints that a layer covers when it is attached to nothing: a service's or a router's, less those
//! that its registration rules out.

use blastline_model::code::{BindingId, BindingKind, Expr};
use blastline_model::{Key, NodeKind};
use blastline_resolve::frameworks::Endpoint;
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::seats::Seat;

use super::Registration;
use super::cover::{Cover, View};
use super::wrappers::Sought;
use crate::flow::{HOLE, Point};
use crate::format::actions::around::{Around, Endpoints, Wraps};
use crate::format::{Arg, rewritten};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::wildcards::{may_fit_path, must_fit_path};
use crate::rulebook::Subject;

const MAX_CHAIN: usize = 200;

/// Each list that is empty rules nothing out.
#[derive(Default)]
struct Limits<'a> {
    paths: Vec<String>,
    except_paths: Vec<String>,
    /// A handler's class must fit one of the three.
    classes: Vec<Def>,
    type_names: Vec<&'a str>,
    packages: Vec<String>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn cover_endpoints(
        &mut self,
        it: &Registration<'a>,
        wraps: &'a Wraps,
        layer: usize,
        cover: &mut Cover<'a>,
    ) {
        let program = self.program;
        let covered: Vec<bool> = match (wraps.around, it.call()) {
            (Around::Receiver | Around::Earlier, Some(call)) => {
                let before = (wraps.around == Around::Earlier).then_some(it.at);
                let receiver = self.receiver_of(call, it.model, before.is_none());
                let is_on =
                    |view: &View| view.placements.iter().any(|one| self.is_on(one, &receiver, before));
                cover.views.iter().map(is_on).collect()
            }
            (Around::Arguments, Some(call)) => match self.served_beside(call, it, wraps, cover) {
                Some(covered) => covered,
                None => self.in_service(it, wraps, cover),
            },
            _ => self.in_service(it, wraps, cover),
        };
        let limits = it.call().map(|call| self.limits_of(call, it, wraps)).unwrap_or_default();
        let endpoints = std::mem::take(&mut self.wiring.endpoints);
        for ((endpoint, view), _) in endpoints.iter().zip(&mut cover.views).zip(covered).filter(|it| it.1) {
            let takes = |name: &String| {
                let types = view.handlers.iter().flat_map(|&def| program.parameter_types(def)).flatten();
                types.filter_map(|at| program.name_of(at)).any(|it| it == name)
            };
            let is_covered = wraps.handler_takes.as_ref().is_none_or(takes)
                && !wraps.handler_lacks.as_ref().is_some_and(takes)
                && limits.allow_path(endpoint, view)
                && self.allows_class(&limits, view)
                && !self.is_spared(view, wraps);
            view.layers.extend(is_covered.then_some(layer));
        }
        self.wiring.endpoints = endpoints;
    }

    fn in_service(&self, it: &Registration<'a>, wraps: &Wraps, cover: &Cover<'a>) -> Vec<bool> {
        let (program, units) = (self.program, self.units_running(it.at, &cover.services));
        let is_in = |endpoint: &Endpoint| {
            let source = program.source(endpoint.file);
            let is_of_kind = matches!(
                (wraps.endpoints, endpoint.kind),
                (Endpoints::Routes | Endpoints::RoutesAndRpcs, NodeKind::Route)
                    | (Endpoints::Rpcs | Endpoints::RoutesAndRpcs, NodeKind::Rpc)
            );
            is_of_kind
                && !self.is_test(it.at)
                && source.rules.family == program.rules(it.at.file).family
                && units.contains(source.unit_folder)
                && !cover.services.are_apart(it.at.file, endpoint.file)
        };
        self.wiring.endpoints.iter().map(is_in).collect()
    }

    /// The endpoints of the objects that are given together with a wrapper. `None` if no such object is seen.
    fn served_beside(
        &mut self,
        call: &Call,
        it: &Registration<'a>,
        wraps: &Wraps,
        cover: &Cover<'a>,
    ) -> Option<Vec<bool>> {
        let program = self.program;
        let outer = match program.seat(it.at) {
            Seat::In(whole) => Call::at(program, it.at.to(whole).into()),
            _ => None,
        };
        let calls: Vec<_> = std::iter::once(call.clone()).chain(outer).collect();
        let mut names = calls.iter().flat_map(|it| [Some(it.callee), receiver(program, it.callee)]).flatten();
        let is_client = |at: At| {
            program
                .name_of(at)
                .zip(wraps.client_suffix.as_ref())
                .is_some_and(|(name, end)| name.ends_with(end))
        };
        if names.any(is_client) || self.is_test(it.at) {
            return Some(Vec::new());
        }
        let mut given: Vec<_> = calls.iter().flat_map(|it| it.arguments(program)).collect();
        // The object may be inside the call that adapts it.
        let inner = given.iter().filter_map(|it| Call::at(program, it.clone()));
        let inner: Vec<_> = inner
            .flat_map(|it| it.arguments(program).chain(it.receiver(program)).collect::<Vec<_>>())
            .collect();
        given.extend(inner);
        let objects = self.wrappers_at(&given, Sought { model: it.model, members: &[] });
        let serves = |view: &View| view.classes.iter().any(|it| objects.contains(it));
        Some(cover.views.iter().map(serves).collect::<Vec<_>>()).filter(|it| it.contains(&true))
    }

    fn limits_of(&mut self, call: &Call, it: &Registration<'a>, wraps: &Wraps) -> Limits<'a> {
        let (program, mut limits) = (self.program, Limits::default());
        for (arg, patterns) in
            [(&wraps.paths, &mut limits.paths), (&wraps.except_paths, &mut limits.except_paths)]
        {
            let points = arg.as_ref().map(|arg| self.set_on(call, arg)).unwrap_or_default();
            let texts = self.texts_at(&points, None);
            patterns.extend(texts.iter().map(|text| rewritten(&text.text, &it.model.routing.rewrite)));
        }
        // What is not known may be anything.
        if limits.paths.iter().any(|it| it.contains(HOLE) || !it.starts_with(['/', '*'])) {
            limits.paths.clear();
        }
        for point in self.each_picked(call, wraps.classes.as_ref()) {
            let own = self.classes_meant_by(point.at);
            let outside = self.outsides(&point).into_iter().filter_map(|it| it.names.last().copied());
            limits.type_names.extend(outside.chain(own.iter().map(|&it| program.def(it).name.as_str())));
            limits.classes.extend(own);
        }
        for point in self.each_picked(call, wraps.in_packages.as_ref()) {
            match self.classes_meant_by(point.at).first() {
                Some(class) => limits.packages.push(program.source(class.file).code.package.to_string()),
                None => limits.packages.extend(self.texts_at(&[point], None).into_iter().map(|it| it.text)),
            }
        }
        if limits.packages.iter().any(|it| it.contains(HOLE)) {
            (limits.packages, limits.type_names) = Default::default();
        }
        limits
    }

    /// What `arg` picks, with each list taken apart.
    fn each_picked(&mut self, call: &Call, arg: Option<&Arg>) -> Vec<Point> {
        let picked = self.pick(call, arg);
        picked.iter().flat_map(|it| self.tracer.items_or_self(it)).collect()
    }

    /// What an annotation's `arg` picks. For a call, the arguments of every method of those names that is
    /// called in its chain, on its result, or on the builder that it is itself called on.
    fn set_on(&mut self, call: &Call, arg: &Arg) -> Vec<Point> {
        let (program, at) = (self.program, call.point.at);
        let function =
            program.around(at).next().filter(|_| call.decorates(program).is_none() && arg.place.is_none());
        let Some(function) = function else { return self.pick(call, arg) };
        let (own_links, own_root) = self.chain_of(at);
        let is_like_ours = |link: &At| {
            program.invocation(*link).is_some_and(|it| program.name_of(it.0) == program.name_of(call.callee))
        };
        let mut given = Vec::new();
        for other in self.expressions_in(function).into_iter().filter_map(|it| Call::at(program, it.into())) {
            if !program.name_of(other.callee).is_some_and(|name| arg.keys.iter().any(|key| key == name)) {
                continue;
            }
            let (links, root) = self.chain_of(other.point.at);
            let made = root.and_then(|it| program.binding(at.file, it).value);
            let made = made.map(|it| self.chain_of(at.to(it)).0).unwrap_or_default();
            let is_same_builder =
                root.is_some() && root == own_root && !links.iter().chain(&made).any(is_like_ours);
            if is_same_builder
                || own_links.contains(&other.point.at)
                || links.contains(&at)
                || made.contains(&at)
            {
                given.extend(other.arguments(program));
            }
        }
        given
    }

    /// The calls of the chain that ends at `at`, and the local that it starts from.
    fn chain_of(&self, at: At) -> (Vec<At>, Option<BindingId>) {
        let program = self.program;
        let before = |&at: &At| receiver(program, program.invocation(at)?.0);
        let links: Vec<_> = std::iter::successors(Some(at), before).take(MAX_CHAIN).collect();
        let root = links.last().and_then(|&it| match program.form(it) {
            Expr::Local(local) => match program.binding(at.file, local).kind {
                BindingKind::Update(first) => Some(first),
                _ => Some(local),
            },
            _ => None,
        });
        (links, root)
    }

    fn allows_class(&mut self, limits: &Limits<'a>, view: &View) -> bool {
        if limits.type_names.is_empty() && limits.packages.is_empty() {
            return true;
        }
        let (program, Some(&class)) = (self.program, view.classes.first()) else { return false };
        let name = Subject::Own(class, None).qualified(program);
        let is_under = |package: &String| name.strip_prefix(package).is_some_and(|it| it.starts_with('.'));
        let lineage = self.tracer.evaluator.lineage(class);
        let mut outside =
            lineage.iter().filter_map(Subject::type_of).filter(|it| matches!(it, Subject::Outside(_)));
        limits.packages.iter().any(is_under)
            || view.classes.iter().any(|it| limits.classes.contains(it))
            || outside.any(|it| limits.type_names.contains(&it.name(program)))
            || view.classes.iter().any(|&it| self.is_annotated_as(it, &limits.type_names))
    }

    pub(super) fn is_spared(&self, view: &View, wraps: &Wraps) -> bool {
        let mut defs = view.handlers.iter().chain(&view.classes);
        !wraps.unless.is_empty() && defs.any(|&it| self.is_annotated_as(it, &wraps.unless))
    }

    /// Whether one of a definition's decorators is spelled as one of `names`.
    pub(super) fn is_annotated_as(&self, def: Def, names: &[impl AsRef<str>]) -> bool {
        let decorators = self.decorators(def);
        let mut written = decorators.iter().filter_map(|it| self.program.name_of(it.callee));
        written.any(|it| names.iter().any(|name| name.as_ref() == it))
    }
}

impl Limits<'_> {
    /// Patterns may leave out the prefix under which the whole service is served.
    fn allow_path(&self, endpoint: &Endpoint, view: &View) -> bool {
        let Key::Http { path, .. } = &endpoint.key else { return true };
        let own =
            view.placements.iter().map(|it| &it.path).filter(|it| !it.is_empty() && path.ends_with(*it));
        let spellings: Vec<_> = own.chain([path]).collect();
        let any_fits = |patterns: &[String], fits: fn(&str, &str) -> bool| {
            patterns.iter().any(|pattern| spellings.iter().any(|path| fits(pattern, path)))
        };
        (self.paths.is_empty() || any_fits(&self.paths, may_fit_path))
            && !any_fits(&self.except_paths, must_fit_path)
    }
}
