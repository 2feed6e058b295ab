//! Chooses among definitions that share a name: by namespace, by overload, then by nearness.

use blastline_model::NodeKind;
use blastline_model::code::{Expr, Role, Traits};
use blastline_model::paths;
use smallvec::smallvec;

use super::{Evaluator, Meaning, Meanings};
use crate::layout::nearness;
use crate::modules::Target;
use crate::program::{At, Def, Program};
use crate::seats::Seat;
use crate::value::{MAX_CHOICES, Value};

/// A name with more possible targets than this is ambiguous.
const MAX_TARGETS: usize = 6;
const MAX_TIED: usize = 12;
/// The score of a value of exactly the wanted type. It exceeds any type's number of ancestors.
const EXACT_FIT: u8 = 100;

/// What a name is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Want {
    Anything,
    Value,
    Type,
    Write,
    /// To be invoked by this call or construction.
    Call(At),
}

impl<'a> Evaluator<'_, 'a> {
    /// How well a definition's kind serves; 0 is best. Past 3, the search should go on.
    fn rank(&self, def: Def, want: Want) -> u8 {
        let (definition, rules) = (self.program.def(def), self.program.rules(def.file));
        let kind = definition.kind;
        let is_only_a_type = matches!(kind, NodeKind::Interface | NodeKind::Type);
        let constructs =
            matches!(want, Want::Call(call) if matches!(self.program.form(call), Expr::New { .. }));
        // Where functions and values share a namespace, the wrong kind still hides what is further out.
        let mismatch = if rules.separate_namespaces { 4 } else { 3 };
        match want {
            Want::Anything => 0,
            _ if definition.is(Traits::CONSTRUCTOR) && rules.separate_namespaces => 4,
            Want::Type if kind.is_type() => 0,
            Want::Type if kind == NodeKind::Module => 1,
            Want::Type => mismatch,
            Want::Call(_) if constructs && kind.is_type() => u8::from(is_only_a_type) * 2,
            Want::Call(_) if constructs && kind.is_callable() && rules.separate_namespaces => mismatch,
            Want::Call(_) if kind.is_callable() && !definition.is(Traits::GETTER | Traits::SETTER) => {
                u8::from(constructs)
            }
            Want::Call(_) if kind.is_type() || kind == NodeKind::Module => 2 + u8::from(is_only_a_type),
            Want::Call(_) if kind == NodeKind::Field && rules.separate_namespaces => 4,
            Want::Write if definition.is(Traits::SETTER) => 0,
            _ if definition.is(Traits::SETTER) || is_only_a_type || kind == NodeKind::Module => 3,
            Want::Value | Want::Write
                if kind.is_callable() && !definition.is(Traits::GETTER) && rules.separate_namespaces =>
            {
                2
            }
            _ => 1,
        }
    }

    /// Whether the search for a name can end at this definition.
    pub(super) fn suits(&self, def: Def, want: Want) -> bool {
        self.rank(def, want) < 4
            && !matches!(want, Want::Call(call) if self.is_overloadable(def) && !self.takes(def, call))
    }

    fn is_overloadable(&self, def: Def) -> bool {
        (self.program.rules(def.file).overloads || self.implements_in_block(def))
            && self.program.def(def).kind.is_callable()
            && !self.program.def(def).is(Traits::GETTER)
    }

    /// Whether it is in a block that implements an interface. One type may do so for several type arguments.
    fn implements_in_block(&self, def: Def) -> bool {
        let block = self.program.def(def).parent.map(|id| self.program.def(def.sibling(id)));
        block.is_some_and(|block| block.attached_to.is_some() && !block.bases.is_empty())
    }

    /// Whether a function takes as many arguments as a call gives.
    pub(super) fn takes(&self, def: Def, call: At) -> bool {
        let (program, definition) = (self.program, self.program.def(def));
        let Some((_, arguments)) = program.invocation(call) else { return true };
        let given = program
            .items(call.file, arguments)
            .filter(|&it| !matches!(program.expression(it).role, Role::FieldOf(_)))
            .count();
        let is_variadic = definition.is(Traits::VARIADIC);
        let required =
            definition.parameters.iter().filter(|&&it| program.binding(def.file, it).value.is_none()).count();
        let spreads =
            program.items(call.file, arguments).any(|it| matches!(program.form(it), Expr::Spread(_)));
        spreads
            || given + usize::from(is_variadic) >= required
                && (is_variadic || given <= definition.parameters.len())
    }

    /// The candidates of the best kind, and of those the overloads that fit best.
    pub fn best(&mut self, mut candidates: Meanings<'a>, want: Want) -> Meanings<'a> {
        if candidates.len() < 2 {
            return candidates;
        }
        keep_highest(&mut candidates, |meaning| {
            meaning.def().map_or(3, |def| 2 * (5 - self.rank(def, want)))
        });
        // A type's own method hides those that it has through an interface.
        if candidates.windows(2).all(|pair| self.holder(&pair[0]) == self.holder(&pair[1])) {
            keep_highest(&mut candidates, |meaning| {
                meaning.def().is_none_or(|def| {
                    !self.implements_in_block(def) && !self.program.def(def).is(Traits::EXPLICIT)
                })
            });
        }
        if let Want::Call(call) = want { self.best_overloads(candidates, call) } else { candidates }
    }

    fn holder(&self, meaning: &Meaning<'a>) -> Option<Def> {
        self.program.owner(meaning.def()?)
    }

    pub(super) fn best_overloads(&mut self, mut candidates: Meanings<'a>, call: At) -> Meanings<'a> {
        keep_highest(&mut candidates, |meaning| {
            match meaning.def().filter(|&def| self.is_overloadable(def)) {
                Some(def) if self.takes(def, call) => self.overload_fit(def, call),
                Some(_) => 0,
                None => 1,
            }
        });
        candidates
    }

    /// Above 1 when no argument is known to be of the wrong type; higher for each that is of the right one.
    fn overload_fit(&mut self, def: Def, call: At) -> u32 {
        let is_variadic = self.program.def(def).is(Traits::VARIADIC);
        let mut total = 2 + u32::from(!is_variadic);
        for (argument, declared) in self.arguments_with_types(def, call) {
            if self.takes_expected_type(argument) {
                continue;
            }
            let given = self.value(argument);
            let Some(fit) = self.fit(&given, &declared) else { return 1 };
            total += 2 * u32::from(fit);
        }
        total
    }

    /// A class that is passed as a value is an instance of the language's type for classes, if it has one.
    pub(super) fn as_argument(&self, given: &Value<'a>) -> Value<'a> {
        let Value::Type(instance) = given else { return given.clone() };
        self.builtin(self.home, self.rules(self.home).builtins.class, vec![(**instance).clone()])
            .or_else(|| given.clone())
    }

    /// Highest when a value is of a type, less the further it derives from it, 0 when it may be, and
    /// `None` when it is not.
    pub fn fit(&mut self, given: &Value<'a>, declared: &Value<'a>) -> Option<u8> {
        let is_standard = |this: &Self, class: Def| this.program.source(class.file).is_prelude;
        let is_type_name = |names: &[&str]| matches!(names, [name] if name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase));
        match (&self.as_argument(given), declared) {
            (given, Value::Object(declared))
                if given.declared().is_some() && is_standard(self, declared.class) =>
            {
                let distance = self.declared_types(given).iter().position(|it| it.class == declared.class);
                Some(distance.map_or(0, |distance| EXACT_FIT - distance as u8))
            }
            // What is known to be of an outside type is of none of the repository's.
            (Value::Outside(given), Value::Object(declared))
                if !is_standard(self, declared.class) && !given.opaque && is_type_name(&given.names) =>
            {
                None
            }
            (Value::Object(given), Value::Object(declared)) if given.class == declared.class => {
                Some(EXACT_FIT)
            }
            // Two languages of a family each describe their standard types.
            (Value::Object(given), Value::Object(declared))
                if given.class.file != declared.class.file
                    && is_standard(self, given.class)
                    && is_standard(self, declared.class) =>
            {
                Some(
                    EXACT_FIT
                        * u8::from(
                            self.program.def(given.class).name == self.program.def(declared.class).name,
                        ),
                )
            }
            (Value::Object(given), Value::Object(declared)) => {
                let lineage = self.lineage(given.class);
                lineage
                    .iter()
                    .position(|it| matches!(it, Value::Object(base) if base.class == declared.class))
                    .map(|distance| EXACT_FIT - 1 - distance as u8)
            }
            (Value::Outside(given), Value::Outside(declared)) => {
                Some(EXACT_FIT * u8::from(given.names.last() == declared.names.last()))
            }
            (Value::Object(given), Value::Outside(declared)) => {
                let lineage = self.lineage(given.class);
                Some(u8::from(lineage.iter().any(
                    |it| matches!(it, Value::Outside(base) if base.names.last() == declared.names.last()),
                )))
            }
            (Value::Function(given, _), Value::Function(declared, _)) => {
                let count = |def: Def| self.program.def(def).parameters.len();
                Some(1 + u8::from(count(*given) == count(*declared)))
            }
            (Value::Function(..), Value::Object(declared)) if is_standard(self, declared.class) => None,
            (Value::Object(given), Value::Function(..)) if is_standard(self, given.class) => None,
            _ => Some(0),
        }
    }

    /// Settles what a name at `at` means.
    pub(super) fn choose(&mut self, candidates: Meanings<'a>, want: Want, at: At) -> Meanings<'a> {
        let mut candidates = self.as_whole_module(candidates);
        self.keep_arity(&mut candidates, at);
        let mut chosen = self.best(candidates, want);
        if chosen.len() < 2 || chosen.iter().any(|meaning| meaning.def().is_none()) {
            return chosen;
        }
        let program = self.program;
        let defs = |chosen: &Meanings<'a>| chosen.iter().filter_map(Meaning::def).collect::<Vec<_>>();
        // An implementation stands for its overload signatures, and the first signature for the rest.
        for def in defs(&chosen) {
            let shown = program.hierarchy.whole(def);
            if shown != def && defs(&chosen).contains(&shown) {
                chosen.retain(|meaning| meaning.def() != Some(def));
            }
        }
        chosen.dedup_by_key(|meaning| meaning.def());
        let holders: Vec<_> = chosen.iter().map(|meaning| self.holder(meaning)).collect();
        let are_extensions = defs(&chosen).iter().any(|&def| program.def(def).is(Traits::EXTENSION));
        let is_union = !are_extensions
            && holders.iter().all(Option::is_some)
            && holders.windows(2).any(|pair| pair[0] != pair[1]);
        if !is_union {
            self.keep_nearest(&mut chosen, at);
        }
        let chosen_defs = defs(&chosen);
        // So are the declarations of one signature in one unit, where each platform has a folder.
        let identity = |def: Def| {
            (program.source(def.file).unit, &program.def(def).disambiguator, program.def(def).kind)
        };
        let are_alike = chosen_defs
            .windows(2)
            .all(|pair| identity(pair[0]) == identity(pair[1]) && pair[0].file != pair[1].file);
        let folder = |def: &Def| paths::folder(program.source(def.file).path);
        // Namesakes in one folder are variants for different platforms, and any may be the one built.
        let are_twins = chosen_defs.windows(2).all(|pair| folder(&pair[0]) == folder(&pair[1])) || are_alike;
        let are_overloads = !is_union
            && !are_alike
            && chosen_defs.iter().all(|&def| self.is_overloadable(def))
            && matches!(want, Want::Call(_));
        // Where no type is declared, a table of classes is how one of many is chosen.
        let is_dispatch = is_union && program.rules(at.file).dynamic_types && matches!(want, Want::Call(_));
        let most = if is_dispatch { MAX_CHOICES } else { MAX_TARGETS };
        if chosen.len() > 1 && (chosen.len() > most || are_overloads || !is_union && !are_twins) {
            return smallvec![Meaning::Ambiguous];
        }
        chosen
    }

    /// Where overloading is allowed, types of one name differ in how many type arguments they take.
    fn keep_arity(&self, candidates: &mut Meanings<'a>, at: At) {
        let program = self.program;
        if candidates.len() < 2 || !program.rules(at.file).overloads {
            return;
        }
        let whole = match (program.expression(at).role, program.seat(at)) {
            (Role::Callee(call), _) => match program.form(at.to(call)) {
                Expr::Call { callee, .. } | Expr::New { class: callee, .. } => callee,
                _ => return,
            },
            (_, Seat::In(whole)) => whole,
            _ => at.id,
        };
        let given =
            if let Expr::Apply { arguments, .. } = program.form(at.to(whole)) { arguments.len } else { 0 };
        let class =
            |meaning: &Meaning<'a>| meaning.def().map(|it| program.def(it)).filter(|it| it.kind.is_type());
        let fits =
            |meaning: &Meaning<'a>| class(meaning).map(|it| it.type_parameters.len() == given as usize);
        if candidates.iter().any(|it| fits(it) == Some(true)) {
            candidates.retain(|it| fits(it) != Some(false));
        }
    }

    /// The overloads that fit a call equally well, as far as its arguments' types are known.
    pub(crate) fn tied_overloads(&mut self, callee: At, call: At) -> Meanings<'a> {
        let candidates = self.candidates(callee, Want::Call(call));
        let mut tied = self.best(candidates, Want::Call(call));
        let holder = tied.first().and_then(|it| self.holder(it));
        let is_overload = |it: &Meaning<'a>| {
            it.def().is_some_and(|def| self.is_overloadable(def)) && self.holder(it) == holder
        };
        if holder.is_none() || tied.len() > MAX_TIED || !tied.iter().all(is_overload) {
            tied.clear();
        }
        tied
    }

    /// Whether a call can be of this definition, as far as its arguments' types are known.
    pub(super) fn accepts(&mut self, def: Def, want: Want) -> bool {
        let Want::Call(call) = want else { return true };
        !self.is_overloadable(def) || self.takes(def, call) && self.overload_fit(def, call) > 1
    }

    /// Among copies in several places, prefers what is not test code, then the copy in this file, then one
    /// in an imported file, then the nearest.
    fn keep_nearest(&self, chosen: &mut Meanings<'a>, at: At) {
        let (program, here) = (self.program, self.program.source(at.file));
        keep_highest(chosen, |meaning| {
            meaning.def().map(|def| {
                let there = program.source(def.file);
                let is_imported = is_imported(program, def, at.file);
                let is_stub = program.def(def).is(Traits::ABSTRACT);
                (
                    here.code.is_test || !there.code.is_test,
                    def.file == at.file,
                    is_imported,
                    nearness(here.path, there.path),
                    !is_stub,
                )
            })
        });
    }
}

/// Whether a file imports the file or the module that holds `def`.
fn is_imported(program: &Program<'_>, def: Def, by: u32) -> bool {
    let namespace = program.outward(Some(def)).find(|&it| program.def(it).kind == NodeKind::Module);
    let module = program.modules.of(def.file, namespace.map(|it| it.id));
    program.import_targets(by).iter().any(|&target| match target {
        Target::Inside(_, Some(file)) => file == def.file,
        Target::Inside(whole, None) => Some(whole) == module,
        Target::Outside | Target::Missing => false,
    })
}

fn keep_highest<'a, K: Ord + Clone>(meanings: &mut Meanings<'a>, score: impl FnMut(&Meaning<'a>) -> K) {
    let scores: Vec<_> = meanings.iter().map(score).collect();
    let (highest, mut scores) = (scores.iter().max().cloned(), scores.into_iter());
    meanings.retain(|_| scores.next() == highest);
}
