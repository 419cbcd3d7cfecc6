//! Which font sets each character: one that every reader has where that will do, and otherwise one of this machine's.

use std::collections::BTreeSet;

use pdf_writer::{Name, Pdf, Ref};

use super::embedded::{Embedded, font_files};
use crate::blocks::Run;

const STANDARD: [&str; 5] = ["Helvetica", "Helvetica-Bold", "Helvetica-Oblique", "Helvetica-BoldOblique", "Courier"];
/// What WinAnsi has from 0x80 to 0x9F. From there on it is Unicode.
const WINDOWS: &str = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";
/// For a character that no font has.
pub(super) const STAND_IN: char = '?';

#[derive(Default)]
pub(super) struct Fonts {
    embedded: Vec<Embedded>,
    /// Whether the first of those sets Western letters too, so that no word is in two fonts.
    pub(super) has_own_text_font: bool,
    pub(super) missing: BTreeSet<char>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Font {
    Standard(&'static str),
    /// It has one face, of which bold and italics have to be made.
    Embedded(usize),
}

pub(super) struct Glyph {
    pub(super) font: Font,
    pub(super) code: Vec<u8>,
    /// As a part of the size.
    pub(super) width: f32,
}

fn win_ansi(char: char) -> Option<u8> {
    let in_windows = || WINDOWS.chars().position(|known| known == char).map(|at| 0x80 + at as u8);
    u8::try_from(char).ok().or_else(in_windows)
}

/// Controls, and the marks that only steer how their neighbours are drawn.
pub(super) fn is_unseen(char: char) -> bool {
    char.is_control() || matches!(char, '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}')
}

/// Latin, Greek or Cyrillic.
fn is_european(char: &char) -> bool {
    char.is_alphabetic() && matches!(char, '\0'..='\u{52F}' | '\u{1E00}'..='\u{1FFF}')
}

/// It errs on the wide side, which is enough to break lines.
fn standard_width(char: char, run: &Run) -> f32 {
    let usual = match char {
        _ if run.is_code => return 0.6,
        _ if " !'(),-./:;I[\\]`fijlrt|".contains(char) => 0.3,
        _ if "%@MWmwÆŒæœ—…™‰".contains(char) => 0.95,
        _ if char.is_uppercase() => 0.73,
        _ => 0.56,
    };
    if run.is_bold { usual * 1.1 } else { usual }
}

impl Font {
    pub(super) fn name(self) -> String {
        match self {
            Self::Standard(name) => name.to_owned(),
            Self::Embedded(index) => format!("Embedded{index}"),
        }
    }
}

impl Fonts {
    pub(super) fn with(characters: &BTreeSet<char>) -> Self {
        let missing = characters.iter().copied().filter(|char| win_ansi(*char).is_none()).collect();
        let mut fonts = Self { missing, ..Self::default() };
        let files = if fonts.missing.is_empty() { Vec::new() } else { font_files() };
        if fonts.missing.iter().any(is_european) {
            let suits = |font: &Embedded| {
                characters
                    .iter()
                    .filter(|char| is_european(char) || char.is_ascii())
                    .all(|char| font.glyphs.contains_key(char))
            };
            let found = files.iter().find_map(|path| Embedded::new(path, characters).filter(suits));
            fonts.has_own_text_font = found.is_some();
            fonts.adopt(found);
        }
        for path in &files {
            if fonts.missing.is_empty() {
                break;
            }
            fonts.adopt(Embedded::new(path, &fonts.missing));
        }
        fonts
    }

    fn adopt(&mut self, font: Option<Embedded>) {
        let Some(font) = font else { return };
        self.missing.retain(|char| !font.glyphs.contains_key(char));
        self.embedded.push(font);
    }

    pub(super) fn glyph(&self, char: char, run: &Run) -> Glyph {
        let in_font = |(index, font): (usize, &Embedded)| {
            let (id, width) = font.glyphs.get(&char)?;
            Some(Glyph { font: Font::Embedded(index), code: id.to_be_bytes().into(), width: *width })
        };
        match (self.embedded.iter().enumerate().find_map(in_font), win_ansi(char)) {
            (Some(glyph), code) if code.is_none() || !run.is_code => glyph,
            (_, Some(code)) => {
                let face = if run.is_code { 4 } else { usize::from(run.is_bold) + 2 * usize::from(run.is_italic) };
                Glyph { font: Font::Standard(STANDARD[face]), code: vec![code], width: standard_width(char, run) }
            }
            (_, None) => self.glyph(STAND_IN, run),
        }
    }

    pub(super) fn width(&self, char: char, run: &Run) -> f32 {
        if is_unseen(char) { 0.0 } else { self.glyph(char, run).width }
    }

    /// Returns each one's name and object.
    pub(super) fn write(&self, pdf: &mut Pdf, next: &mut Ref) -> Vec<(String, Ref)> {
        let mut written = Vec::new();
        for name in STANDARD {
            let id = next.bump();
            pdf.type1_font(id).base_font(Name(name.as_bytes())).encoding_predefined(Name(b"WinAnsiEncoding"));
            written.push((name.to_owned(), id));
        }
        for (index, font) in self.embedded.iter().enumerate() {
            let name = Font::Embedded(index).name();
            let id = font.write(Name(name.as_bytes()), pdf, next);
            written.push((name, id));
        }
        written
    }
}
