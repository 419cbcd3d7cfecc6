//! `@file`, `@file:10-20` and `@symbol` in a message, and completion of those and of slash commands.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, ensure};
use nucleo_matcher::{
    Config, Matcher,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use pairls_agent::{Attachment, Context, Engine, Feature, Topic};
use pairls_index::View;
use pairls_protocol::{
    index::Symbol,
    mention,
    request::{Complete, Completion, CompletionKind, Completions, Screen},
};
use parking_lot::Mutex;

use crate::index::Handle;

const MAX_MENTIONS: usize = 20;
/// Pasted code is full of words that start with `@`, and name nothing.
const MAX_CANDIDATES: usize = 200;
const MAX_NAME_BYTES: usize = 500;
const TERMINAL_BYTES: usize = 12_000;
const MAX_DEFINITIONS: usize = 3;
const MAX_SOURCE_LINES: usize = 120;
/// How long a message waits for the index to be built.
const PATIENCE: Duration = Duration::from_secs(3);
const TYPING_PATIENCE: Duration = Duration::from_millis(300);
const MAX_COMPLETIONS: usize = 50;
const MAX_LISTED: usize = 100_000;
const MAX_FOLDER_ENTRIES: usize = 200;
/// Long enough to type one mention.
const LISTING_LIFETIME: Duration = Duration::from_secs(10);

pub(crate) fn feature() -> Feature {
    Feature::default()
        .attacher(attach)
        .topic(Topic { name: "open", description: "The files that are open in your editor", text: open_files })
        .topic(Topic { name: "terminal", description: "The end of your editor's terminal", text: terminal })
        .cancellable_request(complete)
}

fn open_files(context: &Context, _: &Screen) -> anyhow::Result<String> {
    let (workspace, mut text) = (context.workspace(), String::new());
    let mut paths = workspace.buffers().paths();
    paths.retain(|path| !workspace.is_private(path) && context.may_read(path));
    paths.sort();
    ensure!(!paths.is_empty(), "no file is open in an editor");
    for path in paths {
        let content = workspace.shown_text(&path).ok().flatten().unwrap_or_default();
        text += &match text.len() + content.len() < context.output_budget() {
            true => format!("{}:\n{}\n", workspace.show(&path), context.quoted(&content)),
            false => format!("{}, for whose text there is no room here\n", workspace.show(&path)),
        };
    }
    Ok(format!("These files are open in the user's editor:\n{text}"))
}

fn terminal(context: &Context, screen: &Screen) -> anyhow::Result<String> {
    let printed = screen.terminal.as_deref().filter(|text| !text.trim().is_empty());
    let shown = pairls_text::as_shown(printed.context("no editor has given a terminal's text")?);
    let end =
        &shown[shown.ceil_char_boundary(shown.len().saturating_sub(TERMINAL_BYTES.min(context.output_budget())))..];
    let end = if end.len() < shown.len() { context.secrets().after_cut(end) } else { shown.clone() };
    Ok(format!("The end of the user's terminal:\n{}", context.quoted(&end)))
}

/// What follows each `@` that is no part of an address or of a block of code. Quotes or `\` let a name hold spaces.
fn mentions(message: &str) -> Vec<String> {
    let mut fence = None;
    let prose = message.lines().filter(|line| {
        let ticks = line.trim_start().bytes().take_while(|&byte| byte == b'`').count();
        let was_open = fence.is_some();
        fence = match fence {
            None => (ticks >= 3 && !line.trim_start()[ticks..].contains('`')).then_some(ticks),
            Some(opening) => (ticks < opening).then_some(opening),
        };
        !was_open && fence.is_none()
    });
    let names = prose.flat_map(|line| {
        let is_in_word = |char: char| char.is_ascii_alphanumeric() || "_-/`@\\".contains(char);
        line.match_indices('@')
            .filter(move |(at, _)| !line[..*at].ends_with(is_in_word))
            .map(|(at, _)| name_at(&line[at + 1..]))
    });
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| !name.is_empty() && seen.insert(name.clone())).take(MAX_CANDIDATES).collect()
}

fn name_at(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
    if let Some((name, _)) = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.split_once(*quote)) {
        return name.to_owned();
    }
    let is_end = |(at, _): &(usize, &str)| !text[..*at].ends_with('\\');
    let end = text.match_indices(char::is_whitespace).find(is_end).map_or(text.len(), |(at, _)| at);
    text[..end].replace("\\ ", " ").replace("\\(", "(").replace("\\)", ")")
}

/// A name, and then each shorter one that it may be meant as. Many scripts put no space after a word.
fn readings(name: &str) -> impl Iterator<Item = &str> {
    let is_cut = |&(at, char): &(usize, char)| {
        let ends_sentence =
            name[at..].chars().all(|rest| ".:".contains(rest) || !rest.is_ascii() || ",;?!)]}\"'".contains(rest));
        at > 0 && (!char.is_ascii() || ",;?!)]}\"'".contains(char) || ends_sentence)
    };
    let cuts = name.char_indices().rev().filter(move |place| is_cut(place)).map(|(at, _)| &name[..at]);
    [name].into_iter().chain(cuts.filter(|shorter| !shorter.ends_with('/')))
}

fn attach(context: &Context, message: &str, screen: &Screen) -> Vec<Attachment> {
    let (workspace, mut attached, mut looked_up) = (context.workspace(), Vec::new(), 0);
    for name in mentions(message) {
        if attached.len() >= MAX_MENTIONS {
            context.project().warn(format!("@{name} and later mentions are not attached: the limit is {MAX_MENTIONS}"));
            break;
        }
        let is_there = |(file, _): &(&str, _)| !file.is_empty() && workspace.exists(&workspace.resolve(file));
        if let Some((file, lines)) = readings(&name).map(with_lines).find(is_there) {
            attached.push(quote_file(context, Path::new(file), lines));
        } else if let Some(topic) = readings(&name).find_map(|name| context.topics().find(|topic| topic.name == name)) {
            attached.push(match (topic.text)(context, screen) {
                Ok(text) => Attachment { label: format!("@{}", topic.name), text },
                Err(why) => left_out(&format!("@{}", topic.name), &why),
            });
        } else if looked_up < MAX_MENTIONS {
            looked_up += 1;
            attached.extend(quote_definitions(
                context,
                readings(&name).filter(|name| name.is_ascii()).last().unwrap_or(&name),
            ));
        }
    }
    attached
}

/// `a.rs:10-20` and `a.rs#L10-20` name lines of a file.
fn with_lines(name: &str) -> (&str, Option<(usize, usize)>) {
    let split =
        name.rsplit_once([':', '#']).and_then(|(file, lines)| Some((file, line_range(&lines.replace('L', ""))?)));
    split.map_or((name, None), |(file, lines)| (file, Some(lines)))
}

fn line_range(text: &str) -> Option<(usize, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    Some((first.min(last).max(1), first.max(last).max(1)))
}

fn left_out(name: &str, why: &anyhow::Error) -> Attachment {
    Attachment {
        label: format!("{name} (not attached: {why:#})"),
        text: format!("The user mentions {name}. It is not attached: {why:#}."),
    }
}

fn quote_file(context: &Context, named: &Path, lines: Option<(usize, usize)>) -> Attachment {
    let (workspace, path) = (context.workspace(), context.workspace().resolve(named));
    let name = workspace.show(&workspace.resolve_entry(named));
    let quote = || {
        ensure!(context.may_read(named), "the rules do not allow reading it without approval");
        if path.is_dir() {
            let entries = workspace.walk(&path, Some(2)).skip(1).take(MAX_FOLDER_ENTRIES);
            let names: Vec<_> = entries.map(|entry| workspace.show(entry.path())).collect();
            let text =
                format!("The user mentions the folder {name}, which holds:\n{}", context.quoted(&names.join("\n")));
            return Ok(Attachment { label: format!("{name}/"), text });
        }
        let whole = workspace.shown_text(&path)?.unwrap_or_default();
        let Some((first, last)) = lines else {
            return Ok(Attachment {
                label: name.clone(),
                text: format!("The user mentions {name}:\n{}", context.quoted(&whole)),
            });
        };
        let lines: Vec<_> = pairls_text::lines(&whole).take(last).skip(first - 1).map(|line| line.content).collect();
        let text = format!("The user mentions lines {first}-{last} of {name}:\n{}", context.quoted(&lines.join("\n")));
        Ok(Attachment { label: format!("{name}:{first}-{last}"), text })
    };
    quote().unwrap_or_else(|why| left_out(&name, &why))
}

fn quote_definitions(context: &Context, name: &str) -> Vec<Attachment> {
    let quote = |view: &View| {
        let quote = |symbol: Symbol| {
            let source = context.quoted(&view.source(&symbol, MAX_SOURCE_LINES));
            let label = format!("{}:{}", symbol.path, symbol.spot.line);
            Attachment { text: format!("The user mentions `{}`, defined at {label}:\n{source}", symbol.name), label }
        };
        Ok(view.definitions(name, MAX_DEFINITIONS)?.into_iter().map(quote).collect())
    };
    let index = Handle::of(context).ok().filter(|_| !name.contains('/'));
    index.and_then(|index| index.for_model(context, None, PATIENCE, quote).ok()).unwrap_or_default()
}

/// The files that can be mentioned, and when that was listed.
#[derive(Default)]
struct Mentionable(Mutex<Option<(Instant, Arc<Vec<Completion>>)>>);

async fn complete(engine: Engine, Complete { session, text }: Complete) -> anyhow::Result<Completions> {
    let word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    let word = word.trim_start_matches(|char: char| char == '(' || !char.is_ascii()).to_owned();
    let items = if word.starts_with('/') && text.trim_start() == word {
        let command = |(name, detail)| Completion { text: format!("/{name}"), detail, kind: CompletionKind::Command };
        let built_in =
            engine.commands().map(|known| (known.usage().name.to_owned(), known.usage().description.to_owned()));
        let others = engine.other_commands().into_iter().map(|other| (other.name, other.description));
        best(&built_in.chain(others).map(command).collect::<Vec<_>>(), &word)
    } else if word.starts_with('@') {
        let (context, word) = (engine.context(&engine.session(&session).await?).await?, word.clone());
        let topic = |topic: &Topic| Completion {
            text: mention(topic.name),
            detail: topic.description.to_owned(),
            kind: CompletionKind::Symbol,
        };
        let topics: Vec<_> = context.topics().filter(|topic| topic.name.starts_with(&word[1..])).map(topic).collect();
        tokio::task::spawn_blocking(move || {
            best(files(&context).iter().chain(&topics).chain(&symbols(&context, &word[1..])), &word)
        })
        .await?
    } else {
        Vec::new()
    };
    Ok(Completions { items, word })
}

fn symbols(context: &Context, start: &str) -> Vec<Completion> {
    let index = Handle::of(context).ok().filter(|_| !start.contains('/'));
    let found = index.and_then(|index| {
        index.for_model(context, None, TYPING_PATIENCE, |view| view.symbols(start, None, MAX_COMPLETIONS)).ok()
    });
    let completion = |symbol: Symbol| Completion {
        text: mention(&if start.contains(['.', ':']) { symbol.full_name() } else { symbol.name }),
        detail: format!("{}:{}", symbol.path, symbol.spot.line),
        kind: CompletionKind::Symbol,
    };
    found.into_iter().flatten().map(completion).collect()
}

fn files(context: &Context) -> Arc<Vec<Completion>> {
    let (state, workspace) = (context.session().state::<Mentionable>(), context.workspace());
    let mut listing = state.0.lock();
    if let Some((_, known)) = listing.as_ref().filter(|(at, _)| at.elapsed() < LISTING_LIFETIME) {
        return Arc::clone(known);
    }
    let entries = workspace.roots().into_iter().flat_map(|root| workspace.walk(&root, None).skip(1)).take(MAX_LISTED);
    let files = entries.map(|entry| {
        let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        Completion {
            text: mention(&(workspace.show(entry.path()) + slash)),
            detail: String::new(),
            kind: CompletionKind::File,
        }
    });
    Arc::clone(&listing.insert((Instant::now(), Arc::new(files.collect()))).1)
}

/// `word` and each candidate start with the same sign, which is no part of the match.
fn best<'a>(candidates: impl IntoIterator<Item = &'a Completion>, word: &str) -> Vec<Completion> {
    let query = word.get(1..).unwrap_or_default().trim_start_matches('"');
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let mut score = |candidate: &Completion| {
        pattern.score(nucleo_matcher::Utf32Str::new(&candidate.text[1..], &mut buffer), &mut matcher)
    };
    let mut scored: Vec<_> =
        candidates.into_iter().filter_map(|candidate| Some((score(candidate)?, candidate))).collect();
    scored.sort_by_key(|(score, candidate)| {
        (std::cmp::Reverse(*score), if query.is_empty() { 0 } else { candidate.text.len() })
    });
    scored.into_iter().take(MAX_COMPLETIONS).map(|(_, candidate)| candidate.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(message: &str, expected: &[&str]) {
        let known = ["a.rs", "a.rs:1-2", "b::c", "my file", "报告.md", "app/(shop)/[id].ts"];
        let meant = |name: &String| readings(name).find(|name| known.contains(name)).map(str::to_owned);
        assert_eq!(mentions(message).iter().filter_map(meant).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_mention_leaves_the_punctuation_and_the_words_beside_it() {
        check("@a.rs, (@b::c) and @\"my file\"; but @a.rs:1-2.", &["a.rs", "b::c", "my file", "a.rs:1-2"]);
        check("检查@a.rs，谢谢。@报告.md的内容、「@b::c」", &["a.rs", "报告.md", "b::c"]);
        check("см.@my\\ file and @app/(shop)/[id].ts?", &["my file", "app/(shop)/[id].ts"]);
    }

    #[test]
    fn an_address_or_a_block_of_code_mentions_nothing() {
        check("me@a.rs, @ and @a.rst\n````\n```\n@a.rs\n````\n@b::c", &["b::c"]);
    }
}
