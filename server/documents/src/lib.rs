//! Office documents and PDF: their text as Markdown, and new ones from Markdown, rows or slides.
//!
//! Nothing here does I/O, apart from looking for a font. A hostile file can make a reader panic or use any amount of
//! memory, so [`read`] is to be called in a process of its own.

mod blocks;
mod formulas;
mod package;
mod pdf;
mod reading;
mod sheets;
mod slides;
mod text;

use std::path::Path;

use anyhow::bail;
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
    /// For docx, odt and pdf: Markdown, with headings, lists, tables, code, bold, italics and links.
    pub content: Option<String>,
    /// For xlsx and ods.
    #[serde(default)]
    pub sheets: Vec<Sheet>,
    /// For pptx and odp.
    #[serde(default)]
    pub slides: Vec<Slide>,
}

pub fn write(format: Format, Content { content, sheets, slides }: &Content) -> anyhow::Result<Vec<u8>> {
    match (format, content, &sheets[..], &slides[..]) {
        (Format::Docx, Some(markdown), [], []) => text::docx(&blocks::parse(markdown)),
        (Format::Odt, Some(markdown), [], []) => text::odt(&blocks::parse(markdown)),
        (Format::Pdf, Some(markdown), [], []) => pdf::write(&blocks::parse(markdown)),
        (Format::Xlsx, None, [_, ..], []) => sheets::xlsx(sheets),
        (Format::Ods, None, [_, ..], []) => sheets::ods(sheets),
        (Format::Pptx, None, [], [_, ..]) => slides::pptx(slides),
        (Format::Odp, None, [], [_, ..]) => slides::odp(slides),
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
        write(format, &serde_json::from_value(content)?)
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
    fn a_pdf_runs_on_over_its_pages() {
        let pages =
            read_back(Format::Pdf, json!({ "content": format!("# Café (1)\n\n{}last", "word ".repeat(3_000)) }));
        assert!(pages.len() > 2 && pages[0].1.starts_with("Café (1)") && pages[pages.len() - 1].1.ends_with("last"));
        assert_eq!(pages.iter().map(|(_, text)| text.matches("word").count()).sum::<usize>(), 3_000);
    }
}
