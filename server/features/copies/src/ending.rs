//! What every end of a copy has in common, and `/discard`.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use pairls_agent::{Command, Usage, UserContext};
use pairls_changes::{ChatCopy, Differences};
use pairls_protocol::{
    Error, Event, View,
    changes::{counted, name_some},
    code_span,
    request::Sent,
};

/// The work in a chat's copy, which has been saved as a patch so that no end of it is a loss.
pub(crate) struct Work {
    pub(crate) copy: ChatCopy,
    pub(crate) differences: Differences,
    /// `None` if nothing was changed.
    pub(crate) patch: Option<PathBuf>,
}

impl Work {
    /// The caller holds the chat idle.
    pub(crate) async fn of(context: &UserContext) -> anyhow::Result<Self> {
        let (engine, chat) = (context.engine(), context.session());
        let copy = engine.copy_of(chat.id());
        ensure!(copy.exists(), Error::invalid("this chat has no copy; `/workcopy` starts a chat that has one"));
        let differences = engine.work_in_copy(chat).await?;
        let saved =
            (!differences.changed.is_empty()).then(|| engine.save_patch(chat.id(), "copy", &differences.changed));
        let patch =
            saved.transpose().context("nothing was done, since the work could not be saved as a patch first")?;
        Ok(Self { copy, differences, patch })
    }

    /// Counts the ignored files that commands have made as left out, so that the copy stays for their sake.
    pub(crate) async fn sparing_ignored(mut self) -> anyhow::Result<Self> {
        let copy = self.copy.clone();
        let mut names = tokio::task::spawn_blocking(move || copy.ignored_work()).await?;
        names.retain(|name| !self.differences.changed.iter().any(|changed| changed.name.starts_with(name)));
        self.differences.left_out.extend(names.into_iter().map(|name| format!("{name}, which git ignores")));
        Ok(self)
    }

    /// Deletes the copy, and tells the model its `fate`. Returns what the user must know of files that were left out.
    pub(crate) async fn end(&self, context: &UserContext, fate: &str) -> anyhow::Result<String> {
        let (engine, chat, copy) = (context.engine(), context.session(), self.copy.clone());
        engine.leave_copy(chat).await?;
        let root = engine.workspace().root().display();
        chat.tell_model(format!(
            "{fate} You now work in the project itself, at {root}. Read a file again before you change it."
        ))
        .await?;
        chat.show(Event::StatusChanged).await?;
        if !self.differences.left_out.is_empty() {
            let (names, place) = (name_some(&self.differences.left_out), copy.root().display());
            return Ok(format!(" Left out: {names}. The copy stays in {place} until this chat is deleted."));
        }
        tokio::task::spawn_blocking(move || copy.remove()).await?;
        Ok(String::new())
    }
}

pub(crate) struct Discard;

impl Command for Discard {
    fn usage(&self) -> Usage {
        Usage { name: "discard", arguments: "", description: "Drop this chat's copy, with the work in it" }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        ensure!(
            arguments.is_empty(),
            Error::invalid("/discard drops the whole copy, and takes nothing; `/revert` takes back a part")
        );
        let _idle = context.session().hold_idle().await?;
        let work = Work::of(context).await?;
        let (fate, merged) = if context.session().has_own_copy() {
            ("The user has discarded your copy, with all your changes.", "")
        } else {
            ("The user has merged a part of your copy, and discarded the rest.", " What was already merged stays.")
        };
        let left = work.end(context, fate).await?;
        let kept = work.patch.as_ref().map(|patch| {
            let (files, patch) = (counted(work.differences.changed.len(), "file"), code_span(&patch.to_string_lossy()));
            format!(" Its change to {files} is kept for 30 days in {patch}, which `git apply` takes.")
        });
        let text = format!(
            "The copy is discarded, and this chat now works in your own files.{merged}{}{left}",
            kept.unwrap_or_default()
        );
        Ok(View::markdown(text).into())
    }
}
