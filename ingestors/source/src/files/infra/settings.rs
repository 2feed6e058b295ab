//! The one way in which an environment variable becomes a fact.
//!
//! Invariant: of a value, only an address or a name is kept. Readers pass no Secret's value here.

use std::sync::LazyLock;

use blastline_model::declared::{Address, Declarations, Resource, ResourceIndex, Role, Setting};
use blastline_model::graph::Extent;
use blastline_model::{EdgeKind, NodeKind, secrets};
use regex::Regex;

/// How the name of a variable ends when its value is an address.
const ADDRESS_WORDS: &[&str] = &[
    "ADDR", "ADDRESS", "API", "BASE", "BACKEND", "ENDPOINT", "HOST", "HOSTNAME", "SERVER", "SERVICE", "URI",
    "URL",
];
const SECRET_WORDS: &[&str] =
    &["CREDENTIAL", "CREDENTIALS", "KEY", "PASS", "PASSWORD", "PWD", "SECRET", "TOKEN"];

/// `$NAME`, `${NAME:-default}` and Kubernetes' `$(NAME)`. `$$` is a plain dollar.
static VARIABLE: LazyLock<Regex> =
    pattern!(r"\$\$|\$(?:\{(\w+)(?::?-([^${}]*)\}|\})?|\((\w+)\)|([A-Z_][A-Z0-9_]*)\b)");

pub(super) fn add_key(
    out: &mut Declarations,
    owner: Option<ResourceIndex>,
    name: &str,
    value: Option<&str>,
    extent: Extent,
) -> ResourceIndex {
    let value = value.map(with_defaults);
    let setting = Setting {
        service_name: value.as_deref().and_then(|value| service_name(name, value)),
        host: value.as_deref().and_then(|value| host(name, value)),
        value: value
            .as_deref()
            .and_then(|value| secrets::kept_value(name, value))
            .filter(|it| !it.starts_with('$')),
        ..Setting::default()
    };
    out.add(Resource { owner, setting: Some(setting), ..Resource::new(NodeKind::ConfigKey, name, extent) })
}

/// Makes `from` depend on each variable that `text` interpolates, or only refer to one that has a default.
pub(super) fn refer_to_variables(
    out: &mut Declarations,
    from: ResourceIndex,
    (text, line): (&str, u32),
    address: impl Fn(&str) -> Address,
) {
    let host_start = text.len() - after_credentials(text).len();
    for found in VARIABLE.captures_iter(text) {
        let Some(name) = found.get(1).or(found.get(3)).or(found.get(4)) else { continue };
        let role = if found.get_match().start() == host_start { Role::Value } else { Role::Plain };
        let kind = if found.get(2).is_some() { EdgeKind::References } else { EdgeKind::DependsOn };
        out.refer(from, kind, address(name.as_str()), line).role = role;
    }
}

fn with_defaults(value: &str) -> String {
    let default = |found: &regex::Captures<'_>| found.get(2).map_or("$", |it| it.as_str()).to_owned();
    VARIABLE.replace_all(value.trim(), default).into_owned()
}

fn service_name(name: &str, value: &str) -> Option<String> {
    let value = match name {
        "OTEL_RESOURCE_ATTRIBUTES" => {
            value.split(',').find_map(|it| it.trim().strip_prefix("service.name="))?
        }
        _ if name.ends_with("SERVICE_NAME") => value,
        _ => return None,
    };
    (!value.is_empty() && !value.contains(['$', '{'])).then(|| value.to_owned())
}

fn host(name: &str, value: &str) -> Option<String> {
    let name = name.to_ascii_uppercase();
    let is_address = value.starts_with("http://")
        || value.starts_with("https://")
        || ADDRESS_WORDS.iter().any(|it| name.ends_with(it));
    let is_secret = name.split(['_', '.', '-']).any(|word| SECRET_WORDS.contains(&word));
    let host = secrets::host_in(value)?;
    // Without a dot, what looks like a key is one: `STRIPE_API=sk_live_…`.
    let is_key = !host.contains('.') && secrets::host(host) != host;
    let host = host.to_ascii_lowercase();
    let is_name = host.starts_with(|first: char| first.is_ascii_alphabetic())
        && host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        && !matches!(host.as_str(), "localhost" | "true" | "false");
    // `cart.shop.svc.cluster.local` is the Service `cart`.
    let in_cluster = host.split('.').any(|label| label == "svc");
    let host = if in_cluster { host.split('.').next()? } else { &host };
    (is_address && !is_secret && !is_key && is_name).then(|| secrets::host(host))
}

fn after_credentials(value: &str) -> &str {
    let rest = value.split_once("://").map_or(value, |(_, rest)| rest);
    rest.rsplit_once('@').map_or(rest, |(_, rest)| rest).trim_start_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_of_an_address_is_kept() {
        for (name, value, expected) in [
            ("CART_ADDR", "cart:${CART_PORT}", Some("cart")),
            ("DATABASE_URL", "postgres://app:p/a@ss@db:5432/shop", Some("db")),
            ("STOCK", "http://${STOCK_HOST:-stock.shop.svc.cluster.local}/v1", Some("stock")),
            ("CART_URL", "http://${CART_HOST}:80", None),
            ("LOGIN", "admin:1234", None),
            ("SECRET_URL", "hunter2", None),
            ("STRIPE_API", "sk_live_4eC39HqLyjWDarjt", None),
            ("MODE", "sandbox", None),
        ] {
            assert_eq!(host(name, &with_defaults(value)).as_deref(), expected, "{name}={value}");
        }
    }
}
