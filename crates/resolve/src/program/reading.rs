//! Short questions about one expression or definition, which the resolver and the rules of models share.

use blastline_model::code::{Expr, Expression};
use blastline_model::graph::Position;

use super::{At, Def, Program};
use crate::seats::Seat;

impl<'a> Program<'a> {
    /// The file and the position of an expression.
    pub fn place(&self, at: At) -> (u32, Position) {
        (at.file, self.expression(at).at)
    }

    /// The file and the position of a definition's name.
    pub fn place_of(&self, def: Def) -> (u32, Position) {
        (def.file, self.def(def).extent.name)
    }

    /// What a string literal says.
    pub fn literal(&self, at: At) -> Option<&'a str> {
        if let Expr::Text(text) = self.form(at) { Some(self.code(at.file).text(text)) } else { None }
    }

    /// What a call invokes, or else the expression itself: `Get`, for both `@Get("/cart")` and `@Get`.
    pub fn head_of(&self, at: At) -> At {
        self.invocation(at).map_or(at, |(callee, _)| callee)
    }

    /// The expression that this one is [a part of](Seat::In).
    pub fn enclosing(&self, at: At) -> Option<At> {
        if let Seat::In(whole) = self.seat(at) { Some(at.to(whole)) } else { None }
    }

    /// The type arguments that a call or a construction is written with.
    pub fn type_arguments(&self, call: At) -> Vec<At> {
        let (Expr::Call { callee, .. } | Expr::New { class: callee, .. }) = self.form(call) else {
            return Vec::new();
        };
        let Expr::Apply { arguments, .. } = self.form(call.to(callee)) else { return Vec::new() };
        self.items(call.file, arguments).collect()
    }

    /// For each of a function's parameters, the type that it is declared with.
    pub fn parameter_types(&self, function: Def) -> Vec<Option<At>> {
        let parameters = self.def(function).parameters.iter().map(|&it| self.binding(function.file, it));
        parameters.map(|it| Some(function.at(it.declared?))).collect()
    }

    /// A definition's expressions in their order, without those of the definitions inside it.
    pub fn own_expressions(&self, def: Def) -> impl Iterator<Item = (At, &'a Expression)> + use<'_, 'a> {
        let code = self.code(def.file);
        self.source(def.file)
            .expressions_within(def.id)
            .iter()
            .map(move |&id| (def.at(id), code.expression(id)))
    }
}
