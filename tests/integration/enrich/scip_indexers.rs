//! `ingest scip` on the output of real indexers.

use serde_json::{Value, json};

use super::project::{
    GO, GUESS, PYTHON, Project, RUST, SCIP, TYPESCRIPT, expect_go_edges, expect_python_edges,
    expect_typescript_edges,
};
use crate::support::{Backend, on_both_stores};

on_both_stores!(typescript_edges_join_the_same_nodes_and_outlive_a_reindex);

#[track_caller]
fn ingest_cleanly(project: &Project, index: &str) -> Value {
    let report = project.json(&["ingest", "scip", index]);
    assert_eq!((&report["changed"], &report["absent"]), (&json!([]), &json!([])));
    report
}

fn typescript_edges_join_the_same_nodes_and_outlive_a_reindex(backend: Backend) {
    let project = Project::new(backend, TYPESCRIPT);
    project.ok(&["index"]);
    let nodes = project.json(&["export"])["nodes"].take();

    ingest_cleanly(&project, &project.make_index("", "scip-typescript", &["index"]));
    let edges = project.edges();
    expect_typescript_edges(&edges, SCIP, &[GUESS, SCIP]);
    edges.expect("plain references Animal", &[GUESS, SCIP]);
    assert_eq!(project.json(&["export"])["nodes"], nodes);

    project.ok(&["index"]);
    assert_eq!(project.edges(), edges);

    project.edit("src/keeper.ts", "export function plain", "\nexport function plain");
    project.ok(&["index"]);
    project
        .edges()
        .expect("narrowed calls Animal.speak", &[GUESS])
        .expect("narrowed calls Dog.speak", &[])
        .expect("Dog extends Animal", &[GUESS, SCIP]);
}

#[test]
fn an_index_made_in_a_subfolder_finds_its_place() {
    let project = Project::new(Backend::Sqlite, &[("other/src/keeper.ts", "export const unrelated = 1;\n")]);
    for (path, text) in TYPESCRIPT {
        project.write(
            &format!("apps/zoo/{path}"),
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
                .trim_start_matches(|it| it == '\u{feff}' && path.ends_with("json")),
        );
    }
    let index = project.make_index("apps/zoo", "scip-typescript", &["index"]);
    assert_eq!(ingest_cleanly(&project, &index)["folder"], "apps/zoo");
    expect_typescript_edges(&project.edges(), SCIP, &[GUESS, SCIP]);

    assert_eq!(project.json(&["ingest", "scip", &index, "--folder", "./apps/zoo/"])["files"], 2);
    assert!(project.fails(&["ingest", "scip", &index, "--folder", "apps"]).contains("none of its files"));
    assert!(project.fails(&["ingest", "scip", &index, "--folder", ".."]).contains("outside the repository"));
}

#[test]
fn a_change_reaches_another_repository_through_its_package() {
    let tsconfig = TYPESCRIPT[1];
    let library = Project::new(
        Backend::Sqlite,
        &[
            tsconfig,
            ("blastline.toml", "repo = 'money'"),
            ("package.json", r#"{"name": "@acme/money", "version": "2.0.0"}"#),
            (
                "src/purse.ts",
                "export class Purse {\n  add() {}\n  empty() {}\n}\nexport const open = () => new Purse();\n",
            ),
        ],
    );
    let user = Project::new(
        Backend::Sqlite,
        &[
            tsconfig,
            ("blastline.toml", "repo = 'till'"),
            ("package.json", r#"{"name": "till", "version": "1.0.0"}"#),
            (
                "node_modules/@acme/money/package.json",
                r#"{"name": "@acme/money", "version": "1.0.0", "types": "dist/index.d.ts"}"#,
            ),
            (
                "node_modules/@acme/money/dist/index.d.ts",
                "export declare class Purse { add(): void; empty(): void }\nexport declare function open(): Purse;\n",
            ),
            (
                "till.ts",
                "import { open } from '@acme/money';\nexport function pay() { open().add(); }\nexport function close() { open().empty(); }\n",
            ),
        ],
    );
    user.ok(&["ingest", "scip", &user.make_index("", "scip-typescript", &["index"]), "--db", &library.db()]);
    ingest_cleanly(&library, &library.make_index("", "scip-typescript", &["index"]));

    let reached = library.reached("src/purse.ts:2");
    assert!(reached.contains("pay") && !reached.contains("close"), "{reached:?}");
}

#[test]
#[ignore = "needs scip-python"]
fn python() {
    let project = Project::new(Backend::Sqlite, PYTHON);
    let arguments = ["index", ".", "--project-name", "zoo", "--project-version", "1.0"];
    ingest_cleanly(&project, &project.make_index("", "scip-python", &arguments));
    let edges = project.edges();
    expect_python_edges(&edges, SCIP, &[GUESS, SCIP]);
    edges.has("Dog.speak overrides Animal.speak", SCIP);
}

#[test]
#[ignore = "needs scip-go"]
fn go() {
    let project = Project::new(Backend::Sqlite, GO);
    let index = project.make_index("", "scip-go", &[]);
    ingest_cleanly(&project, &index);
    expect_go_edges(&project.edges(), SCIP, &[GUESS, SCIP]);

    project.write("report/report.go", format!("{}\nfunc Added() {{}}\n", GO[2].1));
    let changed = json!([{"file": "report/report.go", "reason": "`Added` on line 11 is not in the index"}]);
    assert_eq!(project.json(&["ingest", "scip", &index])["changed"], changed);
}

#[test]
#[ignore = "needs rust-analyzer"]
fn rust() {
    let project = Project::new(Backend::Sqlite, RUST);
    ingest_cleanly(&project, &project.make_index("", "rust-analyzer", &["scip", "."]));
    project
        .edges()
        .has("Shelf.count calls stocked", SCIP)
        .has("total calls Counter.count", SCIP)
        .has("Shelf.count overrides Counter.count", SCIP)
        .has("Shelf implements Counter", SCIP);
    let reached = project.reached("stocked");
    assert!(reached.contains("total") && !reached.contains("apart"), "{reached:?}");
}
