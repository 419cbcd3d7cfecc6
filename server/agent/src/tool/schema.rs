//! The schema of a tool's arguments.
//!
//! Three keywords of our own, given with `#[schemars(extend(…))]`, let a tool take more than models are shown:
//! - `aliases` on a field lists its other names.
//! - `unlisted` on a field keeps it from models, which know it from other agents or learn of it when they need it.
//! - `comments` on a struct lists arguments that only describe a call, and ask for nothing.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

/// All that a tool takes.
pub(super) fn accepted<Arguments: JsonSchema>() -> Value {
    let mut schema = generate::<Arguments>(|_| {});
    if schema["properties"].is_null() {
        schema["properties"] = json!({});
    }
    schema[super::arguments::OURS] = true.into();
    schema
}

/// What models are shown: short, and within what every provider and grammar compiler takes.
pub(super) fn listed<Arguments: JsonSchema>() -> Value {
    generate::<Arguments>(|schema| {
        for keyword in ["aliases", "comments"] {
            schema.remove(keyword);
        }
        if let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) {
            fields.retain(|_, field| field["unlisted"] != true);
        }
    })
}

fn generate<Arguments: JsonSchema>(trim: fn(&mut Schema)) -> Value {
    let simplify = move |schema: &mut Schema| {
        for keyword in ["title", "format", "minimum", "default"] {
            schema.remove(keyword);
        }
        if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_array()) {
            *kind = kind[0].take();
        }
        trim(schema);
    };
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify)).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<Arguments>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[schemars(extend("comments" = ["why"]))]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Arguments {
        #[schemars(extend("aliases" = ["where"]))]
        path: String,
        /// From 1.
        line: Option<u32>,
        #[schemars(extend("unlisted" = true))]
        limit: Option<u32>,
    }

    #[test]
    fn a_model_is_shown_nothing_that_it_does_not_need() {
        let properties =
            json!({ "path": { "type": "string" }, "line": { "description": "From 1.", "type": "integer" } });
        assert_eq!(listed::<Arguments>(), json!({ "type": "object", "properties": properties, "required": ["path"] }));
        assert_eq!(accepted::<Arguments>()["properties"]["limit"]["type"], "integer");
    }
}
