//! Reads a Prisma schema. Code names its models and fields, and those name tables and columns.

use std::sync::LazyLock;

use blastline_model::declared::{Address, Declarations, Resource, Scope};
use blastline_model::graph::Extent;
use blastline_model::schema::model_name;
use blastline_model::{EdgeKind, FileFacts, Key, NodeKind, Problem};
use regex::Regex;

const TYPE: &str = "prisma type";
const SCALARS: [&str; 9] =
    ["BigInt", "Boolean", "Bytes", "DateTime", "Decimal", "Float", "Int", "Json", "String"];

static OPENING: LazyLock<Regex> = pattern!(r"^(model|view|enum|type)\s+(\w+)\s*\{");
static FIELD: LazyLock<Regex> = pattern!(r"^(\w+)\s+(\w+)");
static MAPPED: LazyLock<Regex> = pattern!(r#"@map\s*\(\s*(?:name\s*:\s*)?"([^"]+)""#);

pub(in crate::files) fn read(text: &str, facts: &mut FileFacts) {
    let lines: Vec<_> =
        (1..).zip(text.lines().map(str::trim)).filter(|(_, it)| !it.starts_with("//")).collect();
    for block in lines.split_inclusive(|(_, line)| line.starts_with('}')) {
        let opening =
            block.iter().enumerate().find_map(|(at, (_, line))| Some((at, OPENING.captures(line)?)));
        let Some((start, opening)) = opening else { continue };
        let (first, last) = (block[start].0, block[block.len() - 1]);
        if !last.1.ends_with('}') && !last.1.starts_with('}') {
            facts.problems.push(Problem { line: first, reason: "a Prisma block is never closed".to_owned() });
        }
        let (name, extent) = (&opening[2], Extent::lines(first, last.0));
        if matches!(&opening[1], "enum" | "type") {
            facts.declarations.add(Resource::new(NodeKind::Type, name, extent).at(address(name)));
        } else {
            model(name, extent, &block[start + 1..], &mut facts.declarations);
        }
    }
}

fn address(name: &str) -> Address {
    Address::new(TYPE, Scope::ANYWHERE, name)
}

fn mapped(line: &str) -> Option<&str> {
    Some(MAPPED.captures(line)?.get(1)?.as_str())
}

fn model(name: &str, extent: Extent, lines: &[(u32, &str)], out: &mut Declarations) {
    let table =
        lines.iter().filter(|it| it.1.starts_with("@@map")).find_map(|it| mapped(it.1)).unwrap_or(name);
    let serves = Some(Key::table(&model_name(name)));
    let model =
        out.add(Resource { serves, ..Resource::new(NodeKind::Table, name, extent).at(address(name)) });
    out.schema.uses.push((model, Key::table(table)));
    for &(line, text) in lines {
        let Some(parts) = FIELD.captures(text) else { continue };
        let field = out.add_column(model, &model_name(name), &parts[1], Extent::lines(line, line));
        out.schema.uses.push((field, Key::column(table, mapped(text).unwrap_or(&parts[1]))));
        if !SCALARS.contains(&&parts[2]) {
            out.refer(field, EdgeKind::DependsOn, address(&parts[2]), line);
        }
    }
}
