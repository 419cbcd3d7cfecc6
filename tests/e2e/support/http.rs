//! `pairls serve`, and a client that is plain enough to send anything.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::{DEADLINE, Home, home::Running};

pub(crate) struct Api {
    pub(crate) address: String,
    pub(crate) token: String,
    pub(crate) process: Option<Running>,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    /// In lower case.
    pub(crate) head: String,
    body: BufReader<TcpStream>,
}

impl Api {
    pub(crate) fn start(home: &Home, flags: &[&str]) -> Self {
        let (mut process, mut url) = (home.start(&[&["serve", "--port", "0"], flags].concat()), String::new());
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        Self { process: Some(process), ..Self::at(&url) }
    }

    /// The server whose page is named in `text`.
    pub(crate) fn at(text: &str) -> Self {
        let (address, rest) = text.split_once("http://").unwrap().1.split_once('/').unwrap();
        let token = rest.trim_start_matches("#token=").split(['>', '\n']).next().unwrap();
        Self { address: address.to_owned(), token: token.to_owned(), process: None }
    }

    /// A header in `headers` takes the place of the usual one. HTTP/1.0 spares us chunks.
    pub(crate) fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Response {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let usual = [("host", self.address.as_str()), ("authorization", &bearer), ("content-length", &length)];
        let all = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name)).chain(headers);
        let all: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.write_all(format!("{line} HTTP/1.0\r\n{all}\r\n{body}").as_bytes()).unwrap();
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while body.read_line(&mut head).unwrap() > 2 {}
        Response { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body }
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), &[], "")
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Response {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }

    /// The new chat's path.
    pub(crate) fn chat(&self) -> String {
        format!("/sessions/{}", self.post("/sessions", &json!({})).json()["id"].as_str().unwrap())
    }

    pub(crate) fn say(&self, chat: &str, content: &str) -> Response {
        self.post(&format!("{chat}/messages"), &json!({ "content": content }))
    }

    /// What a slash command answers, as Markdown.
    #[track_caller]
    pub(crate) fn command(&self, chat: &str, line: &str) -> String {
        let view = self.say(chat, line).until("command_answered")["view"].take();
        serde_json::from_value::<pairls_protocol::View>(view).unwrap().to_markdown()
    }
}

impl Response {
    pub(crate) fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub(crate) fn until(&mut self, kind: &str) -> Value {
        let status = self.status;
        self.find(|event| event["type"] == kind).unwrap_or_else(|| panic!("no {kind} came; the status is {status}"))
    }
}

/// The data of a stream's events.
impl Iterator for Response {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let mut lines = (&mut self.body).lines().map(Result::unwrap);
        lines.find_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }
}
