//! Keeps the secrets that people write in source out of what is stored and sent.
//!
//! A *mask* such as `~3f` stands for a piece of a URL that may be secret. It keeps one byte of the
//! piece's hash: too little to find the piece by, and enough to tell which route a request is for.
//!
//! ```text
//! https://hooks.example.com/services/T0123/x7Qk29ZpL0aB   ->  /~d1/~07/~9c   (outside: every piece)
//! http://cart/items/x7Qk29ZpL0aB                          ->  /items/~9c     (inside: what is no word)
//! ```
//!
//! Checked by `server::secrets`.

mod graph;
mod values;
mod words;

pub use graph::hide_in;
pub use values::{is_secret_name, kept_value};
use words::{is_random, is_token};

const CLUSTER_SUFFIXES: [&str; 5] = ["svc", "local", "internal", "consul", "localhost"];
/// In a name of two labels, any other second label is taken for a Kubernetes namespace.
const PUBLIC_SUFFIXES: [&str; 10] =
    ["com", "org", "net", "edu", "gov", "dev", "app", "cloud", "info", "example"];
/// What follows one of these in a path may be secret, however it reads.
const BEFORE_SECRETS: [&str; 7] = ["apikey", "hook", "hooks", "key", "secret", "webhook", "webhooks"];
/// A name that holds one of these is given a secret as its value.
const SECRET_NAMES: [&str; 8] = ["bearer", "credential", "key", "pass", "pwd", "secret", "token", "basic"];
const SEPARATORS: [char; 5] = ['/', '.', ':', '{', '}'];
const LEFT_OUT: &str = "…";

/// Whether a host with dots in its name is one of a cluster's own, as `cart.shop.svc` is.
pub fn is_in_cluster(host: &str) -> bool {
    match host.trim_end_matches('.').split('.').collect::<Vec<_>>()[..] {
        [_, last] => last.len() > 2 && !PUBLIC_SUFFIXES.contains(&last),
        [.., last] => CLUSTER_SUFFIXES.contains(&last),
        [] => false,
    }
}

/// Whether a host may be an outside service's. `webhook.site` cannot be told from `cart.shop`, so both may.
pub fn is_public(host: &str) -> bool {
    host.trim_end_matches('.').rsplit_once('.').is_some_and(|(_, last)| !CLUSTER_SUFFIXES.contains(&last))
}

fn mask(piece: &str) -> String {
    format!("~{:02x}", xxhash_rust::xxh3::xxh3_64(piece.to_lowercase().as_bytes()) as u8)
}

fn is_mask(piece: &str) -> bool {
    piece.strip_prefix('~').is_some_and(|rest| rest.len() == 2 && u8::from_str_radix(rest, 16).is_ok())
}

pub fn has_masks(path: &str) -> bool {
    path.contains('~') && path.split(SEPARATORS).any(is_mask)
}

/// Masks the pieces that `is_secret` picks. It is asked about each in turn.
fn mask_pieces(text: &str, mut is_secret: impl FnMut(&str) -> bool) -> String {
    let mut masked = String::with_capacity(text.len());
    for ended in text.split_inclusive(SEPARATORS) {
        let piece = ended.trim_end_matches(SEPARATORS);
        match !piece.is_empty() && is_secret(piece) {
            true => masked.extend([&mask(piece), &ended[piece.len()..]]),
            false => masked.push_str(ended),
        }
    }
    masked
}

fn precedes_secret(piece: &str) -> bool {
    BEFORE_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(piece))
}

/// The path of a request. Nothing tells an outside service's secrets from its words, so all is masked there.
pub(crate) fn request_path(host: Option<&str>, path: &str) -> String {
    // A password with a `/` in it runs on into what was taken for the path.
    let has_password = path.match_indices('@').any(|(at, _)| !path[..at].ends_with('/'));
    let mut is_all_secret = host.is_some_and(is_public) || has_password;
    mask_pieces(path, |piece| {
        let is_secret = is_all_secret || is_random(piece) || piece.contains('=');
        is_all_secret |= precedes_secret(piece);
        is_secret
    })
}

/// A route's path, with masks where a request for it has them.
pub fn masked_like(route: &str, request: &str) -> String {
    if !has_masks(request) {
        return route.to_owned();
    }
    let asked: Vec<_> = request.split(SEPARATORS).filter(|piece| !piece.is_empty()).collect();
    let hides_words = asked.iter().all(|it| is_mask(it)) || asked.iter().any(|it| precedes_secret(it));
    let is_asked = |piece: &str| asked.iter().any(|it| it.eq_ignore_ascii_case(piece));
    mask_pieces(route, |piece| {
        (hides_words || is_random(piece)) && !is_asked(piece) && is_asked(&mask(piece))
    })
}

/// The path of a route. A token in it, as a chat bot's has, becomes a parameter, which calls still fit.
pub(crate) fn route_path(path: &str) -> String {
    let hidden = |segment| match str::split(segment, SEPARATORS).any(is_token) && !segment.starts_with('{') {
        true => "{secret}",
        false => segment,
    };
    path.split('/').map(hidden).collect::<Vec<_>>().join("/")
}

/// A host's name. Some services put the key in it, and a setting's value may be a key and no host at all.
pub fn host(name: &str) -> String {
    mask_pieces(name, is_token)
}

/// A topic's name, which may be the end of a URL or of a connection string, or a telephone number.
fn topic(name: &str) -> String {
    let name = name.split(['?', ';']).find(|part| !part.is_empty()).unwrap_or(name);
    let (password, rest) = name.split_at(name.rfind('@').unwrap_or(0));
    let is_number = |piece: &str| piece.strip_prefix('+').is_some_and(|it| it.parse::<u64>().is_ok());
    mask_pieces(password, |_| true)
        + &mask_pieces(rest, |it| is_token(it) || is_number(it) || it.contains('='))
}

/// The host of a URL or of `host:port`, whatever credentials stand before it or parameters after.
/// `None` if an `@` in a password or a parameter leaves that in doubt.
pub fn host_in(address: &str) -> Option<&str> {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest).trim_start_matches('/');
    let starts = std::iter::once(0).chain(rest.match_indices('@').map(|(at, _)| at + 1));
    let mut hosts = starts.filter_map(|start| {
        let end = rest[start..].find(['/', '?', '#', ';', ',', '@']).map_or(rest.len(), |end| start + end);
        let (host, port) = rest[start..end].split_once(':').unwrap_or((&rest[start..end], ""));
        let is_port = port.chars().all(|it| it.is_ascii_digit() || it == '$');
        (is_port && !rest[end..].starts_with('@')).then_some((start, host))
    });
    let (start, host) = hosts.next()?;
    (start == 0 || hosts.next().is_none()).then_some(host)
}

/// Text in which each URL is cut down to its scheme and host.
fn without_urls(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(at) = rest.find("://") {
        let (before, after) = rest.split_at(at + 3);
        let length =
            after.find(|it: char| it.is_whitespace() || "`'\"<>".contains(it)).unwrap_or(after.len());
        let url = after[..length].trim_end_matches(['.', ',', ')', '/']);
        let own = host_in(url).map(host).unwrap_or_default();
        let more = if own == url { "" } else { "/…" };
        kept.extend([before, &own, more]);
        rest = &after[url.len()..];
    }
    kept + rest
}

/// One line of a comment or a commit's message, without what URLs say after the host, tokens, and
/// the values of names such as `password`.
pub fn prose(line: &str) -> String {
    let names_secret = |name: &str| {
        let name = name.to_ascii_lowercase();
        SECRET_NAMES.iter().any(|word| name.contains(word))
    };
    let is_value = |word: &str| word.len() >= 6 && word.contains(|it: char| it.is_ascii_digit());
    let is_quoted = |word: &str| word.starts_with(['"', '\'']);
    // Whether the last word named a secret, and the sign that has followed it.
    let (mut is_named, mut sign) = (false, None);
    let line = without_urls(line);
    let words = line.split(' ').map(|word| {
        if matches!(word, "=" | ":=" | ":" | "is") {
            sign = word.chars().last();
            return word.to_owned();
        }
        let is_given =
            |sign, value| sign == Some('=') || is_value(value) || sign == Some(':') && is_quoted(value);
        let follows_name = is_named && is_given(sign, word);
        (is_named, sign) = (names_secret(word), word.chars().last().filter(|it| "=:".contains(*it)));
        let given = word.match_indices(['=', ':']).find(|&(at, sign)| {
            let (name, value) = (&word[..at], &word[at + 1..]);
            !value.is_empty()
                && !value.starts_with([':', '/'])
                && is_given(sign.chars().next(), value)
                && names_secret(name)
        });
        match given {
            _ if follows_name => LEFT_OUT.to_owned(),
            Some((at, _)) => without_tokens(&word[..=at]) + LEFT_OUT,
            None => without_tokens(word),
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn without_tokens(word: &str) -> String {
    let is_outside = |letter: char| !letter.is_ascii_alphanumeric() && !"-_+/".contains(letter);
    let runs = word.split_inclusive(is_outside).flat_map(|ended| {
        let run = ended.trim_end_matches(is_outside);
        [if is_token(run) { LEFT_OUT } else { run }, &ended[run.len()..]]
    });
    runs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With each mask as `#`.
    fn shown(text: &str) -> String {
        let pieces = text.split_inclusive(SEPARATORS).map(|ended| {
            let piece = ended.trim_end_matches(SEPARATORS);
            if is_mask(piece) { ended.replace(piece, "#") } else { ended.to_owned() }
        });
        pieces.collect()
    }

    #[test]
    fn a_request_keeps_only_the_words_of_an_inside_path() {
        for (host, path, kept) in [
            (Some("webhook.site"), "/mytopic/{}", "/#/{}"),
            (Some("cart.shop.svc"), "/api/v2/lineItems/7/report.json", "/api/v2/lineItems/7/report.json"),
            (Some("n8n"), "/webhook/open-sesame", "/webhook/#"),
            (None, "/bot110201543:AAHdqTcvCH1vGWJx/sendMessage", "/#:#/sendMessage"),
            (Some("users"), "/users/@me", "/users/@me"),
        ] {
            let masked = request_path(host, path);
            assert_eq!(shown(&masked), kept);
            assert_eq!(masked_like(path, &masked), masked);
        }
        assert!(!request_path(Some("ann"), "/word@db/items").contains("word"));
    }

    #[test]
    fn a_host_is_never_a_part_of_a_password() {
        for (address, host) in [
            ("postgres://app:p/a@ss@db:5432/shop", Some("db")),
            ("jdbc:sqlserver://db;password=P@ssw0rd", Some("db")),
            ("https://hooks.example.com/one@two/in", Some("hooks.example.com")),
            ("redis://:p@ss/word@cache", None),
            ("ann:hunter2", None),
        ] {
            assert_eq!(host_in(address), host, "{address}");
        }
    }

    #[test]
    fn prose_loses_its_secrets_and_keeps_its_words() {
        for (line, kept) in [
            (
                "Merge 'main' of https://ann:pw@git.example.com/a/b.",
                "Merge 'main' of https://git.example.com/….",
            ),
            ("API_KEY = \"sesame\" or password=sesame", "API_KEY = … or password=…"),
            ("Sends Bearer abc123, then (ghp_x7Qk29ZpL0aBn4).", "Sends Bearer … then (…)."),
        ] {
            assert_eq!(prose(line), kept);
        }
        let plain = ":param password: the user's key, for ParsePKCS8PrivateKey and keys::load in UTF-8";
        assert_eq!(prose(plain), plain);
    }
}
