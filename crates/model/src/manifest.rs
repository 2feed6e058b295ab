//! What a build file says about the code around it.

use serde::{Deserialize, Serialize};

use crate::named_enum;

named_enum! {
    pub enum Ecosystem as "ecosystem" {
        Go = (0, "go"),
        Npm = (1, "npm"),
        Python = (2, "python"),
        Cargo = (3, "cargo"),
        /// Gradle too.
        Maven = (4, "maven"),
        Nuget = (5, "nuget"),
        Composer = (6, "composer"),
        Gem = (7, "gem"),
        Swift = (8, "swift"),
        Pub = (9, "pub"),
    }
}

/// Paths are as written in the file: relative to its folder, with `/`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub ecosystem: Ecosystem,
    /// False for files that only steer resolution, such as `tsconfig.json` and `go.work`.
    pub marks_unit: bool,
    /// The name that it is published under: a Go module's path, `group:artifact` in Maven.
    pub name: Option<String>,
    /// The first and last of the lines that give its name and version.
    pub name_lines: Option<(u32, u32)>,
    pub dependencies: Vec<Dependency>,
    /// Named versions that dependencies use: Maven properties, Gradle variables. Each has its line.
    pub versions: Vec<(String, u32)>,
    /// Folders or globs of the workspace's members.
    pub members: Vec<String>,
    /// Where other packages enter it, best first. The pattern is `.` or a subpath such as `./util/*`.
    pub exports: Vec<PathMapping>,
    /// Import aliases for its own files: tsconfig's `paths`, package.json's `imports`.
    pub aliases: Vec<PathMapping>,
    /// The same, as a bundler or a test runner sets them: tried when nothing else leads to a file.
    pub bundler_aliases: Vec<PathMapping>,
    /// Folders that bare imports start from: tsconfig's `baseUrl`, setuptools' `package-dir`.
    pub source_roots: Vec<String>,
    /// The folder that built files go to, and the one that they come from: `outDir` and `rootDir`.
    pub output: Option<(String, String)>,
    /// Other manifests whose settings it inherits, the weakest first.
    pub extends: Vec<String>,
    /// Other manifests that cover parts of the same folder: tsconfig's `references`.
    pub references: Vec<String>,
    /// Files that start a program: package.json's `bin`, Cargo's `[[bin]]`.
    pub programs: Vec<String>,
}

impl Manifest {
    pub const fn new(ecosystem: Ecosystem) -> Self {
        Self {
            ecosystem,
            marks_unit: true,
            name: None,
            name_lines: None,
            dependencies: Vec::new(),
            versions: Vec::new(),
            members: Vec::new(),
            exports: Vec::new(),
            aliases: Vec::new(),
            bundler_aliases: Vec::new(),
            source_roots: Vec::new(),
            output: None,
            extends: Vec::new(),
            references: Vec::new(),
            programs: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    /// The name that it is published under.
    pub name: String,
    /// The name that code imports it by, where the manifest renames it.
    pub alias: Option<String>,
    /// The folder that it is taken from instead of a registry.
    pub local_path: Option<String>,
    /// How the modules that it provides start, as far as its name tells: `yaml` for PyYAML.
    pub provides: Vec<String>,
    /// Where its version is set, if not here.
    pub version_from: Option<VersionSource>,
    pub first_line: u32,
    pub last_line: u32,
}

/// Each is looked for in the manifest's own folder, then upward.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum VersionSource {
    /// One of [`Manifest::versions`].
    Variable(String),
    /// Another dependency with this name or alias: in a workspace's root, a catalog, a parent.
    Dependency(String),
}

/// A pattern with at most one `*`, and the paths that it stands for, best first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathMapping {
    pub pattern: String,
    pub targets: Vec<String>,
}
