//! Every way to name what changes.

use super::Report;
use crate::support::{Backend, Outcome, Sandbox, on_both_stores};

const APP: &str = "\
from flask import Flask

app = Flask(__name__)

class Cart:
    def total(self):
        return 1

class Order:
    def total(self):
        return 2

@app.get('/carts/<id>')
def show_cart(id):
    return Cart().total()

@app.delete('/carts/<id>')
def drop_cart(id):
    return ''
";

fn shop(backend: Backend) -> Sandbox {
    Sandbox::with_files(
        backend,
        &[("src/shop/app.py", APP), ("src/shop/tax é.py", "def rate():\n    return 1\n")],
    )
}

fn each_form_names_its_nodes(backend: Backend) {
    let sandbox = shop(backend);
    let absolute = format!("{}/src/shop/app.py:7", sandbox.root().display());
    let cases: [(&str, &[&str]); 16] = [
        ("src/shop/app.py:7", &["total"]),
        ("./src/shop/app.py:7:9", &["total"]),
        ("src\\shop\\app.py:7", &["total"]),
        ("repo:src/shop/app.py:7", &["total"]),
        (&absolute, &["total"]),
        ("src/shop/app.py:1", &["app.py"]),
        ("src/shop/app.py:7-9", &["Order", "total"]),
        ("src/shop/tax é.py", &["rate", "tax é.py"]),
        ("show_cart", &["show_cart"]),
        ("Cart.total", &["total"]),
        ("shop.app.Order.total", &["total"]),
        ("src/shop/app.py::Order.total", &["total"]),
        ("repo:src/shop/app.py::Cart.total::method", &["total"]),
        ("get /carts/:cart", &["GET /carts/{id}"]),
        ("DELETE /carts/42", &["DELETE /carts/{id}"]),
        ("/carts/{id}", &["DELETE /carts/{id}", "GET /carts/{id}"]),
    ];
    for (target, changed) in cases {
        assert_eq!(Report::of(&sandbox, &[target]).changed(), changed, "{target}");
    }
    let folder = Report::of(&sandbox, &["src/shop"]);
    assert!(["rate", "Cart", "app.py"].iter().all(|name| folder.changed().contains(name)));
}

fn a_path_is_taken_from_the_working_folder(backend: Backend) {
    let sandbox = shop(backend);
    sandbox.ok(&["index"]);
    let mut command = sandbox.command(&["impact", "app.py:7"]);
    let text = Outcome::of(command.current_dir(sandbox.root().join("src/shop"))).success();
    assert!(text.starts_with("total reaches 1 endpoint"), "{text}");
}

fn a_near_miss_is_refused_with_suggestions(backend: Backend) {
    let sandbox = shop(backend);
    let refusal = |target| sandbox.fails(&["impact", target]);
    assert_eq!(
        refusal("show_crat"),
        "error: no definition, endpoint or indexed file is called `show_crat`\ndid you mean:\n  show_cart\n"
    );
    assert_eq!(
        refusal("app.py:7"),
        "error: no indexed file is called `app.py`\ndid you mean:\n  src/shop/app.py:7\n"
    );
    assert!(refusal("GET /cart/{id}").contains("\n  GET /carts/{id}\n"));
    assert_eq!(
        refusal("total"),
        "error: `total` is ambiguous: it names 2 definitions\nchoose one of:\n  \
         repo:src/shop/app.py::Cart.total::method\n  repo:src/shop/app.py::Order.total::method\n"
    );
    assert_eq!(refusal("src/shop/app.py:99"), "error: `src/shop/app.py` has only 19 lines\n");
    assert!(refusal("src/shop/app.py:0").contains("lines count from 1"));
    assert!(refusal("src/shop:3").contains("is a folder"));
    assert!(refusal("'; DROP TABLE nodes; --\u{1b}[2J").contains("--\\u{1b}[2J"));
}

on_both_stores!(
    each_form_names_its_nodes,
    a_path_is_taken_from_the_working_folder,
    a_near_miss_is_refused_with_suggestions
);
