//! A whole chat as Markdown or JSON: `session/export` and `/export`.

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use anyhow::Context as _;
use async_trait::async_trait;
use pairls_agent::{Command, Context, Engine, Feature, Session, Usage};
use pairls_protocol::{
    Channel, CostSummary, ErrorKind, Event, Numbered, Outcome, View,
    chats::{ExportFormat, ExportSession},
    code_block, code_span,
    request::Sent,
};
use serde_json::json;

pub(crate) fn feature() -> Feature {
    Feature::default().request(export).command(Export)
}

/// Less what was rewound, what broke off, and what a later event or a subagent's own log has in full.
pub(crate) async fn events_of(session: &Session) -> anyhow::Result<Vec<Numbered>> {
    let (mut subscription, last, mut kept) =
        (session.subscribe(0), session.last_number().await, Vec::<Numbered>::new());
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
                    of_turn.filter(|at| matches!(kept[*at].event, Event::RunCostSummary(_))).map(|at| kept.remove(at));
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

async fn export(
    engine: Engine,
    ExportSession { session, format, include_cost }: ExportSession,
) -> anyhow::Result<String> {
    let chat = engine.session(&session).await?;
    let (title, mut events, mut subagents) = (engine.title_of(&chat).await?, events_of(&chat).await?, Vec::new());
    for Numbered { event, .. } in &events {
        if let Event::SubagentStarted { id, .. } = event
            && subagents.iter().all(|(known, _)| known != id)
        {
            subagents.push((id.clone(), events_of(&*chat.descendant(id).await?).await?));
        }
    }
    let total = total_cost(&events).filter(|_| include_cost);
    if format == ExportFormat::Markdown {
        let parts =
            subagents.iter().map(|(id, events)| format!("# Subagent {id}\n\n{}", markdown(events, include_cost)));
        let head =
            [format!("# {}", code_span(&title)), format!("Chat {session}, in {}.", code_span(&engine.project()))];
        let total = total.map(|total| format!("Cost: {total}"));
        return Ok(head
            .into_iter()
            .chain(total)
            .chain([markdown(&events, include_cost)])
            .chain(parts)
            .collect::<Vec<_>>()
            .join("\n\n"));
    }
    for events in subagents.iter_mut().map(|(_, events)| events).chain([&mut events]) {
        events.retain(|numbered| include_cost || !matches!(numbered.event, Event::RunCostSummary(_)));
    }
    let subagents: BTreeMap<_, _> = subagents.into_iter().map(|(id, events)| (id.0, events)).collect();
    let mut whole =
        json!({ "id": session, "title": title, "project": engine.project(), "events": events, "subagents": subagents });
    if let Some(total) = total {
        whole["cost"] = serde_json::to_value(total)?;
    }
    Ok(format!("{whole:#}"))
}

/// A turn's cost includes its subagents'.
fn total_cost(events: &[Numbered]) -> Option<CostSummary> {
    let costs = events.iter().filter_map(|numbered| {
        if let Event::RunCostSummary(cost) = &numbered.event { Some(cost.clone()) } else { None }
    });
    costs.reduce(|mut total, cost| {
        total += &cost;
        total
    })
}

pub(crate) fn markdown(events: &[Numbered], with_cost: bool) -> String {
    let (mut text, mut is_in_reply) = (String::new(), false);
    for Numbered { event, .. } in events {
        let Some(part) = paragraph(event, with_cost) else { continue };
        let was_in_reply = std::mem::replace(&mut is_in_reply, matches!(event, Event::AssistantChunk { .. }));
        text.extend([if was_in_reply && is_in_reply { "" } else { "\n\n" }, &part]);
    }
    text.trim().to_owned()
}

fn paragraph(event: &Event, with_cost: bool) -> Option<String> {
    let quoted = |text: &str| format!("> {}", text.trim().replace('\n', "\n> "));
    Some(match event {
        Event::UserMessage { text, images: 0 } => format!("## Request\n\n{}", quoted(text)),
        Event::UserMessage { text, images } => {
            format!("## Request\n\n{}\n\nImages, left out here: {images}.", quoted(text))
        }
        Event::AssistantChunk { channel: Channel::Answer, text } => text.clone(),
        Event::ToolRequested { name, arguments, .. } => {
            format!("Call of {}:\n\n{}", code_span(name), code_block("json", &arguments.to_string()))
        }
        Event::ToolExecuted { name, output, is_error, .. } => {
            format!(
                "{} of {}:\n\n{}",
                if *is_error { "Error" } else { "Result" },
                code_span(name),
                code_block("", output)
            )
        }
        Event::SubagentStarted { id, agent, title, .. } => {
            format!("Subagent {id}, {}, works on {}.", code_span(agent), code_span(title))
        }
        Event::Compacted(compaction) if compaction.summary.is_empty() => format!("*{compaction}.*"),
        Event::Compacted(compaction) => format!("*{compaction}:*\n\n{}", quoted(&compaction.summary)),
        Event::RunCostSummary(cost) if with_cost => format!("*{cost}*"),
        Event::TurnFinished { outcome: Outcome::Cancelled, .. } => "**Cancelled.**".to_owned(),
        Event::TurnFinished { reason: Some(reason), .. } => format!("**Stopped:** {}", code_span(reason)),
        _ => return None,
    })
}

struct Export;

#[async_trait]
impl Command for Export {
    fn usage(&self) -> Usage {
        Usage {
            name: "export",
            arguments: "[markdown|json|FILE]",
            description: "Write this whole chat, with its cost, to a file",
        }
    }

    async fn run(&self, context: &Context, target: &str) -> anyhow::Result<Sent> {
        let (engine, session) = (context.engine(), context.session().id().clone());
        if engine.title_of(context.session()).await?.is_empty() {
            return Err(ErrorKind::Invalid.because("nothing has been said in this chat yet").into());
        }
        let is_json = target == "json" || target.to_lowercase().ends_with(".json");
        let is_own_file = ["", "markdown", "md", "json"].contains(&target);
        let path = if is_own_file {
            let folder = engine.sources().folders.data.join("exports");
            std::fs::create_dir_all(&folder)?;
            folder.join(format!("{session}.{}", if is_json { "json" } else { "md" }))
        } else {
            let at_home = target.strip_prefix("~/").zip(engine.sources().environment.get("HOME"));
            at_home.map_or_else(|| context.workspace().resolve(target), |(rest, home)| PathBuf::from(home).join(rest))
        };
        let format = if is_json { ExportFormat::Json } else { ExportFormat::Markdown };
        let text = engine.request(ExportSession { session, format, include_cost: true }).await?;
        // A file of the user's is never overwritten.
        let file =
            std::fs::File::options().write(true).truncate(true).create(true).create_new(!is_own_file).open(&path);
        file.and_then(|mut file| writeln!(file, "{text}"))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(View::markdown(format!("The chat is in {}.", code_span(&path.display().to_string()))).into())
    }
}
