//! JSON-RPC behind `Content-Length` headers, from the client's side.
//!
//! Invariant: reading never waits for writing, and every request of the server's is answered, so
//! neither side can block the other. No call waits longer than the connection's patience in silence.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

const MAX_HEADER_BYTES: u64 = 4096;
const MAX_MESSAGE_BYTES: u64 = 256 << 20;
const METHOD_NOT_FOUND: i64 = -32601;
/// Progress reports count as signs of life for this many times the patience, and then no longer.
const PROGRESS_ALLOWANCE: u32 = 10;

/// Why a server can be asked no more.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Broken {
    #[error("stopped")]
    Closed,
    #[error("gave no answer in {} s", .0.as_secs())]
    Silent(Duration),
    #[error("{0}")]
    Protocol(String),
    #[error("was interrupted")]
    Interrupted,
}

/// The server's error for one request.
#[derive(Debug, Deserialize)]
pub(crate) struct Refusal {
    pub code: i64,
    #[serde(default)]
    pub message: String,
}

type Reply = Result<Option<Box<RawValue>>, Refusal>;

#[derive(Deserialize)]
struct Incoming {
    id: Option<Value>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<Refusal>,
}

struct State {
    next_id: u64,
    waiting: FxHashMap<u64, oneshot::Sender<Reply>>,
    broken: Option<Broken>,
    last_answer: Instant,
    last_progress: Instant,
}

struct Shared {
    state: Mutex<State>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
}

pub(crate) struct Connection {
    shared: Arc<Shared>,
    patience: Duration,
    quiescent: watch::Receiver<bool>,
    _tasks: JoinSet<()>,
}

impl Connection {
    /// `respond` answers the server's own requests by method and parameters; `None` for an unknown one.
    pub fn new(
        input: impl AsyncWrite + Send + Unpin + 'static,
        output: impl AsyncRead + Send + Unpin + 'static,
        patience: Duration,
        respond: impl Fn(&str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let (status, quiescent) = watch::channel(false);
        let now = Instant::now();
        let state = State {
            next_id: 0,
            waiting: FxHashMap::default(),
            broken: None,
            last_answer: now,
            last_progress: now,
        };
        let shared = Arc::new(Shared { state: Mutex::new(state), outgoing });

        let mut tasks = JoinSet::new();
        tasks.spawn(write_all(input, queue));
        let reader = Arc::clone(&shared);
        tasks.spawn(async move {
            let mut output = BufReader::new(output);
            let broken = loop {
                match read_message(&mut output).await {
                    Ok(message) => reader.take(message, &respond, &status),
                    Err(broken) => break broken,
                }
            };
            let mut state = reader.state();
            state.broken = Some(broken);
            state.waiting.clear();
        });
        Self { shared, patience, quiescent, _tasks: tasks }
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.shared.send(with_params(json!({"jsonrpc": "2.0", "method": method}), params));
    }

    pub async fn request(&self, method: &str, params: impl Serialize) -> Result<Reply, Broken> {
        let (sender, reply) = oneshot::channel();
        let id = {
            let mut state = self.shared.state();
            if let Some(broken) = &state.broken {
                return Err(broken.clone());
            }
            if state.waiting.is_empty() {
                state.last_answer = Instant::now();
            }
            state.next_id += 1;
            let id = state.next_id;
            state.waiting.insert(id, sender);
            id
        };
        self.shared.send(with_params(json!({"jsonrpc": "2.0", "id": id, "method": method}), params));
        self.patiently(reply).await?.map_err(|_| self.why_broken())
    }

    /// Waits until the server says that it has loaded the project.
    pub async fn quiescent(&self) -> Result<(), Broken> {
        let mut status = self.quiescent.clone();
        let loaded = async { status.wait_for(|&quiescent| quiescent).await.is_ok() };
        if self.patiently(loaded).await? { Ok(()) } else { Err(self.why_broken()) }
    }

    /// A request may queue behind many others, so what counts is how long the server has been silent.
    async fn patiently<T>(&self, work: impl Future<Output = T>) -> Result<T, Broken> {
        let mut work = std::pin::pin!(work);
        loop {
            let deadline = {
                let state = self.shared.state();
                let by_progress =
                    state.last_progress.min(state.last_answer + self.patience * PROGRESS_ALLOWANCE);
                state.last_answer.max(by_progress) + self.patience
            };
            let is_last_chance = deadline <= Instant::now();
            match timeout_at(deadline, &mut work).await {
                Ok(done) => return Ok(done),
                Err(_) if is_last_chance => return Err(Broken::Silent(self.patience)),
                Err(_) => {}
            }
        }
    }

    fn why_broken(&self) -> Broken {
        self.shared.state().broken.clone().unwrap_or(Broken::Closed)
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, message: Value) {
        let body = message.to_string();
        _ = self.outgoing.send(format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes());
    }

    fn take(
        &self,
        message: Incoming,
        respond: impl Fn(&str, &Value) -> Option<Value>,
        status: &watch::Sender<bool>,
    ) {
        let params = || {
            message
                .params
                .as_ref()
                .and_then(|raw| serde_json::from_str(raw.get()).ok())
                .unwrap_or(Value::Null)
        };
        match (message.method.as_deref(), message.id) {
            (Some(method), Some(id)) => self.send(match respond(method, &params()) {
                Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}}),
            }),
            (Some("$/progress"), None) => self.state().last_progress = Instant::now(),
            (Some("experimental/serverStatus"), None) => _ = status.send(params()["quiescent"] == true),
            (Some("window/logMessage" | "window/showMessage"), None) => tracing::debug!("{}", params()["message"]),
            (None, Some(id)) => {
                let mut state = self.state();
                if let Some(waiter) = id.as_u64().and_then(|id| state.waiting.remove(&id)) {
                    state.last_answer = Instant::now();
                    _ = waiter.send(message.error.map_or(Ok(message.result), Err));
                }
            }
            _ => {}
        }
    }
}

/// Some servers refuse `"params": null`.
fn with_params(mut message: Value, params: impl Serialize) -> Value {
    if let Some(params) = serde_json::to_value(params).ok().filter(|params| !params.is_null()) {
        message["params"] = params;
    }
    message
}

/// A failed write needs no report: the reader sees the server stop, or a request goes unanswered.
async fn write_all(mut input: impl AsyncWrite + Unpin, mut queue: mpsc::UnboundedReceiver<Vec<u8>>) {
    let mut messages = Vec::new();
    while queue.recv_many(&mut messages, 256).await > 0 && input.write_all(&messages.concat()).await.is_ok() {
        messages.clear();
    }
}

async fn read_message(output: &mut (impl AsyncBufRead + Unpin)) -> Result<Incoming, Broken> {
    let mut length = None;
    let length = loop {
        let mut header = Vec::new();
        if !matches!((&mut *output).take(MAX_HEADER_BYTES).read_until(b'\n', &mut header).await, Ok(1..)) {
            return Err(Broken::Closed);
        }
        let header = String::from_utf8_lossy(&header);
        match (header.trim().split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            (Some((name, _)), _) if name.eq_ignore_ascii_case("content-type") => {}
            (_, Some(length)) if header.trim().is_empty() => break length,
            _ if header.trim().is_empty() => {}
            _ => {
                let start: String = header.trim().chars().take(100).collect();
                return Err(Broken::Protocol(format!("wrote something other than LSP: {start}")));
            }
        }
    };
    if length > MAX_MESSAGE_BYTES {
        return Err(Broken::Protocol(format!("sent a message of {length} bytes, over the limit of 256 MiB")));
    }
    let mut body = Vec::new();
    if !output.take(length).read_to_end(&mut body).await.is_ok_and(|read| read as u64 == length) {
        return Err(Broken::Closed);
    }
    serde_json::from_slice(&body)
        .map_err(|cause| Broken::Protocol(format!("sent a message that is not JSON-RPC: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(bytes: &str) -> Result<Option<String>, Broken> {
        read_message(&mut bytes.as_bytes()).await.map(|message| message.method)
    }

    #[tokio::test]
    async fn framing_is_read_liberally_and_its_faults_are_named() {
        let framed = "content-length: 14\nContent-Type: application/vscode-jsonrpc\r\n\r\n{\"method\":\"m\"}";
        assert_eq!(read(framed).await, Ok(Some("m".to_owned())));
        assert_eq!(read(&framed[..framed.len() - 1]).await, Err(Broken::Closed));
        let fault = async |bytes| read(bytes).await.unwrap_err().to_string();
        assert_eq!(
            fault("error TS5023: Unknown option\n").await,
            "wrote something other than LSP: error TS5023: Unknown option"
        );
        assert!(fault("Content-Length: 999999999999\r\n\r\n").await.contains("over the limit"));
        assert!(fault("Content-Length: 1\r\n\r\n7").await.contains("not JSON-RPC"));
    }
}
