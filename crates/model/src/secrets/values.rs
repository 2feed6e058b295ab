//! What may be kept of a setting's value: an address, a path, or the name of a topic or a service.
//!
//! Invariant: the key's name and the value's form must both say that it is one of those.
//!
//! ```text
//! stock.url       http://ann:pw@stock:8080/v1?key=x   ->  http://stock:8080/v1
//! stock.host      stock:8080                          ->  //stock
//! slack.url       https://hooks.example.com/T0/x7Qk   ->  https://hooks.example.com/${}
//! orders.topic    orders-v1                           ->  orders-v1
//! db.password     sesame                              ->  nothing
//! ```

use super::words::{is_random, is_token};
use super::{host, host_in, is_public, request_path};
use crate::names::{squeezed, words};
use crate::rules::Words;
use crate::settings::{Piece, pieces, with_defaults};

const MAX_VALUE_BYTES: usize = 256;

/// As a key's last word, these name an account. Elsewhere they may name a service or a topic.
const ACCOUNTS: Words = Words("auth login user username");
const SECRETS: Words =
    Words("cert cookie dsn key keys license pass passcode passphrase pin pw pwd salt signature");
/// These give a secret away even inside a longer word, as in `clientsecret`.
const SURE_SECRETS: [&str; 6] = ["apikey", "credential", "passw", "privatekey", "secret", "token"];
const HOSTS: Words = Words("addr address endpoint host hostname server service uri url");
const PATHS: Words = Words("api base context contextpath endpoint path prefix root route uri url");
const DESTINATIONS: Words = Words("destination destinations queue queues topic topics");
/// How a key ends when its value is a name.
const NAMED: [&str; 13] = [
    "applicationname",
    "channel",
    "exchange",
    "exchangename",
    "path",
    "prefix",
    "queuename",
    "routingkey",
    "servicename",
    "subject",
    "subscription",
    "topicname",
    "version",
];
const SCHEMES: Words = Words("grpc h2c http http+https https https+http lb ws wss");

/// Whether text that stands where a key's name should is a secret itself.
pub fn is_secret_name(name: &str) -> bool {
    let has_password = name.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'));
    has_password || name.split('.').any(is_token)
}

/// A host alone is given as `//host`, and `${}` stands for what was left out. Placeholders stay where all
/// that is around them may be kept.
pub fn kept_value(key: &str, value: &str) -> Option<String> {
    let value = value.trim();
    if value.is_empty() || value.len() > MAX_VALUE_BYTES || value.contains(char::is_whitespace) {
        return None;
    }
    let filled = with_defaults(value);
    let kept = reduced(key, &filled)?;
    let is_plain = |piece: &Piece<'_>| !matches!(piece, Piece::Placeholder { name, .. } if is_token(name));
    let is_whole = kept.trim_start_matches("//") == filled && value.contains("${");
    Some(if is_whole && pieces(value).iter().all(is_plain) {
        value.to_owned()
    } else {
        kept.replace('$', "${}")
    })
}

/// In the value and the result, `$` stands for what is not known.
fn reduced(key: &str, value: &str) -> Option<String> {
    let (words, whole) = (words(key), squeezed(key));
    let has = |list: Words| words.iter().any(|word| list.has(word));
    let ends_in = |list: Words| words.last().is_some_and(|word| list.has(word));
    let is_routing = whole.ends_with("routingkey");
    let is_sure_secret = SURE_SECRETS.iter().any(|word| whole.contains(word));
    let is_secret = is_sure_secret || has(SECRETS) && !is_routing || ends_in(ACCOUNTS);
    let is_name = |text: &str| {
        !is_random(text) && text.chars().all(|it| it.is_alphanumeric() || "-_.,*#$".contains(it))
    };
    let is_queue = has(DESTINATIONS) && (value.starts_with("arn:") || value.contains("://sqs"));
    if is_secret {
        None
    } else if is_queue {
        value.rsplit(['/', ':']).next().filter(|name| is_name(name)).map(str::to_owned)
    } else if value.contains("://") {
        url(value)
    } else if value.trim_matches('$').is_empty() {
        Some(value.to_owned())
    } else if value.trim_start_matches('$').starts_with('/') {
        let is_path = has(PATHS) && !value.contains(['?', '@']) && request_path(None, value) == value;
        is_path.then(|| value.to_owned())
    } else if has(DESTINATIONS) && !ends_in(HOSTS) || NAMED.iter().any(|ending| whole.ends_with(ending)) {
        value.split('/').all(is_name).then(|| value.to_owned())
    } else {
        let name = host_in(value).filter(|name| ends_in(HOSTS) && is_name(name))?;
        (name.starts_with(char::is_alphabetic) && !value.contains(['/', '@'])).then(|| format!("//{name}"))
    }
}

fn url(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://").filter(|(scheme, _)| SCHEMES.has(scheme))?;
    let name = host_in(text)?;
    let after_user = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    let plain = after_user.split(['?', '#', ';']).next()?;
    let (place, path) = plain.split_at(plain.find('/').unwrap_or(plain.len()));
    let port = place.strip_prefix(name).filter(|port| port.chars().all(|it| ":$0123456789".contains(it)))?;
    let is_inside = !is_public(name) || name.starts_with("127.");
    let is_harmless = path.len() <= 1 || is_inside && request_path(None, path) == path;
    Some(format!("{scheme}://{}{port}{}", host(name), if is_harmless { path } else { "/$" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_paths_and_names_are_kept() {
        for (key, value, kept) in [
            ("stock.url", "http://ann:pw@stock:8080/v1?key=x", Some("http://stock:8080/v1")),
            ("stock.url", "http://${HOST:stock}/v1", Some("http://${HOST:stock}/v1")),
            ("stock.url", "http://ann:${PW:sesame}@stock/v1", Some("http://stock/v1")),
            ("slack.url", "https://hooks.example.com/open/sesame", Some("https://hooks.example.com/${}")),
            ("n8n.url", "http://n8n/webhook/sesame", Some("http://n8n/${}")),
            ("Stock:Host", "stock:8080", Some("//stock")),
            ("server.context-path", "/shop", Some("/shop")),
            ("orders.topic", "${TOPIC:orders-v1}", Some("${TOPIC:orders-v1}")),
            ("rabbit.routingKey", "order.paid", Some("order.paid")),
            ("ORDERS_QUEUE_URL", "https://sqs.eu-west-1.amazonaws.com/123456789012/orders", Some("orders")),
            ("stock.url", "http://${HOST}/v1", Some("http://${HOST}/v1")),
            ("queue.username", "sesame", None),
            ("kafka.clientsecret", "sesame", None),
            ("db.password", "${PW:sesame}", None),
            ("db.url", "jdbc:postgresql://db/shop?password=sesame", None),
            ("greeting", "sesame", None),
            ("conn", "${CONN-sesame}", None),
            ("conn", "${CONN|sesame}", None),
        ] {
            assert_eq!(kept_value(key, value).as_deref(), kept, "{key}={value}");
        }
    }
}
