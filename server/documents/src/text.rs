//! Writes docx and odt.

use std::rc::Rc;

use crate::{
    blocks::{Block, Run, Style},
    package::{
        DRAWING, Member, ODF_RUN_STYLES, RELATIONS, emus, escaped, odf_picture, odf_runs, open_document, open_xml,
    },
    pictures::Picture,
};

const WORD: &str = r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
const RULE: &str = r#"<w:p><w:pPr><w:pBdr><w:bottom w:val="single" w:sz="4"/></w:pBdr></w:pPr></w:p>"#;
/// Between the margins of A4, in twentieths of a point.
const TEXT_WIDTH: usize = 9_026;
/// In points.
const PICTURE_ROOM: (f32, f32) = (450.0, 640.0);

struct Word {
    document: Member,
    /// The depth and first number of each numbered list. Their ids follow that of the bullets, which is 1.
    lists: Vec<(usize, u64)>,
    /// At each depth: the id of the numbered list that is open, and its last number.
    open: [(usize, u64); 9],
}

pub(crate) fn docx(blocks: &[Block], pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
    let document = Member::new("word/document.xml", "wordprocessingml.document.main", "")
        .related("styles", ["styles.xml"])
        .related("numbering", ["numbering.xml"]);
    let mut word = Word { document, lists: Vec::new(), open: Default::default() };
    let body: String = blocks.iter().map(|block| word.block(block)).collect();
    let page = r#"<w:sectPr><w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="708" w:footer="708" w:gutter="0"/></w:sectPr>"#;
    let document = format!(r#"<w:document {WORD} xmlns:r="{RELATIONS}"><w:body>{body}{page}</w:body></w:document>"#);
    let styles = Member::new("word/styles.xml", "wordprocessingml.styles", word_styles());
    let numbering = Member::new("word/numbering.xml", "wordprocessingml.numbering", word.numbering());
    open_xml(vec![word.document.holding(document), styles, numbering], pictures)
}

impl Word {
    fn block(&mut self, block: &Block) -> String {
        let rows = match block {
            Block::Paragraph(style, runs) => return self.paragraph(*style, runs),
            Block::Picture(picture) => return self.picture(picture),
            Block::Rule => return RULE.to_owned(),
            Block::Table(rows) => rows,
        };
        let sides = ["top", "left", "bottom", "right", "insideH", "insideV"]
            .map(|side| format!(r#"<w:{side} w:val="single" w:sz="4"/>"#));
        let grid = format!(r#"<w:gridCol w:w="{}"/>"#, TEXT_WIDTH / rows[0].len().max(1)).repeat(rows[0].len());
        let mut row = |cells: &Vec<Vec<Run>>| {
            let cells: String =
                cells.iter().map(|runs| format!("<w:tc>{}</w:tc>", self.paragraph(Style::Plain, runs))).collect();
            format!("<w:tr>{cells}</w:tr>")
        };
        let rows: String = rows.iter().map(&mut row).collect();
        format!(
            r#"<w:tbl><w:tblPr><w:tblW w:w="5000" w:type="pct"/><w:tblBorders>{}</w:tblBorders></w:tblPr><w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl><w:p/>"#,
            sides.concat()
        )
    }

    fn paragraph(&mut self, style: Style, runs: &[Run]) -> String {
        let properties = match style {
            Style::Plain => String::new(),
            Style::Heading(level) => format!(r#"<w:pStyle w:val="Heading{level}"/>"#),
            Style::Quote => r#"<w:pStyle w:val="Quote"/>"#.to_owned(),
            Style::Code => r#"<w:pStyle w:val="Code"/>"#.to_owned(),
            Style::Item { depth, number } => {
                let list = number.map_or(1, |number| self.list_for(depth, number));
                format!(
                    r#"<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list}"/></w:numPr><w:spacing w:after="60"/>"#
                )
            }
        };
        format!("<w:p><w:pPr>{properties}</w:pPr>{}</w:p>", runs.iter().map(|run| self.run(run)).collect::<String>())
    }

    fn picture(&mut self, picture: &Picture) -> String {
        const PICTURE: &str = "http://schemas.openxmlformats.org/drawingml/2006/picture";
        let (id, (width, height)) =
            (self.document.relate("image", format!("../{}", picture.path())), picture.size_within(PICTURE_ROOM));
        let size = format!(r#"cx="{}" cy="{}""#, emus(width), emus(height));
        let names =
            format!(r#"id="{0}" name="Picture {0}" descr="{1}""#, picture.number, escaped(&picture.description));
        format!(
            r#"<w:p><w:r><w:drawing><wp:inline xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"><wp:extent {size}/><wp:docPr {names}/><a:graphic {DRAWING}><a:graphicData uri="{PICTURE}"><pic:pic xmlns:pic="{PICTURE}"><pic:nvPicPr><pic:cNvPr {names}/><pic:cNvPicPr/></pic:nvPicPr><pic:blipFill><a:blip r:embed="{id}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill><pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></pic:spPr></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r></w:p>"#
        )
    }

    fn list_for(&mut self, depth: usize, number: u64) -> usize {
        let (id, last) = &mut self.open[depth];
        if *id == 0 || *last + 1 != number {
            self.lists.push((depth, number));
            *id = self.lists.len() + 1;
        }
        *last = number;
        *id
    }

    fn run(&mut self, Run { text, is_bold, is_italic, is_code, link }: &Run) -> String {
        let looks = [
            (*is_code, r#"<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>"#),
            (*is_bold, "<w:b/>"),
            (*is_italic, "<w:i/>"),
            (link.is_some(), r#"<w:color w:val="0563C1"/><w:u w:val="single"/>"#),
        ];
        let looks: String = looks.iter().filter(|(applies, _)| *applies).map(|(_, look)| *look).collect();
        let open = r#"<w:t xml:space="preserve">"#;
        let text = escaped(text)
            .replace('\n', &format!("</w:t><w:br/>{open}"))
            .replace('\t', &format!("</w:t><w:tab/>{open}"));
        let run = format!("<w:r><w:rPr>{looks}</w:rPr>{open}{text}</w:t></w:r>");
        match link.clone().map(|link| self.document.relate("hyperlink", link)) {
            Some(id) => format!(r#"<w:hyperlink r:id="{id}">{run}</w:hyperlink>"#),
            None => run,
        }
    }

    fn numbering(&self) -> String {
        let kind = |(id, format): (usize, &str)| {
            let level = |depth: usize| {
                let (mark, indent) =
                    (if id == 0 { "•".to_owned() } else { format!("%{}.", depth + 1) }, 480 * (depth + 1));
                format!(
                    r#"<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{mark}"/><w:pPr><w:ind w:left="{indent}" w:hanging="360"/></w:pPr></w:lvl>"#
                )
            };
            format!(
                r#"<w:abstractNum w:abstractNumId="{id}">{}</w:abstractNum>"#,
                (0..9).map(level).collect::<String>()
            )
        };
        let list = |((depth, first), id): (&(usize, u64), usize)| {
            format!(
                r#"<w:num w:numId="{id}"><w:abstractNumId w:val="1"/><w:lvlOverride w:ilvl="{depth}"><w:startOverride w:val="{first}"/></w:lvlOverride></w:num>"#
            )
        };
        let (kinds, lists) = (
            [(0, "bullet"), (1, "decimal")].map(kind).concat(),
            self.lists.iter().zip(2..).map(list).collect::<String>(),
        );
        format!(
            r#"<w:numbering {WORD}>{kinds}<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>{lists}</w:numbering>"#
        )
    }
}

fn word_styles() -> String {
    let heading = |level: usize| {
        let (outline, size) = (level - 1, 2 * Style::Heading(level).points());
        format!(
            r#"<w:style w:type="paragraph" w:styleId="Heading{level}"><w:name w:val="heading {level}"/><w:basedOn w:val="Normal"/><w:pPr><w:keepNext/><w:spacing w:before="240"/><w:outlineLvl w:val="{outline}"/></w:pPr><w:rPr><w:b/><w:sz w:val="{size}"/></w:rPr></w:style>"#
        )
    };
    let headings: String = (1..=6).map(heading).collect();
    format!("<w:styles {WORD}>{}{headings}</w:styles>", include_str!("../../../assets/documents/word-styles.xml"))
}

pub(crate) fn odt(blocks: &[Block], pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
    let heading = |level: usize| {
        format!(
            r#"<style:style style:name="Heading_20_{level}" style:display-name="Heading {level}" style:family="paragraph" style:default-outline-level="{level}"><style:paragraph-properties fo:margin-top="12pt" fo:keep-with-next="always"/><style:text-properties fo:font-size="{}pt" fo:font-weight="bold"/></style:style>"#,
            Style::Heading(level).points()
        )
    };
    let list = |(name, kind, mark): (&str, &str, &str)| {
        let level = |level: usize| {
            format!(
                r#"<text:list-level-style-{kind} text:level="{level}" {mark}><style:list-level-properties text:space-before="{}pt" text:min-label-width="18pt"/></text:list-level-style-{kind}>"#,
                24 * level - 18
            )
        };
        format!(r#"<text:list-style style:name="{name}">{}</text:list-style>"#, (1..=9).map(level).collect::<String>())
    };
    let lists = [
        ("Bullets", "bullet", r#"text:bullet-char="•""#),
        ("Numbers", "number", r#"style:num-format="1" style:num-suffix=".""#),
    ];
    let (usual, headings) =
        (include_str!("../../../assets/documents/odt-styles.xml"), (1..=6).map(heading).collect::<String>());
    let styles =
        format!("<office:styles>{usual}{ODF_RUN_STYLES}{headings}{}</office:styles>", lists.map(list).concat());
    let cell = r#"<style:style style:name="Cell" style:family="table-cell"><style:table-cell-properties fo:border="0.5pt solid black" fo:padding="3pt"/></style:style>"#;
    open_document("text", &styles, cell, &blocks.iter().map(odf_block).collect::<String>(), pictures)
}

fn odf_block(block: &Block) -> String {
    let paragraph =
        |style: &str, runs: &[Run]| format!(r#"<text:p text:style-name="{style}">{}</text:p>"#, odf_runs(runs));
    match block {
        Block::Paragraph(Style::Plain, runs) => paragraph("Standard", runs),
        Block::Paragraph(Style::Quote, runs) => paragraph("Quotations", runs),
        Block::Paragraph(Style::Code, runs) => paragraph("Code", runs),
        Block::Paragraph(Style::Heading(level), runs) => {
            format!(
                r#"<text:h text:style-name="Heading_20_{level}" text:outline-level="{level}">{}</text:h>"#,
                odf_runs(runs)
            )
        }
        Block::Paragraph(Style::Item { depth, number }, runs) => {
            let (style, start) = number
                .map_or(("Bullets", String::new()), |number| ("Numbers", format!(r#" text:start-value="{number}""#)));
            let list = format!(r#"<text:list text:style-name="{style}">"#);
            let (outer, ends) =
                (format!("{list}<text:list-item>").repeat(*depth), "</text:list-item></text:list>".repeat(depth + 1));
            format!("{outer}{list}<text:list-item{start}>{}{ends}", paragraph("Standard", runs))
        }
        Block::Picture(picture) => {
            let frame = odf_picture(picture, r#"text:anchor-type="as-char""#, picture.size_within(PICTURE_ROOM));
            format!(r#"<text:p text:style-name="Standard">{frame}</text:p>"#)
        }
        Block::Rule => paragraph("Rule", &[]),
        Block::Table(rows) => {
            let cell = |runs: &Vec<Run>| {
                format!(
                    r#"<table:table-cell table:style-name="Cell">{}</table:table-cell>"#,
                    paragraph("Standard", runs)
                )
            };
            let row = |cells: &Vec<Vec<Run>>| {
                format!("<table:table-row>{}</table:table-row>", cells.iter().map(cell).collect::<String>())
            };
            let columns = format!(r#"<table:table-column table:number-columns-repeated="{}"/>"#, rows[0].len());
            format!("<table:table>{columns}{}</table:table><text:p/>", rows.iter().map(row).collect::<String>())
        }
    }
}
