//! What infrastructure, schema and configuration files declare.
//!
//! Invariants: a reader reports resources and references by address, and never picks a target. No
//! value of a variable or Secret is held here, except the names and addresses in [`Setting`].

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::forward::Forward;
use crate::graph::{EdgeFlags, Extent};
use crate::schema::SchemaFacts;
use crate::{EdgeKind, Key, NodeKind, index_type};

index_type!(ResourceIndex, "A place in [`Declarations::resources`].");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Declarations {
    /// An owner comes before its members.
    pub resources: Vec<Resource>,
    pub references: Vec<Reference>,
    pub schema: SchemaFacts,
    pub bundle: Option<Bundle>,
    /// Whether the file is a Dockerfile.
    pub builds_image: bool,
    /// The images that its stages start from.
    pub base_images: Vec<String>,
    /// The images that it has built, each by its name and the folder that it is built from.
    pub images: Vec<(String, String)>,
}

impl Declarations {
    pub fn add(&mut self, resource: Resource) -> ResourceIndex {
        self.resources.push(resource);
        ResourceIndex::new(self.resources.len() - 1)
    }

    pub fn resource(&mut self, index: ResourceIndex) -> &mut Resource {
        &mut self.resources[index.get()]
    }

    /// Adds a reference from a resource, or from the file itself, and returns it for adjusting.
    pub fn refer(
        &mut self,
        from: impl Into<Option<ResourceIndex>>,
        kind: EdgeKind,
        target: impl Into<Target>,
        line: u32,
    ) -> &mut Reference {
        let (from, target, flags) = (from.into(), target.into(), EdgeFlags::empty());
        self.references.push_mut(Reference {
            from,
            kind,
            target,
            line,
            flags,
            role: Role::Plain,
            required: false,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub kind: NodeKind,
    pub name: String,
    /// What tells it from others of its name in the file, such as its namespace.
    pub qualifier: Option<String>,
    pub extent: Extent,
    pub owner: Option<ResourceIndex>,
    /// How references name it.
    pub address: Option<Address>,
    pub standing: Standing,
    /// What selectors match.
    pub labels: Vec<(String, String)>,
    /// The scope of its members, when they are declared elsewhere: a Terraform module's folder.
    pub opens: Option<String>,
    pub serves: Option<Key>,
    /// The topic or queue that it creates.
    pub channel: Option<Channel>,
    /// The names by which a network reaches it, or the workloads that it selects.
    pub hosts: Vec<String>,
    /// What tells whose code a workload runs: one list for each container, the best clue first.
    pub runs: Vec<Vec<Clue>>,
    /// Whether it runs to completion, and so serves no requests.
    pub is_batch: bool,
    pub has_ports: bool,
    pub setting: Option<Setting>,
    /// Whether it is a value for templates, which may use it in ways that are not seen.
    pub is_input: bool,
    pub forward: Option<Box<Forward>>,
}

impl Resource {
    pub fn new(kind: NodeKind, name: impl Into<String>, extent: Extent) -> Self {
        Self {
            kind,
            name: name.into(),
            qualifier: None,
            extent,
            owner: None,
            address: None,
            standing: Standing::Defines,
            labels: Vec::new(),
            opens: None,
            serves: None,
            channel: None,
            hosts: Vec::new(),
            runs: Vec::new(),
            is_batch: false,
            has_ports: false,
            setting: None,
            is_input: false,
            forward: None,
        }
    }

    pub fn at(self, address: Address) -> Self {
        Self { address: Some(address), ..self }
    }

    pub fn owned_by(self, owner: ResourceIndex) -> Self {
        Self { owner: Some(owner), ..self }
    }
}

/// How a resource stands to others at its address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Defines,
    /// Changes the resource that defines the address, or defines it when none does.
    Amends,
    /// Like `Amends`, and builds on the amendments before it.
    Migrates,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// Keeps like-named things apart: `terraform`, `ConfigMap`, `table`.
    pub family: SmolStr,
    pub scope: Scope,
    pub name: String,
}

impl Address {
    pub fn new(family: &str, scope: Scope, name: impl Into<String>) -> Self {
        Self { family: family.into(), scope, name: name.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// A file or folder of the repository.
    Path(String),
    /// Matches only the same namespace. A [`Bundle`] may set it.
    Namespace(String),
    /// Anywhere, the nearest first. A schema matches the same, or failing that, one that is not named.
    Anywhere { schema: Option<String> },
}

impl Scope {
    pub const ANYWHERE: Self = Self::Anywhere { schema: None };
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Channel {
    pub system: SmolStr,
    /// `None` when it is named on deployment.
    pub name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clue {
    Dockerfile(String),
    /// A build context or a mounted source folder.
    Folder(String),
    Image(String),
    /// The workload's own name.
    Name(String),
}

/// What a key of kind `config_key` sets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// The service that the value names.
    pub service_name: Option<String>,
    /// The host in the value.
    pub host: Option<String>,
    /// Whether the code around the file loads it by itself, as from `.env`.
    pub is_ambient: bool,
    /// The [little that is kept](crate::secrets::kept_value) of the value.
    pub value: Option<String>,
    pub kind: SettingKind,
    /// The variables and keys that its placeholders name, each with whether it has no default.
    pub uses: Vec<(String, bool)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SettingKind {
    /// Of the environment.
    #[default]
    Variable,
    /// Of a settings file. Its name has its sections, and its qualifier is its profile.
    Key,
    /// What holds such keys.
    Section,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// `None` for the file itself.
    pub from: Option<ResourceIndex>,
    pub kind: EdgeKind,
    pub target: Target,
    pub line: u32,
    pub flags: EdgeFlags,
    pub role: Role,
    /// Whether finding nothing is a gap, as opposed to something outside the repository.
    pub required: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The edge runs from the referrer to the target.
    Plain,
    /// The edge runs from the target to the referrer.
    Reversed,
    /// The target's keys, each after `prefix`, become the referrer's environment.
    Environment { prefix: String },
    /// The target is mounted as files, so that every key of it counts.
    Files,
    /// The referrer's name or host is the target's.
    Value,
    /// The referrer is an argument of one call of the module that holds the target.
    Argument,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Named(Address),
    /// A member of what is at `of`, or all its members. One that has none stands for them itself.
    Member {
        of: Address,
        name: Option<String>,
    },
    /// The workloads in `scope` that carry all of `labels`.
    Selected {
        scope: Scope,
        labels: Vec<(String, String)>,
    },
    /// The first of these files that exists.
    File(Vec<String>),
    /// Top-level resources of the files that this file's [`Bundle`] takes in.
    Bundled(Filter),
    /// A function under `folder`, in the file or package whose path ends with `module`.
    Function {
        folder: String,
        module: String,
        name: String,
    },
    /// The routes with `method` and the first of `paths` that any has, their handlers and their clients.
    Route {
        method: String,
        paths: Vec<String>,
    },
    Topic {
        system: SmolStr,
        name: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    /// Those of the files that it names itself.
    Direct,
    /// At any depth, those that fit all that is given.
    Matching { family: Option<String>, name: Option<String>, image: Option<String> },
}

impl From<Address> for Target {
    fn from(address: Address) -> Self {
        Self::Named(address)
    }
}

/// Files that are used together: a Kustomize folder, a style sheet with its imports.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    /// Each entry lists the paths at which one file may be.
    pub includes: Vec<Vec<String>>,
    /// Files whose resources amend the included ones.
    pub patches: Vec<String>,
    /// Replaces the namespace of all that it includes.
    pub namespace: Option<String>,
}
