//! Works out the types of what a template reads, and so the members that it uses.

use std::collections::BTreeMap;
use std::rc::Rc;

use blastline_model::NodeKind;
use blastline_model::code::{DefId, Expr};
use blastline_model::template::Segment;
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::value::{Precision, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Render;
use super::graph::{Feed, Feeds, on_line};
use super::guesses::Guesses;
use super::shelf::PartId;
use crate::flow::Point;
use crate::format::Action;
use crate::format::actions::templates::TemplateAction;
use crate::matcher::Matcher;
use crate::matcher::callbacks::{Used, use_of};

static BY_TYPE: SmolStr = SmolStr::new_static("templates: a member of its context");
static BY_NAME: SmolStr = SmolStr::new_static("templates: a member of that name");

/// A layout has as many feeds as there are pages, and the first tell its types.
const MAX_FEEDS: usize = 64;
const MAX_INCLUDE_DEPTH: u32 = 16;

/// What each definition of a file puts under each key.
type Keyed<'a> = FxHashMap<(DefId, &'a str), Vec<At>>;

pub(super) struct Reading<'r, 'p, 'a> {
    pub matcher: &'r mut Matcher<'p, 'a>,
    feeds: &'r Feeds<'r, 'a>,
    homes: &'r BTreeMap<u32, u32>,
    /// The value of each name in a template's context. That of no name is the context as an object.
    context: FxHashMap<(PartId, &'a str), Value<'a>>,
    keyed: FxHashMap<u32, Rc<Keyed<'a>>>,
    pub guesses: Guesses<'a>,
    depth: u32,
}

/// Where a path leads.
struct Walked<'a> {
    value: Value<'a>,
    is_guessed: bool,
    /// Each with whether it was guessed.
    used: Vec<(Used, bool)>,
}

impl<'r, 'p, 'a> Reading<'r, 'p, 'a> {
    pub fn new(
        matcher: &'r mut Matcher<'p, 'a>,
        feeds: &'r Feeds<'r, 'a>,
        homes: &'r BTreeMap<u32, u32>,
    ) -> Self {
        let (context, keyed, guesses) = Default::default();
        Self { matcher, feeds, homes, context, keyed, guesses, depth: 0 }
    }

    pub fn tie_uses(&mut self, part: PartId) {
        let (program, home, mut tied) = (self.matcher.program, self.homes[&part.0], FxHashSet::default());
        let rules = self.matcher.rules.models(program, home).flat_map(|it| &it.rules);
        let showing = rules.flat_map(|rule| match &rule.action {
            Action::Templates(TemplateAction::Renders { shows_with, .. }) => &shows_with[..],
            _ => &[],
        });
        let showing: Vec<&'a String> = showing.collect();
        for it in &self.matcher.template(part.0)[part.1].uses {
            let Walked { mut value, mut is_guessed, mut used } = self.walk(part, &it.path, home);
            if it.is_shown {
                if !value.is_known() {
                    (value, is_guessed) = (self.guess_by_variable(&it.path, home), true);
                }
                for &name in &showing {
                    used.extend(self.member(&value, name).0.into_iter().map(|it| (it, is_guessed)));
                }
            }
            for (member, is_guessed) in used.into_iter().filter(|&it| tied.insert(it)) {
                let wiring = &mut self.matcher.wiring;
                let (ties, rule) =
                    if is_guessed { (&mut wiring.assumed, &BY_NAME) } else { (&mut wiring.ties, &BY_TYPE) };
                ties.push(use_of(program, on_line(part.0, it.line), member, rule));
            }
        }
    }

    fn walk(&mut self, part: PartId, path: &'a [Segment], home: u32) -> Walked<'a> {
        let program = self.matcher.program;
        let mut walked = Walked { value: self.named(part, "", home), is_guessed: false, used: Vec::new() };
        for (place, segment) in path.iter().enumerate() {
            let value = match segment {
                Segment::Unknown(_) => Value::Unknown,
                Segment::Element(_) => self
                    .matcher
                    .tracer
                    .evaluator
                    .implicit(&walked.value, program.rules(home).builtins.element),
                Segment::Member(name) => {
                    let (mut used, mut value) = self.member(&walked.value, name);
                    if used.is_empty() && place == 0 {
                        let given = self.named(part, name, home);
                        (used, value) = self.called(&given);
                    }
                    // The keys of a context are rarely in capitals, and exported fields always are.
                    let may_be_member = place > 0 || name.starts_with(char::is_uppercase);
                    if used.is_empty()
                        && !value.is_known()
                        && may_be_member
                        && !is_text(program, &walked.value)
                    {
                        let receiver = self.guess_receiver(part, &path[..place], name, home);
                        (used, value) = self.member(&receiver, name);
                        walked.is_guessed |= !used.is_empty();
                    }
                    walked.used.extend(used.into_iter().map(|it| (it, walked.is_guessed)));
                    value
                }
            };
            walked.value = useful([value]);
        }
        walked
    }

    /// The repository's members that a name reads, and what they give. A template calls a method unasked.
    pub fn member(&mut self, receiver: &Value<'a>, name: &'a str) -> (Vec<Used>, Value<'a>) {
        let (program, mut used, mut values) = (self.matcher.program, Vec::new(), Vec::new());
        for choice in receiver.choices() {
            let class = choice.class();
            let name = class.and_then(|class| self.getter(class, name)).unwrap_or(name);
            let evaluator = &mut self.matcher.tracer.evaluator;
            let meanings = evaluator.member(choice, name, Want::Anything);
            let own =
                meanings.iter().filter_map(Meaning::def).filter(|it| !program.source(it.file).is_prelude);
            used.extend(
                own.map(|it| (it, program.def(it).kind == NodeKind::Method && program.owner(it) == class)),
            );
            let value = evaluator.value_of(&meanings);
            values.push(self.called(&value).1);
        }
        (used, useful(values))
    }

    /// The name of the method that gives a property, in a language that has such.
    fn getter(&mut self, class: Def, property: &str) -> Option<&'a str> {
        let program = self.matcher.program;
        let prefixes = Some(program.rules(class.file).accessor_prefixes).filter(|it| !it.is_empty())?;
        let methods = self.matcher.members_of(class).into_iter().map(|it| program.def(it));
        let mut names =
            methods.filter(|it| it.kind.is_callable() && it.parameters.is_empty()).map(|it| it.name.as_str());
        names.find(|name| {
            prefixes.iter().filter_map(|it| name.strip_prefix(it)).any(|it| it.eq_ignore_ascii_case(property))
        })
    }

    /// The repository's functions among a value's choices, and the value once they are called.
    fn called(&mut self, value: &Value<'a>) -> (Vec<Used>, Value<'a>) {
        let (program, mut used) = (self.matcher.program, Vec::new());
        let values = value.choices().iter().map(|choice| match *choice {
            Value::Function(def, _) => {
                used.extend((!program.source(def.file).is_prelude).then_some((def, false)));
                self.matcher.tracer.evaluator.call(choice, None)
            }
            _ => choice.clone(),
        });
        let value = useful(values.collect::<Vec<_>>());
        (used, value)
    }

    fn named(&mut self, part: PartId, name: &'a str, home: u32) -> Value<'a> {
        if let Some(known) = self.context.get(&(part, name)) {
            return known.clone();
        }
        if self.depth >= MAX_INCLUDE_DEPTH {
            return Value::Unknown;
        }
        // Templates may include each other.
        self.context.insert((part, name), Value::Unknown);
        self.depth += 1;
        let feeds = self.feeds.get(&part).into_iter().flatten().take(MAX_FEEDS);
        let values = feeds.map(|&feed| match feed {
            Feed::Code(render) => self.given(render, name),
            Feed::Page(page) => self.named(page, name, home),
            Feed::Template(from, include) => match include.variables.iter().rfind(|it| it.0 == name) {
                Some((_, path)) => self.walk(from, path, home).value,
                None if include.context.is_empty() => self.named(from, name, home),
                None if name.is_empty() => self.walk(from, &include.context, home).value,
                None => Value::Unknown,
            },
        });
        let value = useful(values.collect::<Vec<_>>());
        self.depth -= 1;
        self.context.insert((part, name), value.clone());
        value
    }

    /// What code hands to a template under a name.
    fn given(&mut self, render: &Render, name: &'a str) -> Value<'a> {
        let (program, tracer) = (self.matcher.program, &mut self.matcher.tracer);
        let mut points = render.context.clone();
        // The calls that render are there for their keywords alone.
        points.retain(|it| !name.is_empty() || it.at != render.at);
        if !name.is_empty() {
            let records: Vec<_> =
                points.iter().flat_map(|it| tracer.sources(it)).chain(points.clone()).collect();
            points = records.iter().filter_map(|it| tracer.entry(it, name)).collect();
        }
        if let Some(scope) = self.matcher.scope_of(render).filter(|_| points.is_empty() && !name.is_empty()) {
            let keyed = self.keyed.entry(scope.file).or_insert_with(|| Rc::new(keyed(program, scope.file)));
            points.extend(keyed.get(&(scope.id, name)).into_iter().flatten().map(|&it| Point::from(it)));
        }
        let tracer = &mut self.matcher.tracer;
        let values = points.iter().map(|point| {
            useful([tracer.evaluator.value(point.at)]).or_else(|| {
                useful(
                    tracer.sources(point).iter().map(|it| tracer.evaluator.value(it.at)).collect::<Vec<_>>(),
                )
            })
        });
        useful(values.collect::<Vec<_>>())
    }
}

/// A context is often filled bit by bit: `model.add("order", order)`, `context["order"] = order`.
fn keyed<'a>(program: &Program<'a>, file: u32) -> Keyed<'a> {
    let (code, mut keyed) = (program.code(file), Keyed::default());
    let text =
        |id| if let Expr::Text(text) = code.expression(id).form { Some(code.text(text)) } else { None };
    let mut put = |key: Option<&'a str>, value: At| {
        for (def, key) in program.around(value).filter_map(|def| Some((def, key?))) {
            keyed.entry((def.id, key)).or_default().push(value);
        }
    };
    for (at, expression) in program.source(file).expressions(file) {
        match expression.form {
            Expr::Call { arguments, .. } => {
                if let [key, value] = *code.list(arguments) {
                    put(text(key), at.to(value));
                }
            }
            Expr::Record(entries) => program.items(file, entries).for_each(|it| put(program.name_of(it), it)),
            _ => {}
        }
    }
    for &(target, value) in &code.assignments {
        if let Expr::Index { indexes, .. } = code.expression(target).form {
            put(code.list(indexes).first().and_then(|&key| text(key)), At { file, id: value });
        }
    }
    keyed
}

/// Keeps what can have members of the repository's. A loop takes a tuple apart, so that is any of its items.
fn useful<'a>(values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
    let each = values.into_iter().flat_map(|value| value.choices().to_vec()).map(|choice| match choice {
        Value::Tuple(items) => useful(items.to_vec()),
        Value::Outside(_) | Value::Parameter(_) | Value::Nothing => Value::Unknown,
        _ => choice.with_precision(Precision::Declared),
    });
    Value::union(each.collect::<Vec<_>>())
}

/// Whether a value is surely a string.
fn is_text(program: &Program<'_>, value: &Value<'_>) -> bool {
    matches!(value, Value::Object(it) if program.def(it.class).name == program.rules(it.class.file).builtins.text)
}
