//! What a call may do, and whether the rules let it.

mod rules;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::Gitignore;
use pairls_config::Config;
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use rules::Rule;
pub(crate) use rules::{Action, Kind, Rules, Yolo};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Paths are resolved ones.
    Read(PathBuf),
    Write(PathBuf),
    Run(ShellCommand),
    /// A host name.
    Connect(String),
    /// Changes only pairls's own state, or acts through other tools. It never asks, and never runs twice.
    Internal,
}

/// One simple command of a command line.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ShellCommand {
    /// Its words, unquoted and joined by spaces.
    pub text: String,
    /// What it also amounts to, such as `rm x` for `sudo /bin/rm x`. These can get it denied, but never allowed.
    pub disguised: Vec<String>,
    /// Whether it is known to change no file, so that no checkpoint need wait for it.
    pub only_reads: bool,
}

impl Effect {
    /// Reading `path`, by the name given and by the name of the file that it leads to.
    pub fn reading(workspace: &Workspace, path: impl AsRef<Path>) -> Vec<Self> {
        let mut names = vec![workspace.resolve_entry(&path), workspace.resolve(&path)];
        names.dedup();
        names.into_iter().map(Self::Read).collect()
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        match self {
            Self::Read(_) => Some(Kind::Read),
            Self::Write(_) => Some(Kind::Edit),
            Self::Run(_) => Some(Kind::Bash),
            Self::Connect(_) => Some(Kind::Web),
            Self::Internal => None,
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        if let Self::Read(path) | Self::Write(path) = self { Some(path) } else { None }
    }

    pub(crate) fn describe(&self, workspace: &Workspace) -> String {
        match self {
            Self::Read(path) => format!("read {}", workspace.show(path)),
            Self::Write(path) => format!("change {}", workspace.show(path)),
            Self::Run(command) => format!("run `{}`", command.text),
            Self::Connect(host) => format!("connect to {host}"),
            Self::Internal => "act within pairls".to_owned(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Verdict {
    Allow,
    Ask,
    /// With the reason.
    Deny(String),
}

/// What the user has allowed for the rest of a chat.
#[derive(Default)]
pub(crate) struct Granted(pub(crate) Mutex<HashSet<Effect>>);

pub(crate) struct Policy {
    rules: Vec<Rule>,
    says_yes: bool,
    granted: Arc<Granted>,
    workspace: Arc<Workspace>,
    /// Each root's `.aiignore`.
    unread: Vec<Gitignore>,
}

impl Policy {
    pub(crate) fn new(config: &Config, says_yes: bool, granted: Arc<Granted>, workspace: Arc<Workspace>) -> Self {
        let unread = workspace.roots().iter().map(|root| Gitignore::new(root.join(".aiignore")).0).collect();
        Self {
            unread,
            rules: config.get::<Rules>().0,
            says_yes: says_yes || config.get::<Yolo>().0,
            granted,
            workspace,
        }
    }

    pub(crate) fn judge(&self, effect: &Effect) -> Verdict {
        let rule = self.rules.iter().rfind(|rule| rule.matches(effect, &self.workspace));
        if let Some(reason) = self.guard(effect, rule) {
            return Verdict::Deny(reason.to_owned());
        }
        match rule.map_or_else(|| self.default_action(effect), |rule| rule.action) {
            Action::Deny => {
                Verdict::Deny(rule.map(|rule| format!("the user's rule `{rule}` forbids it")).unwrap_or_default())
            }
            Action::Ask if !self.says_yes && !self.granted.0.lock().contains(effect) => Verdict::Ask,
            Action::Ask | Action::Allow => Verdict::Allow,
        }
    }

    fn default_action(&self, effect: &Effect) -> Action {
        match effect {
            Effect::Read(path) if self.workspace.relative(path).is_some() => Action::Allow,
            Effect::Internal => Action::Allow,
            Effect::Read(_) | Effect::Write(_) | Effect::Run(_) | Effect::Connect(_) => Action::Ask,
        }
    }

    fn is_listed(&self, path: &Path) -> bool {
        let mut lists = self.unread.iter().filter(|list| !list.is_empty() && path.starts_with(list.path()));
        lists.any(|list| list.matched_path_or_any_parents(path, path.is_dir()).is_ignore())
    }

    /// The refusals that hold under `--yes` and under a rule for everything.
    fn guard(&self, effect: &Effect, rule: Option<&Rule>) -> Option<&'static str> {
        match effect {
            Effect::Read(path)
                if (is_secret(path) || self.is_listed(path)) && rule.is_none_or(Rule::is_for_everything) =>
            {
                Some("it may hold secrets, and no rule names it")
            }
            Effect::Write(path) => match self.workspace.relative(path) {
                None => Some("it is outside the project"),
                Some(inside) if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) => {
                    Some("it is git's own data")
                }
                Some(_) => self.workspace.is_private(path).then_some("it is pairls's own data"),
            },
            _ => None,
        }
    }
}

fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_template = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    (name == ".env" || name.starts_with(".env.")) && !is_template && !path.is_dir()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Rules are written `action permission pattern`, separated by commas.
    fn judge(rules: &str, says_yes: bool, effect: &Effect) -> &'static str {
        let rule = |text: &str| {
            let [action, permission, pattern] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
            serde_json::from_value(json!({ "action": action, "permission": permission, "pattern": pattern })).unwrap()
        };
        let rules = rules.split_terminator(", ").map(rule).collect();
        let workspace = Arc::new(Workspace::on_disk(Path::new("/project"), &[]));
        match (Policy { rules, says_yes, granted: Arc::default(), workspace, unread: Vec::new() }).judge(effect) {
            Verdict::Allow => "allow",
            Verdict::Ask => "ask",
            Verdict::Deny(_) => "deny",
        }
    }

    #[track_caller]
    fn check(rules: &str, effect: Effect, expected: &str) {
        assert_eq!(judge(rules, false, &effect), expected);
        assert_eq!(judge(rules, true, &effect), if expected == "deny" { "deny" } else { "allow" }, "under --yes");
    }

    fn read(path: &str) -> Effect {
        Effect::Read(Path::new("/project").join(path))
    }

    fn write(path: &str) -> Effect {
        Effect::Write(Path::new("/project").join(path))
    }

    fn run(text: &str, disguised: &[&str]) -> Effect {
        Effect::Run(ShellCommand {
            text: text.into(),
            disguised: disguised.iter().map(|&text| text.into()).collect(),
            only_reads: false,
        })
    }

    #[test]
    fn by_default_only_reading_the_project_is_free() {
        check("", read("src/a.rs"), "allow");
        check("", read("/elsewhere/a.rs"), "ask");
        check("", write("src/a.rs"), "ask");
        check("", run("make", &[]), "ask");
        check("", Effect::Connect("example.test".into()), "ask");
    }

    #[test]
    fn the_last_matching_rule_wins() {
        check("deny file:write **, allow edit src/**", write("src/deep/a.rs"), "allow");
        check("deny file:write **, allow edit src/**", write("b.rs"), "deny");
        check("allow edit src/**, deny * *", write("src/a.rs"), "deny");
    }

    #[test]
    fn path_patterns_read_like_gitignore() {
        check("deny read *.pem", read("deep/key.pem"), "deny");
        check("deny read private/", read("private/deep/a"), "deny");
        check("deny read ./src/*.rs", read("src/a.rs"), "deny");
        check("allow edit src/*.rs", write("src/deep/a.rs"), "ask");
        check("allow read *.md", read("/elsewhere/a.md"), "ask");
        check("allow read /elsewhere/**", read("/elsewhere/a.md"), "allow");
    }

    #[test]
    fn a_disguise_can_get_a_command_denied_but_not_allowed() {
        check("allow bash git status *", run("git status", &[]), "allow");
        check("allow bash git status *", run("git statusx", &[]), "ask");
        check("deny bash rm *", run("/bin/rm x", &["rm x"]), "deny");
        check("allow bash rm *", run("sudo rm x", &["rm x"]), "ask");
    }

    #[test]
    fn guards_outlast_a_rule_for_everything() {
        for effect in [write("/project-old/a"), write(".git/hooks/pre-commit"), read("app/.env.local")] {
            check("allow * *", effect, "deny");
        }
        check("", read(".env.example"), "allow");
        check("allow read .env", read(".env"), "allow");
    }
}
