//! The closed sets of node kinds, edge kinds and provenances.

use crate::named_enum;

named_enum! {
    /// What a node stands for.
    pub enum NodeKind as "node kind" {
        File = (0, "file"),
        /// A namespace declared inside a file.
        Module = (1, "module"),
        Function = (2, "function"),
        Method = (3, "method"),
        Class = (4, "class"),
        Struct = (5, "struct"),
        /// Also a trait, a protocol and a Protobuf service.
        Interface = (6, "interface"),
        Enum = (7, "enum"),
        /// An alias, or a type defined by another.
        Type = (8, "type"),
        Field = (9, "field"),
        EnumValue = (10, "enum_value"),
        Variable = (11, "variable"),
        Constant = (12, "constant"),
        Macro = (13, "macro"),
        Message = (14, "message"),
        /// The `rpc` line of a Protobuf service, as opposed to the endpoint that serves it.
        RpcDeclaration = (15, "rpc_declaration"),
        Route = (20, "route"),
        Rpc = (21, "rpc"),
        Consumer = (22, "consumer"),
        Job = (23, "job"),
        Topic = (24, "topic"),
        Datastore = (25, "datastore"),
        /// A published package, or a manifest's dependency on one.
        Package = (26, "package"),
        /// An operation of an OpenAPI document.
        ApiOperation = (27, "api_operation"),
        /// A named schema of an OpenAPI document.
        Schema = (28, "schema"),
        Table = (30, "table"),
        Column = (31, "column"),
        View = (32, "view"),
        /// A stored procedure, function or trigger.
        Procedure = (33, "procedure"),
        /// A statement that alters a table declared earlier.
        Migration = (34, "migration"),
        /// Any piece of infrastructure without a more specific kind.
        Resource = (40, "resource"),
        /// Something that runs a service's code: a Deployment, a Compose service, a cloud function.
        Workload = (41, "workload"),
        /// A ConfigMap, Secret or environment file.
        Config = (42, "config"),
        /// One key of a `config` node, or of a workload's environment.
        ConfigKey = (43, "config_key"),
        StyleRule = (44, "style_rule"),
        /// A rule by which a proxy or gateway passes requests on.
        ProxyRule = (46, "proxy_rule"),
        /// Where an edge leaves for a key that something else may serve. Reports never show one.
        StandIn = (63, "stand_in"),
    }
}

impl NodeKind {
    /// Whether requests or messages enter a service here.
    pub const fn is_operation(self) -> bool {
        matches!(self, Self::Route | Self::Rpc | Self::Consumer | Self::Job)
    }

    pub const fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Macro)
    }

    pub const fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Struct | Self::Interface | Self::Enum | Self::Type | Self::Message)
    }

    /// Whether a change to a node of this kind is also a change to its owner.
    pub const fn changes_owner(self) -> bool {
        matches!(self, Self::Field | Self::EnumValue | Self::Column)
    }
}

named_enum! {
    /// How an edge's source relates to its target.
    pub enum EdgeKind as "edge kind" {
        Calls = (0, "calls"),
        References = (1, "references" | "uses"),
        Accesses = (2, "accesses"),
        Extends = (3, "extends"),
        Implements = (4, "implements"),
        Overrides = (5, "overrides"),
        Imports = (6, "imports"),
        MemberOf = (7, "member_of"),
        HandlesRoute = (8, "handles_route"),
        Requests = (9, "requests"),
        DependsOn = (10, "depends_on"),
        Deploys = (11, "deploys"),
        Exposes = (12, "exposes"),
        ConnectsTo = (13, "connects_to"),
        Configures = (14, "configures"),
        Publishes = (15, "publishes"),
        Subscribes = (16, "subscribes"),
        RuntimeCalls = (17, "runtime_calls"),
        RuntimeRpc = (18, "runtime_rpc"),
        RuntimeProduces = (19, "runtime_produces"),
        RuntimeConsumes = (20, "runtime_consumes"),
    }
}

/// Which end of an edge is hit when the other changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    ToSource,
    ToTarget,
    /// To the source, but only from a target that was itself changed.
    ToSourceFromSeed,
    /// To the source, and no further.
    ToSourceOnce,
    /// To those who call the target virtually.
    ToVirtualCallers,
    None,
}

impl EdgeKind {
    pub const fn flow(self) -> Flow {
        match self {
            Self::Calls
            | Self::References
            | Self::Accesses
            | Self::Extends
            | Self::Implements
            | Self::HandlesRoute
            | Self::Requests
            | Self::DependsOn
            | Self::Deploys
            | Self::Exposes
            | Self::Subscribes
            | Self::RuntimeCalls
            | Self::RuntimeRpc
            | Self::RuntimeConsumes => Flow::ToSource,
            Self::Configures | Self::Publishes | Self::RuntimeProduces => Flow::ToTarget,
            Self::Imports => Flow::ToSourceFromSeed,
            Self::ConnectsTo => Flow::ToSourceOnce,
            Self::Overrides => Flow::ToVirtualCallers,
            Self::MemberOf => Flow::None,
        }
    }

    pub const fn is_runtime(self) -> bool {
        matches!(self, Self::RuntimeCalls | Self::RuntimeRpc | Self::RuntimeProduces | Self::RuntimeConsumes)
    }
}

named_enum! {
    /// Who vouches for an edge.
    pub enum Provenance as "provenance" {
        /// Inferred from syntax and declared types.
        AstInferred = (0, "ast_inferred"),
        /// Bound by syntax alone, with nothing to infer.
        AstResolved = (1, "ast_resolved"),
        LspResolved = (2, "lsp_resolved"),
        ScipResolved = (3, "scip_resolved"),
        OtelTrace = (4, "otel_trace"),
        /// Assumed, since outside code was handed the target, or only a name leads to it.
        AstAssumed = (5, "ast_assumed"),
    }
}

impl Provenance {
    /// `None` for traces, whose confidence depends on count and age.
    pub const fn fixed_confidence(self) -> Option<f64> {
        match self {
            Self::AstInferred => Some(0.7),
            Self::AstAssumed => Some(0.5),
            Self::AstResolved => Some(1.0),
            Self::LspResolved => Some(0.9),
            Self::ScipResolved => Some(0.95),
            Self::OtelTrace => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edge_kinds_read_their_alias_and_list_themselves_on_a_typo() {
        assert_eq!(" Uses".parse(), Ok(EdgeKind::References));
        let message = "call".parse::<EdgeKind>().unwrap_err().to_string();
        assert!(message.starts_with("unknown edge kind `call`; expected one of: calls, references,"));
    }
}
