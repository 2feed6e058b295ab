//! Route patterns and URLs, reduced to the one shape that keys use.

use crate::flow::HOLE;

pub(crate) const VERBS: &[&str] = &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// The HTTP method among the words of a name such as `get`, `PostMapping` or `METHOD_PUT`.
pub(super) fn verb_in(name: &str) -> Option<&'static str> {
    let starts_word = |at: usize| {
        let (before, here) = (name[..at].chars().next_back(), name[at..].chars().next());
        before.zip(here).is_none_or(|(before, here)| {
            !before.is_alphabetic() || !here.is_alphabetic() || before.is_lowercase() && here.is_uppercase()
        })
    };
    let lower = name.to_ascii_lowercase();
    let is_word = |verb: &&str| {
        lower
            .match_indices(&verb.to_ascii_lowercase())
            .any(|(at, it)| starts_word(at) && starts_word(at + it.len()))
    };
    VERBS.iter().copied().find(is_word)
}

/// Splits the method off a pattern such as `GET example.com/items`, and drops the host.
pub(super) fn split_method(pattern: &str) -> (Option<&str>, &str) {
    match pattern.split_once(' ') {
        Some((method, rest)) if method.chars().all(|it| it.is_ascii_uppercase()) => {
            (Some(method), &rest[rest.find('/').unwrap_or(0)..])
        }
        _ => (None, pattern),
    }
}

/// Rewrites each framework's parameters as `{name}`, and its catch-alls as `{name...}`. What is
/// unknown is a parameter, except at the start, where a route has a mark for it by now.
pub(super) fn template(pattern: &str) -> String {
    let mut rest = pattern.trim_start_matches(HOLE);
    let mut shaped = String::new();
    while let Some(first) = rest.chars().next() {
        let name_length =
            |text: &str| text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len());
        let (inner, length) = match first {
            '{' | '<' | '(' => (rest.get(1..closing(rest) - 1).unwrap_or_default(), closing(rest)),
            ':' | '*'
                if shaped.is_empty()
                    || shaped.ends_with(['/', '-', '.'])
                    || rest == "*" && !shaped.ends_with('}') =>
            {
                let named =
                    1 + name_length(rest[1..].trim_start_matches('*')) + usize::from(rest.starts_with("**"));
                let limited =
                    named + if rest[named..].starts_with(['(', '{']) { closing(&rest[named..]) } else { 0 };
                let length = limited + usize::from(rest[limited..].starts_with(['?', '*', '+']));
                (
                    if rest[..length].ends_with(['*', '+']) || first == '*' {
                        &rest[..length]
                    } else {
                        &rest[1..named]
                    },
                    length,
                )
            }
            HOLE => ("", 1),
            _ => {
                shaped.push(first);
                rest = &rest[first.len_utf8()..];
                continue;
            }
        };
        rest = &rest[length..];
        let parts: Vec<_> = inner.splitn(2, ':').collect();
        let (name, limit) = match parts[..] {
            [converter, name] if first == '<' => (name, converter),
            ["", name] => (name, ""),
            [name, limit] => (name, limit),
            _ => (inner, ""),
        };
        let takes_all = rest.is_empty()
            && (name.starts_with('*')
                || name.ends_with(['*', '+', '.'])
                || ["path", ".*", ".+"].contains(&limit));
        let name = if first == '(' { "" } else { name.trim_start_matches('*') };
        match &name[..name_length(name)] {
            _ if inner == "$" => {}
            "" if takes_all => shaped.push_str("{path...}"),
            "" => shaped.push_str("{param}"),
            name => shaped.extend(["{", name, if takes_all { "...}" } else { "}" }]),
        }
    }
    shaped
}

/// One past the bracket that closes the one at the start.
fn closing(text: &str) -> usize {
    let mut depth = 0;
    let closes = |&(_, it): &(usize, char)| {
        depth += i32::from("{<(".contains(it)) - i32::from("}>)".contains(it));
        depth == 0
    };
    text.char_indices().find(closes).map_or(text.len(), |(at, _)| at + 1)
}

/// The one place where prefixes are composed.
pub(super) fn join(prefix: &str, path: &str) -> String {
    let segments: Vec<_> = prefix.split('/').chain(path.split('/')).filter(|it| !it.is_empty()).collect();
    let last = if path.trim_matches('/').is_empty() { prefix } else { path };
    let slash = if last.ends_with('/') && !segments.is_empty() { "/" } else { "" };
    format!("/{}{slash}", segments.join("/"))
}

/// Where a request goes.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub host: Option<String>,
    /// Whether something unknown comes before the path.
    pub has_unknown_start: bool,
    pub path: String,
}

/// Reads a URL in which some text is unknown. `None` unless a part of its path is known.
pub(super) fn address(url: &str) -> Option<Address> {
    let url = url.split(['?', '#']).next()?.replace("%s", "\0").replace("%d", "\0");
    let (start, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None if url.starts_with(HOLE) => url.split_at(url.find(|it| it != HOLE)?),
        None => ("", url.as_str()),
    };
    let host = start
        .rsplit('@')
        .next()
        .and_then(|it| it.split(':').next())
        .filter(|host| !host.is_empty() && !host.contains(HOLE));
    let host = host
        .filter(|host| !matches!(*host, "localhost" | "127.0.0.1" | "0.0.0.0" | "["))
        .map(str::to_ascii_lowercase);
    let segments =
        path.split('/').skip_while(|it| it.is_empty() || start.contains(HOLE) && it.starts_with(':'));
    let segments = segments.map(|segment| match segment {
        // What follows a word with no separator is most often a query string.
        _ if segment.trim_end_matches(HOLE).ends_with(char::is_alphanumeric)
            && !segment.starts_with(HOLE) =>
        {
            segment.trim_end_matches(HOLE)
        }
        _ if segment.contains(HOLE) || segment.starts_with(['{', ':']) => "{}",
        _ => segment,
    });
    let path = join("", &segments.collect::<Vec<_>>().join("/"));
    let says_something = path.split('/').any(|it| !it.is_empty() && it != "{}")
        || path == "/" && !url.trim_matches(HOLE).is_empty();
    (says_something && !path.contains([' ', HOLE])).then(|| Address {
        has_unknown_start: host.is_none() && !start.is_empty(),
        host,
        path,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_of_parameter_has_one_shape() {
        let cases = [
            (r"/users/:id(\d+)/posts/:slug?", "/users/{id}/posts/{slug}"),
            ("/users/<int:id>/<name>", "/users/{id}/{name}"),
            ("/users/{id:[0-9]{2}}/{$}", "/users/{id}/"),
            ("/files/<path:rest>", "/files/{rest...}"),
            ("/files/{rest:path}", "/files/{rest...}"),
            ("/files/{*rest}", "/files/{rest...}"),
            ("/files/{rest...}", "/files/{rest...}"),
            ("/files/*rest", "/files/{rest...}"),
            ("/files/:rest*", "/files/{rest...}"),
            ("/files/*", "/files/{path...}"),
            ("/files*", "/files{path...}"),
            ("/files/**", "/files/{path...}"),
            ("/v1/jobs:cancel", "/v1/jobs:cancel"),
            ("\0/cart/\0", "/cart/{param}"),
            ("/{é", "/{param}"),
        ];
        for (pattern, shape) in cases {
            assert_eq!(template(pattern), shape, "{pattern}");
        }
    }

    #[test]
    fn a_method_is_a_whole_word() {
        assert_eq!(
            ["MapGet", "getForObject", "METHOD_PUT", "target", "Output"].map(verb_in),
            [Some("GET"), Some("GET"), Some("PUT"), None, None]
        );
    }

    #[test]
    fn addresses_keep_what_is_known() {
        let read = |url| address(url).map(|it| (it.host, it.has_unknown_start, it.path));
        assert_eq!(
            read("http://Cart:8080/items/\0?x=\0"),
            Some((Some("cart".into()), false, "/items/{}".into()))
        );
        assert_eq!(read("\0/items\0"), Some((None, true, "/items".into())));
        assert_eq!(read("http://localhost:\0/items"), Some((None, true, "/items".into())));
        assert_eq!(read("\0/\0"), None);
    }
}
