//! How the language server ends, which an editor would hide.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Backend, Sandbox};
use crate::traces::exporters::Program;
use crate::traces::seen::eventually;

fn send(server: &Child, mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    let body = message.to_string();
    write!(server.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
}

fn initialized(sandbox: &Sandbox, options: &[&str]) -> Program {
    let mut command = sandbox.command(&[&["lsp"], options].concat());
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    send(&server, json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}));
    let answer = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(answer.starts_with("Content-Length"));
    send(&server, json!({"method": "initialized", "params": {}}));
    Program(server)
}

#[track_caller]
fn assert_exits(mut server: Program, code: i32) {
    eventually(|| server.0.try_wait().unwrap().and_then(|status| status.code()), Some(code));
}

#[test]
fn the_exit_code_says_whether_a_shutdown_came_first() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    for (shuts_down, code) in [(true, 0), (false, 1)] {
        let server = initialized(&sandbox, &[]);
        if shuts_down {
            send(&server.0, json!({"id": 2, "method": "shutdown"}));
        }
        send(&server.0, json!({"method": "exit"}));
        assert_exits(server, code);
    }
}

#[test]
fn it_stops_when_the_editors_process_has_gone() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let editor = Program(Command::new("sleep").arg("600").spawn().unwrap());
    let mut server = initialized(&sandbox, &[&format!("--clientProcessId={}", editor.0.id())]);
    assert!(server.0.try_wait().unwrap().is_none());
    drop(editor);
    assert_exits(server, 1);
}
