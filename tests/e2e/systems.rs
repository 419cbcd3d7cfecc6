//! What differs between Linux, macOS and Windows: the spelling of paths, line ends, files that are held open, and processes.
//!
//! The commands here use only what is built into bash.

use std::fs;

use pairls_os::paths::{IGNORES_CASE, slashed};

use crate::support::*;

fn rule(action: &str, permission: &str, pattern: &str) -> Value {
    json!({ "permissions": [{ "permission": permission, "pattern": pattern, "action": action }] })
}

fn move_to(source: &str, destination: &str) -> Reply {
    call("move", json!({ "source": source, "destination": destination }))
}

#[test]
fn a_file_with_crlf_is_edited_and_put_back_byte_for_byte() {
    let home = Home::new([("src/deep/a.py", "one\r\ntwo\r\n")]);
    let results = home.turn([read("src/deep/a.py"), edit("src/deep/a.py", "one\ntwo", "one\n1.5\ntwo")]);
    assert_eq!(home.read("src/deep/a.py"), "one\r\n1.5\r\ntwo\r\n");
    assert_has(&results[1], "src/deep/a.py");

    assert_has(home.run(&["undo"]).exited(0).stdout, "src/deep/a.py");
    assert_eq!(home.tree(), tree([("src/deep/a.py", "one\r\ntwo\r\n")]));
}

/// Wine 8 ignores such a rename, so `tests/wine` skips this.
#[test]
fn a_rename_that_changes_only_case_is_made_and_undone() {
    let home = Home::new([("readme.md", "text\n")]);
    home.turn([move_to("readme.md", "README.md")]);
    assert_eq!(home.tree(), tree([("README.md", "text\n")]));
    home.run(&["undo"]).exited(0);
    assert_eq!(home.tree(), tree([("readme.md", "text\n")]));
}

#[test]
fn a_merge_keeps_a_file_whose_name_has_changed_its_case() {
    let home = Home::new([("button.js", "text\n")]);
    home.turn_with(&["--yes", "/workcopy Rename it."], [move_to("button.js", "b"), move_to("b", "Button.js")]);
    home.run(&["run", "--continue", "/merge"]).exited(0);
    assert_eq!(home.tree(), tree([("Button.js", "text\n")]));
    home.run(&["undo"]).exited(0);
    assert_eq!(home.tree(), tree([("button.js", "text\n")]));
}

#[test]
fn the_home_folder_is_guarded_after_a_command_has_reported_it() {
    let home = Home::new([("sub/a", ""), ("../private", "sesame\n")]).with_settings(rule("deny", "read", "~/private"));
    let results = home.turn([bash("cd sub"), bash(r#"read -r word < ~/private; echo "$word""#)]);
    assert_has(&results[1], "deny read");
}

#[test]
fn a_credentials_file_that_is_made_during_a_turn_is_not_read() {
    let (home, gate) = (Home::new([("a", "")]), Gate::default());
    home.model.script([read("a"), read("~/.codex/auth.json").held_by(&gate)]);
    let running = home.start(&["run", "--yes", "Go."]).without_input();
    wait("the first result", || !home.model.results().is_empty());
    home.write("../.codex/auth.json", "sesame");
    gate.open();
    running.finish().exited(0);
    assert_has(&home.model.results()[1], "may hold secrets");
}

#[test]
fn another_case_gets_past_no_rule_and_no_guard() {
    let home =
        Home::new([("Keys/a", "sesame\n"), (".git/config", "")]).with_settings(rule("deny", "read", "./Keys/**"));
    let results = home.turn([read("Keys/a"), read("KEYS/A"), write(".GIT/hooks/pre-commit", "x")]);
    let other_case = if IGNORES_CASE { "deny read" } else { "KEYS/A" };
    assert_each_has(&results, &["deny read", other_case, "git's own data"]);
    assert_lacks(results.concat(), "sesame");
}

#[test]
fn a_rule_holds_for_a_full_path_as_the_system_gives_it() {
    // On macOS this leads through a link, and on Windows it may have short names.
    let (home, outside) = (Home::new([]), tempfile::tempdir().unwrap());
    let (folder, file) = (slashed(outside.path()), outside.path().join("a"));
    fs::write(&file, "sesame").unwrap();
    let home = home.with_settings(rule("deny", "read", &format!("{folder}/**")));
    assert_has(&home.turn([read(file.to_str().unwrap())])[0], "deny read");
}

#[test]
fn a_file_that_another_program_has_open_is_edited() {
    let home = Home::new([("a", "one\n")]);
    let mut options = fs::File::options();
    // As most programs open a file there: others may read and write it, but not replace it.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 3);
    let _held = options.read(true).open(home.project.join("a")).unwrap();
    home.turn([edit("a", "one", "two")]);
    assert_eq!(home.tree(), tree([("a", "two\n")]));
}

#[test]
fn a_command_gets_its_text_unharmed_and_its_writes_are_undone() {
    let home = Home::new([("a", "old\n")]);
    let (long, odd) = ("x".repeat(10_000), r#"a\\b "c" * é \"#);
    let results = home.turn([bash(&format!("printf %s '{odd}' '{long}' > a; echo said; echo more >&2; exit 3"))]);
    assert_eq!(home.read("a"), format!("{odd}{long}"));
    assert_has(&results[0], "said\nmore\n[exit code 3]");
    // Only Linux's sandbox can tell a command's changes from the user's.
    home.run(&["undo", "--all"]).exited(0);
    assert_eq!(home.tree(), tree([("a", "old\n")]));
}

#[test]
fn the_next_command_has_the_folder_and_the_exports() {
    let mut home = Home::new([("sub/a", "apple\n")]);
    // Bash warns of this before it reads the command.
    home.variables.push(("LC_ALL", "xx_XX.UTF-8".into()));
    let show = r#"read -r word < a; echo "$word $FRUIT"; [[ $PATH == "$EARLIER" ]] && echo same"#;
    let results = home.turn([bash(r#"cd sub; export FRUIT='p ear' EARLIER="$PATH""#), bash(show)]);
    assert_has(&results[1], "apple p ear\nsame");
}

#[test]
fn a_command_ends_at_its_timeout_and_when_pairls_is_killed() {
    let home = Home::new([]);
    let spin = |name: &str| format!("while :; do echo >> {name}; done");
    let size = |name: &str| home.project.join(name).metadata().map_or(0, |found| found.len());
    // A file that is still being written comes back when it is removed.
    let has_stopped = |name: &str| {
        let _ = fs::remove_file(home.project.join(name));
        home.run(&["--version"]).exited(0);
        !home.has(name)
    };
    let results = home.turn([call("bash", json!({ "command": spin("slow"), "timeout": 1 }))]);
    assert_has(&results[0], "timed out");
    wait("the slow command to end", || has_stopped("slow"));

    home.model.script([bash(&spin("orphan"))]);
    let running = home.start(&["run", "--yes", "Go."]).without_input();
    wait("the command to start", || size("orphan") > 0);
    drop(running);
    wait("the orphan to end", || has_stopped("orphan"));
}

#[cfg(windows)]
mod windows {
    use std::os::windows::fs::OpenOptionsExt;

    use pairls_os::paths::as_meant;

    use super::*;

    #[test]
    fn every_spelling_of_a_path_is_the_same_file() {
        let home = Home::new([("Src/a", "apple\n"), (".env", "KEY=sesame-sesame\n")]);
        let full = slashed(&home.project).into_owned();
        let (drive, rest) = (full[..1].to_lowercase(), &full[2..]);
        let spellings = [
            r"src\A".to_owned(),
            format!("{drive}:{rest}/Src/a"),
            format!("/{drive}{rest}/Src/a"),
            format!(r"\\?\{}\Src\a", home.project.display()),
        ];
        for spelling in spellings {
            home.turn_with(&["Read it."], [read(&spelling)]);
            assert_has(&home.model.results()[0], "apple");
        }
        let results = home.turn([".env.", ".env ", ".ENV", ".env::$DATA"].map(read));
        assert_lacks(results.concat(), "KEY=");
    }

    #[test]
    fn a_path_may_name_no_other_computer_than_the_projects() {
        let meant = |text: &str| as_meant(text.as_ref(), &[r"\\nas\work\app".into()]).display().to_string();
        assert_eq!(["/code/a", "//NAS/work/a"].map(meant), ["/code/a", "//NAS/work/a"]);
        for text in [r"\\other\share\a", "//other/share", r"\\?\UNC\other\share", r"\??\UNC\other\share", r"\\.\pipe\a"]
        {
            assert_has(meant(text), "does not contact");
        }
    }

    #[test]
    fn a_rule_holds_for_every_name_of_a_program() {
        let home = Home::new([]).with_settings(rule("deny", "bash", "git push *"));
        let results = home.turn(["git.exe push", "GIT push", r"'C:\bin\git.exe' -C . push"].map(bash));
        assert_each_has(&results, &["deny bash"; 3]);
    }

    #[test]
    fn an_editor_may_spell_the_drive_as_vs_code_does() {
        let home = Home::new([("Src/a", "one\r\n")]).with_settings(allow_all());
        home.model.script([edit("src/a", "typed one", "two")]);
        let full = slashed(&home.project).into_owned();
        let root = format!("file:///{}%3A{}", full[..1].to_lowercase(), &full[2..]);
        let (editor, uri) = (Editor::launch(&home).initialized(&json!({ "rootUri": root })), format!("{root}/Src/a"));
        editor.open(&uri);
        editor.type_before(&uri, "one", "typed ");
        editor.ask("Go.");
        editor.wait_for_chat("Done.");
        assert_eq!((editor.text(&uri), home.read("Src/a")), ("two\r\n".to_owned(), "one\r\n".to_owned()));
    }

    #[test]
    fn a_file_that_another_program_has_locked_is_left_whole_and_the_model_is_told() {
        let home = Home::new([("a", "one\n")]);
        let held = fs::File::options().read(true).share_mode(1).open(home.project.join("a")).unwrap();
        assert_has(&home.turn([edit("a", "one", "two")])[0], "os error 32");
        drop(held);
        assert_eq!(home.tree(), tree([("a", "one\n")]));
    }

    #[test]
    fn with_no_sandbox_a_command_is_asked_about_even_in_auto() {
        let home = Home::new([]);
        home.model.script([bash("echo made > a")]);
        assert_has(home.run(&["run", "--mode", "auto", "Go."]).stderr, "no sandbox on Windows");
        assert!(!home.has("a"));
    }
}
