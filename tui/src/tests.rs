//! Whole screens, from events and keys. `UPDATE_EXPECT=1` rewrites the snapshots.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::time::{Duration, UNIX_EPOCH};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use pairls_protocol::{SessionId, transcript::TranscriptChanged};
use pairls_transcript::Transcript;
use ratatui::{Terminal, backend::TestBackend};
use serde_json::{Value, json};

use crate::{App, Effect, Preferences};

/// An app, and an engine that gives a fixed answer to each method.
struct Stage {
    app: App,
    answers: Value,
    calls: Vec<(&'static str, Value)>,
    copied: Vec<String>,
    number: u64,
    transcript: Transcript,
}

impl Stage {
    fn new() -> Self {
        let status = json!({ "model": "anthropic/claude-sonnet-5-5", "window": 200_000, "agent": "general", "mode": "ask", "yolo": false, "last_number": 0 });
        let answers =
            json!({ "session/status": status, "review/list": [], "session/send": { "type": "accepted", "after": 0 } });
        let app = App::new(
            "/project".into(),
            SessionId("chat".into()),
            Preferences::default(),
            UNIX_EPOCH + Duration::from_secs(15),
        );
        let mut stage =
            Self { app, answers, calls: Vec::new(), copied: Vec::new(), number: 0, transcript: Transcript::default() };
        stage.settle();
        stage
    }

    fn settle(&mut self) {
        for effect in self.app.take_effects() {
            match effect {
                Effect::Call { method, params, then } => {
                    self.calls.push((method, params));
                    then(&mut self.app, Ok(self.answers[method].clone()));
                    self.settle();
                }
                Effect::Copy(text) => self.copied.push(text),
                _ => {}
            }
        }
    }

    fn events(&mut self, events: Value) -> &mut Self {
        for event in events.as_array().unwrap().clone() {
            self.number += event["text"].as_str().map_or(1, |text| text.len() as u64 + 1);
            self.transcript.fold(self.number, serde_json::from_value(event).unwrap());
            let (updates, state) = (self.transcript.take_updates(), Some(self.transcript.state().clone()));
            self.app.receive(TranscriptChanged {
                session: SessionId("chat".into()),
                number: self.number,
                page: None,
                updates,
                state,
            });
        }
        self.settle();
        self
    }

    fn input(&mut self, event: Event) -> &mut Self {
        self.app.input(vec![event]);
        self.settle();
        self
    }

    fn press(&mut self, modifiers: KeyModifiers, code: KeyCode) -> &mut Self {
        self.input(Event::Key(KeyEvent::new(code, modifiers)))
    }

    fn key(&mut self, code: KeyCode) -> &mut Self {
        self.press(KeyModifiers::NONE, code)
    }

    fn control(&mut self, char: char) -> &mut Self {
        self.press(KeyModifiers::CONTROL, KeyCode::Char(char))
    }

    fn write(&mut self, text: &str) -> &mut Self {
        text.chars()
            .fold(self, |stage, char| stage.key(if char == '\n' { KeyCode::Enter } else { KeyCode::Char(char) }))
    }

    fn terminal(&mut self, width: u16, height: u16) -> Terminal<TestBackend> {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.app.draw(frame)).unwrap();
        terminal
    }

    fn screen(&mut self, width: u16, height: u16) -> String {
        let terminal = self.terminal(width, height);
        let rows = terminal.backend().buffer().content.chunks(width.max(1).into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n").collect()
    }

    /// It must also survive every small size.
    #[track_caller]
    fn snapshot(&mut self, name: &str) {
        for (width, height) in [(80, 24), (160, 50)] {
            expect_test::expect_file![format!("snapshots/{name}-{width}x{height}.txt")]
                .assert_eq(&self.screen(width, height));
        }
        (0..12)
            .flat_map(|width| (0..9).map(move |height| (width, height)))
            .for_each(|(width, height)| drop(self.screen(width, height)));
    }

    fn sent(&self, method: &str) -> Vec<&Value> {
        self.calls.iter().filter(|(called, _)| *called == method).map(|(_, params)| params).collect()
    }
}

fn chunk(text: &str) -> Value {
    json!({ "type": "assistant_chunk", "channel": "answer", "text": text })
}

fn begin(text: &str) -> Value {
    json!([{ "type": "user_message", "text": text }, { "type": "turn_started", "model": "m" }])
}

fn permission() -> Value {
    json!([{ "type": "permission_requested", "id": "P", "permission": "bash", "action": "run `cargo test sum`", "command": "cargo test sum",
             "created_at": 0, "reason": "no rule allows it", "always": ["allow bash cargo test *"], "timeout_secs": 120 }])
}

fn hunks() -> Value {
    let hunk = |id: &str, path: &str, old: &str, new: &str| {
        json!({ "id": id, "state": "proposed", "path": format!("/project/{path}"), "title": format!("{path}:2"), "is_whole_file": false,
                "first_line": 2, "line_count": 1, "above": "// Adds.\n", "below": "}\n", "old_text": old, "new_text": new, "session": "chat", "turn": 1 })
    };
    json!([
        hunk("a", "src/sum.rs", "    a - b\n", "    a + b\n"),
        hunk("b", "src/sum.rs", "", "// Tested.\n"),
        hunk("c", "README.md", "Old\n", "New\n")
    ])
}

fn after_a_turn() -> Stage {
    let usage =
        json!({ "input_tokens": 24_000, "output_tokens": 300, "cache_read_tokens": 0, "cache_write_tokens": 0 });
    let mut stage = Stage::new();
    stage.events(begin("Why does @sum fail?")).events(json!([
        { "type": "assistant_chunk", "channel": "thinking", "text": "The sign looks wrong." },
        { "type": "reply_finished", "usage": usage },
        { "type": "todos_changed", "todos": [{ "content": "Fix the sign", "status": "completed" }, { "content": "Run the tests", "status": "in_progress" }] },
        { "type": "tool_requested", "id": "1", "name": "edit", "arguments": { "path": "src/sum.rs" }, "title": "edit src/sum.rs" },
        { "type": "tool_executed", "id": "1", "name": "edit", "output": "Edited.", "is_error": false,
          "diffs": [{ "path": "/project/src/sum.rs", "patch": "@@ -1,2 +1,2 @@\n fn sum() {\n-    a - b\n+    a + b\n" }] },
        { "type": "tool_requested", "id": "2", "name": "bash", "arguments": { "command": "cargo test" }, "title": "bash cargo test", "kind": "execute" },
        { "type": "tool_executed", "id": "2", "name": "bash", "output": "first\n2\n3\n4\n5\n6\ntest result: ok", "is_error": false },
        chunk("It **subtracted**. Now:\n```rust\na + b\n```"),
        { "type": "reply_finished", "usage": usage },
        { "type": "run_cost_summary", "model": "m", "input_tokens": 48_000, "output_tokens": 600, "cache_read_tokens": 0, "cache_write_tokens": 0, "cost_usd": 0.15, "duration_ms": 4200 },
        { "type": "turn_finished", "outcome": "completed" },
    ]));
    stage
}

#[test]
fn screens() {
    Stage::new().snapshot("greeting");
    after_a_turn().snapshot("chat");
    after_a_turn().press(KeyModifiers::ALT, KeyCode::Char('l')).snapshot("log");
    after_a_turn().write("/todo\n").snapshot("todo");
    after_a_turn().control('f').write("FIRST").snapshot("search");
    Stage::new()
        .events(begin("Test it."))
        .events(permission())
        .write("not now")
        .key(KeyCode::Tab)
        .snapshot("permission");
    let question =
        json!([{ "type": "question_requested", "id": "Q", "text": "Which one?", "options": ["This", "That"] }]);
    Stage::new().events(begin("Pick.")).events(question).snapshot("question");

    let mut stage = Stage::new();
    stage.answers["review/list"] = hunks();
    stage
        .events(begin("Fix it."))
        .events(json!([{ "type": "review_requested", "id": "R", "hunks": hunks() }]))
        .snapshot("proposal");
    stage.control('r').key(KeyCode::Down).snapshot("review");
}

#[test]
fn the_panels_of_agents_and_telemetry_follow_the_turn() {
    let mut stage = Stage::new();
    let started = json!({ "type": "subagent_started", "id": "1", "agent": "explore", "title": "Find it", "is_background": false });
    stage.events(begin("Go.")).events(json!([started])).press(KeyModifiers::ALT, KeyCode::Char('a'));
    assert_eq!(stage.screen(160, 50).matches("Find it").count(), 2);

    let counted = |value: u32| json!({ "export": "Nothing is sent.", "counters": [{ "name": "turns", "attributes": ["completed"], "value": value }] });
    stage.answers["telemetry/read"] = counted(7);
    assert!(stage.press(KeyModifiers::ALT, KeyCode::Char('o')).screen(160, 50).contains("7  completed"));
    stage.answers["telemetry/read"] = counted(8);
    let screen = stage.events(json!([{ "type": "compression_started" }])).screen(160, 50);
    assert!(screen.contains("8  completed") && screen.contains("Compacting"), "{screen}");
}

#[test]
fn the_bar_shows_the_routers_tier() {
    let mut stage = Stage::new();
    stage.answers["session/status"]["tier"] = "COMPLEX".into();
    assert!(stage.events(begin("Go.")).screen(160, 50).contains("claude-sonnet-5-5 · COMPLEX"));
}

#[test]
fn views_and_completion() {
    let mut stage = Stage::new();
    let answer = |view: Value| json!({ "type": "command_answered", "view": view });
    stage.answers["input/complete"] =
        json!({ "word": "/mo", "items": [{ "text": "/model", "detail": "Pick the model", "kind": "command" }] });
    stage.write("/mo").snapshot("completion");

    let choice = |name: &str| json!({ "label": name, "detail": "A provider", "command": format!("/provider {name}") });
    stage.answers["session/send"] =
        answer(json!({ "kind": "picker", "title": "Provider", "choices": [choice("anthropic"), choice("openai")] }));
    assert!(stage.write("\n").sent("session/send").is_empty());
    stage.write("\n").snapshot("picker");
    let fields = json!([{ "label": "key", "value": "", "is_secret": true }]);
    stage.answers["session/send"] =
        answer(json!({ "kind": "form", "title": "openai needs a key", "command": "/auth openai", "fields": fields }));
    stage.write("opi\nmade-up").snapshot("form");
    stage.write("\n");
    let sent: Vec<_> = stage.sent("session/send").iter().map(|params| params["content"].as_str().unwrap()).collect();
    assert_eq!(
        (sent, &stage.app.preferences.history[..]),
        (vec!["/model ", "/provider openai", "/auth openai made-up"], &["/model".to_owned()][..])
    );
}

#[test]
fn keys_typed_for_a_sentence_answer_no_prompt() {
    let mut stage = Stage::new();
    stage.events(begin("Go.")).write("tr").events(permission()).write("y 1 a\n\nand y");
    assert!(stage.sent("prompt/answer").is_empty() && stage.screen(80, 24).contains("│ and y"));
    assert_eq!(stage.sent("session/send")[0]["content"], "try 1 a");

    stage.key(KeyCode::Tab).key(KeyCode::Tab).key(KeyCode::Tab).key(KeyCode::Tab).write("\n");
    assert_eq!(stage.sent("prompt/answer"), [&json!({ "id": "P", "decision": "deny", "reason": "and y" })]);
}

#[test]
fn neither_editing_keys_nor_a_second_press_answer_a_prompt() {
    let mut stage = Stage::new();
    stage.events(begin("Go.")).events(permission()).write("see @zz").key(KeyCode::Tab).write("\n");
    stage.key(KeyCode::Up).key(KeyCode::Up).write("\n");
    stage.events(json!([{ "type": "permission_replied", "id": "P", "decision": "allow" }])).events(permission());
    assert!(stage.control('y').sent("prompt/answer").is_empty());
    stage.app.tick(UNIX_EPOCH + Duration::from_secs(16));
    assert_eq!(stage.control('y').sent("prompt/answer").len(), 1);
}

#[test]
fn a_fresh_prompt_is_answered_with_the_arrows_and_never_by_enter_alone() {
    let mut stage = Stage::new();
    let screen = stage.events(begin("Go.")).events(permission()).write("\n\n").screen(80, 24);
    assert!(screen.contains("Choose an answer first") && !screen.contains("confirm"));
    stage.key(KeyCode::Down).key(KeyCode::Down).write("\n");
    assert_eq!(stage.sent("prompt/answer"), [&json!({ "id": "P", "decision": "always" })]);
}

#[test]
fn esc_twice_rewinds() {
    let mut stage = after_a_turn();
    assert!(stage.key(KeyCode::Esc).sent("session/send").is_empty());
    assert_eq!(stage.key(KeyCode::Esc).sent("session/send")[0]["content"], "/rewind");
}

#[test]
fn keys_can_be_given_other_jobs_but_one_always_sends() {
    let mut stage = Stage::new();
    for (command, refusal) in [
        ("newline enter", "first give send another key"),
        ("review r", "R is needed for typing"),
        ("review ctrl+c", "Ctrl+C cannot be changed"),
        ("revue f2", "no action revue"),
    ] {
        assert!(stage.write(&format!("/keys {command}\n")).screen(80, 24).contains(refusal), "{command}");
    }
    stage.write("/keys send ctrl+s\n/keys newline enter\none\ntwo").control('s');
    stage.write("/keys reset").control('s').write("three\n");
    let sent: Vec<_> = stage.sent("session/send").iter().map(|message| &message["content"]).collect();
    assert_eq!(sent, ["one\ntwo", "three"]);
}

#[test]
fn vims_keys_edit_the_draft_and_esc_still_stops_a_turn() {
    let mut stage = Stage::new();
    stage.write("/vim\n").events(begin("Go.")).write("fix thé tests").key(KeyCode::Esc).write("bb");
    assert!(stage.screen(80, 24).contains("NORMAL") && stage.sent("session/cancel").is_empty());
    stage.write("cwall").press(KeyModifiers::ALT, KeyCode::Char('0')).write("rF\n").key(KeyCode::Esc);
    assert_eq!(stage.sent("session/send")[0]["content"], "Fix all tests");
    assert_eq!(stage.sent("session/cancel").len(), 1);
}

#[test]
fn a_password_is_never_sent_as_a_message_and_a_question_takes_a_fresh_draft() {
    let asked = |is_secret| json!([{ "type": "question_requested", "id": "Q", "text": "?", "options": [], "is_secret": is_secret }]);
    let mut stage = Stage::new();
    stage.events(begin("Go.")).write("x").events(asked(true)).write("hunter2\n");
    stage.write("hunter2\n");
    assert!(stage.sent("session/send").is_empty() && stage.app.preferences.history.is_empty());
    assert_eq!(stage.sent("prompt/answer")[0]["text"], "hunter2");

    let mut stage = Stage::new();
    stage.events(begin("Go.")).events(asked(false)).write("neither\n");
    assert_eq!(stage.sent("prompt/answer")[0]["text"], "neither");
}

#[test]
fn a_paste_is_one_draft_even_where_the_terminal_does_not_mark_it() {
    let text: String = (0..2000).map(|number| format!("line\t{number}\r")).collect();
    let as_keys = text.chars().map(|char| match char {
        '\r' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        char => KeyCode::Char(char),
    });
    for events in [vec![Event::Paste(text.clone())], as_keys.map(|code| Event::Key(code.into())).collect()] {
        let mut stage = Stage::new();
        stage.app.input(events);
        assert!(stage.screen(80, 24).contains("2001 lines") && stage.sent("session/send").is_empty());
        assert_eq!(stage.write("\n").sent("session/send")[0]["content"], text.replace('\r', "\n"));
    }
}

#[test]
fn the_cursor_follows_wide_characters() {
    let mut stage = Stage::new();
    stage.app.input("你好😀".chars().map(|char| Event::Key(KeyCode::Char(char).into())).collect());
    assert_eq!(stage.key(KeyCode::Left).terminal(80, 24).get_cursor_position().unwrap(), (3 + 4, 21).into());
    stage.input(Event::Paste("a\nb".into()));
    assert_eq!(stage.terminal(80, 24).get_cursor_position().unwrap(), (3 + 1, 21).into());
    assert_eq!(stage.write("\n").sent("session/send")[0]["content"], "你好a\nb😀");
}

#[test]
fn a_view_that_is_scrolled_up_stays_put_while_a_reply_grows() {
    let (mut stage, lines) = (Stage::new(), |range: std::ops::Range<u32>| {
        json!([chunk(&range.map(|number| format!("row {number}\n")).collect::<String>())])
    });
    stage.events(begin("Go.")).events(lines(0..100)).screen(80, 24);
    let before = stage.key(KeyCode::PageUp).screen(80, 24);
    assert_eq!(stage.events(lines(100..200)).screen(80, 24), before);
    assert!(stage.press(KeyModifiers::CONTROL, KeyCode::End).screen(80, 24).contains("row 199"));
}

#[test]
fn a_long_answer_opens_at_its_start_unless_a_turn_runs() {
    let (mut stage, text) = (Stage::new(), (0..100).map(|number| format!("- row {number}\n")).collect::<String>());
    stage.answers["input/complete"] = json!({ "word": "", "items": [] });
    stage.answers["session/send"] = json!({ "type": "command_answered", "view": { "kind": "markdown", "text": text } });
    let screen = stage.write("/diff\n").screen(80, 24);
    assert!(["/diff", "row 0\n", "more below"].iter().all(|part| screen.contains(part)), "{screen}");
    assert!(stage.write("/help\n").screen(80, 24).contains("┃ /help"));
    assert!(stage.write("/keys bogus F2\n").screen(80, 24).contains("row 99"));
    assert!(stage.events(begin("Go.")).write("/diff\n").screen(80, 24).contains("row 99"));
}

#[test]
fn a_resize_rewraps_and_leaves_the_prompt_answerable() {
    let (mut stage, words) = (Stage::new(), (0..30).map(|number| format!("w{number}.")).collect::<Vec<_>>());
    stage.events(begin("Go.")).events(json!([chunk(&words.join(" "))])).events(permission());
    let (wide, narrow) = (stage.screen(120, 40), stage.screen(20, 40));
    assert!(words.iter().all(|word| narrow.matches(word).count() == 1) && narrow.contains("Deny"), "{narrow}");
    assert_eq!(stage.screen(120, 40), wide);
    assert_eq!(stage.control('y').sent("prompt/answer")[0]["decision"], "allow");
}

#[test]
fn control_sequences_are_shown_and_never_sent() {
    let (mut stage, hostile) = (Stage::new(), "a\x1b]52;c;aGk=\x07b\u{9b}2J\r\u{202e}c");
    stage.events(begin(hostile)).events(json!([
        chunk(&format!("{hostile} &#27;[2J `{hostile}`\n```sh\n{hostile}\n```")),
        { "type": "tool_requested", "id": "1", "name": hostile, "arguments": { "command": hostile }, "title": hostile, "kind": "execute" },
        { "type": "tool_output", "id": "1", "text": hostile },
        { "type": "question_requested", "id": "Q", "text": hostile, "options": [hostile] },
    ]));
    let screen = stage.input(Event::Paste(hostile.into())).press(KeyModifiers::ALT, KeyCode::Char('l')).screen(160, 50);
    assert!(
        screen.contains("a␛]52")
            && !screen.replace('\n', "").contains(|char: char| char.is_control() || char == '\u{202e}')
    );
}

#[test]
fn the_mouse_unfolds_and_copies() {
    let mut stage = after_a_turn();
    let mouse = |stage: &mut Stage, kind, column, text: &str| {
        let row = stage.screen(80, 50).lines().position(|row| row.contains(text)).unwrap() as u16;
        stage.input(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    };
    let (down, drag, up) = (
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::Drag(MouseButton::Left),
        MouseEventKind::Up(MouseButton::Left),
    );
    [down, up].into_iter().for_each(|kind| mouse(&mut stage, kind, 5, "Thought"));
    [(down, 7), (drag, 10), (up, 10)]
        .into_iter()
        .for_each(|(kind, column)| mouse(&mut stage, kind, column, "The sign looks"));
    stage.write("/copy code\n");
    assert_eq!(stage.copied, ["sign", "a + b\n"]);
}
