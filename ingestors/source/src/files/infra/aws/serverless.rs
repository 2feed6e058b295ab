//! `serverless.yml`.

use blastline_model::NodeKind;
use blastline_model::declared::{Declarations, Resource};

use super::SNS;
use super::function::Function;
use super::stack::{self, Stack};
use crate::files::document::Value;

pub(in crate::files::infra) fn read(path: &str, documents: &[Value], out: &mut Declarations) {
    let Some(root) = documents.first() else { return };
    let mut stack = Stack { path, root, out };
    for (name, value) in root["custom"].entries() {
        let name = format!("custom.{name}");
        let index =
            stack.out.add(Resource::new(NodeKind::Variable, &name, value.extent()).at(stack.address(&name)));
        stack.uses(index, value);
    }
    // Other clouds' plugins give the same keys other meanings.
    let is_aws = root["provider"]["name"].or(&root["provider"]).text().is_none_or(|name| name == "aws");
    let defaults = stack.add_defaults("provider", &root["provider"], &root["provider"]["environment"]);
    for (name, value) in root["functions"].items().iter().flat_map(Value::entries) {
        let function = stack.add_function(name, value.extent(), Some("."), &value["handler"]);
        stack.inherit(&function, defaults.as_ref(), value.first_line);
        stack.uses(function.index, value);
        stack.add_variables(function.index, &value["environment"]);
        stack.add_publishing(&function, value);
        for (kind, event) in
            value["events"].items().iter().filter_map(|it| it.entries().next()).filter(|_| is_aws)
        {
            stack.add_serverless_event(&function, kind, event);
        }
    }
    root["resources"].items().iter().for_each(|template| stack.add_template(template));
}

impl Stack<'_> {
    fn add_serverless_event(&mut self, function: &Function, kind: &str, event: &Value) {
        match kind {
            "http" | "httpApi" => {
                let short = event.text().map(|text| text.split_once(' ').unwrap_or(("", "")));
                let long = (event["method"].text().unwrap_or(""), event["path"].text().unwrap_or(""));
                let (method, path) = short.unwrap_or(long);
                self.add_route(function, method, path.trim(), event);
            }
            "schedule" => self.add_job(function, event),
            _ => {
                let mut sources = self.channels(event["arn"].or(event));
                let named = match kind {
                    "sns" if sources.is_empty() => Some((SNS, event["topicName"].or(event))),
                    "kafka" | "msk" => Some(("kafka", &event["topic"])),
                    "rabbitmq" => Some(("rabbitmq", &event["queue"])),
                    _ => None,
                };
                sources.extend(
                    named.and_then(|(system, name)| stack::topic(system, &self.expand(name.text()?))),
                );
                self.add_consumer(function, kind, sources, event);
            }
        }
    }
}
