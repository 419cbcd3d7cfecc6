//! The secrets that are kept from a command, and from what the model is told of its output.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use pairls_agent::{Context, Effect};
use pairls_os::{files::name_from_bytes, process::Variables};
use pairls_protocol::Level;
use pairls_sandbox::Hidden;
use pairls_text::Decoded;
use pairls_workspace::{Repository, SecretFiles, disk, disk::Stamp, resolve, users_secrets};
use parking_lot::Mutex;

use super::{Answers, writable::made};

/// A larger file is data rather than a list of keys.
const MAX_LEARNED_BYTES: u64 = 64 * 1024;
/// These hold settings that tools need, beside tokens.
const MIXED_FILES: [&str; 1] = [".npmrc"];
const TOKEN_FIELDS: [&str; 4] = ["_auth", "_password", ":key", "otp"];
/// People export their keys there.
const START_UP_FILES: &str = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish/config.fish";
/// Through the sockets that these name, a command could type into the front end and answer its own prompts.
const FRONT_END_SOCKETS: &str = "TMUX NVIM NVIM_LISTEN_ADDRESS VSCODE_IPC_HOOK_CLI KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET";
/// An `.aiignore` lists these to spare the model, and a build needs them.
const BUILT: [&str; 8] = ["build", "dist", "out", "target", "bin", "obj", "vendor", "coverage"];

/// Which of the project's secret files a command does not see. It never sees the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Secrecy {
    None,
    /// Git would take a hidden file that it tracks for a changed one.
    Untracked,
    All,
}

/// What is known of one workspace's.
#[derive(Default)]
struct Known {
    search: SecretFiles,
    found: Vec<PathBuf>,
    learned: HashMap<PathBuf, Option<Stamp>>,
    /// With the files and the index that git was asked about.
    untracked: Option<((Vec<PathBuf>, Vec<Option<Stamp>>), Vec<PathBuf>)>,
}

#[derive(Default)]
struct KnownByRoot(Mutex<HashMap<PathBuf, Known>>);

fn with_known<T>(context: &Context, work: impl FnOnce(&mut Known) -> T) -> T {
    let all = context.project().state::<KnownByRoot>();
    let mut all = all.0.lock();
    all.retain(|root, _| root.is_dir());
    work(all.entry(context.workspace().root().to_owned()).or_default())
}

/// Looks for the project's secret files, and has their values masked from now on.
pub(crate) async fn learn_secrets(context: &Context) -> anyhow::Result<()> {
    let policy = context.policy();
    let is_newly_cut = with_known(context, |known| {
        let was_cut = known.search.is_cut;
        known.found = known.search.find(context.workspace());
        let home = context.project().locations().home();
        for file in known.found.iter().cloned().chain(MIXED_FILES.map(|name| home.join(name))) {
            let stamp = Stamp::of(&resolve(&file)).filter(|stamp| stamp.bytes <= MAX_LEARNED_BYTES);
            // A rule that lets the model read a file would be of no use if its text were masked.
            if stamp.is_some()
                && !policy.allows(&Effect::Read(file.clone()))
                && known.learned.insert(file.clone(), stamp) != Some(stamp)
            {
                let text = disk::read(&file).ok().flatten().and_then(|bytes| Decoded::new(&bytes));
                text.inspect(|decoded| context.secrets().learn_file(&pairls_text::with_lf(&decoded.text)));
            }
        }
        known.search.is_cut && !was_cut
    });
    if is_newly_cut {
        let limit = SecretFiles::MAX_FOLDERS;
        let warning =
            format!("secret files are hidden from commands only in the nearest {limit} folders of this project");
        context.session().chat().notify(Level::Warning, warning).await?;
    }
    Ok(())
}

pub(super) fn hidden(context: &Context, secrecy: Secrecy) -> Vec<Hidden> {
    let (policy, answers) = (context.policy(), Answers::of(context));
    let mut projects = with_known(context, |known| match secrecy {
        Secrecy::None => Vec::new(),
        Secrecy::Untracked => known.untracked(context),
        Secrecy::All => known.found.clone(),
    });
    let is_kept = |path: &PathBuf| !policy.grants(path) && !answers.allowed(&Effect::SecretFile(resolve(path)));
    projects.retain(|path| is_kept(path) && !(path.is_dir() && BUILT.iter().any(|name| path.ends_with(name))));
    let excludes = (secrecy == Secrecy::Untracked).then(|| excludes(context, &projects)).flatten();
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
    let (home, keys) = (context.project().locations().home(), withheld_keys(context));
    let has_key =
        |line: &str| keys.iter().any(|(name, value)| line.contains(value.as_str()) && line.contains(name.as_str()));
    let files = START_UP_FILES.split(' ').filter(|_| !keys.is_empty());
    files.filter_map(|name| without_lines(home.join(name), has_key)).collect()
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
    all.filter_map(|path| path.canonicalize().ok()).filter(|path| *path != data).collect()
}

fn front_end_sockets(context: &Context) -> Vec<PathBuf> {
    let values = FRONT_END_SOCKETS.split(' ').filter_map(|name| context.project().environment().get(name));
    let paths = values.filter_map(|value| value.trim_start_matches("unix:").split(',').next());
    paths.filter(|path| path.starts_with('/')).filter_map(|path| Path::new(path).canonicalize().ok()).collect()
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

impl Known {
    fn untracked(&mut self, context: &Context) -> Vec<PathBuf> {
        let repositories: Vec<_> = self.found.iter().map(|path| Repository::around(path.parent()?)).collect();
        let indexes = repositories.iter().map(|found| Stamp::of(&found.as_ref()?.own.join("index"))).collect();
        let question = (self.found.clone(), indexes);
        if self.untracked.as_ref().is_none_or(|(asked, _)| *asked != question) {
            let tops: HashSet<_> = repositories.into_iter().flatten().map(|found| found.top).collect();
            let tracked: Vec<_> = tops.iter().flat_map(|top| tracked_among(context, top, &self.found)).collect();
            let is_untracked = |path: &&PathBuf| !tracked.iter().any(|file| file.starts_with(path));
            self.untracked = Some((question, self.found.iter().filter(is_untracked).cloned().collect()));
        }
        self.untracked.iter().flat_map(|(_, untracked)| untracked.clone()).collect()
    }
}

/// With its monitor off, listing the index runs no program that the settings name.
fn tracked_among(context: &Context, top: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    const MAX_NAMED: usize = 500;
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "-z", "--"]).current_dir(top);
    git.args(paths.iter().filter(|_| paths.len() <= MAX_NAMED).filter_map(|path| path.strip_prefix(top).ok()));
    git.envs(context.project().environment().get("PATH").map(|path| ("PATH", path))).env("GIT_NO_LAZY_FETCH", "1");
    let listing = git.output().map(|output| output.stdout).unwrap_or_default();
    listing
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| top.join(name_from_bytes(name)))
        .collect()
}

/// The names and values of pairls's own variables that hold a provider's key, less those that a rule grants.
fn withheld_keys(context: &Context) -> Vec<(String, String)> {
    let keys = context
        .project()
        .environment()
        .iter()
        .filter(|(name, value)| !value.is_empty() && context.is_key_variable(name, value));
    let withheld = keys.filter(|(name, _)| !context.policy().allows(&Effect::SecretVariable((*name).to_owned())));
    withheld.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// A value that a command has set itself, such as a dummy key for tests, stays.
pub(crate) fn without_keys(context: &Context, variables: &Variables) -> Variables {
    let mut kept = variables.clone();
    for (name, key) in withheld_keys(context) {
        let name = OsString::from(name);
        if kept.get(&name).is_some_and(|value| value.to_string_lossy().trim() == key) {
            kept.remove(&name);
        }
    }
    kept
}

/// Leaves out the parts of a diff, and the lines of a search, that quote a secret file.
pub(crate) fn without_quotes_of_secrets(context: &Context, directory: &Path, output: &str) -> String {
    let (policy, top) = (context.policy(), context.workspace().tops().swap_remove(0));
    let is_unread = |path: PathBuf| policy.is_secret(&path) && !policy.allows(&Effect::Read(path));
    let found = with_known(context, |known| known.found.clone());
    let (mut kept, mut is_in_secret) = (String::new(), false);
    for line in output.split_inclusive('\n') {
        if let Some(names) = line.strip_prefix("diff --git ").or(line.strip_prefix("diff --cc ")) {
            let names = names.trim_end().replace('"', "");
            let mut names = names.strip_prefix("a/").unwrap_or(&names).split(" b/");
            is_in_secret = names.any(|name| is_unread(top.join(name)));
            kept.extend([line, if is_in_secret { "[left out, since this file may hold secrets]\n" } else { "" }]);
            continue;
        }
        is_in_secret &=
            ["+", "-", " ", "@@", "\\", "\n", "index ", "new ", "old ", "deleted ", "similarity ", "rename "]
                .iter()
                .any(|start| line.starts_with(start));
        // A program's complaint about a file has a space after the colon.
        let searched = line
            .split_once(':')
            .filter(|(_, rest)| !rest.starts_with(' '))
            .map(|(name, _)| directory.join(name))
            .filter(|path| found.iter().any(|secret| path.starts_with(secret)));
        match searched.filter(|path| !is_in_secret && is_unread(path.clone())) {
            Some(_) => kept.extend([
                line.split(':').next().unwrap_or_default(),
                ":[left out, since this file may hold secrets]\n",
            ]),
            None if is_in_secret => {}
            None => kept.push_str(line),
        }
    }
    kept
}
