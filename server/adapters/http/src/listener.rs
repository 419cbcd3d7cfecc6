//! Takes connections, and bounds them so that they cannot use up the file descriptors that running turns need.

use std::{io::Write, net::SocketAddr, pin::pin, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_CONNECTIONS: usize = 512;
/// Without it, connections that say nothing would keep everyone else out.
const WAIT_FOR_A_REQUEST: Duration = Duration::from_secs(15);
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub(crate) async fn serve(mut listener: TcpListener, router: Router, stop: CancellationToken) {
    // This builds the routes once, and not for each request.
    let (router, connections) = (router.with_state(()), TaskTracker::new());
    while let Some((stream, peer)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        if connections.len() < MAX_CONNECTIONS {
            connections.spawn(answer(stream, peer, router.clone(), stop.clone()));
        } else {
            let _ = stream.into_std().and_then(|mut stream| stream.write(BUSY));
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn answer(stream: TcpStream, peer: SocketAddr, router: Router, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(WAIT_FOR_A_REQUEST);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        if let Err(error) = connection.await {
            tracing::debug!("an HTTP connection broke: {error:#}");
        }
    }
}
