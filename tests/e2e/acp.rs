//! `pairls acp`, with the protocol's own Python SDK as the editor. `tests/run` fetches it, or says that it cannot.

use crate::support::*;

stories!("acp", "acp/play.py", [python().as_str()], [conflicts, proposed, review, stored]);

#[test]
fn a_line_that_is_too_long_or_not_utf_8_costs_only_itself() {
    use std::io::{BufRead, BufReader, Write};

    let home = Home::new([]);
    let mut agent = home.start(&["acp"]);
    let initialize = json!({ "jsonrpc": "2.0", "id": 7, "method": "initialize", "params": { "protocolVersion": 1 } });
    let lines = [b"\xff".to_vec(), vec![b'x'; 65 << 20], initialize.to_string().into_bytes(), Vec::new()];
    agent.0.stdin.as_mut().unwrap().write_all(&lines.join(&b'\n')).unwrap();
    let answers: Vec<_> = BufReader::new(agent.0.stdout.take().unwrap()).lines().take(3).map(Result::unwrap).collect();
    assert_each_has(&answers, &["must be UTF-8", "at most 64 MiB", "agentCapabilities"]);
}
