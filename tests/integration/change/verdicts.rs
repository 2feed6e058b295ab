//! The verdicts that need no traffic.

use super::{NOTHING, Repo, shop};
use crate::support::Backend;

const GUARDED: &str = "\
from django.contrib.auth.decorators import login_required
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

@never_cache
@login_required
def keys(request):
    return 'keys'

def notes(request):
    return 'notes'

urlpatterns = [path('keys', keys), path('notes', login_required(notes))]
";

const SERVER: &str = "\
const app = require('express')();
function limit(req, res, next) { next(); }
app.use('/ai', limit);
app.get('/ai/ask', (req, res) => {
  const answer = think(req.query);
  console.log('asked about', answer);
  res.json({ answer, cost: 3 });
});
app.get('/users', (req, res) => {
  res.send(everyone());
});
";

const CLIENT: &str = "\
import requests
def ask():
    return requests.get('http://ai/ai/ask').json()['answer']
";

fn services() -> Repo {
    let files = [
        ("ai/package.json", "{\"dependencies\": {\"express\": \"5\"}}"),
        ("ai/app.js", SERVER),
        ("web/Dockerfile", "FROM python\n"),
        ("web/app.py", CLIENT),
    ];
    Repo::indexed(Backend::Sqlite, &files)
}

#[test]
fn a_route_cannot_lose_a_guard_unnoticed() {
    let repo = Repo::indexed(Backend::Sqlite, &[("urls.py", GUARDED)]);
    let after =
        |old, new| repo.after(&[("urls.py", old, new)]).rows("findings", &["level", "kind", "message"]);
    assert_eq!(
        after("@login_required\n", ""),
        ["medium guard_removed `ANY /keys` no longer runs behind `login_required`"]
    );
    assert_eq!(
        after("login_required(notes)", "notes"),
        ["medium guard_removed `ANY /notes` no longer runs behind `login_required`"]
    );
    assert_eq!(
        after("def notes", "@csrf_exempt\ndef notes"),
        ["medium guard_removed `ANY /notes` is now opened by `csrf_exempt`"]
    );
    assert_eq!(after("@never_cache\n", ""), NOTHING);
}

#[test]
fn middleware_that_runs_too_late_is_lost_and_one_that_is_renamed_is_not() {
    let repo = services();
    let late = [
        ("ai/app.js", "app.use('/ai', limit);\n", ""),
        ("ai/app.js", "app.get('/users'", "app.use('/ai', limit);\napp.get('/users'"),
    ];
    assert_eq!(repo.after(&late).findings(), ["medium guard_removed"]);
    let renamed = [("ai/app.js", "function limit", "function cap"), ("ai/app.js", "limit);", "cap);")];
    assert_eq!(repo.after(&renamed).findings(), NOTHING);
}

#[test]
fn a_guard_that_is_lost_under_traffic_is_high() {
    let guarded = super::STOCK.replace("def add", "@login_required\ndef add");
    let repo = shop(
        Backend::Sqlite,
        &[("stock/app.py", &format!("from flask_login import login_required\n{guarded}"))],
    );
    assert_eq!(repo.after(&[("stock/app.py", "@login_required\n", "")]).findings(), ["high guard_removed"]);
}

#[test]
fn a_removed_route_is_not_renamed_to_an_unrelated_one() {
    let repo = services();
    let replaced = repo.after(&[
        ("ai/app.js", "'/users'", "'/health'"),
        ("ai/app.js", "res.send(everyone())", "res.status(204).end()"),
    ]);
    assert_eq!(replaced.findings(), ["medium removed_endpoint"]);
    assert!(replaced.changed().contains(&"removed GET /users".to_owned()), "{:?}", replaced.changed());
    let renamed = repo.after(&[("ai/app.js", "'/users'", "'/people'")]);
    assert!(
        renamed
            .rows("findings", &["message"])
            .concat()
            .contains("renames `GET /users` of `ai` to `GET /people`")
    );
}

#[test]
fn only_new_names_for_locals_and_new_words_for_logs_add_no_risk() {
    let repo = services();
    let risk = |edits: &[(&str, &str)]| {
        let edits: Vec<_> = edits.iter().map(|&(old, new)| ("ai/app.js", old, new)).collect();
        repo.after(&edits).risk().to_owned()
    };
    let (declared, logged) = (("const answer", "const reply"), ("', answer)", "', reply)"));
    assert_eq!(risk(&[("log('asked about'", "info('was asked'")]), "low");
    assert_eq!(
        risk(&[declared, logged, ("{ answer,", "{ answer: reply,"), ("cost: 3", "cost: 4")]),
        "medium"
    );
    assert_eq!(risk(&[declared, logged, ("{ answer,", "{ reply,")]), "medium", "the key changes too");
    assert_eq!(risk(&[("', answer)", "', forget(answer))")]), "medium");
    assert_eq!(risk(&[("think(req.query)", "think(req.body)")]), "medium");

    repo.edit("ai/app.js", "{ answer,", "{ answer: answer,");
    repo.commit("Spell the key out");
    assert_eq!(risk(&[declared, logged, (": answer", ": reply")]), "low");
    assert_eq!(risk(&[declared, logged]), "medium", "one use is left behind");
}

#[test]
fn a_response_cannot_lose_a_field_that_another_service_reads() {
    let repo = services();
    let renamed = ("ai/app.js", "{ answer,", "{ text: answer,");
    let report = repo.after(&[renamed]);
    assert_eq!(report.findings(), ["medium incompatible_contract"]);
    assert_eq!(report.0["findings"][0]["evidence"][0]["sites"][0]["line"], 3);
    assert_eq!(repo.after(&[renamed, ("web/app.py", "'answer'", "'text'")]).findings(), NOTHING);
    assert_eq!(repo.after(&[("ai/app.js", ", cost: 3", "")]).findings(), NOTHING, "nobody reads it");
}

#[test]
fn code_that_most_endpoints_pass_through_is_medium() {
    let route = |at| {
        format!(
            "@app.get('/items/{at}')\ndef item_{at}():\n    return {}()\n",
            if at < 5 { "rate" } else { "zone" }
        )
    };
    let routes: String = (0..7).map(route).collect();
    let app = format!(
        "from fastapi import FastAPI\napp = FastAPI()\ndef rate():\n    return 1\ndef zone():\n    return 2\n{routes}"
    );
    let repo = Repo::indexed(Backend::Sqlite, &[("app.py", &app)]);
    assert_eq!(repo.after(&[("app.py", "return 1", "return 3")]).risk(), "medium");
    assert_eq!(repo.after(&[("app.py", "return 2", "return 3")]).risk(), "low");
}

const OPENAPI: &str = "\
openapi: 3.0.0
paths:
  /pets:
    get:
      parameters:
        - { name: limit, in: query, schema: { type: integer } }
      responses:
        '200':
          content:
            application/json:
              schema: { type: array, items: { $ref: '#/components/schemas/Pet' } }
  /owners/{id}:
    delete: { responses: { '204': {} } }
  /owners/{id}:stats:
    get: { responses: { '200': {} } }
components:
  schemas:
    Pet:
      type: object
      properties:
        name: { type: string }
        parent: { $ref: '#/components/schemas/Pet' }
";

const GRAPHQL: &str = "\
type Query { pets(limit: Int): [Pet] }
type Pet { name: String! kind: Kind }
enum Kind { CAT DOG }
";

#[test]
fn a_break_of_a_described_api_needs_no_known_caller() {
    let repo = Repo::indexed(Backend::Sqlite, &[("api.yaml", OPENAPI), ("api.graphql", GRAPHQL)]);
    let edits = [
        ("api.yaml", "/pets", "/animals", "`GET /pets` is removed"),
        ("api.yaml", "name: { type", "title: { type", "no longer has `name` in its response"),
        (
            "api.yaml",
            "type: string",
            "type: integer",
            "changes `name` in its response from `string` to `integer`",
        ),
        ("api.yaml", "in: query,", "in: query, required: true,", "now requires the parameter `limit`"),
        ("api.yaml", "type: integer", "type: number", ""),
        ("api.yaml", "/owners/{id}:\n", "/owners/{key}:\n", ""),
        ("api.yaml", "        parent:", "        age: { type: integer }\n        parent:", ""),
        ("api.graphql", "name: String! ", "", "`Pet.name` is removed"),
        ("api.graphql", "String!", "String", "`Pet.name` changes from `String!` to `String`"),
        ("api.graphql", "limit: Int", "limit: Int!", "`Query.pets.limit` changes from `Int` to `Int!`"),
        ("api.graphql", "limit: Int", "limit: Int, owner: ID!", "`Query.pets.owner` is new, and is required"),
        ("api.graphql", " DOG", "", "`Kind.DOG` is removed"),
        ("api.graphql", "[Pet]", "[Pet!]!", ""),
        ("api.graphql", "limit: Int", "limit: Int, skip: Int! = 0", ""),
    ];
    for (path, old, new, reason) in edits {
        let found =
            repo.after(&[(path, old, new)]).rows("findings", &["level", "kind", "message"]).join("\n");
        let is_named = found.starts_with("medium incompatible_contract") && found.contains(reason);
        assert!(if reason.is_empty() { found.is_empty() } else { is_named }, "{new}: {found}");
    }
}

#[test]
fn a_getter_that_is_now_generated_leaves_no_caller_behind() {
    let getter = "    String getCity() { return city; }\n";
    let owner =
        format!("class Owner {{\n    private String city;\n{getter}    int age() {{ return 1; }}\n}}\n");
    let user = "class Mail {\n    String to(Owner owner) { return owner.getCity() + owner.age(); }\n}\n";
    let repo = Repo::indexed(Backend::Sqlite, &[("Owner.java", &owner), ("Mail.java", user)]);
    let generated = ("Owner.java", "class Owner", "@lombok.Getter\nclass Owner");
    assert_eq!(repo.after(&[generated, ("Owner.java", getter, "")]).findings(), NOTHING);
    assert_eq!(repo.after(&[("Owner.java", getter, "")]).findings(), ["medium callers_not_updated"]);
    let report = repo.after(&[generated, ("Owner.java", "int age() { return 1; }", "")]);
    assert_eq!(report.findings(), ["medium callers_not_updated"]);
}
