//! A bad deployment of the real shop, with its real SDKs.

use std::process::Command;

use serde_json::{Value, json};

use crate::shop::end_to_end::Shop;
use crate::support::{Backend, Outcome, Sandbox, Server, project_root};
use crate::traces::seen::eventually;

const VISITS: usize = 20;
const PRICING: &str = "\t\tlines = append(lines, ";
const STOCK_CHECK: &str = "\t\tif line.GetQuantity() > 1 {
\t\t\treturn nil, status.Error(codes.Internal, \"the stock cannot be read\")
\t\t}
\t\tlines = append(lines, ";

#[track_caller]
fn commit(sandbox: &Sandbox, subject: &str, path: &str, old: &str, new: &str) -> String {
    let text = std::fs::read_to_string(sandbox.root().join(path)).unwrap();
    assert!(text.contains(old), "{text}");
    sandbox.write(path, text.replacen(old, new, 1));
    sandbox.commit(subject)
}

/// All three services are deployed together, seconds after the version before, and nothing waits for the clock.
#[test]
fn a_bad_deployment_shows_at_once_with_its_commit_first() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    sandbox.ok(&["demo", "--keep", ".", "--db", "../demo"]);
    sandbox
        .write("catalog/go.sum", std::fs::read(project_root().join("examples/shop/catalog/go.sum")).unwrap());
    sandbox.git(&["init"]);
    let good = sandbox.commit("Open the shop");
    commit(
        &sandbox,
        "Explain the discount",
        "catalog/pricing/pricing.go",
        "for its size",
        "for its quantity",
    );
    let guilty =
        commit(&sandbox, "Check the stock before pricing", "catalog/server.go", PRICING, STOCK_CHECK);
    commit(&sandbox, "Reword a refusal", "storefront/src/cart.ts", "the cart is empty", "your cart is empty");
    let bad = commit(&sandbox, "Reword the README", "README.md", "# ", "# The ");
    let catalog = sandbox.root().join("../catalog").display().to_string();
    let build = ["-C", "catalog", "build", "-buildvcs=false", "-o", &catalog, "."];
    Outcome::of(Command::new("go").current_dir(sandbox.root()).args(build)).success();
    sandbox.ok(&["index"]);
    let server = sandbox.serve(&[]);

    for arguments in [&["--revision", &good][..], &["--revision", &bad, "--catalog", &catalog]] {
        let shop = Shop::start_with(&server, arguments);
        for _ in 0..VISITS {
            assert_eq!(shop.get("/api/products/mug"), 200);
            let checkout = Server::client().post(format!("{}/api/checkout", shop.storefront));
            checkout.send_json(json!({"lines": [{"sku": "mug", "quantity": 2}]})).unwrap();
        }
    }

    // Latency is left out: on a busy machine, one start of the shop may well be slower than another.
    let failing = || {
        let report = server.get("/api/v1/regressions?window=5m").1;
        let errors = report["regressions"].as_array().unwrap().iter().filter(|it| it["measure"] == "errors");
        let summary = |it: &Value| {
            let (deployment, first) = (&it["deployment"], &it["suspects"][0]);
            json!([
                it["operation"]["name"],
                deployment["service"],
                deployment["to"]["revision"],
                first["commit"]
            ])
        };
        Value::from_iter(errors.map(summary))
    };
    let expected = json!([
        ["shop.v1.Catalog/PriceCart", "catalog", bad, guilty],
        ["POST /api/checkout", "catalog", bad, guilty],
    ]);
    eventually(failing, expected);
}
