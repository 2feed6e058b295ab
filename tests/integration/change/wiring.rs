//! Routes and guards that are lost where an application is put together.

use super::{NOTHING, Repo};
use crate::support::Backend;

const GO: &str = r#"package main

import "net/http"

type session struct{}
type forgery struct{}

func (s session) handle(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) })
}

func (f forgery) handle(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) })
}

func show(w http.ResponseWriter, r *http.Request) {}

func addReports(mux *http.ServeMux) {
	mux.HandleFunc("GET /reports", show)
}

func main() {
	mux, first, second := http.NewServeMux(), session{}, forgery{}
	mux.HandleFunc("GET /home", show)
	addReports(mux)
	http.ListenAndServe(":80", first.handle(second.handle(mux)))
}
"#;

#[test]
fn routes_go_with_the_last_call_of_the_function_that_adds_them() {
    let repo = Repo::indexed(Backend::Sqlite, &[("go.mod", "module shop\n"), ("main.go", GO)]);
    let lost = repo.after(&[("main.go", "\taddReports(mux)\n", "")]);
    assert_eq!(lost.findings(), ["medium removed_endpoint"]);
    assert_eq!(lost.0["findings"][0]["subject"]["name"], "GET /reports");
    assert_eq!(repo.after(&[("main.go", ":80", ":81")]).findings(), NOTHING);
}

#[test]
fn routes_go_with_the_mount_of_their_router() {
    let reports =
        "from fastapi import APIRouter\nrouter = APIRouter()\n@router.get('/reports')\ndef show(): ...\n";
    let main = "from fastapi import FastAPI\nimport reports\napp = FastAPI()\n\
        app.include_router(reports.router)\n@app.get('/home')\ndef home(): ...\n";
    let repo = Repo::indexed(Backend::Sqlite, &[("reports.py", reports), ("main.py", main)]);
    let lost = repo.after(&[("main.py", "app.include_router(reports.router)\n", "")]);
    assert_eq!(lost.findings(), ["medium removed_endpoint"]);
}

#[test]
fn a_guard_is_not_hidden_by_another_types_method_of_its_name() {
    let repo = Repo::indexed(Backend::Sqlite, &[("go.mod", "module shop\n"), ("main.go", GO)]);
    assert_eq!(repo.after(&[("main.go", "second.handle(mux)", "mux")]).findings(), ["medium guard_removed"]);
}

#[test]
fn a_group_cannot_lose_a_guard_that_takes_no_argument() {
    let program = "var app = WebApplication.Create();\nvar api = app.MapGroup(\"/api\");\n\
        api.MapGet(\"/orders\", () => 1);\napi.RequireAuthorization();\napp.Run();\n";
    let project = "<Project Sdk=\"Microsoft.NET.Sdk.Web\"></Project>";
    let repo = Repo::indexed(Backend::Sqlite, &[("Shop.csproj", project), ("Program.cs", program)]);
    let report = repo.after(&[("Program.cs", "api.RequireAuthorization();\n", "")]);
    assert_eq!(report.findings(), ["medium guard_removed"]);
}

#[test]
fn an_edit_of_a_guard_is_medium_though_most_routes_are_open() {
    let route = |at| format!("app.get('/items/{at}', {}show);\n", if at < 5 { "requireLogin, " } else { "" });
    let routes: String = (0..12).map(route).collect();
    let app = format!(
        "const app = require('express')();\nfunction show(req, res) {{ res.end(); }}\n\
         function requireLogin(req, res, next) {{ if (req.user) next(); }}\n{routes}"
    );
    let repo = Repo::indexed(Backend::Sqlite, &[("app.js", &app)]);
    let report = repo.after(&[("app.js", "req.user", "!req.user")]);
    assert_eq!(report.0["risk"]["rules"][0]["name"], "shared_code");
}
