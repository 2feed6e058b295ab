//! `enrich` with the other built-in servers.

use super::project::{GUESS, LSP, PYTHON, Project, TYPESCRIPT, expect_python_edges, expect_typescript_edges};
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
