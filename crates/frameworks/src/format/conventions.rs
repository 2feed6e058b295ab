//! The words by which code is recognised where no library's name can say what it does.

use schemars::JsonSchema;
use serde::Deserialize;

/// The words by which code is recognised where no library's name can say what it does.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Conventions {
    /// Functions and members that give a value's type. A message whose destination comes from one is
    /// routed by its type.
    pub type_of: Vec<String>,
    /// Words that mark a class or function of the repository's as a registry of jobs.
    pub job_words: Vec<String>,
    /// Words that mark a library's function as one that may send a request.
    pub request_words: Vec<String>,
    /// Names of parameters and fields that are injected by name, and so stand for the global of that name.
    pub injected: Vec<String>,
    /// Names that mark a function as an operation of a generated HTTP client.
    pub generated_clients: Vec<String>,
    /// Functions whose argument is a GraphQL document, even one that starts with `{`.
    pub query_tags: Vec<String>,
    /// How code that is generated from a GraphQL operation is named. `{}` stands for the operation.
    pub generated_queries: Vec<String>,
}
