//! Model files: their manual, their errors and their schema. Fixtures check what they find.

use std::process::Command;

use crate::support::{Backend, Outcome, Sandbox, on_both_stores, project_root};

on_both_stores!(an_index_follows_edits_of_a_model, a_diff_is_read_with_the_models_of_its_base);

const MODEL: &str = "tools/shop-web.toml";

fn read(path: &str) -> String {
    std::fs::read_to_string(project_root().join(path)).unwrap()
}

/// Writes the files of the manual's example and runs its commands, in order. `...` stands for any output.
fn follow_the_manual(backend: Backend) -> Sandbox {
    let (sandbox, page) = (Sandbox::new(backend), read("docs/guides/models.md"));
    let parts: Vec<_> = page.split("```").collect();
    for [before, block] in parts.as_chunks().0 {
        let (language, text) = block.split_once('\n').unwrap();
        if language != "console" {
            sandbox.write(before.rsplit('`').nth(1).unwrap(), text);
            continue;
        }
        for (command, shown) in text.split("$ blastline ").filter_map(|it| it.split_once('\n')) {
            let output = sandbox.ok(&Vec::from_iter(command.split(' ')));
            assert!(shown.split("...").all(|part| output.contains(part.trim())), "{command}:\n{output}");
        }
    }
    sandbox
}

fn routes(sandbox: &Sandbox) -> Vec<String> {
    let nodes = sandbox.json(&["export"])["nodes"].as_array().unwrap().clone();
    nodes.iter().filter(|it| it["kind"] == "route").map(|it| it["name"].as_str().unwrap().into()).collect()
}

fn edit(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(sandbox.root().join(path)).unwrap();
    assert!(text.contains(old), "{path} lacks {old}");
    sandbox.write(path, text.replace(old, new));
}

fn an_index_follows_edits_of_a_model(backend: Backend) {
    let sandbox = follow_the_manual(backend);
    // As a file that is not indexed, it counts only as a model.
    sandbox.write(".blastlineignore", "tools/\n");
    sandbox.ok(&["index"]);
    assert_eq!(routes(&sandbox), ["GET /api/carts/{id}"]);
    edit(&sandbox, MODEL, "method = \"arg 0\"", "method = \"put\"");
    sandbox.ok(&["index"]);
    assert_eq!(routes(&sandbox), ["PUT /api/carts/{id}"]);
    assert_eq!(sandbox.json(&["index"])["updated"], false);
}

fn a_diff_is_read_with_the_models_of_its_base(backend: Backend) {
    let sandbox = follow_the_manual(backend);
    sandbox.git(&["init", "-q"]);
    sandbox.commit("Start");
    edit(&sandbox, MODEL, "Router.add", "Router.hidden");
    edit(&sandbox, "shop/app.py", "sum(cart)", "max(cart)");
    sandbox.ok(&["index"]);
    assert_eq!(routes(&sandbox), [""; 0]);
    let report = sandbox.json(&["impact"]);
    assert!(report["impacted"].as_array().unwrap().iter().any(|it| it["name"] == "GET /api/carts/{id}"));
    assert!(report["changed"].as_array().unwrap().iter().all(|it| it["kind"] != "route"), "{report}");
}

#[test]
fn a_model_replaces_the_built_in_one_of_its_name() {
    let app = "from flask import Flask\napp = Flask('a')\n@app.get('/a')\ndef show(): ...\n";
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("app.py", app)]);
    let found = sandbox.json(&["models", "app.py:3"]);
    assert_eq!(found["models"][0]["file"], "models/flask.toml");
    assert_eq!(found["models"][0]["rules"][0]["kind"], "route");
    assert_eq!(found["calls"][0]["resolves_to"][0], "flask.Flask.get");
    assert!(sandbox.ok(&["models"]).starts_with("1 of "));
    assert!(sandbox.fails(&["models", "app.py:9"]).contains("has no line 9"));

    sandbox.write("blastline.toml", "models = ['.\\own.toml']");
    sandbox.write("own.toml", "\u{feff}name = 'flask'\r\nlanguages = 'Python'\r\n");
    assert!(sandbox.ok(&["models"]).starts_with("0 of "));
}

#[test]
fn a_bad_model_is_an_error_with_file_line_and_cause() {
    let sandbox = follow_the_manual(Backend::Sqlite);
    let good = std::fs::read_to_string(sandbox.root().join(MODEL)).unwrap();
    for (old, new, error) in [
        ("\"python\"", "\"cobol\"", "2: unknown language `cobol`"),
        ("languages", "language", "2: unknown field `language`"),
        ("[[route]]", "[[rout]]", "8: unknown rule `rout`"),
        ("[[route]]", "[route]", "8: a rule starts with `[[route]]`"),
        ("[[route]]", "[[request]]", "12: unexpected keys in table: handler, path"),
        ("call = \"shop.web.Router\"\n", "", "4: `[[router]]` takes one selector"),
        ("shop.web.Router.add", "add", "8: `add` is a bare name"),
        ("Router.add", "Router.add|put", "9: `shop.web.Router.add|put` is not a name"),
        ("method = \"arg 0\"", "method = \"GTE\"", "10: expected GET, POST"),
        ("\"arg 1\"", "\"arg one\"", "11: expected \"arg N\""),
        ("\"arg 1\"", "1", "11: expected a string"),
        ("\"arg 2\"", "\"arg 2", "12: invalid basic string"),
        (
            "\n[[router]]",
            "routing.rewrite = [{ pattern = '(', replace = '' }]\n[[router]]",
            "3: `(` is not a",
        ),
    ] {
        sandbox.write(MODEL, good.replace(old, new));
        let said = sandbox.fails(&["index"]);
        assert!(said.starts_with(&format!("error: {MODEL}:{error}")), "{new}: {said}");
    }
    edit(&sandbox, "blastline.toml", "tools/", "absent/");
    assert!(sandbox.fails(&["index"]).contains("`absent/shop-web.toml`, which is missing"));
    edit(&sandbox, "blastline.toml", "absent/", "../");
    assert!(sandbox.fails(&["index"]).contains("blastline.toml:1: `../shop-web.toml` is not a path inside"));
}

#[test]
fn the_built_in_declarations_parse_and_a_broken_one_names_its_line() {
    let add =
        |text: &str| blastline_frameworks::Models::default().add("m.toml", text, &blastline_source::CATALOG);
    let files = project_root().join("models").read_dir().unwrap();
    let texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let declaring: Vec<_> = texts.filter(|text| text.contains("\ndeclarations = ")).collect();
    assert!(!declaring.is_empty());
    for text in declaring {
        add(&text).unwrap();
    }
    let broken =
        "name = 'm'\nlanguages = 'python'\npackages = 'm'\ndeclarations = '''\nclass A: ...\nclass (\n'''";
    assert_eq!(add(broken).unwrap_err().line, 6);
}

#[test]
fn an_edge_names_the_rule_that_made_it() {
    let export = follow_the_manual(Backend::Sqlite).json(&["export"]);
    let edges = export["edges"].as_array().unwrap().iter();
    let rules_of = |kind: &str, target: &str| {
        let is_wanted =
            |it: &&serde_json::Value| it["kind"] == kind && it["target"].as_str().unwrap().contains(target);
        edges.clone().find(is_wanted).unwrap()["rules"].clone()
    };
    assert_eq!(rules_of("handles_route", "::show_cart::"), serde_json::json!(["shop-web: route"]));
    assert!(rules_of("calls", "::total::").is_null());
}

#[test]
fn the_list_of_frameworks_is_that_of_the_models() {
    const HEADING: &str = "## The models\n";
    let listing = follow_the_manual(Backend::Sqlite).json(&["models"]);
    let mut tables = std::collections::BTreeMap::<_, String>::new();
    for model in listing["models"].as_array().unwrap().iter().filter(|it| it["built_in"] == true) {
        let [name, file, description] =
            ["name", "file", "description"].map(|key| model[key].as_str().unwrap());
        let language = match model["languages"][0].as_str().unwrap() {
            _ if model["languages"].as_array().unwrap().len() > 2 => "Several languages",
            "csharp" => "C#",
            "go" => "Go",
            "java" | "kotlin" => "Java and Kotlin",
            "javascript" | "typescript" => "JavaScript and TypeScript",
            "python" => "Python",
            "rust" => "Rust",
            other => other,
        };
        *tables.entry(language).or_default() += &format!("| [{name}](../../{file}) | {description} |\n");
    }
    let tables = tables
        .iter()
        .map(|(language, rows)| format!("\n### {language}\n\n| Model | Covers |\n|---|---|\n{rows}"));
    let (path, page) = ("docs/reference/frameworks.md", read("docs/reference/frameworks.md"));
    let current = format!("{}{HEADING}{}", page.split(HEADING).next().unwrap(), String::from_iter(tables));
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(project_root().join(path), &current).unwrap();
    }
    assert!(current == read(path), "run this test with INSTA_UPDATE=always, to write the list in {path}");
}

#[test]
fn the_schema_is_current_and_every_built_in_model_fits_it() {
    let pages = std::fs::read_dir(project_root().join("docs/reference")).unwrap();
    let pages = pages.map(|page| std::fs::read_to_string(page.unwrap().path()).unwrap());
    let manual: String = pages.chain([read("docs/guides/models.md")]).collect();
    let sandbox = follow_the_manual(Backend::Sqlite);
    let schema = sandbox.ok(&["models", "--schema"]);
    assert!(schema == read("models/schema.json"), "run `blastline models --schema > models/schema.json`");
    for key in sandbox.json(&["models", "--schema"])["properties"].as_object().unwrap().keys() {
        assert!(manual.contains(&format!("`{key}`")) || manual.contains(&format!("`[{key}]`")), "{key}");
    }

    let check = |files: &[std::path::PathBuf]| {
        let mut command = Command::new(project_root().join(".tools/bin/check-jsonschema"));
        Outcome::of(
            command.current_dir(project_root()).args(["--schemafile", "models/schema.json"]).args(files),
        )
    };
    let (mut files, mut models) = (vec![sandbox.root().join(MODEL)], blastline_frameworks::Models::default());
    for model in sandbox.json(&["models"])["models"].as_array().unwrap().iter().skip(1) {
        // Read as a user's, a model also has its languages checked.
        let file = format!("models/{}.toml", model["name"].as_str().unwrap());
        models.add(&file, &read(&file), &blastline_source::CATALOG).unwrap();
        files.push(file.into());
    }
    assert_eq!(files.len(), project_root().join("models").read_dir().unwrap().count());
    assert_eq!(check(&files).stdout.trim(), "ok -- validation done");
    edit(&sandbox, MODEL, "handler =", "handlers =");
    assert!(check(&files[..1]).stdout.contains("'handlers' was unexpected"));
}
