//! A whole chat as Markdown or JSON: `session/export` and `/export`.

use std::{io::Write, path::PathBuf};

use anyhow::Context as _;
use pairls_agent::{Command, Engine, Feature, Usage, UserContext};
use pairls_protocol::{
    CostSummary, ErrorKind, Event, Numbered, View,
    chats::{ExportFormat, ExportSession},
    code_span,
    request::Sent,
};
use serde_json::json;

pub(crate) fn feature() -> Feature {
    Feature::default().request(export).command(Export)
}

async fn export(
    engine: Engine,
    ExportSession { session, format, include_cost }: ExportSession,
) -> anyhow::Result<String> {
    let chat = engine.session(&session).await?;
    let (title, mut events, mut subagents) = (engine.title_of(&chat).await?, chat.lasting_events().await?, Vec::new());
    for Numbered { event, .. } in &events {
        if let Event::SubagentStarted { id, .. } = event
            && subagents.iter().all(|(known, _)| known != id)
        {
            subagents.push((id.clone(), chat.descendant(id).await?));
        }
    }
    let total = total_cost(&events).filter(|_| include_cost);
    if format == ExportFormat::Markdown {
        let mut parts =
            vec![format!("# {}", code_span(&title)), format!("Chat {session}, in {}.", code_span(&engine.key()))];
        parts.extend(total.map(|total| format!("Cost: {total}")));
        parts.push(chat.to_markdown(include_cost).await?);
        for (id, subagent) in &subagents {
            parts.push(format!("# Subagent {id}\n\n{}", subagent.to_markdown(include_cost).await?));
        }
        return Ok(parts.join("\n\n"));
    }
    let is_wanted = |numbered: &Numbered| include_cost || !matches!(numbered.event, Event::RunCostSummary(_));
    events.retain(is_wanted);
    let mut whole =
        json!({ "id": session, "title": title, "project": engine.key(), "events": events, "subagents": {} });
    for (id, subagent) in subagents {
        whole["subagents"][id.0] =
            json!(subagent.lasting_events().await?.into_iter().filter(is_wanted).collect::<Vec<_>>());
    }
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

struct Export;

impl Command for Export {
    fn usage(&self) -> Usage {
        Usage {
            name: "export",
            arguments: "[markdown|json|FILE]",
            description: "Write this whole chat, with its cost, to a file",
        }
    }

    async fn run(&self, context: &UserContext, target: &str) -> anyhow::Result<Sent> {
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
