//! URLs that are handed to a library which no model describes. Each is a gap, as it may be a request.

use blastline_model::code::Expr;
use blastline_model::graph::GapCause;
use blastline_model::secrets;
use blastline_resolve::program::At;
use blastline_resolve::value::Value;

use super::reading::{calls_in, has_any_word};
use crate::flow::{HOLE, Spelling};
use crate::format::Model;
use crate::matcher::calls::Call;
use crate::matcher::{Matcher, paths};

/// A name with one of these in it may hold a URL, or the start of one.
const URL_WORDS: &[&str] = &["url", "uri", "host", "endpoint", "addr"];

fn may_hold_url(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    URL_WORDS.iter().any(|word| name.contains(word))
}

/// Whether a URL may lead to a service of the same system. One with a public host does not.
fn may_be_internal(url: &Spelling<'_>) -> bool {
    let is_url = url.text.starts_with("http://")
        || url.text.starts_with("https://")
        || url.text.starts_with(HOLE) && url.hints.iter().any(|it| may_hold_url(it));
    let Some(address) = paths::address(&url.text).filter(|it| is_url && it.path != "/") else { return false };
    url.text.trim_start_matches(HOLE).contains('/')
        && address.host.is_none_or(|host| !host.contains('.') || secrets::is_in_cluster(&host))
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn unknown_clients(&mut self, file: u32, model: &'a Model, words: &[String]) {
        let program = self.program;
        if words.is_empty() || program.source(file).code.is_test {
            return;
        }
        for call in calls_in(program, file) {
            let Some(name) = program.name_of(call.callee) else { continue };
            let given: Vec<_> = call.arguments(program).take(2).filter(|it| self.may_be_url(it.at)).collect();
            if given.is_empty() || !has_any_word(name, words) || !self.calls_unknown_library(&call) {
                continue;
            }
            if self.texts_at(&given, None).iter().any(may_be_internal) && !self.is_test(call.point.at) {
                self.note(model, model.line_of("conventions"), call.callee);
                let reason = format!("a URL is handed to `{name}`, a client that no model describes");
                self.wiring.gaps.push((call.point.at, GapCause::Request, reason));
            }
        }
    }

    /// A cheap test that most arguments fail.
    fn may_be_url(&self, at: At) -> bool {
        match self.program.form(at) {
            Expr::Text(text) => self.program.code(at.file).text(text).starts_with("http"),
            Expr::Concat(_) | Expr::Call { .. } => true,
            _ => self.program.name_of(at).is_some_and(may_hold_url),
        }
    }

    fn calls_unknown_library(&mut self, call: &Call) -> bool {
        let is_outside = matches!(self.tracer.evaluator.value(call.callee), Value::Outside(_));
        // A request may be built by a call that a model knows, and then sent by one that it does not.
        let links: Vec<_> = call.earlier(self.program).chain([call.clone()]).collect();
        is_outside && links.iter().all(|link| self.matches(link).is_empty())
    }
}
