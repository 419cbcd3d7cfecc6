//! The web, a browser, mail and chat messages. Every request goes through [`Fetcher`].

mod addresses;
mod browser;
mod crawl;
mod fetcher;
mod messages;
mod reading;
mod search;
mod tools;
mod youtube;

pub(crate) use addresses::is_private;
pub use addresses::web_address;
use async_recursion::async_recursion as boxed;
pub use fetcher::{Fetcher, Request, Response};
use pairls_agent::Feature;
pub use reading::Page;
pub use search::{Hit, Searched};

pub fn features() -> Vec<Feature> {
    let plain = Feature::default().group("web").setting::<search::Settings>().command(search::WebSearch);
    vec![
        tools::add_plain(plain),
        tools::add_thorough(Feature::default().group("masterfetch")),
        browser::feature(),
        messages::feature(),
    ]
}

/// A setting's value, or that of the variable which it names as `env:NAME`, or else that of the `usual` variable.
pub(crate) fn secret(context: &pairls_agent::Context, setting: Option<&str>, usual: &str) -> Option<String> {
    let environment = context.project().environment();
    let value = match setting.map(str::trim).filter(|value| !value.is_empty()) {
        Some(value) => value.strip_prefix("env:").map_or(Some(value), |name| environment.get(name)),
        None => environment.get(usual),
    };
    value.inspect(|value| context.secrets().learn(&format!("{usual} secret"), value)).map(str::to_owned)
}
