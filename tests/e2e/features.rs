//! The Feature seam, through features made for the purpose, in a server that runs in this process.

use std::sync::Barrier;

use pairls_agent::{
    About, Call, Command, Context, Effect, Engine, Feature, Interceptor, Offered, Options, Output, Tool, Usage,
    UserContext,
};
use pairls_config::{Environment, Folders, Setting, Sources, Untrusted};
use pairls_protocol::{Question, Request, View, request::Sent};
use pairls_store::Migrations;
use pairls_text::Change;
use pairls_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

fn serve(home: &Home, feature: impl Fn() -> Feature + Send + Sync + 'static) -> Editor {
    let ((their_input, input), (output, their_output)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let folders = Folders { config: home.root.join(".config/pairls"), ..Folders::under(&home.root) };
    let environment: Environment = home.variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
    let launch = move |editor: pairls_lsp::Handshake| {
        let workspace = Workspace::new(&editor.root, &[], editor.buffers, editor.editor);
        let options = Options { is_attended: true, says_yes: true, ..Options::default() };
        Engine::start(
            Sources::new(folders.clone(), environment.clone(), editor.root),
            workspace,
            options,
            vec![feature()],
        )
    };
    std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let output = tokio::net::unix::pipe::Sender::from_owned_fd(their_output.into()).unwrap();
            pairls_lsp::serve(their_input, output, launch).await
        })
    });
    Editor::over(&home.project, input, output).initialized(&json!({}))
}

/// A tool that does what its argument says.
struct Probe(Barrier);

#[derive(Deserialize, JsonSchema)]
struct Order {
    order: String,
}

impl Tool for Probe {
    type Arguments = Order;

    const ABOUT: About = About { name: "probe", aliases: &[], description: "Probes.", offered: Offered::Always };

    fn effects(&self, _: &Order, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, arguments: &Order) -> String {
        arguments.order.clone()
    }

    async fn run(&self, Order { order }: Order, call: &Call) -> anyhow::Result<Output> {
        match order.as_str() {
            "meet" => drop(self.0.wait()),
            "panic" => panic!("as ordered"),
            "write" => drop(call.commit(Change::create(call.workspace().resolve("made"), "x").into()).await?),
            _ => {}
        }
        Ok(order.into())
    }
}

fn probe(order: &str) -> Reply {
    call("probe", json!({ "order": order }))
}

fn results(feature: fn() -> Feature, reply: Reply) -> (Home, Vec<String>) {
    let home = Home::new([]);
    home.model.script([reply]);
    let editor = serve(&home, move || feature().tool(Probe(Barrier::new(3))));
    editor.say(&editor.new_session(), "Go.");
    assert_eq!(editor.event("turn_finished", 0)["outcome"], "completed");
    let results = home.model.results();
    (home, results)
}

#[test]
fn calls_that_only_read_run_at_the_same_time() {
    // None of the three returns until all have started.
    assert_eq!(results(Feature::default, probe("meet").and(probe("meet")).and(probe("meet"))).1, ["meet"; 3]);
}

#[test]
fn a_tool_that_panics_or_oversteps_fails_alone() {
    let (home, results) = results(Feature::default, probe("panic").and(probe("write")).and(probe("rest")));
    assert!(
        results[0].contains("internal error") && results[1].contains("not declared") && results[2] == "rest",
        "{results:?}"
    );
    assert!(!home.has("made"));
}

#[test]
fn an_interceptor_can_add_to_a_result_or_stop_a_call() {
    struct Adds;
    struct Stops;

    impl Interceptor for Adds {
        async fn after(&self, call: &Call, output: &mut Output) {
            output.remark(&format!("after {}", call.name));
        }
    }

    impl Interceptor for Stops {
        async fn before(&self, _: &Call) -> anyhow::Result<()> {
            anyhow::bail!("stopped")
        }
    }

    assert_eq!(results(|| Feature::default().interceptor(Adds), probe("ran")).1, ["ran\nafter probe"]);
    assert_eq!(
        results(|| Feature::default().interceptor(Adds).interceptor(Stops), probe("ran")).1,
        ["Error: stopped\nafter probe"]
    );
}

#[derive(Default, Deserialize, JsonSchema)]
struct Greeting(String);

impl Setting for Greeting {
    const KEY: &str = "greeting";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

struct Everything;

impl Command for Everything {
    fn usage(&self) -> Usage {
        Usage { name: "everything", arguments: "", description: "Uses every part of the handle" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let stored: String = context
            .project()
            .database()
            .run(|database| database.query_row("SELECT * FROM words", [], |row| row.get(0)))
            .await?;
        let asked = context.ask(Question { text: "Which?".into(), ..Question::default() }).await?.unwrap();
        let called = context.call_tool("probe", &json!({ "order": "called" })).await?.text;
        let queried = context.query("Be brief.", "Well?").await?;
        Ok(View::markdown([context.config().get::<Greeting>().0, stored, asked, called, queried].join(" ")).into())
    }
}

#[test]
fn one_value_brings_all_that_a_feature_needs() {
    let (home, started) = (
        Home::new([]).with_settings(json!({ "greeting": "configured", "small_model": "generic_openai/cheap" })),
        Gate::default(),
    );
    let gate = started.clone();
    let editor = serve(&home, move || {
        let gate = gate.clone();
        Feature::default()
            .tool(Probe(Barrier::new(1)))
            .command(Everything)
            .setting::<Greeting>()
            .migrations(Migrations { owner: "words", steps: &["CREATE TABLE words AS SELECT 'stored'"] })
            .prompt_section(|_, _| Ok(Some("A section.".into())))
            .task(move |_| {
                gate.open();
                std::future::pending()
            })
    });
    wait("the background task", || started.is_open());
    let session = editor.new_session();
    let command = editor.begin("pairls/session/send", json!({ "session": session, "content": "/everything" }));
    // Cancelling a request must not drop its work halfway.
    editor.notify("$/cancelRequest", json!({ "id": command }));
    editor
        .request("pairls/prompt/answer", json!({ "id": editor.event("question_requested", 0)["id"], "text": "asked" }));
    assert_eq!(editor.reply_to(command)["result"]["view"]["text"], "configured stored asked called Done.");
    assert_eq!(home.model.last_request()["model"], "cheap");
    assert_eq!(
        editor.event("side_request_finished", 0)["endpoint"],
        format!("{}/v1/chat/completions", home.model.origin)
    );
    assert!(home.model.last_request().get("tools").is_none());

    editor.say(&session, "Go.");
    editor.event("turn_finished", 0);
    assert_has(&home.model.last_request()["messages"][0], "A section.");
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Misbehave {
    panics: bool,
}

impl Request for Misbehave {
    const METHOD: &str = "test/misbehave";
    type Response = ();
}

#[test]
fn requests_that_panic_or_never_end_leave_the_server_working() {
    async fn misbehave(_: Engine, Misbehave { panics }: Misbehave) -> anyhow::Result<()> {
        assert!(!panics, "as ordered");
        std::future::pending().await
    }

    let home = Home::new([]);
    let editor = serve(&home, || Feature::default().request(misbehave));
    for _ in 0..200 {
        editor.begin("pairls/test/misbehave", json!({ "panics": false }));
    }
    assert_has(editor.error_of("pairls/test/misbehave", json!({ "panics": true })), "internal error");
    assert_eq!(editor.request("pairls/session/list", json!({})), json!([]));
}

struct Panics;

impl Command for Panics {
    fn usage(&self) -> Usage {
        Usage { name: "panic", arguments: "", description: "Starts work that panics" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        context.start_work("/panic".to_owned(), |_, _| async { panic!("on purpose") }).await
    }
}

#[test]
fn a_chat_goes_on_after_a_commands_work_has_panicked() {
    let home = Home::new([]);
    let editor = serve(&home, || Feature::default().command(Panics));
    let session = editor.new_session();
    editor.say(&session, "/panic");
    assert_has(editor.event("turn_finished", 0), "internal error");
    editor.say(&session, "Go.");
    assert_eq!(editor.event("turn_finished", 1)["outcome"], "completed");
}

/// Holds up the message "Slow." until a file exists, as a large attachment would.
fn slow_to_attach() -> Feature {
    Feature::default().attacher(|context, message, _| {
        wait("the file", || message != "Slow." || context.workspace().root().join("go").exists());
        Vec::new()
    })
}

#[test]
fn a_cancel_that_comes_before_the_turn_has_started_stops_it_and_keeps_the_message() {
    let home = Home::new([]);
    let editor = serve(&home, slow_to_attach);
    let session = editor.new_session();
    editor.begin("pairls/session/send", json!({ "session": session, "content": "Slow." }));
    editor.request("pairls/session/cancel", json!({ "session": session }));
    home.write("go", "");
    assert_eq!(editor.event("turn_finished", 0)["outcome"], "cancelled");
    assert_eq!(editor.event("user_message", 0)["text"], "Slow.");
    assert!(home.model.requests().is_empty());
}

#[test]
fn a_quick_message_does_not_overtake_a_slow_one() {
    let home = Home::new([]);
    let editor = serve(&home, slow_to_attach);
    let session = editor.new_session();
    for content in ["Slow.", "Quick."] {
        editor.begin("pairls/session/send", json!({ "session": session, "content": content }));
    }
    editor.request("pairls/session/status", json!({ "session": session }));
    home.write("go", "");
    assert_eq!([0, 1].map(|skipped| editor.event("user_message", skipped)["text"].take()), ["Slow.", "Quick."]);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct AskAside {}

impl Request for AskAside {
    const METHOD: &str = "aside/ask";
    type Response = String;
}

#[test]
fn a_model_is_asked_without_a_chat_and_the_asking_ends_with_its_request() {
    static ENDED: std::sync::LazyLock<Gate> = std::sync::LazyLock::new(Gate::default);
    struct Asking;

    impl Drop for Asking {
        fn drop(&mut self) {
            ENDED.open();
        }
    }

    let home = Home::new([]);
    let editor = serve(&home, || {
        Feature::default().cancellable_request(|engine, AskAside {}| async move {
            let (_asking, models) = (Asking, engine.models().await?);
            Ok(models.ask(models.find(None).await?.into(), "Be brief.", "Well?").await?.text)
        })
    });
    home.model.script([Reply { breaks_off: true, then_pings: true, ..say("Hm") }, say("Fine.")]);
    let asked = editor.begin("pairls/aside/ask", json!({}));
    wait("the model to be asked", || home.model.steps_left() == 1);
    editor.notify("$/cancelRequest", json!({ "id": asked }));
    wait("the asking to end", || ENDED.is_open());
    assert_eq!(editor.request("pairls/aside/ask", json!({})), "Fine.");
    assert_eq!(editor.request("pairls/session/list", json!({})), json!([]));
}
