//! Features that reach other programs and services. Each heavy client library is used here and nowhere else.

mod mcp;

pub fn features() -> Vec<pairls_agent::Feature> {
    vec![mcp::feature()]
}
