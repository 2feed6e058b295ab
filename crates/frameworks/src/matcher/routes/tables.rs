//! Routes and mounts that are given as the rows of a table.

use blastline_model::code::Expr;
use blastline_model::graph::GapCause;

use super::unknown::Part;
use crate::flow::{Origin, Point};
use crate::format::actions::routes::{NewRoute, RouteAction};
use crate::format::{Action, Arg, Model};
use crate::matcher::calls::Call;
use crate::matcher::routers::{Mount, or_empty};
use crate::matcher::{Matcher, paths};

const MAX_ROWS: usize = 4000;

impl<'a> Matcher<'_, 'a> {
    /// The rows of the lists, and lists of lists, that `table` picks. What is no list is one row.
    pub(in crate::matcher) fn table_rows(&mut self, call: &Call, table: Option<&Arg>) -> Vec<Origin> {
        let (program, mut rows, mut seen) = (self.program, Vec::new(), rustc_hash::FxHashSet::default());
        let mut pending = self.pick(call, table);
        pending.reverse();
        for _ in 0..MAX_ROWS {
            let Some(point) = pending.pop() else { break };
            for origin in self.tracer.origins(&point) {
                let inner: Option<Vec<Point>> = match &origin {
                    Origin::Def(_) => None,
                    Origin::Module(_) => Some(
                        self.defs_of(&origin).into_iter().flat_map(|it| self.tracer.held_by(it)).collect(),
                    ),
                    Origin::Expr(source) => match program.form(source.at) {
                        Expr::Tuple(_) => None,
                        // A list may be made of itself and more.
                        Expr::Concat(_) if !seen.insert(source.at) => Some(Vec::new()),
                        Expr::Concat(parts) => {
                            Some(program.items(source.at.file, parts).map(|it| source.to(it)).collect())
                        }
                        _ => self.tracer.items_written(source).map(|mut items| {
                            items.extend(if seen.insert(source.at) {
                                self.added_to(source)
                            } else {
                                Vec::new()
                            });
                            items
                        }),
                    },
                };
                match inner {
                    Some(inner) => pending.extend(inner.into_iter().rev()),
                    None => rows.push(origin),
                }
            }
        }
        rows
    }

    /// Each row of a table of routes, as the call that describes it.
    pub(in crate::matcher) fn route_rows(&mut self, call: &Call, new: &NewRoute) -> Vec<Call> {
        let (program, rows) = (self.program, self.table_rows(call, new.each.as_ref()));
        let described = |row| match (row, new.described_by.as_deref()) {
            (Origin::Def(function), name @ Some(_)) => {
                self.decorators(function).into_iter().find(|it| program.name_of(it.callee) == name)
            }
            (Origin::Expr(row), None) => Call::row(program, row),
            _ => None,
        };
        rows.into_iter().filter_map(described).collect()
    }

    pub(super) fn table(&mut self, call: &Call, model: &'a Model, new: &'a NewRoute) {
        let program = self.program;
        let is_unread = |row: &Origin| matches!(row, Origin::Expr(it) if matches!(program.form(it.at), Expr::Member { .. } | Expr::Index { .. }));
        if self.table_rows(call, new.each.as_ref()).iter().any(is_unread) {
            self.gap(call.point.at, GapCause::Route, &format!("part of a table of routes ({})", model.name));
        }
        for row in self.route_rows(call, new) {
            let has_rule = self.matches(&row).iter().any(|it| matches!(it.1.action, Action::Routes(_)));
            let is_router = has_rule && !self.routers_at(&row.point, model, false).is_empty();
            if new.described_by.is_some() || !is_router && !self.pick(&row, &new.path).is_empty() {
                self.one_route(call, &row, model, new);
                continue;
            }
            // A row may also be a table that is made elsewhere.
            let prefixes = self.route_patterns(call, &new.prefix, model, Part::Prefix);
            let middleware = self.middleware(call, new.middleware.as_ref(), model);
            for child in self.routers_at(&row.point, model, false) {
                for parent in self.routers_for(call, new.parent.as_ref(), model) {
                    for prefix in or_empty(&prefixes) {
                        let mount = Mount::on(parent, prefix, call.point.at);
                        self.routers.mount(child, Mount { middleware: middleware.clone(), ..mount });
                    }
                }
            }
        }
    }

    pub(super) fn mount_table(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::MountTable { rows, prefix, targets, children } = action else { return };
        let (program, at) = (self.program, call.point.at);
        let root = self.routers_for(call, None, model)[0];
        let mut pending =
            Vec::from_iter(self.table_rows(call, Some(rows)).into_iter().map(|it| (it, String::new())));
        for _ in 0..MAX_ROWS {
            let Some((row, mut outer)) = pending.pop() else { break };
            let mut mounted = Vec::new();
            match row {
                Origin::Def(class) => mounted = self.routers_of_definition(class, model, false),
                Origin::Expr(row) => {
                    let Some(row) = Call::row(program, row) else { continue };
                    let own = self.route_patterns(&row, prefix, model, Part::Prefix);
                    outer = paths::join(&outer, own.first().map_or("", String::as_str));
                    for target in self.pick(&row, targets) {
                        mounted.extend(self.routers_at(&target, model, false));
                    }
                    pending.extend(
                        self.table_rows(&row, Some(children)).into_iter().map(|it| (it, outer.clone())),
                    );
                }
                Origin::Module(_) => {}
            }
            mounted.into_iter().for_each(|child| self.routers.mount(child, Mount::on(root, &outer, at)));
        }
    }
}
