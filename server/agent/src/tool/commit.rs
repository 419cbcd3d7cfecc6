//! How a call changes the project: a Changeset is applied or proposed.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use pairls_changes::{Author, Decided, Proposal};
use pairls_protocol::{
    Answer, Decision, Diff, Event, Level,
    changes::{Action, Hunk, ResolveHunks, Scope, name_some},
    request::Mode,
};
use pairls_text::{Change, Changeset, Decoded, Node, unified_diff};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::{
    engine::{Call, Context, Output, UserContext},
    log::Record,
    permission::Effect,
};

const MAX_DIFF_BYTES: usize = 20_000;

/// What became of a Changeset.
pub enum Committed {
    Whole,
    /// The user rejected or amended some of it. The model is to be told this instead of a success.
    Otherwise(Output),
}

impl Call {
    /// Changes the project, at once or hunk by hunk as the rules say. Only paths that the call declared can be written.
    #[crate::boxed]
    pub async fn commit(&self, changeset: Changeset) -> anyhow::Result<Committed> {
        let paths: Vec<_> = changeset.0.iter().flat_map(|change| change.paths()).map(PathBuf::from).collect();
        for path in &paths {
            ensure!(
                self.effects.contains(&Effect::Write(path.clone())),
                "{} was not declared",
                self.workspace().show(path)
            );
        }
        let is_the_users = |path: &&PathBuf| {
            self.workspace().relative(path).is_none() && self.project().workspace().relative(path).is_some()
        };
        if let Some(path) = paths.iter().find(is_the_users).filter(|_| self.session().has_own_copy()) {
            bail!("{} is the user's own file. This chat works in a copy, so use a relative path", path.display());
        }
        changeset.0.iter().try_for_each(|change| self.refuse_masks(change))?;
        let diffs: Vec<_> = changeset.0.iter().filter_map(|change| self.diff_of(change)).collect();
        let committed = self.apply_or_propose(changeset, &paths).await?;
        if matches!(committed, Committed::Whole) {
            self.diffs.lock().extend(diffs);
        }
        Ok(committed)
    }

    async fn apply_or_propose(&self, changeset: Changeset, paths: &[PathBuf]) -> anyhow::Result<Committed> {
        // Work in a copy is reviewed and recorded when it is merged.
        if self.session().is_in_subagents_copy() && paths.iter().all(|path| self.workspace().relative(path).is_some()) {
            self.session().writer().apply(changeset).await?;
            for context in self.lineage().take_while(|context| context.session().is_in_subagents_copy()) {
                context.session().show(files_changed(paths)).await?;
            }
            return Ok(Committed::Whole);
        }
        let policy = self.policy();
        let needs_review =
            self.effects.iter().any(|effect| matches!(effect, Effect::Write(_)) && !policy.allows(effect));
        let only_edits = self.effects.iter().all(|effect| effect.path().is_some());
        match needs_review {
            true => Landing(self).propose(changeset, only_edits.then_some(&self.id)).await,
            false => Landing(self).land(changeset, false).await,
        }
    }

    /// Only of text that the call has written. What it deletes or copies it may have no right to show.
    fn diff_of(&self, change: &Change) -> Option<Diff> {
        let patch = match change {
            Change::Edit { base, edits, .. } => unified_diff(base, &edits.apply(base), 1),
            Change::Swap { new: Some(Node::File { bytes, mode: None }), .. } => {
                unified_diff("", &Decoded::new(bytes)?.text, 1)
            }
            _ => return None,
        };
        let patch = self.secrets().before_cut(&patch[..patch.floor_char_boundary(MAX_DIFF_BYTES)]);
        Some(Diff { path: change.path().to_str()?.into(), patch })
    }

    /// A mask in a file would take the place of the secret that it stands for.
    fn refuse_masks(&self, change: &Change) -> anyhow::Result<()> {
        let (old, new) = match change {
            Change::Edit { base, edits, .. } => (base.as_str(), edits.apply(base)),
            Change::Swap { new: Some(Node::File { bytes, .. }), .. } => {
                ("", String::from_utf8_lossy(bytes).into_owned())
            }
            _ => return Ok(()),
        };
        match self.secrets().added_mask(old, &new) {
            Some(mask) => bail!(
                "nothing was changed: `{mask}` is a placeholder for a hidden secret. Edit around it, or read it from the variable"
            ),
            None => Ok(()),
        }
    }
}

fn files_changed(paths: &[PathBuf]) -> Event {
    let mut paths: Vec<_> = paths.iter().filter(|path| path.to_str().is_some()).cloned().collect();
    paths.dedup();
    Event::FilesChanged { paths }
}

impl UserContext {
    /// Makes a change that the user has asked for. It can be reviewed and undone as the agent's can.
    #[crate::boxed]
    pub async fn change_project(&self, changeset: Changeset) -> anyhow::Result<()> {
        Landing(self).land(changeset, false).await.map(drop)
    }

    /// Has the user decide on a change hunk by hunk. Returns whether they took all of it as it was.
    #[crate::boxed]
    pub async fn propose_change(&self, changeset: Changeset) -> anyhow::Result<bool> {
        Ok(matches!(Landing(self).land(changeset, true).await?, Committed::Whole))
    }
}

/// Brings changes into the project, and records them for review and undo. It judges nothing.
pub(crate) struct Landing<'a>(pub(crate) &'a Context);

impl Landing<'_> {
    /// Changes the project itself, whatever this session works in. The rules, or the user, must have allowed it.
    pub(crate) async fn land(&self, changeset: Changeset, needs_review: bool) -> anyhow::Result<Committed> {
        if needs_review {
            return self.propose(changeset, None).await;
        }
        let paths: Vec<_> = changeset.0.iter().flat_map(|change| change.paths()).map(PathBuf::from).collect();
        let landed = self.0.session().changes().apply(&self.author(), changeset).await?;
        let (in_buffers, on_disk): (Vec<_>, Vec<_>) =
            landed.changes.0.iter().partition(|change| matches!(change, Change::Edit { .. }));
        // Half of it is on the disk, so the project may not build there.
        if !in_buffers.is_empty() && !on_disk.is_empty() {
            let names: Vec<_> = in_buffers.iter().map(|change| self.0.workspace().show(change.path())).collect();
            let text =
                format!("Other files were changed on disk. Still to be saved in the editor: {}.", name_some(&names));
            self.0.session().chat().notify(Level::Info, text).await?;
        }
        if let Some(error) = landed.unrecorded {
            self.warn(format!("this change cannot be reviewed or undone: {error:#}")).await?;
        }
        self.announce(paths).await?;
        Ok(Committed::Whole)
    }

    /// `call` is the one that waits, if it could propose the same again after a crash.
    async fn propose(&self, changeset: Changeset, call: Option<&String>) -> anyhow::Result<Committed> {
        let changes = self.0.session().changes();
        let Proposal { hunks, mut decisions } = changes.propose(&self.author(), changeset).await?;
        if hunks.is_empty() {
            return Ok(Committed::Whole);
        }
        let mut decided = Vec::new();
        let answer = self.until_decided(&hunks, call, &mut decisions, &mut decided).await;
        changes.withdraw(&hunks).await;
        let failure = answer?;
        while decisions.recv_many(&mut decided, 64).await > 0 {}

        let fate = |hunk: &Hunk| decided.iter().find(|decided| decided.id == hunk.id).map(|decided| &decided.action);
        let made = hunks.iter().filter(|hunk| matches!(fate(hunk), Some(Action::Accept | Action::Amend { .. })));
        self.announce(made.map(|hunk| hunk.path.clone()).collect()).await?;
        if hunks.iter().all(|hunk| fate(hunk) == Some(&Action::Accept)) {
            return Ok(Committed::Whole);
        }
        let undecided = match failure {
            Some(error) => format!("not applied: {error:#}"),
            None if self.0.cancel().is_cancelled() => "interrupted before it was decided on".to_owned(),
            None => "not applied, since its file has gone".to_owned(),
        };
        let lines: Vec<_> = hunks
            .iter()
            .map(|hunk| {
                fate(hunk).map_or_else(|| format!("{}: {undecided}", hunk.title), |action| hunk.outcome(action))
            })
            .collect();
        let mut report =
            Output::from(format!("The user did not accept the change as you proposed it.\n{}", lines.join("\n")));
        report.is_error = hunks.iter().all(|hunk| !matches!(fate(hunk), Some(Action::Accept | Action::Amend { .. })));
        Ok(Committed::Otherwise(report))
    }

    /// Asks about what is left for as long as each answer settles something. Returns why the rest could not be made.
    async fn until_decided(
        &self,
        hunks: &[Hunk],
        call: Option<&String>,
        decisions: &mut UnboundedReceiver<Decided>,
        decided: &mut Vec<Decided>,
    ) -> anyhow::Result<Option<anyhow::Error>> {
        let (changes, mut left) = (self.0.session().changes(), hunks.to_vec());
        let log = async |record: fn(String) -> Record| self.0.session().log.append(call.cloned().map(record)).await;
        log(Record::CallWaiting).await?;
        loop {
            let one_by_one =
                async { while decisions.recv_many(decided, 64).await > 0 && log(Record::CallStarted).await.is_ok() {} };
            let Some(Answer::Decision { decision, reason }) = self.0.ask_review(left.clone(), one_by_one).await? else {
                return Ok(None);
            };
            log(Record::CallStarted).await?;
            match decision {
                Decision::Always | Decision::Edit => UserContext::granted_to(self.0).choose_mode(Mode::Apply).await?,
                Decision::Auto => UserContext::granted_to(self.0).choose_mode(Mode::Auto).await?,
                Decision::Allow | Decision::Deny => {}
            }
            let action = if decision == Decision::Deny { Action::Reject { reason } } else { Action::Accept };
            let resolve = async |hunks: &[Hunk]| {
                let scope = Scope::Hunks(hunks.iter().map(|hunk| hunk.id.clone()).collect());
                changes.resolve(&ResolveHunks { scope, action: action.clone() }).await
            };
            let Err(failure) = resolve(&left).await else { return Ok(None) };
            // Changes to whole files depend on one another, and lines do not.
            let (count, mut stale) = (left.len(), Vec::new());
            for hunk in left {
                if hunk.is_whole_file || resolve(std::slice::from_ref(&hunk)).await.is_err() {
                    stale.push(hunk);
                }
            }
            if [0, count].contains(&stale.len()) {
                return Ok(Some(failure));
            }
            self.warn(
                format!("{} is still proposed, and the other changes were applied: {failure:#}", stale[0].title)
                    .replace(", so nothing was changed", ""),
            )
            .await?;
            left = stale;
        }
    }

    /// Runs commands, and has the editor reload the clean buffers whose files they change.
    pub(crate) async fn with_reloading(
        &self,
        run: impl Future<Output = anyhow::Result<Output>>,
    ) -> anyhow::Result<Output> {
        let buffers = self.0.workspace().buffers();
        let mut fresh = buffers.paths();
        fresh.retain(|path| !buffers.is_stale(path));
        let output = run.await;
        let stale: Vec<_> = fresh.into_iter().filter(|path| buffers.is_stale(path)).collect();
        if !stale.is_empty() && !self.0.workspace().reload(&stale).await {
            let names: Vec<_> = stale.iter().map(|path| self.0.workspace().show(path)).collect();
            self.warn(format!("a command changed {} on disk; reload it", name_some(&names))).await?;
        }
        output
    }

    pub(crate) async fn warn(&self, text: String) -> anyhow::Result<()> {
        self.0.session().chat().notify(Level::Warning, text).await
    }

    pub(super) async fn announce(&self, paths: Vec<PathBuf>) -> anyhow::Result<()> {
        let has_any = paths.iter().any(|path| path.to_str().is_some());
        for context in self.0.lineage().filter(|context| has_any && !context.session().is_in_subagents_copy()) {
            context.session().show(files_changed(&paths)).await?;
        }
        Ok(())
    }

    pub(super) fn author(&self) -> Author {
        let chat = self.0.session().chat();
        let turn = chat.log.history().turns.last().map_or(0, |turn| turn.number);
        Author { session: chat.id().clone(), turn, settings: self.0.config().get() }
    }
}
