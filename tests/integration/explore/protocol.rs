//! What an SDK would hide: the wire, the guard, and the handshake's timing.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

use super::{assert_says, shop};
use crate::support::{Backend, Outcome, Server, blastline};

fn request(id: u32, method: &str, version: &str, mut parameters: Value) -> Value {
    parameters["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters})
}

#[test]
fn the_handshake_and_the_status_do_not_wait_for_the_first_index() {
    let sandbox = shop(Backend::Sqlite);
    sandbox.ok(&["status"]);
    // While another writer holds the store, no index run can end.
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut writer =
        runtime.block_on(SqliteConnection::connect(&format!("sqlite:{}/graph.db", sandbox.db()))).unwrap();
    runtime.block_on(sqlx::query("BEGIN IMMEDIATE").execute(&mut writer)).unwrap();

    let mut child = sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut send = |id, method, parameters| {
        writeln!(input, "{}", request(id, method, "2026-07-28", parameters)).unwrap()
    };
    let mut read =
        || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take();
    send(1, "server/discover", json!({}));
    assert!(read()["supportedVersions"].as_array().unwrap().contains(&json!("2025-11-25")));
    send(2, "tools/call", json!({"name": "search_symbols", "arguments": {"query": "voucher"}}));
    send(3, "tools/call", json!({"name": "get_index_status"}));
    assert_says(read()["content"][0]["text"].as_str().unwrap(), &["an index run is under way"]);
    runtime.block_on(writer.close()).unwrap();
    assert_says(read()["content"][0]["text"].as_str().unwrap(), &["Discount"]);

    drop(input);
    assert!(child.wait().unwrap().success());
    assert!(lines.next().is_none());
}

#[test]
fn http_is_stateless_checks_its_headers_and_stands_behind_the_guard() {
    let sandbox = shop(Backend::Sqlite);
    let bearer = format!("Bearer {}", sandbox.ok(&["token", "create", "agent", "--scope", "read"]).trim());
    let server = sandbox.serve(&[]);
    let post = |version: &str, method: &str, headers: &[(&str, &str)]| {
        let mut call = Server::client().post(format!("{}/mcp", server.url("API")));
        let protocol = [
            ("Accept", "application/json, text/event-stream"),
            ("MCP-Protocol-Version", version),
            ("Mcp-Method", method),
        ];
        for (name, value) in protocol.iter().chain(headers) {
            call = call.header(*name, *value);
        }
        let mut response = call.send_json(request(1, "tools/list", version, json!({}))).unwrap();
        assert!(!response.headers().contains_key("mcp-session-id"));
        (response.status().as_u16(), response.body_mut().read_json::<Value>().unwrap_or_default())
    };
    let token = [("Authorization", bearer.as_str())];
    let (status, list) = post("2026-07-28", "tools/list", &token);
    let result = &list["result"];
    assert_eq!((status, &result["resultType"]), (200, &json!("complete")));
    assert!(result["ttlMs"].is_number() && result["cacheScope"].is_string(), "{result}");
    let (status, mismatch) = post("2026-07-28", "tools/call", &token);
    assert_eq!((status, &mismatch["error"]["code"]), (400, &json!(-32020)));
    assert_eq!(post("2099-01-01", "tools/list", &token).1["error"]["code"], -32022);
    assert_eq!(post("2026-07-28", "tools/list", &[]).0, 401);
    assert_eq!(post("2026-07-28", "tools/list", &[token[0], ("Origin", "https://pages.example")]).0, 403);
}

/// Two requests with a notification between them.
fn batch() -> Value {
    json!([
        {"jsonrpc": "2.0", "id": 1, "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
    ])
}

fn post_as_in_2025(server: &Server, version: &str, body: &Value) -> (u16, Value) {
    let call = Server::client().post(format!("{}/mcp", server.url("API")));
    let call =
        call.header("Accept", "application/json, text/event-stream").header("MCP-Protocol-Version", version);
    let mut response = call.send_json(body).unwrap();
    (response.status().as_u16(), response.body_mut().read_json::<Value>().unwrap_or_default())
}

#[test]
fn http_answers_a_batch_in_the_revision_that_has_them() {
    let sandbox = shop(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let post = |body: Value| post_as_in_2025(&server, "2025-03-26", &body);
    let (status, answers) = post(batch());
    assert_eq!((status, answers.as_array().unwrap().len(), &answers[0]["id"]), (200, 2, &json!(1)));
    assert!(answers[1]["result"]["tools"].is_array(), "{answers}");
    assert_eq!(post(json!([batch()[1]])).0, 202);

    let (status, answers) = post(json!([7, batch()[0]]));
    assert!(
        status == 200 && answers[0]["error"].is_object() && answers[1]["result"].is_object(),
        "{answers}"
    );
    let later = post_as_in_2025(&server, "2025-06-18", &batch());
    for (status, answer) in [post(json!([])), post(vec![batch()[0].clone(); 101].into()), later] {
        assert_eq!((status, &answer["error"]["code"]), (400, &json!(-32600)));
    }
}

#[test]
fn stdio_answers_each_request_of_a_batch() {
    let sandbox = shop(Backend::Sqlite);
    let mut child = sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let greeting = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": greeting});
    writeln!(child.stdin.as_ref().unwrap(), "{initialize}\n{}", batch()).unwrap();
    let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    let answers = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let answered =
        answers.inspect(|it| assert!(it["result"].is_object(), "{it}")).map(|it| it["id"].as_u64().unwrap());
    assert_eq!(answered.take(3).sum::<u64>(), 1 + 2);
    assert!(child.wait().unwrap().success());
}

#[test]
fn http_takes_a_large_message_and_names_its_limit_past_that() {
    let sandbox = shop(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let large = json!({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": {"padding": "x".repeat(5 << 20)}}});
    assert_eq!(post_as_in_2025(&server, "2025-06-18", &large).0, 200);

    let mut stream = TcpStream::connect(server.url("API").trim_start_matches("http://")).unwrap();
    let head =
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\n";
    write!(stream, "{head}Content-Length: {}\r\n\r\n", (256 << 20) + 1).unwrap();
    let answer = std::io::read_to_string(stream).unwrap();
    assert_says(&answer, &["413", "-32600", "over the limit of 256 MiB"]);
}

#[test]
fn a_home_folder_is_not_indexed_unasked() {
    let home = shop(Backend::Sqlite);
    let folder = home.root().canonicalize().unwrap();
    let refusal = Outcome::of(blastline().arg("mcp").current_dir(&folder).env("HOME", &folder)).failure();
    assert_says(&refusal, &["blastline mcp DIR"]);
    assert!(!folder.join(".blastline").exists());
}
