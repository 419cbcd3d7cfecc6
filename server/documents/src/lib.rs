//! Office documents and PDF: their text as Markdown, and new ones from Markdown, rows or slides.
//!
//! Nothing here does I/O, apart from looking for a font. A hostile file can make a reader panic or use any amount of
//! memory, so [`read`] is to be called in a process of its own.

mod blocks;
mod draft;
mod formulas;
mod package;
mod pdf;
mod pictures;
mod reading;
mod sheets;
mod slides;
mod text;

use std::{cell::RefCell, path::Path};

use anyhow::bail;
use draft::Draft;
pub use draft::Loader;
pub use reading::{Document, Part, read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sheets::Sheet;
pub use slides::Slide;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Docx,
    Xlsx,
    Pptx,
    Odt,
    Ods,
    Odp,
    Pdf,
}

impl Format {
    /// By its extension. A file that is read is known by its content instead.
    pub fn of(path: &Path) -> Option<Self> {
        Self::deserialize(serde_json::Value::from(path.extension()?.to_str()?.to_lowercase())).ok()
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// What a new document holds. Its format says which of these it takes.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Content {
    /// For docx, odt and pdf: Markdown, with headings, lists, tables, code, bold, italics, links and pictures, as
    /// `![description](path)`.
    pub content: Option<String>,
    /// For xlsx and ods.
    #[serde(default)]
    pub sheets: Vec<Sheet>,
    /// For pptx and odp.
    #[serde(default)]
    pub slides: Vec<Slide>,
}

impl Content {
    /// The files that it names as pictures.
    pub fn pictures(&self) -> Vec<String> {
        let names = RefCell::new(Vec::new());
        let note = |name: &str| {
            names.borrow_mut().push(name.to_owned());
            bail!("it is only noted")
        };
        let mut draft = Draft::new(&note);
        blocks::parse(self.content.as_deref().unwrap_or_default(), &mut draft);
        slides::pages(&self.slides, &mut draft);
        names.take()
    }
}

pub struct Written {
    pub bytes: Vec<u8>,
    /// A sentence for each thing that was asked for and is not in it.
    pub remarks: Vec<String>,
}

pub fn write(format: Format, content: &Content, load: Loader) -> anyhow::Result<Written> {
    let mut draft = Draft::new(load);
    Ok(Written { bytes: bytes_of(format, content, &mut draft)?, remarks: draft.into_remarks() })
}

fn bytes_of(
    format: Format,
    Content { content, sheets, slides }: &Content,
    draft: &mut Draft,
) -> anyhow::Result<Vec<u8>> {
    match (format, content, &sheets[..], &slides[..]) {
        (Format::Docx, Some(markdown), [], []) => text::docx(&blocks::parse(markdown, draft), &draft.pictures),
        (Format::Odt, Some(markdown), [], []) => text::odt(&blocks::parse(markdown, draft), &draft.pictures),
        (Format::Pdf, Some(markdown), [], []) => pdf::write(&blocks::parse(markdown, draft), draft),
        (Format::Xlsx, None, [_, ..], []) => sheets::xlsx(sheets),
        (Format::Ods, None, [_, ..], []) => sheets::ods(sheets),
        (Format::Pptx, None, [], [_, ..]) => slides::pptx(&slides::pages(slides, draft), &draft.pictures),
        (Format::Odp, None, [], [_, ..]) => slides::odp(&slides::pages(slides, draft), &draft.pictures),
        (Format::Docx | Format::Odt | Format::Pdf, ..) => bail!("a {} is made from `content` alone", format.name()),
        (Format::Xlsx | Format::Ods, ..) => bail!("an {} is made from `sheets` alone", format.name()),
        (Format::Pptx | Format::Odp, ..) => bail!("a {} is made from `slides` alone", format.name()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(format: Format, content: serde_json::Value) -> anyhow::Result<Vec<u8>> {
        Ok(write(format, &serde_json::from_value(content)?, &picture)?.bytes)
    }

    fn picture(name: &str) -> anyhow::Result<Vec<u8>> {
        let mut bytes = std::io::Cursor::new(Vec::new());
        pairls_images::RgbImage::new(40, 20).write_to(&mut bytes, pairls_images::ImageFormat::from_path(name)?)?;
        Ok(bytes.into_inner())
    }

    fn remarks(format: Format, markdown: &str) -> String {
        let content = Content { content: Some(markdown.to_owned()), ..Content::default() };
        write(format, &content, &picture).unwrap().remarks.join("\n")
    }

    fn read_back(format: Format, content: serde_json::Value) -> Vec<(String, String)> {
        let document = read(&written(format, content).unwrap()).unwrap();
        assert_eq!(document.format, format);
        document.parts.into_iter().map(|part| (part.name, part.text)).collect()
    }

    #[test]
    fn text_keeps_its_structure_and_whatever_looks_like_markup() {
        let markdown = "# A <b> & é\n\nSee [this](https://a.test/?a&b).\n\n- one\n  - two\n\n| a | b |\n| --- | --- |\n| 1 \\| 2 |  |";
        for format in [Format::Docx, Format::Odt] {
            assert_eq!(read_back(format, json!({ "content": markdown }))[0].1, markdown);
        }
    }

    #[test]
    fn text_in_a_cell_stays_text_and_only_a_formula_is_one() {
        let rows = json!([["=1+1", "007", " a  b", "_x0041_", 1.5, true], [null, "x\ny"]]);
        let expected = "| | A | B | C | D | E | F |\n| --- | --- | --- | --- | --- | --- | --- |\n| 1 | =1+1 | 007 |  a  b | _x0041_ | 1.5 | true |\n| 2 |  | x<br>y |  |  |  |  |";
        for format in [Format::Xlsx, Format::Ods] {
            assert_eq!(
                read_back(format, json!({ "sheets": [{ "name": "A & B", "rows": rows }] })),
                [("A & B".into(), expected.into())]
            );
        }
        let refusal = |sheets| written(Format::Xlsx, json!({ "sheets": sheets })).unwrap_err().to_string();
        assert!(refusal(json!([{ "name": "a/b", "rows": [] }])).contains("sheet's name"));
        assert!(refusal(json!([{ "rows": [["x".repeat(40_000)]] }])).contains("32,767"));
    }

    #[test]
    fn slides_keep_their_order() {
        let slides: Vec<_> =
            (1..=11).map(|number| json!({ "title": format!("T{number}"), "bullets": ["a", "  b"] })).collect();
        for format in [Format::Pptx, Format::Odp] {
            assert_eq!(
                read_back(format, json!({ "slides": slides }))[9],
                ("Slide 10".into(), "# T10\n\n- a\n  - b".into())
            );
        }
    }

    #[test]
    fn slides_keep_their_notes_and_their_marks_are_no_text() {
        let bullets = ["**Bold** and `code`", "1. Not a list", "# 2 * 3 < <b>"];
        let slides = json!({ "slides": [{ "title": "*T*", "bullets": bullets, "notes": "Say it & go." }] });
        for format in [Format::Pptx, Format::Odp] {
            let expected = "# T\n\n- Bold and code\n- 1. Not a list\n- # 2 * 3 < <b>\n\nNotes: Say it & go.";
            assert_eq!(read_back(format, slides.clone())[0].1, expected);
        }
        assert!(written(Format::Pptx, json!({ "slides": [{ "subtitle": "Lost" }] })).is_err());
    }

    #[test]
    fn what_a_document_cannot_take_is_named() {
        let markdown = "![A](a.png) ![B](b.jpg) ![Web](https://a.test/c.png) ![Odd](d.txt) [Near](e.md)\n\n| ![Cell](f.png) |\n| - |";
        for format in [Format::Docx, Format::Odt, Format::Pdf] {
            let said = remarks(format, markdown);
            let named = ["a.png", "b.jpg", "c.png", "d.txt", "e.md", "f.png"].map(|name| said.contains(name));
            assert_eq!(named, [false, false, true, true, true, true], "{said}");
            assert!(read_back(format, json!({ "content": markdown }))[0].1.contains("[Web] [Odd] Near"));
            assert_eq!(remarks(format, "# Plain\n\n---\n\n[Far](https://a.test)"), "");
        }
    }

    #[test]
    fn a_character_that_no_font_has_costs_a_pdf_only_that_character() {
        // These are not assigned, so no machine has them.
        let markdown = "Well\u{FE0F} done \u{50000}, all.";
        assert_eq!(read_back(Format::Pdf, json!({ "content": markdown }))[0].1, "Well done ?, all.");
        assert!(remarks(Format::Pdf, markdown).contains("\u{50000}"));
        let refusal = written(Format::Pdf, json!({ "content": "\u{50000}\u{50001}." })).unwrap_err();
        assert!(refusal.to_string().contains("most of"));
    }

    #[test]
    fn a_pdf_runs_on_over_its_pages() {
        let pages =
            read_back(Format::Pdf, json!({ "content": format!("# Café (1)\n\n{}last", "word ".repeat(3_000)) }));
        assert!(pages.len() > 2 && pages[0].1.starts_with("Café (1)") && pages[pages.len() - 1].1.ends_with("last"));
        assert_eq!(pages.iter().map(|(_, text)| text.matches("word").count()).sum::<usize>(), 3_000);
    }
}
