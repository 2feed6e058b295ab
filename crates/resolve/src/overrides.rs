//! Finds which methods can run in place of which, and which types satisfy an interface without saying so.
//!
//! - A method has a *slot* if a call of it may run an override instead. A constructor has none.
//! - An interface is *structural* if any type with the right methods satisfies it, as in Go. Its *shape*
//!   is the list of those methods.
//! - A *record* is an object literal. Its functions implement the members of the type expected of it.
//!
//! ```text
//! class Vat extends Tax { rate() {} }        declared   Vat.rate overrides Tax.rate
//! const flat: Tax = { rate() {} }            record     flat.rate overrides Tax.rate
//!
//! type Store interface { Get() Item }        implicit   Disk implements Store
//! func (d Disk) Get() Item { ... }                      Disk.Get overrides Store.Get
//! ```

use blastline_model::code::{Expr, Traits};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::FxHashMap;

use crate::evaluate::{Evaluator, Meaning, Want};
use crate::program::{Def, Program, Scope};
use crate::reads::{Read, recorded_for_all};
use crate::value::Value;

pub(crate) type Inheritance = (Def, EdgeKind, Def);

/// Structural interfaces with their methods, by language family and the name of the first method. A type
/// is then compared only with the interfaces whose first method it has.
type Shapes<'a> = FxHashMap<(&'static str, &'a str), Vec<(Def, Vec<Def>)>>;

pub(crate) fn among_types(program: &Program<'_>, reads: &mut Vec<Read>) -> Vec<Inheritance> {
    let shapes = shapes(program, reads);
    recorded_for_all(0..program.file_count, reads, |file| {
        let mut finder = Finder { evaluator: Evaluator::new(program, file), found: Vec::new() };
        for (def, definition) in program.source(file).definitions(file) {
            if definition.kind.is_type() && !definition.is(Traits::TYPE_PARAMETER | Traits::ALIAS) {
                finder.declared(def);
                finder.implicit(def, &shapes);
            }
        }
        finder.found
    })
}

pub(crate) fn in_records(program: &Program<'_>, file: u32) -> Vec<Inheritance> {
    let mut finder = Finder { evaluator: Evaluator::new(program, file), found: Vec::new() };
    finder.records(file);
    finder.found
}

fn shapes<'a>(program: &Program<'a>, reads: &mut Vec<Read>) -> Shapes<'a> {
    let interfaces = recorded_for_all(0..program.file_count, reads, |file| {
        let mut finder = Finder { evaluator: Evaluator::new(program, file), found: Vec::new() };
        let structural = program.source(file).definitions(file).filter(|(_, it)| it.is(Traits::STRUCTURAL));
        structural.map(|(def, _)| (def, finder.all_methods(def))).collect()
    });
    let mut shapes = Shapes::default();
    for (def, methods) in interfaces {
        if let Some(&first) = methods.first() {
            let key = (program.rules(def.file).family, program.def(first).name.as_str());
            shapes.entry(key).or_default().push((def, methods));
        }
    }
    shapes
}

struct Finder<'p, 'a> {
    evaluator: Evaluator<'p, 'a>,
    found: Vec<Inheritance>,
}

impl<'a> Finder<'_, 'a> {
    fn ancestors(&mut self, class: Def) -> Vec<Def> {
        let (program, lineage) = (self.evaluator.program, self.evaluator.lineage(class));
        let classes = lineage
            .iter()
            .filter_map(|it| if let Value::Object(base) = it { Some(base.class) } else { None });
        classes.filter(|class| !program.source(class.file).is_prelude).collect()
    }

    /// Whether a subtype's member of the same name could be called in this one's place.
    fn has_slot(&self, def: Def) -> bool {
        let (definition, rules) = (self.evaluator.program.def(def), self.evaluator.program.rules(def.file));
        let is_hidden_by_privacy = definition.is(Traits::PRIVATE) && rules.subtypes_override;
        let is_fixed =
            definition.is(Traits::CONSTRUCTOR) || definition.is(Traits::STATIC) && !rules.dynamic_types;
        !is_hidden_by_privacy
            && !is_fixed
            && (definition.kind == NodeKind::Method
                || definition.kind == NodeKind::Field && rules.dynamic_types)
    }

    /// A type's methods, its own and inherited, nearest first.
    fn all_methods(&mut self, class: Def) -> Vec<Def> {
        let program = self.evaluator.program;
        let classes = std::iter::once(class).chain(self.ancestors(class));
        let members = classes.flat_map(|class| program.hierarchy.own_members(class));
        members.filter(|&def| program.def(def).kind == NodeKind::Method && self.has_slot(def)).collect()
    }

    /// Finds, for each method of each ancestor, the member that this type runs in its place.
    fn declared(&mut self, class: Def) {
        let program = self.evaluator.program;
        let receiver = self.evaluator.receiver(class);
        for ancestor in self.ancestors(class) {
            if !program.rules(class.file).subtypes_override
                && program.def(ancestor).kind != NodeKind::Interface
            {
                continue;
            }
            for base in
                program.hierarchy.own_members(ancestor).filter(|&it| self.has_slot(it)).collect::<Vec<_>>()
            {
                let name = &program.def(base).name;
                // A block's members are looked up in the block itself, since its type may be from outside.
                let is_block = program.def(class).attached_to.is_some();
                let candidates = match is_block {
                    true => program.named(Scope::Owner(class), name).to_vec(),
                    false => self
                        .evaluator
                        .member(&receiver, name, Want::Anything)
                        .iter()
                        .filter_map(Meaning::def)
                        .collect(),
                };
                for own in candidates {
                    if is_block || !self.is_in_block(own) {
                        self.note_override(own, base);
                    }
                }
            }
        }
    }

    /// A member of an `impl` block overrides only what that block's own trait declares.
    fn is_in_block(&self, def: Def) -> bool {
        let program = self.evaluator.program;
        program.def(def).parent.is_some_and(|parent| program.def(def.sibling(parent)).attached_to.is_some())
    }

    fn note_override(&mut self, own: Def, base: Def) {
        let program = self.evaluator.program;
        let (own, base) = (program.hierarchy.whole(own), program.hierarchy.whole(base));
        let runs = program.def(own).kind.is_callable();
        let same_role = program.def(own).is(Traits::SETTER) == program.def(base).is(Traits::SETTER);
        let is_overload = program.rules(own.file).overloads && !self.same_signature(own, base, false);
        let is_sibling = program.owner(own) == program.owner(base);
        if !is_sibling
            && (runs || program.def(base).is(Traits::GETTER))
            && same_role
            && !is_overload
            && self.has_slot(own)
        {
            self.found.push((own, EdgeKind::Overrides, base));
        }
    }

    fn implicit(&mut self, class: Def, shapes: &Shapes<'a>) {
        let (program, rules) = (self.evaluator.program, self.evaluator.program.rules(class.file));
        if shapes.is_empty()
            || program.def(class).kind == NodeKind::Interface
            || program.def(class).is(Traits::STRUCTURAL)
        {
            return;
        }
        let methods = self.all_methods(class);
        let mut by_name = FxHashMap::default();
        methods.iter().rev().for_each(|&def| _ = by_name.insert(program.def(def).name.as_str(), def));
        for (interface, required) in
            by_name.keys().filter_map(|&name| shapes.get(&(rules.family, name))).flatten()
        {
            let pairs = required.iter().map(|&wanted| {
                let own = *by_name.get(program.def(wanted).name.as_str())?;
                let is_private = program.def(wanted).is(Traits::PRIVATE);
                let is_seen = !is_private
                    || program.modules.of(own.file, None) == program.modules.of(wanted.file, None);
                (is_seen && self.same_signature(own, wanted, !rules.dynamic_types)).then_some((own, wanted))
            });
            if let Some(pairs) = pairs.collect::<Option<Vec<_>>>() {
                self.found.push((class, EdgeKind::Implements, *interface));
                let differing = pairs.into_iter().filter(|(own, wanted)| own != wanted);
                self.found.extend(differing.map(|(own, wanted)| (own, EdgeKind::Overrides, wanted)));
            }
        }
    }

    /// The functions of an object literal implement the members of the type that is expected of it.
    fn records(&mut self, file: u32) {
        let program = self.evaluator.program;
        for (at, expression) in program.source(file).expressions(file) {
            let Expr::Record(entries) = expression.form else { continue };
            for entry in program.items(file, entries) {
                let (Expr::Entry { value, .. }, Some(name)) = (program.form(entry), program.name_of(entry))
                else {
                    continue;
                };
                let own = self.evaluator.meanings(at.to(value)).first().and_then(Meaning::def);
                let Some(own) = own.filter(|&def| {
                    program.def(def).kind.is_callable() && !program.def(def).is(Traits::HIDDEN)
                }) else {
                    continue;
                };
                let expected = self.evaluator.expected(at);
                let members = self.evaluator.member(&expected, name, Want::Value);
                let bases = members
                    .iter()
                    .filter_map(Meaning::def)
                    .filter(|&base| base != own && !program.source(base.file).is_prelude);
                self.found.extend(bases.map(|base| (own, EdgeKind::Overrides, base)));
            }
        }
    }

    fn same_signature(&mut self, left: Def, right: Def, with_results: bool) -> bool {
        let program = self.evaluator.program;
        let types = |def: Def| {
            let parameters =
                program.def(def).parameters.iter().map(move |&it| program.binding(def.file, it).declared);
            parameters
                .chain(with_results.then_some(program.def(def).declared))
                .map(move |it| it.map(|id| def.at(id)))
        };
        program.def(left).parameters.len() == program.def(right).parameters.len()
            && types(left).zip(types(right)).all(|pair| match pair {
                (Some(left), Some(right)) => {
                    let (left, right) = (self.evaluator.instance(left), self.evaluator.instance(right));
                    may_be_same(program, &left, &right)
                }
                (left, right) => left.is_none() == right.is_none() || !with_results,
            })
    }
}

/// Whether two types are the same as far as anything is known of them.
fn may_be_same<'a>(program: &Program<'a>, left: &Value<'a>, right: &Value<'a>) -> bool {
    let all = |left: &[Value<'a>], right: &[Value<'a>]| {
        left.iter().zip(right).all(|(a, b)| may_be_same(program, a, b))
    };
    match (left, right) {
        (Value::Unknown | Value::Parameter(_) | Value::Union(_), _)
        | (_, Value::Unknown | Value::Parameter(_) | Value::Union(_)) => true,
        // A type that is written in place is a definition of its own each time that it is written.
        (Value::Object(it), _) | (_, Value::Object(it)) if program.def(it.class).name.is_empty() => true,
        (Value::Object(left), Value::Object(right)) => {
            left.class == right.class && all(left.arguments(), right.arguments())
        }
        (Value::Outside(left), Value::Outside(right)) => left.names.last() == right.names.last(),
        (Value::Tuple(left), Value::Tuple(right)) => left.len() == right.len() && all(left, right),
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}
