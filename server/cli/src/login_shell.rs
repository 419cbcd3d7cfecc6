//! An editor that the desktop started lacks what the user's shell sets up, such as their path and their keys.

use std::{collections::HashMap, ffi::OsString, time::Duration};

use pairls_config::Environment;
use pairls_os::process::{Child, Program};
use tokio_util::sync::CancellationToken;

const PATIENCE: Duration = Duration::from_secs(5);
/// A profile may print anything before the variables.
const MARK: &str = "pairls-environment";
/// These describe that one shell, and not the user's set-up.
const ITS_OWN: &[&str] = &["_", "OLDPWD", "PWD", "SHLVL", "TERM"];

/// The process's own environment, with what a login shell adds to it unless a terminal shows that one has run.
///
/// A profile can take seconds, so the shell runs while pairls starts.
pub(super) fn environment() -> Environment {
    let own = Environment::of_process();
    let is_from_terminal = own.get("TERM").is_some_and(|name| name != "dumb" && name != "linux");
    let Some(shell) = own.get("SHELL").filter(|_| pairls_os::HAS_LOGIN_SHELLS && !is_from_terminal).map(str::to_owned)
    else {
        return own;
    };
    // The engine's threads may all be waiting for the result.
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else { return own };
    let (unfinished, complete) = own.to_be_completed();
    std::thread::spawn(move || {
        runtime.block_on(async {
            complete(merged(&shell, &own).await);
            // What the profile has started lives as long as this runtime.
            std::future::pending::<()>().await
        })
    });
    unfinished
}

async fn merged(shell: &str, own: &Environment) -> Environment {
    let mut merged: HashMap<_, _> = own.exactly().collect();
    for (name, value) in variables_of(shell, own).await.unwrap_or_default() {
        // What the editor has set is more particular than a profile.
        if name == "PATH" {
            let theirs: Vec<_> = std::env::split_paths(&value).collect();
            let own =
                std::env::split_paths(own.get("PATH").unwrap_or_default()).filter(|folder| !theirs.contains(folder));
            merged.insert(name, std::env::join_paths(own.chain(theirs.clone())).unwrap_or(value));
        } else if !ITS_OWN.iter().any(|own| name == *own) {
            merged.entry(name).or_insert(value);
        }
    }
    merged.into_iter().collect()
}

async fn variables_of(shell: &str, own: &Environment) -> Option<Vec<(OsString, OsString)>> {
    let script = format!("printf '\\0{MARK}\\0'; /usr/bin/env -0");
    let mut child = Child::spawn(Program {
        command_line: [shell, "-l", "-i", "-c", &script].map(Into::into).into(),
        directory: std::env::home_dir()?,
        environment: own.exactly().collect(),
    })
    .ok()?;
    let (mut printed, deadline) = (Vec::<u8>::new(), tokio::time::sleep(PATIENCE));
    child.finish(|bytes| printed.extend(bytes), &mut Vec::new(), deadline, &CancellationToken::new()).await.ok()?;
    // A profile may have started an agent that its variables name.
    child.detach();
    let fields = printed.split(|&byte| byte == 0).skip_while(|field| *field != MARK.as_bytes());
    Some(fields.filter_map(pairls_os::process::parse_variable).collect())
}
