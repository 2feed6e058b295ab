//! The store behind a real PgBouncer, which is told to ignore no parameter and to clean up after nobody.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Executor, Row};

use super::cluster::{expect_exactly, under_load};
use crate::support::{Backend, Outcome, Sandbox, Server};
use crate::traces::durability::deliver;
use crate::traces::exporters::Program;
use crate::traces::seen::{block_on, configured, eventually};

const SERVER_CONNECTIONS: usize = 6;

/// Gives its URL. It takes the server's connections in turn, so that a client seldom gets the same one twice.
fn pgbouncer(sandbox: &Sandbox, mode: &str) -> (Program, String) {
    let server: PgConnectOptions = sandbox.db().parse().unwrap();
    let login = sandbox.db().split(['/', '@']).nth(2).unwrap().replacen(':', " password=", 1);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (host, port, name) = (server.get_host(), server.get_port(), server.get_database().unwrap());
    let schema = sandbox.database.as_ref().unwrap().schema();
    let settings = format!(
        "[databases]
         store = host={host} port={port} dbname={name} user={login} connect_query='SET search_path = {schema}'
         [pgbouncer]
         listen_addr = 127.0.0.1
         listen_port = {}
         unix_socket_dir =
         auth_type = any
         pool_mode = {mode}
         default_pool_size = {}
         server_reset_query =
         server_round_robin = 1",
        address.port(),
        if mode == "session" { 60 } else { SERVER_CONNECTIONS },
    );
    let mut command = Command::new("pgbouncer");
    if rustix::process::geteuid().is_root() {
        command.args(["--user", "nobody"]);
    }
    command.arg(sandbox.write("../pgbouncer.ini", settings)).stderr(Stdio::null());
    let program =
        Program(command.spawn().expect("PgBouncer is missing; run tests/tools/install base/pgbouncer"));
    eventually(|| TcpStream::connect(address).is_ok(), true);
    (program, format!("postgres://any@{address}/store"))
}

/// What the next clients of the pooler would find of the last ones' settings and statements.
fn left_behind(url: &str) -> Vec<String> {
    const QUERY: &str = "SELECT name FROM pg_prepared_statements UNION ALL
        SELECT name FROM pg_settings WHERE source = 'session' AND name IN ('jit', 'client_min_messages')";
    block_on(async {
        let options = url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None);
        let (mut connection, mut names) = (options.connect().await.unwrap(), Vec::new());
        for _ in 0..SERVER_CONNECTIONS {
            let rows = connection.fetch_all(sqlx::raw_sql(QUERY)).await.unwrap();
            names.extend(rows.iter().map(|row| row.get::<String, _>(0)));
        }
        names
    })
}

#[test]
fn every_command_works_through_a_pooler_and_leaves_nothing_on_its_connections() {
    for mode in ["transaction", "session"] {
        let sandbox = configured(Backend::Postgres, "settle_seconds = 1");
        sandbox.write("shop.py", "def rate():\n    return 1\n\ndef total():\n    return rate()\n");
        let (_pooler, url) = pgbouncer(&sandbox, mode);
        let command = |arguments: &[&str]| {
            let mut command = sandbox.command(arguments);
            command.env("BLASTLINE_DB", &url);
            command
        };
        let ok = |arguments: &[&str]| Outcome::of(&mut command(arguments)).success();
        ok(&["index"]);
        let server = Server::start(command(&["serve"]));
        let send = |_, body: &[u8]| deliver(|| server.url("OTLP/HTTP").to_owned(), body);
        let calls = under_load(send, || {
            assert!(ok(&["impact", "rate"]).contains("total"));
            assert_eq!(server.get("/api/v1/impact?target=rate").0, 200);
            for other in ["status", "services", "gc"] {
                ok(&[other]);
            }
        });
        expect_exactly(&sandbox, calls);
        let complaints = server.log().into_iter().filter(|line| line.contains("statement"));
        assert_eq!(complaints.collect::<Vec<_>>(), [""; 0]);
        assert!(server.stop().success());
        assert_eq!(left_behind(&url), [""; 0], "{mode}");
    }
}
