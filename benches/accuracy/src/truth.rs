//! The compiler's answer at each name, read straight from a SCIP index.
//!
//! Invariant: it depends only on the index and the source text, never on the graph being scored.

use std::collections::BTreeMap;

use anyhow::ensure;
use blastline_model::graph::Position;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use scip::types::descriptor::Suffix;
use scip::types::occurrence::Typed_range;
use scip::types::{Document, Index, Occurrence, PositionEncoding, SymbolRole};

use crate::grammar::Grammar;
use crate::syntax::SourceFile;

/// A place in [`Truth::files`], and a position in that file.
pub type Place = (usize, Position);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(usize);

/// What kind of thing the compiler names. Of several at one site, the first in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// A definition that the graph should have an edge to.
    Repository,
    Outside,
    /// A package, module or namespace, which only qualifies another name.
    Namespace,
    /// A parameter, or a variable inside a function.
    Local,
    /// The index does not say where it is defined.
    Unknown,
}

/// The symbols of one scope that the compiler names at a site.
pub struct Answer {
    pub scope: Scope,
    pub symbols: Vec<SymbolId>,
}

struct Symbol {
    text: String,
    /// The first file that mentions it.
    file: usize,
    definitions: Vec<Place>,
    /// The types that it extends or implements.
    bases: Vec<SymbolId>,
    scope: Scope,
}

#[derive(Default)]
struct Mentions {
    defined: Vec<SymbolId>,
    referenced: Vec<SymbolId>,
}

#[derive(Default)]
pub struct Truth {
    /// The files that the index covers.
    pub files: Vec<SourceFile>,
    symbols: Vec<Symbol>,
    /// A `local` symbol means something only within its file.
    ids: FxHashMap<(Option<usize>, String), SymbolId>,
    mentions: BTreeMap<Place, Mentions>,
}

const CONSTRUCTORS: [&str; 5] = ["`<constructor>`", "__init__", "__new__", "`<init>`", "`.ctor`"];

impl Truth {
    /// `read` gives the text of a file, by its path in the index.
    pub fn new(index: &Index, read: impl Fn(&str) -> anyhow::Result<String> + Sync) -> anyhow::Result<Self> {
        // A file that is compiled twice, with and without tests, may have two documents.
        let mut documents: BTreeMap<&str, Vec<&Document>> = BTreeMap::new();
        for document in &index.documents {
            let path = document.relative_path.as_str();
            if !path.starts_with('/') && !path.split('/').any(|part| matches!(part, ".." | "node_modules")) {
                documents.entry(path).or_default().push(document);
            }
        }
        let files = documents
            .par_iter()
            .filter_map(|(path, _)| Some((path, Grammar::of(path)?)))
            .map(|(path, grammar)| SourceFile::parse(path, grammar, &read(path)?))
            .collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(!files.is_empty(), "the index covers no file in a language that this benchmark reads");

        let mut truth = Self { files, ..Self::default() };
        for file in 0..truth.files.len() {
            for document in &documents[truth.files[file].path.as_str()] {
                truth.add(file, document)?;
            }
        }
        truth.assign_scopes();
        Ok(truth)
    }

    /// Every place where the compiler saw a reference, in order.
    pub fn references(&self) -> impl Iterator<Item = Place> {
        self.mentions.iter().filter(|(_, mentions)| !mentions.referenced.is_empty()).map(|(&place, _)| place)
    }

    pub fn answer(&self, place: Place) -> Answer {
        let mut symbols = self.mentions.get(&place).map(|at| at.referenced.clone()).unwrap_or_default();
        let is_builtin =
            self.files[place.0].grammar.omits_only_builtins && !self.mentions.contains_key(&place);
        let omitted = if is_builtin { Scope::Outside } else { Scope::Unknown };
        let scope = symbols.iter().map(|id| self.symbols[id.0].scope).min().unwrap_or(omitted);
        symbols.retain(|id| self.symbols[id.0].scope == scope);
        symbols.sort_unstable();
        Answer { scope, symbols }
    }

    /// Whether the definition whose name is at `target` is one that `answer` names.
    pub fn accepts(&self, answer: &Answer, target: Place, is_call: bool) -> bool {
        let Some(mentions) = self.mentions.get(&target) else { return false };
        // An attribute may be declared by any of its assignments, and the index marks only one.
        let ours = if mentions.defined.is_empty() { &mentions.referenced } else { &mentions.defined };
        ours.iter().any(|&ours| {
            answer.symbols.iter().any(|&theirs| {
                ours == theirs || self.is_shorthand_for(theirs, ours) || is_call && self.builds(ours, theirs)
            })
        })
    }

    pub fn is_type(&self, symbol: SymbolId) -> bool {
        self.symbols[symbol.0].text.ends_with('#')
    }

    /// The symbol's descriptors, without its package.
    pub fn name(&self, symbol: SymbolId) -> &str {
        let text = &self.symbols[symbol.0].text;
        text.splitn(5, ' ').nth(4).unwrap_or(text)
    }

    /// Whether one name both defines `property` and refers to `value`, as in `{ total }`.
    fn is_shorthand_for(&self, property: SymbolId, value: SymbolId) -> bool {
        self.symbols[property.0]
            .definitions
            .iter()
            .any(|place| self.mentions[place].referenced.contains(&value))
    }

    /// Whether `ours` and `theirs` are a class and its constructor, which it may inherit.
    fn builds(&self, ours: SymbolId, theirs: SymbolId) -> bool {
        if self.class_of_constructor(theirs) == Some(ours) {
            return true;
        }
        let Some(owner) = self.class_of_constructor(ours) else { return false };
        let (mut pending, mut seen) = (vec![theirs], FxHashSet::default());
        while let Some(class) = pending.pop() {
            if class == owner {
                return true;
            }
            if seen.insert(class) && !self.has_constructor(class) {
                pending.extend(&self.symbols[class.0].bases);
            }
        }
        false
    }

    fn class_of_constructor(&self, symbol: SymbolId) -> Option<SymbolId> {
        // Overloads are told apart inside the parentheses.
        let (named, _) = self.symbols[symbol.0].text.strip_suffix(").")?.rsplit_once('(')?;
        let class = CONSTRUCTORS.iter().find_map(|name| named.strip_suffix(name))?;
        self.ids.get(&(None, class.to_owned())).copied()
    }

    fn has_constructor(&self, class: SymbolId) -> bool {
        let class = &self.symbols[class.0].text;
        CONSTRUCTORS.iter().any(|name| self.ids.contains_key(&(None, format!("{class}{name}()."))))
    }

    fn intern(&mut self, file: usize, text: &str) -> SymbolId {
        let key = (text.starts_with("local ").then_some(file), text.to_owned());
        *self.ids.entry(key).or_insert_with(|| {
            let (definitions, bases) = (Vec::new(), Vec::new());
            self.symbols.push(Symbol {
                text: text.to_owned(),
                file,
                definitions,
                bases,
                scope: Scope::Unknown,
            });
            SymbolId(self.symbols.len() - 1)
        })
    }

    fn add(&mut self, file: usize, document: &Document) -> anyhow::Result<()> {
        let encoding = document.position_encoding.enum_value_or_default();
        for occurrence in document.occurrences.iter().filter(|occurrence| !occurrence.symbol.is_empty()) {
            let Some((line, start, end)) = single_line_range(occurrence) else { continue };
            let source = &self.files[file];
            let column =
                source.line(line + 1).and_then(|text| byte_column(text, start, encoding, source.grammar));
            let Some(column) = column else {
                anyhow::bail!("the index was made from other content than {}:{}", source.path, line + 1);
            };
            let id = self.intern(file, &occurrence.symbol);
            let place = (file, Position { line: line + 1, column });
            let is_definition = occurrence.symbol_roles & SymbolRole::Definition as i32 != 0;
            let mentions = self.mentions.entry(place).or_default();
            let list = if is_definition { &mut mentions.defined } else { &mut mentions.referenced };
            // A file defines its own module with an empty range, which is no name.
            if start < end && !list.contains(&id) {
                list.push(id);
            }
            if is_definition {
                self.symbols[id.0].definitions.push(place);
            }
        }
        for information in &document.symbols {
            for base in information.relationships.iter().filter(|relationship| relationship.is_implementation)
            {
                let (id, base) = (self.intern(file, &information.symbol), self.intern(file, &base.symbol));
                self.symbols[id.0].bases.push(base);
            }
        }
        Ok(())
    }

    fn assign_scopes(&mut self) {
        // scip-typescript refers to a constructor that has a modifier, but never defines it.
        for id in 0..self.symbols.len() {
            if let Some(class) = self.class_of_constructor(SymbolId(id))
                && self.symbols[id].definitions.is_empty()
            {
                self.symbols[id].definitions = self.symbols[class.0].definitions.clone();
            }
        }
        let defined = self.symbols.iter().filter(|symbol| !symbol.definitions.is_empty());
        let modules: FxHashSet<_> = defined.filter_map(|symbol| module(&symbol.text)).collect();
        let scopes: Vec<_> = self.symbols.par_iter().map(|symbol| self.scope(symbol, &modules)).collect();
        for (symbol, scope) in self.symbols.iter_mut().zip(scopes) {
            symbol.scope = scope;
        }
    }

    fn scope(&self, symbol: &Symbol, own_modules: &FxHashSet<&str>) -> Scope {
        let parsed = scip::symbol::parse_symbol(&symbol.text).ok();
        let last = parsed.as_ref().and_then(|parsed| parsed.descriptors.last());
        let suffix = last.map(|last| last.suffix.enum_value_or_default());
        if matches!(suffix, Some(Suffix::Namespace | Suffix::Package)) || symbol.text.ends_with("/__init__:")
        {
            return Scope::Namespace;
        }
        let is_parameter = matches!(suffix, Some(Suffix::Parameter | Suffix::TypeParameter));
        let module = module(&symbol.text);
        let scope_of = |&(file, position): &Place| {
            let file: &SourceFile = &self.files[file];
            // Indexers also call nested declarations and the methods of object literals local.
            let is_target = match module {
                None => file.declares_item(position),
                Some(_) => !is_parameter || file.is_parameter_property(position),
            };
            if file.is_in_import(position) {
                Scope::Unknown
            } else if is_target && !file.is_function_local(position) {
                Scope::Repository
            } else {
                Scope::Local
            }
        };
        symbol.definitions.iter().map(scope_of).min().unwrap_or(match module {
            _ if is_parameter => Scope::Local,
            Some(module) if !own_modules.contains(module) => Scope::Outside,
            None if self.files[symbol.file].grammar.has_library_locals => Scope::Outside,
            _ => Scope::Unknown,
        })
    }
}

/// A symbol up to the end of its namespaces; `None` for a `local` symbol. The package alone would not
/// do, since scip-python puts some of the standard library in the project's.
fn module(symbol: &str) -> Option<&str> {
    let descriptors = symbol.splitn(5, ' ').nth(4)?;
    Some(&symbol[..symbol.len() - descriptors.len() + descriptors.rfind('/').unwrap_or(0)])
}

/// The line and both columns, all from 0. A range over several lines is no name.
fn single_line_range(occurrence: &Occurrence) -> Option<(u32, u32, u32)> {
    let (line, start, end) = match (&occurrence.typed_range, occurrence.range.as_slice()) {
        (Some(Typed_range::SingleLineRange(range)), _) => {
            (range.line, range.start_character, range.end_character)
        }
        (None, &[line, start, end]) => (line, start, end),
        (None, &[line, start, last, end]) if line == last => (line, start, end),
        _ => return None,
    };
    Some((line.try_into().ok()?, start.try_into().ok()?, end.try_into().ok()?))
}

/// `None` if the line has no such column.
fn byte_column(line: &str, column: u32, encoding: PositionEncoding, grammar: &Grammar) -> Option<u32> {
    let width: fn(char) -> usize = match encoding {
        PositionEncoding::UTF8CodeUnitOffsetFromLineStart => char::len_utf8,
        PositionEncoding::UnspecifiedPositionEncoding if grammar.byte_columns => char::len_utf8,
        PositionEncoding::UTF32CodeUnitOffsetFromLineStart => |_| 1,
        _ => char::len_utf16,
    };
    if line.is_ascii() {
        return (column as usize <= line.len()).then_some(column);
    }
    let mut units = 0;
    for (byte, character) in line.char_indices().chain([(line.len(), '\n')]) {
        if units == column as usize {
            return Some(byte as u32);
        }
        units += width(character);
    }
    None
}
