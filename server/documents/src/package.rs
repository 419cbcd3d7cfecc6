//! The zip files of XML that both families of formats are.

use std::{
    io::{Cursor, Read, Write},
    rc::Rc,
};

use anyhow::{Context, ensure};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{blocks::Run, pictures::Picture};

const MAX_UNPACKED_BYTES: u64 = 200 << 20;
const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
pub(crate) const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
pub(crate) const DRAWING: &str = r#"xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main""#;
pub(crate) const ODF_RUN_STYLES: &str = include_str!("../../../assets/documents/odf-run-styles.xml");
const ODF_NAMESPACES: [(&str, &str); 8] = [
    ("office", "office"),
    ("text", "text"),
    ("table", "table"),
    ("style", "style"),
    ("draw", "drawing"),
    ("presentation", "presentation"),
    ("fo", "xsl-fo-compatible"),
    ("svg", "svg-compatible"),
];

pub(crate) struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    pub(crate) fn open(bytes: &'a [u8]) -> anyhow::Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).context("it is damaged")?;
        let mut unpacked = 0_u64;
        for index in 0..archive.len() {
            let file = archive.by_index_raw(index).context("it is damaged")?;
            ensure!(!file.encrypted(), "it is encrypted; save a copy without the password");
            unpacked = unpacked.saturating_add(file.size());
        }
        ensure!(unpacked <= MAX_UNPACKED_BYTES, "it is too large: unpacked, it has more than 200 MiB");
        Ok(Self(archive))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    /// Empty if there is no such part.
    pub(crate) fn text(&mut self, name: &str) -> anyhow::Result<String> {
        let mut text = String::new();
        if let Ok(file) = self.0.by_name(name) {
            file.take(MAX_UNPACKED_BYTES)
                .read_to_string(&mut text)
                .with_context(|| format!("it is damaged: {name}"))?;
        }
        Ok(text)
    }
}

/// Text that stays text in XML, less the control characters that XML cannot hold.
pub(crate) fn escaped(text: &str) -> String {
    let kept = text
        .replace(|char| (char < ' ' && char != '\t' && char != '\n') || matches!(char, '\u{FFFE}' | '\u{FFFF}'), "");
    kept.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// ODF folds white space, unless it is spelled out.
pub(crate) fn odf_text(text: &str) -> String {
    let spelled =
        escaped(text).replace("  ", " <text:s/>").replace('\t', "<text:tab/>").replace('\n', "<text:line-break/>");
    spelled.strip_prefix(' ').map_or(spelled.clone(), |rest| format!("<text:s/>{rest}"))
}

/// The document must have [`ODF_RUN_STYLES`].
pub(crate) fn odf_runs(runs: &[Run]) -> String {
    let run = |Run { text, is_bold, is_italic, is_code, link }: &Run| {
        let styles = [(is_bold, "Strong"), (is_italic, "Emphasis"), (is_code, "Source")]
            .into_iter()
            .filter(|(applies, _)| **applies);
        let text = styles.fold(odf_text(text), |text, (_, style)| {
            format!(r#"<text:span text:style-name="{style}">{text}</text:span>"#)
        });
        link.iter().fold(text, |text, link| {
            format!(r#"<text:a xlink:type="simple" xlink:href="{}">{text}</text:a>"#, escaped(link))
        })
    };
    runs.iter().map(run).collect()
}

/// `placing` has the frame's attributes other than its size, which is in points.
pub(crate) fn odf_picture(picture: &Picture, placing: &str, (width, height): (f32, f32)) -> String {
    format!(
        r#"<draw:frame {placing} svg:width="{width:.2}pt" svg:height="{height:.2}pt"><draw:image xlink:type="simple" xlink:href="{}" xlink:show="embed" xlink:actuate="onLoad"/><svg:desc>{}</svg:desc></draw:frame>"#,
        picture.path(),
        escaped(&picture.description)
    )
}

/// In the unit that Office Open XML draws in.
pub(crate) fn emus(points: f32) -> u32 {
    (points * 12_700.0) as u32
}

/// A part of an Office Open XML package.
pub(crate) struct Member {
    path: String,
    /// The end of its content type.
    kind: &'static str,
    xml: String,
    /// Each is the end of a type, and a target. The first has the id `r1`.
    relations: Vec<(&'static str, String)>,
}

impl Member {
    pub(crate) fn new(path: impl Into<String>, kind: &'static str, xml: impl Into<String>) -> Self {
        Self { path: path.into(), kind, xml: xml.into(), relations: Vec::new() }
    }

    pub(crate) fn related(mut self, kind: &'static str, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.relations.extend(targets.into_iter().map(|target| (kind, target.into())));
        self
    }

    /// Returns the new relation's id.
    pub(crate) fn relate(&mut self, kind: &'static str, target: String) -> String {
        self.relations.push((kind, target));
        format!("r{}", self.relations.len())
    }

    pub(crate) fn holding(self, xml: String) -> Self {
        Self { xml, ..self }
    }
}

fn relations(all: &[(&str, String)]) -> String {
    let one = |((kind, target), number): (&(&str, String), usize)| {
        let mode = if *kind == "hyperlink" { r#" TargetMode="External""# } else { "" };
        format!(r#"<Relationship Id="r{number}" Type="{RELATIONS}/{kind}" Target="{}"{mode}/>"#, escaped(target))
    };
    let all: String = all.iter().zip(1..).map(one).collect();
    format!(
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{all}</Relationships>"#
    )
}

/// The first member is the document itself.
pub(crate) fn open_xml(members: Vec<Member>, pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
    let mut types = r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/><Default Extension="png" ContentType="image/png"/><Default Extension="jpeg" ContentType="image/jpeg"/>"#.to_owned();
    let mut files = vec![("_rels/.rels".to_owned(), relations(&[("officeDocument", members[0].path.clone())]))];
    for Member { path, kind, xml, relations: own } in members {
        types += &format!(
            r#"<Override PartName="/{path}" ContentType="application/vnd.openxmlformats-officedocument.{kind}+xml"/>"#
        );
        if let Some((folder, name)) = path.rsplit_once('/').filter(|_| !own.is_empty()) {
            files.push((format!("{folder}/_rels/{name}.rels"), relations(&own)));
        }
        files.push((path, xml));
    }
    files.insert(0, ("[Content_Types].xml".to_owned(), types + "</Types>"));
    zipped(None, files, pictures)
}

/// `kind` is `text`, `spreadsheet` or `presentation`. `shared` is the content of `styles.xml`.
pub(crate) fn open_document(
    kind: &str,
    shared: &str,
    automatic: &str,
    body: &str,
    pictures: &[Rc<Picture>],
) -> anyhow::Result<Vec<u8>> {
    let own = ODF_NAMESPACES
        .map(|(prefix, name)| format!(r#" xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0""#));
    let head = own.concat()
        + r#" xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2" office:version="1.2""#;
    let media_type = format!("application/vnd.oasis.opendocument.{kind}");
    let entry = |path: &str, kind: &str| {
        format!(r#"<manifest:file-entry manifest:full-path="{path}" manifest:media-type="{kind}"/>"#)
    };
    let mut entries = vec![entry("/", &media_type), entry("content.xml", "text/xml"), entry("styles.xml", "text/xml")];
    entries.extend(pictures.iter().map(|picture| entry(&picture.path(), &format!("image/{}", picture.extension()))));
    let files = [
        (
            "content.xml",
            format!(
                "<office:document-content{head}><office:automatic-styles>{automatic}</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
            ),
        ),
        ("styles.xml", format!("<office:document-styles{head}>{shared}</office:document-styles>")),
        (
            "META-INF/manifest.xml",
            format!(
                r#"<manifest:manifest xmlns:manifest="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0" manifest:version="1.2">{}</manifest:manifest>"#,
                entries.concat()
            ),
        ),
    ];
    zipped(Some(&media_type), files.map(|(name, xml)| (name.to_owned(), xml)).into(), pictures)
}

fn zipped(media_type: Option<&str>, files: Vec<(String, String)>, pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
    let (mut zip, options) = (ZipWriter::new(Cursor::new(Vec::new())), SimpleFileOptions::default());
    if let Some(media_type) = media_type {
        zip.start_file("mimetype", options.compression_method(CompressionMethod::Stored))?;
        zip.write_all(media_type.as_bytes())?;
    }
    for (name, xml) in files {
        zip.start_file(name, options.compression_method(CompressionMethod::Deflated))?;
        zip.write_all([DECLARATION, &xml].concat().as_bytes())?;
    }
    for picture in pictures {
        zip.start_file(picture.path(), options.compression_method(CompressionMethod::Stored))?;
        zip.write_all(&picture.bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}
