//! A chat that fills the model's window goes on.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::support::*;

const SUMMARY: &str = "So far: pages were read.";

fn home_with(mut settings: Value) -> Home {
    settings["provider"] =
        json!({ "generic_openai": { "models": { "scripted": { "limit": { "context": 24_000 } } } } });
    let home = Home::new([]).with_settings(settings);
    for page in 0..20 {
        home.write(format!("p{page}"), format!("page {page} has nothing of note in this row\n").repeat(200));
    }
    home.model.improvise(|request| is_aside(request).then(|| say(SUMMARY)));
    home
}

fn pages(range: std::ops::Range<usize>) -> impl Iterator<Item = Reply> {
    range.map(|page| read(&format!("p{page}")))
}

fn too_long() -> Reply {
    Reply::refusal(400, "", json!({ "message": "Too much.", "code": "context_length_exceeded" }))
}

fn asides(home: &Home) -> Vec<Value> {
    home.model.requests().into_iter().filter(is_aside).collect()
}

#[test]
fn in_the_middle_of_a_task_all_that_the_model_needs_is_carried_over() {
    for strategy in ["summary", "handover"] {
        let home = home_with(json!({ "compaction": { "strategy": strategy } }));
        home.write("AGENTS.md", "Use tabs.");
        let script = [todos(&["Find it"]), bash("echo plum; exit 7")].into_iter().chain(pages(0..20));
        let finished = home.turn_with(&["--yes", "--json", "--agent", "debug", "Find the\n  zeppelin."], script);

        assert!(home.model.requests().iter().all(|request| request.to_string().len() < 4 * 24_000));
        assert_has(&asides(&home)[0], "bash failed: plum");
        assert_has(&asides(&home)[1], SUMMARY);
        for part in
            ["Use tabs.", "Find the\\n  zeppelin.", SUMMARY, "1. Find it", "the cause of a fault", "200|page 19"]
        {
            assert_has(home.model.last_request(), part);
        }
        assert!(finished.events().iter().any(|event| event["method"] == strategy));
        assert_has(home.run(&["session", "export"]).stdout, "200|page 0");
    }
}

#[test]
fn earlier_turns_output_goes_before_anything_is_summarised_and_must_be_read_again_to_be_overwritten() {
    let home = home_with(json!({}));
    home.turn(pages(0..4));
    home.turn_with(&["--yes", "--continue", "More."], pages(4..7).chain([write("p0", "x"), write("p5", "x")]));
    assert_eq!(asides(&home), [(); 0].map(|()| Value::Null));
    assert_has(&home.model.results()[0], "dropped to make room");
    assert!(
        home.read("p0").starts_with("page 0") && home.read("p5").starts_with('x'),
        "{:?}",
        &home.model.results()[6..]
    );
}

#[test]
fn a_subagent_compacts_too_with_the_small_model_or_else_its_own() {
    let home = home_with(json!({ "small_model": "generic_openai/tiny" }));
    home.model.improvise(|request| match request["model"] == "tiny" {
        true => Some(Reply::refusal(404, "", json!({ "message": "No such model." }))),
        false => is_aside(request).then(|| say(SUMMARY)),
    });
    let finished = home.turn_with(&["Go."], [delegate("Read them.")].into_iter().chain(pages(0..8)));
    ["[1] The older messages were summarised", "scripted writes the summary instead"]
        .iter()
        .for_each(|part| assert_has(&finished.stderr, part));
}

#[test]
fn when_a_summary_is_too_long_as_well_a_smaller_one_is_asked_for() {
    let home = home_with(json!({ "compression": { "enabled": false } }));
    home.model.improvise(|request| {
        is_aside(request).then(|| if request.to_string().len() > 8_000 { too_long() } else { say(SUMMARY) })
    });
    home.turn(pages(0..12).chain([too_long(), say("Found.")]));
    let requests = home.model.requests();
    assert!(requests[..13].iter().all(|request| !is_aside(request)) && asides(&home).len() > 1);
    assert_has(home.model.last_request(), SUMMARY);
}

#[test]
fn when_instructions_fill_the_window_it_gives_up_soon_and_names_them() {
    let home = home_with(json!({}));
    home.write("AGENTS.md", "A rule that goes on and on.\n".repeat(2_600));
    let mut script = pages(0..20);
    home.model.improvise(move |request| match request.to_string().len() {
        _ if is_aside(request) => Some(say(SUMMARY)),
        86_000.. => Some(too_long()),
        _ => script.next(),
    });
    assert_has(
        home.run(&["run", "Go."]).exited(1).stderr,
        "The largest parts, in tokens: The project's instructions, from AGENTS.md: 2",
    );
    assert!(asides(&home).len() <= 3 && home.model.requests().len() < 12, "{}", home.model.requests().len());
}

#[test]
fn a_message_that_can_never_fit_does_not_end_the_chat() {
    let home = home_with(json!({}));
    home.model.improvise(|request| {
        if request.to_string().len() > 96_000 { Some(too_long()) } else { is_aside(request).then(|| say(SUMMARY)) }
    });
    assert_has(home.run(&["run", &"word ".repeat(24_000)]).exited(1).stderr, "Your messages");
    home.turn_with(&["--continue", "Briefly, then."], [say("Yes.")]);
}

#[test]
fn a_failed_summary_loses_nothing_and_a_rewind_brings_back_what_one_replaced() {
    let home = home_with(json!({}));
    let command = |command: &str| home.run(&["run", "--continue", command]);
    home.turn_with(&["First."], pages(0..2));
    home.turn_with(&["--continue", "Second."], pages(2..3));
    assert_has(command("/context").stdout.lines().nth(2).unwrap(), "Output of read");

    home.model.improvise(|request| is_aside(request).then(|| say(" ")));
    assert_has(command("/compact").exited(1).stderr, "nothing in it was lost");
    home.model.improvise(|request| is_aside(request).then(|| say(SUMMARY)));
    assert_has(command("/compress the pages").exited(0).stderr, "were summarised");
    assert_has(home.model.last_request(), "dwell on: the pages");
    assert_has(home.run(&["run", "--continue"]).exited(2).stderr, "no unfinished turn");
    command("Third.").exited(0);
    assert_lacks(home.model.last_request(), "page 0");

    command("/rewind 2 chat").exited(0);
    command("/windowSize 64k").exited(0);
    command("Instead.").exited(0);
    assert_eq!(said_by("user", &home.model.last_request()), ["First.", "Instead."]);
    assert_has(&home.model.results()[0], "page 0");
    assert_has(command("/windowSize").stdout, "64000 tokens");
}

#[cfg(target_os = "linux")]
fn memory_kb(editor: &Editor, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", editor.process.as_ref().unwrap().0.id())).unwrap();
    status.split(field).nth(1).unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn memory_levels_off_over_500_turns_with_large_output() {
    let home =
        Home::new([("big", &"a long line of a large file, which fills the window in no time at all\n".repeat(700))]);
    let home = home.with_settings(json!({ "codeindex": { "enabled": false }, "provider": { "generic_openai": { "models": { "scripted": { "limit": { "context": 50_000 } } } } } }));
    let answers = Arc::new(AtomicUsize::new(0));
    let answered = Arc::clone(&answers);
    home.model.be_forgetful();
    home.model.improvise(move |request| match request["messages"].as_array()?.last()?["role"] == "tool" {
        _ if is_aside(request) => Some(say(SUMMARY)),
        true => Some(say(&answered.fetch_add(1, Ordering::SeqCst).to_string())),
        false => Some(read("big")),
    });
    let editor = Editor::start(&home);
    let session = editor.request("pairls/session/create", json!({}))["id"].take();
    let memory_after = |turns: std::ops::Range<usize>| {
        for turn in turns {
            editor.say(&session, &format!("Turn {turn}."));
            wait("the answer", || answers.load(Ordering::SeqCst) > turn);
        }
        memory_kb(&editor, "RssAnon")
    };
    let (early, late) = (memory_after(0..100), memory_after(100..500));
    // The later turns' output alone is 19,000 kB.
    assert!(late < early + 8_000, "from {early} kB to {late} kB");
}

#[test]
#[cfg(target_os = "linux")]
fn a_search_with_context_over_a_gigabyte_takes_little_memory_and_holds_nothing_up() {
    let line = "2026-01-01 12:00:00 ERROR the request failed, and here is some more about it than anyone would read\n";
    let home = Home::new([("0.log", &line.repeat(170_000)), ("typed", "end\n")])
        .with_settings(json!({ "codeindex": { "enabled": false }, "checkpoints": { "enabled": false } }));
    (1..64).for_each(|copy| {
        std::fs::hard_link(home.project.join("0.log"), home.project.join(format!("{copy}.log"))).unwrap()
    });
    home.model.script([call("grep", json!({ "pattern": "ERROR", "context": 5 }))]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.open("typed");
    editor.say(&session, "Search.");
    editor.event("tool_requested", 0);
    editor.type_before("typed", "end", "more ");
    editor.request("pairls/session/status", json!({ "session": session }));
    editor.event("turn_finished", 0);
    assert!(home.model.results()[0].contains("ERROR") && home.model.results()[0].len() < 60_000);
    assert!(memory_kb(&editor, "VmHWM") < 200_000);
}
