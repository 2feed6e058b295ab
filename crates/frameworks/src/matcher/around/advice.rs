//! Wrappers that text picks out: advice around methods, and the components that an expression names.

use blastline_model::code::Traits;
use blastline_model::names::uncapitalised;
use blastline_model::{EdgeKind, NodeKind};
use blastline_resolve::program::Def;

use super::Registration;
use super::cover::{Cover, Layer};
use super::pointcuts::{Pointcut, parse};
use super::services::Units;
use crate::flow::HOLE;
use crate::format::Arg;
use crate::format::actions::around::AroundAction;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::wildcards::{dotted_fits, name_fits};
use crate::rulebook::Subject;

/// How many named pointcuts one piece of advice may go through, which also ends a cycle of them.
const MAX_NAMED: u32 = 64;

/// A class whose methods advice may run around.
struct Advised {
    class: Def,
    /// Itself and then its bases, each with its qualified name.
    types: Vec<(Option<Def>, String)>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn read_advice(&mut self, registrations: &[Registration<'a>], cover: &mut Cover<'a>) {
        let (program, mut named, mut advice) = (self.program, Vec::new(), Vec::new());
        for it in registrations {
            let (AroundAction::Advice { pointcut } | AroundAction::Pointcut { pointcut }) = it.action else {
                continue;
            };
            let Some((call, method)) = it.call().and_then(|call| Some((call, call.decorates(program)?)))
            else {
                continue;
            };
            let text = self.texts(call, pointcut).pop().map(|it| it.text).filter(|it| !it.contains(HOLE));
            let Some(text) = text.filter(|_| !program.is_test(method)) else { continue };
            let pointcut = parse(&text.replace(char::is_whitespace, " "));
            match it.action {
                AroundAction::Advice { .. } => advice.push((it, method, pointcut)),
                _ => named.push((method, pointcut)),
            }
        }
        let aspects: Vec<_> = advice.iter().filter_map(|it| program.owner(it.1)).collect();
        for (it, method, pointcut) in advice {
            let pointcut = self.completed(&pointcut, method, &named, &mut { MAX_NAMED });
            let layer = Layer {
                defs: vec![method],
                guards: Vec::new(),
                at: it.at,
                rule: it.rule,
                wraps: None,
                attribute: None,
            };
            let (layer, units) = (cover.add(layer), self.units_running(it.at, &cover.services));
            for class in self.classes_in(&units, method.file).into_iter().filter(|it| !aspects.contains(it)) {
                let lineage = self.tracer.evaluator.lineage(class);
                let types = std::iter::once(Subject::Own(class, None))
                    .chain(lineage.iter().filter_map(Subject::type_of));
                let own = |it: &Subject<'a>| if let Subject::Own(def, _) = *it { Some(def) } else { None };
                let advised =
                    Advised { class, types: types.map(|it| (own(&it), it.qualified(program))).collect() };
                for target in program.hierarchy.own_members(class) {
                    let definition = program.def(target);
                    let is_open = definition.kind.is_callable()
                        && !definition.is(Traits::PRIVATE | Traits::STATIC | Traits::CONSTRUCTOR);
                    if is_open && self.picks(&pointcut, &advised, target) != Some(false) {
                        cover.attach(layer, target);
                        self.tie_from(target.into(), it.at, EdgeKind::Calls, method, it.rule);
                    }
                }
            }
        }
    }

    /// The classes and interfaces of some units that are no tests, and of the same family as `like`.
    fn classes_in(&self, units: &Units<'a>, like: u32) -> Vec<Def> {
        let (program, family) = (self.program, self.program.rules(like).family);
        let files = program.files().filter(|(_, it)| {
            it.rules.family == family && units.contains(it.unit_folder) && !it.code.is_test && !it.is_stub
        });
        let all = files.flat_map(|(file, source)| source.definitions(file));
        all.filter(|(_, it)| matches!(it.kind, NodeKind::Class | NodeKind::Interface))
            .map(|it| it.0)
            .collect()
    }

    /// Puts in each named pointcut, and the type of each of `method`'s parameters that stands for an annotation.
    fn completed(
        &self,
        pointcut: &Pointcut,
        method: Def,
        named: &[(Def, Pointcut)],
        budget: &mut u32,
    ) -> Pointcut {
        let program = self.program;
        let mut each =
            |parts: &[Pointcut]| parts.iter().map(|it| self.completed(it, method, named, budget)).collect();
        let annotation = |name: &String| {
            let mut parameters =
                program.def(method).parameters.iter().map(|&it| program.binding(method.file, it));
            let parameter = parameters.find(|it| program.code(method.file).text(it.name) == name);
            let declared = parameter.and_then(|it| program.name_of(method.at(it.declared?)));
            declared.unwrap_or(name).to_owned()
        };
        match pointcut {
            Pointcut::All(parts) => Pointcut::All(each(parts)),
            Pointcut::Any(parts) => Pointcut::Any(each(parts)),
            Pointcut::Not(inner) => Pointcut::Not(Box::new(self.completed(inner, method, named, budget))),
            Pointcut::Annotated(name) => Pointcut::Annotated(annotation(name)),
            Pointcut::ClassAnnotated(name) => Pointcut::ClassAnnotated(annotation(name)),
            Pointcut::Named(name) => {
                let ending = format!(".{name}");
                let fitting =
                    named.iter().filter(|it| Subject::Own(it.0, None).qualified(program).ends_with(&ending));
                let unit = program.source(method.file).unit;
                let nearest = fitting
                    .min_by_key(|(it, _)| (it.file != method.file, program.source(it.file).unit != unit));
                let Some(((def, inner), left)) = nearest.zip(budget.checked_sub(1)) else {
                    return Pointcut::Unknown;
                };
                *budget = left;
                self.completed(inner, *def, named, budget)
            }
            other => other.clone(),
        }
    }

    /// `None` if only a running program can tell.
    fn picks(&mut self, pointcut: &Pointcut, advised: &Advised, method: Def) -> Option<bool> {
        let (program, definition) = (self.program, self.program.def(method));
        let is_within = |pattern: &str, is_declarer: &dyn Fn(Def) -> bool| {
            let (pattern, any_base) = pattern.strip_suffix('+').map_or((pattern, false), |it| (it, true));
            let counts =
                |def: Option<Def>| any_base || def.is_some_and(|it| it == advised.class || is_declarer(it));
            advised.types.iter().any(|(def, name)| dotted_fits(pattern, name) && counts(*def))
        };
        match pointcut {
            Pointcut::All(parts) | Pointcut::Any(parts) => {
                let deciding = matches!(pointcut, Pointcut::Any(_));
                let mut outcome = Some(!deciding);
                for part in parts {
                    match self.picks(part, advised, method) {
                        Some(one) if one == deciding => return Some(deciding),
                        Some(_) => {}
                        None => outcome = None,
                    }
                }
                outcome
            }
            Pointcut::Not(inner) => self.picks(inner, advised, method).map(|it| !it),
            Pointcut::Execution { class, name } => Some(
                name_fits(name, &definition.name)
                    && is_within(class, &|it| !program.members(it, &definition.name).is_empty()),
            ),
            &Pointcut::Parameters(count, is_open) => {
                Some(definition.parameters.len() == count || is_open && definition.parameters.len() > count)
            }
            Pointcut::Within(pattern) => Some(is_within(pattern, &|_| false)),
            Pointcut::Annotated(name) => Some(self.has_annotation(method, name)),
            Pointcut::ClassAnnotated(name) => Some(self.has_annotation(advised.class, name)),
            Pointcut::Component(name) => Some(self.is_component(advised.class, name)),
            Pointcut::Named(_) | Pointcut::Unknown => None,
        }
    }

    fn has_annotation(&mut self, def: Def, pattern: &str) -> bool {
        let (program, last) = (self.program, pattern.rsplit('.').next().unwrap_or(pattern));
        self.decorators(def).iter().any(|it| {
            if !program.name_of(it.callee).is_some_and(|name| name_fits(last, name)) {
                return false;
            }
            let own = self.classes_meant_by(it.callee);
            own.first().is_none_or(|&it| dotted_fits(pattern, &Subject::Own(it, None).qualified(program)))
        })
    }

    /// A component goes by its class's name with a small first letter, or by the text in its annotation.
    fn is_component(&self, class: Def, pattern: &str) -> bool {
        let (program, usual) = (self.program, uncapitalised(&self.program.def(class).name));
        let is_named = |it: &Call| {
            let given = it.arguments(program).next().and_then(|it| program.literal(it.at));
            given.is_some_and(|text| name_fits(pattern, text))
        };
        name_fits(pattern, &usual) || self.decorators(class).iter().any(is_named)
    }

    /// The methods that `@name.method` stands for in the text that `arg` picks.
    pub(super) fn methods_in_expression(&mut self, call: &Call, arg: &Arg, cover: &Cover<'a>) -> Vec<Def> {
        let (at, mut found) = (call.point.at, Vec::new());
        for text in self.texts(call, arg) {
            for rest in text.text.split('@').skip(1) {
                let mut names = rest.split(|it: char| !it.is_alphanumeric() && it != '_');
                let (Some(component), Some(method)) = (names.next(), names.next()) else { continue };
                let mut classes = self.classes_in(&self.units_running(at, &cover.services), at.file);
                classes.retain(|&it| {
                    !self.program.def(it).decorators.is_empty() && self.is_component(it, component)
                });
                found.extend(classes.into_iter().flat_map(|it| self.methods_named(it, &[method.to_owned()])));
            }
        }
        found
    }
}
