//! A repository with the installed tools on its `PATH`, and its graph in a form that is easy to assert on.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Backend, Outcome, Sandbox, project_root};

/// The path of a program that `tests/run` installs.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let path = project_root().join(".tools/bin").join(name);
    assert!(path.exists(), "this test needs {name}: `tests/run` or `tests/run --full` installs it");
    path
}

pub struct Project {
    sandbox: Sandbox,
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Project {
    pub fn new(backend: Backend, files: &[(&str, &str)]) -> Self {
        Self { sandbox: Sandbox::with_files(backend, files) }
    }

    /// Sets the user's own language servers.
    pub fn set_servers(&self, rows: &str) {
        self.write("../config/blastline/language-servers.toml", rows);
    }

    /// The binary, with the installed tools first on `PATH` and none of the developer's own servers.
    pub fn with_tools(&self, arguments: &[&str]) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = [project_root().join(".tools/bin")].into_iter().chain(std::env::split_paths(&inherited));
        let mut command = self.command(arguments);
        command
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("XDG_CONFIG_HOME", self.root().join("../config"));
        command
    }

    /// The report of one server, which must finish.
    #[track_caller]
    pub fn enrich(&self, server: &str, program: &str) -> Value {
        tool(program);
        let report =
            Outcome::of(&mut self.with_tools(&["enrich", "--only", server, "--format", "json"])).success();
        serde_json::from_str::<Value>(&report).unwrap()["servers"][0].take()
    }

    /// Runs an indexer in `folder`, and gives the path of its index, which lies outside the repository.
    #[track_caller]
    pub fn make_index(&self, folder: &str, program: &str, arguments: &[&str]) -> String {
        let index = self.root().with_file_name(format!("{program}-{}.scip", folder.replace('/', "-")));
        let mut command = Command::new(tool(program));
        command.current_dir(self.root().join(folder)).args(arguments).arg("--output").arg(&index);
        Outcome::of(command.env_remove("CARGO_TARGET_DIR")).success();
        index.display().to_string()
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = std::fs::read_to_string(self.root().join(path)).unwrap();
        assert!(text.contains(from), "{path} does not hold {from}");
        self.write(path, text.replace(from, to));
    }

    /// The stored graph's edges.
    pub fn edges(&self) -> Edges {
        let name = |id: &Value| {
            let id = id.as_str().unwrap();
            id.split("::").nth(1).unwrap_or(id).to_owned()
        };
        let line = |edge: &Value| {
            let (kind, provenance) = (edge["kind"].as_str().unwrap(), edge["provenance"].as_str().unwrap());
            format!("{} {kind} {} {provenance}", name(&edge["source"]), name(&edge["target"]))
        };
        Edges(self.json(&["export"])["edges"].as_array().unwrap().iter().map(line).collect())
    }

    /// The names of what a change to `target` reaches.
    pub fn reached(&self, target: &str) -> BTreeSet<String> {
        let report = self.json(&["impact", target]);
        report["impacted"]
            .as_array()
            .unwrap()
            .iter()
            .map(|node| node["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// Lines such as `run calls Shelf.find lsp_resolved`.
#[derive(Debug, PartialEq, Eq)]
pub struct Edges(BTreeSet<String>);

impl Edges {
    /// Asserts that `edge` (source, kind, target) is there under exactly these provenances; none for no edge.
    #[track_caller]
    pub fn expect(&self, edge: &str, provenances: &[&str]) -> &Self {
        let found: Vec<_> =
            self.0.iter().filter_map(|line| line.strip_prefix(edge)?.strip_prefix(' ')).collect();
        assert_eq!(found, provenances, "for `{edge}` among {:#?}", self.0);
        self
    }

    /// Asserts that `edge` is there under this provenance, whatever syntax made of it.
    #[track_caller]
    pub fn has(&self, edge: &str, provenance: &str) -> &Self {
        assert!(
            self.0.contains(&format!("{edge} {provenance}")),
            "no `{edge} {provenance}` among {:#?}",
            self.0
        );
        self
    }

    /// Whether `edge` is there under any provenance.
    pub fn includes(&self, edge: &str) -> bool {
        self.0.iter().any(|line| line.starts_with(&format!("{edge} ")))
    }

    pub fn count(&self, provenance: &str) -> usize {
        self.0.iter().filter(|line| line.ends_with(provenance)).count()
    }
}

pub const GUESS: &str = "ast_inferred";
pub const LSP: &str = "lsp_resolved";
pub const SCIP: &str = "scip_resolved";

/// Narrowing is beyond syntax, so it guesses wrong in `narrowed` and `dated`.
pub const TYPESCRIPT: &[(&str, &str)] = &[
    ("package.json", r#"{"name": "zoo", "version": "1.0.0"}"#),
    ("tsconfig.json", r#"{"compilerOptions": {"strict": true, "target": "es2022", "module": "node16"}}"#),
    (
        "src/animals.ts",
        "export interface Fed { feed(): void }
export class Animal implements Fed {
  constructor(readonly name: string) {}
  feed() {}
  speak() { return ''; }
  toString() { return this.name; }
}
export class Dog extends Animal {
  speak() { return 'woof'; }
  fetch() {}
}
export function isDog(value: unknown): value is Dog { return value instanceof Dog; }
export function isDate(value: unknown): value is Date { return value instanceof Date; }
export function pick(name: string): Animal;
export function pick(name: number): Animal;
export function pick(name: unknown) { return new Animal(String(name)); }
export type Pets = { [Name in 'rex' | 'fido']: Dog };
",
    ),
    (
        "src/keeper.ts",
        "import { Animal, Dog, isDate, isDog, pick, type Pets } from './animals.js';
export function plain(animal: Animal) { return ['é😀', animal.speak()]; }
export function narrowed(animal: Animal) { return isDog(animal) && animal.speak(); }
export function dated(thing: Animal | Date) { return isDate(thing) && thing.toString(); }
export function mapped(pets: Pets) { pets.rex.fetch(); }
export function built() { return new Dog('rex'); }
export function overloaded() { return pick(1); }
export function handed(): { pick: unknown } & Kit { return { pick }; }
export interface Kit { pick: unknown }
export function shadowed(isDog: () => void) { isDog(); }
",
    ),
];

/// What any compiler must make of [`TYPESCRIPT`]. `confirmed` are the provenances of a right guess.
#[track_caller]
pub fn expect_typescript_edges(edges: &Edges, answered: &str, confirmed: &[&str]) {
    edges
        .expect("plain calls Animal.speak", confirmed)
        .expect("narrowed calls Dog.speak", &[answered])
        .expect("narrowed calls Animal.speak", &[])
        .expect("dated calls Animal.toString", &[])
        .has("mapped calls Dog.fetch", answered)
        .expect("built calls Dog", confirmed)
        .expect("built calls Animal.constructor", confirmed)
        .expect("overloaded calls pick", confirmed)
        .expect("shadowed calls isDog", &[])
        .expect("Animal implements Fed", confirmed)
        .expect("Animal.feed overrides Fed.feed", confirmed);
    assert!(edges.includes("handed references pick"), "{edges:#?}");
}

pub const PYTHON: &[(&str, &str)] = &[
    ("pyproject.toml", "[project]\nname = \"zoo\"\nversion = \"1.0\"\n"),
    ("zoo/__init__.py", ""),
    (
        "zoo/animals.py",
        "from typing import TypeGuard

class Animal:
    def speak(self): ...

class Dog(Animal):
    def speak(self): ...

def is_dog(value: object) -> TypeGuard[Dog]:
    return isinstance(value, Dog)
",
    ),
    (
        "zoo/keeper.py",
        "from zoo.animals import Animal, is_dog

class Collar:
    __slots__ = ['size']

    def __init__(self):
        self.size = 1

    def loosen(self):
        return self.size + 1

def plain(animal: Animal):
    return 'é😀', animal.speak()

def narrowed(animal: Animal):
    return is_dog(animal) and animal.speak()

def untyped(animal):
    return animal.speak()
",
    ),
];

#[track_caller]
pub fn expect_python_edges(edges: &Edges, answered: &str, confirmed: &[&str]) {
    edges
        .expect("plain calls Animal.speak", confirmed)
        .expect("narrowed calls Dog.speak", &[answered])
        .expect("narrowed calls Animal.speak", &[])
        .has("narrowed calls is_dog", "ast_resolved")
        .expect("untyped calls Animal.speak", &[])
        .expect("untyped calls Dog.speak", &[])
        .expect("Collar.loosen references Collar", &[]);
    assert!(edges.includes("Collar.loosen accesses Collar.size"), "{edges:#?}");
}

pub const GO: &[(&str, &str)] = &[
    ("go.mod", "module example.com/shop\n\ngo 1.23\n"),
    (
        "stock/stock.go",
        "package stock

type Counter interface{ Count() int }

type Shelf struct{ Size int }

func (s Shelf) Count() int { return s.Size }

type Bin struct{}

func (Bin) Count() int { return 0 }

func Last[S ~[]E, E any](items S) E { return items[len(items)-1] }

func Apply[A, B any](a A, f func(A) B) B { return f(a) }

func ToBin(int) Bin { return Bin{} }
",
    ),
    (
        "report/report.go",
        "package report

import \"example.com/shop/stock\"

func Plain(shelf stock.Shelf) int { return len(\"é😀\") + shelf.Count() }

func Inferred() int { return stock.Apply(1, stock.ToBin).Count() }

func Virtual(counters []stock.Counter) int { return stock.Last(counters).Count() }
",
    ),
];

#[track_caller]
pub fn expect_go_edges(edges: &Edges, answered: &str, confirmed: &[&str]) {
    edges
        .expect("Plain calls Shelf.Count", confirmed)
        .has("Inferred calls Bin.Count", answered)
        .expect("Inferred calls Shelf.Count", &[])
        .has("Virtual calls Counter.Count", answered)
        .expect("Shelf.Count accesses Shelf.Size", confirmed)
        .expect("Shelf implements Counter", confirmed)
        .expect("Bin.Count overrides Counter.Count", confirmed);
}

pub const RUST: &[(&str, &str)] = &[
    ("Cargo.toml", "[package]\nname = \"stock\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n"),
    (
        "src/lib.rs",
        "pub trait Counter {
    fn count(&self) -> u8;
}

pub struct Shelf;

impl Counter for Shelf {
    fn count(&self) -> u8 {
        stocked()
    }
}

fn stocked() -> u8 {
    1
}

pub fn total(counter: &dyn Counter) -> (&'static str, u8) {
    (\"é😀\", counter.count())
}

pub fn apart() {}
",
    ),
];
