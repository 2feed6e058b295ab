//! Which code is taken for tests.

use super::{sandbox, titles};
use crate::support::Backend;

#[test]
fn a_file_that_is_mapped_to_a_language_keeps_its_tests() {
    let files = "\
-- file blastline.toml
[index.extensions]
es6 = 'javascript'
-- file package.json
{\"devDependencies\": {\"jest\": \"29\"}}
-- file cart.EXT
export function total() {}
export function other() {}
export class Money { toJSON() {} }
-- file cart.test.EXT
import { total, other, Money } from './cart';
test('totals', () => { total(); });
test('others', () => { other(); });
test('prints', () => { JSON.stringify(new Money()); });
";
    for extension in ["js", "es6"] {
        let sandbox = sandbox(Backend::Sqlite, &files.replace("EXT", extension));
        let selection = sandbox.json(&["tests", "total"]);
        assert_eq!(titles(&selection), ["totals"], "{extension}");
        assert_eq!(selection["runs"][0]["runner"], "jest", "{extension}");
        assert_eq!(titles(&sandbox.json(&["tests", "toJSON"])), ["prints"], "{extension}");
    }
}

#[test]
fn an_annotation_that_ends_in_test_makes_no_test_of_production_code() {
    let files = "\
-- file pom.xml
<project><artifactId>shop</artifactId></project>
-- file src/main/java/shop/Prices.java
package shop;
import org.springframework.web.bind.annotation.*;
@RestController
class Prices {
    static int rate() { return 1; }
    @ABTest(\"red\") @GetMapping(\"/price\") int price() { return rate(); }
    @Test int sample() { return rate(); }
}
-- file src/jvmMain/kotlin/shop/ABTest.kt
package shop
class Offers {
    @ABTest
    fun offer() = Prices.rate()
}
-- file src/test/java/shop/Checks.java
package shop;
class Checks {
    @SlowTest void slow() { Prices.rate(); }
}
-- file smoke/Smoke.java
package shop;
import org.junit.jupiter.api.Test;
class Smoke {
    @Test void smokes() { Prices.rate(); }
}
";
    let sandbox = sandbox(Backend::Sqlite, files);
    assert_eq!(titles(&sandbox.json(&["tests", "rate"])), ["Checks > slow"]);
    let impact = sandbox.json(&["impact", "rate"]);
    let reached = |is_test: bool| {
        let nodes = impact["impacted"].as_array().unwrap().iter().filter(|it| it["test"] == is_test);
        let mut names: Vec<_> = nodes.map(|it| it["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        names
    };
    assert_eq!(reached(false), ["GET /price", "offer", "price", "sample"]);
    assert_eq!(reached(true), ["slow", "smokes"]);
}
