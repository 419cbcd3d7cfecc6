//! Writes odp.

use std::rc::Rc;

use super::{Area, MAX_DEPTH, Page};
use crate::{
    blocks::Run,
    package::{ODF_RUN_STYLES, odf_picture, odf_runs, open_document},
    pictures::Picture,
};

const TITLE: Area = Area { left: 60.0, top: 30.0, width: 840.0, height: 90.0 };
/// On an upright page of its own.
const NOTES: Area = Area { left: 60.0, top: 60.0, width: 475.0, height: 700.0 };

pub(crate) fn odp(pages: &[Page], pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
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
    let looks = [
        ("title", r#"fo:font-size="36pt" fo:font-weight="bold""#),
        ("outline", r#"fo:font-size="24pt""#),
        ("notes", r#"fo:font-size="12pt""#),
    ]
    .map(look)
    .concat();
    let styles = format!(
        r#"{looks}{ODF_RUN_STYLES}<text:list-style style:name="Bullets">{}</text:list-style>"#,
        (1..=MAX_DEPTH + 1).map(level).collect::<String>()
    );
    let shared = include_str!("../../../../assets/documents/odp-styles.xml");
    open_document("presentation", shared, &styles, &pages.iter().map(drawn).collect::<String>(), pictures)
}

fn paragraph(runs: &[Run]) -> String {
    format!("<text:p>{}</text:p>", odf_runs(runs))
}

fn frame(role: &str, Area { left, top, width, height }: Area, text: &str) -> String {
    format!(
        r#"<draw:frame presentation:class="{role}" presentation:style-name="{role}" svg:x="{left}pt" svg:y="{top}pt" svg:width="{width}pt" svg:height="{height}pt"><draw:text-box>{text}</draw:text-box></draw:frame>"#
    )
}

fn drawn(page: &Page) -> String {
    let point = |(depth, runs): &(usize, Vec<Run>)| {
        let [start, end] =
            [r#"<text:list text:style-name="Bullets"><text:list-item>"#, "</text:list-item></text:list>"]
                .map(|tag| tag.repeat(depth + 1));
        format!("{start}{}{end}", paragraph(runs))
    };
    let mut parts = frame("title", TITLE, &paragraph(&page.title));
    if !page.points.is_empty() {
        parts += &frame("outline", page.text_area(), &page.points.iter().map(point).collect::<String>());
    }
    for (picture, Area { left, top, width, height }) in page.placed_pictures() {
        parts += &odf_picture(picture, &format!(r#"svg:x="{left:.2}pt" svg:y="{top:.2}pt""#), (width, height));
    }
    if !page.notes.is_empty() {
        let text: String = page.notes.iter().map(|runs| paragraph(runs)).collect();
        parts += &format!("<presentation:notes>{}</presentation:notes>", frame("notes", NOTES, &text));
    }
    format!(r#"<draw:page draw:master-page-name="Default">{parts}</draw:page>"#)
}
