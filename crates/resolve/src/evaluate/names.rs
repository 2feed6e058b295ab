//! Looks names up: outward through types and modules, and inward through a module's exports.

use blastline_model::NodeKind;
use blastline_model::code::{DEFAULT_EXPORT, DefId, Expr, Role, Traits, WHOLE_MODULE};
use blastline_model::rules::{Exports, MemberScope, Modules};
use smallvec::smallvec;

use super::{Evaluator, Meaning, Meanings, Want, cached};
use crate::contracts::type_behind;
use crate::modules::{ModuleId, Target};
use crate::program::{At, Def, Scope};
use crate::value::{Outside, Value};

impl<'a> Evaluator<'_, 'a> {
    /// What a name that is not a local means at `at`.
    pub(super) fn name(&mut self, at: At, name: &'a str, want: Want) -> Meanings<'a> {
        let (program, rules) = (self.program, self.program.rules(at.file));
        let (mut in_function, mut inner) = (false, None);
        let mut scope = None;
        for def in program.around(at) {
            let definition = program.def(def);
            let found = match definition.kind {
                NodeKind::Module => {
                    scope = Some(def.id);
                    break;
                }
                _ if rules.member_scope == MemberScope::Everywhere => self.own_member(def, name, want, at),
                NodeKind::Class if rules.member_scope == MemberScope::Body && !in_function => {
                    let members = program
                        .named(Scope::Owner(def), name)
                        .iter()
                        .filter(|&&member| Some(member) != inner);
                    members.map(|&member| Meaning::of(member)).collect()
                }
                _ => Meanings::new(),
            };
            if !found.is_empty() {
                return found;
            }
            (in_function, inner) = (in_function || definition.kind.is_callable(), Some(def));
        }
        let found = self.outward_from(at, scope, name, want);
        // A function does not hide a package or a standard type of its name.
        let is_hidden =
            want == Want::Type && found.iter().all(|it| it.def().is_some_and(|def| !self.suits(def, want)));
        if found.is_empty()
            && matches!(want, Want::Call(_))
            && let Some(field) = self.called_field(at, name)
        {
            return field;
        }
        if found.is_empty() || is_hidden { self.global(at, name) } else { found }
    }

    /// With no function of its name in sight, a call may be of the object that a field holds.
    fn called_field(&mut self, at: At, name: &'a str) -> Option<Meanings<'a>> {
        let (program, rules) = (self.program, self.program.rules(at.file));
        if rules.member_scope != MemberScope::Everywhere || rules.builtins.call.is_empty() {
            return None;
        }
        let mut fields = program.around(at).map(|def| self.own_member(def, name, Want::Value, at));
        let field = fields.find(|found| !found.is_empty())?;
        let value = self.value_of(&field);
        // Where accessors are generated, a method from outside may share a field's name.
        let is_called = rules.accessor_prefixes.is_empty() || matches!(value, Value::Function(..));
        (is_called || self.is_invocable(&value, at.file)).then_some(field)
    }

    /// A member of the type that `def` is, or extends, named without a receiver.
    fn own_member(&mut self, def: Def, name: &'a str, want: Want, at: At) -> Meanings<'a> {
        let definition = self.program.def(def);
        let is_header = self.program.expression(at).within == Some(def.id) && want == Want::Type;
        let this = match definition.attached_to {
            Some(owner) if owner != at.id && !is_header => self.instance(def.at(owner)),
            // Looking through the bases while working out what they are would be a cycle.
            None if definition.kind.is_type() && is_header => {
                let nested = self.program.named(Scope::Owner(def), name).iter();
                return nested
                    .filter(|&&it| self.program.def(it).kind.is_type())
                    .map(|&it| Meaning::of(it))
                    .collect();
            }
            None if definition.kind.is_type() && !definition.is(Traits::TYPE_PARAMETER) => self.receiver(def),
            _ => return Meanings::new(),
        };
        let mut found = self.member(&this, name, want);
        found.retain(|meaning| meaning.def().is_some_and(|def| self.suits(def, want)));
        found
    }

    fn outward_from(&mut self, at: At, mut scope: Option<DefId>, name: &'a str, want: Want) -> Meanings<'a> {
        let (program, rules) = (self.program, self.program.rules(at.file));
        let Some(innermost) = program.modules.of(at.file, scope) else { return Meanings::new() };
        loop {
            let found = self.in_module(at.file, scope, name, want);
            let Some(inline) = scope.filter(|_| found.is_empty()) else {
                if !found.is_empty() || !rules.sees_outer_modules {
                    return found;
                }
                break;
            };
            let outer = program
                .outward(Some(at.def(inline)))
                .skip(1)
                .find(|&it| program.def(it).kind == NodeKind::Module);
            scope = outer.map(|def| def.id);
        }
        let outward = std::iter::successors(Some(innermost), |&module| program.modules.get(module).parent);
        outward.map(|module| self.exported(module, name)).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// What one file sees at the top of a module: its own definitions, then its imports by name, then
    /// the rest of the module, then its imports of everything.
    fn in_module(&mut self, file: u32, scope: Option<DefId>, name: &'a str, want: Want) -> Meanings<'a> {
        let (program, source) = (self.program, self.program.source(file));
        let Some(module) = program.modules.of(file, scope) else { return Meanings::new() };
        let defs = program.named(Scope::Module(module), name);
        let mut found: Meanings<'a> =
            defs.iter().filter(|def| def.file == file).map(|&def| Meaning::of(def)).collect();
        let is_settled = |this: &Self, found: &Meanings<'a>| {
            found.iter().any(|it| it.def().is_none_or(|def| this.suits(def, want)))
        };
        // Some languages let a name be bound twice, as by an import with a fallback. It may then be either.
        if !is_settled(self, &found) || source.rules.dynamic_types {
            found.extend(self.aliased(file, scope, name));
        }
        if !is_settled(self, &found) || source.rules.overloads && matches!(want, Want::Call(_)) {
            found.extend(defs.iter().filter(|def| def.file != file).map(|&def| Meaning::of(def)));
        }
        if is_settled(self, &found) {
            return found;
        }
        let own =
            source.code.globs.iter().filter(|glob| glob.scope == scope && glob.binds && !glob.unit_wide);
        let unit_wide =
            program.unit_globs.get(&source.unit).filter(|_| scope.is_none()).into_iter().flatten();
        found.extend(
            self.through_globs(own.map(|glob| At { file, id: glob.source }).chain(unit_wide.copied()), name),
        );
        found
    }

    fn aliased(&mut self, file: u32, scope: Option<DefId>, name: &'a str) -> Meanings<'a> {
        let values = self.program.aliases(file, scope, name).iter();
        values.flat_map(|&id| self.follow(At { file, id })).collect()
    }

    /// Only what is in the repository counts here: a glob of an outside package could hold any name.
    fn through_globs(&mut self, globs: impl Iterator<Item = At>, name: &'a str) -> Meanings<'a> {
        let mut found = Meanings::new();
        for glob in globs {
            let source = self.value(glob);
            if matches!(source, Value::Module(_) | Value::Type(_)) {
                for meaning in self.member(&source, name, Want::Anything) {
                    let is_guess = matches!(&meaning, Meaning::Value(Value::Outside(outside)) if outside.missing || outside.opaque);
                    if !is_guess && !found.contains(&meaning) {
                        found.push(meaning);
                    }
                }
            }
        }
        found
    }

    /// A name that nothing in the file's modules binds.
    fn global(&mut self, at: At, name: &'a str) -> Meanings<'a> {
        let (program, source) = (self.program, self.program.source(at.file));
        let mut standard = self.in_prelude(at.file, name);
        let is_imported = !program.aliases(at.file, None, name.trim_end_matches('!')).is_empty();
        standard.extend(
            self.macros(name)
                .filter(|def| is_imported || program.source(def.file).unit == source.unit)
                .map(Meaning::of),
        );
        if !standard.is_empty() {
            return standard;
        }
        if source.rules.names_packages
            && let Target::Inside(module, _) = program.modules.locate(&program.repository, source, name)
        {
            return smallvec![Meaning::Value(Value::Module(module))];
        }
        // Where a package is one name, the start of a path that is not in the repository is that name.
        let starts_path = matches!(program.expression(at).role, Role::Type | Role::Plumbing)
            && name.starts_with(char::is_lowercase);
        if starts_path && source.rules.names_packages && source.rules.modules == Modules::Files {
            return smallvec![Meaning::Value(Outside::new(name, at.file).into())];
        }
        self.outside_member(&Outside::new("", at.file), name)
    }

    fn macros(&self, called: &'a str) -> impl Iterator<Item = Def> {
        called.strip_suffix('!').into_iter().flat_map(|name| self.program.named(Scope::Global, name)).copied()
    }

    /// What importers of a module get by this name.
    pub(super) fn exported(&mut self, module: ModuleId, name: &'a str) -> Meanings<'a> {
        cached!(self.exported, (module, name), Meanings::new(), self.find_export(module, name))
    }

    fn find_export(&mut self, id: ModuleId, name: &'a str) -> Meanings<'a> {
        let (program, module) = (self.program, self.program.modules.get(id));
        let child = module.children.get(name).map(|&child| Meaning::Value(Value::Module(child)));
        let Some(&(first, _)) = module.parts.first() else { return child.into_iter().collect() };
        let exports = program.rules(first).exports;
        let mut found = Meanings::new();
        if exports != Exports::Explicit {
            found.extend(program.named(Scope::Module(id), name).iter().map(|&def| Meaning::of(def)));
        }
        for &(file, scope) in module.parts.iter().filter(|_| exports != Exports::Definitions) {
            // Another import of this name may pass through the module that one of them is.
            let aliases = program.aliases(file, scope, name).iter().map(|&id| At { file, id });
            let modules = aliases
                .filter(|&at| exports != Exports::Explicit && matches!(program.form(at), Expr::Import(_)));
            let meanwhile = modules.map(|at| Meaning::Value(self.value(at))).chain(child.clone()).collect();
            self.exported.insert((id, name), meanwhile);
            let values = program.exports(file, scope, name).iter();
            found.extend(values.flat_map(|&id| self.follow(At { file, id })).collect::<Meanings<'a>>());
            if exports == Exports::DefinitionsAndImports {
                found.extend(self.aliased(file, scope, name));
            }
        }
        if found.is_empty() {
            found.extend(child);
        }
        if !found.is_empty() || exports == Exports::Definitions {
            return found;
        }
        if name != DEFAULT_EXPORT && name != WHOLE_MODULE {
            let globs = module.parts.iter().flat_map(|&(file, scope)| {
                let globs = program
                    .source(file)
                    .code
                    .globs
                    .iter()
                    .filter(move |glob| glob.scope == scope && glob.exports);
                globs.map(move |glob| At { file, id: glob.source })
            });
            found = self.through_globs(globs, name);
        }
        if found.is_empty() && exports == Exports::Explicit && name != WHOLE_MODULE {
            self.through_whole_module(id, name)
        } else {
            found
        }
    }

    /// A module that is one value has that value's members, and is its own default export.
    fn through_whole_module(&mut self, module: ModuleId, name: &'a str) -> Meanings<'a> {
        let whole = self.exported(module, WHOLE_MODULE);
        match name {
            DEFAULT_EXPORT if whole.is_empty() => smallvec![Meaning::Value(Value::Module(module))],
            DEFAULT_EXPORT => whole,
            _ => {
                let value = self.value_of(&whole);
                self.member(&value, name, Want::Anything)
            }
        }
    }

    /// A member of a module. One that is not there may be generated, or come from outside.
    pub(super) fn module_member(&mut self, id: ModuleId, name: &'a str) -> Meanings<'a> {
        let mut found = self.exported(id, name);
        found.extend(self.macros(name).map(Meaning::of));
        if !found.is_empty() {
            return found;
        }
        let (program, module) = (self.program, self.program.modules.get(id));
        let Some(&(file, _)) = module.parts.first() else {
            return self
                .outside_member(&Outside { missing: true, ..Outside::new(module.name, self.home) }, name);
        };
        let source = program.source(file);
        let package = if source.code.package.is_empty() { source.path } else { source.code.package.as_str() };
        self.outside_member(&Outside { missing: true, ..Outside::new(package, file) }, name)
    }

    /// The value that a module stands for when it is called or extended.
    pub(super) fn as_whole_module(&mut self, meanings: Meanings<'a>) -> Meanings<'a> {
        let whole = match meanings[..] {
            [Meaning::Value(Value::Module(module))] => self.exported(module, WHOLE_MODULE),
            _ => return meanings,
        };
        let is_record = matches!(whole[..], [Meaning::Value(Value::Record(_))]);
        if whole.is_empty() || is_record { meanings } else { whole }
    }

    /// A member of something outside: a standard type, a message's stub, or just a longer chain.
    pub(super) fn outside_member(&mut self, outside: &Outside<'a>, name: &'a str) -> Meanings<'a> {
        let rules = self.program.rules(outside.file);
        if name == DEFAULT_EXPORT && outside.names.is_empty() && rules.exports == Exports::Explicit {
            return smallvec![Meaning::Value(outside.clone().into())];
        }
        let is_path =
            outside.names.iter().all(|name| name.starts_with(char::is_lowercase)) && !outside.opaque;
        let root = if outside.package.is_empty() {
            outside.names.first().copied().unwrap_or_default()
        } else {
            outside.package
        };
        if is_path && !root.is_empty() && !outside.missing && (rules.is_standard)(root) {
            let standard = self.in_prelude(outside.file, name);
            if !standard.is_empty() {
                return standard;
            }
        }
        if is_path
            && !outside.missing
            && let Some(declared) = self.declared_name(outside, name)
        {
            return smallvec![Meaning::Value(declared)];
        }
        match type_behind(self.program, outside, name) {
            Some(message) => smallvec![Meaning::of(message)],
            None => smallvec![Meaning::Value(outside.then(name).into())],
        }
    }
}
