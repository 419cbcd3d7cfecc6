//! Credits a command with what its supervisor saw it write, and with nothing else.

use std::path::PathBuf;

use pairls_protocol::changes::name_some;
use pairls_text::{Change, Changeset};

use crate::{Author, Changes, Recorder, checkpoints::Step, git, journal::Harvest, review::Review};

const MAX_VACATED: usize = 1_000;

/// A command that is about to run under a supervisor that reports its writes.
pub struct Witnessed {
    journal: PathBuf,
    author: Author,
    head: String,
}

impl Changes {
    pub fn witness(&self, author: &Author) -> (Witnessed, Recorder) {
        let (journal, head) = (self.journals.reserve(), git::head(&self.workspace));
        let mut recorder = Recorder::new(journal.clone(), self.workspace.tops(), author.clone(), head.clone());
        recorder.vacated = self.vacated.lock().get(&author.session).cloned().unwrap_or_default();
        (Witnessed { journal, author: author.clone(), head }, recorder)
    }

    /// Marks and stores what the command has changed so far, and returns that. What its jobs do is taken in later.
    pub async fn after_witnessed(
        &self,
        Witnessed { journal, author, head }: Witnessed,
        left_jobs: bool,
    ) -> anyhow::Result<Changeset> {
        let mut review = self.review.lock().await;
        self.journals.release(&journal);
        let changes = self.take_in(&mut review, journal, !left_jobs, Some(&author)).await?;
        self.note_moved_head(&author, &head).await?;
        Ok(changes)
    }

    /// Takes in what jobs have written meanwhile, and what a process that has died left unrecorded.
    pub async fn catch_up(&self) -> anyhow::Result<()> {
        for journal in self.journals.unattended() {
            self.take_in(&mut *self.review.lock().await, journal, false, None).await?;
        }
        Ok(())
    }

    /// `known` has the author's settings, which a journal does not.
    async fn take_in(
        &self,
        review: &mut Review,
        journal: PathBuf,
        is_over: bool,
        known: Option<&Author>,
    ) -> anyhow::Result<Changeset> {
        let Some(mut harvest) = Harvest::read(&journal, is_over)? else { return Ok(Changeset::default()) };
        let author = known.unwrap_or(&harvest.author).clone();
        // Its chat may have been deleted.
        if known.is_none() && self.store.session(&author.session.0).await?.is_none() {
            return Ok(harvest.finish().map(|()| Changeset::default())?);
        }
        let gaps = harvest.gaps.iter().map(|((reason, is_loss), paths)| {
            let names: Vec<_> = paths.iter().map(|path| self.workspace.show(path)).collect();
            (if *is_loss { Step::Lost } else { Step::Uncovered })(format!("{} ({reason})", name_some(&names)))
        });
        let steps: Vec<_> = harvest.changes.iter().cloned().map(Step::Change).chain(gaps).collect();
        if !steps.is_empty() {
            self.add_steps_at(harvest.head.clone(), &author, steps).await?;
        }
        self.set_aside(&author, std::mem::take(&mut harvest.replaced), false).await?;
        harvest.finish()?;
        self.note_vacated(&author, &harvest);
        let marked = harvest.changes.iter().filter(|change| !harvest.ignored.contains(change.path()));
        let marked = Changeset(marked.cloned().collect());
        // What a checkout or a commit brought is not for review.
        if !marked.0.is_empty() && git::head(&self.workspace) == harvest.head {
            review.mark(&author, &marked).await?;
            self.hunks_changed.send_replace(());
        }
        Ok(Changeset(harvest.changes))
    }

    fn note_vacated(&self, author: &Author, harvest: &Harvest) {
        let places = harvest.changes.iter().filter_map(|change| match change {
            Change::Move { from, .. } => Some(from.clone()),
            Change::Swap { path, new: None, .. } if harvest.ignored.contains(path) => Some(path.clone()),
            _ => None,
        });
        let mut all = self.vacated.lock();
        let own = all.entry(author.session.clone()).or_default();
        own.extend(places);
        own.sort();
        own.dedup_by(|inner, outer| inner.starts_with(outer));
        own.truncate(MAX_VACATED);
    }
}
