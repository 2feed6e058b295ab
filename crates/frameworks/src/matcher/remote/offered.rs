//! The functions that an implementation offers, to a server of RPCs or to a worker.

use blastline_model::code::{Expr, Traits};
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use crate::flow::{Origin, Point};
use crate::format::Model;
use crate::matcher::Matcher;

/// A name in an implementation, with the functions behind it.
pub(in crate::matcher) type Member = (String, Vec<Def>);

impl<'a> Matcher<'_, 'a> {
    /// The objects and records that a value may be, seen through interfaces.
    pub(in crate::matcher) fn implementations(&mut self, point: &Point) -> Vec<Value<'a>> {
        let mut values = vec![self.tracer.evaluator.value(point.at)];
        for origin in self.tracer.origins(point) {
            values.push(match origin {
                Origin::Expr(source) => self.tracer.evaluator.value(source.at),
                Origin::Module(module) => Value::Module(module),
                Origin::Def(_) => continue,
            });
        }
        values
    }

    /// The functions that a record, an object or a module offers.
    pub(in crate::matcher) fn members_served(
        &mut self,
        model: &'a Model,
        implementation: &Value<'a>,
    ) -> Vec<Member> {
        let (program, mut members) = (self.program, Vec::new());
        match implementation {
            Value::Record(record) => {
                let Expr::Record(entries) = program.form(*record) else { return members };
                for entry in program.items(record.file, entries) {
                    match (program.form(entry), program.name_of(entry)) {
                        (Expr::Spread(inner), _) => self
                            .implementations(&entry.to(inner).into())
                            .iter()
                            .filter(|it| *it != implementation)
                            .for_each(|it| {
                                if !matches!(it, Value::Record(other) if other >= record) {
                                    members.extend(self.members_served(model, it));
                                }
                            }),
                        (_, Some(name)) => members
                            .push((name.to_owned(), self.handlers(&[entry.into()], model).all().collect())),
                        _ => {}
                    }
                }
            }
            Value::Object(object) => {
                let classes = self
                    .tracer
                    .evaluator
                    .ancestors(object)
                    .filter_map(|it| if let Value::Object(it) = it { Some(it.class) } else { None });
                let own = classes
                    .filter(|it| !program.source(it.file).is_stub && !program.source(it.file).is_prelude);
                let methods = own.flat_map(|class| program.hierarchy.own_members(class)).filter(|&def| {
                    let definition = program.def(def);
                    definition.kind.is_callable()
                        && !definition.is(Traits::PRIVATE | Traits::CONSTRUCTOR | Traits::ABSTRACT)
                        && !definition.name.starts_with('_')
                });
                members.extend(methods.map(|def| (program.def(def).name.to_string(), vec![def])));
            }
            Value::Module(module) => {
                let defs = program
                    .modules
                    .get(*module)
                    .parts
                    .iter()
                    .flat_map(|&(file, _)| program.source(file).definitions(file));
                members.extend(
                    defs.filter(|(_, it)| it.parent.is_none() && it.kind.is_callable())
                        .map(|(def, it)| (it.name.to_string(), vec![def])),
                );
                for name in self.exported_names(*module) {
                    let def = self
                        .own_member(implementation, name)
                        .filter(|&it| program.def(it).kind.is_callable());
                    members
                        .extend(def.map(|it| (name.to_owned(), vec![it])).filter(|it| !members.contains(it)));
                }
            }
            _ => {}
        }
        members
    }
}
