//! The commands that code runs by their names.

use blastline_resolve::program::Def;

use super::names::fits;
use crate::flow::HOLE;
use crate::format::{Arg, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

#[derive(Default)]
pub(super) struct Commands<'a> {
    /// Each command's name, class and handlers.
    offered: Vec<(String, Def, Vec<Def>)>,
    /// The calls that run one, each with where it gives the name.
    pub runs: Vec<(Call, &'a Arg, &'a Rule)>,
}

impl<'a> Matcher<'_, 'a> {
    pub(in crate::matcher) fn offer_command(&mut self, name: &str, class: Def, handlers: &[Def]) {
        self.testing.commands.offered.push((name.to_owned(), class, handlers.to_vec()));
    }

    /// A test that computes the name may run each command that fits it.
    pub(super) fn tie_commands(&mut self, commands: &Commands<'a>) {
        for &(ref call, name, rule) in &commands.runs {
            self.turn_to_file(call.point.at.file);
            for call in self.instances_for(call, &[Some(name)]) {
                let (at, mut names) = (call.outermost(), self.texts(&call, name));
                names.retain(|it| self.is_test(at) || !it.text.contains(HOLE));
                let named =
                    commands.offered.iter().filter(|it| names.iter().any(|name| fits(&name.text, &it.0)));
                for (_, class, handlers) in named {
                    handlers.iter().for_each(|&handler| self.call_on(at, handler, &[*class], &rule.label));
                }
            }
        }
    }
}
