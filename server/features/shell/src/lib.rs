//! Commands: judging them, running them, and the user's hooks.

mod bash;
mod command_line;
mod get_env;
mod hooks;
mod open;
mod sandbox;

use async_recursion::async_recursion as boxed;
pub use bash::{ASKPASS, ShellState, ask_password, run_confined};
pub use hooks::feature as hooks;
use pairls_agent::Feature;
pub use sandbox::{ask_git, glance_at_git, mask_secret_files, start_builder};

pub fn features() -> Vec<Feature> {
    vec![bash::feature(), Feature::default().tool(get_env::GetEnv).tool(open::Open)]
}
