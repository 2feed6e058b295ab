//! A proxy's rule, in the one form that every proxy's configuration is read into.
//!
//! ```text
//! location /api/cart/ { proxy_pass http://cart:8080/; }
//!
//! path /api/cart/{path...}    becomes /{path...}    to //cart
//! ```

use std::fmt;

use regex::RegexBuilder;
use serde::{Deserialize, Serialize};

use crate::settings::{Piece, pieces};
use crate::{ANY_METHOD, secrets};

/// Stands for all the remaining segments of a path, if there are any.
pub const REST: &str = "{path...}";
/// Far more than a rewrite needs, and little enough to compile at once.
const MAX_COMPILED_BYTES: usize = 1 << 18;
/// Each rewrite can multiply a path's length, so one that gives more than this is ignored.
const MAX_PATH_BYTES: usize = 2048;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Forward {
    /// Empty for all.
    pub methods: Vec<String>,
    /// The hosts that it answers for, if it names any.
    pub hosts: Vec<String>,
    /// What it takes, written as a route's path is.
    pub path: String,
    /// What it asks for in turn, with the parameters of `path`.
    pub becomes: String,
    /// Where it sends that, as the [hints of a request](crate::Need::hints).
    pub to: Vec<String>,
}

impl fmt::Display for Forward {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (proxy)", self.path)
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|it| !it.is_empty())
}

fn joined<'a>(segments: impl IntoIterator<Item = &'a str>) -> String {
    format!("/{}", segments.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("/"))
}

/// Reads `/a/**`, `/a/{**rest}`, `/a/:rest*`, `/a/*/b` and `/a/:id`.
pub fn template(pattern: &str) -> String {
    let all: Vec<_> = segments(pattern.split('?').next().unwrap_or_default()).collect();
    let each = all.iter().enumerate().map(|(at, &segment)| {
        let is_rest = segment.contains('*') || segment.starts_with(':') && segment.ends_with('+');
        match segment.strip_prefix([':', '{']) {
            _ if is_rest && at + 1 == all.len() || segment == REST => REST.to_owned(),
            Some(name) => format!("{{{}}}", name.split([':', '(', '}', '*']).next().unwrap_or_default()),
            None if is_rest => "{}".to_owned(),
            None => segment.to_owned(),
        }
    });
    joined(each.collect::<Vec<_>>().iter().map(String::as_str))
}

/// A replacement's groups as `${1}`, however its tool writes them.
fn with_braced_groups(text: &str) -> String {
    let text = text.replace("$\\{", "${");
    (1..10).fold(text, |text, group| {
        let wanted = format!("${{{group}}}");
        text.replace(&format!("${group}"), &wanted).replace(&format!("\\{group}"), &wanted)
    })
}

impl Forward {
    /// Takes the paths that fit a [`template`], and passes them on as they are.
    pub fn at(pattern: &str) -> Self {
        let path = template(pattern);
        Self { becomes: path.clone(), path, ..Self::default() }
    }

    pub fn under(prefix: &str) -> Self {
        Self::at(&format!("{}/{REST}", prefix.trim_end_matches(['*', '/'])))
    }

    /// Takes what lies under the whole segments that a regular expression starts with. `None` if there are
    /// none, and it does not take everything.
    pub fn matching(expression: &str) -> Option<Self> {
        let plain = expression.trim_start_matches('^').replace("\\/", "/").replace("\\.", "\0");
        let end = plain.find(|it| "([{.*+?|$\\".contains(it)).unwrap_or(plain.len());
        let (start, rest) = (plain[..end].replace('\0', "."), &plain[end..]);
        let takes_all = [".*", ".+", "(.*", "(.+"].iter().any(|it| rest.starts_with(it));
        let ends_segment =
            rest.is_empty() || takes_all || ["(/", "(?:/", "($", "$"].iter().any(|it| rest.starts_with(it));
        let start = if ends_segment { &start } else { start.rsplit_once('/')?.0 };
        match rest {
            "$" => start.starts_with('/').then(|| Self::at(start)),
            _ => (start.starts_with('/') && (start.len() > 1 || ends_segment)).then(|| Self::under(start)),
        }
    }

    /// Adds a place to send to, given as a URL or as `host:port`, and returns the URL's path.
    pub fn send_to<'a>(&mut self, address: &'a str) -> &'a str {
        let before_default = address.split("${").next().unwrap_or_default();
        let rest = before_default.find("://").map_or(address, |at| &address[at + 3..]);
        let mut depth = 0;
        let end = rest.find(|letter| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            depth == 0 && letter == '/'
        });
        let (place, path) = rest.split_at(end.unwrap_or(rest.len()));
        let place = place.rsplit('@').next().unwrap_or(place);
        let (variable, host) = match pieces(place)[..] {
            [Piece::Text(""), Piece::Placeholder { name, default }, ..] => (Some(name), default),
            _ => match place.strip_prefix('$') {
                Some(name) => (name.split([':', '$']).next(), None),
                None => (None, place.split('$').next()),
            },
        };
        let host = host.and_then(secrets::host_in).filter(|it| !it.is_empty() && !it.contains('$'));
        self.to
            .extend(variable.filter(|it| !it.is_empty() && !secrets::is_secret_name(it)).map(str::to_owned));
        self.to.extend(host.map(|host| format!("//{}", secrets::host(host).to_ascii_lowercase())));
        path
    }

    pub fn allow<'a>(&mut self, methods: impl IntoIterator<Item = &'a str>) {
        self.methods.extend(methods.into_iter().map(|it| it.trim().to_ascii_uppercase()));
    }

    pub fn drop_segments(&mut self, count: usize) {
        let kept = segments(&self.becomes).enumerate().filter(|&(at, it)| at >= count || it == REST);
        self.becomes = joined(kept.map(|(_, it)| it));
    }

    /// Does nothing unless the path starts with `old`.
    pub fn replace_prefix(&mut self, old: &str, new: &str) {
        if segments(old).all({
            let mut own = segments(&self.becomes);
            move |it| own.next() == Some(it)
        }) {
            self.becomes = joined(segments(new).chain(segments(&self.becomes).skip(segments(old).count())));
        }
    }

    /// Puts `new` in place of all that the rule matched by name.
    pub fn replace_matched(&mut self, new: &str) {
        let matched = self.path.trim_end_matches(REST).to_owned();
        self.replace_prefix(&matched, new);
    }

    /// `replace` is given the path with its parameters as they are written.
    pub fn rewrite(&mut self, replace: impl FnOnce(&str) -> String) {
        let replaced = replace(&self.becomes).replace(REST, &format!("/{REST}"));
        if replaced.len() <= MAX_PATH_BYTES {
            self.becomes = joined(segments(replaced.split('?').next().unwrap_or_default()));
        }
    }

    /// Replaces what a regular expression first matches. Does nothing if it is not valid.
    pub fn replace_by_pattern(&mut self, expression: &str, replacement: &str) {
        if replacement.len() <= MAX_PATH_BYTES
            && let Ok(expression) = RegexBuilder::new(expression).size_limit(MAX_COMPILED_BYTES).build()
        {
            self.rewrite(|path| expression.replace(path, with_braced_groups(replacement)).into_owned());
        }
    }

    /// The rule as it may be stored.
    pub fn without_secrets(mut self) -> Self {
        let is_outside = |hint: &String| {
            hint.strip_prefix("//").is_some_and(|it| {
                secrets::is_public(it) && !secrets::is_in_cluster(it) && !it.starts_with("127.")
            })
        };
        let added = joined(segments(&self.becomes).filter(|it| !segments(&self.path).any(|own| own == *it)));
        if self.to.iter().any(is_outside) || secrets::request_path(None, &added) != added {
            self.becomes.clone_from(&self.path);
        }
        (self.path, self.becomes) = (secrets::route_path(&self.path), secrets::route_path(&self.becomes));
        self.to.retain(|hint| hint.starts_with("//") || !secrets::is_secret_name(hint));
        self.hosts = self.hosts.iter().map(|it| secrets::host(it).to_ascii_lowercase()).collect();
        self
    }

    pub fn allows(&self, method: &str) -> bool {
        self.methods.is_empty() || method == ANY_METHOD || self.methods.iter().any(|it| it == method)
    }

    /// What a path that it takes becomes.
    pub fn rewritten(&self, path: &str) -> String {
        let asked: Vec<_> = segments(path).collect();
        let filled = segments(&self.becomes).flat_map(|segment| {
            let place = segments(&self.path).position(|it| it == segment && it.starts_with('{'));
            match place {
                Some(place) if segment == REST => asked.get(place..).unwrap_or_default().to_vec(),
                Some(place) => Vec::from_iter(asked.get(place).copied()),
                None => vec![segment],
            }
        });
        if self.becomes == self.path { path.to_owned() } else { joined(filled) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regular_expression_gives_the_segments_that_it_starts_with() {
        let path = |expression| Forward::matching(expression).map(|it| it.path);
        assert_eq!(path("/api(/|$)(.*)").as_deref(), Some("/api/{path...}"));
        assert_eq!(path(r"^/api/v\d+/").as_deref(), Some("/api/{path...}"));
        assert_eq!(path("^/health$").as_deref(), Some("/health"));
        assert_eq!((path(r"\.php$"), path("^/(a|b)/")), (None, None));
    }

    #[test]
    fn a_request_keeps_its_parameters_and_its_rest() {
        let mut rule = Forward::at("/api/{shop}/**");
        rule.drop_segments(1);
        rule.replace_prefix("", "/v2");
        assert_eq!(rule.rewritten("/api/north/items/{}"), "/v2/north/items/{}");
    }

    #[test]
    fn rewrites_that_multiply_a_path_stop_at_a_limit() {
        let mut rule = Forward::under("/api");
        (0..40).for_each(|_| rule.replace_by_pattern("^/(.*)$", "/$1/$1"));
        assert!((MAX_PATH_BYTES / 4..=MAX_PATH_BYTES).contains(&rule.becomes.len()));
    }

    #[test]
    fn a_target_gives_its_variable_and_its_host() {
        let mut rule = Forward::default();
        let paths = ["http://ann:pw@cart:80/v1", "${STOCK_URL:http://stock/}/v2", "http://$USERS:80"];
        assert_eq!(paths.map(|it| rule.send_to(it)), ["/v1", "/v2", ""]);
        assert_eq!(rule.to, ["//cart", "STOCK_URL", "//stock", "USERS"]);
    }
}
