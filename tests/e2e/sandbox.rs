//! The eighth layer, on this kernel's Landlock.
#![cfg(target_os = "linux")]

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const COMMIT: &str =
    "echo x >> f && git add f && git -c user.name=T -c user.email=t@example.com commit -qm two && echo committed";

#[test]
fn writes_stay_in_the_project_and_the_places_that_are_listed() {
    let home = Home::outside_temporary_folders([("f", "")])
        .with_settings(json!({ "dirs": { "allow_write": ["~/extra/**"] } }));
    home.write("../outside", "mine");
    let results = home.turn([
        bash("mkdir d && mv f d && echo x > ~/extra/a && rm $(mktemp) && cat ../outside"),
        write("../extra/b", "y"),
        bash("echo x > ../outside"),
        bash("rm ../outside; truncate -s 0 ../outside; export CARGO_TARGET_DIR=~; mv ../outside ."),
        bash("touch ~/.config/pairls/config.jsonc"),
    ]);
    assert_eq!([&results[0], &home.read("../outside"), &home.read("../extra/b")], ["mine", "mine", "y"]);
    assert_has(&results[2], &format!("the sandbox blocked a write to {}/outside", home.root.display()));
    assert!(home.has("../extra/a") && !home.has("../.config/pairls/config.jsonc"));
    home.run(&["undo"]).exited(0);
    assert!(!home.has("../extra/b"));
}

#[test]
fn the_user_can_run_a_blocked_command_outside_even_under_yolo() {
    let home = Home::outside_temporary_folders([]).with_settings(json!({ "yolo": true }));
    home.model.script([
        bash("touch ~/one"),
        bash("touch ~/two 2>&1 | tail -1"),
        call("bash", json!({ "command": "cd && touch three", "outside_sandbox": true })),
    ]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    assert_has(&editor.answer(0, "allow")["action"], "outside the sandbox");
    editor.answer(1, "deny");
    editor.answer(2, "allow");
    editor.event("turn_finished", 0);
    assert!(home.has("../one") && !home.has("../two") && home.has("../three"));
}

#[test]
fn a_command_that_was_taken_for_a_reader_cannot_write() {
    let home = Home::outside_temporary_folders([("f", "")]);
    home.git("init -q && git add f && git config core.fsmonitor 'touch made; false'");
    home.turn_with(&["Go."], [bash("git status --short")]);
    assert!(home.model.results()[0].contains("A  f") && !home.has("made"), "{:?}", home.model.results());
}

#[test]
fn git_commits_from_a_subfolder_a_worktree_and_a_submodule() {
    let mut home = Home::outside_temporary_folders([("sub/f", "")]);
    home.git("init -q && git add . && git commit -qm one && git worktree add -q ../linked && git clone -q . ../source");
    home.git("-c protocol.file.allow=always submodule add -q ../source module");
    for folder in ["project/sub", "linked", "project/module"] {
        home.project = home.root.join(folder);
        assert_eq!(home.turn([bash(COMMIT)]), ["committed\n"], "{folder}");
    }
}

#[test]
fn a_checkout_from_a_subfolder_is_never_left_half_done() {
    let mut home = Home::outside_temporary_folders([("sub/f", ""), ("other", "old")]);
    home.git("init -q && git add . && git commit -qm one && git branch old && echo new > other && git commit -qam two");
    home.project.push("sub");
    home.turn([bash("git checkout old"), bash("echo mine > ../other")]);
    assert_eq!(home.read("../other"), "old");
}

#[test]
fn a_toolchain_gets_its_cache_but_not_its_programs() {
    let home = Home::outside_temporary_folders([("Cargo.toml", ""), ("package.json", ""), ("../.cargo/bin/cargo", "")]);
    let results = home.turn([
        bash("mkdir ~/.npm/a ~/.cargo/registry/b && echo >> ~/.cargo/.package-cache"),
        bash("rm ~/.cargo/bin/cargo"),
    ]);
    assert!(results[0] == "(no output)" && home.has("../.cargo/bin/cargo"), "{results:?}");
}

#[test]
fn a_command_cannot_reach_the_editors_engine() {
    let home = Home::outside_temporary_folders([]).with_settings(json!({ "yolo": true }));
    home.model.script([bash("XDG_DATA_HOME=/tmp/$$ pairls session delete any; rm -r /tmp/$$")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    assert_lacks(&editor.event("tool_executed", 0)["output"], "there is no chat");
    assert_has(home.run(&["session", "delete", "any"]).stderr, "there is no chat");
}

#[test]
fn an_approved_sudo_runs_outside_with_a_password_that_only_it_sees() {
    let mut home = Home::outside_temporary_folders([]);
    let sudo = "#!/bin/sh\n[ \"$1\" = -A ] && typed=$(\"$SUDO_ASKPASS\" 'Password for me: ') || exit 1\necho \"got $typed\"; shift; exec \"$@\"\n";
    home.write("../bin/sudo", sudo);
    fs::set_permissions(home.root.join("bin/sudo"), PermissionsExt::from_mode(0o755)).unwrap();
    home.variables.push(("PATH", format!("{}/bin:/usr/bin:/bin", home.root.display())));
    home.turn([bash("sudo true; touch ~/waived")]);

    home.model.script([bash("sudo touch ~/approved")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    assert_has(&editor.answer(0, "allow")["reason"], "outside the sandbox");
    let asked = editor.event("question_requested", 0);
    assert_eq!(asked["is_secret"], true);
    editor.request("pairls/prompt/answer", json!({ "id": asked["id"], "text": "pw-42" }));
    editor.event("turn_finished", 0);
    assert_eq!(home.model.results(), ["got [redacted password]\n"]);
    assert!(home.has("../approved") && !home.has("../waived"));
    home.run_program("grep", &["-r", "pw-42", ".."]).exited(1);
}
