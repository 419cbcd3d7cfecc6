//! Subagents that work in copies of the project, and how their work comes back.
//!
//! Nothing that a writer has done is lost: what does not reach the project is set aside as a patch.

use std::{fs, path::Path, time::Duration};

use anyhow::Context as _;
use pairls_changes::{Conflict, Difference, WorkingCopy};
use pairls_protocol::{SubagentId, changes::name_some, request::Mode};
use pairls_text::Changeset;

use crate::{
    engine::Context,
    log::Subagent,
    permission::{Action, Agent, Effect},
    subagents::Subagents,
    tool::{Committed, Landing},
};

/// How long the copies of a chat that nobody goes on with are kept.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// One merge at a time, so that each starts from what the last has left.
#[derive(Default)]
struct Merging(tokio::sync::Mutex<()>);

/// What became of some writers' work.
#[derive(Debug, Default)]
pub struct Merge {
    /// The files that were changed, or offered for review.
    pub files: Vec<String>,
    /// Whatever did not simply land, worded for the model.
    pub troubles: Vec<String>,
    /// Whether there was work, and none of it was taken.
    pub has_failed: bool,
}

impl std::fmt::Display for Merge {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.files[..] {
            [] => formatter.write_str("No change was brought into the project.")?,
            files => write!(formatter, "Brought into the project: {}.", name_some(files))?,
        }
        self.troubles.iter().try_for_each(|trouble| write!(formatter, "\n{trouble}"))
    }
}

/// The working copies of one session's subagents.
#[derive(Clone, Copy)]
pub struct Copies<'a>(&'a Context);

impl<'a> Subagents<'a> {
    pub fn copies(self) -> Copies<'a> {
        Copies(self.0)
    }
}

impl Copies<'_> {
    /// Whether an agent of this name could change anything here, and so needs a copy to work beside others.
    pub(crate) fn would_write(&self, agent: &str) -> bool {
        self.0.policy().mode() != Mode::Plan && Agent::named(self.0.config(), agent).is_ok_and(|agent| !agent.read_only)
    }

    /// The nearest work that is in the project itself, whose rules say what may reach it.
    fn in_project(&self) -> &Context {
        self.0.lineage().find(|context| !context.session().is_in_subagents_copy()).unwrap_or(self.0)
    }

    /// Makes a subagent's copy equal to the project. Work in it that has not been merged is lost.
    pub async fn refresh(&self, id: &SubagentId) -> anyhow::Result<()> {
        let (copy, context) = (self.0.session().copy_for(id), self.in_project().clone());
        let refresh = move || {
            let (policy, mut written) = (context.policy(), context.session().chat().changed_files());
            written.retain(|path| !policy.is_secret(path));
            copy.refresh(context.workspace(), &written, &|path| policy.allows(&Effect::Read(path.to_owned())))
        };
        tokio::task::spawn_blocking(refresh).await?.context("cannot make a working copy")
    }

    /// Merges what a writer has done, and gives it what the others have merged.
    pub async fn catch_up(&self, id: &SubagentId) -> anyhow::Result<Merge> {
        let merge = self.merge(&[self.0.session().chat().subagent(id)?]).await?;
        self.refresh(id).await.map(|()| merge)
    }

    /// Deletes copies, with any work in them.
    pub async fn remove(&self, ids: impl IntoIterator<Item = &SubagentId>) -> anyhow::Result<()> {
        let copies: Vec<_> = ids.into_iter().map(|id| self.0.session().copy_for(id)).collect();
        let folder = self.0.session().chat().copies.clone();
        let remove = move || {
            copies.iter().for_each(WorkingCopy::remove);
            let is_of_a_copy = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with(char::is_numeric);
            if !folder.read_dir().into_iter().flatten().flatten().any(is_of_a_copy) {
                let removed = fs::remove_dir_all(folder.join("objects")).and_then(|()| fs::remove_dir(&folder));
                removed.unwrap_or_else(|error| tracing::debug!("{} stays: {error}", folder.display()));
            }
            folder.parent().map(forget_old_copies);
        };
        Ok(tokio::task::spawn_blocking(remove).await?)
    }

    async fn work_of(&self, id: &SubagentId) -> anyhow::Result<pairls_changes::Differences> {
        let copy = self.0.session().copy_for(id);
        let written: Vec<_> = self.0.session().descendant(id).await?.log.history().changed.iter().cloned().collect();
        tokio::task::spawn_blocking(move || copy.differences(&written)).await?
    }

    /// Saves unfinished work as a patch, and says where. `None` if there is none.
    #[crate::boxed]
    pub async fn set_aside(&self, id: &SubagentId) -> anyhow::Result<Option<String>> {
        let work = self.work_of(id).await?.changed;
        (!work.is_empty()).then(|| self.save_patch(id, &work)).transpose()
    }

    fn save_patch(&self, id: &SubagentId, work: &[Difference]) -> anyhow::Result<String> {
        let saved = self.0.project().save_patch(self.0.session().chat().id(), &format!("subagent-{id}"), work);
        let path = saved.context("cannot save a subagent's work as a patch")?;
        let names: Vec<_> = work.iter().map(|difference| difference.name.clone()).collect();
        Ok(format!("Subagent {id}'s change to {} is set aside in {}.", name_some(&names), path.display()))
    }

    /// Brings these writers' work into the project as one change. Where two meet, the user decides.
    ///
    /// It fails if the turn is stopped, and can then be run again.
    #[crate::boxed]
    pub async fn merge(&self, writers: &[Subagent]) -> anyhow::Result<Merge> {
        let (mut merge, mut works) = (Merge::default(), Vec::new());
        for writer in writers {
            works.push(self.allowed_work(&writer.id, &mut merge).await?);
        }
        if works.iter().all(Vec::is_empty) {
            return Ok(merge);
        }
        let (merging, project) = (self.0.session().chat().state::<Merging>(), self.in_project());
        let _alone = merging.0.lock().await;
        let pairls_changes::Merged { clean, conflicts } = pairls_changes::merge(project.workspace(), &works);
        let (policy, files) =
            (project.policy(), clean.0.iter().map(|change| project.workspace().show(change.path())).collect());
        let asks_itself = |writer: &Subagent| {
            let rules = Agent::named(self.0.config(), &writer.agent).unwrap_or_default().permissions;
            rules.iter().any(|rule| rule.asks_about_edits())
        };
        let needs_review = (self.0.is_attended() && writers.iter().any(asks_itself))
            || clean.0.iter().any(|change| !policy.allows(&Effect::Write(change.path().to_owned())));
        match if clean.0.is_empty() { Ok(Committed::Whole) } else { Landing(self.0).land(clean, needs_review).await } {
            Ok(Committed::Whole) => merge.files = files,
            _ if self.0.cancel().is_cancelled() => anyhow::bail!("interrupted while the work was being merged"),
            Ok(Committed::Otherwise(output)) => {
                merge.has_failed = output.is_error;
                merge.troubles.push(output.text);
            }
            Err(error) => {
                let patches = writers.iter().zip(&works).filter(|(_, work)| !work.is_empty());
                let patches = patches.map(|(writer, work)| self.save_patch(&writer.id, work));
                let patches = patches.collect::<anyhow::Result<Vec<_>>>()?.join(" ");
                self.tell_both(format!("Nothing was merged: {error:#}. {patches}"), &mut merge).await?;
                return Ok(Merge { has_failed: true, ..merge });
            }
        }
        // From here on the copies hold only what is still to be decided, in case this is run again.
        for (index, (writer, work)) in writers.iter().zip(&works).enumerate().filter(|(_, (_, work))| !work.is_empty())
        {
            let is_open =
                |name: &str| conflicts.iter().any(|open| open.writer == index && open.difference.name == name);
            let settled = work.iter().map(|one| one.name.as_str()).filter(|name| !is_open(name));
            self.0.session().copy_for(&writer.id).forget(&settled.collect::<Vec<_>>())?;
        }
        for conflict in &conflicts {
            self.settle(&writers[conflict.writer].id, conflict, &mut merge).await?;
            self.0.session().copy_for(&writers[conflict.writer].id).forget(&[&conflict.difference.name])?;
        }
        Ok(merge)
    }

    /// A command in a copy can write what no tool may write in the project.
    async fn allowed_work(&self, id: &SubagentId, merge: &mut Merge) -> anyhow::Result<Vec<Difference>> {
        let (found, project) = (self.work_of(id).await?, self.in_project());
        let policy = project.policy();
        let is_allowed = |path: &Path| {
            let may_write = match policy.judge(&Effect::Write(path.to_owned())).action {
                Action::Allow => true,
                Action::Ask => self.0.is_attended(),
                Action::Deny => false,
            };
            // A conflict would show the model what is there.
            may_write
                && project.workspace().is_direct(path)
                && (!path.exists() || policy.allows(&Effect::Read(path.to_owned())))
        };
        let (allowed, refused): (Vec<_>, Vec<_>) = found
            .changed
            .into_iter()
            .partition(|difference| is_allowed(&project.workspace().root().join(&difference.name)));
        if !refused.is_empty() {
            self.tell_both(format!("The rules do not allow all of it. {}", self.save_patch(id, &refused)?), merge)
                .await?;
        }
        if !found.left_out.is_empty() {
            self.tell_both(format!("Left out of subagent {id}'s work: {}.", name_some(&found.left_out)), merge).await?;
        }
        Ok(allowed)
    }

    async fn settle(&self, id: &SubagentId, conflict: &Conflict, merge: &mut Merge) -> anyhow::Result<()> {
        let (name, changes) = (&conflict.difference.name, conflict.changes(self.in_project().workspace()));
        let cause = format!("Conflict in {name}: subagent {id} changed what was also changed by someone else.");
        if !self.0.is_attended() {
            let patch = self.save_patch(id, std::slice::from_ref(&conflict.difference))?;
            return self
                .tell_both(format!("{cause} Nobody is there to decide, so the other version stays. {patch}"), merge)
                .await;
        }
        Landing(self.0).warn(format!("{cause} Accept its version, or reject it to keep the other.")).await?;
        let outcome = match Landing(self.0).land(Changeset(changes), true).await {
            _ if self.0.cancel().is_cancelled() => anyhow::bail!("interrupted while a conflict was under review"),
            Ok(Committed::Whole) => format!("The user chose subagent {id}'s version."),
            Ok(Committed::Otherwise(output)) => output.text,
            Err(error) => format!("{error:#}. {}", self.save_patch(id, std::slice::from_ref(&conflict.difference))?),
        };
        merge.troubles.push(format!("{cause} {outcome}"));
        Ok(())
    }

    async fn tell_both(&self, trouble: String, merge: &mut Merge) -> anyhow::Result<()> {
        merge.troubles.push(trouble.clone());
        Landing(self.0).warn(trouble).await
    }
}

/// `folder` holds one for each chat.
fn forget_old_copies(folder: &Path) {
    let is_old =
        |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok().map(|age| age > KEPT_FOR);
    let chats = folder.read_dir().into_iter().flatten().flatten();
    chats.filter(|entry| is_old(entry) == Some(true)).for_each(|entry| drop(fs::remove_dir_all(entry.path())));
}
