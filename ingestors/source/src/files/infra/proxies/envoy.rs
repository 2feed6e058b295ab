//! The routes and clusters of Envoy's static configuration.

use blastline_model::declared::Declarations;
use blastline_model::forward::Forward;
use rustc_hash::FxHashMap;

use super::{add, rewrite};
use crate::files::document::Value;

pub(in crate::files::infra) fn read(_: &str, documents: &[Value], out: &mut Declarations) {
    for root in documents {
        let clusters = root["static_resources"]["clusters"].items().iter().filter_map(|cluster| {
            let sockets = cluster.descendants().filter(|(key, _)| *key == "socket_address");
            Some((cluster["name"].text()?, sockets.filter_map(|(_, it)| it["address"].text()).next()?))
        });
        let clusters: FxHashMap<_, _> = clusters.collect();
        for (_, host) in root.descendants().filter(|(key, _)| *key == "virtual_hosts") {
            let domains = host["domains"].texts().filter(|it| !it.contains('*')).take(16);
            let domains: Vec<_> = domains.map(str::to_owned).collect();
            for route in host["routes"].items() {
                let Some(mut rule) = matched(&route["match"]) else { continue };
                let action = &route["route"];
                let weighted = action["weighted_clusters"]["clusters"].items().iter().map(|it| &it["name"]);
                for name in weighted.chain([&action["cluster"]]).filter_map(Value::text) {
                    rule.send_to(clusters.get(name).copied().unwrap_or(name));
                }
                let by_pattern = &action["regex_rewrite"];
                if let Some(prefix) = action["prefix_rewrite"].text() {
                    rule.replace_matched(prefix);
                } else if let Some(expression) = by_pattern["pattern"]["regex"].text() {
                    rewrite(
                        &mut rule,
                        expression,
                        by_pattern["substitution"].text().unwrap_or_default(),
                        false,
                    );
                }
                add(out, None, Forward { hosts: domains.clone(), ..rule }, route.extent());
            }
        }
    }
}

fn matched(condition: &Value) -> Option<Forward> {
    let prefix = condition["prefix"].or(&condition["path_separated_prefix"]).text().map(Forward::under);
    prefix
        .or_else(|| condition["path"].text().map(Forward::at))
        .or_else(|| Forward::matching(condition["safe_regex"]["regex"].text()?))
}
