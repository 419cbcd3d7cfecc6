//! A scripted model. It speaks every wire format, and refuses the histories that real providers refuse.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    rules::{self, Item},
    said_by, wait,
    wire::Api,
};

/// One step of a script.
#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) thought: Option<String>,
    pub(crate) text: String,
    /// Names, and arguments as they go on the wire.
    pub(crate) calls: Vec<(String, String)>,
    pub(crate) hits_output_limit: bool,
    /// Whether the connection closes before the finish reason.
    pub(crate) breaks_off: bool,
    /// Whether the stream stays open, with nothing but pings.
    pub(crate) then_pings: bool,
    /// Before each event.
    pub(crate) pause: Duration,
    /// A status, extra header lines and a body, in place of a stream.
    pub(crate) refusal: Option<(u16, &'static str, Value)>,
    pub(crate) before: Option<Box<dyn FnOnce() + Send>>,
    /// Runs once the first piece of the text has been sent.
    pub(crate) midway: Option<Box<dyn FnOnce() + Send>>,
}

pub(crate) fn say(text: &str) -> Reply {
    Reply { text: text.to_owned(), ..Reply::default() }
}

#[allow(clippy::needless_pass_by_value, reason = "callers write the arguments in place")]
pub(crate) fn call(name: &str, arguments: Value) -> Reply {
    Reply { calls: vec![(name.to_owned(), arguments.to_string())], ..Reply::default() }
}

impl Reply {
    pub(crate) fn refusal(status: u16, headers: &'static str, error: Value) -> Self {
        Self { refusal: Some((status, headers, Value::from_iter([("error", error)]))), ..Self::default() }
    }

    /// An error that comes after status 200.
    pub(crate) fn failure_in_stream(error: Value) -> Self {
        Self::refusal(200, "", error)
    }

    /// One reply with the calls of both.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self
    }

    /// Runs `action` when the request has arrived, before it is answered.
    pub(crate) fn after(self, action: impl FnOnce() + Send + 'static) -> Self {
        Self { before: Some(Box::new(action)), ..self }
    }

    pub(crate) fn held_by(self, gate: &Gate) -> Self {
        let gate = gate.clone();
        self.after(move || wait("the gate to open", || gate.is_open()))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<AtomicBool>);

impl Gate {
    pub(crate) fn open(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) origin: String,
    state: Arc<Mutex<State>>,
}

type Improviser = dyn FnMut(&Value) -> Option<Reply> + Send;

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    improviser: Option<Box<Improviser>>,
    /// Whether only the last request is kept.
    is_forgetful: bool,
    /// For each request: the time from the last answer to its arrival.
    gaps: Vec<Duration>,
    answered_at: Option<Instant>,
    requests: Vec<(Api, Value)>,
    last_head: String,
    faults: Vec<String>,
    /// The last answer at a path is given for ever.
    pages: HashMap<String, VecDeque<Value>>,
    page_statuses: HashMap<String, u16>,
    /// Each request as it came, with the stream that answered it and what that said.
    exchanges: Vec<Value>,
}

impl Model {
    /// Once the script has run out, every reply is "Done."
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { origin: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let server = model.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                // An error means that pairls has hung up, as it does on a cancel.
                std::thread::spawn(move || server.serve(stream));
            }
        });
        model
    }

    pub(crate) fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().script.extend(replies);
    }

    /// Has `improviser` see each request first. Those that it does not answer take a step of the script.
    pub(crate) fn improvise(&self, improviser: impl FnMut(&Value) -> Option<Reply> + Send + 'static) {
        self.state.lock().improviser = Some(Box::new(improviser));
    }

    /// Has each subagent whose task starts so play its replies whenever it asks, and then say "Done."
    pub(crate) fn cast<const N: usize>(&self, parts: [(&'static str, Vec<Reply>); N]) {
        let mut parts = parts.map(|(task, replies)| (task, replies.into_iter()));
        self.improvise(move |request| {
            let (_, replies) = parts.iter_mut().find(|(task, _)| is_about(request, task))?;
            Some(replies.next().unwrap_or_else(|| say("Done.")))
        });
    }

    /// The tool results in the last request of the subagent whose task starts so.
    pub(crate) fn results_of(&self, task: &str) -> Vec<String> {
        let request = self.requests().into_iter().rfind(|request| is_about(request, task)).unwrap();
        said_by("tool", &request).into_iter().map(str::to_owned).collect()
    }

    /// For a chat that is too long to keep every request of.
    pub(crate) fn be_forgetful(&self) {
        self.state.lock().is_forgetful = true;
    }

    /// How long pairls took before each request.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub(crate) fn gaps(&self) -> Vec<Duration> {
        self.state.lock().gaps.clone()
    }

    /// Serves `body` at `path`, as for a list of models.
    pub(crate) fn page(&self, path: &str, body: Value) {
        self.pages(path, [body]);
    }

    /// Serves these in turn.
    pub(crate) fn pages(&self, path: &str, bodies: impl IntoIterator<Item = Value>) {
        self.state.lock().pages.insert(path.to_lowercase(), bodies.into_iter().collect());
    }

    pub(crate) fn refuse_page(&self, path: &str, status: u16, body: Value) {
        self.page(path, body);
        self.state.lock().page_statuses.insert(path.to_owned(), status);
    }

    pub(crate) fn exchanges(&self) -> Vec<Value> {
        self.state.lock().exchanges.clone()
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.state.lock().requests.iter().map(|(_, body)| body.clone()).collect()
    }

    pub(crate) fn last_request(&self) -> Value {
        self.requests().pop().expect("no request was made")
    }

    /// The last request's line and headers, in lower case.
    pub(crate) fn last_head(&self) -> String {
        self.state.lock().last_head.clone()
    }

    /// The tool results in the last request, oldest first.
    pub(crate) fn results(&self) -> Vec<String> {
        let state = self.state.lock();
        let items = state.requests.last().map(|(api, body)| rules::items(*api, body)).unwrap_or_default();
        items
            .into_iter()
            .filter_map(|item| if let Item::Result { text, .. } = item { Some(text) } else { None })
            .collect()
    }

    #[track_caller]
    pub(crate) fn wait_for_requests(&self, count: usize) {
        wait(&format!("request {count}"), || self.state.lock().requests.len() >= count);
    }

    #[track_caller]
    pub(crate) fn assert_no_faults(&self) {
        assert_eq!(self.state.lock().faults, [""; 0], "a provider would refuse this history");
    }

    pub(crate) fn steps_left(&self) -> usize {
        self.state.lock().script.len()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let (exact_head, body) = read_request(&stream)?;
        let gap = self.state.lock().answered_at.map(|at| at.elapsed());
        let (head, body) = (exact_head.to_lowercase(), String::from_utf8_lossy(&body));
        let path = head.split(' ').nth(1).unwrap_or_default();
        let Some(api) = Api::at(path) else {
            let mut state = self.state.lock();
            state.exchanges.push(json!({ "head": exact_head, "body": body }));
            let page = state
                .pages
                .get_mut(path)
                .and_then(|pages| if pages.len() > 1 { pages.pop_front() } else { pages.front().cloned() });
            let status = state.page_statuses.get(path).copied().unwrap_or(if page.is_some() { 200 } else { 404 });
            return send_json(&mut stream, status, "", &page.unwrap_or_default());
        };
        self.state.lock().gaps.push(gap.unwrap_or_default());
        let mut reply = self.next_reply(api, head.clone(), serde_json::from_str(&body)?);
        reply.before.take().into_iter().for_each(|action| action());
        if let Some((status, headers, body)) = &reply.refusal {
            return send_json(&mut stream, *status, headers, body);
        }
        let (events, said) = (api.stream(&reply), json!({ "text": reply.text, "calls": reply.calls }));
        let (api_name, whole) = (format!("{api:?}"), BASE64_STANDARD.encode(events.concat()));
        self.state
            .lock()
            .exchanges
            .push(json!({ "api": api_name, "head": exact_head, "body": body, "stream": whole, "said": said }));
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Type: {}\r\nConnection: close\r\n\r\n", api.content_type())?;
        self.state.lock().answered_at = Some(Instant::now());
        for event in events {
            std::thread::sleep(reply.pause);
            stream.write_all(&event)?;
            let event = String::from_utf8_lossy(&event);
            let start = &reply.text[..reply.text.ceil_char_boundary(3)];
            reply
                .midway
                .take_if(|_| event.contains(&format!("\"content\":\"{start}")))
                .into_iter()
                .for_each(|action| action());
        }
        while reply.then_pings && stream.write_all(b": ping\n\n").is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    fn next_reply(&self, api: Api, head: String, body: Value) -> Reply {
        let mut state = self.state.lock();
        if let Some(fault) = rules::fault(api, &body) {
            state.faults.push(format!("{fault}: {:?}", rules::items(api, &body)));
            return Reply::refusal(400, "", json!({ "type": "invalid_request_error", "message": fault }));
        }
        let improvised = state.improviser.as_mut().and_then(|improviser| improviser(&body));
        if state.is_forgetful {
            (state.requests, state.exchanges) = Default::default();
        }
        state.requests.push((api, body));
        state.last_head = head;
        improvised.or_else(|| state.script.pop_front()).unwrap_or_else(|| say("Done."))
    }
}

fn is_about(request: &Value, task: &str) -> bool {
    said_by("user", request).iter().any(|said| said.starts_with(task))
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Vec<u8>)> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((head, body))
}

fn send_json(stream: &mut TcpStream, status: u16, headers: &str, body: &Value) -> io::Result<()> {
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{headers}Connection: close\r\n\r\n{body}").as_bytes())
}
