//! The file tools on disk.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[track_caller]
fn check(before: &[u8], step: Reply, expected: &[u8]) {
    let home = Home::new([]);
    home.write("f", before);
    let results = home.turn([read("f"), step]);
    assert_eq!(
        fs::read(home.project.join("f")).unwrap().escape_ascii().to_string(),
        expected.escape_ascii().to_string(),
        "{results:?}"
    );
}

#[test]
fn a_file_keeps_its_line_ends_and_its_encoding() {
    check(b"a\r\nb\r\nc\r\n", edit("f", "a\nb", "a\nx\nb"), b"a\r\nx\r\nb\r\nc\r\n");
    check(b"\xEF\xBB\xBFone\r\n", edit("f", "one", "two"), b"\xEF\xBB\xBFtwo\r\n");
    check(b"\xEF\xBB\xBFone\r\n", write("f", "\u{FEFF}two\nthree\n"), b"\xEF\xBB\xBFtwo\r\nthree\r\n");
    check(b"x = 1\ncaf\xE9\n", edit("f", "1", "'é'"), b"x = '\xE9'\ncaf\xE9\n");
    check(b"x = 1\ncaf\xE9\n", edit("f", "1", "'日本'"), b"x = 1\ncaf\xE9\n");
}

#[cfg(unix)]
#[test]
fn links_stay_links_and_the_mode_stays() {
    let home = Home::new([("real.sh", "echo one\n")]);
    let path = |name| home.project.join(name);
    fs::set_permissions(path("real.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    pairls_os::files::symlink("real.sh", path("middle.sh")).unwrap();
    pairls_os::files::symlink("middle.sh", path("link.sh")).unwrap();
    home.turn([edit("link.sh", "one", "two")]);
    assert!(path("link.sh").is_symlink() && path("middle.sh").is_symlink());
    assert_eq!(
        (home.read("real.sh").as_str(), path("real.sh").metadata().unwrap().permissions().mode() & 0o777),
        ("echo two\n", 0o755)
    );
}

#[test]
fn six_edits_in_one_reply_all_land_in_order() {
    let home = Home::new([("f", "1\n2\n3\n4\n5\n6\n")]);
    let edits = (1..=6).map(|line| edit("f", &format!("{line}\n"), &format!("{line}!\n")));
    let results = home.turn([edits.reduce(Reply::and).unwrap().and(read("f"))]);
    assert_eq!(home.read("f"), "1!\n2!\n3!\n4!\n5!\n6!\n");
    assert_has(&results[6], "6|6!");
}

#[cfg(unix)]
#[test]
fn text_that_the_model_has_not_seen_is_never_overwritten() {
    let home = Home::new([("f", "one\ntwo\n")]);
    let user_saves = |text: &'static str| {
        let path = home.project.join("f");
        move || fs::write(path, text).unwrap()
    };
    let results = home.turn([
        read("f"),
        edit("f", "one", "ONE").after(user_saves("one\ntwo, mine\n")),
        edit("f", "two\n", "2\n"),
        write("f", "replaced\n"),
        bash("cat f"),
        write("f", "replaced\n").after(user_saves("ONE\ntwo, mine\n")),
    ]);
    assert_has(&results[2], "2|two, mine");
    assert_has(&results[3], "have not seen, so it is unchanged:\n1|ONE\n2|two, mine");
    assert_eq!([&results[4], &home.read("f")], ["ONE\ntwo, mine\n", "replaced\n"]);
}

#[test]
fn a_read_in_the_same_reply_has_not_been_seen() {
    let home = Home::new([("f", "mine\n")]);
    assert_has(&home.turn([read("f").and(write("f", "x"))])[1], "have not seen");
    assert_eq!(home.read("f"), "mine\n");
}

#[test]
fn part_of_a_file_is_not_the_whole_and_what_was_seen_outlasts_a_restart() {
    let home = Home::new([("f", "one\ntwo\nthree\n")]);
    let results =
        home.turn([call("read_file", json!({ "file_path": "f", "offset": "2", "limit": 1 })), write("f", "x")]);
    assert_eq!(results[0], "2|two\n[3 lines in all; continue with start_line=3]\n");
    assert_has(&results[1], "have not seen");
    home.turn_with(&["--yes", "--continue", "Again."], [write("f", "x")]);
    assert_eq!(home.read("f"), "x");
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_the_old_text_and_no_litter() {
    let (home, long) = (Home::new([("f", "old\n"), ("linked", "old\n")]), "x".repeat(3_000_000));
    fs::hard_link(home.project.join("linked"), home.root.join("other-name")).unwrap();
    let blow_up = |path| {
        call("edit", json!({ "path": path, "old_string": "o", "new_string": long[..3000], "replace_all": true }))
    };
    for name in ["f", "linked"] {
        home.write(name, "o\n".repeat(1000));
    }
    home.model.script([blow_up("f"), blow_up("linked")]);
    home.run_program("bash", &["-c", "ulimit -f 2000; exec pairls run --yes Go."]).exited(0);
    assert!(home.model.results().iter().all(|result| result.contains("too large")), "{:?}", home.model.results());
    assert_eq!([home.read("f"), home.read("linked")], ["o\n".repeat(1000), "o\n".repeat(1000)]);
    assert_eq!(home.names(), ["f", "linked"]);
}

#[cfg(unix)]
#[test]
fn files_that_are_no_ordinary_text_get_short_answers() {
    let home = Home::new([("binary", "\0\x01"), ("one-line", &"x".repeat(5_000_000)), ("folder/a", "")]);
    home.run_program("sh", &["-c", "mkfifo pipe && truncate -s 3G huge"]).exited(0);
    let names = ["binary", "one-line", "folder", "pipe", "huge"];
    let results = home.turn(names.map(read).into_iter().chain(["binary", "pipe", "huge"].map(|name| write(name, "x"))));
    for (result, expected) in
        results.iter().zip(["binary", "more bytes", "folder", "pipe", "limit is 32 MiB", "binary", "pipe", "limit"])
    {
        assert!(result.len() < 60_000 && result.contains(expected), "{expected}");
    }
}
