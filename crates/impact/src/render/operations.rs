//! One service's operations.

use std::collections::BTreeSet;

use super::Document;
use super::document::Style::{Code, Figure, Words};
use super::figures::{basis, calls, errors, latency, location};
use crate::operations::{Neighbour, Operation, Operations};
use blastline_graph::words::{count, list};

const SHOWN_NEIGHBOURS: usize = 3;

pub fn operations(report: &Operations) -> Document {
    let (name, many) = (&report.service.name, report.operations.len());
    let mut document = Document::new(format!("{name} has {}", count(many, "operation")));
    let row = |it: &Operation| {
        let entry = it.entry_point.then_some("(outside)").into_iter();
        let callers = parties(&it.callers, entry.chain(it.requested_by.iter().map(String::as_str)), "<-");
        let figures = [calls, errors, latency].map(|cell| it.traffic.as_ref().map(cell).unwrap_or_default());
        let rest = [callers, parties(&it.callees, [].into_iter(), "->"), location(&it.node, &report.basis)];
        [it.node.name.to_string()].into_iter().chain(figures).chain(rest).collect()
    };
    let columns = [
        ("Operation", Code),
        ("Traffic", Figure),
        ("Errors", Figure),
        ("Latency", Figure),
        ("Called by", Words),
        ("Calls", Words),
        ("Where", Code),
    ];
    document.table("", &columns, report.operations.iter().map(row).collect());
    super::map::add_topics(&mut document, &report.topics);
    document.notes("", [report.service.reason.clone(), basis(&report.basis)]);
    document
}

fn parties<'a>(traced: &'a [Neighbour], more: impl Iterator<Item = &'a str>, arrow: &str) -> String {
    let names: BTreeSet<_> = traced.iter().map(|it| it.party.as_str()).chain(more).collect();
    if names.is_empty() { String::new() } else { format!("{arrow} {}", list(names, SHOWN_NEIGHBOURS)) }
}
