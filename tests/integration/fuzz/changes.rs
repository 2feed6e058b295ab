//! Patches and CODEOWNERS.

use blastline_change::{ChangedFile, CodeOwners, owners, patch};

use super::fuzz;
use crate::support::{Backend, Sandbox};

const BEFORE: &str = "one\ntwo\nthree\nfour\n\nsix\nseven\neight\nnine\nten\neleven";

#[test]
fn patches() {
    let sandbox = Sandbox::with_files(
        Backend::Sqlite,
        &[("a.py", BEFORE), ("old é.py", &BEFORE.repeat(3)), ("gone.py", "x\n")],
    );
    sandbox.git(&["init"]);
    sandbox.commit("first");
    sandbox.write("a.py", BEFORE.replace("two", "é\r\n-- 2").replace("eleven", "11\n"));
    sandbox.write("new.bin", [0, 1, 2]);
    sandbox.git(&["mv", "old é.py", "new \"name\".py"]);
    sandbox.git(&["rm", "gone.py"]);
    sandbox.commit("second");
    let seeds = [
        "diff -M HEAD~",
        "diff -U0 --no-prefix HEAD~ -- a.py",
        "diff -U1 HEAD~ -- a.py",
        "show --binary --format=%s",
    ];
    let seeds = seeds.map(|it| sandbox.git(&it.split(' ').collect::<Vec<_>>()) + "\n");
    fuzz("patches", 5000, &seeds, |_, bytes| {
        let text = String::from_utf8_lossy(bytes);
        let Ok(files) = patch::parse(&text) else { return false };
        for file in &files {
            _ = (file.path(), file.touches(), file.revert(file.apply(BEFORE).as_deref().unwrap_or(BEFORE)));
        }
        files.iter().any(|file| file.apply(BEFORE).is_some_and(|after| after != BEFORE))
    });
}

#[test]
fn code_owners() {
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("src/a b/low.py", "def low(): pass\n")]);
    let impact = serde_json::from_value(sandbox.json(&["impact", "low"])).unwrap();
    let files = [ChangedFile::new(Some("docs/é.md"), Some("src/x.go"), None)];
    let seeds = [
        "*.go @a/b # why\n/src/a\\ b/** ann@example.com\ndocs/*\n",
        "^[Docs é][2] @writers\n*.md\n![x-z]?.md\n[Code]\n/src/**/{a,b}* @c\n",
    ];
    fuzz("owners", 500, &seeds, |_, bytes| {
        let written = CodeOwners {
            text: String::from_utf8_lossy(bytes).into_owned(),
            prefix: String::new(),
            dialect: None,
        };
        !owners::owners(&written, "repo", &files, &impact).is_empty()
    });
}
