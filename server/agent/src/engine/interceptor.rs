//! How a feature takes part in a turn.

use futures::{FutureExt, future::BoxFuture};

use crate::engine::{Call, Context, Output};

/// Sees each tool call that permissions have let through. They run in the order of the features, and `after` in reverse.
pub trait Interceptor: Send + Sync {
    /// Runs before a message of the user's is logged. An error refuses it.
    fn on_message(&self, _context: &Context, _message: &str) -> impl Future<Output = anyhow::Result<()>> + Send {
        async { Ok(()) }
    }

    /// Runs when a chat's turn begins, before the model hears the `message`, which is empty if the turn is resumed.
    fn at_start(&self, _context: &Context, _message: &str) -> impl Future<Output = anyhow::Result<()>> + Send {
        async { Ok(()) }
    }

    /// Runs in every turn, a subagent's too, whenever no call is open and the turn could go on or end.
    fn between_steps(&self, _context: &Context) -> impl Future<Output = anyhow::Result<()>> + Send {
        async { Ok(()) }
    }

    /// An error stops the call, and the model is told it.
    fn before(&self, _call: &Call) -> impl Future<Output = anyhow::Result<()>> + Send {
        async { Ok(()) }
    }

    /// Runs if this interceptor's `before` succeeded, whatever happened since.
    fn after(&self, _call: &Call, _output: &mut Output) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Runs when a chat's own agent has finished, and its subagents too. What it returns is told to the model, and the turn goes on.
    fn at_end(&self, _context: &Context) -> impl Future<Output = anyhow::Result<Option<String>>> + Send {
        async { Ok(None) }
    }
}

/// An [`Interceptor`] of any type.
pub(crate) trait AnyInterceptor: Send + Sync {
    fn on_message<'a>(&'a self, context: &'a Context, message: &'a str) -> BoxFuture<'a, anyhow::Result<()>>;
    fn at_start<'a>(&'a self, context: &'a Context, message: &'a str) -> BoxFuture<'a, anyhow::Result<()>>;
    fn between_steps<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, anyhow::Result<()>>;
    fn before<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, anyhow::Result<()>>;
    fn after<'a>(&'a self, call: &'a Call, output: &'a mut Output) -> BoxFuture<'a, ()>;
    fn at_end<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, anyhow::Result<Option<String>>>;
}

impl<I: Interceptor> AnyInterceptor for I {
    fn on_message<'a>(&'a self, context: &'a Context, message: &'a str) -> BoxFuture<'a, anyhow::Result<()>> {
        Interceptor::on_message(self, context, message).boxed()
    }

    fn at_start<'a>(&'a self, context: &'a Context, message: &'a str) -> BoxFuture<'a, anyhow::Result<()>> {
        Interceptor::at_start(self, context, message).boxed()
    }

    fn between_steps<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, anyhow::Result<()>> {
        Interceptor::between_steps(self, context).boxed()
    }

    fn before<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, anyhow::Result<()>> {
        Interceptor::before(self, call).boxed()
    }

    fn after<'a>(&'a self, call: &'a Call, output: &'a mut Output) -> BoxFuture<'a, ()> {
        Interceptor::after(self, call, output).boxed()
    }

    fn at_end<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, anyhow::Result<Option<String>>> {
        Interceptor::at_end(self, context).boxed()
    }
}
