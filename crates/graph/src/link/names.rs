//! When two spellings are one name.

use blastline_model::Key;

use crate::link::shape::Shape;

/// Words that say what a variable holds, not which service it names.
const GENERIC_WORDS: &[&str] = &[
    "addr", "address", "api", "app", "base", "endpoint", "host", "hostname", "http", "next", "origin",
    "port", "public", "react", "root", "server", "service", "svc", "uri", "url", "vite",
];

/// Without case and punctuation.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What is left of `CART_SERVICE_URL`, `cartBase` or `cartservice` to tell services apart: `cart`.
pub(crate) fn essence(name: &str) -> String {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.rsplit('.').next().unwrap_or(name).chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(if c.is_alphanumeric() { c } else { ' ' }.to_lowercase());
        previous = c;
    }
    let joined: String = spaced.split(' ').filter(|word| !GENERIC_WORDS.contains(word)).collect();
    joined.strip_suffix("service").unwrap_or(&joined).to_owned()
}

/// Whether two RPCs can be the same: either may lack its package, and spell the method as its language does.
/// A caller may know only how its service ends, as in `*Hub`.
pub(crate) fn same_rpc((service, method): (&str, &str), (other_service, other_method): (&str, &str)) -> bool {
    // Zipkin keeps names in lower case.
    let same = |one: &str, other: &str| one.eq_ignore_ascii_case(other);
    let bare = |full: &str, bare: &str| {
        !bare.contains('.') && full.rsplit('.').next().is_some_and(|it| same(it, bare))
    };
    let ends_so = service.strip_prefix('*').is_some_and(|end| other_service.ends_with(end));
    (same(service, other_service) || ends_so || bare(service, other_service) || bare(other_service, service))
        && (method == other_method || plain(method) == plain(other_method))
}

pub(crate) fn same_system(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// Whether a request for `asked` could be served by `served`, wherever that runs.
pub fn same_operation(asked: &Key, served: &Key) -> bool {
    match (asked, served) {
        (Key::Http { method, path }, Key::Http { method: own_method, path: own_path }) => {
            let (asked, served) =
                (Shape::parse(path), Shape::parse(&blastline_model::secrets::masked_like(own_path, path)));
            let fits = |route: Shape| {
                route
                    .fit(own_method, method, &asked)
                    .or_else(|| asked.fit(method, own_method, &route))
                    .is_some()
            };
            served.tails().any(fits) || fits(served.clone())
        }
        (Key::Rpc { service, method }, Key::Rpc { service: own_service, method: own_method }) => {
            same_rpc((service, method), (own_service, own_method))
        }
        (Key::Topic { system, name }, Key::Topic { system: own_system, name: own_name }) => {
            name == own_name && same_system(system, own_system)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_and_a_service_share_their_essence() {
        let names =
            ["CART_SERVICE_URL", "cartBase", "cartservice", "config.cartApiUrl", "NEXT_PUBLIC_CART_ADDR"];
        assert_eq!(names.map(essence), ["cart"; 5]);
        assert_eq!(essence("baseUrl"), "");
    }

    #[test]
    fn a_bare_service_name_matches_but_another_package_does_not() {
        assert!(same_rpc(("Stock", "reserve_item"), ("shop.v1.Stock", "ReserveItem")));
        assert!(!same_rpc(("shop.v2.Stock", "Reserve"), ("shop.v1.Stock", "Reserve")));
        assert!(!same_rpc(("Stock", "Reserve"), ("shop.v1.LiveStock", "Reserve")));
    }
}
