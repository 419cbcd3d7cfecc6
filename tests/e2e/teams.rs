//! Teams: their tasks, mail, plans and blueprints, and what becomes of them when something dies.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rustix::process::Signal;

use crate::support::*;

fn create() -> Reply {
    call("team_create", json!({ "name": "crew" }))
}

fn spawn(name: &str, prompt: &str) -> Reply {
    call("team_spawn", json!({ "name": name, "prompt": prompt }))
}

fn task(title: &str, depends_on: &[u32], assignee: &str) -> Reply {
    call("team_task_create", json!({ "title": title, "depends_on": depends_on, "assignee": assignee }))
}

fn complete(result: &str) -> Reply {
    call("team_task_complete", json!({ "result": result }))
}

fn death() -> Reply {
    Reply::refusal(400, "", json!({ "message": "struck down" }))
}

#[test]
fn a_task_begins_with_the_work_that_it_depends_on_and_the_whole_is_one_checkpoint() {
    let home = Home::new([]);
    let tell = call("team_message", json!({ "to": "bob", "content": "Mind the plum." }));
    let note = call("team_memory_write", json!({ "key": "fruit", "content": "quince" }));
    let (is_idle, recall) = (Gate::default(), call("team_memory_read", json!({ "key": "fruit" })));
    let opens = is_idle.clone();
    home.model.cast([
        (
            "ann: Lay.",
            vec![
                bare("team_task_claim").held_by(&is_idle),
                write("base", "laid\n").and(note).and(complete("It is in base.")),
                bare("team_idle"),
            ],
        ),
        (
            "bob: Build.",
            vec![
                bare("team_task_claim"),
                bare("team_idle").after(move || opens.open()),
                bare("team_task_claim").and(recall),
                edit("base", "laid", "built").and(complete("Built.")),
            ],
        ),
    ]);
    let setup = create().and(task("Lay it", &[], "ann")).and(task("Build on it", &[1], "bob"));
    let results = home.turn([
        setup.and(spawn("ann", "Lay.")).and(spawn("bob", "Build.")),
        bare("team_wait"),
        tell,
        bare("team_wait"),
        bare("team_cleanup"),
    ]);

    assert_has(&results[5], "2 of 2 tasks are complete");
    assert_each_has(
        &home.model.results_of("bob: Build.")[..4],
        &["No task is ready", "idle", "It builds on task 1, Lay it: It is in base.", "quince"],
    );
    assert!(
        home.model
            .requests()
            .iter()
            .any(|request| said_by("user", request).contains(&"Team message from lead:\n> Mind the plum.\n"))
    );
    assert_eq!(home.tree(), tree([("base", "built\n")]));
    assert_has(home.run(&["run", "/team"]).stdout, "no team");
    home.run(&["undo"]).exited(0);
    assert_eq!(home.tree(), tree([]));
}

#[test]
fn a_task_builds_on_an_ignored_file_that_an_earlier_task_wrote() {
    let home = Home::new([(".git/HEAD", ""), (".gitignore", "notes/\n"), ("notes/diary", "mine\n")]);
    let (claim, idle) = (|| bare("team_task_claim"), || bare("team_idle"));
    let laid = Gate::default();
    let opens = laid.clone();
    let building = read("notes/diary").and(edit("notes/plan", "laid", "built")).and(complete("Built."));
    home.model.cast([
        (
            "ann: Lay.",
            vec![claim(), write("notes/plan", "laid\n").and(complete("Laid.")), idle().after(move || opens.open())],
        ),
        ("bob: Build.", vec![claim().held_by(&laid), building, idle()]),
    ]);
    let setup = create().and(task("Lay it", &[], "ann")).and(task("Build on it", &[1], "bob"));
    home.turn([setup.and(spawn("bob", "Build.")).and(spawn("ann", "Lay.")), bare("team_wait"), bare("team_cleanup")]);

    assert_eq!(home.read("notes/plan"), "built\n");
    assert!(!home.model.results_of("bob: Build.")[1].contains("mine"));
}

#[test]
fn a_teammate_that_needs_a_plan_changes_nothing_until_it_is_approved() {
    let home = Home::new([]);
    let plan = |text: &str| call("team_submit_plan", json!({ "plan": text }));
    let judge = |approved: bool| call("team_approve_plan", json!({ "teammate": "ann", "approved": approved }));
    let tries = || write("a", "x").and(bash("touch b"));
    home.model.cast([("ann: Do.", vec![tries(), plan("Rash."), tries(), plan("Careful."), tries()])]);
    let careful = call("team_spawn", json!({ "name": "ann", "prompt": "Do.", "requires_plan": true }));
    home.turn([create().and(careful), judge(false), judge(true)].map(|reply| reply.and(bare("team_wait"))));
    let denied = home
        .model
        .results_of("ann: Do.")
        .iter()
        .filter(|result| result.contains("until the lead has approved"))
        .count();
    assert_eq!((denied, home.tree()), (4, tree([("a", "x"), ("b", "")])));
}

#[test]
fn events_tell_how_each_teammate_fares() {
    let home = Home::new([]);
    home.model.cast([("ann: Rest.", vec![bare("team_idle"), death()])]);
    let wake = call("team_message", json!({ "to": "ann", "content": "Up." }));
    let script = [create().and(spawn("ann", "Rest.")), wake].map(|reply| reply.and(bare("team_wait")));
    let events = home.turn_with(&["--json", "--yes", "Go."], script).events();
    let told = events.iter().filter_map(|event| event["type"].as_str()?.strip_prefix("teammate_"));
    assert_eq!(told.collect::<Vec<_>>(), ["spawned", "idle", "resumed", "left"]);
    assert!(events.iter().any(|event| event["type"] == "subagent_finished" && event["outcome"] == "failed"));
}

#[test]
fn the_lead_never_waits_for_the_dead_the_stuck_or_the_dismissed() {
    let (home, is_at_work) = (Home::new([]), Gate::default());
    let opens = is_at_work.clone();
    home.model.cast([
        ("ann: Die.", vec![bare("team_task_claim"), write("half", "x"), death()]),
        ("bob: Hang.", vec![Reply { then_pings: true, breaks_off: true, ..say("Hm") }.after(move || opens.open())]),
    ]);
    let dismiss = call("team_shutdown_teammate", json!({ "teammate": "bob", "immediate": true }));
    let setup = create()
        .and(task("Fatal", &[], "ann"))
        .and(task("Nobody's", &[], "cy"))
        .and(spawn("ann", "Die."))
        .and(spawn("bob", "Hang."));
    let results =
        home.turn([setup, bare("team_wait"), dismiss.held_by(&is_at_work).and(bare("team_wait")), bare("team_status")]);
    assert_has(&results[5], "ann has left the team");
    assert_has(&results[5], "Task 1 is free again");
    assert_has(&results[5], "change to half is set aside");
    assert_has(&results[8], "Task 1, ready: Fatal\nTask 2, kept for cy");
    assert_eq!(home.tree(), tree([]));
}

#[test]
fn a_failed_task_goes_back_to_the_lead_and_endless_talk_is_stopped() {
    let home = Home::new([]);
    let talk = |to: &str| {
        (0..100)
            .map(|number| {
                call("team_message", json!({ "to": to, "content": format!("No {number}.") })).and(bare("team_idle"))
            })
            .collect()
    };
    home.model.cast([
        ("ann: Try.", vec![bare("team_task_claim"), write("a", "x").and(complete("FAILED: the tests do not pass."))]),
        ("bob: Talk.", talk("cy")),
        ("cy: Talk.", talk("bob")),
    ]);
    let results = home.turn([
        create()
            .and(task("First", &[], ""))
            .and(task("Second", &[1], ""))
            .and(spawn("ann", "Try."))
            .and(bare("team_wait")),
        bare("team_status"),
    ]);
    assert_has(&results[5], "Task 1, kept for lead: First\n  FAILED");
    assert_eq!(home.tree(), tree([]));
    home.turn_with(
        &["--yes", "--continue", "More."],
        [spawn("bob", "Talk.").and(spawn("cy", "Talk.")).and(bare("team_wait"))],
    );
    assert_has(home.model.last_request(), "their mail is stopped");
}

#[test]
fn a_new_message_pauses_the_team_and_another_chat_can_take_it_over() {
    let (home, gate) = (Home::new([]), Gate::default());
    home.model.cast([(
        "ann: Work.",
        vec![bare("team_task_claim"), say("Lost.").held_by(&gate), bare("team_task_claim"), complete("Done now.")],
    )]);
    home.model.script([create().and(task("Long", &[], "")).and(spawn("ann", "Work.")).and(bare("team_wait"))]);
    let running = home.start(&["run", "--yes", "Go."]);
    home.model.wait_for_requests(3);
    running.signal(Signal::INT);
    running.finish().exited(130);
    gate.open();

    home.turn_with(&["--continue", "Never mind."], []);
    assert_eq!(home.model.requests().len(), 4);
    assert_has(home.model.last_request(), "Your team is paused");
    assert_has(home.run(&["run", "--continue", "/team"]).stdout, "paused, with task 1");

    let editor = Editor::start(&home);
    let session = editor.new_session();
    assert_has(editor.say(&session, "/team open crew"), "now this chat's");
    home.model.script([bare("team_wait")]);
    editor.say(&session, "Go on.");
    editor.event("turn_finished", 0);
    assert_has(editor.say(&session, "/team tasks"), "completed by ann");
}

#[test]
fn blueprints_are_bundled_or_written_and_a_broken_one_is_named() {
    let home = Home::new([(".pairls/blueprints/teams/broken/task-seed.json", "{\n  \"tasks\": [{ \"title\": 7 }]\n}")]);
    for (name, teammate) in [("code-review", "security: "), ("feature", "tester: ")] {
        let results =
            home.turn([call("team_create", json!({ "name": name, "blueprint": name, "context": "The goal." }))
                .and(bare("team_wait"))]);
        assert_has(&results[0], teammate);
        let is_briefed = |request: &Value| {
            said_by("user", request)
                .iter()
                .any(|said| said.starts_with(teammate) && said.contains("The goal.\n\nThe team"))
        };
        assert!(home.model.requests().iter().any(is_briefed));
    }
    assert_has(home.run(&["run", "/team create x --blueprint broken"]).exited(1).stderr, "task-seed.json:2:");
    assert_has(
        home.run(&["run", "/team create x --blueprint absent"]).exited(2).stderr,
        "there are broken, code-review, feature",
    );
}

const TASKS: usize = 200;

/// Plays the lead and every teammate, from the last messages alone.
struct Players {
    random: fastrand::Rng,
    depends_on: Vec<Vec<usize>>,
    /// For each task, the calls that were answered with its completion.
    completions: HashMap<usize, std::collections::HashSet<String>>,
    deaths: usize,
    requests: usize,
}

fn number_before(text: &str, ending: &str) -> Option<usize> {
    text.split_once(ending)?.0.rsplit(' ').next()?.parse().ok()
}

impl Players {
    fn reply(&mut self, request: &Value) -> Reply {
        self.requests += 1;
        let messages = request["messages"].as_array().unwrap();
        let news: Vec<_> = messages.iter().rev().take_while(|message| message["role"] != "assistant").collect();
        let text: Vec<_> = news.iter().map(|message| message["content"].as_str().unwrap()).collect();
        for (message, id) in
            news.iter().zip(&text).filter_map(|(message, text)| Some((message, number_before(text, " is complete.")?)))
        {
            self.completions.entry(id).or_default().insert(message["tool_call_id"].to_string());
        }
        match said_by("user", request).iter().find_map(|said| said.split_once(": Toil.")) {
            _ if is_aside(request) => say("A summary."),
            Some((name, _)) => self.teammate(name, &text.join("\n")),
            None => self.lead(&text.join("\n")),
        }
    }

    fn teammate(&mut self, name: &str, news: &str) -> Reply {
        assert_lacks(news, "is missing");
        if self.random.u8(..20) == 0 {
            self.deaths += 1;
            return death();
        }
        if let Some(id) = number_before(news, &format!(", with {name}:")) {
            let checks: String =
                self.depends_on[id - 1].iter().map(|id| format!("test -f {id} || echo {id} is missing; ")).collect();
            return bash(&format!("{checks}echo {name} > {id}; echo task {id} is made"));
        }
        match number_before(news, " is made") {
            Some(id) => call("team_task_complete", json!({ "task_id": id })).and(bare("team_task_claim")),
            None if news.contains("No task is ready") => bare("team_idle"),
            None => bare("team_task_claim"),
        }
    }

    fn lead(&self, news: &str) -> Reply {
        if news.contains(&format!("{TASKS} of {TASKS} tasks")) {
            return say("All done.");
        }
        let is_gone =
            |name: &String| [" has left the team", ": gone"].iter().any(|sign| news.contains(&format!("{name}{sign}")));
        let gone = (0..8).map(|number| format!("mate{number}")).filter(is_gone);
        gone.fold(Reply::default(), |reply, name| reply.and(spawn(&name, &format!("Toil. {}", self.requests))))
            .and(bare("team_wait"))
    }
}

#[test]
fn eight_teammates_who_are_killed_at_random_complete_each_of_200_dependent_tasks_once() {
    let (home, mut random) = (Home::new([]), fastrand::Rng::with_seed(11));
    let depends_on: Vec<Vec<_>> = (1..=TASKS)
        .map(|id| (0..random.usize(..4)).filter(|_| id > 1).map(|_| random.usize(1..id)).collect())
        .collect();
    let tasks: Value =
        depends_on.iter().map(|earlier| json!({ "title": "Make a file", "depends_on": earlier })).collect();
    let agents: Value = (0..8).map(|number| json!({ "name": format!("mate{number}"), "prompt": "Toil." })).collect();
    let blueprint = home.root.join(".config/pairls/blueprints/teams/big");
    home.write(blueprint.join("task-seed.json"), json!({ "tasks": tasks }).to_string());
    home.write(blueprint.join("spawn-prompts.json"), json!({ "agents": agents }).to_string());
    let players = Players { random: random.fork(), depends_on, completions: HashMap::new(), deaths: 0, requests: 0 };
    let players = Arc::new(Mutex::new(players));
    let playing = Arc::clone(&players);
    home.model.be_forgetful();
    home.model.improvise(move |request| Some(playing.lock().reply(request)));

    let mut prompt = vec!["/team create big --blueprint big Do it all."];
    for crashes_left in (0..=5).rev() {
        let mut running = home.start(&[&["run", "--yes"], &prompt[..]].concat());
        let mut progress = running.0.stderr.take().unwrap();
        let drained = std::thread::spawn(move || std::io::read_to_string(&mut progress).unwrap());
        if crashes_left > 0 {
            let last = players.lock().requests + random.usize(20..80);
            wait("the moment to crash", || players.lock().requests >= last);
            running.signal(Signal::KILL);
        }
        until_within(5 * DEADLINE, "the run to end", || running.0.try_wait().unwrap());
        let finished = running.finish();
        assert!(crashes_left > 0 || finished.code == Some(0), "{}", drained.join().unwrap());
        prompt = vec!["--continue"];
    }

    home.model.assert_no_faults();
    let (board, players) = (home.run(&["run", "--continue", "/team tasks"]).exited(0).stdout, players.lock());
    assert!(
        players.deaths >= 8
            && players.completions.len() > TASKS / 2
            && players.completions.values().all(|calls| calls.len() == 1)
    );
    assert_eq!(board.lines().count(), TASKS + 2);
    for (row, id) in board.lines().skip(2).zip(1..) {
        assert_has(row, &format!("completed by {}", home.read(format!("{id}")).trim()));
    }
}
