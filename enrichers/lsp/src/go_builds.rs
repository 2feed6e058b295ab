//! Chooses, for a Go file behind a build constraint, a build that includes it.
//!
//! gopls knows only the files of the build that it was started for, and says nothing of the rest.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::paths;

/// Each system, with an architecture that it runs on.
const SYSTEMS: &[(&str, &str)] = &[
    ("linux", "amd64"),
    ("windows", "amd64"),
    ("darwin", "arm64"),
    ("freebsd", "amd64"),
    ("openbsd", "amd64"),
    ("netbsd", "amd64"),
    ("dragonfly", "amd64"),
    ("solaris", "amd64"),
    ("illumos", "amd64"),
    ("plan9", "amd64"),
    ("android", "arm64"),
    ("ios", "arm64"),
    ("aix", "ppc64"),
    ("js", "wasm"),
    ("wasip1", "wasm"),
];
const LINUX_ARCHITECTURES: &[&str] = &[
    "amd64", "arm64", "386", "arm", "ppc64", "ppc64le", "s390x", "riscv64", "loong64", "mips", "mipsle",
    "mips64", "mips64le",
];
/// Every subset of a constraint's own tags is tried, so their number is bounded.
const MAX_TAGS: usize = 8;
const MAX_TOKENS: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Build {
    system: &'static str,
    architecture: &'static str,
    tags: BTreeSet<String>,
}

impl Build {
    fn host() -> Self {
        let system = if std::env::consts::OS == "macos" { "darwin" } else { std::env::consts::OS };
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "x86" => "386",
            other => other,
        };
        Self { system, architecture, tags: BTreeSet::new() }
    }

    /// Adds the variables that select this build.
    pub fn select(&self, env: &mut BTreeMap<String, String>) {
        env.insert("GOOS".to_owned(), self.system.to_owned());
        env.insert("GOARCH".to_owned(), self.architecture.to_owned());
        if !self.tags.is_empty() {
            let flags = env.remove("GOFLAGS").or_else(|| std::env::var("GOFLAGS").ok()).unwrap_or_default();
            let tags = Vec::from_iter(self.tags.iter().map(String::as_str)).join(",");
            env.insert("GOFLAGS".to_owned(), format!("{flags} -tags={tags}").trim().to_owned());
        }
    }

    fn has(&self, tag: &str) -> bool {
        match tag {
            "unix" => !matches!(self.system, "windows" | "plan9" | "js" | "wasip1"),
            "gc" | "cgo" => true,
            _ => {
                tag.starts_with("go1.")
                    || tag == self.system
                    || tag == self.architecture
                    || self.tags.contains(tag)
            }
        }
    }
}

impl std::fmt::Display for Build {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.system, self.architecture)?;
        self.tags.iter().try_for_each(|tag| write!(formatter, ",{tag}"))
    }
}

fn is_system(word: &str) -> bool {
    SYSTEMS.iter().any(|(system, _)| *system == word)
}

fn is_architecture(word: &str) -> bool {
    word == "wasm" || LINUX_ARCHITECTURES.contains(&word)
}

/// The build for a file that the machine's default one leaves out.
pub(crate) fn other_build(path: &str, text: &str) -> Option<Build> {
    let tokens = constraint(path, text);
    // gopls reads a program marked `ignore` by itself, in any build.
    if tokens.len() > MAX_TOKENS || tokens.contains(&"ignore") {
        return None;
    }
    let host = Build::host();
    let is_own = |token: &&str| {
        token.starts_with(char::is_alphanumeric)
            && !host.has(token)
            && !is_system(token)
            && !is_architecture(token)
            && !matches!(*token, "unix" | "gccgo")
    };
    let own_tags: BTreeSet<&str> = tokens.iter().copied().filter(is_own).take(MAX_TAGS).collect();
    let mut subsets: Vec<u32> = (0..1 << own_tags.len()).collect();
    subsets.sort_by_key(|subset| subset.count_ones());

    let platforms = std::iter::once((host.system, host.architecture))
        .chain(SYSTEMS.iter().copied())
        .chain(LINUX_ARCHITECTURES.iter().map(|&architecture| ("linux", architecture)));
    let mut builds = platforms.flat_map(|(system, architecture)| {
        let own_tags = &own_tags;
        subsets.iter().map(move |subset| {
            let tags = own_tags.iter().enumerate().filter(|(place, _)| subset >> place & 1 == 1);
            Build { system, architecture, tags: tags.map(|(_, &tag)| tag.to_owned()).collect() }
        })
    });
    builds.find(|build| tokens.is_empty() || any_of(&mut &tokens[..], build)).filter(|build| *build != host)
}

/// The file's `//go:build` line and the endings of its name, as the tokens of one expression.
fn constraint<'a>(path: &'a str, text: &'a str) -> Vec<&'a str> {
    let mut tokens = Vec::new();
    let mut header = text.lines().take_while(|line| !line.starts_with("package "));
    if let Some(mut rest) = header.find_map(|line| line.strip_prefix("//go:build ")).map(str::trim) {
        tokens.push("(");
        while let Some(first) = rest.chars().next() {
            let word =
                rest.find(|it: char| !it.is_alphanumeric() && it != '_' && it != '.').unwrap_or(rest.len());
            let symbol = if rest.starts_with("&&") || rest.starts_with("||") { 2 } else { first.len_utf8() };
            let (token, after) = rest.split_at(if word > 0 { word } else { symbol });
            tokens.push(token);
            rest = after.trim_start();
        }
        tokens.push(")");
    }

    let stem = paths::stem(path);
    let endings: Vec<_> = stem.strip_suffix("_test").unwrap_or(stem).split('_').skip(1).collect();
    let required = match endings[..] {
        [.., system, architecture] if is_system(system) && is_architecture(architecture) => {
            vec![system, architecture]
        }
        [.., last] if is_system(last) || is_architecture(last) => vec![last],
        _ => Vec::new(),
    };
    for tag in required {
        tokens.extend((!tokens.is_empty()).then_some("&&").into_iter().chain([tag]));
    }
    tokens
}

fn any_of(tokens: &mut &[&str], build: &Build) -> bool {
    let mut holds = all_of(tokens, build);
    while skip(tokens, "||") {
        holds |= all_of(tokens, build);
    }
    holds
}

fn all_of(tokens: &mut &[&str], build: &Build) -> bool {
    let mut holds = term(tokens, build);
    while skip(tokens, "&&") {
        holds &= term(tokens, build);
    }
    holds
}

fn term(tokens: &mut &[&str], build: &Build) -> bool {
    match tokens.split_off_first().copied() {
        Some("!") => !term(tokens, build),
        Some("(") => any_of(tokens, build) & skip(tokens, ")"),
        Some(tag) => build.has(tag),
        None => false,
    }
}

fn skip(tokens: &mut &[&str], token: &str) -> bool {
    tokens.first() == Some(&token) && tokens.split_off_first().is_some()
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_left_out_file_gets_the_plainest_build_that_includes_it() {
        for (path, line, expected) in [
            ("a.go", "", None),
            ("windows.go", "", None),
            ("a_linux.go", "//go:build unix && go1.21 && !slow", None),
            ("gen.go", "//go:build ignore", None),
            ("a.go", "//go:build a && !a", None),
            ("a.go", "//go:build (((é &", None),
            ("a_windows_test.go", "", Some("windows/amd64")),
            ("a_linux_arm.go", "", Some("linux/arm")),
            ("a.go", "//go:build !unix", Some("windows/amd64")),
            ("a.go", "//go:build (e2e || slow) && !race", Some("linux/amd64,e2e")),
            ("a_darwin.go", "// Licence\n\n//go:build e2e&&db", Some("darwin/arm64,db,e2e")),
        ] {
            let build = other_build(path, &format!("{line}\n\npackage a\n//go:build late\n"));
            assert_eq!(build.map(|it| it.to_string()).as_deref(), expected, "{path}: {line}");
        }
    }
}
