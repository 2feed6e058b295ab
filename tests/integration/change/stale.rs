//! Callers that a change leaves behind, and those that only seem so.

use super::{NOTHING, Repo};
use crate::support::Backend;

const LEFT: [&str; 1] = ["medium callers_not_updated"];

#[test]
fn a_member_that_another_type_takes_over_leaves_no_user_behind() {
    let request =
        "class Request:\n    def __init__(self, app):\n        self.app = app\n        self.url = '/'\n";
    let code = format!(
        "class Context:\n    def __init__(self):\n        self.app = 1\n{request}\
         def current():\n    return Request(1)\ndef owner():\n    return current().app\n"
    );
    let repo = Repo::indexed(Backend::Sqlite, &[("context.py", &code)]);
    let merged = [("context.py", request, ""), ("context.py", "Request(1)", "stack.get()")];
    assert_eq!(repo.after(&merged).findings(), NOTHING);
    assert_eq!(repo.after(&[("context.py", "        self.app = app\n", "")]).findings(), LEFT);
}

#[test]
fn a_new_parameter_that_the_body_does_without_breaks_no_call() {
    let code = "function post(url) {\n  return send(url);\n}\nfunction save() {\n  return post('/a');\n}\n";
    let repo = Repo::indexed(Backend::Sqlite, &[("api.js", code)]);
    let after =
        |body| repo.after(&[("api.js", "(url) {", "(url, query) {"), ("api.js", "return send(url)", body)]);
    assert_eq!(after("if (query) url += query.text;\n  return send(url)").findings(), NOTHING);
    assert_eq!(after("return send(url + query.text)").findings(), LEFT);
}

#[test]
fn a_handler_that_is_renamed_on_its_route_is_updated() {
    let routes = "package main\nimport \"net/http\"\nfunc main() {\n\thttp.HandleFunc(\"GET /a\", show)\n}\n";
    let handler = "package main\nimport \"net/http\"\nfunc show(w http.ResponseWriter, r *http.Request) { w.WriteHeader(204) }\n";
    let files = [("go.mod", "module shop\n"), ("main.go", routes), ("show.go", handler)];
    let (repo, renamed) = (Repo::indexed(Backend::Sqlite, &files), ("show.go", "show", "display"));
    assert_eq!(repo.after(&[renamed, ("main.go", "show", "display")]).findings(), NOTHING);
    assert!(repo.after(&[renamed]).findings().contains(&LEFT[0].to_owned()));
}

#[test]
fn a_parameter_that_now_takes_null_breaks_no_call() {
    let code =
        "class Shop {\n  int Find(string name) { return 1; }\n  int Show() { return Find(\"a\"); }\n}\n";
    let repo = Repo::indexed(Backend::Sqlite, &[("Shop.cs", code)]);
    assert_eq!(repo.after(&[("Shop.cs", "string name", "string? name")]).findings(), NOTHING);
    assert_eq!(repo.after(&[("Shop.cs", "string name", "int name")]).findings(), LEFT);
}
