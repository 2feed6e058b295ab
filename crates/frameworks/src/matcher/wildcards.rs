//! Patterns with stars: for names, for dotted names and for paths.

/// Whether `text` fits `pattern`, in which a star stands for any run of items. Takes no more steps than the
/// product of their lengths.
fn fits<P, T>(
    pattern: &[P],
    text: &[T],
    is_star: impl Fn(&P) -> bool,
    is_same: impl Fn(&P, &T) -> bool,
) -> bool {
    let (mut wanted, mut seen, mut last_star) = (0, 0, None);
    while seen < text.len() {
        match (pattern.get(wanted), last_star) {
            (Some(part), _) if is_star(part) => (wanted, last_star) = (wanted + 1, Some((wanted + 1, seen))),
            (Some(part), _) if is_same(part, &text[seen]) => (wanted, seen) = (wanted + 1, seen + 1),
            (_, Some((after, from))) => {
                (wanted, seen, last_star) = (after, from + 1, Some((after, from + 1)))
            }
            (_, None) => return false,
        }
    }
    pattern[wanted..].iter().all(is_star)
}

pub(super) fn name_fits(pattern: &str, name: &str) -> bool {
    fits_with_star('*', pattern, name)
}

pub(super) fn any_fits(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|it| name_fits(it, name))
}

/// `star` is the ASCII character that stands for any text.
pub(super) fn fits_with_star(star: char, pattern: &str, name: &str) -> bool {
    fits(pattern.as_bytes(), name.as_bytes(), |&it| char::from(it) == star, |left, right| left == right)
}

/// In the pattern, `..` stands for any packages. One without a dot is about the last name alone.
pub(super) fn dotted_fits(pattern: &str, name: &str) -> bool {
    let names: Vec<_> = name.split('.').collect();
    match pattern.split('.').collect::<Vec<_>>()[..] {
        [only] => names.last().is_some_and(|last| name_fits(only, last)),
        ref parts => fits(parts, &names, |it| it.is_empty(), |part, name| name_fits(part, name)),
    }
}

/// Whether some request for a route fits a pattern.
pub(super) fn may_fit_path(pattern: &str, route: &str) -> bool {
    let (mut parts, mut segments) = (segments(pattern), segments(route));
    if segments.last().is_some_and(|it| it.ends_with("...}")) {
        segments.pop();
        parts.truncate(segments.len());
    }
    let is_same = |part: &&str, it: &&str| part.contains('{') || it.contains('{') || name_fits(part, it);
    fits(&parts, &segments, |it| is_any_segments(it), is_same)
}

/// Whether every request for a route does.
pub(super) fn must_fit_path(pattern: &str, route: &str) -> bool {
    let is_same = |part: &&str, it: &&str| {
        !it.ends_with("...}") && (part.starts_with('{') && !part.contains(':') || name_fits(part, it))
    };
    fits(&segments(pattern), &segments(route), |it| is_any_segments(it), is_same)
}

fn is_any_segments(part: &str) -> bool {
    part == "**" || part.starts_with("{*")
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|it| !it.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_dots_stand_for_any_packages() {
        assert!(dotted_fits("shop..*Service", "shop.CartService"));
        assert!(dotted_fits("shop..*Service", "shop.cart.impl.CartService"));
        assert!(!dotted_fits("shop.*Service", "shop.cart.CartService"));
        assert!(dotted_fits("Cart*", "shop.cart.CartService"));
    }

    #[test]
    fn a_parameter_may_fit_a_literal_but_need_not() {
        assert!(may_fit_path("/users/me", "/users/{id}"));
        assert!(!must_fit_path("/users/me", "/users/{id}"));
        assert!(must_fit_path("/users/*", "/users/{id}"));
        assert!(must_fit_path("/users/**", "/users"));
        assert!(!may_fit_path("/users/*", "/users/{id}/orders"));
        assert!(may_fit_path("/files/private/**", "/files/{path...}"));
        assert!(!may_fit_path("/admin/**", "/files/{path...}"));
    }
}
