//! Classes whose conventional methods are each a route under one path.

use blastline_resolve::program::Def;

use super::unknown::Part;
use super::{Route, shaped};
use crate::format::actions::routes::{ResourceMethod, RouteAction};
use crate::format::{Action, Model};
use crate::matcher::calls::Call;
use crate::matcher::{Matcher, paths};

/// Some HTTP methods, what follows the resource's path, and the handler.
type Served = (Vec<String>, String, Def);

impl<'a> Matcher<'_, 'a> {
    pub(super) fn resource(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::Resource { path, class, methods, parameter_members } = action else { return };
        for call in self.instances_for(call, &[Some(path)]) {
            let Some(class) = self.pick(&call, class).iter().find_map(|it| self.class_at(it, model)) else {
                continue;
            };
            let renamed = parameter_members.iter().find_map(|it| self.text_of_member(class, it));
            let suffix_of = |it: &ResourceMethod| match (it.suffix.split_once('{'), it.suffix.split_once('}'))
            {
                (Some((before, _)), Some((_, after))) if renamed.is_some() => {
                    format!("{before}{{{}}}{after}", renamed.as_deref().unwrap_or_default())
                }
                _ => it.suffix.clone(),
            };
            let of_item = methods.iter().map(suffix_of).find(|it| it.contains('{')).unwrap_or_default();
            let mut served = self.resource_methods(class, &of_item, model);
            for usual in methods {
                let inherited = self.has_outside_base(class, &usual.inherited_from).then_some(class);
                let handler = self.member_named(class, &usual.name).or(inherited);
                served.extend(handler.map(|it| (vec![usual.method.name.to_owned()], suffix_of(usual), it)));
            }
            let hooks = self.with_hooks(class, &served.iter().map(|it| it.2).collect::<Vec<_>>());
            let prefixes = self.route_patterns(&call, path, model, Part::Prefix);
            for router in self.routers_for(&call, None, model) {
                let route = Route { class: Some(class), ..self.new_route(router, model, &call) };
                for (prefix, (methods, suffix, handler)) in
                    prefixes.iter().flat_map(|prefix| served.iter().cloned().map(move |it| (prefix, it)))
                {
                    let path = paths::join(prefix, "");
                    // Where the path is that of an item, `..` is its collection.
                    let path =
                        match path.rsplit_once("/{").filter(|it| of_item.is_empty() && !it.1.contains('/')) {
                            Some((collection, _)) if suffix == ".." => collection.to_owned(),
                            _ => format!("{path}{suffix}"),
                        };
                    let (handlers, middleware) = (vec![handler], hooks.clone());
                    self.routers.routes.push(Route { methods, path, handlers, middleware, ..route.clone() });
                }
            }
        }
    }

    /// The text that one of a class's fields holds, if it is known.
    pub(in crate::matcher) fn text_of_member(&mut self, class: Def, name: &str) -> Option<String> {
        let member = self.member_named(class, name)?;
        let values: Vec<_> = self.program.values(member).map(Into::into).collect();
        self.texts_at(&values, None).into_iter().find(|it| !it.is_unknown()).map(|it| it.text)
    }

    /// The methods that decorators add to a resource, those of its bases and mixins included.
    fn resource_methods(&mut self, class: Def, item_suffix: &str, model: &Model) -> Vec<Served> {
        let (program, mut found) = (self.program, Vec::new());
        for def in self.members_had(class) {
            for call in self.decorators(def) {
                let Some((verb, path, of_item)) = self.action(&call, |it| match it {
                    Action::Routes(RouteAction::ResourceMethod { method, path, of_item }) => {
                        Some((method, path, of_item))
                    }
                    _ => None,
                }) else {
                    continue;
                };
                let code = program.code(def.file);
                let mut parameters =
                    program.def(def).parameters.iter().map(|&it| code.text(code.binding(it).name));
                let takes_item = parameters.any(|name| item_suffix.contains(&format!("{{{name}}}")));
                let of_item = self.route_flag(&call, of_item.as_ref()).unwrap_or(takes_item);
                let name =
                    self.texts(&call, path).pop().map_or(program.def(def).name.to_string(), |it| it.text);
                let under = if of_item { item_suffix } else { "/" };
                found.push((self.verbs(&call, verb), format!("{under}{}/", shaped(&name, model)), def));
            }
        }
        found
    }
}
