//! The index's tools. They read only what the rules allow unasked, so they declare no effects and never prompt.

use std::{
    fmt::Display,
    marker::PhantomData,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Context as _;
use pairls_agent::{About, Call, Context, Effect, Feature, Offered, Output, Tool};
use pairls_index::{CallNode, Direction, View};
use pairls_protocol::{
    Level,
    changes::name_some,
    index::{Symbol, SymbolKind},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Handle, language};

/// How long an answer waits for a build.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
const MAX_LISTED: usize = 200;
const MAX_SOURCES: usize = 3;
const MAX_SOURCE_LINES: usize = 400;
const MAX_CALL_DEPTH: usize = 5;

pub(super) fn add(feature: Feature) -> Feature {
    feature
        .tool(Asking::<Search>(PhantomData))
        .tool(Asking::<Symbols>(PhantomData))
        .tool(Asking::<Source>(PhantomData))
        .tool(Asking::<References>(PhantomData))
        .tool(Asking::<Calls>(PhantomData))
        .tool(Asking::<Outline>(PhantomData))
        .tool(Asking::<Dependencies>(PhantomData))
        .tool(Asking::<Map>(PhantomData))
        .tool(Upkeep::<false>)
        .tool(Upkeep::<true>)
}

/// A tool's arguments, and how the index answers them.
pub(super) trait Question: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const ABOUT: About;

    fn subject(&self) -> &str;

    fn answer(&self, view: &View, context: &Context) -> anyhow::Result<String>;

    fn scope(&self) -> &Scope {
        &Scope { path: None, language: None }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Scope {
    /// Only in this file or folder.
    path: Option<String>,
    language: Option<String>,
}

/// The answer, and any notices. It blocks.
pub(super) fn ask(context: &Context, question: &impl Question) -> anyhow::Result<(String, Vec<String>)> {
    let (mut handle, scope) = (Handle::of(context)?, question.scope());
    if let Some(name) = scope.language.as_deref().filter(|name| !name.is_empty()) {
        handle.languages = vec![language(name)?];
    }
    let under =
        scope.path.as_deref().filter(|path| !path.is_empty()).map(|path| existing(context, path)).transpose()?;
    let names: Vec<_> = handle.languages.iter().map(|language| language.name).collect();
    let narrowed = (!names.is_empty() && scope.language.is_none())
        .then(|| format!("\n[the user has limited the index to {} files]", names.join(", ")));
    handle.for_model(context, under.as_deref(), PATIENCE, |view| {
        Ok((question.answer(view, context)? + narrowed.as_deref().unwrap_or_default(), view.notices().to_vec()))
    })
}

fn existing(context: &Context, path: &str) -> anyhow::Result<PathBuf> {
    Some(context.workspace().resolve(path))
        .filter(|path| context.workspace().exists(path))
        .with_context(|| format!("there is no {path}"))
}

struct Asking<Q>(PhantomData<Q>);

#[derive(Default)]
struct HasWarned(Mutex<bool>);

impl<Q: Question> Tool for Asking<Q> {
    type Arguments = Q;

    const ABOUT: About = Q::ABOUT;

    fn effects(&self, _: &Q, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, question: &Q) -> String {
        question.subject().trim().lines().next().unwrap_or_default().to_owned()
    }

    async fn run(&self, question: Q, call: &Call) -> anyhow::Result<Output> {
        let (answer, notices) = ask(call, &question)?;
        let mut output = Output::from(answer);
        notices.iter().for_each(|notice| output.remark(&format!("[{notice}]")));
        if !notices.is_empty() && !std::mem::replace(&mut *call.session().state::<HasWarned>().0.lock(), true) {
            call.session().notify(Level::Warning, notices.join(" ")).await?;
        }
        Ok(output)
    }
}

const fn on_search(name: &'static str, description: &'static str) -> About {
    About { name, aliases: &[], description, offered: Offered::OnSearch }
}

fn listed(items: impl IntoIterator<Item = impl Display>, if_none: &str) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if lines.is_empty() { if_none.to_owned() } else { lines.join("\n") }
}

/// A line to go first if the query names an owner that what was found does not have.
fn other_owner(query: &str, found: &[Symbol]) -> String {
    let owner = query.rsplit(['.', ':']).filter(|name| !name.is_empty()).nth(1);
    let is_of =
        |owner: &str| found.first().is_none_or(|first| first.full_name().contains(owner) || first.path.contains(owner));
    owner
        .filter(|owner| !is_of(owner))
        .map(|owner| format!("`{owner}` defines none itself. Others of that name:\n"))
        .unwrap_or_default()
}

fn not_indexed(path: &str) -> String {
    format!("{path} is not in the index: it is no file, or is ignored, or may not be read.")
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words, names, or a whole bug report or stack trace.
    pub(super) query: String,
    #[serde(flatten)]
    pub(super) scope: Scope,
    pub(super) limit: Option<usize>,
}

impl Question for Search {
    const ABOUT: About = About {
        offered: Offered::UnlessSmall,
        ..on_search(
            "codeindex_search",
            "Find the files and lines that a text is most likely about, best first. Not every word must match.",
        )
    };

    fn subject(&self) -> &str {
        &self.query
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn answer(&self, view: &View, _: &Context) -> anyhow::Result<String> {
        Ok(listed(view.search(&self.query, self.limit.unwrap_or(10).clamp(1, MAX_LISTED))?, "Nothing matches."))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Symbols {
    /// Such as `parse` or `Parser.parse`, or the start or some words of a name.
    pub(super) name: String,
    pub(super) kind: Option<SymbolKind>,
    #[serde(flatten)]
    pub(super) scope: Scope,
    pub(super) limit: Option<usize>,
}

impl Question for Symbols {
    const ABOUT: About = on_search(
        "codeindex_symbols",
        "Find where functions, types and other symbols are defined, by name. Exact matches come first.",
    );

    fn subject(&self) -> &str {
        &self.name
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn answer(&self, view: &View, _: &Context) -> anyhow::Result<String> {
        let symbols = view.symbols(&self.name, self.kind, self.limit.unwrap_or(20).clamp(1, MAX_LISTED))?;
        Ok(other_owner(&self.name, &symbols) + &listed(symbols, "No definition has such a name."))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Source {
    /// Such as `parse` or `Parser.parse`.
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) scope: Scope,
}

impl Question for Source {
    const ABOUT: About =
        on_search("codeindex_source", "Show the source code of a function, type or other symbol, by name.");

    fn subject(&self) -> &str {
        &self.name
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn answer(&self, view: &View, _: &Context) -> anyhow::Result<String> {
        let found = view.definitions(&self.name, 20)?;
        let shown = found.iter().enumerate().map(|(at, symbol)| match at < MAX_SOURCES {
            true => format!("{symbol}\n{}\n", view.source(symbol, MAX_SOURCE_LINES)),
            false => format!("Also {symbol}"),
        });
        Ok(other_owner(&self.name, &found)
            + &listed(shown, "No definition has that name. codeindex_symbols finds similar ones."))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct References {
    #[schemars(extend("aliases" = ["symbol"]))]
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) scope: Scope,
    pub(super) limit: Option<usize>,
}

impl Question for References {
    const ABOUT: About = on_search(
        "codeindex_references",
        "Find the references to a symbol in code, leaving out comments and strings. They are matched by name only.",
    );

    fn subject(&self) -> &str {
        &self.name
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn answer(&self, view: &View, _: &Context) -> anyhow::Result<String> {
        let pairls_index::References { mut found, is_cut, unparsed } =
            view.references(&self.name, self.limit.unwrap_or(60).clamp(1, MAX_LISTED))?;
        found.dedup_by(|next, first| (&next.path, next.spot.line) == (&first.path, first.spot.line));
        let mut more = if is_cut { "\n[there are more; narrow it with `path`]" } else { "" }.to_owned();
        if !unparsed.is_empty() {
            more += &format!("\nFiles that are not parsed have it too: {}", name_some(&unparsed));
        }
        Ok(format!(
            "Matched by name only, so other things of that name are included.\n{}{more}",
            listed(found, "None.")
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Calls {
    /// A function or method.
    pub(super) name: String,
    #[serde(default)]
    pub(super) direction: Way,
    /// 1 to 5.
    pub(super) depth: Option<usize>,
    #[serde(flatten)]
    pub(super) scope: Scope,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Way {
    #[default]
    Callers,
    Callees,
}

impl Question for Calls {
    const ABOUT: About = on_search(
        "codeindex_calls",
        "Show the callers or the callees of a function as a tree, to a depth. Calls are matched by name only.",
    );

    fn subject(&self) -> &str {
        &self.name
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn answer(&self, view: &View, _: &Context) -> anyhow::Result<String> {
        let (direction, title) = match self.direction {
            Way::Callers => (Direction::Callers, "Callers"),
            Way::Callees => (Direction::Callees, "Callees in the project"),
        };
        let (nodes, is_whole) =
            view.calls(&self.name, direction, self.depth.unwrap_or(1).clamp(1, MAX_CALL_DEPTH), MAX_LISTED / 2)?;
        let line = |CallNode { depth, name, path, line, is_doubtful, .. }: &CallNode| {
            let doubt = if *is_doubtful { " (doubtful: it may be another function of that name)" } else { "" };
            format!("{}{} {path}:{line}{doubt}", "  ".repeat(depth - 1), name.as_deref().unwrap_or("(top level)"))
        };
        let more = if is_whole { "" } else { "\n[there are more]" };
        Ok(format!("{title}, matched by name only:\n{}{more}", listed(nodes.iter().map(line), "None.")))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Outline {
    pub(super) path: String,
}

impl Question for Outline {
    const ABOUT: About = on_search("codeindex_outline", "Give a file's outline: its definitions, with their lines.");

    fn subject(&self) -> &str {
        &self.path
    }

    fn answer(&self, view: &View, context: &Context) -> anyhow::Result<String> {
        let Some(mut symbols) = view.outline(&context.workspace().resolve(&self.path))? else {
            return Ok(not_indexed(&self.path));
        };
        let is_long = symbols.len() > 2 * MAX_LISTED && symbols.iter().any(|symbol| symbol.kind.is_major());
        symbols.retain(|symbol| !is_long || symbol.kind.is_major());
        let line = |symbol: &Symbol| {
            let name = if symbol.depth == 0 { &symbol.full_name() } else { &symbol.name };
            format!(
                "{}{}-{} {} {name}",
                "  ".repeat(symbol.depth),
                symbol.first_line,
                symbol.last_line,
                symbol.kind.name()
            )
        };
        let more = if is_long { "\n[only types and functions are listed]" } else { "" };
        let why = view
            .shortfall(&context.workspace().resolve(&self.path))
            .map(|why| format!("It has no outline, since it is {why}."));
        Ok(listed(symbols.iter().map(line), why.as_deref().unwrap_or("No definition was found in it.")) + more)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Dependencies {
    pub(super) path: String,
}

impl Question for Dependencies {
    const ABOUT: About =
        on_search("codeindex_dependencies", "List a file's imports, and its dependents: the files that import it.");

    fn subject(&self) -> &str {
        &self.path
    }

    fn answer(&self, view: &View, context: &Context) -> anyhow::Result<String> {
        let Some(found) = view.dependencies(&context.workspace().resolve(&self.path))? else {
            return Ok(not_indexed(&self.path));
        };
        let parts = [
            ("Imports", found.imports),
            ("Imports that match no file here", found.external),
            ("Imported by", found.dependents),
        ];
        let part = |(title, names): (&str, Vec<String>)| {
            let more = names.len().checked_sub(MAX_LISTED + 1).map(|count| format!("[{} more]", count + 1));
            format!(
                "{title}:\n{}",
                listed(names.into_iter().take(MAX_LISTED).chain(more).map(|name| format!("  {name}")), "  none")
            )
        };
        Ok(parts.map(part).join("\n"))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Map {
    /// A topic to centre the map on.
    pub(super) focus: Option<String>,
    /// Its greatest size. Default: 1500.
    pub(super) tokens: Option<usize>,
    #[serde(flatten)]
    pub(super) scope: Scope,
}

impl Question for Map {
    const ABOUT: About = on_search(
        "codeindex_map",
        "Give a map of the repository: its most important files and their main symbols, as an overview.",
    );

    fn subject(&self) -> &str {
        self.focus.as_deref().unwrap_or_default()
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn answer(&self, view: &View, context: &Context) -> anyhow::Result<String> {
        let tokens = self.tokens.unwrap_or(1500).min(context.output_budget() / 4);
        let map = view.map(tokens, self.focus.as_deref().filter(|focus| !focus.is_empty()))?;
        Ok(listed(map.lines(), "No file with definitions fits."))
    }
}

/// The status, after a rebuild or without one.
struct Upkeep<const REBUILDS: bool>;

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

impl<const REBUILDS: bool> Tool for Upkeep<REBUILDS> {
    type Arguments = Nothing;

    const ABOUT: About = match REBUILDS {
        false => on_search("codeindex_status", "Tell what the code index holds."),
        true => on_search(
            "codeindex_reindex",
            "Build the code index again from nothing. It keeps itself up to date, so this is seldom needed.",
        ),
    };

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        status(call, REBUILDS.then_some(PATIENCE)).map(Output::from)
    }
}

/// With `rebuild`, it starts the index afresh and waits that long for it. It blocks.
pub(super) fn status(context: &Context, rebuild: Option<Duration>) -> anyhow::Result<String> {
    let index = Handle::of(context)?.index;
    if let Some(deadline) = rebuild.map(|patience| Instant::now() + patience) {
        index.clear()?;
        index.build(|| Instant::now() < deadline && !context.cancel().is_cancelled())?;
    }
    Ok(index.status()?.to_string())
}
