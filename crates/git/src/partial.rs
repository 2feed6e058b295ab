//! Partial clones, which fetch a blob when it is first read.

use std::collections::BTreeSet;

use crate::{Git, Result, fields, text};

impl Git {
    /// Brings the blobs that a partial clone lacks in one request. Git would make one for each.
    pub fn fetch_missing(&self, ids: &[&str]) -> Result<()> {
        let is_id = |id: &&str| id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut missing: BTreeSet<_> = ids.iter().copied().filter(is_id).collect();
        if missing.len() < 2 {
            return Ok(());
        }
        let Some(remote) = self.promisor() else { return Ok(()) };
        let lines = |ids: &BTreeSet<&str>| ids.iter().flat_map(|&id| [id, "\n"]).collect::<String>();
        // `--missing` keeps the question itself from fetching.
        let question = "rev-list --objects --no-object-names --missing=allow-any --ignore-missing --stdin";
        let present = text(&self.feed(question.split(' '), lines(&missing).as_bytes())?);
        present.lines().for_each(|id| _ = missing.remove(id.trim()));
        if !missing.is_empty() {
            let fetch = "-c fetch.negotiationAlgorithm=noop -c maintenance.auto=false fetch --quiet --no-tags \
                         --no-write-fetch-head --no-recurse-submodules --filter=blob:none --stdin --end-of-options";
            // If this fails, reading a blob tries the other remotes, and tells why it cannot be had.
            self.output(fetch.split_whitespace().chain([remote]), lines(&missing).as_bytes())?;
        }
        Ok(())
    }

    /// The remote that has promised what the clone lacks.
    pub(crate) fn promisor(&self) -> Option<&str> {
        self.promisor.get_or_init(|| self.find_promisor()).as_deref()
    }

    fn find_promisor(&self) -> Option<String> {
        let question = ["config", "-z", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$"];
        let settings = self.output(question, &[]).ok()?.stdout;
        fields(&settings)
            .find_map(|it| Some(it.strip_prefix("remote.")?.strip_suffix(".promisor\ntrue")?.to_owned()))
    }
}
