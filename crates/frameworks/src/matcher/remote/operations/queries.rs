//! Joins the fields that GraphQL queries select to their resolvers. Each resolver is the RPC
//! `graphql/Type.field`.
//!
//! A schema says which type a nested field is selected from. Where none does, it may be any type's field
//! of that name.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::code::{Expr, Role};
use blastline_model::graph::{EdgeFlags, Position};
use blastline_model::names::{capitalised, squeezed, words};
use blastline_model::{EdgeKind, NodeKind, paths};
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::frameworks::{Holder, Outbound, Tie};
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::documents::{Document, Query, ROOTS, Selection, may_start_document};
use super::resolvers::Resolver;
use super::rpc;
use crate::flow::HOLE;
use crate::format::Model;
use crate::matcher::Matcher;
use crate::matcher::remote::reading::{literals, mentions};

const SERVICE: &str = "graphql";
const FILE_START: Position = Position { line: 1, column: 0 };

/// A document, with the code that it is written in, or its own file.
struct Placed {
    holder: Holder,
    at: Position,
    document: Document,
}

#[derive(Default)]
struct Schema<'d> {
    /// By type and squeezed field: the field's name, the type of its result, and its document.
    fields: FxHashMap<(&'d str, String), (&'d str, &'d str, &'d Placed)>,
    types: FxHashSet<&'d str>,
    roots: FxHashMap<&'d str, &'static str>,
    fragments: FxHashMap<&'d str, Vec<&'d Query>>,
    /// By squeezed field: the type that each resolver says it is of, and the name that it is served by.
    resolved: FxHashMap<String, Vec<(String, String)>>,
}

impl<'d> Schema<'d> {
    fn new(documents: &'d [Placed]) -> Self {
        let mut schema = Self::default();
        schema
            .roots
            .extend(documents.iter().flat_map(|it| &it.document.roots).map(|it| (it.0.as_str(), it.1)));
        for placed in documents {
            for (owner, field, result) in &placed.document.fields {
                let owner = schema.roots.get(owner.as_str()).copied().unwrap_or(owner.as_str());
                schema.types.insert(owner);
                schema.fields.insert((owner, squeezed(field)), (field.as_str(), result.as_str(), placed));
            }
            for query in placed.document.queries.iter().filter(|it| it.is_fragment) {
                schema.fragments.entry(query.name.as_str()).or_default().push(query);
            }
        }
        schema
    }

    /// Code splits a root among classes such as `UserQueries`, and names it freely.
    fn type_of(&self, resolver: &Resolver) -> String {
        let (written, words) = (resolver.of_type.as_str(), words(&resolver.of_type));
        let has = |wanted: &[&str]| words.iter().any(|it| wanted.contains(&it.as_str()));
        let is_declared = |root: &&str| self.fields.contains_key(&(*root, squeezed(&resolver.field)));
        let root = match self.roots.get(written) {
            Some(&root) => Some(root),
            None if self.types.contains(written) && !ROOTS.contains(&written) => None,
            None if has(&["query", "queries"]) => Some(ROOTS[0]),
            None if has(&["mutation", "mutations"]) => Some(ROOTS[1]),
            None if has(&["subscriptions"]) || has(&["subscription"]) && has(&["root"]) => Some(ROOTS[2]),
            None => None,
        };
        // A table of root fields may hold those of all three.
        let declared = root.into_iter().chain(ROOTS).find(is_declared);
        root.map_or(written, |root| declared.unwrap_or(root)).to_owned()
    }

    /// The names of the resolvers that run for a query.
    fn selected_by(&self, query: &'d Query) -> BTreeSet<String> {
        let (mut names, mut spread) = (BTreeSet::new(), FxHashSet::default());
        let mut pending = vec![(Some(query.on.as_str()), &query.selections)];
        while let Some((parent, selections)) = pending.pop() {
            let parent = parent.map(|it| self.roots.get(it).copied().unwrap_or(it));
            for selection in selections {
                match selection {
                    Selection::Field(field, inner) => {
                        let declared = parent.and_then(|it| self.fields.get(&(it, squeezed(field))));
                        names.extend(self.resolvers_of(parent, field));
                        pending.push((declared.map(|it| it.1), inner));
                    }
                    Selection::Inline(on, inner) => pending.push((on.as_deref().or(parent), inner)),
                    Selection::Fragment(name) if spread.insert(name) => {
                        let fragments = self.fragments.get(name.as_str()).into_iter().flatten();
                        pending.extend(fragments.map(|&it| (Some(it.on.as_str()), &it.selections)));
                    }
                    Selection::Fragment(_) => {}
                }
            }
        }
        names
    }

    fn resolvers_of(&self, parent: Option<&str>, field: &str) -> Vec<String> {
        let namesakes = self.resolved.get(&squeezed(field)).into_iter().flatten();
        let own: Vec<_> =
            namesakes.clone().filter(|it| Some(it.0.as_str()) == parent).map(|it| it.1.clone()).collect();
        // A repository with no resolvers at all queries another's server.
        let is_elsewhere = self.resolved.is_empty() && !field.starts_with("__");
        match parent {
            _ if !own.is_empty() => own,
            Some(parent) if is_elsewhere || ROOTS.contains(&parent) => vec![format!("{parent}.{field}")],
            _ => {
                let is_known = |name: &str| self.types.contains(name);
                let may_be =
                    |name: &str| !(ROOTS.contains(&name) || (parent.is_some_and(is_known) && is_known(name)));
                namesakes.filter(|it| may_be(&it.0)).map(|it| it.1.clone()).collect()
            }
        }
    }
}

/// The name of what a string is handed to.
fn taker<'a>(program: &Program<'a>, string: At) -> Option<&'a str> {
    let Seat::In(call) = program.seat(string) else { return None };
    program.name_of(program.invocation(string.to(call))?.0)
}

impl<'a> Matcher<'_, 'a> {
    pub(in crate::matcher) fn documents_in(&mut self, file: u32, model: &'a Model, tags: &[String]) {
        let program = self.program;
        let is_tag = |name: &str| tags.iter().any(|it| it == name);
        let may_hold = |text: &str| is_tag(text) || text.len() > 5 && may_start_document(text, false);
        if tags.is_empty() || !program.code(file).texts.iter().any(|it| may_hold(it)) {
            return;
        }
        for (at, text) in literals(program, file).into_iter().filter(|it| it.1.contains('{')) {
            let is_tagged = taker(program, at).is_some_and(is_tag);
            // A generated tag lists every document, for its types.
            let is_listed = program
                .around(at)
                .any(|it| is_tag(&program.def(it).name) && program.def(it).kind.is_callable());
            if is_listed || !may_start_document(&text, is_tagged) {
                continue;
            }
            let (document, is_whole) = Document::read(&text);
            if !document.is_empty() && (is_whole || is_tagged || text.contains(HOLE) && text.contains('\n')) {
                self.note(model, model.line_of("conventions"), at);
                self.remote.operations.documents.push((at, document));
            }
        }
    }

    pub(super) fn finish_queries(&mut self, resolvers: Vec<Resolver>, in_code: Vec<(At, Document)>) {
        let program = self.program;
        let in_code = in_code.into_iter().map(|(at, document)| Placed {
            holder: Holder::around(program, at),
            at: program.expression(at).at,
            document,
        });
        let in_files = (0..program.file_count).filter_map(|file| {
            let document = Document::read(program.repository.facts(file).queries.as_deref()?).0;
            Some(Placed { holder: Holder { file, def: None }, at: FILE_START, document })
        });
        let documents: Vec<_> = in_code.chain(in_files).collect();
        let mut schema = Schema::new(&documents);
        resolvers.iter().for_each(|it| self.serve_field(it, &mut schema));
        let mut by_name = BTreeMap::<String, BTreeSet<String>>::new();
        for placed in &documents {
            for query in &placed.document.queries {
                let names = schema.selected_by(query);
                self.select_fields(placed.holder, placed.at, &names);
                let source = program.source(placed.holder.file);
                let file = (!source.has_code).then(|| paths::file_name(source.path).to_owned());
                let operation =
                    (!query.is_fragment && !query.name.is_empty()).then(|| capitalised(&query.name));
                for name in file.into_iter().chain(operation) {
                    by_name.entry(name).or_default().extend(names.iter().cloned());
                }
            }
        }
        if !by_name.is_empty() {
            self.select_by_generated_names(&by_name);
            self.select_by_imports(&by_name);
        }
    }

    fn serve_field(&mut self, resolver: &Resolver, schema: &mut Schema<'_>) {
        let (program, Some(&first)) = (self.program, resolver.handlers.first()) else { return };
        let (of_type, field) = (schema.type_of(resolver), squeezed(&resolver.field));
        let declared = schema
            .types
            .get(of_type.as_str())
            .and_then(|&it| schema.fields.get(&(it, field.clone())))
            .copied();
        let name = format!("{of_type}.{}", declared.map_or(resolver.field.as_str(), |it| it.0));
        self.promote(resolver.handlers.iter().copied(), &resolver.field);
        let (place, bodies) = (program.place_of(first), self.bodies_of(&resolver.handlers));
        self.add_entry_point(NodeKind::Rpc, rpc(SERVICE, &name), place, &bodies);
        // Code that holds a schema among other things is no part of every resolver.
        let declaration = declared.map(|it| it.2.holder).filter(|it| match it.def {
            Some(id) => !program.def(Def { file: it.file, id }).kind.is_callable(),
            None => !program.source(it.file).has_code,
        });
        self.wiring.ties.extend(declaration.map(|to| Tie {
            from: first.into(),
            to,
            kind: EdgeKind::References,
            flags: EdgeFlags::TYPE_ONLY,
            at: place,
            rule: "graphql: schema".into(),
        }));
        let is_guess = !ROOTS.contains(&resolver.of_type.as_str()) && of_type != resolver.of_type;
        let namesakes = schema.resolved.entry(field).or_default();
        namesakes.extend(is_guess.then(|| (resolver.of_type.clone(), name.clone())));
        namesakes.push((of_type, name));
    }

    fn select_fields(&mut self, from: Holder, at: Position, names: &BTreeSet<String>) {
        let needs = names.iter().map(|name| rpc(SERVICE, name).into());
        self.wiring.outbound.extend(needs.map(|need| Outbound { from, at, kind: EdgeKind::Requests, need }));
    }

    /// `useCartQuery()` runs the operation `Cart`, whether or not the code generated for it is checked in.
    fn select_by_generated_names(&mut self, operations: &BTreeMap<String, BTreeSet<String>>) {
        let program = self.program;
        let mut patterns = BTreeSet::new();
        let mut languages: Vec<_> =
            program.files().map(|(file, source)| (source.rules.family, file)).collect();
        languages.sort_unstable();
        languages.dedup_by_key(|it| it.0);
        for (_, file) in languages {
            patterns.extend(self.conventions(file).into_iter().flat_map(|it| &it.1.generated_queries));
        }
        let named = operations
            .iter()
            .flat_map(|(name, fields)| patterns.iter().map(move |it| (it.replace("{}", name), fields)));
        let named: FxHashMap<_, _> = named.collect();
        for at in mentions(program, |name| named.contains_key(name)) {
            let expression = program.expression(at);
            if matches!(expression.role, Role::Plumbing | Role::Type)
                || matches!(expression.form, Expr::Entry { .. })
            {
                continue;
            }
            let is_by_hand =
                |it: &Meaning<'_>| it.def().is_some_and(|it| !program.source(it.file).code.is_generated);
            let is_local = matches!(expression.form, Expr::Local(_));
            if !is_local && !self.tracer.evaluator.meanings(at).iter().any(is_by_hand) {
                let fields = named[program.name_of(at).unwrap_or_default()];
                self.select_fields(Holder::around(program, at), expression.at, fields);
            }
        }
    }

    /// A name that is imported from a document's file runs its operations.
    fn select_by_imports(&mut self, files: &BTreeMap<String, BTreeSet<String>>) {
        let program = self.program;
        let fields_of = |import: &str| files.get(paths::file_name(import)).filter(|_| import.contains('.'));
        for (file, source) in program.files() {
            if source.code.imports.iter().all(|it| fields_of(&it.specifier).is_none()) {
                continue;
            }
            for (at, expression) in source.expressions(file).filter(|it| it.1.role != Role::Plumbing) {
                if matches!(expression.form, Expr::Name(_))
                    && let Value::Outside(outside) = self.tracer.evaluator.value(at)
                    && let Some(fields) = fields_of(outside.package)
                {
                    self.select_fields(Holder::around(program, at), expression.at, fields);
                }
            }
        }
    }
}
