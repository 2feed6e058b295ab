//! Finds what requests, messages and jobs are read from: whole strings, calls, names and assigned members.

use blastline_model::code::{Expr, Traits};
use blastline_model::{NodeKind, names};
use blastline_resolve::modules::ModuleId;
use blastline_resolve::program::{At, Program};
use blastline_resolve::value::{Outside, Value};
use rustc_hash::FxHashSet;

use crate::flow::{HOLE, Point};
use crate::format::Arg;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

/// A long chain of `+` nests this deep at most before the rest counts as unknown.
const MAX_CONCAT_DEPTH: usize = 200;

/// Most names hold none of the words, and are told so without being taken apart.
pub(super) fn has_any_word(name: &str, words: &[String]) -> bool {
    let holds = |word: &String| {
        !word.is_empty()
            && name.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    words.iter().any(holds) && names::words(name).iter().any(|word| words.contains(word))
}

/// The strings that are written out in a file, each whole, with a hole for whatever is put into it.
pub(super) fn literals(program: &Program<'_>, file: u32) -> Vec<(At, String)> {
    fn spell(program: &Program<'_>, at: At, depth: usize, text: &mut String, seen: &mut FxHashSet<At>) {
        match program.form(at) {
            Expr::Text(id) if seen.insert(at) => text.push_str(program.code(at.file).text(id)),
            Expr::Concat(parts) if depth < MAX_CONCAT_DEPTH && seen.insert(at) => {
                program.items(at.file, parts).for_each(|part| spell(program, part, depth + 1, text, seen));
            }
            _ => text.push(HOLE),
        }
    }
    let strings = program.source(file).expressions(file);
    let strings: Vec<_> =
        strings.filter(|(_, it)| matches!(it.form, Expr::Text(_) | Expr::Concat(_))).collect();
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    // A whole comes after its parts.
    for (at, _) in strings.into_iter().rev() {
        if !seen.contains(&at) {
            let mut text = String::new();
            spell(program, at, 0, &mut text, &mut seen);
            found.push((at, text));
        }
    }
    found.reverse();
    found
}

/// Every expression in the repository that spells a wanted name.
pub(super) fn mentions(program: &Program<'_>, is_wanted: impl Fn(&str) -> bool) -> Vec<At> {
    let files = program.files().filter(|(_, source)| source.whole().texts.iter().any(|it| is_wanted(it)));
    let expressions = files.flat_map(|(file, source)| source.expressions(file)).map(|(at, _)| at);
    expressions.filter(|&at| program.name_of(at).is_some_and(&is_wanted)).collect()
}

pub(super) fn calls_in(program: &Program<'_>, file: u32) -> Vec<Call> {
    let expressions = program.source(file).expressions(file);
    let calls = expressions.filter(|(_, it)| matches!(it.form, Expr::Call { .. } | Expr::New { .. }));
    calls.filter_map(|(at, _)| Call::at(program, at.into())).collect()
}

impl<'a> Matcher<'_, 'a> {
    /// The values that a file assigns, or adds with `+=`, to members of these names.
    pub(in crate::matcher) fn assigned_to_members(&self, file: u32, names: &[String]) -> Vec<At> {
        let (program, at) = (self.program, |id| At { file, id });
        let is_named =
            |target| program.name_of(at(target)).is_some_and(|name| names.iter().any(|it| it == name));
        let assignments = program.code(file).assignments.iter().filter(|it| is_named(it.0));
        let added = |target: At, value: At| {
            let Expr::Concat(parts) = program.form(value) else { return None };
            let mut parts = program.items(file, parts);
            parts
                .next()
                .filter(|&before| program.name_of(before) == program.name_of(target))
                .and(parts.next())
        };
        assignments.map(|&(target, value)| added(at(target), at(value)).unwrap_or(at(value))).collect()
    }

    /// What a call invokes when its receiver is injected: by a name that a model lists, or by a call such
    /// as `inject(Client)`, which gives the type that it is asked for.
    pub(in crate::matcher) fn on_injected(&mut self, call: &Call) -> Vec<Outside<'a>> {
        let (program, file) = (self.program, call.callee.file);
        let (Some(name), receiver) = (program.name_of(call.callee), call.receiver(program)) else {
            return Vec::new();
        };
        let conventions = self.conventions(file);
        let is_injected = |name: &str| conventions.iter().any(|it| it.1.injected.iter().any(|it| it == name));
        let holder = receiver.as_ref().and_then(|it| program.name_of(it.at));
        let is_own =
            |this: &mut Self| this.own_callee(call).is_some_and(|it| program.def(it).kind.is_callable());
        if is_injected(name) && !is_own(self) {
            return vec![Outside::new("", file).then(name)];
        } else if let Some(holder) = holder.filter(|it| is_injected(it) && !is_own(self)) {
            return vec![Outside::new("", file).then(holder).then(name)];
        }
        let Some(receiver) = receiver else { return Vec::new() };
        let Value::Outside(maker) = self.tracer.evaluator.value(receiver.at) else { return Vec::new() };
        if !matches!(maker.names[..], [only] if is_injected(only)) {
            return Vec::new();
        }
        let makers = self.tracer.sources(&receiver).into_iter().filter_map(|it| Call::at(program, it));
        let asked: Vec<Point> = makers.filter_map(|it| it.arguments(program).next()).collect();
        asked.iter().flat_map(|it| self.outsides(it)).map(|it| it.then(name)).collect()
    }

    /// The annotations of the parameter or field that is named at `at`, and of a field's constructor parameter.
    pub(in crate::matcher) fn annotations_of_holder(&mut self, at: At) -> Vec<At> {
        let program = self.program;
        let of_binding = |file: u32, local| program.items(file, program.binding(file, local).decorators);
        if let Expr::Local(local) = program.form(at) {
            return of_binding(at.file, local).collect();
        }
        let field = self.tracer.definition_meant(at);
        let Some(field) = field.filter(|&it| program.def(it).kind == NodeKind::Field) else {
            return Vec::new();
        };
        let mut found: Vec<_> = program.def(field).decorators.iter().map(|&it| field.at(it)).collect();
        let members = program.owner(field).into_iter().flat_map(|it| program.hierarchy.own_members(it));
        for constructor in members.filter(|&it| program.def(it).is(Traits::CONSTRUCTOR)) {
            let code = program.code(constructor.file);
            let parameters = program.def(constructor).parameters.iter().copied();
            let namesakes =
                parameters.filter(|&it| code.text(code.binding(it).name) == program.def(field).name.as_str());
            found.extend(namesakes.flat_map(|it| of_binding(constructor.file, it)));
        }
        found
    }

    pub(in crate::matcher) fn exported_names(&self, module: ModuleId) -> Vec<&'a str> {
        let parts = self.program.modules.get(module).parts.iter().map(|it| self.program.code(it.0));
        parts.flat_map(|code| code.exports.iter().map(move |it| code.text(it.name))).collect()
    }

    /// The first string that an argument is known to say.
    pub(super) fn known_text(&mut self, call: &Call, arg: Option<&Arg>) -> Option<String> {
        self.texts(call, arg).into_iter().map(|it| it.text).find(|it| !it.is_empty() && !it.contains(HOLE))
    }

    /// Keeps a change from travelling through the name at `at`, since an endpoint stands for what it hands over.
    pub(super) fn make_inert(&mut self, at: At) {
        let at = if let Expr::Entry { value, .. } = self.program.form(at) { at.to(value) } else { at };
        self.wiring.inert.insert(at);
    }
}
