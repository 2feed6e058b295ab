//! Operations that are called by name, and functions that a platform serves.

mod documents;
mod procedures;
mod queries;
mod resolvers;

use blastline_model::graph::GapCause;
use blastline_model::names::squeezed;
use blastline_model::{ANY_METHOD, EdgeKind, Key, NodeKind};
use blastline_resolve::program::{At, Def};

use crate::flow::HOLE;
use crate::format::actions::operations::OperationAction;
use crate::format::{Arg, Model, Rule};
use crate::matcher::calls::Call;
use crate::matcher::classes::public_methods;
use crate::matcher::{Matcher, paths};

#[derive(Default)]
pub(super) struct Operations<'a> {
    /// The services and names of those that a type's methods serve.
    of_types: Vec<(&'a str, &'a str)>,
    /// Calls whose service is known only by how its name ends.
    loose_calls: Vec<(At, &'a str, String)>,
    procedures: procedures::Procedures<'a>,
    resolvers: Vec<resolvers::Resolver>,
    documents: Vec<(At, documents::Document)>,
}

fn rpc(service: &str, method: &str) -> Key {
    Key::Rpc { service: service.to_owned(), method: method.to_owned() }
}

impl<'a> Matcher<'_, 'a> {
    pub(in crate::matcher) fn act_on_operations(
        &mut self,
        call: &Call,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a OperationAction,
    ) {
        match action {
            OperationAction::Operation { service, name, handler } => {
                let service = service.as_ref().unwrap_or(&model.name);
                self.serve_named(call, model, service, name.as_ref(), handler.as_ref())
            }
            OperationAction::Invoke { service, name } => self.invoke_named(call, service, name),
            OperationAction::HttpFunction { .. } => self.serve_function(call, model, action),
            OperationAction::Procedure { .. }
            | OperationAction::ProcedureGroup { .. }
            | OperationAction::ProcedureClient {}
            | OperationAction::ProcedureRoutes { .. } => self.note_procedures(call, model, action),
            OperationAction::ProcedureServer {} => {
                self.remote.operations.procedures.servers.push((call.point.at, rule))
            }
            OperationAction::Resolver { .. } => self.resolve_field(call, model, action),
            OperationAction::ResolverClass { .. } => self.resolve_by_classes(call, action),
            OperationAction::ResolverTable { .. } => self.resolve_by_table(call, model, rule, action),
            // It is read from the resolvers that use it.
            OperationAction::ResolverType { .. } => {}
        }
    }

    pub(in crate::matcher) fn act_on_operation_type(&mut self, class: Def, action: &'a OperationAction) {
        let program = self.program;
        match action {
            OperationAction::Operation { service, .. } => {
                let service = service.as_deref().unwrap_or(program.def(class).name.as_str());
                for method in public_methods(program, class) {
                    let name = program.def(method).name.as_str();
                    self.remote.operations.of_types.push((service, name));
                    self.add_entry_point(
                        NodeKind::Rpc,
                        rpc(service, name),
                        program.place_of(method),
                        &[method],
                    );
                }
            }
            OperationAction::ResolverClass { of_type, members, .. } => {
                self.resolve_by_class(class, of_type.clone(), members)
            }
            _ => {}
        }
    }

    pub(super) fn finish_operations(&mut self) {
        let Operations { of_types, loose_calls, procedures, resolvers, documents } =
            std::mem::take(&mut self.remote.operations);
        for (at, pattern, name) in loose_calls {
            let own = of_types.iter().filter(|it| squeezed(it.1) == squeezed(&name));
            let mut keys: Vec<_> = own.map(|it| rpc(it.0, it.1)).collect();
            keys.extend(keys.is_empty().then(|| rpc(pattern, &name)));
            keys.into_iter().for_each(|key| self.leave(at, EdgeKind::Requests, key.into()));
        }
        self.finish_procedures(procedures);
        self.finish_queries(resolvers, documents);
    }

    fn serve_named(
        &mut self,
        call: &Call,
        model: &'a Model,
        service: &str,
        name: Option<&Arg>,
        handler: Option<&Arg>,
    ) {
        let program = self.program;
        for call in self.instances_for(call, &[name]) {
            let (at, points, decorated) =
                (call.outermost(), self.pick(&call, handler), call.decorates(program));
            let handlers: Vec<_> = self.handlers(&points, model).all().chain(decorated).collect();
            if handlers.is_empty() || decorated.is_some_and(|it| program.def(it).kind.is_type()) {
                continue;
            }
            let mut names: Vec<_> = self.texts(&call, name).into_iter().map(|it| it.text).collect();
            names.extend(decorated.filter(|_| names.is_empty()).map(|it| program.def(it).name.to_string()));
            for name in names {
                if name.contains(HOLE) {
                    self.gap(at, GapCause::Route, &format!("an operation's name ({service})"));
                    continue;
                }
                let (key, place) = (rpc(service, name.trim_start_matches('/')), program.place(at));
                self.add_entry_point(NodeKind::Rpc, key, place, &handlers).holds_line = decorated.is_none();
            }
        }
    }

    fn invoke_named(&mut self, call: &Call, service: &'a str, name: &Arg) {
        for call in self.instances_for(call, &[Some(name)]) {
            let at = call.outermost();
            for name in self.texts(&call, name).into_iter().map(|it| it.text) {
                if name.contains(HOLE) {
                    self.gap(at, GapCause::Request, &format!("an operation's name ({service})"));
                } else if service.starts_with('*') {
                    self.remote.operations.loose_calls.push((at, service, name));
                } else {
                    self.leave(at, EdgeKind::Requests, rpc(service, name.trim_start_matches('/')).into());
                }
            }
        }
    }

    fn serve_function(&mut self, call: &Call, model: &'a Model, action: &'a OperationAction) {
        let OperationAction::HttpFunction { prefix, method, path, name, handler } = action else { return };
        let (program, at, points) = (self.program, call.point.at, self.pick(call, handler));
        let decorated = call.annotated(program);
        let handlers: Vec<_> = self.handlers(&points, model).all().chain(decorated).collect();
        let mut given = self.known_text(call, path.as_ref());
        // The name may stand in another annotation of the function's, which the same model selects.
        let namers = decorated.map_or_else(|| vec![call.clone()], |it| self.decorators(it));
        for namer in namers {
            if given.is_none() && self.matches(&namer).iter().any(|it| it.0.id == model.id) {
                given = self.known_text(&namer, name.as_ref());
            }
        }
        let holder =
            decorated.or(program.around(at).next().filter(|&it| !program.def(it).kind.is_callable()));
        let Some(path) = given.or(holder.map(|it| program.def(it).name.to_string())) else {
            return self.gap(at, GapCause::Route, &format!("a function's path ({})", model.name));
        };
        let path = paths::join(prefix, &paths::template(&path));
        let mut methods = method.as_ref().map(|it| self.verbs(call, it)).unwrap_or_default();
        methods.extend(methods.is_empty().then(|| ANY_METHOD.to_owned()));
        for method in methods.into_iter().filter(|_| !handlers.is_empty()) {
            let (key, place) = (Key::Http { method, path: path.clone() }, program.place(at));
            self.add_entry_point(NodeKind::Route, key, place, &handlers).holds_line = decorated.is_none();
        }
    }
}
