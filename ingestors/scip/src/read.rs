//! Decodes an index one top-level field at a time.
//!
//! Invariant: at most one document is in memory, and input that ends inside a field is an error.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use blastline_model::answers::Encoding;
use protobuf::Message;
use scip::types::occurrence::{Typed_enclosing_range, Typed_range};
use scip::types::{
    self, Metadata, MultiLineRange, PositionEncoding, SingleLineRange, SymbolInformation, SymbolRole,
};

use crate::Error;

const MAX_DOCUMENT_BYTES: u64 = 256 << 20;

const METADATA: u64 = 1;
const DOCUMENT: u64 = 2;
const EXTERNAL_SYMBOL: u64 = 3;

/// A line and a column, both from 0, in the document's own encoding.
pub(crate) type Point = (u32, u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Range {
    pub start: Point,
    pub end: Point,
}

#[derive(Debug)]
pub(crate) struct Occurrence {
    pub range: Range,
    pub symbol: String,
    roles: i32,
    /// The whole declaration. Only definitions have one here, whatever the indexer wrote.
    pub enclosing: Option<Range>,
}

impl Occurrence {
    pub fn has(&self, role: SymbolRole) -> bool {
        self.roles & role as i32 != 0
    }

    pub fn is_definition(&self) -> bool {
        self.has(SymbolRole::Definition)
    }
}

#[derive(Debug)]
pub(crate) struct Document {
    pub path: String,
    pub language: String,
    /// `None` when the indexer does not say.
    pub encoding: Option<Encoding>,
    /// Usually empty.
    pub text: String,
    /// Sorted by where they start.
    pub occurrences: Vec<Occurrence>,
    pub symbols: Vec<SymbolInformation>,
}

pub(crate) struct Reader<'a> {
    input: Box<dyn BufRead + 'a>,
    pub metadata: Option<Metadata>,
    fields: u64,
    body: Vec<u8>,
}

impl<'a> Reader<'a> {
    /// The input may be compressed with gzip or zstd.
    pub fn new(input: impl Read + 'a) -> Result<Self, Error> {
        let mut input = BufReader::new(input);
        let input: Box<dyn BufRead> = match input.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(input))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(BufReader::new(zstd::Decoder::with_buffer(input)?)),
            _ => Box::new(input),
        };
        Ok(Self { input, metadata: None, fields: 0, body: Vec::new() })
    }

    pub fn next_document(&mut self) -> Result<Option<Document>, Error> {
        while !self.input.fill_buf()?.is_empty() {
            let tag = self.varint()?;
            let (field, wire_type) = (tag >> 3, tag & 7);
            let is_known = matches!(field, METADATA | DOCUMENT | EXTERNAL_SYMBOL);
            // A later version of the format may add fields, but a file cannot start with one.
            let length = match wire_type {
                2 if is_known => self.varint()?,
                _ if is_known || field == 0 || self.fields == 0 => return Err(self.damaged()),
                0 => self.varint().map(|_| 0)?,
                1 => 8,
                2 => self.varint()?,
                5 => 4,
                _ => return Err(self.damaged()),
            };
            if length > MAX_DOCUMENT_BYTES {
                return Err(if self.fields == 0 { Error::NotScip } else { Error::TooLarge(length) });
            }
            self.body.clear();
            if (&mut self.input).take(length).read_to_end(&mut self.body)? as u64 != length {
                return Err(Error::Truncated);
            }

            let document = match field {
                METADATA => {
                    self.metadata = Some(Metadata::parse_from_bytes(&self.body).map_err(|_| self.damaged())?);
                    None
                }
                DOCUMENT => Some(types::Document::parse_from_bytes(&self.body).map_err(|_| self.damaged())?),
                _ => None,
            };
            self.fields += 1;
            if let Some(document) = document {
                return Ok(Some(document.into()));
            }
        }
        Ok(None)
    }

    fn varint(&mut self) -> Result<u64, Error> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let mut byte = [0];
            self.input.read_exact(&mut byte)?;
            value |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                return Ok(value);
            }
        }
        Err(self.damaged())
    }

    fn damaged(&self) -> Error {
        if self.fields == 0 { Error::NotScip } else { Error::Damaged }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        if cause.kind() == ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(cause) }
    }
}

impl From<types::Document> for Document {
    fn from(document: types::Document) -> Self {
        let encoding = match document.position_encoding.enum_value_or_default() {
            PositionEncoding::UnspecifiedPositionEncoding => None,
            PositionEncoding::UTF8CodeUnitOffsetFromLineStart => Some(Encoding::Utf8),
            PositionEncoding::UTF16CodeUnitOffsetFromLineStart => Some(Encoding::Utf16),
            PositionEncoding::UTF32CodeUnitOffsetFromLineStart => Some(Encoding::Utf32),
        };
        let mut occurrences: Vec<_> = document.occurrences.into_iter().filter_map(occurrence).collect();
        occurrences.sort_by_key(|occurrence| occurrence.range.start);
        Self {
            // Indexers on Windows have been known to ignore the rule about separators.
            path: document.relative_path.replace('\\', "/"),
            language: document.language,
            encoding,
            text: document.text,
            occurrences,
            symbols: document.symbols,
        }
    }
}

/// `None` for one that only colours syntax, or has no valid range. Typed ranges win over the old lists.
fn occurrence(raw: types::Occurrence) -> Option<Occurrence> {
    let range = match &raw.typed_range {
        Some(Typed_range::SingleLineRange(range)) => single_line(range),
        Some(Typed_range::MultiLineRange(range)) => multi_line(range),
        _ => listed(&raw.range),
    }?;
    let enclosing = match &raw.typed_enclosing_range {
        Some(Typed_enclosing_range::SingleLineEnclosingRange(range)) => single_line(range),
        Some(Typed_enclosing_range::MultiLineEnclosingRange(range)) => multi_line(range),
        _ => listed(&raw.enclosing_range),
    };
    let mut occurrence = Occurrence { range, symbol: raw.symbol, roles: raw.symbol_roles, enclosing };
    // On a reference, rust-analyzer gives the body of its target.
    occurrence.enclosing = enclosing.filter(|_| occurrence.is_definition());
    (!occurrence.symbol.is_empty()).then_some(occurrence)
}

fn single_line(range: &SingleLineRange) -> Option<Range> {
    listed(&[range.line, range.start_character, range.end_character])
}

fn multi_line(range: &MultiLineRange) -> Option<Range> {
    listed(&[range.start_line, range.start_character, range.end_line, range.end_character])
}

fn listed(numbers: &[i32]) -> Option<Range> {
    let point = |line: i32, column: i32| Some((line.try_into().ok()?, column.try_into().ok()?));
    let (start, end) = match *numbers {
        [line, start, end] => (point(line, start)?, point(line, end)?),
        [start_line, start, end_line, end] => (point(start_line, start)?, point(end_line, end)?),
        _ => return None,
    };
    (start <= end).then_some(Range { start, end })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn documents(bytes: &[u8]) -> Result<Vec<Document>, Error> {
        let mut reader = Reader::new(bytes)?;
        std::iter::from_fn(|| reader.next_document().transpose()).collect()
    }

    fn index(occurrences: Vec<types::Occurrence>) -> Vec<u8> {
        let document =
            types::Document { relative_path: "a.go".to_owned(), occurrences, ..Default::default() };
        types::Index { documents: vec![document], ..Default::default() }.write_to_bytes().unwrap()
    }

    #[test]
    fn typed_ranges_win_and_invalid_ones_are_dropped() {
        let old = |range: &[i32]| types::Occurrence {
            symbol: "local 1".to_owned(),
            range: range.to_vec(),
            ..Default::default()
        };
        let typed = SingleLineRange { line: 7, start_character: 1, end_character: 2, ..Default::default() };
        let both =
            types::Occurrence { typed_range: Some(Typed_range::SingleLineRange(typed)), ..old(&[0, 0, 1]) };
        let bytes = index(vec![both, old(&[1, 2, 3, 4]), old(&[1, 2]), old(&[-1, 0, 1]), old(&[1, 5, 2])]);
        let ranges: Vec<_> = documents(&bytes).unwrap()[0].occurrences.iter().map(|it| it.range).collect();
        assert_eq!(ranges, [Range { start: (1, 2), end: (3, 4) }, Range { start: (7, 1), end: (7, 2) }]);
    }

    #[test]
    fn every_cut_inside_a_field_is_noticed() {
        let bytes = index(vec![types::Occurrence { symbol: "x".repeat(200), ..Default::default() }]);
        for length in 1..bytes.len() {
            assert!(matches!(documents(&bytes[..length]), Err(Error::Truncated)), "cut at {length}");
        }
    }

    #[test]
    fn other_files_and_huge_documents_are_refused_but_new_fields_are_not() {
        assert!(matches!(documents(b"{\"metadata\": {}}"), Err(Error::NotScip)));
        let after_one = |more: &[u8]| documents(&[&index(Vec::new()), more].concat()).map(|all| all.len());
        assert!(matches!(after_one(&[0x12, 0xff, 0xff, 0xff, 0xff, 0x7f]), Err(Error::TooLarge(_))));
        assert!(matches!(after_one(&[0, 0, 0]), Err(Error::Damaged)));
        assert!(matches!(after_one(&[0x20, 0x01, 0x2a, 0x01, 0x00]), Ok(1)));
    }
}
