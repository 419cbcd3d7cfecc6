//! Signing in to a server, through the user's browser. Its tokens are kept with the other keys, encrypted.

use std::{error::Error, time::Duration};

use anyhow::{Context as _, bail};
use async_trait::async_trait;
use pairls_agent::{Context, Project};
use pairls_config::Credential;
use pairls_net::{RedirectListener, open_browser};
use pairls_protocol::{Level, Question};
use rmcp::transport::{
    auth::{
        AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, ClientCredentialsConfig,
        CredentialStore, OAuthClientConfig, OAuthState, StoredCredentials,
    },
    streamable_http_client::{AuthRequiredError, InsufficientScopeError},
};
use tokio_util::sync::CancellationToken;

use crate::settings::ServerSettings;

const PATIENCE: Duration = Duration::from_secs(300);
const SIGN_IN: &str = "Sign in";

/// Whether a browser may be opened when a server wants that.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SignIn {
    /// The user has just asked for this server.
    Freely,
    IfUserAgrees,
    Never,
}

impl SignIn {
    pub(crate) async fn is_granted(self, context: &Context, server: &str) -> anyhow::Result<bool> {
        let text = format!("The MCP server {server} needs you to sign in, in your browser.");
        let question =
            Question { text, options: vec![SIGN_IN.to_owned(), "Not now".to_owned()], ..Question::default() };
        if self != Self::IfUserAgrees {
            return Ok(self == Self::Freely);
        }
        Ok(context.ask(question).await?.is_some_and(|answer| answer.eq_ignore_ascii_case(SIGN_IN)))
    }
}

/// The library does not always give a transport's error as a source.
pub(crate) fn causes(error: &anyhow::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    let first: &(dyn Error + 'static) = match error.downcast_ref() {
        Some(rmcp::service::ClientInitializeError::TransportError { error, .. }) => error,
        _ => error.as_ref(),
    };
    std::iter::successors(Some(first), |&cause| match cause.downcast_ref() {
        Some(rmcp::transport::streamable_http_client::StreamableHttpError::<reqwest::Error>::Client(inner)) => {
            Some(inner as &(dyn Error + 'static))
        }
        _ => cause.source(),
    })
}

/// What the server said in `WWW-Authenticate`, if it refused for want of a sign-in.
pub(crate) fn challenge_in(error: &anyhow::Error) -> Option<String> {
    causes(error).find_map(|cause| {
        let missing = cause.downcast_ref::<AuthRequiredError>().map(|error| &error.www_authenticate_header);
        let narrow = cause.downcast_ref::<InsufficientScopeError>().map(|error| &error.www_authenticate_header);
        missing
            .or(narrow)
            .cloned()
            .or(matches!(cause.downcast_ref(), Some(AuthError::AuthorizationRequired)).then(String::new))
    })
}

/// The tokens for one address, so that a server of the same name elsewhere never gets them.
#[derive(Clone)]
pub(crate) struct Tokens {
    tokens: Credential,
    /// Some servers name it only when they refuse a request, so it is kept too.
    issuer: Credential,
}

impl Tokens {
    pub(crate) fn of(project: &Project, settings: &ServerSettings) -> anyhow::Result<Self> {
        let address = blake3::hash(settings.url.as_deref().unwrap_or_default().as_bytes()).to_hex();
        let name = format!("mcp:{}:{}", settings.name, &address[..16]);
        Ok(Self { tokens: project.credential(&name)?, issuer: project.credential(&format!("{name}:issuer"))? })
    }

    /// A keyring may block.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(Self) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, AuthError> {
        let own = self.clone();
        let done = tokio::task::spawn_blocking(move || work(own)).await.map_err(anyhow::Error::from).flatten();
        done.map_err(|error| AuthError::CredentialStoreError(format!("{error:#}")))
    }
}

#[async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        self.with(|own| Ok(own.tokens.get()?.and_then(|json| serde_json::from_str(&json).ok()))).await
    }

    async fn save(&self, stored: StoredCredentials) -> Result<(), AuthError> {
        self.with(move |own| own.tokens.set(&serde_json::to_string(&stored)?)).await
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.with(|own| own.tokens.remove().and(own.issuer.remove()).map(drop)).await
    }
}

/// What renews the tokens, if there are any or no user is needed to get them.
pub(crate) async fn signed_in(
    project: &Project,
    settings: &ServerSettings,
) -> anyhow::Result<Option<AuthorizationManager>> {
    let (address, oauth, tokens) =
        (settings.url.clone().unwrap_or_default(), settings.oauth.clone(), Tokens::of(project, settings)?);
    if oauth.client_credentials {
        let (client_id, client_secret) = oauth
            .client_id
            .zip(oauth.client_secret)
            .context("`client_credentials` needs a `client_id` and a `client_secret`")?;
        let mut state = OAuthState::new(&address, None).await?;
        let config = ClientCredentialsConfig::ClientSecret {
            client_id,
            client_secret,
            scopes: oauth.scopes,
            resource: Some(address),
        };
        state.authenticate_client_credentials(config).await?;
        return Ok(state.into_authorization_manager());
    }
    if tokens.load().await?.is_none() {
        return Ok(None);
    }
    let mut manager = AuthorizationManager::new(&address).await?;
    let issuer = tokens.with(|own| own.issuer.get()).await?;
    if let Some(issuer) = issuer.and_then(|json| serde_json::from_str(&json).ok()) {
        manager.set_metadata(issuer);
    }
    manager.set_credential_store(tokens);
    let is_signed_in = manager.initialize_from_store().await?;
    if let Some((id, secret)) = oauth.client_id.zip(oauth.client_secret) {
        manager.configure_client(OAuthClientConfig::new(id, address).with_client_secret(secret))?;
    }
    Ok(is_signed_in.then_some(manager))
}

pub(crate) async fn sign_in(context: &Context, settings: &ServerSettings, challenge: &str) -> anyhow::Result<()> {
    let (oauth, tokens) = (&settings.oauth, Tokens::of(context.project(), settings)?);
    let listener = RedirectListener::bind(oauth.port, "/callback").await.context("cannot listen for the browser")?;
    let mut request = AuthorizationRequest::new(listener.address()).with_client_name("pairls");
    (request.client_id, request.client_secret) = (oauth.client_id.clone(), oauth.client_secret.clone());
    (request.client_metadata_url, request.scopes) = (oauth.client_metadata_url.clone(), oauth.scopes.clone());
    request.challenge = (!challenge.is_empty()).then(|| challenge.to_owned());

    let mut manager = AuthorizationManager::new(settings.url.as_deref().context("it has no `url`")?).await?;
    let failed = || format!("cannot sign in to {}", settings.name);
    let issuer =
        manager.resolve_metadata_from_challenge(request.challenge.as_deref()).await.with_context(failed)?.metadata;
    let stored_issuer = serde_json::to_string(&issuer)?;
    manager.set_metadata(issuer);
    manager.set_credential_store(tokens.clone());
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error).with_context(failed)?;
    let address = session.get_authorization_url();
    context.session().chat().notify(Level::Info, format!("Sign in to {} at {address}", settings.name)).await?;
    open_browser(context.project().environment(), address);
    let callback = returned(context, &listener).await?;
    session.handle_callback_url(&callback).await.with_context(failed)?;
    tokens.with(move |own| own.issuer.set(&stored_issuer)).await?;
    Ok(())
}

/// The address that the browser was sent back to. A browser on another machine cannot reach us, so it can be pasted.
async fn returned(context: &Context, listener: &RedirectListener) -> anyhow::Result<String> {
    let over = CancellationToken::new();
    let from_browser = async {
        let target = over.run_until_cancelled(tokio::time::timeout(PATIENCE, listener.next_visit())).await;
        over.cancel();
        target
    };
    let from_user = async {
        let text =
            "Waiting for your browser. If it ends on a page that does not load, paste that page's address".to_owned();
        let pasted =
            context.ask_until(Question { text, is_secret: true, ..Question::default() }, over.cancelled()).await;
        if context.is_attended() {
            over.cancel();
        }
        pasted
    };
    match tokio::join!(from_browser, from_user) {
        (Some(target), _) => Ok(target.context("nobody signed in within five minutes")??),
        (None, Ok(Some(pasted))) => Ok(pasted.trim().to_owned()),
        (None, _) => bail!("the sign-in was given up"),
    }
}
