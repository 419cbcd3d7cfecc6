//! `pairls setup`: puts pairls into an editor's configuration, after showing what would change.

mod helix;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::ValueEnum;
use include_dir::{Dir, include_dir};
use pairls_config::Folders;
use pairls_protocol::ErrorKind;
use pairls_text::{Change, Changeset, EditSet, unified_diff};
use pairls_workspace::Workspace;

use super::{Status, terminal};

const NEOVIM: [(&str, Dir); 3] = [
    ("lua", include_dir!("$CARGO_MANIFEST_DIR/../../editors/neovim/lua")),
    ("plugin", include_dir!("$CARGO_MANIFEST_DIR/../../editors/neovim/plugin")),
    ("doc", include_dir!("$CARGO_MANIFEST_DIR/../../editors/neovim/doc")),
];
const VSCODE: &str = "With npm installed, run this in pairls's source to build the extension and install it:

    cd editors/vscode && npm ci --ignore-scripts && npm run package && code --install-extension pairls.vsix

If you have a .vsix file from a release, run `code --install-extension FILE` instead.";

#[derive(clap::Args)]
pub(super) struct Arguments {
    editor: Editor,
    /// For Helix: only these languages, rather than all
    languages: Vec<String>,
    /// Make the change without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Editor {
    Helix,
    Neovim,
    Vscode,
}

/// The editors keep to Windows's own folders there.
fn on_windows(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|_| cfg!(windows)).map(PathBuf::from)
}

fn helix_folder(folders: &Folders) -> PathBuf {
    on_windows("APPDATA").map_or_else(|| folders.config.with_file_name("helix"), |folder| folder.join("helix"))
}

fn neovim_package(folders: &Folders) -> PathBuf {
    let data = on_windows("XDG_DATA_HOME").or_else(|| on_windows("LOCALAPPDATA"));
    let data = data.map_or_else(|| folders.data.with_file_name("nvim"), |folder| folder.join("nvim-data"));
    data.join("site/pack/pairls/start/pairls")
}

pub(super) async fn run(arguments: Arguments, folders: &Folders) -> anyhow::Result<Status> {
    // Through a workspace, a file keeps its links, mode and encoding, and a failure changes nothing.
    let disk = Workspace::on_disk(Path::new("/"), &[]);
    let mut remarks = Vec::new();
    let (wanted, next_step) = match arguments.editor {
        Editor::Helix => {
            let files = helix::files(&disk, &helix_folder(folders), &arguments.languages, &mut remarks).await?;
            (files, "Restart Helix. `Space Space` lists pairls's keys, and `Space a` its actions.")
        }
        Editor::Neovim => {
            let package = neovim_package(folders);
            let files = NEOVIM.iter().flat_map(|(name, folder)| embedded(folder, &package.join(name)));
            (
                files.collect(),
                "Restart Neovim, and run `:Pairls`. `:help pairls` has the rest.\nlazy.nvim ignores this folder; docs/neovim.md has the line that it needs.",
            )
        }
        Editor::Vscode => {
            terminal::print(VSCODE);
            return Ok(Status::Done);
        }
    };
    let mut changes = Vec::new();
    for (path, text) in wanted {
        let (path, old) = (disk.resolve(&path), disk.text(&disk.resolve(&path))?);
        let diff = unified_diff(old.as_deref().unwrap_or_default(), &text, 2);
        if diff.is_empty() {
            continue;
        }
        let verb = if old.is_some() { "Change" } else { "Create" };
        match arguments.editor {
            Editor::Neovim if changes.is_empty() => {
                terminal::print(&format!("Write the plugin to {}", neovim_package(folders).display()))
            }
            Editor::Neovim => {}
            _ => terminal::print(&format!("{verb} {}\n{}", path.display(), start_of(&diff))),
        }
        changes.push(match old {
            Some(base) => Change::Edit { path, edits: EditSet::rewrite(&base, 0..base.len(), &text), base },
            None => Change::create(path, text),
        });
    }
    remarks.iter().for_each(|remark| terminal::print(remark));
    if changes.is_empty() {
        terminal::print("It is set up already.");
        return Ok(Status::Done);
    }
    if !arguments.yes && !terminal::is_interactive() {
        return Err(ErrorKind::Failed
            .because("nothing was changed, since there is nobody to ask; `--yes` makes these changes")
            .into());
    }
    if !arguments.yes && !terminal::ask("Make these changes? [y/N] ").await.to_lowercase().starts_with('y') {
        return Ok(Status::Failed);
    }
    pairls_workspace::Writer::new(disk).apply(Changeset(changes)).await.context("nothing was changed")?;
    terminal::print(next_step);
    Ok(Status::Done)
}

/// The same few lines are added for each of hundreds of languages.
fn start_of(diff: &str) -> String {
    const SHOWN_LINES: usize = 40;
    let mut lines = diff.split_inclusive('\n');
    match (lines.by_ref().take(SHOWN_LINES).collect::<String>(), lines.count()) {
        (start, 0) => start,
        (start, more) => format!("{start}… and {more} more lines"),
    }
}

fn embedded(folder: &Dir, target: &Path) -> Vec<(PathBuf, String)> {
    let files =
        folder.files().map(|file| (target.join(file.path()), String::from_utf8_lossy(file.contents()).into_owned()));
    files.chain(folder.dirs().flat_map(|inner| embedded(inner, target))).collect()
}
