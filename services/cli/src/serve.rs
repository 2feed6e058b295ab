//! `blastline serve`.

mod access;
mod kafka;
mod spans;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use blastline_api::Receivers;
use blastline_engine::Engine;
use blastline_review::follow::Follower;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::output::note;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the HTTP API listens
    #[arg(long, env = "BLASTLINE_LISTEN", default_value = "127.0.0.1:7700", value_name = "ADDRESS")]
    listen: String,
    /// Also index the repository around the working folder, and keep it current
    #[arg(long, env = "BLASTLINE_WATCH")]
    watch: bool,
    /// Index the git remotes that this file names, and review their pull requests
    #[arg(long, env = "BLASTLINE_FOLLOW", value_name = "FILE")]
    follow: Option<PathBuf>,
    #[command(flatten)]
    spans: spans::SpanArguments,
    #[command(flatten)]
    access: access::AccessArguments,
}

/// The parts of a running server. When one ends, or a signal comes, all are asked to stop and awaited.
#[derive(Default)]
pub struct Server {
    pub shutdown: CancellationToken,
    pub tasks: JoinSet<Result<()>>,
    listening: Vec<(&'static str, SocketAddr)>,
}

impl Server {
    /// Binds `address`. `flag` is the option that moves it, for when the port is taken.
    pub async fn bind(&mut self, label: &'static str, flag: &str, address: &str) -> Result<TcpListener> {
        let listener = TcpListener::bind(address).await.map_err(|cause| match cause.kind() {
            ErrorKind::AddrInUse => {
                anyhow!("{address} is already in use; choose another address with {flag}")
            }
            _ => anyhow!("cannot listen on {address} ({flag}): {cause}"),
        })?;
        self.listening.push((label, listener.local_addr()?));
        Ok(listener)
    }

    async fn wait(mut self, signal: impl Future<Output = ()>) -> Result<()> {
        let mut outcome = tokio::select! {
            () = signal => Ok(()),
            Some(ended) = self.tasks.join_next() => ended?,
        };
        self.shutdown.cancel();
        while let Some(ended) = self.tasks.join_next().await {
            outcome = outcome.and(ended?);
        }
        outcome
    }
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<()> {
    context.refuse_server()?;
    let settings = context.settings(&blastline_engine::find_root(&crate::context::working_folder()?));
    run_with(context.open(blastline_engine::Settings { builds_commits: false, ..settings }).await?, arguments)
        .await
}

/// Serves until a signal comes.
pub async fn run_with(engine: Engine, arguments: Arguments) -> Result<()> {
    let signal = stop_signal()?;
    let mut server = Server::default();
    let listener = server.bind("API", "--listen", &arguments.listen).await?;
    let receivers = arguments.spans.bind(&mut server).await?;
    let ports: Vec<_> = server.listening.iter().map(|&(_, address)| address).collect();
    let mut access = arguments.access.load(&engine, &ports).await?;
    access.follower = arguments.follow.as_deref().map(Follower::load).transpose()?;
    let scheme = if access.tls.is_some() { "https" } else { "http" };

    let [http, grpc] = receivers.each_ref().map(|it| it.local_addr().ok().map(|address| address.port()));
    let loopback = ports[1..].iter().all(|address| address.ip().to_canonical().is_loopback());
    let described = Receivers { http, grpc, loopback, tls: access.tls.is_some() };
    arguments.spans.start(&engine, receivers, access.clone(), &mut server).await?;
    if let Some(follower) = access.follower.clone() {
        let following = follower.run(engine.clone(), server.shutdown.clone());
        server.tasks.spawn(async { Ok(following.await?) });
    }
    let api = blastline_api::serve(engine.clone(), listener, access, described, server.shutdown.clone());
    server.tasks.spawn(async { api.await.context("the API stopped") });
    if arguments.watch {
        let watch = server.shutdown.clone().run_until_cancelled_owned(crate::watch::in_server(engine));
        server.tasks.spawn(async {
            watch.await;
            Ok(())
        });
    }
    for (label, address) in &server.listening {
        note(&format!("{label} listening on {scheme}://{address}"));
    }
    note("ready");
    server.wait(signal).await
}

/// Listens from the moment it is called, so that a signal right after "ready" still drains.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
