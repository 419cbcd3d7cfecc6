//! Which server and repository a call is about, and the token that belongs to that server.

use std::{
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use anyhow::{Context as _, bail, ensure};
use pairls_agent::Context;
use pairls_config::{Setting, Untrusted};
use pairls_web::{Fetcher, Request, Response, web_address};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

/// A longer wait is the model's to decide on.
const MAX_WAIT: Duration = Duration::from_secs(30);
const RETRIES: usize = 2;

/// The API of a GitHub Enterprise server, such as `https://git.example.com/api/v3`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct GithubBase(Option<String>);

impl Setting for GithubBase {
    const KEY: &str = "github_api_base";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// The API of a GitLab server of your own, such as `https://git.example.com/api/v4`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct GitlabBase(Option<String>);

impl Setting for GitlabBase {
    const KEY: &str = "gitlab_api_base";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Forge {
    GitHub,
    GitLab,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Remote {
    pub(super) name: String,
    host: String,
    /// As it is written, if it is reached by SSH, for which it may be an alias.
    ssh_name: Option<String>,
    pub(super) path: String,
}

pub(super) struct Site {
    pub(super) forge: Forge,
    api: Url,
    /// That of the remote, or the one that it is an alias for.
    host: String,
    /// Whether the variables' token is this server's: the one in the settings, or else the public one.
    is_home: bool,
    pub(super) remote: Option<Remote>,
}

/// A program's output, if it succeeds.
pub(super) fn output_of(context: &Context, words: &[&str]) -> Option<String> {
    // `gh` and `glab` would give a variable's token for any host.
    let environment =
        context.project().environment().exactly().filter(|(name, _)| !name.to_string_lossy().ends_with("_TOKEN"));
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(context.workspace().root()).env_clear().envs(environment);
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|text| !text.is_empty())
}

/// The public servers have hosts of their own for SSH on port 443.
fn web_host(host: &str) -> String {
    match host.to_lowercase().as_str() {
        "ssh.github.com" => "github.com",
        "altssh.gitlab.com" => "gitlab.com",
        other => other,
    }
    .to_owned()
}

impl Remote {
    fn new(name: &str, address: &str) -> Option<Self> {
        let like_scp =
            || Url::parse(&format!("ssh://{}", address.replacen(':', "/", 1))).ok().filter(|_| address.contains(':'));
        let url = if address.contains("://") { Url::parse(address).ok()? } else { like_scp()? };
        let path = url.path().trim_matches('/').trim_end_matches(".git").to_owned();
        let (host, is_ssh) = (url.host_str()?, url.scheme().contains("ssh"));
        Some(Self { name: name.to_owned(), host: web_host(host), ssh_name: is_ssh.then(|| host.to_owned()), path })
    }

    /// The host that the user's SSH settings give for it, if that is another. `ssh -G` connects to nothing.
    fn real_host(&self, context: &Context) -> Option<String> {
        // The settings may hand the name to a shell, and a clone chooses its submodules' remotes.
        let is_plain = |name: &&str| {
            !name.starts_with('-') && name.chars().all(|char| char.is_ascii_alphanumeric() || "-_.".contains(char))
        };
        let settings = output_of(context, &["ssh", "-G", self.ssh_name.as_deref().filter(is_plain)?])?;
        let host = settings.lines().find_map(|line| line.strip_prefix("hostname "))?;
        Some(web_host(host.trim())).filter(|host| *host != self.host)
    }

    /// `origin` first.
    fn all(context: &Context) -> Vec<Self> {
        let listing = output_of(context, &["git", "remote", "--verbose"]).unwrap_or_default();
        let fetched = listing.lines().filter_map(|line| line.split_once(" (fetch)")?.0.split_once('\t'));
        let mut remotes: Vec<_> = fetched.filter_map(|(name, address)| Self::new(name, address)).collect();
        remotes.sort_by_key(|remote| remote.name != "origin");
        remotes
    }
}

impl Forge {
    pub(super) fn name(self) -> &'static str {
        if self == Self::GitHub { "github" } else { "gitlab" }
    }

    fn api_at(self, host: &str) -> String {
        match (self, host) {
            (Self::GitHub, "github.com") => "https://api.github.com".to_owned(),
            (Self::GitHub, _) => format!("https://{host}/api/v3"),
            (Self::GitLab, _) => format!("https://{host}/api/v4"),
        }
    }

    /// What its own command-line program has for that host.
    fn stored_token(self, context: &Context, host: &str) -> Option<String> {
        match self {
            Self::GitHub => output_of(context, &["gh", "auth", "token", "--hostname", host]),
            Self::GitLab => output_of(context, &["glab", "config", "get", "token", "--host", host]),
        }
    }
}

impl Site {
    /// That of the first remote which is of this kind, or else the usual one.
    pub(super) fn find(context: &Context, forge: Forge) -> anyhow::Result<Self> {
        let configured = if forge == Forge::GitHub {
            context.config().get::<GithubBase>().0
        } else {
            context.config().get::<GitlabBase>().0
        };
        let mut home = web_address(&configured.unwrap_or_else(|| forge.api_at(&format!("{}.com", forge.name()))))?;
        if forge == Forge::GitLab && home.path() == "/" {
            home.set_path("/api/v4");
        }
        let home_host = home.host_str().unwrap_or_default().trim_start_matches("api.").to_owned();
        let is_known = |host: &&String| **host == home_host || forge.stored_token(context, host).is_some();
        let is_named_so = |host: &&String| host.split('.').any(|part| part == forge.name());
        // SSH may reach a server by an address at which it has no API, so a name that is known stands as it is.
        let with_host = |remote: Remote| {
            let (written, real) = (Some(&remote.host), remote.real_host(context));
            let known = written.filter(is_known).or_else(|| real.as_ref().filter(is_known));
            let host = known.or(real.as_ref().filter(is_named_so)).or(written.filter(is_named_so))?.clone();
            Some((Some(remote), host))
        };
        let (remote, host) = Remote::all(context).into_iter().find_map(with_host).unwrap_or((None, home_host.clone()));
        let is_home = host == home_host;
        Ok(Self { forge, api: if is_home { home } else { web_address(&forge.api_at(&host))? }, host, is_home, remote })
    }

    /// This server's remotes, with the one that a fork came from first.
    pub(super) fn remotes(&self, context: &Context) -> Vec<Remote> {
        let is_here =
            |remote: &Remote| remote.host == self.host || remote.real_host(context).as_ref() == Some(&self.host);
        let mut remotes: Vec<_> = Remote::all(context).into_iter().filter(is_here).collect();
        remotes.sort_by_key(|remote| remote.name != "upstream");
        remotes
    }

    pub(super) fn api_host(&self) -> String {
        self.api.host_str().unwrap_or_default().to_owned()
    }

    /// As it stands in a path of the API.
    pub(super) fn repository(&self, named: Option<&str>) -> anyhow::Result<String> {
        let path = named.or(self.remote.as_ref().map(|remote| remote.path.as_str()));
        let path = path.with_context(|| {
            format!(
                "this project has no remote on {}; give the `repo`, or the user can set `{}_api_base`",
                self.host,
                self.forge.name()
            )
        })?;
        let is_plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.chars().all(|char| char.is_ascii_alphanumeric() || "-_.".contains(char))
        };
        ensure!(
            path.split('/').all(is_plain) && (self.forge == Forge::GitLab || path.split('/').count() == 2),
            "a `repo` is written owner/name"
        );
        Ok(if self.forge == Forge::GitLab { path.replace('/', "%2F") } else { path.to_owned() })
    }

    fn variables(&self) -> &'static [&'static str] {
        match (self.forge, self.is_home, self.host.as_str()) {
            (_, false, _) => &[],
            (Forge::GitHub, _, "github.com") => &["GITHUB_TOKEN", "GH_TOKEN"],
            (Forge::GitHub, ..) => &["GH_ENTERPRISE_TOKEN", "GITHUB_TOKEN"],
            (Forge::GitLab, ..) => &["GITLAB_TOKEN"],
        }
    }

    /// `path` starts with `/`.
    pub(super) fn request(&self, context: &Context, path: &str) -> anyhow::Result<Request> {
        let from_variable = self.variables().iter().find_map(|name| context.project().environment().get(name));
        let ours = || context.project().credential(self.forge.name()).ok()?.get().ok()?;
        let token = from_variable
            .map(str::to_owned)
            .or_else(|| self.is_home.then(ours).flatten())
            .or_else(|| self.forge.stored_token(context, &self.host));
        token.iter().for_each(|token| context.secrets().learn(&format!("{} token", self.host), token));
        // A host that only a remote names has no more right to be private than any other.
        let request = Request {
            is_configured: self.is_home,
            ..Request::to_service(&format!("{}{path}", self.api.as_str().trim_end_matches('/')))?
        };
        Ok(token.iter().fold(request, |request, token| request.header("authorization", format!("Bearer {token}"))))
    }

    /// Waits out a short rate limit. Any other refusal is an error that says what may be missing.
    pub(super) async fn send(&self, fetcher: &Fetcher, request: Request) -> anyhow::Result<Response> {
        let has_token = request.headers.iter().any(|(name, _)| name == "authorization");
        let mut retries = 0..RETRIES;
        let response = loop {
            let response = fetcher.send(request.clone()).await?;
            match wait_for(&response) {
                None => break response,
                Some(wait) if wait <= MAX_WAIT && retries.next().is_some() => {
                    fetcher
                        .context
                        .cancel()
                        .run_until_cancelled(tokio::time::sleep(wait))
                        .await
                        .context("interrupted")?;
                }
                Some(wait) => bail!(
                    "the rate limit of {} is used up for {} s{}",
                    self.host,
                    wait.as_secs(),
                    if has_token { "" } else { "; a token would raise it" }
                ),
            }
        };
        let needs_token = matches!(response.status.as_u16(), 401 | 403 | 404) && !has_token;
        let program = if self.forge == Forge::GitHub { "gh" } else { "glab" };
        let variable = self.variables().first().map(|name| format!("set {name}, or ")).unwrap_or_default();
        let advice = format!(
            "There is no token for {0}; the user can {variable}run `{program} auth login --hostname {0}`",
            self.host
        );
        response.successful().map_err(|error| if needs_token { anyhow::anyhow!("{error}. {advice}") } else { error })
    }
}

fn wait_for(response: &Response) -> Option<Duration> {
    let number = |names: &[&str]| names.iter().find_map(|name| response.header(name).parse::<u64>().ok());
    let (told, is_used_up) =
        (number(&["retry-after"]), number(&["x-ratelimit-remaining", "ratelimit-remaining"]) == Some(0));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let seconds =
        told.or(number(&["x-ratelimit-reset", "ratelimit-reset"]).map(|at| at.saturating_sub(now))).unwrap_or(60);
    (response.status == 429 || (response.status == 403 && (told.is_some() || is_used_up)))
        .then_some(Duration::from_secs(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_is_read_in_every_form() {
        let read = |address| Remote::new("", address).map(|remote| format!("{} {}", remote.host, remote.path));
        for address in [
            "git@GitHub.com:a/b.git",
            "https://user:x@github.com/a/b/",
            "ssh://git@ssh.github.com:443/a/b.git",
            "github.com:a/b",
        ] {
            assert_eq!(read(address).as_deref(), Some("github.com a/b"), "{address}");
        }
        assert_eq!(
            [read("git@git.test:group/sub/c.git"), read("../local")],
            [Some("git.test group/sub/c".to_owned()), None]
        );
    }
}
