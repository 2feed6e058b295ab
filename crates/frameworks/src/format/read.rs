//! Reads a model file, and describes the same format as a JSON Schema.
//!
//! A rule's table holds the keys of two types, a [`Selector`] and an [`Action`]. They are parted here and
//! not by serde's `flatten`, which loses an error's line and lets a misspelt key pass.

use std::fmt;

use blastline_model::rules::Catalog;
use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::{SmolStr, format_smolstr};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, ValueDeserializer};

use super::{Action, Model, Name, Rule, Selector, TextFunction};

const SELECTOR_KEYS: [&str; 7] =
    ["call", "annotation", "object", "variable", "subtype_of", "on", "top_level"];

#[derive(Debug)]
pub struct BadModel {
    pub file: String,
    pub line: u32,
    pub cause: String,
}

impl fmt::Display for BadModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.file, self.line, self.cause)
    }
}

struct Reader<'t> {
    file: &'t str,
    /// The offset of each line's end.
    line_ends: Vec<usize>,
}

impl Model {
    /// With a catalog, the model's languages must be in it.
    pub fn read(file: &str, text: &str, catalog: Option<&Catalog>) -> Result<Self, BadModel> {
        let reader = Reader { file, line_ends: text.match_indices('\n').map(|(end, _)| end).collect() };
        let document = DeTable::parse(text).map_err(|error| reader.toml_error(&error))?;
        let (mut settings, mut rules, mut outline) = (DeTable::new(), Vec::new(), Vec::new());
        for (key, value) in document.into_inner() {
            let tables = value.get_ref().as_array().filter(|it| it.iter().any(|it| it.get_ref().is_table()));
            if let Some(tables) = tables {
                for table in tables.iter() {
                    outline.push((reader.line(table.span().start), key.get_ref().to_string()));
                    rules.push(reader.rule(&key, table)?);
                }
            } else if SELECTOR_KEYS.iter().any(|&it| value.get_ref().get(it).is_some()) {
                let cause = format!("a rule starts with `[[{key}]]`, in two pairs of brackets");
                return Err(reader.error(reader.line(key.span().start), cause));
            } else {
                outline.push((reader.line(key.span().start), key.get_ref().to_string()));
                settings.insert(key, value);
            }
        }
        rules.sort_by_key(|rule| rule.line);
        outline.sort();
        let mut model = Self { rules, outline, file: file.to_owned(), ..reader.table(0..0, settings)? };
        model.rules.iter_mut().for_each(|rule| rule.label = format_smolstr!("{}: {}", model.name, rule.kind));
        model.check(catalog).map_err(|(line, cause)| reader.error(line, cause))?;
        Ok(model)
    }

    /// Refuses what could never match.
    fn check(&self, catalog: Option<&Catalog>) -> Result<(), (u32, String)> {
        if self.name.trim().is_empty() {
            return Err((self.line_of("name"), "the name is empty".to_owned()));
        }
        let known: Vec<_> = catalog.iter().flat_map(|it| &it.languages).map(|it| it.name).collect();
        let is_unknown =
            |name: &&String| catalog.is_some() && !known.iter().any(|it| it.eq_ignore_ascii_case(name));
        if let Some(name) = self.languages.iter().find(is_unknown) {
            let cause = format!("unknown language `{name}`, expected one of {}", known.join(", "));
            return Err((self.line_of("languages"), cause));
        }
        self.check_declarations(catalog)?;
        for Rule { line, selector, .. } in &self.rules {
            let (is_narrowed, has_packages) =
                (selector.top_level || !selector.on.is_empty(), self.globals || !self.packages.is_empty());
            let names = if selector.subtype_of.is_empty() { selector.names() } else { &selector.subtype_of };
            let cause = match names.iter().find(|name| name.qualifier.is_empty()) {
                Some(bare) if !has_packages => {
                    format!("`{}` is a bare name: qualify it, or give the model `packages`", bare.last)
                }
                None if is_narrowed => "`on` and `top_level` narrow only bare names".to_owned(),
                _ => continue,
            };
            return Err((*line, cause));
        }
        Ok(())
    }

    fn check_declarations(&self, catalog: Option<&Catalog>) -> Result<(), (u32, String)> {
        let (line, mut problems) = (self.line_of("declarations"), Vec::new());
        if self.declarations.is_empty() {
            return Ok(());
        } else if self.packages.is_empty() {
            return Err((line, "`declarations` need the `packages` that they come from".to_owned()));
        }
        if let Some(dialect) = catalog.and_then(|it| it.named(&self.languages.first()?.to_ascii_lowercase()))
        {
            (dialect.lower)(&self.declarations, &mut problems);
        }
        let problem =
            problems.first().map(|it| (line + it.line, format!("in the declarations: {}", it.reason)));
        problem.map_or(Ok(()), Err)
    }
}

impl Selector {
    /// The names that it selects by.
    pub fn names(&self) -> &[Name] {
        let given = [&self.call, &self.annotation, &self.object, &self.variable]
            .into_iter()
            .find(|it| !it.is_empty());
        given.unwrap_or(&self.subtype_of)
    }
}

impl Reader<'_> {
    fn rule(&self, kind: &Spanned<DeString<'_>>, table: &Spanned<DeValue<'_>>) -> Result<Rule, BadModel> {
        let (span, line) = (table.span(), self.line(table.span().start));
        let keys = table.get_ref().as_table().cloned().unwrap_or_default();
        let (selector, action): (DeTable<'_>, DeTable<'_>) =
            keys.into_iter().partition(|(key, _)| SELECTOR_KEYS.contains(&key.get_ref().as_ref()));
        let action = (kind.clone(), Spanned::new(span.clone(), DeValue::Table(action)));
        let action = Spanned::new(span.clone(), DeValue::Table(DeTable::from_iter([action])));
        let known = Action::kinds().find(|it| *it == kind.get_ref());
        let Some((kind, action)) = known.zip(Action::read(kind.get_ref(), action.into())) else {
            let kinds = Vec::from_iter(Action::kinds()).join(", ");
            return Err(self.error(line, format!("unknown rule `{kind}`, expected one of {kinds}")));
        };
        let action = action.map_err(|error| self.toml_error(&error))?;

        let allowed = action.selector_keys();
        let given = |keys: &[&str]| keys.iter().filter(|&&key| selector.contains_key(key)).count();
        let chosen = SELECTOR_KEYS[..5].iter().find(|&&key| selector.contains_key(key));
        if !chosen.is_some_and(|key| allowed.contains(key)) || given(&SELECTOR_KEYS[..4]) > 1 {
            return Err(
                self.error(line, format!("`[[{kind}]]` takes one selector: `{}`", allowed.join("` or `")))
            );
        }
        if given(&["subtype_of"]) == 1 && given(&["annotation", "object", "variable", "on", "top_level"]) > 0
        {
            return Err(self.error(line, "`subtype_of` goes only with `call`".to_owned()));
        }
        Ok(Rule { line, kind, label: SmolStr::default(), selector: self.table(span, selector)?, action })
    }

    fn table<'i, T: Deserialize<'i>>(
        &self,
        span: std::ops::Range<usize>,
        table: DeTable<'i>,
    ) -> Result<T, BadModel> {
        T::deserialize(ValueDeserializer::from(Spanned::new(span, DeValue::Table(table))))
            .map_err(|error| self.toml_error(&error))
    }

    fn line(&self, offset: usize) -> u32 {
        1 + self.line_ends.partition_point(|&end| end < offset) as u32
    }

    fn error(&self, line: u32, cause: String) -> BadModel {
        BadModel { file: self.file.to_owned(), line, cause }
    }

    fn toml_error(&self, error: &toml::de::Error) -> BadModel {
        let line = self.line(error.span().map_or(0, |span| span.start));
        self.error(line, error.message().trim().replace('\n', "; "))
    }
}

/// The JSON Schema of a model file.
pub fn schema() -> Value {
    // TOML has no null: a key is there or not.
    let no_null = |schema: &mut schemars::Schema| {
        if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
            choices.retain(|it| it["type"] != "null");
        }
    };
    let settings = schemars::generate::SchemaSettings::draft07();
    let mut generator =
        settings.with_transform(schemars::transform::RecursiveTransform(no_null)).into_generator();
    let families = Action::define(&mut generator);
    let _ = (generator.subschema_for::<Selector>(), generator.subschema_for::<TextFunction>());
    let mut schema = generator.into_root_schema_for::<Model>().to_value();
    let take = |schema: &mut Value, name: &str| {
        schema["definitions"].as_object_mut().and_then(|all| all.remove(name)).unwrap_or_default()
    };
    let (selector, functions) = (take(&mut schema, "Selector"), take(&mut schema, "TextFunction"));
    let families: Vec<_> = families.iter().map(|name| take(&mut schema, name)).collect();
    for (key, value) in selector["properties"].as_object().into_iter().flatten() {
        schema["definitions"][key] = value.clone();
    }
    for action in families.iter().filter_map(|it| it["oneOf"].as_array()).flatten() {
        for (kind, mut rule) in action["properties"].as_object().cloned().into_iter().flatten() {
            // A rule with a type of its own is written out, since keys beside a `$ref` do not count.
            if let Some(name) = rule["$ref"].as_str().and_then(|it| it.strip_prefix("#/definitions/")) {
                rule = take(&mut schema, name);
            }
            for key in SELECTOR_KEYS {
                rule["properties"][key] = json!({ "$ref": format!("#/definitions/{key}") });
            }
            schema["properties"][kind] =
                json!({ "description": action["description"], "type": "array", "items": rule });
        }
    }
    let text = &mut schema["properties"]["text"];
    text["additionalProperties"] = false.into();
    for function in functions["oneOf"].as_array().into_iter().flatten() {
        text["properties"][function["const"].as_str().unwrap_or_default()] =
            json!({ "description": function["description"], "type": "array", "items": { "type": "string" } });
    }
    schema.sort_all_objects();
    schema
}
