//! HTTP clients that are generated from an API's description.
//!
//! Each generator has a runtime of its own, through which a URL cannot be followed. But all write one
//! function for each operation, which spells out its method and its path:
//!
//! ```text
//! getPet(id) { const localVarPath = `/pets/{id}`; .. { method: 'GET' } .. }      GET /pets/{}
//! ```

use std::collections::BTreeMap;

use blastline_model::code::{Expr, Role};
use blastline_model::names::squeezed;
use blastline_model::{EdgeKind, Key, Need};
use blastline_resolve::program::{At, Program};
use blastline_resolve::value::Value;

use super::reading::{literals, mentions};
use crate::flow::HOLE;
use crate::format::Model;
use crate::matcher::calls::Call;
use crate::matcher::documents::operations_by_id;
use crate::matcher::paths::VERBS;
use crate::matcher::{Matcher, paths};

/// What generators append to an operation's name, squeezed.
const VARIANTS: [&str; 5] = ["", "async", "withhttpinfo", "withresponse", "raw"];

#[derive(Default)]
struct Operation {
    mark: Option<At>,
    /// What is appended to a marked variable, where the path is built piece by piece.
    appended: String,
    path: Option<String>,
    /// With how sure it is: a string says more than a constant, and that more than a method's name.
    method: Option<(u8, &'static str)>,
}

fn verb(name: &str) -> Option<&'static str> {
    VERBS.iter().copied().find(|it| it.eq_ignore_ascii_case(name.strip_prefix("Method").unwrap_or(name)))
}

fn operations(program: &Program<'_>, file: u32, marks: &[String]) -> Vec<Operation> {
    let mut found = BTreeMap::<_, Operation>::new();
    let is_mark = |at: At| program.name_of(at).is_some_and(|name| marks.iter().any(|it| it == name));
    for (at, expression) in program.source(file).expressions(file).filter(|it| it.1.within.is_some()) {
        let operation = found.entry(expression.within).or_default();
        operation.mark = operation.mark.or(is_mark(at).then_some(at));
        let Expr::Member { object, .. } = expression.form else { continue };
        let name = program.name_of(at).unwrap_or_default();
        let sureness = u8::from(name.starts_with(char::is_uppercase));
        operation.method = operation.method.max(verb(name).map(|it| (sureness, it)));
        if let (Role::Callee(call), true) = (expression.role, is_mark(at.to(object)) && name == "Append") {
            let piece = Call::at(program, at.to(call).into()).and_then(|it| it.arguments(program).next());
            match piece.map(|it| program.form(it.at)) {
                Some(Expr::Text(text)) => operation.appended.push_str(program.code(file).text(text)),
                _ => operation.appended.push(HOLE),
            }
        }
    }
    for (at, text) in literals(program, file) {
        let Some(operation) = found.get_mut(&program.expression(at).within) else { continue };
        operation.method = operation.method.max(verb(&text).map(|it| (2, it)));
        if operation.path.is_none() && text.trim_start_matches(HOLE).starts_with('/') {
            operation.path = Some(text);
        }
    }
    found.into_values().collect()
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn generated_operations(&mut self, file: u32, model: &'a Model, marks: &[String]) {
        let program = self.program;
        if marks.is_empty() || !program.code(file).texts.iter().any(|text| marks.iter().any(|it| it == text))
        {
            return;
        }
        for Operation { mark, appended, path, method } in operations(program, file, marks) {
            let path = Some(appended).filter(|it| !it.is_empty()).or(path).unwrap_or_default();
            let address = paths::address(&format!("/{}", path.trim_start_matches([HOLE, '/'])));
            let (Some(mark), Some(address), Some((_, method)), false) =
                (mark, address, method, path.is_empty())
            else {
                continue;
            };
            self.note(model, model.line_of("conventions"), mark);
            self.remote.generated.push(file);
            let key = Key::Http { method: method.to_owned(), path: address.path };
            let need = Need { hints: vec!["base".to_owned()], ..Need::from(key) };
            self.leave(mark, EdgeKind::Requests, need);
        }
    }

    /// A client that the build generates is not in the repository, but its methods are named after the
    /// operations of a document that is.
    pub(super) fn generated_at_build_time(&mut self) {
        let (program, routes) = (self.program, operations_by_id(self.program));
        let routes_of = |name: &str| {
            let name = squeezed(name);
            VARIANTS.iter().find_map(|suffix| routes.get(name.strip_suffix(suffix)?))
        };
        for at in if routes.is_empty() { Vec::new() } else { mentions(program, |it| routes_of(it).is_some()) }
        {
            let is_called = matches!(program.expression(at).role, Role::Callee(_));
            let Value::Outside(callee) = self.tracer.evaluator.value(at) else { continue };
            let is_api =
                callee.names.iter().rev().skip(1).any(|it| it.ends_with("Api") || it.ends_with("API"));
            let keys =
                program.name_of(at).and_then(routes_of).filter(|_| is_called && (is_api || callee.missing));
            for it in keys.into_iter().flatten() {
                let key = Key::Http { method: it.method.to_owned(), path: it.path.to_owned() };
                self.leave(at, EdgeKind::Requests, Need { hints: vec!["base".to_owned()], ..key.into() });
            }
        }
    }
}
