//! A file's clean text, addressed the way compilers address it.

use crate::graph::Position;

/// What a column counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    const fn width(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

#[derive(Debug)]
pub struct Text {
    text: String,
    line_starts: Vec<usize>,
    is_ascii: bool,
}

impl Text {
    /// `text` has `\n` line ends and no BOM.
    pub fn new(text: String) -> Self {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { is_ascii: text.is_ascii(), text, line_starts }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The empty line after a last `\n` counts, since a range may end there.
    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// A line by its number from 1, without its end.
    pub fn line(&self, line: u32) -> Option<&str> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)?;
        let end = self.line_starts.get(line as usize).map_or(self.text.len(), |next| next - 1);
        Some(&self.text[start..end])
    }

    /// The position of a line and column that count from 0. `None` past the line's end or inside a character.
    pub fn position(&self, line: u32, column: u32, encoding: Encoding) -> Option<Position> {
        let line = line.checked_add(1)?;
        let text = self.line(line)?;
        if self.is_ascii || encoding == Encoding::Utf8 {
            return text.is_char_boundary(column as usize).then_some(Position { line, column });
        }
        let mut counted = 0;
        for (offset, character) in text.char_indices().chain([(text.len(), '\n')]) {
            if counted >= column {
                return (counted == column).then_some(Position { line, column: offset as u32 });
            }
            counted += encoding.width(character);
        }
        None
    }

    /// The reverse of [`Text::position`]'s column.
    pub fn column(&self, position: Position, encoding: Encoding) -> u32 {
        if self.is_ascii {
            return position.column;
        }
        self.around(position).0.chars().map(|character| encoding.width(character)).sum()
    }

    /// The line before the position, and from it on.
    pub fn around(&self, position: Position) -> (&str, &str) {
        let line = self.line(position.line).unwrap_or_default();
        line.split_at_checked(position.column as usize).unwrap_or((line, ""))
    }

    /// The word that starts at the position; empty when none does.
    pub fn word(&self, position: Position) -> &str {
        let rest = self.around(position).1;
        let sigil = usize::from(rest.starts_with('#'));
        let length = rest[sigil..].find(|it| !is_word_character(it)).map_or(rest.len(), |end| sigil + end);
        &rest[..length]
    }

    /// Whether an argument list follows the word at the position.
    pub fn is_called(&self, position: Position) -> bool {
        self.around(position).1[self.word(position).len()..].trim_start().starts_with('(')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_convert_in_every_encoding() {
        let text = Text::new("first\n\"é😀\"; go()\n".to_owned());
        let name = Position { line: 2, column: 10 };
        for (encoding, column) in [(Encoding::Utf8, 10), (Encoding::Utf16, 7), (Encoding::Utf32, 6)] {
            assert_eq!(text.position(1, column, encoding), Some(name));
            assert_eq!(text.column(name, encoding), column);
        }
        assert_eq!((text.word(name), text.is_called(name)), ("go", true));
    }

    #[test]
    fn places_that_do_not_exist_are_none() {
        let text = Text::new("😀x".to_owned());
        assert_eq!(text.position(0, 1, Encoding::Utf16), None);
        assert_eq!(text.position(0, 1, Encoding::Utf8), None);
        assert_eq!(text.position(0, 4, Encoding::Utf16), None);
        assert_eq!(text.position(u32::MAX, 0, Encoding::Utf8), None);
        assert_eq!(text.position(0, 3, Encoding::Utf16), Some(Position { line: 1, column: 5 }));
    }
}
