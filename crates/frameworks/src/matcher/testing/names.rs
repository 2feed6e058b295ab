//! The routes that tests ask for by name.

use blastline_model::code::Expr;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::{Asked, Lookup, Offer};
use crate::flow::HOLE;
use crate::format::actions::testing::RouteName;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

enum Name {
    Known(String),
    /// The code gives it none.
    Absent,
    Unknown,
}

/// A name without its namespaces. What a format left of its braces is part of the hole before it.
fn local(name: &str) -> String {
    name.rsplit([':', '.']).next().unwrap_or(name).replace(['{', '}'], "\0")
}

/// Whether a name is what a pattern with holes may say.
pub(super) fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split(HOLE);
    let Some(rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let inner = rest.strip_suffix(last);
    inner.and_then(|inner| pieces.try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn ask_by_name(
        &mut self,
        offers: &[Offer],
        namings: &FxHashMap<At, (Call, &'a RouteName)>,
        lookups: &[Lookup<'a>],
        asked: &mut Asked,
    ) {
        if lookups.is_empty() {
            return;
        }
        let (program, by_handler) = (self.program, lookups.iter().any(|it| it.by_handler));
        let (mut named, mut unknown) = (FxHashMap::<String, Vec<usize>>::default(), Vec::new());
        for (place, offer) in offers.iter().enumerate() {
            let name = namings.get(&offer.call).map(|(call, rule)| self.name_of_route(offer, call, rule));
            match name {
                Some(Name::Known(name)) => named.entry(local(&name)).or_default().push(place),
                Some(Name::Absent) => {}
                Some(Name::Unknown) | None => {
                    let handler =
                        offer.handler.filter(|_| by_handler).map(|it| program.def(it).name.to_string());
                    handler.into_iter().for_each(|name| named.entry(name).or_default().push(place));
                    unknown.push(place);
                }
            }
        }
        let mut fitting = FxHashMap::<String, Vec<usize>>::default();
        let (mut home, mut unanswered) = (None, Vec::new());
        for Lookup { asker, call, name, .. } in lookups {
            if home.replace(call.point.at.file) != Some(call.point.at.file) {
                self.turn_to_file(call.point.at.file);
            }
            let mut names: Vec<_> = self.texts(call, *name).iter().map(|it| local(&it.text)).collect();
            names.extend(names.is_empty().then(|| HOLE.to_string()));
            for name in names {
                match named.get(&name) {
                    Some(routes) if self.is_test(*asker) => {
                        asked.sure.extend(routes.iter().map(|&it| (*asker, it)))
                    }
                    // An edge from other code would count it among the route's users.
                    Some(routes) => asked.maybe(*asker, routes.clone()),
                    None => {
                        let routes = fitting.entry(name).or_insert_with_key(|name| {
                            let mut routes: Vec<_> = named
                                .iter()
                                .filter(|it| fits(name, it.0))
                                .flat_map(|it| it.1)
                                .copied()
                                .collect();
                            routes.sort_unstable();
                            routes
                        });
                        asked.maybe(*asker, routes.clone());
                        unanswered.push(*asker);
                    }
                }
            }
        }
        if !unknown.is_empty() {
            asked.open.entry(Some(unknown)).or_default().extend(unanswered);
        }
    }

    fn name_of_route(&mut self, offer: &Offer, call: &Call, rule: &RouteName) -> Name {
        let given = self.texts(call, &rule.name);
        let base = match (&given[..], &rule.type_in) {
            ([only], _) if !only.text.contains(HOLE) => Some(only.text.clone()),
            ([], None) => return Name::Absent,
            ([], Some(field)) => offer.class.and_then(|class| self.type_in(class, field)),
            _ => None,
        };
        let Some(base) = base else { return Name::Unknown };
        if rule.suffixes.is_empty() {
            return Name::Known(base);
        }
        let handler = offer.handler.filter(|&it| self.program.def(it).kind.is_callable());
        let suffix = match handler {
            Some(handler) => {
                let own = self.program.def(handler).name.as_str();
                let decorators = self.decorators(handler);
                let renamed = decorators.iter().find_map(|it| self.texts(it, &rule.handler_name).pop());
                let other = || format!("-{}", renamed.map_or_else(|| own.replace('_', "-"), |it| it.text));
                Some(rule.suffixes.get(own).cloned().unwrap_or_else(other))
            }
            // A library's base handles it, so only its path tells which it is.
            None => {
                let is_item = offer.path.trim_end_matches('/').ends_with('}');
                rule.suffixes.get(if is_item { "item" } else { "collection" }).cloned()
            }
        };
        suffix.filter(|it| !it.contains(HOLE)).map_or(Name::Unknown, |suffix| Name::Known(base + &suffix))
    }

    /// The name of the type that a field's value starts with, in lower case.
    fn type_in(&mut self, class: Def, field: &str) -> Option<String> {
        let program = self.program;
        let mut at = program.values(self.member_named(class, field)?).next()?;
        loop {
            if let Value::Type(inner) = self.tracer.evaluator.value(at)
                && let Value::Object(object) = &*inner
            {
                return Some(program.def(object.class).name.to_lowercase());
            }
            let (Expr::Call { callee: inner, .. } | Expr::Member { object: inner, .. }) = program.form(at)
            else {
                return None;
            };
            at = at.to(inner);
        }
    }
}
