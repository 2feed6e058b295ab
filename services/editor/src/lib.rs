//! The language server: code lenses, hovers and a call hierarchy that crosses services.
//!
//! Invariant: answers are about the files as they were last saved, placed on the lines where the
//! editor now has them. A server that is slow or away takes its traffic with it, and nothing else.

mod calls;
mod protocol;
mod remote;
mod text;
mod workspace;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_lsp::MainLoop;
use async_lsp::concurrency::ConcurrencyLayer;
use async_lsp::server::Lifecycle;
use blastline_engine::Settings;
use blastline_model::report::Scope;
use futures_util::TryStreamExt;
use futures_util::io::AllowStdIo;
use serde_json::Value;
use tokio_util::io::ReaderStream;
use tower_layer::Layer;

/// Requests pile up during the first index, and at this limit the library would read no more.
const MAX_REQUESTS: NonZeroUsize = NonZeroUsize::new(1 << 14).unwrap();

/// Posts a question to a route of a running `blastline serve`, and waits for the answer.
pub type Post = Arc<dyn Fn(&str, &Value) -> Result<Value, String> + Send + Sync>;

pub struct Options {
    /// Its root is where to look for a repository if the editor names no folder.
    pub settings: Settings,
    pub scope: Scope,
    /// Where traffic and other repositories come from, if not from the store.
    pub server: Option<Post>,
}

/// The session ended with no `shutdown` request, for which the protocol asks for the exit code 1.
#[derive(Debug, thiserror::Error)]
#[error("the editor left without asking for a shutdown")]
pub struct NotShutDown;

/// Serves one editor on standard input and output, until it leaves.
pub async fn serve(options: Options) -> Result<(), NotShutDown> {
    let is_shut_down = Arc::new(AtomicBool::new(false));
    let (main_loop, _) = MainLoop::new_server(|client| {
        Lifecycle::new(ConcurrencyLayer::new(MAX_REQUESTS).layer(protocol::router(
            client,
            options,
            is_shut_down.clone(),
        )))
    });
    let input = ReaderStream::new(tokio::io::stdin()).into_async_read();
    match main_loop.run(input, AllowStdIo::new(std::io::stdout())).await {
        Ok(()) => {}
        Err(async_lsp::Error::Eof) => return Ok(()),
        Err(cause) => tracing::error!("cannot go on with the editor: {cause}"),
    }
    if is_shut_down.load(Ordering::Relaxed) { Ok(()) } else { Err(NotShutDown) }
}
