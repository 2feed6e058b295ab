//! A stack's logical names, and the intrinsic functions that refer to them.

use std::sync::LazyLock;

use blastline_model::EdgeKind;
use blastline_model::declared::{Address, Declarations, ResourceIndex, Scope, Target};
use regex::Regex;

use super::{SNS, SQS};
use crate::files::document::{Data, Value};

/// Properties that point at a resource's users, or at what all functions share. Taken as
/// dependencies, they would lead from one function to all its siblings.
const NOT_DEPENDENCIES: &[&str] = &[
    "ApiId",
    "DefinitionBody",
    "Environment",
    "NotificationConfiguration",
    "RestApiId",
    "Subscription",
    "environment",
];

pub(super) struct Stack<'a> {
    pub path: &'a str,
    /// The whole file, for `${self:...}`.
    pub root: &'a Value,
    pub out: &'a mut Declarations,
}

impl Stack<'_> {
    pub fn address(&self, name: &str) -> Address {
        Address::new("stack", Scope::Path(self.path.to_owned()), name)
    }

    /// Makes `from` depend on all that `value` refers to.
    pub fn uses(&mut self, from: ResourceIndex, value: &Value) {
        static OWN: LazyLock<Regex> = pattern!(r"\$\{self:(custom\.[\w-]+)");
        let line = value.first_line;
        let custom =
            OWN.captures_iter(value.text().unwrap_or("")).filter_map(|found| Some(found.get(1)?.as_str()));
        for name in named_by(value).into_iter().chain(custom) {
            self.out.refer(from, EdgeKind::DependsOn, self.address(name), line);
        }
        if let Some(export) = value["Fn::ImportValue"].text() {
            self.out.refer(from, EdgeKind::DependsOn, export_address(export), line);
        }
        match &value.data {
            Data::List(items) => items.iter().for_each(|item| self.uses(from, item)),
            _ => value
                .entries()
                .filter(|(key, _)| !NOT_DEPENDENCIES.contains(key))
                .for_each(|(_, it)| self.uses(from, it)),
        }
    }

    /// The queues or topics that `value` stands for: by logical name, export, ARN or URL.
    pub fn channels(&self, value: &Value) -> Vec<Target> {
        let exports =
            value.descendants().filter_map(|(_, it)| it["Fn::ImportValue"].text()).map(export_address);
        let declared = logical_names(value).map(|name| self.address(name)).chain(exports).map(Target::from);
        let outside = value.descendants().filter_map(|(_, it)| {
            let text = self.expand(it.text()?);
            let systems = [(":sqs:", SQS), ("//sqs.", SQS), (":sns:", SNS)];
            let (_, system) = systems.into_iter().find(|(mark, _)| text.contains(mark))?;
            topic(system, text.rsplit([':', '/']).next()?)
        });
        declared.chain(outside).collect()
    }

    /// Fills in `${self:a.b}` where that is plain text.
    pub fn expand(&self, text: &str) -> String {
        static OWN: LazyLock<Regex> = pattern!(r"\$\{self:([\w.-]+)\}");
        let fill = |found: &regex::Captures<'_>| {
            found[1]
                .split('.')
                .fold(self.root, |value, key| &value[key])
                .text()
                .unwrap_or(&found[0])
                .to_owned()
        };
        OWN.replace_all(text, fill).into_owned()
    }
}

/// `None` when part of the name is known only on deployment.
pub(super) fn topic(system: &str, name: &str) -> Option<Target> {
    is_plain(name).then(|| Target::Topic { system: system.into(), name: name.to_owned() })
}

pub(super) fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(['$', '{', '}', '*'])
}

pub(super) fn export_address(name: &str) -> Address {
    Address::new("stack export", Scope::ANYWHERE, name)
}

/// The logical names that anything inside `value` refers to.
pub(super) fn logical_names(value: &Value) -> impl Iterator<Item = &str> {
    value.descendants().flat_map(|(_, it)| named_by(it))
}

fn named_by(value: &Value) -> Vec<&str> {
    static SUBSTITUTION: LazyLock<Regex> = pattern!(r"\$\{(\w+)[.}]");
    let mut names = Vec::new();
    for (key, argument) in value.entries() {
        let first = argument.items().first().and_then(Value::text);
        match key {
            "Ref" | "Condition" | "Fn::GetAtt" | "Fn::FindInMap" | "Fn::If" => {
                names.extend(first.and_then(|name| name.split('.').next()));
            }
            "DependsOn" | "dependsOn" => names.extend(argument.texts()),
            "Fn::Sub" => {
                let used = SUBSTITUTION.captures_iter(first.unwrap_or("")).filter_map(|found| found.get(1));
                let is_own = |name: &str| argument.items().get(1).is_some_and(|own| own[name].exists());
                names.extend(used.map(|name| name.as_str()).filter(|name| !is_own(name)));
            }
            _ => {}
        }
    }
    names
}
