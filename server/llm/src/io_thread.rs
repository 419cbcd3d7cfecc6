//! The one thread that connections to providers run on.
//!
//! A connection hands over a body piece by piece, and a fast model sends thousands. Between threads, each piece would
//! cost two wake-ups. Here they are gathered first.

use std::{io, sync::LazyLock};

use futures::{Stream, stream};
use reqwest::Response;
use tokio::{runtime::Handle, sync::mpsc};
use tokio_util::{
    bytes::{Bytes, BytesMut},
    task::AbortOnDropHandle,
};

const MAX_BATCH_BYTES: usize = 64 * 1024;
const WAITING_BATCHES: usize = 4;

/// Dropping the handle stops the work.
pub(crate) fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
    static OWN: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new()
            .name("provider-io".into())
            .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(handle)
    });
    AbortOnDropHandle::new(OWN.as_ref().map_or_else(|_| Handle::current(), Handle::clone).spawn(work))
}

/// Each item is all that has arrived since the last. None is held back for more.
pub(crate) fn body(response: Response) -> impl Stream<Item = io::Result<Bytes>> + Unpin + Send {
    let (sender, mut batches) = mpsc::channel(WAITING_BATCHES);
    let gathering = spawn(gather(response, sender));
    stream::poll_fn(move |context| {
        let _until_dropped = &gathering;
        batches.poll_recv(context)
    })
}

async fn gather(mut response: Response, batches: mpsc::Sender<io::Result<Bytes>>) {
    let mut batch = BytesMut::new();
    let end = loop {
        tokio::select! {
            biased;
            piece = response.chunk(), if batch.len() < MAX_BATCH_BYTES => match piece {
                Ok(Some(piece)) => batch.extend_from_slice(&piece),
                end => break end,
            },
            // This ends once the connection has had its turn, and has passed nothing on.
            () = tokio::task::yield_now(), if !batch.is_empty() => drop(batches.send(Ok(batch.split().freeze())).await),
        }
    };
    let _ = batches.send(Ok(batch.freeze())).await;
    if let Err(error) = end {
        let _ = batches.send(Err(io::Error::other(error.without_url()))).await;
    }
}
