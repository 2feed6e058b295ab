//! Reads the frames of a stack trace, as each runtime prints them.
//!
//! | Runtime | A frame |
//! |---|---|
//! | Python | `  File "/app/cart.py", line 12, in total` |
//! | Node.js, Deno, Bun | `    at total (/app/cart.js:12:5)` |
//! | The JVM | `at shop.Cart.total(Cart.java:12)`, after a tab |
//! | .NET | `   at Shop.Cart.Total(Int32 id) in /src/Cart.cs:line 12` |
//! | Go | `shop/cart.Total(0x1)`, then `/app/cart.go:12 +0x1d` after a tab |
//! | Rust | `  3: shop::cart::total`, then `at ./src/cart.rs:12:5` |
//! | Ruby | `/app/cart.rb:12:in 'total'` |
//! | PHP | `#0 /app/Cart.php(12): total()` |
//!
//! Invariant: arguments and lines of source, which some of these print, are never kept.

use blastline_model::observed::Frame;

use crate::redact;

const MAX_LINE_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 160;
/// Enough of a path to tell namesakes apart.
const KEPT_FOLDERS: usize = 4;
/// What the path of a file holds if a package manager or the runtime put it there.
const LIBRARY_PATHS: [&str; 12] = [
    "/node_modules/",
    "/site-packages/",
    "/dist-packages/",
    "/lib/python",
    "/pkg/mod/",
    "/go/src/runtime/",
    "/go/src/net/",
    "/usr/local/go/",
    "/vendor/",
    "/gems/",
    "/.cargo/",
    "/rustc/",
];
const LIBRARY_PACKAGES: [&str; 11] = [
    "java.", "javax.", "jakarta.", "jdk.", "sun.", "kotlin.", "kotlinx.", "scala.", "System.", "runtime.",
    "runtime/",
];

const TRACEBACK: &str = "Traceback (most recent call last):";

/// The innermost first, and a cause's before those of what it caused.
pub(super) fn read<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Frame> {
    let lines: Vec<_> = lines.filter(|line| line.len() <= MAX_LINE_BYTES).collect();
    if lines.first().is_some_and(|line| line.ends_with(TRACEBACK) || python(line.trim()).is_some()) {
        return tracebacks(&lines);
    }
    // In Go, what comes before a panic's own frame is the code that recovered from it.
    let start =
        lines.iter().rposition(|line| line.starts_with("panic(")).map_or(0, |at| lines.len().min(at + 2));
    let exceptions = lines[start..].rsplit(|line| line.starts_with("Caused by: "));
    let frames = exceptions.flat_map(|lines| {
        lines.iter().zip(std::iter::once(&"").chain(lines)).filter_map(|(line, previous)| {
            let text = line.trim();
            match text.strip_prefix("at ").filter(|_| line.starts_with([' ', '\t'])) {
                Some(rest) => dotnet(rest).or_else(|| jvm(rest)).or_else(|| node_or_rust(rest, previous)),
                None => go(line, previous).or_else(|| ruby(text)).or_else(|| php(text)),
            }
        })
    });
    frames.collect()
}

/// Python prints a cause first, and each traceback's innermost frame last. A message follows it, unindented.
fn tracebacks(lines: &[&str]) -> Vec<Frame> {
    let frames = lines.split(|line| line.ends_with(TRACEBACK)).flat_map(|lines| {
        // The members of an exception group are drawn in a box.
        let lines = lines.iter().map(|line| line.trim_start().strip_prefix("| ").unwrap_or(line));
        let frames = lines.take_while(|line| line.starts_with(' ')).filter_map(|line| python(line.trim()));
        Vec::from_iter(frames).into_iter().rev()
    });
    frames.collect()
}

fn python(text: &str) -> Option<Frame> {
    let (file, rest) = text.strip_prefix("File \"")?.split_once("\", line ")?;
    let (line, function) = rest.split_once(", in ")?;
    frame(Some(function), file, line)
}

fn dotnet(text: &str) -> Option<Frame> {
    let (call, place) = text.split_once(") in ")?;
    let (file, line) = place.rsplit_once(":line ")?;
    frame(Some(call.split_once('(')?.0), file, line)
}

fn jvm(text: &str) -> Option<Frame> {
    let (function, rest) = text.split_once('(').filter(|(function, _)| !function.contains(' '))?;
    let (file, line) = rest.split_once(')')?.0.split_once(':')?;
    // A module or a class loader may come first, as in `java.base/java.util.List.of`.
    frame(function.rsplit('/').next(), file, line)
}

fn node_or_rust(text: &str, previous: &str) -> Option<Frame> {
    let text = text.strip_prefix("async ").unwrap_or(text).trim_end_matches(" {");
    let (function, place) = match text.strip_suffix(')').and_then(|it| it.split_once(" (")) {
        Some((function, place)) => (function.trim_start_matches("new ").split(' ').next(), place),
        None => {
            let numbered =
                previous.trim().split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok());
            (numbered.map(|(_, function)| function), text)
        }
    };
    let (file, line) =
        place.rsplit_once(':').filter(|(_, column)| column.parse::<u32>().is_ok())?.0.rsplit_once(':')?;
    frame(function.filter(|it| !it.ends_with("<anonymous>")), file, line)
}

fn go(line: &str, previous: &str) -> Option<Frame> {
    let (file, number) = line.strip_prefix('\t')?.split(" +0x").next()?.rsplit_once(':')?;
    let function =
        previous.strip_suffix(')').and_then(|it| it.rsplit_once('(')).map_or(previous, |(name, _)| name);
    let function = function.strip_prefix("created by ").unwrap_or(function).split(' ').next();
    frame(function, file, number).filter(|_| file.ends_with(".go"))
}

fn ruby(text: &str) -> Option<Frame> {
    let (place, rest) = text.strip_prefix("from ").unwrap_or(text).split_once(":in ")?;
    let (file, line) = place.rsplit_once(':')?;
    let label = rest.strip_prefix(['`', '\''])?.split_once('\'')?.0;
    // As in `block (2 levels) in total`.
    frame(label.rsplit(' ').next(), file, line)
}

/// The function on such a line is the one that is called there, and not the one that holds the line.
fn php(text: &str) -> Option<Frame> {
    let (number, rest) = text.strip_prefix('#')?.split_once(' ')?;
    let (file, line) = rest.split_once("): ")?.0.rsplit_once('(')?;
    number.parse::<u32>().ok().and(frame(None, file, line))
}

/// `None` unless the parts look like a file of source and a line. A function that looks like no name is left out.
fn frame(function: Option<&str>, path: &str, line: &str) -> Option<Frame> {
    let line = line.parse().ok()?;
    let is_plain = |text: &str, signs: &str| {
        (1..=MAX_NAME_BYTES).contains(&text.len())
            && text.chars().all(|it| it.is_alphanumeric() || signs.contains(it))
    };
    let path = path.split(['?', '#']).next()?.replace('\\', "/");
    let is_file_part = |part: &&str| {
        is_plain(part, "_-.+~$[]()") || part.strip_prefix('@').is_some_and(|it| is_plain(it, "_-."))
    };
    let mut parts = path.rsplit('/');
    let name = parts.next().filter(is_file_part)?;
    name.rsplit_once('.').filter(|(_, extension)| extension.len() <= 6 && is_plain(extension, ""))?;
    let is_folder = |part: &&str| is_file_part(part) && redact::recipients((*part).into()) == *part;
    let mut kept: Vec<_> = parts.take(KEPT_FOLDERS).take_while(is_folder).collect();
    kept.reverse();
    kept.push(name);

    let function = function.filter(|it| is_plain(it, "_.$<>:*()/-+`#[]{}!?|"));
    let library = path.starts_with("node:")
        || LIBRARY_PATHS.iter().any(|it| path.contains(it))
        || function.is_some_and(|name| LIBRARY_PACKAGES.iter().any(|it| name.starts_with(it)));
    Some(Frame { function: function.map(str::to_owned), file: kept.join("/"), line: Some(line), library })
}
