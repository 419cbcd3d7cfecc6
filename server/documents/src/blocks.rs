//! Markdown as the flat list of paragraphs and tables that documents are.

use std::rc::Rc;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::{draft::Draft, pictures::Picture};

pub(crate) enum Block {
    Paragraph(Style, Vec<Run>),
    /// Rows of cells. The first is the head.
    Table(Vec<Vec<Vec<Run>>>),
    Picture(Rc<Picture>),
    Rule,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Style {
    #[default]
    Plain,
    /// From 1.
    Heading(usize),
    /// `depth` is from 0. An item of a numbered list has its number.
    Item {
        depth: usize,
        number: Option<u64>,
    },
    Quote,
    /// One line of it.
    Code,
}

#[derive(Clone, Default)]
pub(crate) struct Run {
    pub(crate) text: String,
    pub(crate) is_bold: bool,
    pub(crate) is_italic: bool,
    pub(crate) is_code: bool,
    pub(crate) link: Option<String>,
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    style: Style,
    runs: Vec<Run>,
    /// How the next text looks.
    manner: Run,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    quotes: usize,
    rows: Vec<Vec<Vec<Run>>>,
    /// For each picture that is open: its address, and where among the runs its description starts.
    pictures: Vec<(String, usize)>,
}

pub(crate) fn parse(markdown: &str, draft: &mut Draft) -> Vec<Block> {
    let mut builder = Builder::default();
    for event in Parser::new_ext(markdown.trim_start_matches('\u{FEFF}'), Options::ENABLE_TABLES) {
        match event {
            Event::Start(tag) => builder.start(tag, draft),
            Event::End(TagEnd::Image) => builder.end_picture(draft),
            Event::End(tag) => builder.end(tag),
            Event::Text(text) if builder.style == Style::Code => {
                let line = |line: &str| {
                    Block::Paragraph(Style::Code, vec![Run { text: line.to_owned(), is_code: true, ..Run::default() }])
                };
                builder.blocks.extend(text.lines().map(line));
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => builder.add(&text, false),
            Event::Code(text) => builder.add(&text, true),
            Event::SoftBreak => builder.add(" ", false),
            Event::HardBreak => builder.add("\n", false),
            Event::Rule => {
                builder.end_paragraph();
                builder.blocks.push(Block::Rule);
            }
            _ => {}
        }
    }
    builder.blocks
}

impl Builder {
    fn add(&mut self, text: &str, is_code: bool) {
        let follows_picture = self.runs.is_empty() && matches!(self.blocks.last(), Some(Block::Picture(_)));
        let text = if follows_picture { text.trim_start() } else { text };
        self.runs.extend((!text.is_empty()).then(|| Run { text: text.to_owned(), is_code, ..self.manner.clone() }));
    }

    /// A picture is a block of its own. Where it cannot be one, its description stands for it.
    fn end_picture(&mut self, draft: &mut Draft) {
        let Some((address, start)) = self.pictures.pop() else { return };
        let description: String = self.runs.drain(start..).map(|run| run.text).collect();
        let picture = if self.rows.is_empty() && self.pictures.is_empty() {
            draft.picture(&address, &description)
        } else {
            draft.leave_out(&address, "it is within a table or another picture");
            None
        };
        match picture {
            Some(picture) => {
                self.end_paragraph();
                self.blocks.push(Block::Picture(picture));
            }
            None => self.add(&format!("[{}]", if description.is_empty() { "picture" } else { &description }), false),
        }
    }

    fn end_paragraph(&mut self) {
        if !self.runs.is_empty() {
            let style = std::mem::take(&mut self.style);
            let style = if style == Style::Plain && self.quotes > 0 { Style::Quote } else { style };
            self.blocks.push(Block::Paragraph(style, std::mem::take(&mut self.runs)));
        }
    }

    fn start(&mut self, tag: Tag, draft: &mut Draft) {
        if matches!(tag, Tag::List(_) | Tag::CodeBlock(_) | Tag::Table(_) | Tag::BlockQuote(_) | Tag::Heading { .. }) {
            self.end_paragraph();
        }
        match tag {
            Tag::Heading { level, .. } => self.style = Style::Heading(level as usize),
            Tag::CodeBlock(_) => self.style = Style::Code,
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                self.style = Style::Item { depth: (self.lists.len() - 1).min(8), number };
            }
            Tag::TableHead | Tag::TableRow => {
                self.manner.is_bold = self.rows.is_empty();
                self.rows.push(Vec::new());
            }
            Tag::Strong => self.manner.is_bold = true,
            Tag::Emphasis => self.manner.is_italic = true,
            Tag::Image { dest_url, .. } => self.pictures.push((dest_url.into_string(), self.runs.len())),
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                self.manner.link = Some(format!("mailto:{dest_url}"))
            }
            // A link of another kind could start a program.
            Tag::Link { dest_url, .. }
                if ["http://", "https://", "mailto:"].iter().any(|scheme| dest_url.starts_with(scheme)) =>
            {
                self.manner.link = Some(dest_url.replace(' ', "%20"));
            }
            Tag::Link { dest_url, .. } => draft.remark(format!(
                "The link to {} is plain text: only http, https and mailto links are kept.",
                &dest_url[..dest_url.floor_char_boundary(200)]
            )),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock | TagEnd::Heading(_) | TagEnd::Item | TagEnd::CodeBlock => {
                self.end_paragraph();
                self.style = Style::Plain;
            }
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => {
                self.rows.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut self.runs)))
            }
            TagEnd::Table => self.blocks.push(Block::Table(std::mem::take(&mut self.rows))),
            TagEnd::Strong | TagEnd::TableHead => self.manner.is_bold = false,
            TagEnd::Emphasis => self.manner.is_italic = false,
            TagEnd::Link => self.manner.link = None,
            _ => {}
        }
    }
}

impl Style {
    pub(crate) fn points(self) -> usize {
        match self {
            Self::Heading(level) => [20, 16, 13].get(level - 1).copied().unwrap_or(11),
            Self::Code => 9,
            _ => 11,
        }
    }
}
