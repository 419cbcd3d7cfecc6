//! Lines as LSP counts them: ended by LF, CRLF or a lone CR.

/// One line of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Line<'a> {
    pub start: usize,
    pub content: &'a str,
    /// Empty on a last line that has no line end.
    pub ending: &'a str,
}

impl Line<'_> {
    /// The offset just past the line end.
    pub fn end(&self) -> usize {
        self.content_end() + self.ending.len()
    }

    pub fn content_end(&self) -> usize {
        self.start + self.content.len()
    }
}

/// The lines of `text`. A final line end starts no further line.
pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let length = rest.bytes().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(rest.len());
        let (content, after) = rest.split_at(length);
        let ending = if after.starts_with("\r\n") { &after[..2] } else { &after[..after.len().min(1)] };
        let line = Line { start, content, ending };
        start = line.end();
        Some(line)
    })
}

/// The number, from 1, of the line that holds `offset`.
pub fn line_number(text: &str, offset: usize) -> usize {
    1 + lines(text).take_while(|line| line.end() <= offset && !line.ending.is_empty()).count()
}

/// Whether two texts differ in nothing but their line ends, the last one included.
pub fn same_lines(a: &str, b: &str) -> bool {
    lines(a).map(|line| line.content).eq(lines(b).map(|line| line.content))
}

/// The line end that new lines at `offset` should get: that of the line there, or else of the one before.
pub(crate) fn ending_at<'a>(lines: &[Line<'a>], offset: usize) -> &'a str {
    let so_far = &lines[..lines.partition_point(|line| line.start <= offset)];
    so_far.iter().rev().map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or("\n")
}

/// A text with every line end turned into LF, and the way back to the original's offsets.
pub(crate) struct Normalized {
    pub(crate) text: String,
    /// The offsets in `text` of the line ends that were two bytes long.
    shortened: Vec<usize>,
}

impl Normalized {
    pub(crate) fn new(original: &str) -> Self {
        let (mut text, mut shortened) = (String::with_capacity(original.len()), Vec::new());
        for line in lines(original) {
            text.push_str(line.content);
            if line.ending.len() == 2 {
                shortened.push(text.len());
            }
            if !line.ending.is_empty() {
                text.push('\n');
            }
        }
        Self { text, shortened }
    }

    pub(crate) fn original_offset(&self, offset: usize) -> usize {
        offset + self.shortened.partition_point(|&at| at < offset)
    }
}

/// With `\n` after every line.
pub fn with_lf(text: &str) -> String {
    lines(text).flat_map(|line| [line.content, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_kinds_of_line_end() {
        let found: Vec<_> = lines("a\r\nb\rc\n\nd").map(|line| (line.content, line.ending)).collect();
        assert_eq!(found, [("a", "\r\n"), ("b", "\r"), ("c", "\n"), ("", "\n"), ("d", "")]);
    }

    #[test]
    fn the_end_of_an_unfinished_line_is_on_that_line() {
        assert_eq!([0, 1, 2, 3].map(|offset| line_number("a\nb", offset)), [1, 1, 2, 2]);
        assert_eq!(line_number("a\n", 2), 2);
    }
}
