//! Masks tokens that nobody has named, by their shape.

use std::sync::OnceLock;

use regex::{Captures, Regex};

use super::values::{could_be_secret, is_named_so, looks_random};

pub(super) const MASK: &str = "[redacted token]";

struct Shape {
    /// Text without any of these cannot match. Most has none, and so no pattern need be compiled.
    signs: &'static str,
    /// Its last group is the secret.
    pattern: &'static str,
    holds_one: fn(&Captures, &str) -> bool,
}

const SHAPES: [Shape; 8] = [
    Shape {
        signs: "sk- sk_ rk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hf_ npm_ pypi- xai- gsk_ whsec_ shpat_ dop_v1_ GOCSPX-",
        pattern: r"(?-u:\b)((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|xai-|gsk_|whsec_|shpat_|dop_v1_|GOCSPX-)[A-Za-z0-9_-]{14,})",
        holds_one: |_, token| token.split(['-', '_']).any(is_no_name),
    },
    Shape {
        signs: "AKIA ASIA AIza ya29. SG.",
        pattern: r"(?-u:\b)(A[KS]IA[A-Z0-9]{16}(?-u:\b)|AIza[A-Za-z0-9_-]{35}|ya29\.[A-Za-z0-9_-]{30,}|SG\.[A-Za-z0-9_-]{20,}\.[A-Za-z0-9_-]{20,})",
        holds_one: |_, token| !token.ends_with("EXAMPLE"),
    },
    Shape {
        signs: ".eyJ",
        pattern: r"(eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+)",
        holds_one: |_, _| true,
    },
    Shape {
        signs: "@",
        pattern: r"://([A-Za-z0-9_.%+-]*:)?([A-Za-z0-9_.%+~!*=^-]{8,})@[A-Za-z0-9\[]",
        holds_one: |found, secret| {
            if found.get(1).is_some() {
                could_be_secret(secret) && !secret.starts_with('%')
            } else {
                secret.split(['-', '_']).any(is_no_name)
            }
        },
    },
    Shape {
        signs: "://",
        pattern: r"[?&]([A-Za-z_-]+)=([A-Za-z0-9._%~+/-]{12,})",
        holds_one: |found, value| {
            (is_named_so(&found[1]) || found[1].to_lowercase().contains("sig"))
                && value.split(['-', '_', '.']).any(is_no_name)
        },
    },
    Shape {
        signs: "earer asic",
        pattern: r"(?:[Bb]earer|: [Bb]asic) ([A-Za-z0-9._~+/-]{16,}=*)",
        holds_one: |_, token| token.split(['-', '_', '.']).any(is_no_name),
    },
    Shape {
        signs: "hooks.slack.com/ /api/webhooks/",
        pattern: r"(?:hooks\.slack\.com/services|/api/webhooks)/([A-Za-z0-9/_-]{20,})",
        holds_one: |_, path| path.split('/').any(is_no_name),
    },
    // As `env` prints a variable.
    Shape {
        signs: "KEY= SECRET= TOKEN= PASSWORD= PASS= PAT=",
        pattern: r#"(?m)([A-Z][A-Z0-9_]*)=["']?([A-Za-z0-9_/+-]{12,}=*)["']?\r?$"#,
        holds_one: |found, value| {
            is_named_so(&found[1]) && could_be_secret(value) && value.split(['-', '_', '/']).any(is_no_name)
        },
    },
];

/// A long run with digits in it, or with no word in it.
fn is_no_name(run: &str) -> bool {
    let count = |is: fn(&u8) -> bool| run.bytes().filter(is).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    looks_random(run) || (run.len() >= 12 && digits >= 3) || (run.len() >= 24 && capitals * 4 >= run.len())
}

/// Returns whether anything was masked.
pub(super) fn mask(text: &mut String) -> bool {
    static COMPILED: [OnceLock<Option<Regex>>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let mut has_masked = mask_private_keys(text);
    for (shape, compiled) in SHAPES.iter().zip(&COMPILED) {
        let could_match =
            shape.signs.split(' ').any(|sign| text.contains(sign)) && (shape.signs != "@" || text.contains("://"));
        let Some(regex) =
            could_match.then(|| compiled.get_or_init(|| Regex::new(shape.pattern).ok())).and_then(Option::as_ref)
        else {
            continue;
        };
        let secret = |found: Captures| {
            found
                .get(found.len() - 1)
                .filter(|secret| (shape.holds_one)(&found, secret.as_str()))
                .map(|secret| secret.range())
        };
        has_masked |= replace(regex.captures_iter(text).filter_map(secret).collect(), text);
    }
    has_masked
}

/// Only the long runs of a key, so that a mask can hide no command between its first line and its last.
fn mask_private_keys(text: &mut String) -> bool {
    let is_base64 = |char: char| char.is_ascii_alphanumeric() || "+/=".contains(char);
    let (mut runs, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].find("PRIVATE KEY-----").map(|found| at + found) {
        let end = text[start..].find("-----END").map_or(text.len(), |found| start + found);
        let is_opening = text[..start].rsplit("-----").next().is_some_and(|label| label.starts_with("BEGIN"));
        let mut offset = start;
        for piece in text[start..end].split_inclusive(|char| !is_base64(char)).filter(|_| is_opening) {
            let run = piece.trim_end_matches(|char| !is_base64(char));
            runs.extend((run.len() >= 40 || is_no_name(run)).then_some(offset..offset + run.len()));
            offset += piece.len();
        }
        at = if is_opening { end } else { start + 1 };
    }
    replace(runs, text)
}

fn replace(ranges: Vec<std::ops::Range<usize>>, text: &mut String) -> bool {
    let Some(last) = ranges.last() else { return false };
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let kept: Vec<_> =
        starts.zip(&ranges).map(|(start, next)| &text[start..next.start]).chain([&text[last.end..]]).collect();
    *text = kept.join(MASK);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_masked_and_the_text_around_them_stays() {
        let random = "aB3dE5gH7jK9mN1pQ3sT5";
        let texts = [
            "key ghp_§ here",
            "sk-ant-api03-§",
            "https://me:§@git.test/x.git",
            "https://§@git.test",
            "https://a.test/?b=c&access_token=§&d",
            "Authorization: Bearer §",
            "https://hooks.slack.com/services/§",
            "DB_PASS=§\nHOME=/",
            "1|-----BEGIN RSA PRIVATE KEY-----\n2|§\n3|-----END RSA PRIVATE KEY----- kept",
        ];
        for text in texts {
            let mut masked = text.replace('§', random);
            assert!(
                mask(&mut masked) && !masked.contains(random) && masked.ends_with(text.rsplit('§').next().unwrap()),
                "{masked}"
            );
        }
        assert!(SHAPES.iter().all(|shape| Regex::new(shape.pattern).is_ok()));
    }

    #[test]
    fn names_and_examples_are_left_alone() {
        let texts = [
            "npm_config_registry_url task-list-item-checkbox sk-fading-circle-spinner hf_hub_download_with_retry",
            "postgres://postgres:password@db ssh://administrator@host https://me:${TOKEN}@host",
            "https://a.test/?key=configuration_name Bearer authentication_token",
            "API_KEY=your-api-key-here\nCACHE_KEY=$(git rev-parse HEAD)",
            "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        ];
        for text in texts {
            assert!(!mask(&mut text.to_owned()), "{text}");
        }
    }
}
