//! Has a model write down what the older messages hold, in a request that fits its window.

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use pairls_llm::{Block, Message, Model, Remedy};
use pairls_protocol::{Level, Method};

use super::{Compactor, Room};
use crate::{
    log::{SUMMARY_HEAD, bytes_for, clipped},
    permission::Agent,
};

const MAX_SUMMARY_TOKENS: u64 = 4_096;
const MIN_SUMMARY_TOKENS: u64 = 200;
/// Of a tool's output or a call's arguments.
const MAX_OUTPUT_BYTES: usize = 2_000;
const MIN_OUTPUT_BYTES: usize = 120;
/// What the user and the model said gets this many times the room of an output.
const SPEECH_WEIGHT: usize = 8;
/// Each is half the size of the one before.
const MAX_REQUESTS: u32 = 5;

impl Compactor<'_> {
    /// The messages from `first_kept` on stay as they are.
    pub(super) async fn summarise(
        &self,
        model: &Arc<Model>,
        messages: &[Message],
        first_kept: usize,
        room: Room,
        focus: &str,
    ) -> anyhow::Result<String> {
        let is_handover = room.method == Method::Handover;
        let writer = Agent::helper(self.0.config(), if is_handover { "handover" } else { "summary" });
        let length = (room.free / 4).clamp(MIN_SUMMARY_TOKENS, MAX_SUMMARY_TOKENS);
        let focus = if focus.is_empty() { String::new() } else { format!(" The user wants it to dwell on: {focus}") };
        let closing = format!("Write it now, in fewer than {} words.{focus}", length / 2);
        // A handover names the next step, so its writer must see the last one.
        let messages = if is_handover { messages } else { &messages[..first_kept] };
        let write = async |model: Arc<Model>, window: u64| {
            let mut bytes = bytes_for(window.saturating_sub(length) / 10 * 7);
            for attempt in 1.. {
                let transcript = transcript(messages, bytes);
                let text = format!("<transcript>\n{transcript}\n</transcript>\n\n{closing}");
                match self.0.query_model(Arc::clone(&model), &writer.prompt, &text).await {
                    Err(error) if attempt < MAX_REQUESTS && is_overflow(&error) => bytes = transcript.len() / 2,
                    Err(error) => return Err(error),
                    Ok(summary) if summary.trim().is_empty() => break,
                    Ok(summary) => return Ok(clipped(summary.trim(), bytes_for(length))),
                }
            }
            anyhow::bail!("{} wrote nothing", model.name())
        };
        if let Some(small) = self.0.side_model(&writer).await.transpose() {
            let written = async {
                let small = small?;
                write(Arc::clone(&small), small.window()).await
            };
            match written.await {
                Ok(summary) => return Ok(summary),
                Err(error) => {
                    ensure!(!self.0.cancel().is_cancelled(), "cancelled");
                    self.0
                        .session()
                        .notify(Level::Warning, format!("{error:#}. {} writes the summary instead", model.name()))
                        .await?
                }
            }
        }
        write(Arc::clone(model), room.window)
            .await
            .context("the context window is full, and the chat could not be summarised; nothing in it was lost")
    }
}

fn is_overflow(error: &anyhow::Error) -> bool {
    error.downcast_ref::<pairls_llm::Error>().is_some_and(|error| error.remedy == Remedy::Shrink)
}

/// The messages as text of about `bytes` at most. Output is cut first, and then the middle of the chat.
fn transcript(messages: &[Message], bytes: usize) -> String {
    let mut output_bytes = MAX_OUTPUT_BYTES;
    loop {
        let entries: Vec<_> = messages.iter().map(|message| entry(message, output_bytes, bytes / 4)).collect();
        let text = entries.join("\n\n");
        if text.len() <= bytes || output_bytes / 2 < MIN_OUTPUT_BYTES {
            return clipped(&text, bytes);
        }
        output_bytes /= 2;
    }
}

fn entry(message: &Message, output_bytes: usize, summary_bytes: usize) -> String {
    let spoken = |text: &str| clipped(text, SPEECH_WEIGHT * output_bytes);
    let block = |block: &Block| match block {
        Block::Text { text, .. } => Some(format!("Agent: {}", spoken(text))),
        Block::Call(call) => {
            Some(format!("Agent calls {} {}", call.name, clipped(&call.arguments.to_string(), output_bytes)))
        }
        Block::Reasoning { .. } => None,
    };
    match message {
        Message::User(text) if text.starts_with(SUMMARY_HEAD) => clipped(text, summary_bytes),
        Message::User(text) => format!("User: {}", spoken(text)),
        Message::Images(images) => format!("User: [{} images]", images.len()),
        Message::Assistant(blocks) => blocks.iter().filter_map(block).collect::<Vec<_>>().join("\n"),
        Message::Tool(result) => {
            format!(
                "{} {}: {}",
                result.name,
                if result.is_error { "failed" } else { "gave" },
                clipped(&result.text, output_bytes)
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::samples::conversation;

    #[test]
    fn a_transcript_fits_and_gives_up_output_before_the_users_words() {
        let messages = conversation(&mut fastrand::Rng::with_seed(1), 60);
        let requests = |bytes| {
            let text = transcript(&messages, bytes);
            assert!(text.len() < bytes + 40);
            text.matches("User: Request").count()
        };
        let all = messages.iter().filter(|message| matches!(message, Message::User(_))).count();
        assert_eq!(requests(20_000), all);
        assert!((1..all).contains(&requests(2_000)));
    }
}
