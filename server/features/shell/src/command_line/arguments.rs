//! A program's arguments, read as `getopt_long` would.

#[derive(Debug, Default, PartialEq)]
pub(super) struct Arguments<'a> {
    /// Each with its dashes, and its value if it has one.
    pub(super) flags: Vec<(String, Option<&'a str>)>,
    pub(super) operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `valued` lists the flags that take a value, separated by spaces.
    pub(super) fn parse(words: &'a [String], valued: &str) -> Self {
        let (mut parsed, mut words) = (Self::default(), words.iter().map(String::as_str));
        let takes_value = |flag: &str| valued.split_whitespace().any(|valued| valued == flag);
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.operands.extend(&mut words);
            } else if word.starts_with("--") {
                let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
                parsed
                    .flags
                    .push((name.to_owned(), value.or_else(|| takes_value(name).then(|| words.next()).flatten())));
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (flag, rest) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                    if takes_value(&flag) {
                        parsed.flags.push((flag, if rest.is_empty() { words.next() } else { Some(rest) }));
                        break;
                    }
                    parsed.flags.push((flag, None));
                }
            } else {
                parsed.operands.push(word);
            }
        }
        parsed
    }

    /// Whether any of these flags is given, perhaps shortened.
    pub(super) fn has(&self, flags: &str) -> bool {
        self.flags.iter().any(|(given, _)| flags.split_whitespace().any(|flag| flag.starts_with(given.as_str())))
    }

    pub(super) fn has_only(&self, flags: &str) -> bool {
        self.flags.iter().all(|(given, _)| flags.split_whitespace().any(|flag| flag == given))
    }

    /// The values of these flags, where they are spelled out.
    pub(super) fn values(&self, flags: &str) -> Vec<&'a str> {
        let named = self.flags.iter().filter(|(given, _)| flags.split_whitespace().any(|flag| flag == given));
        named.filter_map(|(_, value)| *value).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_found_in_clusters_and_shortened_but_not_in_values() {
        let words = ["-rk", "-o", "-t,", "a", "--outp=x", "--", "-u"].map(String::from);
        let parsed = Arguments::parse(&words, "-k -t");
        assert!(parsed.has("-r") && parsed.has("--output") && !parsed.has("-o -u"));
        assert_eq!((parsed.values("-k -t"), &parsed.operands[..]), (vec!["-o", ","], &["a", "-u"][..]));
    }
}
