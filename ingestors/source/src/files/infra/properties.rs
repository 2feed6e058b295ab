//! `.properties` files.

use blastline_model::graph::Extent;

/// One assignment, whose lines may be continued with `\`.
pub(super) struct Property {
    pub key: String,
    pub value: String,
    pub extent: Extent,
}

/// The properties of each of the file's documents, which a line `#---` separates.
pub(super) fn parse(text: &str) -> Vec<Vec<Property>> {
    let (mut documents, mut properties) = (Vec::new(), Vec::new());
    let mut lines = (1..).zip(text.lines().map(str::trim_start));
    while let Some((first_line, start)) = lines.next() {
        if matches!(start.trim_end(), "#---" | "!---") {
            documents.push(std::mem::take(&mut properties));
        }
        if start.starts_with(['#', '!']) {
            continue;
        }
        let (mut whole, mut last_line, mut line) = (start.to_owned(), first_line, start);
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            whole.pop();
            let Some(next) = lines.next() else { break };
            (last_line, line) = next;
            whole.push_str(line);
        }
        if let Some((key, value)) = split(&whole) {
            let (key, value) = (key.replace('\\', ""), value.replace('\\', ""));
            properties.push(Property { key, value, extent: Extent::lines(first_line, last_line) });
        }
    }
    documents.push(properties);
    documents
}

/// A space may stand for `=`, but a stray line of prose or of base64 is no property.
fn split(line: &str) -> Option<(&str, &str)> {
    let (end, _) = line.match_indices(['=', ':', ' ', '\t']).find(|&(at, _)| !line[..at].ends_with('\\'))?;
    let (key, rest) = (&line[..end], line[end..].trim_start());
    let value = rest.strip_prefix(['=', ':']).or(key.contains('.').then_some(rest))?.trim();
    let is_encoded = value.trim_matches('=').is_empty() && !key.contains(['.', '_', '-']);
    (!key.is_empty() && !is_encoded).then_some((key, value))
}
