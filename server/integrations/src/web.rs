//! Fetching, reading, searching and crawling the web. Every request goes through [`Fetcher`].

mod addresses;
mod crawl;
mod fetcher;
mod reading;
mod search;
mod tools;
mod youtube;

pub(crate) use addresses::{is_private, web_address};
pub use fetcher::Fetcher;
pub(crate) use fetcher::{Request, Response};
use pairls_agent::Feature;
pub use reading::Page;
pub use search::{Hit, Searched};

pub(crate) fn features() -> [Feature; 2] {
    let plain = Feature::default().group("web").setting::<search::Settings>().command(search::WebSearch);
    [tools::add_plain(plain), tools::add_thorough(Feature::default().group("masterfetch"))]
}

/// A setting's value, or that of the variable which it names as `env:NAME`, or else that of the `usual` variable.
pub(crate) fn secret(context: &pairls_agent::Context, setting: Option<&str>, usual: &str) -> Option<String> {
    let environment = &context.engine().sources().environment;
    let value = match setting.map(str::trim).filter(|value| !value.is_empty()) {
        Some(value) => value.strip_prefix("env:").map_or(Some(value), |name| environment.get(name)),
        None => environment.get(usual),
    };
    value.inspect(|value| context.secrets().learn(&format!("{usual} secret"), value)).map(str::to_owned)
}
