//! The protocol as one JSON Schema document.

use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use crate::{Error, Numbered, Request, changes, editor, index, models, request};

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

/// Each method's parameters and result, the event, the error, and what is only for editors' plugins.
pub fn schema() -> Value {
    let mut methods = Methods::default();
    request::describe(&mut methods);
    crate::chats::describe(&mut methods);
    crate::transcript::describe(&mut methods);
    changes::describe(&mut methods);
    crate::copies::describe(&mut methods);
    crate::completion::describe(&mut methods);
    crate::findings::describe(&mut methods);
    crate::research::describe(&mut methods);
    index::describe(&mut methods);
    models::describe(&mut methods);
    crate::operations::describe(&mut methods);
    let to_server = std::mem::take(&mut methods.described);
    editor::describe(&mut methods);
    let Methods { mut generator, described: to_editor } = methods;
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The pairls protocol",
        "protocol": editor::PROTOCOL,
        "methods": to_server,
        "event": generator.subschema_for::<Numbered>(),
        "transcript": generator.subschema_for::<crate::transcript::TranscriptChanged>(),
        "error": generator.subschema_for::<Error>(),
        "editor": {
            "abilities": generator.subschema_for::<editor::Abilities>(),
            "server": generator.subschema_for::<editor::ServerVersion>(),
            "hunks": generator.subschema_for::<editor::HunksChanged>(),
            "methods": to_editor,
        },
        "$defs": generator.take_definitions(true),
    })
}
