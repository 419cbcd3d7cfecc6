//! `edit`.

use anyhow::{Context as _, ensure};
use async_trait::async_trait;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_text::{Change, Replacement, unified_diff};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{changing, missing, seen::Seen};

pub(super) struct Edit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[serde(alias = "file_path", alias = "filePath", alias = "file", alias = "filename")]
    path: String,
    /// The text as it stands, without line numbers. It must occur once.
    #[serde(
        alias = "oldString",
        alias = "old_str",
        alias = "old_text",
        alias = "oldText",
        alias = "old",
        alias = "search"
    )]
    old_string: String,
    #[serde(
        alias = "newString",
        alias = "new_str",
        alias = "new_text",
        alias = "newText",
        alias = "new",
        alias = "replace"
    )]
    new_string: String,
    #[serde(alias = "replaceAll")]
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for Edit {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "edit",
        aliases: &[],
        description: "Replace old_string, copied from the file, with new_string. Quote just enough to be unique. The \
                      file keeps its encoding and line ends.",
        offered: Offered::Always,
    };

    const FOLLOWS: Option<&str> = Some("read");

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(changing(context, &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(&arguments.path);
        let base = call.workspace().text(&path)?.ok_or_else(|| missing(call, &path))?;
        let replacement = Replacement {
            old: &arguments.old_string,
            new: &arguments.new_string,
            all: arguments.replace_all == Some(true),
        };
        let edits = replacement.find(&base).with_context(|| format!("{} is unchanged", arguments.path))?;
        ensure!(!edits.is_empty(), "new_string is the same as the text that is there, so nothing changed");
        let (edited, was_seen) = (edits.apply(&base), Seen::of(call, &path, &base).first_gap().is_none());
        let output = Output::from(format!("Edited {}:\n{}", arguments.path, unified_diff(&base, &edited, 1)));
        call.commit(Change::Edit { path: path.clone(), base, edits }.into()).await?;
        Ok(if was_seen { Seen::everything(&edited).note_on(output, &path) } else { output })
    }
}
