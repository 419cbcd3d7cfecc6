//! Keys: stored, used, and kept out of everything else.

use std::io::Write;

use crate::support::*;

const KEY: &str = "made-up-key-0123456789";

#[test]
fn a_stored_key_is_sent_to_its_provider_and_found_nowhere_else() {
    let home = Home::new([]);
    let mut login = home.start(&["auth", "login", "generic_openai", "--no-keyring"]);
    write!(login.0.stdin.as_ref().unwrap(), "\u{FEFF}{KEY}\r\n").unwrap();
    login.0.stdin = None;
    login.finish().exited(0);
    assert_eq!(home.run(&["auth", "list"]).stdout, "generic_openai\n");

    let finished = home.turn_with(&["--json", &format!("Is {KEY} valid?")], [say(&format!("No, {KEY} is not."))]);
    assert_has(home.model.last_head(), &format!("bearer {KEY}"));
    assert_lacks(finished.stdout + &home.model.last_request().to_string(), KEY);
    home.run_program("grep", &["-r", KEY, ".."]).exited(1);

    home.run(&["auth", "logout", "generic_openai"]).exited(0);
    home.turn([]);
    assert_lacks(home.model.last_head(), KEY);
}

#[test]
fn a_key_in_the_settings_or_from_a_sourced_file_is_masked_even_where_output_is_cut() {
    let settings = json!({ "provider": { "generic_openai": { "options": { "apiKey": KEY } } } });
    let home = Home::new([("f", KEY), ("vars", "export DB_PASSWORD=made-up-0123456789\n")]).with_settings(settings);
    let flood = "head -c 11985 /dev/zero | tr '\\0' x; cat f; yes | head -c 50000; cat f; yes | head -c 11988";
    home.turn([bash(flood), bash("source vars; echo $DB_PASSWORD")]);
    ["made-up", "456789"].iter().for_each(|part| assert_lacks(home.model.results().concat(), part));
}

#[test]
fn a_projects_env_file_is_loaded_neither_for_pairls_nor_for_its_commands() {
    let home = Home::new([(".env", "GENERIC_OPENAI_API_KEY=planted-key\n")]);
    assert_eq!(home.turn([bash("echo \"[$GENERIC_OPENAI_API_KEY]\"")]), ["[]\n"]);
    assert_lacks(home.model.last_head(), "planted");
}

#[test]
fn a_plain_editor_is_never_asked_to_type_a_key_in_the_chat() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    editor.ask("/provider anthropic");
    assert_lacks(editor.wait_for_chat("pairls auth login anthropic"), "Send `/auth");
    editor.ask(&format!("/auth {KEY}"));
    assert_lacks(editor.wait_for_chat("the name of a provider"), KEY);
}
