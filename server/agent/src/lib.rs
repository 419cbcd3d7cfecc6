//! The engine: sessions and their logs, the turn, permissions, and the seam that features plug into.
//!
//! It knows no feature or adapter by name, and cannot tell LSP from a terminal. Each folder uses only those that are
//! listed before it: `log`, `permission`, `session`, `engine`, `tool`, `subagents`, `turn`, `requests`.

mod engine;
mod log;
mod permission;
mod requests;
mod session;
pub mod stopwatch;
mod subagents;
mod tool;
mod turn;

use async_recursion::async_recursion as boxed;
pub use engine::{
    AnyCommand, AnyTool, Attachment, Call, Command, CommandSource, Consent, Context, Engine, Feature, Interceptor,
    MergedAt, Models, Observer, Offered, Options, Output, Prepared, Project, PromptSize, Rivals, SideAnswer,
    ToolSource, ToolVisibility, Topic, Usage, UserContext, describe, next_word,
};
pub use log::{Autopilot, Choice, Effort, Harmless, PastTurn, Role, Secrets, Subagent, Subscription, Verdict};
pub use permission::{
    Action, Agent, Approved, Basis, DefaultMode, Dirs, Doubt, Effect, Layer, Memories, Policy, REGISTRIES, Rule, Rules,
    Ruling, ShellCommand, UsesSandbox, Yolo, is_registry,
};
pub use requests::Client;
pub use session::{Follower, Session};
pub use subagents::{Assignment, Copies, Merge, Report, Subagents};
pub use tool::{
    About, Committed, Decided, Decisions, Effects, Following, Nothing, Runner, Tool, core_tools, page, save_edits,
    save_under,
};
pub use turn::Progress;

#[cfg(test)]
mod tests {
    #[test]
    fn no_folder_imports_from_a_later_one() {
        let order = ["log", "permission", "session", "engine", "tool", "subagents", "turn", "requests"];
        let imports = regex::Regex::new(r"use crate::[^;]*;").unwrap();
        for (index, folder) in order.iter().enumerate() {
            let later: Vec<_> = order[index + 1..].iter().map(|name| format!("{name}::")).collect();
            let patterns = [format!("src/{folder}.rs"), format!("src/{folder}/**/*.rs")];
            for file in patterns.iter().flat_map(|pattern| glob::glob(pattern).unwrap().flatten()) {
                for import in imports.find_iter(&std::fs::read_to_string(&file).unwrap()).map(|found| found.as_str()) {
                    assert!(!later.iter().any(|name| import.contains(name)), "{}: {import}", file.display());
                }
            }
        }
    }
}
