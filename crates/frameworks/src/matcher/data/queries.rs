//! Gathers the queries, with the fields that they name, and the hooks that they may run.

use blastline_model::code::{Expr, Role, Traits};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::{Cause, MAX_NESTING};
use crate::flow::Point;
use crate::format::Action;
use crate::format::actions::data::{DataAction, Hook, Mapping, Query};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::rulebook::Subject;

pub(super) struct Pending<'a> {
    pub cause: Cause<'a>,
    pub query: &'a Query,
    pub from: Holder,
    pub target: Target<'a>,
    /// The paths of fields, each with where it is written.
    pub fields: Vec<(At, &'a str)>,
}

pub(super) enum Target<'a> {
    Types(Vec<Def>),
    /// The same, for a method whose name says which fields it uses.
    Derived(Vec<Def>, &'a str),
    Named(&'a str),
    Table(&'a str),
    /// A query that names entities and their fields.
    Text(String),
}

pub(super) struct Listener {
    pub event: String,
    /// The entities, or the types that they list as listeners. With none, it hears of all.
    pub types: Vec<Def>,
    pub function: Def,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn queries(&mut self, call: &Call, cause: Cause<'a>, query: &'a Query) {
        let program = self.program;
        let target = if query.query.is_some() {
            Some(Target::Text(String::from_iter(
                self.texts(call, query.query.as_ref()).into_iter().map(|it| it.text + " "),
            )))
        } else if query.table.is_some() {
            self.name_given(call, query.table.as_ref())
                .and_then(|it| it.split_whitespace().next())
                .map(Target::Table)
        } else if query.by_name {
            call.receiver(program).and_then(|it| program.name_of(it.at)).map(Target::Named)
        } else {
            let types = self.types_given(call, query.entity.as_ref());
            for &class in types.iter().filter(|_| cause.model.mapping.any_type) {
                self.entity(class, cause);
            }
            Some(Target::Types(types))
        };
        let mut fields = Vec::new();
        for point in self.pick(call, query.fields.as_ref()) {
            self.fields_at(&point, 0, &mut fields);
        }
        for argument in call.arguments(program).filter(|_| query.keywords) {
            self.keywords_at(argument.at, &cause.model.mapping, 0, &mut fields);
        }
        let from = Holder::around(program, call.point.at);
        self.data.queries.extend(target.map(|target| Pending { cause, query, from, target, fields }));
    }

    /// The fields that strings name, or the keys of records.
    fn fields_at(&mut self, point: &Point, nesting: u32, fields: &mut Vec<(At, &'a str)>) {
        let program = self.program;
        for source in self.tracer.sources(point) {
            match program.form(source.at) {
                Expr::Text(text) => fields.push((point.at, program.code(source.at.file).text(text))),
                Expr::Record(entries) => {
                    let keys = program
                        .items(source.at.file, entries)
                        .filter_map(|it| Some((it, program.name_of(it)?)));
                    fields.extend(
                        keys.map(|(at, key)| (if at.file == point.at.file { at } else { point.at }, key)),
                    );
                }
                Expr::List(items) | Expr::Tuple(items)
                    if nesting < MAX_NESTING && source.at.file == point.at.file =>
                {
                    program
                        .items(source.at.file, items)
                        .for_each(|it| self.fields_at(&source.to(it), nesting + 1, fields));
                }
                _ => {}
            }
        }
    }

    /// A keyword, or those of the conditions that an argument is made of.
    fn keywords_at(&self, at: At, mapping: &Mapping, nesting: u32, fields: &mut Vec<(At, &'a str)>) {
        let program = self.program;
        let inner = match program.form(at) {
            Expr::Entry { .. } => return fields.extend(program.name_of(at).map(|name| (at, name))),
            _ if nesting > 4 * MAX_NESTING => return,
            Expr::Local(local) => Vec::from_iter(program.binding(at.file, local).value.map(|it| at.to(it))),
            Expr::Either(parts) => program.items(at.file, parts).collect(),
            Expr::Call { callee, arguments }
                if program.name_of(at.to(callee)).is_some_and(|it| mapping.conditions.has(it)) =>
            {
                program.items(at.file, arguments).collect()
            }
            _ => return,
        };
        // A local counts for more, since a few of them can stand for a great many conditions.
        let deeper = nesting + if matches!(program.form(at), Expr::Local(_)) { MAX_NESTING } else { 1 };
        inner.into_iter().for_each(|it| self.keywords_at(it, mapping, deeper, fields));
    }

    /// The methods that a library implements, by their names, for the entity that `base` holds.
    pub(super) fn declares_queries(
        &mut self,
        class: Def,
        base: &Value<'a>,
        cause: Cause<'a>,
        query: &'a Query,
    ) {
        let (program, types) = (self.program, self.types_in(base));
        for method in program.hierarchy.own_members(class) {
            let definition = program.def(method);
            let is_meant = query.methods.is_empty()
                || query.methods.iter().any(|it| definition.name.starts_with(it.as_str()));
            let mut decorators =
                definition.decorators.iter().filter_map(|&it| Call::at(program, method.at(it).into()));
            let has_text =
                |action: &Action| matches!(action, Action::Data(DataAction::Reads(it)) if it.query.is_some());
            if definition.is(Traits::ABSTRACT)
                && is_meant
                && !decorators.any(|it| self.action(&it, |action| has_text(action).then_some(())).is_some())
            {
                let target = Target::Derived(types.clone(), &definition.name);
                self.data.queries.push(Pending {
                    cause,
                    query,
                    from: method.into(),
                    target,
                    fields: Vec::new(),
                });
            }
        }
    }

    /// Calls of the repository's own methods that override a library's query. The override calls that in turn,
    /// but knows less of the entity than its caller does.
    pub(super) fn overridden_queries_in(&mut self, file: u32) {
        let program = self.program;
        for (at, expression) in program.source(file).expressions(file).take_while(|_| program.has_libraries())
        {
            let (Expr::Member { object, name }, Role::Callee(call)) = (expression.form, expression.role)
            else {
                continue;
            };
            let name = program.code(file).text(name);
            if !self.rules.has(program, file, name)
                || self.tracer.evaluator.meanings(at).iter().all(|it| it.def().is_none())
            {
                continue;
            }
            let Value::Object(receiver) = self.tracer.evaluator.value(at.to(object)) else { continue };
            let bases = self.tracer.evaluator.lineage(receiver.class);
            let Some(Value::Outside(base)) = bases.iter().find(|it| it.declared().is_some()) else {
                continue;
            };
            for (model, rule) in
                self.rules.select(&mut self.tracer.evaluator, &Subject::Outside(base.then(name)))
            {
                if let (Action::Data(DataAction::Reads(query) | DataAction::Writes(query)), Some(call)) =
                    (&rule.action, Call::at(program, at.to(call).into()))
                {
                    self.note(model, rule.line, at);
                    self.queries(&call, Cause { model, rule, at }, query);
                }
            }
        }
    }

    pub(super) fn lifecycle_hook(&mut self, call: &Call, hook: &'a Hook) {
        let program = self.program;
        let event = if hook.event.is_some() {
            self.name_given(call, hook.event.as_ref())
        } else {
            program.name_of(call.callee)
        };
        let mut functions = Vec::from_iter(call.decorates(program));
        for point in self.pick(call, hook.handler.as_ref()) {
            functions.extend(self.tracer.definitions(&point));
        }
        functions.retain(|&it| program.def(it).kind.is_callable());
        let given = self.types_given(call, hook.entity.as_ref());
        for (function, event) in functions.into_iter().filter_map(|it| Some((it, event?))) {
            let types =
                if given.is_empty() { Vec::from_iter(program.owner(function)) } else { given.clone() };
            if program.def(function).is(Traits::HIDDEN) {
                self.wiring.promoted.insert(function, event.to_owned());
            }
            if !types.is_empty() || hook.entity.is_some() {
                self.data.hooks.push(Listener { event: event.to_owned(), types, function });
            }
        }
    }
}
