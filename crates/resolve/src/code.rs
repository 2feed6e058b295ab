//! Writes what was found in code into the graph: each file's references, imports and uses of other packages.

mod wiring;

use blastline_model::code::{ImportStyle, Role, Traits};
use blastline_model::graph::{EdgeFlags, FileIndex, NodeIndex, Outcome, Position, Relation, Site};
use blastline_model::rules::Modules;
use blastline_model::{EdgeKind, Key, Need, NodeKind, Provenance};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::GraphBuilder;
use crate::contracts;
use crate::frameworks::{Dispatch, Holder, Wiring};
use crate::modules::Target;
use crate::nodes::Nodes;
use crate::program::{At, Def, Program};
use crate::references::{FileReferences, OutsideUse, Reference, Verdict};

pub(crate) struct Writer<'w, 'a> {
    program: &'w Program<'a>,
    nodes: &'w Nodes<'w, 'a>,
    pub builder: &'w mut GraphBuilder,
    registrations: &'w FxHashSet<At>,
    inert: &'w FxHashSet<At>,
    inert_records: &'w FxHashSet<At>,
    dispatches: &'w FxHashMap<(At, Def), Dispatch>,
    /// Where calls leave for another service, which accounts for them even if their stubs are missing.
    departures: FxHashSet<(u32, Position)>,
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(
        program: &'w Program<'a>,
        nodes: &'w Nodes<'w, 'a>,
        wiring: &'w Wiring,
        builder: &'w mut GraphBuilder,
    ) -> Self {
        let departures = wiring.outbound.iter().map(|it| (it.from.file, it.at)).collect();
        Self {
            program,
            nodes,
            builder,
            registrations: &wiring.registrations,
            inert: &wiring.inert,
            inert_records: &wiring.inert_records,
            dispatches: &wiring.dispatches,
            departures,
        }
    }

    fn around(&self, at: At) -> NodeIndex {
        self.nodes.holding(Holder::around(self.program, at))
    }

    fn relate_at(&mut self, at: At, kind: EdgeKind, target: NodeIndex, flags: EdgeFlags) {
        let relation = self.relation_at(at, kind, target, flags);
        self.builder.relate(relation);
    }

    fn relation_at(&self, at: At, kind: EdgeKind, target: NodeIndex, flags: EdgeFlags) -> Relation {
        let site = Some((FileIndex(at.file), self.program.expression(at).at));
        let flags = if self.program.source(at.file).is_stub { flags | EdgeFlags::INERT } else { flags };
        let source = self.around(at);
        let flags = flags | self.timing(at, source);
        Relation { at: site, flags, ..Relation::new(source, kind, target) }
    }

    /// Loading a file runs neither its script nor the functions that its variables hold.
    fn timing(&self, at: At, holder: NodeIndex) -> EdgeFlags {
        let (program, kind) = (self.program, self.builder.graph.node(holder).kind);
        let line = program.expression(at).at.line;
        let in_script = program.code(at.file).script_lines.is_some_and(|it| (it.0..=it.1).contains(&line));
        let waits = match kind {
            NodeKind::File => in_script,
            NodeKind::Variable | NodeKind::Constant => {
                in_script || program.around(at).any(|def| program.def(def).kind.is_callable())
            }
            _ => false,
        };
        if waits { EdgeFlags::NOT_ON_LOAD } else { EdgeFlags::empty() }
    }

    fn stand_in(&mut self, file: u32, need: Need) -> NodeIndex {
        match &need.key {
            Key::Topic { system, name } => self.builder.topic(system.as_deref(), name),
            _ => self.builder.stand_in(self.program.source(file).unit, &need),
        }
    }

    pub fn file(&mut self, file: u32, found: &FileReferences<'_>) {
        let (program, source) = (self.program, self.program.source(file));
        let first_site = self.builder.graph.sites.len();
        found.references.iter().for_each(|reference| self.reference(reference));
        self.builder.graph.sites[first_site..].sort_by_key(|site| site.position);
        for &(at, kind, def) in &found.implied {
            let flags = if self.inert_records.contains(&at) { EdgeFlags::INERT } else { EdgeFlags::empty() };
            self.nodes.of(def).into_iter().for_each(|target| self.relate_at(at, kind, target, flags));
        }
        for it in &found.unwritten {
            let Some(target) = self.nodes.of(it.target) else { continue };
            let notes = vec![smol_str::format_smolstr!("{}: {}", source.language, it.rule)];
            let relation = self.relation_at(it.at, it.kind, target, it.flags);
            let provenance = if it.is_assumed { Provenance::AstAssumed } else { relation.provenance };
            self.builder.relate(Relation { notes, provenance, ..relation });
        }
        // `dispatch::narrow` reads these and takes them out again.
        for it in &found.receivers.classes {
            let is_overruled = self.dispatches.contains_key(&(it.at, it.method));
            let Some(class) = self.nodes.of(it.class).filter(|_| !is_overruled) else { continue };
            let below = if it.with_subtypes { EdgeFlags::VIRTUAL } else { EdgeFlags::empty() };
            self.relate_at(it.at, EdgeKind::References, class, EdgeFlags::KNOWN_RECEIVER | below);
        }
        found.outside.iter().for_each(|used| self.outside(used));
        for (table, string) in &source.whole().tables {
            let target = self.stand_in(file, Key::Table { name: table.to_string() }.into());
            self.relate_at(At { file, id: *string }, EdgeKind::References, target, EdgeFlags::empty());
        }
        for (def, definition) in source.definitions(file) {
            let Some(node) = self.nodes.of(def) else { continue };
            if definition.is(Traits::INITIALIZER) {
                self.builder.relate(Relation::new(NodeIndex(file), EdgeKind::Calls, node));
            }
            if let Some(contract) = source.is_stub.then(|| contracts::behind_stub(program, def)).flatten() {
                let target = self.contract(file, contract);
                self.builder.relate(Relation::new(node, EdgeKind::References, target));
            }
        }
        self.imports(file, found);
    }

    /// Any copy of a declaration may be the one that stubs are made from, so code depends on its name.
    fn contract(&mut self, file: u32, declaration: Def) -> NodeIndex {
        self.stand_in(file, Key::Contract { name: contracts::full_name(self.program, declaration) }.into())
    }

    fn reference(&mut self, reference: &Reference) {
        let (program, at) = (self.program, reference.at);
        let (expression, rules) = (program.expression(at), program.rules(at.file));
        let source = self.around(at);
        let outcome = match reference.verdict {
            Verdict::To(def) if program.rules(def.file).declares_contracts && !rules.declares_contracts => {
                let target = self.contract(at.file, def);
                let kind = if reference.kind == EdgeKind::Accesses {
                    EdgeKind::Accesses
                } else {
                    EdgeKind::References
                };
                return self.relate_at(at, kind, target, reference.flags & EdgeFlags::TYPE_ONLY);
            }
            Verdict::To(def) => match self.nodes.of(def) {
                Some(target) => Outcome::Resolved(target),
                None => return,
            },
            Verdict::External => Outcome::External,
            Verdict::Ambiguous => Outcome::Ambiguous,
            Verdict::Unresolved if self.departures.contains(&(at.file, expression.at)) => Outcome::External,
            Verdict::Unresolved => Outcome::Unresolved,
        };
        let holder = self.builder.graph.node(source);
        let only_registers = holder.kind == NodeKind::File && self.registrations.contains(&at);
        let mut flags = reference.flags | self.timing(at, source);
        if let Verdict::To(def) = reference.verdict {
            flags = self.dispatches.get(&(at, def)).map_or(flags, |it| it.applied_to(flags));
        }
        flags.set(
            EdgeFlags::INERT,
            only_registers || self.inert.contains(&at) || program.source(at.file).is_stub,
        );
        let is_exact =
            reference.is_bound && rules.binds_names_exactly && matches!(outcome, Outcome::Resolved(_));
        // A type is made of its fields' types.
        if let (NodeKind::Field, Role::Type, Some(owner), Outcome::Resolved(target)) =
            (holder.kind, expression.role, holder.owner, outcome)
        {
            let site = Some((FileIndex(at.file), expression.at));
            self.builder.relate(Relation {
                flags,
                at: site,
                ..Relation::new(owner, EdgeKind::References, target)
            });
        }
        self.builder.graph.sites.push(Site {
            file: FileIndex(at.file),
            position: expression.at,
            name: program.name_of(at).unwrap_or_default().trim_end_matches('!').into(),
            source,
            kind: reference.kind,
            outcome,
            provenance: if is_exact { Provenance::AstResolved } else { Provenance::AstInferred },
            flags,
            exact: reference.exact,
            lookup: reference.lookup,
        });
    }

    /// A use of another package depends on that package, and on the definition there if it is ever indexed.
    fn outside(&mut self, used: &OutsideUse<'_>) {
        let rules = self.program.rules(used.at.file);
        let Some(ecosystem) = rules.ecosystem.filter(|_| !(rules.is_standard)(used.package)) else { return };
        let type_only = if self.program.expression(used.at).role == Role::Type {
            EdgeFlags::TYPE_ONLY
        } else {
            EdgeFlags::empty()
        };
        // Where a folder is a package, several distributions can share the first names of a path.
        let is_tree = matches!(rules.modules, Modules::FileTree { .. });
        let submodule = used.names.first().filter(|name| is_tree && name.starts_with(char::is_lowercase));
        let name =
            submodule.map_or_else(|| used.package.to_owned(), |name| format!("{}.{name}", used.package));
        let package = self.stand_in(used.at.file, Key::Package { ecosystem, name }.into());
        self.relate_at(used.at, EdgeKind::References, package, type_only);
        // Leading names in lower case may be submodules, which a symbol's key leaves out.
        let first = used
            .names
            .iter()
            .position(|name| name.starts_with(char::is_uppercase))
            .unwrap_or(used.names.len().saturating_sub(1));
        if let names @ ([_] | [_, _]) = &used.names[first..] {
            let key = Key::Symbol {
                ecosystem,
                module: (rules.imported_as)(used.package).to_owned(),
                name: names.join("."),
            };
            let symbol = self.stand_in(used.at.file, key.into());
            self.relate_at(used.at, used.kind, symbol, type_only);
        }
    }

    fn imports(&mut self, file: u32, found: &FileReferences<'_>) {
        let (program, source) = (self.program, self.program.source(file));
        let targets = found
            .references
            .iter()
            .filter_map(|it| if let Verdict::To(def) = it.verdict { Some(def.file) } else { None });
        let used: FxHashSet<u32> = targets.collect();
        for (place, (import, &target)) in source.code.imports.iter().zip(&source.imports).enumerate() {
            let mut files: Vec<u32> = match target {
                Target::Inside(_, Some(only)) => vec![only],
                // Of a package, the files that are used; with none, it is imported for all its effects.
                Target::Inside(module, None) => {
                    let parts = program.modules.get(module).parts.iter().map(|part| part.0);
                    let is_test = |file: u32| program.source(file).code.is_test;
                    // A package's tests are not imported with it, unless it is made for tests.
                    let is_for_tests = parts.clone().all(is_test);
                    let parts = parts.filter(move |&it| is_for_tests || !is_test(it));
                    let is_used = parts.clone().any(|it| used.contains(&it));
                    let has_effects = source.rules.modules == Modules::Folders;
                    parts.filter(|it| if is_used { used.contains(it) } else { has_effects }).collect()
                }
                Target::Outside | Target::Missing => Vec::new(),
            };
            let is_this = |at: &At| matches!(program.form(*at), blastline_model::code::Expr::Import(id) if id.get() == place);
            files.extend(found.imported_files.iter().filter(|(at, _)| is_this(at)).map(|it| it.1));
            let mut targets: Vec<_> = files.into_iter().map(NodeIndex).collect();
            if let Some(ecosystem) = source
                .rules
                .ecosystem
                .filter(|_| target == Target::Outside && !(source.rules.is_standard)(&import.specifier))
            {
                let is_package = !import.specifier.starts_with(['.', '/']) && !import.specifier.is_empty();
                let key = is_package.then(|| Key::Package { ecosystem, name: import.specifier.to_string() });
                targets.extend(key.map(|key| self.stand_in(file, key.into())));
            }
            let mut flags = match import.style {
                ImportStyle::Static => EdgeFlags::empty(),
                ImportStyle::Dynamic => EdgeFlags::DYNAMIC_IMPORT,
                ImportStyle::ReExport => EdgeFlags::RE_EXPORT,
            };
            flags.set(EdgeFlags::TYPE_ONLY, import.type_only);
            let provenance = if source.rules.binds_names_exactly {
                Provenance::AstResolved
            } else {
                Provenance::AstInferred
            };
            for target in targets {
                let (at, notes) = (Some((FileIndex(file), import.at)), import.names.clone());
                self.builder.relate(Relation {
                    source: NodeIndex(file),
                    target,
                    kind: EdgeKind::Imports,
                    provenance,
                    flags,
                    at,
                    notes,
                });
            }
        }
    }
}
