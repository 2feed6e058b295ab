//! Packages, tables and API documents that another repository uses.

use crate::support::{Backend, Sandbox};

const SHARED: [(&str, &str); 3] = [
    ("package.json", "{\n\"name\": \"@shop/money\",\n\"version\": \"1.0.0\"\n}\n"),
    ("schema.sql", "CREATE TABLE orders (id int);\nCREATE TABLE notes (id int);\n"),
    ("openapi.yaml", "openapi: 3.0.0\npaths:\n  /rates:\n    get:\n      summary: Rates\n"),
];

const USER: [(&str, &str); 2] = [
    ("package.json", "{\"name\": \"till\", \"dependencies\": {\n\"@shop/money\": \"1\"\n}}\n"),
    (
        "till.js",
        "import { round } from '@shop/money';\n\
         export function total() { return round(1); }\n\
         export function history(db) { return db.query('SELECT id FROM orders'); }\n\
         export function rates() { return fetch('/rates'); }\n",
    ),
];

#[test]
fn a_change_reaches_its_users_in_another_repository_in_either_order() {
    for order in [["shared", "user"], ["user", "shared"]] {
        let sandbox = Sandbox::with_files(Backend::Sqlite, &SHARED);
        USER.iter().for_each(|(path, text)| _ = sandbox.write(&format!("../user/{path}"), text));
        for repo in order {
            sandbox.ok(&["index", if repo == "user" { "../user" } else { "." }]);
        }
        for (target, expected) in [
            ("package.json:3", "total"),
            ("schema.sql:1", "history"),
            ("schema.sql:2", ""),
            ("openapi.yaml:5", "rates"),
        ] {
            let report = sandbox.json(&["impact", target]);
            let functions =
                report["impacted"].as_array().unwrap().iter().filter(|node| node["kind"] == "function");
            let names: Vec<_> = functions.map(|node| node["name"].as_str().unwrap()).collect();
            assert_eq!(names.join(" "), expected, "{target}");
        }
    }
}
