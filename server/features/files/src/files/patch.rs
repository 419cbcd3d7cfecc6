//! `apply_patch` and `patch`. Each takes either format, since models mix them up.

use std::collections::HashMap;

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_text::{Change, EditSet, FilePatch, comment_for_code};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{changing, commit, entries, existing_text, notebook, prefers_patches, seen::Seen};

pub(super) struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    patch: String,
}

impl Tool for ApplyPatch {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "apply_patch",
        aliases: &[],
        description: "Change files with a patch, all of it or none. Hunks are placed by their context, so give enough \
                      to be unique, or name the enclosing definition after @@.\n\
                      *** Begin Patch\n*** Update File: PATH\n*** Move to: PATH (optional)\n@@\n context\n-old\n+new\n\
                      *** Add File: PATH\n+line\n*** Delete File: PATH\n*** End Patch",
        offered: Offered::To(prefers_patches),
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        let mut effects = Vec::new();
        for file in FilePatch::parse(&arguments.patch).context("the patch cannot be read")? {
            match file {
                FilePatch::Add { path, .. } | FilePatch::Update { path, move_to: None, .. } => {
                    effects.extend(changing(context, &path))
                }
                FilePatch::Delete { path, hunks } => {
                    effects.push(Effect::Write(context.workspace().resolve_entry(&path)));
                    effects
                        .extend(Effect::reading(context.workspace(), path).into_iter().filter(|_| !hunks.is_empty()));
                }
                FilePatch::Update { path, move_to: Some(to), .. } => {
                    effects.extend(changing(context, &path).into_iter().chain(entries::moving(context, &path, &to)?));
                }
            }
        }
        Ok(effects)
    }

    fn subject(&self, arguments: &Arguments) -> String {
        let path =
            |(FilePatch::Add { path, .. } | FilePatch::Delete { path, .. } | FilePatch::Update { path, .. })| path;
        FilePatch::parse(&arguments.patch).unwrap_or_default().into_iter().map(path).collect::<Vec<_>>().join(", ")
    }

    async fn run(&self, Arguments { patch }: Arguments, call: &Call) -> anyhow::Result<Output> {
        let mut changes = Vec::new();
        for file in joined(FilePatch::parse(&patch)?) {
            changes.extend(changes_for(call, file).await.context("nothing was changed")?);
        }
        ensure!(!changes.is_empty(), "the patch changes nothing");
        commit(call, changes).await
    }
}

/// Several updates of one file become one, so that all their hunks are placed in the same text. Deleting a file and
/// adding it again is a rewrite.
fn joined(files: Vec<FilePatch>) -> Vec<FilePatch> {
    let (mut joined, mut places) = (Vec::new(), HashMap::new());
    let added: Vec<_> = files
        .iter()
        .filter_map(|file| if let FilePatch::Add { path, .. } = file { Some(path.clone()) } else { None })
        .collect();
    for file in files.into_iter().filter(|file| !matches!(file, FilePatch::Delete { path, .. } if added.contains(path)))
    {
        let earlier = if let FilePatch::Update { path, .. } = &file {
            *places.entry(path.clone()).or_insert(joined.len())
        } else {
            joined.len()
        };
        match (joined.get_mut(earlier), file) {
            (Some(FilePatch::Update { hunks, move_to, .. }), FilePatch::Update { hunks: more, move_to: later, .. }) => {
                hunks.append(more);
                *move_to = later.or(move_to.take());
            }
            (_, file) => joined.push(file),
        }
    }
    joined
}

async fn changes_for(call: &Call, file: FilePatch) -> anyhow::Result<Vec<Change>> {
    let workspace = call.workspace();
    match file {
        FilePatch::Add { path: name, text } => {
            let path = workspace.resolve(&name);
            let Some(base) = workspace.text(&path)? else { return Ok(vec![Change::create(path, text)]) };
            notebook::ensure_replaceable(&path, &base)?;
            ensure!(
                Seen::is_whole(call, &path, &notebook::shown(&path, &base)),
                "{name} already exists, with text that you have not seen; read it first"
            );
            if let Some(comment) = comment_for_code(&base, &text) {
                bail!("{name} would lose many lines, with only `{comment}` in their place; update it instead");
            }
            Ok(vec![Change::Edit { path, edits: EditSet::rewrite(&base, 0..base.len(), &text), base }])
        }
        FilePatch::Delete { path, hunks } => {
            if !hunks.is_empty() {
                let text = existing_text(call, &workspace.resolve(&path))?;
                let left = hunks.apply(&text).with_context(|| format!("in {path}"))?.apply(&text);
                ensure!(left.is_empty(), "{path} has more text than the patch deletes");
            }
            Ok(vec![entries::removal(call, &path).await?])
        }
        FilePatch::Update { path: name, move_to, hunks } => {
            let mut path = workspace.resolve(&name);
            let edit = (!hunks.is_empty()).then(|| {
                existing_text(call, &path)
                    .and_then(|base| Ok((notebook::edits_of(&path, &base, |text| Ok(hunks.apply(text)?))?, base)))
            });
            let (edit, mut changes) = (edit.transpose().with_context(|| format!("in {name}"))?, Vec::new());
            let is_another = |to: &String| {
                workspace.resolve_entry(to) != workspace.resolve_entry(&name)
                    || (*to != name && workspace.has_in_other_case(&workspace.root().join(to)))
            };
            if let Some(to) = move_to.filter(is_another) {
                changes.push(entries::relocation(call, &name, &to).await?);
                if workspace.resolve_entry(&name) == path {
                    changes[0].path().clone_into(&mut path);
                }
            }
            changes.extend(edit.filter(|(edits, _)| !edits.is_empty()).map(|(edits, base)| Change::Edit {
                path,
                base,
                edits,
            }));
            Ok(changes)
        }
    }
}

pub(super) struct Patch;

impl Tool for Patch {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "patch",
        aliases: &[],
        description: "Apply a unified diff to one or more files, all of it or none. Hunks are placed by their context.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ApplyPatch.effects(arguments, context)
    }

    fn subject(&self, arguments: &Arguments) -> String {
        ApplyPatch.subject(arguments)
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        ApplyPatch.run(arguments, call).await
    }
}
