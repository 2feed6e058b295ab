//! Turns names that hold ids into names that do not.
//!
//! Invariant: each rule looks at one name alone, so a request is counted under the same operation
//! whenever and wherever it arrives.

use std::borrow::Cow;

use blastline_pairing::Text;

use super::http::path_in_url;
use crate::attributes::part;
use crate::redact::{self, ID, is_token, replace_words};

/// Ends a route that takes all remaining segments under no name.
const REST: &str = "/{rest...}";
const MAX_SEGMENTS: usize = 12;
const LONGEST_WORD: usize = 40;
const ASSETS: [&str; 14] =
    ["js", "mjs", "css", "map", "png", "jpg", "jpeg", "gif", "svg", "ico", "webp", "avif", "woff", "woff2"];
const WORDS_WITH_DIGITS: [&str; 9] =
    ["sha256", "sha384", "sha512", "x509", "h264", "h265", "pkcs11", "ed25519", "o365"];

/// A request's path, with ids as `{id}` and a static asset's name as `{file}`.
pub fn path(path: Text<'_>) -> Text<'_> {
    let mut templated = String::with_capacity(path.len());
    let mut segments = path.split('/').filter(|segment| !segment.is_empty()).enumerate().peekable();
    while let Some((depth, segment)) = segments.next() {
        if depth == MAX_SEGMENTS {
            templated.push_str(REST);
            break;
        }
        templated.push('/');
        let dot = segment.bytes().rposition(|byte| byte == b'.').filter(|_| segments.peek().is_none());
        let (stem, extension) = segment.split_at(dot.unwrap_or(segment.len()));
        let extension = extension.strip_prefix('.').unwrap_or_default();
        if ASSETS.iter().any(|asset| extension.eq_ignore_ascii_case(asset)) {
            templated.push_str("{file}");
        } else if !is_id(segment) {
            templated.push_str(segment);
        } else if matches!(extension, "json" | "xml" | "csv" | "pdf" | "html" | "txt") {
            templated.extend([ID, &segment[stem.len()..]]);
        } else {
            templated.push_str(ID);
        }
    }
    if templated.is_empty() { "/".into() } else { templated.into() }
}

/// A span's name, cut before any query or literal, with its ids as `{id}`.
pub fn name(name: Text<'_>) -> Text<'_> {
    let name = part(&redact::name(name), |name| {
        let bytes = name.as_bytes();
        let is_apostrophe =
            |at: usize| at > 0 && bytes[at - 1].is_ascii_alphabetic() && !bytes[at + 1..].contains(&b'\'');
        let ends = |&at: &usize| {
            matches!(bytes[at], b'?' | b'"' | b'=') || (bytes[at] == b'\'' && !is_apostrophe(at))
        };
        let end = (0..bytes.len()).find(ends);
        name[..end.unwrap_or(name.len())].trim_end()
    });
    if !name.bytes().any(|byte| byte.is_ascii_digit() || byte == b'@') {
        return redact::recipients(name);
    }
    replace_words(&name, &[' ', '/', ':', ',', '(', ')', '#'], is_id).into()
}

/// A routing key, with each word that is an id as `{id}`. A long word with no digit is a message's type.
pub fn routing_key(key: &str) -> String {
    replace_words(key, &['.', ':'], |word| word.bytes().any(|byte| byte.is_ascii_digit()) && is_id(word))
}

fn is_id(segment: &str) -> bool {
    let (mut digits, mut lower, mut upper, mut hex) = (0, 0, 0, true);
    for byte in segment.bytes() {
        match byte {
            b'@' | b'%' | b'=' | b'{' | b'}' => return !is_parameter(segment),
            b'0'..=b'9' => digits += 1,
            b'a'..=b'z' => lower += 1,
            b'A'..=b'Z' => upper += 1,
            _ => {}
        }
        hex &= byte.is_ascii_hexdigit() || byte == b'-';
    }
    let length = segment.len();
    if digits == 0 {
        return length > LONGEST_WORD || (hex && length >= 16) || is_token(segment);
    }
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_version =
        segment.strip_prefix('v').is_some_and(|rest| rest.split('.').all(is_number)) && digits <= 3;
    let looks_random = (digits >= 3 && !WORDS_WITH_DIGITS.contains(&segment))
        || (length >= 6 && lower == 0)
        || (length >= 6 && hex)
        || is_token(segment)
        || (length >= 16 && upper >= 4 && lower >= 4 && upper * 4 >= length);
    !is_version && (looks_random || segment.split(['-', '_', '.', ',', ':']).any(is_number))
}

fn is_parameter(segment: &str) -> bool {
    let name = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| {
        name.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'.'))
    })
}

/// Whether a route is a mount point or a fallback, rather than one handler's own.
pub fn catches_all(route: &str) -> bool {
    route.ends_with("...}") && (route.ends_with(REST) || !route[1..].contains('/'))
}

/// Whether a path in a span's name is a framework's template.
pub fn has_parameter(path: &str) -> bool {
    let path = path.split('?').next().unwrap_or(path);
    path.contains(['{', '<', '[']) || path.contains("/:")
}

/// A route from a span's name, which unlike `http.route` may be followed by a query.
pub fn route_in_name(path: Text<'_>) -> Text<'_> {
    route(part(&path, |path| path.split('?').next().unwrap_or(path)))
}

/// A declared route, with each framework's parameters as `{name}` or `{name...}`. Some instrumentation
/// gives the request's own URL instead, so its host, query and recipients go.
pub fn route(route: Text<'_>) -> Text<'_> {
    redact::recipients(with_plain_parameters(route))
}

fn with_plain_parameters(route: Text<'_>) -> Text<'_> {
    let is_plain =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'-' | b'_' | b'.' | b'{' | b'}');
    if route.starts_with('/') && !route.ends_with('/') && !route.contains("//") && route.bytes().all(is_plain)
    {
        return route;
    }
    // Go's patterns start with their method.
    let is_method = |word: &str| word.bytes().all(|byte| byte.is_ascii_uppercase());
    let mut rest =
        route.split_once(' ').filter(|(first, _)| is_method(first)).map_or(&*route, |(_, path)| path);
    // A scheme or a user comes before any slash or parameter.
    let start = rest.split(['/', '{', '<', '[', '(']).next().unwrap_or(rest);
    if start.find(':').is_some_and(|colon| colon > 0) && (rest.contains("://") || rest.contains('@')) {
        rest = path_in_url(rest);
    }
    rest = rest.trim_end_matches("(.:format)").trim_end_matches("{$}");

    let mut plain = String::from("/");
    while let Some(first) = rest.chars().next() {
        let starts_segment = plain.ends_with(['/', '-', '.']);
        let length = match first {
            '{' | '<' | '[' | '(' => group_length(rest),
            ':' | '*' if starts_segment => {
                let name = rest.trim_start_matches([':', '*']).trim_start_matches(is_name_letter);
                let pattern = if name.starts_with('(') { group_length(name) } else { 0 };
                rest.len() - name[pattern..].trim_start_matches(['*', '+']).len()
            }
            _ => 0,
        };
        match first {
            _ if length > 0 => {
                plain.push_str(&parameter(&rest[..length], rest[length..].trim_matches(['/', '$', '?'])))
            }
            '?' | ';' | '#' if rest[1..].split(['/', '(', '{']).next().is_some_and(|it| it.contains('=')) => {
                break;
            }
            '=' if !rest[1..].starts_with(['{', '<', '[', '(']) => break,
            '^' | '$' | '?' | '\\' => {}
            '/' if plain.ends_with('/') => {}
            _ => plain.push(first),
        }
        rest = &rest[length.max(first.len_utf8())..];
    }
    plain.truncate(plain.trim_end_matches('/').len().max(1));
    Cow::Owned(plain)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The length of the bracketed group that `text` starts with, or of all of it if that never closes.
fn group_length(text: &str) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(b"{<[(".contains(&byte)) - i32::from(b"}>])".contains(&byte));
        depth == 0
    };
    text.bytes().position(closes).map_or(text.len(), |end| end + 1)
}

fn parameter(spelling: &str, after: &str) -> String {
    let inner = match spelling.as_bytes()[0] {
        b'<' => spelling.rsplit(':').next().unwrap_or(spelling),
        b'(' => spelling.split_once('<').map_or("", |(_, named)| named),
        _ => spelling,
    };
    let name =
        inner.trim_start_matches(|letter| !is_name_letter(letter)).split(|it| !is_name_letter(it)).next();
    let takes_rest = after.is_empty()
        && (spelling.trim_start_matches('{').starts_with('*')
            || spelling.ends_with(['*', '+'])
            || ["...", "<path:", ":path}", ".*", ".+"].iter().any(|mark| spelling.contains(mark)));
    match (name.filter(|name| !name.is_empty()), takes_rest) {
        (Some(name), true) => format!("{{{name}...}}"),
        (Some(name), false) => format!("{{{name}}}"),
        (None, true) => REST[1..].to_owned(),
        (None, false) => ID.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_in_paths_become_parameters() {
        for id in [
            "7",
            "-1",
            "OLJCESPC7Z",
            "a1b2c3",
            "user-7",
            "cus_Nf3x91k",
            "2026-03-01",
            "ann@example.com",
            "a%20b",
            "8b5eee14-adcc-4391-bff5-6800ffabcdef",
            "mPM3XQSweFGLrAyiBLgPH",
        ] {
            assert_eq!(path(format!("/users/{id}/cart/").into()), "/users/{id}/cart", "{id}");
        }
        for word in
            ["v1", "v2.1", "v1beta1", "oauth2", "s3", "2fa", "i18n", "sha256", "getS3BucketLocation", "me"]
        {
            assert_eq!(path(format!("/api/{word}").into()), format!("/api/{word}"));
        }
        assert_eq!(path("//orders/12.json".into()), "/orders/{id}.json");
        assert_eq!(path("/img/Logo.PNG".into()), "/img/{file}");
        assert_eq!(path("/a".repeat(40).into()), "/a".repeat(12) + REST);
        assert_eq!(path("/".into()), "/");
    }

    #[test]
    fn every_framework_spells_a_route_one_way() {
        for spelling in [
            "/users/:id",
            "/users/{id}/",
            "users/<int:id>/",
            "/users/[id]",
            "/users/{id:int}",
            "/users/{id?}",
            r"^users/(?P<id>[^/.]+)/?$",
            r"/users/:id(\d+)",
            "GET /users/{id}",
            "/users/:id(.:format)",
            "/users/{id:[0-9]{1,3}}",
            "/users/:id?",
        ] {
            assert_eq!(route(spelling.into()), "/users/{id}", "{spelling}");
        }
        for spelling in
            ["/f/*p", "/f/<path:p>", "/f/{p:path}", "/f/[...p]", "/f/[[...p]]", "/f/{**p}", "/f/{p...}"]
        {
            assert_eq!(route(spelling.into()), "/f/{p...}", "{spelling}");
        }
        assert_eq!(["*", "/**", "/(.*)"].map(|all| route(all.into())), [REST; 3]);
        assert_eq!(["/", "GET /{$}", "^$"].map(|root| route(root.into())), ["/"; 3]);
        assert_eq!(route("/v1/jobs:cancel".into()), "/v1/jobs:cancel");
    }

    #[test]
    fn names_keep_no_id_query_or_literal() {
        assert_eq!(name("sync user 1234 (batch:7)".into()), "sync user {id} (batch:{id})");
        assert_eq!(name("SELECT * FROM t WHERE a = 'secret'".into()), "SELECT * FROM t WHERE a");
        assert_eq!([name("it's due".into()), name("LIKE N'secret'".into())], ["it's due", "LIKE N"]);
        assert_eq!(name("fetch /a?token=secret".into()), "fetch /a");
    }
}
