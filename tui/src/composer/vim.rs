//! Vim's normal mode, for the draft.

mod motion;

use std::ops::Range;

use motion::{Reach, Unread};

/// A larger count is a slip of the hand.
const MAX_COUNT: usize = 999;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Draft {
    pub(super) text: Vec<char>,
    pub(super) cursor: usize,
}

#[derive(Default)]
pub(super) struct Vim {
    pub(super) is_normal: bool,
    /// The keys of a command that is not yet whole.
    pending: String,
    register: Vec<char>,
    /// Whether the register has whole lines, which are put on lines of their own.
    has_lines: bool,
    earlier: Vec<Draft>,
}

impl Vim {
    /// Returns whether Esc had something to do.
    pub(super) fn escape(&mut self, draft: &mut Draft) -> bool {
        if self.is_normal || draft.text.is_empty() {
            return !std::mem::take(&mut self.pending).is_empty();
        }
        self.is_normal = true;
        draft.cursor = draft.cursor.saturating_sub(1).max(draft.line(draft.cursor).start);
        true
    }

    pub(super) fn key(&mut self, key: char, draft: &mut Draft) {
        let (keys, before) = (std::mem::take(&mut self.pending) + key.encode_utf8(&mut [0; 4]), draft.clone());
        let (count, command) = counted(&keys);
        if command == "u" {
            *draft = self.earlier.pop().unwrap_or(before);
        } else if self.run(count, command, draft) == Err(Unread::Unfinished) {
            self.pending = keys;
        } else if draft.text != before.text || !self.is_normal {
            self.earlier.push(before);
        }
        if self.is_normal {
            let line = draft.line(draft.cursor);
            draft.cursor = draft.cursor.min(line.end.saturating_sub(1)).max(line.start);
        }
    }

    fn run(&mut self, count: usize, command: &str, draft: &mut Draft) -> Result<(), Unread> {
        let (line, mut keys) = (draft.line(draft.cursor), command.chars());
        let after_cursor = (draft.cursor + 1).min(line.end);
        match keys.next().ok_or(Unread::Unfinished)? {
            'x' => self.run(count, "dl", draft)?,
            'X' => self.run(count, "dh", draft)?,
            's' => self.run(count, "cl", draft)?,
            'S' => self.run(count, "cc", draft)?,
            'Y' => self.run(count, "yy", draft)?,
            'D' => self.run(count, "d$", draft)?,
            'C' => self.run(count, "c$", draft)?,
            'i' => self.is_normal = false,
            'a' => (self.is_normal, draft.cursor) = (false, after_cursor),
            'I' => (self.is_normal, draft.cursor) = (false, draft.indent_end(draft.cursor)),
            'A' => (self.is_normal, draft.cursor) = (false, line.end),
            key @ ('o' | 'O') => {
                draft.text.insert(if key == 'o' { line.end } else { line.start }, '\n');
                (self.is_normal, draft.cursor) = (false, if key == 'o' { line.end + 1 } else { line.start });
            }
            'r' => {
                let new = keys.next().ok_or(Unread::Unfinished)?;
                draft.text[..line.end].get_mut(draft.cursor..draft.cursor + count).ok_or(Unread::Failed)?.fill(new);
            }
            key @ ('p' | 'P') if self.has_lines => {
                let (at, parts) = match key {
                    'p' => (line.end, [&['\n'], &self.register[..]]),
                    _ => (line.start, [&self.register[..], &['\n']]),
                };
                draft.text.splice(at..at, parts.concat().repeat(count));
                draft.cursor = at + usize::from(key == 'p');
            }
            key @ ('p' | 'P') => {
                let (at, text) = (if key == 'p' { after_cursor } else { draft.cursor }, self.register.repeat(count));
                draft.cursor = at + text.len().saturating_sub(1);
                draft.text.splice(at..at, text);
            }
            operator @ ('d' | 'c' | 'y') => {
                let (times, motion) = counted(keys.as_str());
                let (range, reach) = draft.covered(operator, motion, (count * times).min(MAX_COUNT))?;
                self.operate(operator, range, reach == Reach::Lines, draft);
            }
            _ => draft.cursor = draft.target(command, count)?.0,
        }
        Ok(())
    }

    fn operate(&mut self, operator: char, mut range: Range<usize>, has_lines: bool, draft: &mut Draft) {
        (self.register, self.has_lines) = (draft.text[range.clone()].to_vec(), has_lines);
        if operator == 'y' {
            return draft.cursor = if has_lines { draft.cursor } else { range.start };
        }
        if operator == 'd' && has_lines {
            let is_last = range.end == draft.text.len();
            range = if is_last { range.start.saturating_sub(1)..range.end } else { range.start..range.end + 1 };
        }
        (self.is_normal, draft.cursor) = (operator == 'd', range.start);
        draft.text.drain(range);
        if operator == 'd' && has_lines {
            draft.cursor = draft.indent_end(draft.cursor);
        }
    }
}

/// The count that `keys` begin with, and the rest.
fn counted(keys: &str) -> (usize, &str) {
    let rest = if keys.starts_with('0') { keys } else { keys.trim_start_matches(|key: char| key.is_ascii_digit()) };
    (keys[..keys.len() - rest.len()].parse().unwrap_or(1).min(MAX_COUNT), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` stands before the cursor, and `~` is Esc.
    fn after(text: &str, keys: &str) -> String {
        let cursor = text.chars().position(|char| char == '|').unwrap_or_default();
        let mut draft = Draft { text: text.replace('|', "").chars().collect(), cursor };
        let mut vim = Vim { is_normal: true, ..Vim::default() };
        for key in keys.chars() {
            if key == '~' {
                vim.escape(&mut draft);
            } else if vim.is_normal {
                vim.key(key, &mut draft);
            } else {
                draft.text.insert(draft.cursor, key);
                draft.cursor += 1;
            }
        }
        draft.text.insert(draft.cursor, '|');
        draft.text.into_iter().collect()
    }

    #[test]
    fn commands_do_what_they_do_in_vim() {
        for (text, keys, expected) in [
            ("|one two.three four", "3w", "one two.|three four"),
            ("|one two.three four", "2W", "one two.three |four"),
            ("one two thre|e", "2b", "one |two three"),
            ("|one two", "ee", "one tw|o"),
            ("|one two", "cwsix~", "si|x two"),
            ("|a b", "cwc~", "|c b"),
            ("one |two\nthree", "dw", "one| \nthree"),
            ("|one two three", "d2w", "|three"),
            ("one t|wo three", "diw", "one | three"),
            ("one t|wo three", "daw", "one |three"),
            ("|f(a, b)", "f(ldt)", "f(|)"),
            ("|f(a, b)", "dfz", "|f(a, b)"),
            ("  é|à ü", "^x$rx", "  à |x"),
            ("one\n|two", "dd", "|one"),
            ("|one\ntwo\nthree", "ddp", "two\n|one\nthree"),
            ("one\nt|wo\nthree", "dj", "|one"),
            ("one\nt|wo", "yyggPG", "two\none\n|two"),
            ("|ab", "xp", "b|a"),
            ("o|ne", "Dotwo~Ozero~", "o\nzer|o\ntwo"),
            ("|one two", "dwA!~uu", "|one two"),
            ("|one", "d~l", "o|ne"),
        ] {
            assert_eq!(after(text, keys), expected, "{keys} on {text:?}");
        }
    }

    #[test]
    fn any_three_keys_leave_the_cursor_in_the_draft() {
        let keys = || "hjklwbeW0^$gGfTdcyxXpPoOuiarD2 ~".chars();
        for text in ["|", "|\n", "a\n|", "\n\n|a b\n ", "é |ü"] {
            for typed in
                keys().flat_map(|a| keys().flat_map(move |b| keys().map(move |c| String::from_iter([a, b, c]))))
            {
                assert!(after(text, &typed).contains('|'));
            }
        }
    }
}
