//! Strings that name a template where no rule says that it is rendered, as in a team's own wrapper.

use blastline_model::code::Expr;
use blastline_model::template::ends_like_template;
use blastline_model::unseen::Spelling;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Program};

use super::{Render, texts};
use crate::flow::{Open, Point};
use crate::matcher::Matcher;
use crate::matcher::callbacks::place;
use crate::matcher::calls::first_open;

/// How many callers are tried for a name that a helper completes.
const MAX_CALLERS: usize = 1000;
/// How far out from a string the call that declares a route is sought.
const MAX_NESTING: usize = 6;

fn ends_name(program: &Program<'_>, at: At) -> bool {
    program.literal(at).is_some_and(ends_like_template)
}

impl Matcher<'_, '_> {
    pub(super) fn renders_by_name(&mut self) -> Vec<Render> {
        let (program, mut renders) = (self.program, Vec::new());
        for (file, source) in program.files() {
            if !program.repository.facts(file).namings.iter().any(|it| it.spelling == Spelling::Template) {
                continue;
            }
            for (at, expression) in source.expressions(file) {
                match expression.form {
                    Expr::Text(text) if ends_name(program, at) => {
                        // A path from the root is a URL's.
                        let name = Some(program.code(file).text(text)).filter(|it| !it.starts_with('/'));
                        let names = Vec::from_iter(name.map(str::to_owned));
                        renders.push(Render::new(Holder::around(program, at), at, names, None));
                    }
                    Expr::Concat(parts)
                        if program
                            .items(file, parts)
                            .next_back()
                            .is_some_and(|it| ends_name(program, it)) =>
                    {
                        self.spell_for_callers(at, &mut renders);
                    }
                    _ => {}
                }
            }
        }
        renders
    }

    /// `name + ".html"` names a template for each caller that gives `name`.
    fn spell_for_callers(&mut self, at: At, renders: &mut Vec<Render>) {
        let mut pending = vec![Point::from(at)];
        for _ in 0..MAX_CALLERS {
            let Some(point) = pending.pop() else { break };
            let calls = point.context.assumptions().filter(|(open, _)| matches!(open, Open::Parameters(_)));
            let user = calls.last().map_or(at, |(_, call)| call.at);
            let spellings = self.tracer.spell_for(&point, Some([at, user]));
            let choices =
                first_open(&spellings).map(|open| self.tracer.assume(&point, open)).unwrap_or_default();
            if choices.is_empty() {
                let render = Render::new(Holder::around(self.program, user), user, texts(spellings), None);
                renders.push(Render { context: vec![user.into()], ..render });
            }
            pending.extend(choices);
        }
    }

    /// The endpoints that a call around a string declares, as in `route("/about", page("about.html"))`.
    pub(super) fn endpoints_around(&self, at: At) -> Vec<usize> {
        let program = self.program;
        let outer = |&at: &At| program.enclosing(at);
        let calls = std::iter::successors(outer(&at), outer).take(MAX_NESTING);
        let places: Vec<_> =
            calls.filter(|&it| program.invocation(it).is_some()).map(|it| place(program, it)).collect();
        let endpoints = self.wiring.endpoints.iter().enumerate().filter(|_| !places.is_empty());
        endpoints.filter(|(_, it)| places.contains(&(it.file, it.at))).map(|(place, _)| place).collect()
    }
}
