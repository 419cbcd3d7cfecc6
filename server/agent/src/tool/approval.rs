//! Gets the user's consent where the rules ask for it, and remembers why each thing was decided.

use std::collections::VecDeque;

use anyhow::bail;
use pairls_config::Setting;
use pairls_protocol::{Answer, Decision, Level, Permission, Question, request::Mode};
use parking_lot::Mutex;

use crate::{
    engine::{Consent, Context, UserContext},
    permission::{Action, Approved, Basis, Effect, Kind, PermissionTimeout, Rule, Ruling},
};

const REMEMBERED: usize = 30;
const UNATTENDED: &str = "a tool call was denied, since it needs approval and this run cannot ask";
/// A glob can name thousands of files.
const NAMED: usize = 5;

/// A chat's latest decisions, the oldest first.
#[derive(Default)]
pub struct Decisions(pub Mutex<VecDeque<Decided>>);

#[derive(Clone)]
pub struct Decided {
    pub effect: Effect,
    pub ruling: Ruling,
}

/// The error of a call whose permission nobody answered in time.
#[derive(Debug, Clone)]
pub(crate) struct Expired(pub(crate) Permission);

impl std::error::Error for Expired {}

impl std::fmt::Display for Expired {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("denied: the user was away. If they have resumed the chat, you may ask again")
    }
}

/// An answer that came after its permission had expired. It stands for the answer when the same is asked again.
#[derive(Default)]
pub(crate) struct LateAnswer(pub(crate) Mutex<Option<(Permission, Answer)>>);

impl Context {
    /// The error is worded for the model.
    ///
    /// `command` is the whole line that the effects come from, if they are a command's.
    #[crate::boxed]
    pub async fn authorize(&self, effects: &[Effect], command: Option<&str>) -> anyhow::Result<Consent> {
        let (policy, mut asked, mut basis) = (self.policy(), Vec::<Decided>::new(), Basis::Default);
        for effect in effects {
            let decided = Decided { effect: effect.clone(), ruling: policy.judge(effect) };
            self.session().chat().state::<Decisions>().remember(&decided);
            // What a command reads says nothing of how far it is trusted.
            if !matches!(effect, Effect::Read(_)) || decided.ruling.basis == Basis::Waived {
                basis = basis.max(decided.ruling.basis);
            }
            match decided.ruling.action {
                Action::Deny => {
                    bail!("denied: cannot {}, since {}", effect.describe(self.workspace()), decided.ruling.reason)
                }
                // A change is asked about later, hunk by hunk, once it is known what it is.
                Action::Ask if matches!(effect, Effect::Write(_)) && self.is_attended() => {}
                Action::Ask if asked.iter().all(|earlier| earlier.effect != *effect) => asked.push(decided),
                Action::Ask | Action::Allow => {}
            }
        }
        if asked.is_empty() {
            return Ok(match basis {
                Basis::Default | Basis::Written => Consent::Ruled,
                Basis::Waived => Consent::Waived,
                Basis::Approved => Consent::Approved,
                Basis::Auto => Consent::Auto,
            });
        }
        self.ask_about(&asked, command).await.map(|()| Consent::Answered)
    }

    async fn ask_about(&self, asked: &[Decided], command: Option<&str>) -> anyhow::Result<()> {
        let (policy, first) = (self.policy(), &asked[0].effect);
        let rules = distinct(asked.iter().filter_map(|decided| policy.approval_for(&decided.effect)));
        let actions: Vec<_> =
            asked.iter().take(NAMED).map(|decided| decided.effect.describe(self.workspace())).collect();
        let more = asked.get(NAMED..).filter(|more| !more.is_empty()).map(|more| format!(" and {} more", more.len()));
        let action = actions.join(" and ") + &more.unwrap_or_default();
        let reason = distinct(asked.iter().map(|decided| &*decided.ruling.reason)).join("; ");
        let timeout_secs = self.config().get::<PermissionTimeout>().seconds();
        let permission = Permission {
            permission: first.kind().unwrap_or(Kind::Any).name().to_owned(),
            action: action.clone(),
            path: first.path().map(|path| self.workspace().show(path)),
            command: command.map(str::to_owned),
            created_at: jiff::Timestamp::now().as_second(),
            reason: self.subagent_name().map_or_else(|| reason.clone(), |name| format!("{reason}; {name} asks")),
            always: rules.iter().map(Rule::to_string).collect(),
            timeout_secs,
            offers_auto: self.is_attended()
                && asked.iter().all(|decided| policy.allows_in_auto(&decided.effect))
                && policy.could_be_auto(),
        };
        let is_the_same =
            |(late, _): &mut (Permission, Answer)| (&late.action, &late.command) == (&action, &permission.command);
        let late = self.session().chat().state::<LateAnswer>().0.lock().take_if(is_the_same);
        let answer = match late {
            Some((_, answer)) => Some(answer),
            None => self.ask_permission(permission.clone()).await?,
        };
        match answer {
            Some(Answer::Decision { decision: Decision::Auto, .. }) => {
                UserContext::granted_to(self).choose_mode(Mode::Auto).await
            }
            Some(Answer::Decision { decision: Decision::Edit, .. }) => {
                self.save_approvals(&self.edited(&rules).await?).await
            }
            Some(Answer::Decision { decision: Decision::Allow, .. }) => Ok(()),
            Some(Answer::Decision { decision: Decision::Always, .. }) => self.save_approvals(&rules).await,
            Some(Answer::Decision { reason: Some(reason), .. }) => {
                bail!("denied: the user would not let you {action}: {reason}")
            }
            Some(_) => bail!("denied: the user would not let you {action}"),
            None if !self.is_attended() => {
                // The answer may well claim more than was done.
                if !self.project().is_lasting() {
                    let auto = self.policy().sandbox_shortfall().map_or("`--mode auto`, ", |_| "");
                    self.project().warn(format!("{UNATTENDED}; {auto}`--yes` or a permission rule may allow it"));
                }
                bail!("denied: you need the user's approval to {action}, and nobody is there to give it ({reason})")
            }
            None if self.cancel().is_cancelled() => bail!("interrupted before it ran"),
            None => {
                let seconds = timeout_secs.unwrap_or_default();
                self.stop_turn(format!("nobody answered within {seconds} s whether to {action}"));
                Err(Expired(permission).into())
            }
        }
    }

    /// A rule whose question is dismissed is not saved.
    async fn edited(&self, rules: &[Rule]) -> anyhow::Result<Vec<Rule>> {
        let mut edited = Vec::new();
        for rule in rules {
            let text =
                format!("Edit the pattern `{}`, which will always be allowed. A `*` matches any text.", rule.pattern());
            let question = Question { text, options: rule.wider_patterns(), ..Question::default() };
            let typed = self.ask(question).await?.filter(|typed| !typed.trim().is_empty());
            edited.extend(typed.map(|pattern| rule.with_pattern(pattern.trim())));
        }
        Ok(edited)
    }

    async fn save_approvals(&self, rules: &[Rule]) -> anyhow::Result<()> {
        for rule in rules {
            if let Err(problem) = self.project().sources.add_personal(&[Approved::KEY], &serde_json::to_value(rule)?) {
                self.session().notify(Level::Warning, format!("allowed only this once: {problem}")).await?;
            }
        }
        self.project().reconsider_rules();
        Ok(())
    }
}

impl Decisions {
    fn remember(&self, decided: &Decided) {
        // These would crowd out what people wonder about.
        if matches!(decided.effect, Effect::Read(_) | Effect::Internal | Effect::Resumable)
            && decided.ruling.action == Action::Allow
        {
            return;
        }
        let mut latest = self.0.lock();
        latest.push_back(decided.clone());
        if latest.len() > REMEMBERED {
            latest.pop_front();
        }
    }
}

fn distinct<Item: PartialEq>(items: impl Iterator<Item = Item>) -> Vec<Item> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
