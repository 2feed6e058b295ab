//! Every command, through `--server`.

use std::collections::BTreeSet;

use chrono::{SecondsFormat, Utc};

use super::token;
use super::uploads::{CART, WEB, checkout};
use crate::support::{Backend, Outcome, Sandbox};
use crate::traces::seen::import;
use crate::traces::spans::one_call;

/// Each must print what it does on the server's own store.
const QUESTIONS: &[&str] = &[
    "impact app.py:5",
    "tests app.py:5",
    "review --dry-run --diff HEAD~1...HEAD",
    "impact --diff HEAD~1...HEAD",
    "tests --diff HEAD~1...HEAD",
    "search price",
    "context price",
    "slice items",
    "importers price",
    "hierarchy Item",
    "dependencies app.py",
    "related app.py",
    "path show price",
    "traffic price",
    "lenses app.py",
    "operations cart",
    "diff HEAD~1 HEAD",
    "services",
    "drift",
    "regressions",
    "status",
    "export",
    "coverage",
    "generations",
    "repos",
    "retired --days 0",
];
/// These are tested with uploads.
const WRITERS: &[&str] = &["index", "import", "ingest", "enrich"];
/// A clone makes its answer finer, so it is tested with and without one.
const WITH_A_CLONE: &[&str] = &["suspects"];
/// These work on a store or on this machine.
const LOCAL: &[&str] = &[
    "serve",
    "token",
    "gc",
    "doctor",
    "backup",
    "watch",
    "models",
    "mcp",
    "lsp",
    "demo",
    "completions",
    "man",
    "help",
];

#[test]
fn every_query_command_gives_the_same_answer_through_a_server() {
    let (host, cart, web) = (Sandbox::new(Backend::Sqlite), checkout("cart", CART), checkout("web", WEB));
    import(&host, &one_call(1));
    let (writer, reader) =
        (token(&host, "ci", "--scope write --repo *"), token(&host, "ann", "--scope read"));
    let server = host.serve(&[]);
    let push =
        |checkout: &Sandbox| checkout.ok(&["index", "--server", server.url("API"), "--token", &writer]);
    push(&web);
    push(&cart);
    cart.write("app.py", CART.replace("return 1", "return 3") + "\nclass Item: ...\n");
    cart.commit("Raise the price");
    push(&cart);

    let now = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    for question in QUESTIONS {
        let ask = |options: &[&str]| {
            let mut command = cart.command(&["--format", "json", "--now", &now]);
            let answer = Outcome::of(command.args(question.split(' ')).args(options)).success();
            // A diff's head is indexed when it is asked about.
            let is_compared = |line: &&str| !(question.contains("--diff") && line.contains("\"indexed_at\""));
            answer.lines().filter(is_compared).collect::<Vec<_>>().join("\n")
        };
        assert_eq!(
            ask(&["--server", server.url("API"), "--token", &reader]),
            ask(&["--db", &host.db()]),
            "{question}"
        );
        let line = question.split(' ').chain(["--server", server.url("API")]).collect::<Vec<_>>();
        assert!(cart.fails(&line).contains("BLASTLINE_TOKEN"), "{question} did not ask the server");
    }

    let commands = crate::help::listed_commands(&host);
    let known = [QUESTIONS, WITH_A_CLONE, WRITERS, LOCAL]
        .concat()
        .into_iter()
        .filter_map(|line| line.split(' ').next());
    assert_eq!(
        BTreeSet::from_iter(commands.iter().map(String::as_str)),
        known.collect(),
        "each command belongs in one of the lists above"
    );
}
