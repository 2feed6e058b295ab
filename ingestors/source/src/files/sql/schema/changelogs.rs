//! Reads Liquibase's changelogs, in XML, YAML or JSON. Each change becomes what the same statement in SQL
//! would.

use blastline_model::declared::{Declarations, ResourceIndex};
use blastline_model::{NodeKind, paths};
use blastline_sql::uses::Name;

use super::{Script, TABLE, statements};
use crate::files::document::Value;

/// The key, or the element, that holds a whole changelog.
pub(in crate::files) const ROOT: &str = "databaseChangeLog";
/// The attributes that list the columns which a change alters.
const ALTERED: [&str; 3] = ["columnName", "columnNames", "baseColumnNames"];

/// Whether an XML file lies where changelogs do.
pub(in crate::files) fn may_be_at(path: &str) -> bool {
    path.to_ascii_lowercase().contains("changelog")
        || paths::is_under(path, &["db", "liquibase", "migration", "migrations"])
}

pub(in crate::files) fn read(_path: &str, documents: &[Value], out: &mut Declarations) {
    let mut script = Script::new(out, u32::MAX);
    let entries = documents.iter().flat_map(|it| it[ROOT].items()).flat_map(Value::entries);
    for (_, set) in entries.filter(|(key, _)| *key == "changeSet") {
        // XML has no `changes` around them. A `rollback` is no change, so what it holds is passed over.
        for (kind, change) in set["changes"].or(set).items().iter().flat_map(Value::entries) {
            script.change(kind, change);
        }
    }
}

fn name_at<'v>(change: &'v Value, key: &str) -> Option<Name<'v>> {
    Some(Name { schema: change["schemaName"].text(), name: change[key].text()?, line: change.first_line })
}

/// The columns that a change lists one by one, each with its name.
fn listed_columns(change: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let columns = change.descendants().filter(|(key, _)| *key == "column");
    columns.filter_map(|(_, column)| Some((column["name"].text()?, column)))
}

impl Script<'_> {
    fn change(&mut self, kind: &str, change: &Value) -> Option<()> {
        let extent = change.extent();
        match kind {
            "sql" | "createProcedure" => {
                let text = change["sql"].or(&change["procedureText"]).or(&change["procedureBody"]);
                self.written_out(text.or(&change[""]).or(change), None);
            }
            "createView" => {
                let view = self.add(NodeKind::View, TABLE, name_at(change, "viewName")?, extent);
                self.written_out(change["selectQuery"].or(&change[""]), Some(view));
            }
            "createTable" => {
                let name = name_at(change, "tableName")?;
                let table = self.add(NodeKind::Table, TABLE, name, extent);
                for (column, entry) in listed_columns(change) {
                    self.out.add_column(table, name.name, column, entry.extent());
                }
            }
            "dropTable" | "dropView" => {
                let name = name_at(change, "tableName").or(name_at(change, "viewName"))?;
                let migration = self.migration(format!("DROP TABLE {}", name.name), TABLE, name, extent);
                self.out.schema.drops.push(migration);
            }
            "renameTable" => {
                self.rename_table(name_at(change, "oldTableName")?, name_at(change, "newTableName")?, extent);
            }
            "insert" | "update" | "delete" | "loadData" | "loadUpdateData" => {
                self.refer(None, TABLE, name_at(change, "tableName")?);
            }
            _ => self.alter_by_change(kind, change)?,
        }
        Some(())
    }

    fn alter_by_change(&mut self, kind: &str, change: &Value) -> Option<()> {
        let (table, extent) =
            (name_at(change, "tableName").or(name_at(change, "baseTableName"))?, change.extent());
        let migration = self.migration(format!("ALTER TABLE {}", table.name), TABLE, table, extent);
        if let Some(old) = change["oldColumnName"].text() {
            self.out.drop_column(migration, table.name, old, change["newColumnName"].text(), extent);
        }
        let named = ALTERED.iter().filter_map(|key| change[key].text()).flat_map(|it| it.split(','));
        for (column, entry) in named.map(|it| (it.trim(), change)).chain(listed_columns(change)) {
            if kind == "dropColumn" {
                self.out.drop_column(migration, table.name, column, None, entry.extent());
            } else {
                self.out.add_column(migration, table.name, column, entry.extent());
            }
        }
        if let Some(other) = name_at(change, "referencedTableName") {
            self.refer(Some(migration), TABLE, other);
        }
        Some(())
    }

    /// SQL that a change holds as text: statements of its own, or the query of a view.
    fn written_out(&mut self, value: &Value, view: Option<ResourceIndex>) {
        let Some(text) = value.text() else { return };
        let more_lines = text.lines().count().saturating_sub(1) as u32;
        let first_line = value.last_line.saturating_sub(more_lines).max(value.first_line);
        let tokens = blastline_sql::split(text, first_line).0;
        for statement in statements::split(&tokens) {
            if view.is_some() { self.uses(view, statement) } else { self.statement(statement) }
        }
    }
}
