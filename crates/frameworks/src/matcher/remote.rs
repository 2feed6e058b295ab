//! Acts on the rules that join one service to another.

mod bases;
mod buses;
mod gateways;
mod generated;
mod jobs;
mod message_types;
mod offered;
mod operations;
mod reading;
mod registries;
mod streams;
mod tasks;
mod unknown;

use blastline_model::graph::Position;
use blastline_model::{Key, NodeKind};
use blastline_resolve::program::Def;

pub(super) use self::offered::Member;
use super::calls::Call;
use super::{Endpoint, Matcher};
use crate::flow::Tracer;
use crate::format::actions::remote::RemoteAction;
use crate::format::actions::work::WorkAction;
use crate::format::{Conventions, Model, Rule};

/// What can be settled only once every file has been seen.
#[derive(Default)]
pub(super) struct Remote<'a> {
    pub requests: Vec<super::clients::Request<'a>>,
    /// The files that hold the operations of a generated client.
    pub generated: Vec<u32>,
    bases: Vec<bases::Base<'a>>,
    buses: Vec<buses::Bus<'a>>,
    operations: operations::Operations<'a>,
    registries: Vec<registries::Use<'a>>,
    tasks: tasks::Tasks<'a>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_remote(&mut self, call: &Call, model: &'a Model, action: &'a RemoteAction) {
        match action {
            RemoteAction::Request { method, url } => self.request(call, model, method, url),
            RemoteAction::ClientFor { client, base_url } => self.give_base(call, model, client, base_url),
            RemoteAction::Publish { .. } => self.publish(call, action),
            RemoteAction::Subscribe { .. } => self.subscribe(call, model, action),
            RemoteAction::Bind { .. } => self.bind_queue(call, action),
            RemoteAction::Deliver { handler } => self.deliver(call, model, handler.as_ref()),
            RemoteAction::RpcService { service, implementation } => {
                self.serve_described(call, model, service, implementation)
            }
            RemoteAction::RpcMethod { service, method } => {
                self.serve_method(call, service.as_ref(), method.as_ref())
            }
            // These are read from the requests and messages that use them.
            RemoteAction::Client { .. }
            | RemoteAction::DeclaredClient { .. }
            | RemoteAction::Destination { .. }
            | RemoteAction::RpcClient { .. } => {}
        }
    }

    pub(super) fn act_on_work(&mut self, call: &Call, model: &'a Model, action: &'a WorkAction) {
        match action {
            WorkAction::Task { .. } => self.declare_task(call, action),
            WorkAction::Worker { .. } => self.register_tasks(call, model, action),
            WorkAction::Enqueue { system, task, named_after } => {
                self.enqueue_task(call, system, task, *named_after)
            }
            WorkAction::TaskProxy { system } => self.enqueue_through(call, system),
            WorkAction::PublishType { system, message } => {
                self.publish_by_type(call, system, message.as_ref())
            }
            WorkAction::SubscribeType { system, message, handler } => {
                self.subscribe_by_type(call, model, system, message.as_ref(), handler.as_ref())
            }
            WorkAction::BoundFunction { system, consumes, produces } => {
                self.bind_function(call, system, consumes, produces)
            }
            WorkAction::Job { .. } => self.schedule_job(call, model, action),
        }
    }

    pub(super) fn act_on_worker_type(
        &mut self,
        class: Def,
        model: &'a Model,
        rule: &Rule,
        action: &'a WorkAction,
    ) {
        match action {
            WorkAction::SubscribeType { system, .. } => self.consumer_class(class, system, rule),
            WorkAction::Job { .. } => self.job_class(class, model),
            _ => {}
        }
    }

    /// Finds in one file what the models' conventions describe.
    pub(super) fn follow_conventions(&mut self, file: u32) {
        for (model, conventions) in self.conventions(file) {
            self.generated_operations(file, model, &conventions.generated_clients);
            self.unknown_clients(file, model, &conventions.request_words);
            self.registry_uses(file, model, &conventions.job_words);
            self.documents_in(file, model, &conventions.query_tags);
        }
    }

    pub(super) fn finish_remote(&mut self) {
        self.generated_at_build_time();
        self.finish_requests();
        self.finish_tasks();
        self.finish_buses();
        self.finish_registries();
        self.finish_messaging();
        self.finish_rpcs();
        self.finish_operations();
    }

    fn conventions(&self, file: u32) -> Vec<(&'a Model, &'a Conventions)> {
        let models = self.rules.models(self.program, file);
        models.filter_map(|model| Some((model, model.conventions.as_ref()?))).collect()
    }

    /// Starts a fresh tracer, so that what is found in a file does not depend on the files before it.
    pub(super) fn turn_to_file(&mut self, file: u32) {
        self.tracer = Tracer::new(self.program, self.tracer.usage, self.rules, file);
    }

    /// Adds an endpoint that is declared by its handlers, and returns it for what else there is to say.
    pub(super) fn add_entry_point(
        &mut self,
        kind: NodeKind,
        key: Key,
        (file, at): (u32, Position),
        handlers: &[Def],
    ) -> &mut Endpoint {
        self.promote(handlers.iter().copied(), &key.to_string());
        let program = self.program;
        let is_test = program.source(file).code.is_test
            || handlers.first().is_some_and(|&it| it.file == file && program.is_test(it));
        let handlers = handlers.iter().map(|&def| def.into()).collect();
        let place = self.wiring.endpoints.len();
        self.wiring.endpoints.push(Endpoint {
            kind,
            key,
            file,
            at,
            holds_line: false,
            is_test,
            handlers,
            middleware: Vec::new(),
        });
        &mut self.wiring.endpoints[place]
    }
}
