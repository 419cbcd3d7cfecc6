//! Review by hunk, through plain LSP, the protocol and slash commands.

use crate::support::*;

fn three_hunks() -> Reply {
    multiedit(&[("f", "line 2.\n", "a\nb\nc\nd\ne\nf\n"), ("f", "line 10.", "TEN"), ("f", "line 20.", "TWENTY")])
}

fn opened(settings: Value, script: impl IntoIterator<Item = Reply>) -> (Home, Editor) {
    let home = Home::new([("f", &numbered_lines()), ("closed", "old\n")]).with_settings(settings);
    home.model.script(script);
    let editor = Editor::start(&home);
    editor.open("f");
    (home, editor)
}

#[track_caller]
fn wait_for_marks(editor: &Editor, name: &str, lines: &[u64]) {
    let marked = || {
        editor.diagnostics(name).iter().map(|mark| mark["range"]["start"]["line"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    wait(&format!("marks on lines {lines:?} of {name}"), || marked() == lines);
}

fn hunks(editor: &Editor) -> Vec<Value> {
    editor.request("pairls/review/list", json!({})).as_array().unwrap().clone()
}

#[test]
fn proposed_hunks_wait_land_in_the_right_place_and_are_reported() {
    let (home, editor) = opened(json!({}), [three_hunks()]);
    editor.ask("Go.");
    wait_for_marks(&editor, "f", &[2, 10, 20]);
    assert_eq!(editor.text("f"), numbered_lines());

    editor.choose("f", 2, "Accept");
    wait_for_marks(&editor, "f", &[15, 25]);
    editor.choose("f", 15, "Reject");
    editor.type_before("f", "line 20.", "typed ");
    editor.choose("f", 25, "Accept");

    editor.wait_for_chat("Done.");
    assert_eq!(
        editor.text("f"),
        numbered_lines().replace("line 2.\n", "a\nb\nc\nd\ne\nf\n").replace("line 20.", "typed TWENTY")
    );
    assert_has(&home.model.results()[0], "f:3: accepted\nf:11: rejected\n-line 10.\n+TEN\nf:21: accepted");
    wait_for_marks(&editor, "f", &[]);
}

#[test]
fn an_open_file_a_closed_one_and_a_new_one_wait_for_the_same_review() {
    let patch =
        "*** Update File: f\n-line 1.\n+ONE\n*** Update File: closed\n-old\n+new\n*** Add File: sub/made\n+made";
    let (home, editor) = opened(json!({}), [call("apply_patch", json!({ "patch": patch }))]);
    let before = home.tree();
    editor.ask("Go.");
    for (name, line) in [("f", 1), ("closed", 0), ("sub/made", 0)] {
        wait_for_marks(&editor, name, &[line]);
    }
    editor.wait_for_chat("+made");
    assert_eq!((home.tree(), editor.text("f")), (before.clone(), numbered_lines()));

    editor.execute("pairls.allow", json!([]));
    editor.wait_for_chat("Done.");
    assert_eq!([home.read("closed"), home.read("sub/made")], ["new\n", "made\n"]);
    assert_has(editor.text("f"), "ONE");

    editor.execute("pairls.undo", json!([]));
    editor.wait_for_message("Restored closed, f. Deleted sub/made.");
    assert_eq!((home.tree(), editor.text("f"), home.has("sub")), (before, numbered_lines(), false));
}

#[test]
fn a_plain_editor_amends_a_hunk_and_gives_a_reason_through_the_chat_file() {
    let (home, editor) = opened(json!({}), [multiedit(&[("f", "line 2.", "  TWO"), ("f", "line 9.", "NINE")])]);
    editor.ask("Go.");
    editor.choose("f", 2, "Amend");
    editor.wait_for_chat("\n  TWO\n\n<!--");
    editor.type_before(&editor.chat(), "TWO", "my ");
    editor.choose(&editor.chat(), 0, "Send");
    editor.wait_for_chat("You amended");

    editor.choose("f", 9, "Reject this hunk and say why");
    wait("the draft", || editor.text(&editor.chat()).starts_with("/reject"));
    editor.type_before(&editor.chat(), "\n", "Nine is fine.");
    editor.choose(&editor.chat(), 0, "Send");

    editor.wait_for_chat("Done.");
    assert_eq!(editor.text("f"), numbered_lines().replace("line 2.", "  my TWO"));
    assert_has(&home.model.results()[0], "f:3: amended, to:\n  my TWO\nf:10: rejected, because: Nine is fine.");
}

#[test]
fn a_new_file_can_be_opened_to_be_reviewed() {
    let (home, editor) = opened(json!({}), [write("sub/new", "text\n")]);
    editor.ask("Go.");
    wait_for_marks(&editor, "sub/new", &[0]);
    editor.open("sub/new");
    editor.choose("sub/new", 0, "Accept");
    editor.wait_for_chat("Done.");
    editor.save("sub/new");
    assert_eq!(home.read("sub/new"), "text\n");
}

#[test]
fn marks_follow_an_undone_move_and_come_back_with_a_redo() {
    let home = Home::new([("a", "one\n")]);
    home.turn([edit("a", "one", "two")]);
    home.turn_with(&["--yes", "--continue", "Move it."], [call("move", json!({ "source": "a", "destination": "b" }))]);
    for (command, expected) in [("undo", "`a:1`"), ("undo", "nothing to review"), ("redo", "`a:1`")] {
        home.run(&[command]).exited(0);
        let listed = home.run(&["run", "/changes"]).stdout;
        assert!(listed.contains(expected) && !listed.contains("move"), "{listed}");
    }
}

#[test]
fn a_cancel_withdraws_what_is_proposed() {
    let (home, editor) = opened(json!({}), [three_hunks()]);
    let session = editor.new_session();
    editor.say(&session, "Go.");
    let first = editor.event("review_requested", 0)["hunks"][0]["id"].take();
    editor.request("pairls/review/resolve", json!({ "scope": { "hunks": [first] }, "action": "accept" }));
    editor.request("pairls/session/cancel", json!({ "session": session }));
    assert_has(&editor.event("tool_executed", 0)["output"], "f:3: accepted\\nf:11: interrupted");
    assert!(hunks(&editor).is_empty() && home.model.requests().len() == 1);
}

#[test]
fn applied_hunks_follow_typing_and_a_revert_reaches_the_model() {
    let (home, editor) = opened(allow_all(), [three_hunks()]);
    editor.ask("Go.");
    editor.wait_for_chat("tokens in");
    editor.type_before("f", "line 0.", "typed\n");
    wait_for_marks(&editor, "f", &[3, 16, 26]);
    editor.choose("f", 16, "Keep");
    wait_for_marks(&editor, "f", &[3, 26]);
    editor.choose("f", 4, "Revert all in this file");
    wait_for_marks(&editor, "f", &[]);
    assert_eq!(editor.text("f"), format!("typed\n{}", numbered_lines().replace("line 10.", "TEN")));

    editor.ask("And now?");
    home.model.wait_for_requests(3);
    assert_has(home.model.last_request(), "f:27: reverted");
}

#[test]
fn a_revert_that_would_lose_typing_is_refused() {
    let (_home, editor) = opened(allow_all(), [three_hunks()]);
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    editor.type_before("f", "NTY", "-mine-");
    let typed = editor.text("f");
    editor.choose("f", 2, "Revert all of this turn");
    editor.wait_for_message("you have typed in the hunk at f:26");
    assert_eq!(editor.text("f"), typed);
}

#[cfg(unix)]
#[test]
fn unreviewed_hunks_survive_a_restart_and_typing_in_between() {
    let home = Home::new([("f", &numbered_lines()), ("doomed", "bye\n"), ("moved", "m\n")]);
    let before = home.tree();
    let (remove, rename) =
        (call("rm", json!({ "path": "doomed" })), call("move", json!({ "source": "moved", "destination": "there" })));
    home.turn([
        edit("f", "line 5.", "FIVE"),
        bash("sed -i s/line.9/NINE/ f"),
        write("made", "new\n"),
        edit("made", "new", "newer"),
        remove,
        rename,
    ]);
    home.write("f", format!("mine\n{}", home.read("f")));

    let listed = home.run(&["run", "/changes"]).exited(0).stdout;
    for expected in
        ["`f:7`, applied\n\n```diff\n-line 5.\n+FIVE", "`f:11`", "`made:1`", "`delete doomed`", "`move moved to there`"]
    {
        assert_has(&listed, expected);
    }
    wait_for_marks(&Editor::start(&home), "f", &[6, 10]);

    home.run(&["run", "/revert all"]).exited(0);
    home.write("f", home.read("f").strip_prefix("mine\n").unwrap());
    assert_eq!(home.tree(), before);
    assert_has(home.run(&["run", "/changes"]).stdout, "nothing to review");
}

#[test]
fn reverting_a_later_rewrite_goes_back_to_what_was_kept() {
    let home = Home::new([]);
    home.turn([write("f", "one\ntwo\nthree\n")]);
    home.run(&["run", "--continue", "/keep turn"]).exited(0);
    home.turn_with(&["--yes", "--continue", "Again."], [write("f", "one\n2\nthree\n")]);
    assert_has(home.run(&["run", "/changes"]).stdout, "```diff\n-two\n+2\n```");
    home.run(&["run", "--continue", "/revert turn Too terse."]).exited(0);
    assert_eq!(home.read("f"), "one\ntwo\nthree\n");

    home.turn_with(&["--continue", "Well?"], []);
    assert_has(home.model.last_request(), "because: Too terse.");
}

#[cfg(unix)]
#[test]
fn reverting_everything_gives_back_the_very_bytes_and_undo_still_works() {
    let remove = || call("rm", json!({ "path": "f" }));
    let rename = || call("move", json!({ "source": "f", "destination": "g" }));
    let scripts = [
        vec![remove(), write("f", "new\n")],
        vec![edit("f", "one", "1"), remove()],
        vec![rename(), write("f", "new\n"), edit("g", "one", "1")],
        vec![edit("f", "one", "1"), edit("f", "1", "2")],
        vec![bash("sed -i /caf/d f; chmod +x f")],
        vec![read("f"), call("apply_patch", json!({ "patch": "*** Delete File: f\n*** Add File: f\n+new" }))],
    ];
    for script in scripts {
        let home = Home::new([]);
        home.write("f", b"one\ncaf\xE9\n");
        let state = || (home.tree(), home.project.join("f").metadata().unwrap().permissions());
        let (before, results) = (state(), home.turn(script));
        assert_lacks(results.concat(), "Error");
        home.run(&["run", "/revert all"]).exited(0);
        assert_eq!(state(), before, "{results:?}");
        home.run(&["undo"]).exited(0);
        assert_eq!(state(), before, "{results:?}");
    }
}

#[cfg(unix)]
#[test]
fn committed_hunks_count_as_kept() {
    let home = Home::new([("a", "one\n"), ("b", "one\n")]);
    home.git("init -q && git add . && git commit -qm first");
    home.turn([edit("a", "one", "two"), edit("b", "one", "two")]);
    home.git("commit -qm second a");
    let listed = home.run(&["run", "/changes"]).stdout;
    assert!(listed.contains("`b:1`") && !listed.contains("`a:1`"), "{listed}");
}

#[test]
fn no_interleaving_of_typing_edits_and_review_loses_a_typed_character() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (home, editor) = opened(if seed % 2 == 0 { allow_all() } else { json!({}) }, []);
        let (session, mut letters) = (editor.new_session(), 'α'..);
        for turn in 0..4 {
            let [first, second] = [random.usize(..15), random.usize(15..30)].map(|line| format!("line {line}."));
            home.model.script([multiedit(&[("f", &first, "changed\nand added"), ("f", &format!("{second}\n"), "")])]);

            editor.expect(random.bool().then(|| Manner::TypesFirst(0, letters.next().unwrap().into())));
            editor.say(&session, "Go.");
            let is_over = || {
                editor.received("pairls/event").iter().filter(|event| event["type"] == "turn_finished").count() > turn
            };
            for step in 0.. {
                if step >= 6 && is_over() {
                    break;
                }
                if step < 12 && random.bool() {
                    editor.type_at(
                        "f",
                        random.f64(),
                        &format!("{}{}", letters.next().unwrap(), ["", "\n"][random.usize(..2)]),
                    );
                } else if let Some(hunk) = random.choice(hunks(&editor)) {
                    let actions = if hunk["state"] == "proposed" { ["accept", "reject"] } else { ["revert", "keep"] };
                    // A refusal is a right answer too.
                    editor.error_of(
                        "pairls/review/resolve",
                        json!({ "scope": { "hunks": [hunk["id"]] }, "action": random.choice(actions) }),
                    );
                }
            }
            if random.bool() {
                editor.error_of("pairls/checkpoint/undo", json!({ "session": session }));
            }
        }
        home.model.script([read("f")]);
        editor.say(&session, "Read it.");
        editor.event("turn_finished", 4);

        let (text, untyped) = (editor.text("f"), editor.unused_typing());
        for letter in ('α'..letters.next().unwrap()).filter(|letter| !untyped.contains(*letter)) {
            assert_eq!(text.matches(letter).count(), 1, "seed {seed}: {letter} in {text}");
        }
        let as_read: String = text.lines().zip(1..).map(|(line, number)| format!("{number}|{line}\n")).collect();
        assert_eq!(home.model.results().pop().unwrap(), as_read, "seed {seed}");
    }
}

#[test]
fn lines_for_the_end_of_a_file_lie_past_its_last_line_and_are_marked_on_it() {
    let home = Home::new([("f", "one\ntwo\n")]);
    home.model.script([call("append_to_file", json!({ "path": "f", "content": "three\n" }))]);
    let editor = Editor::start(&home);
    editor.open("f");
    editor.say(&editor.new_session(), "Go.");
    assert_eq!(editor.event("review_requested", 0)["hunks"][0]["first_line"], 3);
    editor.choose("f", 1, "Accept this hunk");
    editor.event("turn_finished", 0);
    assert_eq!(editor.text("f"), "one\ntwo\nthree\n");
}

#[cfg(unix)]
#[test]
fn diff_shows_a_turns_or_a_chats_whole_change_even_once_it_is_kept() {
    let home = Home::new([("a", "one\n"), ("old", "gone\n")]);
    home.turn([edit("a", "one", "two"), bash("rm old")]);
    home.turn_with(&["--yes", "--continue", "Go on."], [edit("a", "two", "three"), write("new", "made\n")]);
    let say = |command| home.run(&["run", "--continue", command]).exited(0).stdout;
    say("/keep all");
    assert_has(say("/diff"), "- `a` +1 −1\n- `new` +1 −0 created\n\n`a`\n\n```diff\n@@ -1 +1 @@\n-two\n+three\n");
    ["- `old` +0 −1 deleted", "-one\n+three"].iter().for_each(|part| assert_has(say("/diff chat"), part));
}

#[cfg(unix)]
#[test]
fn a_redo_marks_only_the_hunks_that_were_still_unreviewed() {
    let home = Home::new([("f", "one\n\ntwo\n"), ("old", "old\n"), ("gone", "gone\n")]).with_settings(allow_all());
    let script = [
        multiedit(&[("f", "one", "1"), ("f", "two", "2")]),
        write("new", "new\n"),
        write("kept", "kept\n"),
        bash("rm old gone"),
    ];
    home.turn(script);
    let (editor, say) = (Editor::start(&home), |command: &str| home.run(&["run", "--continue", command]).exited(0));
    let titles = || {
        Vec::from_iter(
            editor
                .request("pairls/review/list", json!({}))
                .as_array()
                .unwrap()
                .iter()
                .map(|hunk| hunk["title"].clone()),
        )
    };
    let first = editor.request("pairls/review/list", json!({}))[0]["id"].take();
    [first.as_str().unwrap(), "kept", "gone"].iter().for_each(|which| drop(say(&format!("/keep {which}"))));
    say("/undo");
    assert!(titles().is_empty());
    say("/redo");
    assert_eq!(titles(), ["f:3", "new:1", "delete old"]);
}
