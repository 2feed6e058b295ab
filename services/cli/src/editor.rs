//! `blastline lsp`, and `blastline lenses`, which prints what it shows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use blastline_editor::{NotShutDown, Options};
use blastline_engine::{Error, Settings, Silent, default_name, find_root, localise};
use blastline_impact::{LensRequest, Lenses, render};
use blastline_model::report::ImpactRequest;
use serde_json::Value;

use crate::context::{Context, working_folder};
use crate::naming::repo_to_ask;
use crate::queries::ScopeArguments;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the language server for an editor, on standard input and output
    Lsp {
        /// The repository's name, here and on the server [default: the git remote's, or else the folder's]
        #[arg(long, env = "BLASTLINE_REPO", value_name = "NAME")]
        repo: Option<String>,
        /// Some editors add this; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
        /// Stop when this process, the editor, has gone
        #[arg(long = "clientProcessId", value_name = "PID")]
        client_process_id: Option<i32>,
        #[command(flatten)]
        scope: ScopeArguments,
    },
    /// Show how much each function of a file reaches
    Lenses {
        file: String,
        /// The repository's name in the store [default: the git remote's, or else the folder's]
        #[arg(long, env = "BLASTLINE_REPO", value_name = "NAME")]
        repo: Option<String>,
        #[command(flatten)]
        scope: ScopeArguments,
    },
}

/// Never ends for a process that cannot be seen from the start, as the editor cannot from a container.
async fn end_of_process(id: Option<i32>) {
    #[cfg(unix)]
    if let Some(id) = id.filter(|&id| id > 0).and_then(rustix::process::Pid::from_raw) {
        let is_running = || rustix::process::test_kill_process(id).is_ok();
        if is_running() {
            while is_running() {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            }
            return;
        }
    }
    _ = id;
    std::future::pending().await
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let folder = working_folder()?;
    match command {
        Command::Lsp { repo, scope, client_process_id, .. } => {
            let scope = scope.into_scope(context);
            if scope.at.is_some() {
                bail!("an editor shows the files as they are saved, so `lsp` does not take --at");
            }
            let server = context.remote()?.map(|remote| -> blastline_editor::Post {
                let (root, is_named) = (find_root(&folder), AtomicBool::new(repo.is_some()));
                // At the first question, so that a server that is down does not hold up the editor.
                let post = move |route: &str, body: &Value| -> Result<Value> {
                    if !is_named.load(Ordering::Relaxed) {
                        let name = repo_to_ask(&remote, &root, None)?;
                        if name != default_name(&root)? {
                            bail!("it calls this repository `{name}`, so give `lsp` --repo {name}");
                        }
                        is_named.store(true, Ordering::Relaxed);
                    }
                    remote.post(route, body)
                };
                Arc::new(move |route, body| match post(route, body) {
                    // A function that is not pushed yet is unknown there, which is no failure.
                    Err(cause)
                        if route == "impact"
                            && matches!(cause.downcast_ref(), Some(Error::NotFound { .. })) =>
                    {
                        Ok(Value::Null)
                    }
                    outcome => outcome.map_err(|cause| format!("{cause:#}")),
                })
            });
            let settings = Settings { repo, progress: Arc::new(Silent), ..context.settings(&folder) };
            tokio::select! {
                outcome = blastline_editor::serve(Options { settings, scope, server }) => Ok(outcome?),
                () = end_of_process(client_process_id) => Err(NotShutDown.into()),
            }
        }
        Command::Lenses { file, repo, scope } => {
            let (root, mut question) = (find_root(&folder), ImpactRequest::new([&file]));
            let request = |question: ImpactRequest| LensRequest {
                file: question.targets.into_iter().next(),
                repo: repo.clone().or(question.repo),
                ..LensRequest::new(scope.into_scope(context))
            };
            let lenses: Lenses = match context.remote()? {
                Some(remote) => {
                    localise(&mut question, &folder, &root);
                    question.repo = Some(repo_to_ask(&remote, &root, repo.clone())?);
                    remote.post("lenses", &request(question))?
                }
                None => {
                    let engine = context.engine_at(&root).await?;
                    question.repo.clone_from(&repo);
                    engine.work_tree().prepare_for(&mut question, &folder).await?;
                    engine.impacts().lenses(&request(question)).await?
                }
            };
            if lenses.lenses.is_empty() && !folder.join(&file).is_file() {
                bail!("no indexed file is called `{file}`");
            }
            context.report(&lenses, render::lenses)
        }
    }
}
