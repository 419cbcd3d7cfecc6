//! A command reads the disk, so the agent's edits must get there first.

use pairls_agent::{Call, Effect, Interceptor, Output, save_edits};

pub(super) struct SaveFirst;

impl Interceptor for SaveFirst {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        if !runs_commands(call) {
            return Ok(());
        }
        save_edits(call, "the command sees the edits").await
    }

    async fn after(&self, call: &Call, output: &mut Output) {
        for path in
            Some(call).filter(|call| runs_commands(call)).iter().flat_map(|call| call.workspace().unsaved_edits())
        {
            output.remark(&format!(
                "[your edits to {} are not saved, so the command did not see them]",
                call.workspace().show(&path)
            ));
        }
    }
}

fn runs_commands(call: &Call) -> bool {
    call.effects.iter().any(|effect| matches!(effect, Effect::Run(_)))
}
