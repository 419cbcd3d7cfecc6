//! The routes. Most are a row that names a request of the protocol.

use axum::{
    Json, Router,
    body::to_bytes,
    extract::{FromRequestParts, RawPathParams, Request, State},
    http::{Method, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::{MethodFilter, get, on},
};
use pairls_agent::Engine;
use pairls_protocol::ErrorKind;
use serde_json::{Map, Value, json};

use crate::{failure::Failure, openapi, parameters::ensure_known, streams};

pub(crate) const HEALTH: &str = "/health";
pub(crate) const PAGE: &str = include_str!("../../../../assets/web/index.html");
/// Enough for a message with all the images that it may have.
const MAX_BODY_BYTES: usize = 48 * 1024 * 1024;

const REST: &[(Method, &str, &str, Answer)] = &[
    (Method::GET, "/sessions", "session/list", Answer::Json),
    (Method::POST, "/sessions", "session/create", Answer::Json),
    (Method::GET, "/sessions/{session}", "session/status", Answer::Json),
    (Method::DELETE, "/sessions/{session}", "session/delete", Answer::Json),
    (Method::POST, "/sessions/{session}/messages", "session/send", Answer::Turn),
    (Method::POST, "/sessions/{session}/resume", "session/resume", Answer::Turn),
    (Method::POST, "/sessions/{session}/cancel", "session/cancel", Answer::Json),
    (Method::POST, "/sessions/{session}/permissions/{id}", "prompt/answer", Answer::Json),
    (Method::POST, "/sessions/{session}/questions/{id}", "prompt/answer", Answer::Json),
    (Method::GET, "/models", "model/list", Answer::Json),
    (Method::GET, "/providers", "provider/list", Answer::Json),
    (Method::GET, "/agents", "agent/list", Answer::Json),
    (Method::GET, "/research", "research/list", Answer::Json),
    (Method::POST, "/research", "research/create", Answer::Json),
    (Method::GET, "/research/{name}", "research/get", Answer::Json),
    (Method::DELETE, "/research/{name}", "research/delete", Answer::Json),
    (Method::POST, "/opt", "prompt/optimize", Answer::Json),
];

#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) verb: Method,
    /// What stands in braces is a parameter of the request. The body has the others.
    pub(crate) path: String,
    pub(crate) method: String,
    pub(crate) answer: Answer,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Json,
    /// The events of the turn that the request has started or joined.
    Turn,
}

impl Route {
    /// The REST routes, and one under `/rpc` for each of these methods. Streams take the place of subscriptions.
    pub(crate) fn all<'a>(methods: impl Iterator<Item = &'a str>) -> Vec<Self> {
        let rest = REST.iter().map(|(verb, path, method, answer)| Self {
            verb: verb.clone(),
            path: (*path).to_owned(),
            method: (*method).to_owned(),
            answer: *answer,
        });
        let rpc = methods.filter(|method| !method.ends_with("subscribe")).map(|method| Self {
            verb: Method::POST,
            path: format!("/rpc/{method}"),
            method: method.to_owned(),
            answer: Answer::Json,
        });
        rest.chain(rpc).collect()
    }

    async fn answer(self, engine: Engine, request: Request) -> Result<Response, Failure> {
        let params = Value::from(parameters(&self.method, request).await?);
        let session = params["session"].as_str().map(|id| pairls_protocol::SessionId(id.to_owned()));
        // A path names what exists, even where the request does not need it.
        let session = match session.filter(|_| self.path.contains("{session}")) {
            Some(id) => Some(engine.session(&id).await?),
            None => None,
        };
        let mut result = engine.call(&self.method, params).await?;
        match (session, result.as_object_mut()) {
            (Some(session), _) if self.answer == Answer::Turn => return streams::turn(&session, result).await,
            (Some(session), Some(details)) => drop(details.insert("id".to_owned(), session.id().0.clone().into())),
            _ => {}
        }
        Ok(Json(result).into_response())
    }
}

async fn parameters(method: &str, request: Request) -> Result<Map<String, Value>, Failure> {
    let (mut head, body) = request.into_parts();
    let in_path = RawPathParams::from_request_parts(&mut head, &()).await;
    let in_path = in_path.map_err(|rejection| Failure::invalid(rejection.body_text()))?;
    let too_large =
        || Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body is limited to {} MiB", MAX_BODY_BYTES >> 20));
    let declared = head.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if declared.is_some_and(|bytes: u64| bytes > MAX_BODY_BYTES as u64) {
        return Err(too_large());
    }
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| too_large())?;
    let mut parameters: Map<_, _> = match body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&body).trim_ascii() {
        [] => Map::new(),
        json => serde_json::from_slice(json)
            .map_err(|error| Failure::invalid(format!("the body is not a JSON object: {error}")))?,
    };
    ensure_known(method, &parameters)?;
    parameters.extend(in_path.iter().map(|(name, value)| (name.to_owned(), value.into())));
    Ok(parameters)
}

pub(crate) fn router(engine: &Engine) -> anyhow::Result<Router> {
    let mut router = Router::new()
        .route(HEALTH, get(async || Json(json!({ "status": "ok" }))))
        .route("/", get(async || Html(PAGE)))
        .route("/openapi.json", get(async || Json(openapi())))
        .route("/project", get(project))
        .route("/events", get(streams::of_chats))
        .route("/transcripts", get(streams::of_transcripts))
        .route("/sessions/{session}/events", get(streams::of_chat));
    for route in Route::all(engine.methods()) {
        let (path, verb) = (route.path.clone(), MethodFilter::try_from(route.verb.clone())?);
        router = router.route(&path, on(verb, move |State(engine), request| route.answer(engine, request)));
    }
    let unknown = async || Failure::from(ErrorKind::NotFound.because("there is no such route; see /openapi.json"));
    let wrong_verb = async || Failure::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method");
    Ok(router.fallback(unknown).method_not_allowed_fallback(wrong_verb).with_state(engine.clone()))
}

async fn project(State(engine): State<Engine>) -> Json<Value> {
    let name = engine.workspace().root().file_name().unwrap_or_default().to_string_lossy();
    Json(json!({ "root": engine.key(), "name": name }))
}
