//! `enrich` with a real gopls.

use super::project::{GO, GUESS, LSP, Project, expect_go_edges, tool};
use crate::support::{Backend, Outcome, on_both_stores};

on_both_stores!(answers_outlive_a_reindex_and_only_changes_are_asked_again);

fn answers_outlive_a_reindex_and_only_changes_are_asked_again(backend: Backend) {
    let project = Project::new(backend, GO);
    let first = project.enrich("gopls", "gopls");
    let enriched = project.edges();
    expect_go_edges(&enriched, LSP, &[LSP]);
    assert!(project.reached("Bin.Count").contains("Virtual"), "an answered call of an interface is virtual");
    assert!(!project.reached("Shelf.Count").contains("Inferred"));

    project.ok(&["index"]);
    assert_eq!(project.edges(), enriched);
    assert_eq!(project.enrich("gopls", "gopls")["asked"], 0);

    project.edit("report/report.go", "func Plain", "// Plain counts.\nfunc Plain");
    project.ok(&["index"]);
    project
        .edges()
        .expect("Plain calls Shelf.Count", &[GUESS])
        .expect("Shelf.Count accesses Shelf.Size", &[LSP]);

    let second = project.enrich("gopls", "gopls");
    assert!(
        (1..first["asked"].as_u64().unwrap()).contains(&second["asked"].as_u64().unwrap()),
        "{first} {second}"
    );
    assert_eq!(project.edges(), enriched);

    project.ok(&["enrich", "--forget"]);
    assert_eq!(project.edges().count(LSP), 0);
}

#[test]
fn an_answer_goes_when_a_lookup_in_another_file_changes() {
    let project = Project::new(
        Backend::Sqlite,
        &[
            ("go.mod", "module example.com/shop\n\ngo 1.23\n"),
            (
                "types.go",
                "package shop\n\ntype Base struct{}\n\nfunc (Base) Count() int { return 0 }\n\ntype Shelf struct{ Base }\n",
            ),
            ("use.go", "package shop\n\nfunc Use(shelf Shelf) int { return shelf.Count() }\n"),
        ],
    );
    project.enrich("gopls", "gopls");
    project.edges().expect("Use calls Base.Count", &[LSP]);

    project.write("more.go", "package shop\n\nfunc (Shelf) Count() int { return 1 }\n");
    project.ok(&["index"]);
    project.edges().expect("Use calls Base.Count", &[]).expect("Use calls Shelf.Count", &[GUESS]);
}

#[test]
fn index_can_enrich_and_files_may_be_saved_the_windows_way() {
    let project = Project::new(Backend::Sqlite, GO);
    for (path, text) in &GO[1..] {
        project.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    tool("gopls");
    let said = Outcome::of(&mut project.with_tools(&["index", "--enrich"])).success();
    assert!(said.contains("guesses confirmed"), "{said}");
    expect_go_edges(&project.edges(), LSP, &[LSP]);
}

#[test]
fn an_answer_outside_the_repository_removes_the_guess() {
    let library = "package money\n\nfunc Round() {}\n";
    let project = Project::new(
        Backend::Sqlite,
        &[
            ("money/go.mod", "module example.com/money\n\ngo 1.23\n"),
            ("money/money.go", library),
            ("app/go.mod", "module example.com/app\n\ngo 1.23\n\nrequire example.com/money v1.0.0\n"),
            (
                "app/vendor/modules.txt",
                "# example.com/money v1.0.0\n## explicit; go 1.23\nexample.com/money\n",
            ),
            ("app/vendor/example.com/money/money.go", library),
            ("app/app.go", "package app\n\nimport \"example.com/money\"\n\nfunc Pay() { money.Round() }\n"),
        ],
    );
    project.ok(&["index"]);
    project.edges().expect("Pay calls Round", &[GUESS]);
    assert_eq!(project.enrich("gopls", "gopls")["removed"], 1);
    project.edges().expect("Pay calls Round", &[]);
}

#[test]
fn no_answer_leaves_the_guess() {
    let project = Project::new(
        Backend::Sqlite,
        &[
            ("money/go.mod", "module example.com/money\n\ngo 1.23\n"),
            ("money/money.go", "package money\n\nfunc Round() {}\n"),
            ("app/go.mod", "module example.com/app\n\ngo 1.23\n"),
            ("app/app.go", "package app\n\nimport \"example.com/money\"\n\nfunc Pay() { money.Round() }\n"),
        ],
    );
    project.set_servers("[gopls.env]\nGOPROXY = 'off'");
    assert_eq!(project.enrich("gopls", "gopls")["unanswered"], 1);
    project.edges().expect("Pay calls Round", &[GUESS]);
    assert_eq!(project.enrich("gopls", "gopls")["asked"], 0);
}

#[test]
fn several_modules_are_joined_with_and_without_a_workspace() {
    let replace = "require example.com/stock v0.0.0\n\nreplace example.com/stock => ../stock\n";
    for (workspace, requirement) in [(true, ""), (false, replace)] {
        let project = Project::new(
            Backend::Sqlite,
            &[
                ("stock/go.mod", "module example.com/stock\n\ngo 1.23\n"),
                (
                    "stock/stock.go",
                    "package stock\n\ntype Counter interface{ Count() int }\n\nfunc Total(c Counter) int { return c.Count() }\n",
                ),
                ("app/go.mod", &format!("module example.com/app\n\ngo 1.23\n\n{requirement}")),
                (
                    "app/app.go",
                    "package app\n\nimport \"example.com/stock\"\n\ntype Till struct{}\n\n\
                     func (Till) Count() int { return 1 }\n\nfunc Run() int { return stock.Total(Till{}) }\n",
                ),
            ],
        );
        if workspace {
            project.write("go.work", "go 1.23\n\nuse (\n\t./app\n\t./stock\n)\n");
        }
        project.enrich("gopls", "gopls");
        project
            .edges()
            .expect("Run calls Total", &[LSP])
            .expect("Till implements Counter", &[LSP])
            .expect("Till.Count overrides Counter.Count", &[LSP]);
    }
}

#[test]
fn files_behind_build_tags_are_answered_too() {
    let project = Project::new(
        Backend::Sqlite,
        &[
            ("go.mod", "module example.com/shop\n\ngo 1.23\n"),
            ("shop.go", "package shop\n\nfunc Open() {}\n"),
            ("seed.go", "//go:build e2e && !quick\n\npackage shop\n\nfunc Seed() { Open() }\n"),
            ("service_windows.go", "package shop\n\nfunc Install() { Open() }\n"),
        ],
    );
    project.enrich("gopls", "gopls");
    project.edges().expect("Seed calls Open", &[LSP]).expect("Install calls Open", &[LSP]);
}

#[test]
fn an_implementation_through_a_foreign_type_is_found_and_goes_when_the_interface_grows() {
    let project = Project::new(
        Backend::Sqlite,
        &[
            ("go.mod", "module example.com/shop\n\ngo 1.23\n"),
            ("door.go", "package shop\n\ntype Door interface {\n\tLock()\n\tUnlock()\n}\n"),
            ("safe.go", "package shop\n\nimport \"sync\"\n\ntype Safe struct{ sync.Mutex }\n"),
        ],
    );
    assert_eq!(project.enrich("gopls", "gopls")["found"], 1);
    project.edit("door.go", "type Door", "// Door shuts.\ntype Door");
    project.ok(&["index"]);
    project.edges().expect("Safe implements Door", &[LSP]);

    project.edit("door.go", "\tLock()", "\tSlam()\n\tLock()");
    project.ok(&["index"]);
    project.edges().expect("Safe implements Door", &[]);
}

#[test]
fn a_confirmed_name_stands_for_its_repeats() {
    let source =
        format!("package shop\n\nfunc Ring() {{}}\n\nfunc Peal() {{\n{}}}\n", "\tRing()\n".repeat(9));
    let project = Project::new(Backend::Sqlite, &[GO[0], ("bell.go", &source)]);
    let report = project.enrich("gopls", "gopls");
    assert!(report["asked"] == 1 && report["confirmed"] == 9, "{report}");
    project.edges().expect("Peal calls Ring", &[LSP]);
}
