//! Real Neovim: with the plugin, and with none, set up exactly as the docs say.
//! `tests/run` fetches it, or skips these and says so.

use crate::support::*;

stories!(
    "neovim",
    "neovim/play.lua",
    ["nvim", "--clean", "--headless", "-n", "-l"],
    [
        amend,
        chats,
        closed_files,
        conflict,
        copies,
        delegation,
        diagnostics,
        draft,
        edits,
        encoding,
        ghost_text,
        hostile,
        languages,
        newcomer,
        next_edits,
        proposed,
        review,
        rewrite,
        selection,
        small,
        stored,
        typing,
        unsent,
        whole_change,
        window
    ]
);

/// Runs one function of `tests/neovim/plain.lua`.
#[track_caller]
fn play(home: &Home, story: &str) {
    let docs = include_str!("../../docs/editors.md");
    home.write("../init.lua", docs.split_once("```lua\n").unwrap().1.split_once("```").unwrap().0);
    let stories = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/neovim/plain.lua");
    home.run_program("nvim", &["--clean", "--headless", "-n", "-u", "../init.lua", "-l", stories, story]).exited(0);
    home.model.assert_no_faults();
}

#[test]
fn a_prompt_leads_to_an_edit_in_an_unsaved_buffer() {
    let source = "def add(a, b):\n    return a - b\n";
    let home = Home::new([("calc.py", source)]).with_settings(allow_all());
    home.model.script([
        read("calc.py"),
        edit("calc.py", "a - b\n", "a + b\n\n\nprint(add(2, 2))\n"),
        say("It adds now."),
    ]);
    play(&home, "edit_unsaved");
    assert_has(&home.model.results()[0], "face = '😀é'; return a - b");
    assert_eq!(home.read("calc.py"), source);
}

#[test]
fn an_edit_to_a_fresh_buffer_is_moved_past_typing() {
    let home = Home::new([("f", "one\ntwo\nthree\n")]).with_settings(allow_all());
    home.model.script([edit("f", "two", "2")]);
    play(&home, "typing_races_the_first_edit");
}

#[test]
fn buffers_follow_their_files() {
    let home = Home::new([("moved", "text\n"), ("doomed", "bye\n")]).with_settings(allow_all());
    let patch = "*** Delete File: doomed\n*** Update File: moved\n*** Move to: sub/there\n-text\n+edited";
    home.model.script([call("apply_patch", json!({ "patch": patch }))]);
    play(&home, "open_files_are_moved_and_deleted");
    assert_eq!(home.tree(), tree([("sub/there", "text\n")]));
}

#[test]
fn neovims_own_ghost_text_is_shown_and_taken() {
    Story::of("neovim", "ghost_text").play(|home| play(home, "ghost_text_is_taken"));
}
