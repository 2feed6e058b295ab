//! What joins code to a database: types that are tables, queries, lifecycle hooks and migrations.
//!
//! In a *name pattern*, `{name}` is a name as it is written, `{snake}` the same in snake case, `{names}` and
//! `{snakes}` their plurals, and `{app}` the folder of its application.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore, Pattern};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum DataAction {
    /// Makes an entity: a type, or else a variable, that stands for a table.
    Maps(Maps),
    /// Says how a field is stored: the one that it decorates, gives its value, or names in `field`.
    Column(Column),
    /// Loads an entity. On a type, each of its methods without a body does.
    Reads(Query),
    /// Stores or deletes an entity. On a type, each of its methods without a body does.
    Writes(Query),
    /// Makes a function run on the queries whose `runs` names its event.
    Hook(Hook),
    /// Is one step of a migration.
    Migrates(Migrates),
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Maps {
    /// By default the type that is selected or decorated, else the receiver's, else the definition around.
    pub entity: Option<Arg>,
    /// Its table's exact name.
    pub table: Option<Arg>,
    /// The name that `table_names` are made from, if not the entity's.
    pub name: Option<Arg>,
    /// A record of its columns, or calls that each name one.
    pub columns: Option<Arg>,
    /// The types that hold more of its hooks.
    pub listeners: Option<Arg>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Column {
    /// The column's exact name.
    pub name: Option<Arg>,
    /// A function that reads the field.
    pub field: Option<Arg>,
    /// Name patterns that replace `column_names`.
    pub names: OneOrMore<String>,
    /// Whether the field has no column.
    pub absent: bool,
    /// Whether the entity that the field holds is loaded with its owner.
    pub eager: bool,
    /// The name of a value among the arguments that turns `eager` round.
    pub unless: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Query {
    /// The entity, an instance, or a collection of them. By default the receiver is or holds it.
    pub entity: Option<Arg>,
    /// Whether the receiver's name is the entity's, in a schema file or as a variable.
    pub by_name: bool,
    /// A table's exact name, in place of an entity.
    pub table: Option<Arg>,
    /// A query in a language that names entities and fields, in place of an entity.
    pub query: Option<Arg>,
    /// Strings that name fields, or records whose keys do.
    pub fields: Option<Arg>,
    /// Whether keyword arguments name fields.
    pub keywords: bool,
    /// On a type, how the names of the methods that are meant start.
    pub methods: OneOrMore<String>,
    /// The entity's methods, and the events of hooks, that it runs.
    pub runs: OneOrMore<String>,
    /// The library's signals that it sends, with the entity as their sender.
    pub signals: OneOrMore<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Hook {
    /// By default, the name that is called.
    pub event: Option<Arg>,
    /// By default the receiver, or the type around the function.
    pub entity: Option<Arg>,
    /// By default, the function that it decorates.
    pub handler: Option<Arg>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Migrates {
    /// Whether it takes `column` away, or with none the table. So does any step that has a `to`.
    pub drops: bool,
    /// Whether it makes the table.
    pub creates: bool,
    pub table: Option<Arg>,
    /// Or else, an entity or an instance of one.
    pub entity: Option<Arg>,
    /// Or else, the calls whose first argument is the table, and that give the receiver or take the function around.
    pub table_from: OneOrMore<String>,
    pub column: Option<Arg>,
    /// The new name of `column`, or with none of the table.
    pub to: Option<Arg>,
    /// If given, it names entities and fields. These are the name patterns of a field that is gone.
    pub field_names: OneOrMore<String>,
    /// The keys under which it leaves the database alone.
    pub unless_under: OneOrMore<String>,
}

/// How its entities' names become those of tables and columns.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Mapping {
    /// Name patterns, for each name that an entity's table may have. By default `{name}`.
    pub table_names: OneOrMore<String>,
    /// The same, for a field's column.
    pub column_names: OneOrMore<String>,
    /// Whether the patterns also apply to the names that rules pick.
    pub respells_names: bool,
    /// Whether a query also runs the hooks of the entities that its entity's fields hold.
    pub hooks_cascade: bool,
    /// The members that give an entity's table its name, as in `Meta.db_table`.
    pub table_members: OneOrMore<String>,
    /// The members that mark an entity without a table of its own.
    pub abstract_members: OneOrMore<String>,
    /// Whether every field is a column, and not only those that a `column` rule selects.
    pub all_fields: bool,
    /// Or else, how the names end of the calls that make a field one.
    pub field_suffixes: OneOrMore<String>,
    /// The keyword or key that gives a column its name where the field is declared.
    pub column_key: Option<String>,
    /// Finds a column's name in a field's tag, as its first group. If the group is left out, there is no column.
    pub column_tag: Option<Pattern>,
    /// Whether any type that is queried is an entity.
    pub any_type: bool,
    /// The files and folders that lie directly in an application's folder.
    pub app_parts: OneOrMore<String>,
    /// What leads from a field to one of the entity that it holds, in a query's keywords and strings.
    pub path_separator: Option<String>,
    /// The calls whose keywords name fields for the query that they are given to.
    pub conditions: OneOrMore<String>,
    /// What its migrations call the parameter through which the library is handed to them, with no import.
    pub migration_parameters: OneOrMore<String>,
    /// The names of its generated clients, which count wherever they are imported from.
    pub client_types: OneOrMore<String>,
    /// If given, `maps` selects a macro that generates a module for a table, which has these members.
    pub generated_members: OneOrMore<String>,
}

impl Family for DataAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Maps(_) => &["call", "annotation", "object", "subtype_of"],
            Self::Reads(_) | Self::Writes(_) => &["call", "annotation", "subtype_of"],
            Self::Column(_) | Self::Hook(_) => &["call", "annotation"],
            Self::Migrates(_) => &["call"],
        }
    }

    fn adds_up(&self) -> bool {
        matches!(self, Self::Reads(_) | Self::Writes(_))
    }
}
