//! `blastline demo`, run as from an installed binary: in a folder that holds nothing of ours.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::{discount_radius, operations, shop};
use crate::support::{Backend, Outcome, Sandbox, blastline, on_both_stores};

on_both_stores!(it_fills_a_store_that_is_named);

/// The example's files that the demo leaves out: what builds it, and what that makes.
const NOT_CARRIED: &[&str] = &[
    "scripts",
    ".build",
    "node_modules",
    "dist",
    "__pycache__",
    ".blastline",
    "package-lock.json",
    "go.sum",
];

fn files(folder: &Path) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if NOT_CARRIED.contains(&name.as_str()) || name.starts_with('.') {
            continue;
        }
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|inner| format!("{name}/{inner}")));
        } else {
            found.insert(name);
        }
    }
    found
}

fn run_in(folder: &Path, arguments: &[&str]) -> Outcome {
    Outcome::of(blastline().current_dir(folder).args(arguments))
}

#[test]
fn it_prints_a_blast_radius_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let mut command = blastline();
    command.current_dir(sandbox.root()).env("TMPDIR", sandbox.root()).env("BLASTLINE_DB", sandbox.db());
    let outcome = Outcome::of(command.arg("demo"));
    assert!(outcome.stderr.contains("blastline demo --keep"), "{outcome:?}");

    let report = outcome.success();
    for reached in
        ["shop.v1.Catalog/PriceCart", "POST /api/checkout", "orders.placed", "TestLargerLinesCostLessApiece"]
    {
        assert!(report.contains(reached), "{report}");
    }
    assert!(!report.contains("/api/products") && !report.contains("shipment"), "{report}");
    assert_eq!(sandbox.root().read_dir().unwrap().count(), 0);
    assert!(
        !Path::new(&sandbox.db()).exists(),
        "a store named only by the environment is the user's real one"
    );
}

#[test]
fn a_kept_copy_is_the_whole_example_and_answers_further_questions() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let report = run_in(&sandbox.root(), &["demo", "--keep", "tour", "--format", "json"]).success();
    assert_eq!(operations(&serde_json::from_str(&report).unwrap()), discount_radius());

    let kept = sandbox.root().join("tour");
    assert_eq!(files(&kept), files(&shop()), "the list in services/cli/src/demo.rs is out of date");
    let report: Value =
        serde_json::from_str(&run_in(&kept, &["impact", "choose_carrier", "--format", "json"]).success())
            .unwrap();
    assert_eq!(operations(&report), ["fulfilment orders.placed".to_owned()].into());

    assert!(run_in(&sandbox.root(), &["demo", "--keep", "tour"]).failure().contains("is not empty"));
}

fn it_fills_a_store_that_is_named(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    run_in(&sandbox.root(), &["demo", "--db", &sandbox.db()]).success();
    assert_eq!(operations(&sandbox.json(&["impact", "bulkDiscount"])), discount_radius());
}
