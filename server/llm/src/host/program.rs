//! Runs a cloud's own tool, for the credentials that only it can get.

use std::time::Duration;

use pairls_os::process::{Child, Exit, Program, find_sh};
use tokio_util::sync::CancellationToken;

use crate::Provider;

const TIMEOUT: Duration = Duration::from_secs(60);

/// What a shell command prints, or else its complaint. `argument` is its `$1`.
pub(super) async fn output_of(provider: &Provider, command: &str, argument: &str) -> Result<String, String> {
    let shell = find_sh().map_err(|error| error.to_string())?.into();
    let program = Program {
        command_line: [shell].into_iter().chain(["-c", command, "sh", argument].map(Into::into)).collect(),
        directory: "/".into(),
        environment: provider.machine.environment.exactly().collect(),
    };
    let mut child = Child::spawn(program).map_err(|error| error.to_string())?;
    let (mut printed, mut complaint) = (Vec::new(), Vec::new());
    let print = |bytes: &[u8]| printed.extend_from_slice(bytes);
    let exit = child.finish(print, &mut complaint, tokio::time::sleep(TIMEOUT), &CancellationToken::new()).await;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if matches!(exit, Ok(Exit::Code(0))) {
        Ok(text(&printed))
    } else {
        Err(format!("its program failed. {}", text(&complaint)))
    }
}
