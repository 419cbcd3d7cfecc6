//! Which of a project's files the model may not read, and what is in them.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use pairls_agent::{Call, Context, Effect, Interceptor};
use pairls_os::files::name_from_bytes;
use pairls_protocol::Level;
use pairls_text::{Decoded, with_lf};
use pairls_workspace::{Repository, SecretFiles, disk, disk::Stamp, resolve};
use parking_lot::Mutex;

use super::hiding::MIXED_FILES;

/// A larger file is data rather than a list of keys.
const MAX_KEYS_BYTES: usize = 64 * 1024;
const MAX_QUOTABLE_BYTES: u64 = 4 * 1024 * 1024;
/// A shorter line could be any file's.
const MIN_LINE_BYTES: usize = 10;
/// Calls that are no commands come in bursts, and one search is enough for those.
const SEARCH_PAUSE: Duration = Duration::from_secs(1);

/// What is known of one workspace's.
#[derive(Default)]
pub(super) struct Known {
    search: SecretFiles,
    /// For a working copy. It has no secret files, but a command in it can reach the project's.
    search_of_original: SecretFiles,
    searched: Option<Instant>,
    pub(super) found: Vec<PathBuf>,
    /// With the lines by which a quote of each is known.
    pub(super) learned: HashMap<PathBuf, (Stamp, HashSet<String>)>,
    untracked: Option<(Question, Vec<PathBuf>)>,
}

/// The files that git was asked about, and the stamp of each one's index.
type Question = (Vec<PathBuf>, Vec<Option<Stamp>>);

#[derive(Default)]
struct KnownByRoot(Mutex<HashMap<PathBuf, Known>>);

pub(super) fn with_known<T>(context: &Context, work: impl FnOnce(&mut Known) -> T) -> T {
    let all = context.project().state::<KnownByRoot>();
    let mut all = all.0.lock();
    all.retain(|root, _| root.is_dir());
    work(all.entry(context.workspace().root().to_owned()).or_default())
}

/// A secret can be in any result, such as a log that is read.
pub(crate) struct LearnSecrets;

impl Interceptor for LearnSecrets {
    /// What goes with a message may quote one.
    async fn on_message(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        mask_secret_files(context).await
    }

    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let is_fresh = with_known(call, |known| known.searched.is_some_and(|then| then.elapsed() < SEARCH_PAUSE));
        let is_command = call.effects.iter().any(|effect| matches!(effect, Effect::Run(_)));
        if is_command || !is_fresh { learn_secrets(call).await.map(drop) } else { Ok(()) }
    }
}

/// Has the values in the project's secret files masked from now on. Call it before any of its text goes to a model.
pub async fn mask_secret_files(context: &Context) -> anyhow::Result<()> {
    let searching = context.clone();
    let (_, warning) = tokio::task::spawn_blocking(move || search(&searching)).await?;
    warning.into_iter().for_each(|warning| context.project().warn(warning));
    Ok(())
}

/// The same around a call. Returns the files that are new.
pub(crate) async fn learn_secrets(context: &Context) -> anyhow::Result<Vec<PathBuf>> {
    let (new, warning) = search(context);
    if let Some(warning) = warning {
        context.session().chat().notify(Level::Warning, warning).await?;
    }
    Ok(new)
}

/// Returns the files that are new, and a warning if the search has just met its limit.
fn search(context: &Context) -> (Vec<PathBuf>, Option<String>) {
    let (policy, home) = (context.policy(), context.project().locations().home());
    let (new, is_newly_cut) = with_known(context, |known| {
        let was_cut = known.search.is_cut;
        let (own, original) = (context.workspace(), context.project().workspace());
        let mut found = known.search.find(own, &policy.denied_reads(), &|path| policy.denies_reading(path));
        if own.root() != original.root() {
            let is_denied = |path: &Path| {
                let twin = path.strip_prefix(original.root()).map(|name| own.root().join(name));
                policy.denies_reading(path) || twin.is_ok_and(|twin| policy.denies_reading(&twin))
            };
            found.extend(known.search_of_original.find(original, &policy.denied_reads(), &is_denied));
            found.sort();
            found.dedup();
        }
        let earlier = std::mem::replace(&mut known.found, found);
        known.searched = Some(Instant::now());
        let files: Vec<_> = known.found.iter().cloned().chain(MIXED_FILES.map(|name| home.join(name))).collect();
        known.learned.retain(|file, _| files.contains(file));
        files.into_iter().for_each(|file| known.learn(context, file));
        // What turns up in the original is the user's doing, and not that of a command in the copy.
        let is_own = |path: &&PathBuf| own.tops().iter().any(|top| path.starts_with(top));
        (
            known.found.iter().filter(|path| earlier.binary_search(path).is_err()).filter(is_own).cloned().collect(),
            known.search.is_cut && !was_cut,
        )
    });
    let limit = SecretFiles::MAX_FOLDERS;
    let warning =
        || format!("secret files are hidden from commands only in the nearest {limit} folders of this project");
    (new, is_newly_cut.then(warning))
}

impl Known {
    fn learn(&mut self, context: &Context, file: PathBuf) {
        let Some(stamp) = file.is_file().then(|| Stamp::of(&resolve(&file))).flatten() else { return };
        // A rule that lets the model read a file would be of no use if its text were masked.
        if stamp.bytes > MAX_QUOTABLE_BYTES || context.policy().allows(&Effect::Read(file.clone())) {
            self.learned.remove(&file);
        } else if self.learned.get(&file).is_none_or(|(known, _)| *known != stamp) {
            let bytes = disk::read(&file).ok().flatten().unwrap_or_default();
            let text = Decoded::new(&bytes).map(|decoded| with_lf(&decoded.text)).unwrap_or_default();
            if text.len() <= MAX_KEYS_BYTES {
                context.secrets().learn_file(&text);
            }
            // A plain setting, such as `DEBUG=true`, is in the file's template too.
            let is_plain = |line: &str| {
                let setting = line.split_once('=').filter(|(name, _)| !name.contains(','));
                line.starts_with('#')
                    || setting.is_some_and(|(name, value)| {
                        !pairls_agent::Secrets::is_named_so(name) && !value.contains("://")
                    })
            };
            let is_projects = self.found.contains(&file);
            let lines = text
                .lines()
                .map(str::trim)
                .filter(|line| is_projects && line.len() >= MIN_LINE_BYTES && !is_plain(line));
            self.learned.insert(file, (stamp, lines.map(str::to_owned).collect()));
        }
    }

    pub(super) fn untracked(&mut self, context: &Context) -> Vec<PathBuf> {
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
