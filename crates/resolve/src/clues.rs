//! What one file's code shows of callers from outside: bases, decorators, and values handed over.

mod escapes;

use blastline_model::code::{DefId, Definition, Expr, Role, Traits};
use blastline_model::unseen::Sign;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::evaluate::Evaluator;
use crate::program::{At, Def, Program};
use crate::seats::Seat;
use crate::value::Value;

/// How far into nested lists and records an argument is searched.
const MAX_NESTING: u32 = 3;
const MAX_NAME_BYTES: usize = 120;

/// `D` names a definition, as in [`crate::uses::Uses`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Clue<D> {
    pub sign: Sign,
    pub name: SmolStr,
    /// What may be called.
    pub subject: D,
    /// Whether it holds even if the repository uses the subject too. Of an escape, whether an instance goes.
    pub is_sure: bool,
    /// Whether it tells where its subject escapes, and is no sign by itself. `lines` is then a line and a column.
    pub escapes: bool,
    /// For what is handed over: the definition around the place, and the place's first and last line.
    pub within: Option<DefId>,
    pub lines: [u32; 2],
}

impl<D: Copy> Clue<D> {
    pub fn renamed<E>(&self, rename: impl FnOnce(D) -> E) -> Clue<E> {
        let Self { sign, is_sure, escapes, within, lines, .. } = *self;
        Clue { sign, name: self.name.clone(), subject: rename(self.subject), is_sure, escapes, within, lines }
    }
}

/// The outside function, type or property that is given something.
#[derive(Clone, Copy)]
struct Taker<'a> {
    at: At,
    name: &'a str,
    /// Whether it may call the methods of a type that it is given, and of a value.
    opens_types: bool,
    opens_values: bool,
    /// Whether it may call those methods of a value that show a sign of their own, as `Close` does.
    knows_conventions: bool,
}

struct Finder<'e, 'p, 'a> {
    program: &'p Program<'a>,
    evaluator: &'e mut Evaluator<'p, 'a>,
    file: u32,
    handed: FxHashSet<Def>,
    /// Types, each with a definition in which it escapes, and how.
    escaped: FxHashSet<(Def, Option<DefId>, Sign)>,
    clues: Vec<Clue<Def>>,
}

pub(crate) fn clues(evaluator: &mut Evaluator<'_, '_>, file: u32) -> Vec<Clue<Def>> {
    let (program, source) = (evaluator.program, evaluator.program.source(file));
    if source.code.is_test || source.code.is_generated || source.rules.declares_contracts {
        return Vec::new();
    }
    let (handed, escaped, clues) = Default::default();
    let mut finder = Finder { program, evaluator, file, handed, escaped, clues };
    for (def, definition) in source.definitions(file) {
        finder.decorators(def, definition);
        finder.bases(def, definition);
        finder.declared(def, definition);
    }
    for (at, expression) in source.expressions(file) {
        match expression.form {
            Expr::Call { .. } => {
                finder.call(at);
                finder.made(at);
            }
            Expr::New { .. } => {
                finder.call(at);
                finder.made(at);
                finder.made_as_outside_type(at);
            }
            Expr::Member { object, .. } if program.form(at.to(object)) == Expr::Super => {
                finder.super_call(at)
            }
            _ => {}
        }
    }
    for &(target, value) in &source.whole().assignments {
        let target = At { file, id: target };
        if let Expr::Member { .. } = program.form(target)
            && let Value::Outside(outside) = finder.evaluator.value(target)
            && !outside.holds_own
            && let Some(taker) = finder.taker(target)
        {
            finder.hand_over(target.to(value), taker, 0);
        }
    }
    finder.clues
}

/// What a class inherits is called as its own methods are.
pub(crate) fn with_own_bases(evaluator: &mut Evaluator<'_, '_>, class: Def) -> Vec<Def> {
    let lineage = evaluator.lineage(class);
    let bases = lineage.iter().filter_map(Value::class);
    bases.chain([class]).filter(|it| !evaluator.program.source(it.file).is_prelude).collect()
}

impl<'a> Finder<'_, '_, 'a> {
    fn add(&mut self, sign: Sign, name: &str, subject: Def, is_sure: bool) -> &mut Clue<Def> {
        let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].into();
        self.clues.push_mut(Clue {
            sign,
            name,
            subject,
            is_sure,
            escapes: false,
            within: None,
            lines: [0; 2],
        })
    }

    fn is_passive(&self, name: &str) -> bool {
        self.program.rules(self.file).outside_calls.passive.has(name)
    }

    fn is_own(&self, def: Def) -> bool {
        !self.program.source(def.file).is_prelude
    }

    /// The name of a type from outside.
    fn outside_name(&self, class: &Value<'a>) -> Option<&'a str> {
        match class {
            Value::Outside(outside) => Some(outside.names.last().copied().unwrap_or(outside.package)),
            Value::Object(it) if !self.is_own(it.class) => Some(&self.program.def(it.class).name),
            _ => None,
        }
    }

    fn outside_base(&mut self, class: Def) -> Option<&'a str> {
        let lineage = self.evaluator.lineage(class);
        lineage.iter().filter_map(|base| self.outside_name(base)).find(|name| !self.is_passive(name))
    }

    fn decorators(&mut self, def: Def, definition: &Definition) {
        let is_callable = definition.kind.is_callable();
        for &decorator in definition.decorators.iter().filter(|_| is_callable || definition.kind.is_type()) {
            let decorator = def.at(decorator);
            let named = self.program.head_of(decorator);
            let Some(name) = self.program.name_of(named).filter(|name| !self.is_passive(name)) else {
                continue;
            };
            let meanings = self.evaluator.meanings(named);
            let is_own = meanings.iter().filter_map(|it| it.def()).any(|it| self.is_own(it));
            self.add(Sign::Decorated, name, def, is_callable && !is_own);
        }
    }

    fn bases(&mut self, def: Def, definition: &Definition) {
        let program = self.program;
        if definition.is(Traits::OVERRIDE) {
            let base = program.owner(def).and_then(|owner| self.outside_base(owner));
            base.into_iter().for_each(|base| _ = self.add(Sign::Overrides, base, def, false));
        } else if !definition.kind.is_type() || definition.bases.is_empty() {
        } else if definition.attached_to.is_some() {
            // A block that implements a trait holds nothing else.
            let implemented = self.evaluator.instance(def.at(definition.bases[0]));
            let Some(base) = self.outside_name(&implemented) else { return };
            let later = program.source(def.file).definitions(def.file).skip(def.id.get() + 1);
            let inside = later.take_while(|(_, it)| it.parent >= Some(def.id));
            for (method, _) in inside.filter(|(_, it)| it.parent == Some(def.id) && it.kind.is_callable()) {
                self.add(Sign::Overrides, base, method, true);
            }
        } else if program.rules(def.file).subtypes_override
            && let Some(base) = self.outside_base(def)
        {
            for class in with_own_bases(self.evaluator, program.hierarchy.whole(def)) {
                self.add(Sign::OutsideBase, base, class, false);
            }
        }
    }

    /// `super.save()` inside `save` shows that it overrides something.
    fn super_call(&mut self, at: At) {
        let program = self.program;
        let Some(method) = program.around(at).find(|&it| program.owner(it).is_some()) else {
            return;
        };
        let definition = program.def(method);
        if program.name_of(at) == Some(&definition.name) && !definition.is(Traits::CONSTRUCTOR) {
            let base = program.owner(method).and_then(|owner| self.outside_base(owner));
            self.add(Sign::Overrides, base.unwrap_or_default(), method, false);
        }
    }

    /// What stands at `at`, unless it is the repository's own, may be, or is known to keep nothing.
    fn taker(&mut self, at: At) -> Option<Taker<'a>> {
        let (program, rules) = (self.program, self.program.rules(self.file));
        let (name, is_lone) = (program.name_of(at)?, !matches!(program.form(at), Expr::Member { .. }));
        let (opens_types, opens_values, is_built_in) = match self.evaluator.value(at) {
            Value::Outside(outside) => {
                let is_built_in = outside.package.is_empty() && is_lone && !rules.overloads;
                let is_library = !is_built_in && !(rules.is_standard)(outside.package);
                // Where types name their interfaces, a library can call only what those declare.
                (is_library, is_library && !rules.separate_namespaces, is_built_in)
            }
            Value::Unknown if !is_lone && program.namesakes(at).is_none() => (true, false, true),
            _ => return None,
        };
        let knows_conventions = !is_built_in && !rules.separate_namespaces;
        Some(Taker { at, name, opens_types, opens_values, knows_conventions })
    }

    fn call(&mut self, call: At) {
        let program = self.program;
        let (Expr::Call { callee: whole, .. } | Expr::New { class: whole, .. }, Some((callee, arguments))) =
            (program.form(call), program.invocation(call))
        else {
            return;
        };
        let types = match program.form(call.to(whole)) {
            Expr::Apply { arguments, .. } => arguments,
            _ => Default::default(),
        };
        let given = program.items(call.file, arguments).chain(program.items(call.file, types));
        let mut given =
            given.filter(|&it| !matches!(program.form(it), Expr::Text(_) | Expr::Unknown)).peekable();
        if let Some(taker) = given.peek().and_then(|_| self.taker(callee)) {
            given.for_each(|argument| self.hand_over(argument, taker, 0));
        }
    }

    /// `var h slog.Handler = &audit{}` lets whatever takes that interface call the value.
    fn made_as_outside_type(&mut self, made: At) {
        if self.program.rules(self.file).separate_namespaces {
            return;
        }
        if let Value::Object(object) = self.evaluator.value(made)
            && self.is_own(object.class)
            && let Value::Outside(expected) = self.evaluator.expected(made)
            && !expected.package.is_empty()
            && !expected.opaque
            && !matches!(self.program.seat(made), Seat::In(_))
        {
            let taker = expected.names.last().unwrap_or(&expected.package);
            self.hand_over_type(made, object.class, taker);
            self.escape(made, Sign::TypeHandedOver, taker, object.class, true);
        }
    }

    fn hand_over(&mut self, at: At, taker: Taker<'a>, nesting: u32) {
        let (program, expression) = (self.program, self.program.expression(at));
        match expression.form {
            Expr::Entry { value: inner, .. } | Expr::Cast { value: inner, .. } => {
                return self.hand_over(at.to(inner), taker, nesting);
            }
            Expr::Record(items) | Expr::List(items) | Expr::Tuple(items) if nesting < MAX_NESTING => {
                return program.items(at.file, items).for_each(|it| self.hand_over(it, taker, nesting + 1));
            }
            Expr::Definition(_) | Expr::Name(_) | Expr::Member { .. } | Expr::Local(_) | Expr::TypeOf(_) => {}
            Expr::Call { .. } | Expr::New { .. } | Expr::This if taker.knows_conventions => {}
            _ => return,
        }
        let mut value = self.evaluator.value(at);
        let is_instance = matches!(value, Value::Object(_));
        if let (Value::Type(instance), true) = (&value, taker.opens_types) {
            value = (**instance).clone();
        } else if is_instance && !taker.knows_conventions {
            return;
        }
        match value {
            Value::Function(def, _) if self.is_own(def) && !self.is_passive(taker.name) => {
                // A parameter of a function type stands for whatever its callers pass.
                if program.def(def).is(Traits::ABSTRACT) || expression.role == Role::Type {
                    return;
                }
                let is_written_here = def.file == at.file && program.def(def).is(Traits::HIDDEN);
                let (extent, line) = (program.def(def).extent, expression.at.line);
                let clue = self.add(Sign::Callback, taker.name, def, false);
                clue.within = expression.within;
                clue.lines = if is_written_here { [extent.first_line, extent.last_line] } else { [line; 2] };
                if expression.within.is_none() && taker.opens_values {
                    self.kept(taker.at, taker.name, def);
                }
            }
            Value::Object(object) if self.is_own(object.class) && !self.is_passive(taker.name) => {
                if !is_instance || taker.opens_values {
                    self.hand_over_type(at, object.class, taker.name);
                }
                self.escape(at, Sign::TypeHandedOver, taker.name, object.class, is_instance);
            }
            _ => {}
        }
    }

    fn hand_over_type(&mut self, at: At, class: Def, taker: &str) {
        let line = self.program.expression(at).at.line;
        for class in with_own_bases(self.evaluator, class) {
            if self.handed.insert(class) {
                self.add(Sign::TypeHandedOver, taker, class, false).lines = [line; 2];
            }
        }
    }
}
