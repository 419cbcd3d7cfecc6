//! Decides what a compaction keeps. It does no I/O.

use pairls_llm::{Block, Message};
use pairls_protocol::Method;

use super::{Cause, CompactionSettings, settings::Strategy};
use crate::log::{History, SUMMARY_HEAD, bytes_for, clipped, tokens_of};

const DROPPED: &str = "[This old output was dropped to make room. Make the call again if you need it.]";
/// A shorter output is not worth dropping, and none is clipped to less.
const SHORT_BYTES: usize = 600;
const HANDOVER_RESERVE: u64 = 90_000;

/// How a window is divided, in tokens.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Room {
    pub(crate) window: u64,
    /// The size at which to compact.
    pub(crate) trigger: u64,
    /// What is left for the conversation beside a reply, and beside what no compaction can free.
    pub(super) free: u64,
    /// How much of the latest messages may stay.
    keep: u64,
    pub(super) method: Method,
}

impl Room {
    /// `fixed` is what no compaction can free.
    pub(super) fn new(settings: &CompactionSettings, window: u64, longest_reply: Option<u64>, fixed: u64) -> Self {
        let by_buffer = window.saturating_sub(settings.buffer.of(window).max(longest_reply.unwrap_or(0)));
        let (method, trigger, keep) = match settings.strategy {
            Strategy::Summary => {
                let trigger = settings.threshold.map_or(by_buffer, |threshold| threshold.of(window));
                (Method::Summary, trigger.max(window / 10 * 7), settings.keep.tokens.of(window))
            }
            Strategy::Handover => (Method::Handover, window - HANDOVER_RESERVE.min(window / 2), 0),
        };
        let free = (window / 10 * 9).saturating_sub(fixed);
        // Long instructions must not bring on a summary at every step.
        let trigger = trigger.max(fixed + free / 2);
        Self { window, trigger, free, keep: keep.min((trigger - fixed) / 2), method }
    }

    /// Whether a conversation of this size leaves too little to work in.
    pub(crate) fn is_cramped_at(&self, used: u64) -> bool {
        used > self.window / 10 * 8
    }
}

#[derive(Debug)]
pub(super) enum Plan {
    /// The same messages, with less output in them.
    Drop(Vec<Message>),
    /// Those before `first_kept` give way to a summary.
    Summarise { first_kept: usize, kept: Vec<Message> },
}

impl Plan {
    /// `None` if too little would be gained.
    pub(super) fn new(history: &History, room: Room, cause: Cause) -> Option<Self> {
        let (messages, used) = (history.messages.as_slice(), history.used_tokens());
        let size = tokens_of(messages);
        // The provider's count corrects our estimates.
        let counted = used.saturating_sub(history.prefix.tokens()).max(size / 2).max(1);
        let estimated = |tokens: u64| (tokens as f64 * size as f64 / counted as f64) as u64;
        let keep = if matches!(cause, Cause::User(_)) { room.keep.min(counted / 5) } else { room.keep };
        let mut first_kept = first_kept(messages, estimated(keep));

        // The model has drawn its conclusions from earlier turns' output. That of this turn is all that it knows.
        let turn_start = history.request.first().and_then(|said| position_of(said, messages)).unwrap_or(0);
        let pruned = without_old_output(messages, first_kept.min(turn_start));
        let freed = size - tokens_of(&pruned);
        if !matches!(cause, Cause::User(_))
            && freed > 0
            && freed >= estimated(used.saturating_sub(room.trigger / 3 * 2))
        {
            return Some(Self::Drop(pruned));
        }

        let allowance = estimated(keep.max(room.free / 2));
        let mut kept = fitted(&messages[first_kept..], allowance);
        if tokens_of(&kept) > allowance * 3 / 2 && history.open_calls.is_empty() && history.awaits_reply() {
            (first_kept, kept) = (messages.len(), Vec::new());
        }
        let is_restated = |message: &&Message| {
            matches!(message, Message::User(text) if text.starts_with(SUMMARY_HEAD)
                || text.starts_with(super::REQUEST_HEAD) && history.request.last().is_some_and(|said| text.ends_with(said))
                || history.request.contains(text))
        };
        let summarised = messages[..first_kept].iter().filter(|message| !is_restated(message));
        let summarised: u64 = summarised.map(|message| tokens_of(std::slice::from_ref(message))).sum();
        let worthwhile = if cause == Cause::Threshold { estimated(room.window / 20) } else { 0 };
        if summarised > worthwhile {
            return Some(Self::Summarise { first_kept, kept });
        }
        let clipped = [&messages[..first_kept], &kept].concat();
        (!kept.is_empty() && size.saturating_sub(tokens_of(&clipped)) > worthwhile).then_some(Self::Drop(clipped))
    }
}

/// Where the user last said this.
pub(super) fn position_of(said: &str, messages: &[Message]) -> Option<usize> {
    let is_it =
        |text: &str| text.strip_suffix(said).is_some_and(|before| before.is_empty() || before.ends_with("\n\n"));
    messages.iter().rposition(|message| matches!(message, Message::User(text) if is_it(text)))
}

/// The start of the longest end that fits `tokens` and parts no call from its result. The last step always stays.
fn first_kept(messages: &[Message], tokens: u64) -> usize {
    let (mut first, mut size) = (messages.len(), 0);
    for (index, message) in messages.iter().enumerate().rev() {
        size += tokens_of(std::slice::from_ref(message));
        if size > tokens && first < messages.len() {
            break;
        }
        let follows_images = matches!(messages[..index].last(), Some(Message::Images(_)));
        if !matches!(message, Message::Tool(_)) && !follows_images {
            first = index;
        }
    }
    first
}

fn without_old_output(messages: &[Message], end: usize) -> Vec<Message> {
    let pruned = |(index, message): (usize, &Message)| match message {
        Message::Tool(result) if index < end && (result.text.len() > SHORT_BYTES || !result.images.is_empty()) => {
            let (call_id, name) = (result.call_id.clone(), result.name.clone());
            Message::Tool(pairls_llm::ToolResult {
                call_id,
                name,
                text: DROPPED.to_owned(),
                images: Vec::new(),
                is_error: result.is_error,
            })
        }
        other => other.clone(),
    };
    messages.iter().enumerate().map(pruned).collect()
}

/// With each output and answer clipped to its share of `tokens`, if they do not fit whole.
fn fitted(messages: &[Message], tokens: u64) -> Vec<Message> {
    let mut fitted = messages.to_vec();
    if tokens_of(messages) > tokens {
        let results = messages.iter().filter(|message| matches!(message, Message::Tool(_))).count();
        let share = (bytes_for(tokens) / results.max(1)).max(SHORT_BYTES);
        for message in &mut fitted {
            match message {
                Message::Tool(result) => result.text = clipped(&result.text, share),
                Message::Assistant(blocks) => blocks.iter_mut().for_each(|block| {
                    if let Block::Text { text, .. } = block {
                        *text = clipped(text, share);
                    }
                }),
                Message::User(_) | Message::Images(_) => {}
            }
        }
    }
    fitted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::{repair::is_valid, samples::conversation};

    fn room(settings: &str, window: u64) -> Room {
        Room::new(&serde_json::from_str(settings).unwrap(), window, Some(8_000), 2_000)
    }

    #[test]
    fn the_trigger_follows_the_settings_and_never_falls_below_seven_tenths() {
        let trigger = |settings| room(settings, 200_000).trigger;
        assert_eq!(trigger("{}"), 140_000);
        assert_eq!(trigger(r#"{"threshold": 0.2}"#), 140_000);
        assert_eq!(trigger(r#"{"threshold": null}"#), 180_000);
        assert_eq!(trigger(r#"{"threshold": null, "buffer": 0}"#), 192_000);
        assert_eq!(trigger(r#"{"strategy": "handover"}"#), 110_000);
    }

    #[test]
    fn any_full_conversation_is_cut_to_a_valid_one_below_the_trigger() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut history = History::default();
            history.messages = conversation(&mut random, 40).into();
            let said = history
                .messages
                .iter()
                .rev()
                .find_map(|message| if let Message::User(text) = message { Some(text) } else { None });
            history.request = said.cloned().into_iter().collect();
            let settings = if seed % 2 == 0 { "{}" } else { r#"{"strategy": "handover"}"# };
            let room = room(settings, random.u64(8_000..history.used_tokens()));
            let after = match Plan::new(&history, room, Cause::Threshold).unwrap() {
                Plan::Drop(messages) => messages,
                Plan::Summarise { kept, .. } => [vec![Message::User("Summary".into())], kept].concat(),
            };
            assert!(is_valid(&after) && tokens_of(&after) < room.trigger, "seed {seed}");
        }
    }
}
