//! Which reader a file's name calls for.

use blastline_lang::Language;
use blastline_languages::{self as languages, LANGUAGES};
use blastline_model::template::is_template;
use blastline_model::testing::Testing;
use blastline_model::{FileFacts, paths};

use super::{infra, manifests, sql, templates};

/// A file can be both code and a manifest, as `setup.py` is.
#[derive(Clone, Copy)]
pub(super) struct Readers {
    format: Option<Format>,
    pub language: Option<&'static Language>,
}

impl Readers {
    pub fn of(path: &str) -> Self {
        Self { format: Format::of(path), language: languages::of_path(path) }
    }

    /// Every language and format that an extension can be mapped to.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let languages = LANGUAGES.iter().map(|&it| (it.name, Self { format: None, language: Some(it) }));
        let formats = [CSS, DOCKERFILE, DOTENV, JSON, SQL, TEMPLATE, TERRAFORM, YAML];
        languages.chain(formats.map(|it| (it.name(), Self { format: Some(it), language: None })))
    }

    pub fn any(self) -> bool {
        self.format.is_some() || self.language.is_some()
    }

    pub fn is_manifest(self) -> bool {
        matches!(self.format, Some(Format::Manifest(..)))
    }

    pub fn may_be_data(self) -> bool {
        self.language.is_none()
            && !self.is_manifest()
            && self.format.is_none_or(|it| ![DOCKERFILE.name(), TEMPLATE.name()].contains(&it.name()))
    }

    pub fn is_test(self, path: &str) -> bool {
        self.language.is_some_and(|language| (language.is_test)(path))
    }

    pub fn may_be_minified(self) -> bool {
        self.language.is_some_and(|it| it.name == "javascript")
            || self.format.is_some_and(|it| it.name() == "css")
    }

    pub fn read(self, text: &str, facts: &mut FileFacts) {
        if let Some(format) = self.format {
            format.read(text, facts);
        }
        if let Some(language) = self.language {
            facts.language = language.name.into();
            facts.code = language.lower(&facts.path, text, &mut facts.problems);
            sql::read_strings(facts);
        }
        testings().for_each(|it| (it.read_setup)(&facts.path, text, &mut facts.setup));
    }
}

fn testings() -> impl Iterator<Item = &'static Testing> {
    LANGUAGES.iter().filter_map(|it| it.rules.testing)
}

#[derive(Clone, Copy)]
enum Format {
    Manifest(&'static str, manifests::Reader),
    Declarations(&'static str, fn(&str, &mut FileFacts)),
}

const CONF: Format = Format::Declarations("conf", infra::proxies::nginx::read);
const CSS: Format = Format::Declarations("css", infra::css::read);
const DOCKERFILE: Format = Format::Declarations("dockerfile", infra::dockerfile::read);
const DOTENV: Format = Format::Declarations("dotenv", infra::dotenv::read);
const GRAPHQL: Format = Format::Declarations("graphql", infra::graphql::read);
const JSON: Format = Format::Declarations("json", infra::read_document);
const PRISMA: Format = Format::Declarations("prisma", sql::prisma::read);
const PROPERTIES: Format = Format::Declarations("properties", infra::settings_files::read_properties);
/// It declares nothing, and only has a setup.
const RUNNER: Format = Format::Declarations("runner", |_, _| {});
const SQL: Format = Format::Declarations("sql", sql::read);
const TEMPLATE: Format = Format::Declarations("template", templates::read);
const TERRAFORM: Format = Format::Declarations("terraform", infra::terraform::read);
const XML: Format = Format::Declarations("xml", sql::read_xml);
const YAML: Format = Format::Declarations("yaml", infra::read_document);

impl Format {
    fn of(path: &str) -> Option<Self> {
        if let Some((language, reader)) = manifests::reader(path) {
            return Some(Self::Manifest(language, reader));
        }
        let name = paths::file_name(path).to_ascii_lowercase();
        Some(match paths::extension(&name) {
            _ if is_dockerfile(path, &name) => DOCKERFILE,
            _ if is_conf(&name) => CONF,
            "yaml" | "yml" | "template" if !name.starts_with(".env") => YAML,
            "json" => JSON,
            "properties" if infra::settings_files::holds_settings(path) => PROPERTIES,
            "tf" | "tofu" | "tfvars" => TERRAFORM,
            "sql" | "ddl" | "pgsql" | "psql" => SQL,
            "prisma" => PRISMA,
            "xml" if sql::may_be_xml_at(path) => XML,
            "css" => CSS,
            "graphql" | "graphqls" | "gql" => GRAPHQL,
            extension
                if extension == "env"
                    || (name.starts_with(".env.") && languages::of_path(path).is_none()) =>
            {
                DOTENV
            }
            _ if testings().any(|it| it.runner_files.has(&name)) => RUNNER,
            _ if is_template(path) => TEMPLATE,
            _ => return None,
        })
    }

    fn name(self) -> &'static str {
        let (Self::Manifest(name, _) | Self::Declarations(name, _)) = self;
        name
    }

    fn read(self, text: &str, facts: &mut FileFacts) {
        match self {
            Self::Manifest(language, read) => {
                facts.language = language.into();
                facts.manifest = Some(read(&facts.path, text, &mut facts.problems));
            }
            Self::Declarations(language, read) => {
                facts.language = language.into();
                read(text, facts);
            }
        }
    }
}

/// `site.conf`, and the templates that it may be made from.
fn is_conf(name: &str) -> bool {
    let templates = [".template", ".tmpl", ".tpl", ".j2"];
    let name = templates.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    matches!(paths::extension(name), "conf" | "nginx")
}

/// `Dockerfile`, `Dockerfile.dev` and `api.Dockerfile`, but not `dockerfile.go`.
fn is_dockerfile(path: &str, name: &str) -> bool {
    ["dockerfile", "containerfile"].iter().any(|word| {
        let is_variant =
            name.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']));
        let is_other =
            matches!(paths::extension(name), "dockerignore" | "md" | "txt" | "json" | "yaml" | "yml");
        paths::extension(name) == *word || (is_variant && !is_other && languages::of_path(path).is_none())
    })
}
