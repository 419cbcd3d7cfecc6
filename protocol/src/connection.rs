//! A client's line to an engine, in the same process or another.

use async_trait::async_trait;
use serde_json::Value;

use crate::{Error, ErrorKind, Numbered, Request, transcript::TranscriptChanged};

/// News of a chat that is subscribed to.
#[derive(Debug)]
pub enum Notification {
    Events(Vec<Numbered>),
    Transcript(Box<TranscriptChanged>),
}

#[async_trait]
pub trait Connection: Send + Sync {
    async fn call(&self, method: &str, params: Value) -> Result<Value, Error>;

    /// Gives `None` once the engine has gone.
    /// Nothing is lost if the future is dropped.
    async fn next(&self) -> Option<Notification>;
}

impl Error {
    pub fn invalid(error: impl std::fmt::Display) -> Self {
        ErrorKind::Invalid.because(error.to_string())
    }
}

impl dyn Connection + '_ {
    pub async fn request<R: Request>(&self, request: R) -> Result<R::Response, Error> {
        let answer = self.call(R::METHOD, serde_json::to_value(request).map_err(Error::invalid)?).await?;
        serde_json::from_value(answer).map_err(Error::invalid)
    }
}
