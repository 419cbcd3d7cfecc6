//! `/merge`: a copy's work becomes hunks over the user's present text.

use std::fmt::Write;

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{Action, Command, Effect, MergedAt, Usage, UserContext};
use pairls_changes::Merged;
use pairls_protocol::{Error, Level, changes::name_some, request::Sent};
use pairls_text::Changeset;

use crate::ending::Work;

pub(crate) struct Merge;

impl Command for Merge {
    fn usage(&self) -> Usage {
        Usage {
            name: "merge",
            arguments: "",
            description: "Bring the work in this chat's copy into your files, as hunks",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        ensure!(
            arguments.is_empty(),
            Error::invalid("/merge brings the whole change, and takes nothing; revert afterwards what you do not want")
        );
        let idle = context.session().hold_idle().await?;
        let work = Work::of(context).await?.sparing_ignored().await?;
        ensure!(work.patch.is_some(), Error::invalid("nothing has changed in this copy; `/discard` drops it"));
        if context.session().has_own_copy() {
            context.choose(MergedAt(context.session().last_number().await)).await?;
            context.engine().leave_copy(context.session()).await?;
        }
        drop(idle);
        let in_project = context.reloaded().await?;
        let merging = async move |context, _| {
            merge(&context, &work).await.context("the merge is not finished; send /merge to continue it")
        };
        in_project.start_work("/merge".to_owned(), merging).await
    }
}

async fn merge(context: &UserContext, work: &Work) -> anyhow::Result<String> {
    let (workspace, policy) = (context.workspace(), context.policy());
    // A command in the copy can write what no tool may write in the project.
    let (allowed, refused): (Vec<_>, Vec<_>) = work.differences.changed.iter().cloned().partition(|difference| {
        let path = workspace.root().join(&difference.name);
        workspace.is_direct(&path) && policy.judge(&Effect::Write(path)).action != Action::Deny
    });
    let mut left: Vec<_> = refused.into_iter().map(|difference| difference.name).collect();
    let Merged { clean, conflicts } = pairls_changes::merge(workspace, &[allowed]);
    let (guarded, plain): (Vec<_>, Vec<_>) = clean.0.into_iter().partition(|change| policy.is_guarded(change.path()));
    let mut merged: Vec<_> = plain.iter().map(|change| workspace.show(change.path())).collect();
    if !plain.is_empty() {
        context.change_project(Changeset(plain)).await?;
    }
    let undecided = guarded.iter().map(|change| workspace.show(change.path()));
    let undecided: Vec<_> =
        undecided.chain(conflicts.iter().map(|conflict| conflict.difference.name.clone())).collect();
    if !undecided.is_empty() && !context.is_attended() {
        let root = workspace.root().display();
        context.session().tell_model(format!("The user is merging your copy. You now work at {root}.")).await?;
        bail!("somebody must decide on {}, in the terminal or an editor; the rest is merged", name_some(&undecided));
    }
    let mut decide = async |name: String, why: &str, changes| {
        context.session().notify(Level::Warning, format!("{name} {why}")).await?;
        let is_taken = context.propose_change(Changeset(changes)).await?;
        if is_taken { &mut merged } else { &mut left }.push(name);
        anyhow::Ok(())
    };
    for change in guarded {
        decide(workspace.show(change.path()), "is protected, so its change is only proposed.", vec![change]).await?;
    }
    for conflict in conflicts {
        let why = "was changed in the same place here and in the copy, so the copy's version is only proposed.";
        decide(conflict.difference.name.clone(), why, conflict.changes(workspace)).await?;
    }
    merged.sort();
    merged.dedup();
    let mut report = match &merged[..] {
        [] => "Nothing was merged.".to_owned(),
        names => format!("Merged {}.", name_some(names)),
    };
    if let Some(patch) = work.patch.as_ref().filter(|_| !left.is_empty()) {
        write!(report, " Not taken in full: {}. The whole change is in {}.", name_some(&left), patch.display())?;
    }
    let left_out = work.end(context, &format!("The user has merged your copy. {report}")).await?;
    Ok(format!("{report}{left_out}\nThis chat now works in your own files. /undo takes the merge back."))
}
