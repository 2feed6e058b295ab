//! Works out which folder of the repository an index was made in.

use std::collections::BTreeMap;

use blastline_model::paths;
use rustc_hash::FxHashMap;

use crate::Error;

/// The folder under which most of `documents` exist among `files`. A tie goes to the folder that
/// `project_root` (a path on the indexer's machine) ends with, then to `beside`, then to the root.
pub(crate) fn infer<'a>(
    documents: &[String],
    files: impl Iterator<Item = &'a str>,
    project_root: &str,
    beside: Option<&str>,
) -> Result<String, Error> {
    let mut by_name: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    files.for_each(|file| by_name.entry(paths::file_name(file)).or_default().push(file));

    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    for document in documents.iter().filter_map(|document| paths::join("", document)) {
        for file in by_name.get(paths::file_name(&document)).into_iter().flatten() {
            if let Some(folder) = file.strip_suffix(&document).filter(|it| it.is_empty() || it.ends_with('/'))
            {
                *votes.entry(folder.trim_end_matches('/')).or_default() += 1;
            }
        }
    }
    let Some(&most) = votes.values().max() else {
        return Err(Error::OtherTree(documents.first().cloned().unwrap_or_default()));
    };
    let tied: Vec<&str> =
        votes.into_iter().filter(|&(_, count)| count == most).map(|(folder, _)| folder).collect();

    let project_root = url::Url::parse(project_root).ok().and_then(|url| url.to_file_path().ok());
    let named = tied
        .iter()
        .filter(|it| !it.is_empty() && project_root.as_ref().is_some_and(|root| root.ends_with(it)));
    let chosen = named
        .max_by_key(|folder| folder.len())
        .or_else(|| tied.iter().find(|&&folder| Some(folder) == beside))
        .or_else(|| tied.first().filter(|first| first.is_empty() || tied.len() == 1));
    chosen
        .map(|&folder| folder.to_owned())
        .ok_or_else(|| Error::WhichFolder(tied[0].to_owned(), tied[1].to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_fit_wins_and_a_tie_needs_a_hint() {
        let files = ["web/src/a.ts", "web/src/b.ts", "my admin/src/a.ts", "websrc/a.ts"];
        let folder = |documents: &[&str], root, beside| {
            let documents: Vec<_> = documents.iter().map(|&it| it.to_owned()).collect();
            infer(&documents, files.into_iter(), root, beside).unwrap_or_else(|error| error.to_string())
        };
        assert_eq!(folder(&["src/a.ts", "./src/b.ts"], "file:///work", None), "web");
        assert_eq!(folder(&["web/src/a.ts"], "", None), "");
        assert_eq!(folder(&["src/a.ts"], "file:///ci/repo/my%20admin/", Some("web")), "my admin");
        assert_eq!(folder(&["src/a.ts"], "file:///work", Some("web")), "web");
        assert!(folder(&["src/a.ts"], "file:///work", None).contains("`my admin` and `web`"));
        assert!(folder(&["c.ts"], "", None).contains("none of its files"));
    }
}
