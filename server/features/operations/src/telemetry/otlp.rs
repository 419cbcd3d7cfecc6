//! OTLP over HTTP, in its JSON encoding.

use std::{
    collections::BTreeMap,
    fmt,
    time::{Duration, SystemTime},
};

use anyhow::{Context as _, anyhow, ensure};
use pairls_agent::Project;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};
use url::Url;

use super::{
    Settings,
    meter::{Attributes, BOUNDS, Meter, Metric, SECONDS, Total},
};

pub(super) const USUAL_ADDRESS: &str = "http://localhost:4318";
const PATH: &str = "/v1/metrics";
/// The last export holds up the exit.
const PATIENCE: Duration = Duration::from_secs(2);
const CUMULATIVE: u8 = 2;

#[derive(Clone, PartialEq)]
pub(super) struct Collector {
    url: Url,
    headers: HeaderMap,
}

pub(super) fn address(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.with_context(|| format!("a collector's address is like {USUAL_ADDRESS}"))?;
    url.set_path(&format!("{}{PATH}", url.path().trim_end_matches('/').trim_end_matches(PATH)));
    Ok(url)
}

impl Collector {
    pub(super) fn new(project: &Project, settings: Settings) -> anyhow::Result<Self> {
        let variable = |name| project.environment().get(&format!("OTEL_EXPORTER_OTLP_{name}"));
        let url = address(settings.endpoint.as_deref().or(variable("ENDPOINT")).unwrap_or(USUAL_ADDRESS))?;
        // They are percent-encoded pairs, in which a plus is no space.
        let listed = variable("HEADERS").unwrap_or_default().replace('&', "%26").replace('+', "%2B").replace(',', "&");
        let mut headers = HeaderMap::new();
        for (name, value) in url::form_urlencoded::parse(listed.as_bytes()).into_owned().chain(settings.headers) {
            project.secrets().learn_header("collector", &name, &value);
            let header = name.trim().parse::<HeaderName>().ok().zip(value.trim().parse().ok());
            let (name, value) = header.with_context(|| format!("the header `{name}` cannot be sent as it is"))?;
            headers.insert(name, value);
        }
        Ok(Self { url, headers })
    }

    /// No redirect is followed, since the headers may hold a key.
    pub(super) async fn send(&self, body: &Value) -> anyhow::Result<()> {
        let request = pairls_net::client_for(&self.url, false)?.post(self.url.clone()).headers(self.headers.clone());
        let sent = request.json(body).timeout(PATIENCE).send().await;
        let mut response = sent.map_err(|error| anyhow!(pairls_net::cause(error)))?;
        ensure!(response.status().is_success(), "it answered {}", response.status());
        let answer: Value =
            serde_json::from_slice(&response.chunk().await.ok().flatten().unwrap_or_default()).unwrap_or_default();
        let rejected =
            answer["partialSuccess"]["rejectedDataPoints"].to_string().trim_matches('"').parse().unwrap_or(0_u64);
        ensure!(rejected == 0, "it rejected {rejected} of the values");
        Ok(())
    }
}

/// With no password or query.
impl fmt::Display for Collector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }
}

/// An `ExportMetricsServiceRequest`, in which 64-bit integers are strings.
pub(super) fn request(meter: &Meter) -> Value {
    let nanoseconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
    let [since, now] = [meter.since, SystemTime::now()].map(|time| nanoseconds(time).to_string());
    let metric = |(metric, totals): (&Metric, &BTreeMap<Attributes, Total>)| {
        let point = |(names, total): (&Attributes, &Total)| {
            let mut point = json!({ "attributes": attributes(names), "startTimeUnixNano": since, "timeUnixNano": now });
            if metric.unit == SECONDS {
                point["count"] = total.buckets.iter().sum::<u64>().to_string().into();
                point["sum"] = total.sum.into();
                point["bucketCounts"] = total.buckets.iter().map(u64::to_string).collect();
                point["explicitBounds"] = BOUNDS.into();
            } else {
                point["asDouble"] = total.sum.into();
            }
            point
        };
        let points: Value = totals.iter().map(point).collect();
        let mut data = json!({ "aggregationTemporality": CUMULATIVE, "dataPoints": points });
        let kind = if metric.unit == SECONDS { "histogram" } else { "sum" };
        if kind == "sum" {
            data["isMonotonic"] = true.into();
        }
        json!({ "name": format!("pairls.{}", metric.name), "unit": metric.unit, kind: data })
    };
    let service = [
        ("service.name", "pairls".to_owned()),
        ("service.version", env!("CARGO_PKG_VERSION").to_owned()),
        ("service.instance.id", format!("{:016x}", meter.instance)),
    ];
    let scope = json!({ "scope": { "name": "pairls" }, "metrics": meter.totals.iter().map(metric).collect::<Value>() });
    json!({ "resourceMetrics": [{ "resource": { "attributes": attributes(&service) }, "scopeMetrics": [scope] }] })
}

fn attributes(pairs: &[(&str, String)]) -> Value {
    pairs.iter().map(|(key, value)| json!({ "key": key, "value": { "stringValue": value } })).collect()
}
