//! Features that reach other programs and services. Each heavy client library is used here and nowhere else.

mod browser;
pub mod documents;
mod forges;
mod mcp;
mod messages;
mod paging;
mod telemetry;
pub mod update;
pub mod web;

pub fn features() -> Vec<pairls_agent::Feature> {
    let single = [
        mcp::feature(),
        browser::feature(),
        documents::feature(),
        messages::feature(),
        telemetry::feature(),
        update::feature(),
    ];
    single.into_iter().chain(forges::features()).chain(web::features()).collect()
}
