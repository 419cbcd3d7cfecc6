//! The protocol as REST and server-sent events, and the web page.
//!
//! It adds no ability of its own: each route is a request that any other client could make.

mod failure;
mod guard;
mod listener;
mod openapi;
mod parameters;
mod rate;
mod routes;
mod server;
mod streams;
mod switch;

pub use openapi::openapi;
use pairls_agent::Feature;
use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;
pub use server::{Server, USUAL_HOST, USUAL_PORT};

pub fn features() -> Vec<Feature> {
    vec![Feature::default().setting::<HttpSettings>().command(switch::WebApi)]
}

/// For `pairls serve` and `/webapi`. They are read when the server starts.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
struct HttpSettings {
    /// Names that the server may be reached by, besides `localhost` and plain addresses.
    allowed_hosts: Vec<String>,
    /// From one address: 6,000 by default, 0 for no limit.
    requests_per_minute: u32,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self { allowed_hosts: Vec::new(), requests_per_minute: 6_000 }
    }
}

impl Setting for HttpSettings {
    const KEY: &str = "http";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}
