//! Slides, and where their parts go on the page, whichever the format.

mod odp;
mod pptx;

use std::rc::Rc;

pub(crate) use odp::odp;
pub(crate) use pptx::pptx;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    blocks::{self, Block, Run},
    draft::Draft,
    pictures::Picture,
};

const MAX_DEPTH: usize = 2;
const BODY: Area = Area { left: 60.0, top: 130.0, width: 840.0, height: 370.0 };
const GAP: f32 = 20.0;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Slide {
    #[serde(default)]
    title: String,
    /// Each may have Markdown's bold, italics, code, links and pictures. Two spaces at its start indent it.
    #[serde(default)]
    bullets: Vec<String>,
    /// The path of a picture.
    image: Option<String>,
    /// For the speaker.
    #[serde(default)]
    #[schemars(extend("aliases" = ["speaker_notes"]))]
    notes: String,
}

/// In points, from the top left corner.
#[derive(Clone, Copy)]
struct Area {
    left: f32,
    top: f32,
    width: f32,
    height: f32,
}

#[derive(Default)]
pub(crate) struct Page {
    title: Vec<Run>,
    /// Each with its depth, from 0.
    points: Vec<(usize, Vec<Run>)>,
    pictures: Vec<Rc<Picture>>,
    /// Its paragraphs.
    notes: Vec<Vec<Run>>,
}

pub(crate) fn pages(slides: &[Slide], draft: &mut Draft) -> Vec<Page> {
    slides.iter().map(|slide| Page::new(slide, draft)).collect()
}

impl Page {
    fn new(Slide { title, bullets, image, notes }: &Slide, draft: &mut Draft) -> Self {
        let mut page = Self::default();
        page.pictures.extend(image.as_ref().and_then(|path| draft.picture(path, "")));
        page.title = page.runs_of(title, draft);
        for bullet in bullets {
            let (depth, runs) = ((bullet.len() - bullet.trim_start().len()) / 2, page.runs_of(bullet, draft));
            if depth > MAX_DEPTH {
                draft.remark(format!("Bullets nest {} deep, and deeper ones are moved up.", MAX_DEPTH + 1));
            }
            // One that held only a picture leaves no bullet behind.
            if !runs.is_empty() || bullet.trim().is_empty() {
                page.points.push((depth.min(MAX_DEPTH), runs));
            }
        }
        page.notes = notes.trim().lines().map(|line| page.runs_of(line, draft)).collect();
        page
    }

    /// The pictures in the text become the page's.
    fn runs_of(&mut self, text: &str, draft: &mut Draft) -> Vec<Run> {
        let mut all = Vec::new();
        for (index, line) in text.trim().lines().enumerate() {
            let mut runs = Vec::new();
            // After a space that is spelled out, nothing begins a heading, a list or any other block.
            for block in blocks::parse(&format!("&#32;{}", line.replace('\r', " ")), draft) {
                match block {
                    Block::Paragraph(_, more) => runs.extend(more),
                    Block::Picture(picture) => self.pictures.push(picture),
                    Block::Table(_) | Block::Rule => {}
                }
            }
            all.extend((index > 0).then(|| Run { text: "\n".to_owned(), ..Run::default() }));
            all.extend(runs.into_iter().skip_while(|run| run.text.trim().is_empty()));
        }
        all
    }

    /// Pictures take the right half.
    fn text_area(&self) -> Area {
        if self.pictures.is_empty() { BODY } else { Area { width: (BODY.width - GAP) / 2.0, ..BODY } }
    }

    /// They share what the text leaves, in a grid, each in the middle of its cell.
    fn placed_pictures(&self) -> impl Iterator<Item = (&Picture, Area)> {
        let taken = if self.points.is_empty() { 0.0 } else { self.text_area().width + GAP };
        let (count, room) = (self.pictures.len().max(1), BODY.width - taken);
        let columns = ((count as f32 * room / BODY.height).sqrt() as usize).clamp(1, count);
        let cell = (room / columns as f32, BODY.height / count.div_ceil(columns) as f32);
        self.pictures.iter().enumerate().map(move |(index, picture)| {
            let (width, height) = picture.size_within((cell.0 * 0.96, cell.1 * 0.96));
            let left = BODY.left + taken + cell.0 * (index % columns) as f32 + (cell.0 - width) / 2.0;
            let top = BODY.top + cell.1 * (index / columns) as f32 + (cell.1 - height) / 2.0;
            (&**picture, Area { left, top, width, height })
        })
    }
}
