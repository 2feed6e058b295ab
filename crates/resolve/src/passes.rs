//! Runs the passes over a repository's code, recalling what it can.

use std::ops::Range;

use blastline_model::EdgeKind;
use blastline_model::graph::{CodeGraph, FileIndex, NodeIndex, Relation};
use blastline_model::rules::Catalog;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::builder::GraphBuilder;
use crate::code::Writer;
use crate::digest::digest;
use crate::frameworks::{Frameworks, Interpreter, Wiring};
use crate::ledger::{Ledger, Stage};
use crate::memo::{self, FileMemo, Memos, Output, TypesMemo};
use crate::nodes::{Nodes, is_node};
use crate::program::{Def, Program};
use crate::reads::{Read, Subject, recorded};
use crate::references::{self, FileReferences};
use crate::source::Files;
use crate::tables;
use crate::unseen::{self, Suspects};
use crate::usage::Usage;
use crate::uses::Uses;

pub(crate) fn run(
    files: Files<'_>,
    catalog: &Catalog,
    frameworks: &dyn Frameworks,
    memos: &mut Memos,
    builder: &mut GraphBuilder,
) -> Suspects {
    let units = builder.graph.units.clone();
    let unit_of = |file: usize| {
        builder.unit_of(FileIndex::new(file)).map(|unit| (unit, units[unit.get()].folder.as_str()))
    };
    let file_units: Vec<_> = (0..files.facts.len()).map(unit_of).collect();
    let mut program = Program::new(files, &file_units, catalog, &frameworks.libraries());
    memos.files.resize_with(files.facts.len(), || None);
    let mut ledger = Ledger::open(&program, files.facts);
    memo::refresh(&program, &mut ledger, &mut memos.files);
    let mut inheritance = TypesMemo::complete(&mut program, &mut ledger, &mut memos.types);

    let mut passes = Passes { program: &program, ledger, memos: &mut memos.files };
    let (uses, found) = passes.references();
    let in_records = uses.iter().flat_map(|uses| {
        uses.overrides.iter().map(|&(own, base)| (uses.of(own), EdgeKind::Overrides, uses.of(base)))
    });
    inheritance.extend(in_records);
    inheritance.sort_unstable();
    inheritance.dedup();
    let mut wiring = {
        let usage = Usage::new(&uses, &inheritance);
        passes.frameworks(&usage, &*frameworks.interpreter(&program, &usage, catalog))
    };
    let nodes = Nodes::new(&program, std::mem::take(&mut wiring.promoted), &uses, &inheritance, builder);
    tables::mark(&wiring.data, &nodes, builder);
    let suspects = unseen::suspects(&program, &nodes, &uses, files, &wiring);
    drop(uses);

    let mut writer = Writer::new(&program, &nodes, &wiring, builder);
    passes.write(found, &nodes, &wiring, &mut writer);
    for (source, kind, target) in inheritance {
        if let (Some(source), Some(target)) = (nodes.of(source), nodes.of(target)) {
            writer.builder.relate(Relation::new(source, kind, target));
        }
    }
    writer.wiring(&wiring);
    tables::write(&wiring.data, files.facts, &nodes, writer.builder);
    unseen::relate_assumed(&wiring, &nodes, writer.builder);
    suspects
}

struct Passes<'p, 'a> {
    program: &'p Program<'a>,
    ledger: Ledger,
    /// Present for exactly the files that hold code.
    memos: &'p mut [Option<FileMemo>],
}

/// How a file's edges get into the graph.
enum Plan<'a> {
    Nothing,
    /// From its memo, whose nodes are these.
    Replay(Vec<NodeIndex>),
    Write(FileReferences<'a>),
}

/// A file's part of the graph's sites and relations, and what was looked up to write it.
struct Written {
    sites: Range<usize>,
    relations: Range<usize>,
    reads: Vec<Read>,
}

impl<'a> Passes<'_, 'a> {
    /// What every file uses, and the references of those that could not be recalled.
    fn references(&mut self) -> (Vec<Uses<Def>>, Vec<Option<FileReferences<'a>>>) {
        let (program, ledger) = (self.program, &self.ledger);
        let each = self.memos.par_iter_mut().with_max_len(4).enumerate().map(|(file, memo)| {
            let (file, Some(memo)) = (file as u32, memo) else { return (Uses::default(), None) };
            let recalled = ledger.recall(memo.uses.as_ref(), Stage::Hierarchy);
            if let Some(uses) = recalled.and_then(|it| it.renamed(|identity| ledger.definition(identity))) {
                return (uses, None);
            }
            let ((uses, found), reads) = recorded(file, || {
                let found = references::resolve(program, file);
                (Uses::new(program, file, &found, |def| is_node(program, def, &|_| false)), found)
            });
            let keys = ledger.keys(program, &reads, [Subject::Own(program.source(file).identity).key()]);
            let lasting = uses.renamed(|def| Some(ledger.identity(def)));
            memo.uses = lasting.map(|uses| ledger.hold(keys, Stage::Hierarchy, uses));
            (memo.output, memo.is_new) = (None, true);
            (uses, Some(found))
        });
        each.unzip()
    }

    fn frameworks(&mut self, usage: &Usage, interpreter: &dyn Interpreter) -> Wiring {
        let program = self.program;
        usage.enter(program, &mut self.ledger);
        self.ledger.add(Subject::Layout, Stage::Usage, interpreter.digest());
        let ledger = &self.ledger;
        let idle = self.memos.par_iter_mut().with_max_len(4).enumerate().map(|(file, memo)| {
            let (file, Some(memo)) = (file as u32, memo) else { return Some(Vec::new()) };
            if let Some(asked) = ledger.recall(memo.idle.as_ref(), Stage::Usage) {
                return asked.as_ref()?.iter().map(|&identity| ledger.definition(identity)).collect();
            }
            let (asked, reads) = recorded(file, || interpreter.survey(file));
            let keys = ledger.keys(program, &reads, [Subject::Own(program.source(file).identity).key()]);
            let lasting = asked.as_ref().map(|asked| asked.iter().map(|&def| ledger.identity(def)).collect());
            (memo.idle, memo.is_new) = (Some(ledger.hold(keys, Stage::Usage, lasting)), true);
            asked
        });
        interpreter.find(idle.collect())
    }

    fn write(
        &mut self,
        found: Vec<Option<FileReferences<'a>>>,
        nodes: &Nodes<'_, 'a>,
        wiring: &Wiring,
        writer: &mut Writer<'_, 'a>,
    ) {
        let ids: Vec<_> = writer.builder.graph.nodes.iter().map(|node| digest(&node.id)).collect();
        nodes.enter(&writer.builder.graph, &ids, &mut self.ledger);
        wiring.enter(self.program, &mut self.ledger);
        let plans = self.plans(found, &ids.into_iter().zip((0..).map(NodeIndex)).collect());

        let site_count = plans.iter().zip(&*self.memos).map(|(plan, memo)| match plan {
            Plan::Write(found) => found.references.len(),
            _ => memo.as_ref().and_then(|it| it.output.as_ref()).map_or(0, Output::site_count),
        });
        writer.builder.graph.sites.reserve_exact(site_count.sum());
        let written = (0..).zip(plans).zip(&*self.memos).map(|((file, plan), memo)| {
            let ends = |graph: &CodeGraph| (graph.sites.len(), graph.relations.len());
            match plan {
                Plan::Nothing => None,
                Plan::Replay(nodes) => {
                    memo.as_ref()?.output.as_ref()?.replay(FileIndex(file), &nodes, writer.builder);
                    None
                }
                Plan::Write(found) => {
                    let before = ends(&writer.builder.graph);
                    let ((), reads) = recorded(file, || writer.file(file, &found));
                    let after = ends(&writer.builder.graph);
                    Some(Written { sites: before.0..after.0, relations: before.1..after.1, reads })
                }
            }
        });
        let written = written.collect();
        self.remember(written, &writer.builder.graph);
    }

    fn plans(
        &self,
        found: Vec<Option<FileReferences<'a>>>,
        nodes: &FxHashMap<u64, NodeIndex>,
    ) -> Vec<Plan<'a>> {
        let recall = |memo: &FileMemo| {
            let (output, keys) = (memo.output.as_ref()?, &memo.uses.as_ref()?.keys);
            (self.ledger.digest(keys, Stage::Nodes) == output.digest).then(|| output.locate(nodes))?
        };
        let plans = found.into_par_iter().zip(&*self.memos).enumerate().map(|(file, (found, memo))| {
            let Some(memo) = memo else { return Plan::Nothing };
            let resolve = || references::resolve(self.program, file as u32);
            recall(memo).map_or_else(|| Plan::Write(found.unwrap_or_else(resolve)), Plan::Replay)
        });
        plans.collect()
    }

    fn remember(&mut self, written: Vec<Option<Written>>, graph: &CodeGraph) {
        let (program, ledger) = (self.program, &self.ledger);
        self.memos.par_iter_mut().zip(written).enumerate().for_each(|(file, (memo, written))| {
            let (Some(memo), Some(written)) = (memo, written) else { return };
            let Some(uses) = memo.uses.take() else { return };
            let keys = ledger.keys(program, &written.reads, uses.keys);
            let (sites, relations) = (&graph.sites[written.sites], &graph.relations[written.relations]);
            let mut output = Output::of(graph, FileIndex::new(file), sites, relations);
            output.iter_mut().for_each(|it| it.digest = ledger.digest(&keys, Stage::Nodes));
            memo.is_new |= output.is_some() || memo.output.is_some();
            (memo.uses, memo.output) = (Some(ledger.hold(keys, Stage::Hierarchy, uses.value)), output);
        });
    }
}
