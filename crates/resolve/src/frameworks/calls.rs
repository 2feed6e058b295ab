//! Calls and decorators, the rows that they match, and their arguments.

use blastline_model::code::{BindingKind, Expr, List};
use blastline_model::frameworks::{Action, Arg, Framework, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Matcher;
use crate::contracts::packages_of;
use crate::flow::{Point, Spelling};
use crate::program::{At, Def, Program};
use crate::slots::Slot;
use crate::value::{Outside, Value};

/// A helper with more callers than this is followed to the first ones only.
const MAX_INSTANCES: usize = 500;

/// A call, a construction, or a decorator with or without arguments.
#[derive(Clone)]
pub(super) struct Call {
    pub point: Point,
    pub callee: At,
    arguments: List,
}

impl Call {
    pub fn at(program: &Program<'_>, point: Point) -> Option<Self> {
        let (callee, arguments) = program.invocation(point.at).or_else(|| {
            let is_name = matches!(program.form(point.at), Expr::Name(_) | Expr::Member { .. });
            let within = program.around(point.at).next().filter(|_| is_name)?;
            program.def(within).decorators.contains(&point.at.id).then_some((point.at, List::default()))
        })?;
        Some(Self { point, callee, arguments })
    }

    pub fn receiver(&self, program: &Program<'_>) -> Option<Point> {
        let Expr::Member { object, .. } = program.form(self.callee) else { return None };
        Some(self.point.to(self.callee.to(object)))
    }

    pub fn arguments<'a>(
        &self,
        program: &Program<'a>,
    ) -> impl DoubleEndedIterator<Item = Point> + use<'_, 'a> {
        program.items(self.callee.file, self.arguments).map(|at| self.point.to(at))
    }

    pub fn decorates(&self, program: &Program<'_>) -> Option<Def> {
        let at = self.point.at;
        if let Slot::Decorates(def) = program.source(at.file).slots().of(at.id) {
            Some(at.def(def))
        } else {
            None
        }
    }

    /// The call that this one is made on behalf of: itself, unless it is in a helper whose caller is assumed.
    pub fn outermost(&self) -> At {
        let calls = self
            .point
            .context
            .assumptions()
            .filter(|(open, _)| matches!(open, crate::flow::Open::Parameters(_)));
        calls.last().map_or(self.point.at, |(_, call)| call.at)
    }
}

struct Row {
    framework: &'static Framework,
    /// `None` when any will do.
    owners: Option<&'static str>,
    action: Action,
}

/// The rows of the frameworks that the repository imports, by family and callee.
pub(super) struct Rows(FxHashMap<(&'static str, &'static str), Vec<Row>>);

impl Rows {
    pub fn new(program: &Program<'_>) -> Self {
        let mut imported = FxHashSet::default();
        let mut languages: Vec<&'static blastline_model::rules::Rules> = Vec::new();
        for (_, source) in program.files() {
            imported.extend(source.code.imports.iter().map(|import| import.specifier.as_str()));
            if !languages.iter().any(|&known| std::ptr::eq(known, source.rules)) {
                languages.push(source.rules);
            }
        }
        let mut rows: FxHashMap<_, Vec<Row>> = FxHashMap::default();
        for (rules, framework) in
            languages.iter().flat_map(|rules| rules.frameworks.iter().map(move |it| (rules, it)))
        {
            let is_used = rules.names_packages
                || framework.packages.contains(&"")
                || imported.iter().any(|it| belongs(framework, it));
            for (row, pattern) in framework
                .rows
                .iter()
                .filter(|_| is_used)
                .flat_map(|row| row.names.split(' ').map(move |it| (row, it)))
            {
                let (owners, names) =
                    pattern.rsplit_once('.').map_or((None, pattern), |(owners, names)| (Some(owners), names));
                for name in names.split('|') {
                    let named = rows.entry((rules.family, name)).or_default();
                    if named.iter().all(|it| {
                        (it.framework.name, it.owners) != (framework.name, owners)
                            || std::mem::discriminant(&it.action) != std::mem::discriminant(&row.action)
                    }) {
                        named.push(Row { framework, owners, action: row.action });
                    }
                }
            }
        }
        Self(rows)
    }

    pub fn has(&self, family: &'static str, name: &str) -> bool {
        !self.named(family, name).is_empty()
    }

    fn named<'s>(&'s self, family: &'static str, name: &'s str) -> &'s [Row] {
        let rows: &'s FxHashMap<(&'s str, &'s str), Vec<Row>> = &self.0;
        rows.get(&(family, name)).map_or(&[], |rows| rows)
    }

    /// A cheap test that most calls fail. An import may have renamed the callee.
    pub fn may_match(&self, program: &Program<'_>, call: &Call) -> bool {
        let (file, name) = (call.callee.file, program.name_of(call.callee).unwrap_or_default());
        match program.form(call.callee) {
            _ if self.has(program.rules(file).family, name) => true,
            Expr::Name(_) => program.aliases.contains_key(&(file, None, name)),
            Expr::Local(local) => program.binding(file, local).kind == BindingKind::Alias,
            Expr::Import(_) => true,
            _ => false,
        }
    }
}

/// Whether an import is one of a framework's packages, or lies under one.
pub(super) fn belongs(framework: &Framework, import: &str) -> bool {
    framework.packages.iter().any(|package| {
        let rest = import.strip_prefix(package);
        rest.is_some_and(|rest| rest.is_empty() || !package.is_empty() && rest.starts_with(['/', '.', ':']))
    })
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn matches(&mut self, call: &Call) -> Vec<(&'static Framework, Action)> {
        if !self.rows.may_match(self.program, call) {
            return Vec::new();
        }
        let mut matches: Vec<(&'static Framework, Action)> = Vec::new();
        for outside in self.outsides(&call.point.to(call.callee)) {
            for found in self.rows_for(&outside) {
                if matches
                    .iter()
                    .all(|known| std::mem::discriminant(&known.1) != std::mem::discriminant(&found.1))
                {
                    matches.push(found);
                }
            }
        }
        matches
    }

    pub(super) fn rows_for(&self, outside: &Outside<'a>) -> Vec<(&'static Framework, Action)> {
        let (name, earlier) =
            outside.names.split_last().map_or(("*", &[][..]), |(name, earlier)| (*name, earlier));
        let owner = earlier.last().copied().unwrap_or_default();
        let rows = self.rows.named(self.program.rules(outside.file).family, name).iter();
        let fitting = rows.filter(|row| {
            // A path that is written out in full starts with its package's own name.
            let is_rooted = |framework| {
                outside.package.is_empty() && earlier.first().is_some_and(|root| belongs(framework, root))
            };
            let is_theirs = is_rooted(row.framework)
                || packages_of(self.program, outside).any(|it| belongs(row.framework, it));
            let is_first = earlier.is_empty() || earlier.len() == 1 && is_rooted(row.framework);
            is_theirs
                && row
                    .owners
                    .is_none_or(|owners| owners.split('|').any(|it| it == owner || it.is_empty() && is_first))
        });
        fitting.map(|row| (row.framework, row.action)).collect()
    }

    /// What an expression may be outside the repository. Where its type is not known, its origins are asked.
    pub(super) fn outsides(&mut self, point: &Point) -> Vec<Outside<'a>> {
        let value = self.tracer.evaluator.value(point.at);
        let typed: Vec<_> = value.choices().iter().filter_map(outside_of).collect();
        if !typed.is_empty() || value.is_known() {
            return typed;
        }
        let mut chain = Vec::new();
        let mut root = point.at;
        loop {
            match self.program.form(root) {
                Expr::Member { object, name } if chain.len() < 6 => {
                    chain.push(self.program.code(root.file).text(name));
                    root = root.to(object);
                }
                Expr::Call { callee, .. }
                    if !chain.is_empty()
                        && matches!(self.program.form(root.to(callee)), Expr::Member { .. }) =>
                {
                    root = root.to(callee)
                }
                _ => return Vec::new(),
            }
            let mut found = Vec::new();
            for source in self.tracer.sources(&point.to(root)) {
                let value = self.tracer.evaluator.value(source.at);
                let handed =
                    self.handed_router(source.at).and_then(|(_, framework)| framework.packages.first());
                found.extend(
                    outside_of(&value)
                        .or(handed.map(|package| Outside::new(package, source.at.file).then("router"))),
                );
            }
            if !found.is_empty() {
                return found
                    .iter()
                    .map(|outside| chain.iter().rev().fold(outside.clone(), |it, name| it.then(name)))
                    .collect();
            }
        }
    }

    /// The arguments that `arg` picks.
    pub(super) fn pick(&mut self, call: &Call, arg: Arg) -> Vec<Point> {
        let program = self.program;
        let mut keyed: Vec<_> =
            arg.keys.iter().filter_map(|key| self.tracer.entry(&call.point, key)).collect();
        let mut positional: Vec<_> =
            call.arguments(program).filter(|it| !matches!(program.form(it.at), Expr::Entry { .. })).collect();
        if keyed.is_empty() && !arg.keys.is_empty() {
            for argument in &positional {
                keyed.extend(self.keyed_within(argument, arg.keys, 2));
            }
        }
        match arg.place {
            _ if !keyed.is_empty() => return keyed,
            Place::Nowhere => positional.clear(),
            Place::At(place) => positional = positional.into_iter().skip(place).take(1).collect(),
            Place::From(place) => _ = positional.drain(..place.min(positional.len())),
            Place::Last => positional = positional.pop().into_iter().collect(),
        }
        positional
    }

    /// Values under any of `keys`: in records and struct literals, or set on a builder.
    fn keyed_within(&mut self, value: &Point, keys: &[&str], depth: u8) -> Vec<Point> {
        let (program, mut found) = (self.program, Vec::new());
        for source in self.tracer.sources(value) {
            found.extend(keys.iter().filter_map(|key| self.tracer.entry(&source, key)));
            let mut link = Call::at(program, source.clone());
            while let Some(call) = link.take().filter(|_| found.is_empty()) {
                if program.name_of(call.callee).is_some_and(|name| keys.contains(&name)) {
                    found.extend(call.arguments(program).next());
                }
                link = call.receiver(program).and_then(|receiver| Call::at(program, receiver));
            }
            if let (Expr::Record(parts) | Expr::New { arguments: parts, .. }, true) =
                (program.form(source.at), found.is_empty() && depth > 1)
            {
                for part in program
                    .items(source.at.file, parts)
                    .filter(|&it| matches!(program.form(it), Expr::Entry { .. }))
                {
                    found.extend(self.keyed_within(&source.to(part), keys, depth - 1));
                }
            }
        }
        found
    }

    /// What the strings, or lists of strings, that `arg` picks may say.
    pub(super) fn texts(&mut self, call: &Call, arg: Arg) -> Vec<Spelling<'a>> {
        let mut texts = Vec::new();
        for point in self.pick(call, arg) {
            let items = self.tracer.items(&point);
            if items.is_empty() && self.may_be_text(&point) {
                texts.extend(self.tracer.spell(&point));
            }
            texts.extend(items.iter().flat_map(|item| self.tracer.spell(item)).collect::<Vec<_>>());
        }
        texts
    }

    fn may_be_text(&mut self, point: &Point) -> bool {
        match self.tracer.evaluator.value(point.at) {
            Value::Function(..) | Value::Record(_) | Value::Module(_) | Value::Type(_) => false,
            _ => true,
        }
    }

    /// The call once for each way of settling the parameters and loops that `needs` says its strings hang on.
    pub(super) fn instances(
        &mut self,
        call: &Call,
        needs: &dyn Fn(&mut Self, &Call) -> Option<crate::flow::Open>,
    ) -> Vec<Call> {
        let (mut settled, mut pending) = (Vec::new(), vec![call.clone()]);
        for _ in 0..MAX_INSTANCES {
            let Some(call) = pending.pop() else { break };
            let choices =
                needs(self, &call).map(|open| self.tracer.assume(&call.point, open)).unwrap_or_default();
            pending.extend(choices.iter().rev().map(|point| Call { point: point.clone(), ..call.clone() }));
            settled.extend(choices.is_empty().then_some(call));
        }
        settled
    }

    /// The same, for every parameter and loop in the strings that `args` pick.
    pub(super) fn instances_for(&mut self, call: &Call, args: &[Arg]) -> Vec<Call> {
        self.instances(call, &|this, call| {
            let texts: Vec<_> = args.iter().flat_map(|&arg| this.texts(call, arg)).collect();
            texts.iter().find_map(|text| text.opens.first()).map(|&(_, open, _)| open)
        })
    }
}

fn outside_of<'a>(value: &Value<'a>) -> Option<Outside<'a>> {
    if let Value::Outside(outside) = value { Some((**outside).clone()) } else { None }
}
