//! Keeps secrets out of the log, and so out of every request, which is folded from it.

mod shapes;
mod tokens;
mod values;

use std::sync::Once;

use pairls_config::Environment;
use pairls_llm::Block;
use parking_lot::{RwLock, RwLockReadGuard};
use serde_json::Value;

use self::values::{is_secret, password_in_url};
use crate::log::Record;

/// So little of a secret tells nothing, and is too common in other text to drop.
const HARMLESS_BYTES: usize = 3;

pub struct Secrets {
    /// Each secret with its mask, the longest first, so that one which holds another is masked whole.
    masks: RwLock<Vec<(String, String)>>,
    /// It is read at the first use, since a login shell may still be adding to it.
    environment: Environment,
    has_read_environment: Once,
}

impl Default for Secrets {
    fn default() -> Self {
        Self::new(&Environment::default())
    }
}

impl Secrets {
    pub(crate) fn new(environment: &Environment) -> Self {
        Self { masks: RwLock::default(), environment: environment.clone(), has_read_environment: Once::new() }
    }

    fn masks(&self) -> RwLockReadGuard<'_, Vec<(String, String)>> {
        let learn_all = || self.environment.iter().for_each(|(name, value)| self.learn(name, value));
        self.has_read_environment.call_once(learn_all);
        self.masks.read()
    }

    /// Whether a variable's name says that it may hold a secret.
    pub fn is_named_so(name: &str) -> bool {
        values::is_named_so(name)
    }

    /// Masks a variable's value from now on, if it could be a secret.
    pub fn learn(&self, name: &str, value: &str) {
        if let Some(password) = password_in_url(value) {
            self.learn(&format!("password in {name}"), password);
        }
        if is_secret(name, value) {
            self.add(name, value);
        }
    }

    /// The same for the values in a secret file.
    pub fn learn_file(&self, text: &str) {
        for (name, value) in values::in_file(text) {
            match values::looks_random(value) && !values::is_digest(name) {
                true => self.add(name, value),
                false => self.learn(name, value),
            }
        }
    }

    fn add(&self, name: &str, value: &str) {
        let mut masks = self.masks.write();
        let mask = format!("[redacted {name}]");
        if masks.iter().all(|(known, known_mask)| known != value || *known_mask != mask) {
            masks.push((value.to_owned(), mask));
            masks.sort_by(|a, b| (b.0.len(), &a.1).cmp(&(a.0.len(), &b.1)));
        }
    }

    /// The same for a header that is sent to `receiver`.
    pub fn learn_header(&self, receiver: &str, name: &str, value: &str) {
        let name = if name.trim().eq_ignore_ascii_case("authorization") { "token" } else { name };
        self.learn(&format!("{receiver} {name}"), value.split_whitespace().next_back().unwrap_or_default());
    }

    /// Returns whether anything was masked.
    pub fn mask(&self, text: &mut String) -> bool {
        let masks = self.masks();
        let found: Vec<_> = masks.iter().filter(|(secret, _)| text.contains(secret)).collect();
        for (secret, mask) in &found {
            *text = text.replace(secret, mask);
        }
        tokens::mask(text) || !found.is_empty()
    }

    /// For text that is about to be stored beyond this chat. It also refuses what only looks like a secret.
    pub fn ensure_none_in(&self, text: &str) -> anyhow::Result<()> {
        let has_one = self.mask(&mut text.to_owned()) || shapes::looks_secret(text);
        anyhow::ensure!(
            !has_one,
            "nothing was stored, since that seems to hold a secret; say where it is kept instead"
        );
        Ok(())
    }

    /// Masks text that was cut off at its end, less any start of a secret there.
    pub fn before_cut(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.mask(&mut text);
        text.truncate(text.len() - Some(self.open_end(&text)).filter(|&bytes| bytes > HARMLESS_BYTES).unwrap_or(0));
        text
    }

    /// Masks text that was cut off at its start, less any end of a secret there.
    pub fn after_cut(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.mask(&mut text);
        let masks = self.masks();
        let ends = masks.iter().flat_map(|(secret, _)| secret.char_indices().map(|(at, _)| &secret[at..]));
        let longest = ends.filter(|end| end.len() > HARMLESS_BYTES && text.starts_with(end)).map(str::len).max();
        text.split_off(longest.unwrap_or(0))
    }

    /// Takes from streamed text what can be shown, and leaves what the next chunk may turn into a secret.
    pub(crate) fn release(&self, waiting: &mut String) -> String {
        self.mask(waiting);
        waiting.drain(..waiting.len() - self.open_end(waiting)).collect()
    }

    /// The length of the longest start of a secret that `text` ends with.
    fn open_end(&self, text: &str) -> usize {
        let masks = self.masks();
        let starts = masks.iter().flat_map(|(secret, _)| secret.char_indices().map(|(at, _)| &secret[..at]));
        starts.filter(|start| text.ends_with(start)).map(str::len).max().unwrap_or(0)
    }

    pub(crate) fn redact(&self, mut record: Record) -> anyhow::Result<Record> {
        // A model's calls must run, and its reasoning return, exactly as it wrote them.
        if let Record::Replied(reply) = &mut record {
            for block in &mut reply.blocks {
                if let Block::Text { text, .. } = block {
                    self.mask(text);
                }
            }
            return Ok(record);
        }
        // These messages have been through here once.
        if matches!(record, Record::Rewritten(_)) {
            return Ok(record);
        }
        let mut value = serde_json::to_value(&record)?;
        Ok(if self.redact_texts(&mut value) { serde_json::from_value(value)? } else { record })
    }

    /// Returns whether anything was masked.
    fn redact_texts(&self, value: &mut Value) -> bool {
        // These tie records together, and a secret that happens to be a word must not come between them.
        let is_text = |field: &str| {
            ![
                "type", "id", "call_id", "name", "model", "outcome", "state", "tools", "images", "call", "agent",
                "key", "status", "method", "kind",
            ]
            .contains(&field)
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

    /// A mask that `new` has more often than `old`.
    pub(crate) fn added_mask(&self, old: &str, new: &str) -> Option<String> {
        let masks = self.masks();
        let mut all = masks.iter().map(|(_, mask)| mask.as_str()).chain([tokens::MASK]);
        all.find(|mask| new.matches(mask).count() > old.matches(mask).count()).map(str::to_owned)
    }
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
            Secrets::new(&variables.into_iter().collect()).redact(said).unwrap(),
            Record::Aside(expected.into())
        );
    }

    #[test]
    fn the_password_in_an_address_is_masked_whatever_the_variable_is_called() {
        let mut text = "postgres://me:made-up-word@db/x".to_owned();
        Secrets::new(&[("DB", text.as_str())].into_iter().collect()).mask(&mut text);
        assert_eq!(text, "postgres://me:[redacted password in DB]@db/x");
    }

    #[test]
    fn a_secret_is_hidden_wherever_it_is_split() {
        let (secrets, text) = (Secrets::new(&[("KEY", "0123x56789")].into_iter().collect()), "is 0123x56789 it");
        for at in 0..text.len() {
            let (head, tail) = text.split_at(at);
            let mut waiting = head.to_owned();
            let first = secrets.release(&mut waiting);
            waiting.push_str(tail);
            assert_eq!(first + &secrets.release(&mut waiting), "is [redacted KEY] it");
            for kept in [secrets.before_cut(head), secrets.after_cut(tail)] {
                assert!(kept.matches(char::is_numeric).count() <= HARMLESS_BYTES, "{kept}");
            }
        }
    }
}
