//! Going back: the checkpoint requests, and `/undo`, `/redo`, `/rewind` and `/restore`.

use pairls_agent::{Command, Context, Engine, Feature, MergedAt, Session, Usage, UserContext};
use pairls_changes::{Direction, Removed};
use pairls_protocol::{
    Choice, ErrorKind, Event, SessionId, View,
    changes::{Redo, Restored, Rewind, Rewound, Undo, name_some},
    request::Sent,
};

const LABEL_CHARS: usize = 60;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .request(|engine, Undo { session, turn, unknown_too }| {
            step(engine, session, Direction::Undo, turn, unknown_too)
        })
        .request(|engine, Redo { session }| step(engine, session, Direction::Redo, None, None))
        .request(rewind)
        .command(Step(Direction::Undo))
        .command(Step(Direction::Redo))
        .command(ChooseRewind)
        .command(Restore)
}

async fn step(
    engine: Engine,
    session: SessionId,
    direction: Direction,
    turn: Option<u64>,
    unknown_too: Option<bool>,
) -> anyhow::Result<Restored> {
    let session = engine.session(&session).await?;
    let _idle = session.hold_idle().await?;
    if turn.is_some() && engine.changes_of(&session).turns(session.id(), direction).await?.first() != turn.as_ref() {
        return Err(ErrorKind::Invalid
            .because("nothing was changed: turns are undone and redone in order, and that one is not next")
            .into());
    }
    let restored = engine.changes_of(&session).step(session.id(), direction, unknown_too).await?;
    tell_model(&session, if direction == Direction::Undo { "undid" } else { "brought back" }, &restored).await?;
    Ok(restored)
}

async fn rewind(engine: Engine, Rewind { session, turn, what }: Rewind) -> anyhow::Result<Restored> {
    let session = engine.session(&session).await?;
    let _idle = session.hold_idle().await?;
    session.turn(turn)?;
    let is_first = session.turns().first().is_some_and(|first| first.number == turn);
    if what != Rewound::Chat && !is_first && turn <= session.choice::<MergedAt>().0 {
        let why = "that turn ran in a copy whose work was merged as a whole; `/revert` takes back a part of it";
        return Err(ErrorKind::Invalid.because(why).into());
    }
    // The code goes first, since it can fail, and must then leave the chat as it is.
    let restored = if what == Rewound::Chat {
        Restored::default()
    } else {
        engine.changes_of(&session).undo_from(session.id(), turn).await?
    };
    if what == Rewound::Code {
        tell_model(&session, "undid", &restored).await?;
    } else {
        engine.rewind(&session, turn).await?;
    }
    Ok(restored)
}

async fn tell_model(session: &Session, verb: &str, restored: &Restored) -> anyhow::Result<()> {
    // Clients then learn which turns are undone.
    session.show(Event::StatusChanged).await?;
    let files = [&restored.files[..], &restored.deleted].concat();
    if files.is_empty() {
        return Ok(());
    }
    session.tell_model(format!("The user {verb} your changes to {}.", name_some(&files))).await
}

struct Step(Direction);

impl Command for Step {
    fn usage(&self) -> Usage {
        match self.0 {
            Direction::Undo => Usage {
                name: "undo",
                arguments: "[all|known]",
                description: "Undo the last turn's changes to files, and keep your own edits",
            },
            Direction::Redo => {
                Usage { name: "redo", arguments: "", description: "Reapply what the last undo or revert removed" }
            }
        }
    }

    async fn run(&self, context: &UserContext, which: &str) -> anyhow::Result<Sent> {
        let unknown_too = match (self.0, which) {
            (_, "") => None,
            (Direction::Undo, "all" | "known") => Some(which == "all"),
            _ => {
                return Err(ErrorKind::Invalid.because("/undo takes `all` or `known`, and /redo takes nothing").into());
            }
        };
        Ok(View::markdown(
            step(context.engine().clone(), context.session().id().clone(), self.0, None, unknown_too)
                .await?
                .to_string(),
        )
        .into())
    }
}

struct ChooseRewind;

impl Command for ChooseRewind {
    fn usage(&self) -> Usage {
        Usage {
            name: "rewind",
            arguments: "[TURN [code|chat|both]]",
            description: "Go back to just before an earlier turn",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (turns, words) = (context.session().turns(), arguments.split_whitespace().collect::<Vec<_>>());
        let Some(position) = words.first() else {
            let choices = turns.iter().zip(1..).map(|(turn, position): (_, usize)| Choice {
                label: turn.message.lines().next().unwrap_or_default().chars().take(LABEL_CHARS).collect(),
                detail: format!("turn {position}"),
                command: format!("/rewind {position}"),
            });
            let picker = View::Picker { title: "Rewind to before which message?".into(), choices: choices.collect() };
            return Ok(if turns.is_empty() { View::markdown("This chat has no turns yet.") } else { picker }.into());
        };
        let turn = turn_at(context, position)?;
        let what = match words[1..] {
            [] => return Ok(what_picker(position).into()),
            ["code"] => Rewound::Code,
            ["chat"] => Rewound::Chat,
            ["both"] => Rewound::Both,
            _ => return Err(ErrorKind::Invalid.because("after the turn, say `code`, `chat` or `both`").into()),
        };
        let restored = context.engine().request(Rewind { session: context.session().id().clone(), turn, what }).await?;
        Ok(View::markdown(match what {
            Rewound::Code => restored.to_string(),
            Rewound::Chat => format!("The chat is back before turn {position}. The files are as they were."),
            Rewound::Both => format!("The chat is back before turn {position}. {restored}"),
        })
        .into())
    }
}

/// The number of the event that began a turn, from its place in the list that `/rewind` shows.
pub(crate) fn turn_at(context: &Context, position: &str) -> anyhow::Result<u64> {
    let turns = context.session().turns();
    let turn = position.parse::<usize>().ok().and_then(|position| turns.get(position.checked_sub(1)?));
    Ok(turn
        .ok_or_else(|| ErrorKind::Invalid.because(format!("this chat has no turn {position}; `/rewind` lists them")))?
        .number)
}

fn what_picker(position: &str) -> View {
    let choices = [("both", "The files and the chat"), ("code", "The files only"), ("chat", "The chat only")];
    let choice = |(word, label): (&str, &str)| Choice {
        label: label.into(),
        detail: String::new(),
        command: format!("/rewind {position} {word}"),
    };
    View::Picker { title: "What should be rewound?".into(), choices: choices.map(choice).into() }
}

struct Restore;

impl Command for Restore {
    fn usage(&self) -> Usage {
        Usage {
            name: "restore",
            arguments: "[NUMBER|PATH]",
            description: "Bring back a file as it was before a change, an undo or a revert",
        }
    }

    async fn run(&self, context: &UserContext, which: &str) -> anyhow::Result<Sent> {
        let (changes, workspace) = (context.engine().changes_of(context.session()), context.workspace());
        let removed = changes.removed().await?;
        if which.is_empty() {
            let choice = |removed: &Removed| {
                let time = jiff::Timestamp::from_millisecond(removed.at_ms)
                    .unwrap_or_default()
                    .to_zoned_datetime(jiff::tz::TimeZone::system());
                let detail = format!("until {}", time.strftime("%F %T"));
                Choice { label: workspace.show(&removed.path), detail, command: format!("/restore {}", removed.id) }
            };
            let picker =
                View::Picker { title: "Restore which file?".into(), choices: removed.iter().map(choice).collect() };
            return Ok(if removed.is_empty() {
                View::markdown("There is nothing to restore in this project.")
            } else {
                picker
            }
            .into());
        }
        let chosen = removed
            .into_iter()
            .find(|removed| removed.id.to_string() == which || removed.path == workspace.resolve(which));
        let chosen = chosen.ok_or_else(|| ErrorKind::Invalid.because(format!("`/restore` does not list {which}")))?;
        let (name, change) = (workspace.show(&chosen.path), changes.restoring(chosen).await?);
        let restore = |context: UserContext, _| async move {
            context.change_project(change.into()).await.map(|()| format!("Restored {name}. `/undo` takes that back."))
        };
        context.start_work(format!("/restore {which}"), restore).await
    }
}
