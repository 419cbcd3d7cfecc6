//! Holds back a call over HTTP until the server can reach us.
//!
//! A server may ask its questions on the stream that a client opens after the handshake. It drops any that it asks
//! before that stream is open, and the call then waits for an answer that never comes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest},
    transport::streamable_http_client::{
        SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
    },
};
use sse_stream::Sse;
use tokio::sync::watch;

/// Some servers send no headers until they have something to say.
const PATIENCE: Duration = Duration::from_secs(2);

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Answer<T, Client> = Result<T, StreamableHttpError<<Client as StreamableHttpClient>::Error>>;

#[derive(Clone)]
pub(crate) struct ListeningFirst<Client> {
    client: Client,
    /// The session that there is no more need to wait for. One that expires is followed by another.
    ready: watch::Sender<Option<Arc<str>>>,
}

impl<Client> ListeningFirst<Client> {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, ready: watch::Sender::default() }
    }
}

fn may_bring_questions(message: &ClientJsonRpcMessage) -> bool {
    use ClientRequest::{CallToolRequest, GetPromptRequest, ReadResourceRequest};
    let ClientJsonRpcMessage::Request(sent) = message else { return false };
    matches!(sent.request, CallToolRequest(_) | GetPromptRequest(_) | ReadResourceRequest(_))
}

impl<Client: StreamableHttpClient + Sync> StreamableHttpClient for ListeningFirst<Client> {
    type Error = Client::Error;

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Answer<StreamableHttpPostResponse, Client> {
        // Without a session there is no such stream.
        if session.is_some() && may_bring_questions(&message) {
            let _ = tokio::time::timeout(PATIENCE, self.ready.subscribe().wait_for(|ready| *ready == session)).await;
            self.ready.send_replace(session.clone());
        }
        self.client.post_message_with_response_limits(uri, message, session, token, headers, limits).await
    }

    async fn get_stream_with_max_sse_event_size(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
        limit: usize,
    ) -> Answer<Events, Client> {
        let answer = self
            .client
            .get_stream_with_max_sse_event_size(uri, session.clone(), last_event, token, headers, limit)
            .await;
        self.ready.send_replace(session);
        answer
    }

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Answer<StreamableHttpPostResponse, Client> {
        self.client.post_message(uri, message, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Answer<Events, Client> {
        self.client.get_stream(uri, session, last_event, token, headers).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Answer<(), Client> {
        self.client.delete_session(uri, session, token, headers).await
    }
}
