//! How deep subagents may nest.

use serde::{Deserialize, Serialize};

use crate::log::Choice;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    #[default]
    Zen,
    Serious,
    Extreme,
    Feral,
    Insane,
    Unlimited,
}

impl Choice for Effort {
    const KEY: &str = "effort";
}

impl Effort {
    pub const ALL: [Self; 6] = [Self::Zen, Self::Serious, Self::Extreme, Self::Feral, Self::Insane, Self::Unlimited];

    pub fn name(self) -> &'static str {
        ["zen", "serious", "extreme", "feral", "insane", "unlimited"][self as usize]
    }

    /// The chat itself is at depth 0. Each level holds a thread, so even `Unlimited` has an end.
    pub fn max_depth(self) -> usize {
        [1, 2, 4, 8, 16, 100][self as usize]
    }
}

impl std::str::FromStr for Effort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let by_number = text.parse::<usize>().ok().and_then(|number| Self::ALL[..5].get(number.checked_sub(1)?));
        let found = by_number.or(Self::ALL.iter().find(|effort| effort.name().eq_ignore_ascii_case(text)));
        found
            .copied()
            .ok_or_else(|| "the efforts are zen, serious, extreme, feral, insane (or 1 to 5) and unlimited".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effort_is_named_or_numbered() {
        let depth = |text: &str| text.parse().map(Effort::max_depth).ok();
        assert_eq!(["1", "3", "5", "Feral"].map(depth), [1, 4, 16, 8].map(Some));
        assert_eq!(["0", "6", "hard"].map(depth), [None; 3]);
    }
}
