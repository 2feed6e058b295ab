//! Types whose fields a library fills from settings.
//!
//! ```text
//! section "ferry", class Fares { baseFare; Limits limits }   ferry.baseFare, ferry.limits.<each field>
//! struct { Port int `env:"PORT"` }                           PORT
//! ```

use blastline_model::NodeKind;
use blastline_model::code::{Expr, Traits};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Matcher;
use super::calls::Call;
use crate::flow::{BoundFields, HOLE, Point, Tracer};
use crate::format::actions::settings::{Binding, SettingAction};
use crate::format::{Action, Arg, Rule};

const MAX_DEPTH: usize = 5;
/// For one binding, at all depths.
const MAX_FIELDS: usize = 2000;

struct Bound {
    field: Def,
    name: String,
    is_required: bool,
}

impl<'a> Matcher<'_, 'a> {
    /// Every bound field. Strings are spelled through them, so they are found before any rule acts.
    pub(super) fn bound_fields(&mut self, idle: &[Option<Vec<Def>>]) -> BoundFields {
        let (program, mut fields) = (self.program, BoundFields::default());
        let binding_of = |it: &'a Action| match it {
            Action::Settings(SettingAction::BindSettings(binding)) => Some(binding),
            _ => None,
        };
        let mut names = FxHashMap::<_, FxHashSet<&str>>::default();
        for (file, _) in
            (0u32..).zip(idle).filter(|(file, idle)| idle.is_none() && !program.source(*file).code.is_test)
        {
            self.tracer = Tracer::new(program, self.tracer.usage, self.rules, file);
            let names = names.entry(program.rules(file).family).or_insert_with(|| {
                let rules = self.rules.models(program, file).flat_map(|model| &model.rules);
                let binding = rules.filter(|rule| binding_of(&rule.action).is_some());
                binding.flat_map(|rule| rule.selector.names()).map(|name| name.last.as_str()).collect()
            });
            let mut found = Vec::new();
            for (at, _) in program.source(file).expressions(file) {
                let callee = program.invocation(at).and_then(|(callee, _)| program.name_of(callee));
                let Some(call) =
                    callee.filter(|it| names.contains(it)).and_then(|_| Call::at(program, at.into()))
                else {
                    continue;
                };
                for binding in
                    self.matches(&call).into_iter().filter_map(|(_, rule)| binding_of(&rule.action))
                {
                    found.extend(self.bound_by(&call, binding).1);
                }
            }
            for (class, _) in program.source(file).definitions(file).filter(|(_, it)| it.kind.is_type()) {
                for (_, rule, _) in self.matches_of_type(class) {
                    if let Action::Settings(action) = &rule.action {
                        found.extend(self.variables_of(class, action));
                    }
                }
            }
            found.into_iter().for_each(|it| fields.entry(it.field).or_default().push((file, it.name)));
        }
        fields
    }

    pub(super) fn bind_settings(&mut self, call: &Call, rule: &Rule, binding: &'a Binding) {
        let (section, fields) = self.bound_by(call, binding);
        // A library's type takes the whole section.
        if fields.is_empty() && !binding.variables {
            self.note_read(call, Some(rule), &section, false);
        }
        self.note_bound(fields, Some(rule));
    }

    /// A class whose base fills its fields from the environment.
    pub(super) fn settings_class(&mut self, class: Def, action: &SettingAction) {
        let fields = self.variables_of(class, action);
        self.note_bound(fields, None);
    }

    fn note_bound(&mut self, fields: Vec<Bound>, rule: Option<&Rule>) {
        for Bound { field, name, is_required } in fields {
            self.note_reader(field.into(), self.program.def(field).extent.name, rule, &name, is_required);
        }
    }

    fn variables_of(&mut self, class: Def, action: &SettingAction) -> Vec<Bound> {
        let (program, SettingAction::Settings { prefix }) = (self.program, action) else { return Vec::new() };
        let is_inside = |at: At| program.around(at).any(|def| def == class);
        let is_prefix = |name: Option<&str>| name.is_some() && name == prefix.as_deref();
        let keys = program.source(class.file).expressions(class.file).map(|(at, _)| at);
        let keys = keys
            .filter(|&at| matches!(program.form(at), Expr::Entry { .. }) && is_prefix(program.name_of(at)));
        let variables = program
            .source(class.file)
            .definitions(class.file)
            .filter(|(_, it)| is_prefix(Some(it.name.as_str())));
        let given = keys.chain(variables.flat_map(|(def, _)| program.values(def))).find(|&at| is_inside(at));
        let start = given
            .and_then(|at| self.tracer.spell_for(&at.into(), None).pop())
            .map(|it| it.text)
            .unwrap_or_default();

        let fields =
            program.hierarchy.own_members(class).filter(|&it| program.def(it).kind == NodeKind::Field);
        let bound = fields.map(|field| Bound {
            field,
            name: format!("{start}{}", program.def(field).name).to_uppercase(),
            is_required: program.values(field).next().is_none(),
        });
        bound.collect()
    }

    /// The section that a call or annotation binds, and the fields that it fills.
    fn bound_by(&mut self, call: &Call, binding: &'a Binding) -> (String, Vec<Bound>) {
        let program = self.program;
        let given = self.pick(call, binding.section.as_ref()).into_iter().next();
        let holder = given.clone().or_else(|| call.receiver(program));
        let mut section = holder.map(|it| self.tracer.section(&it)).unwrap_or_default();
        if let Some(name) = given.filter(|_| section.is_empty()) {
            section = self.tracer.spell_for(&name, None).pop().map(|it| it.text).unwrap_or_default();
        }
        let section = section.trim_end_matches(':').to_owned();
        // What is no section may be the settings as a whole, or a function that fills the fields itself.
        if section.contains(HOLE) {
            return (section, Vec::new());
        }
        let value = match (&binding.class, call.decorates(program)) {
            (Some(class), _) => self.bound_value(call, class),
            (None, Some(def)) if program.def(def).kind.is_type() => Value::object(def, Vec::new()),
            (None, Some(def)) => self.tracer.evaluator.result(def),
            (None, None) => Value::Unknown,
        };
        let start = match (section.is_empty(), binding.variables) {
            (true, _) => String::new(),
            (_, true) => format!("{}_", section.to_uppercase()),
            (_, false) => format!("{section}."),
        };
        let mut fields = Vec::new();
        if let Some(class) = self.own_class(&value) {
            self.add_fields(&mut vec![class], &start, binding, &mut fields);
        }
        (section, fields)
    }

    /// The type may be named earlier in the chain, as in `Options<T>().Bind(..)`.
    fn bound_value(&mut self, call: &Call, class: &Arg) -> Value<'a> {
        let calls: Vec<_> = call.and_earlier(self.program).collect();
        let points: Vec<Point> =
            calls.iter().filter_map(|call| self.pick(call, class).into_iter().next()).collect();
        let values = points.iter().map(|it| match self.tracer.evaluator.value(it.at) {
            named @ Value::Type(_) => named.instance(),
            value => value,
        });
        let values: Vec<_> = values.collect();
        values.into_iter().find(|it| self.own_class(it).is_some()).unwrap_or(Value::Unknown)
    }

    fn own_class(&self, value: &Value<'a>) -> Option<Def> {
        let class = value.choices().iter().find_map(Value::class)?;
        let is_record = matches!(self.program.def(class).kind, NodeKind::Class | NodeKind::Struct);
        (is_record && !self.program.source(class.file).is_prelude).then_some(class)
    }

    /// `classes` holds the type whose fields are added, after those that it is nested in.
    fn add_fields(
        &mut self,
        classes: &mut Vec<Def>,
        start: &str,
        binding: &Binding,
        fields: &mut Vec<Bound>,
    ) {
        let (program, Some(&class)) = (self.program, classes.last()) else { return };
        let bases: Vec<_> =
            self.tracer.evaluator.lineage(class).iter().filter_map(|it| self.own_class(it)).collect();
        let members = std::iter::once(class)
            .chain(bases.iter().copied())
            .flat_map(|it| program.hierarchy.own_members(it));
        for field in members
            .filter(|&it| program.def(it).kind == NodeKind::Field && !program.def(it).is(Traits::STATIC))
        {
            let tag = binding.tag.iter().find_map(|tag| self.tag_of(field, tag));
            let tagged = tag.and_then(|it| it.split(',').next()).filter(|it| !it.is_empty());
            let own = tagged.unwrap_or(program.def(field).name.as_str());
            let own = if binding.variables && tagged.is_none() { own.to_uppercase() } else { own.to_owned() };
            let value = self.tracer.evaluator.definition(field);
            let inner =
                self.own_class(&value).filter(|it| !classes.contains(it) && classes.len() < MAX_DEPTH);
            if fields.len() >= MAX_FIELDS || own == "-" || inner.is_some_and(|it| bases.contains(&it)) {
                continue;
            }
            if let Some(inner) = inner {
                let start = match &binding.prefix_tag {
                    Some(tag) => format!("{start}{}", self.tag_of(field, tag).unwrap_or_default()),
                    None => format!("{start}{own}{}", if binding.variables { '_' } else { '.' }),
                };
                classes.push(inner);
                self.add_fields(classes, &start, binding, fields);
                classes.pop();
            } else if tagged.is_some() || binding.prefix_tag.is_none() {
                let has_default = program.values(field).next().is_some()
                    || binding.default_tag.as_ref().is_some_and(|tag| self.tag_of(field, tag).is_some());
                fields.push(Bound { field, name: format!("{start}{own}"), is_required: !has_default });
            }
        }
    }

    /// What a field's tag, such as `env:"PORT" json:"port"`, says for one key.
    fn tag_of(&self, field: Def, key: &str) -> Option<&'a str> {
        self.program.def(field).decorators.iter().find_map(|&it| {
            let mut parts = self.program.literal(field.at(it))?.split('"');
            parts.find(|name| name.trim().strip_suffix(':') == Some(key))?;
            parts.next()
        })
    }
}
