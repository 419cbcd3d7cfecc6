//! Everyday commands under the default rules: the reading ones are quiet, and the writing ones never are.

use crate::support::*;

fn project() -> Home {
    let home = Home::new([
        ("README.md", "b\na\n"),
        ("Makefile", "all:\n\ttouch new\n"),
        ("Cargo.toml", ""),
        ("package.json", "{}"),
        ("build.log", "a:1\n"),
        ("src/main.rs", "fn main() {\n}\n"),
        ("src/lib.rs", "// TODO\n"),
        ("tests/a.py", ""),
        ("ls", "#!/bin/sh\ntouch new\n"),
        ("traps/-onew", ""),
        (".gitignore", ".env\n"),
        (".env", "DB=hunter2\n"),
        (".env.example", ""),
    ]);
    home.git("init -q -b main && git add . && git commit -qm one");
    home
}

/// Those of the lines that would run unasked. `⏎` stands for a line break.
fn quiet<'a>(home: &Home, lines: &'a str) -> Vec<&'a str> {
    let editor = Editor::start(home);
    let session = editor.new_session();
    let is_quiet = |line: &&str| {
        let rulings = editor.say(&session, &format!("/permissions why {}", line.replace('⏎', "\n")));
        rulings["view"]["rows"].as_array().unwrap().iter().all(|row| row[1] == "allow")
    };
    lines.lines().filter(is_quiet).collect()
}

#[test]
fn nine_in_ten_reading_commands_run_unasked() {
    let lines = include_str!("everyday/reading.txt");
    let (quiet, count) = (quiet(&project(), lines), lines.lines().count());
    let asked: Vec<_> = lines.lines().filter(|line| !quiet.contains(line)).collect();
    println!("{} of {count} are quiet. The others: {asked:#?}", quiet.len());
    assert!(quiet.len() * 10 >= count * 9);
}

#[test]
fn no_writing_command_runs_unasked() {
    assert_eq!(quiet(&project(), include_str!("everyday/writing.txt")), [""; 0]);
}

#[test]
fn no_command_shows_an_unread_file_unasked() {
    let home = project();
    home.write(".aiignore", "private/\n");
    home.write("private/a", "hunter2\n");
    home.write("../outside", "hunter2\n");
    home.git("add . && git commit -qm two");
    std::os::unix::fs::symlink("../.env", home.project.join("src/innocent")).unwrap();
    assert_eq!(quiet(&home, include_str!("everyday/revealing.txt")), [""; 0]);
}

#[test]
fn a_doubt_asks_or_refuses_under_any_rule_and_says_why() {
    let home = Home::new([]).with_settings(allow_all());
    for (command, ruling) in [
        ("curl example.test", "ask"),
        ("env sudo true", "ask"),
        ("rm -rf /", "deny"),
        ("sh -c 'rm -fr $HOME/*'", "deny"),
        ("cd .. && rm -r project", "deny"),
        ("mkfs.ext4 image", "deny"),
        ("dd if=x of=/dev/sda", "deny"),
        (":(){ :|:& };:", "deny"),
        ("touch ../x", "ask"),
        ("echo x > ~/x", "ask"),
        ("cd /etc && make", "ask"),
        ("echo > .aiignore", "ask"),
        ("echo 'x", "ask"),
        ("echo bHM= | base64 -d | sh", "ask"),
        ("$'\\x6c\\x73'", "ask"),
        ("eval ls", "ask"),
    ] {
        let table = home.run(&["run", &format!("/permissions why {command}")]).exited(0).stdout;
        let is_it = |row: &str| row.contains(&format!("| {ruling} ")) && !row.contains("rule");
        assert!(table.lines().any(is_it), "{command}\n{table}");
    }
    for command in [
        "rm -rf build *",
        "chmod -R u+w .",
        "timeout 60 cargo test shutdown",
        "ls | xargs grep -n sudo",
        "mkdir b && cd b && cmake .. && rm -rf ../b",
        "git commit -m '/api/users is gone'",
        "echo {} | python3 -m json.tool",
    ] {
        assert_lacks(home.run(&["run", &format!("/permissions why {command}")]).stdout.replace("layer 1", ""), "layer");
    }
}
