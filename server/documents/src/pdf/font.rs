//! The fonts that every reader has, where they will do, and otherwise one of the system's, embedded.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::Context;
use pdf_writer::{
    Filter, Name, Pdf, Rect, Ref, Str,
    types::{CidFontType, FontFlags, SystemInfo, TextRenderingMode, UnicodeCmap},
};

use super::compressed;
use crate::blocks::Run;

const FACES: [&str; 5] = ["Helvetica", "Helvetica-Bold", "Helvetica-Oblique", "Helvetica-BoldOblique", "Courier"];
const FOLDERS: [&str; 4] = ["/usr/share/fonts", "/usr/local/share/fonts", "/Library/Fonts", "/System/Library/Fonts"];
/// What WinAnsi has from 0x80 to 0x9F. From there on it is Unicode.
const WINDOWS: &str = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

pub(super) enum Font {
    Standard,
    /// With each character's glyph, and its width as a part of the size.
    Embedded {
        file: Vec<u8>,
        glyphs: BTreeMap<char, (u16, f32)>,
    },
}

fn win_ansi(char: char) -> Option<u8> {
    let in_windows = || WINDOWS.chars().position(|known| known == char).map(|at| 0x80 + at as u8);
    u8::try_from(char).ok().or_else(in_windows)
}

fn font_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let within = |path: PathBuf| if path.is_dir() && depth > 0 { font_files(&path, depth - 1) } else { vec![path] };
    paths.flat_map(within).filter(|path| path.extension().is_some_and(|extension| extension == "ttf")).collect()
}

impl Font {
    pub(super) fn with(characters: BTreeSet<char>) -> anyhow::Result<Self> {
        let unusual: String = characters.iter().filter(|char| win_ansi(**char).is_none()).take(20).collect();
        if unusual.is_empty() {
            return Ok(Self::Standard);
        }
        let mut files: Vec<_> = FOLDERS.iter().flat_map(|folder| font_files(Path::new(folder), 3)).collect();
        files.sort_by_cached_key(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            (!name.contains("Sans") || name.contains("Mono"), name.len(), path.clone())
        });
        let suiting = |path: &PathBuf| {
            let file = std::fs::read(path).ok()?;
            let face = ttf_parser::Face::parse(&file, 0)
                .ok()
                .filter(|face| face.is_regular() && face.is_outline_embedding_allowed())?;
            let glyph = |char: &char| {
                let id = face.glyph_index(*char)?;
                Some((*char, (id.0, f32::from(face.glyph_hor_advance(id)?) / f32::from(face.units_per_em()))))
            };
            let glyphs =
                characters.iter().map(glyph).collect::<Option<_>>().filter(|_| face.tables().glyf.is_some())?;
            Some(Self::Embedded { file, glyphs })
        };
        let advice =
            || format!("no one TrueType font on this system has all of these: {unusual}. Install one, or write a docx");
        files.iter().find_map(suiting).with_context(advice)
    }

    pub(super) fn face(run: &Run) -> &'static str {
        FACES[if run.is_code { 4 } else { usize::from(run.is_bold) + 2 * usize::from(run.is_italic) }]
    }

    /// For the standard fonts it errs on the wide side, which is enough to break lines.
    pub(super) fn width(&self, char: char, run: &Run) -> f32 {
        let usual = match char {
            _ if char.is_control() => return 0.0,
            _ if let Self::Embedded { glyphs, .. } = self => return glyphs.get(&char).map_or(0.0, |(_, width)| *width),
            _ if run.is_code => return 0.6,
            _ if " !'(),-./:;I[\\]`fijlrt|".contains(char) => 0.3,
            _ if "%@MWmwÆŒæœ—…™‰".contains(char) => 0.95,
            _ if char.is_uppercase() => 0.73,
            _ => 0.56,
        };
        if run.is_bold { usual * 1.1 } else { usual }
    }

    pub(super) fn encoded(&self, text: &str) -> Vec<u8> {
        match self {
            Self::Standard => text.chars().filter_map(win_ansi).collect(),
            Self::Embedded { glyphs, .. } => {
                text.chars().filter_map(|char| glyphs.get(&char)).flat_map(|(id, _)| id.to_be_bytes()).collect()
            }
        }
    }

    /// An embedded font has one face, which is made bold by drawing its outline too.
    pub(super) fn rendering(&self, run: &Run) -> TextRenderingMode {
        if run.is_bold && matches!(self, Self::Embedded { .. }) {
            TextRenderingMode::FillStroke
        } else {
            TextRenderingMode::Fill
        }
    }

    /// Returns the object for each face.
    pub(super) fn write(&self, pdf: &mut Pdf, next: &mut Ref) -> [(&'static str, Ref); 5] {
        let Self::Embedded { file, glyphs } = self else {
            return FACES.map(|face| {
                let id = next.bump();
                pdf.type1_font(id).base_font(Name(face.as_bytes())).encoding_predefined(Name(b"WinAnsiEncoding"));
                (face, id)
            });
        };
        let [font, descendant, descriptor, program, meanings] = [(); 5].map(|()| next.bump());
        let (name, system) =
            (Name(b"Embedded"), SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 });
        pdf.type0_font(font)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(descendant)
            .to_unicode(meanings);
        let mut cmap = UnicodeCmap::new(name, system);
        {
            let mut own = pdf.cid_font(descendant);
            own.subtype(CidFontType::Type2).base_font(name).system_info(system).font_descriptor(descriptor);
            let mut widths = own.cid_to_gid_map_predefined(Name(b"Identity")).widths();
            for (char, (id, width)) in glyphs {
                widths.consecutive(*id, [width * 1000.0]);
                cmap.pair(*id, *char);
            }
        }
        pdf.font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(-1000.0, -400.0, 2000.0, 1200.0))
            .italic_angle(0.0)
            .ascent(900.0)
            .descent(-250.0)
            .cap_height(700.0)
            .stem_v(80.0)
            .font_file2(program);
        pdf.stream(program, &compressed(file)).filter(Filter::FlateDecode).pair(Name(b"Length1"), file.len() as i32);
        pdf.cmap(meanings, &cmap.finish());
        FACES.map(|face| (face, font))
    }
}
