//! What is added to a list after it is made.
//!
//! ```text
//! routes = [home]           the additions to `[home]` are `cart` and `admin_routes`
//! routes.append(cart)
//! routes.extend(admin_routes)
//! ```

use blastline_model::code::{BindingKind, Expr};
use blastline_resolve::program::{At, receiver};
use rustc_hash::FxHashMap;

use super::Tracer;
use crate::format::TextFunction;

/// For each expression of one file that makes a list, the calls in that file that add to it.
pub(super) type Additions = FxHashMap<At, Vec<At>>;

impl Tracer<'_, '_> {
    /// The calls that add to what is made at `list`, through the variable that it is first given to.
    pub fn calls_adding_to(&mut self, list: At) -> Vec<At> {
        if !self.additions.contains_key(&list.file) {
            let found = self.additions_in(list.file);
            self.additions.insert(list.file, found);
        }
        self.additions[&list.file].get(&list).cloned().unwrap_or_default()
    }

    fn additions_in(&mut self, file: u32) -> Additions {
        let (program, mut found) = (self.program, Additions::default());
        for (call, _) in program.source(file).expressions(file) {
            let holder = program.invocation(call).and_then(|(callee, _)| receiver(program, callee));
            if let Some(holder) = holder.filter(|_| self.text_function(call) == Some(TextFunction::AddItems))
            {
                self.values_given(holder)
                    .into_iter()
                    .for_each(|list| found.entry(list).or_default().push(call));
            }
        }
        found
    }

    /// What a local, a variable or a field is given.
    fn values_given(&mut self, holder: At) -> Vec<At> {
        let program = self.program;
        if let Expr::Local(local) = program.form(holder) {
            let binding = program.binding(holder.file, local);
            let is_own = !matches!(binding.kind, BindingKind::Parameter { .. });
            return Vec::from_iter(binding.value.filter(|_| is_own).map(|it| holder.to(it)));
        }
        let values = self.definition_meant(holder).map(|def| self.held_by(def));
        values.into_iter().flatten().map(|it| it.at).collect()
    }
}
