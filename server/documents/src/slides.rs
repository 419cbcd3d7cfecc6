//! Writes pptx and odp.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::package::{Member, RELATIONS, escaped, odf_text, open_document, open_xml};

const DRAWING: &str = r#"xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main""#;
const MAX_DEPTH: usize = 2;
const COLOURS: [(&str, &str); 12] = [
    ("dk1", "000000"),
    ("lt1", "FFFFFF"),
    ("dk2", "30404F"),
    ("lt2", "EEEEEE"),
    ("accent1", "3A6EA5"),
    ("accent2", "D9822B"),
    ("accent3", "4C9A5B"),
    ("accent4", "C0474A"),
    ("accent5", "8463AE"),
    ("accent6", "7A7A7A"),
    ("hlink", "0563C1"),
    ("folHlink", "8463AE"),
];

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Slide {
    #[serde(default)]
    title: String,
    /// Two spaces at the start of one indent it.
    #[serde(default)]
    bullets: Vec<String>,
}

impl Slide {
    /// Each with its depth, from 0.
    fn points(&self) -> impl Iterator<Item = (usize, &str)> {
        self.bullets.iter().map(|point| (((point.len() - point.trim_start().len()) / 2).min(MAX_DEPTH), point.trim()))
    }
}

fn element(name: &str, content: &str) -> String {
    let presentation = r#"xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main""#;
    format!(r#"<p:{name} {DRAWING} xmlns:r="{RELATIONS}" {presentation}>{content}</p:{name}>"#)
}

fn shapes(slide: &Slide) -> String {
    let paragraph = |(depth, text): (usize, &str)| {
        let lines = escaped(text).replace('\n', "</a:t></a:r><a:br/><a:r><a:t>");
        format!(r#"<a:p><a:pPr lvl="{depth}"/><a:r><a:t>{lines}</a:t></a:r></a:p>"#)
    };
    let shape = |id: usize, name: &str, role: &str, paragraphs: String| {
        let paragraphs = if paragraphs.is_empty() { "<a:p/>" } else { &paragraphs };
        format!(
            r#"<p:sp><p:nvSpPr><p:cNvPr id="{id}" name="{name}"/><p:cNvSpPr/><p:nvPr><p:ph {role}/></p:nvPr></p:nvSpPr><p:spPr/><p:txBody><a:bodyPr/>{paragraphs}</p:txBody></p:sp>"#
        )
    };
    let title = shape(2, "Title", r#"type="title""#, paragraph((0, &slide.title)));
    let body = shape(3, "Text", r#"type="body" idx="1""#, slide.points().map(paragraph).collect());
    format!(
        r#"<p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>{title}{body}</p:spTree></p:cSld>"#
    )
}

/// PowerPoint opens no file without one.
fn theme() -> String {
    let colours = COLOURS.map(|(name, value)| format!(r#"<a:{name}><a:srgbClr val="{value}"/></a:{name}>"#)).concat();
    let font = r#"<a:latin typeface="Calibri"/><a:ea typeface=""/><a:cs typeface=""/>"#;
    let fill = r#"<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>"#;
    let line = format!("<a:ln>{fill}</a:ln>");
    let lists =
        [("fill", fill), ("ln", &line), ("effect", "<a:effectStyle><a:effectLst/></a:effectStyle>"), ("bgFill", fill)];
    let lists = lists.map(|(name, item)| format!("<a:{name}StyleLst>{}</a:{name}StyleLst>", item.repeat(3))).concat();
    format!(
        r#"<a:theme {DRAWING} name="Plain"><a:themeElements><a:clrScheme name="Plain">{colours}</a:clrScheme><a:fontScheme name="Plain"><a:majorFont>{font}</a:majorFont><a:minorFont>{font}</a:minorFont></a:fontScheme><a:fmtScheme name="Plain">{lists}</a:fmtScheme></a:themeElements></a:theme>"#
    )
}

pub(crate) fn pptx(slides: &[Slide]) -> anyhow::Result<Vec<u8>> {
    let numbers = 1..=slides.len();
    let ids: String =
        numbers.clone().map(|number| format!(r#"<p:sldId id="{}" r:id="r{}"/>"#, 255 + number, number + 1)).collect();
    let order = format!(
        r#"<p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="r1"/></p:sldMasterIdLst><p:sldIdLst>{ids}</p:sldIdLst><p:sldSz cx="12192000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>"#
    );
    let (master, layout) =
        (include_str!("../../../assets/documents/slide-master.xml"), ["../slideLayouts/slideLayout1.xml"]);
    let blank = shapes(&Slide { title: String::new(), bullets: Vec::new() });
    let frame = [
        Member::new("ppt/presentation.xml", "presentationml.presentation.main", element("presentation", &order))
            .related("slideMaster", ["slideMasters/slideMaster1.xml"])
            .related("slide", numbers.map(|number| format!("slides/slide{number}.xml")))
            .related("theme", ["theme/theme1.xml"]),
        Member::new("ppt/slideMasters/slideMaster1.xml", "presentationml.slideMaster", element("sldMaster", master))
            .related("slideLayout", layout)
            .related("theme", ["../theme/theme1.xml"]),
        Member::new("ppt/slideLayouts/slideLayout1.xml", "presentationml.slideLayout", element("sldLayout", &blank))
            .related("slideMaster", ["../slideMasters/slideMaster1.xml"]),
        Member::new("ppt/theme/theme1.xml", "theme", theme()),
    ];
    let member = |(slide, number): (&Slide, usize)| {
        Member::new(format!("ppt/slides/slide{number}.xml"), "presentationml.slide", element("sld", &shapes(slide)))
            .related("slideLayout", layout)
    };
    open_xml(frame.into_iter().chain(slides.iter().zip(1..).map(member)).collect())
}

pub(crate) fn odp(slides: &[Slide]) -> anyhow::Result<Vec<u8>> {
    let level = |level: usize| {
        format!(
            r#"<text:list-level-style-bullet text:level="{level}" text:bullet-char="•"><style:list-level-properties text:space-before="{}pt" text:min-label-width="27pt"/></text:list-level-style-bullet>"#,
            36 * (level - 1)
        )
    };
    let look = |(name, text): (&str, &str)| {
        format!(
            r#"<style:style style:name="{name}" style:family="presentation"><style:graphic-properties draw:stroke="none" draw:fill="none"/><style:text-properties fo:font-family="Calibri" {text}/></style:style>"#
        )
    };
    let looks = [("title", r#"fo:font-size="36pt" fo:font-weight="bold""#), ("outline", r#"fo:font-size="24pt""#)]
        .map(look)
        .concat();
    let styles = format!(
        r#"{looks}<text:list-style style:name="Bullets">{}</text:list-style>"#,
        (1..=MAX_DEPTH + 1).map(level).collect::<String>()
    );
    let frame = |role: &str, top: usize, height: usize, text: String| {
        format!(
            r#"<draw:frame presentation:class="{role}" presentation:style-name="{role}" svg:x="60pt" svg:y="{top}pt" svg:width="840pt" svg:height="{height}pt"><draw:text-box>{text}</draw:text-box></draw:frame>"#
        )
    };
    let point = |(depth, text): (usize, &str)| {
        let [start, end] =
            [r#"<text:list text:style-name="Bullets"><text:list-item>"#, "</text:list-item></text:list>"]
                .map(|tag| tag.repeat(depth + 1));
        format!("{start}<text:p>{}</text:p>{end}", odf_text(text))
    };
    let page = |slide: &Slide| {
        let title = frame("title", 30, 90, format!("<text:p>{}</text:p>", odf_text(&slide.title)));
        format!(
            r#"<draw:page draw:master-page-name="Default">{title}{}</draw:page>"#,
            frame("outline", 130, 370, slide.points().map(point).collect())
        )
    };
    let shared = include_str!("../../../assets/documents/odp-styles.xml");
    open_document("presentation", shared, &styles, &slides.iter().map(page).collect::<String>())
}
