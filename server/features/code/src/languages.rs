//! What the project's language servers know: tools to ask them, and their new complaints after each edit.

mod choice;
mod complaints;
mod own;
mod watch;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{About, Call, Context, Effect, Feature, Offered, Output, PromptSize, Tool};
use pairls_text::{EditSet, lines, unified_diff};
use pairls_workspace::{Knowledge, Languages, Query};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::index::Handle;

const INDEX_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);
const MAX_LEFT: usize = 10;
const MAX_PLACES: usize = 100;
const MAX_LINE_BYTES: usize = 200;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .only_in_project()
        .tool(Lookup::<0>)
        .tool(Lookup::<1>)
        .tool(Lookup::<2>)
        .tool(Rename)
        .tool(complaints::Diagnostics)
        .interceptor(watch::NewProblems)
        .topic(complaints::TOPIC)
        .prompt_section(advertise)
        .setting::<choice::LanguageServers>()
        .task(own::keep)
}

fn advertise(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    let text = "# Language servers\nThese tools ask the project's language servers, through tool_call: \
                definition, references and hover {path, line, symbol}; \
                rename_symbol {path, line, symbol, new_name}; diagnostics {path?}.";
    Ok((size == PromptSize::Full && languages(context).is_ok()).then(|| text.to_owned()))
}

/// The editor's, or else the project's own.
enum Servers<'a> {
    Lent(&'a dyn Languages),
    Own(own::OwnServers<'a>),
}

impl<'a> std::ops::Deref for Servers<'a> {
    type Target = dyn Languages + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Lent(servers) => *servers,
            Self::Own(servers) => servers,
        }
    }
}

/// Trust reaches a turn that is running.
fn own_servers(context: &Context) -> Option<Servers<'_>> {
    context.project().config().is_ok_and(|config| config.is_trusted).then_some(Servers::Own(own::OwnServers(context)))
}

/// Where the editor's cannot check a file, the project's own may.
fn checker_of<'a>(context: &'a Context, path: &Path) -> Option<Servers<'a>> {
    let lent = context.workspace().languages().map(Servers::Lent).filter(|lent| lent.checks(path));
    lent.or_else(|| own_servers(context).filter(|own| own.checks(path)))
}

fn languages(context: &Context) -> anyhow::Result<Servers<'_>> {
    context.workspace().languages().map(Servers::Lent).or_else(|| own_servers(context)).context(
        "a language server runs the project's code, so pairls starts one only after the user has given `/trust` or run `pairls trust`. \
         Use the codeindex tools, grep or the project's build",
    )
}

/// A use or a definition of a symbol.
#[derive(Deserialize, JsonSchema)]
struct Place {
    path: String,
    /// From 1.
    line: usize,
    /// The name, as it stands on that line.
    symbol: String,
}

impl Place {
    /// Renamed at a use, some servers only give an import another name.
    async fn at_definition(&self, call: &Call) -> Option<Self> {
        let Ok(Knowledge::Places(places)) = self.ask(call, Query::Definition).await else { return None };
        let (path, line) = places.first().filter(|(path, _)| {
            places.len() == 1 && call.workspace().relative(path).is_some() && call.may_read(path)
        })?;
        let symbol = self.symbol.rsplit(['.', ':']).next()?.to_owned();
        offset_of(&call.workspace().text(path).ok()??, *line, &symbol)?;
        Some(Self { path: call.workspace().show(path), line: *line, symbol })
    }
    async fn ask(&self, call: &Call, query: Query) -> anyhow::Result<Knowledge> {
        let (workspace, path) = (call.workspace(), call.workspace().resolve(&self.path));
        let text = workspace.text(&path)?.with_context(|| format!("there is no file {}", self.path))?;
        let offset = offset_of(&text, self.line, &self.symbol);
        let offset =
            offset.with_context(|| format!("line {} of {} does not have `{}`", self.line, self.path, self.symbol))?;
        let asked = call.cancel().run_until_cancelled(languages(call)?.ask(workspace, &path, offset, query)).await;
        asked.context("interrupted")??.with_context(|| format!("no language server answers that for {}", self.path))
    }
}

fn offset_of(text: &str, line: usize, symbol: &str) -> Option<usize> {
    let line = lines(text).nth(line.checked_sub(1)?)?.content;
    let is_name = |char: char| char.is_alphanumeric() || char == '_';
    let is_whole = |at: &usize| !line[..*at].ends_with(is_name) && !line[at + symbol.len()..].starts_with(is_name);
    let column = line.match_indices(symbol).map(|(at, _)| at).find(is_whole).filter(|_| !symbol.is_empty())?;
    // Of `a.b` or `a::b`, it is the last name that is meant.
    let last_name = symbol.rfind(['.', ':']).map_or(0, |at| at + 1);
    Some(line.as_ptr() as usize - text.as_ptr() as usize + column + last_name)
}

/// The tool at this index of [`LOOKUPS`].
struct Lookup<const INDEX: usize>;

const LOOKUPS: [(&str, &str, Query); 3] = [
    ("definition", "Go to a symbol's definition, as the language server knows it.", Query::Definition),
    ("references", "Find all references to a symbol, as the language server knows them.", Query::References),
    ("hover", "Give a symbol's type and documentation, from the language server.", Query::Hover),
];

impl<const INDEX: usize> Tool for Lookup<INDEX> {
    type Arguments = Place;

    const ABOUT: About =
        About { name: LOOKUPS[INDEX].0, aliases: &[], description: LOOKUPS[INDEX].1, offered: Offered::OnSearch };

    fn effects(&self, place: &Place, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Effect::reading(context.workspace(), &place.path))
    }

    fn subject(&self, place: &Place) -> String {
        place.symbol.clone()
    }

    async fn run(&self, place: Place, call: &Call) -> anyhow::Result<Output> {
        Ok(Output::from(match place.ask(call, LOOKUPS[INDEX].2.clone()).await? {
            Knowledge::Places(places) if !places.is_empty() => {
                let mut listed: Vec<_> =
                    places.iter().take(MAX_PLACES).map(|(path, line)| show_place(call, path, *line)).collect();
                listed.extend(
                    places
                        .get(MAX_PLACES..)
                        .filter(|more| !more.is_empty())
                        .map(|more| format!("[{} more]", more.len())),
                );
                listed.join("\n")
            }
            Knowledge::Text(text) if !text.trim().is_empty() => text,
            _ => "The language server knows nothing of it. It may still be starting.".to_owned(),
        }))
    }
}

/// With its line's text, if the file may be read.
fn show_place(context: &Context, path: &Path, line: usize) -> String {
    let text =
        context.may_read(path).then(|| context.workspace().text(path).ok().flatten()).flatten().unwrap_or_default();
    let shown = lines(&text).nth(line - 1).map(|line| line.content.trim()).unwrap_or_default();
    let shown = context.secrets().before_cut(&shown[..shown.floor_char_boundary(MAX_LINE_BYTES)]);
    format!("{}:{line}: {shown}", context.workspace().show(path))
}

struct Rename;

#[derive(Deserialize, JsonSchema)]
struct RenameArguments {
    #[serde(flatten)]
    place: Place,
    new_name: String,
}

impl Tool for Rename {
    type Arguments = RenameArguments;

    const ABOUT: About = About {
        name: "rename_symbol",
        aliases: &[],
        description: "Rename a symbol everywhere, with the language server.",
        offered: Offered::OnSearch,
    };

    // Which files change is only known once the server has answered. The patch that follows declares them.
    fn effects(&self, arguments: &RenameArguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Effect::reading(context.workspace(), &arguments.place.path).into_iter().chain([Effect::Internal]).collect())
    }

    fn subject(&self, arguments: &RenameArguments) -> String {
        format!("{} to {}", arguments.place.symbol, arguments.new_name)
    }

    async fn run(&self, RenameArguments { place, new_name }: RenameArguments, call: &Call) -> anyhow::Result<Output> {
        let place = place.at_definition(call).await.unwrap_or(place);
        let Knowledge::Edits(files) = place.ask(call, Query::Rename(new_name)).await? else {
            bail!("the language server gave no edits")
        };
        let diff = |(path, base, edits): &(PathBuf, String, EditSet)| {
            let hunks = Some(unified_diff(base, &edits.apply(base), 3)).filter(|hunks| !hunks.is_empty())?;
            Some(format!("--- {0}\n+++ {0}\n{hunks}", path.display()))
        };
        let patch: String = files.iter().filter_map(diff).collect();
        ensure!(!patch.is_empty(), "the language server found nothing to rename");
        let mut output = call.call_tool("patch", &json!({ "patch": patch })).await?;
        // A server knows only the files that its project's settings reach.
        let left = Handle::of(call).and_then(|index| {
            index.for_model(call, None, INDEX_PATIENCE, |view| view.references(&place.symbol, MAX_LEFT))
        });
        if let Some(left) = left.ok().map(|left| left.found).filter(|left| !left.is_empty() && !output.is_error) {
            let listed: Vec<_> = left.iter().map(ToString::to_string).collect();
            output.remark(&format!(
                "The old name is still in the code. Check whether these are something else:\n{}",
                listed.join("\n")
            ));
        }
        Ok(output)
    }
}
