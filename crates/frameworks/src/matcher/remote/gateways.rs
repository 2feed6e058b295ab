//! The HTTP routes that a contract binds to its RPCs, where a gateway serves them.

use blastline_model::code::Expr;
use blastline_model::{Key, NodeKind};
use blastline_resolve::contracts::full_name;
use blastline_resolve::program::{At, Def};

use crate::matcher::Matcher;

/// `/v1/{name=shelves/*}/books` is served at `/v1/shelves/{name}/books`.
fn route_of(binding: &str) -> String {
    let (mut route, mut rest) = (String::new(), binding);
    while let Some((before, (variable, after))) =
        rest.split_once('{').and_then(|(before, it)| Some((before, it.split_once('}')?)))
    {
        let (field, pattern) = variable.split_once('=').unwrap_or((variable, "*"));
        let name = field.rsplit('.').next().unwrap_or(field);
        let segments = pattern.split('/').map(|segment| match segment {
            "*" => format!("{{{name}}}"),
            "**" => format!("{{{name}...}}"),
            word => word.to_owned(),
        });
        route = format!("{route}{before}{}", segments.collect::<Vec<_>>().join("/"));
        rest = after;
    }
    route + rest
}

impl Matcher<'_, '_> {
    /// `served` holds the RPCs that the repository implements, with their handlers.
    pub(in crate::matcher) fn serve_bindings(&mut self, at: At, service: Def, served: &[(String, Vec<Def>)]) {
        let program = self.program;
        for rpc in program.hierarchy.own_members(service) {
            let name = full_name(program, rpc);
            let handlers: Vec<_> =
                served.iter().filter(|it| it.0 == name).flat_map(|it| &it.1).copied().collect();
            for binding in program.def(rpc).decorators.iter().map(|&it| rpc.at(it)) {
                let Expr::Entry { key, value } = program.form(binding) else { continue };
                let (code, Expr::Text(path)) = (program.code(rpc.file), program.form(rpc.at(value))) else {
                    continue;
                };
                let key =
                    Key::Http { method: code.text(key).to_uppercase(), path: route_of(code.text(path)) };
                let place = program.place(at);
                self.add_entry_point(NodeKind::Route, key, place, &handlers).middleware.push(rpc);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_may_span_segments() {
        assert_eq!(
            route_of("/v1/{book.name=shelves/*/books/*}:move"),
            "/v1/shelves/{name}/books/{name}:move"
        );
        assert_eq!(route_of("/v1/files/{path=**}"), "/v1/files/{path...}");
        assert_eq!(route_of("/v1/users/{id}/{"), "/v1/users/{id}/{");
    }
}
