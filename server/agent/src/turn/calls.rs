//! Runs the calls of a reply in order, and gives each exactly one result.

use anyhow::anyhow;
use futures::{StreamExt, stream};
use pairls_llm::{ToolCall, ToolResult};
use pairls_protocol::{CallKind, Event};

use super::{lifecycle::End, steps::Turn};
use crate::{
    engine::{Context, Output},
    log::{OpenCall, Record, clipped},
    tool::{Expired, Pending},
};

/// How many calls that only read run at once.
const PARALLEL_CALLS: usize = 8;
/// What a tool may add to its budget in headers and remarks.
const BUDGET_SLACK: usize = 2_000;

const NEVER_RAN: &str = "This call was interrupted before it ran.";
const MAY_HAVE_RUN: &str =
    "This call was interrupted while it ran. It may have taken effect: check before you repeat it.";

impl Turn {
    /// Closes the calls that an earlier process left open. When the user only resumes, those that are safe to run stay.
    pub(super) async fn close_interrupted_calls(&self, is_resuming: bool) -> anyhow::Result<()> {
        self.close_calls(|open| open.may_have_acted || !is_resuming).await
    }

    pub(super) async fn run_open_calls(&mut self) -> anyhow::Result<Option<End>> {
        let mut looping = None;
        loop {
            let limited = self.context.reason_to_stop().or(looping).map(End::Limited);
            if let Some(end) = limited.or(self.context.cancel().is_cancelled().then_some(End::Cancelled)) {
                // A call that was begun and has no result can be resumed, and those after it wait with it.
                let is_held = self.log().history().open_calls.first().is_some_and(|open| open.was_requested);
                self.close_calls(|_| !is_held).await?;
                return Ok(Some(end));
            }
            let next = self.log().history().open_calls.first().map(|open| open.call.name.clone());
            if let Some(name) = next {
                self.context.wait_for_tool(&name).await;
            }
            let batch = self.next_batch();
            if batch.is_empty() {
                return Ok(None);
            }
            looping = self.run_batch(batch).await?;
        }
    }

    /// The next calls that only read, or else the next call alone. What a call would do can depend on those before it.
    fn next_batch(&self) -> Vec<(OpenCall, anyhow::Result<Pending>)> {
        let open_calls = self.log().history().open_calls.clone();
        let mut batch = Vec::new();
        for open in open_calls {
            let pending = match &open.call.fault {
                Some(fault) => Err(anyhow!("{fault}")),
                None => Pending::new(&self.context, &open.call),
            };
            let runs_alone = !only_reads(&pending);
            if !runs_alone || batch.is_empty() {
                batch.push((open, pending));
            }
            if runs_alone {
                break;
            }
        }
        batch
    }

    /// Returns why the turn should stop, if the model is going in circles.
    async fn run_batch(&mut self, batch: Vec<(OpenCall, anyhow::Result<Pending>)>) -> anyhow::Result<Option<String>> {
        let requests = batch.iter().filter_map(|(open, pending)| requested(open, pending.as_ref().ok()));
        self.log().append(requests.collect::<Vec<_>>()).await?;
        let is_resumable = batch.iter().any(|(_, pending)| pending.as_ref().is_ok_and(Pending::is_resumable));
        let runs: Vec<_> =
            batch.into_iter().map(|(open, pending)| run_call(self.context.clone(), open.call, pending)).collect();
        // Tasks, so that the later calls go on while an earlier one's result is logged.
        let mut results = stream::iter(runs).map(tokio::spawn).buffered(PARALLEL_CALLS);
        let mut looping = None;
        while let Some(result) = results.next().await {
            let (call, only_reads, mut output) = match result? {
                Ok(ran) => ran,
                Err(expired) => {
                    super::late_answer::wait_for(&self.context, expired);
                    break;
                }
            };
            // What was waiting for the user when pairls was stopped is asked again when the turn is resumed.
            let has_not_acted =
                || self.log().history().open_calls.iter().any(|open| open.call.id == call.id && !open.may_have_acted);
            let is_kept = is_resumable || (self.context.project().stopping().is_cancelled() && has_not_acted());
            if is_kept && output.is_error && self.context.is_stopping() {
                break;
            }
            // A secret that the cut split would no longer be known for one.
            self.context.secrets().mask(&mut output.text);
            output.text = clipped(&output.text, self.context.output_budget() + BUDGET_SLACK);
            looping = looping.or(self.guard.observe(&call, only_reads, &mut output));
            self.log().append(finished(call, output)).await?;
        }
        Ok(looping)
    }

    async fn close_calls(&self, should_close: impl Fn(&OpenCall) -> bool) -> anyhow::Result<()> {
        let open_calls = self.log().history().open_calls.clone();
        for open in open_calls.into_iter().filter(|open| should_close(open)).collect::<Vec<_>>() {
            let mut output = Output::error(open.printed.clone());
            output.remark(if open.may_have_acted || open.has_delegated { MAY_HAVE_RUN } else { NEVER_RAN });
            self.log().append(requested(&open, None).into_iter().chain(finished(open.call, output))).await?;
        }
        Ok(())
    }
}

/// A call whose permission expires gets no result, so that it can still run.
async fn run_call(
    context: Context,
    call: ToolCall,
    pending: anyhow::Result<Pending>,
) -> Result<(ToolCall, bool, Output), Expired> {
    let only_reads = only_reads(&pending);
    let run = async {
        let pending = pending?.authorized(&context).await?;
        if !only_reads && !pending.is_resumable() {
            context.session().log.append([Record::CallStarted(call.id.clone())]).await?;
        }
        anyhow::Ok(pending.run(&context).await)
    };
    let output = match run.await.map_err(anyhow::Error::downcast) {
        Ok(output) => output,
        Err(Ok(expired)) => return Err(expired),
        Err(Err(error)) => error.into(),
    };
    Ok((call, only_reads, output))
}

fn only_reads(pending: &anyhow::Result<Pending>) -> bool {
    pending.as_ref().map_or(true, Pending::only_reads)
}

fn requested(open: &OpenCall, pending: Option<&Pending>) -> Option<Record> {
    let call = (!open.was_requested).then(|| open.call.clone())?;
    Some(Record::Shown(match (pending, call) {
        (Some(pending), call) => pending.requested(call),
        (None, ToolCall { id, name, arguments, .. }) => {
            Event::ToolRequested { title: name.clone(), id, name, arguments, kind: CallKind::Other, paths: Vec::new() }
        }
    }))
}

fn finished(
    call: ToolCall,
    Output { text, is_error, images, diffs, notes, records, summary, .. }: Output,
) -> impl Iterator<Item = Record> {
    // Providers refuse an empty text.
    let text = if text.trim().is_empty() { "(no output)".to_owned() } else { text };
    let result = ToolResult { call_id: call.id, name: call.name, text, is_error, images };
    [Record::CallFinished { result, notes, diffs, summary }].into_iter().chain(records)
}
