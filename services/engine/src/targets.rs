//! Finds the nodes that a target names.
//!
//! A target is tried as an id, a path with lines, a path, an endpoint and a name, in that order.

mod unread;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use blastline_explore::questions::{Meanings, Reading};
use blastline_graph::words::{count, list};
use blastline_graph::{Seed, System};
use blastline_impact::target::{self, MAX_SUGGESTIONS};
use blastline_model::report::{Direction, ImpactRequest};
use blastline_model::stored::StoredNode;
use blastline_model::{NodeKind, paths};
use blastline_store::graph::GraphReader;

use crate::{Error, Result};

pub(crate) const MAX_TARGETS: usize = 10_000;
const MAX_CHOICES: usize = 20;

struct Finder<'a> {
    reader: &'a mut GraphReader,
    system: &'a System,
    /// The repository to look in first.
    home: Option<u32>,
}

/// Sorted by id, each node once.
pub(crate) async fn seeds(
    reader: &mut GraphReader,
    system: &System,
    request: &ImpactRequest,
) -> Result<Vec<Seed>> {
    let mut finder = Finder { reader, system, home: None };
    finder.home = request.repo.as_deref().and_then(|name| finder.repo(name));
    let mut found = Vec::new();
    for target in &request.targets {
        found.extend(finder.find(target.trim()).await?);
    }
    for service in &request.services {
        found.extend(finder.of_service(service.trim(), request.direction()).await?);
    }
    let mut seeds = BTreeMap::new();
    for mut seed in found {
        if let Some(topic) = system.aliases.get(&seed.node.vertex) {
            seed.node = system.nodes[topic].clone();
        }
        seeds.entry(seed.node.id.clone()).or_insert_with(|| seed.clone()).in_signature |= seed.in_signature;
    }
    Ok(seeds.into_values().collect())
}

/// What some text names, where that may be nothing. Of an ambiguous name, it gives every meaning.
pub(crate) async fn meanings(reader: &mut GraphReader, system: &System, text: &str) -> Result<Meanings> {
    let mut finder = Finder { reader, system, home: None };
    let (reading, spellings) = match finder.look_up(text).await {
        Ok(seeds) if !seeds.is_empty() => return Ok(Meanings::new(Reading::Target, seeds)),
        Err(Error::Ambiguous { suggestions, .. }) => (Reading::Ambiguous, suggestions),
        Ok(_) | Err(Error::Invalid(_)) => (Reading::Words, Vec::new()),
        Err(error) => return Err(error),
    };
    let mut nodes = Vec::new();
    for spelling in spellings {
        match finder.look_up(&spelling).await {
            Ok(found) => nodes.extend(Meanings::new(reading, found).nodes),
            Err(Error::Ambiguous { .. } | Error::Invalid(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Meanings { reading, nodes })
}

fn whole(nodes: impl IntoIterator<Item = StoredNode>) -> Vec<Seed> {
    nodes.into_iter().map(Seed::from).collect()
}

impl Finder<'_> {
    fn repo(&self, name: &str) -> Option<u32> {
        self.system.repos.iter().find(|(it, _)| it.name == name).map(|(it, _)| it.number)
    }

    fn repo_name(&self, node: &StoredNode) -> &str {
        self.system
            .repos
            .iter()
            .find(|(it, _)| Some(it.number) == node.vertex.repo())
            .map_or("", |(it, _)| &it.name)
    }

    /// Takes a repository's name off the start of a target, if it has one.
    fn split_repo<'t>(&self, target: &'t str) -> (Option<u32>, &'t str) {
        match target.split_once(':') {
            Some((name, rest))
                if self.repo(name).is_some()
                    && !rest.starts_with(|c: char| c == ':' || c.is_ascii_digit()) =>
            {
                (self.repo(name), rest)
            }
            _ => (None, target),
        }
    }

    async fn find(&mut self, target: &str) -> Result<Vec<Seed>> {
        let seeds = self.look_up(target).await?;
        if seeds.is_empty() {
            let (_, rest) = self.split_repo(target);
            return Err(self.unknown(target, rest).await?);
        }
        Ok(seeds)
    }

    /// Empty if the target names nothing.
    async fn look_up(&mut self, target: &str) -> Result<Vec<Seed>> {
        if target.is_empty() {
            return Err(Error::Invalid("a target is empty".to_owned()));
        }
        if let Some(node) =
            self.system.nodes.values().find(|node| node.id == target && node.kind != NodeKind::StandIn)
        {
            return Ok(whole([node.clone()]));
        }
        let (repo, rest) = self.split_repo(target);
        if let Some((path, name)) = rest.split_once("::") {
            let nodes = self.in_path(repo, path, target).await?;
            let by_id = nodes.iter().any(|node| node.id == target);
            let named: Vec<_> = nodes
                .into_iter()
                .filter(|it| if by_id { it.id == target } else { target::is_named(it, name) })
                .collect();
            if !named.is_empty() {
                return self.one_of(named, target);
            }
        }
        if let Some((path, lines)) = target::split_lines(rest) {
            let nodes = self.in_path(repo, path, target).await?;
            if !nodes.is_empty() {
                return at_lines(&nodes, path, lines);
            }
        }
        let name = target::bare_name(rest);
        let mut named = self.reader.nodes_named(vec![rest.to_owned(), name.to_owned()]).await?;
        named.retain(|node| {
            target::is_named(node, rest) && !node.kind.is_operation() && node.kind != NodeKind::Topic
        });
        let mut endpoints: Vec<_> = target::endpoints(self.system, rest).into_iter().cloned().collect();
        // An inline handler is named after its route.
        if !endpoints.iter().any(|node| matches!(node.kind, NodeKind::Route | NodeKind::Rpc)) {
            endpoints.extend(named);
        }
        endpoints.retain(|node| repo.is_none() || node.vertex.repo() == repo);

        let in_path =
            if rest.starts_with('/') { Vec::new() } else { self.in_path(repo, rest, target).await? };
        match (in_path.is_empty(), endpoints.is_empty()) {
            (false, true) => Ok(whole(in_path)),
            (true, false) => self.one_of(endpoints, target),
            (true, true) => Ok(Vec::new()),
            (false, false) if in_path[0].file.as_deref() == Some(rest) => Ok(whole(in_path)),
            (false, false) => {
                let suggestions =
                    [format!("{rest}/")].into_iter().chain(self.spellings(&endpoints)).collect();
                Err(Error::Ambiguous {
                    message: format!("`{target}` is both a folder and a name"),
                    suggestions,
                })
            }
        }
    }

    /// The nodes of a file or folder, in one repository.
    async fn in_path(&mut self, repo: Option<u32>, path: &str, target: &str) -> Result<Vec<StoredNode>> {
        let Some(path) = paths::join("", &path.replace('\\', "/")).filter(|_| !path.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut nodes = self.reader.nodes_in_files(vec![path.clone()]).await?;
        if nodes.is_empty() {
            nodes = self.reader.nodes_in_folder(&path).await?;
        }
        nodes.retain(|node| repo.is_none() || node.vertex.repo() == repo);
        self.prefer_home(&mut nodes);
        let mut repos: Vec<_> = nodes.iter().map(|node| self.repo_name(node)).collect();
        repos.dedup();
        if repos.len() > 1 {
            let suggestions = repos.iter().take(MAX_CHOICES).map(|repo| format!("{repo}:{target}")).collect();
            return Err(Error::Ambiguous {
                message: format!("`{path}` is in {} repositories", repos.len()),
                suggestions,
            });
        }
        Ok(nodes)
    }

    fn prefer_home(&self, nodes: &mut Vec<StoredNode>) {
        let is_home = |node: &StoredNode| self.home.is_some() && node.vertex.repo() == self.home;
        if nodes.iter().any(is_home) {
            nodes.retain(is_home);
        }
    }

    fn one_of(&self, mut nodes: Vec<StoredNode>, target: &str) -> Result<Vec<Seed>> {
        if nodes.iter().all(|node| node.vertex.repo().is_some()) {
            self.prefer_home(&mut nodes);
        }
        if target::narrow(self.system, &mut nodes) {
            return Ok(whole(nodes));
        }
        let message = format!("`{target}` is ambiguous: it names {}", count(nodes.len(), "definition"));
        Err(Error::Ambiguous { message, suggestions: self.spellings(&nodes) })
    }

    fn spellings(&self, nodes: &[StoredNode]) -> Vec<String> {
        nodes.iter().take(MAX_CHOICES).map(|node| target::spelling(self.system, node)).collect()
    }

    /// Says what is missing, and what is spelled like it.
    async fn unknown(&mut self, target: &str, rest: &str) -> Result<Error> {
        let (path, suffix) = match target::split_lines(rest) {
            Some((path, _)) => rest.split_at(path.len()),
            None => (rest, ""),
        };
        if let Some(message) = unread::why_not_read(self.reader, self.system, self.home, path).await? {
            return Ok(Error::NotFound { message, suggestions: Vec::new() });
        }
        let is_endpoint = rest.starts_with('/') || rest.contains(" /");
        let is_path = !is_endpoint && (!suffix.is_empty() || blastline_source::files::reads(path));
        let typed = match rest.split("::").nth(1) {
            _ if is_path => paths::file_name(path),
            Some(qualified) if rest.matches("::").count() > 1 => target::bare_name(qualified),
            _ if rest.contains('/') && !rest.contains("::") => rest,
            _ => target::bare_name(rest),
        };
        let mut names = self.reader.names().await?;
        names.extend(
            self.system
                .nodes
                .values()
                .filter(|node| node.vertex.repo().is_none())
                .map(|node| node.name.to_string()),
        );
        let near: Vec<_> =
            target::nearest(typed, names.iter().map(String::as_str)).into_iter().map(str::to_owned).collect();
        let mut nodes = self.reader.nodes_named(near.clone()).await?;
        nodes.extend(
            self.system
                .endpoints
                .keys()
                .filter(|vertex| vertex.repo().is_none())
                .map(|it| self.system.nodes[it].clone()),
        );

        let mut suggestions = Vec::new();
        for name in &near {
            let (files, others): (Vec<_>, Vec<_>) = nodes
                .iter()
                .filter(|it| it.name == name && it.kind != NodeKind::StandIn)
                .partition(|it| it.kind == NodeKind::File);
            suggestions
                .extend(files.iter().filter_map(|node| Some(format!("{}{suffix}", node.file.as_ref()?))));
            suggestions.extend((!is_path && !others.is_empty()).then(|| name.clone()));
        }
        if self.system.services.iter().any(|service| service.name == target) {
            suggestions.insert(0, format!("--service {target}"));
        }
        suggestions.truncate(MAX_SUGGESTIONS);
        let message = match (self.system.repos.is_empty(), is_path) {
            (true, _) if !is_endpoint => {
                format!("`{target}` is unknown, and no code is indexed; run `blastline index`")
            }
            (_, true) => format!("no indexed file is called `{path}`"),
            _ => format!("no definition, endpoint or indexed file is called `{target}`"),
        };
        let unread = self.system.repos.iter().find(|(_, surface)| surface.mostly_unread().is_some());
        let note = unread
            .map(|(repo, it)| format!("; most of {} is not read ({})", repo.name, list(it.unread.keys(), 3)));
        Ok(Error::NotFound { message: message + &note.unwrap_or_default(), suggestions })
    }

    async fn of_service(&mut self, name: &str, direction: Direction) -> Result<Vec<Seed>> {
        let services = &self.system.services;
        let is_traced_as = |at: &usize| {
            services[*at]
                .traced
                .as_ref()
                .is_some_and(|it| it.name.name == name || it.name.to_string() == name)
        };
        let exact = services.iter().position(|service| service.name == name);
        let found: Vec<_> =
            exact.map_or_else(|| (0..services.len()).filter(is_traced_as).collect(), |at| vec![at]);
        let names = |all: &mut dyn Iterator<Item = usize>| {
            all.map(|at| services[at].name.to_string()).take(MAX_CHOICES).collect()
        };
        let peers = whole(target::of_peer(self.system, name).cloned());
        let service = match found[..] {
            [service] => service,
            [] if !peers.is_empty() => return Ok(peers),
            [] => {
                let near = target::nearest(name, services.iter().map(|service| service.name.as_str()));
                let suggestions = if near.is_empty() {
                    names(&mut (0..services.len()))
                } else {
                    near.into_iter().map(str::to_owned).collect()
                };
                return Err(Error::NotFound {
                    message: format!("no service is called `{name}`"),
                    suggestions,
                });
            }
            _ => {
                let message = format!("`{name}` is in several namespaces");
                return Err(Error::Ambiguous { message, suggestions: names(&mut found.into_iter()) });
            }
        };
        let vertices = target::of_service(self.system, service, direction == Direction::Dependencies);
        if vertices.is_empty() {
            return Err(Error::Invalid(format!(
                "`{name}` has no known endpoint, workload or message to start from"
            )));
        }
        let (known, stored): (Vec<_>, Vec<_>) =
            vertices.into_iter().partition(|vertex| self.system.nodes.contains_key(vertex));
        let stored = self.reader.nodes(stored).await?;
        Ok(whole(known.iter().map(|vertex| self.system.nodes[vertex].clone()).chain(stored)))
    }
}

fn at_lines(nodes: &[StoredNode], path: &str, lines: RangeInclusive<u32>) -> Result<Vec<Seed>> {
    let files: Vec<_> = nodes.iter().filter(|node| node.kind == NodeKind::File).collect();
    let problem = match files[..] {
        [file] if file.name != paths::file_name(&path.replace('\\', "/")) => {
            format!("`{path}` is a folder, and has no lines")
        }
        [_] if *lines.start() == 0 || lines.is_empty() => {
            "lines count from 1, and a range runs upward".to_owned()
        }
        [file] if *lines.end() > file.last_line => {
            format!("`{path}` has only {}", count(file.last_line, "line"))
        }
        [_] => {
            // The blank lines and comments between a range's definitions are not a change to the file's own statements.
            let mut seeds: Vec<_> = lines.flat_map(|line| target::at_line(nodes, line)).collect();
            if seeds.iter().any(|seed| seed.node.kind != NodeKind::File) {
                seeds.retain(|seed| seed.node.kind != NodeKind::File);
            }
            return Ok(seeds);
        }
        _ => format!("`{path}` is a folder, and has no lines"),
    };
    Err(Error::Invalid(problem))
}

/// The place among the system's services of the one with this name.
pub(crate) fn service(system: &System, service: &str) -> Result<usize> {
    let names = || system.services.iter().map(|it| it.name.as_str());
    if let Some(at) = names().position(|name| name == service) {
        return Ok(at);
    }
    let mut near = target::nearest(service, names());
    if near.is_empty() {
        near.extend(names().take(MAX_SUGGESTIONS));
    }
    Err(Error::NotFound {
        message: format!("no service is called `{service}`"),
        suggestions: near.into_iter().map(str::to_owned).collect(),
    })
}

/// The number of the repository with this name; without a name, of the only one.
pub(crate) fn repository(system: &System, name: Option<&str>) -> Result<u32> {
    let named =
        system.repos.iter().map(|(repo, _)| repo).filter(|repo| name.is_none_or(|it| it == repo.name));
    let message = match (&named.collect::<Vec<_>>()[..], name) {
        ([repo], _) => return Ok(repo.number),
        _ if system.repos.is_empty() => "no code is indexed; run `blastline index`".to_owned(),
        (_, Some(name)) => format!("no repository called `{name}` is indexed there; give --repo"),
        (_, None) => "several repositories are indexed; name one as `repo`".to_owned(),
    };
    let suggestions = system.repos.iter().take(MAX_CHOICES).map(|(repo, _)| repo.name.clone()).collect();
    Err(Error::NotFound { message, suggestions })
}
