//! Which expressions of a file take their values from untyped parameters.
//!
//! ```text
//! def send(channel, retries: int):
//!     transport = channel.transport      relies on `send`, and is a use: its meaning is the callers' choice
//!     transport.notify()                 so is this
//!     log(channel)                       and this, since it passes the parameter on
//!     retries.bit_length()               does not: its type is declared
//! ```

use blastline_model::code::{BindingId, BindingKind, Code, DefId, Expr, ExprId, List, Role};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Reliance {
    /// By expression.
    functions: Vec<Option<DefId>>,
    uses: FxHashMap<DefId, Vec<ExprId>>,
}

impl Reliance {
    pub fn new(code: &Code, prelude: &Code) -> Self {
        let mut this =
            Self { functions: Vec::with_capacity(code.expressions.len()), uses: FxHashMap::default() };
        let standard = prelude.definitions.iter().filter(|it| it.parent.is_none());
        let standard: FxHashSet<_> = standard.map(|it| it.name.as_str()).collect();
        for (place, expression) in code.expressions.iter().enumerate() {
            let any = |items: List| code.list(items).iter().find_map(|&it| this.of(code, it));
            let (function, used) = match expression.form {
                Expr::Local(local) => (this.of_binding(code, local), None),
                Expr::Member { object, .. }
                | Expr::Implicit { object, .. }
                | Expr::Unwrap { object, .. }
                | Expr::Index { object, .. } => (this.of(code, object), this.of(code, object)),
                Expr::Nth { tuple: inner, .. }
                | Expr::Entry { value: inner, .. }
                | Expr::Spread(inner)
                | Expr::TypeOf(inner) => (this.of(code, inner), None),
                Expr::Either(items) | Expr::List(items) | Expr::Tuple(items) | Expr::Record(items) => {
                    (any(items), None)
                }
                Expr::Call { callee, arguments } | Expr::New { class: callee, arguments } => {
                    // Standard functions, such as one that sorts, give back what they are given.
                    let form = code.expression(callee).form;
                    let passes_on = matches!(form, Expr::Name(name) if standard.contains(code.text(name)));
                    let (called, given) = (this.of(code, callee), any(arguments));
                    (called.or(given.filter(|_| passes_on)), called.or(given))
                }
                _ => (None, None),
            };
            this.functions.push(function);
            if let Some(function) = used.filter(|_| expression.role != Role::Plumbing) {
                this.uses.entry(function).or_default().push(ExprId::new(place));
            }
        }
        this
    }

    /// The versions of a local that is assigned twice come last in the file, so locals are not looked up.
    fn of(&self, code: &Code, id: ExprId) -> Option<DefId> {
        match code.expression(id).form {
            Expr::Local(local) => self.of_binding(code, local),
            _ => self.function_behind(id),
        }
    }

    fn of_binding(&self, code: &Code, local: BindingId) -> Option<DefId> {
        let binding = code.binding(local);
        match binding.kind {
            _ if binding.declared.is_some() => None,
            BindingKind::Parameter { function, .. } => Some(function),
            _ => self.function_behind(binding.value?),
        }
    }

    pub fn function_behind(&self, id: ExprId) -> Option<DefId> {
        *self.functions.get(id.get())?
    }

    pub fn uses(&self, function: DefId) -> &[ExprId] {
        self.uses.get(&function).map_or(&[], |uses| uses)
    }
}
