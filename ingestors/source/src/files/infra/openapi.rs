//! OpenAPI 3 and Swagger 2 documents, and the fragments that they are split into.

use blastline_model::declared::{Address, Declarations, Resource, ResourceIndex, Role, Scope, Target};
use blastline_model::{ANY_METHOD, EdgeKind, NodeKind, paths};

use super::beside;
use crate::files::document::Value;

const METHODS: &[&str] = &["get", "put", "post", "delete", "options", "head", "patch", "trace"];

pub(super) fn read(path: &str, documents: &[Value], out: &mut Declarations) {
    let Some(root) = documents.first() else { return };
    let mut document = Document { path, bases: base_paths(root), out };
    let components = root["components"].entries().map(|(section, it)| (format!("/components/{section}"), it));
    let swagger =
        ["definitions", "parameters", "responses"].map(|section| (format!("/{section}"), &root[section]));
    if root["paths"].exists() || root["components"].exists() || root["definitions"].exists() {
        components.chain(swagger).for_each(|(pointer, section)| document.components(&pointer, section));
        let routes = root["paths"].entries().filter(|(route, _)| route.starts_with('/'));
        routes.for_each(|(route, item)| document.path_item(route, item));
    } else {
        document.uses(None, root);
    }
}

/// What the servers put before every path.
fn base_paths(root: &Value) -> Vec<&str> {
    let of_servers = root["servers"].items().iter().filter_map(|server| {
        let url = server["url"].text()?;
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        rest.find('/').map(|start| &rest[start..])
    });
    of_servers.chain(root["basePath"].text()).map(|base| base.trim_end_matches('/')).chain([""]).collect()
}

fn address(path: &str, pointer: String) -> Address {
    Address::new("openapi", Scope::Path(path.to_owned()), pointer)
}

struct Document<'a> {
    path: &'a str,
    bases: Vec<&'a str>,
    out: &'a mut Declarations,
}

impl Document<'_> {
    fn components(&mut self, pointer: &str, section: &Value) {
        for (name, value) in section.entries() {
            let schema = Resource::new(NodeKind::Schema, name, value.extent());
            let qualifier = Some(paths::file_name(pointer).to_owned());
            let index = self
                .out
                .add(Resource { qualifier, ..schema.at(address(self.path, format!("{pointer}/{name}"))) });
            self.uses(Some(index), value);
        }
    }

    fn path_item(&mut self, route: &str, item: &Value) {
        let shared = &item["parameters"];
        let parameters = Resource::new(NodeKind::Schema, format!("{route} parameters"), shared.extent());
        let parameters =
            shared.exists().then(|| self.out.add(parameters.at(address(self.path, route.to_owned()))));
        self.uses(parameters, shared);

        let inline = item.entries().filter(|(method, _)| METHODS.contains(method));
        for (method, value) in inline.chain(item["$ref"].exists().then_some((ANY_METHOD, item))) {
            let (method, line) = (method.to_ascii_uppercase(), value.first_line);
            // The suffix leaves the plain name to the route itself.
            let name = format!("{method} {route} (OpenAPI)");
            let operation = self.out.add(Resource {
                labels: Vec::from_iter(
                    value["operationId"].string().map(|id| ("operationId".to_owned(), id)),
                ),
                ..Resource::new(NodeKind::ApiOperation, name, value.extent())
            });
            let paths = self.bases.iter().map(|base| format!("{base}{route}")).collect();
            self.out.refer(operation, EdgeKind::DependsOn, Target::Route { method, paths }, line).role =
                Role::Reversed;
            if let Some(handler) = named_handler(value) {
                self.out.refer(operation, EdgeKind::DependsOn, handler, line).role = Role::Reversed;
            }
            if parameters.is_some() {
                self.out.refer(
                    operation,
                    EdgeKind::References,
                    address(self.path, route.to_owned()),
                    shared.first_line,
                );
            }
            self.uses(Some(operation), value);
        }
    }

    fn uses(&mut self, from: Option<ResourceIndex>, within: &Value) {
        for (key, value) in within.descendants() {
            let line = value.first_line;
            for (scheme, _) in value.entries().filter(|_| key == "security") {
                let scheme = address(self.path, format!("/components/securitySchemes/{scheme}"));
                self.out.refer(from, EdgeKind::References, scheme, line);
            }
            let Some(text) = value.text().filter(|_| key == "$ref") else { continue };
            let (file, pointer) = text.split_once('#').unwrap_or((text, ""));
            let Some(file) =
                (if file.is_empty() { Some(self.path.to_owned()) } else { beside(self.path, file) })
            else {
                continue;
            };
            if file != self.path {
                self.out.refer(from, EdgeKind::References, Target::File(vec![file.clone()]), line);
            }
            // A pointer into a schema is a use of the whole.
            let depth = if pointer.starts_with("/components/") { 4 } else { 3 };
            let pointer = pointer.split('/').take(depth).collect::<Vec<_>>().join("/");
            self.out.refer(from, EdgeKind::References, address(&file, pointer), line);
        }
    }
}

/// Servers that route by the document name the function in it: `operationId: api.pets.list`.
fn named_handler(operation: &Value) -> Option<Target> {
    let id = operation["operationId"].text()?;
    let keys = ["x-openapi-router-controller", "x-swagger-router-controller", "x-eov-operation-handler"];
    let controller = keys.iter().find_map(|key| operation[key].text());
    let (module, name) = controller.map(|module| (module, id)).or_else(|| id.rsplit_once('.'))?;
    Some(Target::Function { folder: String::new(), module: module.replace('.', "/"), name: name.to_owned() })
}
