//! Operations that are not routes of a router: procedures, GraphQL fields, socket events and functions.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, Verb};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OperationAction {
    /// Serves the RPC `service/name` with `handler`, or with the function that it decorates, which also gives
    /// the default name. With `subtype_of`, each public method serves one, of the service named as its type.
    Operation { service: Option<String>, name: Option<Arg>, handler: Option<Arg> },
    /// Calls the RPC `service/name`. A `service` that starts with `*` is any that ends as it does.
    Invoke { service: String, name: Arg },
    /// Serves a route that a platform sends to one function. With no `path`, that is the function's `name`:
    /// by default its own, or that of the variable which holds it.
    HttpFunction {
        #[serde(default)]
        prefix: String,
        method: Option<Verb>,
        path: Option<Arg>,
        name: Option<Arg>,
        handler: Option<Arg>,
    },
    /// Ends a chain that makes a procedure, which is named by its keys in the groups that hold it. `route`
    /// leads to a record with its `method` and `path`: a method of the chain, then keys in its argument.
    Procedure {
        service: String,
        handler: Arg,
        #[serde(default)]
        route: Vec<String>,
    },
    /// Makes a group of procedures, from records of them and from other groups.
    ProcedureGroup { members: Arg },
    /// Makes a client of the group whose type is its type argument. Its members are the procedures.
    ProcedureClient {},
    /// Answers requests for the procedures, so that the route which it stands in depends on them all.
    ProcedureServer {},
    /// Serves the procedures that have a route, under `prefix` or else under the path that it is mounted at.
    ProcedureRoutes { prefix: Option<Arg> },
    /// Resolves one GraphQL field, by default that of the name of the function that it decorates, or of the
    /// field that holds it. Its type is `type`; else `parent`, its receiver's or class's `resolver_type`, the
    /// first parameter's with `parent_is_parameter`, or its class.
    Resolver {
        #[serde(rename = "type")]
        of_type: Option<String>,
        parent: Option<Arg>,
        field: Option<Arg>,
        handler: Option<Arg>,
        #[serde(default)]
        parent_is_parameter: bool,
    },
    /// Names the GraphQL type of the resolvers that are made on it, handed to it, or in the class that it
    /// decorates. With no `name`, its own name does.
    ResolverType { name: Option<Arg> },
    /// Makes resolvers of the methods that fit `members`, in which `{}` is the field. The class is the one that
    /// it selects or decorates, or `class`, or each in the service whose name fits `named`.
    /// `!Name` leaves a method out.
    ResolverClass {
        #[serde(rename = "type")]
        of_type: Option<String>,
        parent: Option<Arg>,
        class: Option<Arg>,
        named: Option<String>,
        members: Vec<String>,
    },
    /// Takes records from fields to their resolvers. With neither `type` nor `parent`, from types to those.
    ResolverTable {
        #[serde(rename = "type")]
        of_type: Option<String>,
        parent: Option<Arg>,
        table: Arg,
    },
}

impl Family for OperationAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Operation { .. } | Self::ResolverClass { .. } => &["call", "annotation", "subtype_of"],
            Self::HttpFunction { .. } | Self::Resolver { .. } | Self::ResolverType { .. } => {
                &["call", "annotation"]
            }
            _ => &["call"],
        }
    }
}
