//! Commits, generations, archives and the store's health.

mod at;
mod collection;
mod diff;
mod doctor;
pub mod formats;
mod kills;
mod losses;
mod paging;
mod read_only;
mod sharing;
pub mod sql;
mod urls;
mod views;

use serde_json::Value;

use crate::support::{Backend, Outcome, Sandbox};

const LIB: &str = "def rate():\n    \"\"\"The tax rate.\"\"\"\n    return 1\n";

/// A module whose functions each call `rate`.
fn callers(names: &[&str]) -> String {
    names.iter().fold("from lib import rate\n".to_owned(), |text, name| {
        text + &format!("\ndef {name}():\n    return rate()\n")
    })
}

/// A git repository, not yet indexed, in which `first` calls `rate`.
fn repository(backend: Backend) -> Sandbox {
    let sandbox = Sandbox::with_files(backend, &[("lib.py", LIB), ("cart.py", &callers(&["first"]))]);
    sandbox.git(&["init", "--initial-branch=main"]);
    sandbox
}

/// Commits and indexes a tree in which `name` alone calls `rate`.
fn publish(sandbox: &Sandbox, name: &str) -> String {
    sandbox.write("cart.py", callers(&[name]));
    let commit = sandbox.commit(name);
    sandbox.ok(&["index"]);
    commit
}

/// Asks from outside the repository, where there is no tree to refresh from and no git to ask.
fn outside(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    Outcome::of(sandbox.command(arguments).current_dir(sandbox.root().join("..")))
}

#[track_caller]
fn stored(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    serde_json::from_str(&outside(sandbox, &[arguments, &["--format", "json"]].concat()).success()).unwrap()
}

/// One field of each item, in order.
#[track_caller]
fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a Value> {
    items
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {items}"))
        .iter()
        .map(|item| &item[field])
        .collect()
}

/// What `rate` reaches at a commit, by the store alone.
#[track_caller]
fn reached_at(sandbox: &Sandbox, commit: &str) -> Vec<Value> {
    each(&stored(sandbox, &["impact", "rate", "--at", commit])["impacted"], "name")
        .into_iter()
        .cloned()
        .collect()
}

/// Fails unless `doctor` finds the store and every generation whole.
#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    outside(sandbox, &["doctor"]).success();
}
