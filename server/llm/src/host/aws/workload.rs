//! The roles that EKS, ECS and CI services give to what they run, as their variables describe them.

use aws_credential_types::Credentials;
use reqwest::Url;

use super::credentials;
use crate::{Error, Provider, host::bedrock::region, http::ask_service};

/// The agents of ECS and of EKS.
const CONTAINER_HOSTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"];

pub(super) enum Workload<'a> {
    WebIdentity { role: &'a str, token_file: &'a str },
    Container { address: String },
}

impl<'a> Workload<'a> {
    pub(super) fn of(provider: &'a Provider) -> Option<Self> {
        let identity = provider.variable("AWS_ROLE_ARN").zip(provider.variable("AWS_WEB_IDENTITY_TOKEN_FILE"));
        let relative = provider.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let address = relative.map(|path| format!("http://{}{path}", CONTAINER_HOSTS[0]));
        let address = address.or(provider.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI").map(str::to_owned));
        let identity = identity.map(|(role, token_file)| Self::WebIdentity { role, token_file });
        identity.or(address.map(|address| Self::Container { address }))
    }

    pub(super) async fn credentials(&self, provider: &Provider) -> Result<Credentials, Error> {
        let found = match self {
            Self::WebIdentity { role, token_file } => assume(provider, role, &read(token_file)?).await?,
            Self::Container { address } => ask_agent(provider, address).await?,
        };
        found.ok_or_else(|| Error::fatal("AWS gave no credentials for this workload's role"))
    }
}

async fn assume(provider: &Provider, role: &str, token: &str) -> Result<Option<Credentials>, Error> {
    let usual = format!("https://sts.{}.amazonaws.com", region(provider)?);
    let form = [
        ("Action", "AssumeRoleWithWebIdentity"),
        ("Version", "2011-06-15"),
        ("RoleArn", role),
        ("RoleSessionName", provider.variable("AWS_ROLE_SESSION_NAME").unwrap_or("pairls")),
        ("WebIdentityToken", token),
    ];
    let address = provider.variable("AWS_ENDPOINT_URL_STS").unwrap_or(&usual);
    let answer = ask_service(address, |client, url| client.post(url).form(&form)).await?;
    let given = &answer["AssumeRoleWithWebIdentityResponse"]["AssumeRoleWithWebIdentityResult"]["Credentials"];
    Ok(credentials(["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| given[name].as_str())))
}

async fn ask_agent(provider: &Provider, address: &str) -> Result<Option<Credentials>, Error> {
    let is_agent = |url: &Url| CONTAINER_HOSTS.contains(&url.host_str().unwrap_or_default());
    let url =
        Url::parse(address).ok().filter(|url| url.scheme() == "https" || pairls_net::is_local(url) || is_agent(url));
    let url =
        url.ok_or_else(|| Error::fatal(format!("{address} is neither a container's agent nor an https address")))?;
    let token = provider.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(read).transpose()?;
    let token = token.or(provider.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(str::to_owned));
    // A proxy could not reach the agent, and must not see its answer.
    let direct = is_agent(&url).then(|| pairls_net::client_builder().no_proxy().build());
    let direct = direct.transpose().map_err(pairls_net::TlsError::from)?;
    let given = ask_service(address, |usual, url| {
        let request = direct.as_ref().unwrap_or(usual).get(url);
        token.into_iter().fold(request, |request, token| request.header("authorization", token))
    });
    let given = given.await?;
    Ok(credentials(["AccessKeyId", "SecretAccessKey", "Token"].map(|name| given[name].as_str())))
}

fn read(token_file: &str) -> Result<String, Error> {
    let token = std::fs::read_to_string(token_file).map(|token| token.trim().to_owned());
    token.map_err(|error| Error::fatal(format!("cannot read AWS's token in {token_file}: {error}")))
}
