//! Signing in, for the providers that take an account in place of a key.

use async_trait::async_trait;
use futures::future::BoxFuture;

use crate::{Error, Provider};

/// A sign-in that waits for the user.
pub struct SignIn {
    /// A sentence that says what they must do.
    pub instructions: String,
    /// Ends with the secret to store. Dropping it gives up.
    pub outcome: BoxFuture<'static, Result<String, Error>>,
}

#[async_trait]
pub(crate) trait Account: Sync {
    async fn sign_in(&self, provider: &Provider) -> Result<SignIn, Error>;

    /// Tells the service that the stored secret is no longer needed.
    async fn sign_out(&self, _provider: &Provider) -> Result<(), Error> {
        Ok(())
    }
}

impl Provider {
    pub fn has_sign_in(&self) -> bool {
        self.host().account().is_some()
    }

    /// `None` if it takes a key.
    pub async fn sign_in(&self) -> Result<Option<SignIn>, Error> {
        let Some(account) = self.host().account() else { return Ok(None) };
        account.sign_in(self).await.map(Some)
    }

    pub async fn sign_out(&self) -> Result<(), Error> {
        let Some(account) = self.host().account() else { return Ok(()) };
        account.sign_out(self).await
    }
}

/// Completes a sign-in whose browser ran on another machine, and so could not come back. Returns whether `address` was
/// one that a sign-in ends at.
pub async fn deliver_redirect(address: &str) -> Result<bool, Error> {
    let url = reqwest::Url::parse(address.trim()).ok();
    let Some(url) = url.filter(|url| pairls_net::is_local(url) && url.path() == crate::host::CALLBACK_PATH) else {
        return Ok(false);
    };
    let sent = pairls_net::client_for(&url, false)?.get(url).send().await;
    sent.map(|_| true).map_err(|_| Error::fatal("no sign-in is waiting for that address; start one again"))
}
