//! Traefik's routers: in its own files, in the labels of Compose services, and as Kubernetes objects.

use std::sync::LazyLock;

use blastline_model::declared::{Declarations, ResourceIndex};
use blastline_model::forward::Forward;
use regex::Regex;

use super::{add, listed, rewrite, tree};
use crate::files::document::{Data, Value};

pub(in crate::files::infra) fn read(_: &str, documents: &[Value], out: &mut Declarations) {
    for root in documents.iter().map(|it| tree(it.entries())) {
        let http = &root["http"];
        for (_, router) in http["routers"].entries() {
            let service = local(router["service"].text().unwrap_or_default());
            let servers = http["services"][&service]["loadbalancer"]["servers"].entries();
            let targets: Vec<_> = servers.filter_map(|(_, it)| it["url"].text()).collect();
            let steps: Vec<_> =
                listed(&router["middlewares"]).map(|it| &http["middlewares"][&local(it)]).collect();
            add_rules(out, None, (&router["rule"], router), &targets, &steps);
        }
    }
}

/// The labels of a Compose file's services. One service may use the middleware that another's labels define.
pub(in crate::files::infra) struct Labels(Value);

impl Labels {
    pub fn of<'a>(services: impl Iterator<Item = &'a Value>) -> Self {
        let labels = services.flat_map(|service| [&service["labels"], &service["deploy"]["labels"]]);
        let pairs = labels.flat_map(|labels| {
            let listed = labels.items().iter().filter_map(|item| {
                let (key, value) = item.text()?.split_once('=')?;
                Some((key, Value { data: Data::Text(value.replace("$$", "$")), ..item.clone() }))
            });
            listed.chain(labels.entries().map(|(key, value)| (key, value.clone())))
        });
        let pairs: Vec<_> = pairs.filter(|(key, _)| key.starts_with("traefik.http.")).collect();
        Self(tree(pairs.iter().map(|(key, value)| (*key, value))))
    }

    pub fn add_rules(&self, name: &str, service: &Value, owner: ResourceIndex, out: &mut Declarations) {
        let (own, shared) = (Self::of([service].into_iter()), &self.0["traefik"]["http"]["middlewares"]);
        for (_, router) in own.0["traefik"]["http"]["routers"].entries() {
            let steps: Vec<_> = listed(&router["middlewares"]).map(|it| &shared[&local(it)]).collect();
            add_rules(out, Some(owner), (&router["rule"], &router["rule"]), &[name], &steps);
        }
    }
}

/// An `IngressRoute`, whose `Middleware` objects are sought among `neighbours`.
pub(super) fn add_object(object: &Value, neighbours: &[Value], owner: ResourceIndex, out: &mut Declarations) {
    for route in object["spec"]["routes"].items() {
        let steps = route["middlewares"].items().iter().filter_map(|used| {
            let is_it = |it: &&Value| {
                it["kind"].text() == Some("Middleware")
                    && it["metadata"]["name"].text() == used["name"].text()
            };
            neighbours.iter().find(is_it).map(|it| tree(it["spec"].entries()))
        });
        let steps: Vec<_> = steps.collect();
        let targets: Vec<_> = route["services"].items().iter().filter_map(|it| it["name"].text()).collect();
        add_rules(out, Some(owner), (&route["match"], route), &targets, &Vec::from_iter(&steps));
    }
}

/// `strip` for `strip@docker`.
fn local(name: &str) -> String {
    name.split('@').next().unwrap_or(name).to_lowercase()
}

fn add_rules(
    out: &mut Declarations,
    owner: Option<ResourceIndex>,
    (condition, whole): (&Value, &Value),
    targets: &[&str],
    steps: &[&Value],
) {
    static MATCHER: LazyLock<Regex> = pattern!(r"(!?\w+)\((`[^`]*`(?:\s*,\s*`[^`]*`)*)\)");

    let Some(condition) = condition.text() else { return };
    let (mut rules, mut hosts, mut methods) = (Vec::new(), Vec::new(), Vec::new());
    for found in MATCHER.captures_iter(condition).take(32) {
        let (_, [matcher, values]) = found.extract();
        let values = values.split('`').skip(1).step_by(2);
        match matcher {
            "Host" => hosts.extend(values.filter(|it| !it.contains('$')).map(str::to_owned)),
            "Method" => methods.extend(values),
            "Path" => rules.extend(values.map(Forward::at)),
            "PathPrefix" => rules.extend(values.map(Forward::under)),
            "PathRegexp" => rules.extend(values.filter_map(Forward::matching)),
            _ => {}
        }
    }
    rules.extend(rules.is_empty().then(|| Forward::under("/")));
    for mut rule in rules {
        rule.hosts.clone_from(&hosts);
        rule.allow(methods.iter().copied());
        targets.iter().for_each(|target| _ = rule.send_to(target));
        for step in steps {
            listed(&step["stripprefix"]["prefixes"]).for_each(|prefix| rule.replace_prefix(prefix, ""));
            step["addprefix"]["prefix"].text().into_iter().for_each(|prefix| rule.replace_prefix("", prefix));
            step["replacepath"]["path"].text().into_iter().for_each(|path| rule.rewrite(|_| path.to_owned()));
            let by_pattern = &step["replacepathregex"];
            if let Some((expression, replacement)) =
                by_pattern["regex"].text().zip(by_pattern["replacement"].text())
            {
                rewrite(&mut rule, expression, replacement, false);
            }
        }
        add(out, owner, rule, whole.extent());
    }
}
