//! Edits that leave what a function does as it was: a local's new name, and a log call's new words.
//!
//! ```text
//! total = price * count                     amount = price * count
//! log.info("total is %s", total)            log.debug("charging %s", amount)
//! ```
//!
//! Invariant: when in doubt, an edit is not cosmetic. A name is a local's only if the file's lowered code
//! says so, which rules out keys, fields and keywords that are spelled like it.

use blastline_lang::tokens::{Marks, Token, is_word_letter};
use blastline_model::code::{BindingKind, Code, Expr};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::outline::Definition;

/// What a logger's methods are called, in lower case, with any leading `log` and trailing `f` taken off.
const LEVELS: [&str; 20] = [
    "",
    "critical",
    "debug",
    "debugcontext",
    "debugw",
    "error",
    "errorw",
    "exception",
    "fine",
    "info",
    "infocontext",
    "information",
    "infow",
    "print",
    "println",
    "severe",
    "trace",
    "verbose",
    "warn",
    "warning",
];
/// A logger's name has one of these words in it.
const LOGGERS: [&str; 9] =
    ["console", "glog", "klog", "log", "logger", "logging", "logrus", "slog", "tracing"];

/// How one version of a file uses names.
#[derive(Debug, Clone, Default)]
pub struct Names {
    /// How often each is declared as a local.
    locals: FxHashMap<SmolStr, usize>,
    /// Every use of a name that is no local's, with its line.
    others: Vec<(u32, SmolStr)>,
}

impl Names {
    pub fn of(code: &Code) -> Self {
        let mut names = Self::default();
        for binding in code.bindings.iter().filter(|it| !matches!(it.kind, BindingKind::Update(_))) {
            *names.locals.entry(code.text(binding.name).into()).or_default() += 1;
        }
        for expression in &code.expressions {
            if let Expr::Name(name) | Expr::Member { name, .. } | Expr::Entry { key: name, .. } =
                expression.form
            {
                names.others.push((expression.at.line, code.text(name).into()));
            }
        }
        names
    }

    fn declared(&self, name: &str) -> usize {
        self.locals.get(name).copied().unwrap_or(0)
    }

    fn other_uses(&self, name: &str, definition: &Definition<'_>) -> usize {
        let lines = definition.node.first_line..=definition.node.last_line;
        self.others.iter().filter(|(line, it)| it == name && lines.contains(line)).count()
    }
}

pub(super) fn is_cosmetic(old: &Definition<'_>, new: &Definition<'_>, [was, is]: &[Names; 2]) -> bool {
    let mut usable: FxHashSet<_> = old.own.iter().map(|it| it.text.as_str()).collect();
    usable.extend(is.locals.keys().map(SmolStr::as_str));
    let (before, after) = (without_wording(&old.own, &usable), without_wording(&new.own, &usable));
    if !new.node.kind.is_callable() || before.len() != after.len() {
        return false;
    }
    let mut renamed = FxHashMap::default();
    for (from, to) in before.iter().zip(&after).filter(|(from, to)| from != to) {
        // A string with fields may hold a local's name.
        let (from_parts, to_parts) = (parts(&from.text), parts(&to.text));
        let is_alike = from.layout == to.layout
            && !from.marks.contains(Marks::DECORATION)
            && from_parts.len() == to_parts.len()
            && (from_parts.len() == 1 || interpolates(from));
        let mut pairs = from_parts.into_iter().zip(to_parts).filter(|(from, to)| from != to);
        if !is_alike || !pairs.all(|(from, to)| *renamed.entry(from).or_insert(to) == to) {
            return false;
        }
    }
    let count = |definition: &Definition<'_>, name: &str| {
        definition.tokens().iter().filter(|it| it.text == name).count()
    };
    let is_local_renamed = |(&from, &to): (&&str, &&str)| {
        let (kept, taken) = (is.other_uses(from, new), was.other_uses(to, old));
        was.declared(from) > is.declared(from)
            && is.declared(to) > was.declared(to)
            && (was.other_uses(from, old), is.other_uses(to, new)) == (kept, taken)
            && count(new, from) <= kept
            && count(old, to) <= taken
    };
    renamed.values().collect::<FxHashSet<_>>().len() == renamed.len() && renamed.iter().all(is_local_renamed)
}

/// Its words, and the runs of signs between them.
fn parts(text: &str) -> Vec<&str> {
    let letters: Vec<_> = text.char_indices().collect();
    let runs = letters.chunk_by(|left, right| is_word_letter(left.1) == is_word_letter(right.1));
    runs.map(|run| &text[run[0].0..run[run.len() - 1].0 + run[run.len() - 1].1.len_utf8()]).collect()
}

pub(super) fn is_string(token: &Token) -> bool {
    token.text.find(['"', '`', '\'']).is_some_and(|at| at <= 3) && token.text.len() > 1
}

fn interpolates(token: &Token) -> bool {
    is_string(token)
        && token.names().count() > 1
        && (!token.text.starts_with('"') || token.text.contains('$'))
}

/// The tokens, less each log call's level, words and plain names. Whatever its arguments compute is kept.
fn without_wording(tokens: &[&Token], usable: &FxHashSet<&str>) -> Vec<Token> {
    let (mut kept, mut depth) = (Vec::<Token>::new(), 0);
    for (at, &token) in tokens.iter().enumerate() {
        if depth == 0 {
            if let Some(level) = log_level_before(tokens, at) {
                kept.truncate(kept.len().saturating_sub(at - level));
                depth = 1;
            }
            kept.push(token.clone());
            continue;
        }
        depth += i32::from(token.opens()) - i32::from(token.closes());
        let is_beside =
            |other: usize, signs: &[&str]| tokens.get(other).is_some_and(|it| signs.contains(&&*it.text));
        let stands_alone = depth == 1 && is_beside(at - 1, &["(", ",", "+"]);
        // With `%`, words that do not suit their values raise an error.
        let formats = is_beside(at + 1, &["%"]);
        if is_string(token) && stands_alone {
            kept.extend(fields(token, formats, usable).into_iter().map(|it| Token::new(it, 0, token.line)));
        } else if !(depth == 1 && matches!(&*token.text, "," | "+")
            || stands_alone && is_beside(at + 1, &[",", ")", "+"]) && usable.contains(&*token.text))
        {
            kept.push(Token { layout: if depth == 0 { token.layout } else { 0 }, ..token.clone() });
        }
    }
    kept
}

/// What a message computes, as opposed to what it says.
fn fields<'t>(string: &'t Token, formats: bool, usable: &FxHashSet<&str>) -> Vec<&'t str> {
    let text = string.text.as_str();
    let verbs = text.match_indices('%').filter(|_| formats).filter_map(|(at, _)| text.get(at..at + 2));
    let inner =
        text.split('{').skip(1).filter(|_| interpolates(string)).map(|it| it.split('}').next().unwrap_or(it));
    verbs.chain(inner.filter(|it| !usable.contains(it))).collect()
}

/// Where the level's name is, if the token at `open` starts a log call's arguments.
pub(super) fn log_level_before(tokens: &[&Token], open: usize) -> Option<usize> {
    let text = |back: usize| open.checked_sub(back).map_or("", |at| tokens[at].text.as_str());
    let is_level = |name: &str| {
        let name = name.to_ascii_lowercase();
        let name = name.strip_prefix("log").unwrap_or(&name);
        LEVELS.contains(&name) || name.strip_suffix('f').is_some_and(|it| LEVELS.contains(&it))
    };
    let is_logger = |name: &str| {
        let last = name.rfind(|it: char| it.is_uppercase()).filter(|_| name.contains(char::is_lowercase));
        let last = name[last.unwrap_or(0)..].rsplit('_').next().unwrap_or_default();
        LOGGERS.contains(&last.to_ascii_lowercase().as_str())
    };
    if text(0) != "(" {
        None
    } else if text(1) == "!" {
        ["trace", "debug", "info", "warn", "error"].contains(&text(2)).then(|| open - 2)
    } else {
        (matches!(text(2), "." | "?.") && is_level(text(1)) && is_logger(text(3))).then(|| open - 1)
    }
}
