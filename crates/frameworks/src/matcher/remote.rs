//! Acts on the rules that join one service to another.

use super::Matcher;
use super::calls::Call;
use crate::format::Model;
use crate::format::actions::remote::RemoteAction;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_remote(&mut self, call: &Call, model: &'a Model, action: &'a RemoteAction) {
        match action {
            RemoteAction::Request { method, url } => self.request(call, model, method, url),
            RemoteAction::Publish { system, topic, routing_key } => {
                self.publish(call, system, topic, routing_key.as_ref())
            }
            RemoteAction::Subscribe { system, topic, handler } => {
                self.subscribe(call, model, system, topic, handler.as_ref())
            }
            RemoteAction::Bind { .. } => self.bind_queue(call, action),
            RemoteAction::Deliver { handler } => self.deliver(call, model, handler.as_ref()),
            RemoteAction::Task { system, name, senders } => self.task(call, system, name.as_ref(), senders),
            RemoteAction::RpcService { service, implementation } => {
                self.serve_described(call, model, service, implementation)
            }
            RemoteAction::RpcMethod { service, method } => {
                self.serve_method(call, service.as_ref(), method.as_ref())
            }
            // These are read from the requests and messages that use them.
            RemoteAction::Client { .. }
            | RemoteAction::DeclaredClient { .. }
            | RemoteAction::Destination { .. } => {}
        }
    }
}
