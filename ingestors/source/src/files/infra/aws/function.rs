//! A cloud function: its handler in code, its variables, and the events that start it.

use blastline_model::declared::{Address, Resource, ResourceIndex, Role, Target};
use blastline_model::graph::Extent;
use blastline_model::{ANY_METHOD, EdgeKind, Key, NodeKind, paths};

use super::stack::{self, Stack};
use crate::files::document::Value;
use crate::files::infra::{beside, settings};

#[derive(Clone)]
pub(super) struct Function {
    pub index: ResourceIndex,
    pub name: String,
    handler: Option<Target>,
}

impl Stack<'_> {
    /// `code` is the folder that `handler` is relative to.
    pub fn add_function(
        &mut self,
        name: &str,
        extent: Extent,
        code: Option<&str>,
        handler: &Value,
    ) -> Function {
        let index = self.out.add(Resource::new(NodeKind::Workload, name, extent).at(self.address(name)));
        let folder = code.and_then(|code| beside(self.path, code));
        let is_local = folder.is_some();
        let folder = folder.unwrap_or_else(|| paths::folder(self.path).to_owned());
        let target = handler.text().map(|text| handler_target(folder, &self.expand(text)));
        if let Some(target) = &target {
            self.out.refer(index, EdgeKind::Deploys, target.clone(), handler.first_line).required = is_local;
        }
        Function { index, name: name.to_owned(), handler: target }
    }

    /// Settings that every function of the stack starts from.
    pub fn add_defaults(&mut self, name: &str, settings: &Value, variables: &Value) -> Option<Address> {
        let defaults = Resource::new(NodeKind::Config, name, settings.extent()).at(self.address(name));
        let index = settings.exists().then(|| self.out.add(defaults))?;
        self.add_variables(index, variables);
        Some(self.address(name))
    }

    pub fn inherit(&mut self, function: &Function, defaults: Option<&Address>, line: u32) {
        if let Some(defaults) = defaults {
            let reference = self.out.refer(function.index, EdgeKind::Configures, defaults.clone(), line);
            reference.role = Role::Environment { prefix: String::new() };
        }
    }

    /// A function that is handed a queue or topic is taken to publish to it.
    pub fn add_variables(&mut self, owner: ResourceIndex, variables: &Value) {
        for (name, value) in variables.entries() {
            let key = settings::add_key(self.out, Some(owner), name, value.text(), value.extent());
            self.uses(key, value);
            for channel in stack::logical_names(value) {
                self.out.refer(key, EdgeKind::Publishes, self.address(channel), value.first_line);
            }
        }
    }

    /// Finds what a function's policies and destinations let it send to.
    pub fn add_publishing(&mut self, function: &Function, settings: &Value) {
        let sends = |action: &str| {
            ["sqs:sendmessage", "sns:publish"].iter().any(|it| action.to_ascii_lowercase().starts_with(it))
        };
        for (key, value) in settings.descendants() {
            let channels = match key {
                "SQSSendMessagePolicy"
                | "SNSPublishMessagePolicy"
                | "DeadLetterQueue"
                | "DeadLetterConfig"
                | "DestinationConfig"
                | "destinations"
                | "onError" => value,
                _ if value["Action"].texts().any(sends) => &value["Resource"],
                _ => continue,
            };
            let by_name = [(super::SQS, "QueueName"), (super::SNS, "TopicName")];
            let by_name =
                by_name.iter().filter_map(|(system, key)| stack::topic(system, channels[key].text()?));
            for channel in self.channels(channels).into_iter().chain(by_name) {
                self.out.refer(function.index, EdgeKind::Publishes, channel, value.first_line);
            }
        }
    }

    pub fn add_route(&mut self, function: &Function, method: &str, path: &str, at: &Value) {
        let method =
            if matches!(method, "*" | "") { ANY_METHOD.to_owned() } else { method.to_ascii_uppercase() };
        let path = if matches!(path, "$default" | "") { "{path+}" } else { path };
        let key = Key::Http {
            method,
            path: format!("/{}", self.expand(path).trim_matches('/').replace("+}", "...}")),
        };
        self.add_operation(
            function,
            Resource {
                serves: Some(key.clone()),
                ..Resource::new(NodeKind::Route, key.to_string(), at.extent())
            },
        );
    }

    pub fn add_job(&mut self, function: &Function, at: &Value) {
        self.add_operation(
            function,
            Resource::new(NodeKind::Job, format!("{} schedule", function.name), at.extent()),
        );
    }

    /// `sources` is empty when what sends the events is outside the repository.
    pub fn add_consumer(&mut self, function: &Function, event: &str, sources: Vec<Target>, at: &Value) {
        let name = match sources.first() {
            Some(Target::Topic { name, .. } | Target::Named(Address { name, .. })) => name,
            _ => event,
        };
        let name = format!("{} on {name}", function.name);
        let consumer = self.add_operation(function, Resource::new(NodeKind::Consumer, name, at.extent()));
        for source in sources {
            for subscriber in [function.index, consumer] {
                self.out.refer(subscriber, EdgeKind::Subscribes, source.clone(), at.first_line);
            }
        }
    }

    fn add_operation(&mut self, function: &Function, operation: Resource) -> ResourceIndex {
        let line = operation.extent.first_line;
        let index = self.out.add(operation.owned_by(function.index));
        self.out.refer(index, EdgeKind::DependsOn, self.address(&function.name), line);
        if let Some(handler) = &function.handler {
            self.out.refer(index, EdgeKind::HandlesRoute, handler.clone(), line);
        }
        index
    }
}

/// Each runtime spells a handler its own way.
fn handler_target(folder: String, handler: &str) -> Target {
    let parts: Vec<_> = handler.trim_start_matches("./").split("::").collect();
    let (module, name) = match parts[..] {
        // .NET: `Assembly::Namespace.Class::Method`.
        [_, class, method] => (class.rsplit('.').next().unwrap_or(class).to_owned(), method),
        [class, method] => (class.replace('.', "/"), method),
        _ => match parts[0].rsplit_once('.') {
            Some((_, class)) if class.starts_with(char::is_uppercase) && !handler.contains('/') => {
                (handler.replace('.', "/"), "handleRequest")
            }
            Some((file, "go")) => (file.to_owned(), "main"),
            Some((module, function)) if module.contains('/') => (module.to_owned(), function),
            Some((module, function)) => (module.replace('.', "/"), function),
            // A compiled program.
            None if matches!(handler, "bootstrap" | "main") => (String::new(), "main"),
            None => (paths::file_name(handler).to_owned(), "main"),
        },
    };
    Target::Function { folder, module, name: name.to_owned() }
}
