//! The functions that an implementation offers, to a server of RPCs or to a worker.

use blastline_model::code::{Expr, Traits};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use crate::flow::{Origin, Point};
use crate::format::Model;
use crate::matcher::Matcher;

/// How many records may be spread into one implementation.
const MAX_RECORDS: usize = 400;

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
        self.members_besides(model, implementation, &mut Vec::new())
    }

    /// Records may be spread into each other, so each is read once and then noted in `seen`.
    fn members_besides(
        &mut self,
        model: &'a Model,
        implementation: &Value<'a>,
        seen: &mut Vec<At>,
    ) -> Vec<Member> {
        let (program, mut members) = (self.program, Vec::new());
        match implementation {
            &Value::Record(record) if !seen.contains(&record) && seen.len() < MAX_RECORDS => {
                seen.push(record);
                let Expr::Record(entries) = program.form(record) else { return members };
                for entry in program.items(record.file, entries) {
                    if let Expr::Spread(inner) = program.form(entry) {
                        for spread in self.implementations(&entry.to(inner).into()) {
                            members.extend(self.members_besides(model, &spread, seen));
                        }
                    } else if let Some(name) = program.name_of(entry) {
                        members
                            .push((name.to_owned(), self.handlers(&[entry.into()], model).all().collect()));
                    }
                }
            }
            Value::Object(object) => {
                let classes = self.tracer.evaluator.ancestors(object).filter_map(|it| it.class());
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
