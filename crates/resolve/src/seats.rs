//! Where each expression of a file stands, for the lookups that go from a part to its whole.

use blastline_model::code::{BindingKind, Code, DefId, Expr, ExprId, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seat {
    Nowhere,
    /// An argument, an entry, an item, a branch, a generic type or the object of a member, in this expression.
    In(ExprId),
    /// The value of something declared to be of this type.
    Declared(ExprId),
    /// A value of this variable, or a result of this function.
    ValueOf(DefId),
    Decorates(DefId),
    /// A decorator of this function's parameter at this place.
    DecoratesParameter(DefId, u16),
}

pub struct Seats {
    of_expression: Vec<Seat>,
    of_definition: Vec<Seat>,
}

impl Seats {
    pub fn new(code: &Code) -> Self {
        let mut seats = vec![Seat::Nowhere; code.expressions.len()];
        let mut put = |part: ExprId, seat| {
            if part.known().is_some() && seats[part.get()] == Seat::Nowhere {
                seats[part.get()] = seat;
            }
        };
        for binding in &code.bindings {
            if let BindingKind::Parameter { function, place } = binding.kind {
                let seat = Seat::DecoratesParameter(function, place);
                code.list(binding.decorators).iter().for_each(|&it| put(it, seat));
            }
            binding
                .value
                .zip(binding.declared)
                .into_iter()
                .for_each(|(value, class)| put(value, Seat::Declared(class)));
        }
        for (place, definition) in code.definitions.iter().enumerate() {
            definition.decorators.iter().for_each(|&it| put(it, Seat::Decorates(DefId::new(place))));
            definition.values.iter().for_each(|&it| put(it, Seat::ValueOf(DefId::new(place))));
        }
        for (place, expression) in code.expressions.iter().enumerate() {
            let whole = Seat::In(ExprId::new(place));
            match expression.form {
                Expr::Cast { value, class } => put(value, Seat::Declared(class)),
                Expr::Apply { generic, .. } if !matches!(code.expression(generic).role, Role::Callee(_)) => {
                    put(generic, whole)
                }
                Expr::Entry { value: part, .. } | Expr::Member { object: part, .. } => put(part, whole),
                Expr::Call { arguments: parts, .. }
                | Expr::New { arguments: parts, .. }
                | Expr::Record(parts)
                | Expr::List(parts)
                | Expr::Either(parts) => code.list(parts).iter().for_each(|&part| put(part, whole)),
                _ => {}
            }
        }
        let mut of_definition = vec![Seat::Nowhere; code.definitions.len()];
        for (expression, &seat) in code.expressions.iter().zip(&seats) {
            if let (Expr::Definition(def), true) = (expression.form, seat != Seat::Nowhere) {
                of_definition[def.get()] = seat;
            }
        }
        Self { of_expression: seats, of_definition }
    }

    pub fn of(&self, expression: ExprId) -> Seat {
        self.of_expression[expression.get()]
    }

    /// Where a function that is written in place stands.
    pub fn of_definition(&self, def: DefId) -> Seat {
        self.of_definition[def.get()]
    }
}
