//! A loop that loads each file of a folder, and mounts its router under the file's name.
//!
//! ```text
//! for (const name of names) app.use(`/api/${name}`, require(`./routes/${name}`))
//! ```
//!
//! Which files the loop skips is not read. It is taken to mount the folder's routers that nothing else does.

use blastline_model::code::{BindingId, BindingKind, Expr};
use blastline_model::paths as files;
use blastline_resolve::program::{At, Program, receiver};
use blastline_resolve::seats::Seat;

use super::shaped;
use crate::flow::{HOLE, Point};
use crate::format::{Arg, Model, TextFunction};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::Mount;

/// Stands for the file's name in a prefix, and in the path that is loaded.
const NAME: &str = "\u{2}";
const MAX_DEPTH: u8 = 8;

pub(in crate::matcher) struct Loader {
    folder: String,
    /// Whether a file in a folder of that name is loaded, as by `./${name}/routes`.
    goes_deeper: bool,
    mounts: Vec<Mount>,
}

impl Loader {
    /// How a router that is made in the file at `path` is mounted, if that file is loaded.
    pub(super) fn mounts_of(&self, path: &str) -> Option<Vec<Mount>> {
        let rest = files::inside(&self.folder, path)?;
        let is_loaded = match rest.split_once('/') {
            Some((_, deeper)) => self.goes_deeper || deeper.starts_with("index."),
            None => !self.goes_deeper,
        };
        let name = rest.split(['/', '.']).next().filter(|_| is_loaded)?;
        Some(
            self.mounts
                .iter()
                .map(|it| Mount { prefix: it.prefix.replace(NAME, name), ..it.clone() })
                .collect(),
        )
    }
}

/// The parameter or loop variable that an expression is worked out from. Of several, the last.
fn varying(program: &Program<'_>, at: At, depth: u8) -> Option<BindingId> {
    let inner = |part: At| varying(program, part, depth.checked_sub(1)?);
    match program.form(at) {
        Expr::Local(local) => {
            let binding = program.binding(at.file, local);
            let value = binding.value.map(|it| at.to(it));
            let is_item = value.is_some_and(|it| matches!(program.form(it), Expr::Implicit { .. }));
            if is_item || matches!(binding.kind, BindingKind::Parameter { .. }) {
                Some(local)
            } else {
                inner(value?)
            }
        }
        Expr::Member { object, .. } | Expr::Index { object, .. } => inner(at.to(object)),
        Expr::Concat(parts) => program.items(at.file, parts).rev().find_map(inner),
        Expr::Call { callee, arguments } => {
            std::iter::once(at.to(callee)).chain(program.items(at.file, arguments)).rev().find_map(inner)
        }
        _ => None,
    }
}

impl<'a> Matcher<'_, 'a> {
    /// Acts on a `use` rule whose last target is loaded by a computed name. `None` for any other.
    pub(in crate::matcher) fn mount_loaded(
        &mut self,
        call: &Call,
        model: &'a Model,
        prefix: Option<&Arg>,
        targets: Option<&Arg>,
    ) -> Option<()> {
        let (program, at, mut targets) = (self.program, call.point.at, self.pick(call, targets));
        let path = self.loaded_path(&targets.pop()?)?;
        let variable = varying(program, path, MAX_DEPTH)?;
        let loaded = self.text_around(path, variable, MAX_DEPTH);
        let (before, after) = loaded.split_once(NAME)?;
        // What is not known of the folder is where the calling file lies.
        let folder = files::join(files::folder(program.source(at.file).path), before.rsplit(HOLE).next()?)?;

        let mut written = self.pick(call, prefix);
        written.retain(|it| targets.contains(it) && !self.runs(it, model));
        targets.retain(|it| !written.contains(it));
        let prefix =
            written.first().map(|it| self.text_around(it.at, variable, MAX_DEPTH)).unwrap_or_default();
        if prefix.contains(HOLE) {
            return None;
        }
        let (prefix, middleware) = (shaped(&prefix, model), self.middleware_at(&targets, model));
        // Among its router's middleware, a loop that is written as a callback stands where that is given.
        let at = match program.around(at).next().map(|it| program.seat_of(it)) {
            Some(Seat::In(outer)) => at.to(outer),
            _ => at,
        };
        let on = |parent| Mount { middleware: middleware.clone(), ..Mount::on(parent, &prefix, at) };
        let mounts = self.receivers(call, model).into_iter().map(on).collect();
        self.routers.loaders.push(Loader { folder, goes_deeper: after.contains('/'), mounts });
        Some(())
    }

    /// The path by which a value, or the module that it is a member of, is loaded.
    fn loaded_path(&mut self, value: &Point) -> Option<At> {
        let program = self.program;
        let mut source = self.tracer.sources(value).pop()?;
        if let Expr::Member { object, .. } = program.form(source.at) {
            source = self.tracer.sources(&source.to(source.at.to(object))).pop()?;
        }
        let (_, arguments) = program.invocation(source.at)?;
        let loads = self.tracer.text_function(source.at) == Some(TextFunction::LoadModule);
        program.items(source.at.file, arguments).next().filter(|it| loads && it.file == value.at.file)
    }

    /// What a string says, with [`NAME`] for each part that is worked out from `variable`.
    fn text_around(&mut self, at: At, variable: BindingId, depth: u8) -> String {
        let program = self.program;
        let varies = |part: At| varying(program, part, depth) == Some(variable);
        if !varies(at) {
            return self.tracer.spell_for(&at.into(), None).pop().map(|it| it.text).unwrap_or_default();
        }
        let (parts, separator): (Vec<_>, _) = match program.form(at) {
            Expr::Concat(parts) => (program.items(at.file, parts).collect(), ""),
            Expr::Local(local) if local != variable => {
                (Vec::from_iter(program.binding(at.file, local).value.map(|it| at.to(it))), "")
            }
            Expr::Call { callee, arguments }
                if self.tracer.text_function(at) == Some(TextFunction::JoinPath)
                    && !receiver(program, at.to(callee)).is_some_and(varies) =>
            {
                (program.items(at.file, arguments).collect(), "/")
            }
            _ => return NAME.to_owned(),
        };
        let texts = parts.into_iter().map(|it| self.text_around(it, variable, depth.saturating_sub(1)));
        texts.collect::<Vec<_>>().join(separator)
    }
}
