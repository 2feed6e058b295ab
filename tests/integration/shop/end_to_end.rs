//! The real services, their real SDKs and a real queue, sending spans to `blastline serve`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::{discount_radius, operations, shop};
use crate::support::{Backend, Sandbox, Server, on_both_stores, project_root};

on_both_stores!(counts_match_the_requests_made);

const LISTINGS: u64 = 7;
const LOOKUPS: u64 = 5;
const FAILED_LOOKUPS: u64 = 2;
const ORDERS: u64 = 3;

/// The services stop, and export what spans they hold, when their launcher's input closes.
pub struct Shop {
    launcher: Child,
    pub storefront: String,
}

impl Shop {
    fn start(server: &Server) -> Self {
        Self::start_with(server, &[])
    }

    /// With more arguments of `scripts/system.py`.
    pub fn start_with(server: &Server, arguments: &[&str]) -> Self {
        let tools = project_root().join(".tools/bin");
        for program in [tools.join("nats-server"), shop().join(".build/catalog"), shop().join(".build/venv")]
        {
            assert!(program.exists(), "this test needs {}: `tests/run` makes it", program.display());
        }
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let mut launcher = Command::new("python3")
            .arg(shop().join("scripts/system.py"))
            .args(["--otlp-http", server.url("OTLP/HTTP"), "--otlp-grpc", server.url("OTLP/gRPC")])
            .args(arguments)
            .env(
                "PATH",
                std::env::join_paths([tools].into_iter().chain(std::env::split_paths(&inherited))).unwrap(),
            )
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let first_line = BufReader::new(launcher.stdout.take().unwrap()).lines().next();
        Self { launcher, storefront: first_line.expect("the shop did not start").unwrap() }
    }

    pub fn get(&self, path: &str) -> u16 {
        Server::client().get(format!("{}{path}", self.storefront)).call().unwrap().status().as_u16()
    }

    fn check_out(&self, cart: &Value) -> Value {
        let mut response =
            Server::client().post(format!("{}/api/checkout", self.storefront)).send_json(cart).unwrap();
        response.body_mut().read_json().unwrap()
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.launcher.wait();
    }
}

/// Asks until the answer is the expected one, for far longer than pairing should take.
#[track_caller]
fn eventually(expected: &Value, ask: impl Fn() -> Value) {
    for _ in 0..600 {
        if ask() == *expected {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(ask(), *expected);
}

fn counts_match_the_requests_made(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    sandbox.ok(&["index", shop().to_str().unwrap(), "--repo", "shop"]);
    let server = sandbox.serve(&[]);

    let running = Shop::start(&server);
    (0..LISTINGS).for_each(|_| assert_eq!(running.get("/api/products"), 200));
    (0..LOOKUPS).for_each(|_| assert_eq!(running.get("/api/products/mug"), 200));
    (0..FAILED_LOOKUPS).for_each(|_| assert_eq!(running.get("/api/products/samovar"), 404));
    let mut trackings = 0;
    for _ in 0..ORDERS {
        let order = running.check_out(&json!({"lines": [{"sku": "mug", "quantity": 10}]}));
        assert_eq!(order["totalCents"], 10200);
        // The order travels by queue, so its shipment may take a few tries to appear.
        let shipment = format!("/api/orders/{}/shipment", order["id"].as_str().unwrap());
        trackings += (1..=500).find(|_| running.get(&shipment) == 200).expect("the order was never shipped");
    }
    drop(running);

    let map = || {
        let map = server.get("/api/v1/services").1;
        let mut totals = json!({});
        for edge in map["edges"].as_array().unwrap() {
            let by_queue = edge["via"].to_string().contains("orders.placed");
            let name = format!(
                "{} {} {}",
                edge["from"].as_str().unwrap(),
                if by_queue { "~>" } else { "->" },
                edge["to"].as_str().unwrap()
            );
            totals[name] = json!([edge["calls"], edge["unanswered"]]);
        }
        totals
    };
    let expected = json!({
        "storefront -> catalog": [LISTINGS + LOOKUPS + FAILED_LOOKUPS + ORDERS, 0],
        "storefront -> fulfilment": [trackings, 0],
        "storefront ~> fulfilment": [ORDERS, 0],
    });
    eventually(&expected, map);

    let impact = |target: &str| server.get(&format!("/api/v1/impact?target={target}")).1;
    let traffic = |target: &str| -> Value {
        let report = impact(target);
        let served = report["impacted"].as_array().unwrap().iter().filter(|node| !node["traffic"].is_null());
        served
            .map(|node| {
                (node["name"].as_str().unwrap(), json!([node["traffic"]["calls"], node["traffic"]["errors"]]))
            })
            .collect()
    };
    assert_eq!(operations(&impact("bulkDiscount")), discount_radius());
    let expected = json!({"shop.v1.Catalog/PriceCart": [ORDERS, 0], "POST /api/checkout": [ORDERS, 0], "orders.placed": [ORDERS, 0]});
    eventually(&expected, || traffic("bulkDiscount"));

    // Asking for a product that does not exist is the caller's error, not the server's.
    let expected = json!({
        "shop.v1.Catalog/ListProducts": [LISTINGS, 0],
        "GET /api/products": [LISTINGS, 0],
        "shop.v1.Catalog/GetProduct": [LOOKUPS + FAILED_LOOKUPS, 0],
        "GET /api/products/{sku}": [LOOKUPS + FAILED_LOOKUPS, 0],
    });
    eventually(&expected, || traffic("toMessage"));
    assert!(server.stop().success());
}
