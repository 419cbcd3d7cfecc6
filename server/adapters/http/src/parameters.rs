//! Refuses a parameter that its request does not have, which would otherwise be dropped in silence.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Map, Value};

use crate::failure::Failure;

/// The names of each method's parameters.
static KNOWN: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let protocol = pairls_protocol::schema();
    let methods = protocol["methods"].as_object().into_iter().flatten();
    methods.map(|(method, about)| (method.clone(), names_in(&about["params"], &protocol))).collect()
});

fn names_in(schema: &Value, protocol: &Value) -> Vec<String> {
    let own = schema["properties"].as_object().into_iter().flat_map(Map::keys).cloned();
    let referred = schema["$ref"].as_str().and_then(|place| protocol.pointer(place.trim_start_matches('#')));
    let parts = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|kind| schema[kind].as_array()).flatten();
    own.chain(referred.into_iter().chain(parts).flat_map(|part| names_in(part, protocol))).collect()
}

pub(crate) fn ensure_known(method: &str, given: &Map<String, Value>) -> Result<(), Failure> {
    let unknown = |name| KNOWN.get(method).filter(|known| !known.contains(name)).map(|known| (name, known));
    let Some((name, known)) = given.keys().find_map(unknown) else { return Ok(()) };
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    Err(Failure::invalid(format!("there is no parameter `{name}`; this request has {known}")))
}
