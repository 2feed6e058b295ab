//! Settings that a change takes away, and the rules of proxies.

use super::{NOTHING, Repo, Report};
use crate::support::Backend;

const APP: &str = "\
import os
from flask import Flask
app = Flask(__name__)

@app.get('/items')
def items():
    return os.environ['REGION'] + os.getenv('COLOUR', 'red') + os.environ['BAKED'] + os.environ['ZONE']
";
const COMPOSE: &str = "\
services:
  stock:
    build: stock
    environment:
      REGION: north
      COLOUR: blue
      BAKED: again
      UNREAD: one
      SIZE: ${LARGEST}
      SHAPE: ${ROUNDEST:-egg}
";
const DEPLOYMENT: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: shared}
data:
  ZONE: west
  LIMIT: '3'
  REGION: south
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stock}
spec:
  template:
    spec:
      containers:
        - image: stock
          envFrom: [{configMapRef: {name: shared}}]
          env:
            - {name: REGION, value: east}
            - name: MOST
              valueFrom: {configMapKeyRef: {name: shared, key: LIMIT}}
";
const FARES: &str = "\
import org.springframework.beans.factory.annotation.Value;
import org.springframework.web.bind.annotation.GetMapping;

public class Fares {
    @Value(\"${fares.ferry}\")
    int ferry;
    @Value(\"${fares.tram:2}\")
    int tram;

    @GetMapping(\"/fares\")
    public int fares() { return ferry + tram; }
}
";
const SETTINGS: &str = "fares/src/main/resources/application.yml";
const PROFILE: &str = "fares/src/main/resources/application-prod.yml";

fn repo() -> Repo {
    Repo::indexed(
        Backend::Sqlite,
        &[
            ("stock/Dockerfile", "FROM python\nENV BAKED=in\n"),
            ("stock/app.py", APP),
            ("compose.yaml", COMPOSE),
            (".env", "LARGEST=9\nROUNDEST=ball\n"),
            ("deploy/stock.yaml", DEPLOYMENT),
            ("fares/Dockerfile", "FROM eclipse-temurin\n"),
            ("fares/src/main/java/Fares.java", FARES),
            (SETTINGS, "fares:\n  ferry: 4\n  tram: 3\nthreads: 8\n"),
            (PROFILE, "fares:\n  ferry: 5\n  tram: 4\n"),
            ("web/Dockerfile", "FROM nginx\n"),
            (
                "web/default.conf",
                "server {\n  # Stock.\n  location /api/ {\n    proxy_pass http://stock/;\n  }\n}\n",
            ),
            ("web/page.js", "export const load = () => fetch('/api/items');\n"),
        ],
    )
}

fn kinds(report: &Report) -> Vec<String> {
    report.rows("findings", &["kind"])
}

#[test]
fn a_setting_is_missing_only_where_nothing_stands_in_for_it() {
    let repo = repo();
    for edit in [
        ("compose.yaml", "      REGION: north\n", ""),
        ("compose.yaml", "REGION", "AREA"),
        (".env", "LARGEST=9\n", ""),
        ("deploy/stock.yaml", "  ZONE: west\n", ""),
        ("deploy/stock.yaml", "  LIMIT: '3'\n", ""),
        ("deploy/stock.yaml", "          envFrom: [{configMapRef: {name: shared}}]\n", ""),
        (SETTINGS, "ferry: 4", "boat: 4"),
    ] {
        let report = repo.after(&[edit]);
        assert_eq!(
            (kinds(&report), report.risk()),
            (vec!["setting_missing".to_owned()], "medium"),
            "{edit:?}"
        );
    }
    for edit in [
        ("compose.yaml", "      COLOUR: blue\n", ""),
        ("compose.yaml", "      BAKED: again\n", ""),
        ("compose.yaml", "      UNREAD: one\n", ""),
        ("deploy/stock.yaml", "            - {name: REGION, value: east}\n", ""),
        (SETTINGS, "  tram: 3\n", ""),
        (PROFILE, "  ferry: 5\n", ""),
        (".env", "ROUNDEST=ball\n", ""),
    ] {
        assert_eq!(kinds(&repo.after(&[edit])), NOTHING, "{edit:?}");
    }
    let both = repo
        .after(&[(SETTINGS, "ferry: 4", "boat: 4"), ("fares/src/main/java/Fares.java", ".ferry", ".boat")]);
    assert_eq!(kinds(&both), NOTHING);
}

#[test]
fn a_key_that_only_a_framework_reads_is_riskier_than_one_whose_readers_are_known() {
    let repo = repo();
    assert_eq!(repo.after(&[(SETTINGS, "ferry: 4", "ferry: 6")]).risk(), "low");
    assert_eq!(repo.after(&[(SETTINGS, "threads: 8", "threads: 1")]).risk(), "medium");
}

#[test]
fn a_proxy_s_rule_is_medium_and_a_route_behind_it_is_in_use() {
    let repo = repo();
    let edited = repo.after(&[("web/default.conf", "http://stock/;", "http://stock;")]);
    assert_eq!(edited.risk(), "medium");
    assert!(edited.reached().iter().any(|it| it.contains("load")), "{:?}", edited.reached());
    assert_eq!(repo.after(&[("web/default.conf", "# Stock.", "# The stock.")]).risk(), "none");

    let renamed = repo.after(&[("stock/app.py", "'/items'", "'/goods'")]);
    assert_eq!((kinds(&renamed), renamed.risk()), (vec!["removed_endpoint_in_use".to_owned()], "high"));
}

#[test]
fn an_edit_of_imported_data_reaches_its_users_alone() {
    let code = "import zones from './zones.json';\nimport days from './days.json';\n\
                export const zoneOf = (stop) => zones[stop];\nexport const dayOf = (day) => days[day];\n";
    let files = [("lookup.js", code), ("zones.json", "{\"harbour\": 1}\n"), ("days.json", "{\"may\": 1}\n")];
    let reached =
        Repo::indexed(Backend::Sqlite, &files).after(&[("zones.json", "1", "2")]).reached().join(" ");
    assert!(reached.contains("zoneOf") && !reached.contains("dayOf"), "{reached}");
}
