//! A program's output as a terminal would show it, cut to its first and last part.

use vte::Perform;

/// The bytes kept from each end of the output.
const KEPT_BYTES: usize = 12_000;
/// The most raw output that is interpreted between the two ends. Beyond it, bytes are only counted.
const BACKLOG_BYTES: usize = 512 * 1024;

/// Colours and other escape sequences are dropped, and a line that is redrawn keeps only its last state.
#[derive(Default)]
pub struct Screen {
    parser: vte::Parser,
    text: Text,
    /// The newest raw output, once the head is full.
    backlog: Vec<u8>,
    skipped_bytes: usize,
}

/// The ends of an output.
#[derive(Debug, Default)]
pub struct Excerpt {
    /// All of it, if nothing is left out.
    pub head: String,
    pub left_out_bytes: usize,
    pub tail: String,
}

/// All of a finished output, as a [`Screen`] would show it.
pub fn as_shown(output: &str) -> String {
    let mut text = Text::default();
    vte::Parser::new().advance(&mut text, output.as_bytes());
    text.finished.extend(text.line);
    text.finished
}

impl Screen {
    pub fn write(&mut self, mut bytes: &[u8]) {
        if self.backlog.is_empty() {
            // The backlog gets a parser of its own, so it must not begin inside a character or an escape sequence.
            let can_split = |byte: &u8| matches!(byte, b'\n' | 0x1B | 0xC0..);
            let is_full = self.text.finished.len() + self.text.line.len() >= KEPT_BYTES;
            let is_overfull = self.text.line.len() >= BACKLOG_BYTES;
            let split = bytes.iter().position(|byte| is_overfull || (is_full && can_split(byte)));
            let now;
            (now, bytes) = bytes.split_at(split.unwrap_or(bytes.len()));
            self.parser.advance(&mut self.text, now);
        }
        self.backlog.extend(bytes);
        if self.backlog.len() > 2 * BACKLOG_BYTES {
            self.skipped_bytes += self.backlog.drain(..self.backlog.len() - BACKLOG_BYTES).len();
        }
    }

    pub fn excerpt(&self) -> Excerpt {
        let (mut shown, mut parser) = (self.text.clone(), vte::Parser::new());
        if self.skipped_bytes > 0 {
            shown.execute(b'\n');
        }
        let unbroken_from = if self.skipped_bytes > 0 { shown.finished.len() } else { 0 };
        parser.advance(&mut shown, &self.backlog);
        let mut text = shown.finished;
        text.extend(shown.line);
        if self.skipped_bytes == 0 && text.len() <= 2 * KEPT_BYTES {
            return Excerpt { head: text, ..Excerpt::default() };
        }
        let head = &text[..text.floor_char_boundary(KEPT_BYTES)];
        let tail =
            &text[text.ceil_char_boundary(text.len().saturating_sub(KEPT_BYTES).max(head.len()).max(unbroken_from))..];
        let left_out_bytes = self.skipped_bytes + text.len() - head.len() - tail.len();
        Excerpt { head: head.to_owned(), left_out_bytes, tail: tail.to_owned() }
    }
}

impl std::fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.left_out_bytes {
            0 => formatter.write_str(&self.head),
            count => write!(formatter, "{}\n[{count} bytes left out]\n{}", self.head, self.tail),
        }
    }
}

#[derive(Default, Clone)]
struct Text {
    finished: String,
    line: Vec<char>,
    column: usize,
}

impl Perform for Text {
    fn print(&mut self, character: char) {
        match self.line.get_mut(self.column) {
            Some(cell) => *cell = character,
            None => self.line.push(character),
        }
        self.column += 1;
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => {
                self.finished.extend(self.line.drain(..).chain(['\n']));
                self.column = 0;
            }
            b'\r' => self.column = 0,
            b'\t' => self.print('\t'),
            0x08 => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &vte::Params, _: &[u8], _: bool, action: char) {
        let first = parameters.iter().next().and_then(|values| values.first()).map_or(0, |&value| usize::from(value));
        match (action, first) {
            ('K', 0) => self.line.truncate(self.column),
            ('K', 2) => {
                self.line.clear();
                self.column = 0;
            }
            ('G', column) => self.column = column.saturating_sub(1).min(self.line.len()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
        let mut screen = Screen::default();
        chunks.into_iter().for_each(|chunk| screen.write(chunk));
        screen.excerpt().to_string()
    }

    #[test]
    fn output_reads_as_on_a_terminal_however_it_is_split() {
        let output = "\x1b[31mrouge é\x1b[0m\r\n10%\r100%\nworking\r\x1b[Kok\x1b]0;title\x07\n".as_bytes();
        assert_eq!(shown([output]), "rouge é\n100%\nok\n");
        assert_eq!(shown(output.chunks(1)), "rouge é\n100%\nok\n");
    }

    #[test]
    fn text_around_invalid_bytes_is_kept() {
        assert_eq!(shown([&b"a\xFFb"[..]]), "a\u{FFFD}b");
    }

    #[test]
    fn a_flood_keeps_both_ends_and_counts_the_rest() {
        let line = format!("first{}last", "é".repeat(2_500_000));
        let text = shown(line.as_bytes().chunks(4095));
        assert!(text.starts_with("firsté") && text.ends_with("élast") && !text.contains('\u{FFFD}'));
        assert!(text.len() < 25_000 && text.contains("[4976"), "{}", &text[11_991..12_040]);
    }
}
