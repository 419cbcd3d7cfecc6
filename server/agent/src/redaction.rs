//! Keeps the values of secret variables out of the log, and so out of every request, which is folded from it.

use pairls_config::Environment;
use serde_json::Value;

use crate::record::Record;

const NAME_MARKS: [&str; 4] = ["KEY", "SECRET", "TOKEN", "PASSWORD"];
/// A shorter value is more likely a word than a secret.
const MIN_CHARS: usize = 8;

/// Each secret with its mask, the longest first, so that one which holds another is masked whole.
#[derive(Default)]
pub(crate) struct Redactor(Vec<(String, String)>);

impl Redactor {
    pub(crate) fn new(environment: &Environment) -> Self {
        let secrets = environment.iter().filter(|(name, value)| is_secret(name, value));
        let mut masks: Vec<_> = secrets.map(|(name, value)| (value.to_owned(), format!("[redacted {name}]"))).collect();
        masks.sort_by(|a, b| (b.0.len(), &a.1).cmp(&(a.0.len(), &b.1)));
        Self(masks)
    }

    pub(crate) fn redact(&self, record: Record) -> anyhow::Result<Record> {
        // The model has seen no secret, and its calls must run, and its reasoning return, exactly as it wrote them.
        if self.0.is_empty() || matches!(record, Record::Replied(_)) {
            return Ok(record);
        }
        let mut value = serde_json::to_value(&record)?;
        Ok(if self.redact_texts(&mut value) { serde_json::from_value(value)? } else { record })
    }

    /// Returns whether anything was masked.
    fn redact_texts(&self, value: &mut Value) -> bool {
        // These tie records together, and a secret that happens to be a word must not come between them.
        let is_text = |field: &str| {
            !["type", "id", "call_id", "name", "model", "outcome", "state", "tools", "images"].contains(&field)
        };
        let inner: Vec<_> = match value {
            Value::String(text) => return self.mask(text),
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => {
                fields.iter_mut().filter(|(field, _)| is_text(field)).map(|(_, value)| value).collect()
            }
            _ => Vec::new(),
        };
        inner.into_iter().filter_map(|value| self.redact_texts(value).then_some(())).count() > 0
    }

    pub(crate) fn mask(&self, text: &mut String) -> bool {
        let found: Vec<_> = self.0.iter().filter(|(secret, _)| text.contains(secret)).collect();
        for (secret, mask) in &found {
            *text = text.replace(secret, mask);
        }
        !found.is_empty()
    }

    /// A mask that `new` has more often than `old`.
    pub(crate) fn added_mask(&self, old: &str, new: &str) -> Option<&str> {
        self.0.iter().map(|(_, mask)| mask.as_str()).find(|mask| new.matches(mask).count() > old.matches(mask).count())
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.'])
        && (std::path::Path::new(value).parent().is_some_and(|folder| folder.is_dir()) || value.starts_with("~/"));
    let is_named_so = NAME_MARKS.iter().any(|mark| name.to_uppercase().contains(mark));
    is_named_so && value.chars().count() >= MIN_CHARS && !is_path && value.parse::<f64>().is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_that_could_be_secrets_are_masked() {
        let variables = [
            ("API_KEY", "s3cr3t \"one\""),
            ("db_password", "s3cr3t \"one\" longer"),
            ("AWS_SECRET", "/no/such+folder/Zq9"),
            ("KEY_FILE", "/tmp/id_ed25519"),
            ("MAX_TOKENS", "100000000"),
            ("SHORT_KEY", "seven77"),
            ("FRUIT", "gooseberry"),
        ];
        let said = Record::Aside(variables.map(|(_, value)| value).join(", "));
        let expected = "[redacted API_KEY], [redacted db_password], [redacted AWS_SECRET], /tmp/id_ed25519, 100000000, seven77, gooseberry";
        assert_eq!(
            Redactor::new(&variables.into_iter().collect()).redact(said).unwrap(),
            Record::Aside(expected.into())
        );
    }
}
