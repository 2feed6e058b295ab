//! Turns the names of types and fields into those of tables and columns.

use blastline_model::names::snake_case;
use blastline_model::paths;

use crate::format::actions::data::Mapping;

/// A name without its schema, and the quotes that keep a keyword from being read as one.
pub(super) fn bare(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name).trim_matches(['"', '`', '[', ']', '\\'])
}

/// Each name that the patterns make of `name`, in lower case. With no pattern, the name itself.
pub(super) fn spelled(patterns: &[String], name: &str, app: &str) -> Vec<String> {
    let snake = snake_case(name);
    let parts = [
        ("{names}", plural(name)),
        ("{snakes}", plural(&snake)),
        ("{name}", name.to_owned()),
        ("{snake}", snake),
    ];
    let fill = |pattern: &String| {
        parts
            .iter()
            .fold(pattern.replace("{app}", app), |text, (hole, part)| text.replace(hole, part))
            .to_lowercase()
    };
    let mut names: Vec<_> = patterns.iter().map(fill).collect();
    names.extend(patterns.is_empty().then(|| name.to_lowercase()));
    names.sort_unstable();
    names.dedup();
    names
}

/// The folder of the application that a file belongs to.
pub(super) fn app<'p>(mapping: &Mapping, path: &'p str) -> &'p str {
    let part = paths::upward(path).find(|it| mapping.app_parts.has(paths::stem(it)));
    paths::file_name(paths::folder(part.unwrap_or(path)))
}

fn plural(name: &str) -> String {
    let name = name.to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|it| name.ends_with(it));
    let irregular = [("person", "people"), ("child", "children")];
    if let Some(plural) =
        irregular.iter().find_map(|(one, many)| Some(format!("{}{many}", name.strip_suffix(one)?)))
    {
        plural
    } else if ends(&["ss", "us", "x", "z", "ch", "sh"]) {
        format!("{name}es")
    } else if let Some(stem) = name.strip_suffix('y').filter(|_| !ends(&["ay", "ey", "oy", "uy"])) {
        format!("{stem}ies")
    } else if ends(&["s"]) {
        name
    } else {
        format!("{name}s")
    }
}

#[cfg(test)]
mod tests {
    use super::spelled;

    #[test]
    fn patterns_spell_words_and_plurals() {
        for (pattern, name, expected) in [
            ("{snake}", "APIKeyID", "api_key_id"),
            ("{snakes}", "PlotCategory", "plot_categories"),
            ("{names}", "Address", "addresses"),
            ("{snakes}", "SalesPerson", "sales_people"),
            ("{app}_{name}", "TokenBucket", "api_tokenbucket"),
        ] {
            assert_eq!(spelled(&[pattern.to_owned()], name, "api"), [expected]);
        }
    }
}
