//! Ties code to the templates that it renders, and templates to what they include, call and read.
//!
//! ```text
//! def show(request):                                   order.html
//!     render(request, "order.html", {"order": o})      {% extends "base.html" %} {{ order.total|money }}
//!
//! show -> order.html           a rule says so, and `shelf` finds the file
//! order.html -> base.html      `graph`
//! order.html -> money          `helpers`
//! order.html -> Order.total    `values`, by the type of `o`; or else `guesses`, by the names
//! ```
//!
//! A *feed* gives a template its context: code that renders it, or a template that includes it. An edge starts
//! at the template whoever feeds it, so each template is read once, with the types of all its feeds.

mod graph;
mod guesses;
mod helpers;
mod shelf;
mod strings;
mod values;

use blastline_model::code::Traits;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Matcher;
use super::calls::Call;
use crate::flow::{Point, Spelling};
use crate::format::actions::templates::TemplateAction;
use crate::format::{Arg, Rule};

#[derive(Default)]
pub(super) struct Templates {
    renders: Vec<Render>,
    /// By the name that templates call them by, each with its rule's label.
    helpers: FxHashMap<SmolStr, Vec<(Def, SmolStr)>>,
}

/// Code that runs a template.
struct Render {
    from: Holder,
    at: At,
    /// What the template's name may be. It has holes where it is not known.
    names: Vec<String>,
    /// Records, objects, and calls with keyword arguments.
    context: Vec<Point>,
    /// `None` where only a string names the template.
    rule: Option<SmolStr>,
}

impl Render {
    fn new(from: Holder, at: At, names: Vec<String>, rule: Option<&Rule>) -> Self {
        Self { from, at, names, context: Vec::new(), rule: rule.map(|it| it.label.clone()) }
    }
}

fn texts(spellings: Vec<Spelling<'_>>) -> Vec<String> {
    spellings.into_iter().filter(|it| !it.is_unknown() && !it.text.is_empty()).map(|it| it.text).collect()
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_templates(&mut self, call: &Call, rule: &Rule, action: &TemplateAction) {
        match action {
            TemplateAction::Renders { template, context, also, .. } => {
                for call in self.instances_for(call, &[template.as_ref()]) {
                    self.render(&call, rule, (template.as_ref(), context.as_ref()), also);
                }
            }
            TemplateAction::TemplateHelper { name, function, table } => {
                self.add_helper(call, rule, name.as_ref(), function.as_ref());
                table.iter().for_each(|table| self.add_helper_table(call, rule, table));
            }
            // This selects types.
            TemplateAction::RendersField { .. } => {}
        }
    }

    fn render(
        &mut self,
        call: &Call,
        rule: &Rule,
        (template, context): (Option<&Arg>, Option<&Arg>),
        also: &[String],
    ) {
        let (program, user) = (self.program, call.outermost());
        let results = call.decorates(program).into_iter().flat_map(|it| program.values(it));
        let results: Vec<_> = results.map(Point::from).collect();
        let mut names = texts(match template {
            Some(template) => self.texts(call, template),
            None => self.texts_at(&results, None),
        });
        if names.is_empty() && (template.is_some() || also.is_empty()) {
            return;
        }
        names.extend(also.iter().cloned());
        let mut given = self.pick(call, context);
        given.extend(results.into_iter().filter(|_| template.is_some()));
        given.extend([call.point.clone(), user.into()]);
        let render = Render::new(Holder::around(program, user), user, names, Some(rule));
        self.templates.renders.push(Render { context: given, ..render });
    }

    pub(super) fn type_renders(&mut self, class: Def, rule: &Rule, action: &TemplateAction) {
        let TemplateAction::RendersField { field, default } = action else { return };
        let program = self.program;
        let holder = self.options_of(class).into_iter().find(|&it| program.def(it).name == field);
        // A subclass may override the field, so the edge starts there and not at the class.
        if let Some(holder) = holder {
            let points: Vec<_> = program.values(holder).map(Point::from).collect();
            let names = texts(self.texts_at(&points, None));
            let render = points.first().map(|it| Render::new(holder.into(), it.at, names, Some(rule)));
            return self.templates.renders.extend(render);
        }
        let Some((default, at)) = default.as_ref().zip(program.bases(class).next()) else { return };
        let names = match default.split_once('{').and_then(|it| Some((it.0, it.1.split_once('}')?))) {
            Some((before, (option, after))) => {
                let types = self.types_in_field(class, option).into_iter();
                types.map(|it| format!("{before}{}{after}", program.def(it).name.to_lowercase())).collect()
            }
            None => vec![default.clone()],
        };
        self.templates.renders.push(Render::new(class.into(), at, names, Some(rule)));
    }

    /// The definition in which code puts together what it hands to a template: a function, or a field's type.
    fn scope_of(&self, render: &Render) -> Option<Def> {
        let program = self.program;
        let mut around = program.outward(render.from.def.map(|id| Def { file: render.from.file, id }));
        around.find(|&it| {
            let definition = program.def(it);
            (definition.kind.is_callable() || definition.kind.is_type()) && !definition.is(Traits::ABSTRACT)
        })
    }
}
