//! Guards: what may turn a request away before its handler runs.
//!
//! The edge from an endpoint to its handler lists the endpoint's guards among its notes, as in
//! `guard: login_required`. The index writes them, and the judge of a change compares them.

use smol_str::{SmolStr, format_smolstr};

/// Ends the name of a guard that decorates the handler's class, which the handler may have as well.
pub const ON_CLASS: &str = " on its class";

/// Words that make a name a guard's.
const GUARDING: &[&str] = &[
    "acl",
    "admin",
    "antiforgery",
    "auth",
    "authn",
    "authz",
    "csrf",
    "csurf",
    "forgery",
    "guard",
    "guards",
    "helmet",
    "jwt",
    "limiter",
    "limiting",
    "perm",
    "permission",
    "permissions",
    "perms",
    "policy",
    "protect",
    "protected",
    "ratelimit",
    "role",
    "roles",
    "scope",
    "scopes",
    "secured",
    "security",
    "staff",
    "sudo",
    "superuser",
    "throttle",
    "throttler",
];
const GUARDING_STEMS: &[&str] = &["authenticat", "authoris", "authoriz"];
/// A word of the first list beside one of the second does so too.
const DEMANDS: &[&str] =
    &["check", "current", "ensure", "is", "must", "rate", "require", "required", "requires", "verify"];
const DEMANDED: &[&str] =
    &["key", "limit", "logged", "login", "owner", "session", "signature", "token", "user"];
/// Words that lift a guard: alone, and beside a guard's words.
const OPENING: &[&str] = &["anonymous", "permit", "public"];
const NEGATING: &[&str] = &["disable", "exempt", "ignore", "no", "not", "optional", "skip"];
/// Words of names that only document a guard, or hold routes.
const DESCRIBING: &[&str] = &[
    "bearer",
    "docs",
    "blueprint",
    "response",
    "router",
    "routes",
    "schema",
    "serializer",
    "swagger",
    "urls",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Guards,
    /// It exempts an endpoint from guards that it would have.
    Opens,
}

impl Stance {
    const fn prefix(self) -> &'static str {
        match self {
            Self::Guards => "guard: ",
            Self::Opens => "exemption: ",
        }
    }

    pub fn note(self, name: &str) -> SmolStr {
        format_smolstr!("{}{name}", self.prefix())
    }

    /// The name in a note, if the note is of this stance.
    pub fn name_in(self, note: &str) -> Option<&str> {
        note.strip_prefix(self.prefix())
    }
}

/// What the words of a decorator's or a middleware's name say that it does.
pub fn stance_of(name: &str) -> Option<Stance> {
    let words = words(name);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let has_stem = words.iter().any(|word| GUARDING_STEMS.iter().any(|stem| word.starts_with(stem)));
    let guards = has(GUARDING) || has_stem || has(DEMANDS) && has(DEMANDED);
    let describes = has(DESCRIBING) || words.first().is_some_and(|it| it == "api") && !has(DEMANDED);
    if describes {
        None
    } else if has(OPENING) && words.len() <= 2 || guards && has(NEGATING) || words == ["allow", "any"] {
        Some(Stance::Opens)
    } else {
        guards.then_some(Stance::Guards)
    }
}

/// In lower case. `JWTAuth_guard` has `jwt`, `auth` and `guard`.
fn words(name: &str) -> Vec<String> {
    let (letters, mut words) = (name.chars().collect::<Vec<_>>(), vec![String::new()]);
    for (place, letter) in letters.iter().enumerate() {
        let is_lower = |place: usize| letters.get(place).is_some_and(|it| it.is_lowercase());
        if !letter.is_alphabetic()
            || letter.is_uppercase() && (is_lower(place + 1) || is_lower(place.wrapping_sub(1)))
        {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.extend(letter.to_lowercase());
        }
    }
    words.retain(|it| !it.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_whether_it_guards() {
        for name in
            ["PreAuthorize", "login_required", "JWTFilter", "aiRateLimitMiddleware", "get_current_user"]
        {
            assert_eq!(stance_of(name), Some(Stance::Guards), "{name}");
        }
        for name in ["AllowAnonymous", "csrf_exempt", "login_not_required", "AllowAny"] {
            assert_eq!(stance_of(name), Some(Stance::Opens), "{name}");
        }
        for name in [
            "get_author",
            "ApiBearerAuth",
            "login",
            "get_session",
            "require_POST",
            "RequestLogger",
            "admin_router",
            "get_public_group",
        ] {
            assert_eq!(stance_of(name), None, "{name}");
        }
    }
}
