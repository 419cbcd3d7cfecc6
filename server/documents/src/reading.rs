//! Tells what a file is by its content, and reads it.

mod cells;
mod numbering;
mod odf;
mod open_xml;

use anyhow::{Context, bail, ensure};
use roxmltree::Node;
use serde::{Deserialize, Serialize};

use crate::{Format, package::Package};

const ENCRYPTED: &str = "it is encrypted; save a copy without the password";
/// How old Office files start, and encrypted new ones.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

#[derive(Debug, Serialize, Deserialize)]
pub struct Document {
    pub format: Format,
    /// Such as its title and its author.
    pub facts: Vec<(String, String)>,
    pub parts: Vec<Part>,
}

/// A page, a sheet, a slide, or all of a text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Part {
    /// Empty for all of a text.
    pub name: String,
    /// Markdown.
    pub text: String,
}

impl Document {
    /// As its properties give it. It may be empty.
    pub fn title(&self) -> &str {
        self.facts.iter().find(|(name, _)| name == "Title").map_or("", |(_, title)| title)
    }

    pub fn markdown(&self) -> String {
        let part =
            |Part { name, text }: &Part| if name.is_empty() { text.clone() } else { format!("=== {name} ===\n{text}") };
        self.parts.iter().map(part).collect::<Vec<_>>().join("\n\n")
    }
}

/// The error is a clause about the file, such as "it is damaged".
pub fn read(bytes: &[u8]) -> anyhow::Result<Document> {
    if bytes[..bytes.len().min(1024)].windows(5).any(|start| start == b"%PDF-") && !bytes.starts_with(b"PK") {
        return pdf(bytes);
    }
    if bytes.starts_with(COMPOUND_FILE) {
        let mark: Vec<_> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
        ensure!(!bytes.windows(mark.len()).any(|name| name == mark), ENCRYPTED);
        bail!("it is in a format from before 2007; save it as docx, xlsx or pptx");
    }
    ensure!(!bytes.is_empty(), "it is empty");
    ensure!(bytes.starts_with(b"PK"), "it is no docx, xlsx, pptx, odt, ods, odp or pdf; if it is text, use `read`");
    let mut package = Package::open(bytes)?;
    ensure!(!package.text("META-INF/manifest.xml")?.contains("encryption-data"), ENCRYPTED);
    let kind = package.text("mimetype")?;
    let (format, parts) = match kind.trim().trim_end_matches("-template").rsplit('.').next() {
        Some("text") => (Format::Odt, odf::text(&mut package)?),
        Some("presentation") => (Format::Odp, odf::slides(&package.text("content.xml")?)?),
        Some("spreadsheet") => (Format::Ods, cells::sheets::<calamine::Ods<_>>(bytes)?),
        _ if package.has("word/document.xml") => (Format::Docx, open_xml::text(&mut package)?),
        _ if package.has("ppt/presentation.xml") => (Format::Pptx, open_xml::slides(&mut package)?),
        _ if package.has("xl/workbook.xml") => (Format::Xlsx, cells::sheets::<calamine::Xlsx<_>>(bytes)?),
        _ => bail!("it is a zip file, and no document"),
    };
    Ok(Document { format, parts, facts: facts(&(package.text("docProps/core.xml")? + &package.text("meta.xml")?)) })
}

fn facts(xml: &str) -> Vec<(String, String)> {
    let names = [
        ("title", "Title"),
        ("subject", "Subject"),
        ("creator", "Author"),
        ("created", "Created"),
        ("creation-date", "Created"),
        ("modified", "Changed"),
        ("date", "Changed"),
    ];
    let Ok(tree) = parsed(xml) else { return Vec::new() };
    names
        .iter()
        .filter_map(|(tag, name)| Some(((*name).to_owned(), below(tree.root(), tag).next()?.text()?.to_owned())))
        .collect()
}

fn pdf(bytes: &[u8]) -> anyhow::Result<Document> {
    let mut file = pdf_extract::Document::load_mem(bytes).context("it is damaged")?;
    // Many are encrypted with no password, only to forbid printing.
    ensure!(!file.is_encrypted() || file.decrypt("").is_ok(), ENCRYPTED);
    let page = |number: u32| {
        let extract = || {
            let mut text = String::new();
            pdf_extract::output_doc_page(&file, &mut pdf_extract::PlainTextOutput::new(&mut text), number)
                .ok()
                .map(|()| text)
        };
        let text = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(extract)).ok().flatten() {
            Some(text) if text.trim().is_empty() => "[This page has no text. It may be a picture.]".to_owned(),
            Some(text) => text.trim().to_owned(),
            None => "[This page cannot be read.]".to_owned(),
        };
        Part { name: format!("Page {number}"), text }
    };
    let parts: Vec<_> = file.get_pages().into_keys().map(page).collect();
    ensure!(!parts.is_empty(), "it is damaged: it has no pages");
    let information = file.trailer.get_deref(b"Info", &file).and_then(|found| found.as_dict()).ok();
    let fact = |name: &str| {
        Some((name.to_owned(), pdf_extract::decode_text_string(information?.get(name.as_bytes()).ok()?).ok()?))
    };
    Ok(Document {
        format: Format::Pdf,
        parts,
        facts: ["Title", "Subject", "Author"].into_iter().filter_map(fact).collect(),
    })
}

/// It takes no DTD, so no entity can expand or reach a file.
fn parsed(xml: &str) -> anyhow::Result<roxmltree::Document<'_>> {
    roxmltree::Document::parse(xml).context("it is damaged")
}

/// Names are compared without their namespaces, of which each format has two editions.
fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn attribute<'a>(node: Node<'a, '_>, wanted: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == wanted).map(|attribute| attribute.value())
}

fn below<'a, 'text>(node: Node<'a, 'text>, wanted: &str) -> impl Iterator<Item = Node<'a, 'text>> {
    node.descendants().filter(move |node| name(*node) == wanted)
}

fn heading(level: usize, text: &str) -> String {
    format!("{} {text}", "#".repeat(level.clamp(1, 6)))
}

/// So that whoever reads the text knows that there is more.
fn picture(description: Option<&str>) -> String {
    match description.unwrap_or_default().trim() {
        "" => "[Picture]".to_owned(),
        description => format!("[Picture: {description}]"),
    }
}

fn item(depth: usize, label: Option<String>, text: &str) -> String {
    format!("{}{} {text}", "  ".repeat(depth.min(9)), label.as_deref().unwrap_or("-"))
}

/// The formats without which a text would say something else.
#[derive(Clone, Copy, Default)]
struct Marks {
    is_struck: bool,
    is_raised: bool,
    is_lowered: bool,
}

impl Marks {
    fn around(self, text: String) -> String {
        let pairs =
            [(self.is_raised, "<sup>", "</sup>"), (self.is_lowered, "<sub>", "</sub>"), (self.is_struck, "~~", "~~")];
        let wanted = pairs.into_iter().filter(|(is_wanted, ..)| *is_wanted && !text.trim().is_empty());
        wanted.fold(text.clone(), |text, (_, open, close)| format!("{open}{text}{close}"))
    }
}

/// The body, between the pages' headers and their footers.
fn with_margins(body: Vec<String>, [headers, footers]: [Vec<String>; 2]) -> String {
    let labelled = |label: &str, texts: Vec<String>| {
        let distinct: std::collections::BTreeSet<_> = texts.iter().map(|text| text.trim()).collect();
        distinct.iter().filter(|text| !text.is_empty()).map(|text| format!("[{label}: {text}]")).collect()
    };
    joined([labelled("Header", headers), body, labelled("Footer", footers)].concat())
}

/// The first row is the head.
fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let line = |cells: &Vec<String>| {
        let cell = |column| {
            cells.get(column).map_or(String::new(), |cell: &String| {
                cell.replace('|', "\\|").replace("\r\n", "\n").replace(['\r', '\n'], "<br>")
            })
        };
        format!("| {} |", (0..columns).map(cell).collect::<Vec<_>>().join(" | "))
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines.splice(
        lines.len().min(1)..lines.len().min(1),
        (columns > 0).then(|| format!("|{}", " --- |".repeat(columns))),
    );
    lines.join("\n")
}

/// With a blank line between them, except within a list.
fn joined(blocks: Vec<String>) -> String {
    let (mut text, mut was_item) = (String::new(), false);
    for block in blocks.iter().filter(|block| !block.trim_matches(['#', '-', ' ', '\n']).is_empty()) {
        let is_item = block.trim_start().starts_with("- ");
        text.extend([if is_item && was_item { "\n" } else { "\n\n" }, block]);
        was_item = is_item;
    }
    text.trim_start_matches('\n').to_owned()
}
