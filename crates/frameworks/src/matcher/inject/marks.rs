//! Reads the qualifiers that tell providers of one key apart.

use blastline_resolve::program::Def;

use crate::flow::Point;
use crate::format::actions::inject::InjectAction;
use crate::format::{Action, Arg};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::identities::Identity;

/// How far an annotation is followed into the annotations on its own type.
const MAX_META_ANNOTATIONS: u8 = 3;

/// What the annotations on a provider or an ask say.
#[derive(Default)]
pub(super) struct Marks<'a> {
    pub names: Vec<Identity<'a>>,
    pub has_unknown_name: bool,
    pub is_primary: bool,
    pub is_conditional: bool,
}

impl<'a> Matcher<'_, 'a> {
    /// A factory is also absent whenever its class is.
    pub(super) fn marks_of_provider(&mut self, def: Def) -> Marks<'a> {
        let mut marks = self.marks_among(&self.decorators(def));
        for class in self.program.outward(Some(def)).skip(1) {
            marks.is_conditional |= self.marks_among(&self.decorators(class)).is_conditional;
        }
        marks
    }

    pub(super) fn marks_among(&mut self, annotations: &[Call]) -> Marks<'a> {
        let mut marks = Marks::default();
        annotations.iter().for_each(|it| _ = self.add_marks(it, MAX_META_ANNOTATIONS, &mut marks));
        marks
    }

    /// True if the annotation gives names. On an annotation of the repository's, it makes that one a name.
    fn add_marks(&mut self, call: &Call, depth: u8, marks: &mut Marks<'a>) -> bool {
        let qualifier = self.action(call, |it| match it {
            Action::Inject(InjectAction::Qualifies { name, primary, conditional }) => {
                Some((name.as_ref(), *primary, *conditional))
            }
            _ => None,
        });
        if let Some((name, primary, conditional)) = qualifier {
            (marks.is_primary, marks.is_conditional) =
                (marks.is_primary | primary, marks.is_conditional | conditional);
            self.add_names_in(call, name, marks);
            return name.is_some();
        }
        let own = self.tracer.definition_meant(call.callee);
        if let Some(own) = own.filter(|&it| depth > 0 && self.program.def(it).kind.is_type()) {
            for meta in self.decorators(own) {
                let is_qualifier = self.add_marks(&meta, depth - 1, marks);
                marks.names.extend(is_qualifier.then_some(Identity::Type(own)));
            }
        }
        false
    }

    pub(super) fn add_names_in(&mut self, call: &Call, name: Option<&Arg>, marks: &mut Marks<'a>) {
        let named = self.pick(call, name);
        self.add_names(&named, marks);
    }

    pub(super) fn add_names(&mut self, named: &[Point], marks: &mut Marks<'a>) {
        for point in named {
            // A library's function may wrap the name, as in `named("sms")`.
            let call = Call::at(self.program, point.clone()).filter(|it| self.own_callee(it).is_none());
            let inner = call.and_then(|it| it.arguments(self.program).next());
            match self.identities(inner.as_ref().unwrap_or(point)) {
                Some(names) if names.iter().all(Identity::is_whole) => marks.names.extend(names),
                _ => marks.has_unknown_name = true,
            }
        }
    }
}
