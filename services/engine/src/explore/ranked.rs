//! The questions that read whole repositories.

use blastline_explore::questions::{
    Context, DependencyGraph, GetContext, GetDependencyGraph, GetRelatedFiles, Reading, RelatedFiles,
    SearchResults, SearchSymbols, Searched,
};
use blastline_explore::{Ask, Budget};
use blastline_graph::words::count;
use blastline_model::NodeKind;
use tokio::task::spawn_blocking;

use super::{Explorer, Inquiry, check_length};
use crate::{Error, Result, boxed, targets};

impl Explorer {
    /// Definitions, files and endpoints by the words of their names, paths and doc comments.
    #[boxed]
    pub async fn search(&self, ask: &Ask<SearchSymbols>) -> Result<SearchResults> {
        check_length("query", &ask.question.query)?;
        let mut inquiry = self.inquire(ask).await?;
        let mut meanings =
            targets::meanings(&mut inquiry.reader, &inquiry.system, ask.question.query.trim()).await?;
        if meanings.reading == Reading::Words && !ask.question.query.contains(char::is_alphanumeric) {
            return Err(Error::Invalid("the query has no word to search for".to_owned()));
        }
        let only = inquiry.only()?.map(|at| inquiry.system.repos[at].0.number);
        meanings.nodes.retain(|node| only.is_none() || node.vertex.repo() == only);
        let mut repos = Vec::new();
        for (repository, _) in &inquiry.system.repos[inquiry.searched()?] {
            repos.push(self.corpora.symbols(&mut inquiry.reader, repository).await?);
        }
        let (question, Inquiry { system, pager, window, .. }) = (ask.question.clone(), inquiry);
        let answer = move || {
            let corpus = Searched { system: &system, repos: &repos, with_traces: only.is_none(), meanings };
            question.answer(&corpus, window, &pager)
        };
        Ok(spawn_blocking(answer).await?)
    }

    /// The code that matters most to a task, or around some symbols, within a budget of tokens.
    #[boxed]
    pub async fn context(&self, ask: &Ask<GetContext>) -> Result<Context> {
        let question = &ask.question;
        let task = question.task.clone().unwrap_or_default();
        check_length("task", &task)?;
        if task.trim().is_empty() && question.symbols.is_empty() {
            return Err(Error::Invalid("give a task in words, or some symbols to start from".to_owned()));
        }
        let mut budget = Budget::new(question.budget).map_err(Error::Invalid)?;
        let mut inquiry = self.inquire(ask).await?;
        let only = if question.symbols.is_empty() { inquiry.only()? } else { None };
        let symbols: Vec<_> = inquiry.find(&question.symbols).await?.iter().map(|node| node.vertex).collect();
        let atlas = self.corpora.joined_graph(&mut inquiry.reader, &inquiry.system).await?;
        let pasts = self.histories.pasts(&mut inquiry.reader, &inquiry.system).await?;
        let (own, intent) = (atlas.clone(), question.intent.unwrap_or_default());
        let relevance = spawn_blocking(move || own.relevance(&task, &symbols, intent, &pasts, only)).await?;

        let spending = (&mut budget, inquiry.has_checkout());
        let (mut context, listed) =
            question.answer(&atlas, relevance, spending, inquiry.window, &inquiry.pager);
        context.quote(&listed, &inquiry.sources(&listed).await?, &mut budget);
        Ok(context)
    }

    /// Files ranked by nearness in the graph, and by changing together.
    #[boxed]
    pub async fn related_files(&self, ask: &Ask<GetRelatedFiles>) -> Result<RelatedFiles> {
        if ask.question.targets.is_empty() {
            return Err(Error::Invalid("give a target, such as a file's path".to_owned()));
        }
        let mut inquiry = self.inquire(ask).await?;
        let named = inquiry.find(&ask.question.targets).await?;
        let (targets, seeds) = (inquiry.described(&named), inquiry.with_members(named).await?);
        let atlas = self.corpora.joined_graph(&mut inquiry.reader, &inquiry.system).await?;
        let pasts = self.histories.pasts(&mut inquiry.reader, &inquiry.system).await?;
        let (question, Inquiry { pager, window, .. }) = (ask.question.clone(), inquiry);
        Ok(spawn_blocking(move || question.answer(&atlas, (targets, &seeds), &pasts, window, &pager)).await?)
    }

    /// A file's dependencies and dependents, or else the most connected files; and import cycles.
    #[boxed]
    pub async fn dependency_graph(&self, ask: &Ask<GetDependencyGraph>) -> Result<DependencyGraph> {
        let mut inquiry = self.inquire(ask).await?;
        let system = inquiry.system.clone();
        let Some(target) = &ask.question.file else {
            let mut parts = Vec::new();
            for (repository, _) in &system.repos[inquiry.searched()?] {
                let part = self.corpora.part(&mut inquiry.reader, repository).await?;
                parts.push((repository.name.as_str(), part));
            }
            return Ok(GetDependencyGraph::overview(&parts, inquiry.basis(), &inquiry.pager));
        };
        let named = inquiry.find(std::slice::from_ref(target)).await?;
        let mut described = inquiry.described(&named);
        let repository =
            system.repos.iter().map(|(it, _)| it).find(|it| Some(it.number) == named[0].vertex.repo());
        let (Some(repository), [NodeKind::File]) =
            (repository, &Vec::from_iter(described.iter().map(|it| it.kind))[..])
        else {
            let mut suggestions: Vec<_> =
                described.iter().filter_map(|it| Some(it.file.as_ref()?.to_string())).collect();
            suggestions.dedup();
            let message = match suggestions.len() {
                0 | 1 => format!("`{target}` is not a file"),
                many => format!("`{target}` holds {}; give one", count(many, "file")),
            };
            suggestions.truncate(blastline_impact::target::MAX_SUGGESTIONS);
            return Err(Error::NotFound { message, suggestions });
        };
        let part = self.corpora.part(&mut inquiry.reader, repository).await?;
        Ok(ask.question.around(&part, described.remove(0), inquiry.basis(), &inquiry.pager))
    }
}
