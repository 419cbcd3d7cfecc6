//! The user's rules, as they stand in the settings.

use pairls_os::paths::{IGNORES_CASE, as_meant, slashed};
use pairls_workspace::resolve;
use std::{fmt, path::Path};

use globset::{GlobBuilder, GlobMatcher};

use pairls_text::composed;
use pairls_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::{Effect, REGISTRIES, is_registry};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a rule: an object with `permission`, `pattern` and `action`")]
pub struct Rule {
    permission: Kind,
    /// A glob for a path, or a wildcard for one simple command, a host, a skill or an MCP `server/tool`. `*` alone matches everything.
    #[schemars(with = "String")]
    pattern: Pattern,
    pub(super) action: Action,
    /// Whether the pattern is one command just as it is written, with its quotes and with no wildcard.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    exact: bool,
    /// Patterns of what the rule does not apply to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    except: Vec<Pattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Read,
    Edit,
    Outside,
    Bash,
    Unsandboxed,
    Secret,
    Web,
    PrivateNetwork,
    Send,
    Mcp,
    Memory,
    Skill,
    Cron,
    Todo,
    PlanEnter,
    #[serde(rename = "file:read")]
    FileRead,
    #[serde(rename = "file:write")]
    FileWrite,
    #[serde(rename = "storage:write")]
    StorageWrite,
    #[serde(rename = "network:send")]
    NetworkSend,
    #[serde(rename = "skill:manage")]
    SkillManage,
    #[serde(rename = "*")]
    Any,
}

impl Kind {
    /// Whether neither a rule for every permission nor `--yes` allows it.
    pub(super) fn needs_naming(self) -> bool {
        matches!(self, Self::Unsandboxed | Self::Secret | Self::PrivateNetwork)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Read | Self::FileRead => "read",
            Self::Edit | Self::FileWrite => "edit",
            Self::Outside => "outside",
            Self::Bash => "bash",
            Self::Unsandboxed => "unsandboxed",
            Self::Secret => "secret",
            Self::Web => "web",
            Self::PrivateNetwork => "private_network",
            Self::Send | Self::NetworkSend => "send",
            Self::Mcp => "mcp",
            Self::Memory | Self::StorageWrite => "memory",
            Self::Skill | Self::SkillManage => "skill",
            Self::Cron => "cron",
            Self::Todo => "todo",
            Self::PlanEnter => "plan_enter",
            Self::Any => "*",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl Rule {
    /// The rules that would allow an effect, the broadest first.
    pub(super) fn covering(effect: &Effect) -> Vec<Self> {
        let Some(permission) = effect.kind() else { return Vec::new() };
        let rule = |text: String, exact| Self {
            permission,
            pattern: text.into(),
            action: Action::Allow,
            exact,
            except: Vec::new(),
        };
        let exactly = |text: &String| rule(text.clone(), true);
        match effect {
            Effect::Read(path) | Effect::Write(path) | Effect::Protected(path) | Effect::SecretFile(path) => {
                vec![rule(globset::escape(&slashed(path)), false)]
            }
            Effect::Run(command) => {
                let family = command.family.iter().map(|family| rule(format!("{family} *"), false));
                family.chain([exactly(&command.source)]).collect()
            }
            Effect::Unsandboxed(text)
            | Effect::SecretVariable(text)
            | Effect::Connect(text)
            | Effect::Private(text)
            | Effect::Send(text)
            | Effect::Mcp { tool: text, .. }
            | Effect::Skill(text)
            | Effect::Schedule(text) => vec![exactly(text)],
            Effect::Remember(scope) => vec![rule(scope.name().to_owned(), true)],
            Effect::Internal | Effect::Resumable => Vec::new(),
        }
    }

    /// The same rule for whatever matches `pattern`, as the user has typed it.
    pub(crate) fn with_pattern(&self, pattern: &str) -> Self {
        Self { pattern: pattern.to_owned().into(), exact: self.exact && pattern == self.pattern.text, ..self.clone() }
    }

    /// Its own, and then those that keep fewer of a command's words or of a path's folders.
    pub(crate) fn wider_patterns(&self) -> Vec<String> {
        const SUGGESTED: usize = 3;
        let (own, is_command) = (self.pattern(), matches!(self.permission, Kind::Bash | Kind::Unsandboxed));
        let wider: Vec<_> = match is_command {
            true => own.match_indices(' ').take(SUGGESTED).map(|(at, _)| format!("{} *", &own[..at])).collect(),
            false => own
                .rmatch_indices('/')
                .take(SUGGESTED)
                .filter(|(at, _)| *at > 0)
                .map(|(at, _)| format!("{}/**", &own[..at]))
                .collect(),
        };
        [own.to_owned()].into_iter().chain(wider.into_iter().filter(|pattern| pattern != own)).collect()
    }

    pub(crate) fn pattern(&self) -> &str {
        &self.pattern.text
    }

    pub(super) fn denies(&self, kind: Kind) -> bool {
        self.action == Action::Deny && [kind.name(), Kind::Any.name()].contains(&self.permission.name())
    }

    pub(crate) fn asks_about_edits(&self) -> bool {
        self.action == Action::Ask && [Kind::Edit.name(), Kind::Any.name()].contains(&self.permission.name())
    }

    pub(super) fn is_for_everything(&self) -> bool {
        !self.exact && matches!(self.pattern.text.as_str(), "*" | "**")
    }

    pub(crate) fn names_program(&self, program: &str) -> bool {
        self.pattern.text.split([' ', '/', '*']).any(|word| word == program)
    }

    pub(super) fn is_exact(&self) -> bool {
        self.exact || !self.pattern.text.contains(['*', '?'])
    }

    pub fn matches(&self, effect: &Effect, workspace: &Workspace) -> bool {
        let is_any = |kind: Kind| self.permission == Kind::Any && (!kind.needs_naming() || self.action == Action::Deny);
        let is_of_kind = match self.permission {
            Kind::Outside => effect.path().is_some_and(|path| workspace.relative(path).is_none()),
            own => effect.kind().is_some_and(|kind| is_any(kind) || own.name() == kind.name()),
        };
        // An exception is read as narrowly as an allowance.
        let is_excepted = |pattern: &Pattern| {
            Self { pattern: pattern.clone(), action: Action::Allow, exact: false, except: Vec::new(), ..*self }
                .matches_subject(effect, workspace)
        };
        is_of_kind && self.matches_subject(effect, workspace) && !self.except.iter().any(is_excepted)
    }

    fn matches_subject(&self, effect: &Effect, workspace: &Workspace) -> bool {
        self.is_for_everything()
            || match effect {
                Effect::Read(path) | Effect::Write(path) | Effect::Protected(path) | Effect::SecretFile(path) => {
                    self.matches_path(path, workspace)
                }
                Effect::Connect(host) if self.pattern.text == REGISTRIES && is_registry(host) => true,
                // People write a host as an address.
                Effect::Connect(host) if self.pattern.text.contains("://") => {
                    let written = self.pattern.text.split("://").nth(1).and_then(|rest| rest.split(['/', ':']).next());
                    written.is_some_and(|written| WildMatch::new_case_insensitive(written).matches(host))
                }
                Effect::Run(command) if self.exact => self.pattern.text == command.source,
                Effect::Run(command) => {
                    let disguised = command.disguised.iter().filter(|_| self.action != Action::Allow);
                    disguised.chain([&command.text]).any(|text| self.matches_text(text))
                }
                Effect::Unsandboxed(text)
                | Effect::SecretVariable(text)
                | Effect::Connect(text)
                | Effect::Private(text)
                | Effect::Send(text)
                | Effect::Mcp { tool: text, .. }
                | Effect::Skill(text)
                | Effect::Schedule(text) => self.matches_text(text),
                Effect::Remember(scope) => self.matches_text(scope.name()),
                Effect::Internal | Effect::Resumable => false,
            }
    }

    /// `git status *` also covers `git status` alone.
    fn matches_text(&self, text: &str) -> bool {
        let pattern = self.pattern.text.as_str();
        if self.is_exact() {
            return pattern == text;
        }
        [pattern].into_iter().chain(pattern.strip_suffix(" *")).any(|pattern| WildMatch::new(pattern).matches(text))
    }

    fn matches_path(&self, path: &Path, workspace: &Workspace) -> bool {
        let Some(glob) = &self.pattern.glob else { return Path::new(&self.pattern.text) == path };
        let covers =
            |path: &Path| Path::new(&*composed(&path.to_string_lossy())).ancestors().any(|path| glob.is_match(path));
        let steps_up = self.pattern.text.split('/').take_while(|part| *part == "..").count();
        if let Some(base) = workspace.root().ancestors().nth(steps_up).filter(|_| steps_up > 0) {
            let from_root = path.strip_prefix(base).map(|rest| Path::new(&"../".repeat(steps_up)).join(rest));
            return from_root.is_ok_and(|path| covers(&path));
        }
        // A relative pattern allows nothing outside the project, but forbids there too.
        let is_absolute = Path::new(glob.glob().glob()).has_root();
        let subject = workspace
            .relative(path)
            .filter(|_| !is_absolute)
            .or((is_absolute || self.action != Action::Allow).then_some(path));
        subject.is_some_and(covers)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let exactly = if self.exact { " (exactly)" } else { "" };
        write!(formatter, "{} {} {}{exactly}", self.action.name(), self.permission.name(), self.pattern.text)?;
        self.except.iter().try_for_each(|pattern| write!(formatter, " except {}", pattern.text))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
struct Pattern {
    text: String,
    /// `None` if the text is no glob, as a command's pattern need not be. It then stands for itself.
    glob: Option<GlobMatcher>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let slashed_text = slashed(text.as_ref());
        let trimmed = slashed_text.trim_end_matches('/');
        let anchored = match (
            ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| trimmed.strip_prefix(home)),
            trimmed.strip_prefix("./"),
        ) {
            (Some(rest), _) => format!("{}/{rest}", escaped(&std::env::home_dir().unwrap_or_default())),
            (_, Some(rest)) => rest.to_owned(),
            _ if trimmed.starts_with('/') => from_real_top(trimmed),
            _ if trimmed.contains('/') => trimmed.to_owned(),
            _ => format!("**/{trimmed}"),
        };
        let build = |glob: &str| {
            GlobBuilder::new(&composed(glob)).literal_separator(true).case_insensitive(IGNORES_CASE).build().ok()
        };
        let glob = build(&anchored).or_else(|| build(&globset::escape(&anchored)));
        Self { glob: glob.map(|glob| glob.compile_matcher()), text }
    }
}

/// A glob for just this folder. Paths are judged with their links resolved, so it is too.
fn escaped(folder: &Path) -> String {
    globset::escape(slashed(&resolve(folder)).trim_end_matches('/'))
}

/// On macOS, `/tmp`, `/etc` and `/var` are links. Deeper ones are not followed, since a command could make them.
fn from_real_top(glob: &str) -> String {
    let (top, rest) = glob.split_at(glob[1..].find('/').map_or(glob.len(), |slash| slash + 1));
    let is_name = top.len() > 1 && globset::escape(top) == top;
    if is_name { escaped(&as_meant(top.as_ref(), &[])) + rest } else { glob.to_owned() }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
