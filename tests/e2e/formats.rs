//! What a released pairls stored still opens. Each archive in `tests/formats` was written by that release's binary.

use crate::support::{site::*, *};

const FAULTY: &str = "def add(a, b):\n    return a - b\n";
const KEY: &str = "made-up-key-of-the-first-release";

fn library(visit: &Visit) -> Served {
    match visit.path.strip_prefix("/on/") {
        Some(topic) => html(format!("<title>On {topic}</title><p>Honey bees are known for their {topic}.</p>")),
        None => html(format!(
            "<div class=result><a class=result__a href='{}'>A page</a></div>",
            visit.address("/on/dances")
        )),
    }
}

fn death() -> Reply {
    Reply::refusal(400, "", json!({ "message": "struck down" }))
}

fn chat_named(home: &Home, title: &str) -> String {
    let sql = "SELECT id FROM sessions WHERE title LIKE ?1 || '%'";
    home.database().query_row(sql, [title], |row| row.get(0)).unwrap()
}

/// Run it with `PAIRLS_BIN` naming the release's binary, and `PAIRLS_FORMAT` giving the format's number.
#[test]
#[ignore = "it writes a fixture"]
fn record() {
    let format: u32 = std::env::var("PAIRLS_FORMAT").unwrap().parse().unwrap();
    let (site, (_lock, home)) = (Site::start(library), Home::at_fixed_path(&format!("pairls-format-{format}")));
    let home = home.with_settings(
        json!({ "permissions": [site.rule()], "websearch": { "addresses": { "duckduckgo": site.origin } } }),
    );
    home.write("calc.py", FAULTY);
    home.write("notes.txt", "old notes\n");
    home.write(".pairls/config.json", json!({ "permission_timeout_secs": 99, "dirs": {}, "mode": "ask" }).to_string());
    home.run(&["trust"]).exited(0);
    let mut login = home.start(&["auth", "login", "generic_openai", "--no-keyring"]);
    std::io::Write::write_all(login.0.stdin.as_mut().unwrap(), KEY.as_bytes()).unwrap();
    login.finish().exited(0);
    home.run(&["run", "/cron add nightly general every 5000h \"Say nightly.\""]).exited(0);

    let finding = json!({ "title": "Known", "text": "They have their dances [#1].", "quote": "their dances" });
    let answers = [
        json!({ "questions": ["honey bees dances"] }),
        json!({ "summary": "Busy [#1].", "findings": [finding] }),
        json!({ "score": 9 }),
    ];
    home.model.script(answers.map(|answer| say(&answer.to_string())));
    home.run(&["research", "create", "bees", "honey bees"]).exited(0);

    // The teammate's work stays in its copy, since it never completes its task.
    home.model.cast([("ann: Lay.", vec![bare("team_task_claim"), write("base", "laid\n"), bare("team_idle")])]);
    let task = call("team_task_create", json!({ "title": "Lay it", "assignee": "ann" }));
    let team = call("team_create", json!({ "name": "crew" })).and(task);
    home.model.script([
        team.and(call("team_spawn", json!({ "name": "ann", "prompt": "Lay." }))),
        bare("team_wait"),
        death(),
    ]);
    home.run(&["run", "--yes", "Lead a team."]);

    home.model.cast([
        ("Look for other faults", vec![read("calc.py"), say("There are none.")]),
        ("bob: Check.", vec![death()]),
    ]);
    let remember = call("memory_store", json!({ "content": "The sum was once a difference." }));
    let goal = call("initiative", json!({ "action": "create", "title": "Sound arithmetic" }));
    let script = [
        Reply { thought: Some("The sign looks wrong.".into()), ..read("calc.py").and(remember).and(goal) },
        edit("calc.py", "a - b", "a + b"),
        bash("echo new notes > notes.txt; echo made > made.txt"),
        delegate("Look for other faults"),
        call("team_create", json!({ "name": "pair" }))
            .and(call("team_spawn", json!({ "name": "bob", "prompt": "Check." }))),
        bare("team_wait").and(bare("team_cleanup")),
        say("It adds now."),
    ];
    home.turn_with(&["--yes", "Mend the sum"], script);
    let left_out = ["--exclude=locks", "--exclude=logs", "--owner=0", "--group=0"];
    home.run_program(
        "tar",
        &[&["-czf", &Home::archive_of(format), "-C", ".."], &left_out[..], &["project", ".local"]].concat(),
    )
    .exited(0);
}

#[test]
fn all_that_the_first_release_stored_opens_and_its_turn_is_undone() {
    let (_lock, home) = Home::at_fixed_path("pairls-format-1");
    home.unpack(1);
    let (mended, team) = (chat_named(&home, "Mend the sum"), chat_named(&home, "Lead a team"));
    let command = |chat: &str, line: &str| home.run(&["run", "--session", chat, line]).exited(0).stdout;

    assert_eq!(home.run(&["auth", "list"]).stdout, "generic_openai\n");
    assert_has(home.run(&["config", "show"]).stdout, r#""mode": "ask""#);
    assert_has(command(&mended, "/cron list"), "nightly");
    assert_has(command(&mended, "/research list"), "complete");
    assert_has(command(&mended, "/memory search sum"), "once a difference");
    assert_has(command(&mended, "/changes"), "calc.py");
    assert_has(command(&team, "/team tasks"), "Lay it");
    let closed = command(&team, "/team close");
    let patch =
        closed.split_once("set aside in ").unwrap_or_else(|| panic!("{closed}")).1.split(".patch").next().unwrap();
    assert_has(home.read(format!("{patch}.patch")), "+laid");

    home.turn_with(&["--session", &mended, "And now?"], [say("Still right.")]);
    let request = home.model.last_request();
    ["Mend the sum", "There are none.", "Sound arithmetic"].iter().for_each(|part| assert_has(&request, part));
    assert_lacks(command(&mended, "/export json"), "newer pairls");

    command(&mended, "/undo");
    assert_eq!([home.read("calc.py"), home.read("notes.txt")], [FAULTY, "old notes\n"]);
    assert!(!home.has("made.txt"));
    command(&mended, "/redo");
    assert_eq!([home.read("calc.py"), home.read("made.txt")], [FAULTY.replace('-', "+"), "made\n".to_owned()]);
}

#[test]
fn its_chat_is_exported_and_shown_in_a_plain_editor() {
    Story::named("stored").play(|home| {
        let chat = chat_named(home, "Mend the sum");
        let exported = home.run(&["session", "export", &chat]).exited(0).stdout;
        let editor = Editor::start(home);
        editor.ask(&format!("/resume {chat}"));
        for text in home.shown_of_stored_chat() {
            assert_has(&exported, text);
            editor.wait_for_chat(text);
        }
    });
}
