//! Calls and messages whose two ends are in different repositories.

use crate::support::{Backend, Sandbox};

/// Indexes each top folder as a repository.
fn system(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_files(Backend::Sqlite, files);
    let mut folders: Vec<_> = files.iter().filter_map(|(path, _)| path.split('/').next()).collect();
    folders.dedup();
    for folder in folders {
        sandbox.ok(&["index", folder, "--repo", folder]);
    }
    sandbox
}

/// The names of the functions that a change reaches.
fn reached(sandbox: &Sandbox, target: &str) -> Vec<String> {
    let report = sandbox.json(&["impact", target]);
    let functions = report["impacted"].as_array().unwrap().iter().filter(|it| it["kind"] == "function");
    let mut names: Vec<_> = functions.map(|it| it["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

const SENDER: &str = r#"
import pika
channel = pika.BlockingConnection().channel()
def pay(): channel.basic_publish("shop", "order.paid", b"")
def refund(): channel.basic_publish("shop", "refund.made", b"")
def relay(message): channel.basic_publish("shop", message.key, b"")
"#;

const TAKER: &str = r#"
import pika
channel = pika.BlockingConnection().channel()
def invoice(*_): ...
def audit(*_): ...
channel.queue_bind("invoices", "shop", "order.*")
channel.queue_bind("audit", "shop")
channel.basic_consume("invoices", invoice)
channel.basic_consume("audit", audit)
"#;

#[test]
fn a_routing_key_reaches_only_the_queues_that_it_fits() {
    let sandbox = system(&[
        ("orders/Dockerfile", "FROM python"),
        ("orders/app.py", SENDER),
        ("billing/Dockerfile", "FROM python"),
        ("billing/app.py", TAKER),
    ]);
    assert_eq!(reached(&sandbox, "pay"), ["audit", "invoice"]);
    assert_eq!(reached(&sandbox, "refund"), ["audit"]);
    assert_eq!(reached(&sandbox, "relay"), ["audit", "invoice"]);
    let map = sandbox.json(&["services"]);
    let edges = map["edges"].as_array().unwrap();
    assert!(edges.iter().any(|it| it["via"] == "shop:order.paid" && it["to"] == "billing"), "{map}");
}

#[test]
fn a_query_and_a_hub_call_find_their_server() {
    let resolvers = "import { ApolloServer } from '@apollo/server';
        function listPosts() {}
        function listTags() {}
        new ApolloServer({ resolvers: { Query: { posts: listPosts, tags: listTags } } });";
    let hub = "using Microsoft.AspNetCore.SignalR; public class ChatHub : Hub { public void Say() {} }";
    let page = "import { HubConnectionBuilder } from '@microsoft/signalr';
        export function feed() { return gql`query { posts { title } }`; }
        export function chat() { new HubConnectionBuilder().build().invoke('Say'); }";
    let sandbox = system(&[("api/server.ts", resolvers), ("hub/Chat.cs", hub), ("web/page.ts", page)]);
    assert_eq!(reached(&sandbox, "listPosts"), ["feed"]);
    assert_eq!(reached(&sandbox, "listTags"), [""; 0]);
    assert_eq!(reached(&sandbox, "ChatHub.Say"), ["chat"]);
}
