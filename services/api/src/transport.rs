//! Connections, in the clear or under TLS, for all three ports.
//!
//! Invariant: connections are bounded in number, and a silent one is closed.

mod tls;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::serve::Listener;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use tls::Tls;

/// On each port. Further ones wait in the system's queue.
const MAX_CONNECTIONS: usize = 4096;
const HANDSHAKE_WAIT: Duration = Duration::from_secs(10);
/// For a request's headers, from the end of the last. Longer than a load balancer's usual minute,
/// so that it is the one to close an idle connection.
const IDLE_WAIT: Duration = Duration::from_secs(90);
/// How long a stop waits for requests in flight. A stalled client must not keep the server up.
const DRAIN_WAIT: Duration = Duration::from_secs(10);

/// Answers until `shutdown` is cancelled and the requests in flight are done.
pub(crate) async fn serve(
    mut listener: TcpListener,
    tls: Option<Tls>,
    router: Router,
    shutdown: CancellationToken,
) {
    let mut connections = JoinSet::new();
    loop {
        let (stream, peer) = tokio::select! {
            accepted = Listener::accept(&mut listener), if connections.len() < MAX_CONNECTIONS => accepted,
            Some(_) = connections.join_next() => continue,
            () = shutdown.cancelled() => break,
        };
        _ = stream.set_nodelay(true);
        let (acceptor, router, shutdown) =
            (tls.as_ref().map(Tls::acceptor), router.clone(), shutdown.clone());
        connections.spawn(async move {
            let Some(acceptor) = acceptor else { return converse(stream, peer, router, shutdown).await };
            match shutdown.run_until_cancelled(timeout(HANDSHAKE_WAIT, acceptor.accept(stream))).await {
                Some(Ok(Ok(stream))) => converse(stream, peer, router, shutdown).await,
                Some(Ok(Err(cause))) => tracing::debug!("a TLS handshake failed: {cause}"),
                Some(Err(_)) | None => {}
            }
        });
    }
    drop(listener);
    _ = timeout(DRAIN_WAIT, async { while connections.join_next().await.is_some() {} }).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    router: Router,
    shutdown: CancellationToken,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE_WAIT);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(IDLE_WAIT);
    let (router, has_asked) = (TowerToHyperService::new(router), AtomicBool::new(false));
    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        has_asked.store(true, Relaxed);
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    // The wait for headers begins only once the first bytes have told the protocol.
    let stays_silent = async {
        sleep(IDLE_WAIT).await;
        if has_asked.load(Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => {}
        () = stays_silent => {}
        () = shutdown.cancelled() => {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    }
}
