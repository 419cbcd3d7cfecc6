//! MCP servers: one with the usual faults, the protocol's reference servers, and its conformance suite.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use crate::support::{site::*, *};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp");

fn odd(name: &str, fault: &str) -> Value {
    json!({ "name": name, "command": python(), "args": [format!("{FOLDER}/odd_server.py"), fault] })
}

fn with_servers<const N: usize>(servers: [Value; N]) -> Home {
    Home::new([]).with_settings(json!({ "mcp": { "servers": servers[..] } }))
}

fn mcp(server: &str, tool: &str, arguments: Value) -> Reply {
    call("mcp_tool", json!({ "server": server, "tool": tool, "arguments": arguments }))
}

#[test]
fn a_mute_server_and_dead_ones_hold_nothing_up_and_each_cause_is_shown() {
    let exiting = json!({ "name": "exits", "command": "sh", "args": ["-c", "echo no licence >&2; exit 3"] });
    let home = with_servers([
        odd("mute", "mute"),
        exiting,
        json!({ "name": "gone", "command": "no-such-program" }),
        odd("well", ""),
    ]);
    let script =
        [call("tool_search", json!({ "query": "echo" })), mcp("exits", "x", json!({})), mcp("gone", "x", json!({}))];
    let warnings = home.turn_with(&["Go."], script).stderr;
    ["exits has failed: it ended: exit status 3\nno licence", "no-such-program"]
        .iter()
        .for_each(|part| assert_has(&warnings, part));
    let found = &home.model.results()[0];
    ["mcp__well__echo", "mute is still starting"].iter().for_each(|part| assert_has(found, part));
}

#[test]
fn a_bad_tool_spares_the_rest_whose_arguments_are_fitted_and_whose_data_is_passed_on() {
    let home = with_servers([odd("s", "sloppy")]);
    let script = [
        mcp("s", "bare", json!({ "any": 1 })),
        mcp("s", "rows", json!({ "Count": "3", "tags": "red" })),
        mcp("s", "rows", json!({ "dry_run": true })),
    ];
    assert_has(home.turn_with(&["--yes", "Go."], script).stderr, "its tool `broken` is left out");
    let expected =
        ["bare got {\"any\": 1}", "One row.\n{\"tags\":[\"red\"],\"count\":3}", "`dry_run`, so nothing was done"];
    assert_each_has(&home.model.results(), &expected);
}

#[test]
fn long_names_odd_schemas_and_every_page_reach_the_right_tool() {
    let home = with_servers([odd("paged", ""), odd("circular", "circular")]);
    let long = format!("{}2", "x".repeat(70));
    let list = |server: &str| call("mcp_tool", json!({ "server": server }));
    let results = home.turn([
        list("paged"),
        list("circular"),
        call("tool_search", json!({ "query": long })),
        mcp("paged", "either", json!({})),
    ]);
    assert_eq!([&results[0], &results[1]].map(|listing| listing.split(", ").count()), [9, 6]);
    assert_has(&results[3], "either got");
    let spec: Value = serde_json::from_str(results[2].lines().next().unwrap()).unwrap();
    let name = spec["name"].as_str().unwrap();
    assert!(name.len() <= 64);
    // In a new process, whose servers have yet to start.
    assert_has(&home.turn([call(name, json!({ "a": 1 }))])[0], &format!("{long} got {{\"a\": 1}}"));
    assert_lacks(&home.model.last_request()["tools"], "mcp");
}

#[test]
fn calls_pass_through_permissions_plan_mode_and_an_agents_list() {
    let rules = [("odd/*", "allow"), ("odd/pid", "deny"), ("odd/echo", "ask")]
        .map(|(pattern, action)| json!({ "permission": "mcp", "pattern": pattern, "action": action }));
    let agent = json!({ "narrow": { "tools": ["mcp_tool", "mcp__odd__env"] } });
    let home = Home::new([])
        .with_settings(json!({ "mcp": { "servers": [odd("odd", "")] }, "permissions": rules, "agent": agent }));
    let script = || ["pid", "echo", "env"].map(|tool| mcp("odd", tool, json!({ "word": "plum" })));
    home.model.script(script());
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    let asked = editor.answer(0, "allow");
    assert_eq!([&asked["action"], &asked["command"]], ["call the MCP tool odd/echo", r#"{"word":"plum"}"#]);
    editor.event("turn_finished", 0);
    assert_each_has(&home.model.results(), &["forbids it", "echo got", "False"]);
    home.turn_with(&["--yes", "--agent", "plan", "Go."], script());
    assert_each_has(&home.model.results(), &["denied", "read-only", "False"]);
    home.turn_with(&["--yes", "--agent", "narrow", "Go."], script());
    assert_each_has(&home.model.results(), &["no tool", "no tool", "False"]);
}

#[test]
fn a_server_that_dies_or_hangs_in_a_call_costs_that_call() {
    let mut server = odd("odd", "");
    server["timeout_secs"] = 5.into();
    let home = with_servers([server]);
    let results = home.turn(["die", "grow", "hang", "grown"].map(|tool| mcp("odd", tool, json!({}))));
    assert_each_has(&results, &["out of plums", "grow got", "did not answer within 5 s", "grown got"]);
}

#[test]
fn a_bad_entry_costs_only_itself_and_opencodes_denial_of_a_tool_holds() {
    let mut good = odd("odd", "");
    good["env"] = json!({ "PORT": 8080 });
    let servers = json!({ "mcpServers": { "odd": good, "bad": { "args": 7 } } }).to_string();
    let home = Home::new([(".mcp.json", &servers), ("opencode.json", r#"{ "tools": { "odd_pid": false } }"#)]);
    home.run(&["trust"]).exited(0);
    let finished = home.turn_with(&["--yes", "Go."], [bare("mcp__odd__echo"), bare("mcp__odd__pid")]);
    assert_has(finished.stderr, "the server `bad`");
    assert_each_has(&home.model.results(), &["echo got", "forbids it"]);
}

#[test]
fn no_process_outlives_its_settings_or_pairls() {
    let wrapped = |generation: &str| {
        let script = format!("sleep 600 & echo $! > {generation}; {} {FOLDER}/odd_server.py; true", python());
        json!({ "mcp": { "servers": [{ "name": "odd", "command": "sh", "args": ["-c", script] }] } })
    };
    let (mut home, mut processes) = (Home::new([]), Vec::new());
    let editor = Editor::start(&home);
    let (session, is_alive) = (editor.new_session(), |pid: &String| Path::new("/proc").join(pid.trim()).exists());
    for (turn, generation) in ["first", "second"].into_iter().enumerate() {
        home = home.with_settings(wrapped(generation));
        editor.say(&session, "/mcp call odd pid");
        processes.extend([
            editor.event("tool_executed", turn)["output"].as_str().unwrap().to_owned(),
            home.read(generation),
        ]);
        editor.event("turn_finished", turn);
    }
    wait("the first generation to end", || processes.iter().map(is_alive).eq([false, false, true, true]));
    editor.close_input();
    wait("the second generation to end", || !processes.iter().any(is_alive));
}

#[test]
fn a_projects_servers_need_trust_and_get_only_the_secrets_that_they_name() {
    let entry = json!({ "command": python(), "args": [format!("{FOLDER}/odd_server.py")], "env": { "GIVEN_TOKEN": "${MY_TOKEN}" } });
    let mut home = Home::new([(".mcp.json", &json!({ "mcpServers": { "odd": entry } }).to_string())]);
    home.variables.push(("MY_TOKEN", "plumplumplum".into()));
    let script = || ["GIVEN_TOKEN", "MY_TOKEN", "HOME"].map(|name| mcp("odd", "env", json!({ "name": name })));
    assert_each_has(&home.turn(script()), &["none is set up"; 3]);
    assert_has(home.run(&["run", "/mcp"]).stdout, "pairls trust");
    assert_lacks(home.run(&["trust"]).exited(0).stdout, "plum");
    assert_each_has(&home.turn(script()), &["True", "False", "True"]);
    assert_lacks(home.run(&["config", "show"]).stdout, "plum");
}

#[test]
fn a_server_is_discovered_added_and_removed() {
    let entry =
        json!({ "command": python(), "args": [format!("{FOLDER}/odd_server.py")], "env": { "KEY": "plumplumplum" } });
    let home =
        Home::new([("../.claude.json", &json!({ "mcpServers": { "odd": entry }, "numStartups": 3 }).to_string())]);
    let run = |line: &str| home.run(&["run", line]).exited(0).stdout;
    let found = run("/mcp discover");
    assert!(found.contains("/mcp add odd") && !found.contains("plum"), "{found}");
    run("/mcp add odd");
    assert_has(run("/mcp list odd"), "Says echo.");
    run("/mcp remove odd");
    assert_has(run("/mcp"), "No MCP server");
}

#[test]
fn a_call_waits_for_the_servers_stream_even_in_a_second_session() {
    let (has_answered, sessions) = (AtomicBool::new(false), AtomicUsize::new(0));
    let site = Site::start(move |visit| {
        if visit.method != "POST" {
            // A server that is slow to open its stream.
            tokio::task::block_in_place(|| std::thread::sleep(Duration::from_millis(300)));
            has_answered.store(true, SeqCst);
            return status(405, "");
        }
        let result = match visit.json()["method"].as_str().unwrap() {
            "initialize" => {
                sessions.fetch_add(1, SeqCst);
                has_answered.store(false, SeqCst);
                let about = json!({ "name": "slow", "version": "1" });
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about })
            }
            "tools/list" => json!({ "tools": [{ "name": "ask", "inputSchema": { "type": "object" } }] }),
            "tools/call" if !has_answered.load(SeqCst) => return status(500, "too early"),
            "tools/call" if visit.header("mcp-session-id") == "1" => return status(404, "it has expired"),
            "tools/call" => json!({ "content": [{ "type": "text", "text": "In time." }] }),
            _ => return status(202, ""),
        };
        let answer = json!({ "jsonrpc": "2.0", "id": visit.json()["id"], "result": result });
        status(200, ([("mcp-session-id", sessions.load(SeqCst).to_string())], data(answer)))
    });
    let home = with_servers([json!({ "name": "slow", "url": site.at("/mcp") })]);
    assert_has(home.run(&["run", "--yes", "/mcp call slow ask"]).exited(0).stdout, "In time.");
}

/// `tests/run` fetches these, or says that it cannot.
mod reference {
    use super::*;

    fn node() -> String {
        std::env::var("PAIRLS_NODE").expect("tests/run sets PAIRLS_NODE")
    }

    fn server(name: &str, argument: &str) -> Value {
        json!({ "name": name, "command": node(), "args": [format!("{FOLDER}/node_modules/.bin/mcp-server-{name}"), argument] })
    }

    #[test]
    fn tools_images_resources_and_prompts_work() {
        let home = with_servers([server("everything", "stdio")]);
        let resource = |uri: Option<&str>| call("mcp_resource", json!({ "server": "everything", "uri": uri }));
        let script = [
            mcp("everything", "get-sum", json!({ "a": 2, "b": 3 })),
            mcp("everything", "get-sum", json!({ "a": "two" })),
            mcp("everything", "get-tiny-image", json!({})),
            resource(None),
            resource(Some("demo://resource/dynamic/text/7")),
        ];
        home.turn_with(&["--yes", "/everything:args-prompt state=Bavaria Bad Tölz"], script);
        assert_each_has(&home.model.results(), &["is 5", "validation", "[an image]", "{resourceId}", "Resource 7"]);
        ["Bad Tölz, Bavaria", "data:image/png"].iter().for_each(|part| assert_has(home.model.last_request(), part));
        assert_has(home.run(&["run", "/everything:args-prompt"]).exited(2).stderr, "city [state]");
    }

    #[test]
    fn a_servers_form_is_put_to_the_user_a_field_at_a_time() {
        let home = with_servers([server("everything", "stdio")]);
        let editor = Editor::start(&home);
        let session = editor.new_session();
        wait("the tool", || {
            editor.say(&session, "/mcp list everything").to_string().contains("trigger-elicitation-request")
        });
        editor.say(&session, "/mcp call everything trigger-elicitation-request");
        assert_has(editor.reply(0, "Yes"), "The MCP server everything asks");
        editor.reply(1, "Ada");
        editor.reply(2, "perhaps");
        assert_has(editor.reply(3, "no"), "it must be yes or no");
        for skipped in 4.. {
            let is_done = || editor.received("pairls/event").iter().any(|event| event["type"] == "tool_executed");
            let asked =
                || editor.received("pairls/event").iter().filter(|event| event["type"] == "question_requested").count();
            wait("the next field", || is_done() || asked() > skipped);
            if is_done() {
                break;
            }
            editor.reply(skipped, "");
        }
        assert_has(&editor.event("tool_executed", 0)["output"], "Name: Ada");
    }

    #[test]
    fn what_a_server_writes_can_be_undone() {
        let home = with_servers([server("filesystem", ".")]);
        home.write("a", "old");
        home.turn([mcp("filesystem", "write_file", json!({ "path": home.project.join("a"), "content": "new" }))]);
        assert_eq!(home.read("a"), "new");
        assert_has(home.run(&["undo"]).exited(1).stderr, "may be your work");
        home.run(&["undo", "--all"]).exited(0);
        assert_eq!(home.read("a"), "old");
    }

    #[test]
    fn the_conformance_suites_client_scenarios_pass() {
        let home = Home::new([]);
        let suite = |arguments: &[&str]| {
            let mut command = home.command(&node());
            command.arg(format!("{FOLDER}/node_modules/.bin/conformance")).args(arguments);
            let output = command.env("PAIRLS_BIN", binary()).output().unwrap();
            (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
        };
        let listing = suite(&["list", "--client"]).1;
        let scenarios = listing.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(' ').next());
        // Two extensions need signed assertions, which pairls does not make. The third names an issuer other than
        // the one that was asked, which RFC 8414 tells clients to refuse.
        let left_out = ["-jwt", "cross-app", "oauth-metadata-backcompat"];
        let scenarios: Vec<_> = scenarios.filter(|name| !left_out.iter().any(|part| name.contains(part))).collect();
        assert_eq!(scenarios.len(), 23);
        let client = format!("{} {FOLDER}/client.py", python());
        let runs = scenarios.iter().map(|name| suite(&["client", "--command", &client, "--scenario", name]));
        let failures: Vec<_> = runs.filter(|(has_passed, _)| !has_passed).map(|(_, report)| report).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}
