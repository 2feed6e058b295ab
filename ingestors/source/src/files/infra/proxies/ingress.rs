//! The Kubernetes objects that route requests: Ingress, Gateway API's HTTPRoute and Istio's VirtualService.
//! A ConfigMap may hold a proxy's whole file.

use blastline_model::declared::{Declarations, ResourceIndex};
use blastline_model::forward::Forward;
use blastline_model::graph::Extent;

use super::{add, envoy, nginx, rewrite, traefik};
use crate::files::document::{self, Value};

/// `neighbours` holds the objects of the same file.
pub(in crate::files::infra) fn read(
    object: &Value,
    neighbours: &[Value],
    owner: ResourceIndex,
    out: &mut Declarations,
) {
    let mut add = |rule, at: &Value| add(out, Some(owner), rule, at.extent());
    let spec = &object["spec"];
    match object["kind"].text() {
        Some("Ingress") => ingress(object, &mut add),
        Some("HTTPRoute") => spec["rules"].items().iter().for_each(|rule| http_route(spec, rule, &mut add)),
        Some("VirtualService") => {
            spec["http"].items().iter().for_each(|rule| virtual_service(spec, rule, &mut add))
        }
        Some("IngressRoute") => traefik::add_object(object, neighbours, owner, out),
        Some("ConfigMap") => {
            object["data"].entries().for_each(|(name, file)| embedded(name, file, owner, out))
        }
        _ => {}
    }
}

/// A proxy's file that a ConfigMap holds as a block of text.
fn embedded(name: &str, file: &Value, owner: ResourceIndex, out: &mut Declarations) {
    let Some(text) = file.text().filter(|_| file.last_line > file.first_line) else { return };
    let first = out.resources.len();
    if name.contains(".conf") {
        nginx::add_rules(text, out);
    } else if text.contains("static_resources:") {
        envoy::read(name, &document::yaml(text, &mut Vec::new()), out);
    }
    let moved = |line: u32| (line + file.first_line).min(file.last_line);
    for rule in &mut out.resources[first..] {
        rule.extent = Extent::lines(moved(rule.extent.first_line), moved(rule.extent.last_line));
        rule.owner = Some(owner);
    }
}

fn hosts(names: &Value) -> Vec<String> {
    names.texts().filter(|it| !it.contains(['*', '$'])).take(16).map(str::to_owned).collect()
}

fn ingress(object: &Value, add: &mut dyn FnMut(Forward, &Value)) {
    let mut annotations = object["metadata"]["annotations"].entries();
    let target = annotations.find(|(key, _)| key.ends_with("/rewrite-target")).and_then(|(_, it)| it.text());
    for host in object["spec"]["rules"].items() {
        for entry in host["http"]["paths"].items() {
            let (path, backend) = (entry["path"].text().unwrap_or("/"), &entry["backend"]);
            let rule = match entry["pathType"].text() {
                Some("Exact") => Some(Forward::at(path)),
                _ if path.contains('(') || path.contains(".*") => {
                    Forward::matching(&path.replace("/?(", "/("))
                }
                _ => Some(Forward::under(path)),
            };
            let Some((mut rule, service)) =
                rule.zip(backend["service"]["name"].or(&backend["serviceName"]).text())
            else {
                continue;
            };
            rule.send_to(service);
            match target {
                Some(target) if target.contains('$') => rewrite(&mut rule, path, target, true),
                Some(target) => rule.replace_matched(target),
                None => {}
            }
            add(Forward { hosts: hosts(&host["host"]), ..rule }, entry);
        }
    }
}

/// With no condition, a rule takes everything.
fn conditions(list: &Value) -> impl Iterator<Item = &Value> {
    list.items().iter().chain(list.items().is_empty().then_some(list))
}

fn http_route(spec: &Value, entry: &Value, add: &mut dyn FnMut(Forward, &Value)) {
    for condition in conditions(&entry["matches"]) {
        let path = condition["path"]["value"].text().unwrap_or("/");
        let rule = match condition["path"]["type"].text() {
            Some("Exact") => Some(Forward::at(path)),
            Some("RegularExpression") => Forward::matching(path),
            _ => Some(Forward::under(path)),
        };
        let Some(mut rule) = rule else { continue };
        rule.allow(condition["method"].text());
        entry["backendRefs"]
            .items()
            .iter()
            .filter_map(|it| it["name"].text())
            .for_each(|it| _ = rule.send_to(it));
        for change in entry["filters"].items().iter().map(|it| &it["urlRewrite"]["path"]) {
            change["replacePrefixMatch"].text().into_iter().for_each(|prefix| rule.replace_matched(prefix));
            change["replaceFullPath"].text().into_iter().for_each(|path| rule.rewrite(|_| path.to_owned()));
        }
        add(Forward { hosts: hosts(&spec["hostnames"]), ..rule }, entry);
    }
}

fn virtual_service(spec: &Value, entry: &Value, add: &mut dyn FnMut(Forward, &Value)) {
    for condition in conditions(&entry["match"]) {
        let uri = &condition["uri"];
        let rule = match (uri["exact"].text(), uri["regex"].text()) {
            (Some(path), _) => Some(Forward::at(path)),
            (_, Some(expression)) => Forward::matching(expression),
            _ => Some(Forward::under(uri["prefix"].text().unwrap_or("/"))),
        };
        let Some(mut rule) = rule else { continue };
        let destinations = entry["route"].items().iter().filter_map(|it| it["destination"]["host"].text());
        destinations.for_each(|it| _ = rule.send_to(it));
        entry["rewrite"]["uri"].text().into_iter().for_each(|prefix| rule.replace_matched(prefix));
        add(Forward { hosts: hosts(&spec["hosts"]), ..rule }, entry);
    }
}
