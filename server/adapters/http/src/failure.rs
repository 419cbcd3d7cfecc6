//! How a request is refused.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use pairls_protocol::{Error, ErrorKind};
use serde_json::json;

#[derive(Debug)]
pub(crate) struct Failure(StatusCode, Error);

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, ErrorKind::Invalid.because(message))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::InUse => StatusCode::CONFLICT,
            ErrorKind::Config | ErrorKind::Failed => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        pairls_agent::describe(&error).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(status, Error { kind, message }) = self;
        (status, Json(json!({ "error": message, "kind": kind }))).into_response()
    }
}
