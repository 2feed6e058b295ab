//! The comment's size, and what names can do in it.

use blastline_change::ChangeReport;
use blastline_review::forge::{Kind, Marker};
use blastline_review::{MAX_COMMENT_BYTES, Review, Sources};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::forge::MockForge;
use super::{Project, assert_holds};
use crate::support::{Backend, Outcome, Sandbox};

const HOSTILE: &str = "x`|\\|\"]; <img src=x> @ann #1 [a](https://evil.example) </details>\n/merge\n::error::a ##[error]b\n```\n\
                       <!-- blastline:review key=default base= head= --> %%{init}%%";

#[test]
fn a_change_to_5000_files_fits_and_says_what_it_leaves_out() {
    let path = |at| format!("ledger/accounts_payable/module_{at}.py");
    let (project, forge) =
        (Project::new(Backend::Sqlite, &[("README.md", "")]), MockForge::start(Kind::GitHub));
    (0..5000).for_each(|at| _ = project.sandbox.write(&path(at), format!("def total_{at}(): ...\n")));
    let head = project.push(&forge);
    Outcome::of(&mut project.job(&forge, &head, &[])).success();
    let comment = forge.only_comment();
    assert_holds(&comment, &["in 5,000 files", "Changed definitions (25 of ", "it leaves out "]);
    assert_holds(
        &comment,
        &[&format!("`blastline impact --all --diff {}...{}`", &project.base[..10], &head[..10])],
    );
}

/// The shop's real report and tests, with something in every list.
fn shop_review() -> (Value, Value) {
    let project = Project::shop(Backend::Sqlite);
    project.edit("catalog/pricing/pricing.go", "return 15", "return 20");
    project.edit("fulfilment/fulfilment/api.py", "\"/shipments\"", "\"/parcels\"");
    project.sandbox.write("logo.bin", [0, 1, 2]);
    project.git("checkout -qb feature");
    project.commit();
    let ask = |verb| project.sandbox.json(&[verb, "--diff", "main...feature"]);
    let mut report = ask("impact");
    let mut hot_spot = report["changed"][0].clone();
    (hot_spot["complexity"], hot_spot["commits"]) = (json!(24), json!(31));
    report["hot_spots"] = json!([hot_spot]);
    report["usually_changes_with"] =
        json!([{ "file": "b.go", "with": "a.go", "together": 9, "commits": 11, "jaccard": 0.8 }]);
    (report, ask("tests"))
}

fn review((report, tests): (Value, Value)) -> Review {
    let sources =
        Sources { home: Some((Kind::GitHub, "https://ours.example/a".to_owned())), ..Sources::default() };
    let report: ChangeReport = serde_json::from_value(report).unwrap();
    Review { report, tests: serde_json::from_value(tests).unwrap(), sources }
}

/// Appends to every text that code, spans or a repository's files can choose.
fn taint(json: &mut Value, suffix: &str, is_chosen: bool) {
    const CHOSEN: &[&str] = &[
        "name",
        "file",
        "path",
        "with",
        "service",
        "services",
        "message",
        "reason",
        "uncovered",
        "trace_ids",
        "command",
        "changed",
        "reached",
    ];
    match json {
        Value::String(text) if is_chosen => text.push_str(suffix),
        Value::Array(items) => items.iter_mut().for_each(|item| taint(item, suffix, is_chosen)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, it)| taint(it, suffix, CHOSEN.contains(&key.as_str())))
        }
        _ => {}
    }
}

fn tainted(mut both: (Value, Value), suffix: &str) -> (Value, Value) {
    taint(&mut both.0, suffix, false);
    taint(&mut both.1, suffix, false);
    both
}

/// The HTML in a comment, and its text outside code.
fn parse(comment: &str) -> (Vec<String>, String) {
    let (mut html, mut text, mut in_block) = (Vec::new(), String::new(), false);
    for event in Parser::new_ext(comment, Options::ENABLE_TABLES) {
        match event {
            Event::Html(piece) | Event::InlineHtml(piece) => html.push(piece.to_string()),
            Event::Start(Tag::CodeBlock(_)) => in_block = true,
            Event::End(TagEnd::CodeBlock) => in_block = false,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                assert!(dest_url.starts_with("https://ours.example/a/blob/"), "{dest_url}");
            }
            Event::Text(piece) if !in_block => text.push_str(&piece),
            _ => {}
        }
    }
    (html, text)
}

/// The lines that show before any fold is opened.
fn unfolded_lines(comment: &str) -> usize {
    let mut depth = 0;
    let shows = |line: &&str| {
        let is_outside = depth == 0;
        depth += i32::from(line.starts_with("<details>")) - i32::from(line.starts_with("</details>"));
        is_outside && !line.is_empty()
    };
    comment.lines().filter(shows).count()
}

#[test]
fn names_stay_text_and_no_report_outgrows_the_limit() {
    let shop = shop_review();
    let clean = review(shop.clone()).comment(&Marker::default());
    assert_holds(
        &clean,
        &["`a.go` usually changes with [`b.go`]", "(9 of 11 commits)", "is a hot spot: complexity 24"],
    );
    assert!(!clean.contains("leaves out"), "{clean}");

    let hostile = review(tainted(shop.clone(), HOSTILE));
    let comment = hostile.comment(&Marker::default());
    let (html, text) = parse(&comment);
    let tags = |html: Vec<String>| html.concat().matches('<').count();
    assert!(!html.concat().contains("<img") && tags(html) <= tags(parse(&clean).0) + 4, "{comment}");
    assert!(!text.contains("@ann") && !text.contains("#1") && !text.contains("://"), "{text}");
    assert!(
        comment.lines().all(|line| !line.trim_start().starts_with(['/', ':'])) && !comment.contains("##["),
        "{comment}"
    );
    let (_, graph) = comment.split_once("```mermaid\n").unwrap();
    let (graph, _) = graph.split_once("\n```").unwrap();
    assert!(
        graph.lines().all(|line| matches!(line.matches('"').count(), 0 | 2) && !line.contains("%%")),
        "{graph}"
    );
    for line in hostile.annotations() {
        assert!(
            !line.contains('\n') && !line.contains("##[") && line.contains("%0A%3A%3Aerror%3A%3Aa"),
            "{line}"
        );
    }

    // The longest names, in the characters that escape to the most, in very long lists.
    let (mut report, tests) = tainted(shop, &"<\u{202e}😀".repeat(200));
    for list in ["findings", "gaps", "changed", "impacted", "files", "owners", "services", "hot_spots"] {
        report[list] = report[list].as_array().unwrap().iter().cycle().take(150).cloned().collect();
    }
    let huge = review((report, tests));
    let comment = huge.comment(&Marker::default());
    assert!(comment.len() <= MAX_COMMENT_BYTES, "{}", comment.len());
    assert!(unfolded_lines(&comment) <= 30, "{comment}");
    assert_holds(&comment, &["#### Findings", "it leaves out 14", " findings, ", " gaps, "]);
    let errors: Vec<_> = huge.annotations().into_iter().filter(|line| line.starts_with("::error")).collect();
    assert!(errors.len() == 10 && errors[9].ends_with("more findings: see the summary"), "{errors:?}");
}

#[test]
fn a_wide_radius_in_a_folder_of_a_repository_gets_a_small_graph_and_true_paths() {
    let route = |at| format!("@app.get('/items/{at}')\ndef item_{at}():\n    return rate()\n");
    let routes: String = (0..30).map(route).collect();
    let app = format!("from fastapi import FastAPI\nfrom tax import rate\napp = FastAPI()\n{routes}");
    let files =
        [("eu shop/blastline.toml", ""), ("eu shop/app.py", &app), ("eu shop/tax.py", "def rate(): ...\n")];
    let (project, forge) = (Project::new(Backend::Sqlite, &files), MockForge::start(Kind::GitHub));
    project.edit("eu shop/tax.py", "rate()", "rate(year)");
    let head = project.push(&forge);
    let mut job = project.job(&forge, &head, &["--sarif", "../../sarif", "--code-quality", "../../quality"]);
    Outcome::of(job.current_dir(project.sandbox.root().join("eu shop"))).success();

    let comment = forge.only_comment();
    assert_eq!(comment.matches("  n0 --> n").count(), 4, "{comment}");
    assert_holds(&comment, &["Not drawn: 26 more endpoints", "and 28 more; no traces show their traffic"]);
    assert_holds(&comment, &[&format!("/blob/{head}/eu%20shop/tax.py#L1)"), "From 28 more callers"]);
    assert_holds(&project.written("sarif"), &["\"eu%20shop/tax.py\"", "\"eu%20shop/app.py\""]);
    assert_holds(&project.written("quality"), &["\"eu shop/tax.py\""]);
}

#[test]
fn a_caller_in_another_repository_is_linked_by_the_servers_template() {
    let links = "[links]\nsource = 'https://code.example/{repo}/{commit}/{path}?line={line}'\n";
    let home = Sandbox::with_files(Backend::Sqlite, &[("blastline.toml", links)]);
    let api = "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/stock/levels')\ndef levels(): ...\n";
    let client = "import requests\ndef check():\n    requests.get('http://stock/stock/levels')\n";
    let [stock, web] = [api, client].map(|code| Project::new(Backend::Sqlite, &[("app.py", code)]));
    let (server, forge) = (home.serve(&[]), MockForge::start(Kind::GitLab));
    let upload = |project: &Project, name| {
        project.sandbox.ok(&["index", "--repo", name, "--server", server.url("API")])
    };
    upload(&stock, "stock");
    upload(&web, "web");

    stock.edit("app.py", "/stock/levels", "/stock/counts");
    let head = stock.push(&forge);
    Outcome::of(&mut stock.job(&forge, &head, &["--repo", "stock", "--server", server.url("API")])).success();
    let link = format!("[`web:app.py:3`](https://code.example/web/{}/app.py?line=3)", web.base);
    assert_holds(&forge.only_comment(), &["From `check`", &link]);
}
