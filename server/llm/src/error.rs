//! Sorts providers' failures by what can be done about them.

use std::time::{Duration, SystemTime};

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

/// The most of a provider's message that is passed on.
const MAX_MESSAGE_BYTES: usize = 600;

/// Providers share no code for a full window.
const OVERFLOW_MARKERS: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "request_too_large",
    "context_length_exceeded",
    "exceeds the context",
    "maximum context length",
    "exceeds the available context size",
    "exceeds the maximum number of tokens",
    "maximum prompt length is",
    "input is too long",
    "exceeds the limit of",
];

/// These come as 429, and waiting does not help.
const EMPTY_BALANCE_MARKERS: &[&str] =
    &["insufficient_quota", "insufficient balance", "credit balance", "spend limit", "usage limits", "perday"];
/// Within a stream, these mean that the request itself is wrong.
const REJECTION_MARKERS: &[&str] =
    &["invalid_request", "invalid_argument", "invalid_prompt", "validationexception", "authentication"];

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub remedy: Remedy,
    /// HTTP's, if the provider answered.
    pub status: Option<u16>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Remedy {
    /// Send the same again, after the provider's delay if it named one.
    Retry(Option<Duration>),
    /// Nothing is listening there, which a retry mends only if the server is restarting.
    Reconnect,
    /// Send less.
    Shrink,
    /// Ask another provider, since this one will not serve for a long while.
    Elsewhere,
    None,
}

impl Error {
    pub fn may_be_about_images(&self) -> bool {
        let message = self.message.to_lowercase().replace("provision", "");
        self.status == Some(413)
            || (self.status != Some(429) && mentions(&message, &["image", "vision", "multimodal", "multi-modal"]))
    }

    /// Whether the provider no longer takes back the reasoning that it gave.
    pub fn may_be_about_reasoning(&self) -> bool {
        let markers = [
            "different conversation",
            "signature",
            "encrypted content",
            "encrypted_content",
            "`thinking`",
            "item 'rs_",
        ];
        self.remedy == Remedy::None
            && matches!(self.status, None | Some(400 | 404))
            && mentions(&self.message, &markers)
    }

    /// Whether another provider may well take the same request.
    pub fn is_outage(&self) -> bool {
        matches!(self.remedy, Remedy::Retry(_) | Remedy::Reconnect | Remedy::Elsewhere)
    }

    pub fn is_about_the_key(&self) -> bool {
        self.status == Some(401) || (self.status.is_some() && mentions(&self.message, &["api key"]))
    }

    pub(crate) fn fatal(message: impl Into<String>) -> Self {
        Self { remedy: Remedy::None, status: None, message: message.into() }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self { remedy: Remedy::Retry(None), status: None, message: message.into() }
    }

    pub(crate) fn from_response(provider: &str, status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let is_transient = matches!(status.as_u16(), 408 | 409 | 429 | 500..);
        let is_transient = header("x-should-retry").map_or(is_transient, |verdict| verdict == "true");
        let parsed = serde_json::from_str::<Value>(body);
        // Google names its wait in the body.
        let details = parsed.iter().filter_map(|body| body["error"]["details"].as_array()).flatten();
        let in_body = details.filter_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')).next();
        let remedy = if mentions(body, EMPTY_BALANCE_MARKERS) || (status == 402 && header("retry-after").is_none()) {
            Remedy::Elsewhere
        } else if status == 413 || (status != 429 && mentions(body, OVERFLOW_MARKERS)) {
            Remedy::Shrink
        } else if is_transient || status == 402 {
            Remedy::Retry(delay(header("retry-after-ms"), header("retry-after").or(in_body)))
        } else {
            Remedy::None
        };
        let detail = parsed.map_or_else(|_| clip(body), |body| message_in(&body));
        let reason = status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
        Self {
            remedy,
            status: Some(status.as_u16()),
            message: format!("{provider} answered {}{reason}: {detail}", status.as_u16()),
        }
    }

    /// An error object that came within a stream, after status 200.
    pub(crate) fn from_event(error: &Value) -> Self {
        let whole = error.to_string();
        let remedy = if mentions(&whole, OVERFLOW_MARKERS) {
            Remedy::Shrink
        } else if mentions(&whole, EMPTY_BALANCE_MARKERS) || error["code"] == 402 {
            Remedy::Elsewhere
        } else if mentions(&whole, REJECTION_MARKERS) || matches!(error["code"].as_u64(), Some(400..=407 | 410..=428)) {
            Remedy::None
        } else {
            Remedy::Retry(None)
        };
        Self { remedy, status: None, message: format!("the reply failed: {}", message_in(error)) }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::transient(format!("the reply is cut off or garbled ({error})"))
    }
}

fn mentions(text: &str, markers: &[&str]) -> bool {
    let text = text.to_lowercase();
    markers.iter().any(|marker| text.contains(marker))
}

fn message_in(body: &Value) -> String {
    let places = [&body["error"]["message"], &body["error"], &body["message"], &body["Message"], &body["detail"], body];
    places.into_iter().find_map(Value::as_str).map_or_else(|| clip(&body.to_string()), clip)
}

fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].trim().to_owned()
}

fn delay(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let scaled = |text: &str, unit: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok();
    let until = |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
    milliseconds
        .and_then(|text| scaled(text, 0.001))
        .or_else(|| scaled(seconds_or_date?, 1.0))
        .or_else(|| until(seconds_or_date?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(status: u16, headers: &[(&'static str, &str)], body: &str, expected: Remedy) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        assert_eq!(Error::from_response("p", StatusCode::from_u16(status).unwrap(), &headers, body).remedy, expected);
    }

    #[test]
    fn a_code_within_a_stream_counts_as_a_status() {
        let remedy = |code: u16| Error::from_event(&serde_json::json!({ "code": code })).remedy;
        assert_eq!(
            [400, 402, 429, 502].map(remedy),
            [Remedy::None, Remedy::Elsewhere, Remedy::Retry(None), Remedy::Retry(None)]
        );
        assert!(!Error::fatal("no provisioned throughput").may_be_about_images());
    }

    #[test]
    fn failures_are_sorted_by_remedy() {
        check(429, &[("retry-after", "1.5")], "", Remedy::Retry(Some(Duration::from_millis(1500))));
        check(429, &[("retry-after", "-3")], "", Remedy::Retry(None));
        check(
            429,
            &[("retry-after", "9"), ("retry-after-ms", "250")],
            "",
            Remedy::Retry(Some(Duration::from_millis(250))),
        );
        check(429, &[], r#"{"error": {"code": "insufficient_quota"}}"#, Remedy::Elsewhere);
        check(
            429,
            &[],
            r#"{"error": {"details": [{"retryDelay": "2.5s"}]}}"#,
            Remedy::Retry(Some(Duration::from_millis(2500))),
        );
        check(429, &[], r#"{"error": {"details": [{"quotaId": "RequestsPerDayPerModel"}]}}"#, Remedy::Elsewhere);
        check(429, &[], r#"{"message": "Too many tokens: the input is too long for now"}"#, Remedy::Retry(None));
        check(402, &[], "", Remedy::Elsewhere);
        check(400, &[], "The input token count (9) exceeds the maximum number of tokens allowed", Remedy::Shrink);
        check(529, &[], "", Remedy::Retry(None));
        check(500, &[("x-should-retry", "false")], "", Remedy::None);
        check(401, &[], "", Remedy::None);
        check(400, &[], r#"{"error": "the input length exceeds the context length"}"#, Remedy::Shrink);
    }
}
