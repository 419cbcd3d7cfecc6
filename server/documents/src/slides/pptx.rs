//! Writes pptx.

use std::rc::Rc;

use super::{Area, Page};
use crate::{
    blocks::Run,
    package::{DRAWING, Member, RELATIONS, emus, escaped, open_xml},
    pictures::Picture,
};

const LAYOUT: [&str; 1] = ["../slideLayouts/slideLayout1.xml"];
const BODY_ROLE: &str = r#"type="body" idx="1""#;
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

fn element(name: &str, content: &str) -> String {
    let presentation = r#"xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main""#;
    format!(r#"<p:{name} {DRAWING} xmlns:r="{RELATIONS}" {presentation}>{content}</p:{name}>"#)
}

fn paragraph(member: &mut Member, depth: usize, runs: &[Run]) -> String {
    let mut run = |Run { text, is_bold, is_italic, is_code, link }: &Run| {
        let (bold, italic) = (if *is_bold { r#" b="1""# } else { "" }, if *is_italic { r#" i="1""# } else { "" });
        let font = if *is_code { r#"<a:latin typeface="Courier New"/>"# } else { "" };
        let link = link.clone().map(|link| format!(r#"<a:hlinkClick r:id="{}"/>"#, member.relate("hyperlink", link)));
        let look = format!("<a:rPr{bold}{italic}>{font}{}</a:rPr>", link.unwrap_or_default());
        let line = |line: &str| {
            if line.is_empty() { String::new() } else { format!("<a:r>{look}<a:t>{}</a:t></a:r>", escaped(line)) }
        };
        text.split('\n').map(line).collect::<Vec<_>>().join("<a:br/>")
    };
    format!(r#"<a:p><a:pPr lvl="{depth}"/>{}</a:p>"#, runs.iter().map(&mut run).collect::<String>())
}

fn outline(Area { left, top, width, height }: Area) -> String {
    let [left, top, width, height] = [left, top, width, height].map(emus);
    format!(
        r#"<a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom>"#
    )
}

/// Without an area, it has that of its role in the master.
fn shape(id: usize, name: &str, role: &str, area: Option<Area>, paragraphs: &str) -> String {
    let (outline, paragraphs) =
        (area.map(outline).unwrap_or_default(), if paragraphs.is_empty() { "<a:p/>" } else { paragraphs });
    format!(
        r#"<p:sp><p:nvSpPr><p:cNvPr id="{id}" name="{name}"/><p:cNvSpPr/><p:nvPr><p:ph {role}/></p:nvPr></p:nvSpPr><p:spPr>{outline}</p:spPr><p:txBody><a:bodyPr/>{paragraphs}</p:txBody></p:sp>"#
    )
}

fn tree(shapes: &str) -> String {
    format!(
        r#"<p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>{shapes}</p:spTree></p:cSld>"#
    )
}

/// `member` with the page's shapes, in an element of that name.
fn drawn(mut member: Member, name: &str, page: &Page) -> Member {
    let mut shapes = shape(2, "Title", r#"type="title""#, None, &paragraph(&mut member, 0, &page.title));
    if page.pictures.is_empty() || !page.points.is_empty() {
        let points: String = page.points.iter().map(|(depth, runs)| paragraph(&mut member, *depth, runs)).collect();
        shapes += &shape(3, "Text", BODY_ROLE, (!page.pictures.is_empty()).then(|| page.text_area()), &points);
    }
    for (picture, area) in page.placed_pictures() {
        shapes += &format!(
            r#"<p:pic><p:nvPicPr><p:cNvPr id="{}" name="Picture {}" descr="{}"/><p:cNvPicPr/><p:nvPr/></p:nvPicPr><p:blipFill><a:blip r:embed="{}"/><a:stretch><a:fillRect/></a:stretch></p:blipFill><p:spPr>{}</p:spPr></p:pic>"#,
            3 + picture.number,
            picture.number,
            escaped(&picture.description),
            member.relate("image", format!("../../{}", picture.path())),
            outline(area)
        );
    }
    member.holding(element(name, &tree(&shapes)))
}

/// The slide, and its notes if it has any.
fn members((page, number): (&Page, usize)) -> Vec<Member> {
    let slide = Member::new(format!("ppt/slides/slide{number}.xml"), "presentationml.slide", "");
    let slide = drawn(slide.related("slideLayout", LAYOUT), "sld", page);
    if page.notes.is_empty() {
        return vec![slide];
    }
    let path = format!("notesSlides/notesSlide{number}.xml");
    let mut notes = Member::new(format!("ppt/{path}"), "presentationml.notesSlide", "")
        .related("notesMaster", ["../notesMasters/notesMaster1.xml"])
        .related("slide", [format!("../slides/slide{number}.xml")]);
    let paragraphs: String = page.notes.iter().map(|runs| paragraph(&mut notes, 0, runs)).collect();
    let xml = element("notes", &tree(&shape(2, "Notes", BODY_ROLE, None, &paragraphs)));
    vec![slide.related("notesSlide", [format!("../{path}")]), notes.holding(xml)]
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

pub(crate) fn pptx(pages: &[Page], pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
    let numbers = 1..=pages.len();
    let ids: String =
        numbers.clone().map(|number| format!(r#"<p:sldId id="{}" r:id="r{}"/>"#, 255 + number, number + 2)).collect();
    let order = format!(
        r#"<p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="r1"/></p:sldMasterIdLst><p:notesMasterIdLst><p:notesMasterId r:id="r2"/></p:notesMasterIdLst><p:sldIdLst>{ids}</p:sldIdLst><p:sldSz cx="12192000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>"#
    );
    let master = element("sldMaster", include_str!("../../../../assets/documents/slide-master.xml"));
    let notes_master = element("notesMaster", include_str!("../../../../assets/documents/notes-master.xml"));
    let layout = Member::new("ppt/slideLayouts/slideLayout1.xml", "presentationml.slideLayout", "")
        .related("slideMaster", ["../slideMasters/slideMaster1.xml"]);
    let frame = [
        Member::new("ppt/presentation.xml", "presentationml.presentation.main", element("presentation", &order))
            .related("slideMaster", ["slideMasters/slideMaster1.xml"])
            .related("notesMaster", ["notesMasters/notesMaster1.xml"])
            .related("slide", numbers.map(|number| format!("slides/slide{number}.xml")))
            .related("theme", ["theme/theme1.xml"]),
        Member::new("ppt/slideMasters/slideMaster1.xml", "presentationml.slideMaster", master)
            .related("slideLayout", LAYOUT)
            .related("theme", ["../theme/theme1.xml"]),
        Member::new("ppt/notesMasters/notesMaster1.xml", "presentationml.notesMaster", notes_master)
            .related("theme", ["../theme/theme2.xml"]),
        drawn(layout, "sldLayout", &Page::default()),
        // Each master must have a theme of its own.
        Member::new("ppt/theme/theme1.xml", "theme", theme()),
        Member::new("ppt/theme/theme2.xml", "theme", theme()),
    ];
    open_xml(frame.into_iter().chain(pages.iter().zip(1..).flat_map(members)).collect(), pictures)
}
