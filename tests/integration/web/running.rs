//! The page as those who run a server use it. These scenarios send their own spans and run their own
//! commands, and each makes many checks on one server and one browser.

use super::browser::stage;
use super::shop;
use crate::support::{Backend, Outcome, Sandbox, Server, blastline};

const TOKEN: &str = "a-token-that-is-long-enough-to-be-taken";

/// Runs a scenario in the sandbox's repository, and tells it of the binary, the store and the receivers.
#[track_caller]
fn play_in(sandbox: &Sandbox, scenario: &str, server: &Server, arguments: &[&str]) {
    let mut node = stage(scenario, server, arguments);
    node.current_dir(sandbox.root())
        .env("STAGE_BINARY", blastline().get_program())
        .env("STAGE_DB", sandbox.db())
        .env("STAGE_OTLP_HTTP", server.url("OTLP/HTTP"))
        .env("STAGE_OTLP_GRPC", server.url("OTLP/gRPC"));
    assert_eq!(Outcome::of(&mut node).success(), "done\n");
}

#[test]
fn a_new_server_with_tokens_leads_from_empty_to_signed_out() {
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("app.py", "def run(): ...\n")]);
    let [server, replica] = [(); 2].map(|()| {
        let mut serve = sandbox.command(&["serve", "--otlp-max-bytes", "100000"]);
        serve.env("BLASTLINE_READ_TOKEN", TOKEN);
        Server::start(serve)
    });
    play_in(&sandbox, "first_day", &server, &[TOKEN, replica.url("API")]);
}

#[test]
fn the_page_tells_of_traffic_as_the_command_does() {
    let sandbox = shop(Backend::Sqlite);
    play_in(&sandbox, "traffic", &sandbox.serve(&[]), &[]);
}

#[test]
fn the_page_finds_code_as_the_command_does_and_fits_a_phone() {
    let sandbox = shop(Backend::Sqlite);
    play_in(&sandbox, "code", &sandbox.serve(&[]), &[]);
}
