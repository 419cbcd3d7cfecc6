//! Claude Code's rules. There a denial always wins, so what they allow becomes an approval, which overrules none.

use std::path::Path;

use pairls_config::{Imported, Scope, without_blanks};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::custom_agents::our_names;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Permissions {
    allow: Option<Vec<String>>,
    ask: Option<Vec<String>>,
    deny: Option<Vec<String>>,
    default_mode: Option<String>,
    additional_directories: Vec<String>,
}

impl Permissions {
    pub(super) fn translated(self, file: &Path, scope: Scope) -> Imported {
        // A path with one leading slash starts at the project, or for the user's file, beside that.
        let base = file.parent().filter(|_| scope == Scope::User).map_or(".".into(), Path::to_string_lossy);
        let (mut approved, mut rules, mut hidden, mut unused) = (Vec::new(), Vec::new(), Map::new(), Vec::new());
        for (action, list) in [("allow", &self.allow), ("ask", &self.ask), ("deny", &self.deny)] {
            for written in list.iter().flatten() {
                match self::rules(written, &base, action) {
                    Some(ours) if action == "allow" => approved.extend(ours),
                    Some(ours) => rules.extend(ours),
                    // Where ours cannot say the same, the whole tool is withheld.
                    None if action == "deny" => {
                        hidden.extend(our_names(vec![written.clone()]).into_iter().map(|name| (name, false.into())));
                        unused.extend(
                            written.contains('(').then(|| format!("`deny: {written}`, whose whole tool is hidden")),
                        );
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
pub(super) fn rules(written: &str, base: &str, action: &str) -> Option<Vec<Value>> {
    let written = written.trim();
    let (tool, subject) = written.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((written, "*"));
    let rule =
        |permission: &str, pattern: &String| json!({ "permission": permission, "pattern": pattern, "action": action });
    let (permission, pattern) = match tool.trim().to_lowercase().as_str() {
        "*" if action != "allow" => ("*", "*".to_owned()),
        "bash" => return Some(commands(subject, action).iter().map(|pattern| rule("bash", pattern)).collect()),
        "read" => ("read", path(subject, base)),
        "grep" | "glob" | "ls" if subject != "*" => ("read", path(subject, base)),
        "edit" | "write" | "multiedit" => ("edit", path(subject, base)),
        "notebookedit" => ("edit", if subject == "*" { "*.ipynb".to_owned() } else { path(subject, base) }),
        "webfetch" if subject != "*" || action != "deny" => ("web", subject.trim_start_matches("domain:").to_owned()),
        "skill" => (
            "skill",
            subject.trim_end_matches([':', '*', ' ']).to_owned() + if subject.ends_with('*') { "*" } else { "" },
        ),
        _ => {
            let name = without_plugins(tool);
            let name = name.strip_prefix("mcp__")?;
            let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
            // There, `_` also stands for any sign that a tool's name cannot have.
            ("mcp", format!("{server}/{tool}").replace('_', if action == "allow" { "_" } else { "?" }))
        }
    };
    Some(vec![rule(permission, &pattern)])
}

/// `START:*` is a plain prefix. It is not stretched over a program's name, nor over a word that it allows.
fn commands(subject: &str, action: &str) -> Vec<String> {
    let Some(start) = subject.strip_suffix(":*") else { return vec![subject.to_owned()] };
    match (start.ends_with(char::is_alphanumeric), start.contains(' '), action) {
        (true, false, _) => vec![format!("{start} *")],
        (true, true, "allow") => vec![format!("{start} *"), format!("{start}:*")],
        _ => vec![format!("{start}*")],
    }
}

/// Claude Code puts a plugin's name before those of its MCP servers, and we do not.
pub(super) fn without_plugins(names: &str) -> String {
    let mut parts = names.split("mcp__plugin_");
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.split_once('_').map_or(part, |(_, rest)| rest))).collect::<Vec<_>>().join("mcp__")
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
        let ours = pairls_agent::Rule::deserialize(&rules(written, ".", "deny").unwrap()[0]).unwrap();
        assert_eq!(ours.to_string(), format!("deny {expected}"));
    }

    #[test]
    fn each_form_keeps_its_reach() {
        check("Bash", "bash *");
        check("Bash (su:*)", "bash su *");
        check("Bash(npm run db:*)", "bash npm run db*");
        check("Bash(echo $(date))", "bash echo $(date)");
        check("Read(//etc/hosts)", "read /etc/hosts");
        check("Write(/docs/**)", "edit ./docs/**");
        check("Read(~/.aws/**)", "read ~/.aws/**");
        check("WebFetch(domain:*.example.test)", "web *.example.test");
        check("mcp__db", "mcp db/*");
        check("mcp__db__drop_table", "mcp db/drop?table");
        check("mcp__plugin_tidy_db__rows", "mcp db/rows");
    }
}
