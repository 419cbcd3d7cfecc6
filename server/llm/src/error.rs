//! Sorts providers' failures by what can be done about them.

mod delay;
mod overflow;
mod reason;

use std::time::Duration;

pub(crate) use overflow::figures;
use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

/// Most of these come as 429, and waiting does not help.
const EMPTY_BALANCE_MARKERS: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "credit balance",
    "spend limit",
    "usage limits",
    "usage_limit_",
    "perday",
];
/// Within a stream, these mean that the request itself is wrong.
const REJECTION_MARKERS: &[&str] =
    &["invalid_request", "invalid_argument", "invalid_prompt", "validationexception", "authentication"];
const RATE_LIMIT_MARKERS: &[&str] = &["rate_limit", "rate limit", "too many requests", "throttl", "resource_exhausted"];
/// From servers that check the model's calls themselves. The fault is the model's, which may do better next time.
const BAD_CALL_MARKERS: &[&str] =
    &["tool_use_failed", "output_parse_failed", "tool call validation failed", "error parsing tool call"];

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub remedy: Remedy,
    /// HTTP's, if the provider answered. A rate limit within a stream counts as 429.
    pub status: Option<u16>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Remedy {
    /// Send the same again, after the provider's delay if it named one.
    Retry(Option<Duration>),
    /// The model went silent. It may have been at work, so ask again and give it longer.
    Wait,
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
            "`thinking` block",
            "redacted_thinking",
            "item 'rs_",
        ];
        self.remedy == Remedy::None
            && matches!(self.status, None | Some(400 | 404))
            && mentions(&self.message, &markers)
    }

    /// Whether another provider may well take the same request.
    pub fn is_outage(&self) -> bool {
        matches!(self.remedy, Remedy::Retry(_) | Remedy::Wait | Remedy::Reconnect | Remedy::Elsewhere)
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

    pub(crate) fn silence() -> Self {
        let message = "the model went silent for too long; the `stream` settings can raise the timeout".to_owned();
        Self { remedy: Remedy::Wait, status: None, message }
    }

    pub(crate) fn from_response(provider: &str, status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let (reason, wait) = (reason::in_body(body), delay::in_headers(headers));
        let is_transient = matches!(status.as_u16(), 402 | 408 | 409 | 429 | 500..) || mentions(body, BAD_CALL_MARKERS);
        let is_transient = headers.get("x-should-retry").map_or(is_transient, |verdict| verdict == "true");
        let remedy = if mentions(body, EMPTY_BALANCE_MARKERS) || (status == 402 && wait.is_none()) {
            Remedy::Elsewhere
        } else if status == 413
            || (!matches!(status.as_u16(), 401 | 429)
                && overflow::is_overflow(&reason, body, matches!(status.as_u16(), 400 | 422)))
        {
            Remedy::Shrink
        } else if is_transient {
            Remedy::Retry(wait.or_else(|| delay::in_body(body)))
        } else {
            Remedy::None
        };
        let name = status.canonical_reason().map(|name| format!(" {name}")).unwrap_or_default();
        let message = format!("{provider} answered {}{name}: {reason}", status.as_u16());
        Self { remedy, status: Some(status.as_u16()), message }
    }

    /// An error object that came within a stream, after status 200.
    pub(crate) fn from_event(error: &Value) -> Self {
        let (whole, reason) = (error.to_string(), reason::in_json(error));
        let is_rate_limit = error["code"] == 429 || mentions(&whole, RATE_LIMIT_MARKERS);
        let is_rejection =
            mentions(&whole, REJECTION_MARKERS) || matches!(error["code"].as_u64(), Some(400..=407 | 410..=428));
        let remedy = if mentions(&whole, EMPTY_BALANCE_MARKERS) || error["code"] == 402 {
            Remedy::Elsewhere
        } else if is_rate_limit || mentions(&whole, BAD_CALL_MARKERS) {
            Remedy::Retry(delay::in_body(&whole))
        } else if overflow::is_overflow(
            &reason,
            &whole,
            error["code"].as_u64().is_none_or(|code| matches!(code, 400 | 413 | 422)),
        ) {
            Remedy::Shrink
        } else if is_rejection {
            Remedy::None
        } else {
            Remedy::Retry(None)
        };
        Self { remedy, status: is_rate_limit.then_some(429), message: format!("the reply failed: {reason}") }
    }

    /// The failure that an event of no known form reports, if it reports one.
    pub(crate) fn stated_in(event: &str) -> Option<Self> {
        let event: Value = serde_json::from_str(event).ok()?;
        reason::stated(&event, 0)
            .map(|_| Self::from_event(event.get("error").filter(|inner| inner.is_object()).unwrap_or(&event)))
    }

    /// The provider's own words, less ours before them.
    pub(crate) fn reason(&self) -> &str {
        self.message.split_once(": ").map_or(&self.message, |(_, reason)| reason)
    }
}

impl From<pairls_net::TlsError> for Error {
    fn from(error: pairls_net::TlsError) -> Self {
        Self::fatal(error.to_string())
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
    fn a_rate_limit_within_a_stream_is_waited_out() {
        let event = serde_json::json!({ "code": "rate_limit_exceeded", "message": "Please try again in 45.25s." });
        let error = Error::from_event(&event);
        assert_eq!((error.remedy, error.status), (Remedy::Retry(Some(Duration::from_millis(45_250))), Some(429)));
    }

    #[test]
    fn a_call_that_the_server_finds_malformed_is_asked_for_again() {
        let event = serde_json::json!({ "type": "invalid_request_error", "code": "tool_use_failed" });
        assert_eq!(Error::from_event(&event).remedy, Remedy::Retry(None));
        check(400, &[], &event.to_string(), Remedy::Retry(None));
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
        check(503, &[], "Too many requests for this token: port 8000, pid 41233", Remedy::Retry(None));
        check(403, &[], "Your token has exceeded its lifetime", Remedy::None);
        check(500, &[], "the request exceeds the available context size", Remedy::Shrink);
        check(529, &[], "", Remedy::Retry(None));
        check(500, &[("x-should-retry", "false")], "", Remedy::None);
        check(401, &[], "", Remedy::None);
        check(400, &[], r#"{"error": "the input length exceeds the context length"}"#, Remedy::Shrink);
    }
}
