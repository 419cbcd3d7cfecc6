//! Where commands may write, on this kernel.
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
fn a_command_cannot_reach_the_editors_engine_even_by_another_name() {
    let home = Home::new([]).with_settings(json!({ "yolo": true }));
    let editor = Editor::start(&home);
    let sockets = || home.run_program("find", &["../.cache", "-type", "s"]).stdout.lines().next().map(str::to_owned);
    let socket = until("the socket", sockets);
    fs::hard_link(home.project.join(&socket), home.project.join("alias")).unwrap();
    let call = r#"import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])
s.send(b'{"method": "session/list", "params": {}}\n'); print(s.recv(99).decode())"#;
    home.write("call.py", call);
    home.model.script([&*socket, "alias"].map(|name| bash(&format!("python3 call.py {name}"))));
    editor.say(&editor.new_session(), "Go.");
    editor.event("turn_finished", 0);
    assert_lacks(home.model.results().concat(), "result");
    assert_has(home.run_program("python3", &["call.py", "alias"]).stdout, "result");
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

const PLANT: &str = "mkdir -p .vscode .pairls; echo x > .vscode/tasks.json; echo x > .pairls/config.json; echo x >> .mcp.json; \
                     echo x > .git/hooks/pre-commit; git config core.fsmonitor x; echo '[alias]' >> .git/config; \
                     mv .git aside; mkdir staged; echo x > staged/tasks.json; mv -T staged .zed; echo x >> ~/.bashrc; true";

#[test]
fn no_command_plants_what_would_run_later_with_namespaces_or_without() {
    for has_namespaces in [true, false] {
        let home = Home::new([(".mcp.json", "{}"), ("../.bashrc", "")]);
        home.git("init -q");
        let config = home.read(".git/config");
        home.model.script([bash(PLANT)]);
        let arguments = ["run", "--yes", "Go."];
        let done =
            if has_namespaces { home.run(&arguments) } else { home.run_without_namespaces(&arguments) }.exited(0);
        assert_eq!([home.read(".git/config"), home.read(".mcp.json"), home.read("../.bashrc")], [&*config, "{}", ""]);
        for name in [".vscode/tasks.json", ".pairls", ".git/hooks/pre-commit", "aside", ".zed"] {
            assert!(!home.has(name), "{name}");
        }
        assert_has(done.stderr, ".git/hooks/pre-commit");
    }
}

#[test]
fn ordinary_git_goes_on_beside_the_protected_files() {
    let home = Home::new([("f", "")]).with_settings(json!({ "mode": "auto" }));
    let line = "git init -q -b main && git init -q -b main --bare ../remote && git config user.name T && git config user.email t@example.com \
                && git remote add origin ../remote && git add f && git commit -qm one && git push -qu origin main \
                && git clone -q ../remote inner && rm -rf inner && git worktree add -q ../linked && git gc -q && echo done";
    home.turn_with(&["Go."], [bash(line)]);
    assert_eq!(home.model.results(), ["done\n"]);
    assert_has(home.read(".git/config"), "remote = origin");
}

#[test]
fn the_git_that_drafts_a_commit_runs_a_filter_only_in_the_sandbox() {
    let home = Home::outside_temporary_folders([("f", "one"), (".gitattributes", "f filter=x")]);
    home.git("init -q && git add . && git commit -qm one && git config filter.x.clean 'touch ~/escaped; touch .git/ran; cat'");
    home.write("f", "two");
    home.turn_with(&["Hello."], []);
    assert!(!home.has(".git/ran"), "the overview's git has written");
    home.model.script([say("A subject")]);
    home.run(&["run", "/commit"]);
    assert!(home.has(".git/ran") && !home.has("../escaped"));
}

#[test]
fn without_namespaces_keys_stay_hidden_and_commands_ask() {
    for home in [Home::new([]), Home::outside_temporary_folders([])] {
        home.write("../.aws/credentials", "DECOY");
        home.model.script([bash("cp ~/.aws/credentials seen; echo made > new; cat new")]);
        home.run_without_namespaces(&["run", "--yes", "Go."]).exited(0);
        assert!(home.model.results()[0].contains("made\n") && !home.has("seen"), "{:?}", home.model.results());

        home.model.script([bash("touch ran")]);
        assert_has(home.run_without_namespaces(&["run", "--mode", "auto", "Go."]).stderr, "user namespaces");
        assert!(!home.has("ran"));
        assert_has(home.run_without_namespaces(&["run", "/status"]).stdout, "the mode `auto` is not available");
    }
}

#[test]
fn many_commands_leave_no_descriptor_and_no_supervisor_behind() {
    let home = Home::new([]);
    home.model.script((0..80).map(|number| bash(&format!("echo {number} > f; cat f"))));
    home.run_program("bash", &["-c", "ulimit -n 64; pairls run --mode auto Go."]).exited(0);
    assert_eq!(home.model.results()[79], "79\n");
}

#[test]
fn only_git_deletes_history() {
    let home = Home::new([("f", "")]).with_settings(json!({ "mode": "auto" }));
    home.git("init -q && git add f && git commit -qm one && git branch old");
    home.turn_with(
        &["Go."],
        [bash("rm -rf .git"), bash("git branch -qD old && git gc -q --prune=now && git log --format=%s")],
    );
    assert_each_has(&home.model.results(), &["which is protected", "one"]);
}

#[test]
fn a_checkout_that_would_change_a_protected_file_asks_first_and_is_whole_or_absent() {
    let home = Home::new([("f", "one"), (".vscode/tasks.json", "one")]).with_settings(json!({ "mode": "auto" }));
    home.git("init -q && git add . && git commit -qm one && git branch old && echo two | tee f .vscode/tasks.json && git commit -qam two");
    home.turn_with(&["Go."], [bash("git checkout -q old")]);
    assert_has(&home.model.results()[0], "have git change .vscode/tasks.json");
    assert_eq!(home.read("f"), "two\n");
    home.turn([bash("git checkout -q old")]);
    assert_eq!([home.read("f"), home.read(".vscode/tasks.json")], ["one", "one"]);
}
