//! What each edit wrote and erased, and so how much it can have changed what the code does.

use std::hash::BuildHasher;

use blastline_lang::tokens::{Marks, Token, is_word_letter};
use blastline_model::named_enum;
use blastline_model::report::Change;
use blastline_model::stored::StoredNode;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::outline::{self, Definition};
use super::{Version, Versions, cosmetic, edits};
use crate::differences::differences;

/// A string that starts so is a query, though it has spaces as a sentence does.
const QUERY_VERBS: [&str; 12] = [
    "alter", "create", "delete", "from", "insert", "join", "mutation", "query", "select", "update", "where",
    "with",
];

named_enum! {
    /// What sort of edit it is, from the most harmless to the least.
    pub enum Manner as "manner of edit" {
        /// It renames locals, or rewords log calls.
        Cosmetic = (0, "cosmetic"),
        /// It changes the words of strings that read as sentences.
        Wording = (1, "wording"),
        /// It gives a definition another name, or follows one that got another.
        Renaming = (2, "renaming"),
        /// It adds, removes or changes log calls.
        Logging = (3, "logging"),
        /// It changes numbers or other strings.
        Values = (4, "values"),
        Logic = (5, "logic"),
    }
}

#[derive(Debug, Clone)]
pub struct Detail {
    pub change: Change,
    pub manner: Manner,
    pub before: Option<Part>,
    pub after: Option<Part>,
    /// The names and keywords that the definition has more of than it had.
    pub new_words: FxHashSet<SmolStr>,
    /// A digest of the tokens that it gained, less one of those that it lost. Its undoing has the opposite.
    pub balance: i64,
}

/// A definition on one side of an edit.
#[derive(Debug, Clone)]
pub struct Part {
    /// Its file's place among those compared.
    pub file: usize,
    pub node: StoredNode,
    /// The lines with tokens that the other side lacks.
    pub lines: Vec<u32>,
}

/// One for each of [`edits`] that is not inert.
pub fn details(files: &[Versions]) -> Vec<Detail> {
    let side = |pick: fn(&Versions) -> &Option<Version>| -> FxHashMap<_, _> {
        let versions = files.iter().enumerate().filter_map(|(at, it)| Some((at, pick(it).as_ref()?)));
        let definitions = versions.flat_map(|(at, version)| outline::definitions(at, version));
        definitions.map(|it| (it.node.id.clone(), it)).collect()
    };
    let (before, after) = (side(|it| &it.before), side(|it| &it.after));
    let edits = edits(files);
    let paired = edits.iter().filter(|edit| !edit.is_inert).map(|edit| {
        (
            edit,
            edit.before.as_ref().and_then(|id| before.get(id)),
            edit.after.as_ref().and_then(|id| after.get(id)),
        )
    });
    let renamed = paired.clone().filter_map(|(_, old, new)| Some((&*old?.node.name, &*new?.node.name)));
    let renamed: FxHashSet<_> = renamed.filter(|(old, new)| old != new).collect();

    let details = paired.map(|(edit, old, new)| {
        let [was, is] = [old, new].map(|side| side.map_or(&[][..], |it| &it.own[..]));
        let found = differences(&texts(was), &texts(is));
        let erased: Vec<_> = found.iter().flat_map(|it| &was[it.old.clone()]).copied().collect();
        let written: Vec<_> = found.iter().flat_map(|it| &is[it.new.clone()]).copied().collect();
        Detail {
            change: edit.change,
            manner: match old.zip(new) {
                _ if edit.is_cosmetic => Manner::Cosmetic,
                Some(_) if !found.is_empty() => manner(was, is, &renamed),
                _ => Manner::Logic,
            },
            before: old.map(|it| part(it, &erased)),
            after: new.map(|it| part(it, &written)),
            new_words: new_words(&erased, &written),
            balance: digest(&written).wrapping_sub(digest(&erased)),
        }
    });
    details.collect()
}

fn texts<'a>(tokens: &[&'a Token]) -> Vec<&'a str> {
    tokens.iter().map(|it| it.text.as_str()).collect()
}

fn digest(tokens: &[&Token]) -> i64 {
    tokens.iter().map(|it| FxBuildHasher.hash_one(&it.text) as i64).fold(0, i64::wrapping_add)
}

fn part(definition: &Definition<'_>, tokens: &[&Token]) -> Part {
    let mut lines: Vec<_> = tokens.iter().map(|it| it.line).collect();
    lines.dedup();
    Part { file: definition.file, node: definition.node.clone(), lines }
}

fn new_words(erased: &[&Token], written: &[&Token]) -> FxHashSet<SmolStr> {
    let mut gained = FxHashMap::<_, i32>::default();
    for (tokens, by) in [(erased, -1), (written, 1)] {
        let words = tokens.iter().filter(|it| it.text.chars().all(is_word_letter));
        words.for_each(|it| *gained.entry(&it.text).or_default() += by);
    }
    gained.into_iter().filter(|&(_, by)| by > 0).map(|(word, _)| word.clone()).collect()
}

fn manner(was: &[&Token], is: &[&Token], renamed: &FxHashSet<(&str, &str)>) -> Manner {
    let (was_quiet, is_quiet) = (without_logging(was), without_logging(is));
    if was_quiet.len() != is_quiet.len() {
        return Manner::Logic;
    }
    let swaps = was_quiet.iter().zip(&is_quiet).filter(|(old, new)| old != new).map(|(old, new)| {
        match (old.text.as_str(), new.text.as_str()) {
            _ if old.layout != new.layout => Manner::Logic,
            names if renamed.contains(&names) => Manner::Renaming,
            _ if is_sentence(old) && is_sentence(new) && fields(&old.text) == fields(&new.text) => {
                Manner::Wording
            }
            _ if is_literal(old) && is_literal(new) => Manner::Values,
            _ => Manner::Logic,
        }
    });
    let logs_otherwise = (was.len() != is.len()).then_some(Manner::Logging);
    swaps.chain(logs_otherwise).max().unwrap_or(Manner::Logging)
}

/// The tokens, less each call such as `log.info(..)`, with the sign that ends its statement.
fn without_logging<'a>(tokens: &[&'a Token]) -> Vec<&'a Token> {
    let (mut kept, mut depth, mut has_just_ended) = (Vec::<&Token>::new(), 0, false);
    for (at, &token) in tokens.iter().enumerate() {
        if depth > 0 {
            depth += i32::from(token.opens()) - i32::from(token.closes());
            has_just_ended = depth == 0;
        } else if cosmetic::log_level_before(tokens, at).is_some() {
            // The logger's own name, and what leads to it, as in `self.log`.
            let is_callee = |it: &&&Token| {
                it.line == token.line
                    && (it.marks.contains(Marks::NAME) || matches!(&*it.text, "." | "?." | "!" | "::"))
            };
            kept.truncate(kept.len() - kept.iter().rev().take_while(is_callee).count());
            depth = 1;
        } else if !(std::mem::take(&mut has_just_ended) && token.text == ";") {
            kept.push(token);
        }
    }
    kept
}

fn is_literal(token: &Token) -> bool {
    cosmetic::is_string(token) || token.text.starts_with(|it: char| it.is_ascii_digit())
}

/// Whether it is a string of several plain words.
fn is_sentence(token: &Token) -> bool {
    let inside = token.text.split_once(['"', '`', '\'']).map_or("", |(_, rest)| rest);
    let words =
        inside.split_whitespace().map(|word| word.trim_matches(|it: char| "\"'`.,:;!?()".contains(it)));
    let words: Vec<_> =
        words.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).collect();
    let is_query =
        || QUERY_VERBS.contains(&words[0].to_ascii_lowercase().as_str()) || inside.contains(['=', '<', '*']);
    cosmetic::is_string(token) && inside.contains(' ') && !words.is_empty() && !is_query()
}

/// What a string leaves to be filled in, as by `{name}` or `%s`.
fn fields(text: &str) -> Vec<&str> {
    let verbs = text.match_indices('%').filter_map(|(at, _)| text.get(at..at + 2));
    verbs.chain(text.split('{').skip(1).map(|it| it.split('}').next().unwrap_or(it))).collect()
}
