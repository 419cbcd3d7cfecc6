//! What every request must pass: its host, its origin, its rate and its token.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};

use crate::{HttpSettings, failure::Failure, rate::Rate, routes};

const WRONG_TOKENS_PER_MINUTE: u32 = 120;
const ALWAYS_SENT: [(header::HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub(crate) struct Guard {
    /// Hashes compare in constant time.
    token: blake3::Hash,
    allowed_hosts: Vec<String>,
    requests: Rate,
    /// Apart from `requests`, so that nobody without the token can use up the user's share.
    wrong_tokens: Rate,
}

impl Guard {
    pub(crate) fn new(token: &str, HttpSettings { allowed_hosts, requests_per_minute }: HttpSettings) -> Self {
        Self {
            token: blake3::hash(token.as_bytes()),
            allowed_hosts,
            requests: Rate::per_minute(requests_per_minute),
            wrong_tokens: Rate::per_minute(WRONG_TOKENS_PER_MINUTE),
        }
    }

    fn is_listed(&self, authority: &Authority) -> bool {
        self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(authority.host()))
    }

    /// A page elsewhere can point its own name at this machine, but cannot pass itself off as an address.
    fn check_host_and_origin(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let is_ours = |host: &Authority| {
            host.host().eq_ignore_ascii_case("localhost")
                || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || self.is_listed(host)
        };
        let Some(host) = text(header::HOST).and_then(|host| host.parse().ok()).filter(is_ours) else {
            return Err(Failure::new(StatusCode::FORBIDDEN, "the Host header is not in `http.allowed_hosts`"));
        };
        let is_own_page = |origin: &str| {
            let origin = origin.split_once("://").and_then(|(_, rest)| rest.parse::<Authority>().ok());
            origin.is_some_and(|origin| origin == host || self.is_listed(&origin))
        };
        if !text(header::ORIGIN).is_none_or(is_own_page) {
            return Err(Failure::new(StatusCode::FORBIDDEN, "pages of another origin may not call this server"));
        }
        Ok(())
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let sent = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        sent.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && blake3::hash(token.trim().as_bytes()) == self.token
        })
    }

    fn refusal(&self, request: &Request, from: IpAddr) -> Option<Response> {
        let (path, now) = (request.uri().path(), Instant::now());
        // Probes of a container name it as they please, and learn nothing.
        if path == routes::HEALTH {
            return None;
        }
        if let Err(failure) = self.check_host_and_origin(request.headers()) {
            return Some(failure.into_response());
        }
        if self.has_token(request.headers()) {
            // Otherwise another machine could go on guessing, and would know when it was right.
            let guesses = if from.is_loopback() { Ok(()) } else { self.wrong_tokens.check(from, now) };
            return guesses.and_then(|()| self.requests.take(from, now)).err().map(too_many);
        }
        if let Err(wait) = self.wrong_tokens.take(from, now) {
            return Some(too_many(wait));
        }
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        // A browser cannot send the token until it has the page, which holds nothing of the user's.
        Some(if path == "/" {
            (StatusCode::UNAUTHORIZED, challenge, Html(routes::PAGE)).into_response()
        } else {
            let advice = "send the server's token, as `Authorization: Bearer TOKEN`";
            (challenge, Failure::new(StatusCode::UNAUTHORIZED, advice)).into_response()
        })
    }
}

fn too_many(wait: Duration) -> Response {
    let seconds = wait.as_secs() + 1;
    let failure = Failure::new(StatusCode::TOO_MANY_REQUESTS, format!("too many requests; wait {seconds} s"));
    ([(header::RETRY_AFTER, seconds.to_string())], failure).into_response()
}

pub(crate) async fn admit(
    State(guard): State<Arc<Guard>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.refusal(&request, peer.ip().to_canonical()) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    response.headers_mut().extend(ALWAYS_SENT.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard() -> Guard {
        Guard::new("secret", HttpSettings { allowed_hosts: vec!["box.test".into()], ..HttpSettings::default() })
    }

    fn status(guard: &Guard, from: [u8; 4], headers: &[(&str, &str)]) -> u16 {
        let request =
            headers.iter().fold(Request::get("/sessions"), |request, (name, value)| request.header(*name, *value));
        let refusal = guard.refusal(&request.body(axum::body::Body::empty()).unwrap(), from.into());
        refusal.map_or(200, |refusal| refusal.status().as_u16())
    }

    #[test]
    fn only_our_own_names_and_pages_get_in() {
        let check = |host, origin: Option<&str>| {
            let origin = origin.map(|origin| ("origin", origin));
            let headers: Vec<_> =
                [("host", host), ("authorization", "bearer secret")].into_iter().chain(origin).collect();
            status(&guard(), [127, 0, 0, 1], &headers)
        };
        assert_eq!(["LOCALHOST:1", "[::1]:1", "192.168.1.4", "box.test:1"].map(|host| check(host, None)), [200; 4]);
        assert_eq!(
            ["other.test", "localhost.other.test", "127.0.0.1.other.test", ""].map(|host| check(host, None)),
            [403; 4]
        );
        assert_eq!(
            ["http://localhost:1", "https://box.test"].map(|origin| check("localhost:1", Some(origin))),
            [200; 2]
        );
        assert_eq!(
            ["http://localhost:2", "null", "http://other.test"].map(|origin| check("localhost:1", Some(origin))),
            [403; 3]
        );
    }

    #[test]
    fn guessing_shuts_another_machine_out_but_never_this_one() {
        let guard = guard();
        for (from, expected) in [([10, 0, 0, 1], 429), ([127, 0, 0, 1], 200)] {
            let with = |token| status(&guard, from, &[("host", "localhost"), ("authorization", token)]);
            assert_eq!(std::iter::repeat_with(|| with("Bearer guess")).find(|status| *status != 401), Some(429));
            assert_eq!(with("Bearer secret"), expected);
        }
    }
}
