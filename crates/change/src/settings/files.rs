//! Which files may hold a running program's settings, going by their paths.

use blastline_model::paths;

#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "cfg", "cnf", "conf", "config", "edn", "env", "hcl", "hjson", "hocon", "ini", "json", "json5", "jsonc", "plist",
    "properties", "ron", "service", "settings", "toml", "xml", "yaml", "yml",
];
/// These follow the real extension, as in `nginx.conf.template`.
const TEMPLATES: &[&str] = &["dist", "erb", "in", "j2", "jinja", "template", "tmpl", "tpl"];
const NAMES: &str = include_str!("settings_names.txt");
/// In a file's name or a folder's, these say that it holds settings.
const WORDS: &[&str] =
    &["application", "appsettings", "conf", "config", "configs", "configuration", "env", "etc", "settings"];

/// The first words of the files that only editors, linters, test runners and CI read.
#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "appveyor", "biome", "buf", "checkstyle", "clippy", "codecov", "crowdin", "cspell", "cypress", "deny", "detekt",
    "jest", "jsconfig", "launchsettings", "lefthook", "lerna", "libman",
    "mkdocs", "mypy", "nodemon", "phpunit", "pmd",
    "pyrightconfig", "pytest", "renovate", "ruff", "rustfmt", "sonar", "spotbugs", "stylecop", "tox", "tsconfig",
    "tslint", "typedoc",
];
#[rustfmt::skip]
const OTHER_FOLDERS: &[&str] = &[
    "__fixtures__", "__mocks__", "__snapshots__", "__tests__", "cypress", "dashboards", "doc", "docs", "e2e",
    "fixtures", "i18n", "locale", "locales", "scripts", "spec", "test", "testdata", "tests", "translations",
];
/// The first words of the files that only say what is logged.
const LOGGING: &[&str] = &["log4j", "log4j2", "log4net", "logback", "logging", "nlog"];
/// Other hidden files and folders belong to tools.
const DEPLOYED_HIDDEN: &str = include_str!("deployed_hidden.txt");

/// Whether a program may read the file as it runs. Data counts too: only the program knows which is which.
pub(super) fn may_configure(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let is_for_tools =
        |part: &str| part.starts_with('.') && !DEPLOYED_HIDDEN.lines().any(|it| part.starts_with(it));
    let name = paths::file_name(&path).trim_start_matches('.');
    if path.split('/').any(is_for_tools)
        || paths::folder(&path).split('/').any(|folder| OTHER_FOLDERS.contains(&folder))
        || name.split(['.', '-']).next().is_some_and(|word| TOOLS.contains(&word) || LOGGING.contains(&word))
    {
        return false;
    }
    match name.rsplit('.').find(|part| !TEMPLATES.contains(part)) {
        Some(last) if EXTENSIONS.contains(&last) || NAMES.lines().any(|it| it == last) => true,
        // Such as `.env.production`, or `config/routes`.
        _ => name.starts_with("env.") || is_in_settings_folder(&path),
    }
}

/// Whether its path says that it holds settings, as `config/orders.yml` does and `prices.json` does not.
pub(super) fn is_named_as_settings(path: &str) -> bool {
    // At the top of a repository, this folder is its tools'.
    let path = path.strip_prefix(".config/").unwrap_or(path);
    path.to_ascii_lowercase().split(['/', '.', '-', '_']).any(|word| WORDS.contains(&word))
}

fn is_in_settings_folder(path: &str) -> bool {
    paths::folder(path)
        .split('/')
        .any(|folder| matches!(folder, "conf" | "conf.d" | "config" | "configs" | "etc"))
}
