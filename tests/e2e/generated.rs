//! Files that are generated from the code. `UPDATE_GENERATED=1` rewrites them.

use std::{fs, path::Path};

use crate::support::*;

#[track_caller]
fn check(name: &str, fresh: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, fresh).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|stored| stored == fresh),
        "{name} is stale; test again with UPDATE_GENERATED=1"
    );
}

#[test]
fn the_settings_schema_and_page_are_fresh() {
    let schema = Home::new([]).run(&["config", "schema"]).exited(0).stdout;
    check("assets/config.schema.json", &schema);
    check_table("docs/settings-reference.md", &settings_reference(&serde_json::from_str(&schema).unwrap()));
}

#[test]
fn the_protocol_schema_is_fresh() {
    check("protocol/schema.json", &format!("{:#}\n", pairls_protocol::schema()));
}

/// Checks the table between a page's `generated` and `end` comments.
#[track_caller]
fn check_table(name: &str, table: &str) {
    let page = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap();
    let (start, end) = (page.find(" -->\n").unwrap() + 5, page.find("<!-- end -->").unwrap());
    check(name, &[&page[..start], table, &page[end..]].concat());
}

#[test]
fn the_protocols_page_is_fresh() {
    check_table("docs/protocol.md", &protocol_reference(&pairls_protocol::schema()));
}

#[test]
fn the_docs_list_every_tool_and_command() {
    let home = Home::new([]);
    check_table("docs/tools.md", &home.run(&["tools"]).stdout);
    check_table("docs/command-line.md", &home.run(&["run", "/help"]).stdout);
}

#[test]
fn the_server_answers_every_method_in_the_schema() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    for method in pairls_protocol::schema()["methods"].as_object().unwrap().keys() {
        assert_ne!(editor.error_of(&format!("pairls/{method}"), json!({}))["code"], -32601, "{method}");
    }
}
