//! The functions that resolve GraphQL fields: decorated ones, a class's methods, or those in a table.

use blastline_model::code::{DEFAULT_EXPORT, Expr, WHOLE_MODULE};
use blastline_model::names::{camel_case, capitalised};
use blastline_model::{EdgeKind, NodeKind};
use blastline_resolve::evaluate::Want;
use blastline_resolve::modules::ModuleId;
use blastline_resolve::program::{At, Def};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;

use crate::flow::{HOLE, Origin, Point};
use crate::format::actions::operations::OperationAction;
use crate::format::{Action, Arg, Model, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::classes::public_methods;

/// How many expressions are searched for the records of one table, or for the maker of one type.
const MAX_EXPRESSIONS: usize = 400;

pub(super) struct Resolver {
    /// As the code names it.
    pub of_type: String,
    pub field: String,
    pub handlers: Vec<Def>,
}

/// What stands for `{}` in a name that fits a pattern.
fn filling<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    let (before, after) = pattern.split_once("{}")?;
    let inner = name.strip_prefix(before)?.strip_suffix(after)?;
    let splits_word = before.ends_with(char::is_alphabetic) && inner.starts_with(char::is_lowercase);
    Some(inner).filter(|it| !it.is_empty() && !splits_word)
}

fn type_name_of(action: &Action) -> Option<Option<&Arg>> {
    if let Action::Operations(OperationAction::ResolverType { name }) = action {
        Some(name.as_ref())
    } else {
        None
    }
}

impl<'a> Matcher<'_, 'a> {
    fn add_resolver(&mut self, of_type: &str, field: String, handlers: Vec<Def>) {
        if !handlers.is_empty() && !field.starts_with('_') {
            self.remote.operations.resolvers.push(Resolver { of_type: of_type.to_owned(), field, handlers });
        }
    }

    pub(super) fn resolve_field(&mut self, call: &Call, model: &'a Model, action: &'a OperationAction) {
        let OperationAction::Resolver { of_type, parent, field, handler, parent_is_parameter } = action
        else {
            return;
        };
        let (program, points) = (self.program, self.pick(call, handler));
        let decorated = call.decorates(program).filter(|&it| !program.def(it).kind.is_type());
        let mut handlers: Vec<_> = self.handlers(&points, model).all().chain(decorated).collect();
        // `CreateUser.Field()` is resolved by a method of that class.
        if let Some(class) = call.receiver(program).and_then(|it| self.class_named_at(it.at)) {
            let instance = Value::object(class, Vec::new());
            handlers.extend(model.handler_methods.iter().filter_map(|name| self.own_member(&instance, name)));
        }
        let holder = decorated
            .or(program.around(call.point.at).next().filter(|&it| !program.def(it).kind.is_callable()));
        let field =
            self.known_text(call, field.as_ref()).or(holder.map(|it| camel_case(&program.def(it).name)));
        let class = holder.and_then(|it| program.owner(it));
        let parameter = decorated
            .filter(|_| *parent_is_parameter)
            .and_then(|function| program.name_of((*program.parameter_types(function).first()?)?));
        let of_type = (of_type.clone())
            .or_else(|| self.type_given(call, parent.as_ref()))
            .or_else(|| self.type_around(call, class))
            .or_else(|| parameter.or(class.map(|it| program.def(it).name.as_str())).map(str::to_owned));
        if let Some((of_type, field)) = of_type.zip(field) {
            points.iter().for_each(|it| self.make_inert(it.at));
            self.add_resolver(&of_type, field, handlers);
        }
    }

    /// The type that an argument names: as a string, a class, or a function that gives either.
    fn type_given(&mut self, call: &Call, arg: Option<&Arg>) -> Option<String> {
        let (program, point) = (self.program, self.pick(call, arg).into_iter().next()?);
        let texts = self.texts_at(std::slice::from_ref(&point), None).into_iter().map(|it| it.text);
        let at = match program.form(point.at) {
            Expr::Definition(def) => program.values(point.at.def(def)).next()?,
            Expr::Entry { value, .. } => point.at.to(value),
            _ => point.at,
        };
        let named = program.name_of(at).filter(|it| it.starts_with(char::is_uppercase)).map(str::to_owned);
        texts.into_iter().find(|it| !it.is_empty() && !it.contains(HOLE)).or(named)
    }

    /// The type that a `resolver_type` gives: on the class, behind the receiver, or around the function.
    fn type_around(&mut self, call: &Call, class: Option<Def>) -> Option<String> {
        let program = self.program;
        let mut makers: Vec<_> = class.into_iter().flat_map(|it| self.decorators(it)).collect();
        let seat = program.around(call.point.at).next().map(|it| program.seat_of(it));
        if let Some(Seat::In(outer)) = seat {
            makers.extend(Call::at(program, call.point.at.to(outer).into()));
        }
        let root = call.chain_start(program);
        let sources: Vec<_> = root.receiver(program).iter().flat_map(|it| self.tracer.sources(it)).collect();
        let made = sources.into_iter().filter_map(|it| Call::at(program, it));
        let makers: Vec<_> = call.earlier(program).chain(made).chain(makers).collect();
        makers.iter().find_map(|maker| match self.action(maker, type_name_of)? {
            None => program.name_of(maker.callee).map(str::to_owned),
            name => self.type_given(maker, name),
        })
    }

    pub(super) fn resolve_by_classes(&mut self, call: &Call, action: &'a OperationAction) {
        let OperationAction::ResolverClass { of_type, parent, class, named, members } = action else {
            return;
        };
        let (program, unit) = (self.program, self.program.source(call.point.at.file).unit);
        let of_type = of_type.clone().or_else(|| self.type_given(call, parent.as_ref()));
        let given = self.pick(call, class).first().and_then(|it| self.class_named_at(it.at));
        for class in call.decorates(program).into_iter().chain(given) {
            self.resolve_by_class(class, of_type.clone(), members);
        }
        let Some(pattern) = named.as_ref().filter(|_| !self.is_test(call.point.at)) else { return };
        for (file, source) in program.files().filter(|(_, it)| it.unit == unit && !it.code.is_test) {
            for (class, definition) in source.definitions(file).filter(|(_, it)| it.kind == NodeKind::Struct)
            {
                // Each embeds the root resolver, which tells it from the likes of a `dnsResolver`.
                if let Some(name) =
                    filling(pattern, &definition.name).filter(|_| !definition.bases.is_empty())
                {
                    self.resolve_by_class(class, Some(capitalised(name)), members);
                }
            }
        }
    }

    /// `class` may be a block that adds methods to a type.
    pub(super) fn resolve_by_class(&mut self, class: Def, of_type: Option<String>, patterns: &[String]) {
        let (program, definition) = (self.program, self.program.def(class));
        let subject = definition.attached_to.and_then(|it| program.name_of(class.at(it)));
        let in_block = program.source(class.file).definitions(class.file);
        let in_block =
            in_block.filter(|(_, it)| it.parent == Some(class.id) && it.kind.is_callable()).map(|it| it.0);
        let methods = if subject.is_some() { in_block.collect() } else { public_methods(program, class) };
        let of_type = of_type.unwrap_or_else(|| subject.unwrap_or(definition.name.as_str()).to_owned());
        for method in methods {
            let name = program.def(method).name.as_str();
            let is_left_out = patterns.iter().any(|it| it.strip_prefix('!') == Some(name));
            if let Some(field) = patterns.iter().find_map(|it| filling(it, name)).filter(|_| !is_left_out) {
                self.add_resolver(&of_type, camel_case(field), vec![method]);
            }
        }
    }

    pub(super) fn resolve_by_table(
        &mut self,
        call: &Call,
        model: &'a Model,
        rule: &Rule,
        action: &'a OperationAction,
    ) {
        let OperationAction::ResolverTable { of_type, parent, table } = action else { return };
        let (program, tables) = (self.program, self.pick(call, table));
        let mut types = Vec::new();
        if of_type.is_none() && parent.is_none() {
            types
                .extend(self.table_entries(tables).into_iter().map(|(name, it)| (name.to_owned(), vec![it])));
        } else {
            types.extend(
                of_type.clone().or_else(|| self.type_given(call, parent.as_ref())).map(|it| (it, tables)),
            );
        }
        for (of_type, tables) in types {
            tables.iter().for_each(|it| self.resolve_by_module(&of_type, it.at));
            for (field, entry) in self.table_entries(tables) {
                // A field's record holds its resolver beside its type and arguments.
                let mut points = self.table_entries(vec![entry.clone()]);
                points.retain(|it| model.handler_methods.has(it.0));
                let mut points: Vec<_> = points.into_iter().map(|it| it.1).collect();
                let is_record =
                    |it: &Point| matches!(program.form(it.at), Expr::Record(_) | Expr::New { .. });
                if !self.functions(&entry, 1).is_empty() && !self.tracer.sources(&entry).iter().any(is_record)
                {
                    points = vec![entry];
                }
                let handlers: Vec<_> = self.handlers(&points, model).all().collect();
                // The server depends on each, though the table, which other resolvers may use, does not.
                handlers.iter().for_each(|&it| self.tie(call.point.at, EdgeKind::References, it, rule));
                points.iter().for_each(|it| self.make_inert(it.at));
                self.add_resolver(&of_type, field.to_owned(), handlers);
            }
        }
    }

    /// `{ Query }`, where `Query` is a module of functions.
    fn resolve_by_module(&mut self, of_type: &str, table: At) {
        let (program, Value::Module(module)) = (self.program, self.tracer.evaluator.value(table)) else {
            return;
        };
        let definitions =
            program.modules.get(module).parts.iter().flat_map(|it| program.source(it.0).definitions(it.0));
        for (def, it) in definitions.filter(|(_, it)| it.parent.is_none() && it.kind.is_callable()) {
            self.add_resolver(of_type, it.name.to_string(), vec![def]);
        }
    }

    /// A module may be one record, which joins `pending`, or export a record for each entry.
    fn exported_tables(&mut self, module: ModuleId, pending: &mut Vec<Point>) -> Vec<(&'a str, Point)> {
        let program = self.program;
        for name in [WHOLE_MODULE, DEFAULT_EXPORT] {
            let whole = self.tracer.evaluator.member(&Value::Module(module), name, Want::Anything);
            if let Value::Record(record) = self.tracer.evaluator.value_of(&whole) {
                pending.push(record.into());
                return Vec::new();
            }
        }
        let definitions =
            program.modules.get(module).parts.iter().flat_map(|it| program.source(it.0).definitions(it.0));
        let variables = definitions.filter(|(_, it)| it.parent.is_none() && !it.kind.is_callable());
        let values =
            variables.flat_map(|(def, it)| program.values(def).map(move |at| (it.name.as_str(), at)));
        let records = values.filter(|it| matches!(program.form(it.1), Expr::Record(_) | Expr::Cast { .. }));
        records.map(|(name, at)| (name, at.into())).collect()
    }

    /// The entries of the records behind some values: through lists, spreads, functions that give them, and a
    /// library's calls, such as those that merge them.
    fn table_entries(&mut self, mut pending: Vec<Point>) -> Vec<(&'a str, Point)> {
        let (program, mut found, mut seen) = (self.program, Vec::new(), Vec::<At>::new());
        for _ in 0..MAX_EXPRESSIONS {
            let Some(point) = pending.pop() else { break };
            for origin in self.tracer.origins(&point) {
                let source = match origin {
                    Origin::Expr(source) if !seen.contains(&source.at) => source,
                    Origin::Def(def) => {
                        pending.extend(program.values(def).map(Point::from));
                        continue;
                    }
                    Origin::Module(module) => {
                        found.extend(self.exported_tables(module, &mut pending));
                        continue;
                    }
                    Origin::Expr(_) => continue,
                };
                seen.push(source.at);
                let (Expr::Record(parts)
                | Expr::List(parts)
                | Expr::New { arguments: parts, .. }
                | Expr::Call { arguments: parts, .. }) = program.form(source.at)
                else {
                    continue;
                };
                for part in program.items(source.at.file, parts) {
                    match (program.form(part), program.name_of(part)) {
                        (Expr::Entry { .. }, Some(name)) => found.push((name, source.to(part))),
                        _ => pending.push(source.to(part)),
                    }
                }
            }
        }
        found
    }
}
