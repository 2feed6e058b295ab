//! The methods that a language calls for syntax that does not name them.
//!
//! A hook's name may list alternatives, of which the first that a type has is called:
//! `__str__,__repr__`. It may also say which interface's method is meant: `Display::fmt`.

use crate::rules::Words;

/// Before the start of a name, stands for every member whose name starts so.
pub const STARTING_WITH: char = '^';

/// Empty where the language has none.
pub struct Hooks {
    /// Turns a value into text, for a template or a concatenation.
    pub to_text: &'static str,
    /// Starts a loop over a value.
    pub iterate: &'static str,
    /// Takes `x[i] = value`.
    pub assign_index: &'static str,
    /// Supplies the members that a class lacks.
    pub missing_member: &'static str,
    /// Of the object that a class holds as a field: runs when the field is read, and when it is written.
    pub field_read: &'static str,
    pub field_written: &'static str,
    /// Runs at the end of every instance's life.
    pub release: &'static str,
    /// What the methods that a type inherits from the prelude are built on.
    pub advance: &'static str,
    pub conversions: &'static [Conversion],
    /// The member of a result that gives its error.
    pub failure: &'static str,
    /// The methods that take a result's value out, or pass it on unchanged.
    pub unwrapping: Words,
}

impl Hooks {
    pub const NONE: Self = Self {
        to_text: "",
        iterate: "",
        assign_index: "",
        missing_member: "",
        field_read: "",
        field_written: "",
        release: "",
        advance: "",
        conversions: &[],
        failure: "",
        unwrapping: Words(""),
    };
}

/// Syntax that runs a function of the type that its result must have.
pub struct Conversion {
    /// The method that is called, or the member behind the operator.
    pub written: &'static str,
    pub runs: &'static str,
    pub makes: Made,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Made {
    /// What its place expects.
    Value,
    /// The same, inside a result.
    Success,
    /// The error of the function around it, from its operand's.
    Failure,
}
