//! What a file says of a database: which tables and columns it uses, and which it takes away.
//!
//! A table, a column and a migration are resources that serve a [`Key::Table`] or a [`Key::Column`].
//! Whatever uses one needs that key.

use serde::{Deserialize, Serialize};

use crate::code::DefId;
use crate::declared::{Declarations, Resource, ResourceIndex};
use crate::graph::{Extent, Position};
use crate::{Key, NodeKind};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SchemaFacts {
    /// What its resources use.
    pub uses: Vec<(ResourceIndex, Key)>,
    /// What the strings in its code use, each with the definition around it.
    pub uses_in_code: Vec<(Option<DefId>, Position, Key)>,
    /// The resources that drop or rename what they serve.
    pub drops: Vec<ResourceIndex>,
    /// The statements that are the methods of their names, each with the full name of the method's type.
    pub methods: Vec<(ResourceIndex, String)>,
}

impl Key {
    pub fn table(name: &str) -> Self {
        Self::Table { name: name.to_lowercase() }
    }

    pub fn column(table: &str, name: &str) -> Self {
        Self::Column { table: table.to_lowercase(), name: name.to_lowercase() }
    }
}

/// What stands in keys for a model of a schema language, which code names instead of its table.
pub fn model_name(name: &str) -> String {
    format!("model {name}")
}

/// The extent of a column that a statement implies. It holds no line, so that the statement keeps them all.
pub fn implied_at(statement: Extent) -> Extent {
    Extent { name: statement.name, ..Extent::default() }
}

impl Declarations {
    /// Adds a column that a table has, or that a migration adds or alters.
    pub fn add_column(
        &mut self,
        owner: ResourceIndex,
        table: &str,
        name: &str,
        extent: Extent,
    ) -> ResourceIndex {
        let column = Resource::new(NodeKind::Column, name, extent).owned_by(owner);
        self.add(Resource { serves: Some(Key::column(table, name)), ..column })
    }

    /// Adds a column that a migration takes away. Its new name, if it has one, is its member.
    pub fn drop_column(
        &mut self,
        owner: ResourceIndex,
        table: &str,
        name: &str,
        to: Option<&str>,
        extent: Extent,
    ) {
        let dropped = self.add_column(owner, table, name, extent);
        self.schema.drops.push(dropped);
        if let Some(new_name) = to {
            self.add_column(dropped, table, new_name, implied_at(extent));
        }
    }
}

/// Whether a function, key, file or folder of this name undoes a migration.
pub fn undoes(name: &str) -> bool {
    let word = |name: &str| {
        let later = name.char_indices().skip(1).find(|(_, it)| !it.is_lowercase());
        name[..later.map_or(name.len(), |(at, _)| at)].to_lowercase()
    };
    let words = ["down", "downgrade", "rollback", "reverse", "revert", "undo", "backward", "backwards"];
    let last = name.rsplit(['_', '.', '-']).next().unwrap_or_default();
    words.contains(&word(name).as_str()) || words.iter().any(|it| last.eq_ignore_ascii_case(it))
}

#[cfg(test)]
mod tests {
    use super::undoes;

    #[test]
    fn only_a_whole_word_undoes() {
        for name in ["down", "Down", "downAddUsers", "reverse_sql", "001_users.down", "002-x-ROLLBACK"] {
            assert!(undoes(name), "{name}");
        }
        for name in ["", "é", "up", "download", "003_markdown", "004_drop_down_menus"] {
            assert!(!undoes(name), "{name}");
        }
    }
}
