//! Strings that hold a definition's dotted path, as `"shop.mail.Sender"` does.

use blastline_model::code::Expr;
use blastline_model::paths;
use blastline_model::unseen::{Naming, Spelling};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::modules::Target;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::{place, use_of};
use crate::format::{Arg, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

static BY_PATH: SmolStr = SmolStr::new_static("names: a string holds its path");

impl Matcher<'_, '_> {
    pub(super) fn load_named(&mut self, call: &Call, rule: &Rule, name: &Arg) {
        for call in self.instances_for(call, &[Some(name)]) {
            let user = call.outermost();
            let from = (Holder::around(self.program, user), place(self.program, user));
            for text in self.texts(&call, name) {
                if let Some(def) = self.definition_at(user, &text.text) {
                    self.tie_once(from, (def, false), rule);
                }
            }
        }
    }

    /// With no rule, the code that holds such a string is assumed to use the definition.
    pub(super) fn assume_named(&mut self) {
        let (program, mut endings) = (self.program, FxHashSet::default());
        for (file, source) in program.files().filter(|(_, it)| !it.code.is_test) {
            let modules = [paths::stem(source.path), paths::file_name(paths::folder(source.path))];
            let top = source.definitions(file).filter(|(_, it)| it.parent.is_none());
            endings.extend(top.flat_map(|(_, it)| modules.map(|module| Naming::hash_of(module, &it.name))));
        }
        // Going by the words that each file's facts keep, few files need be loaded.
        for (file, source) in program.files() {
            let mut namings = program.repository.facts(file).namings.iter();
            if !namings.any(|it| it.spelling == Spelling::Qualified && endings.contains(&it.hash)) {
                continue;
            }
            for (at, expression) in source.expressions(file) {
                let Expr::Text(text) = expression.form else { continue };
                let from = Holder::around(program, at);
                if let Some(def) = self.definition_at(at, program.code(file).text(text))
                    && self.callbacks.tied.insert((from, def))
                {
                    self.wiring.assumed.push(use_of(
                        program,
                        (from, place(program, at)),
                        (def, false),
                        &BY_PATH,
                    ));
                }
            }
        }
    }

    /// The function or type that a path means in the language of the code at `at`.
    fn definition_at(&mut self, at: At, path: &str) -> Option<Def> {
        let program = self.program;
        let is_path = path.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '.' | ':'));
        let (module, name) = path.rsplit_once(['.', ':']).filter(|it| is_path && !it.0.starts_with('.'))?;
        let Target::Inside(module, _) =
            program.modules.locate(&program.repository, program.source(at.file), module)
        else {
            return None;
        };
        // The evaluator keeps the names that it is asked for, so it needs the module's own copy.
        let outlines = program.modules.get(module).parts.iter().map(|part| program.source(part.0).outline());
        let mut names = outlines.flat_map(|code| {
            let defined = code.definitions.iter().map(|it| it.name.as_str());
            defined.chain(code.aliases.iter().map(|it| code.text(it.name)))
        });
        let name = names.find(|it| *it == name)?;
        let meanings = self.tracer.evaluator.member(&Value::Module(module), name, Want::Anything);
        meanings.iter().filter_map(Meaning::def).find(|&def| {
            let kind = program.def(def).kind;
            (kind.is_callable() || kind.is_type()) && !program.source(def.file).is_prelude
        })
    }
}
