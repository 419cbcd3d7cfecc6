//! The terminal interface, in tmux.

use std::env;

use pairls_protocol::{Connection, Error, Notification, SessionId};

use crate::support::*;

const READY: &str = "generic_openai/scripted";

fn start(home: &Home) -> Tmux<'_> {
    let terminal = Tmux::start(home, (100, 32), "pairls");
    terminal.shows(READY);
    terminal
}

#[test]
fn ask_prompt_review_and_undo() {
    Story::named("review").play(|home| {
        let terminal = start(home);
        terminal.write("Fix the operators in @cal");
        terminal.shows("@calc.py");
        terminal.press("Tab Enter");
        terminal.shows("Let me look at th");
        terminal.write("a draft with ");
        home.write("../streamed", "");
        terminal.shows("Allow this?");
        terminal.write("y and 1");
        terminal.shows("a draft with y and 1");
        terminal.keep_picture("terminal-prompt");
        assert!(!home.has("checked"));
        terminal.press("C-y C-u");
        terminal.shows("Fixing both.");
        home.write("../typed", "");
        terminal.shows("3 to review");
        terminal.shows("tokens in");
        terminal.keep_picture("terminal");

        terminal.press("C-r");
        terminal.shows("Review 1 of 3");
        terminal.keep_picture("terminal-review");
        terminal.press("y n q");
        wait("the revert", || home.read("calc.py").contains("a / b"));
        terminal.enter("Check it, and format it.");
        terminal.until("the second turn's end", |screen| {
            screen.split("Formatted.").nth(1).is_some_and(|after| after.contains("tokens in"))
        });
        assert_has(home.read("calc.py"), "\"Hello, \"");
        terminal.enter("/undo");
        terminal.shows("Restored calc.py");
        ["'Hello, '", "a + b"].iter().for_each(|part| assert_has(home.read("calc.py"), part));
        assert_has(&home.model.requests()[0], "def greet");
    });
}

#[test]
fn attach_shares_an_editors_chat_and_edits_its_buffers() {
    let home = Home::new([("calc.py", "one\n"), ("sub/f", "")]).with_settings(json!({ "mode": "apply" }));
    home.model.script([say("Hello from the editor."), edit("calc.py", "one", "two"), say("Edited from the terminal.")]);
    let helix = super::helix::start(&home, "calc.py");
    home.write("../.config/helix/config.toml", "");
    helix.enter(":config-reload");
    helix.enter(":lsp-workspace-command pairls.ask \"Hi.\"");
    helix.shows("Hello from the editor.");

    let terminal = Tmux::start(&home, (100, 32), "cd sub && pairls attach; sleep 600");
    terminal.shows("Hello from the editor.");
    terminal.enter("Change it.");
    terminal.shows("Edited from the terminal.");
    helix.shows("Edited from the terminal.");
    helix.shows("1  two");
    assert_eq!(home.read("calc.py"), "one\n");
    helix.enter(":quit-all!");
    terminal.shows("has exited");
}

#[test]
fn however_it_is_left_the_terminal_is_as_it_was() {
    let home = Home::new([]);
    let shell = Tmux::start(&home, (100, 32), "PS1='shell> ' bash --norc -i");
    let modes = || shell.run(&["display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"]);
    let terminate = || drop(home.run_program("sh", &["-c", "kill $(cat ../pid)"]));
    let ways: [&dyn Fn(); 4] = [&|| shell.enter("/quit"), &|| shell.press("C-c"), &terminate, &|| shell.press("C-z")];
    shell.enter("stty -g > ../before");
    for (number, leave) in ways.iter().enumerate() {
        shell.enter("sh -c 'echo $$ > ../pid; exec pairls'");
        shell.shows(READY);
        assert_eq!(modes(), "111\n");
        leave();
        shell.until("the shell", |screen| screen.trim_end().ends_with("shell>"));
        shell.enter(&format!("stty -g | cmp - ../before && echo same-$(({number}))"));
        shell.shows(&format!("same-{number}"));
        assert_eq!(modes(), "001\n");
    }
    shell.enter("fg");
    shell.shows(READY);
}

#[test]
fn the_terminals_own_scrollback_gets_each_line_once() {
    let home = Home::new([]).with_settings(json!({ "mode": "ask" }));
    let items = |range: std::ops::Range<u32>| range.map(|number| format!("item-{number}")).collect::<Vec<_>>();
    let list = |range| format!("- {}", items(range).join("\n- "));
    home.model.script([say(&list(0..90)), call("bash", json!({ "command": "touch made" })), say(&list(90..100))]);
    let shell = Tmux::start(&home, (100, 32), "PS1='shell> ' bash --norc -i");
    shell.enter("echo earlier-$((1 + 1)); pairls");
    shell.shows(READY);
    shell.enter("/scrollback");
    shell.shows("as you do in this terminal");
    assert_eq!(shell.run(&["display", "-p", "#{alternate_on}#{mouse_any_flag}"]), "00\n");
    shell.enter("List them.");
    shell.shows("tokens in");
    shell.enter("Go on.");
    shell.shows("Allow this?");
    shell.press("C-y");
    shell.until("the turn's end", |screen| screen.split("item-99").nth(1).is_some_and(|end| end.contains("tokens in")));
    let is_whole = || {
        let all = shell.run(&["capture-pane", "-p", "-S", "-"]);
        assert_eq!(all.split_whitespace().filter(|word| word.starts_with("item-")).collect::<Vec<_>>(), items(0..100));
        assert!(all.contains("earlier-2") && !all.contains("Allow this?"), "{all}");
    };
    is_whole();
    shell.enter("/quit");
    shell.until("the shell", |screen| screen.trim_end().ends_with("shell>"));
    is_whole();
}

struct NoEngine;

#[async_trait::async_trait]
impl Connection for NoEngine {
    async fn call(&self, method: &str, _: Value) -> Result<Value, Error> {
        Err(Error::invalid(method))
    }

    async fn next(&self) -> Option<Notification> {
        None
    }
}

/// No input makes pairls panic, so this test starts itself in tmux, where it runs the interface and panics for it.
#[test]
fn a_panic_restores_the_terminal_and_can_be_read() {
    if env::var_os("PAIRLS_TEST_PANIC").is_some() {
        let start = pairls_tui::Start {
            stop: Box::pin(std::future::pending()),
            suspend: || Ok(()),
            editor: pairls_os::process::editor,
            project: ".".into(),
            session: SessionId("chat".into()),
            memory: "memory.json".into(),
            after_first_frame: &|| panic!("a planted fault"),
        };
        tokio::runtime::Runtime::new().unwrap().block_on(pairls_tui::run(&NoEngine, start)).unwrap();
        return;
    }
    let home = Home::new([]);
    let shell = Tmux::start(&home, (100, 32), "PS1='shell> ' bash --norc -i");
    let itself =
        format!("PAIRLS_TEST_PANIC=1 '{}' --nocapture a_panic_restores", env::current_exe().unwrap().display());
    shell.enter(&format!("before=$(stty -g); {itself}; [ $(stty -g) = $before ] && echo same-$?"));
    shell.shows("same-0");
    shell.shows("a planted fault");
    assert_eq!(shell.run(&["display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"]), "001\n");
}

#[test]
fn a_paste_an_image_and_the_editor_all_go_into_one_draft() {
    let mut home = Home::new([]);
    home.variables.push(("EDITOR", "sed -i $aedited".into()));
    home.write("shot.png", b"\x89PNG\r\n\x1a\n made up");
    home.write("../pasted", (0..2000).map(|number| format!("line {number}\n")).collect::<String>());
    home.write("../dropped", home.project.join("shot.png").to_str().unwrap());
    let terminal = start(&home);
    for file in ["../pasted", "../dropped"] {
        terminal.run(&["load-buffer", file, ";", "paste-buffer", "-p"]);
    }
    terminal.shows("image 1");
    terminal.press("C-g");
    terminal.shows("edited");
    assert!(home.model.requests().is_empty());
    terminal.press("Enter");
    terminal.shows("Done.");
    ["line 0\\nline 1\\n", "line 1999\\nedited", "data:image/png;base64,"]
        .iter()
        .for_each(|part| assert_has(home.model.last_request(), part));
}

#[test]
fn typing_steers_a_turn_escape_stops_it_and_it_can_go_on() {
    let (home, gate) = (Home::new([]), Gate::default());
    home.model.script([say("Never shown.").held_by(&gate), say("Going on.")]);
    let terminal = start(&home);
    terminal.enter("Start.");
    home.model.wait_for_requests(1);
    terminal.enter("Use plums.");
    terminal.shows("┃ Use plums.");
    terminal.press("Escape");
    terminal.shows("Stopped.");
    terminal.press("BTab");
    terminal.shows("The mode is now plan");
    terminal.enter("/continue");
    terminal.shows("Going on.");
    gate.open();
    ["Use plums.", "plan mode"].iter().for_each(|part| assert_has(home.model.last_request(), part));
}

#[test]
fn a_plan_is_approved_its_subagents_are_watched_and_it_goes_on_after_a_restart() {
    let (home, gate) = (Home::new([("f", "text\n")]).with_settings(allow_all()), Gate::default());
    home.model.script([todos(&["Survey", "Mend"]), bare("todo_approve"), bare("todo_next"), delegate("Look closer")]);
    home.model.script([read("f"), say("Never seen.").held_by(&gate)]);
    let terminal = Tmux::start(&home, (100, 32), "pairls --effort 2");
    terminal.shows(READY);
    terminal.enter("Go.");
    terminal.shows("2. Mend");
    terminal.press("C-y");
    assert_has(terminal.shows("┆   ┆ ● read f"), "general 1.1 Look closer · working");
    terminal.keep_picture("terminal-subagents");
    home.model.wait_for_requests(6);
    drop(terminal);
    wait("the lock to be free", || home.run(&["run", "--continue", "/effort 2"]).code == Some(0));
    gate.open();

    home.model.script([say("It is text."), say("Surveyed."), say("One is done.")]);
    let terminal = Tmux::start(&home, (100, 32), "pairls --continue");
    terminal.shows("The todo list has 2 of 2 tasks left.");
    terminal.enter("/continue");
    assert_has(terminal.shows("The todo list has 1 of 2 tasks left."), "Survey · done");
}

#[test]
fn a_newcomer_is_led_to_a_model() {
    let mut home = Home::new([]);
    std::fs::remove_file(home.settings_file()).unwrap();
    home.variables.retain(|(name, _)| *name != "GENERIC_OPENAI_BASE_URL");
    let terminal = Tmux::start(&home, (80, 24), "pairls");
    terminal.shows("Welcome to pairls");
    for whole in [
        "It needs an AI model to read and write code with you.",
        "Claude models. Needs an API key",
        "Sign in with your Plus or Pro subscription",
        "Needs Ollama to be running",
        "A 6.2 GB download; small tasks only",
        "OpenRouter, Copilot, Bedrock, LM Studio and more",
    ] {
        terminal.shows(whole);
    }
    terminal.hides("ANTHROPIC_API_KEY");
    terminal.keep_picture("terminal-newcomer");
    home.model.page("/v1/models", json!({ "data": [{ "id": "quince" }] }));
    terminal.enter("other server");
    terminal.shows("address:");
    terminal.enter(&format!("{}/v1", home.model.origin));
    terminal.shows("generic_openai/quince");
    terminal.press("Enter");
    terminal.shows("The model is now");
    terminal.enter("Hello.");
    terminal.shows("Done.");
}

#[test]
fn without_a_terminal_or_an_editor_it_says_what_to_do() {
    let home = Home::new([]);
    assert_has(home.run(&[]).exited(2).stderr, "pairls run");
    Tmux::start(&home, (120, 10), "pairls attach; sleep 600").shows("no editor is running");
}

#[test]
fn a_chat_of_the_first_release_is_shown() {
    Story::named("stored").play(|home| {
        let terminal = Tmux::start(home, (100, 60), "pairls --continue");
        home.shown_of_stored_chat().for_each(|text| _ = terminal.shows(text));
    });
}
