//! The gateways whose rules are part of a service's settings: Cloud Gateway and Zuul, YARP and Ocelot.

use blastline_model::declared::Declarations;
use blastline_model::forward::{self, Forward, REST};
use blastline_model::settings::{Piece, pieces};

use super::{add, listed, rewrite, tree};
use crate::files::document::Value;

pub(in crate::files::infra) fn read(settings: &Value, out: &mut Declarations) {
    let (root, mut rules) = (tree(settings.entries()), Vec::new());
    for (_, vendor) in root.entries() {
        let gateway = &vendor["cloud"]["gateway"];
        for holder in [gateway, &gateway["mvc"], &gateway["server"]["webflux"], &gateway["server"]["webmvc"]]
        {
            for (_, route) in holder["routes"].entries() {
                rules.extend(
                    with_predicates(&root, route, &holder["default-filters"])
                        .into_iter()
                        .map(|it| (it, route)),
                );
            }
        }
    }
    for (name, route) in root["zuul"]["routes"].entries() {
        rules.extend(zuul(&root["zuul"], name, route).map(|it| (it, route)));
    }
    for (_, route) in root["reverseproxy"]["routes"].entries() {
        rules.extend(yarp(&root["reverseproxy"], route).map(|it| (it, route)));
    }
    for (_, route) in root["routes"].or(&root["reroutes"]).entries() {
        rules.extend(ocelot(route).map(|it| (it, route)));
    }
    rules.into_iter().for_each(|(rule, route)| add(out, None, rule, route.extent()));
}

/// A text that is one placeholder for another key of the same file says what that key does.
fn resolved<'a>(root: &'a Value, text: &'a str) -> &'a str {
    match pieces(text)[..] {
        [Piece::Text(""), Piece::Placeholder { name, .. }, Piece::Text("")] => {
            name.to_lowercase().split('.').fold(root, |value, key| &value[key]).text().unwrap_or(text)
        }
        _ => text,
    }
}

/// The name and arguments of `Path=/a,/b`, or of the same written with `name` and `args`.
fn step(value: &Value) -> (&str, Vec<&str>) {
    match value.text().map(|text| text.split_once('=').unwrap_or((text, ""))) {
        Some((name, arguments)) => (name.trim(), arguments.split(',').map(str::trim).collect()),
        None => {
            let mut arguments: Vec<_> = value["args"].entries().collect();
            arguments.sort_by_key(|(key, _)| *key == "replacement");
            let texts = arguments.into_iter().flat_map(|(_, it)| listed(it));
            (value["name"].text().unwrap_or_default(), texts.collect())
        }
    }
}

fn with_predicates(root: &Value, route: &Value, default_filters: &Value) -> Vec<Forward> {
    let predicates: Vec<_> = route["predicates"].entries().map(|(_, it)| step(it)).collect();
    let given = |wanted: &str| {
        let named = predicates.iter().filter(|(name, _)| *name == wanted);
        named.flat_map(|(_, arguments)| arguments.iter().copied()).collect::<Vec<_>>()
    };
    let Some(uri) = route["uri"].text().filter(|it| !it.starts_with("forward:") && *it != "no://op") else {
        return Vec::new();
    };
    let rules = given("Path").into_iter().filter(|it| it.starts_with('/')).map(|path| {
        let mut rule = Forward::at(path);
        rule.allow(given("Method"));
        rule.send_to(resolved(root, uri));
        for (name, arguments) in
            default_filters.entries().chain(route["filters"].entries()).map(|(_, it)| step(it))
        {
            match (name, &arguments[..]) {
                ("StripPrefix", count) => {
                    rule.drop_segments(count.first().and_then(|it| it.parse().ok()).unwrap_or(1))
                }
                ("PrefixPath", [prefix]) => rule.replace_prefix("", prefix),
                ("SetPath", [path]) => rule.becomes = forward::template(path),
                ("RewritePath", [expression, replacement]) => {
                    rewrite(&mut rule, expression, replacement, false)
                }
                _ => {}
            }
        }
        rule
    });
    rules.collect()
}

fn zuul(zuul: &Value, name: &str, route: &Value) -> Option<Forward> {
    let prefix = zuul["prefix"].text().unwrap_or_default();
    let mut rule = Forward::at(&format!("{prefix}/{}", route["path"].or(route).text()?));
    let base =
        rule.send_to(route["url"].or(&route["serviceid"]).or(&route["service-id"]).text().unwrap_or(name));
    match route["stripprefix"].or(&route["strip-prefix"]).text() {
        Some("false") => rule.replace_prefix(prefix, base),
        _ => rule.replace_matched(base),
    }
    Some(rule)
}

fn yarp(proxy: &Value, route: &Value) -> Option<Forward> {
    let mut rule = Forward::at(route["match"]["path"].text().unwrap_or(REST));
    rule.allow(listed(&route["match"]["methods"]));
    rule.hosts = listed(&route["match"]["hosts"]).map(str::to_owned).collect();
    for (_, transform) in route["transforms"].entries() {
        for (name, path) in transform.entries().filter_map(|(name, it)| Some((name, it.text()?))) {
            match name {
                "pathremoveprefix" => rule.replace_prefix(path, ""),
                "pathprefix" => rule.replace_prefix("", path),
                "pathset" | "pathpattern" => rule.becomes = forward::template(path),
                _ => {}
            }
        }
    }
    let destinations =
        proxy["clusters"][&route["clusterid"].text()?.to_lowercase()]["destinations"].entries();
    let bases: Vec<_> =
        destinations.filter_map(|(_, it)| it["address"].text()).map(|it| rule.send_to(it)).collect();
    rule.replace_prefix("", bases.first()?);
    Some(rule)
}

fn ocelot(route: &Value) -> Option<Forward> {
    let (taken, asked) = (route["upstreampathtemplate"].text()?, route["downstreampathtemplate"].text()?);
    // A last parameter takes all the rest.
    let last = taken.rsplit('/').next().filter(|it| it.starts_with('{')).unwrap_or(REST);
    let mut rule = Forward::at(&taken.replace(last, REST));
    rule.becomes = forward::template(&asked.replace(last, REST));
    rule.allow(listed(&route["upstreamhttpmethod"]));
    let hosts =
        route["downstreamhostandports"].entries().map(|(_, it)| &it["host"]).chain([&route["servicename"]]);
    hosts.filter_map(Value::text).for_each(|host| _ = rule.send_to(host));
    Some(rule)
}
