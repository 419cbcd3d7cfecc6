//! Programs whose arguments are another command.

use super::word::Word;

const MAX_COMMANDS: usize = 32;
/// Their names, their flags that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin busybox command nohup setsid", "", 0),
    ("sudo doas pkexec", "-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("exec", "-a", 0),
    ("nice ionice watch", "-n -c --adjustment --interval", 0),
    ("stdbuf", "-i -o -e", 0),
    ("time", "-f -o --format --output", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("xargs", "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
];

/// The command itself, and each one within it.
pub(super) fn commands(words: &[Word]) -> Vec<&[Word]> {
    let (mut found, mut next) = (vec![words], 0);
    while let Some(words) = found.get(next).filter(|_| found.len() < MAX_COMMANDS) {
        found.extend(wrapped(words));
        next += 1;
    }
    found.retain(|words| !words.is_empty());
    found
}

fn wrapped(words: &[Word]) -> Vec<&[Word]> {
    let Some((program, mut rest)) = words.split_first() else { return Vec::new() };
    let is_among = |names: &str, word: &str| names.split(' ').any(|name| name == word);
    if program.program() == "find" {
        let starts = (1..words.len()).filter(|&at| is_among("-exec -execdir -ok -okdir", &words[at - 1].text));
        return starts
            .filter_map(|at| words[at..].split(|word| is_among("; +", &word.text)).next())
            .take(MAX_COMMANDS)
            .collect();
    }
    let Some((_, valued, operands)) = WRAPPERS.iter().find(|(names, ..)| is_among(names, &program.program())) else {
        return Vec::new();
    };
    while let Some((option, after)) =
        rest.split_first().filter(|(word, _)| word.text.starts_with('-') || word.text.contains('='))
    {
        if program.text == "command" && option.text.eq_ignore_ascii_case("-v") {
            return Vec::new();
        }
        rest = after.get(is_among(valued, &option.text).into()..).unwrap_or_default();
    }
    rest.get(*operands..).into_iter().collect()
}
