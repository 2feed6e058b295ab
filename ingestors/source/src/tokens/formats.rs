//! The token rules of each format that has no grammar here.

use blastline_lang::tokens::{Meaning, has_word, is_word_letter};
use blastline_model::{NodeKind, paths};

use super::lexer::Syntax;

const HASHES: Syntax = Syntax { line_comments: &["#"], ..Syntax::PLAIN };
const SLASHES: Syntax = Syntax { line_comments: &["//"], block_comment: Some(("/*", "*/")), ..Syntax::PLAIN };
const SETTINGS: Syntax = Syntax { bare_values: true, spaced_comments: true, has_lines: true, ..HASHES };

/// Dependencies, services and schemas are looked up by name.
static BY_NAME: Meaning = Meaning {
    unordered: &[
        NodeKind::Package,
        NodeKind::Workload,
        NodeKind::Resource,
        NodeKind::Config,
        NodeKind::Schema,
    ],
    ..Meaning::DATA
};

/// Only these ignore case for certain. A table's name may not.
const SQL_KEYWORDS: &str = "action add after all alter and any as asc auto_increment before begin between bigint \
    bigserial blob bool boolean by bytea cascade case cast char character check coalesce column commit concurrently \
    conflict constraint count create cross current_timestamp date datetime decimal default delete desc distinct do \
    double drop each else end engine enum except execute exists extension false float for foreign from full function \
    grant group having if in index inner insert int integer intersect interval into is join json jsonb key language \
    left like limit materialized max min no not nothing now null numeric offset on or order outer over partition \
    precision primary procedure real references rename replace restrict returning returns right row schema select \
    sequence serial set smallint sum table text then time timestamp timestamptz tinyint to trigger true type union \
    unique unsigned update using uuid values varchar varying view when where with without zone";

/// What a file is written in. Some languages are kinds of document, in either YAML or JSON.
pub(super) fn notation<'a>(language: &'a str, path: &str, text: &str) -> &'a str {
    let is_yaml = has_word("yaml yml", &paths::extension(path).to_ascii_lowercase());
    let start = text.trim_start();
    match has_word("cloudformation compose envoy kubernetes kustomize openapi serverless traefik", language) {
        true if !is_yaml && start.starts_with('{') && !start.starts_with("{{") => "json",
        true => "yaml",
        false => language,
    }
}

pub(super) fn meaning(language: &str) -> &'static Meaning {
    match language {
        "gomod" | "ini" | "json" | "requirements" | "toml" | "yaml" => &BY_NAME,
        "sql" => &Meaning::CODE,
        _ => &Meaning::DATA,
    }
}

pub(super) fn syntax(language: &str, path: &str, text: &str) -> Syntax {
    match language {
        "json" => {
            let name = paths::file_name(path);
            let is_lenient = ["tsconfig", "jsconfig", "appsettings"].iter().any(|it| name.contains(it));
            Syntax { idle_commas: true, is_strict: !is_lenient, quotes: &['"'], ..SLASHES }
        }
        "nginx" => Syntax { spaced_comments: true, ..HASHES },
        "gradle" => Syntax { has_lines: true, alike_quotes: true, ..SLASHES },
        "swift" => Syntax { is_directive: |comment| comment.contains("swift-tools-version"), ..SLASHES },
        "prisma" => Syntax { has_lines: true, quotes: &['"'], ..SLASHES },
        "gomod" => Syntax { line_comments: &["//"], ..SETTINGS },
        "toml" => Syntax { idle_commas: true, alike_quotes: true, raw_single_quotes: true, ..HASHES },
        "ruby" => Syntax {
            has_lines: true,
            alike_quotes: true,
            is_directive: |comment| comment.contains("frozen_string_literal:") || comment.contains("coding:"),
            ..HASHES
        },
        // In `url#egg=name` the `#` starts no comment.
        "requirements" => Syntax { bare_values: false, alike_quotes: true, ..SETTINGS },
        "xml" => Syntax { block_comment: Some(("<!--", "-->")), has_text: true, ..Syntax::PLAIN },
        "sql" => Syntax {
            has_checksum: has_checksum(path, text),
            line_comments: &["--"],
            quotes: &['"', '\'', '`'],
            is_directive: is_sql_directive,
            keywords: SQL_KEYWORDS,
            sql_strings: true,
            long_strings: true,
            ..SLASHES
        },
        "dotenv" => Syntax { keeps_spaces: true, alike_quotes: true, long_strings: true, ..SETTINGS },
        "dockerfile" => Syntax {
            whole_line_comments: true,
            keeps_spaces: true,
            has_heredocs: true,
            is_directive: |comment| {
                let key = comment[1..].split_once('=').map(|it| it.0.trim().to_ascii_lowercase());
                key.is_some_and(|it| has_word("syntax escape check", &it))
            },
            ..SETTINGS
        },
        "ini" => Syntax {
            line_comments: &["#", ";"],
            whole_line_comments: true,
            has_indentation: true,
            ..SETTINGS
        },
        "properties" => {
            Syntax { line_comments: &["#", "!"], whole_line_comments: true, quotes: &[], ..SETTINGS }
        }
        // A template, or one that does not parse.
        "yaml" => Syntax {
            has_indentation: true,
            has_block_scalars: true,
            is_directive: is_yaml_directive,
            ..SETTINGS
        },
        _ => Syntax { is_verbatim: true, ..Syntax::PLAIN },
    }
}

/// Flyway, Prisma and sqlx refuse to start once any byte of an applied migration differs. The tools
/// that mark a migration's parts in comments keep no checksum.
fn has_checksum(path: &str, text: &str) -> bool {
    let name = paths::file_name(path);
    let is_migration = paths::folder(path).to_ascii_lowercase().split('/').any(|it| it.starts_with("migrat"))
        || name.starts_with(['V', 'R']) && name.contains("__");
    is_migration && !["+goose", "+migrate", "migrate:up"].iter().any(|it| text.contains(it))
}

/// Such as `-- +goose Down`, `-- name: GetUser :one`, `--changeset`, `/*+ hint */` and templates.
fn is_sql_directive(comment: &str) -> bool {
    let words = comment.trim_start_matches(['-', '/', '*', ' ', '\t']);
    let (first, rest) =
        words.split_at(words.find(|it| !is_word_letter(it) && it != '-').unwrap_or(words.len()));
    let is_key = rest.starts_with([':', '='])
        && first.starts_with(char::is_lowercase)
        && !has_word("todo note", first);
    let tools =
        "changeset liquibase rollback precondition-sql-check preconditions no-transaction ignoreLines";
    let is_half = has_word("up down", &words.trim().trim_end_matches(" Migration").to_ascii_lowercase());
    words.starts_with(['+', '!', '@', ':', '>', ';'])
        || is_key
        || is_half
        || has_word(tools, first)
        || ["{{", "{%", "${", "create above / drop below"].iter().any(|it| words.contains(it))
}

/// Templates are expanded in comments too, and cloud-init, ytt, Hydra, Flux and kpt read their own.
pub(super) fn is_yaml_directive(comment: &str) -> bool {
    let starts = ["#cloud-config", "#!", "#@", "# @package", "## template:", "# kpt-set"];
    starts.iter().any(|it| comment.starts_with(it))
        || ["{{", "{%", "{\"$"].iter().any(|it| comment.contains(it))
}
