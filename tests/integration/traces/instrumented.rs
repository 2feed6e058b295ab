//! Applications under their real instrumentation, from `tests/fixtures/instrumented`, joined to their code.
//!
//! Each check is made twice: of a recording, and under `tests/run --full` of the running application.
//! `programs/instrumented/recording.py` makes a recording anew.

use std::path::Path;
use std::process::Command;

use super::joins::{drift, map, without_producers};
use super::seen::Seen;
use crate::support::{Backend, Outcome, Sandbox, project_root};

#[derive(Clone, Copy)]
enum Source {
    Recording,
    Running,
}

macro_rules! recorded_and_running {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn recorded() {
                super::$name(super::Source::Recording);
            }

            #[test]
            #[ignore = "needs brokers and instrumented libraries"]
            fn running() {
                super::$name(super::Source::Running);
            }
        }
    )+};
}

fn copy(from: &Path, to: &str, sandbox: &Sandbox) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let to = format!("{to}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            copy(&entry.path(), &to, sandbox);
        } else {
            sandbox.write(&to, std::fs::read(entry.path()).unwrap());
        }
    }
}

/// The code in `folder`, with the spans of `application`.
fn traced(folder: &str, application: &str, source: Source) -> Sandbox {
    let (sandbox, fixtures) =
        (Sandbox::new(Backend::Sqlite), project_root().join("tests/fixtures/instrumented"));
    copy(&fixtures.join(folder), ".", &sandbox);
    sandbox.git(&["init"]);
    sandbox.commit("Begin");
    sandbox.ok(&["index"]);
    match source {
        Source::Recording => {
            let recording = fixtures.join(format!("{application}.jsonl"));
            sandbox.ok(&["ingest", "traces", "--rebase-time", recording.to_str().unwrap()]);
        }
        Source::Running => {
            let server = sandbox.serve(&[]);
            let mut command = Command::new("python3");
            command
                .arg(project_root().join("tests/integration/traces/programs/instrumented/applications.py"));
            Outcome::of(command.args([application, server.url("OTLP/HTTP"), server.url("OTLP/gRPC")]))
                .success();
            assert!(server.stop().success());
        }
    }
    sandbox
}

fn pika_amqplib_botocore_and_celery_join_the_code(source: Source) {
    let sandbox = traced("scripts", "scripts", source);
    assert_eq!(drift(&sandbox), ["never called: billing refunds", "never called: shipping lost"]);
    assert_eq!(
        map(&sandbox),
        [
            "audit -> shipping via labels: 2",
            "audit -> shipping via shop:parcel.cleared: 2",
            "orders -> audit via shop:order.paid: 2",
            "orders -> billing via $EXPORTS_QUEUE_URL: 0",
            "orders -> billing via receipts: 1",
            "orders -> billing via shop:order.paid: 2",
            "orders -> mailer via mailer.welcome: 1",
            "shipping -> shipping via shop:tracking.*.sent: 2",
        ]
    );
    assert_eq!(without_producers(&sandbox), ["billing refunds", "shipping lost"]);
    let edges = Seen::read(&sandbox).edges();
    // Of the two polls, one was empty.
    for edge in ["orders POST /news -> topic news: 1", "billing staging-exports <- topic staging-exports: 1"]
    {
        assert!(edges.iter().any(|it| it == edge), "{edge}: {edges:#?}");
    }
}

fn micrometers_spans_join_the_code(source: Source) {
    spring_is_joined(&traced("spring", "micrometer", source));
}

fn the_java_agents_spans_join_the_code(source: Source) {
    spring_is_joined(&traced("spring", "agent", source));
}

fn spring_is_joined(sandbox: &Sandbox) {
    assert_eq!(drift(sandbox), ["never called: front DELETE /orders/{id}", "never called: stock restocking"]);
    assert_eq!(
        map(sandbox),
        [
            "front -> stock via market:order.cancelled: 0",
            "front -> stock via market:order.placed: 2",
            "front -> stock via sales: 2",
            "front -> stock: 8",
        ]
    );
    assert_eq!(without_producers(sandbox), [""; 0]);
    // The agent names this consumer by its key.
    let served = Seen::read(sandbox).served().into_iter();
    assert_eq!(
        served.map(|it| it.replace("stock order.placed", "stock picking")).collect::<Vec<_>>(),
        [
            "front (no route): 1",
            "front GET /: 1",
            "front GET /actuator/health: 0, 1 synthetic",
            "front GET /products/{productName}: 3, 1 failed",
            "front POST /orders: 2",
            "stock GET /api/items/{name}: 3, 1 failed",
            "stock Stock.takeInventory: 1",
            "stock market.v1.Stock/Count: 3",
            "stock market.v1.Stock/Reserve: 2",
            "stock picking: 2",
            "stock sales: 2",
        ]
    );

    // Only the spans know that anybody asks for this route.
    let file = "front/src/main/java/market/front/Front.java";
    let code = std::fs::read_to_string(sandbox.root().join(file)).unwrap();
    sandbox.write(file, code.replace("    @GetMapping(\"/products/{productName}\")\n", ""));
    let outcome = sandbox.run(&["impact", "--fail-on", "high"]);
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
}

recorded_and_running!(
    pika_amqplib_botocore_and_celery_join_the_code,
    micrometers_spans_join_the_code,
    the_java_agents_spans_join_the_code
);
