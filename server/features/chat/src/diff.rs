//! `/diff`: the whole change at a glance.

use std::fmt::Write;

use anyhow::bail;
use async_trait::async_trait;
use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_changes::{Direction, FileChange};
use pairls_protocol::{Error, View, code_block, code_span, request::Sent};

const MAX_FILES: usize = 500;
const MAX_DIFF_BYTES: usize = 200_000;

pub(crate) fn feature() -> Feature {
    Feature::default().command(Diff)
}

struct Diff;

#[async_trait]
impl Command for Diff {
    fn usage(&self) -> Usage {
        Usage {
            name: "diff",
            arguments: "[turn|chat]",
            description: "Show all that the last turn, or this whole chat, has changed",
        }
    }

    async fn run(&self, context: &UserContext, which: &str) -> anyhow::Result<Sent> {
        let (changes, session) = (context.engine().changes(), context.session().id());
        changes.catch_up().await?;
        let mut turns = changes.turns(session, Direction::Undo).await?;
        match which {
            "" | "turn" => turns.truncate(1),
            "chat" => turns.reverse(),
            _ => bail!(Error::invalid("/diff takes `turn` or `chat`")),
        }
        let files = changes.summary(session, &turns).await?;
        let (mut list, mut diffs) = (String::new(), String::new());
        for FileChange { path, fate, diff } in files.iter().take(MAX_FILES) {
            let name = code_span(&context.workspace().show(path));
            let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
            let is_shown =
                !diff.is_empty() && diffs.len() + diff.len() <= MAX_DIFF_BYTES && !context.policy().is_secret(path);
            let note = if is_shown || diff.is_empty() { "" } else { " (not shown)" };
            writeln!(list, "- {name} {}{note}", format!("+{} −{} {fate}", count('+'), count('-')).trim_end())?;
            if is_shown {
                write!(diffs, "\n{name}\n\n{}\n", code_block("diff", diff))?;
            }
        }
        match files.len() {
            0 => list.push_str("This chat has changed nothing that is still there."),
            1..=MAX_FILES => {}
            count => writeln!(list, "- and {} more", count - MAX_FILES)?,
        }
        list += &diffs;
        context.secrets().mask(&mut list);
        Ok(View::markdown(list).into())
    }
}
