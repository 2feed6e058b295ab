use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(kind: &str, message: &str, stack: &str) -> Option<Exception> {
    Thrown { kind: kind.as_bytes(), message: message.as_bytes(), stack: stack.as_bytes() }.exception()
}

/// Such as `total app/cart.py:12`, with a star before a library's.
fn frames(stack: &str) -> Vec<String> {
    let show = |it: Frame| {
        let star = if it.library { "*" } else { "" };
        format!("{star}{} {}:{}", it.function.as_deref().unwrap_or("-"), it.file, it.line.unwrap())
    };
    read("E", "", stack).unwrap().frames.into_iter().map(show).collect()
}

const STACKS: [(&str, &[&str]); 8] = [
    (
        "Traceback (most recent call last):\n  File \"/app/cart.py\", line 9, in total\n    return rate(\"hunter2\")\n           ^^^^\n  File \"/app/tax.py\", line 3, in rate\nKeyError: 'hunter2'\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File \"/v/lib/python3.12/site-packages/web/app.py\", line 80, in run\nValueError: hunter2\n  File \"hunter2.py\", line 1, in hunter2\n",
        &["rate app/tax.py:3", "total app/cart.py:9", "*run lib/python3.12/site-packages/web/app.py:80"],
    ),
    (
        "TypeError: hunter2\n    at Cart.total [as sum] (/app/dist/cart.js:12:5)\n    at Array.map (<anonymous>)\n    at async file:///app/dist/main.mjs?key=hunter2:4:1\n    at new Layer (C:\\app\\node_modules\\web\\layer.js:7:1)\n    at run (node:internal/timers:5:2)",
        &[
            "Cart.total app/dist/cart.js:12",
            "- app/dist/main.mjs:4",
            "*Layer app/node_modules/web/layer.js:7",
        ],
    ),
    (
        "shop.Failed: hunter2\n\tat shop.Api.post(Api.java:30)\n\tat java.base/java.lang.Thread.run(Thread.java:840)\nCaused by: java.lang.IllegalStateException: hunter2\n\tat shop.Cart.lambda$total$0(Cart.kt:12) ~[app.jar:1]\n\tat shop.Native.call(Native Method)\n\t... 2 more",
        &[
            "shop.Cart.lambda$total$0 Cart.kt:12",
            "shop.Api.post Api.java:30",
            "*java.lang.Thread.run Thread.java:840",
        ],
    ),
    (
        "System.Exception: hunter2\r\n   at System.Linq.Enumerable.First[T](IEnumerable`1 source)\r\n   at Shop.Cart.Total(String hunter2) in /src/Shop/Cart.cs:line 12\r\n",
        &["Shop.Cart.Total src/Shop/Cart.cs:12"],
    ),
    (
        "goroutine 7 [running]:\nmain.guard.func1()\n\t/app/main.go:20 +0x45\npanic({0x9a, 0xe3})\n\t/usr/local/go/src/runtime/panic.go:785 +0x132\nexample.com/shop/cart.(*Cart).Total(0xc0, {0x1, 0x2})\n\t/app/cart/cart.go:12 +0x1d\nmain.serve(...)\n\t/app/main.go:31\n",
        &["example.com/shop/cart.(*Cart).Total app/cart/cart.go:12", "main.serve app/main.go:31"],
    ),
    (
        "hunter2\n\nStack backtrace:\n   0: shop::cart::total\n             at ./src/cart.rs:12:5\n   1: main\n",
        &["shop::cart::total ./src/cart.rs:12"],
    ),
    (
        "/app/cart.rb:12:in 'Cart#total': hunter2 (KeyError)\n\tfrom /app/api.rb:4:in `block (2 levels) in post'",
        &["Cart#total app/cart.rb:12", "post app/api.rb:4"],
    ),
    ("#0 /app/Cart.php(12): login('hunter2')\n#1 {main}", &["- app/Cart.php:12"]),
];

#[test]
fn each_runtimes_frames_are_read_innermost_first() {
    for (stack, expected) in STACKS {
        assert_eq!(frames(stack), expected, "{stack}");
    }
}

#[test]
fn a_message_is_not_kept_though_it_looks_like_frames_or_stands_for_the_type() {
    let message = "bad input\n    at hunter2 (/hunter2/hunter2.js:1:1)\n\tat hunter2.a(Hunter2.java:1)";
    let stack = format!("Error: {message}\n    at total (/app/cart.js:2:3)");
    let exception = read("Error", message, &stack).unwrap();
    assert_eq!(Vec::from_iter(exception.frames.iter().map(|it| &*it.file)), ["app/cart.js"]);
    for kind in ["no user hunter2", "ann@example.com", "password=hunter2", "db://ann:hunter2", "hunter2"] {
        assert_eq!(read(kind, "hunter2", ""), None, "{kind}");
    }
}

#[test]
fn a_deep_framework_leaves_room_for_the_applications_frames() {
    let deep = "\tat org.orm.Session.flush(Session.java:1)\n".repeat(500);
    let found = frames(&format!("E\n{deep}\tat shop.Cart.save(Cart.java:7)\n{deep}"));
    assert_eq!((found.len(), &*found[OWN_RUN]), (2 * OWN_RUN + 1, "shop.Cart.save Cart.java:7"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_mixture_of_stack_traces_is_bounded_and_printable(
        pieces in prop::collection::vec((0..STACKS.len(), 0..400usize, 0..400usize, "\\PC{0,3}|[\n\t(:]"), 0..60),
    ) {
        let piece = |(stack, from, length, joint): &(usize, usize, usize, String)| {
            STACKS[*stack].0.chars().skip(*from).take(*length).chain(joint.chars()).collect::<String>()
        };
        let exception = read("E", "", &pieces.iter().map(piece).collect::<String>()).unwrap();
        prop_assert!(exception.frames.len() <= MAX_FRAMES);
        for Frame { function, file, .. } in exception.frames {
            let text = file + &function.unwrap_or_default();
            prop_assert!(text.len() < 1000 && !text.contains(|it: char| it.is_whitespace() || "\"'=".contains(it)));
        }
    }
}
