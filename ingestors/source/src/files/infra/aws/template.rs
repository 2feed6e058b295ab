//! CloudFormation and SAM templates.

use blastline_model::declared::{Channel, Declarations, Resource, ResourceIndex, Role, Target};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::FxHashMap;

use super::function::Function;
use super::stack::{self, Stack, logical_names};
use super::{SNS, SQS};
use crate::files::document::Value;

/// API Gateway allows far fewer segments; the bound only ends a cycle of parents.
const MAX_PATH_SEGMENTS: usize = 64;

pub(in crate::files::infra) fn read(path: &str, documents: &[Value], out: &mut Declarations) {
    if let Some(root) = documents.first() {
        Stack { path, root, out }.add_template(root);
    }
}

struct Template<'a> {
    resources: &'a Value,
    functions: FxHashMap<&'a str, Function>,
    others: FxHashMap<&'a str, ResourceIndex>,
}

impl Template<'_> {
    fn function_in(&self, value: &Value) -> Option<&Function> {
        logical_names(value).find_map(|name| self.functions.get(name))
    }

    /// The properties of the first resource that `value` refers to.
    fn properties_of(&self, value: &Value) -> Option<&Value> {
        logical_names(value).map(|name| &self.resources[name]["Properties"]).find(|it| it.exists())
    }
}

impl Stack<'_> {
    pub(super) fn add_template(&mut self, root: &Value) {
        for (name, value) in ["Parameters", "Mappings", "Conditions"].iter().flat_map(|it| root[it].entries())
        {
            let index =
                self.out.add(Resource::new(NodeKind::Variable, name, value.extent()).at(self.address(name)));
            self.uses(index, value);
        }
        for (name, value) in root["Outputs"].entries() {
            let address = value["Export"]["Name"].text().map(stack::export_address);
            let output = Resource::new(NodeKind::Variable, format!("Outputs.{name}"), value.extent());
            let index = self.out.add(Resource { address, ..output });
            self.uses(index, value);
            for exported in logical_names(&value["Value"]) {
                self.out.refer(index, EdgeKind::DependsOn, self.address(exported), value.first_line).role =
                    Role::Value;
            }
        }

        let globals = &root["Globals"]["Function"];
        let defaults = self.add_defaults("Globals", globals, &globals["Environment"]["Variables"]);
        let mut template = Template {
            resources: &root["Resources"],
            functions: FxHashMap::default(),
            others: FxHashMap::default(),
        };
        for (name, value) in template.resources.entries() {
            let (kind, properties) = (value["Type"].text().unwrap_or(""), &value["Properties"]);
            if !matches!(kind, "AWS::Serverless::Function" | "AWS::Lambda::Function") {
                template.others.insert(name, self.add_resource(name, kind, value));
                continue;
            }
            let code = properties["CodeUri"]
                .or(&properties["Code"])
                .or(&properties["InlineCode"])
                .or(&globals["CodeUri"]);
            let folder = code.text().or((!code.exists()).then_some(".")).filter(|it| !it.contains('\n'));
            let is_inline = properties["InlineCode"].exists() || code["ZipFile"].exists();
            let handler =
                if is_inline { &Value::default() } else { properties["Handler"].or(&globals["Handler"]) };
            let function = self.add_function(name, value.extent(), folder, handler);
            self.uses(function.index, value);
            self.add_variables(function.index, &properties["Environment"]["Variables"]);
            self.add_publishing(&function, properties);
            if kind == "AWS::Serverless::Function" {
                self.inherit(&function, defaults.as_ref(), value.first_line);
            }
            properties["Events"].entries().for_each(|(_, event)| self.add_sam_event(&function, event));
            template.functions.insert(name, function);
        }
        for (name, value) in template.resources.entries() {
            self.connect(&template, name, value);
        }
    }

    fn add_resource(&mut self, name: &str, kind: &str, value: &Value) -> ResourceIndex {
        let channel = |system: &str, key: &str| {
            let name = value["Properties"][key].text().map(|name| self.expand(name));
            Channel { system: system.into(), name: name.filter(|name| stack::is_plain(name)) }
        };
        let channel = match kind {
            "AWS::SQS::Queue" => Some(channel(SQS, "QueueName")),
            "AWS::SNS::Topic" => Some(channel(SNS, "TopicName")),
            _ => None,
        };
        let resource = Resource::new(NodeKind::Resource, name, value.extent()).at(self.address(name));
        let index = self.out.add(Resource { channel, ..resource });
        self.uses(index, value);
        index
    }

    fn add_sam_event(&mut self, function: &Function, event: &Value) {
        let properties = &event["Properties"];
        match event["Type"].text().unwrap_or("event") {
            "Api" | "HttpApi" => {
                let (method, path) = (properties["Method"].text(), properties["Path"].text());
                self.add_route(function, method.unwrap_or(""), path.unwrap_or(""), event);
            }
            "Schedule" | "ScheduleV2" => self.add_job(function, event),
            kind => {
                let mut sources: Vec<_> = ["Queue", "Topic", "Stream", "Bucket"]
                    .iter()
                    .flat_map(|it| self.channels(&properties[it]))
                    .collect();
                sources.extend(properties["Topics"].texts().filter_map(|name| stack::topic("kafka", name)));
                self.add_consumer(function, kind, sources, event);
            }
        }
    }

    /// Reads the resources by which plain CloudFormation joins events to functions.
    fn connect(&mut self, template: &Template<'_>, name: &str, value: &Value) -> Option<()> {
        let properties = &value["Properties"];
        match value["Type"].text()? {
            "AWS::Lambda::EventSourceMapping" => {
                let function = template.function_in(&properties["FunctionName"])?;
                self.add_consumer(function, name, self.channels(&properties["EventSourceArn"]), value);
            }
            "AWS::SNS::Subscription" => {
                self.subscribe(template, self.channels(&properties["TopicArn"]), properties, value)
            }
            "AWS::SNS::Topic" => {
                for subscription in properties["Subscription"].items() {
                    self.subscribe(template, vec![self.address(name).into()], subscription, subscription);
                }
            }
            "AWS::Events::Rule" | "AWS::Scheduler::Schedule" => {
                let targets = properties["Targets"].or(&properties["Target"]).items();
                for function in targets.iter().filter_map(|target| template.function_in(target)) {
                    if properties["ScheduleExpression"].exists() {
                        self.add_job(function, value);
                    } else {
                        self.add_consumer(function, name, Vec::new(), value);
                    }
                }
            }
            "AWS::ApiGatewayV2::Route" => {
                let function = template.function_in(template.properties_of(&properties["Target"])?)?;
                let key = properties["RouteKey"].text()?;
                let (method, path) = key.split_once(' ').or((key == "$default").then_some(("", key)))?;
                self.add_route(function, method, path, value);
            }
            "AWS::ApiGateway::Method" => {
                let leaf = template.properties_of(&properties["ResourceId"]);
                let parents = std::iter::successors(leaf, |it| template.properties_of(&it["ParentId"]));
                let segments = parents.take(MAX_PATH_SEGMENTS).filter_map(|it| it["PathPart"].text());
                let path = segments.fold("/".to_owned(), |path, segment| format!("/{segment}{path}"));
                self.add_route(
                    template.function_in(&properties["Integration"])?,
                    properties["HttpMethod"].text()?,
                    &path,
                    value,
                );
            }
            _ => {}
        }
        Some(())
    }

    /// A subscription's endpoint is a function or a queue.
    fn subscribe(&mut self, template: &Template<'_>, topics: Vec<Target>, subscription: &Value, at: &Value) {
        let endpoint = &subscription["Endpoint"];
        if let Some(function) = template.function_in(endpoint) {
            return self.add_consumer(function, "SNS", topics, at);
        }
        for &queue in logical_names(endpoint).filter_map(|name| template.others.get(name)) {
            for topic in &topics {
                self.out.refer(queue, EdgeKind::Subscribes, topic.clone(), at.first_line);
            }
        }
    }
}
