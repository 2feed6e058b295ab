//! Clients that are generated from a schema file, and whose rows have no types in the repository.
//!
//! ```text
//! const db = new Client()                    `Client` is imported from wherever it was generated
//! const plot = await db.plot.findFirst()     needs the model `plot`
//! plot.area                                  needs its field `area`
//! ```

use blastline_model::Key;
use blastline_model::code::{Expr, Role};
use blastline_model::schema::model_name;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::receiver;
use blastline_resolve::value::Value;

use super::Cause;
use crate::format::actions::data::{DataAction, Query};
use crate::format::{Action, Model, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

/// The model's rule for a query of this name, whose receiver is named after the entity.
fn query_named<'a>(model: &'a Model, name: &str) -> Option<(&'a Rule, &'a Query)> {
    model.rules.iter().find_map(|rule| match &rule.action {
        Action::Data(DataAction::Reads(query) | DataAction::Writes(query))
            if query.by_name && rule.selector.call.iter().any(|it| it.last == name) =>
        {
            Some((rule, query))
        }
        _ => None,
    })
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn generated_clients_in(&mut self, file: u32) {
        let program = self.program;
        for model in self.rules.models(program, file).filter(|it| !it.mapping.client_types.is_empty()) {
            let mut has_rows = false;
            for (at, expression) in program.source(file).expressions(file) {
                let (Role::Callee(call), Some(rows)) = (expression.role, receiver(program, at)) else {
                    continue;
                };
                let name = program.name_of(at).filter(|_| receiver(program, rows).is_some());
                let Some((rule, query)) = name.and_then(|name| query_named(model, name)) else { continue };
                let clients = self.outsides(&at.into());
                if let Some(call) = Call::at(program, at.to(call).into())
                    && clients
                        .iter()
                        .flat_map(|it| &it.names)
                        .any(|name| model.mapping.client_types.has(name))
                {
                    has_rows = true;
                    // One that is imported from the library's own package is selected as any call is.
                    if self.matches(&call).is_empty() {
                        self.note(model, rule.line, at);
                        self.queries(&call, Cause { model, rule, at }, query);
                    }
                }
            }
            if has_rows {
                self.rows_in(file, model);
            }
        }
    }

    /// A member of what a query gave is a field, and its names still tell of which model.
    fn rows_in(&mut self, file: u32, model: &'a Model) {
        let program = self.program;
        for (at, expression) in program.source(file).expressions(file) {
            if matches!((expression.form, expression.role), (Expr::Member { .. }, Role::Value))
                && let Value::Outside(row) = self.tracer.evaluator.value(at)
                && let [ref client @ .., entity, query, field] = row.names[..]
                && client.iter().any(|name| model.mapping.client_types.has(name))
                && let Some((rule, _)) = query_named(model, query)
            {
                let key = Key::column(&model_name(entity), field);
                self.need_key(Holder::around(program, at), key, Cause { model, rule, at });
            }
        }
    }
}
