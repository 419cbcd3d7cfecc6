//! A release on a server, and its archive for this machine.

use std::{
    env::consts::{ARCH, OS},
    io::Write,
    time::Duration,
};

use anyhow::{Context as _, anyhow, bail, ensure};
use reqwest::header::LOCATION;
use ring::digest;
use semver::Version;
use serde::Deserialize;
use tokio::time::timeout;
use url::Url;

const CHECKSUMS: &str = "SHA256SUMS";
const MAX_LISTING_BYTES: usize = 4 << 20;
const MAX_ARCHIVE_BYTES: usize = 512 << 20;
const MAX_REDIRECTS: usize = 5;
const SILENCE: Duration = Duration::from_secs(60);

pub(super) struct Release {
    pub(super) version: Version,
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Listing {
    tag_name: String,
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Asset {
    name: String,
    browser_download_url: String,
}

impl Release {
    pub(super) async fn latest(address: &str) -> anyhow::Result<Self> {
        let listing = text(address).await.context("cannot ask for the latest release")?;
        let Listing { tag_name, assets } = serde_json::from_str(&listing).context("the answer describes no release")?;
        let version = Version::parse(tag_name.trim_start_matches('v'));
        Ok(Self {
            version: version.with_context(|| format!("the release's tag, {tag_name:?}, is no version"))?,
            assets,
        })
    }

    /// Fails unless what was written has the release's checksum.
    pub(super) async fn download(&self, archive: &mut (impl Write + Send)) -> anyhow::Result<()> {
        let (name, address) = self.archive()?;
        let checksums = text(self.address_of(CHECKSUMS)?).await.context("cannot download the checksums")?;
        let mut listed = checksums.lines().filter_map(|line| line.split_once(' '));
        let expected = listed.find(|(_, file)| file.trim().trim_start_matches('*') == name);
        let (expected, _) = expected.with_context(|| format!("{CHECKSUMS} does not list {name}"))?;
        let mut hash = digest::Context::new(&digest::SHA256);
        let take = |bytes: &[u8]| {
            hash.update(bytes);
            archive.write_all(bytes)
        };
        fetch(address, MAX_ARCHIVE_BYTES, take).await.with_context(|| format!("cannot download {name}"))?;
        let found: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(found.eq_ignore_ascii_case(expected), "{name} does not match its checksum, so nothing was changed");
        Ok(())
    }

    /// The name and address of the one for this machine.
    pub(super) fn archive(&self) -> anyhow::Result<(&str, &str)> {
        let is_ours = |name: &str| {
            let words: Vec<_> = name.strip_suffix(".tar.gz").unwrap_or_default().split('-').collect();
            let has_system = words.contains(&OS) || (OS == "macos" && words.contains(&"darwin"));
            words[0] == "pairls" && words.contains(&ARCH) && has_system
        };
        let asset = self.assets.iter().find(|asset| is_ours(&asset.name));
        let asset = asset.with_context(|| format!("release {} has no archive for {OS} on {ARCH}", self.version))?;
        Ok((&asset.name, &asset.browser_download_url))
    }

    fn address_of(&self, name: &str) -> anyhow::Result<&str> {
        let asset = self.assets.iter().find(|asset| asset.name == name);
        Ok(&asset.with_context(|| format!("release {} has no {name}", self.version))?.browser_download_url)
    }
}

async fn text(address: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    fetch(address, MAX_LISTING_BYTES, |more| bytes.write_all(more)).await?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
}

/// Redirects are followed here, since each must be as safe from tampering as the first address.
async fn fetch(address: &str, limit: usize, mut take: impl FnMut(&[u8]) -> std::io::Result<()>) -> anyhow::Result<()> {
    let (failed, silent) = (|error| anyhow!(pairls_net::cause(error)), |_| anyhow!("the server went silent"));
    let mut url = Url::parse(address).with_context(|| format!("{address:?} is no URL"))?;
    for _ in 0..=MAX_REDIRECTS {
        let is_safe = url.scheme() == "https" || (url.scheme() == "http" && pairls_net::is_local(&url));
        ensure!(is_safe, "a release must come over HTTPS, and not from {}", url.origin().ascii_serialization());
        let request = pairls_net::client_for(&url, false)?.get(url.clone());
        let mut response = timeout(SILENCE, request.send()).await.map_err(silent)?.map_err(failed)?;
        if let Some(next) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
            url = url.join(next.to_str()?)?;
            continue;
        }
        ensure!(response.status().is_success(), "the server answered {}", response.status());
        let (declared, mut taken) = (response.content_length().unwrap_or(0) as usize, 0);
        while let Some(chunk) = timeout(SILENCE, response.chunk()).await.map_err(silent)?.map_err(failed)? {
            taken += chunk.len();
            ensure!(taken.max(declared) <= limit, "it is larger than {} MiB", limit >> 20);
            take(&chunk)?;
        }
        return Ok(());
    }
    bail!("it redirects more than {MAX_REDIRECTS} times")
}
