//! The names of the files in which a project instructs agents.

pub const IN_ANY_FOLDER: [&str; 5] = ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".ragent.md", "INSTRUCTIONS.md"];
pub const AT_THE_TOP: [&str; 3] = [".claude/CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules"];
