//! `enrich` with the other built-in servers.

use super::project::{
    GUESS, LSP, PYTHON, Project, RUST, TYPESCRIPT, expect_python_edges, expect_typescript_edges,
};
use crate::support::Backend;

#[test]
fn typescript_confirms_corrects_and_removes() {
    let project = Project::new(Backend::Sqlite, TYPESCRIPT);
    project.ok(&["index"]);
    project
        .edges()
        .expect("narrowed calls Animal.speak", &[GUESS])
        .expect("dated calls Animal.toString", &[GUESS]);

    let report = project.enrich("typescript", "tsc");
    assert_eq!((&report["corrected"], &report["removed"]), (&1.into(), &1.into()), "{report}");
    expect_typescript_edges(&project.edges(), LSP, &[LSP]);
}

#[test]
fn a_workspace_package_keeps_its_edge_whether_it_is_unlinked_or_built() {
    let project = Project::new(
        Backend::Sqlite,
        &[
            (".gitignore", "dist\n"),
            ("package.json", r#"{"private": true, "workspaces": ["money", "app"]}"#),
            (
                "money/package.json",
                r#"{"name": "money", "main": "dist/index.js", "types": "dist/index.d.ts"}"#,
            ),
            ("money/tsconfig.json", r#"{"compilerOptions": {"rootDir": "src", "outDir": "dist"}}"#),
            ("money/src/index.ts", "export function round() {}\n"),
            ("app/package.json", r#"{"name": "app", "dependencies": {"money": "*"}}"#),
            ("app/tsconfig.json", r#"{"compilerOptions": {"module": "node16"}}"#),
            ("app/pay.ts", "import { round } from 'money';\nexport function pay() { round(); }\n"),
        ],
    );
    project.enrich("typescript", "tsc");
    project.edges().expect("pay calls round", &[GUESS]);

    project.write("money/dist/index.d.ts", "export declare function round(): void;\n");
    std::fs::create_dir(project.root().join("node_modules")).unwrap();
    std::os::unix::fs::symlink("../money", project.root().join("node_modules/money")).unwrap();
    project.edit("app/pay.ts", "round();", "round(); ");
    assert_eq!(project.enrich("typescript", "tsc")["unanswered"], 1);
    project.edges().expect("pay calls round", &[GUESS]);
}

#[test]
fn pyright_confirms_and_corrects() {
    let project = Project::new(Backend::Sqlite, PYTHON);
    project.enrich("pyright", "pyright-langserver");
    expect_python_edges(&project.edges(), LSP, &[LSP]);
}

#[test]
fn a_base_that_only_a_server_finds_brings_its_overrides() {
    let project = Project::new(Backend::Sqlite, PYTHON);
    let pup =
        "from zoo import animals\n\nclass Pup(dict(a=animals).popitem()[1].Dog):\n    def speak(self): ...\n";
    project.write("zoo/pup.py", pup);
    project.ok(&["index"]);
    project.edges().expect("Pup extends Dog", &[]);
    project.enrich("pyright", "pyright-langserver");
    project.edges().expect("Pup extends Dog", &[LSP]).expect("Pup.speak overrides Dog.speak", &[LSP]);
}

#[test]
fn missed_references_are_found_without_asking_about_every_namesake() {
    const NAMESAKES: u64 = 60;
    let mut source = "export interface Box { width: number; depth: number }
type Sized<T> = T extends unknown ? Partial<T> : never;
export function common(): Sized<Box> { return { width: 1 }; }
export function rare(): Sized<Box> { return { depth: 1 }; }
export function mention() { return 'depth: 1'; /* depth: 1 */ }
"
    .to_owned();
    (0..NAMESAKES).for_each(|at| {
        source += &format!("export function other{at}() {{ JSON.stringify({{ width: 1 }}); }}\n")
    });
    let project = Project::new(Backend::Sqlite, &[TYPESCRIPT[1], ("box.ts", &source)]);

    let report = project.enrich("typescript", "tsc");
    assert!(report["found"] == 2 && report["asked"].as_u64().unwrap() < NAMESAKES, "{report}");
    project
        .edges()
        .expect("common accesses Box.width", &[LSP])
        .expect("rare accesses Box.depth", &[LSP])
        .expect("mention accesses Box.depth", &[])
        .expect("other0 accesses Box.width", &[]);
}

#[test]
#[ignore = "needs rust-analyzer"]
fn rust_analyzer_is_asked_once_it_has_loaded() {
    let project = Project::new(Backend::Sqlite, RUST);
    project.enrich("rust-analyzer", "rust-analyzer");
    project
        .edges()
        .expect("Shelf.count calls stocked", &[LSP])
        .expect("total calls Counter.count", &[LSP])
        .expect("Shelf.count overrides Counter.count", &[LSP]);
}
