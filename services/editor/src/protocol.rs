//! The protocol's requests and notifications. Each only translates.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_lsp::router::Router;
use async_lsp::{AnyNotification, ClientSocket, ErrorCode, ResponseError};
use blastline_engine::{Engine, Settings, find_root};
use blastline_impact::render::{self, figures};
use blastline_model::report::Direction;
use lsp_types::notification::Notification;
use lsp_types::*;
use serde_json::{Value, from_value};
use tokio::task::JoinSet;

use crate::remote::Remote;
use crate::workspace::{Workspace, path_of};
use crate::{Options, calls};

/// What a click on a lens runs. Its arguments are the file and the definition's id.
const SHOW: &str = "blastline.showReach";

type Result<T> = std::result::Result<T, ResponseError>;

pub(crate) struct Editor {
    client: ClientSocket,
    options: Options,
    /// Empty when the editor is not in a repository.
    session: OnceLock<Session>,
    is_shut_down: Arc<AtomicBool>,
}

struct Session {
    workspace: Arc<Workspace>,
    takes: Abilities,
    /// Dropping it ends them.
    tasks: std::sync::Mutex<JoinSet<()>>,
}

/// What the editor said that it understands.
#[derive(Clone, Copy)]
struct Abilities {
    markdown: bool,
    refresh: bool,
    progress: bool,
}

pub(crate) fn router(
    client: ClientSocket,
    options: Options,
    is_shut_down: Arc<AtomicBool>,
) -> Router<Arc<Editor>> {
    let mut router =
        Router::new(Arc::new(Editor { client, options, session: OnceLock::new(), is_shut_down }));
    router
        .request::<request::Initialize, _>(|it, params| it.clone().initialize(params))
        .request::<request::Shutdown, _>(|it, ()| {
            // Noted at once, since `exit` may come before the answer has been sent.
            it.is_shut_down.store(true, Ordering::Relaxed);
            it.clone().shutdown()
        })
        .request::<request::CodeLensRequest, _>(|it, params| it.clone().code_lens(params))
        .request::<request::HoverRequest, _>(|it, params| it.clone().hover(params))
        .request::<request::ExecuteCommand, _>(|it, params| it.clone().execute_command(params))
        .request::<request::CallHierarchyPrepare, _>(|it, params| it.clone().prepare_call_hierarchy(params))
        .request::<request::CallHierarchyIncomingCalls, _>(|it, params| it.clone().incoming_calls(params))
        .request::<request::CallHierarchyOutgoingCalls, _>(|it, params| it.clone().outgoing_calls(params))
        // The library's own handlers would end the session at a notification that is unknown or malformed.
        .unhandled_notification(|it, notification| {
            _ = it.take_note(notification);
            ControlFlow::Continue(())
        });
    router
}

pub(crate) fn show(client: &ClientSocket, typ: MessageType, message: String) {
    _ = client.notify::<notification::ShowMessage>(ShowMessageParams { typ, message });
}

fn failed(cause: blastline_engine::Error) -> ResponseError {
    ResponseError::new(ErrorCode::INTERNAL_ERROR, cause)
}

impl Editor {
    fn workspace(&self) -> Option<&Arc<Workspace>> {
        self.session.get().map(|session| &session.workspace)
    }

    async fn lenses(
        &self,
        uri: &Url,
        afresh: bool,
    ) -> Result<Option<(Arc<blastline_impact::Lenses>, crate::text::Text)>> {
        let Some(workspace) = self.workspace() else { return Ok(None) };
        match workspace.lenses(uri, afresh).await {
            // The folder holds no code yet.
            Err(blastline_engine::Error::NotFound { .. }) => Ok(None),
            outcome => outcome.map_err(failed),
        }
    }

    async fn calls(&self, item: &CallHierarchyItem, direction: Direction) -> Result<Vec<calls::Call>> {
        let Some(workspace) = self.workspace() else { return Ok(Vec::new()) };
        calls::calls(workspace, item, direction).await.map_err(failed)
    }
}

/// Builds the first index, then follows the files. A store that was named may be shared, and is only
/// refreshed on save, as any question refreshes it.
async fn keep_current(client: ClientSocket, workspace: Arc<Workspace>, takes: Abilities, watches: bool) {
    let token = ProgressToken::String("blastline/index".to_owned());
    let create = WorkDoneProgressCreateParams { token: token.clone() };
    let shows_progress =
        takes.progress && client.request::<request::WorkDoneProgressCreate>(create).await.is_ok();
    let report = |progress| {
        if shows_progress {
            let (token, value) = (token.clone(), ProgressParamsValue::WorkDone(progress));
            _ = client.notify::<notification::Progress>(ProgressParams { token, value });
        }
    };
    report(WorkDoneProgress::Begin(WorkDoneProgressBegin {
        title: "Indexing".to_owned(),
        ..Default::default()
    }));
    let first = workspace.refresh().await;
    report(WorkDoneProgress::End(Default::default()));
    let announce = |outcome: blastline_engine::Result<()>| {
        workspace.forget_lenses();
        let client = client.clone();
        tokio::spawn(async move {
            match outcome {
                Ok(()) if takes.refresh => _ = client.request::<request::CodeLensRefresh>(()).await,
                Ok(()) => {}
                Err(cause) => show(&client, MessageType::ERROR, format!("Blastline cannot index: {cause}")),
            }
        });
    };
    match watches {
        true => workspace.engine.work_tree().watch(&mut |outcome| announce(outcome.map(drop))).await,
        false => announce(first),
    }
}

impl Editor {
    async fn initialize(self: Arc<Self>, params: InitializeParams) -> Result<InitializeResult> {
        let Options { settings, scope, server } = &self.options;
        #[expect(deprecated, reason = "some editors send nothing else")]
        let named = params
            .workspace_folders
            .iter()
            .flatten()
            .map(|it| &it.uri)
            .chain(&params.root_uri)
            .find_map(path_of);
        let root = find_root(named.as_ref().unwrap_or(&settings.root));
        // An editor that opens one file from a home folder has not asked for all of it to be indexed.
        if named.is_some() || [".git", blastline_engine::CONFIG_FILE].iter().any(|it| root.join(it).exists())
        {
            let engine = Engine::open(Settings { root, ..settings.clone() }).await.map_err(failed)?;
            let remote = server.clone().map(|post| Remote::new(post, self.client.clone()));
            let ClientCapabilities { workspace, text_document, window, .. } = params.capabilities;
            let formats = text_document.and_then(|it| it.hover?.content_format);
            _ = self.session.set(Session {
                workspace: Arc::new(Workspace::new(engine, scope.clone(), remote)),
                takes: Abilities {
                    markdown: formats.is_some_and(|it| it.contains(&MarkupKind::Markdown)),
                    refresh: workspace.and_then(|it| it.code_lens?.refresh_support) == Some(true),
                    progress: window.and_then(|it| it.work_done_progress) == Some(true),
                },
                tasks: Default::default(),
            });
        }
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::FULL),
            save: Some(true.into()),
            ..Default::default()
        };
        let capabilities = ServerCapabilities {
            position_encoding: Some(PositionEncodingKind::UTF16),
            text_document_sync: Some(sync.into()),
            code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
            hover_provider: Some(true.into()),
            call_hierarchy_provider: Some(true.into()),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: vec![SHOW.to_owned()],
                ..Default::default()
            }),
            ..Default::default()
        };
        let info =
            ServerInfo { name: "blastline".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
        Ok(InitializeResult { capabilities, server_info: Some(info) })
    }

    fn initialized(&self) {
        let Some(session) = self.session.get() else {
            let message = "not in a repository, so nothing is indexed".to_owned();
            _ = self
                .client
                .notify::<notification::LogMessage>(LogMessageParams { typ: MessageType::INFO, message });
            return;
        };
        let watches = self.options.settings.store.is_none();
        if let Ok(mut tasks) = session.tasks.lock() {
            tasks.spawn(keep_current(self.client.clone(), session.workspace.clone(), session.takes, watches));
        }
    }

    async fn shutdown(self: Arc<Self>) -> Result<()> {
        if let Some(mut tasks) = self.session.get().and_then(|session| session.tasks.lock().ok()) {
            tasks.abort_all();
        }
        Ok(())
    }

    fn take_note(&self, AnyNotification { method, params, .. }: AnyNotification) -> serde_json::Result<()> {
        let set_text = |uri: Url, text| _ = self.workspace().inspect(|it| it.set_text(&uri, text));
        match method.as_str() {
            notification::Initialized::METHOD => self.initialized(),
            notification::DidOpenTextDocument::METHOD => {
                let DidOpenTextDocumentParams { text_document } = from_value(params)?;
                set_text(text_document.uri, Some(text_document.text));
            }
            notification::DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document, mut content_changes } = from_value(params)?;
                set_text(text_document.uri, content_changes.pop().map(|change| change.text));
            }
            notification::DidCloseTextDocument::METHOD => {
                let DidCloseTextDocumentParams { text_document } = from_value(params)?;
                set_text(text_document.uri, None);
            }
            notification::DidSaveTextDocument::METHOD => self.did_save(),
            _ => {}
        }
        Ok(())
    }

    fn did_save(&self) {
        let Some(session) = self.session.get() else { return };
        session.workspace.note_save();
        let (client, workspace, refreshes) =
            (self.client.clone(), session.workspace.clone(), session.takes.refresh);
        tokio::spawn(async move {
            // A failure comes back with the next request.
            if workspace.refresh().await.is_ok() && refreshes {
                _ = client.request::<request::CodeLensRefresh>(()).await;
            }
        });
    }

    async fn code_lens(self: Arc<Self>, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let uri = params.text_document.uri;
        let Some((all, text)) = self.lenses(&uri, true).await? else { return Ok(None) };
        // That nothing depends on a test is no news.
        let lenses =
            all.lenses.iter().filter(|lens| !lens.node.test || lens.dependents > 0).filter_map(|lens| {
                let arguments = vec![uri.as_str().into(), lens.node.id.as_str().into()];
                let command = Command::new(render::lens_line(&all, lens), SHOW.to_owned(), Some(arguments));
                Some(CodeLens {
                    range: text.name(lens.node.line?, &lens.node.name)?,
                    command: Some(command),
                    data: None,
                })
            });
        Ok(Some(lenses.collect()))
    }

    async fn hover(self: Arc<Self>, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let Some((all, text)) = self.lenses(&text_document.uri, false).await? else { return Ok(None) };
        let found = all.lenses.iter().find_map(|lens| {
            let range = text.name(lens.node.line?, &lens.node.name)?;
            (range.start..=range.end).contains(&position).then_some((lens, range))
        });
        Ok(found.map(|(lens, range)| {
            let report = render::lens(&all, lens).text();
            let content = match self.session.get().is_some_and(|it| it.takes.markdown) {
                true => MarkupContent { kind: MarkupKind::Markdown, value: fenced(&report) },
                false => MarkupContent { kind: MarkupKind::PlainText, value: report },
            };
            Hover { contents: HoverContents::Markup(content), range: Some(range) }
        }))
    }

    async fn execute_command(self: Arc<Self>, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let texts: Vec<_> = params.arguments.iter().filter_map(Value::as_str).collect();
        let (SHOW, Some(Ok(uri)), Some(id)) =
            (params.command.as_str(), texts.first().map(|it| it.parse()), texts.get(1))
        else {
            let usage = format!("the only command is {SHOW}, which takes a file and an id");
            return Err(ResponseError::new(ErrorCode::INVALID_PARAMS, usage));
        };
        if let Some((all, _)) = self.lenses(&uri, false).await?
            && let Some(lens) = all.lenses.iter().find(|lens| lens.node.id == *id)
        {
            show(&self.client, MessageType::INFO, render::lens(&all, lens).text());
        }
        Ok(None)
    }

    async fn prepare_call_hierarchy(
        self: Arc<Self>,
        params: CallHierarchyPrepareParams,
    ) -> Result<Option<Vec<CallHierarchyItem>>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let Some((all, text)) = self.lenses(&text_document.uri, false).await? else { return Ok(None) };
        let line = text.saved_line(position);
        let around = all.lenses.iter().filter(|lens| (lens.first_line..=lens.last_line).contains(&line));
        Ok(around.min_by_key(|lens| lens.last_line - lens.first_line).map(|lens| {
            let range = lens.node.line.and_then(|line| text.name(line, &lens.node.name));
            let range = range.unwrap_or(Range::new(position, position));
            vec![calls::item(&lens.node, &figures::services(&lens.node), text_document.uri, range)]
        }))
    }

    async fn incoming_calls(
        self: Arc<Self>,
        params: CallHierarchyIncomingCallsParams,
    ) -> Result<Option<Vec<CallHierarchyIncomingCall>>> {
        let calls = self.calls(&params.item, Direction::Dependents).await?.into_iter();
        Ok(Some(calls.map(|(from, from_ranges)| CallHierarchyIncomingCall { from, from_ranges }).collect()))
    }

    async fn outgoing_calls(
        self: Arc<Self>,
        params: CallHierarchyOutgoingCallsParams,
    ) -> Result<Option<Vec<CallHierarchyOutgoingCall>>> {
        let calls = self.calls(&params.item, Direction::Dependencies).await?.into_iter();
        let calls = calls.filter(|(to, _)| ![SymbolKind::CLASS, SymbolKind::VARIABLE].contains(&to.kind));
        Ok(Some(calls.map(|(to, from_ranges)| CallHierarchyOutgoingCall { to, from_ranges }).collect()))
    }
}

/// In a fence columns stay aligned, and a name from code or a span stays text.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}")
}
