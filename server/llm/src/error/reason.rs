//! Finds a failure's reason in a body. Every server has its own place for it, and gateways wrap one in another.

use serde_json::Value;

use crate::pattern::pattern;

/// The most of a provider's words that is passed on.
const MAX_BYTES: usize = 800;
/// In the order of their worth.
const PLACES: [&str; 12] = [
    "message",
    "Message",
    "msg",
    "error_description",
    "error",
    "errors",
    "detail",
    "reason",
    "cause",
    "description",
    "status_msg",
    "title",
];
const MAX_DEPTH: usize = 8;

/// A body of any type: JSON, a web page or plain text.
pub(super) fn in_body(body: &str) -> String {
    match serde_json::from_str(body.trim().trim_start_matches("data:")) {
        Ok(json) => in_json(&json),
        Err(_) if body.trim_start().starts_with('<') => {
            let words = pattern!(r"(?is)<(script|style)\b.*?</(script|style)>|<[^>]*>").replace_all(body, " ");
            clip(&words.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        Err(_) => clip(body),
    }
}

pub(super) fn in_json(body: &Value) -> String {
    clip(&stated(body, 0).unwrap_or_else(|| body.to_string()))
}

pub(super) fn stated(value: &Value, depth: usize) -> Option<String> {
    let within = |inner: &Value| stated(inner, depth + 1);
    match value {
        _ if depth > MAX_DEPTH => None,
        Value::String(text) => {
            let wrapped = serde_json::from_str(text).ok().as_ref().and_then(within);
            wrapped.or_else(|| Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
        }
        Value::Array(all) => all.iter().filter_map(within).reduce(|so_far, next| format!("{so_far}; {next}")),
        Value::Object(_) => {
            let upstream = [&value["metadata"]["raw"], &value["innererror"], &value["details"], &value["base_resp"]];
            let mut parts: Vec<String> = Vec::new();
            for part in PLACES.iter().map(|place| &value[place]).chain(upstream).filter_map(within) {
                if !parts.iter().any(|known| known.contains(&part)) {
                    parts.push(part);
                }
            }
            let reason = Some(parts.join(": ")).filter(|reason| !reason.is_empty())?;
            Some(match field_in(value).filter(|field| !reason.contains(field)) {
                Some(field) => format!("{reason} (`{field}`)"),
                None => reason,
            })
        }
        _ => None,
    }
}

/// The field at fault, as OpenAI or FastAPI name it.
fn field_in(error: &Value) -> Option<String> {
    let path =
        error["loc"].as_array().map(|steps| steps.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("."));
    path.or(error["param"].as_str().map(str::to_owned)).filter(|field| !field.is_empty())
}

fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_BYTES)].trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(body: &str, expected: &str) {
        assert_eq!(in_body(body), expected);
    }

    #[test]
    fn the_reason_is_found_wherever_a_server_puts_it() {
        check(r#"{"error": {"message": "No.", "type": "x"}}"#, "No.");
        check(r#"[{"error": {"code": 400, "message": "No."}}]"#, "No.");
        check(r#"{"errors": [{"message": "One."}, {"message": "Two."}]}"#, "One.; Two.");
        check(r#"{"error": "Bad Request", "message": "No tools."}"#, "No tools.: Bad Request");
        check(
            r#"{"error": {"message": "Verify first.", "param": "reasoning.summary"}}"#,
            "Verify first. (`reasoning.summary`)",
        );
        check(
            r#"{"detail": [{"loc": ["body", "strict"], "msg": "Extra", "input": "secret"}]}"#,
            "Extra (`body.strict`)",
        );
        check("<html><style>a {}</style><h1>403</h1>\n<p>Blocked by policy</p></html>", "403 Blocked by policy");
        check(r#"{"code": 7}"#, r#"{"code":7}"#);
    }

    #[test]
    fn a_gateway_does_not_hide_the_upstream_reason() {
        let raw = r#"{"type": "error", "error": {"message": "The image is too small."}}"#;
        let body = serde_json::json!({ "error": { "message": "Provider returned error", "metadata": { "raw": raw } } });
        check(&body.to_string(), "Provider returned error: The image is too small.");
    }
}
