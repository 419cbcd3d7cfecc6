//! Values that stand for a variable or, in another tool's settings, for the text of a file.

use std::path::Path;

use serde_json::Value;

use crate::{
    Sources,
    layer::{Key, read_text},
};

/// Replaces a value `env:NAME`, and `{env:NAME}` within one. Given the `settings` file, also `{file:PATH}`.
///
/// Returns what was wrong with those that became empty.
pub(crate) fn expand(value: &mut Value, key: &Key, sources: &Sources, settings: Option<&Path>) -> Vec<(Key, String)> {
    let mut faults = Vec::new();
    let variable = |name: &str| {
        sources.environment.get(name).map(str::to_owned).ok_or_else(|| format!("the variable {name} is not set"))
    };
    each_text(value, key, &mut |text, key| {
        let mut report = |message| faults.push((key.clone(), message));
        if text.starts_with("env:") {
            *text = format!("{{{text}}}");
        }
        *text = replaced(text, "{env:", |name| variable(name).map_err(&mut report).unwrap_or_default());
        if let Some(settings) = settings {
            *text = replaced(text, "{file:", |name| {
                content(name, settings, sources).map_err(&mut report).unwrap_or_default()
            });
        }
    });
    faults
}

pub(crate) fn has_any(value: &Value, takes_files: bool) -> bool {
    let mut found = false;
    each_text(&mut value.clone(), &Key::default(), &mut |text, _| {
        found |= text.starts_with("env:") || text.contains("{env:") || (takes_files && text.contains("{file:"));
    });
    found
}

fn content(name: &str, settings: &Path, sources: &Sources) -> Result<String, String> {
    let file = name
        .strip_prefix("~/")
        .map_or_else(|| settings.with_file_name("").join(name), |rest| sources.home().join(rest));
    let text = read_text(&file).map_err(|problem| problem.to_string())?;
    text.map(|text| text.trim().to_owned()).ok_or_else(|| format!("there is no file {}", file.display()))
}

fn replaced(mut text: &str, opening: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let mut result = String::new();
    while let Some((before, (name, after))) =
        text.split_once(opening).and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        result.extend([before, &value_of(name)]);
        text = after;
    }
    result + text
}

fn each_text(value: &mut Value, key: &Key, change: &mut dyn FnMut(&mut String, &Key)) {
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| each_text(value, &key.name(name), change)),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| each_text(item, &key.index(index), change))
        }
        Value::String(text) => change(text, key),
        _ => {}
    }
}
