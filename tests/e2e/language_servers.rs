//! The project's own language servers, with python-lsp-server as the real one. `tests/run` fetches it.

use std::{os::unix::fs::PermissionsExt, path::Path};

use crate::support::*;

const SHOP: [(&str, &str); 2] = [
    ("money.py", "def cents(amount):\n    \"\"\"Never a float.\"\"\"\n    return int(amount * 100)\n"),
    ("cart.py", "from money import cents\n\nprint('é😀', cents(1))\nother = {'cents': 1}\n"),
];

/// Puts a script where the project would have its own server.
fn install(home: &Home, script: &str) {
    home.write(".venv/bin/basedpyright-langserver", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(home.project.join(".venv/bin/basedpyright-langserver"), PermissionsExt::from_mode(0o755))
        .unwrap();
}

fn trusted(home: Home) -> Home {
    let python = python();
    let home = home.with_settings(json!({ "language_servers": { "python": { "command": [python, "-m", "pylsp"] } } }));
    home.run(&["trust"]).exited(0);
    home
}

fn at_cents(tool: &str) -> Reply {
    let new_name = (tool == "rename_symbol").then_some("to_cents");
    call(tool, json!({ "path": "cart.py", "line": 1, "symbol": "cents", "new_name": new_name }))
}

#[test]
fn a_real_server_answers_renames_and_complains() {
    let home = trusted(Home::new(SHOP));
    let results = home.turn([
        at_cents("definition"),
        at_cents("references"),
        at_cents("hover"),
        call("diagnostics", json!({ "path": "cart.py" })),
        at_cents("rename_symbol"),
        edit("cart.py", "other = {", "other = missing + {"),
        call("diagnostics", json!({})),
        say("Done."),
    ]);
    assert_eq!(results[0], "money.py:1: def cents(amount):");
    assert_eq!(results[1].lines().count(), 3, "{}", results[1]);
    assert_has(&results[2], "Never a float.");
    assert_has(&results[3], "None is reported");
    assert_eq!(
        home.read("cart.py"),
        "from money import to_cents\n\nprint('é😀', to_cents(1))\nother = missing + {'cents': 1}\n"
    );
    assert_has(home.read("money.py"), "def to_cents(");
    assert_has(&results[5], "now also reports:\ncart.py:4: error: undefined name 'missing'");
    assert_eq!(results[6], "cart.py:4: error: undefined name 'missing'");
}

#[test]
fn it_sees_a_plain_editors_unsaved_text() {
    let home = trusted(Home::new(SHOP));
    let editor = Editor::start(&home);
    editor.open("cart.py");
    editor.type_before("cart.py", "other", "unsaved\n");
    home.model.script([call("diagnostics", json!({ "path": "cart.py" })), say("Done.")]);
    editor.ask("Check it.");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results(), ["cart.py:4: error: undefined name 'unsaved'"]);
}

#[test]
fn none_starts_without_trust_and_one_that_does_is_sandboxed() {
    let home = Home::outside_temporary_folders(SHOP);
    install(&home, "touch ran ../escaped; echo 'no licence' >&2; exit 7");
    assert_has(&home.turn([at_cents("definition"), write("new.py", ""), say("Done.")])[0], "`pairls trust`");
    assert!(!home.has("ran"));

    home.run(&["trust"]).exited(0);
    let results = home.turn([at_cents("definition"), edit("cart.py", "other", "changed"), say("Done.")]);
    assert_has(&results[0], "exit status 7");
    assert_has(&results[0], "no licence");
    assert_has(home.read("cart.py"), "changed");
    assert!(home.has("ran"));
    assert!(!home.has("../escaped"));
}

#[test]
fn a_server_that_hangs_holds_up_no_edit_and_ends_with_pairls() {
    let home = Home::new(SHOP);
    install(&home, "echo $$ > pid; exec sleep 600");
    home.run(&["trust"]).exited(0);
    home.turn([edit("cart.py", "other", "changed"), bash("until [ -s pid ]; do sleep 0.1; done"), say("Done.")]);
    assert_has(home.read("cart.py"), "changed");
    wait("its end", || !Path::new("/proc").join(home.read("pid").trim()).exists());
}
