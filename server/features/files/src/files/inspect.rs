//! `file_info` and `diff_files`.

use std::fmt::Write;

use anyhow::bail;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_text::{lines, unified_diff};
use pairls_workspace::Content;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{entries::OnePath, existing_text, missing};

pub(super) struct FileInfo;

impl Tool for FileInfo {
    type Arguments = OnePath;

    const ABOUT: About = About {
        name: "file_info",
        aliases: &[],
        description: "Give a file's or folder's metadata: kind, size, mode, time, encoding and line ends.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &OnePath, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Effect::reading(context.workspace(), &arguments.path))
    }

    fn subject(&self, arguments: &OnePath) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: OnePath, call: &Call) -> anyhow::Result<Output> {
        let (workspace, mut info) = (call.workspace(), String::new());
        let (entry, path) = (workspace.resolve_entry(&arguments.path), workspace.resolve(&arguments.path));
        if !workspace.exists(&entry) {
            return Err(missing(call, &entry));
        }
        if entry != path {
            writeln!(info, "link to: {}", workspace.show(&path))?;
        }
        if let Ok(found) = path.metadata() {
            let kind = if found.is_dir() { "folder" } else { ["special file", "file"][usize::from(found.is_file())] };
            let modified = jiff::Timestamp::from_second(jiff::Timestamp::try_from(found.modified()?)?.as_second())?;
            writeln!(
                info,
                "kind: {kind}\nbytes: {}\nmode: {:o}\nmodified: {modified}",
                found.len(),
                pairls_os::files::mode_of(&found)
            )?;
        }
        match workspace.content(&path) {
            Ok(Some(Content::Text { text, format })) => {
                let used = [("LF", "\n"), ("CRLF", "\r\n"), ("CR", "\r")]
                    .into_iter()
                    .filter(|(_, ending)| lines(&text).any(|line| line.ending == *ending));
                writeln!(
                    info,
                    "lines: {}\nline ends: {}",
                    lines(&text).count(),
                    used.map(|(name, _)| name).collect::<Vec<_>>().join(" and ")
                )?;
                match format {
                    Some(format) => writeln!(info, "encoding: {}", format.name())?,
                    None => writeln!(
                        info,
                        "in the editor: {}",
                        if workspace.buffers().is_unsaved(&path) { "unsaved" } else { "saved" }
                    )?,
                }
            }
            Ok(Some(Content::Binary(_))) => writeln!(info, "content: binary")?,
            Ok(None) | Err(_) => {}
        }
        Ok(info.into())
    }
}

pub(super) struct DiffFiles;

/// Give each side as a path or as text.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Sides {
    #[schemars(extend("aliases" = ["path1", "file1", "file_a", "old_path"]))]
    path_a: Option<String>,
    #[schemars(extend("aliases" = ["path2", "file2", "file_b", "new_path"]))]
    path_b: Option<String>,
    text_a: Option<String>,
    text_b: Option<String>,
}

impl Tool for DiffFiles {
    type Arguments = Sides;

    const ABOUT: About = About {
        name: "diff_files",
        aliases: &["diff"],
        description: "Compare two files or texts, as a unified diff.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, sides: &Sides, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(sides
            .path_a
            .iter()
            .chain(&sides.path_b)
            .flat_map(|path| Effect::reading(context.workspace(), path))
            .collect())
    }

    fn subject(&self, sides: &Sides) -> String {
        [&sides.path_a, &sides.path_b].map(|path| path.as_deref().unwrap_or("text")).join(" and ")
    }

    async fn run(&self, sides: Sides, call: &Call) -> anyhow::Result<Output> {
        let side = |letter: &str, path: Option<String>, text| match (path, text) {
            (Some(path), None) => Ok((existing_text(call, &call.workspace().resolve(&path))?, path)),
            (None, Some(text)) => Ok((text, letter.to_owned())),
            _ => bail!("give either path_{letter} or text_{letter}"),
        };
        let ((old, old_name), (new, new_name)) =
            (side("a", sides.path_a, sides.text_a)?, side("b", sides.path_b, sides.text_b)?);
        Ok(Output::from(match unified_diff(&old, &new, 3) {
            _ if old == new => "They are the same.".to_owned(),
            hunks if hunks.is_empty() => "They differ only in their line ends.".to_owned(),
            hunks => format!("--- {old_name}\n+++ {new_name}\n{hunks}"),
        }))
    }
}
