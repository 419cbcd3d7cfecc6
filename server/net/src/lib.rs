//! What every feature that uses the network shares. This crate knows of no particular service.

mod addresses;
mod browser;
mod client;
mod proxy;

pub use addresses::is_public;
pub use browser::{RedirectListener, open_browser};
pub use client::{TlsError, cause, client_builder, client_for, is_local};
pub use proxy::{Proxied, connect_by_proxy, is_proxy_host, proxy_exceptions, proxy_for};
