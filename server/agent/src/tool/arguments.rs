//! Fits what a model sends to a tool's schema, and finds what is left over.

use anyhow::{anyhow, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::schema::listed;

/// What models, trained on other agents' tools, call our arguments. Case and underscores never matter.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("command", &["cmd", "code"]),
    ("content", &["contents", "text", "file_text", "goal"]),
    ("arguments", &["args", "input", "parameters", "params"]),
    ("id", &["task_id"]),
    ("ids", &["task_ids"]),
    ("task", &["prompt", "description", "task_id"]),
    ("agent", &["subagent_type"]),
    ("destination", &["dest", "dst", "to", "new_path", "target"]),
    ("glob", &["include", "include_pattern", "file_pattern"]),
    ("new_string", &["new_str", "new_text", "new", "replace", "replacement"]),
    ("old_string", &["old_str", "old_text", "old", "search", "find"]),
    ("patch", &["input", "diff", "patch_text"]),
    (
        "path",
        &[
            "file_path",
            "file",
            "file_name",
            "target_file",
            "absolute_path",
            "directory",
            "dir",
            "dir_path",
            "target_directory",
            "notebook_path",
        ],
    ),
    ("pattern", &["query", "regex", "glob", "glob_pattern"]),
    ("question", &["text", "prompt", "message"]),
    ("options", &["choices"]),
    ("source", &["src", "from", "old_path", "path"]),
];

/// Marks the schema of a tool of ours. Of another's, we cannot know what means the same or is only a comment.
pub(super) const OURS: &str = "isOurs";
/// Past this, a float is not the whole number that was written.
const MAX_WHOLE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
/// Some agents have models say, in every call, why they make it.
const COMMENTS: [&str; 2] = ["explanation", "justification"];
/// With one of these, an object may have fields that its `properties` do not name.
const OPEN_ENDED: [&str; 6] = ["patternProperties", "anyOf", "oneOf", "allOf", "if", "$ref"];

pub(super) struct Fitted {
    /// Under the schema's names, and of its types where they could be read so.
    pub(super) arguments: Value,
    /// Those that the schema has no place for. They are not among `arguments`.
    pub(super) unknown: Vec<String>,
}

pub(super) fn fit(arguments: &Value, schema: &Value) -> Fitted {
    let (mut arguments, mut fitting) = (arguments.clone(), Fitting { root: schema, unknown: Vec::new() });
    fitting.value(&mut arguments, schema);
    Fitted { arguments, unknown: fitting.unknown }
}

/// The error names every argument that is missing, and shows the schema.
pub(super) fn read<Arguments: DeserializeOwned + JsonSchema>(tool: &str, given: &Value) -> anyhow::Result<Arguments> {
    serde_path_to_error::deserialize(given).or_else(|error| {
        let schema = listed::<Arguments>();
        let missing: Vec<_> = texts(&schema["required"]).filter(|name| given[name].is_null()).collect();
        ensure!(missing.is_empty(), "wrong arguments for {tool}: missing {}. It takes {schema}", quoted(&missing));
        Err(anyhow!("wrong arguments for {tool}: {error}. It takes {schema}"))
    })
}

pub(super) fn quoted(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

struct Fitting<'a> {
    root: &'a Value,
    unknown: Vec<String>,
}

impl<'a> Fitting<'a> {
    fn value(&mut self, value: &mut Value, schema: &'a Value) {
        let schema = self.followed(schema);
        if let Some(converted) = converted(value, schema) {
            *value = converted;
        }
        match (value, schema["properties"].as_object()) {
            (Value::Array(items), _) => items.iter_mut().for_each(|item| self.value(item, &schema["items"])),
            (Value::Object(given), Some(known)) => self.object(given, known, schema),
            _ => {}
        }
    }

    /// What a reference or an optional value stands for.
    fn followed(&self, schema: &'a Value) -> &'a Value {
        let choices = schema["anyOf"].as_array().into_iter().flatten().filter(|choice| choice["type"] != "null");
        let schema = if let [only] = choices.collect::<Vec<_>>()[..] { only } else { schema };
        schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?)).unwrap_or(schema)
    }

    fn object(&mut self, given: &mut Map<String, Value>, known: &'a Map<String, Value>, schema: &Value) {
        let is_ours = self.root[OURS] == true;
        let is_free_form = known.is_empty() && !is_ours && !std::ptr::eq(schema, self.root);
        let is_open = schema.get("additionalProperties").map_or(is_free_form, |others| *others != false)
            || OPEN_ENDED.iter().any(|keyword| schema.get(keyword).is_some());
        given.retain(|name, value| !value.is_null() || known.get(name).map_or(is_open, takes_null));
        for (name, field) in known {
            let is_guessed =
                is_ours || (texts(&schema["required"]).any(|required| required == name) && !given.contains_key(name));
            let synonyms =
                SYNONYMS.iter().filter(|(ours, _)| ours == name && is_guessed).flat_map(|(_, theirs)| *theirs).copied();
            for other in [name.as_str()].into_iter().chain(texts(&field["aliases"])).chain(synonyms) {
                let is_other = |key: &&String| !is_open && !known.contains_key(*key) && is_spelling_of(key, other);
                let Some(key) = given.keys().find(is_other).cloned() else { continue };
                // Two different values for one argument leave the second unknown.
                if given.get(name).is_none_or(|value| *value == given[&key]) {
                    let value = given.shift_remove(&key).unwrap_or_default();
                    given.insert(name.clone(), value);
                }
            }
            given.get_mut(name).into_iter().for_each(|value| self.value(value, field));
        }
        given.retain(|name, _| {
            let is_taken = is_open || known.contains_key(name);
            let is_comment =
                || is_ours && texts(&schema["comments"]).chain(COMMENTS).any(|other| is_spelling_of(name, other));
            if !is_taken && !is_comment() && !self.unknown.contains(name) {
                self.unknown.push(name.clone());
            }
            is_taken
        });
    }
}

/// Case counts only in a flag, such as `-C`.
fn is_spelling_of(given: &str, name: &str) -> bool {
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    if name.starts_with('-') { given == name } else { plain(given) == plain(name) }
}

/// One text, or those of a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

fn takes_null(schema: &Value) -> bool {
    schema["type"].is_null() || schema["nullable"] == true || texts(&schema["type"]).any(|kind| kind == "null")
}

fn has_type(value: &Value, kind: &str) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => kind == "number" || (kind == "integer" && !number.is_f64()),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

/// The value as the schema wants it, if it is not so already and there is no doubt what it means.
fn converted(value: &Value, schema: &Value) -> Option<Value> {
    let kinds: Vec<_> = texts(&schema["type"]).collect();
    let fits = |value: &Value| kinds.iter().any(|kind| has_type(value, kind));
    if kinds.is_empty() || fits(value) {
        let text = value.as_str().filter(|text| texts(&schema["enum"]).all(|choice| choice != *text))?;
        return texts(&schema["enum"]).find(|choice| is_spelling_of(text, choice)).map(Value::from);
    }
    let retyped = match value {
        Value::String(text) => serde_json::from_str(text).or_else(|_| serde_json::from_str(&text.to_lowercase())).ok(),
        Value::Number(number) if kinds.contains(&"integer") => number
            .as_f64()
            .filter(|number| number.fract() == 0.0 && number.abs() <= MAX_WHOLE)
            .map(|whole| Value::from(whole as i64)),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    };
    let is_broken_list = value.as_str().is_some_and(|text| text.starts_with("[\"") || text.starts_with("[{"));
    retyped.filter(fits).or_else(|| {
        Some(Value::Array(vec![value.clone()])).filter(|list| fits(list) && !value.is_null() && !is_broken_list)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(given: Value, expected: Value, unknown: &[&str]) {
        let schema = json!({
            OURS: true,
            "comments": ["description"],
            "$defs": { "edit": { "type": "object", "properties": { "old_string": { "type": "string" } } } },
            "properties": {
                "path": { "type": "string" },
                "context": { "type": "integer", "aliases": ["-C"] },
                "all": { "anyOf": [{ "type": "boolean" }, { "type": "null" }] },
                "state": { "type": "string", "enum": ["in_progress"] },
                "edits": { "type": "array", "items": { "$ref": "#/$defs/edit" } },
                "headers": { "type": "object", "properties": { "host": {} }, "additionalProperties": true },
            },
        });
        let fitted = fit(&given, &schema);
        assert_eq!((fitted.arguments, quoted(&fitted.unknown)), (expected, quoted(unknown)));
    }

    #[test]
    fn other_names_are_taken() {
        check(json!({ "filePath": "a", "-C": 1, "description": "x" }), json!({ "path": "a", "context": 1 }), &[]);
        check(json!({ "path": "a", "file": "a", "cwd": null }), json!({ "path": "a" }), &[]);
    }

    #[test]
    fn other_shapes_are_taken() {
        check(
            json!({ "path": 7, "context": "7", "all": "True" }),
            json!({ "path": "7", "context": 7, "all": true }),
            &[],
        );
        check(json!({ "context": 2.0, "state": "In-Progress" }), json!({ "context": 2, "state": "in_progress" }), &[]);
        check(json!({ "edits": { "old": "a" } }), json!({ "edits": [{ "old_string": "a" }] }), &[]);
        check(json!({ "edits": r#"[{"old": "A"}]"# }), json!({ "edits": [{ "old_string": "A" }] }), &[]);
    }

    #[test]
    fn what_another_tool_may_mean_reaches_it_as_it_was_sent() {
        let schema = json!({ "required": ["path"], "properties": {
            "path": { "type": "string" },
            "task": { "type": "string" },
            "filter": { "type": "object", "properties": {} },
            "owner": { "type": "string", "nullable": true },
            "count": { "type": "integer" },
            "tags": { "type": "array" },
        }});
        let given = json!({ "path": "a", "filter": { "a": 1 }, "owner": null, "count": 1e30, "tags": "[\"a\"" });
        assert_eq!(fit(&given, &schema).arguments, given);
        let fitted = fit(&json!({ "file": "a", "description": "b", "explanation": "c" }), &schema);
        assert_eq!((fitted.arguments, fitted.unknown.len()), (json!({ "path": "a" }), 2));
    }

    #[test]
    fn the_rest_is_found_at_any_depth() {
        check(
            json!({ "-c": true, "edits": [{ "line": 1 }, { "line": 2 }] }),
            json!({ "edits": [{}, {}] }),
            &["line", "-c"],
        );
        check(json!({ "path": "a", "file": "b" }), json!({ "path": "a" }), &["file"]);
        check(json!({ "headers": { "accept": "a" } }), json!({ "headers": { "accept": "a" } }), &[]);
    }
}
