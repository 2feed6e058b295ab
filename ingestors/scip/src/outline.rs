//! Makes nodes from a document alone, for a language that we do not parse.

use blastline_model::answers::{Outline, OutlineNode, Text};
use blastline_model::graph::Position;
use blastline_model::{NodeKind, paths};
use rustc_hash::FxHashMap;
use scip::types::SymbolRole;
use scip::types::descriptor::Suffix;
use scip::types::symbol_information::Kind;

use crate::fit::Columns;
use crate::read::{Document, Range};
use crate::symbol::{self, Global, SymbolId, Symbols};

pub(crate) struct Outlined {
    pub outline: Outline,
    /// For each node, its symbol and the range that it holds.
    pub parts: Vec<(SymbolId, Range)>,
}

impl Outlined {
    /// The innermost node around a range.
    pub fn enclosing(&self, range: Range) -> Option<&OutlineNode> {
        let holds = |it: &Range| it.start <= range.start && range.end <= it.end;
        let candidates = self.parts.iter().zip(&self.outline.nodes).filter(|((_, held), _)| holds(held));
        candidates.max_by_key(|((_, held), _)| held.start).map(|(_, node)| node)
    }
}

pub(crate) fn outline(document: &Document, symbols: &Symbols, text: &Text, columns: Columns<'_>) -> Outlined {
    let kinds: FxHashMap<&str, Kind> =
        document.symbols.iter().map(|it| (it.symbol.as_str(), it.kind.enum_value_or_default())).collect();
    let definitions: Vec<_> = document
        .occurrences
        .iter()
        .filter(|it| it.is_definition())
        .filter_map(|it| Some((it, symbols.global(&it.symbol)?, columns.position(it.range.start)?)))
        .filter(|(_, symbol, _)| symbol.last().is_definition())
        .collect();

    let mut by_path = FxHashMap::default();
    for (place, (_, symbol, _)) in definitions.iter().enumerate() {
        by_path.entry((symbol.namespaces(), symbol.path())).or_insert(place as u32);
    }

    let (mut nodes, mut parts, mut taken) = (Vec::new(), Vec::new(), FxHashMap::<String, u32>::default());
    for (place, (occurrence, symbol, position)) in definitions.iter().enumerate() {
        let path = symbol.path();
        let kind = kind_of(symbol, kinds.get(occurrence.symbol.as_str()).copied(), path.len() > 1);
        let held = occurrence.enclosing.unwrap_or_else(|| {
            let next = definitions[place + 1..].iter().find(|(_, other, _)| !is_inside(other, &path));
            estimated_range(*position, kind, next.map(|(_, _, position)| position.line), text)
        });

        let mut id_in_file = format!("{}::{kind}", path.join("."));
        let disambiguator =
            symbol.implemented().and_then(|(_, base)| base).unwrap_or(&symbol.last().disambiguator);
        if !disambiguator.is_empty() {
            id_in_file = format!("{id_in_file}::{disambiguator}");
        }
        let ordinal = taken.entry(id_in_file.clone()).or_default();
        *ordinal += 1;
        if *ordinal > 1 {
            id_in_file = format!("{id_in_file}::{ordinal}");
        }

        nodes.push(OutlineNode {
            id_in_file,
            name: symbol.last().name.clone(),
            kind,
            position: *position,
            first_line: position.line.min(held.start.0.saturating_add(1)),
            last_line: held.end.0.saturating_add(1).clamp(position.line, text.line_count()),
            owner: by_path.get(&(symbol.namespaces(), path[..path.len() - 1].to_vec())).copied(),
            is_test: occurrence.has(SymbolRole::Test),
        });
        parts.push((symbol::id(&occurrence.symbol), held));
    }

    let language =
        if document.language.is_empty() { paths::extension(&document.path) } else { &document.language };
    let lines = text.as_str().lines().count() as u32;
    Outlined { outline: Outline { language: language.to_lowercase(), lines, nodes }, parts }
}

fn is_inside(symbol: &Global, owner: &[&str]) -> bool {
    let path = symbol.path();
    path.len() > owner.len() && path.starts_with(owner)
}

/// Without a range from the indexer, a function or type runs up to the next definition outside it,
/// and anything else holds its own line.
fn estimated_range(name: Position, kind: NodeKind, next_line: Option<u32>, text: &Text) -> Range {
    let last_line = if kind.is_callable() || kind.is_type() {
        next_line.map_or(text.line_count(), |next| next - 1).max(name.line)
    } else {
        name.line
    };
    Range { start: (name.line - 1, 0), end: (last_line - 1, u32::MAX) }
}

fn kind_of(symbol: &Global, declared: Option<Kind>, is_member: bool) -> NodeKind {
    match (declared.unwrap_or_default(), symbol.last().suffix) {
        (Kind::Interface | Kind::Trait | Kind::Protocol | Kind::TypeClass | Kind::Mixin, _) => {
            NodeKind::Interface
        }
        (Kind::Struct | Kind::Union, _) => NodeKind::Struct,
        (Kind::Enum, _) => NodeKind::Enum,
        (Kind::EnumMember, _) => NodeKind::EnumValue,
        (Kind::TypeAlias | Kind::AssociatedType, _) => NodeKind::Type,
        (Kind::Module | Kind::Namespace, _) => NodeKind::Module,
        (Kind::Constant, _) => NodeKind::Constant,
        (Kind::Macro, _) | (_, Suffix::Macro) => NodeKind::Macro,
        (_, Suffix::Type) => NodeKind::Class,
        (Kind::Function | Kind::Method | Kind::MethodSpecification, _) | (_, Suffix::Method) => {
            if is_member {
                NodeKind::Method
            } else {
                NodeKind::Function
            }
        }
        _ if is_member => NodeKind::Field,
        _ => NodeKind::Variable,
    }
}
