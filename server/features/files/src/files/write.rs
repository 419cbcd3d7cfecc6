//! `write` and `append_to_file`.

use anyhow::{bail, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_text::{Change, EditSet, comment_for_code, with_typography_of};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{changing, commit, notebook, read::page, seen::Seen};

pub(super) struct Write;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    path: String,
    content: String,
}

impl Tool for Write {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "write",
        aliases: &["write_file", "create", "update_file"],
        description: "Create a new file. It also replaces the whole of a file that you have read, but to change part \
                      of one, edit it.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(changing(context, &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, Arguments { path: name, content }: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(&name);
        let Some(base) = call.workspace().text(&path)? else {
            return commit(call, vec![Change::create(path, content)]).await;
        };
        // Small models take this for a way to save an edit, and replace the file with a fragment.
        ensure!(!call.has_small_model() || base.trim().is_empty(), "{name} already exists; change it with `edit`");
        notebook::ensure_replaceable(&path, &base)?;
        let shown = notebook::shown(&path, &base);
        if !Seen::is_whole(call, &path, &shown) {
            let gap = Seen::of(call, &path, &shown).first_gap().unwrap_or(0);
            let mut refusal = page(call, &path, &shown, gap..usize::MAX)?;
            refusal
                .text
                .insert_str(0, &format!("Error: {name} has text that you have not seen, so it is unchanged:\n"));
            refusal.is_error = true;
            return Ok(refusal);
        }
        if let Some(comment) = comment_for_code(&base, &content) {
            bail!(
                "nothing was changed: {name} would lose many lines, with only `{comment}` in their place. Write them \
                 out or, to delete them, edit the file"
            );
        }
        let kept = with_typography_of(&base, &content);
        let edits =
            EditSet::rewrite(&base, 0..base.len(), kept.as_ref().unwrap_or(&content).trim_start_matches('\u{FEFF}'));
        if edits.is_empty() {
            return Ok(format!("{name} already has that content.").into());
        }
        let mut output = commit(call, vec![Change::Edit { path, base, edits }]).await?;
        if kept.is_some() {
            output.remark("[The file's own quotes, dashes and spaces were kept. To make one plain, edit it.]");
        }
        Ok(output)
    }
}

pub(super) struct Append;

impl Tool for Append {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "append_to_file",
        aliases: &["append"],
        description: "Add text, exactly as given, at the end of a file. A missing file is created.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(changing(context, &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, Arguments { path, content }: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(path);
        let change = match call.workspace().text(&path)? {
            Some(base) => Change::Edit { path, edits: EditSet::rewrite(&base, base.len()..base.len(), &content), base },
            None => Change::create(path, content),
        };
        commit(call, vec![change]).await
    }
}
