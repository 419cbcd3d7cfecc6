//! A place in an open file, with the text around it.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use pairls_protocol::{Error, completion::Suggestion};
use pairls_text::Rope;
use pairls_workspace::Workspace;

const LINES_BEFORE: usize = 128;
const LINES_AFTER: usize = 48;
const BYTES_BEFORE: usize = 8_000;
const BYTES_AFTER: usize = 2_000;
/// The text before the cursor starts at a multiple of this many lines, so that a server's cache of it stays good.
const STRIDE: usize = 32;

pub(crate) struct Cursor {
    pub(crate) path: PathBuf,
    pub(crate) text: Rope,
    pub(crate) version: i32,
    pub(crate) offset: usize,
}

/// The text on both sides of a cursor, with LF for each line end.
#[derive(Clone, Default)]
pub(crate) struct Around {
    pub(crate) before: String,
    pub(crate) after: String,
}

impl Cursor {
    pub(crate) fn new(workspace: &Workspace, path: &Path, offset: usize) -> Result<Self, Error> {
        let path = workspace.resolve(path);
        let buffer = workspace.buffers().snapshot(&path);
        let buffer =
            buffer.ok_or_else(|| Error::invalid(format!("{} is not open in the editor", workspace.show(&path))))?;
        let offset = char_boundary(&buffer.text, offset);
        Ok(Self { path, text: buffer.text, version: buffer.version, offset })
    }

    /// By index.
    pub(crate) fn line(&self) -> usize {
        self.text.byte_to_line(self.offset)
    }

    /// Where the line with this index starts, or else the end of the text.
    pub(crate) fn line_start(&self, line: usize) -> usize {
        self.text.line_to_byte(line.min(self.text.len_lines()))
    }

    pub(crate) fn slice(&self, Range { start, end }: Range<usize>) -> String {
        let [start, end] = [start, end].map(|offset| char_boundary(&self.text, offset));
        String::from(self.text.byte_slice(start..end.max(start))).replace("\r\n", "\n").replace('\r', "\n")
    }

    pub(crate) fn around(&self) -> Around {
        let (line, least) = (self.line(), self.offset.saturating_sub(BYTES_BEFORE));
        let strides = (line.saturating_sub(LINES_BEFORE) / STRIDE * STRIDE..=line).step_by(STRIDE);
        let start = strides.map(|line| self.line_start(line)).find(|start| *start >= least).unwrap_or(least);
        let end = self.line_start(line + LINES_AFTER).min(self.offset + BYTES_AFTER);
        Around { before: self.slice(start..self.offset), after: self.slice(self.offset..end) }
    }

    /// `text` gets the file's own line ends.
    pub(crate) fn suggest(&self, Range { start, end }: Range<usize>, text: &str) -> Suggestion {
        let has_crlf = self.text.line(0).bytes_at(self.text.line(0).len_bytes()).reversed().take(2).eq(*b"\n\r");
        let text = if has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        Suggestion { path: self.path.clone(), version: Some(self.version), start, end, text }
    }
}

fn char_boundary(text: &Rope, offset: usize) -> usize {
    text.char_to_byte(text.byte_to_char(offset.min(text.len_bytes())))
}

impl Around {
    pub(crate) fn line_so_far(&self) -> &str {
        self.before.rsplit('\n').next().unwrap_or_default()
    }

    pub(crate) fn rest_of_line(&self) -> &str {
        self.after.split('\n').next().unwrap_or_default()
    }

    /// From the end of the cursor's line on.
    pub(crate) fn below(&self) -> &str {
        &self.after[self.rest_of_line().len()..]
    }

    /// `|` marks the cursor.
    #[cfg(test)]
    pub(crate) fn drawn(text: &str) -> Self {
        let (before, after) = text.split_once('|').unwrap();
        Self { before: before.to_owned(), after: after.to_owned() }
    }
}

pub(crate) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub(crate) fn is_word(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}
