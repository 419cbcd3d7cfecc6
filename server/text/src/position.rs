//! Line and column positions, in the units that editors count in.

use ropey::{Rope, RopeSlice};

/// Both count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// What a column counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Unit {
    /// The byte offset of a position. One past the end of its line or of the text is clamped, and one inside a
    /// character moves to its start.
    pub fn offset(self, text: &Rope, position: Position) -> usize {
        let Some(line) = text.get_line(position.line).map(without_ending) else {
            return text.len_bytes();
        };
        let chars = match self {
            Self::Utf8 => line.byte_to_char(position.column.min(line.len_bytes())),
            Self::Utf16 => line.utf16_cu_to_char(position.column.min(line.len_utf16_cu())),
            Self::Utf32 => position.column.min(line.len_chars()),
        };
        text.line_to_byte(position.line) + line.char_to_byte(chars)
    }

    pub fn position(self, text: &Rope, offset: usize) -> Position {
        let offset = offset.min(text.len_bytes());
        let line = text.byte_to_line(offset);
        let bytes = offset - text.line_to_byte(line);
        let column = match self {
            Self::Utf8 => bytes,
            Self::Utf32 => text.line(line).byte_to_char(bytes),
            Self::Utf16 => text.line(line).char_to_utf16_cu(text.line(line).byte_to_char(bytes)),
        };
        Position { line, column }
    }
}

fn without_ending(line: RopeSlice) -> RopeSlice {
    let ending = line.chars_at(line.len_chars()).reversed().take_while(|char| matches!(char, '\r' | '\n')).count();
    line.slice(..line.len_chars() - ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "first\r\nlet s = \"😀é中\"; x\r\nlast";

    #[test]
    fn both_units_find_the_same_byte() {
        let (text, x) = (Rope::from(TEXT), TEXT.find('x').unwrap());
        for (unit, column) in [(Unit::Utf8, 21), (Unit::Utf16, 16)] {
            assert_eq!(unit.offset(&text, Position { line: 1, column }), x);
            assert_eq!(unit.position(&text, x), Position { line: 1, column });
        }
    }

    #[test]
    fn a_position_that_is_not_there_is_clamped() {
        let text = Rope::from(TEXT);
        for unit in [Unit::Utf8, Unit::Utf16] {
            assert_eq!(unit.offset(&text, Position { line: 0, column: 99 }), 5);
            assert_eq!(unit.offset(&text, Position { line: 99, column: 0 }), TEXT.len());
            assert_eq!(unit.offset(&text, Position { line: 1, column: 10 }), TEXT.find('😀').unwrap());
        }
    }
}
