//! Judges one effect, and says why.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

use pairls_config::{Config, Environment};
use pairls_protocol::request::Mode;
use pairls_workspace::Workspace;

use super::{Action, Approved, DefaultMode, Doubt, Effect, Layer, Rule, Rules, Yolo, places::Places};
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
    /// Whether it is allowed only because every `ask` is answered with yes.
    pub(crate) is_waived: bool,
}

impl Action {
    fn because(self, reason: impl Into<Cow<'static, str>>) -> Ruling {
        Ruling { action: self, reason: reason.into(), is_waived: false }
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
        let chosen = chat.mode.or(config.get::<DefaultMode>().0);
        let chosen = chosen.filter(|mode| *mode == Mode::Plan || !chat.is_left_alone);
        let mode = match &parent {
            _ if agent.read_only || chat.is_planning => Some(Mode::Plan),
            Some(parent) => parent.mode,
            None if chosen != Some(Mode::Plan) && chat.is_on_autopilot => Some(Mode::Apply),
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
        self.mode.unwrap_or(if is_allowed { Mode::Apply } else { Mode::Ask })
    }

    /// The folders of `dirs.allow_write`.
    pub fn extra_folders(&self) -> &[PathBuf] {
        &self.places.extra
    }

    /// Whether a resolved path is in the project or in one of those.
    pub fn is_inside(&self, path: &Path) -> bool {
        self.places.inside(path).is_some()
    }

    /// Whether a path in the project is git's own data, or decides what the agent may do.
    pub fn is_guarded(&self, path: &Path) -> bool {
        self.is_inside(path) && (self.places.is_settings(path) || self.places.write_guard(path).is_some())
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
        let strictness =
            |ruling: &Ruling| (ruling.action == Action::Deny, ruling.action == Action::Ask, ruling.is_waived);
        let stricter = |own, elder| if strictness(&elder) > strictness(&own) { elder } else { own };
        self.lineage().skip(1).map(|elder| elder.judge_alone(effect)).fold(self.judge_alone(effect), stricter)
    }

    fn judge_alone(&self, effect: &Effect) -> Ruling {
        let rule = self.last_match(effect);
        if let Some(reason) = self.refusal(effect, rule) {
            return Action::Deny.because(reason);
        }
        let ruling = self.by_rule_or_default(effect, rule);
        if ruling.action == Action::Allow {
            return ruling;
        }
        let mut approvals = self.approved.iter().filter(|saved| saved.action == Action::Allow);
        match approvals.find(|saved| self.spares_the_question(saved, effect, rule)) {
            Some(saved) => Action::Allow.because(format!("the user has approved `{saved}`")),
            None if self.says_yes && !effect.kind().is_some_and(super::rules::Kind::needs_naming) => {
                Ruling { is_waived: true, ..Action::Allow.because("every question is answered with yes") }
            }
            None => ruling,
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
        let guard = match effect {
            Effect::Read(path) if rule.is_none_or(Rule::is_for_everything) && self.places.is_secret(path) => {
                Some("it may hold secrets, and no rule names it")
            }
            Effect::Write(_) | Effect::Unsandboxed(_) | Effect::Schedule(_) | Effect::Send(_) if is_planning => {
                Some("this chat is read-only (plan mode)")
            }
            _ if is_planning && effect.runs_a_writer() => {
                Some("this chat is read-only (plan mode), and that is not known only to read")
            }
            Effect::Write(path) => self.places.write_guard(path),
            _ => None,
        };
        let command = if let Effect::Run(command) = effect { Some(command) } else { None };
        let for_target = command.and_then(|command| self.last_match(&Effect::Write(command.target.clone()?)));
        let denial = [rule, for_target].into_iter().flatten().find(|rule| rule.action == Action::Deny);
        let destruction = doubts(effect).iter().find(|doubt| doubt.layer == Layer::Destruction && !self.says_yes);
        guard
            .map(Cow::from)
            .or_else(|| denial.map(|rule| format!("the user's rule `{rule}` forbids it").into()))
            .or_else(|| destruction.map(|doubt| doubt.to_string().into()))
    }

    /// Never a denial.
    fn by_rule_or_default(&self, effect: &Effect, rule: Option<&Rule>) -> Ruling {
        let unsettled = doubts(effect).iter().filter(|doubt| rule.is_none_or(|rule| !settles(rule, doubt)));
        let unsettled: Vec<_> = unsettled.map(Doubt::to_string).collect();
        if !unsettled.is_empty() {
            return Action::Ask.because(unsettled.join("; "));
        }
        let is_named = rule.is_some_and(|rule| !rule.is_for_everything());
        match (effect, rule, self.mode) {
            (Effect::Write(path), ..) if !is_named && self.places.is_settings(path) => {
                Action::Ask.because("it decides what the agent may do")
            }
            (Effect::Write(_), _, Some(Mode::Apply)) if !is_named => Action::Allow.because("the mode is `apply`"),
            (Effect::Write(_), _, Some(Mode::Ask)) if !is_named => Action::Ask.because("the mode is `ask`"),
            (_, Some(rule), _) => rule.action.because(format!("the rule `{rule}` says so")),
            (Effect::Read(path), ..) if self.is_inside(path) => Action::Allow.because("it is in the project"),
            (Effect::Read(path), ..) if self.places.is_dependency(path) => {
                Action::Allow.because("it is a dependency's source")
            }
            (Effect::Read(_), ..) => Action::Ask.because("it is outside the project"),
            (Effect::Run(command), ..) if command.only_reads => Action::Allow.because("it only reads (layer 1)"),
            (Effect::Private(_), ..) => Action::Ask.because("what is there may trust whoever can reach it"),
            (Effect::Send(_), ..) => Action::Ask.because("it cannot be taken back"),
            (Effect::Schedule(_), ..) => Action::Ask.because("it outlasts this chat"),
            (Effect::Remember(Memories::Matching), ..) => Action::Ask.because("that cannot be undone"),
            (Effect::Remember(Memories::Global), ..) => Action::Ask.because("every project's chats would be told it"),
            (Effect::Internal | Effect::Resumable | Effect::Remember(Memories::Project) | Effect::Skill(_), ..) => {
                Action::Allow.because("it changes nothing outside pairls")
            }
            (Effect::Unsandboxed(_), ..) => Action::Ask.because("it could then write wherever you can"),
            (Effect::Write(_) | Effect::Run(_) | Effect::Connect(_) | Effect::Mcp { .. }, ..) => {
                Action::Ask.because("no rule allows it")
            }
        }
    }

    /// An approval of a family gives way to a rule that asks about a part of it.
    fn spares_the_question(&self, saved: &Rule, effect: &Effect, rule: Option<&Rule>) -> bool {
        let is_singled_out = rule.is_some_and(|rule| rule.action == Action::Ask && !rule.is_for_everything());
        saved.matches(effect, &self.places.workspace)
            && (saved.is_exact() || !is_singled_out)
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
        assert_eq!(policy("allow bash mkfs x").judge(&wipe), Action::Deny.because("a reason (layer 3)"));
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
