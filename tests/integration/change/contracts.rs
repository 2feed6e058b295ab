//! Protobuf changes, against the RPCs that traces show in use.

use super::Repo;
use crate::queries::spans::{CLIENT, SERVER, Spans};
use crate::support::Backend;

const MONEY: &str = "\
syntax = \"proto3\";
package shop.v1;

message Money {
  int32 units = 1;
  Currency currency = 2;
  int64 minor_units = 4;
  reserved 9;
}

enum Size {
  SIZE_UNSPECIFIED = 0;
  LARGE = 1;
}

enum Currency {
  CURRENCY_UNSPECIFIED = 0;
  EURO = 1;
}
";

const STOCK: &str = "\
syntax = \"proto3\";
package shop.v1;
import \"money.proto\";

service Stock {
  rpc Quote(Item) returns (Price);
  rpc Audit(Audited) returns (Audited) {}
}

message Item {
  string id = 1;
  string note = 2;
}
message Price { Money amount = 1; }
message Audited { string by = 1; }
";

#[test]
fn a_break_in_a_contract_is_high_where_its_rpc_is_in_use() {
    let (repo, mut spans) =
        (Repo::indexed(Backend::Sqlite, &[("money.proto", MONEY), ("stock.proto", STOCK)]), Spans::new());
    let rpc = [("rpc.system", "grpc"), ("rpc.service", "shop.v1.Stock"), ("rpc.method", "Quote")];
    for _ in 0..5 {
        let order = spans.request("orders", "POST /orders");
        let call = spans.span("orders", Some(order), CLIENT, "shop.v1.Stock/Quote", &rpc);
        spans.span("stock", Some(call), SERVER, "shop.v1.Stock/Quote", &rpc);
    }
    spans.ingest(&repo);

    let edits = [
        ("money.proto", "units = 1", "units = 3", "`shop.v1.Money.units` has the number 3 in place of 1"),
        ("money.proto", "int32 units", "string units", "changes from `int32` to `string`"),
        ("money.proto", "int32 units", "repeated int32 units", "is now repeated"),
        ("money.proto", "reserved 9", "bool exact = 9", "takes the reserved number 9"),
        (
            "money.proto",
            "  EURO = 1;\n",
            "",
            "`shop.v1.Currency.EURO` is removed, and its number 1 is not reserved",
        ),
        (
            "stock.proto",
            "string id = 1;\n  string note = 2;",
            "oneof key { string id = 1; string note = 2; }",
            "joins a `oneof`",
        ),
        ("stock.proto", "returns (Price)", "returns (stream Price)", "now streams its response"),
        ("stock.proto", "returns (Price)", "returns (Item)", "has the response `Item` in place of `Price`"),
        ("money.proto", "int32 units", "int64 units", ""),
        ("money.proto", "units = 1", "whole = 1", "`shop.v1.Money.units` is renamed to `whole`"),
        ("money.proto", "EURO", "EUR", "`shop.v1.Currency.EURO` is renamed to `EUR`"),
        ("money.proto", "units = 1", "units = 1 [json_name = \"n\"]", "is `n` in JSON, in place of `units`"),
        ("money.proto", "int32 units", "bool units", "changes from `int32` to `bool`"),
        ("money.proto", "int32 units", "uint32 units", "changes from `int32` to `uint32`"),
        ("money.proto", "int64 minor_units", "int32 minor_units", "changes from `int64` to `int32`"),
        ("money.proto", "Currency currency", "int32 currency", "changes from `Currency` to `int32`"),
        ("money.proto", "Currency currency", "Size currency", "changes from `Currency` to `Size`"),
        ("stock.proto", "string id", "bytes id", "changes from `string` to `bytes`"),
        ("money.proto", "minor_units = 4", "minor_units = 4 [json_name = \"minorUnits\"]", ""),
        ("money.proto", "EURO = 1;", "option allow_alias = true;\n  EUR = 1;\n  EURO = 1;", ""),
        ("money.proto", "reserved 9;", "reserved 9;\n  int32 nanos = 3 [deprecated = true];", ""),
        ("stock.proto", "string note = 2", "reserved 2 to 4", ""),
    ];
    for (path, old, new, reason) in edits {
        let report = repo.after(&[(path, old, new)]);
        let found = report.rows("findings", &["level", "kind", "message"]).join("\n");
        let is_named = found.starts_with("high incompatible_contract")
            && found.contains("`shop.v1.Stock/Quote`; `orders` used it 5 times");
        assert!(
            if reason.is_empty() { found.is_empty() } else { is_named && found.contains(reason) },
            "{new}: {found}"
        );
    }
    for new in ["string author", "int32 by"] {
        let unused = repo.after(&[("stock.proto", "string by", new)]);
        assert_eq!(unused.findings(), ["medium incompatible_contract"], "{new}");
    }
    let in_use = "high removed_endpoint_in_use";
    let removed = repo.after(&[("stock.proto", "  rpc Quote(Item) returns (Price);\n", "")]);
    assert_eq!(removed.findings(), [in_use]);
    // The idle `Audit` goes too, which breaks the contract whoever calls it.
    let moved = repo.after(&[("stock.proto", "package shop.v1", "package shop.v2")]);
    assert_eq!(moved.findings(), [in_use, "medium incompatible_contract"]);
}
