//! Lays blocks out on A4 pages, and writes them as PDF.

mod font;

use font::Font;
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str};

use crate::blocks::{Block, Run, Style};

const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 64.0;
const LEADING: f32 = 1.35;
const INDENT: f32 = 20.0;
const PADDING: f32 = 4.0;

type Line = Vec<Run>;

struct Layout {
    font: Font,
    pages: Vec<Content>,
    /// How far down the last page is filled.
    top: f32,
}

pub(crate) fn write(blocks: &[Block]) -> anyhow::Result<Vec<u8>> {
    let runs = blocks.iter().flat_map(|block| match block {
        Block::Paragraph(_, runs) => runs.iter().collect::<Vec<_>>(),
        Block::Table(rows) => rows.iter().flatten().flatten().collect(),
    });
    let characters = runs.flat_map(|run| run.text.chars().chain(run.link.iter().flat_map(|link| link.chars())));
    let font = Font::with(characters.chain("• ().0123456789".chars()).filter(|char| !char.is_control()).collect())?;
    let mut layout = Layout { font, pages: vec![Content::new()], top: PAGE.1 - MARGIN };
    for (index, block) in blocks.iter().enumerate() {
        match block {
            Block::Paragraph(style, runs) => layout.paragraph(*style, runs),
            Block::Table(rows) => layout.table(rows),
        }
        let goes_on = matches!(
            (block, blocks.get(index + 1)),
            (Block::Paragraph(Style::Code, _), Some(Block::Paragraph(Style::Code, _)))
        );
        layout.top -= if goes_on { 0.0 } else { 6.0 };
    }
    Ok(layout.finish())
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
                let width: f32 = mark.text.chars().map(|char| self.font.width(char, &mark) * size).sum();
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
            let at = self.top - PADDING / 2.0;
            self.page().set_line_width(0.4).move_to(MARGIN, at).line_to(PAGE.0 - MARGIN, at).stroke();
            self.top -= PADDING;
        }
    }

    /// Breaks at spaces, and within a word only if that is longer than a line. A link's address follows its text.
    fn wrapped(&self, runs: &[Run], size: f32, room: f32) -> Vec<Line> {
        let (mut lines, mut used) = (vec![Line::new()], 0.0);
        for (index, run) in runs.iter().enumerate() {
            let ends_link =
                |link: &&String| **link != run.text && runs.get(index + 1).is_none_or(|next| next.link != run.link);
            let address = run.link.as_ref().filter(ends_link).map(|link| format!(" ({link})")).unwrap_or_default();
            for word in (run.text.replace('\t', "    ") + &address).split_inclusive([' ', '\n']) {
                let width = |char| self.font.width(char, run) * size;
                let (whole, mut is_first) = (word.trim_end().chars().map(width).sum::<f32>(), true);
                for char in word.chars().filter(|char| !char.is_control() || *char == '\n') {
                    let needed = if std::mem::take(&mut is_first) && whole <= room { whole } else { width(char) };
                    if char == '\n' || (char != ' ' && used > 0.0 && used + needed > room) {
                        lines.push(Line::new());
                        used = 0.0;
                    }
                    let Some(line) = lines.last_mut().filter(|_| char != '\n') else { continue };
                    match line.last_mut().filter(|last| Font::face(last) == Font::face(run)) {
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

    fn draw(&mut self, line: &[Run], left: f32, size: f32) {
        let baseline = self.top - size;
        self.page().begin_text().next_line(left, baseline);
        for run in line {
            let (bytes, mode) = (self.font.encoded(&run.text), self.font.rendering(run));
            let page = self.page().set_line_width(size / 30.0).set_text_rendering_mode(mode);
            page.set_font(Name(Font::face(run).as_bytes()), size).show(Str(&bytes));
        }
        self.page().end_text();
    }

    fn finish(self) -> Vec<u8> {
        let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
        let (catalog, tree) = (next.bump(), next.bump());
        let (fonts, mut pages) = (self.font.write(&mut pdf, &mut next), Vec::new());
        for content in self.pages {
            let (id, stream) = (next.bump(), next.bump());
            pdf.stream(stream, &compressed(&content.finish())).filter(Filter::FlateDecode);
            let mut page = pdf.page(id);
            page.parent(tree).media_box(Rect::new(0.0, 0.0, PAGE.0, PAGE.1)).contents(stream);
            page.resources().fonts().pairs(fonts.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
            pages.push(id);
        }
        pdf.catalog(catalog).pages(tree);
        pdf.pages(tree).count(pages.len() as i32).kids(pages);
        pdf.finish()
    }
}

fn compressed(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    // Reading from memory cannot fail.
    let _ = std::io::copy(&mut flate2::read::ZlibEncoder::new(bytes, Default::default()), &mut packed);
    packed
}
