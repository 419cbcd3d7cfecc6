//! The protocol as one JSON Schema document.

use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use crate::{Error, Numbered, Request, changes, request};

#[derive(Default)]
pub(crate) struct Methods {
    generator: SchemaGenerator,
    described: Map<String, Value>,
}

impl Methods {
    pub(crate) fn add<R: Request>(&mut self) {
        let (params, result) = (self.generator.subschema_for::<R>(), self.generator.subschema_for::<R::Response>());
        self.described.insert(R::METHOD.to_owned(), json!({ "params": params, "result": result }));
    }
}

/// Each method's parameters and result, the event, and the error.
pub fn schema() -> Value {
    let mut methods = Methods::default();
    request::describe(&mut methods);
    changes::describe(&mut methods);
    let Methods { mut generator, described } = methods;
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The pairls protocol",
        "methods": described,
        "event": generator.subschema_for::<Numbered>(),
        "error": generator.subschema_for::<Error>(),
        "$defs": generator.take_definitions(true),
    })
}
