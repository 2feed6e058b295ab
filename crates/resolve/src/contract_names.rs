//! The names that Protobuf contracts declare, and the files that were generated from them.

use blastline_model::names::squeezed;
use blastline_model::{NodeKind, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::Def;
use crate::source::Source;

/// Words in an import that mark generated code, whatever it was generated from.
const STUB_WORDS: &[&str] =
    &["pb", "pb2", "proto", "protos", "genproto", "gen", "generated", "grpc", "stubs"];

/// Parts of the names of the libraries that stubs import.
const RUNTIME_WORDS: &[&str] = &["grpc", "proto", "connectrpc", "bufbuild", "twirp", "tonic", "prost"];

#[derive(Default)]
pub struct Contracts<'a> {
    /// Messages, enums and services, by their own names.
    pub(crate) by_name: FxHashMap<&'a str, Vec<Def>>,
    /// The values of all enums, by their own names.
    pub(crate) values: FxHashMap<&'a str, Vec<Def>>,
    /// The names of all RPCs, squeezed.
    rpcs: FxHashSet<String>,
}

impl<'a> Contracts<'a> {
    pub fn new(sources: &[Source<'a>]) -> Self {
        let mut contracts = Self::default();
        for (file, source) in (0..).zip(sources).filter(|(_, source)| source.rules.declares_contracts) {
            for (def, definition) in source.definitions(file).filter(|(_, it)| it.kind.is_type()) {
                contracts.by_name.entry(&definition.name).or_default().push(def);
            }
            for (def, definition) in source.definitions(file).filter(|(_, it)| it.kind == NodeKind::EnumValue)
            {
                contracts.values.entry(&definition.name).or_default().push(def);
            }
            let rpcs = source.code.definitions.iter().filter(|it| it.kind == NodeKind::RpcDeclaration);
            contracts.rpcs.extend(rpcs.map(|it| squeezed(&it.name)));
        }
        contracts
    }

    pub fn has_rpc(&self, spelled: &str) -> bool {
        !self.rpcs.is_empty() && self.rpcs.contains(&squeezed(spelled))
    }

    /// Whether a file was generated from a contract, here or elsewhere.
    pub fn made(&self, source: &Source<'_>) -> bool {
        let mut words = paths::stem(source.path).split(['.', '_']).skip(1);
        let has_stub_name = words.any(|word| {
            matches!(word, "pb" | "pb2") || source.code.is_generated && matches!(word, "connect" | "twirp")
        });
        let mut types = source.code.definitions.iter().filter(|it| it.kind.is_type());
        let defines_message = types.any(|it| self.by_name.contains_key(it.name.as_str()));
        // Much else is generated into a folder such as `gen`, and stubs show themselves by their runtime.
        let is_of_rpc = |text: &str| RUNTIME_WORDS.iter().any(|it| text.to_ascii_lowercase().contains(it));
        let is_in_stubs = || {
            let imports = source.code.imports;
            looks_generated(source.path)
                && (imports.is_empty()
                    || is_of_rpc(source.path)
                    || imports.iter().any(|it| is_of_rpc(&it.specifier)))
        };
        !source.rules.declares_contracts
            && (has_stub_name || source.code.is_generated && (defines_message || is_in_stubs()))
    }
}

pub fn looks_generated(import: &str) -> bool {
    import.split(|it: char| !it.is_alphanumeric()).any(|word| {
        let word = word.to_ascii_lowercase();
        STUB_WORDS.contains(&word.as_str()) || word.ends_with("pb")
    })
}
