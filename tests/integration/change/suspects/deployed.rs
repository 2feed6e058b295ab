//! Suspects see what `impact` sees, at the revisions that were deployed.

use serde_json::{Value, json};

use super::subjects;
use crate::change::{Repo, SHOP, list};
use crate::support::{Backend, Sandbox};

const CHECKOUT: &str = "storefront/src/routes/checkout.ts";

/// The example shop with its traces, in git.
fn example_shop() -> Repo {
    let repo = Repo(Sandbox::new(Backend::Sqlite));
    repo.ok(&["demo", "--keep", ".", "--db", &repo.db()]);
    repo.git(&["init", "-q", "-b", "main"]);
    repo.commit("Start");
    repo.git(&["tag", "start"]);
    repo
}

/// Makes one commit of each subject, path, text and replacement.
pub(super) fn commit_each(repo: &Repo, edits: &[(&str, &str, &str, &str)]) {
    for (subject, path, old, new) in edits {
        repo.edit(path, old, new);
        repo.commit(subject);
    }
}

pub(super) fn reasons(report: &Value, subject: &str) -> String {
    let suspect = list(&report["suspects"]).iter().find(|it| it["subject"] == subject);
    suspect.unwrap_or_else(|| panic!("no {subject} in {report:#}"))["reasons"].to_string()
}

#[test]
fn inline_handlers_removed_middleware_and_error_handlers_are_suspects() {
    let repo = example_shop();
    commit_each(
        &repo,
        &[
            ("Inline", CHECKOUT, "request.body?.lines", "request.body.cart.lines"),
            ("Middleware", "storefront/src/app.ts", "app.use(express.json());\n", ""),
            ("Errors", "storefront/src/errors.ts", "status(error.status)", "status(error.status + 100)"),
            ("Elsewhere", "storefront/src/routes/orders.ts", "shipment.status", "200"),
            ("Shift the lines", CHECKOUT, "export const", "// One.\n// Two.\nexport const"),
        ],
    );
    repo.ok(&["index"]);
    let report = repo.json(&["suspects", "POST /api/checkout", "--since", "start"]);
    let mut found = subjects(&report);
    found.sort_unstable();
    assert_eq!(found, ["Errors", "Inline", "Middleware"], "{report:#}");
    let inline = list(&report["suspects"]).iter().find(|it| it["subject"] == "Inline").unwrap();
    assert_eq!(
        (&inline["hits"][0]["file"], &inline["hits"][0]["changed_line"]),
        (&json!(CHECKOUT), &json!(14))
    );
}

#[test]
fn code_that_only_the_deployed_revision_needed_is_a_suspect() {
    let repo = Repo::new(Backend::Sqlite, &SHOP);
    commit_each(
        &repo,
        &[
            ("Break the price", "orders/app.py", "return 3", "return 3 / 0"),
            ("Stop asking for it", "orders/app.py", "return price()", "return 3"),
        ],
    );
    repo.ok(&["index"]);
    let report = repo.json(&["suspects", "POST /orders", "--since", "HEAD~2", "--until", "HEAD~1"]);
    assert_eq!(subjects(&report), ["Break the price"]);
    let path = list(&report["suspects"][0]["hits"][0]["path"]);
    assert_eq!((&path[0]["source"], path.len()), (&report["endpoint"]["id"], 2));
}

#[test]
fn a_producer_is_a_suspect_for_its_consumer() {
    let repo = example_shop();
    commit_each(&repo, &[("Wrap", "storefront/src/events.ts", "stringify(order)", "stringify({ order })")]);
    repo.ok(&["index"]);
    let consumer = list(&repo.json(&["impact", "on_order_placed"])["impacted"])[0]["id"].clone();
    assert_eq!(subjects(&repo.json(&["suspects", consumer.as_str().unwrap(), "--since", "start"])), ["Wrap"]);
}

#[test]
fn harmless_edits_and_the_first_commit_rank_below_a_change_of_logic() {
    let orders = "\
import logging
from flask import Flask
app = Flask(__name__)
log = logging.getLogger()

def rate():
    return 2

def tax(amount):
    return amount * rate()

@app.post('/orders')
def place():
    total = tax(3)
    if not total:
        return 'there is no order'
    return total
";
    let repo = Repo::new(Backend::Sqlite, &[("Dockerfile", "FROM python\n"), ("app.py", orders)]);
    commit_each(
        &repo,
        &[
            ("Logic", "app.py", "return 2", "return 2 - 2"),
            ("Wording", "app.py", "there is no order", "the order is empty"),
            ("Logging", "app.py", "    if not", "    log.info('placing')\n    if not"),
            ("Try", "app.py", "    return total", "    total += 1\n    return total"),
            ("Revert", "app.py", "    total += 1\n", ""),
        ],
    );
    for (subject, old, new) in [("Local", "total", "gross"), ("Rename", "tax(", "levy(")] {
        repo.write("app.py", std::fs::read_to_string(repo.root().join("app.py")).unwrap().replace(old, new));
        repo.commit(subject);
    }
    repo.ok(&["index"]);
    let report = repo.json(&["suspects", "POST /orders"]);
    let found = subjects(&report);
    assert_eq!((found[0], found[found.len() - 1], found.len()), ("Logic", "Start", 8), "{report:#}");
    for (subject, why) in [
        ("Logic", "changes the logic of `rate`"),
        ("Wording", "only rewords text"),
        ("Logging", "only changes logging"),
        ("Try", "cancels it out"),
        ("Revert", "cancels it out"),
        ("Local", "only renames locals"),
        ("Rename", "only follows a renaming"),
        ("Start", "first commit"),
    ] {
        assert!(reasons(&report, subject).contains(why), "{subject}: {}", reasons(&report, subject));
    }
}

#[test]
fn an_edit_made_in_a_merge_is_a_gap() {
    let repo = Repo::new(Backend::Sqlite, &SHOP);
    repo.git(&["checkout", "-qb", "side"]);
    commit_each(&repo, &[("Explain", "README.md", "A shop", "The shop")]);
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["merge", "-q", "--no-ff", "--no-commit", "side"]);
    commit_each(&repo, &[("Merge", "orders/app.py", "return 3", "return 4")]);
    repo.ok(&["index"]);
    let report = repo.json(&["suspects", "POST /orders", "--since", "HEAD^"]);
    assert!(report["gaps"].to_string().contains("`price` changed in none of the commits"), "{report:#}");
}
