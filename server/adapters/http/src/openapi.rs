//! The OpenAPI document, made of the routes and the protocol's own schema, so that it cannot differ from either.

use axum::http::Method;
use serde_json::{Map, Value, json};

use crate::routes::{Answer, HEALTH, Route};

const DEFINITIONS: &str = "#/components/schemas/";

pub fn openapi() -> Value {
    let mut protocol = pairls_protocol::schema();
    move_references(&mut protocol);
    let mut paths = own_paths();
    let methods = protocol["methods"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    for route in Route::all(methods) {
        paths[&route.path][route.verb.as_str().to_lowercase()] = describe(&route, &protocol);
    }
    let mut schemas = protocol["$defs"].take();
    schemas["Failure"] = json!({
        "type": "object",
        "properties": { "error": { "type": "string" }, "kind": reference("ErrorKind") },
        "required": ["error", "kind"],
    });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "pairls", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": { "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } }, "schemas": schemas },
    })
}

/// The routes that stand for no request.
fn own_paths() -> Value {
    let object = || as_json(&json!({ "type": "object" }));
    let in_query = |name: &str, schema: Value, description: &str| json!({ "name": name, "in": "query", "description": description, "schema": schema });
    let follow = in_query("follow", json!({ "type": "boolean", "default": true }), "Whether to wait for more events.");
    let number = json!({ "type": "integer", "minimum": 0 });
    let mut health = operation("health", "Tells that the server is up.", &[], object());
    health["security"] = json!([]);
    let of_chat = [
        in_path("session"),
        json!({ "name": "Last-Event-ID", "in": "header", "schema": number }),
        in_query("after", number, "The last id seen. `Last-Event-ID` comes first."),
        follow.clone(),
    ];
    let of_chats =
        [in_query("after", json!({ "type": "string" }), "`CHAT:ID,CHAT:ID`: the last id seen in each."), follow];
    json!({
        HEALTH: { "get": health },
        "/project": { "get": operation("project", "Gives the project's `root` and `name`.", &[], object()) },
        "/events": { "get": operation("events", "Streams several chats, and `hunks_changed`.", &of_chats, as_events()) },
        "/transcripts": { "get": operation("transcripts", "Streams what changes in several chats' items, and `hunks_changed`.", &of_chats, as_events()) },
        "/sessions/{session}/events": { "get": operation("session_events", "Streams one chat.", &of_chat, as_events()) },
    })
}

fn describe(route: &Route, protocol: &Value) -> Value {
    let method = &protocol["methods"][&route.method];
    let name = method["params"]["$ref"].as_str().unwrap_or_default().trim_start_matches(DEFINITIONS);
    let mut body = protocol["$defs"][name].clone();
    let named: Vec<_> = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).collect();
    if let Some(properties) = body.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|name, _| !named.contains(&name.as_str()));
    }
    if let Some(required) = body.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|name| named.iter().all(|named| name != named));
    }
    let words = route.path.split('/').filter(|part| !part.is_empty()).map(|part| part.trim_matches(['{', '}']));
    let mut operation = operation(
        &words.fold(route.verb.as_str().to_lowercase(), |id, word| id + "_" + word),
        body["description"].as_str().unwrap_or_default(),
        &named.into_iter().map(in_path).collect::<Vec<_>>(),
        if route.answer == Answer::Turn { as_events() } else { as_json(&method["result"]) },
    );
    if route.verb == Method::POST {
        operation["requestBody"] = json!({ "content": as_json(&body) });
    }
    operation
}

fn operation(id: &str, description: &str, parameters: &[Value], content: Value) -> Value {
    let failure = json!({ "description": "Why it failed.", "content": as_json(&reference("Failure")) });
    json!({
        "operationId": id,
        "description": description,
        "parameters": parameters,
        "responses": { "200": { "description": "The result.", "content": content }, "default": failure },
    })
}

fn in_path(name: &str) -> Value {
    json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } })
}

fn as_json(schema: &Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

fn as_events() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let fields =
        json!({ "id": text("Its number."), "event": text("Its type."), "data": text("A `Numbered`, in JSON.") });
    json!({ "text/event-stream": { "schema": { "type": "object", "properties": fields, "required": ["event", "data"] } } })
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("{DEFINITIONS}{name}") })
}

fn move_references(schema: &mut Value) {
    match schema {
        Value::String(text) if text.starts_with("#/$defs/") => *text = text.replace("#/$defs/", DEFINITIONS),
        Value::Array(items) => items.iter_mut().for_each(move_references),
        Value::Object(members) => members.values_mut().for_each(move_references),
        _ => {}
    }
}
