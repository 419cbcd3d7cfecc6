//! Weighs a message on fifteen dimensions. It is a rule of thumb in English, and costs no request.

use super::Tier;

/// Of a longer message, only this much is searched for words.
const MAX_READ_BYTES: usize = 16 * 1024;
/// The least scores of `MEDIUM` and `COMPLEX`.
const THRESHOLDS: [f32; 2] = [0.0, 2.5];
/// Reasoning and mathematics together must score this much for `REASONING`.
const REASONING_THRESHOLD: f32 = 2.0;
const ASSENT: &str =
    "yes yep yeah ok okay sure please go on ahead continue proceed do it that try again keep going next good fine and";

struct Text<'a> {
    whole: &'a str,
    /// In lower case, each with a space on both sides.
    words: String,
    has_images: bool,
}

struct Dimension {
    name: &'static str,
    weight: f32,
    /// From 0 to 1.
    measure: fn(&Text) -> f32,
}

const DIMENSIONS: [Dimension; 15] = [
    Dimension {
        name: "reasoning",
        weight: 3.0,
        measure: |text| {
            text.has("prove|proof|derive|step by step|root cause|trade off|tradeoff|reason about|think hard|think carefully|invariant|race condition|deadlock", 1.5)
        },
    },
    Dimension {
        name: "mathematics",
        weight: 2.0,
        measure: |text| {
            text.has("theorem|lemma|complexity|probabilit|equation|integral|optimal|asymptotic|induction", 2.0)
        },
    },
    Dimension {
        name: "design",
        weight: 2.5,
        measure: |text| text.has("architect|design|redesign|refactor|migrat|restructur|rewrite|from scratch", 1.5),
    },
    Dimension {
        name: "breadth",
        weight: 1.5,
        measure: |text| text.has("across|codebase|every |all the|whole|entire|end to end|everywhere", 1.5),
    },
    Dimension {
        name: "debugging",
        weight: 1.5,
        measure: |text| {
            text.has("bug|crash|fail|error|exception|traceback|panic|flaky|leak|hangs|regression|broken", 3.0)
        },
    },
    Dimension {
        name: "technical terms",
        weight: 1.5,
        measure: |text| {
            text.has("concurren|async|distributed|transaction|secur|authent|crypt|protocol|performance|schema|thread|cach|compil", 3.0)
        },
    },
    Dimension {
        name: "building",
        weight: 1.0,
        measure: |text| text.has("implement|add |build|create|write|fix|change|update|test|review|make ", 2.0),
    },
    Dimension {
        name: "several steps",
        weight: 1.5,
        measure: |text| {
            (text.has("first |then |after that|finally|next |also ", 3.0) + text.list_items() / 4.0).min(1.0)
        },
    },
    Dimension {
        name: "constraints",
        weight: 1.0,
        measure: |text| text.has("must|without|never|only |at most|at least|backward|compatib|do not|don t", 3.0),
    },
    Dimension { name: "code", weight: 0.75, measure: |text| share(text.whole.matches(['{', ';', '`']).count(), 8.0) },
    Dimension { name: "several files", weight: 1.0, measure: |text| share(text.paths().saturating_sub(1), 3.0) },
    Dimension { name: "length", weight: 1.5, measure: |text| share(text.whole.len().saturating_sub(200), 2000.0) },
    Dimension { name: "several questions", weight: 0.75, measure: |text| share(text.whole.matches("? ").count(), 3.0) },
    Dimension { name: "an image", weight: 0.75, measure: |text| f32::from(u8::from(text.has_images)) },
    Dimension {
        name: "a simple request",
        weight: -1.5,
        measure: |text| {
            if text.whole.split_whitespace().count() > 10 {
                0.0
            } else {
                text.has(
                    "what is|what s|what does|where is|which |list |show |rename|typo|hello|hi |thank|spell|define",
                    1.0,
                )
            }
        },
    },
];

fn share(count: usize, full: f32) -> f32 {
    (count as f32 / full).min(1.0)
}

impl Text<'_> {
    /// How many of the `|`-separated starts of words it has, as a share of `full`.
    fn has(&self, starts: &str, full: f32) -> f32 {
        share(starts.split('|').filter(|start| self.words.contains(&format!(" {start}"))).count(), full)
    }

    fn list_items(&self) -> f32 {
        let is_item = |line: &&str| {
            line.trim_start().trim_start_matches(|char: char| char.is_ascii_digit()).starts_with(['-', '*', '.', ')'])
        };
        self.whole.lines().filter(is_item).count() as f32
    }

    fn paths(&self) -> usize {
        let is_path = |word: &&str| {
            word.rsplit_once('.')
                .is_some_and(|(stem, extension)| stem.len() > 1 && extension.starts_with(char::is_alphabetic))
        };
        self.whole.split_whitespace().map(|word| word.trim_end_matches(['.', ','])).filter(is_path).count()
    }
}

fn words(message: &str) -> Vec<String> {
    let start = &message[..message.floor_char_boundary(MAX_READ_BYTES)];
    start.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Whether it says no more than to go on, so that the work is as hard as it was.
pub(super) fn only_goes_on(message: &str) -> bool {
    words(message).iter().all(|word| ASSENT.split(' ').any(|assent| assent == word))
}

/// The tier, and the dimensions that weighed most.
pub(super) fn classify(message: &str, has_images: bool) -> (Tier, String) {
    let text = Text { whole: message, words: format!(" {} ", words(message).join(" ")), has_images };
    let mut scores =
        DIMENSIONS.each_ref().map(|dimension| (dimension.name, dimension.weight * (dimension.measure)(&text)));
    let tier = match scores.iter().map(|(_, score)| score).sum::<f32>() {
        _ if scores[0].1 + scores[1].1 >= REASONING_THRESHOLD => Tier::Reasoning,
        total if total >= THRESHOLDS[1] => Tier::Complex,
        total if total >= THRESHOLDS[0] => Tier::Medium,
        _ => Tier::Simple,
    };
    scores.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let reasons = scores.iter().filter(|(_, score)| if tier == Tier::Simple { *score < 0.0 } else { *score > 0.0 });
    let reasons: Vec<_> = reasons.take(3).map(|(name, _)| *name).collect();
    (tier, if reasons.is_empty() { "nothing stands out".to_owned() } else { reasons.join(", ") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_fall_into_their_tiers() {
        for (message, tier) in [
            ("What is this function for?", Tier::Simple),
            ("Fix the typo in README.md", Tier::Simple),
            ("Add a test for the parser's error path.", Tier::Medium),
            ("Show me why the payment webhook charges customers twice, and fix it", Tier::Medium),
            ("Füge einen Test hinzu", Tier::Medium),
            ("Refactor storage across the codebase to be async, without breaking the schema.", Tier::Complex),
            ("Find the root cause of this deadlock.", Tier::Reasoning),
            ("What is the proof that this loop is optimal?", Tier::Reasoning),
        ] {
            assert_eq!(classify(message, false).0, tier, "{message}");
        }
        assert!(only_goes_on("Yes, please go ahead.") && !only_goes_on("Yes, and add a test."));
    }
}
