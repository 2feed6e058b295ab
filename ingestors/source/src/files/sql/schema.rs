//! Reads schemas, migrations and query files.

pub(in crate::files) mod changelogs;
mod migrations;

use blastline_model::declared::{Address, Declarations, Resource, ResourceIndex, Scope, Standing};
use blastline_model::graph::Extent;
use blastline_model::{EdgeKind, FileFacts, Key, NodeKind, Problem};
use blastline_sql::uses::{self, Name, skip};
use blastline_sql::{Kind, Token};
use rustc_hash::FxHashSet;

use super::alterations::{self, NOT_COLUMNS};
use super::statements::{self, subject};
use super::{query_key, query_name};
use crate::files::document::syntax_error;

const TABLE: &str = "sql table";
const ROUTINE: &str = "sql routine";
const TRIGGER: &str = "sql trigger";
const TYPE: &str = "sql type";

pub(in crate::files) fn read(text: &str, facts: &mut FileFacts) {
    let undoing_from = alterations::undoing_from(&facts.path, text);
    let text = statements::without_client_commands(text);
    let (tokens, unclosed) = blastline_sql::split(&text, 1);
    facts.problems.extend(
        unclosed.map(|line| Problem { line, reason: "a SQL quote or comment is never closed".to_owned() }),
    );
    let lines: Vec<_> = text.lines().collect();
    let (mut script, mut done) = (Script::new(&mut facts.declarations, undoing_from), 0);
    for statement in statements::split(&tokens) {
        let (first, last) = (statement[0].line as usize - 1, extent(statement).last_line as usize);
        let name = lines.get(done..first).unwrap_or_default().iter().find_map(|line| query_name(line));
        match name.filter(|_| !statement[0].is_any("create alter drop")) {
            Some(name) => {
                script.query(name, statement, &lines.get(first..last).unwrap_or_default().join("\n"))
            }
            None => script.statement(statement),
        }
        done = last;
        let count = |mark| statement.iter().filter(|token| token.is(mark)).count();
        if count("(") != count(")") {
            facts.problems.push(syntax_error("SQL", statement[0].line));
        }
    }
}

/// Reads the DDL in a string of code, which starts on `line`.
pub(super) fn read_embedded(text: &str, line: u32, out: &mut Declarations) {
    let (tokens, mut script) = (blastline_sql::split(text, line).0, Script::new(out, u32::MAX));
    let statements = statements::split(&tokens).into_iter();
    statements.filter(|it| it[0].is_any("create alter drop rename do")).for_each(|it| script.statement(it));
}

fn address(family: &str, name: Name<'_>) -> Address {
    let schema =
        name.schema.map(str::to_lowercase).filter(|it| !matches!(it.as_str(), "public" | "dbo" | "main"));
    Address::new(family, Scope::Anywhere { schema }, name.name.to_lowercase())
}

fn extent(tokens: &[Token<'_>]) -> Extent {
    Extent::lines(tokens.first().map_or(1, |it| it.line), tokens.last().map_or(1, |it| it.last_line))
}

/// What follows the first `word`.
fn after<'t, 'a>(tokens: &'t [Token<'a>], word: &str) -> Option<&'t [Token<'a>]> {
    Some(&tokens[tokens.iter().position(|token| token.is(word))? + 1..])
}

struct Script<'o> {
    out: &'o mut Declarations,
    /// Keeps a seed file's thousand inserts to one reference.
    seen: FxHashSet<(Option<ResourceIndex>, &'static str, Option<String>, String)>,
    /// From this line on the script only undoes a migration, and so takes nothing away.
    undoing_from: u32,
}

impl<'o> Script<'o> {
    fn new(out: &'o mut Declarations, undoing_from: u32) -> Self {
        Self { out, seen: FxHashSet::default(), undoing_from }
    }

    fn statement(&mut self, statement: &[Token<'_>]) {
        let declared = self.declare(statement).or_else(|| self.alter_otherwise(statement));
        self.uses(declared, statement);
    }

    /// A query that a comment names, for a tool to generate code from.
    fn query(&mut self, name: &str, statement: &[Token<'_>], sql: &str) {
        let query = Resource::new(NodeKind::Procedure, name, extent(statement));
        let query = self.out.add(Resource { serves: Some(query_key(name)), ..query });
        self.out.schema.uses.extend(super::keys(sql).into_iter().map(|key| (query, key)));
        self.uses(Some(query), statement);
    }

    fn declare(&mut self, statement: &[Token<'_>]) -> Option<ResourceIndex> {
        let verb = statement[0].text.to_ascii_uppercase();
        let (object, rest) =
            subject(statement).split_first().filter(|_| statement[0].is_any("create alter drop"))?;
        let rest = skip(rest, "if not exists only concurrently");
        let object = object.text.to_ascii_uppercase();
        let (kind, family) = match object.as_str() {
            "TABLE" => (NodeKind::Table, TABLE),
            "VIEW" => (NodeKind::View, TABLE),
            "FUNCTION" | "PROCEDURE" | "PROC" => (NodeKind::Procedure, ROUTINE),
            "TRIGGER" => (NodeKind::Procedure, TRIGGER),
            "TYPE" | "DOMAIN" => (NodeKind::Type, TYPE),
            "INDEX" | "POLICY" => {
                let (table, _) = uses::name(skip(after(rest, "on")?, "only"))?;
                return Some(self.migration(
                    format!("{verb} {object} ON {}", table.name),
                    TABLE,
                    table,
                    extent(statement),
                ));
            }
            _ => return None,
        };
        let (name, rest) = uses::name(rest)?;
        if verb != "CREATE" {
            let migration =
                self.migration(format!("{verb} {object} {}", name.name), family, name, extent(statement));
            self.alter(migration, (kind, family, name), rest, statement);
            return Some(migration);
        }

        let index = self.add(kind, family, name, extent(statement));
        if statement.get(1).is_some_and(|word| word.is("or")) {
            self.out.resource(index).standing = Standing::Migrates;
        }
        // A trigger's table, and the table that a partition is of.
        let marker = match object.as_str() {
            "TRIGGER" => after(rest, "on"),
            _ => after(rest, "of").filter(|_| rest[0].is("partition")),
        };
        let parent = marker.or_else(|| Some(skip(after(rest, "inherits")?, "(")));
        let parent = parent.or_else(|| {
            after(rest, "like").filter(|_| skip(rest, "(").first().is_some_and(|it| it.is("like")))
        });
        if let Some((table, _)) = parent.and_then(uses::name) {
            self.refer(Some(index), TABLE, table);
            if family == TRIGGER {
                self.out.resource(index).qualifier = Some(table.name.to_owned());
            }
        }
        if kind == NodeKind::Table {
            self.columns(index, rest);
        }
        Some(index)
    }

    fn add(&mut self, kind: NodeKind, family: &str, name: Name<'_>, extent: Extent) -> ResourceIndex {
        self.out.add(Resource {
            qualifier: name.schema.map(str::to_owned),
            serves: matches!(family, TABLE | ROUTINE).then(|| Key::Table { name: name.name.to_lowercase() }),
            ..Resource::new(kind, name.name, extent).at(address(family, name))
        })
    }

    fn migration(&mut self, title: String, family: &str, of: Name<'_>, extent: Extent) -> ResourceIndex {
        let index = self.add(NodeKind::Migration, family, of, extent);
        let migration = self.out.resource(index);
        (migration.name, migration.standing) = (title, Standing::Migrates);
        index
    }

    fn columns(&mut self, table: ResourceIndex, definition: &[Token<'_>]) {
        let Some((_, inside)) = definition.split_first().filter(|(first, _)| first.is("(")) else { return };
        let mut depth = 0;
        let close = inside.iter().position(|token| {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            depth < 0
        });
        let name = self.out.resource(table).name.clone();
        for entry in alterations::entries(&inside[..close.unwrap_or(inside.len())])
            .filter(|entry| entry.first().is_some_and(|it| it.is_name() && !it.is_any(NOT_COLUMNS)))
        {
            self.out.add_column(table, &name, entry[0].text, extent(entry));
            if let Some((kind, _)) = uses::name(&entry[1..]) {
                self.refer(Some(table), TYPE, kind);
            }
        }
    }

    fn uses(&mut self, from: Option<ResourceIndex>, statement: &[Token<'_>]) {
        let is_routine = from.is_some_and(|from| self.out.resource(from).kind == NodeKind::Procedure);
        let bodies = statement.windows(2).filter(|pair| {
            pair[1].kind == Kind::Body || (pair[1].kind == Kind::Text && is_routine && pair[0].is("as"))
        });
        let bodies: Vec<_> = bodies.map(|pair| blastline_sql::split(pair[1].text, pair[1].line).0).collect();
        let own = from.and_then(|from| self.out.resource(from).address.clone());
        for tokens in bodies.iter().map(Vec::as_slice).chain([statement]) {
            let tables = uses::tables(tokens).into_iter().map(|name| (TABLE, name));
            for (family, name) in tables.chain(uses::routines(tokens).into_iter().map(|name| (ROUTINE, name)))
            {
                if own != Some(address(family, name)) {
                    self.refer(from, family, name);
                }
            }
        }
    }

    fn refer(&mut self, from: Option<ResourceIndex>, family: &'static str, name: Name<'_>) {
        if self.seen.insert((from, family, name.schema.map(str::to_owned), name.name.to_lowercase())) {
            let kind = if family == ROUTINE { EdgeKind::Calls } else { EdgeKind::DependsOn };
            self.out.refer(from, kind, address(family, name), name.line);
        }
    }
}
