//! Claude Code's rules. There a denial always wins, so what they allow becomes an approval, which overrules none.

use std::path::Path;

use pairls_config::{Imported, Scope, without_blanks};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::custom_agents::our_names;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Permissions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
    default_mode: Option<String>,
    additional_directories: Vec<String>,
}

impl Permissions {
    pub(super) fn translated(self, file: &Path, scope: Scope) -> Imported {
        // A path with one leading slash starts at the project, or for the user's file, beside that.
        let base = file.parent().filter(|_| scope == Scope::User).map_or(".".into(), Path::to_string_lossy);
        let (mut approved, mut rules, mut hidden, mut unused) = (Vec::new(), Vec::new(), Map::new(), Vec::new());
        for (action, list) in [("allow", &self.allow), ("ask", &self.ask), ("deny", &self.deny)] {
            for written in list {
                match rule(written, &base, action) {
                    Some(rule) if action == "allow" => approved.push(rule),
                    Some(rule) => rules.push(rule),
                    // Where ours cannot say the same, the whole tool is withheld.
                    None if action == "deny" => {
                        hidden.extend(our_names(vec![written.clone()]).into_iter().map(|name| (name, false.into())))
                    }
                    None => unused.push(format!("`{action}: {written}`")),
                }
            }
        }
        let mode = match self.default_mode.as_deref() {
            Some("acceptEdits") => Some("apply"),
            Some("plan") => Some("plan"),
            None | Some("default") => None,
            Some(other) => {
                unused.push(format!("`defaultMode: {other}`"));
                None
            }
        };
        let dirs = without_blanks(json!({ "allow_write": self.additional_directories }));
        let settings = json!({ "permissions": rules, "approved": approved, "tool_visibility": hidden, "mode": mode, "dirs": dirs });
        Imported { unused, ..Imported::new(file, without_blanks(settings)) }
    }
}

/// `None` if we have no rule of that kind.
fn rule(written: &str, base: &str, action: &str) -> Option<Value> {
    let written = written.trim();
    let (tool, subject) = written.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((written, "*"));
    let (permission, pattern) = match tool.to_lowercase().as_str() {
        "*" if action != "allow" => ("*", "*".to_owned()),
        "bash" => ("bash", subject.strip_suffix(":*").map_or_else(|| subject.to_owned(), |start| format!("{start} *"))),
        "read" => ("read", path(subject, base)),
        "grep" | "glob" | "ls" if subject != "*" => ("read", path(subject, base)),
        "edit" | "write" | "multiedit" => ("edit", path(subject, base)),
        "notebookedit" => ("edit", if subject == "*" { "*.ipynb".to_owned() } else { path(subject, base) }),
        "webfetch" if subject != "*" || action == "allow" => ("web", subject.trim_start_matches("domain:").to_owned()),
        "skill" => (
            "skill",
            subject.trim_end_matches([':', '*', ' ']).to_owned() + if subject.ends_with('*') { "*" } else { "" },
        ),
        _ => {
            let name = tool.strip_prefix("mcp__")?;
            let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
            ("mcp", format!("{server}/{tool}"))
        }
    };
    Some(json!({ "permission": permission, "pattern": pattern, "action": action }))
}

fn path(pattern: &str, base: &str) -> String {
    match pattern.strip_prefix('/') {
        Some(absolute) if absolute.starts_with('/') => absolute.to_owned(),
        Some(rest) => format!("{base}/{rest}"),
        None => pattern.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(written: &str, expected: &str) {
        let ours = pairls_agent::Rule::deserialize(rule(written, ".", "deny").unwrap()).unwrap();
        assert_eq!(ours.to_string(), format!("deny {expected}"));
    }

    #[test]
    fn each_form_keeps_its_reach() {
        check("Bash", "bash *");
        check("Bash(git push:*)", "bash git push *");
        check("Bash(echo $(date))", "bash echo $(date)");
        check("Read(//etc/hosts)", "read /etc/hosts");
        check("Write(/docs/**)", "edit ./docs/**");
        check("Read(~/.aws/**)", "read ~/.aws/**");
        check("WebFetch(domain:*.example.test)", "web *.example.test");
        check("mcp__db", "mcp db/*");
        check("mcp__db__drop_table", "mcp db/drop_table");
    }
}
