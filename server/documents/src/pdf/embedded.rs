//! This machine's fonts, cut down to the characters that a document needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use pdf_writer::{
    Filter, Name, Pdf, Rect, Ref, Str,
    types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap},
};
use subsetter::GlyphRemapper;
use ttf_parser::Face;

use super::compressed;

const FOLDERS: [&str; 4] = ["/usr/share/fonts", "/usr/local/share/fonts", "/Library/Fonts", "/System/Library/Fonts"];
const HOME_FOLDERS: [&str; 3] = [".local/share/fonts", ".fonts", "Library/Fonts"];
const EXTENSIONS: [&str; 4] = ["ttf", "otf", "ttc", "otc"];

pub(super) struct Embedded {
    program: Vec<u8>,
    is_true_type: bool,
    /// Each character's glyph, and its width as a part of the size.
    pub(super) glyphs: BTreeMap<char, (u16, f32)>,
}

fn files_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let within = |path: PathBuf| if path.is_dir() && depth > 0 { files_in(&path, depth - 1) } else { vec![path] };
    let is_font = |path: &PathBuf| {
        path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
    };
    paths.flat_map(within).filter(|path| is_font(path) && path.is_file()).collect()
}

/// Those most like Helvetica first.
pub(super) fn font_files() -> Vec<PathBuf> {
    let own = std::env::home_dir().into_iter().flat_map(|home| HOME_FOLDERS.map(|folder| home.join(folder)));
    let folders = FOLDERS.into_iter().map(PathBuf::from).chain(own);
    let mut files: Vec<_> = folders.flat_map(|folder| files_in(&folder, 3)).collect();
    files.sort_by_cached_key(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (!name.contains("Sans") || name.contains("Mono"), name.len(), path.clone())
    });
    files
}

impl Embedded {
    /// With those of the characters that the font has. `None` if it has none, or cannot be used.
    pub(super) fn new(path: &Path, characters: &BTreeSet<char>) -> Option<Self> {
        let file = std::fs::read(path).ok()?;
        let face = Face::parse(&file, 0)
            .ok()
            .filter(|face| face.is_regular() && !face.is_bold() && face.is_outline_embedding_allowed())?;
        // These have one glyph for a whole script, which says nothing.
        if path.to_string_lossy().contains("LastResort") {
            return None;
        }
        let mut kept = GlyphRemapper::new();
        let glyph = |char: &char| {
            // A font of coloured emoji has pictures in place of outlines.
            let id =
                face.glyph_index(*char).filter(|id| char.is_whitespace() || face.glyph_bounding_box(*id).is_some())?;
            let width = f32::from(face.glyph_hor_advance(id)?) / f32::from(face.units_per_em());
            Some((*char, (kept.remap(id.0), width)))
        };
        let glyphs =
            Some(characters.iter().filter_map(glyph).collect::<BTreeMap<_, _>>()).filter(|all| !all.is_empty())?;
        Some(Self {
            program: subsetter::subset(&file, 0, &kept).ok()?,
            is_true_type: face.tables().glyf.is_some(),
            glyphs,
        })
    }

    pub(super) fn write(&self, name: Name, pdf: &mut Pdf, next: &mut Ref) -> Ref {
        let [font, descendant, descriptor, program, meanings] = [(); 5].map(|()| next.bump());
        let system = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
        pdf.type0_font(font)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(descendant)
            .to_unicode(meanings);
        let mut cmap = UnicodeCmap::new(name, system);
        {
            let mut own = pdf.cid_font(descendant);
            own.subtype(if self.is_true_type { CidFontType::Type2 } else { CidFontType::Type0 });
            own.base_font(name).system_info(system).font_descriptor(descriptor);
            if self.is_true_type {
                own.cid_to_gid_map_predefined(Name(b"Identity"));
            }
            let mut widths = own.widths();
            for (char, (id, width)) in &self.glyphs {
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
            .pair(Name(if self.is_true_type { b"FontFile2" } else { b"FontFile3" }), program);
        {
            let packed = compressed(&self.program);
            let mut stream = pdf.stream(program, &packed);
            match self.is_true_type {
                true => stream.filter(Filter::FlateDecode).pair(Name(b"Length1"), self.program.len() as i32),
                false => stream.filter(Filter::FlateDecode).pair(Name(b"Subtype"), Name(b"OpenType")),
            };
        }
        pdf.cmap(meanings, &cmap.finish());
        font
    }
}
