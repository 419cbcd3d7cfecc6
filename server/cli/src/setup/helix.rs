//! Helix has no wildcard for languages, and a user's list of servers replaces the default one. So each is spelled out.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use pairls_os::process::{Child, Exit, Program, find_program};
use pairls_text::Screen;
use pairls_workspace::Workspace;
use tokio_util::sync::CancellationToken;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, value};

const CONFIG: &str = include_str!("../../../../editors/helix/config.toml");
const LANGUAGES: &str = include_str!("../../../../editors/helix/languages.toml");
const SERVERS: &str = "language-servers";
const PATIENCE: Duration = Duration::from_secs(30);

/// The two files as they should be. `only` narrows the languages. `remarks` gets what a long diff would hide.
pub(super) async fn files(
    disk: &Workspace,
    folder: &Path,
    only: &[String],
    remarks: &mut Vec<String>,
) -> anyhow::Result<Vec<(PathBuf, String)>> {
    let mut read = |name: &str, additions: &str| {
        let path = folder.join(name);
        let text = disk.text(&disk.resolve(&path))?.unwrap_or_default();
        let mut document: DocumentMut = text.parse().with_context(|| format!("cannot read {}", path.display()))?;
        add_missing(document.as_table_mut(), additions.parse::<DocumentMut>()?.as_table(), "", remarks);
        anyhow::Ok((path, document))
    };
    let (config, (path, mut languages)) = (read("config.toml", CONFIG)?, read("languages.toml", LANGUAGES)?);
    let listed = languages.entry("language").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let listed = listed
        .as_array_of_tables_mut()
        .with_context(|| format!("write the languages of {} as [[language]] tables first", path.display()))?;
    for (name, servers) in servers_by_language(only).await? {
        add_server(listed, &name, servers);
    }
    Ok([config, (path, languages)].map(|(path, document)| (path, document.to_string())).into())
}

/// Whatever the user has set stays as it is.
fn add_missing(theirs: &mut dyn TableLike, ours: &Table, within: &str, remarks: &mut Vec<String>) {
    for (name, item) in ours {
        let key = format!("{within}{name}");
        let is_other = |theirs: &Item| {
            if item.is_table() { !theirs.is_table_like() } else { theirs.to_string().trim() != item.to_string().trim() }
        };
        if key.starts_with("keys.") && theirs.get(name).is_some_and(is_other) {
            remarks.push(format!(
                "You have bound {key} already, so it is left. Bind these as you like:\n{}",
                item.to_string().trim()
            ));
        }
        if key == "editor.auto-save.after-delay" && !theirs.contains_key(name) {
            remarks.push("This turns on auto-save for all files, so that commands see the agent's edits.".to_owned());
        }
        if !theirs.contains_key(name) {
            let mut table = Table::new();
            table.set_implicit(true);
            theirs.insert(name, if item.is_table() { table.into() } else { item.clone() });
        }
        if let Some((theirs, ours)) = theirs.get_mut(name).and_then(Item::as_table_like_mut).zip(item.as_table()) {
            add_missing(theirs, ours, &format!("{key}."), remarks);
        }
    }
}

fn add_server(languages: &mut ArrayOfTables, name: &str, present: Vec<String>) {
    let is_it = |language: &Table| language.get("name").and_then(Item::as_str) == Some(name);
    if !languages.iter().any(is_it) {
        languages.push(Table::from_iter([("name", value(name))]));
    }
    let language = languages.iter_mut().filter(|language| is_it(language)).last();
    let servers = language
        .and_then(|language| language.entry(SERVERS).or_insert(value(Array::from_iter(present))).as_array_mut());
    let is_ours = |server: &toml_edit::Value| {
        server.as_str().or_else(|| server.as_inline_table()?.get("name")?.as_str()) == Some("pairls")
    };
    match servers.filter(|servers| !servers.iter().any(is_ours)) {
        // The spinner follows the first server, which for the chat should be ours. For code, their actions stay on top.
        Some(servers) if name == "markdown" => {
            servers.insert(0, "pairls");
            servers
                .get_mut(1)
                .into_iter()
                .filter(|next| next.decor().prefix().is_some_and(|gap| gap.as_str() == Some("")))
                .for_each(|next| next.decor_mut().set_prefix(" "));
        }
        Some(servers) => servers.push("pairls"),
        None => {}
    }
}

/// As the installed Helix reports them, with the user's settings.
async fn servers_by_language(only: &[String]) -> anyhow::Result<Vec<(String, Vec<String>)>> {
    let table = health("languages").await?;
    let rows =
        table.lines().skip_while(|row| !row.starts_with("Language ")).skip(1).filter(|row| !row.starts_with(' '));
    let rows: Vec<_> = rows
        .filter_map(|row| row.split_once(' '))
        .map(|(name, rest)| (name, !rest.trim_start().starts_with("None")))
        .collect();
    ensure!(!rows.is_empty(), "`hx --health languages` lists no language");
    if let Some(unknown) = only.iter().find(|name| rows.iter().all(|(known, _)| known != name)) {
        bail!("Helix has no language `{unknown}`; `hx --health languages` lists them");
    }
    let wanted = rows
        .into_iter()
        .filter(|(name, _)| only.is_empty() || *name == "markdown" || only.iter().any(|wanted| wanted == name));
    let described = stream::iter(wanted).map(async |(name, has_servers)| {
        let report = if has_servers { health(name).await? } else { String::new() };
        let lines = report.lines().skip_while(|line| !line.starts_with("Configured language servers")).skip(1);
        let names = lines
            .take_while(|line| line.starts_with(' '))
            .filter_map(|line| line.split(':').next()?.split_whitespace().next_back());
        let names: Vec<_> = names.map(str::to_owned).collect();
        ensure!(!has_servers || !names.is_empty(), "`hx --health {name}` names no server, so its list would be lost");
        Ok((name.to_owned(), names))
    });
    described.buffered(8).try_collect().await
}

/// With no terminal, Helix takes its width from the environment, and so cuts no name short.
async fn health(subject: &str) -> anyhow::Result<String> {
    let (missing, folders) =
        ("cannot run `hx --health`; is Helix installed, and on your PATH?", std::env::var("PATH")?);
    let helix = ["hx", "helix"].iter().find_map(|name| find_program(name, &folders)).context(missing)?;
    let wide =
        [("COLUMNS", "400"), ("LINES", "50"), ("TERM", "xterm")].map(|(name, value)| (name.into(), value.into()));
    let mut child = Child::spawn(Program {
        command_line: vec![helix.into(), "--health".into(), subject.into()],
        directory: "/".into(),
        environment: std::env::vars_os().chain(wide).collect(),
    })?;
    let (mut printed, deadline) = (Vec::<u8>::new(), tokio::time::sleep(PATIENCE));
    let exit =
        child.finish(|bytes| printed.extend(bytes), &mut Vec::new(), deadline, &CancellationToken::new()).await?;
    ensure!(exit == Exit::Code(0), missing);
    let without_colour = |line: &[u8]| {
        let mut screen = Screen::default();
        screen.write(line);
        screen.excerpt().head
    };
    Ok(printed.split_inclusive(|&byte| byte == b'\n').map(without_colour).collect())
}
