//! Work that is sent by a function or a type rather than to a topic, and work that runs on a schedule.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::Arg;

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WorkAction {
    /// An annotation that makes a function a task. Calling one of `senders` on it enqueues it, and with
    /// `calls_enqueue` so does calling it.
    Task {
        system: String,
        name: Option<Arg>,
        #[serde(default)]
        named_after: NamedAfter,
        #[serde(default)]
        senders: Vec<String>,
        #[serde(default)]
        calls_enqueue: bool,
    },
    /// Makes tasks of the functions in `tasks`, or of an object's or a module's.
    Worker {
        system: String,
        tasks: Arg,
        name: Option<Arg>,
        #[serde(default)]
        named_after: NamedAfter,
    },
    /// Enqueues `task`: a function, a lambda that calls one, or a task's name.
    Enqueue {
        system: String,
        task: Arg,
        #[serde(default)]
        named_after: NamedAfter,
    },
    /// Gives an object whose every method enqueues the task of its own name.
    TaskProxy { system: String },
    /// Sends `message`, a type or a value, to the topic that is named after its type. With none, that is the
    /// type argument with which the receiver is declared.
    PublishType { system: String, message: Option<Arg> },
    /// Receives the messages of one type. With `subtype_of`, that is the base's type argument, and the
    /// methods that take it consume. On an annotation, it is the type of the function's first parameter.
    /// With no `handler`, the function that it stands in consumes.
    SubscribeType { system: String, message: Option<Arg>, handler: Option<Arg> },
    /// An annotation on a function that settings tie to topics. `consumes` and `produces` are their keys, with
    /// `{}` for the function's name.
    BoundFunction { system: String, consumes: String, produces: String },
    /// Runs `handler`, or the function that it decorates, on a schedule or when a platform says so. With
    /// `subtype_of`, it runs the type's `handler_methods`.
    Job { name: Option<Arg>, schedule: Option<Arg>, handler: Option<Arg> },
}

/// What names a task that is given no name.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NamedAfter {
    /// `shop.mail.send`.
    #[default]
    Module,
    /// `send`.
    Function,
    /// `Mailer`, the type of which it is a method.
    Type,
    /// `Mailer.send`.
    Member,
}

impl Family for WorkAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Task { .. } | Self::BoundFunction { .. } => &["annotation"],
            Self::SubscribeType { .. } | Self::Job { .. } => &["call", "annotation", "subtype_of"],
            _ => &["call"],
        }
    }
}
