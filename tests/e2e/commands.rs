//! Slash commands.

use crate::support::*;

#[test]
fn help_lists_every_command_and_calls_no_model() {
    let home = Home::new([]);
    let help = home.run(&["run", "/help"]).exited(0).stdout;
    for command in home.run(&["commands", "--json"]).events()[0].as_array().unwrap() {
        assert_has(&help, &format!("| /{}", command["name"].as_str().unwrap()));
    }
    assert_has(home.run(&["run", "/modle"]).exited(2).stderr, "did you mean /model?");
    assert!(home.model.requests().is_empty());
    home.turn_with(&["/etc/hosts is wrong"], [say("A path is no command.")]);
}

#[test]
fn a_chosen_model_is_saved_among_the_users_comments() {
    let home = Home::new([]);
    home.write(home.settings_file(), "// Mine.\n{\n  \"model\": \"generic_openai/one\", // For now.\n}\n");
    home.model.page("/v1/models", json!({ "data": [{ "id": "one" }, { "id": "two" }] }));
    let picker = home.run(&["run", "--json", "/model"]).events().remove(0)["view"].take();
    assert_eq!(picker["choices"][0]["detail"], "in use");

    home.run(&["run", picker["choices"][1]["command"].as_str().unwrap()]).exited(0);
    assert_eq!(home.read(home.settings_file()), "// Mine.\n{\n  \"model\": \"generic_openai/two\", // For now.\n}\n");
    assert_has(home.run(&["run", "/model anthropic/x"]).exited(2).stderr, "ANTHROPIC_API_KEY");
}

#[test]
fn a_provider_is_set_up_through_a_form() {
    let mut home = Home::new([]);
    home.variables.remove(0);
    home.model.page("/v1/models", json!({ "data": [{ "id": "one" }] }));
    assert_has(home.run(&["run", "/provider"]).stdout, "needs its address");
    let form = home.run(&["run", "--json", "/provider generic_openai"]).events().remove(0)["view"].take();
    let submitted = format!("{} {}/v1", form["command"].as_str().unwrap(), home.model.origin);
    assert_has(home.run(&["run", &submitted]).stdout, "/model generic_openai/one");
    home.turn([]);
}

#[test]
fn an_editor_leaves_a_chat_and_picks_it_again() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    editor.ask("About plums.");
    editor.wait_for_chat("tokens in");
    editor.ask("/new");
    wait("an empty chat", || !editor.wait_for_chat("a new chat").contains("plums"));

    editor.ask("/resume");
    editor.choose(&editor.chat(), 0, "About plums.");
    editor.wait_for_chat("> About plums.");
    editor.ask("And pears?");
    home.model.wait_for_requests(2);
    assert_has(home.model.last_request(), "About plums.");
}
