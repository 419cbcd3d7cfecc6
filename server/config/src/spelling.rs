//! Finds the keys that the schema does not know, and what was probably meant.

use serde_json::{Map, Value};

use crate::layer::Key;

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain =
        |name: &str| name.chars().take(64).filter(|char| !matches!(char, '_' | '-')).collect::<String>().to_lowercase();
    let word = plain(word);
    let scored = candidates.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(&word, &plain(name)), name));
    // Between equals, swapped letters are likelier than a missing one.
    let gap = |name: &str| name.len().abs_diff(word.len());
    let close = scored.filter(|(likeness, _)| *likeness >= 0.6);
    close.max_by(|a, b| a.0.total_cmp(&b.0).then(gap(b.1).cmp(&gap(a.1)))).map(|(_, name)| name)
}

pub(crate) fn unknown_keys(values: &Map<String, Value>, schema: &Value) -> Vec<(Key, String)> {
    let mut search = Search { root: schema, found: Vec::new() };
    search.object(values, schema, &Key::default());
    search.found
}

/// Advice for a key that is known, but at the top level.
pub(crate) fn misplaced(key: &Key, schema: &Value) -> Option<String> {
    match &key.0[..] {
        [_, .., crate::layer::Step::Name(name)] if schema["properties"].get(name).is_some() => {
            Some(format!("`{name}` belongs at the top level"))
        }
        _ => None,
    }
}

struct Search<'a> {
    root: &'a Value,
    found: Vec<(Key, String)>,
}

impl Search<'_> {
    fn value(&mut self, value: &Value, schema: &Value, key: &Key) {
        match value {
            Value::Object(values) => self.object(values, schema, key),
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| self.value(item, &schema["items"], &key.index(index)));
            }
            _ => {}
        }
    }

    fn object(&mut self, values: &Map<String, Value>, schema: &Value, key: &Key) {
        let known = schema["properties"].as_object();
        for (name, value) in values {
            let key = key.name(name);
            match (known.and_then(|known| known.get(name)).or(schema.get("additionalProperties")), known) {
                (Some(inner), _) => self.value(value, inner, &key),
                (None, Some(known)) => {
                    let advice =
                        self.advice(&key, name, value, known).map(|advice| format!("; {advice}")).unwrap_or_default();
                    self.found.push((key.clone(), format!("unknown setting `{key}` is ignored{advice}")));
                }
                (None, None) => {}
            }
        }
    }

    fn advice(&self, key: &Key, name: &str, value: &Value, siblings: &Map<String, Value>) -> Option<String> {
        let respelled =
            || nearest(name, siblings.keys().map(String::as_str)).map(|right| format!("did you mean `{right}`?"));
        let wrapped = || value.as_object()?.keys().find_map(|inner| misplaced(&key.name(inner), self.root));
        respelled().or_else(|| misplaced(key, self.root)).or_else(wrapped)
    }
}
