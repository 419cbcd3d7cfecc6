//! A whole session at once, for reading.

use pairls_protocol::{Body, Ending, Event, Item, Numbered};
use pairls_transcript::Transcript;

use crate::session::Session;

impl Session {
    /// Less what was rewound, what broke off, and what a later event or a subagent's own log has in full.
    pub async fn lasting_events(&self) -> anyhow::Result<Vec<Numbered>> {
        let (mut subscription, last, mut kept) = (self.subscribe(0), self.last_number().await, Vec::<Numbered>::new());
        let mut reply_start = 0;
        while let Some(events) = subscription.next_up_to(last).await? {
            for numbered in events {
                match numbered.event {
                    Event::ChatRewound { turn } => kept.truncate(kept.partition_point(|earlier| earlier.number < turn)),
                    Event::ReplyDiscarded => {
                        let is_chunk = |earlier: &mut Numbered| matches!(earlier.event, Event::AssistantChunk { .. });
                        kept.extract_if(reply_start.min(kept.len()).., is_chunk).for_each(drop);
                    }
                    Event::ToolOutput { .. }
                    | Event::StatusChanged
                    | Event::BudgetUsed(_)
                    | Event::SubagentEvent { .. } => {}
                    // A subagent's comes after each reply, in place of the last.
                    Event::RunCostSummary(_) => {
                        let of_turn = kept.iter().rposition(|earlier| {
                            matches!(earlier.event, Event::TurnStarted { .. } | Event::RunCostSummary(_))
                        });
                        of_turn
                            .filter(|at| matches!(kept[*at].event, Event::RunCostSummary(_)))
                            .map(|at| kept.remove(at));
                        kept.push(numbered);
                    }
                    Event::TurnStarted { .. } | Event::ReplyFinished { .. } => {
                        reply_start = kept.len();
                        kept.push(numbered);
                    }
                    _ => kept.push(numbered),
                }
            }
        }
        Ok(kept)
    }

    /// Without its subagents' steps, which their own logs have in full.
    pub async fn to_markdown(&self, with_cost: bool) -> anyhow::Result<String> {
        let transcript = self.fold(Transcript::unabridged()).await?;
        let paragraph = |item: &Item| match &item.body {
            Body::Ending(ending) if !with_cost => {
                Item { body: Body::Ending(Ending { cost: None, ..ending.clone() }), ..item.clone() }.to_markdown()
            }
            _ => item.to_markdown(),
        };
        Ok(transcript
            .items()
            .under(None)
            .map(paragraph)
            .filter(|text| !text.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n"))
    }
}
