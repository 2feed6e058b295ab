//! Settings that are kept in code, and read through an object of a library's.
//!
//! ```text
//! settings.PAGE_SIZE         the variable `PAGE_SIZE` of `shop/settings.py`
//! app.config["STOCK_URL"]    what `app.config["STOCK_URL"] = ..` assigns, or `Config.STOCK_URL`
//! ```

use blastline_model::NodeKind;
use blastline_model::code::{Expr, Role};
use blastline_model::settings::is_variable_name;
use blastline_resolve::program::{At, Def, Scope, receiver};

use super::{Point, Tracer};
use crate::format::actions::settings::SettingAction;
use crate::format::{Action, Rule};

/// How many files of a unit are searched for one setting.
const MAX_FILES: usize = 24;

/// Where a setting is set.
pub(crate) struct Setters<'a> {
    pub rule: &'a Rule,
    /// The object that it is read from.
    pub object: At,
    pub variables: Vec<Def>,
    /// The values that are assigned to its key.
    pub assigned: Vec<At>,
}

impl<'a> Tracer<'_, 'a> {
    /// The values of the setting that is read at `at`, if it is one of these and is set.
    pub(super) fn set_in_code(&mut self, at: At) -> Option<Vec<Point>> {
        let Setters { variables, assigned, .. } = self.setters(at)?;
        let held = variables.into_iter().flat_map(|it| self.held_by(it));
        Some(held.chain(assigned.into_iter().map(Point::from)).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    }

    /// `None` unless `at` reads such a setting.
    pub fn setters(&mut self, at: At) -> Option<Setters<'a>> {
        let program = self.program;
        let (object, name) = self.keyed(at).filter(|_| program.expression(at).role != Role::Written)?;
        let rule = self.object_rule(object, |it| matches!(it, SettingAction::SettingsInCode { .. }))?;
        let Action::Settings(SettingAction::SettingsInCode { files }) = &rule.action else { return None };

        let (own, mut files) =
            (program.source(at.file), files.iter().flat_map(|it| program.settings.code_named(it)));
        let is_near = |file: &&u32| {
            let source = program.source(**file);
            source.unit == own.unit && (!source.code.is_test || own.code.is_test) && **file != at.file
        };
        let files: Vec<u32> = files.by_ref().filter(is_near).take(MAX_FILES).copied().collect();
        let is_member = matches!(program.form(at), Expr::Member { .. });
        let mut setters = Setters { rule, object, variables: Vec::new(), assigned: Vec::new() };
        for &file in &files {
            let classes = program.source(file).definitions(file);
            let classes =
                classes.filter(|(_, it)| it.kind == NodeKind::Class).map(|(def, _)| Scope::Owner(def));
            for scope in program.modules.of(file, None).map(Scope::Module).into_iter().chain(classes) {
                setters.variables.extend(program.named(scope, name).iter().filter(|it| it.file == file));
            }
        }
        for file in files.into_iter().chain([at.file]).filter(|_| !is_member) {
            for &(target, value) in &program.code(file).assignments {
                let written = self.keyed(At { file, id: target });
                if written.is_some_and(|it| it.1 == name && program.name_of(it.0) == program.name_of(object))
                {
                    setters.assigned.push(At { file, id: value });
                }
            }
        }
        Some(setters)
    }

    /// The object and the key of `object.KEY`, `object["KEY"]`, `object.get("KEY")` or `get(object, "KEY")`.
    fn keyed(&self, at: At) -> Option<(At, &'a str)> {
        let program = self.program;
        let found = match program.form(at) {
            Expr::Member { object, name } => (at.to(object), program.code(at.file).text(name)),
            Expr::Index { object, indexes } => {
                (at.to(object), program.literal(program.items(at.file, indexes).next()?)?)
            }
            Expr::Call { callee, arguments } => {
                let mut arguments = program.items(at.file, arguments);
                let object = receiver(program, at.to(callee)).or_else(|| arguments.next())?;
                (object, program.literal(arguments.next()?)?)
            }
            _ => return None,
        };
        is_variable_name(found.1).then_some(found)
    }
}
