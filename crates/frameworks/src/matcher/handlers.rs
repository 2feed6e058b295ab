//! The definitions behind an argument that is a handler or middleware.

use blastline_model::NodeKind;
use blastline_model::code::{DEFAULT_EXPORT, Expr};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use super::Matcher;
use super::calls::Call;
use crate::flow::{BackStep, Origin, Point};
use crate::format::actions::around::AroundAction;
use crate::format::{Action, Model};

const MAX_WRAPPERS: u8 = 8;

/// Definitions that run for a request.
pub(super) struct Handlers {
    /// Functions and classes, and variables that hold them.
    pub inner: Vec<Def>,
    /// The repository's functions that wrap those.
    pub wrappers: Vec<Def>,
    /// How many more expressions may be looked at.
    budget: u32,
    /// Whether the search is among a call's arguments, most of which are no handlers.
    in_arguments: bool,
}

impl Default for Handlers {
    fn default() -> Self {
        Self { inner: Vec::new(), wrappers: Vec::new(), budget: 400, in_arguments: false }
    }
}

impl Handlers {
    pub fn all(self) -> impl Iterator<Item = Def> {
        self.wrappers.into_iter().chain(self.inner)
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn handlers(&mut self, points: &[Point], model: &'a Model) -> Handlers {
        let mut found = Handlers::default();
        points.iter().for_each(|point| self.collect_handlers(point, model, MAX_WRAPPERS, &mut found));
        found
    }

    /// Whether an argument is something to run, as opposed to a path.
    pub(super) fn runs(&mut self, point: &Point, model: &'a Model) -> bool {
        let is_text = |this: &mut Self| {
            this.texts_at(std::slice::from_ref(point), None).iter().any(|it| it.text.starts_with('/'))
        };
        let value = self.tracer.evaluator.value(point.at);
        if self.is_text(&value, point) {
            return false;
        }
        let is_function = matches!(value, Value::Function(..));
        !self.handlers(std::slice::from_ref(point), model).inner.is_empty() && (is_function || !is_text(self))
    }

    fn is_text(&self, value: &Value<'a>, point: &Point) -> bool {
        let text = self.program.rules(point.at.file).builtins.text;
        matches!(value, Value::Object(object) if self.program.def(object.class).name == text)
    }

    /// The function of the repository's that a call runs.
    pub(super) fn own_callee(&mut self, call: &Call) -> Option<Def> {
        let callee = self.tracer.definition_meant(call.callee);
        callee
            .filter(|&def| !self.program.source(def.file).is_prelude && !self.program.def(def).kind.is_type())
    }

    fn collect_handlers(&mut self, point: &Point, model: &'a Model, depth: u8, found: &mut Handlers) {
        let Some(budget) = found.budget.checked_sub(1) else { return };
        found.budget = budget;
        let (program, before) = (self.program, found.inner.len());
        let value = self.tracer.evaluator.value(point.at);
        found.inner.extend(self.handler_methods(&value, model));
        let inner = match self.tracer.step(point, false) {
            _ if depth == 0 => return,
            BackStep::Found(origins) => {
                self.wiring.registrations.insert(point.at);
                return found
                    .inner
                    .extend(origins.iter().flat_map(|origin| self.defs_of(origin)).collect::<Vec<_>>());
            }
            BackStep::Held(def, values) if program.def(def).kind == NodeKind::Variable => {
                let mut held = Handlers {
                    budget: found.budget / 2,
                    in_arguments: found.in_arguments,
                    ..Handlers::default()
                };
                values
                    .iter()
                    .take(4)
                    .for_each(|value| self.collect_handlers(value, model, depth / 2, &mut held));
                self.wiring.registrations.insert(point.at);
                // The variable depends on whatever is written in it, and names it better than a route would.
                let (classes, functions): (Vec<_>, Vec<_>) =
                    held.all().partition(|&it| program.def(it).kind.is_type());
                found.inner.extend(classes);
                let runs_own = !functions.is_empty() || values.iter().any(|it| self.runs_policy(it));
                return found.inner.extend(runs_own.then_some(def));
            }
            BackStep::From(points) | BackStep::Held(_, points) | BackStep::Open(_, points) => points,
            // One list of handlers may be appended to another.
            BackStep::End
                if matches!(program.form(point.at), Expr::Concat(_)) && !self.is_text(&value, point) =>
            {
                let Expr::Concat(parts) = program.form(point.at) else { return };
                program.items(point.at.file, parts).map(|it| point.to(it)).collect()
            }
            BackStep::End => match (self.tracer.items_written(point), Call::at(program, point.clone())) {
                (Some(items), _) => match self.member_in_pair(&items, model) {
                    Some(member) => return found.inner.push(member),
                    None => [items, self.added_to(point)].concat(),
                },
                (None, Some(call)) => return self.collect_wrapped(&call, model, depth, found, before),
                (None, None) => {
                    return found.inner.extend(self.named_handler(point, model).and_then(|it| it.1));
                }
            },
        };
        let depth = if inner.len() > 1 { depth / 2 } else { depth - 1 };
        inner.iter().take(16).for_each(|point| self.collect_handlers(point, model, depth, found));
    }

    /// Whether a value is a library's middleware that runs the wrappers of a policy, which it only names.
    fn runs_policy(&mut self, value: &Point) -> bool {
        let names_one = |it: &'a Action| {
            matches!(it, Action::Around(AroundAction::Wraps(wraps)) if wraps.policy.is_some()).then_some(())
        };
        Call::at(self.program, value.clone()).is_some_and(|call| self.action(&call, names_one).is_some())
    }

    /// The method that `[Users, "show"]` names.
    fn member_in_pair(&mut self, items: &[Point], model: &Model) -> Option<Def> {
        let [class, name] = items else { return None };
        let name = self.program.literal(name.at)?;
        let class = self.class_at(class, model)?;
        self.member_named(class, name)
    }

    /// `wrap(handler)`, `makeHandler(db)`, `handler.bind(this)`, `View.as_view()`.
    fn collect_wrapped(
        &mut self,
        call: &Call,
        model: &'a Model,
        depth: u8,
        found: &mut Handlers,
        before: usize,
    ) {
        let program = self.program;
        let callee = self.own_callee(call);
        // A function that makes a router is no part of what that router runs.
        if callee.is_some()
            && self.routers_among(call, model).is_empty()
            && !self.routers_at(&call.point, model, false).is_empty()
        {
            return;
        }
        let receiver = call.receiver(program).filter(|_| callee.is_none());
        let is_wrapped = |this: &mut Self, it: &Point| {
            matches!(
                this.tracer.evaluator.value(it.at),
                Value::Function(..) | Value::Type(_) | Value::Outside(_)
            )
        };
        let receiver = receiver.filter(|it| is_wrapped(self, it) || program.invocation(it.at).is_some());
        let curried = program.invocation(call.callee).map(|_| call.point.to(call.callee));
        let is_argument = std::mem::replace(&mut found.in_arguments, true);
        for part in receiver.into_iter().chain(curried).chain(call.arguments(program)) {
            self.collect_handlers(&part, model, depth - 1, found);
        }
        found.in_arguments = is_argument;
        let Some(callee) = callee else { return };
        self.wiring.registrations.insert(call.callee);
        if found.inner.len() > before {
            found.wrappers.push(callee);
        } else if !is_argument
            || !self.functions(&call.point, 2).is_empty()
            || !self.routers_among(call, model).is_empty()
        {
            found.inner.push(callee);
        }
    }

    pub(super) fn defs_of(&mut self, origin: &Origin) -> Vec<Def> {
        match *origin {
            Origin::Def(def) => vec![def],
            Origin::Module(module) => {
                let default =
                    self.tracer.evaluator.member(&Value::Module(module), DEFAULT_EXPORT, Want::Value);
                default.iter().filter_map(Meaning::def).collect()
            }
            Origin::Expr(_) => Vec::new(),
        }
    }

    fn handler_methods(&mut self, value: &Value<'a>, model: &'a Model) -> Vec<Def> {
        let is_object = matches!(value, Value::Object(_) | Value::Union(_));
        let methods = model.handler_methods.iter().filter(|_| is_object);
        methods.flat_map(|name| self.own_member(value, name)).collect()
    }

    /// A member that is the repository's own, and not generated.
    pub(super) fn own_member(&mut self, value: &Value<'a>, name: &'a str) -> Option<Def> {
        let found = self.tracer.evaluator.member(value, name, Want::Value);
        let is_own =
            |def: &Def| !self.program.source(def.file).is_prelude && !self.program.source(def.file).is_stub;
        found.iter().filter_map(Meaning::def).find(is_own)
    }

    /// The functions that a value may be, looking inside variables and wrappers.
    pub(super) fn functions(&mut self, point: &Point, depth: u8) -> Vec<Def> {
        let mut functions = Vec::new();
        for origin in self.tracer.origins(point) {
            let inner = match &origin {
                Origin::Expr(source) => Call::at(self.program, source.clone())
                    .and_then(|call| call.arguments(self.program).next()),
                _ => None,
            };
            let (callable, held): (Vec<_>, Vec<_>) =
                self.defs_of(&origin).into_iter().partition(|&it| self.program.def(it).kind.is_callable());
            functions.extend(callable);
            for inner in held
                .into_iter()
                .flat_map(|def| self.tracer.held_by(def))
                .chain(inner)
                .filter(|_| depth > 0)
                .collect::<Vec<_>>()
            {
                functions.extend(self.functions(&inner, depth - 1));
            }
        }
        functions
    }

    /// What a dotted name in a string refers to, as in `"shop.middleware.Timing"`.
    pub(super) fn dotted(&mut self, point: &Point) -> Option<Meaning<'a>> {
        let (program, Expr::Text(text)) = (self.program, self.program.form(point.at)) else { return None };
        let (source, dotted) = (program.source(point.at.file), program.code(point.at.file).text(text));
        let module = |name| match program.modules.locate(&program.repository, source, name) {
            blastline_resolve::modules::Target::Inside(module, Some(_)) => Some(Value::Module(module)),
            _ => None,
        };
        if let Some(module) = module(dotted).filter(|_| !dotted.contains('/')) {
            return Some(Meaning::Value(module));
        }
        let (path, name) = dotted.rsplit_once('.')?;
        self.tracer.evaluator.member(&module(path)?, name, Want::Value).into_iter().next()
    }
}
