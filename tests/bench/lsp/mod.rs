//! A bare client of `pairls lsp`, which adds no thread and no polling to what is measured.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::ChildStdout,
    time::Duration,
};

use crate::support::*;

pub(crate) struct Server {
    process: Running,
    output: BufReader<ChildStdout>,
}

impl Server {
    pub(crate) fn start(home: &Home) -> Self {
        let mut process = home.start(&["lsp"]);
        let mut server = Self { output: BufReader::new(process.0.stdout.take().unwrap()), process };
        let root = format!("file://{}", home.project.display());
        server.request("initialize", json!({ "rootUri": root, "capabilities": {} }));
        server
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.process.0.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": "ours", "method": method, "params": params }));
        loop {
            let headers: Vec<_> =
                (&mut self.output).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let mut body = vec![0; headers[0].split_once(": ").unwrap().1.parse().unwrap()];
            self.output.read_exact(&mut body).unwrap();
            let mut message: Value = serde_json::from_slice(&body).unwrap();
            if message["id"] == "ours" {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
        }
    }
}

pub(crate) fn row(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1000.0);
    println!("| {name} | {median:.2} | {slow:.2} |");
}
