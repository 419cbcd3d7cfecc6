//! Knows secrets by their shape.

use std::sync::LazyLock;

use regex::RegexSet;

const SHAPES: [&str; 11] = [
    r"\[redacted ",
    r"-----BEGIN [A-Z ]*PRIVATE KEY",
    r"(?-u:\b)(sk|rk|pk|xox[a-z]|glpat|gh[pousr]|github_pat|hf|npm|xai|gsk)[-_][A-Za-z0-9_-]*[A-Za-z0-9]{16}",
    r"(?-u:\b)(A[KS]IA[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30})",
    r"eyJ[A-Za-z0-9_-]{8,}\.eyJ",
    r"://[^/\s:@]+:[^/\s@$<{]{3,}@",
    r"(?i-u:bearer) [A-Za-z0-9._~+/-]{20}",
    r"(?-u:\b)mysql[a-z]* .*-p[A-Za-z0-9][^\s]{3}",
    // Whatever a password is set to, unless it starts as a placeholder does.
    r#"(?i-u:password|passwd|passphrase)["']?\s*[:=]\s*["'`]?[A-Za-z0-9][^\s]{3,}["'`]?\s*($|[\n,;}])"#,
    // A long value, or one with a digit, so that `primary_key: id` passes.
    r#"(?i-u:secret|token|api[ _-]?key|(access|secret|private)_key)["']?\s*[:=]\s*["'`]?([A-Za-z0-9/+_-]{20}|[A-Za-z0-9_-]{4,}[0-9][A-Za-z0-9]*[A-Za-z0-9])"#,
    // In a sentence, a value with a digit or three words joined, so that "the token is in the vault" passes.
    r#"(?i-u:password|passwd|passphrase|secret|token|api[ _-]?key)( (for|of|to|on)( [A-Za-z]+){1,3})? is ["'`]?([A-Za-z!-]{4,}[0-9]|[A-Za-z!-]*[0-9][!-~]{5}|[a-z]+-[a-z]+-[a-z]+)"#,
];

pub(super) fn looks_secret(text: &str) -> bool {
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed")]
    static SET: LazyLock<RegexSet> = LazyLock::new(|| RegexSet::new(SHAPES).unwrap());
    SET.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_caught_and_talk_of_them_is_not() {
        let key = ["ghp", &"a1".repeat(18)].join("_");
        let secrets = [
            &key,
            "The password for staging is hunter2",
            "DB_PASSWORD=s3cretly",
            "postgres://app:plum@db/x",
            "AWS_SECRET_ACCESS_KEY=plumplumplum/PLUMPLUM/plumplum",
            "The staging password is correct-horse-battery",
            "DB password: Summer!",
            "The password is 48151623",
            "mysql -u root -pPlum",
        ];
        for text in secrets {
            assert!(looks_secret(text), "{text}");
        }
        let talk = [
            "The token is in the vault.",
            "Set API_KEY=$KEY",
            "https://user@host:8080/a",
            "The token limit is 4096.",
            "Use sk-learn",
            "The password hashing algorithm is argon2",
            "Token encoding is base64",
            "primary_key is bigint64",
            "Password: stored in the vault",
        ];
        for text in talk {
            assert!(!looks_secret(text), "{text}");
        }
    }
}
