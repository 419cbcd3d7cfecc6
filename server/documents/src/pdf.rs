//! Lays blocks out on A4 pages, and writes them as PDF.

mod embedded;
mod font;

use std::{collections::BTreeSet, rc::Rc};

use anyhow::ensure;
use font::{Font, Fonts, STAND_IN, is_unseen};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str, types::TextRenderingMode};

use crate::{
    blocks::{Block, Run, Style},
    draft::Draft,
    pictures::Picture,
};

const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 64.0;
const LEADING: f32 = 1.35;
const INDENT: f32 = 20.0;
const PADDING: f32 = 4.0;
const SLANT: f32 = 0.2;
const NAMED_CHARACTERS: usize = 40;

type Line = Vec<Run>;

struct Layout {
    fonts: Fonts,
    pages: Vec<Content>,
    /// How far down the last page is filled.
    top: f32,
}

pub(crate) fn write(blocks: &[Block], draft: &mut Draft) -> anyhow::Result<Vec<u8>> {
    let mut layout = Layout { fonts: fonts_for(blocks, draft)?, pages: vec![Content::new()], top: PAGE.1 - MARGIN };
    for (index, block) in blocks.iter().enumerate() {
        match block {
            Block::Paragraph(style, runs) => layout.paragraph(*style, runs),
            Block::Table(rows) => layout.table(rows),
            Block::Picture(picture) => layout.picture(picture),
            Block::Rule => {
                layout.need(PADDING);
                layout.rule();
            }
        }
        let goes_on = matches!(
            (block, blocks.get(index + 1)),
            (Block::Paragraph(Style::Code, _), Some(Block::Paragraph(Style::Code, _)))
        );
        layout.top -= if goes_on { 0.0 } else { 6.0 };
    }
    layout.finish(&draft.pictures)
}

fn fonts_for(blocks: &[Block], draft: &mut Draft) -> anyhow::Result<Fonts> {
    let runs = blocks.iter().flat_map(|block| match block {
        Block::Paragraph(_, runs) => runs.iter().collect(),
        Block::Table(rows) => rows.iter().flatten().flatten().collect(),
        Block::Picture(_) | Block::Rule => Vec::new(),
    });
    let text = runs.flat_map(|run| run.text.chars().chain(run.link.iter().flat_map(|link| link.chars())));
    let text: Vec<_> = text.filter(|char| !is_unseen(*char) && *char != ' ').collect();
    let characters: BTreeSet<_> = text.iter().copied().chain("• ().0123456789".chars()).chain([STAND_IN]).collect();
    let fonts = Fonts::with(&characters);
    let (count, named) = (fonts.missing.len(), String::from_iter(fonts.missing.iter().take(NAMED_CHARACTERS)));
    let advice = "Install a font that has them, or write a docx";
    ensure!(
        2 * text.iter().filter(|char| fonts.missing.contains(char)).count() <= text.len(),
        "no font on this machine has most of the text's characters, such as {named}. {advice}"
    );
    if count > 0 {
        let more =
            if count > NAMED_CHARACTERS { format!(" and {} more", count - NAMED_CHARACTERS) } else { String::new() };
        draft.remark(format!(
            "`{STAND_IN}` stands for {named}{more}, which no font on this machine can print. {advice}."
        ));
    }
    // From Hebrew and Arabic to Tibetan and Burmese, apart from Thai and Lao; then Khmer.
    let needs_shaping =
        |char: &char| matches!(char, '\u{590}'..='\u{DFF}' | '\u{F00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}');
    if characters.iter().any(needs_shaping) {
        draft.remark("Scripts that join or run from the right are set letter by letter from the left; a docx sets them properly.".to_owned());
    }
    Ok(fonts)
}

impl Layout {
    /// Begins a page unless `height` is left on this one.
    fn need(&mut self, height: f32) {
        if self.top - height < MARGIN {
            self.pages.push(Content::new());
            self.top = PAGE.1 - MARGIN;
        }
    }

    fn paragraph(&mut self, style: Style, runs: &[Run]) {
        let (size, is_heading) = (style.points() as f32, matches!(style, Style::Heading(_)));
        let left = MARGIN
            + INDENT
                * if let Style::Item { depth, .. } = style {
                    depth as f32 + 1.0
                } else {
                    f32::from(style == Style::Quote)
                };
        if is_heading {
            // A heading stays with the start of what it heads.
            self.top -= 6.0;
            self.need(size * LEADING + 40.0);
        }
        let look = |run: &Run| Run {
            is_bold: run.is_bold || is_heading,
            is_italic: run.is_italic || style == Style::Quote,
            ..run.clone()
        };
        for (index, line) in
            self.wrapped(&runs.iter().map(look).collect::<Vec<_>>(), size, PAGE.0 - MARGIN - left).iter().enumerate()
        {
            self.need(size * LEADING);
            if let (Style::Item { number, .. }, 0) = (style, index) {
                let mark =
                    Run { text: number.map_or("•".to_owned(), |number| format!("{number}.")), ..Run::default() };
                let width: f32 = mark.text.chars().map(|char| self.fonts.width(char, &mark) * size).sum();
                self.draw(&[mark], left - width - 5.0, size);
            }
            self.draw(line, left, size);
            self.top -= size * LEADING;
        }
    }

    /// A row is drawn a line at a time, so that it can run on over a page.
    fn table(&mut self, rows: &[Vec<Vec<Run>>]) {
        let (size, width) = (10.0, (PAGE.0 - 2.0 * MARGIN) / rows[0].len().max(1) as f32);
        for row in rows {
            let cells: Vec<_> = row.iter().map(|runs| self.wrapped(runs, size, width - 2.0 * PADDING)).collect();
            for index in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                self.need(size * LEADING);
                for (column, line) in
                    cells.iter().enumerate().filter_map(|(column, lines)| Some((column, lines.get(index)?)))
                {
                    self.draw(line, MARGIN + column as f32 * width + PADDING, size);
                }
                self.top -= size * LEADING;
            }
            self.rule();
        }
    }

    fn rule(&mut self) {
        let at = self.top - PADDING / 2.0;
        self.page().set_line_width(0.4).move_to(MARGIN, at).line_to(PAGE.0 - MARGIN, at).stroke();
        self.top -= PADDING;
    }

    fn picture(&mut self, picture: &Picture) {
        // A little is spared, so that it fits under a heading.
        let (width, height) = picture.size_within((PAGE.0 - 2.0 * MARGIN, PAGE.1 - 3.0 * MARGIN));
        self.need(height);
        self.top -= height;
        let place = [width, 0.0, 0.0, height, MARGIN, self.top];
        self.page().save_state().transform(place).x_object(Name(name_of(picture).as_bytes())).restore_state();
    }

    /// Breaks at spaces, and within a word only if that is longer than a line. A link's address follows its text.
    fn wrapped(&self, runs: &[Run], size: f32, room: f32) -> Vec<Line> {
        let (mut lines, mut used) = (vec![Line::new()], 0.0);
        for (index, run) in runs.iter().enumerate() {
            let ends_link =
                |link: &&String| **link != run.text && runs.get(index + 1).is_none_or(|next| next.link != run.link);
            let address = run.link.as_ref().filter(ends_link).map(|link| format!(" ({link})")).unwrap_or_default();
            for word in (run.text.replace('\t', "    ") + &address).split_inclusive([' ', '\n']) {
                let width = |char| self.fonts.width(char, run) * size;
                let (whole, mut is_first) = (word.trim_end().chars().map(width).sum::<f32>(), true);
                for char in word.chars().filter(|char| !is_unseen(*char) || *char == '\n') {
                    let needed = if std::mem::take(&mut is_first) && whole <= room { whole } else { width(char) };
                    if char == '\n' || (char != ' ' && used > 0.0 && used + needed > room) {
                        lines.push(Line::new());
                        used = 0.0;
                    }
                    let Some(line) = lines.last_mut().filter(|_| char != '\n') else { continue };
                    match line.last_mut().filter(|last| look_of(last) == look_of(run)) {
                        Some(last) => last.text.push(char),
                        None => line.push(Run { text: char.into(), link: None, ..*run }),
                    }
                    used += width(char);
                }
            }
        }
        lines
    }

    fn page(&mut self) -> &mut Content {
        let last = self.pages.len() - 1;
        &mut self.pages[last]
    }

    fn draw(&mut self, line: &[Run], mut left: f32, size: f32) {
        let baseline = self.top - size;
        self.page().begin_text().next_line(left, baseline);
        for run in line {
            let glyphs: Vec<_> = run.text.chars().map(|char| self.fonts.glyph(char, run)).collect();
            for piece in glyphs.chunk_by(|one, next| one.font == next.font) {
                let (font, is_embedded) = (piece[0].font, matches!(piece[0].font, Font::Embedded(_)));
                // Slanting a piece means placing it, and the widths of Helvetica are only guessed.
                if self.fonts.has_own_text_font {
                    let slant = if run.is_italic && is_embedded { SLANT } else { 0.0 };
                    self.page().set_text_matrix([1.0, 0.0, slant, 1.0, left, baseline]);
                }
                let mode =
                    if run.is_bold && is_embedded { TextRenderingMode::FillStroke } else { TextRenderingMode::Fill };
                let codes: Vec<_> = piece.iter().flat_map(|glyph| &glyph.code).copied().collect();
                let page = self.page().set_line_width(size / 30.0).set_text_rendering_mode(mode);
                page.set_font(Name(font.name().as_bytes()), size).show(Str(&codes));
                left += size * piece.iter().map(|glyph| glyph.width).sum::<f32>();
            }
        }
        self.page().end_text();
    }

    fn finish(self, pictures: &[Rc<Picture>]) -> anyhow::Result<Vec<u8>> {
        let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
        let (catalog, tree) = (next.bump(), next.bump());
        let (fonts, mut images, mut pages) = (self.fonts.write(&mut pdf, &mut next), Vec::new(), Vec::new());
        for picture in pictures {
            let id = next.bump();
            write_picture(picture, id, &mut pdf)?;
            images.push((name_of(picture), id));
        }
        for content in self.pages {
            let (id, stream) = (next.bump(), next.bump());
            pdf.stream(stream, &compressed(&content.finish())).filter(Filter::FlateDecode);
            let mut page = pdf.page(id);
            page.parent(tree).media_box(Rect::new(0.0, 0.0, PAGE.0, PAGE.1)).contents(stream);
            let mut resources = page.resources();
            resources.fonts().pairs(fonts.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
            resources.x_objects().pairs(images.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
            pages.push(id);
        }
        pdf.catalog(catalog).pages(tree);
        pdf.pages(tree).count(pages.len() as i32).kids(pages);
        Ok(pdf.finish())
    }
}

fn look_of(run: &Run) -> [bool; 3] {
    [run.is_bold, run.is_italic, run.is_code]
}

fn name_of(picture: &Picture) -> String {
    format!("Picture{}", picture.number)
}

/// What is transparent becomes the white of the page.
fn write_picture(picture: &Picture, id: Ref, pdf: &mut Pdf) -> anyhow::Result<()> {
    let on_white = |[red, green, blue, alpha]: [u8; 4]| {
        [red, green, blue].map(|value| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8)
    };
    let (samples, filter) = if picture.is_jpeg {
        (picture.bytes.clone(), Filter::DctDecode)
    } else {
        let image = pairls_images::decode(&picture.bytes, pairls_images::ImageFormat::Png)?.into_rgba8();
        let pixels: Vec<_> = image.pixels().flat_map(|pixel| on_white(pixel.0)).collect();
        (compressed(&pixels), Filter::FlateDecode)
    };
    let mut image = pdf.image_xobject(id, &samples);
    image.filter(filter);
    image
        .width(picture.pixels.0 as i32)
        .height(picture.pixels.1 as i32)
        .bits_per_component(8)
        .color_space()
        .device_rgb();
    Ok(())
}

fn compressed(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    // Reading from memory cannot fail.
    let _ = std::io::copy(&mut flate2::read::ZlibEncoder::new(bytes, Default::default()), &mut packed);
    packed
}
