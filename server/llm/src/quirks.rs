//! What one server refuses and others take. It is learnt from the server's refusals, and remembered for a week.

mod diagnosis;
mod roles;

use std::{
    fmt, fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Model, body::Body, message::short_id};

/// Servers are updated, and accounts verified.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_QUIRKS: usize = 12;
/// What these hold is the model's or a tool's, so no name in it is one of ours.
const PAYLOADS: [&str; 4] = ["input", "args", "arguments", "response"];
const SCHEMAS: [&str; 4] = ["parameters", "input_schema", "parametersJsonSchema", "json"];

/// The way to a field of the request. Lists on the way are passed through.
type Path = Vec<String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quirk {
    NoField(Path),
    Renamed {
        from: String,
        to: String,
    },
    Lowered {
        field: Path,
        to: u64,
    },
    /// The limit on the reply leaves too little for this prompt. That is no reason to go without it for others.
    NoRoomFor(Path),
    NoMessageField(String),
    NoSchemaKeyword(String),
    NoNullContent,
    ReasoningOnEveryReply,
    ShortCallIds,
    NoSystemRole,
    AlternatingRoles,
}

#[derive(Default)]
pub(crate) struct Quirks {
    all: Vec<Quirk>,
    /// How many of the first were known before this request.
    remembered: usize,
}

impl Quirks {
    /// A damaged file counts as none, since it is only a cache.
    pub(crate) fn of(model: &Model) -> Self {
        let read = || {
            let file = file(model);
            file.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < LIFETIME)?;
            serde_json::from_slice(&fs::read(file).ok()?).ok()
        };
        let all: Vec<_> = read().unwrap_or_default();
        Self { remembered: all.len(), all }
    }

    pub(crate) fn all(&self) -> &[Quirk] {
        &self.all
    }

    pub(crate) fn would_learn(&self, model: &Model, refusal: &Error, request: &Body) -> bool {
        self.lesson(model, refusal, request).is_some()
    }

    /// Returns whether there is now a different request to try.
    pub(crate) fn learn(&mut self, model: &Model, refusal: &Error, request: &Body) -> bool {
        self.lesson(model, refusal, request).map(|quirk| self.all.push(quirk)).is_some()
    }

    fn lesson(&self, model: &Model, refusal: &Error, request: &Body) -> Option<Quirk> {
        let suspects = diagnosis::suspects(model.api, refusal, request);
        let is_renaming = |quirk: &Quirk| matches!(quirk, Quirk::Renamed { .. });
        let is_tried =
            |quirk: &Quirk| self.all.iter().any(|known| known == quirk || (is_renaming(known) && is_renaming(quirk)));
        suspects.into_iter().find(|quirk| !is_tried(quirk)).filter(|_| self.all.len() < MAX_QUIRKS)
    }

    /// Remembers what was learnt, now that a request has gone through. Returns what to tell the user.
    pub(crate) fn confirm(mut self, model: &Model) -> Option<String> {
        self.all.retain(|quirk| !matches!(quirk, Quirk::NoRoomFor(_)));
        let news: Vec<_> = self.all.iter().skip(self.remembered).map(Quirk::to_string).collect();
        if news.is_empty() {
            return None;
        }
        let saved = crate::cache::save(&file(model), &self.all);
        let span = saved.map_or_else(
            |error| format!("This cannot be remembered: {error}"),
            |()| "This holds for a week".to_owned(),
        );
        Some(format!("{} refused the usual request, so pairls {}. {span}", model.name(), news.join(", and ")))
    }

    /// Changes all of a request but its messages.
    pub(crate) fn adjust(&self, fields: &mut Value) {
        for quirk in &self.all {
            match quirk {
                Quirk::NoField(path) | Quirk::NoRoomFor(path) => {
                    visit(fields, path, &mut |holder, key| drop(holder.shift_remove(key)));
                }
                Quirk::Renamed { from, to } => visit(fields, std::slice::from_ref(from), &mut |holder, key| {
                    let value = holder.shift_remove(key);
                    holder.extend(value.map(|value| (to.clone(), value)));
                }),
                Quirk::Lowered { field, to } => visit(fields, field, &mut |holder, key| {
                    holder[key] = holder[key].as_u64().map_or(*to, |asked| asked.min(*to)).into();
                }),
                Quirk::NoSchemaKeyword(keyword) => {
                    each_schema(fields, false, &mut |schema| drop(schema.shift_remove(keyword)));
                }
                _ => {}
            }
        }
    }

    /// Changes a run of messages. No run ends in the middle of an exchange.
    pub(crate) fn adjusted(&self, entries: Vec<Value>) -> Vec<Value> {
        self.all.iter().fold(entries, |mut entries, quirk| match quirk {
            Quirk::AlternatingRoles => roles::alternating(entries),
            Quirk::NoSystemRole => roles::without_system(entries),
            _ => {
                entries.iter_mut().for_each(|entry| quirk.adjust_entry(entry));
                entries
            }
        })
    }
}

impl Quirk {
    fn adjust_entry(&self, entry: &mut Value) {
        let is_reply = entry["role"] == "assistant";
        match self {
            Self::NoMessageField(key) => remove_everywhere(entry, key),
            Self::NoNullContent if is_reply && entry["content"].is_null() => entry["content"] = "".into(),
            // Some take an empty text for none.
            Self::ReasoningOnEveryReply if is_reply && entry["reasoning_content"].is_null() => {
                entry["reasoning_content"] = " ".into();
            }
            Self::ShortCallIds => {
                for path in [&["tool_call_id"][..], &["tool_calls", "id"]] {
                    visit(entry, path, &mut |holder, key| {
                        holder[key] = short_id(holder[key].as_str().unwrap_or_default()).into()
                    });
                }
            }
            _ => {}
        }
    }
}

/// Goes on from "pairls".
impl fmt::Display for Quirk {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoField(path) | Self::NoRoomFor(path) => write!(formatter, "leaves out `{}`", path.join(".")),
            Self::Renamed { from, to } => write!(formatter, "sends `{from}` as `{to}`"),
            Self::Lowered { field, to } => write!(formatter, "lowers `{}` to {to}", field.join(".")),
            Self::NoMessageField(key) => write!(formatter, "leaves `{key}` out of messages"),
            Self::NoSchemaKeyword(key) => write!(formatter, "leaves `{key}` out of the tools' schemas"),
            Self::NoNullContent => formatter.write_str("gives every reply a `content`"),
            Self::ReasoningOnEveryReply => formatter.write_str("gives every reply a `reasoning_content`"),
            Self::ShortCallIds => formatter.write_str("shortens the ids of calls"),
            Self::NoSystemRole => formatter.write_str("sends its instructions as a user's message"),
            Self::AlternatingRoles => formatter.write_str("makes the roles alternate"),
        }
    }
}

/// A server that refuses one level of thinking may take another.
fn file(model: &Model) -> PathBuf {
    let endpoint = model.provider.host().endpoint(model).map(String::from).unwrap_or_default();
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((endpoint, &model.id, model.level().name()));
    model.provider.machine.cache.join("quirks").join(format!("{key:016x}.json"))
}

type Object = serde_json::Map<String, Value>;

/// Calls `change` with each object that holds the field at `path`, and the field's key.
fn visit(value: &mut Value, path: &[impl AsRef<str>], change: &mut dyn FnMut(&mut Object, &str)) {
    match (value, path) {
        (Value::Array(items), _) => {
            items.iter_mut().for_each(|item| visit(item, path, change));
            items.retain(|item| !is_emptied(item));
        }
        (Value::Object(fields), [key]) if fields.contains_key(key.as_ref()) => change(fields, key.as_ref()),
        (Value::Object(fields), [key, rest @ ..]) => {
            fields.get_mut(key.as_ref()).into_iter().for_each(|inner| visit(inner, rest, change));
        }
        _ => {}
    }
}

fn remove_everywhere(value: &mut Value, key: &str) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| remove_everywhere(item, key));
            items.retain(|item| !is_emptied(item));
        }
        Value::Object(fields) => {
            fields.shift_remove(key);
            let ours = fields.iter_mut().filter(|(name, _)| !PAYLOADS.contains(&name.as_str()));
            ours.for_each(|(_, inner)| remove_everywhere(inner, key));
        }
        _ => {}
    }
}

fn is_emptied(item: &Value) -> bool {
    item.as_object().is_some_and(Object::is_empty)
}

/// Calls `change` with each schema of a tool, and each schema within one.
fn each_schema(value: &mut Value, is_schema: bool, change: &mut dyn FnMut(&mut Object)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_schema(item, is_schema, change)),
        Value::Object(fields) => {
            if is_schema {
                change(fields);
            }
            for (key, inner) in fields {
                match inner {
                    // These keys are the names of arguments.
                    Value::Object(named) if is_schema && key == "properties" => {
                        named.values_mut().for_each(|schema| each_schema(schema, true, change));
                    }
                    _ => each_schema(inner, is_schema || SCHEMAS.contains(&key.as_str()), change),
                }
            }
        }
        _ => {}
    }
}
