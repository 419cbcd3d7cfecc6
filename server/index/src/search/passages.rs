//! The parts of a report in Markdown, each with how much its words count.

use crate::words::identifiers;

/// A longer block of code is mostly a pasted program, log or list of settings, with little on the fault itself.
const MAX_FULL_BLOCK_WORDS: f32 = 30.0;

pub(super) struct Passage<'a> {
    pub(super) text: &'a str,
    pub(super) weight: f32,
}

pub(super) fn passages<'a>(title: &'a str, body: &'a str) -> Vec<Passage<'a>> {
    let mut passages = vec![Passage { text: title, weight: 1.0 }];
    // The title too can open a block.
    let blocks_before = title.matches("```").count();
    for (at, text) in (blocks_before..).zip(body.split("```")) {
        if at % 2 == 0 {
            passages.extend(outside_comments(text).map(|text| Passage { text, weight: 1.0 }));
        } else {
            let words = (identifiers(text).count() as f32).max(MAX_FULL_BLOCK_WORDS);
            passages.push(Passage { text, weight: (MAX_FULL_BLOCK_WORDS / words).sqrt() });
        }
    }
    passages
}

/// Comments hold the instructions of a report's template, which the project has a copy of.
fn outside_comments(text: &str) -> impl Iterator<Item = &str> {
    let mut pieces = text.split("<!--");
    pieces.next().into_iter().chain(pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, after)| after)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(body: &str, word: &str, expected: Option<f32>) {
        let found = passages("Title", body).into_iter().find(|passage| passage.text.contains(word));
        assert_eq!(found.map(|passage| passage.weight), expected);
    }

    #[test]
    fn a_comment_counts_only_as_code_or_if_it_never_ends() {
        check("before <!-- hint --> after", "hint", None);
        check("before <!-- hint --> after", "after", Some(1.0));
        check("```\n<!-- markup -->\n```", "markup", Some(1.0));
        check("before <!-- open", "open", Some(1.0));
    }

    #[test]
    fn the_words_of_a_long_block_count_less() {
        let body = format!("```\n{}```\nafter", "pasted ".repeat(120));
        check(&body, "pasted", Some(0.5));
        check(&body, "after", Some(1.0));
    }
}
