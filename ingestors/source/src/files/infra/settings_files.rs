//! The files from which a program takes its settings: `application.yml`, `appsettings.json` and the like.
//!
//! ```text
//! ferry:                the section `ferry`
//!   base-fare: 450      the key `ferry.base-fare`
//!   stops: [a, b]       the key `ferry.stops`: a list is one key
//! ```
//!
//! Invariant: of a value, only what [`secrets::kept_value`] allows is kept. A file that cannot be read in
//! full declares nothing, and so stays data that the graph does not cover.

use std::sync::LazyLock;

use blastline_model::declared::{Declarations, Resource, Setting, SettingKind};
use blastline_model::rules::Words;
use blastline_model::{FileFacts, NodeKind, paths, secrets, settings};
use regex::Regex;

use super::{properties, proxies};
use crate::files::document::{self, Data, Value};

/// A file that is larger, or has more keys, holds data.
const MAX_BYTES: usize = 512 << 10;
const MAX_KEYS: usize = 5000;
/// A profile may follow one of these in a file's name.
const NAMES: Words = Words("application appsettings bootstrap config microprofile ocelot settings");
const FOLDERS: Words = Words("conf config config-repo configs configuration configurations");
/// In a folder of settings, a file of one of these names is for that profile.
const PROFILES: Words = Words("dev development docker local prod production qa stage staging test");

pub(in crate::files) fn holds_settings(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let (folder, name) = (paths::file_name(paths::folder(&path)), paths::file_name(&path));
    let is_served = folder == "shared" && path.contains("resources/");
    !path.split('/').any(|part| part.starts_with('.'))
        && !name.contains("schema")
        && (name.split(['.', '-', '_']).next().is_some_and(|it| NAMES.has(it))
            || FOLDERS.has(folder)
            || is_served)
}

/// Its keys may look like those of any other kind of document.
pub(super) fn is_surely_settings(path: &str) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase();
    name.starts_with("appsettings") || name.starts_with("application") && path.contains("resources/")
}

fn profile_of(path: &str) -> Option<String> {
    let stem = paths::stem(path).to_ascii_lowercase();
    match stem.split_once(['.', '-', '_']) {
        Some((name, profile)) if NAMES.has(name) && profile != "config" => Some(profile.to_owned()),
        _ => PROFILES.has(&stem).then_some(stem),
    }
}

pub(super) fn read_document(text: &str, facts: &mut FileFacts) {
    /// A build replaces `@project.version@`, which is not YAML until then.
    static FILTERED: LazyLock<Regex> = pattern!(r"@([\w.-]+)@");

    if !holds_settings(&facts.path) || text.len() > MAX_BYTES {
        return;
    }
    let mut problems = Vec::new();
    let documents = match facts.language.as_str() {
        "json" => vec![document::json(text, &mut problems)],
        _ => document::yaml(&FILTERED.replace_all(text, "$$$1"), &mut problems),
    };
    if problems.is_empty() {
        declare(facts, &documents);
    }
}

pub(in crate::files) fn read_properties(text: &str, facts: &mut FileFacts) {
    if text.len() > MAX_BYTES {
        return;
    }
    let documents = properties::parse(text);
    let values = documents.iter().map(|properties| {
        let entries = properties.iter().map(|it| {
            let (first_line, last_line) = (it.extent.first_line, it.extent.last_line);
            (it.key.clone(), Value { first_line, last_line, data: Data::Text(it.value.clone()) })
        });
        Value { data: Data::Map(entries.collect()), ..Value::default() }
    });
    declare(facts, &values.collect::<Vec<_>>());
}

/// A key or a section, under its full name.
pub(super) struct Key<'a> {
    pub name: String,
    pub value: &'a Value,
    pub is_section: bool,
}

/// In the file's order, each section before its keys.
pub(super) fn keys_of(root: &Value) -> Vec<Key<'_>> {
    fn add<'a>(section: &str, map: &'a Value, keys: &mut Vec<Key<'a>>) {
        for (own, value) in map.entries().filter(|(own, _)| !own.is_empty() && !secrets::is_secret_name(own))
        {
            let name = format!("{section}{own}");
            if keys.len() > MAX_KEYS || name.len() > crate::files::MAX_NAME_BYTES {
                continue;
            }
            let is_section = value.entries().any(|(own, _)| !secrets::is_secret_name(own));
            keys.push(Key { name: name.clone(), value, is_section });
            if is_section {
                add(&format!("{name}."), value, keys);
            }
        }
    }
    let mut keys = Vec::new();
    add("", root, &mut keys);
    keys
}

fn declare(facts: &mut FileFacts, documents: &[Value]) {
    let keys: Vec<_> = documents.iter().map(keys_of).collect();
    if keys.iter().map(Vec::len).sum::<usize>() > MAX_KEYS {
        return;
    }
    for (document, mut keys) in documents.iter().zip(keys) {
        // A gateway's rule stands for the keys that it is written in.
        let mut rules = Declarations::default();
        if keys.iter().any(|key| key.name.to_ascii_lowercase().contains("routes")) {
            proxies::gateways::read(document, &mut rules);
        }
        keys.retain(|key| !rules.resources.iter().any(|rule| is_part(key, rule)));
        let names_profile = |key: &&Key<'_>| {
            key.name.ends_with(".activate.on-profile")
                || key.name.ends_with(".profiles") && key.name.matches('.').count() == 1
        };
        let named = keys.iter().filter(names_profile).find_map(|key| key.value.texts().next());
        let profile = named.filter(|it| !secrets::is_secret_name(it)).map(str::to_owned);
        let profile = profile.or_else(|| profile_of(&facts.path));
        for key in &keys {
            // `%dev.stock.url` is `stock.url` in the profile `dev`.
            let own = key.name.strip_prefix('%').map(|it| it.split_once('.').unwrap_or((it, it)));
            let (profile, name) = own.map_or((profile.as_deref(), &*key.name), |it| (Some(it.0), it.1));
            add(&mut facts.declarations, name, profile, key);
        }
        facts.declarations.resources.extend(rules.resources);
    }
}

fn is_part(key: &Key<'_>, rule: &Resource) -> bool {
    let is_inside = rule.extent.holds(key.value.first_line) && rule.extent.holds(key.value.last_line);
    is_inside && key.name.to_ascii_lowercase().contains("routes")
}

fn add(out: &mut Declarations, name: &str, profile: Option<&str>, key: &Key<'_>) {
    let texts = key.value.descendants().filter_map(|(_, it)| it.text());
    let uses = texts.take_while(|_| !key.is_section).flat_map(settings::placeholders);
    let uses = uses.filter(|(name, _)| !secrets::is_secret_name(name));
    let value = key.value.text().and_then(|value| secrets::kept_value(name, value));
    // The name under which it registers with service discovery.
    let is_own_name = name.ends_with(".application.name") && name.matches('.').count() == 2;
    out.add(Resource {
        qualifier: profile.map(str::to_owned),
        hosts: value
            .iter()
            .filter(|it| is_own_name && !it.contains('$'))
            .map(|it| it.to_lowercase())
            .collect(),
        setting: Some(Setting {
            value,
            kind: if key.is_section { SettingKind::Section } else { SettingKind::Key },
            uses: uses.map(|(name, is_required)| (name.to_owned(), is_required)).collect(),
            ..Setting::default()
        }),
        ..Resource::new(NodeKind::ConfigKey, name, key.value.extent())
    });
}
