//! Reads pointcut expressions, which pick the methods that advice runs around.
//!
//! ```text
//! execution(* shop..*Service.find*(..)) && !@annotation(Quiet)
//!
//! All[ Execution { class: "shop..*Service", name: "find*" }, Not(Annotated("Quiet")) ]
//! ```
//!
//! What only a running program can tell, such as the types of arguments, is [`Pointcut::Unknown`].

/// A longer or deeper expression is taken as unknown.
const MAX_BYTES: usize = 8192;
const MAX_DEPTH: u8 = 24;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Pointcut {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    /// A method of this name, which a type that fits `class` declares.
    Execution {
        class: String,
        name: String,
    },
    /// How many parameters it has, and whether it may have more.
    Parameters(usize, bool),
    Within(String),
    Annotated(String),
    ClassAnnotated(String),
    /// Its class is the component of this name.
    Component(String),
    /// Another expression, by the name of its method.
    Named(String),
    Unknown,
}

pub(super) fn parse(text: &str) -> Pointcut {
    if text.len() > MAX_BYTES { Pointcut::Unknown } else { expression(text, MAX_DEPTH) }
}

fn expression(text: &str, depth: u8) -> Pointcut {
    let (text, Some(depth)) = (text.trim(), depth.checked_sub(1)) else { return Pointcut::Unknown };
    let each = |parts: Vec<&str>| parts.into_iter().map(|it| expression(it, depth)).collect();
    let (choices, demands) = (split(text, &["||", " or ", " OR "]), split(text, &["&&", " and ", " AND "]));
    if choices.len() > 1 {
        return Pointcut::Any(each(choices));
    }
    if demands.len() > 1 {
        return Pointcut::All(each(demands));
    }
    if let Some(rest) = ["!", "not ", "NOT "].iter().find_map(|it| text.strip_prefix(it)) {
        return Pointcut::Not(Box::new(expression(rest, depth)));
    }
    let Some((name, inner)) = text.strip_suffix(')').and_then(|it| it.split_once('(')) else {
        return Pointcut::Unknown;
    };
    let inner = inner.trim();
    match name.trim() {
        "" => expression(inner, depth),
        "execution" | "call" => signature(inner),
        "within" => within(inner),
        "target" | "this" if inner.contains('.') || inner.starts_with(char::is_uppercase) => {
            Pointcut::Within(format!("{}+", inner.trim_end_matches('+')))
        }
        "@annotation" => Pointcut::Annotated(inner.to_owned()),
        "@within" | "@target" => Pointcut::ClassAnnotated(inner.to_owned()),
        "bean" => Pointcut::Component(inner.to_owned()),
        "target" | "this" | "args" | "@args" => Pointcut::Unknown,
        name => Pointcut::Named(name.to_owned()),
    }
}

/// Splits at the separators that are outside all parentheses.
fn split<'t>(text: &'t str, separators: &[&str]) -> Vec<&'t str> {
    let (mut parts, mut start, mut open) = (Vec::new(), 0, 0);
    for (place, letter) in text.char_indices() {
        open += i32::from(letter == '(') - i32::from(letter == ')');
        let separator =
            separators.iter().find(|it| open == 0 && place >= start && text[place..].starts_with(*it));
        if let Some(separator) = separator {
            parts.push(&text[start..place]);
            start = place + separator.len();
        }
    }
    parts.push(&text[start..]);
    parts
}

/// `@Service shop..*`.
fn within(text: &str) -> Pointcut {
    let part = |it: &str| match it.strip_prefix('@') {
        _ if it.contains(['(', ')', '!', '|', '&']) => Pointcut::Unknown,
        Some(annotation) => Pointcut::ClassAnnotated(annotation.to_owned()),
        None => Pointcut::Within(it.to_owned()),
    };
    if text.contains(['|', '&']) {
        Pointcut::Unknown
    } else {
        Pointcut::All(text.split_whitespace().map(part).collect())
    }
}

/// `@Timed public * shop..*.find*(Long, ..) throws Missing`.
fn signature(text: &str) -> Pointcut {
    let Some((head, parameters)) = text.rsplit_once(')').and_then(|it| it.0.rsplit_once('(')) else {
        return Pointcut::Unknown;
    };
    let mut words = split(head.trim(), &[" "]);
    words.retain(|it| !it.is_empty());
    let Some((path, before)) = words.split_last().filter(|_| !parameters.contains(')')) else {
        return Pointcut::Unknown;
    };
    let (class, name) = path.rsplit_once('.').unwrap_or(("*", path));
    let mut demands = Vec::new();
    let class = match class.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
        Some(inner) => {
            demands.push(within(inner));
            "*".to_owned()
        }
        // In `shop..find*`, the two dots end in any type.
        None if class.ends_with('.') => format!("{class}.*"),
        None => class.to_owned(),
    };
    demands.push(Pointcut::Execution { class, name: name.to_owned() });
    let parameters: Vec<_> = parameters.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
    let fixed = parameters.iter().filter(|&&it| it != "..");
    demands.push(Pointcut::Parameters(fixed.clone().count(), parameters.contains(&"..")));
    demands.extend(fixed.filter(|&&it| it != "*").map(|_| Pointcut::Unknown));
    demands.extend(before.iter().filter(|&&it| it != "*" && it != "public").map(|it| {
        match it.strip_prefix('@') {
            Some(annotation) if !annotation.starts_with('(') => Pointcut::Annotated(annotation.to_owned()),
            _ => Pointcut::Unknown,
        }
    }));
    Pointcut::All(demands)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_binds_tighter_than_or() {
        let [first, second, third] = ["a", "b", "c"].map(|it| Pointcut::Named(it.to_owned()));
        let expected =
            Pointcut::Any(vec![first, Pointcut::All(vec![second, Pointcut::Not(Box::new(third))])]);
        assert_eq!(parse("a() || (b() and !c())"), expected);
    }

    #[test]
    fn any_mix_of_its_pieces_is_read_without_a_panic() {
        let pieces =
            ["execution(", "within(", "(", ")", "&&", " or ", "!", "@", "*", "..", ".", " ", "é", ",", "a+"];
        let mut state = 7_u64;
        for length in (1..24).cycle().take(20_000) {
            let mut next = || {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                pieces[(state >> 33) as usize % pieces.len()]
            };
            let text: String = (0..length).map(|_| next()).collect();
            assert_eq!(parse(&text), parse(&format!(" {text} ")), "{text}");
        }
        assert_eq!(parse(&format!("{}a(){}", "(".repeat(2000), ")".repeat(2000))), Pointcut::Unknown);
    }
}
