//! Edits of code that only a framework, a template or a string calls, each beside code that is truly unused.

use super::{Repo, Report, list};
use crate::support::{Backend, on_both_stores};

on_both_stores!(
    a_filter_in_a_shared_library_fails_the_gate,
    an_edited_template_reaches_the_routes_that_render_it,
    a_template_that_starts_to_call_a_function_is_noticed
);

/// Every body holds a number of its own, and the edit changes that.
fn after_editing(repo: &Repo, path: &str, number: u32) -> Report {
    repo.after(&[(path, &number.to_string(), "999")])
}

/// Each gap of an unseen caller, with its place.
fn unseen(report: &Report) -> Vec<String> {
    let gaps = list(&report.0["gaps"]).iter().filter(|gap| gap["kind"] == "unseen_caller");
    gaps.map(|gap| format!("{} {} {}", gap["reason"], gap["file"], gap["line"]).replace('"', "")).collect()
}

/// Each case is a file, the number in the body to edit, and the gap that must follow; empty for none.
#[track_caller]
fn assert_gaps(files: &[(&str, &str)], cases: &[(&str, u32, &str)]) {
    let repo = Repo::indexed(Backend::Sqlite, &[files, &[("Dockerfile", "FROM scratch\n")]].concat());
    let faults = cases.iter().filter_map(|&(path, number, expected)| {
        let report = after_editing(&repo, path, number);
        let gaps = unseen(&report);
        let holds = match expected {
            "" => gaps.is_empty() && report.risk() == "low",
            _ => gaps.iter().any(|gap| gap.ends_with(expected)) && report.risk() == "medium",
        };
        (!holds)
            .then(|| format!("{path}, {number}: {} risk with {gaps:?}, expected `{expected}`", report.risk()))
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn in_python() {
    let models = "\
from django.db import models
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

class Stamped:
    def clean(self):
        return 101

class Order(Stamped, models.Model):
    def save(self, *args):
        super().save(102)
    def __str__(self):
        return 103
    def net_total(self):
        return 104

@receiver(post_delete)
def audit(sender):
    return 105

def stamp(sender):
    return 106

pre_delete.connect(stamp)

def unused(rows):
    return sorted(rows, key=lambda row: 107)

class Plain:
    @property
    def idle(self):
        return 108

class Check:
    def process_view(self):
        return 109

class Guard(Check):
    pass
";
    let files = [
        ("requirements.txt", "django\n"),
        ("shop/models.py", models),
        (
            "shop/tasks.py",
            "from .models import Order\ndef run(order: Order):\n    order.save()\n    order.net_total()\n",
        ),
        ("shop/settings.py", "DEBUG = False\nMIDDLEWARE = [\"shop.models.Guard\"]\n"),
        ("shop/templates/order.html", "<h1>Due</h1>\n<b>{{ order.net_total }}</b>\n"),
    ];
    let cases = [
        (101, "its type extends `Model` shop/models.py 6"),
        (102, "it overrides a method of `Model` shop/models.py 10"),
        (103, "libraries call what is named or exported like this shop/models.py 12"),
        (104, "a file that is not read names it shop/templates/order.html 2"),
        (105, "it is marked with `receiver` shop/models.py 18"),
        (106, "it is handed to `connect` shop/models.py 24"),
        (107, ""),
        (108, ""),
        (109, "a string names `Guard` shop/settings.py 2"),
    ];
    assert_gaps(&files, &cases.map(|(number, gap)| ("shop/models.py", number, gap)));
}

#[test]
fn in_go() {
    let main = r#"package main

import (
	"io"
	"net/http"

	"example.com/broker"
)

type Money struct{}

func (Money) MarshalJSON() ([]byte, error) { return make([]byte, 101), nil }
func (Money) Idle() int                    { return 102 }

type pool struct{}

func (*pool) Close() error { println(103); return nil }

type consumer struct{}

func (*consumer) Setup() int { return 104 }

type ghost struct{}

func (ghost) String() string { println(105); return "" }

func onPanic() int { return 106 }
func price() Money { println(107); return Money{} }

func main() {
	var closer io.Closer = &pool{}
	defer closer.Close()
	broker.Consume(&consumer{})
	broker.Options{Recover: onPanic}.Apply()
	http.HandleFunc("GET /price", func(w http.ResponseWriter, r *http.Request) { price() })
}
"#;
    let cases = [
        (101, "named or exported like this main.go 12"),
        (102, ""),
        (103, "named or exported like this main.go 17"),
        (104, "its type is handed to `Consume` main.go 33"),
        (105, ""),
        (106, "hands reached code to `Options`, which may call it at any time main.go 34"),
        (107, ""),
    ];
    let files = [("go.mod", "module shop\n"), ("main.go", main)];
    assert_gaps(&files, &cases.map(|(number, gap)| ("main.go", number, gap)));
}

#[test]
fn in_javascript() {
    let app = r#"import express from "express";
import { onError, report, list } from "./parts.js";
const app = express();
app.get("/items", list);
app.use(onError);
app.on("mount", () => report());
"#;
    let parts = "\
export function onError(error, request, response, next) { return 101; }
export function report() { return 102; }
export function list(request, response) { return [1].map(() => 103); }
export function formatPrice() { return 104; }
export function unused() { return [1].map(() => 105); }
";
    let files = [
        ("package.json", r#"{"dependencies":{"express":"4"}}"#),
        ("app.js", app),
        ("parts.js", parts),
        ("Price.vue", "<template>\n  <b>{{ formatPrice(total) }}</b>\n</template>\n"),
    ];
    let cases = [
        (101, ""),
        (102, "it is handed to `on` app.js 6"),
        (103, ""),
        (104, "a file that is not read names it Price.vue 2"),
        (105, ""),
    ];
    assert_gaps(&files, &cases.map(|(number, gap)| ("parts.js", number, gap)));
}

#[test]
fn in_csharp() {
    let code = "\
using MediatR;
namespace Shop;
public class Place : IRequest { }
public class PlaceHandler : IRequestHandler<Place> {
    public PlaceHandler() { var size = 101; }
    public int Handle(Place request) { return 102; }
    private int Idle() { return 103; }
}
public static class Prices {
    public static int Rounded() { return 104; }
    public static int Unused() { return 105; }
}
public class Timing {
    public int Measure() { return 106; }
}
";
    let files = [
        ("Shop.csproj", "<Project Sdk=\"Microsoft.NET.Sdk.Web\"></Project>"),
        ("Shop.cs", code),
        ("Program.cs", "using Shop;\nvar app = WebApplication.Create();\napp.UseMiddleware<Timing>();\n"),
        ("Cart.razor", "<p>@Prices.Rounded()</p>\n"),
    ];
    let cases = [
        (101, "its type extends `IRequestHandler` Shop.cs 6"),
        (102, "its type extends `IRequestHandler` Shop.cs 6"),
        (103, ""),
        (104, "a file that is not read names it Cart.razor 1"),
        (105, ""),
        (106, "its type is handed to `UseMiddleware` Program.cs 3"),
    ];
    assert_gaps(&files, &cases.map(|(number, gap)| ("Shop.cs", number, gap)));
}

#[test]
fn in_rust_and_kotlin() {
    let rust = "\
struct Money;
impl std::fmt::Display for Money {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { f.pad(&101.to_string()) }
}
impl Money {
    pub fn idle(&self) -> u32 { 102 }
}
fn main() { println!(\"{}\", Money); }
";
    let kotlin = "\
package shop
import outside.Listener
class Audit : Listener {
    override fun onEvent(): Int {
        return 103
    }
}
fun replay(audit: Audit): Int {
    return audit.onEvent() + 104
}
";
    let files = [("Cargo.toml", "[package]\nname = \"shop\"\n"), ("src/main.rs", rust), ("Audit.kt", kotlin)];
    let cases = [
        ("src/main.rs", 101, "it overrides a method of `Display` src/main.rs 3"),
        ("src/main.rs", 102, ""),
        ("Audit.kt", 103, "it overrides a method of `Listener` Audit.kt 4"),
        ("Audit.kt", 104, ""),
    ];
    assert_gaps(&files, &cases);
}

fn a_filter_in_a_shared_library_fails_the_gate(backend: Backend) {
    let filter = "package common;\nimport org.springframework.web.filter.OncePerRequestFilter;\n\
        public class Auth extends OncePerRequestFilter {\n@Override\nprotected void doFilterInternal() { int a = 101; }\n\
        private int idle() { return 102; }\n}\n";
    let security =
        "package orders;\nimport common.Auth;\nclass Security { Object filter() { return new Auth(); } }\n";
    let files = [
        ("common/pom.xml", "<project><artifactId>common</artifactId></project>"),
        ("common/src/main/java/common/Auth.java", filter),
        ("orders/Dockerfile", "FROM scratch\n"),
        ("orders/src/main/java/orders/Security.java", security),
        ("mail/Dockerfile", "FROM scratch\n"),
        ("mail/src/main/java/mail/Mail.java", "package mail;\nclass Mail { }\n"),
    ];
    let repo = Repo::indexed(backend, &files);
    assert_eq!(after_editing(&repo, files[1].0, 102).risk(), "low");
    repo.edit(files[1].0, "101", "999");
    let outcome = repo.run(&["impact", "--fail-on", "medium"]);
    let why = "medium: any endpoint of `orders` may run it, since `Auth.doFilterInternal` may be called from \
        outside the indexed code: it overrides a method of `OncePerRequestFilter`";
    assert_eq!(outcome.code, Some(1), "{}", outcome.stdout);
    assert!(outcome.stdout.contains(why), "{}", outcome.stdout);
    assert!(!outcome.stdout.contains("nothing else"), "{}", outcome.stdout);
}

#[test]
fn an_escape_ends_the_gap_only_while_a_request_is_served() {
    let app = "\
import vendor
from flask import Flask
app = Flask(__name__)

class Short(vendor.Signer):
    def signature(self):
        return 101

class Audit(vendor.Listener):
    def on_event(self):
        return 102

@app.get('/sign')
@vendor.checked
def sign():
    return Short().sign() + form() + tick()

def main():
    vendor.listen(Audit())

@vendor.checked
def form():
    return 103

@vendor.hourly
def tick():
    return 104
";
    let repo = Repo::indexed(Backend::Sqlite, &[("Dockerfile", "FROM scratch\n"), ("app.py", app)]);
    let served = after_editing(&repo, "app.py", 101);
    assert_eq!(served.reached(), ["GET /sign", "sign"]);
    assert_eq!(unseen(&served), [""; 0]);
    let why = "may be called from outside the indexed code: its type extends `Listener` app.py 10";
    assert_eq!(unseen(&after_editing(&repo, "app.py", 102)), [format!("`Audit.on_event` {why}")]);
    // A decorator that a handler has too only wraps.
    assert_eq!([103, 104].map(|number| unseen(&after_editing(&repo, "app.py", number)).len()), [0, 1]);
    assert_eq!(repo.impact(&["signature", "--min-confidence", "0.6"]).reached(), [""; 0]);
}

#[test]
fn code_that_only_registers_or_requests_a_route_adds_no_gap() {
    let main = r#"package main

import (
	"example.com/cli"
	"github.com/go-chi/chi/v5"
)

func price() int { return 101 }
func warm() int  { return 102 }

func routes() {
	chi.NewRouter().Group(func(r chi.Router) {
		r.Get("/price", price)
	})
}

func main() {
	cli.Run(func() { routes(); warm() })
}
"#;
    let page =
        "import { Element } from 'vendor';\nclass Tag extends Element { draw() { fetch('/price'); } }\n";
    let files =
        [("Dockerfile", "FROM scratch\n"), ("go.mod", "module shop\n"), ("main.go", main), ("tag.js", page)];
    let repo = Repo::indexed(Backend::Sqlite, &files);
    let served = after_editing(&repo, "main.go", 101);
    assert!(["draw", "main"].iter().all(|name| served.reached().iter().any(|it| it == name)));
    assert_eq!(unseen(&served), [""; 0]);
    assert_eq!(unseen(&after_editing(&repo, "main.go", 102)).len(), 1);
}

fn an_edited_template_reaches_the_routes_that_render_it(backend: Backend) {
    let app = "\
from flask import Flask, render_template
app = Flask(__name__)

@app.get('/cart')
def cart():
    return render_template('cart.html')

@app.get('/help')
def help():
    return render_template('help.html')
";
    let files = [
        ("Dockerfile", "FROM scratch\n"),
        ("app.py", app),
        ("templates/cart.html", "{% include 'row.html' %}\n"),
        ("templates/help.html", "<p>Ask</p>\n"),
        ("templates/row.html", "<b>101</b>\n"),
        ("templates/404.html", "<b>{{ path }} 102</b>\n"),
        ("static/terms.html", "<b>103</b>\n"),
    ];
    let repo = Repo::indexed(backend, &files);
    let routes =
        |report: &Report| Vec::from_iter(report.reached().into_iter().filter(|it| it.contains("GET /")));
    let row = after_editing(&repo, "templates/row.html", 101);
    assert_eq!((routes(&row), row.gaps()), (vec!["GET /cart".to_owned()], String::new()));

    let lost = after_editing(&repo, "templates/404.html", 102);
    let why = "no known code renders or serves `templates/404.html` templates/404.html 1";
    assert_eq!((unseen(&lost), lost.risk()), (vec![why.to_owned()], "medium"));

    let plain = after_editing(&repo, "static/terms.html", 103);
    assert_eq!((unseen(&plain).len(), plain.risk()), (1, "low"));

    // The code is as it was, and its radius follows the template that changed.
    repo.write("templates/help.html", "{% include 'row.html' %}\n");
    assert_eq!(routes(&repo.impact(&["templates/row.html"])), ["GET /cart", "GET /help"]);
}

fn a_template_that_starts_to_call_a_function_is_noticed(backend: Backend) {
    let files = [("money.js", "export function formatPrice() {}\n"), ("Price.vue", "<b></b>\n")];
    let repo = Repo::indexed(backend, &files);
    let gaps = || unseen(&repo.impact(&["formatPrice"]));
    assert_eq!(gaps(), [""; 0]);
    repo.write("Price.vue", "<b>\n{{ formatPrice() }}</b>\n");
    let why = "may be called from outside the indexed code: a file that is not read names it";
    assert_eq!(gaps(), [format!("`formatPrice` {why} Price.vue 2")]);
    assert!(repo.ok(&["importers", "formatPrice"]).contains("names it (Price.vue:2)"));
    repo.write("Price.vue", "<b></b>\n");
    assert_eq!(gaps(), [""; 0]);
}
