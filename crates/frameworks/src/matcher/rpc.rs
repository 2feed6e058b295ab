//! RPC servers and clients.

use blastline_model::code::{Expr, Role, Traits};
use blastline_model::{EdgeKind, Key, NodeKind};
use blastline_resolve::contracts::looks_generated;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::calls::Call;
use super::remote::Member;
use super::stubs::{Service, service_in, spellings};
use super::{Matcher, Outbound};
use crate::flow::Point;
use crate::format::actions::remote::RemoteAction;
use crate::format::{Action, Arg, Model, Stubs};

#[derive(Default)]
pub(super) struct Served {
    /// Each service, with the members of one of its implementations.
    services: Vec<(Service, Vec<Member>)>,
    /// The contracts that a gateway serves, each with the call that says so.
    gateways: Vec<(At, Def)>,
}

fn described_client(action: &Action) -> Option<&Arg> {
    if let Action::Remote(RemoteAction::RpcClient { service }) = action { Some(service) } else { None }
}

impl<'a> Matcher<'_, 'a> {
    /// Finds the servers and clients in a file that use a model's generated code.
    pub(super) fn stubs(&mut self, file: u32, model: &'a Model) {
        let (program, source) = (self.program, self.program.source(file));
        let Some(stubs) = &model.stubs else { return };
        for (def, definition) in source.definitions(file) {
            for &base in &definition.bases {
                if let Some(service) = self.service_at(&def.at(base).into(), model, &stubs.bases, false) {
                    // A block that implements a service for a type holds all of that service's methods, and no others.
                    if definition.attached_to.is_some() {
                        let methods = source
                            .definitions(file)
                            .filter(|(_, it)| it.parent == Some(def.id) && it.kind.is_callable());
                        self.served.services.push((
                            service,
                            methods.map(|(def, it)| (it.name.to_string(), vec![def])).collect(),
                        ));
                    } else {
                        let subtypes = program.hierarchy.subtypes(def).iter();
                        for &class in [&def].into_iter().chain(subtypes) {
                            self.serve(model, service.clone(), &Value::object(class, Vec::new()));
                        }
                    }
                }
            }
        }
        let is_stub_name =
            |text: &str| stubs.clients.iter().any(|it| it != "{}" && service_in(it, text).is_some());
        let imports_stubs = source.code.imports.iter().any(|it| looks_generated(&it.specifier))
            || source.whole().texts.iter().any(|it| is_stub_name(it));
        let makers = model.rules.iter().filter(|it| described_client(&it.action).is_some());
        let has_clients = !stubs.clients.is_empty()
            || makers.flat_map(|it| it.selector.names()).any(|it| self.rules.has(program, file, &it.last));
        for (at, expression) in source.expressions(file) {
            let Some(name) = program
                .name_of(at)
                .filter(|_| expression.role != Role::Type && expression.role != Role::Plumbing)
            else {
                continue;
            };
            if matches!(expression.role, Role::Callee(_))
                && stubs.gateways.iter().any(|it| service_in(it, name).is_some())
                && let Some(service) = self.service_at(&at.into(), model, &stubs.gateways, false)
            {
                self.served.gateways.extend(service.declared.map(|it| (at, it)));
            }
            if let (Role::Callee(call), true) =
                (expression.role, stubs.registrars.iter().any(|it| service_in(it, name).is_some()))
            {
                self.register(at.to(call), model, stubs);
            } else if let Expr::Member { object, .. } = expression.form
                && has_clients
                && (imports_stubs || spellings(name, stubs).any(|it| program.contracts.has_rpc(it)))
                && !self.is_written_by_hand(at)
            {
                self.client_call(at, &at.to(object).into(), name, model, stubs);
            }
        }
    }

    /// Whether a member is a method or plain field of the repository's own, so that its receiver need not be traced.
    fn is_written_by_hand(&mut self, member: At) -> bool {
        let program = self.program;
        let is_called = matches!(program.expression(member).role, Role::Callee(_));
        let is_own = |def: Def| match program.def(def) {
            _ if program.source(def.file).is_stub => false,
            it if it.kind.is_callable() => !it.is(Traits::ABSTRACT),
            _ => !is_called,
        };
        let meanings = self.tracer.evaluator.meanings(member);
        !meanings.is_empty() && meanings.iter().all(|it| it.def().is_some_and(is_own))
    }

    fn register(&mut self, call: At, model: &'a Model, stubs: &Stubs) {
        let Some(call) = Call::at(self.program, call.into()) else { return };
        let Some(service) = self.service_at(&call.callee.into(), model, &stubs.registrars, false) else {
            return;
        };
        for argument in call.arguments(self.program).collect::<Vec<_>>() {
            self.implementations(&argument)
                .iter()
                .for_each(|implementation| self.serve(model, service.clone(), implementation));
        }
    }

    pub(super) fn serve_described(
        &mut self,
        call: &Call,
        model: &'a Model,
        service: &Arg,
        implementation: &Arg,
    ) {
        let Some(stubs) = &model.stubs else { return };
        let Some(service) = self
            .pick(call, service)
            .iter()
            .find_map(|it| self.service_at(it, model, &stubs.descriptors, true))
        else {
            return;
        };
        for point in self.pick(call, implementation) {
            self.implementations(&point)
                .iter()
                .for_each(|implementation| self.serve(model, service.clone(), implementation));
        }
    }

    pub(super) fn serve_method(&mut self, call: &Call, service: Option<&'a Arg>, method: Option<&'a Arg>) {
        let (program, Some(def)) = (self.program, call.decorates(self.program)) else { return };
        let class = program.owner(def).map_or("", |class| &program.def(class).name);
        let mut given = |arg: Option<&Arg>, default: &str| {
            self.texts(call, arg).into_iter().next().map_or(default.to_owned(), |it| it.text)
        };
        let (service, method) = (given(service, class), given(method, &program.def(def).name));
        let service = self.contract(&service, &[], def.file).unwrap_or(Service {
            name: service,
            methods: None,
            declared: None,
        });
        self.served.services.push((service, vec![(method, vec![def])]));
    }

    fn serve(&mut self, model: &'a Model, service: Service, implementation: &Value<'a>) {
        let mut members = self.members_served(model, implementation);
        if service.methods.is_none() && matches!(implementation, Value::Object(_)) {
            members.retain(|(_, methods)| methods.iter().all(|&it| self.may_be_rpc(it)));
        }
        self.served.services.push((service, members));
    }

    /// Without a contract to ask: an RPC takes a request, and is not its own file's helper.
    fn may_be_rpc(&self, method: Def) -> bool {
        !self.program.def(method).parameters.is_empty()
            && self.tracer.usage.callers(method).iter().all(|call| call.file != method.file)
    }

    pub(super) fn finish_rpcs(&mut self) {
        let Served { services: mut served, gateways } = std::mem::take(&mut self.served);
        // A service whose RPCs are not known takes only the methods that no known one claims.
        served.sort_by_key(|(service, _)| service.methods.is_none());
        let mut claimed: Vec<(Def, Key, bool)> = Vec::new();
        let mut implemented = Vec::new();
        for (service, members) in served {
            let mut done = Vec::new();
            for (name, handlers) in members {
                let (Some(method), Some(&first)) = (service.method(&name), handlers.first()) else {
                    continue;
                };
                let (is_known, key) =
                    (service.methods.is_some(), Key::Rpc { service: service.name.clone(), method });
                if done.contains(&key)
                    || claimed.iter().any(|it| it.0 == first && (it.1 == key || it.2 && !is_known))
                {
                    continue;
                }
                self.promote(handlers.iter().copied(), &name);
                let at = self.program.def(first).extent.name;
                for &handler in handlers.iter().filter(|_| service.name.contains('.') || is_known) {
                    let need = Key::Contract { name: key.to_string() }.into();
                    self.wiring.outbound.push(Outbound {
                        from: handler.into(),
                        at,
                        kind: EdgeKind::References,
                        need,
                    });
                }
                claimed.push((first, key.clone(), is_known));
                done.push(key.clone());
                implemented.push((key.to_string(), handlers.clone()));
                self.add_entry_point(NodeKind::Rpc, key, (first.file, at), &handlers);
            }
        }
        gateways.into_iter().for_each(|(at, service)| self.serve_bindings(at, service, &implemented));
    }

    /// The service of a client that a library makes from its description.
    fn described_service(&mut self, client: &Point, model: &Model, stubs: &Stubs) -> Option<Service> {
        let (program, mut sources) = (self.program, Vec::new());
        if model.rules.iter().any(|it| described_client(&it.action).is_some()) {
            sources = self.tracer.sources(client);
        }
        sources.into_iter().filter_map(|it| Call::at(program, it)).find_map(|maker| {
            let service = self.action(&maker, described_client)?;
            self.pick(&maker, service)
                .iter()
                .find_map(|it| self.service_at(it, model, &stubs.descriptors, true))
        })
    }

    fn client_call(&mut self, at: At, client: &Point, name: &str, model: &Model, stubs: &Stubs) {
        let described = self.described_service(client, model, stubs);
        let is_described = described.is_some();
        let named =
            || (!stubs.clients.is_empty()).then(|| self.service_at(client, model, &stubs.clients, true))?;
        let Some(service) = described.or_else(named) else { return };
        let is_called = matches!(self.program.expression(at).role, Role::Callee(_));
        let method = spellings(name, stubs)
            .find_map(|it| service.method(it))
            .filter(|_| is_called || service.methods.is_some());
        // Without its contract, only a method straight on the client can be told from a result's.
        let is_direct = is_described || service.methods.is_some() || self.is_client(client, stubs);
        if let Some(method) = method.filter(|_| is_direct) {
            let key = Key::Rpc { service: service.name, method };
            self.leave(at, EdgeKind::References, Key::Contract { name: key.to_string() }.into());
            self.leave(at, EdgeKind::Requests, key.into());
        }
    }
}
