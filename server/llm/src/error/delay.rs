//! How long a provider asks us to wait.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::pattern::pattern;

pub(super) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
    header("retry-after-ms")
        .and_then(|text| scaled(text, 0.001))
        .or_else(|| scaled(header("retry-after")?, 1.0))
        .or_else(|| until(header("retry-after")?))
}

/// As in "try again in 1m3.5s", "retry after 20 seconds", or Google's `"retryDelay": "2s"`.
pub(super) fn in_body(body: &str) -> Option<Duration> {
    let wait = pattern!(r#"(?i)(?:(?:try again|retry) (?:in|after) |retryDelay\W+)((?:[\d.]+ ?[hms][a-z]* ?)+)"#);
    let wait = wait.captures(body)?.get(1)?.as_str().to_lowercase();
    let parts = pattern!(r"([\d.]+) ?(ms|milli|h|m|s)").captures_iter(&wait).map(|part| {
        let unit = match &part[2] {
            "h" => 3600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        scaled(&part[1], unit)
    });
    parts.reduce(|sum, part| sum?.checked_add(part?)).flatten()
}

fn scaled(number: &str, seconds_each: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds_each).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_any_unit() {
        let milliseconds = |body| in_body(body).map(|wait| (wait.as_secs_f64() * 1000.0).round());
        assert_eq!(milliseconds("Please try again in 45.175s. Visit"), Some(45_175.0));
        assert_eq!(milliseconds("try again in 1m3s"), Some(63_000.0));
        assert_eq!(milliseconds("try again in 20ms."), Some(20.0));
        assert_eq!(milliseconds("Please retry after 2 minutes"), Some(120_000.0));
        assert_eq!(milliseconds("try again in a while"), None);
    }
}
