//! The files that a command does not see, and what it sees in their place.

use pairls_os::paths::canonical;
use std::path::{Path, PathBuf};

use pairls_agent::{Context, Effect};
use pairls_sandbox::Hidden;
use pairls_workspace::{Repository, disk, resolve, users_secrets};

use super::{keys::is_withheld, known::with_known};
use crate::sandbox::{Answers, writable::made};

/// These hold settings that tools need, beside tokens.
pub(super) const MIXED_FILES: [&str; 4] = [".npmrc", ".yarnrc.yml", ".m2/settings.xml", ".gradle/gradle.properties"];
const TOKEN_FIELDS: [&str; 8] = ["_auth", "password", "passphrase", "token", "secret", "authident", ":key", "apikey"];
/// People export their keys there.
const START_UP_FILES: &str = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish/config.fish";
/// Through the sockets that these name, a command could type into the front end and answer its own prompts.
const FRONT_END_SOCKETS: &str = "TMUX NVIM NVIM_LISTEN_ADDRESS VSCODE_IPC_HOOK_CLI KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET";
/// An `.aiignore` lists these to spare the model, and a build needs them.
const BUILT: [&str; 8] = ["build", "dist", "out", "target", "bin", "obj", "vendor", "coverage"];

/// Which of the project's secret files a command does not see. It never sees the user's, or those that a rule denies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Secrecy {
    None,
    /// Git would take a hidden file that it tracks for a changed one.
    Untracked,
    All,
}

pub(crate) fn hidden(context: &Context, secrecy: Secrecy) -> Vec<Hidden> {
    let (policy, answers) = (context.policy(), Answers::of(context));
    let mut projects = with_known(context, |known| match secrecy {
        Secrecy::None if policy.denied_reads().is_empty() => Vec::new(),
        Secrecy::None | Secrecy::Untracked => known.untracked(context),
        Secrecy::All => known.found.clone(),
    });
    let is_kept = |path: &PathBuf| !policy.grants(path) && !answers.allowed(&Effect::SecretFile(resolve(path)));
    let is_built =
        |path: &Path| secrecy != Secrecy::All && path.is_dir() && BUILT.iter().any(|name| path.ends_with(name));
    projects.retain(|path| is_kept(path) && !is_built(path) && (secrecy != Secrecy::None || !policy.is_secret(path)));
    let excludes = (secrecy != Secrecy::All).then(|| excludes(context, &projects)).flatten();
    let secrets = users_secrets().into_iter().filter(is_kept).chain(projects.iter().map(|path| resolve(path)));
    let own = pairls_own(context).into_iter().chain(front_end_sockets(context)).map(Hidden::empty);
    let mut hidden: Vec<_> =
        secrets.filter_map(stand_in).chain(own).chain(start_up_files(context)).chain(excludes).collect();
    hidden.sort_by(|one, other| one.path.cmp(&other.path));
    hidden.dedup_by(|later, earlier| later.path == earlier.path);
    hidden
}

/// `None` if it has nothing to hide.
fn stand_in(path: PathBuf) -> Option<Hidden> {
    match MIXED_FILES.iter().any(|name| path.ends_with(name)) {
        true => without_lines(path, |line| {
            let line = line.to_lowercase();
            line.split('=').next().is_some_and(|key| TOKEN_FIELDS.iter().any(|field| key.contains(field)))
        }),
        false => Some(Hidden::empty(path)),
    }
}

fn without_lines(path: PathBuf, is_secret: impl Fn(&str) -> bool) -> Option<Hidden> {
    let text = String::from_utf8_lossy(&disk::read(&path).ok()??).into_owned();
    let stand_in: String = text.split_inclusive('\n').filter(|line| !is_secret(line)).collect();
    (stand_in != text).then(|| Hidden { path: resolve(&path), stand_in })
}

fn start_up_files(context: &Context) -> Vec<Hidden> {
    let has_key = |line: &str| {
        let words =
            line.trim().trim_start_matches("export ").trim_start_matches("set -gx ").trim_start_matches("set -x ");
        words
            .split_once(['=', ' '])
            .is_some_and(|(name, value)| pairls_agent::Secrets::is_named_so(name) && is_withheld(context, name, value))
    };
    START_UP_FILES
        .split(' ')
        .filter_map(|name| without_lines(context.project().locations().home().join(name), has_key))
        .collect()
}

/// Skills stay, since commands run their scripts.
fn pairls_own(context: &Context) -> Vec<PathBuf> {
    let folders = context.project().folders();
    let entries = folders.config.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_settings = |path: &PathBuf| {
        path.ends_with("projects")
            || path.to_string_lossy().rsplit('/').next().is_some_and(|name| name.contains(".json"))
    };
    let all = entries.filter(is_settings).chain([made(&folders.cache), folders.state.clone()]);
    let data = resolve(&folders.data);
    all.filter_map(|path| canonical(path).ok()).filter(|path| *path != data).collect()
}

fn front_end_sockets(context: &Context) -> Vec<PathBuf> {
    let values = FRONT_END_SOCKETS.split(' ').filter_map(|name| context.project().environment().get(name));
    let paths = values.filter_map(|value| value.trim_start_matches("unix:").split(',').next());
    paths.filter(|path| path.starts_with('/')).filter_map(|path| canonical(Path::new(path)).ok()).collect()
}

/// Has git ignore the hidden files. It would otherwise commit or stash their stand-ins.
fn excludes(context: &Context, hidden: &[PathBuf]) -> Option<Hidden> {
    let Repository { top, shared, .. } =
        Repository::around(context.workspace().root()).filter(|_| !hidden.is_empty())?;
    let file = made(&shared.join("info")).join("exclude");
    std::fs::File::options().append(true).create(true).open(&file).ok()?;
    let escaped = |name: &str| {
        name.chars()
            .flat_map(|char| "*?[\\ ".contains(char).then_some('\\').into_iter().chain([char]))
            .collect::<String>()
    };
    let lines =
        hidden.iter().filter_map(|path| Some(format!("\n/{}", escaped(path.strip_prefix(&top).ok()?.to_str()?))));
    Some(Hidden { stand_in: disk::text(&file).unwrap_or_default() + &lines.collect::<String>(), path: resolve(&file) })
}
