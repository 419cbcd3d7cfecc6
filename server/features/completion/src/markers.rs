//! The special tokens of completion models, which must never reach the user's text.

use std::sync::LazyLock;

use regex::Regex;

static MARKER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let forms = [
        r"<\|[\w./-]+(\|>|$)|<｜|<\[[\w▁-]+\]>|</s>|<(fim_\w+|file_sep|repo_?name|PRE|SUF|MID|EOT|CURSOR|eos|end_of_turn)>",
        r"(?m)^(<<<<<<< |>>>>>>> |=======$|<filename>)",
    ];
    Regex::new(&forms.join("|")).ok()
});

/// Where the first one starts.
pub(crate) fn find(text: &str) -> Option<usize> {
    Some(MARKER.as_ref()?.find(text)?.start())
}
