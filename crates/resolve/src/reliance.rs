//! Which expressions of a file take their values from untyped parameters.
//!
//! ```text
//! def send(channel, retries: int):
//!     transport = channel.transport      relies on `channel`, and is a use: its meaning is the callers' choice
//!     transport.notify()                 so is this
//!     log(channel)                       and this, since it passes the parameter on
//!     retries.bit_length()               does not: its type is declared
//! ```

use blastline_model::code::{BindingId, BindingKind, Code, DefId, Expr, ExprId, List, Role};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Parameter {
    function: DefId,
    place: u16,
}

#[derive(Default)]
pub(crate) struct Reliance {
    /// By expression.
    parameters: Vec<Option<Parameter>>,
    uses: FxHashMap<DefId, Vec<ExprId>>,
    /// The members that are taken from each parameter, and the calls of it.
    demands: FxHashMap<Parameter, Vec<ExprId>>,
}

impl Reliance {
    pub fn new(code: &Code, prelude: &Code) -> Self {
        let mut this = Self::default();
        let standard = prelude.definitions.iter().filter(|it| it.parent.is_none());
        let standard: FxHashSet<_> = standard.map(|it| it.name.as_str()).collect();
        for (id, expression) in (0..).map(ExprId).zip(&code.expressions) {
            let any = |items: List| code.list(items).iter().find_map(|&it| this.of(code, it));
            let (parameter, used, demanded) = match expression.form {
                Expr::Local(local) => (this.of_binding(code, local), None, None),
                Expr::Member { object, .. } => {
                    let parameter = this.of(code, object);
                    (parameter, parameter, parameter)
                }
                Expr::Implicit { object, .. } | Expr::Unwrap { object, .. } | Expr::Index { object, .. } => {
                    (this.of(code, object), this.of(code, object), None)
                }
                Expr::Nth { tuple: inner, .. }
                | Expr::Entry { value: inner, .. }
                | Expr::Spread(inner)
                | Expr::TypeOf(inner) => (this.of(code, inner), None, None),
                Expr::Either(items) | Expr::List(items) | Expr::Tuple(items) | Expr::Record(items) => {
                    (any(items), None, None)
                }
                Expr::Call { callee, arguments } | Expr::New { class: callee, arguments } => {
                    // Standard functions, such as one that sorts, give back what they are given.
                    let form = code.expression(callee).form;
                    let passes_on = matches!(form, Expr::Name(name) if standard.contains(code.text(name)));
                    let (called, given) = (this.of(code, callee), any(arguments));
                    let demanded = called.filter(|_| !matches!(form, Expr::Member { .. }));
                    (called.or(given.filter(|_| passes_on)), called.or(given), demanded)
                }
                _ => (None, None, None),
            };
            this.parameters.push(parameter);
            if expression.role != Role::Plumbing {
                used.into_iter().for_each(|it| this.uses.entry(it.function).or_default().push(id));
                demanded.into_iter().for_each(|it| this.demands.entry(it).or_default().push(id));
            }
        }
        this
    }

    /// The versions of a local that is assigned twice come last in the file, so locals are not looked up.
    fn of(&self, code: &Code, id: ExprId) -> Option<Parameter> {
        match code.expression(id).form {
            Expr::Local(local) => self.of_binding(code, local),
            _ => *self.parameters.get(id.get())?,
        }
    }

    fn of_binding(&self, code: &Code, local: BindingId) -> Option<Parameter> {
        let binding = code.binding(local);
        match binding.kind {
            _ if binding.declared.is_some() => None,
            BindingKind::Parameter { function, place } => Some(Parameter { function, place }),
            _ => *self.parameters.get(binding.value?.get())?,
        }
    }

    pub fn function_behind(&self, id: ExprId) -> Option<DefId> {
        self.parameters.get(id.get())?.map(|it| it.function)
    }

    pub fn uses(&self, function: DefId) -> &[ExprId] {
        self.uses.get(&function).map_or(&[], |uses| uses)
    }

    pub fn demands(&self, function: DefId, place: u16) -> &[ExprId] {
        self.demands.get(&Parameter { function, place }).map_or(&[], |uses| uses)
    }
}
