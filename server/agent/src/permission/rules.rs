//! The user's rules, as they stand in the settings.

use std::{fmt, path::Path};

use globset::{GlobBuilder, GlobMatcher};
use pairls_config::{Setting, Untrusted};
use pairls_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::Effect;

/// What tools may do. The last matching rule decides; without one, reading the project is allowed and the rest asks.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Rules(pub(super) Vec<Rule>);

impl Setting for Rules {
    const KEY: &str = "permissions";
    // Even `ask` would loosen an earlier `deny`.
    const UNTRUSTED: Untrusted = Untrusted::Only(|rules| {
        if let Some(rules) = rules.as_array_mut() {
            rules.retain(|rule| rule["action"] != "allow" && rule["action"] != "ask");
        }
    });
}

/// Answers every `ask` with yes, as `--yes` does. `deny` rules and path guards still hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Yolo(pub(super) bool);

impl Setting for Yolo {
    const KEY: &str = "yolo";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a rule: an object with `permission`, `pattern` and `action`")]
pub(super) struct Rule {
    permission: Kind,
    /// A glob for a path, or a wildcard for one simple command or a host. `*` alone matches everything.
    #[schemars(with = "String")]
    pattern: Pattern,
    pub(super) action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Read,
    Edit,
    Bash,
    Web,
    Todo,
    PlanEnter,
    #[serde(rename = "file:read")]
    FileRead,
    #[serde(rename = "file:write")]
    FileWrite,
    #[serde(rename = "*")]
    Any,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Read | Self::FileRead => "read",
            Self::Edit | Self::FileWrite => "edit",
            Self::Bash => "bash",
            Self::Web => "web",
            Self::Todo => "todo",
            Self::PlanEnter => "plan_enter",
            Self::Any => "*",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Allow,
    Ask,
    Deny,
}

impl Rule {
    pub(super) fn is_for_everything(&self) -> bool {
        matches!(self.pattern.text.as_str(), "*" | "**")
    }

    pub(super) fn matches(&self, effect: &Effect, workspace: &Workspace) -> bool {
        if !effect.kind().is_some_and(|kind| self.permission == Kind::Any || self.permission.name() == kind.name()) {
            return false;
        }
        self.is_for_everything()
            || match effect {
                Effect::Read(path) | Effect::Write(path) => self.matches_path(path, workspace),
                Effect::Run(command) => {
                    let disguised = command.disguised.iter().filter(|_| self.action != Action::Allow);
                    disguised.chain([&command.text]).any(|text| self.pattern.matches_text(text))
                }
                Effect::Connect(host) => self.pattern.matches_text(host),
                Effect::Internal => false,
            }
    }

    fn matches_path(&self, path: &Path, workspace: &Workspace) -> bool {
        let Some(glob) = &self.pattern.glob else { return Path::new(&self.pattern.text) == path };
        // A relative pattern allows nothing outside the project, but forbids there too.
        let is_absolute = glob.glob().glob().starts_with('/');
        let subject = workspace
            .relative(path)
            .filter(|_| !is_absolute)
            .or((is_absolute || self.action != Action::Allow).then_some(path));
        subject.is_some_and(|path| path.ancestors().any(|path| glob.is_match(path)))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} {} {}",
            format!("{:?}", self.action).to_lowercase(),
            self.permission.name(),
            self.pattern.text
        )
    }
}

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
struct Pattern {
    text: String,
    /// `None` if the text is no glob, as a command's pattern need not be. It then stands for itself.
    glob: Option<GlobMatcher>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let trimmed = text.trim_end_matches('/');
        let home = std::env::home_dir().unwrap_or_default();
        let anchored = match (trimmed.strip_prefix("~/"), trimmed.strip_prefix("./")) {
            (Some(rest), _) => format!("{}/{rest}", globset::escape(&home.to_string_lossy())),
            (_, Some(rest)) => rest.to_owned(),
            _ if trimmed.contains('/') => trimmed.to_owned(),
            _ => format!("**/{trimmed}"),
        };
        let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build().ok();
        let glob = build(&anchored).or_else(|| build(&globset::escape(&anchored)));
        Self { glob: glob.map(|glob| glob.compile_matcher()), text }
    }
}

impl Pattern {
    /// `git status *` also covers `git status` alone.
    fn matches_text(&self, text: &str) -> bool {
        [&self.text[..]]
            .into_iter()
            .chain(self.text.strip_suffix(" *"))
            .any(|pattern| WildMatch::new(pattern).matches(text))
    }
}
