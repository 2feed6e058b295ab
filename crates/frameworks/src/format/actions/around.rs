//! What runs around endpoints and methods: filters, guards, interceptors and advice.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum AroundAction {
    /// Runs some functions or objects, its wrappers, around endpoints.
    Wraps(Box<Wraps>),
    /// Gives a name to some wrappers, by which a `wraps` rule asks for them. The name is the one that `name`
    /// holds, else `default_name`, else that of the selected variable or object. Without `with`, a call's
    /// wrapper is the definition that it stands in.
    Policy { name: Option<Arg>, default_name: Option<String>, with: Option<Arg> },
    /// Starts an application. Where a folder holds several, each one's wrappers spare the endpoints that only
    /// the others import.
    Application {},
    /// An annotation that runs its method around the methods that a pointcut expression picks.
    Advice { pointcut: Arg },
    /// An annotation that gives a pointcut expression the name of its method.
    Pointcut { pointcut: Arg },
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Wraps {
    /// Where the wrappers are. By default: the selected type, the variable's value, what an annotation stands
    /// on, or the function that a call stands in.
    pub with: Option<Arg>,
    /// Where `with` finds nothing, the wrapper is the declared type of what the call stands on.
    pub or_declared_type: bool,
    /// Text in which `@name.method` names a wrapper, as the method of a component.
    pub expression: Option<Arg>,
    /// The wrappers are those of the policy that this names.
    pub policy: Option<Arg>,
    /// The policy that is meant where none is named.
    pub default_policy: Option<String>,
    /// The attributes in which a view lists its wrappers, each with the key of its default in
    /// `default_policy`. A handler's decorator or keyword of that name wins over its class's attribute.
    pub attributes: BTreeMap<String, String>,
    /// A view's methods that choose wrappers as they run.
    pub chosen_in: OneOrMore<String>,
    /// The methods of a wrapper that run. By default, all that are not private.
    pub members: OneOrMore<String>,
    /// A wrapper must be a function with this many parameters.
    pub parameters: Option<usize>,
    /// Whether its wrappers may turn a request away, whatever their names. To lose one is then a finding.
    pub guards: bool,

    pub around: Around,
    /// Which of a service's endpoints it covers.
    pub endpoints: Endpoints,
    /// Patterns, in which `*` is within a segment and `**` any segments, of the only paths that it covers.
    pub paths: Option<Arg>,
    pub except_paths: Option<Arg>,
    /// It covers only handlers whose class derives from, or is annotated with, one of these types.
    pub classes: Option<Arg>,
    /// It covers only handlers under these packages, each a name or one of its types.
    pub in_packages: Option<Arg>,
    /// It covers only routes that may list a collection.
    pub lists_only: bool,
    /// It covers only handlers that have a parameter of a type of this name.
    pub handler_takes: Option<String>,
    /// It covers only handlers that have none.
    pub handler_lacks: Option<String>,
    /// It spares a handler that has one of these annotations, or whose class has.
    pub unless: OneOrMore<String>,
    /// If the selected type has an annotation that is itself annotated with one of these, it covers only
    /// what has that annotation too.
    pub bound_by: OneOrMore<String>,
    /// With `around = "arguments"`: how the names of calls end that make a client, and so cover nothing.
    pub client_suffix: Option<String>,
    /// `call` also selects that function of any type whose name ends so, as generated code has no package.
    pub generated_suffix: Option<String>,
}

/// Which endpoints a wrapper runs for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Around {
    /// Those of each service that runs the selected code.
    #[default]
    Service,
    /// Those that use the selected type, or the definition that the selected code stands on or in: as their
    /// handler, its class, a decorator, a parameter's type, or another wrapper.
    Definition,
    /// Those whose handlers are in the same class.
    Class,
    /// Those that have a wrapper of the type that is the selected base's argument.
    TypeArgument,
    /// The route that it is called on, or all the routes of the router.
    Receiver,
    /// The routes that its receiver was given before it.
    Earlier,
    /// Those whose handlers are among its arguments, or those of the call that it is an option of. With
    /// none there, the service's.
    Arguments,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Endpoints {
    #[default]
    Routes,
    Rpcs,
    RoutesAndRpcs,
}

impl Family for AroundAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Wraps(_) => &["call", "annotation", "object", "variable", "subtype_of"],
            Self::Policy { .. } => &["call", "object", "variable", "subtype_of"],
            Self::Application {} => &["call"],
            Self::Advice { .. } | Self::Pointcut { .. } => &["annotation"],
        }
    }

    fn adds_up(&self) -> bool {
        matches!(self, Self::Wraps(_))
    }
}
