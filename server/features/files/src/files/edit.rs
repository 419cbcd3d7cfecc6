//! `edit` and `multiedit`.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_text::{Change, EditSet, Replacement, line_number};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{changing, commit, existing_text, notebook, prefers_patches};

pub(super) struct Edit;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("comments" = ["instruction", "instructions"]))]
pub(super) struct Arguments {
    path: String,
    #[serde(flatten)]
    edit: Swap,
}

#[derive(Deserialize, JsonSchema)]
struct Swap {
    /// The text as it stands, without line numbers. It must occur once.
    old_string: String,
    new_string: String,
    #[serde(default)]
    #[schemars(extend("aliases" = ["allow_multiple"]))]
    replace_all: bool,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    collapse_whitespace: bool,
}

impl Swap {
    fn replacement(&self) -> Replacement<'_> {
        let (old, new) = (&self.old_string, &self.new_string);
        Replacement { old, new, all: self.replace_all, collapses_whitespace: self.collapse_whitespace }
    }
}

impl Tool for Edit {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "edit",
        aliases: &["str_replace", "replace"],
        description: "Replace old_string, copied from the file, with new_string. Quote just enough to be unique. The \
                      file keeps its encoding and line ends.",
        offered: Offered::To(|model| !prefers_patches(model)),
    };

    const FOLLOWS: Option<&str> = Some("read");

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(changing(context, &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let Arguments { path: name, edit } = arguments;
        let path = call.workspace().resolve(&name);
        // Some models create a file this way.
        if edit.old_string.is_empty() && !call.workspace().exists(&path) {
            return commit(call, vec![Change::create(path, edit.new_string)]).await;
        }
        let base = existing_text(call, &path)?;
        let edits = match base.is_empty() && edit.old_string.is_empty() {
            true => Ok(EditSet::single(0..0, edit.new_string)),
            false => notebook::edits_of(&path, &base, |text| Ok(edit.replacement().find(text)?)),
        };
        let edits = edits.with_context(|| format!("{name} is unchanged"))?;
        commit(call, vec![Change::Edit { path, base, edits }]).await
    }
}

pub(super) struct MultiEdit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ManyArguments {
    /// For the edits that name none.
    path: Option<String>,
    edits: Vec<OneOfMany>,
}

#[derive(Deserialize, JsonSchema)]
struct OneOfMany {
    path: Option<String>,
    #[serde(flatten)]
    edit: Swap,
}

impl ManyArguments {
    fn paths(&self) -> anyhow::Result<Vec<&str>> {
        ensure!(!self.edits.is_empty(), "`edits` is empty");
        let named = self.edits.iter().map(|edit| edit.path.as_deref().or(self.path.as_deref()));
        named.zip(1..).map(|(path, number)| path.with_context(|| format!("edit {number} has no `path`"))).collect()
    }
}

impl Tool for MultiEdit {
    type Arguments = ManyArguments;

    const ABOUT: About = About {
        name: "multiedit",
        aliases: &["multi_edit"],
        description: "Make several edits, in one file or many, all or none. Each old_string is looked for in the file \
                      as it is now, so their order does not matter and they must not overlap.",
        offered: Offered::To(|model| !model.is_small && !prefers_patches(model)),
    };

    fn effects(&self, arguments: &ManyArguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(arguments.paths()?.into_iter().flat_map(|path| changing(context, path)).collect())
    }

    fn subject(&self, arguments: &ManyArguments) -> String {
        let mut paths = arguments.paths().unwrap_or_default();
        paths.dedup();
        paths.join(", ")
    }

    async fn run(&self, arguments: ManyArguments, call: &Call) -> anyhow::Result<Output> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for ((path, edit), number) in arguments.paths()?.into_iter().zip(&arguments.edits).zip(1..) {
            by_file.entry(call.workspace().resolve(path)).or_default().push((number, edit.edit.replacement()));
        }
        let changes = by_file.iter().map(|(path, replacements)| edit_file(call, path, replacements));
        commit(call, changes.collect::<Result<_, _>>().context("nothing was changed")?).await
    }
}

fn edit_file(call: &Call, path: &Path, replacements: &[(usize, Replacement)]) -> anyhow::Result<Change> {
    let (base, name) = (existing_text(call, path)?, call.workspace().show(path));
    let edits = notebook::edits_of(path, &base, |text| find_all(&name, text, replacements))?;
    Ok(Change::Edit { path: path.to_owned(), base, edits })
}

/// Each replacement comes with its number in the call.
fn find_all(name: &str, base: &str, replacements: &[(usize, Replacement)]) -> anyhow::Result<EditSet> {
    let mut matches = Vec::new();
    for (number, replacement) in replacements {
        let found = replacement.matches(base).with_context(|| format!("edit {number}, in {name}"))?;
        matches.extend(found.into_iter().map(|(range, edits)| (range, number, edits)));
    }
    matches.sort_by_key(|(range, ..)| range.start);
    if let Some([(_, first, _), (range, second, _)]) =
        matches.array_windows().find(|[earlier, later]| later.0.start < earlier.0.end)
    {
        bail!("edits {first} and {second} overlap at {name}:{}; make them one", line_number(base, range.start));
    }
    Ok(EditSet::new(matches.into_iter().flat_map(|(.., edits)| edits).collect())?)
}
