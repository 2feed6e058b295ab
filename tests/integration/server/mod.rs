//! One server for many people, repositories and machines.

mod access;
mod browser;
mod cluster;
#[cfg(target_os = "linux")]
mod confinement;
#[cfg(feature = "kafka")]
mod kafka;
mod limits;
mod namesakes;
mod pooler;
mod reftable;
mod refusals;
mod remote;
mod replicas;
mod scale;
mod secrets;
mod tls;
mod uploads;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use tonic::Code;
use tonic::transport::Endpoint;
use ureq::http::{Request, Response};

use crate::support::Sandbox;
use crate::traces::seen::block_on;
use crate::traces::spans::{one_call, request};

/// The secret of a new token. `options` are separated by spaces.
fn token(sandbox: &Sandbox, name: &str, options: &str) -> String {
    let arguments: Vec<_> = ["token", "create", name].into_iter().chain(options.split(' ')).collect();
    sandbox.ok(&arguments).trim().to_owned()
}

/// Follows no redirect.
fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Response<String> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let agent = ureq::Agent::from(config.build());
    let response = match method {
        "POST" | "PUT" | "PATCH" => agent.run(request.body(body).unwrap()),
        _ => agent.run(request.body(()).unwrap()),
    };
    response.unwrap().map(|mut body| String::from_utf8_lossy(&body.read_to_vec().unwrap()).into_owned())
}

/// The status of a request with an empty body.
fn status(method: &str, url: &str, token: Option<&str>) -> u16 {
    let bearer = token.map(|token| format!("Bearer {token}"));
    let mut headers = vec![("Content-Type", "application/x-protobuf")];
    headers.extend(bearer.as_deref().map(|bearer| ("Authorization", bearer)));
    send(method, url, &headers, b"").status().as_u16()
}

/// Exports one call over gRPC.
fn grpc(endpoint: Endpoint, token: Option<&str>, trace: u128) -> Code {
    block_on(async {
        let mut request = tonic::Request::new(request(&one_call(trace)));
        if let Some(token) = token {
            request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        }
        let mut client = TraceServiceClient::new(endpoint.connect_lazy());
        client.export(request).await.map_or_else(|status| status.code(), |_| Code::Ok)
    })
}
