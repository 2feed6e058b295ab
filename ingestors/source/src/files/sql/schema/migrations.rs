//! What a migration takes away, renames or adds.

use blastline_model::NodeKind;
use blastline_model::declared::ResourceIndex;
use blastline_model::graph::Extent;
use blastline_model::schema::implied_at;
use blastline_sql::uses::{self, Name, skip};
use blastline_sql::{Kind, Token};

use super::{Script, TABLE, extent};
use crate::files::sql::alterations::{self, Alteration};

/// What a migration is about: its kind, the family of its address, and its name.
type Object<'a> = (NodeKind, &'static str, Name<'a>);

impl Script<'_> {
    /// `rest` follows the object's name in an `ALTER` or a `DROP`.
    pub(super) fn alter(
        &mut self,
        migration: ResourceIndex,
        object: Object<'_>,
        rest: &[Token<'_>],
        statement: &[Token<'_>],
    ) {
        if let [rename, to, rest @ ..] = rest
            && rename.is("rename")
            && to.is_any("to as")
            && let Some((new_name, _)) = uses::name(rest)
        {
            return self.rename(migration, object, new_name, extent(statement));
        }
        let (_, family, name) = object;
        if family != TABLE || statement[0].line >= self.undoing_from {
            return;
        }
        if statement[0].is("drop") {
            self.out.schema.drops.push(migration);
            for (other, _) in alterations::entries(rest).skip(1).filter_map(uses::name) {
                let migration =
                    self.migration(format!("DROP TABLE {}", other.name), TABLE, other, extent(statement));
                self.out.schema.drops.push(migration);
            }
            return;
        }
        for (alteration, tokens) in alterations::of_columns(rest) {
            match alteration {
                Alteration::Keeps(column) => {
                    _ = self.out.add_column(migration, name.name, column, extent(tokens))
                }
                Alteration::Drops(column, to) => {
                    self.out.drop_column(migration, name.name, column, to, extent(tokens))
                }
            }
        }
    }

    /// A table that was made earlier in the script brings its columns along, as when one is built anew.
    fn rename(&mut self, migration: ResourceIndex, object: Object<'_>, to: Name<'_>, extent: Extent) {
        let (kind, family, name) = object;
        let renamed = self.add(kind, family, to, extent);
        self.refer(Some(renamed), family, name);
        if family != TABLE || extent.first_line >= self.undoing_from {
            return;
        }
        self.out.schema.drops.push(migration);
        let earlier = &self.out.resources[..migration.get()];
        let made = earlier
            .iter()
            .rposition(|it| it.kind == NodeKind::Table && it.name.eq_ignore_ascii_case(name.name));
        let columns =
            made.into_iter().flat_map(|at| earlier[at + 1..].iter().take_while(|it| it.owner.is_some()));
        for column in columns.map(|it| it.name.clone()).collect::<Vec<_>>() {
            self.out.add_column(renamed, to.name, &column, implied_at(extent));
        }
    }

    /// Statements that alter a table and start with no `ALTER`: `RENAME TABLE`, `sp_rename`, and those that
    /// hold others, as `DO $$ .. $$` and `IF .. ` do.
    pub(super) fn alter_otherwise(&mut self, statement: &[Token<'_>]) -> Option<ResourceIndex> {
        if statement[0].is("rename") {
            let mut last = None;
            for pair in alterations::entries(skip(statement, "rename table")) {
                let (old, rest) = uses::name(pair)?;
                last = Some(self.rename_table(old, uses::name(skip(rest, "to"))?.0, extent(statement)));
            }
            return last;
        }
        if statement.iter().take(4).any(|it| it.is("sp_rename")) {
            return self.rename_by_procedure(statement);
        }
        if statement[0].is_any("do if begin") {
            let body = statement.iter().find(|it| it.kind == Kind::Body);
            let inner = body.map(|it| blastline_sql::split(it.text, it.line).0);
            for part in inner.as_deref().unwrap_or(statement).split(|it| it.is(";")) {
                if let Some(start) =
                    part.windows(2).position(|it| it[0].is_any("alter drop") && it[1].is("table"))
                {
                    self.declare(&part[start..]);
                }
            }
        }
        None
    }

    pub(super) fn rename_table(&mut self, old: Name<'_>, new: Name<'_>, extent: Extent) -> ResourceIndex {
        let migration = self.migration(format!("RENAME TABLE {}", old.name), TABLE, old, extent);
        self.rename(migration, (NodeKind::Table, TABLE, old), new, extent);
        migration
    }

    /// `EXEC sp_rename 'dbo.plots.area', 'size', 'COLUMN'`
    fn rename_by_procedure(&mut self, statement: &[Token<'_>]) -> Option<ResourceIndex> {
        let texts: Vec<_> = statement.iter().filter(|it| it.kind == Kind::Text).map(|it| it.text).collect();
        let mut path = texts.first()?.rsplit('.').map(|it| it.trim_matches(['[', ']']));
        let (old, new, line) = (path.next()?, *texts.get(1)?, statement[0].line);
        match texts.get(2).map(|it| it.to_ascii_lowercase()).as_deref() {
            None | Some("object") => {
                let [old, new] = [old, new].map(|name| Name { schema: None, name, line });
                Some(self.rename_table(old, new, extent(statement)))
            }
            Some("column") if line < self.undoing_from => {
                let table = Name { schema: None, name: path.next()?, line };
                let migration =
                    self.migration(format!("ALTER TABLE {}", table.name), TABLE, table, extent(statement));
                self.out.drop_column(migration, table.name, old, Some(new), extent(statement));
                Some(migration)
            }
            _ => None,
        }
    }
}
