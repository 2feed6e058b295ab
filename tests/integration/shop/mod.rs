//! The example shop: as `blastline demo` carries it, and running for real against `blastline serve`.

mod demo;
pub mod end_to_end;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

fn shop() -> PathBuf {
    crate::support::project_root().join("examples/shop")
}

/// The endpoints and consumers of an impact report, each as `service name`.
fn operations(impact: &Value) -> BTreeSet<String> {
    let nodes = impact["impacted"].as_array().unwrap().iter();
    let operations = nodes.filter(|node| matches!(node["kind"].as_str(), Some("route" | "rpc" | "consumer")));
    operations
        .map(|node| format!("{} {}", node["service"].as_str().unwrap(), node["name"].as_str().unwrap()))
        .collect()
}

/// All that a change to the discount may reach.
fn discount_radius() -> BTreeSet<String> {
    ["catalog shop.v1.Catalog/PriceCart", "storefront POST /api/checkout", "fulfilment orders.placed"]
        .map(String::from)
        .into()
}
