//! Build constraints: which tags a file needs, to be built at all.
//!
//! ```text
//! //go:build integration && !short      needs `integration`
//! //go:build linux || e2e               needs none
//! ```

use std::iter::Peekable;

use blastline_model::rules::Words;

/// What the toolchain sets on the machines where tests usually run, and what it sets elsewhere.
const USUAL: Words = Words("linux unix amd64 cgo gc go1.*");
const OTHER_PLATFORMS: Words = Words(
    "aix android darwin dragonfly freebsd hurd illumos ios js netbsd openbsd plan9 solaris wasip1 windows zos \
     386 arm arm64 loong64 mips mipsle mips64 mips64le ppc64 ppc64le riscv64 s390x wasm",
);
/// Tags that only the toolchain, or nobody, should set.
const RESERVED: Words = Words("gccgo race msan asan goexperiment.* boringcrypto ignore");
/// Every set of a constraint's tags is tried, and its brackets are read by recursion.
const MAX_TAGS: usize = 10;
const MAX_TOKENS: usize = 200;

/// The fewest tags with which a file is built. `None` if no tags will do on the usual platform.
pub(super) fn tags(source: &str) -> Option<Vec<String>> {
    let Some(line) = constraint(source) else { return Some(Vec::new()) };
    let spaced =
        ["(", ")", "!", "&&", "||"].iter().fold(line, |it, sign| it.replace(sign, &format!(" {sign} ")));
    let tokens: Vec<_> = spaced.split_whitespace().take(MAX_TOKENS).collect();
    let is_free = |it: &&str| {
        it.starts_with(char::is_alphanumeric)
            && ![USUAL, OTHER_PLATFORMS, RESERVED].iter().any(|set| set.has(it))
    };
    let mut free: Vec<_> = tokens.iter().copied().filter(is_free).collect();
    free.sort_unstable();
    free.dedup();
    free.truncate(MAX_TAGS);
    let sets = (0..1u32 << free.len()).map(|bits| {
        free.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|(_, &tag)| tag).collect::<Vec<_>>()
    });
    let fewest = sets.filter(|set| any(&mut tokens.iter().copied().peekable(), set)).min_by_key(Vec::len)?;
    Some(fewest.into_iter().map(str::to_owned).collect())
}

/// Whether a test file's name is for another system or processor, as `open_windows_test.go` is.
pub(super) fn is_named_for_elsewhere(name: &str) -> bool {
    let Some(stem) = name.strip_suffix("_test.go") else { return false };
    let mut words = stem.split('_').skip(1).collect::<Vec<_>>().into_iter().rev();
    let last = words.next().unwrap_or_default();
    OTHER_PLATFORMS.has(last) || last == "amd64" && words.next().is_some_and(|it| OTHER_PLATFORMS.has(it))
}

/// In the older form each line must hold, a space means "or" and a comma "and".
fn constraint(source: &str) -> Option<String> {
    let header = || source.lines().map(str::trim).take_while(|line| !line.starts_with("package "));
    let older = header().filter_map(|line| line.strip_prefix("// +build ")).map(|line| {
        format!("({})", line.split_whitespace().collect::<Vec<_>>().join(" || ").replace(',', " && "))
    });
    let newer = header().find_map(|line| line.strip_prefix("//go:build "));
    newer.map(str::to_owned).or_else(|| older.reduce(|all, next| format!("{all} && {next}")))
}

/// Reads `a && b || c`, up to a closing bracket.
fn any<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, set: &[&str]) -> bool {
    let (mut earlier, mut all) = (false, one(tokens, set));
    while let Some(sign) = tokens.next_if(|it| *it != ")") {
        let next = one(tokens, set);
        (earlier, all) = if sign == "&&" { (earlier, all && next) } else { (earlier || all, next) };
    }
    tokens.next();
    earlier || all
}

fn one<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, set: &[&str]) -> bool {
    match tokens.next() {
        Some("!") => !one(tokens, set),
        Some("(") => any(tokens, set),
        Some(tag) => USUAL.has(tag) || set.contains(&tag),
        None => false,
    }
}
