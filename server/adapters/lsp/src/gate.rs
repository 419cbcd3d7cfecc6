//! Sees each message before tower-lsp does, in the order of arrival. Nothing here may wait.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    task::{Context, Poll},
};

use futures::{
    FutureExt, TryFutureExt,
    future::{BoxFuture, Either},
};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tower_lsp::{
    ExitedError, LspService,
    jsonrpc::{Error, ErrorCode, Id, Request, Response, Result},
};
use tower_service::Service;

use crate::{
    connection::Connection,
    frames::MALFORMED,
    server::Server,
    suggestions::{INLINE_COMPLETION, NEXT_EDIT},
};

const NOT_INITIALIZED: ErrorCode = ErrorCode::ServerError(-32002);

pub(crate) struct Gate {
    inner: LspService<Server>,
    ended: CancellationToken,
    /// How to cancel each of our own requests. tower-lsp knows only the standard ones.
    unanswered: HashMap<Id, oneshot::Sender<()>>,
}

type Answer = BoxFuture<'static, Result<Value>>;

impl Gate {
    pub(crate) fn new(inner: LspService<Server>, ended: CancellationToken) -> Self {
        Self { inner, ended, unanswered: HashMap::new() }
    }

    fn cancellable(&mut self, id: Option<Id>, answer: Answer) -> Answer {
        let Some(id) = id else { return answer };
        let (cancel, cancelled) = oneshot::channel();
        self.unanswered.retain(|_, cancel| !cancel.is_closed());
        self.unanswered.insert(id, cancel);
        Box::pin(async move {
            match futures::future::select(answer, cancelled).await {
                Either::Left((answer, _)) => answer,
                Either::Right((Ok(()), _)) => Err(Error::request_cancelled()),
                Either::Right((Err(_), answer)) => answer.await,
            }
        })
    }

    fn route(&mut self, request: Request) -> Answer {
        let (method, id, params) = request.into_parts();
        let params = params.filter(|params| !params.is_null());
        let connection = self.inner.inner().connection().cloned();
        let answered = |answer| std::future::ready(answer).boxed();
        if method == "$/cancelRequest" {
            let cancelled = params.as_ref().and_then(|params| serde_json::from_value(params["id"].clone()).ok());
            cancelled.and_then(|id| self.unanswered.remove(&id)).map(|cancel| cancel.send(()));
        }
        match (&*method, connection) {
            ("exit", _) => {
                self.ended.cancel();
                answered(Ok(Value::Null))
            }
            (MALFORMED, _) => answered(Err(Error::parse_error())),
            // tower-lsp would leave these unanswered.
            (method, _) if method.starts_with("$/") && id.is_some() => answered(Err(Error::method_not_found())),
            (method, None) if method.starts_with("pairls/") => answered(Err(Error::new(NOT_INITIALIZED))),
            (INLINE_COMPLETION | NEXT_EDIT, Some(connection)) => {
                let mut answer = connection.suggest(&method, &params.unwrap_or_default()).boxed();
                // Starting it here has it read the text that its position is in, and cancel the one before it.
                match (&mut answer).now_or_never() {
                    Some(ready) => answered(ready),
                    None => self.cancellable(id, answer),
                }
            }
            (method, Some(connection)) if method.starts_with("pairls/") => {
                // Lua has one kind of table, so Neovim sends an empty object as an empty list.
                let params = params.filter(|params| *params != json!([])).unwrap_or_else(|| json!({}));
                let method = &method["pairls/".len()..];
                let id = id.filter(|_| connection.engine.is_cancellable(method));
                self.cancellable(id, connection.call(method.to_owned(), params).boxed())
            }
            // tower-lsp runs handlers in any order, and changes to a document make sense in only one.
            (method, Some(connection)) if id.is_none() && Connection::takes_in_order(method) => {
                connection.notified(method, params.unwrap_or_default());
                answered(Ok(Value::Null))
            }
            _ => {
                // It also refuses parameters where it expects none, and their absence where it expects some.
                let params =
                    (method != "shutdown").then(|| params.filter(Value::is_object).unwrap_or_else(|| json!({})));
                let is_initialize = method == "initialize";
                let request = params.into_iter().fold(Request::build(method), |request, params| request.params(params));
                let request = id.into_iter().fold(request, |request, id| request.id(id)).finish();
                let mut response = self.inner.call(request);
                // Starting the handler here keeps the order of arrival, so that no message overtakes `initialize`.
                if let Some(ready) = (&mut response).now_or_never() {
                    response = std::future::ready(ready).boxed();
                }
                let result = response.map(|response| {
                    response.ok().flatten().map_or(Ok(Value::Null), |response| response.into_parts().1)
                });
                result.map_ok(move |result| if is_initialize { with_inline_completion(result) } else { result }).boxed()
            }
        }
    }
}

/// Our lsp-types is older than this capability, and Neovim takes it only from here.
fn with_inline_completion(mut result: Value) -> Value {
    result["capabilities"]["inlineCompletionProvider"] = json!({});
    result
}

impl Service<Request> for Gate {
    type Response = Option<Response>;
    type Error = ExitedError;
    type Future = BoxFuture<'static, std::result::Result<Option<Response>, ExitedError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<std::result::Result<(), ExitedError>> {
        self.inner.poll_ready(context)
    }

    /// A panic costs one error reply, never the server.
    fn call(&mut self, request: Request) -> Self::Future {
        let id = request.id().cloned();
        let answer = catch_unwind(AssertUnwindSafe(|| self.route(request)));
        Box::pin(async move {
            let answer = match answer {
                Ok(answer) => AssertUnwindSafe(answer).catch_unwind().await,
                Err(panic) => Err(panic),
            };
            Ok(id.map(|id| Response::from_parts(id, answer.unwrap_or_else(|_| Err(Error::internal_error())))))
        })
    }
}
