//! The incident screen after a bad deployment.

use chrono::TimeDelta;

use super::browser::play;
use super::{replace, shop};
use crate::queries::spans::{CLIENT, SERVER, Spans};
use crate::support::Backend;

#[test]
fn a_bad_deployment_shows_its_commit_its_failed_trace_and_its_messages() {
    let sandbox = shop(Backend::Sqlite);
    sandbox.git(&["init"]);
    sandbox.git(&["tag", "v1.0.0", &sandbox.commit("Open the shop")]);
    replace(&sandbox, "catalog/pricing/pricing.go", "/100", "/(line.Quantity-1)");
    sandbox.commit("Spread the discount");
    replace(&sandbox, "storefront/src/cart.ts", "the cart is empty", "your cart is empty");
    sandbox.commit("Reword one refusal");
    replace(&sandbox, "storefront/src/cart.ts", "each line needs", "every line needs");
    sandbox.git(&["tag", "v1.1.0", &sandbox.commit("Reword another")]);
    sandbox.ok(&["index"]);

    let (mut spans, mut failed) = (Spans::new(), 0);
    let rpc = [("rpc.system", "grpc"), ("rpc.service", "shop.v1.Catalog"), ("rpc.method", "PriceCart")];
    for version in ["1.0.0", "1.1.0"] {
        // The one that fails comes after more than there are samples of.
        for number in 0..9 {
            spans.failing = (version, number) == ("1.1.0", 8);
            let checkout = spans.request("storefront", "POST /api/checkout");
            let call = spans.span("storefront", Some(checkout), CLIENT, "PriceCart", &rpc);
            (failed, _) = spans.span("catalog", Some(call), SERVER, "PriceCart", &rpc);
        }
        spans.release(version);
        spans.time += TimeDelta::seconds(20);
    }
    spans.ingest(&sandbox);
    play("deployment", &sandbox.serve(&[]), &[&format!("{failed:032x}")]);
}
