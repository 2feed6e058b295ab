//! Tables and columns that a change takes away, and that code still uses.
//!
//! Invariant: only what the change itself does counts. An old migration's drop is no news, wherever its file
//! moves, and neither is one that the change makes good further on.

use blastline_graph::words::list;
use blastline_graph::{System, View};
use blastline_model::graph::NodeFlags;
use blastline_model::schema::model_name;
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::testing::is_in_test_folder;
use blastline_model::{Key, NodeKind, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Use, callers};
use crate::{Finding, FindingKind, Level};

/// A table, a column or a migration, with the key that it serves.
#[derive(Clone)]
pub struct Declared {
    pub node: StoredNode,
    pub key: Key,
    /// As its file spells it: `Plot` or `Plot.area`.
    name: String,
}

/// A table or a column that the head's database lacks.
pub struct Loss {
    pub what: Declared,
    /// The statement that takes it away. With none, its declaration is gone.
    pub by: Option<StoredNode>,
    pub renamed_to: Option<Declared>,
}

/// A table that is dropped and made anew, which is how some databases alter one.
pub struct Rebuild {
    pub dropped: Declared,
    /// The columns that it then has.
    pub columns: FxHashSet<Key>,
}

pub fn is_schema(node: &StoredNode) -> bool {
    matches!(node.kind, NodeKind::Table | NodeKind::View | NodeKind::Column | NodeKind::Migration)
}

/// Gives nodes their keys. `served` has the vertex of each node's key, which tells how the key is spelled.
pub fn declared(nodes: &[StoredNode], served: &FxHashMap<Vertex, Vertex>) -> Vec<Declared> {
    let by_vertex: FxHashMap<_, _> = nodes.iter().map(|it| (it.vertex, it)).collect();
    let one = |node: &StoredNode| {
        let mut outward = std::iter::successors(Some(node), |it| by_vertex.get(&it.owner?).copied());
        let holder = outward.find(|it| it.kind != NodeKind::Column)?;
        let table = if holder.kind == NodeKind::Migration {
            holder.name.splitn(3, ' ').last()?
        } else {
            holder.name.as_str()
        };
        let is_column = node.kind == NodeKind::Column;
        let key = |table: &str| if is_column { Key::column(table, &node.name) } else { Key::table(table) };
        let key = [key(table), key(&model_name(table))]
            .into_iter()
            .find(|it| served.get(&node.vertex) == Some(&Vertex::key(it)))?;
        let name = if is_column { format!("{table}.{}", node.name) } else { table.to_owned() };
        Some(Declared { node: node.clone(), key, name })
    };
    let nodes = nodes.iter().filter(|it| !it.file.as_deref().is_some_and(is_in_test_folder));
    nodes.filter_map(one).filter(|it| it.drops() || it.node.kind != NodeKind::Migration).collect()
}

impl Declared {
    pub fn drops(&self) -> bool {
        self.node.flags.contains(NodeFlags::DROPS)
    }

    pub fn table(&self) -> Key {
        match &self.key {
            Key::Column { table, .. } => Key::table(table),
            table => table.clone(),
        }
    }

    /// Migrations run in the order of their files' names, in which `V2` comes before `V10`.
    fn turn(&self) -> (Vec<(usize, &[u8])>, u32, bool) {
        let path = self.node.file.as_deref().unwrap_or_default().as_bytes();
        let runs = path.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
        let runs = runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run));
        (runs.collect(), self.node.line, !self.drops())
    }
}

/// Those of `side` that `other` has nothing like. One that only moved has its like.
fn lacking<'d>(side: &'d [Declared], other: &[Declared]) -> Vec<&'d Declared> {
    let mut counts = FxHashMap::<_, usize>::default();
    other.iter().for_each(|it| *counts.entry((it.key.clone(), it.drops())).or_default() += 1);
    let ids: FxHashSet<_> = other.iter().map(|it| &it.node.id).collect();
    let mut side: Vec<_> = side.iter().collect();
    side.sort_by_key(|it| (!ids.contains(&it.node.id), it.node.id.clone()));
    side.retain(|it| {
        counts
            .get_mut(&(it.key.clone(), it.drops()))
            .filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_none()
    });
    side
}

/// What the change takes away, given what its files declare on each side. A declaration that is gone from a
/// file that stays is a loss only if no other is left, which the caller must check.
pub fn losses(before: &[Declared], after: &[Declared]) -> (Vec<Loss>, Vec<Rebuild>) {
    let mut new = lacking(after, before);
    new.sort_by(|left, right| (&left.key, left.turn()).cmp(&(&right.key, right.turn())));
    let (mut losses, mut rebuilds) = (Vec::new(), Vec::new());
    for events in new.chunk_by(|left, right| left.key == right.key) {
        let (Some(&last), Some(&dropped)) = (events.last(), events.iter().rfind(|it| it.drops())) else {
            continue;
        };
        let beside = || new.iter().copied().filter(|it| it.node.file == dropped.node.file);
        if last.drops() {
            let is_new_name = |it: &&Declared| match dropped.node.kind {
                NodeKind::Column => it.node.owner == Some(dropped.node.vertex),
                _ => it.node.kind == NodeKind::Table && it.node.line == dropped.node.line,
            };
            let renamed_to = beside().find(is_new_name).cloned();
            losses.push(Loss { what: dropped.clone(), by: Some(dropped.node.clone()), renamed_to });
        } else if last.node.kind == NodeKind::Table
            && after.iter().any(|it| it.node.owner == Some(last.node.vertex))
            && beside().any(|it| {
                it.drops()
                    && it.node.kind == NodeKind::Migration
                    && it.key != dropped.key
                    && is_copy(it, dropped)
            })
        {
            let columns =
                new.iter().filter(|it| !it.drops() && it.table() == dropped.key).map(|it| it.key.clone());
            rebuilds.push(Rebuild { dropped: dropped.clone(), columns: columns.collect() });
        }
    }
    let tables: FxHashSet<_> = after.iter().map(|it| (&it.node.file, it.table())).collect();
    let files: FxHashSet<_> = after.iter().map(|it| &it.node.file).collect();
    // A step that added a column may only have been folded into another, which need not list its columns.
    let whole: FxHashSet<_> =
        before.iter().filter(|it| it.node.kind == NodeKind::Table).map(|it| it.node.vertex).collect();
    let is_declaration =
        |it: &&Declared| !it.drops() && it.node.owner.is_none_or(|owner| whole.contains(&owner));
    for gone in lacking(before, after).into_iter().filter(is_declaration) {
        let is_column = gone.node.kind == NodeKind::Column;
        if files.contains(&gone.node.file) && is_column == tables.contains(&(&gone.node.file, gone.table())) {
            losses.push(Loss { what: gone.clone(), by: None, renamed_to: None });
        }
    }
    (losses, rebuilds)
}

/// Whether a table is named as another's stand-in while that is rebuilt: `new_plots`, `_plots_old`.
fn is_copy(table: &Declared, of: &Declared) -> bool {
    table.name.to_lowercase().contains(&of.name.to_lowercase())
}

/// Whether code uses the database as it is today. A migration uses it as it once was. `schema` holds what
/// the user's own file declares.
pub fn is_current(user: &StoredNode, schema: &[StoredNode]) -> bool {
    let path = user.file.as_deref().unwrap_or_default();
    let is_migration = |part: &str| {
        paths::stem(part)
            .to_lowercase()
            .split(['_', '-'])
            .any(|it| it.starts_with("migrat") || it == "alembic")
    };
    let migrates = |it: &StoredNode| {
        it.kind == NodeKind::Migration
            && it.file == user.file
            && (user.first_line..=user.last_line).contains(&it.line)
    };
    !user.is_test() && !path.split('/').any(is_migration) && !schema.iter().any(migrates)
}

pub fn finding(head: &System, base: &System, loss: &Loss, uses: &[Use]) -> Finding {
    let (what, evidence) = (&loss.what, callers(head, uses));
    let subject = match &loss.by {
        Some(statement) => View::new(head, Vec::new()).node(statement),
        None => View::new(base, Vec::new()).node(&what.node),
    };
    let noun = if what.node.kind == NodeKind::Column { "column" } else { "table" };
    let action = match (&loss.renamed_to, &loss.by) {
        (Some(new), _) => format!("renames the {noun} `{}` to `{}`", what.name, new.node.name),
        (None, Some(_)) => format!("drops the {noun} `{}`", what.name),
        (None, None) => format!("removes the {noun} `{}` from its schema", what.name),
    };
    let mut names: Vec<_> = uses.iter().map(|it| format!("`{}`", name_of(&it.user))).collect();
    names.sort_unstable();
    names.dedup();
    let message = format!("The change {action}, which code still uses: {}", list(names, 3));
    let name = format!("{}\0{}", subject.repo.as_deref().unwrap_or_default(), what.key);
    let finding = Finding::new(FindingKind::SchemaBreaksCode, Level::High, &name, subject, message);
    Finding { in_base: loss.by.is_none(), ..finding }.shown_by(evidence)
}

fn name_of(user: &StoredNode) -> &str {
    if matches!(user.kind, NodeKind::Field | NodeKind::Column) { user.qualified_name() } else { &user.name }
}
