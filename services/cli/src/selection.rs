//! `blastline tests`.

use std::path::Path;

use anyhow::{Result, bail};
use blastline_change::ChangeRequest;
use blastline_engine::{Settings, TestsRequest, default_name, find_root, localise};
use blastline_graph::words::{count, list};
use blastline_languages::CATALOG;
use blastline_model::report::{ImpactRequest, Scope};
use blastline_selection::{Runner, Selection, for_xargs};

use crate::change::DiffArguments;
use crate::context::{Context, working_folder};
use crate::output;
use crate::queries::ScopeArguments;

/// No runner accepts it.
const FAILING_ARGUMENT: &str = "--blastline-could-not-select-tests";

#[derive(clap::Args)]
pub struct Arguments {
    /// What changes: path:LINE, any file, a folder, a name, an endpoint or an id [default: the uncommitted work]
    #[arg(value_name = "TARGET", conflicts_with_all = ["diff", "patch"])]
    targets: Vec<String>,
    /// Print only the commands that run the tests, for `| sh -e`
    #[arg(long, conflicts_with_all = ["runner", "why"])]
    commands: bool,
    /// Print only one runner's arguments, for `| xargs`: go, pytest, manage, jest, vitest, playwright, cargo, maven, gradle, dotnet and others
    #[arg(long, value_name = "NAME", conflicts_with = "why")]
    runner: Option<Runner>,
    /// List every test, with the path that leads to it
    #[arg(long)]
    why: bool,
    /// Leave out the tests that imported coverage shows not to run the change
    #[arg(long)]
    trust_coverage: bool,
    #[command(flatten)]
    change: DiffArguments,
    #[command(flatten)]
    scope: ScopeArguments,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<()> {
    let Arguments { targets, commands, runner, why, trust_coverage, change, scope } = arguments;
    if runner == Some(Runner::Npm) {
        bail!("a `test` script may run everything when it is given nothing; use --commands instead");
    }
    let folder = working_folder()?;
    let root = find_root(&folder);
    let outcome =
        ask(context, targets, &change, scope.into_scope(context), trust_coverage, (&folder, &root)).await;
    let here = from_root(&root, &folder).unwrap_or_default();
    if !commands && runner.is_none() {
        return context.report(&outcome?.0, |selection| blastline_selection::render(selection, &here, why));
    }
    context.progress.finish();
    // A pipeline goes on after its first command fails, so what follows must fail too.
    let (selection, repo) = outcome.inspect_err(|_| {
        _ = output::print_text(if commands { "exit 2" } else { FAILING_ARGUMENT });
    })?;
    let (lines, left): (Vec<_>, Vec<_>) = match runner {
        Some(runner) => {
            let Some((arguments, left)) =
                blastline_selection::arguments(&CATALOG, &selection, runner, &repo, &here)
            else {
                _ = output::print_text(FAILING_ARGUMENT);
                bail!("this build has no language that `{runner}` runs; use --commands instead");
            };
            (arguments.iter().map(|it| for_xargs(it)).collect(), left)
        }
        None => {
            let runs = selection.runs.iter().filter(|run| run.repo == repo);
            let left = selection.files.iter().filter(|file| file.repo != repo);
            (runs.map(|run| run.shell_line(&here)).collect(), left.collect())
        }
    };
    output::note(&blastline_selection::verdict(&selection));
    if !left.is_empty() {
        let (files, paths) = (count(left.len(), "selected file"), list(left.iter().map(|it| &it.path), 3));
        output::note(&format!(
            "warning: this leaves out {files} of other runners, settings, folders or repositories: {paths}"
        ));
    }
    selection.gaps.iter().for_each(|gap| output::note(&format!("warning: {}", gap.reason)));
    output::print_text(&lines.join("\n"))
}

/// The selection, and the name of the repository at hand.
async fn ask(
    context: &Context,
    targets: Vec<String>,
    change: &DiffArguments,
    scope: Scope,
    trust_coverage: bool,
    (folder, root): (&Path, &Path),
) -> Result<(Selection, String)> {
    let Scope { env, window, now, at } = scope;
    let (remote, is_diff) = (context.remote()?, targets.is_empty());
    let mut change = change.clone();
    crate::naming::name_change(context, &mut change)?;
    let open = || context.open(Settings { repo: change.repo.clone(), ..context.settings(root) });
    let request = if is_diff {
        if at.is_some() {
            bail!("--at needs a target; a change names its own commits");
        }
        change.compare(context, ChangeRequest { env, window, now, ..Default::default() }).await?.into()
    } else {
        let mut question = ImpactRequest::new(targets);
        match remote {
            Some(_) => localise(&mut question, folder, root),
            None => open().await?.work_tree().prepare_for(&mut question, folder).await?,
        }
        let (files, targets) = question
            .targets
            .into_iter()
            .partition(|it| Path::new(it).is_relative() && root.join(it).is_file());
        TestsRequest { targets, files, repo: question.repo, env, window, now, at, ..TestsRequest::default() }
    };
    let known =
        request.repo.clone().or_else(|| request.change.as_ref()?.repo.clone()).or(change.repo.clone());
    let repo = known.map_or_else(|| default_name(root), Ok)?;
    let request = TestsRequest { repo: Some(repo.clone()), trust_coverage, ..request };
    let selection: Selection = match remote {
        Some(remote) => remote.post("tests", &request)?,
        None => open().await?.tests().select(&request).await?,
    };
    // A store's only repository is the one at hand, whatever the checkout is called.
    let repo = if let [only] = &selection.basis.repos[..] { only.name.clone() } else { repo };
    Ok((selection, repo))
}

/// A path as the graph spells it.
fn from_root(root: &Path, path: &Path) -> Option<String> {
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}
