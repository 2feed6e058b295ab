//! CODEOWNERS, which GitHub and GitLab look for in other places, and read by other rules.

mod rules;

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::report::{Impact, Node};
use serde::{Deserialize, Serialize};

use self::rules::Rules;
use crate::{ChangedFile, CodeOwners, Owner};

/// Whose rules CODEOWNERS is read by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    GitHub,
    GitLab,
}

impl Dialect {
    /// That of a remote whose host's name tells, such as `git@gitlab.example.com:team/shop`.
    pub fn of_remote(url: &str) -> Option<Self> {
        let address = url.split_once("://").map_or(url, |(_, rest)| rest).split('/').next()?;
        let host = address.rsplit('@').next()?.split(':').next()?.to_lowercase();
        host.split(['.', '-']).find_map(|word| match word {
            "github" | "ghe" => Some(Self::GitHub),
            "gitlab" => Some(Self::GitLab),
            _ => None,
        })
    }

    /// Only GitLab has sections.
    fn of_text(text: &str) -> Self {
        if text.lines().any(|line| rules::heading(line.trim()).is_some()) {
            Self::GitLab
        } else {
            Self::GitHub
        }
    }

    /// From the top of the work tree. The first that exists counts.
    fn places(self) -> [&'static str; 3] {
        match self {
            Self::GitHub => [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"],
            Self::GitLab => ["CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"],
        }
    }
}

impl CodeOwners {
    /// `read` gives a file by its path from the top of the work tree. If the forge is not known, the
    /// repository's files tell it.
    pub fn find<E>(
        known: Option<Dialect>,
        prefix: &str,
        read: impl Fn(&str) -> Result<Option<String>, E>,
    ) -> Result<Option<Self>, E> {
        let dialects = match known {
            Some(dialect) => vec![dialect],
            None if read(".gitlab-ci.yml")?.is_some() => vec![Dialect::GitLab, Dialect::GitHub],
            None => vec![Dialect::GitHub, Dialect::GitLab],
        };
        for dialect in dialects {
            for place in dialect.places() {
                let Some(text) = read(place)? else { continue };
                let is_guess = known.is_none()
                    && dialect == Dialect::GitHub
                    && Dialect::GitLab.places().contains(&place);
                return Ok(Some(Self {
                    text,
                    prefix: prefix.to_owned(),
                    dialect: (!is_guess).then_some(dialect),
                }));
            }
        }
        Ok(None)
    }
}

/// The owners of the changed files, and of the repository's other files that the change reaches.
pub fn owners(code_owners: &CodeOwners, repo: &str, files: &[ChangedFile], impact: &Impact) -> Vec<Owner> {
    let changed: BTreeSet<_> =
        files.iter().flat_map(|it| it.previous_path.iter().chain([&it.path])).map(String::as_str).collect();
    let mut hit: BTreeMap<_, BTreeSet<_>> = changed.iter().map(|&path| (path, BTreeSet::new())).collect();
    let nodes = impact.changed.iter().map(|it| &it.node).chain(impact.impacted.iter().map(|it| &it.node));
    for Node { file, services, .. } in nodes.filter(|node| !node.test && node.repo.as_deref() == Some(repo)) {
        if let Some(file) = file {
            hit.entry(file).or_default().extend(services);
        }
    }
    let dialect = code_owners.dialect.unwrap_or_else(|| Dialect::of_text(&code_owners.text));
    let (rules, mut owners) = (Rules::parse(&code_owners.text, dialect), BTreeMap::new());
    for (path, services) in hit {
        for name in rules.owners(&format!("{}{path}", code_owners.prefix)) {
            let (changed_files, reached, hosts): &mut (Vec<_>, Vec<_>, BTreeSet<_>) =
                owners.entry(name).or_default();
            if changed.contains(path) { changed_files } else { reached }.push(path.to_owned());
            hosts.extend(services.iter().map(ToString::to_string));
        }
    }
    let owners = owners.into_iter().map(|(name, (changed, reached, services))| Owner {
        name: name.to_owned(),
        changed,
        reached,
        services: services.into_iter().collect(),
    });
    let mut owners: Vec<_> = owners.collect();
    owners.sort_by_key(|it| std::cmp::Reverse((it.changed.len(), it.reached.len())));
    owners
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(text: &str, path: &str) -> String {
        Vec::from_iter(Rules::parse(text, Dialect::of_text(text)).owners(path)).join(" ")
    }

    #[test]
    fn the_last_pattern_that_matches_decides() {
        let text = "* @all\n*.go @go # not @this\n/api/ @api a@b.c\ndocs/* @docs\nlogs @ops\n/api/open\n/my\\ app/\\[id\\].ts @web";
        let expected = [
            ("a.txt", "@all"),
            ("x/a.go", "@go"),
            ("api/v1/a.go", "@api a@b.c"),
            ("x/api/a.txt", "@all"),
            ("docs/a.md", "@docs"),
            ("docs/deep/a.md", "@all"),
            ("x/logs/deep/a", "@ops"),
            ("api/open/a.go", ""),
            ("my app/[id].ts", "@web"),
        ];
        expected.into_iter().for_each(|(path, names)| assert_eq!(owners(text, path), names, "{path}"));
    }

    #[test]
    fn each_section_has_its_say() {
        let text = "* @all\n^[Data][2] @data\n*.sql\nold.sql @ann\n!tmp.sql\n";
        assert_eq!(
            ["a.sql", "old.sql", "tmp.sql"].map(|path| owners(text, path)),
            ["@all @data", "@all @ann", "@all"]
        );
    }
}
