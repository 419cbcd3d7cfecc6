//! A web site or a service on loopback, which keeps what it is sent.

use std::{net::TcpListener, sync::Arc};

pub(crate) use axum::response::{IntoResponse, Response as Served};
use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{Html, Redirect},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub(crate) struct Visit {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) body: String,
    headers: HeaderMap,
}

pub(crate) struct Site {
    pub(crate) origin: String,
    visits: Arc<Mutex<Vec<Visit>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Visit {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Of another path on the same site.
    pub(crate) fn address(&self, path: &str) -> String {
        format!("http://{}{path}", self.header("host"))
    }
}

impl Site {
    pub(crate) fn start(answer: impl Fn(&Visit) -> Served + Send + Sync + 'static) -> Self {
        let (listener, visits) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<Visit>>>::default());
        let (origin, seen, answer) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&visits), Arc::new(answer));
        let serve = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let (path, query) = (uri.path().to_owned(), uri.query().unwrap_or_default().to_owned());
            let visit = Visit { method: method.to_string(), path, query, body, headers };
            seen.lock().push(visit.clone());
            answer(&visit)
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        listener.set_nonblocking(true).unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), Router::new().fallback(serve)).await
        });
        Self { origin, visits, _runtime: runtime }
    }

    pub(crate) fn at(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// The rule that lets the web's tools reach it.
    pub(crate) fn rule(&self) -> Value {
        json!({ "permission": "private_network", "pattern": self.origin.trim_start_matches("http://"), "action": "allow" })
    }

    pub(crate) fn visits(&self) -> Vec<Visit> {
        self.visits.lock().clone()
    }

    pub(crate) fn paths(&self) -> Vec<String> {
        self.visits().into_iter().map(|visit| visit.path).collect()
    }

    /// For an oracle to read.
    pub(crate) fn record(&self) -> String {
        let entry = |Visit { method, path, query, body, .. }| json!([method, path, query, body]);
        self.visits().into_iter().map(entry).collect::<Value>().to_string()
    }
}

pub(crate) fn html(text: impl Into<String>) -> Served {
    Html(text.into()).into_response()
}

pub(crate) fn data(value: Value) -> Served {
    axum::Json(value).into_response()
}

pub(crate) fn moved(address: &str) -> Served {
    Redirect::to(address).into_response()
}

pub(crate) fn status(code: u16, rest: impl IntoResponse) -> Served {
    (StatusCode::from_u16(code).unwrap(), rest).into_response()
}
