//! A tool's arguments: the schema that models are shown, and a forgiving reading of what they send.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};

use serde_json::Value;

/// What models, trained on other agents' tools, call our arguments. Case and underscores never matter.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("command", &["cmd", "code"]),
    ("content", &["contents", "text", "file_text", "goal"]),
    ("id", &["task_id"]),
    ("ids", &["task_ids"]),
    ("task", &["prompt", "description", "task_id"]),
    ("agent", &["subagent_type"]),
    ("destination", &["dest", "dst", "to", "new_path", "target"]),
    ("glob", &["include"]),
    ("new_string", &["new_str", "new_text", "new", "replace", "replacement"]),
    ("old_string", &["old_str", "old_text", "old", "search", "find"]),
    ("patch", &["input", "diff", "patch_text"]),
    ("path", &["file_path", "file", "file_name", "target_file", "absolute_path", "directory", "dir"]),
    ("pattern", &["query", "regex", "glob"]),
    ("question", &["text", "prompt", "message"]),
    ("options", &["choices"]),
    ("source", &["src", "from", "old_path", "path"]),
    ("start_line", &["offset"]),
];

/// A plain schema: short, and within what every provider and grammar compiler takes.
pub(super) fn parameters<Arguments: JsonSchema>() -> Value {
    let simplify = |schema: &mut Schema| {
        for keyword in ["title", "format", "minimum", "default"] {
            schema.remove(keyword);
        }
        if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_array()) {
            *kind = kind[0].take();
        }
    };
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify)).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<Arguments>().into()
}

pub(super) fn mended<Arguments: JsonSchema>(arguments: &Value) -> Value {
    let mut arguments = arguments.clone();
    mend(&mut arguments, &parameters::<Arguments>());
    arguments
}

/// Renames arguments to what the schema calls them, and unquotes those that it does not want as strings.
fn mend(value: &mut Value, schema: &Value) {
    let wants_other = schema["type"].as_str().is_some_and(|kind| kind != "string");
    if let Some(unquoted) = value.as_str().filter(|_| wants_other).and_then(|text| serde_json::from_str(text).ok()) {
        *value = unquoted;
    }
    value.as_array_mut().into_iter().flatten().for_each(|item| mend(item, &schema["items"]));
    let (Value::Object(given), Some(known)) = (value, schema["properties"].as_object()) else { return };
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    for (name, schema) in known {
        let synonyms = SYNONYMS.iter().filter(|(ours, _)| ours == name).flat_map(|(_, theirs)| theirs.iter().copied());
        let meant = [name.as_str()].into_iter().chain(synonyms).find_map(|synonym| {
            given
                .keys()
                .find(|key| *key == name || (!known.contains_key(*key) && plain(key) == plain(synonym)))
                .cloned()
        });
        if let Some(mut value) = meant.and_then(|key| given.remove(&key)) {
            mend(&mut value, schema);
            given.insert(name.clone(), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Arguments {
        path: String,
        /// From 1.
        line: Option<u32>,
    }

    #[test]
    fn a_schema_has_nothing_that_a_model_does_not_need() {
        let properties =
            json!({ "path": { "type": "string" }, "line": { "description": "From 1.", "type": "integer" } });
        assert_eq!(
            parameters::<Arguments>(),
            json!({ "type": "object", "properties": properties, "required": ["path"] })
        );
    }

    #[test]
    fn another_name_or_a_quoted_number_is_taken_and_a_wrong_value_is_named() {
        assert_eq!(
            Arguments::deserialize(mended::<Arguments>(&json!({ "filePath": "7", "Line": "7" }))).unwrap(),
            Arguments { path: "7".into(), line: Some(7) }
        );
        assert!(Arguments::deserialize(mended::<Arguments>(&json!({ "path": "a", "line": "x" }))).is_err());
    }
}
