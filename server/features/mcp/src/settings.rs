//! Which servers there are.

use std::{collections::BTreeMap, time::Duration};

use pairls_config::{Config, Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Mcp {
    /// A later one replaces an earlier one of the same name.
    servers: Vec<ServerSettings>,
}

impl Setting for Mcp {
    const KEY: &str = "mcp";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
    const REBASE: fn(&mut serde_json::Value, &pairls_config::Above) =
        |mcp, above| above.run_there(mcp.get_mut("servers"));
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
pub(crate) struct ServerSettings {
    pub(crate) name: String,
    /// A program that speaks on its standard streams.
    pub(crate) command: Option<String>,
    #[serde(default)]
    pub(crate) args: Vec<String>,
    /// Added to yours, of which the program gets none whose name marks it as a secret.
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Where it runs. By default, the folder that it is set up for.
    pub(crate) cwd: Option<String>,
    /// A server that speaks streamable HTTP.
    pub(crate) url: Option<String>,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) oauth: OAuth,
    enabled: Option<bool>,
    /// How long it may take to start, and to answer a call: 120 by default.
    timeout_secs: Option<u32>,
}

/// Only needed for a server that does not register its clients by itself.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct OAuth {
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<String>,
    /// The address of a document that describes the client, which then serves as its id.
    pub(crate) client_metadata_url: Option<String>,
    pub(crate) scopes: Vec<String>,
    /// The port of `http://127.0.0.1/callback`, to which the browser comes back. By default, any.
    pub(crate) port: u16,
    /// Whether the id and secret are enough, with no user and no browser.
    pub(crate) client_credentials: bool,
}

impl ServerSettings {
    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.unwrap_or(120).max(1).into())
    }
}

pub(crate) fn enabled(config: &Config) -> Vec<ServerSettings> {
    let by_name: BTreeMap<_, _> =
        config.get::<Mcp>().servers.into_iter().map(|server| (server.name.clone(), server)).collect();
    by_name.into_values().filter(|server| server.enabled != Some(false)).collect()
}
