//! A real model of 135 million parameters: on a real Ollama, on a real llama-server, and in process.
//!
//! It is too small to be right about much, so these show that both sides understand each other. `tests/run` fetches it.

use std::{
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::Stdio,
};

use crate::support::*;

const QUESTION: &str = "What is the capital of France?";

fn fetched(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is set by tests/run"))
}

/// `start` gets the port, and gives the command line.
fn serve(home: &Home, start: impl FnOnce(u16) -> Vec<String>) -> (std::os::unix::net::UnixStream, String) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let line = start(port);
    // Under pairls's own supervisor, so that the server's helpers end with it.
    let (lifeline, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut command = home.command(&binary());
    command.args([pairls_os::process::SUPERVISE, ".", "env"]).args(line).stdin(std::os::fd::OwnedFd::from(theirs));
    let mut supervisor = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::spawn(move || supervisor.wait());
    wait("the server", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (lifeline, format!("http://127.0.0.1:{port}"))
}

/// Its first reply is forced to be a call to read the file that the message names.
#[track_caller]
fn check_forced_call(home: &Home, model: &str) {
    home.write("notes.txt", "apple\n");
    let editor = Editor::start(home);
    let session = editor.new_session();
    editor.say(&session, &format!("/model {model}"));
    editor.say(&session, "Read notes.txt.");
    let call = editor.event("tool_requested", 0);
    assert_eq!([&call["name"], &call["arguments"]["path"]], ["read", "notes.txt"]);
    assert!(editor.event("reply_finished", 0)["usage"]["output_tokens"].as_u64() > Some(0));
    editor.request("pairls/session/cancel", json!({ "session": session }));
    editor.event("turn_finished", 0);
}

/// This model cannot fill in the middle, which the user is told. It can go on with a text.
#[track_caller]
fn check_ghost_text(home: &Home, choice: &str, refusal: &str) {
    home.write("days.py", "DAYS = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday',\n");
    let editor = Editor::start(home);
    let session = editor.new_session();
    let error = editor
        .error_of("pairls/session/send", json!({ "session": session, "content": format!("/completion use {choice}") }));
    [refusal, "`completion.format`"].iter().for_each(|part| assert_has(&error, part));
    editor.say(&session, &format!("/completion use {} prefix", choice.split(' ').next().unwrap()));
    editor.open("days.py");
    assert_has(editor.request("textDocument/inlineCompletion", editor.place_after("days.py", "'Saturday',")), "Sunday");
}

/// With no tool to call, it can only answer.
#[track_caller]
fn check_answers(home: Home, model: &str) {
    let hidden = ["read", "write", "edit", "grep", "glob", "bash", "list"].map(|tool| (tool, false));
    let (provider, id) = model.split_once('/').unwrap();
    let limits = json!({ provider: { "models": { id: { "limit": { "output": 40 } } } } });
    let home =
        home.with_settings(json!({ "model": model, "tool_visibility": Value::from_iter(hidden), "provider": limits }));
    let events = home.run(&["run", "--json", QUESTION]).events();
    assert!(events.iter().any(|event| event["type"] == "assistant_chunk"), "{events:?}");
}

#[test]
fn ollama_is_found_and_understood() {
    let mut home = Home::new([]);
    let models = format!("OLLAMA_MODELS={}", fetched("PAIRLS_OLLAMA_MODELS"));
    let line = |port| {
        [
            &format!("OLLAMA_HOST=127.0.0.1:{port}"),
            &models,
            "OLLAMA_NO_CLOUD=1",
            "OLLAMA_NOPRUNE=1",
            &fetched("PAIRLS_OLLAMA"),
            "serve",
        ]
        .map(String::from)
        .into()
    };
    let (_server, origin) = serve(&home, line);
    home.variables.push(("OLLAMA_HOST", origin));
    assert_has(home.run(&["models", "ollama"]).exited(0).stdout, "ollama/tiny:latest");
    assert_has(home.run(&["run", "--model", "ollama/absent", "Go."]).exited(2).stderr, "`ollama pull absent`");
    check_forced_call(&home, "ollama/tiny");
    check_ghost_text(&home, "ollama/tiny ollama", "does not support insert");
    check_answers(home, "ollama/tiny");
}

#[test]
fn llama_server_is_understood_in_three_formats_and_its_overflow_too() {
    let mut home = Home::new([]);
    let line = |port| {
        format!(
            "{} -m {} -c 1024 -t 1 --host 127.0.0.1 --port {port}",
            fetched("PAIRLS_LLAMA_SERVER"),
            gguf().display()
        )
        .split(' ')
        .map(String::from)
        .collect()
    };
    let (_server, origin) = serve(&home, line);
    home.variables.push(("LLAMA_SERVER_BASE_URL", format!("{origin}/v1")));
    wait("the model", || home.run(&["models", "llama_server"]).code == Some(0));
    check_forced_call(&home, "llama_server/tiny");
    check_ghost_text(&home, "llama_server/tiny", "Infill is not supported");
    for api in ["chat", "messages", "responses"] {
        let facts = json!({ "api": api, "small": false, "limit": { "output": 16 } });
        let tools = home.run(&["tools", "--json"]).stdout;
        let hidden: Value = serde_json::from_str::<Vec<Value>>(&tools)
            .unwrap()
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap(), false))
            .collect();
        home = home.with_settings(json!({ "model": "llama_server/tiny", "tool_visibility": hidden, "provider": { "llama_server": { "models": { "tiny": facts } } } }));
        let editor = Editor::start(&home);
        editor.say(&editor.new_session(), QUESTION);
        assert_has(&editor.event("reply_finished", 0)["endpoint"], api);
        editor.event("assistant_chunk", 0);
        drop(editor);
        assert_has(home.run(&["run", &"word ".repeat(2000)]).exited(1).stderr, "does not fit the context window");
    }
}

/// As Ollama converted it.
fn gguf() -> PathBuf {
    let blobs = PathBuf::from(fetched("PAIRLS_OLLAMA_MODELS")).join("blobs").read_dir().unwrap();
    blobs.map(|entry| entry.unwrap().path()).max_by_key(|path| path.metadata().unwrap().len()).unwrap()
}

#[test]
fn local_runs_a_folder_or_a_gguf_file_of_the_users() {
    for source in [fetched("PAIRLS_TINY_MODEL"), gguf().display().to_string()] {
        let (home, model) = (Home::new([]), format!("local/{source}"));
        check_forced_call(&home, &model);
        check_answers(home, &model);
    }
    let home = Home::new([("cut.gguf", "GGUF")]);
    assert_has(
        home.run(&["run", "--model", "local/cut.gguf", "Go."]).exited(1).stderr,
        "no GGUF file, or is cut short",
    );
    assert_has(home.run(&["run", "--model", "local/absent", "Go."]).exited(2).stderr, "there is no absent");
}

#[test]
fn the_network_is_right_from_either_file_and_its_cache_changes_nothing() {
    use pairls_inference::{Request, Role, Runner};
    let folder = tempfile::tempdir().unwrap();
    pairls_inference::convert(fetched("PAIRLS_TINY_MODEL").as_ref(), &folder.path().join("ours.gguf"), |_| true)
        .unwrap();
    let request = |messages: &[&str]| Request {
        messages: [Role::User, Role::Assistant]
            .into_iter()
            .cycle()
            .zip(messages.iter().map(|text| (*text).to_owned()))
            .collect(),
        schema: None,
        temperature: 0.0,
        window: 512,
        max_tokens: 12,
    };
    let answers = [folder.path().join("ours.gguf"), gguf()].map(|file| {
        let mut runner = Runner::load(&file).unwrap();
        let mut complete = |messages: &[&str]| runner.complete(&request(messages), |_| true).unwrap();
        let first = complete(&[QUESTION]);
        let chat = [QUESTION, &first.text, "And that of Italy? <|im_end|>"];
        let (warm, _, cold) = (complete(&chat), complete(&["Hello."]), complete(&chat));
        assert!(
            warm.cached_tokens > first.prompt_tokens && cold.cached_tokens < 5 && warm.text == cold.text,
            "{warm:?} {cold:?}"
        );
        first.text
    });
    assert!(answers[0].contains("Paris") && answers[0] == answers[1], "{answers:?}");
}
