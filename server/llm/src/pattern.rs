//! Regular expressions that are part of the program.

/// A `&'static Regex`, compiled at its first use.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(concat!($($part),+)).expect("the pattern is valid"));
        &*PATTERN
    }};
}

pub(crate) use pattern;
