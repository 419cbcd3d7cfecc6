//! Judges one effect, and says why.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

use pairls_config::{Config, Environment};
use pairls_protocol::request::Mode;
use pairls_workspace::Workspace;

use super::{
    Action, Approved, DefaultMode, Doubt, Effect, Kind, Layer, Rule, Rules, UsesSandbox, Yolo, places::Places,
};
use crate::permission::{Agent, Memories};

/// The rules as they stand for one chat at one moment.
pub struct Policy {
    pub agent: Agent,
    pub says_yes: bool,
    /// `None` leaves edits to the rules.
    mode: Option<Mode>,
    rules: Vec<Rule>,
    approved: Vec<Rule>,
    places: Places,
    /// Why the sandbox is not whole, if it is not. Finding that out starts a process.
    shortfall: fn() -> Option<&'static str>,
    /// A subagent may do nothing that its parent may not.
    parent: Option<Box<Policy>>,
    /// Whether `agent` is that of a [`crate::Role`], and `parent` the chat's own.
    is_of_role: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ruling {
    pub action: Action,
    /// The rule, layer or guard that decided.
    pub reason: Cow<'static, str>,
    pub basis: Basis,
}

/// On what a thing is allowed. The later ones say less about what the user has seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// It needs no consent.
    Default,
    /// A rule in the settings.
    Written,
    /// Every `ask` is answered with yes.
    Waived,
    /// An answer of "always".
    Approved,
    /// The mode `auto`.
    Auto,
}

impl Basis {
    fn allows(self, reason: impl Into<Cow<'static, str>>) -> Ruling {
        Ruling { basis: self, ..Action::Allow.because(reason) }
    }
}

impl Action {
    fn because(self, reason: impl Into<Cow<'static, str>>) -> Ruling {
        Ruling { action: self, reason: reason.into(), basis: Basis::Default }
    }
}

/// What a chat and its subagents have chosen, as far as that bears on the rules.
pub(crate) struct ChatChoices {
    /// The chat's agent, then that of each subagent down to the one at work. `None` is the default one.
    pub(crate) agents: Vec<Option<String>>,
    /// That of the running turn's role, which comes between the chat's and the subagents'.
    pub(crate) agent_of_role: Option<String>,
    pub(crate) mode: Option<Mode>,
    pub(crate) is_planning: bool,
    pub(crate) is_on_autopilot: bool,
    pub(crate) has_own_copy: bool,
    pub(crate) is_left_alone: bool,
}

pub(crate) struct Circumstances<'a> {
    /// In a working copy, the elders' rules too are about the copy's files.
    pub(crate) workspace: &'a Arc<Workspace>,
    pub(crate) environment: &'a Environment,
    pub(crate) config: &'a Config,
    pub(crate) says_yes: bool,
    pub(crate) chat: ChatChoices,
}

impl Policy {
    pub(crate) fn new(now: &Circumstances) -> Self {
        let mut agents = now.chat.agents.iter().cloned();
        let mut policy = Self::of_agent(now, agents.next().flatten(), None);
        if let Some(agent) = now.chat.agent_of_role.clone() {
            policy = Self { is_of_role: true, ..Self::of_agent(now, Some(agent), Some(policy)) };
        }
        agents.fold(policy, |parent, agent| Self::of_agent(now, agent, Some(parent)))
    }

    fn of_agent(now: &Circumstances, agent: Option<String>, parent: Option<Self>) -> Self {
        let Circumstances { workspace, environment, config, says_yes, chat } = now;
        let agent = Agent::chosen(config, agent);
        // Nothing in a copy is the user's, and its work is reviewed as a whole.
        let usual = config.get::<DefaultMode>().0;
        let chosen =
            chat.mode.or(if chat.has_own_copy && usual != Some(Mode::Plan) { Some(Mode::Auto) } else { usual });
        let chosen = chosen.filter(|mode| *mode == Mode::Plan || !chat.is_left_alone);
        let mode = match &parent {
            _ if agent.read_only || chat.is_planning => Some(Mode::Plan),
            Some(parent) => parent.mode,
            None if !matches!(chosen, Some(Mode::Plan | Mode::Auto)) && chat.is_on_autopilot => Some(Mode::Apply),
            None => chosen,
        };
        Self {
            says_yes: (*says_yes || config.get::<Yolo>().0) && !chat.is_left_alone,
            mode,
            parent: parent.map(Box::new),
            is_of_role: false,
            rules: config.get::<Rules>().0.into_iter().chain(agent.permissions.clone()).collect(),
            approved: config.get::<Approved>().0,
            places: Places::new(Arc::clone(workspace), &config.get(), environment),
            shortfall: if config.get::<UsesSandbox>().0 {
                pairls_sandbox::shortfall
            } else {
                || Some("`sandbox` is off in the settings")
            },
            agent,
        }
    }

    pub fn without_role(&self) -> &Self {
        self.parent.as_deref().filter(|_| self.is_of_role).unwrap_or(self)
    }

    /// The mode that was chosen, or else the one that the rules amount to.
    pub fn mode(&self) -> Mode {
        let any_edit = Effect::Write(self.places.workspace.root().to_owned());
        let is_allowed = self.last_match(&any_edit).is_some_and(|rule| rule.action == Action::Allow);
        self.mode_in_force().unwrap_or(if is_allowed { Mode::Apply } else { Mode::Ask })
    }

    fn mode_in_force(&self) -> Option<Mode> {
        if self.why_not_auto().is_some() { Some(Mode::Apply) } else { self.mode }
    }

    pub fn sandbox_shortfall(&self) -> Option<&'static str> {
        (self.shortfall)()
    }

    /// Why the mode is not `auto`, if that was chosen.
    pub fn why_not_auto(&self) -> Option<&'static str> {
        self.mode.filter(|mode| *mode == Mode::Auto).and_then(|_| self.sandbox_shortfall())
    }

    /// Whether to offer `auto`.
    pub(crate) fn could_be_auto(&self) -> bool {
        !matches!(self.mode, Some(Mode::Auto | Mode::Plan)) && self.sandbox_shortfall().is_none()
    }

    /// What no command may change, and no tool without asking. They need not exist.
    pub fn protected(&self) -> &[PathBuf] {
        self.places.protected()
    }

    /// Whether the rules let commands read a secret file.
    pub fn grants(&self, secret: &Path) -> bool {
        let is_named = |effect: Effect| {
            Some(self.judge(&effect))
                .is_some_and(|ruling| ruling.action == Action::Allow && ruling.basis != Basis::Default)
        };
        is_named(Effect::SecretFile(secret.to_owned()))
            || (self.is_secret(secret) && is_named(Effect::Read(secret.to_owned())))
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        self.places.secrecy(path).is_some()
    }

    /// The patterns of the files that rules deny reading.
    pub fn denied_reads(&self) -> Vec<String> {
        let rules = self.lineage().flat_map(|policy| &policy.rules);
        rules
            .filter(|rule| rule.denies(Kind::Read) && !rule.is_for_everything())
            .map(|rule| rule.pattern().to_owned())
            .collect()
    }

    pub fn denies_reading(&self, path: &Path) -> bool {
        let denies = |rule: &Rule| rule.action == Action::Deny && !rule.is_for_everything();
        self.lineage().any(|policy| policy.last_match(&Effect::Read(path.to_owned())).is_some_and(denies))
    }

    /// The patterns of the hosts and addresses that rules deny.
    pub fn denied_hosts(&self) -> Vec<&str> {
        let rules = self.lineage().flat_map(|policy| &policy.rules);
        rules.filter(|rule| rule.denies(Kind::Web) || rule.denies(Kind::PrivateNetwork)).map(Rule::pattern).collect()
    }

    /// The folders of `dirs.allow_write`.
    pub fn extra_folders(&self) -> &[PathBuf] {
        &self.places.extra
    }

    /// Whether a resolved path is in the project or in one of those.
    pub fn is_inside(&self, path: &Path) -> bool {
        self.places.inside(path).is_some()
    }

    /// Whether a resolved path is in the project, or beside it in its repository.
    pub fn is_in_repository(&self, path: &Path) -> bool {
        self.places.is_in_repository(path)
    }

    /// Whether a path in the project is git's own data, or decides what the agent may do.
    pub fn is_guarded(&self, path: &Path) -> bool {
        self.is_inside(path) && (self.places.is_protected(path) || self.places.write_guard(path).is_some())
    }

    pub fn allows(&self, effect: &Effect) -> bool {
        self.judge(effect).action == Action::Allow
    }

    /// This session's agent, its parent's, and so on.
    pub(crate) fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.lineage().map(|policy| &policy.agent)
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |policy| policy.parent.as_deref())
    }

    pub fn judge(&self, effect: &Effect) -> Ruling {
        self.judge_in(Self::mode_in_force, effect)
    }

    pub(crate) fn allows_in_auto(&self, effect: &Effect) -> bool {
        self.judge_in(|_| Some(Mode::Auto), effect).action == Action::Allow
    }

    fn judge_in(&self, mode: fn(&Self) -> Option<Mode>, effect: &Effect) -> Ruling {
        let strictness = |ruling: &Ruling| (ruling.action == Action::Deny, ruling.action == Action::Ask, ruling.basis);
        let stricter = |own, elder| if strictness(&elder) > strictness(&own) { elder } else { own };
        let alone = |policy: &Self| policy.judge_alone(mode(policy), effect);
        self.lineage().skip(1).map(alone).fold(alone(self), stricter)
    }

    fn judge_alone(&self, mode: Option<Mode>, effect: &Effect) -> Ruling {
        let rule = self.last_match(effect);
        if let Some(reason) = self.refusal(effect, rule) {
            return Action::Deny.because(reason);
        }
        let ruling = self.by_rule_or_default(effect, rule, mode);
        if ruling.action == Action::Allow {
            return ruling;
        }
        if self.says_yes && !effect.kind().is_some_and(Kind::needs_naming) && !self.is_approved_to_change_user(effect) {
            return Basis::Waived.allows("`--yes` or `/yolo` approves it");
        }
        match self.approval_of(effect) {
            Some(saved) => Basis::Approved.allows(format!("the user has approved `{saved}`")),
            None if mode == Some(Mode::Auto) && self.is_contained(effect, rule) => {
                Basis::Auto.allows("the mode is `auto`, and it stays in the sandbox")
            }
            None => ruling,
        }
    }

    fn approval_of(&self, effect: &Effect) -> Option<&Rule> {
        let rule = self.last_match(effect);
        self.approved
            .iter()
            .find(|saved| saved.action == Action::Allow && self.spares_the_question(saved, effect, rule))
    }

    /// That takes it out of the sandbox, which `--yes` alone does not.
    fn is_approved_to_change_user(&self, effect: &Effect) -> bool {
        matches!(effect, Effect::Run(command) if command.changes_user || command.needs_credentials)
            && self.approval_of(effect).is_some()
    }

    /// Whether the sandbox makes asking needless. A rule that asks about this in particular still does.
    fn is_contained(&self, effect: &Effect, rule: Option<&Rule>) -> bool {
        let could_dodge_a_denial = || {
            doubts(effect).iter().any(|doubt| matches!(doubt.layer, Layer::Syntax | Layer::Obfuscation))
                && self.rules.iter().any(|rule| rule.denies(Kind::Bash))
        };
        rule.is_none_or(|rule| rule.action == Action::Allow || rule.is_for_everything())
            && match effect {
                Effect::Run(command) => {
                    !command.changes_user
                        && !command.needs_credentials
                        && !could_dodge_a_denial()
                        && command.doubts.iter().all(|doubt| doubt.layer != Layer::Secrets)
                }
                Effect::Read(path) => rule.is_none() && !self.places.workspace.is_private(path),
                _ => false,
            }
    }

    /// The rule that an answer of "always" saves: for the command's family, if that would do, or else for just this.
    pub(crate) fn approval_for(&self, effect: &Effect) -> Option<Rule> {
        let rule = self.last_match(effect);
        Rule::covering(effect).into_iter().find(|saved| self.spares_the_question(saved, effect, rule))
    }

    fn last_match(&self, effect: &Effect) -> Option<&Rule> {
        self.rules.iter().rfind(|rule| rule.matches(effect, &self.places.workspace))
    }

    /// The guards here hold under `--yes`, and under a rule for everything.
    fn refusal(&self, effect: &Effect, rule: Option<&Rule>) -> Option<Cow<'static, str>> {
        let is_planning = self.mode == Some(Mode::Plan);
        if let Effect::Read(path) = effect
            && let Some(secrecy) = self.places.secrecy(path).filter(|_| rule.is_none_or(Rule::is_for_everything))
        {
            return Some(secrecy);
        }
        let guard = match effect {
            Effect::Write(_) | Effect::Unsandboxed(_) | Effect::Schedule(_) | Effect::Send(_) if is_planning => {
                Some("this chat is read-only (plan mode)")
            }
            _ if is_planning && effect.runs_a_writer() => {
                Some("this chat is read-only (plan mode), and this command might change something")
            }
            Effect::Write(path) => self.places.write_guard(path),
            _ => None,
        };
        let command = if let Effect::Run(command) = effect { Some(command) } else { None };
        let for_target = command.and_then(|command| self.last_match(&Effect::Write(command.target.clone()?)));
        let denial = [rule, for_target].into_iter().flatten().find(|rule| rule.action == Action::Deny);
        // `--yes` lifts the refusal of ruin, and must not answer a question about secrets.
        let refusing = if self.says_yes { Layer::Secrets } else { Layer::Destruction };
        let destruction = doubts(effect).iter().find(|doubt| doubt.layer == refusing);
        guard
            .map(Cow::from)
            .or_else(|| denial.map(|rule| format!("the user's rule `{rule}` forbids it").into()))
            .or_else(|| destruction.map(|doubt| doubt.reason.clone().into()))
    }

    /// Never a denial.
    fn by_rule_or_default(&self, effect: &Effect, rule: Option<&Rule>, mode: Option<Mode>) -> Ruling {
        let unsettled = doubts(effect).iter().filter(|doubt| rule.is_none_or(|rule| !settles(rule, doubt)));
        let unsettled: Vec<_> = unsettled.map(|doubt| &*doubt.reason).collect();
        if !unsettled.is_empty() {
            return Action::Ask.because(unsettled.join("; "));
        }
        let is_named = rule.is_some_and(|rule| !rule.is_for_everything());
        match (effect, rule, mode) {
            (Effect::Write(path) | Effect::Protected(path), ..) if !is_named && self.places.is_protected(path) => {
                Action::Ask.because("this file can run programs, or controls what an agent may do")
            }
            (Effect::Write(_), _, Some(mode @ (Mode::Apply | Mode::Auto))) if !is_named => {
                Action::Allow.because(format!("the mode is `{}`", mode.name()))
            }
            (Effect::Write(_), _, Some(Mode::Ask)) if !is_named => Action::Ask.because("the mode is `ask`"),
            (_, Some(rule), _) => {
                Ruling { basis: Basis::Written, ..rule.action.because(format!("it matches the rule `{rule}`")) }
            }
            (Effect::Read(path), ..) if self.is_inside(path) => Action::Allow.because("it is in the project"),
            (Effect::Read(path), ..) if self.is_in_repository(path) => Action::Allow.because("it is in the repository"),
            (Effect::Read(path), ..) if self.places.is_dependency(path) => {
                Action::Allow.because("it is a dependency's source")
            }
            (Effect::Read(_), ..) => Action::Ask.because("it is outside the project"),
            (Effect::Run(command), ..) if command.only_reads => Action::Allow.because("it only reads"),
            (Effect::Private(_), ..) => {
                Action::Ask.because("services on a private network often trust anyone who can reach them")
            }
            (Effect::Send(_), ..) => Action::Ask.because("it cannot be taken back"),
            (Effect::Schedule(_), ..) => Action::Ask.because("a schedule stays in effect after this chat ends"),
            (Effect::Remember(Memories::Matching), ..) => Action::Ask.because("that cannot be undone"),
            (Effect::Remember(Memories::Global), ..) => {
                Action::Ask.because("it would be shared with the chats of all your projects")
            }
            (Effect::Internal | Effect::Resumable | Effect::Remember(Memories::Project) | Effect::Skill(_), ..) => {
                Action::Allow.because("it changes nothing outside pairls")
            }
            (Effect::Unsandboxed(_), ..) => {
                Action::Ask.because("outside the sandbox it has the same access to files and the network as you")
            }
            (Effect::SecretFile(_) | Effect::SecretVariable(_), ..) => Action::Ask.because(
                "it may hold secrets, so commands get it only if you allow that; the model is never shown its values",
            ),
            (Effect::Run(command), ..) if command.needs_credentials => {
                Action::Ask.because("it needs your credentials, and so runs outside the sandbox")
            }
            (
                Effect::Write(_) | Effect::Protected(_) | Effect::Run(_) | Effect::Connect(_) | Effect::Mcp { .. },
                ..,
            ) => Action::Ask.because("no rule allows it"),
        }
    }

    /// An approval of a family gives way to a rule that asks about a part of it, and covers no protected file by chance.
    fn spares_the_question(&self, saved: &Rule, effect: &Effect, rule: Option<&Rule>) -> bool {
        let is_singled_out = rule.is_some_and(|rule| rule.action == Action::Ask && !rule.is_for_everything());
        let is_forceful = matches!(effect, Effect::Run(command) if command.is_forceful);
        let is_named = |path: &Path| {
            let mut names =
                self.places.workspace.relative(path).unwrap_or(path).iter().filter_map(|name| name.to_str());
            saved.is_exact() || names.any(|name| name.starts_with('.') && saved.names_program(name))
        };
        let is_shielded = matches!(effect, Effect::Write(path) | Effect::Protected(path) if self.places.is_protected(path) && !is_named(path));
        saved.matches(effect, &self.places.workspace)
            && !is_shielded
            && (saved.is_exact() || !(is_singled_out || is_forceful))
            && doubts(effect).iter().all(|doubt| settles(saved, doubt))
    }
}

fn doubts(effect: &Effect) -> &[Doubt] {
    if let Effect::Run(command) = effect { &command.doubts } else { &[] }
}

/// Whether the author of a matching rule must have had the doubtful thing in mind.
fn settles(rule: &Rule, doubt: &Doubt) -> bool {
    rule.is_exact() || doubt.program.as_ref().is_some_and(|program| rule.names_program(program))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pairls_workspace::Workspace;
    use serde_json::json;

    use super::*;
    use crate::permission::{Dirs, ShellCommand};

    /// Rules are written `action permission pattern`, separated by commas. The action `approved` is a saved `allow`.
    fn policy(rules: &str) -> Policy {
        let (approved, rules): (Vec<_>, Vec<_>) =
            rules.split_terminator(", ").partition(|rule| rule.starts_with("approved"));
        let rule = |text: &str| {
            let [action, permission, pattern] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
            let action = action.replace("approved", "allow");
            serde_json::from_value(json!({ "action": action, "permission": permission, "pattern": pattern })).unwrap()
        };
        let workspace = Arc::new(Workspace::on_disk(Path::new("/project"), &[]));
        let dirs = Dirs { allow_write: vec!["~/data/**".into()] };
        Policy {
            agent: Agent::default(),
            says_yes: false,
            mode: None,
            parent: None,
            is_of_role: false,
            shortfall: || None,
            rules: rules.into_iter().map(rule).collect(),
            approved: approved.into_iter().map(rule).collect(),
            places: Places::new(workspace, &dirs, &[("HOME", "/home/me")].into_iter().collect()),
        }
    }

    #[track_caller]
    fn check(rules: &str, effect: Effect, expected: &str) {
        assert_eq!(policy(rules).judge(&effect).action.name(), expected);
        let under_yes = Policy { says_yes: true, ..policy(rules) }.judge(&effect).action.name();
        assert_eq!(under_yes, if expected == "deny" { "deny" } else { "allow" }, "under --yes");
    }

    fn read(path: &str) -> Effect {
        Effect::Read(Path::new("/project").join(path))
    }

    fn write(path: &str) -> Effect {
        Effect::Write(Path::new("/project").join(path))
    }

    fn run(text: &str, disguised: &[&str]) -> Effect {
        let disguised = disguised.iter().map(|&text| text.into()).collect();
        Effect::Run(ShellCommand { disguised, ..ShellCommand::verbatim(text) })
    }

    fn doubted(text: &str, layer: Layer) -> Effect {
        let program = (layer == Layer::Program).then(|| "curl".to_owned());
        Effect::Run(ShellCommand {
            doubts: vec![Doubt { program, ..layer.because("a reason") }],
            ..ShellCommand::verbatim(text)
        })
    }

    #[test]
    fn by_default_only_reading_the_project_and_its_dependencies_is_free() {
        check("", read("src/a.rs"), "allow");
        check("", read("/home/me/.cargo/registry/src/index/serde/lib.rs"), "allow");
        check("", read("/home/me/.cargo/credentials.toml"), "ask");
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
    fn a_rule_can_be_for_what_is_outside_and_have_exceptions() {
        let rule = json!({ "action": "deny", "permission": "outside", "pattern": "*", "except": ["/notes/*"] });
        let policy = Policy { rules: vec![serde_json::from_value(rule).unwrap()], ..policy("") };
        let actions = ["a", "/etc/a", "/notes/deep/a"].map(|path| policy.judge(&read(path)).action);
        assert_eq!(actions, [Action::Allow, Action::Deny, Action::Ask]);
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
        check("allow * *", write("/home/me/data/a"), "allow");
        check("allow * *", write(".aiignore"), "ask");
        check("", read(".env.example"), "allow");
        check("allow read .env", read(".env"), "allow");
    }

    #[test]
    fn a_doubt_asks_until_a_rule_names_its_cause() {
        check("allow bash *", doubted("curl x", Layer::Program), "ask");
        check("allow bash curl *", doubted("curl x", Layer::Program), "allow");
        check("allow bash timeout *", doubted("timeout 1 curl x", Layer::Program), "ask");
        check("allow bash touch *", doubted("touch ../x", Layer::Reach), "ask");
        check("allow bash touch ../x", doubted("touch ../x", Layer::Reach), "allow");
    }

    #[test]
    fn only_yes_lifts_the_third_layer_and_it_never_lifts_the_sandbox() {
        let (wipe, outside) = (doubted("mkfs x", Layer::Destruction), Effect::Unsandboxed("make".into()));
        assert_eq!(policy("allow bash mkfs x").judge(&wipe), Action::Deny.because("a reason"));
        let yolo = Policy { says_yes: true, ..policy("allow * *") };
        assert!(yolo.allows(&wipe) && !yolo.allows(&outside) && policy("allow unsandboxed make").allows(&outside));
    }

    #[test]
    fn an_approval_overrules_neither_a_denial_nor_a_narrower_question() {
        check("approved bash git push *", run("git push -f", &[]), "allow");
        check("deny bash git push -f*, approved bash git push *", run("git push -f", &[]), "deny");
        check("ask bash git push -f*, approved bash git push *", run("git push -f", &[]), "ask");
        check("ask bash git push -f*, approved bash git push -f", run("git push -f", &[]), "allow");
    }

    #[test]
    fn an_approval_covers_a_protected_file_only_by_name() {
        for (pattern, action) in [("*", "ask"), ("./**", "ask"), ("*.json", "ask"), (".vscode/**", "allow")] {
            check(&format!("approved edit {pattern}"), write(".vscode/tasks.json"), action);
        }
    }

    #[test]
    fn an_approved_family_does_not_stretch_to_a_forceful_flag() {
        let forced = Effect::Run(ShellCommand { is_forceful: true, ..ShellCommand::verbatim("git switch -f a") });
        check("approved bash git switch *", forced.clone(), "ask");
        check("approved bash git switch -f a", forced, "allow");
    }

    #[test]
    fn auto_allows_what_stays_in_a_whole_sandbox_and_that_no_rule_singles_out() {
        let auto = |rules| Policy { mode: Some(Mode::Auto), ..policy(rules) };
        let judge = |rules, effect: &Effect| auto(rules).judge(effect).action.name();
        let (make, hidden) = (run("make", &[]), doubted("eval x", Layer::Obfuscation));
        let sudo = Effect::Run(ShellCommand { changes_user: true, ..ShellCommand::verbatim("sudo make") });
        for effect in [&make, &hidden, &doubted("curl x", Layer::Program), &write("a"), &read("/etc/hosts")] {
            assert_eq!(judge("", effect), "allow", "{effect:?}");
        }
        for effect in [&sudo, &Effect::Connect("a.test".into()), &write(".vscode/tasks.json")] {
            assert_eq!(judge("", effect), "ask", "{effect:?}");
        }
        assert_eq!([judge("ask bash make", &make), judge("deny bash rm *", &hidden)], ["ask", "ask"]);
        assert_eq!([judge("deny bash make", &make), judge("", &read(".env"))], ["deny", "deny"]);
        let partial = Policy { shortfall: || Some("no namespaces"), ..auto("") };
        assert_eq!((partial.mode(), partial.judge(&make).action), (Mode::Apply, Action::Ask));
    }

    #[test]
    fn a_mode_stands_in_for_a_rule_for_every_edit() {
        let judge = |mode, rules, effect| Policy { mode: Some(mode), ..policy(rules) }.judge(&effect).action.name();
        assert_eq!(judge(Mode::Apply, "", write("a")), "allow");
        assert_eq!(judge(Mode::Apply, "ask edit a", write("a")), "ask");
        assert_eq!(judge(Mode::Apply, "deny edit *", write("a")), "deny");
        assert_eq!(judge(Mode::Ask, "allow * *", write("a")), "ask");
        assert_eq!(judge(Mode::Plan, "allow edit a", write("a")), "deny");
        assert_eq!(judge(Mode::Plan, "allow bash make", run("make", &[])), "deny");
    }
}
