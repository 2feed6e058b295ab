//! Language servers as rows of configuration.
//!
//! Invariant: rows come from this crate and from the user's own file, never from a repository, since
//! a row names a program to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use blastline_model::paths;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    #[serde(skip)]
    pub name: String,
    /// The program and its arguments. It must speak LSP on its standard streams.
    pub command: Vec<String>,
    /// What to tell a user who lacks the program.
    #[serde(default, skip_serializing)]
    pub install: Option<String>,
    /// LSP's language id for each file extension.
    pub languages: BTreeMap<String, String>,
    /// Files that mark a folder to run the server in, even above a nearer project file.
    #[serde(default)]
    pub workspace_files: Vec<String>,
    /// Files that mark a folder to run the server in. With none above a file, that is the repository's root.
    #[serde(default)]
    pub project_files: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub initialization_options: Option<Value>,
    /// What `workspace/configuration` is answered from.
    #[serde(default)]
    pub settings: Map<String, Value>,
    /// Whether to wait for `experimental/serverStatus` to say that loading is over.
    #[serde(default)]
    pub reports_status: bool,
    /// Whether one confirmation may stand for a name's repeats. Wrong for a language that narrows types.
    #[serde(default)]
    pub ask_repeats_once: bool,
    #[serde(default = "enabled_by_default")]
    pub enabled: bool,
}

const fn enabled_by_default() -> bool {
    true
}

impl Server {
    pub(crate) fn language_of(&self, path: &str) -> Option<&str> {
        self.languages.get(&paths::extension(path).to_ascii_lowercase()).map(String::as_str)
    }

    /// A digest of all that can change the server's answers.
    pub(crate) fn setup(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(self).unwrap_or_default())
    }

    /// Where the program is. Relative entries of `PATH` are passed over: they would find whatever the
    /// repository at hand has put under that name.
    pub(crate) fn program(&self) -> Option<PathBuf> {
        let program = Path::new(self.command.first()?);
        if program.is_absolute() {
            return program.is_file().then(|| program.to_owned());
        }
        let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
        let path = std::env::var_os("PATH")?;
        let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        folders
            .flat_map(|folder| {
                endings.iter().map(move |ending| folder.join(format!("{}{ending}", program.display())))
            })
            .find(|candidate| candidate.is_file())
    }
}

/// The user's rows, then the built-in ones. A row with a built-in name changes only the keys that it gives.
pub fn servers(user_rows: &str) -> Result<Vec<Server>, String> {
    let parse = |text: &str| {
        toml::from_str::<Map<String, Value>>(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            format!("line {}: {}", 1 + before.filter(|&byte| byte == b'\n').count(), error.message().trim())
        })
    };
    let mut rows = parse(include_str!("servers.toml"))?;
    let built_in: Vec<String> = rows.keys().cloned().collect();
    merge(&mut rows, parse(user_rows.trim_start_matches('\u{feff}'))?);

    let mut servers =
        rows.into_iter().map(|(name, row)| read_row(name, row)).collect::<Result<Vec<_>, _>>()?;
    servers.sort_by_key(|server| (built_in.contains(&server.name), server.name.clone()));
    Ok(servers)
}

fn read_row(name: String, row: Value) -> Result<Server, String> {
    let mut server: Server = serde_json::from_value(row).map_err(|error| format!("[{name}]: {error}"))?;
    match server.command.first().map(Path::new) {
        None => return Err(format!("[{name}]: `command` is empty")),
        Some(program) if program.is_relative() && program.components().count() != 1 => {
            return Err(format!("[{name}]: `command` must start with a bare name or an absolute path"));
        }
        Some(_) => {}
    }
    let plain =
        |(extension, id): (String, String)| (extension.trim_start_matches('.').to_ascii_lowercase(), id);
    server.languages = server.languages.into_iter().map(plain).collect();
    Ok(Server { name, ..server })
}

fn merge(base: &mut Map<String, Value>, over: Map<String, Value>) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge(base, over),
            (_, value) => _ = base.insert(key, value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_row_changes_only_its_keys_and_new_rows_come_first() {
        let rows = "\u{feff}[gopls.settings.gopls]\r\nbuildFlags = ['-tags=e2e']\r\n\
                    [zuban]\ncommand = ['zuban', 'server']\nlanguages = { '.PY' = 'python' }";
        let all = servers(rows).unwrap();
        assert_eq!((all[0].name.as_str(), all[0].language_of("a/b.py")), ("zuban", Some("python")));
        let gopls = all.iter().find(|server| server.name == "gopls").unwrap();
        assert_eq!(gopls.command, ["gopls"]);
        assert_eq!(gopls.settings["gopls"]["buildFlags"][0], "-tags=e2e");
        assert_eq!(gopls.settings["gopls"]["staticcheck"], false);
        assert_ne!(gopls.setup(), servers("").unwrap()[0].setup());
    }

    #[test]
    fn a_bad_row_is_named() {
        let error = |rows| servers(rows).unwrap_err();
        assert!(error("[gopls]\ncomand = ['x']").starts_with("[gopls]: unknown field `comand`"));
        assert_eq!(error("[mine]\ncommand = ['x']"), "[mine]: missing field `languages`");
        assert_eq!(error("[gopls]\ncommand = []"), "[gopls]: `command` is empty");
        assert!(error("[gopls]\ncommand = ['bin/gopls']").contains("a bare name or an absolute path"));
        assert!(error("\n[gopls").starts_with("line 2: "));
    }
}
