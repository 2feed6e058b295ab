//! What an edit of an API's description breaks for the clients that were built from it.

mod graphql;
mod openapi;

use blastline_lang::contracts::Break;

use super::document::{self, Value};

/// A change with more breaks in one file is shown by the first of them.
const MAX_BREAKS: usize = 200;

/// A line of one side.
#[derive(Clone, Copy)]
enum Place {
    Base(u32),
    Head(u32),
}

/// Each with the name of what breaks, and why.
type Problems = Vec<(String, String, Place)>;

/// A changed file. The text of a side that lacks it is empty.
pub struct Description {
    /// The base's, if it has the file.
    pub path: String,
    /// As its facts name it.
    pub language: String,
    pub texts: [String; 2],
}

/// Whether files of this language describe an API.
pub fn describes_api(language: &str) -> bool {
    matches!(language, "openapi" | "graphql")
}

/// No break names its declaration, which only the graph knows.
pub fn breaks(files: &[Description]) -> Vec<Break> {
    let of = |language: &'static str| files.iter().enumerate().filter(move |(_, it)| it.language == language);
    let [before, after] =
        [0, 1].map(|side| Vec::from_iter(of("graphql").map(|(at, it)| (at, it.texts[side].as_str()))));
    let mut found = graphql::compare(&before, &after);
    found.truncate(MAX_BREAKS);
    for (at, file) in of("openapi") {
        let ([Some(before), Some(after)], mut problems) =
            (file.texts.each_ref().map(|it| parsed(it)), Vec::new())
        else {
            continue;
        };
        openapi::compare(&before, &after, &mut problems);
        found.extend(
            problems.into_iter().take(MAX_BREAKS).map(|(name, reason, place)| (at, name, reason, place)),
        );
    }
    let described = found.into_iter().map(|(at, name, reason, place)| {
        let (Place::Base(line) | Place::Head(line)) = place;
        let (file, in_base) = (files[at].path.clone(), matches!(place, Place::Base(_)));
        Break { declaration: "".into(), name, reason, removes_rpc: false, file, line, in_base }
    });
    described.collect()
}

fn parsed(text: &str) -> Option<Value> {
    let mut problems = Vec::new();
    let root = match text.trim_start().starts_with('{') {
        true => Some(document::json(text, &mut problems)),
        false => document::yaml(text, &mut problems).into_iter().next(),
    };
    root.filter(|it| problems.is_empty() && it["paths"].exists())
}
