//! AWS credentials, from variables, a profile or a workload's role. EC2's metadata service is never asked.

mod workload;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::LazyLock,
    time::{Duration, Instant},
};

use aws_credential_types::Credentials;
use parking_lot::Mutex;
use serde_json::Value;

use self::workload::Workload;
use super::program::output_of;
use crate::{Error, Provider};

/// Temporary credentials are handed out with at least several minutes left.
const LIFETIME: Duration = Duration::from_secs(120);
/// For a profile that signs in or assumes a role, which only AWS's own tool can do.
const EXPORT: &str = r#"aws configure export-credentials --format process --profile "$1""#;

pub(super) struct Profile {
    name: String,
    /// Whether the user named it, so that it comes before the variables.
    is_named: bool,
    values: HashMap<String, String>,
}

impl Profile {
    pub(super) fn of(provider: &Provider) -> Self {
        let named = provider.settings.options.profile.as_deref();
        let name = named.or(provider.variable("AWS_PROFILE")).unwrap_or("default");
        let files =
            [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")].map(|(variable, usual)| {
                let path = provider
                    .variable(variable)
                    .map(PathBuf::from)
                    .or_else(|| Some(PathBuf::from(provider.variable("HOME")?).join(".aws").join(usual)));
                path.and_then(|path| std::fs::read(path).ok())
                    .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                    .unwrap_or_default()
            });
        Self {
            name: name.to_owned(),
            is_named: named.is_some(),
            values: files.iter().flat_map(|text| section(text, name)).collect(),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(super) fn has_credentials(&self, provider: &Provider) -> bool {
        self.keys(provider).is_some() || self.command().is_some() || Workload::of(provider).is_some()
    }

    pub(super) async fn credentials(&self, provider: &Provider) -> Result<Credentials, Error> {
        static FETCHED: LazyLock<Mutex<HashMap<String, (Instant, Credentials)>>> = LazyLock::new(Mutex::default);
        let fetched =
            || FETCHED.lock().get(&self.name).filter(|(at, _)| at.elapsed() < LIFETIME).map(|(_, known)| known.clone());
        if let Some(known) = self.keys(provider).or_else(fetched) {
            return Ok(known);
        }
        let failed =
            |why| Error::fatal(format!("cannot get the credentials of the AWS profile `{}`: {why}", self.name));
        let credentials = match Workload::of(provider).filter(|_| self.command().is_none()) {
            Some(workload) => workload.credentials(provider).await?,
            None => self.run(provider).await.map_err(failed)?,
        };
        FETCHED.lock().insert(self.name.clone(), (Instant::now(), credentials.clone()));
        Ok(credentials)
    }

    fn keys(&self, provider: &Provider) -> Option<Credentials> {
        let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
        let in_variables =
            credentials(names.map(|name| provider.variable(&name.to_uppercase()))).filter(|_| !self.is_named);
        // Beside a role, a profile's own keys serve only to assume it.
        in_variables
            .or_else(|| credentials(names.map(|name| self.get(name))).filter(|_| self.get("role_arn").is_none()))
    }

    fn command(&self) -> Option<&str> {
        let needs_tool =
            ["role_arn", "sso_session", "sso_start_url", "login_session"].iter().any(|key| self.get(key).is_some());
        needs_tool.then_some(EXPORT).or(self.get("credential_process"))
    }

    async fn run(&self, provider: &Provider) -> Result<Credentials, String> {
        let printed = output_of(provider, self.command().ok_or("it has none")?, &self.name).await?;
        let answer: Value = serde_json::from_str(&printed).unwrap_or_default();
        let found = credentials(["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| answer[name].as_str()));
        found.ok_or_else(|| "its program gave none".to_owned())
    }
}

fn credentials([id, secret, token]: [Option<&str>; 3]) -> Option<Credentials> {
    Some(Credentials::new(id?, secret?, token.map(str::to_owned), None, "pairls"))
}

/// The keys and values under `[name]` or `[profile name]`.
fn section(text: &str, name: &str) -> Vec<(String, String)> {
    let (mut is_inside, mut values) = (false, Vec::new());
    for line in text
        .trim_start_matches('\u{FEFF}')
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.starts_with(['#', ';']))
    {
        if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = title.trim().trim_start_matches("profile ").trim() == name;
        } else if let Some((key, value)) =
            line.split_once('=').filter(|(_, value)| is_inside && !value.trim().is_empty())
        {
            values.push((key.trim().to_lowercase(), value.trim().to_owned()));
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_profile_is_read() {
        let text = "\u{FEFF}[default]\r\nregion=a\r\n[ profile work ] # mine\r\n; region = b\r\nRegion = c=d\r\ns3 =\r\n[workshop]\r\nregion=e";
        assert_eq!(section(text, "work"), [("region".to_owned(), "c=d".to_owned())]);
    }
}
