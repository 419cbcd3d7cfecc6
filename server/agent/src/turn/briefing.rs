//! What the model should know of its role and mode.

use pairls_protocol::request::Mode;

use crate::engine::Context;

/// It is empty for the usual ones.
pub(super) fn briefing(context: &Context) -> String {
    let (policy, is_subagent) = (context.policy(), context.parent().is_some());
    let is_read_only = policy.mode() == Mode::Plan;
    let prompt = context.filled_once(&policy.agent.prompt);
    let notes = [
        (true, prompt.as_str()),
        (is_read_only && !policy.agent.read_only && !is_subagent, include_str!("../../../../assets/agents/plan.md")),
        (is_read_only, include_str!("../../../../assets/prompts/read-only.md")),
        (is_subagent, include_str!("../../../../assets/prompts/subagent.md")),
        (
            is_subagent && !context.subagents().may_delegate(),
            "You can have no subagents or todo list: do the work yourself.",
        ),
    ];
    let own = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.trim().to_owned());
    let features = context.project().features.iter();
    let others = features.flat_map(|feature| &feature.briefings).filter_map(|brief| brief(context));
    own.chain(others).filter(|note| !note.is_empty()).collect::<Vec<_>>().join("\n\n")
}
