//! Replaces the running binary with a newer release, and only when asked.

mod release;

use pairls_os::{files, paths::canonical};
use std::{
    env::consts::EXE_SUFFIX,
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context as _, ensure};
use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_config::{Config, Setting, Untrusted};
use pairls_protocol::{ErrorKind, View, request::Sent};
use release::Release;
use schemars::JsonSchema;
use semver::Version;
use serde::Deserialize;
use tempfile::TempPath;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The workflow that builds a release names where the next will be.
const OWN_RELEASES: Option<&str> = option_env!("PAIRLS_RELEASES");
const MAX_BINARY_BYTES: u64 = 1 << 30;
const TRIAL_TIME: Duration = Duration::from_secs(30);
/// How the name of a new binary starts, until it takes the old one's place.
const UNFINISHED: &str = ".pairls-update-";
/// What is in these belongs to a package manager.
const MANAGED: [&str; 4] = ["/usr/bin", "/bin", "/nix/store", "/opt/homebrew"];
const MANAGED_ANYWHERE: [&str; 2] = ["Cellar", "node_modules"];

pub(crate) fn feature() -> Feature {
    Feature::default().setting::<ReleasesUrl>().command(Update)
}

/// Where `pairls update` asks for the latest release. It answers as GitHub's `releases/latest` does.
#[derive(Default, Deserialize, JsonSchema)]
struct ReleasesUrl(Option<String>);

impl Setting for ReleasesUrl {
    const KEY: &str = "releases_url";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

async fn newer(config: &Config) -> anyhow::Result<Option<Release>> {
    let unknown = "this build came from source, so update it as you installed it, or set `releases_url`";
    let address = config.get::<ReleasesUrl>().0.or(OWN_RELEASES.map(str::to_owned));
    let latest = Release::latest(&address.ok_or_else(|| ErrorKind::Config.because(unknown))?).await?;
    if latest.version <= Version::parse(VERSION)? {
        return Ok(None);
    }
    latest.archive()?;
    Ok(Some(latest))
}

fn up_to_date() -> String {
    format!("pairls {VERSION} is the latest release.")
}

/// Says whether there is a newer release, and that `command` installs it.
pub async fn check(config: &Config, command: &str) -> anyhow::Result<String> {
    let offer =
        |latest: Release| format!("pairls {} is out, and this is {VERSION}. `{command}` installs it.", latest.version);
    Ok(newer(config).await?.map_or_else(up_to_date, offer))
}

/// The binary is either the old one or the whole new one, whenever this is stopped.
pub async fn install(config: &Config) -> anyhow::Result<String> {
    let Some(latest) = newer(config).await? else { return Ok(up_to_date()) };
    let binary = own_binary()?;
    let folder = binary.parent().unwrap_or(&binary).to_owned();
    let mut archive =
        tempfile::tempfile_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    remove_leftovers(&folder);
    latest.download(&mut archive).await?;
    let (old, aside) = (binary.clone(), folder.join(format!("{UNFINISHED}old-{}", std::process::id())));
    let new = tokio::task::spawn_blocking(move || unpack(archive, &folder, &old)).await?;
    let new = new.context("cannot unpack the release")?;
    try_out(&new, &latest.version).await.context("the release does not run here, so nothing was changed")?;
    files::replace_program(&binary, &new, &aside).with_context(|| format!("cannot replace {}", binary.display()))?;
    Ok(format!(
        "{} is now pairls {}. What is running stays {VERSION} until you restart it.",
        binary.display(),
        latest.version
    ))
}

fn own_binary() -> anyhow::Result<PathBuf> {
    let binary = std::env::current_exe().and_then(canonical);
    let binary = binary.context("this pairls has been replaced or removed since it started; restart it")?;
    let is_managed = MANAGED.iter().any(|folder| binary.starts_with(folder))
        || binary.iter().any(|name| MANAGED_ANYWHERE.iter().any(|managed| name == *managed));
    ensure!(!is_managed, "{} belongs to your package manager; update it with that", binary.display());
    Ok(binary)
}

/// Of an update that was killed. One that is running beside this would fail, and change nothing.
fn remove_leftovers(folder: &Path) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(UNFINISHED))
        .for_each(|entry| drop(fs::remove_file(entry.path())));
}

/// Takes only the binary, into a file of our own naming, so no path in the archive is ever written.
fn unpack(mut archive: File, folder: &Path, old: &Path) -> anyhow::Result<TempPath> {
    archive.rewind()?;
    let mut archive =
        tar::Archive::new(flate2::read::GzDecoder::new(io::BufReader::new(archive)).take(2 * MAX_BINARY_BYTES));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let is_binary = entry.path()?.ends_with(format!("pairls{EXE_SUFFIX}"));
        if entry.header().entry_type().is_file() && is_binary {
            ensure!(entry.size() <= MAX_BINARY_BYTES, "a binary is limited to 1 GiB");
            let mut new = tempfile::Builder::new().prefix(UNFINISHED).suffix(EXE_SUFFIX).tempfile_in(folder)?;
            ensure!(io::copy(&mut entry, &mut new)? == entry.size(), "it ends early");
            // Only root can give a file away, and only root has to.
            files::imitate(old, new.path());
            new.as_file().set_permissions(old.metadata()?.permissions())?;
            new.as_file().sync_all()?;
            return Ok(new.into_temp_path());
        }
    }
    anyhow::bail!("it has no pairls program")
}

async fn try_out(binary: &Path, version: &Version) -> anyhow::Result<()> {
    let mut trial = tokio::process::Command::new(binary);
    let output =
        tokio::time::timeout(TRIAL_TIME, trial.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output());
    let output = output.await??;
    let is_right = output.status.success() && output.stdout.trim_ascii() == format!("pairls {version}").as_bytes();
    let complaint: String = String::from_utf8_lossy(&output.stderr).chars().take(300).collect();
    ensure!(is_right, "{}", format!("it does not report the version {version}\n{complaint}").trim_end());
    Ok(())
}

struct Update;

impl Command for Update {
    fn usage(&self) -> Usage {
        Usage { name: "update", arguments: "[install]", description: "Look for a newer pairls, or install it" }
    }

    async fn run(&self, context: &UserContext, what: &str) -> anyhow::Result<Sent> {
        match what {
            "" | "check" => Ok(View::markdown(check(context.config(), "/update install").await?).into()),
            "install" => {
                let work = |context: UserContext, _| async move { install(context.config()).await };
                context.start_work("/update install".to_owned(), work).await
            }
            _ => Err(ErrorKind::Invalid.because("/update takes `install`, or nothing").into()),
        }
    }
}
