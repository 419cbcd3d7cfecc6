//! Markdown, whole or cut off anywhere. HTML is shown as it is written, and a link shows where it leads.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::{Modifier, Style},
    text::Span,
};

use super::{
    Highlighter, Lines, Theme, span, table,
    wrap::{Margin, filled, wrap},
};

pub(crate) fn render(text: &str, width: usize, theme: &Theme, highlighter: &mut Highlighter) -> Lines {
    let mut writer = Writer { width, theme, highlighter, lines: Vec::new(), open: Open::default(), needs_gap: false };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text, options).for_each(|event| writer.event(event));
    writer.lines
}

struct Writer<'a> {
    width: usize,
    theme: &'a Theme,
    highlighter: &'a mut Highlighter,
    lines: Lines,
    open: Open,
    /// Whether a blank line is due before the next block.
    needs_gap: bool,
}

/// What has begun and not ended. In each list the outermost comes first.
#[derive(Default)]
struct Open {
    margins: Vec<Margin>,
    styles: Vec<Style>,
    /// The next item's number, for an ordered list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    spans: Vec<Span<'static>>,
    /// Its language and its text.
    code: Option<(String, String)>,
    rows: Vec<Vec<Vec<Span<'static>>>>,
}

impl Writer<'_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.open.code {
                Some((_, code)) => code.push_str(&text),
                None => self.write(&text, Style::new()),
            },
            Event::Code(text) => self.write(&text, self.theme.code),
            // Models mean their line breaks.
            Event::SoftBreak | Event::HardBreak => self.write("\n", Style::new()),
            Event::TaskListMarker(is_done) => self.write(if is_done { "✓ " } else { "○ " }, self.theme.accent),
            Event::Rule => {
                self.write(&"─".repeat(self.room()), self.theme.border);
                self.end(TagEnd::Paragraph);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let marked = |modifier| Style::new().add_modifier(modifier);
        match tag {
            Tag::Heading { .. } => self.open.styles.push(self.theme.accent.add_modifier(Modifier::BOLD)),
            Tag::Emphasis => self.open.styles.push(marked(Modifier::ITALIC)),
            Tag::Strong => self.open.styles.push(marked(Modifier::BOLD)),
            Tag::Strikethrough => self.open.styles.push(marked(Modifier::CROSSED_OUT)),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.open.links.push(dest_url.into_string());
                self.open.styles.push(marked(Modifier::UNDERLINED));
            }
            Tag::BlockQuote(_) => self.indent(Margin::solid("│ ", self.theme.border)),
            Tag::List(first) => {
                self.flush();
                self.open.lists.push(first);
            }
            Tag::Item => {
                let number = self.open.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                self.indent(Margin::hanging(
                    &number.map_or("• ".to_owned(), |number| format!("{number}. ")),
                    self.theme.accent,
                ));
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                self.open.code =
                    Some((info.split([' ', ',']).next().unwrap_or_default().to_lowercase(), String::new()));
            }
            Tag::Table(_) => self.flush(),
            Tag::TableHead | Tag::TableRow => self.open.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Heading(_) => {
                self.open.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.open.styles.pop();
                let target = self
                    .open
                    .links
                    .pop()
                    .filter(|target| self.open.spans.last().is_none_or(|text| text.content != *target));
                target.into_iter().for_each(|target| self.write(&format!(" ({target})"), self.theme.dim));
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush();
                self.open.margins.pop();
            }
            TagEnd::List(_) => {
                self.open.lists.pop();
                self.needs_gap |= self.open.lists.is_empty();
            }
            TagEnd::CodeBlock => {
                let ((language, code), room) = (self.open.code.take().unwrap_or_default(), self.room());
                let coloured = self.highlighter.lines(&language, &code, self.theme);
                let lines = coloured.iter().flat_map(|line| Margin::solid(" ", Style::new()).wrap(line, room));
                self.emit(filled(lines.collect(), self.theme.surface, room));
            }
            TagEnd::TableCell => {
                self.open.rows.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut self.open.spans)))
            }
            TagEnd::Table => {
                let rows = std::mem::take(&mut self.open.rows);
                self.emit(table(&rows, self.room(), self.theme));
            }
            _ => {}
        }
        if matches!(tag, TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::Table | TagEnd::HtmlBlock)
        {
            self.flush();
            self.needs_gap = true;
        }
    }

    fn write(&mut self, text: &str, own: Style) {
        let style = self.open.styles.iter().fold(Style::new(), |all, style| all.patch(*style));
        self.open.spans.push(span(text, style.patch(own)));
    }

    /// Nesting never takes more than half of the width.
    fn indent(&mut self, margin: Margin) {
        self.flush();
        self.open.margins.push(if self.room() > self.width / 2 + margin.width() { margin } else { Margin::default() });
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.open.margins.iter().map(Margin::width).sum())
    }

    fn flush(&mut self) {
        if !self.open.spans.is_empty() {
            let spans = std::mem::take(&mut self.open.spans);
            self.emit(wrap(&spans, self.room()));
        }
    }

    fn emit(&mut self, mut lines: Lines) {
        self.lines.extend(std::mem::take(&mut self.needs_gap).then(Default::default));
        for margin in self.open.margins.iter_mut().rev().filter(|margin| !margin.first.is_empty()) {
            lines = margin.before(lines);
            margin.first = margin.rest.clone();
        }
        self.lines.extend(lines);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# Plan\n1. **One** [site](http://a.test)\n   - deep `code`\n2. Two\n\n> 你好 <b>\n\n```rust\nfn a() {}\n```\n\n|a|b|\n|-|-|\n|1|2|\n";

    fn shown(text: &str, width: usize, highlighter: &mut Highlighter) -> Lines {
        render(text, width, &Theme::DARK, highlighter)
    }

    #[test]
    fn blocks_are_set_apart_and_code_is_coloured() {
        let lines = shown(TEXT, 40, &mut Highlighter::default());
        let text: Vec<_> = lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect();
        let expected = "Plan\n\n1. One site (http://a.test)\n   • deep code\n2. Two\n\n│ 你好 <b>\n\n fn a() {}\n\na  b\n─  ─\n1  2";
        assert_eq!(text.join("\n"), expected);
        assert_eq!(lines[8].spans[1].style.fg, Theme::DARK.keyword.fg);
    }

    #[test]
    fn a_streamed_text_ends_up_as_the_whole_one_would() {
        for width in [0, 5, 40] {
            let mut streaming = Highlighter::default();
            TEXT.char_indices().for_each(|(at, _)| drop(shown(&TEXT[..at], width, &mut streaming)));
            assert_eq!(shown(TEXT, width, &mut streaming), shown(TEXT, width, &mut Highlighter::default()));
        }
    }
}
