//! Dockerfiles: the images that they start from, and the variables that they set.

use std::sync::LazyLock;

use blastline_model::graph::Extent;
use blastline_model::{FileFacts, paths};
use regex::Regex;

use super::settings;

pub(in crate::files) fn read(text: &str, facts: &mut FileFacts) {
    static ASSIGNMENT: LazyLock<Regex> = pattern!(r#"([A-Za-z_][\w.]*)=("[^"]*"|'[^']*'|\S*)"#);

    let out = &mut facts.declarations;
    out.builds_image = true;
    // Each variable with its line, in the stage that makes the image and those that it starts from.
    let (mut variables, mut stage) = (Vec::new(), "");
    let (mut instruction, mut is_continued) = (String::new(), false);
    // The quote of a value that runs on to the next line.
    let mut open_quote = None::<char>;
    for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|it| !it.1.starts_with('#')) {
        let mut rest = line.trim_end_matches('\\');
        let is_first = !std::mem::replace(&mut is_continued, line.ends_with('\\'));
        if is_first {
            let (word, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            (instruction, rest, open_quote) = (word.to_ascii_uppercase(), arguments.trim(), None);
        }
        match (instruction.as_str(), rest.split_once(char::is_whitespace)) {
            ("FROM", _) if is_first => {
                let mut words = rest.split_whitespace().filter(|it| !it.starts_with("--"));
                let image = words.next().unwrap_or_default();
                if image != stage {
                    variables.clear();
                    out.base_images.push(image.to_owned());
                }
                stage = words.nth(1).unwrap_or_default();
            }
            ("ENV", Some((name, value))) if is_first && !name.contains('=') => {
                variables.push((name, value, number));
                // Any further lines are part of its value.
                instruction.clear();
            }
            ("ENV", _) => {
                let after_value = open_quote.map_or(Some(rest), |quote| Some(rest.split_once(quote)?.1));
                let Some(rest) = after_value else { continue };
                open_quote = None;
                for [name, value] in ASSIGNMENT.captures_iter(rest).map(|it| it.extract::<2>().1) {
                    variables.push((name, value, number));
                    open_quote = ['"', '\'']
                        .into_iter()
                        .find(|&it| value.strip_prefix(it).is_some_and(|rest| !rest.ends_with(it)));
                    if open_quote.is_some() {
                        break;
                    }
                }
            }
            _ => {}
        }
    }
    // A variant such as `Dockerfile.dev` is not what the code runs with.
    for (name, value, line) in variables.into_iter().filter(|_| paths::extension(&facts.path).is_empty()) {
        let key = settings::add_key(
            out,
            None,
            name,
            Some(value.trim_matches(['"', '\''])),
            Extent::lines(line, line),
        );
        out.resource(key).setting.get_or_insert_default().is_ambient = true;
    }
}
