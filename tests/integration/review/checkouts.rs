//! Jobs whose checkout or event is not the pushed commit's, and findings about code that is gone.

use std::process::Command;

use blastline_review::forge::Kind;
use serde_json::{Value, json};

use super::forge::{MockForge, PULL};
use super::{Project, SMALL, assert_holds, on_both_forges};
use crate::support::{Backend, Outcome};

on_both_forges!(a_merge_checkout_on_another_ci_system_comments_on_the_pushed_commit);

/// A job that is told only how to reach the forge.
fn elsewhere(project: &Project, forge: &MockForge, arguments: &[&str]) -> Command {
    let mut job =
        project.job(forge, "unknown", &[&["--pull-request", &PULL.to_string()], arguments].concat());
    for name in
        ["GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY", "CI_MERGE_REQUEST_DIFF_BASE_SHA", "CI_COMMIT_SHA"]
    {
        job.env_remove(name);
    }
    job
}

fn a_merge_checkout_on_another_ci_system_comments_on_the_pushed_commit(kind: Kind) {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(kind));
    project.edit("tax.py", "return 1", "return 2");
    let pushed = project.push(&forge);
    project.git("checkout -q --detach main");
    project.git("merge -q --no-ff --no-edit feature");
    let mut job = elsewhere(&project, &forge, &["--diff", "main...HEAD"]);
    assert_holds(&Outcome::of(&mut job).success(), &["commented on"]);
    assert_holds(&forge.only_comment(), &[&format!("head={pushed}"), &format!("/blob/{pushed}/tax.py")]);

    // A later push is not overwritten, and the review is still to be read.
    forge.push(PULL, &"1".repeat(40));
    let outcome = Outcome::of(&mut job);
    assert_holds(&outcome.stderr, &["no comment was written"]);
    assert_holds(&outcome.success(), &["`rate`"]);
    assert_holds(&forge.only_comment(), &[&format!("head={pushed}")]);
}

#[test]
fn the_forges_own_rules_find_the_owners() {
    let files = [SMALL[0], (".github/CODEOWNERS", "* @hub\n"), (".gitlab/CODEOWNERS", "* @lab\n")];
    for (kind, owner) in [(Kind::GitHub, "`@hub`"), (Kind::GitLab, "`@lab`")] {
        let (project, forge) = (Project::new(Backend::Sqlite, &files), MockForge::start(kind));
        project.edit("tax.py", "return 1", "return 2");
        Outcome::of(&mut project.job(&forge, &project.push(&forge), &[])).success();
        assert_holds(&forge.only_comment(), &[owner]);
    }
}

const KEPT: &str =
    "from flask import Flask\napp = Flask(__name__)\n\n@app.get('/keep')\ndef keep():\n    return ''\n";
const GONE: &str = "@app.get('/users/<id>')\ndef user(id):\n    return find(id)\n";

/// The one finding's path, line and message, which all three formats must agree on.
fn place_after(change: impl Fn(&Project)) -> (String, u64, String) {
    let api = format!("{KEPT}{GONE}# the end\n");
    let project = Project::new(Backend::Sqlite, &[("api.py", &api), SMALL[0]]);
    let forge = MockForge::start(Kind::GitHub);
    change(&project);
    let mut job = project.job(&forge, &project.push(&forge), &["--sarif", "../s", "--code-quality", "../q"]);
    let annotations = Outcome::of(job.env("GITHUB_TOKEN", "")).success();
    let find =
        |list: &Value| list.as_array().unwrap().iter().find(|it| it.to_string().contains("/users/")).cloned();
    let read = |name| serde_json::from_str::<Value>(&project.written(name)).unwrap();
    let (result, issue) = (find(&read("s")["runs"][0]["results"]).unwrap(), find(&read("q")).unwrap());
    let (path, line) = (issue["location"]["path"].as_str().unwrap(), &issue["location"]["lines"]["begin"]);
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({ "artifactLocation": { "uri": path }, "region": { "startLine": line } })
    );
    assert_eq!(result["partialFingerprints"]["primaryLocationLineHash"], issue["fingerprint"]);
    assert_holds(&annotations, &[&format!("file={path},line={line},")]);
    (path.to_owned(), line.as_u64().unwrap(), issue["description"].as_str().unwrap().to_owned())
}

#[test]
fn removed_code_is_pointed_at_where_the_head_lost_it() {
    let shortened = format!("{}{KEPT}# the end\n", "# more\n".repeat(4));
    let (path, line, message) = place_after(|project| _ = project.sandbox.write("api.py", &shortened));
    assert_eq!((path.as_str(), line), ("api.py", 10));
    assert_holds(&message, &["(was at `api.py:7`)"]);

    let (path, line, _) = place_after(|project| {
        project.git("mv api.py web.py");
        project.edit("web.py", GONE, "");
    });
    assert_eq!((path.as_str(), line), ("web.py", 6));

    let (path, line, _) = place_after(|project| {
        project.git("rm -q api.py");
        project.edit("tax.py", "return 1", "return 2");
    });
    assert_eq!((path.as_str(), line), ("tax.py", 1));
}
