//! Real Helix in tmux, as `pairls setup helix` leaves it. `tests/run` fetches both, or says that it cannot.

use crate::support::*;

pub(crate) fn start<'a>(home: &'a Home, file: &str) -> Tmux<'a> {
    // Helix would start any of its usual servers that this machine has, and they would add to its menus.
    home.write("../.config/helix/languages.toml", "[[language]]\nname = \"python\"\nlanguage-servers = []\n");
    home.run(&["setup", "helix", "python", "--yes"]).exited(0);
    let helix = Tmux::start(home, (150, 36), &format!("COLORTERM=truecolor hx {file}"));
    helix.shows("NOR");
    wait("the server to listen", || home.has("../.cache/pairls/sockets"));
    helix
}

fn ask(helix: &Tmux, prompt: &str) {
    helix.press("Space Space a");
    helix.shows("pairls.ask");
    helix.enter(prompt);
}

/// Picks a code action at the cursor, by its place in the menu.
#[track_caller]
fn choose(helix: &Tmux, title: &str, place: usize) {
    helix.press("Space a");
    helix.shows(title);
    (0..place).for_each(|_| helix.press("Down"));
    helix.press("Enter");
    helix.hides(title);
}

/// Helix moves a file aside while it saves, so for a moment there may be none.
fn saved(home: &Home, name: &str) -> String {
    std::fs::read_to_string(home.project.join(name)).unwrap_or_default()
}

#[track_caller]
fn wait_for_file(home: &Home, name: &str, part: &str) {
    wait(&format!("{part} in {name}"), || saved(home, name).contains(part));
}

#[test]
fn edits_are_applied_around_typing_and_reviewed_in_place() {
    Story::named("review").play(|home| {
        let helix = start(home, "calc.py");
        ask(&helix, "Fix the operators.");
        helix.shows("Let me look at th");
        home.write("../streamed", "");
        helix.shows("Allow this?");
        helix.press("C-w h g g O");
        helix.enter("# y 1");
        helix.shows("# y 1");
        helix.press("Escape");
        helix.hides("INS");
        assert!(!home.has("checked"));
        helix.press("Space Space y");

        helix.shows("Fixing both.");
        helix.press("g g A");
        home.write("../typed", "");
        helix.write(" and more");
        helix.shows("return a * b");
        helix.shows("Both are fixed");
        helix.press("Escape");
        helix.until("normal mode", |screen| !screen.contains("INS"));
        helix.press("] d");
        helix.shows("-    return a - b");
        helix.keep_picture("helix");
        choose(&helix, "Keep this hunk", 0);
        helix.hides("return a - b");
        helix.press("] d");
        choose(&helix, "Revert this hunk", 1);
        wait_for_file(home, "calc.py", "a / b");

        ask(&helix, "Check it, and format it.");
        helix.shows("Formatted.");
        helix.shows("reload it");
        helix.enter(":reload-all");
        helix.shows("\"Hello, \"");
        helix.press("Space Space u");
        wait_for_file(home, "calc.py", "'Hello, '");
        assert!(home.read("calc.py").starts_with("# y 1 and more\n") && home.read("calc.py").contains("a + b"));
    });
}

#[test]
fn hunks_are_proposed_over_files_that_are_not_open() {
    Story::named("proposed").play(|home| {
        let helix = start(home, "src/m00.py");
        ask(&helix, "Use the new module.");
        helix.shows("Review these changes");
        assert!(home.tree().values().all(|text| text.starts_with("import old")));
        helix.press("C-w h g g");
        choose(&helix, "Reject this hunk", 1);
        helix.press("Space D");
        helix.shows("20/20");
        helix.write("%path m07");
        helix.shows(" 1/");
        helix.press("Enter");
        helix.shows("VALUE = 7");
        helix.hides("severity");
        choose(&helix, "Accept this hunk", 0);
        wait_for_file(home, "src/m07.py", "import new");
        helix.press("Space Space y");
        helix.shows("Nineteen files");
        wait("the files to change", || {
            (1..20).all(|number| saved(home, &format!("src/m{number:02}.py")).starts_with("import new"))
        });
        assert_has(home.read("src/m00.py"), "import old");
    });
}

#[test]
fn the_chat_file_completes_mentions_and_is_back_after_a_restart() {
    let home = Home::new([("calc.py", "def add_up(a, b):\n    return a + b\n")]);
    home.model.script([say("First answer."), say("Second answer.")]);
    let helix = start(&home, "calc.py");
    ask(&helix, "Hello.");
    helix.shows("First answer.");
    let sockets = || home.run_program("find", &["../.cache/pairls/sockets", "-type", "s"]).stdout;
    let first = sockets();
    helix.enter(":lsp-restart pairls");
    wait("another server", || sockets().lines().any(|socket| !first.contains(socket)));
    helix.press("g g i");
    helix.write("Explain @add");
    helix.shows("@add_up");
    helix.press("Tab Enter Escape");
    helix.until("normal mode", |screen| !screen.contains("INS"));
    choose(&helix, "Send this message", 0);
    helix.shows("Second answer.");
    ["First answer.", "return a + b"].iter().for_each(|part| assert_has(home.model.last_request(), part));
}

#[test]
fn setup_keeps_the_users_servers_and_comments_and_can_be_run_twice() {
    let theirs = "# mine\r\n[[language]]\r\nname = \"rust\" # the main one\r\nlanguage-servers = [{ name = \"rust-analyzer\", except-features = [\"format\"] }]\r\n";
    let home = Home::new([
        ("../dotfiles/languages.toml", theirs),
        ("../.config/helix/config.toml", "[editor]\nauto-save = true\n"),
    ]);
    std::os::unix::fs::symlink("../../dotfiles/languages.toml", home.root.join(".config/helix/languages.toml"))
        .unwrap();
    assert_has(home.run(&["setup", "helix", "rust"]).exited(1).stdout, "+[language-server.pairls]");
    assert_eq!(home.read("../dotfiles/languages.toml"), theirs);

    home.run(&["setup", "helix", "--yes"]).exited(0);
    let merged = home.read("../dotfiles/languages.toml");
    assert_has(&merged, &theirs.replace("}]", "}, \"pairls\"]"));
    assert_has(&merged, "name = \"c\"\r\nlanguage-servers = [\"clangd\", \"pairls\"]");
    assert_has(home.read("../.config/helix/config.toml"), "auto-save = true\n");
    let health = home.run_program("hx", &["--health", "markdown"]);
    assert!(health.stdout.contains("pairls") && health.stderr.is_empty(), "{health:?}");
    assert_eq!(home.run(&["setup", "helix"]).exited(0).stdout, "It is set up already.\n");

    home.write("../.config/helix/config.toml", "keys.normal.space.space = \"file_picker\"\n");
    let told = home.run(&["setup", "helix", "rust"]).stdout;
    ["turns on auto-save", "bound keys.normal.space.space already"].iter().for_each(|part| assert_has(&told, part));
}

#[test]
fn in_a_subfolder_of_a_repository_that_folder_is_the_project() {
    let mut home = Home::new([("api/calc.py", "x = 1\n")]);
    home.git("init -q");
    home.write("../.config/helix/languages.toml", "[[language]]\nname = \"python\"\nlanguage-servers = []\n");
    home.run(&["setup", "helix", "python", "--yes"]).exited(0);
    home.project.push("api");
    home.model.script([say("An answer.")]);
    let helix = Tmux::start(&home, (150, 36), "hx calc.py");
    wait("the server to listen", || home.has("../../.cache/pairls/sockets"));
    ask(&helix, "Hello.");
    helix.shows("An answer.");
    assert_has(home.run(&["session", "export"]).exited(0).stdout, "An answer.");
    assert_has(home.model.last_request(), "x = 1");
}

#[test]
fn a_quick_edit_a_next_edit_and_a_suggestion_need_no_chat() {
    let filler = Filler::start([("size = le", "n(rows)")]);
    let home = Home::new([("a.py", "def f(n):\n    return n\n")]).with_settings(filler.settings());
    home.model.script([say("    return n + 1")]);
    let helix = start(&home, "a.py");
    helix.press("j Space Space e");
    helix.shows("pairls.edit");
    helix.enter("!add one");
    helix.shows("a.py:2 is proposed");
    choose(&helix, "Accept this hunk", 0);
    wait_for_file(&home, "a.py", "return n + 1");

    helix.press("g g 7 l i u m Escape");
    helix.shows("def f(num):");
    helix.hides("INS");
    choose(&helix, "Next edit: change `n` to `num` in line 2", 0);
    helix.shows("return num + 1");

    helix.press("g e o C-u");
    helix.write("size = le");
    helix.shows("len(rows)");
    helix.press("C-n Enter");
    helix.shows("size = len(rows)");
    assert_lacks(helix.screen(), "## You");
}
