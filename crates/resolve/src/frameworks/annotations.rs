//! Routes that decorators declare on classes and their methods, and clients declared the same way.

use blastline_model::frameworks::{Action, Framework};
use blastline_model::{ANY_METHOD, EdgeKind, Key, Need};

use super::calls::Call;
use super::routers::{RouterId, or_empty};
use super::routes::Route;
use super::{Matcher, Outbound, paths};
use crate::program::Def;
use crate::value::Value;

/// What the decorators of one definition say.
#[derive(Default)]
struct Annotations {
    /// Each with its methods and paths.
    mappings: Vec<(Call, &'static Framework, Vec<String>, Vec<String>)>,
    paths: Vec<String>,
    /// The route that a path makes when no mapping stands beside it.
    bare: Option<(Call, &'static Framework, &'static str)>,
    guards: Vec<Def>,
    /// The service that its methods call, if it is a client, with hints of where that is.
    client: Option<(Option<String>, Vec<String>)>,
}

impl Matcher<'_, '_> {
    pub(super) fn annotated(&mut self, file: u32) {
        let program = self.program;
        for (def, definition) in program
            .source(file)
            .definitions(file)
            .filter(|(_, it)| it.kind.is_callable() && !it.decorators.is_empty())
        {
            let mut own = self.annotations(def);
            if let (true, Some((call, framework, verb))) = (own.mappings.is_empty(), own.bare.take()) {
                own.mappings.push((
                    call,
                    framework,
                    Vec::from_iter((verb != ANY_METHOD).then(|| verb.to_owned())),
                    Vec::new(),
                ));
            }
            if own.mappings.is_empty() {
                continue;
            }
            let class = program.hierarchy.owner(program, def);
            let outer = class.map(|class| self.inherited_annotations(class)).unwrap_or_default();
            let prefixes: Vec<_> =
                outer.mappings.iter().flat_map(|it| it.3.clone()).chain(outer.paths.clone()).collect();
            let controller = class.map_or("", |class| program.def(class).name.trim_end_matches("Controller"));
            self.routers.all.entry(RouterId::Annotated(def)).or_default();
            for (call, framework, methods, written) in &own.mappings {
                let written = if written.is_empty() { &own.paths } else { written };
                for (prefix, path) in
                    or_empty(&prefixes).flat_map(|prefix| or_empty(written).map(move |path| (prefix, path)))
                {
                    let path = path
                        .strip_prefix('~')
                        .map_or_else(|| paths::join(prefix, path), |whole| paths::join("", whole));
                    let path = path
                        .replace("[controller]", &controller.to_lowercase())
                        .replace("[action]", &definition.name.to_lowercase());
                    if let Some((host, hints)) = &outer.client {
                        let key = Key::Http {
                            method: methods.first().map_or("GET", String::as_str).to_owned(),
                            path,
                        };
                        let need = Need { key, host: host.clone(), hints: hints.clone() };
                        self.wiring.outbound.push(Outbound {
                            from: def.into(),
                            at: definition.extent.name,
                            kind: EdgeKind::Requests,
                            need,
                        });
                        continue;
                    }
                    let middleware = [&outer.guards[..], &own.guards].concat();
                    let route = self.new_route(RouterId::Annotated(def), framework, call);
                    let holds_line = route.place.1.line != definition.extent.name.line;
                    self.add_route(Route {
                        methods: methods.clone(),
                        path,
                        handlers: vec![def],
                        middleware,
                        holds_line,
                        ..route
                    });
                }
            }
        }
    }

    /// A class's own annotations, with the prefix of its nearest base if it has none.
    fn inherited_annotations(&mut self, class: Def) -> Annotations {
        let mut found = self.annotations(class);
        for base in self.tracer.evaluator.lineage(class).iter() {
            if let (Value::Object(base), true) = (base, found.mappings.is_empty() && found.paths.is_empty()) {
                let inherited = self.annotations(base.class);
                (found.mappings, found.paths) = (inherited.mappings, inherited.paths);
            }
        }
        found
    }

    fn annotations(&mut self, def: Def) -> Annotations {
        let (program, mut found) = (self.program, Annotations::default());
        for call in program.def(def).decorators.iter().filter_map(|&it| Call::at(program, def.at(it).into()))
        {
            for (framework, action) in self.matches(&call) {
                match action {
                    Action::Mapping { verb, path } => {
                        let (methods, paths) =
                            (self.verbs(&call, verb), self.patterns(&call, path, framework));
                        found.mappings.push((call.clone(), framework, methods, paths));
                    }
                    Action::Path(path, verb) => {
                        found.paths.extend(self.patterns(&call, path, framework));
                        found.bare = (!verb.is_empty()).then(|| (call.clone(), framework, verb));
                    }
                    Action::Guard(guards) => found.guards.extend(self.middleware(&call, guards, framework)),
                    Action::ClientType { host, prefix } => {
                        let names: Vec<_> = self.texts(&call, host).into_iter().map(|it| it.text).collect();
                        let named_host = names
                            .iter()
                            .find_map(|name| paths::address(&format!("{name}/")).and_then(|it| it.host));
                        found.client = Some((named_host, names));
                        found.paths.extend(self.patterns(&call, prefix, framework));
                    }
                    _ => {}
                }
            }
        }
        found
    }
}
