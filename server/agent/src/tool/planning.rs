//! The model's ways into and out of plan mode. The policy enforces the mode; only the user lifts one that they chose.

use anyhow::{bail, ensure};
use pairls_protocol::{Question, request::Mode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    engine::{Call, Context, Offered, Output, UserContext},
    log::{Planning, Record},
    permission::Effect,
    tool::{About, Nothing, Tool},
};

const GO_AHEAD: [(&str, Mode); 3] = [
    ("Go ahead, and ask before each edit", Mode::Ask),
    ("Go ahead, and apply edits for later review", Mode::Apply),
    ("Go ahead, and run commands in the sandbox without asking too", Mode::Auto),
];
const KEEP_PLANNING: &str = "Keep planning";

fn only_for_the_chat(context: &Context) -> anyhow::Result<Vec<Effect>> {
    ensure!(context.session().depth() == 0, "a subagent cannot change the mode; give your plan as your answer");
    Ok(vec![Effect::Resumable])
}

pub(super) struct Enter;

impl Tool for Enter {
    type Arguments = Nothing;

    const ABOUT: About = About {
        name: "plan_enter",
        aliases: &[],
        description: "Enter plan mode, in which nothing can be changed, to study a large or risky task before you start it.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Nothing, context: &Context) -> anyhow::Result<Vec<Effect>> {
        only_for_the_chat(context)
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        if call.policy().mode() != Mode::Plan {
            call.log_choice(Record::choosing(&Planning(true))?).await?;
        }
        Ok("This chat is in plan mode, until plan_exit.".to_owned().into())
    }
}

pub(super) struct Exit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Plan {
    /// The whole plan, for the user to read.
    #[serde(default)]
    plan: String,
}

impl Tool for Exit {
    type Arguments = Plan;

    const KIND: Option<pairls_protocol::CallKind> = Some(pairls_protocol::CallKind::Plan);
    const ABOUT: About = About {
        name: "plan_exit",
        aliases: &[],
        description: "Put your plan to the user. If they agree, plan mode ends and you carry it out.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Plan, context: &Context) -> anyhow::Result<Vec<Effect>> {
        only_for_the_chat(context)
    }

    fn subject(&self, Plan { plan }: &Plan) -> String {
        plan.trim_start_matches(['#', ' ', '\n']).to_owned()
    }

    async fn run(&self, Plan { plan }: Plan, call: &Call) -> anyhow::Result<Output> {
        let policy = call.policy();
        if policy.mode() != Mode::Plan {
            return Ok("This chat is not in plan mode.".to_owned().into());
        }
        // Its own restraint is all that it lifts, so nobody need be there to agree.
        let is_own_choice = call.session().choice::<Planning>().0 && !policy.agent.read_only;
        if is_own_choice && (policy.says_yes || !call.is_attended()) {
            call.log_choice(Record::choosing(&Planning(false))?).await?;
            return Ok("Plan mode has ended. Carry out the plan.".to_owned().into());
        }
        ensure!(
            call.is_attended(),
            "denied: only the user can end plan mode, and nobody is there. Reply with the plan"
        );
        let offered = GO_AHEAD.iter().filter(|(_, mode)| *mode != Mode::Auto || policy.sandbox_shortfall().is_none());
        let options = offered.map(|(label, _)| *label).chain([KEEP_PLANNING]).map(str::to_owned).collect();
        let text = format!("Leave plan mode, and carry out the plan?\n\n{}", plan.trim()).trim_end().to_owned();
        let answer = call.ask(Question { text, options, is_plan: true, ..Question::default() }).await?;
        ensure!(!call.cancel().is_cancelled(), "interrupted before the user answered");
        let Some((_, mode)) = GO_AHEAD.iter().find(|(label, _)| answer.as_deref() == Some(label)) else {
            match answer.filter(|answer| answer != KEEP_PLANNING) {
                Some(feedback) => bail!("denied: you are still in plan mode. The user says: {feedback}"),
                None => bail!("denied: you are still in plan mode. Stop, and ask the user what should change"),
            }
        };
        let user = UserContext::granted_to(call);
        user.leave_read_only_agents().await?;
        user.choose_mode(*mode).await?;
        Ok("The user agrees, and plan mode has ended. Carry out the plan.".to_owned().into())
    }
}
