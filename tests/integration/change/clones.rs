//! Clones and patches as git's options make them, and CODEOWNERS as each forge reads it.

use super::{NOTHING, Repo};
use crate::support::{Backend, Sandbox};

const ADD: &str = "def add():\n    return 1\n";
const CALLER: (&str, &str) = ("app.py", "from lib.sums import add\n\ndef total():\n    return add()\n");

#[test]
fn a_partial_clone_fetches_what_a_diff_needs_at_once() {
    let origin = Repo::new(Backend::Sqlite, &[]);
    for value in [1, 2] {
        (0..12).for_each(|n| {
            _ = origin.write(&format!("m{n}.py"), format!("def f{n}():\n    return {value}\n"))
        });
        origin.commit("Edit");
    }
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = Repo(Sandbox::new(Backend::Sqlite));
    clone.git(&["clone", "-q", "--filter=blob:none", &format!("file://{}", origin.root().display()), "."]);
    let packs = || {
        let files = std::fs::read_dir(clone.root().join(".git/objects/pack")).unwrap().flatten();
        files.filter(|it| it.path().extension().is_some_and(|it| it == "pack")).count()
    };
    let before = packs();
    for _ in 0..2 {
        assert_eq!(clone.impact(&["--diff", "HEAD~...HEAD"]).changed().len(), 12);
        assert_eq!(packs(), before + 1);
    }
}

#[test]
fn a_file_that_a_filter_scrambles_is_never_taken_for_rewritten() {
    let repo = Repo::new(Backend::Sqlite, &[CALLER, (".gitattributes", "lib/* filter=scramble\n")]);
    for key in ["filter.scramble.clean", "filter.scramble.smudge"] {
        repo.git(&["config", key, "tr a-z n-za-m"]);
    }
    let touch = |days: u64| {
        let file = std::fs::File::options().write(true).open(repo.root().join("lib/sums.py")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(days * 86_400)).unwrap();
    };
    repo.write("lib/sums.py", ADD);
    touch(1);
    repo.commit("Add sums");
    repo.ok(&["index"]);
    touch(2);
    assert_eq!(repo.impact(&[]).rows("files", &["path"]), NOTHING);

    repo.edit("lib/sums.py", "1", "2");
    let report = repo.impact(&[]);
    assert_eq!(report.rows("files", &["path", "uncovered"]), ["lib/sums.py filtered"]);
    assert_eq!((report.risk(), report.changed().len()), ("medium", 0));
}

fn with_submodule() -> Repo {
    let (library, repo) =
        (Repo::new(Backend::Sqlite, &[("sums.py", ADD)]), Repo::new(Backend::Sqlite, &[CALLER]));
    repo.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.root().to_str().unwrap(),
        "lib",
    ]);
    repo.commit("Add the library");
    repo
}

#[test]
fn a_submodules_code_is_compared_too() {
    let repo = with_submodule();
    assert_eq!(repo.impact(&[]).rows("files", &["path"]), NOTHING);
    let is_seen = |arguments: &[&str]| {
        let report = repo.impact(arguments);
        assert_eq!(report.changed(), ["body add"], "{arguments:?}");
        assert!(report.reached().contains(&"total".to_owned()));
    };
    repo.edit("lib/sums.py", "1", "2");
    is_seen(&[]);
    repo.git(&["-C", "lib", "commit", "-qam", "Two"]);
    is_seen(&[]);
    repo.commit("Take the new library");
    is_seen(&["--diff", "HEAD~...HEAD"]);
    assert_eq!(repo.impact(&[]).rows("files", &["path"]), NOTHING);
}

#[test]
fn a_patch_that_only_sums_up_a_submodule_still_changes_it() {
    let repo = with_submodule();
    repo.edit("lib/sums.py", "1", "2");
    repo.git(&["-C", "lib", "commit", "-qam", "Two"]);
    for style in ["--submodule=short", "--submodule=log", "--submodule=diff"] {
        repo.write("../change.patch", repo.git(&["diff", style]) + "\n");
        let files = repo.impact(&["--patch", "../change.patch"]).rows("files", &["path", "uncovered"]);
        assert_eq!(files[0], "lib submodule", "{style}");
    }
}

#[test]
fn a_patch_names_the_same_files_whatever_its_prefixes() {
    let repo = Repo::new(Backend::Sqlite, &[CALLER, ("lib/sums.py", ADD), ("a/é é.py", "x = [1, 2]\n")]);
    repo.git(&["rm", "-q", "lib/sums.py", "a/é é.py"]);
    repo.write("b/new.py", "class Fresh:\n    pass\n");
    repo.write("w/empty.py", "");
    repo.commit("Replace");
    let styles: [&[&str]; 3] = [&[], &["--no-prefix"], &["--src-prefix=old/", "--dst-prefix=new/"]];
    for style in styles {
        repo.write("../change.patch", repo.git(&[&["diff", "HEAD~"], style].concat()) + "\n");
        let report = repo.impact(&["--patch", "../change.patch", "--diff", "HEAD~"]);
        assert_eq!(report.rows("files", &["path"]), ["a/é é.py", "b/new.py", "lib/sums.py", "w/empty.py"]);
    }
}

#[test]
fn code_owners_are_read_by_their_forges_rules() {
    let owners = |files: &[(&str, &str)], remote: Option<&str>| {
        let repo = Repo::new(Backend::Sqlite, &[files, &[("svc/lib/x.py", ADD)]].concat());
        if let Some(url) = remote {
            repo.git(&["remote", "add", "origin", url]);
        }
        repo.after(&[("svc/lib/x.py", "1", "2")]).rows("owners", &["name"]).join(" ")
    };
    for (text, on_github, on_gitlab) in [
        ("lib/x.py @rel", "", "@rel"),
        ("* @all\n!*.py\n/svc/lib/*.py @again", "@again", ""),
        ("* @all\n!*.py", "@all", ""),
        ("*.py @a # and @b", "@a", "@a @b"),
        ("/svc @folder", "@folder", ""),
        ("/svc/ @folder", "@folder", "@folder"),
        ("* @all\n[wx].py @range", "@all", "@range"),
        ("* @all\n[Code]\n*.py @code", "@code", "@all @code"),
    ] {
        assert_eq!(owners(&[(".github/CODEOWNERS", text)], None), on_github, "{text}");
        assert_eq!(owners(&[(".gitlab/CODEOWNERS", text)], None), on_gitlab, "{text}");
    }
    let both = [(".github/CODEOWNERS", "* @hub"), (".gitlab/CODEOWNERS", "* @lab"), (".gitlab-ci.yml", "")];
    assert_eq!(owners(&both, None), "@lab");
    assert_eq!(owners(&both, Some("https://github.example/gitlab/shop")), "@hub");
    assert_eq!(owners(&both[..2], Some("git@gitlab.example:github/shop")), "@lab");
}
