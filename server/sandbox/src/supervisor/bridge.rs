//! Joins a port on the sandbox's loopback to the same port on this machine's.

use std::{
    collections::VecDeque,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use pairls_os::{jail::Jail, socket::stop_listening};

const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// A test suite can start thousands of servers. The oldest give way.
const MAX_LISTENERS: usize = 128;

pub(super) struct Bridges {
    jail: &'static Jail,
    listeners: VecDeque<Arc<TcpListener>>,
}

impl Bridges {
    pub(super) fn new(jail: &'static Jail) -> Self {
        Self { jail, listeners: VecDeque::new() }
    }

    /// Lets the user's browser reach a command's server. Returns the port that it is at for them.
    pub(super) fn offer_outside(&mut self, port: u16) -> io::Result<u16> {
        let first = TcpListener::bind((LOOPBACKS[0], port)).or_else(|_| TcpListener::bind((LOOPBACKS[0], 0)))?;
        let (outside, jail) = (first.local_addr()?.port(), self.jail);
        for listener in [first].into_iter().chain(TcpListener::bind((LOOPBACKS[1], outside))) {
            self.serve(listener, move || jail.in_network(|| connect(port)));
        }
        Ok(outside)
    }

    /// Lets commands reach a server of the user's. If the port is taken, that has been done already.
    pub(super) fn offer_inside(&mut self, port: u16) {
        let jail = self.jail;
        for listener in LOOPBACKS.into_iter().flat_map(|host| jail.in_network(|| TcpListener::bind((host, port)))) {
            self.serve(listener, move || connect(port));
        }
    }

    fn serve(&mut self, listener: TcpListener, connect: impl Fn() -> io::Result<TcpStream> + Copy + Send + 'static) {
        let listener = Arc::new(listener);
        self.listeners.push_back(Arc::clone(&listener));
        if self.listeners.len() > MAX_LISTENERS {
            self.listeners.pop_front().inspect(|oldest| stop_listening(oldest));
        }
        thread::spawn(move || {
            for near in listener.incoming().map_while(Result::ok) {
                thread::spawn(move || connect().map(|far| join(&near, &far)));
            }
        });
    }
}

/// A server may listen on either kind of address alone.
fn connect(port: u16) -> io::Result<TcpStream> {
    TcpStream::connect(&LOOPBACKS.map(|host| SocketAddr::new(host, port))[..])
}

fn join(near: &TcpStream, far: &TcpStream) {
    let pass = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        let _ = to.shutdown(if io::copy(&mut from, &mut to).is_ok() { Shutdown::Write } else { Shutdown::Both });
    };
    thread::scope(|scope| {
        scope.spawn(|| pass(near, far));
        pass(far, near);
    });
}
