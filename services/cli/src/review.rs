//! `blastline review`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use blastline_change::{ChangeReport, ChangeRequest};
use blastline_engine::{Links, Settings, TestsRequest, find_root};
use blastline_model::report::Scope;
use blastline_review::ci::Job;
use blastline_review::forge::{self, Forge, Kind, Marker, Posted, PullRequest};
use blastline_review::{DEFAULT_KEY, Review, Sources};
use blastline_selection::Selection;
use serde_json::Value;

use crate::change::{DiffArguments, GateArguments, pass_gate};
use crate::context::{Context, working_folder};
use crate::output::{Format, note};
use crate::queries::ScopeArguments;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the comment, and contact no forge
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    diff: DiffArguments,
    #[command(flatten)]
    gate: GateArguments,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write the findings to this file, as a GitLab code quality report
    #[arg(long, value_name = "FILE")]
    code_quality: Option<PathBuf>,
    /// The pull or merge request's number [default: the CI job's]
    #[arg(long, value_name = "N")]
    pull_request: Option<u64>,
    /// Jobs with different keys keep different comments on one pull request
    #[arg(long, default_value = DEFAULT_KEY, value_name = "WORD", value_parser = parse_key)]
    key: String,
    /// The login of the GitHub App whose token is used
    #[arg(long, env = "BLASTLINE_FORGE_AUTHOR", value_name = "LOGIN")]
    author: Option<String>,
    /// The longest to wait in all for the forge's rate limits
    #[arg(long, default_value = "300", value_name = "SECONDS")]
    max_wait: u64,
    #[command(flatten)]
    scope: ScopeArguments,
}

fn parse_key(text: &str) -> Result<String, &'static str> {
    let is_key = (1..=100).contains(&text.len()) && text.chars().all(Marker::allows);
    is_key.then(|| text.to_owned()).ok_or("expected up to 100 letters, digits and any of . _ - /")
}

/// Where the comment goes.
struct Destination<'a> {
    job: &'a Job,
    /// `None` in a merge queue.
    number: Option<u64>,
    /// `None` without a token.
    forge: Option<Forge>,
}

pub async fn run(context: &Context, mut arguments: Arguments) -> Result<()> {
    if !matches!(context.globals.format, Format::Text | Format::Markdown | Format::Json) {
        bail!("`review` takes --format text, markdown or json");
    }
    let job = Job::detect(|name| std::env::var(name).ok()).map_err(|cause| anyhow!(cause))?;
    let destination =
        (!arguments.dry_run).then(|| Destination::find(job.as_ref(), &arguments)).transpose()?;
    if arguments.diff.diff.is_none() && arguments.diff.patch.is_none() {
        let unsure = destination.as_ref().filter(|it| it.job.base.is_none());
        let pull = tokio::task::block_in_place(|| unsure.map(Destination::pull_request).transpose())
            .context("cannot find the pull request's target")?;
        arguments.diff.diff = job.as_ref().and_then(|job| job.range(pull.flatten().as_ref()));
        if arguments.diff.diff.is_none() && destination.is_some() {
            bail!("this job does not say where its pull request starts; give --diff BASE...HEAD");
        }
    }

    crate::naming::name_change(context, &mut arguments.diff)?;
    let request = arguments.gate.into_request(arguments.scope.into_scope(context));
    let request = ChangeRequest { dialect: job.as_ref().map(|job| job.kind.dialect()), ..request };
    let request = arguments.diff.compare(context, request).await?;
    let root = find_root(&working_folder()?);
    let (report, tests, links) = ask(context, request, &root).await?;
    let home = job.as_ref().and_then(|job| Some((job.kind, job.home.clone()?)));
    let mut sources = Sources::new(&root, report.base.as_deref(), &links, home);
    sources.pushed = tokio::task::block_in_place(|| destination.as_ref()?.merged_head(&sources, &report));
    let review = Review { report, tests, sources };
    context.progress.finish();

    write_json(arguments.sarif.as_deref(), || review.sarif())?;
    write_json(arguments.code_quality.as_deref(), || review.code_quality())?;
    let head = job.as_ref().and_then(|job| job.head.clone());
    let head = head.or(review.sources.pushed.clone()).or(review.report.head.clone());
    let base = review.report.base.clone().unwrap_or_default();
    let comment = review.comment(&Marker { key: arguments.key, base, head: head.unwrap_or_default() });
    match destination {
        Some(destination) => tokio::task::block_in_place(|| destination.deliver(context, &review, &comment))?,
        None => context.print(&review.report, |_| comment)?,
    }
    pass_gate(&review.report)
}

/// The report, the tests to run, and a server's links.
async fn ask(
    context: &Context,
    request: ChangeRequest,
    root: &Path,
) -> Result<(ChangeReport, Selection, Links)> {
    Ok(match context.remote()? {
        Some(remote) => (
            remote.post("change", &request)?,
            remote.post("tests", &TestsRequest::from(request))?,
            serde_json::from_value(remote.get::<Value>("settings", &Scope::default())?["links"].take())?,
        ),
        None => {
            let engine =
                context.open(Settings { repo: request.repo.clone(), ..context.settings(root) }).await?;
            let report = engine.changes().judge(&request).await?;
            (report, engine.tests().select(&request.into()).await?, Links::default())
        }
    })
}

impl<'a> Destination<'a> {
    /// Runs before the analysis, so that a job that is set up wrongly fails at once.
    fn find(job: Option<&'a Job>, arguments: &Arguments) -> Result<Self> {
        let job = job.context("this is no GitHub Actions or GitLab CI job; --dry-run prints the comment")?;
        let number = arguments.pull_request.or(job.number);
        if number.is_none() && !job.is_queued {
            bail!("this job is not for a pull request; give --pull-request N, or --dry-run");
        }
        let settings = job.forge(arguments.author.clone(), Duration::from_secs(arguments.max_wait));
        let forge = settings.map_err(|cause| anyhow!(cause))?.as_ref().map(Forge::new).transpose()?;
        Ok(Self { job, number, forge })
    }

    /// `None` if there is no forge to ask.
    fn pull_request(&self) -> forge::Result<Option<PullRequest>> {
        self.forge.as_ref().zip(self.number).map(|(forge, number)| forge.pull_request(number)).transpose()
    }

    /// The pull request's head, if the job names none and has reviewed a merge that holds it.
    fn merged_head(&self, sources: &Sources, report: &ChangeReport) -> Option<String> {
        let (git, reviewed) =
            (sources.git.as_ref()?, report.head.as_ref().filter(|_| self.job.head.is_none())?);
        git.find_commit(&format!("{reviewed}^2")).ok()??;
        // Posting asks again, and reports a failure.
        let pushed = self.pull_request().ok()??.head;
        git.is_ancestor(&pushed, reviewed).ok()?.then_some(pushed)
    }

    fn deliver(self, context: &Context, review: &Review, comment: &str) -> Result<()> {
        let (job, report) = (self.job, &review.report);
        let outputs = format!("risk={}\nfindings={}\n", report.risk.level, report.findings.len());
        append(job.outputs.as_deref(), &outputs)?;
        let no_token = || Err(forge::Error::Forbidden("there is no token".to_owned()));
        let post =
            |number: u64| self.forge.as_ref().map_or_else(no_token, |forge| forge.post(number, comment));
        let refusal = match self.number.map(|number| (number, post(number))) {
            None => None,
            // It may as well be a checkout that was rebased or squashed, whose review no other run makes.
            Some((number, Ok(Posted::Superseded))) if job.head.is_none() => {
                note(&format!(
                    "warning: no comment was written, since the head of pull request {number} is not in what was \
                     reviewed; unless there is a newer push, leave out --diff, or end it at the pushed commit"
                ));
                None
            }
            Some((number, Ok(posted))) => return context.print(report, |_| said(posted, number, review)),
            Some((_, Err(refusal))) => Some(refusal),
        };

        // The review is not lost, whatever kept it from its pull request.
        append(job.summary.as_deref(), comment)?;
        let annotations = if job.kind == Kind::GitHub { review.annotations() } else { Vec::new() };
        let printed = job.summary.is_none().then(|| comment.to_owned());
        context.print(report, |_| Vec::from_iter(printed.into_iter().chain(annotations)).join("\n"))?;
        let Some(refusal) = refusal else { return Ok(()) };
        let is_read_only = match refusal {
            forge::Error::Forbidden(_) => true,
            forge::Error::NotFound(_) => job.is_fork,
            forge::Error::Later { .. } | forge::Error::Failed(_) => false,
        };
        if !is_read_only {
            return Err(anyhow!(refusal).context("cannot post the comment"));
        }
        let place = if job.summary.is_some() { "the step summary" } else { "this log" };
        note(&format!("warning: the review is in {place}, since {refusal} ({})", job.remedy()));
        Ok(())
    }
}

fn said(posted: Posted, number: u64, review: &Review) -> String {
    let done = match posted {
        Posted::Created => "commented on",
        Posted::Edited => "updated the comment on",
        Posted::Unchanged => "the same comment is already on",
        Posted::Superseded => "wrote nothing, since there is a newer push to",
    };
    format!("the risk is {}; {done} pull request {number}", review.report.risk.level)
}

fn write_json(path: Option<&Path>, value: impl FnOnce() -> Value) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    std::fs::write(path, format!("{:#}\n", value()))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn append(path: Option<&Path>, text: &str) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let file = OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
