//! Tells whether a script in another small language only prints. Each check knows a subset, and refuses the rest.

use std::{iter::Peekable, str::Chars};

/// Addresses, and the commands `p`, `d`, `q`, `=` and `s` without the flags that write or execute.
pub(super) fn is_printing_sed(script: &str) -> bool {
    let chars = &mut script.chars().peekable();
    while let Some(char) = chars.next() {
        let is_known = match char {
            '0'..='9' | ',' | '$' | '+' | '~' | '!' | ' ' | ';' | '{' | '}' | 'p' | 'd' | 'q' | '=' => true,
            '/' => skip_past('/', chars),
            's' => chars.next().filter(|delimiter| "/|#,@:".contains(*delimiter)).is_some_and(|delimiter| {
                let is_whole = skip_past(delimiter, chars) && skip_past(delimiter, chars);
                while chars.next_if(|flag| "gIip".contains(*flag)).is_some() {}
                is_whole
            }),
            _ => false,
        };
        if !is_known {
            return false;
        }
    }
    true
}

/// Versions of sed disagree on whether a delimiter within brackets counts, so such a pattern is refused.
fn skip_past(delimiter: char, chars: &mut Peekable<Chars>) -> bool {
    let (mut open_brackets, mut just_opened) = (0_u32, false);
    while let Some(char) = chars.next() {
        match char {
            '\\' if open_brackets == 0 => drop(chars.next()),
            '\n' => return false,
            _ if char == delimiter => return open_brackets == 0,
            '[' => open_brackets += 1,
            ']' if !just_opened => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        just_opened = char == '[' || (just_opened && char == '^');
    }
    false
}

pub(super) fn is_printing_awk(program: &str) -> bool {
    let redirects = program.split_once("print").is_some_and(|(_, after)| after.replace("||", "").contains(['>', '|']));
    let reaches_out =
        ["system", "getline", "ARGV", "ENVIRON", "SYMTAB", "@", "\\\n"].iter().any(|name| program.contains(name));
    !redirects && !reaches_out
}

/// One that reads neither the environment nor a module.
pub(super) fn is_plain_jq(filter: &str) -> bool {
    let mut words = filter.split(|char: char| !char.is_alphanumeric() && char != '.');
    !words.any(|word| ["env", "ENV", "import", "include"].contains(&word.split('.').next().unwrap_or_default()))
}

/// Bash's `printf` sets a variable with `-v`, and with `%n`.
pub(super) fn is_plain_format(format: &str) -> bool {
    let sets = |directive: &str| {
        directive.trim_start_matches(|char: char| !char.is_alphabetic() || "hjlLtz".contains(char)).starts_with('n')
    };
    !format.starts_with('-') && !format.split('%').skip(1).any(sets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sed_may_print_but_neither_write_nor_execute() {
        for script in ["1,20p", "/^fn /,/^}/p", "s/[a-z]*\\/w//g; $d", "5{p;q}", "s|a|b|"] {
            assert!(is_printing_sed(script), "{script}");
        }
        for script in
            ["w x", "1e ls", "s/a/b/w x", "s/a/b/ge", "r .env", "s/[/]/p/w x", "s/[]/]/p/e", "p\nw x", "s/a/b"]
        {
            assert!(!is_printing_sed(script), "{script}");
        }
    }
}
