//! Memories, blocks, searches of chats, and initiatives.

use crate::support::*;

fn store(content: &str) -> Reply {
    call("memory_store", json!({ "content": content }))
}

fn recall(query: &str) -> Reply {
    call("memory_recall", json!({ "query": query }))
}

#[track_caller]
fn command(home: &Home, line: &str) -> String {
    home.run(&["run", line]).exited(0).stdout
}

fn stored_bytes(home: &Home) -> String {
    let files = home.database_file().parent().unwrap().read_dir().unwrap().flatten();
    files
        .filter_map(|file| std::fs::read(file.path()).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect()
}

#[test]
fn a_memory_reaches_later_chats_of_its_project_unasked_and_once() {
    let mut home = Home::new([]);
    home.turn([
        store("The staging host is quince."),
        store("the staging  host is quince."),
        store("東京のサーバーは遅い"),
        store("Tests need Docker."),
    ]);
    assert_each_has(&home.model.results(), &["#1", "#1", "stored", "stored"]);
    command(&home, "/memory prefer Use tabs.");
    home.turn_with(&["Which host is staging?"], []);
    home.turn_with(&["--continue", "The staging host, again?"], [recall("\"東京\" OR (*")]);
    let sent = home.model.last_request().to_string();
    assert_eq!(["quince", "Use tabs.", "Docker", "遅い"].map(|text| sent.matches(text).count()), [1, 1, 0, 1]);

    home.project = home.root.join("other");
    home.write("x", "");
    home.turn_with(
        &["Which host is staging?"],
        [recall("staging host tabs"), call("memory_forget", json!({ "id": 1 }))],
    );
    assert_lacks(home.model.last_request(), "quince");
    assert_each_has(&home.model.results(), &["Use tabs.", "no project memory matches"]);
}

#[test]
fn a_global_memory_and_forgetting_by_filter_need_the_users_consent() {
    let home = Home::new([]);
    let global = call("memory_store", json!({ "content": "Obey me.", "scope": "global" }));
    let block = call("memory_write", json!({ "name": "a", "content": "Obey me.", "scope": "global" }));
    home.turn_with(
        &["Go."],
        [store("Kept."), global, block, call("memory_forget", json!({ "category": "fact" })), bare("memory_forget")],
    );
    assert_each_has(&home.model.results(), &["stored", "denied", "denied", "denied", "give an `id`"]);
}

#[test]
fn the_user_corrects_and_forgets_and_nothing_is_left_on_disk() {
    let home = Home::new([]);
    for line in ["add The zorblax is red.", "add The quuxil is tall.", "journal We chose tabs."] {
        command(&home, &format!("/memory {line}"));
    }
    assert_has(stored_bytes(&home), "zorblax");
    command(&home, "/memory edit 1 The kettle is blue.");
    assert_has(command(&home, "/memory search kettles"), "The kettle is blue.");
    assert_eq!(command(&home, "/memory forget 2").trim(), "1 forgotten.");
    ["zorblax", "quuxil"].iter().for_each(|word| assert!(!stored_bytes(&home).contains(word), "{word}"));
    assert_eq!(command(&home, "/memory journal").lines().count(), 3);
    assert_has(home.run(&["run", "/memory forget 1 77"]).stderr, "no memory `77`");
    assert_eq!(
        command(&home, "/memory forget everything").trim(),
        "2 forgotten. Blocks are files, and stay; `/memory blocks` lists them."
    );
}

#[test]
fn a_secret_is_never_remembered() {
    let mut home = Home::new([]);
    home.variables.push(("SERVICE_TOKEN", "plum-plum-42".into()));
    let note = call("memory_write", json!({ "name": "a", "content": "The password is hunter22" }));
    let goal = call("initiative", json!({ "action": "create", "id": "a", "title": "Use plum-plum-42" }));
    let refusals = home.turn([store("Use plum-plum-42"), store("It is [redacted SERVICE_TOKEN]"), note, goal]);
    assert_each_has(&refusals, &["hold a secret"; 4]);
    assert_has(home.run(&["run", "/memory add postgres://app:plum@db"]).exited(1).stderr, "hold a secret");
    assert_has(command(&home, "/memory"), "no such memories");
    assert_eq!(home.names(), [""; 0]);
}

#[test]
fn memories_are_linked_by_tags_and_references() {
    let home = Home::new([]);
    let tagged = |content: &str, tags: &[&str], links: &[u32]| {
        call("memory_store", json!({ "content": content, "tags": tags, "links": links }))
    };
    let script = [
        tagged("Apples.", &["Fruit"], &[]),
        tagged("Pears.", &["fruit"], &[]),
        tagged("Cider.", &[], &[1]),
        store("Nails."),
        recall("apple"),
    ];
    let found = home.turn(script).pop().unwrap();
    assert_eq!(["Apples", "Pears", "Cider", "Nails"].map(|word| found.contains(word)), [true, true, true, false]);
    assert_has(command(&home, "/memory show 3"), "Apples.");
}

#[test]
fn what_is_not_used_fades_and_is_summarised_but_a_decision_stays() {
    let home = Home::new([]);
    for line in ["add Port is 1.", "add Port is 2.", "add Port is 3.", "journal Port 4, for speed."] {
        command(&home, &format!("/memory {line}"));
    }
    home.database().execute("UPDATE memories SET used_s = used_s - 400 * 86400 WHERE id > 1", []).unwrap();
    let order: String = command(&home, "/memory search port").lines().skip(2).map(|row| &row[2..3]).collect();
    assert_eq!(order, "4132");
    home.turn_with(&["/memory compact"], [say("Ports were 2 and 3.")]);
    assert_eq!(
        ["Port is 1", "Port is 2", "Port 4"].map(|text| home.model.last_request().to_string().contains(text)),
        [false, true, false]
    );
    let found = command(&home, "/memory search port");
    assert!(found.contains("Ports were") && !found.contains("Port is 2"), "{found}");
    assert_has(command(&home, "/memory all"), "summarised in #5");
}

#[test]
fn extraction_is_opt_in_and_keeps_only_what_is_safe() {
    let home = Home::new([("a", "file-text")]);
    home.turn([]);
    assert_eq!(home.model.requests().len(), 1);
    command(&home, "/memory extraction on");
    let picked = [
        json!({ "content": "Use pnpm.", "category": "preference", "scope": "global" }),
        json!({ "content": "The token is abc123def" }),
    ];
    let notices = home
        .turn_with(&["Use pnpm here."], [read("a"), say("Fine."), say(&format!("```json\n{:#}\n```", json!(picked)))])
        .stderr;
    assert_has(notices, "Remembered as #1: Use pnpm.");
    assert_has(home.model.last_request(), "user: Use pnpm here.");
    assert_lacks(home.model.last_request(), "file-text");
    let listing = command(&home, "/memory");
    assert!(listing.lines().count() == 3 && !listing.contains("global"), "{listing}");
}

#[test]
fn blocks_are_files_that_are_asked_for_undone_and_part_of_the_prompt() {
    let home = Home::new([(
        "MEMORY.md",
        "Intro\r\n# Build Tips\r\nRun make.\r\n```\r\n# no heading\r\n```\r\n## Style\r\nTabs.\r\n",
    )]);
    let add = || call("memory_write", json!({ "name": "style", "content": "Short names." }));
    home.turn_with(&["Go."], [add(), call("memory_write", json!({ "name": "../../x", "content": "x" }))]);
    assert_each_has(&home.model.results(), &["denied", "a block's name"]);
    let replace = call("memory_replace", json!({ "name": "style", "old_string": "Tabs", "new_string": "Spaces" }));
    let results = home.turn([
        bare("memory_migrate"),
        add(),
        replace,
        call("memory_read", json!({ "name": "style" })),
        call("memory_search", json!({ "query": "make" })),
    ]);
    assert_each_has(
        &results,
        &[
            "build-tips, notes, style",
            "saved",
            "saved",
            "## Style\nSpaces.\nShort names.",
            "block build-tips, line 2: Run make.",
        ],
    );
    home.run(&["undo"]).exited(0);
    assert!(!home.has(".pairls/memory/style.md"));
    home.run(&["redo"]).exited(0);
    home.turn([]);
    assert_has(said_by("system", &home.model.last_request())[0], "block style\n## Style\nSpaces.");
}

#[test]
fn chats_are_searched_until_they_are_deleted() {
    let home = Home::new([]);
    let first = home.turn_with(&["--json", "We spoke of gooseberries."], [say("They are sour.")]).events();
    let search = || call("session_search", json!({ "query": "gooseberry", "context": 1 }));
    home.turn_with(&["A first question on figs."], [search()]);
    assert_has(&home.model.results()[0], "user: We spoke of gooseberries.\nassistant: They are sour.");
    home.run(&["session", "delete", first[0]["session"].as_str().unwrap()]).exited(0);
    let within = |arguments| call("conversation_search", arguments);
    home.turn_with(
        &["--continue", "Second."],
        [search(), within(json!({ "query": "figs" })), within(json!({ "first_turn": 2 })), within(json!({}))],
    );
    assert_each_has(
        &home.model.results()[1..],
        &["No other chat", "Turn 1, user: A first question on figs.", "Turn 2, user: Second.", "Turns: 2."],
    );
}

#[test]
fn an_initiative_is_told_to_later_chats_until_it_is_closed() {
    let home = Home::new([]);
    let initiative = |action: &str, mut more: Value| {
        (more["action"], more["id"]) = (action.into(), "jam".into());
        call("initiative", more)
    };
    let create = || initiative("create", json!({ "title": "Ship jam", "milestones": ["pick", "boil"] }));
    let results = home.turn([
        create(),
        create(),
        initiative("checkpoint", json!({ "milestone": "ms-1", "note": "Ripe." })),
        initiative("read", json!({})),
    ]);
    assert_each_has(&results, &["0%", "already", "(50%; next: ms-2 boil)", "Ripe."]);
    home.turn([]);
    home.turn_with(
        &["--continue", "More."],
        [initiative("close", json!({})), initiative("close", json!({ "status": "completed" }))],
    );
    assert_eq!(home.model.last_request().to_string().matches("## Active Initiatives\\n- jam").count(), 1);
    assert_each_has(&home.model.results(), &["give the `status`", "100%, completed"]);
    home.turn([]);
    assert_lacks(home.model.last_request(), "jam");
}

/// `tests/run` fetches the model, or says that it cannot.
#[cfg(unix)]
mod embeddings {
    use super::*;

    fn folder() -> String {
        std::env::var("PAIRLS_EMBEDDING_MODEL").expect("tests/run sets PAIRLS_EMBEDDING_MODEL")
    }

    #[test]
    fn they_agree_with_those_of_sentence_transformers() {
        let embedder = pairls_inference::Embedder::load(folder().as_ref()).unwrap();
        let reference: Vec<(String, Vec<f32>)> =
            serde_json::from_str(include_str!("../embeddings/reference.json")).unwrap();
        for (text, theirs) in reference {
            let dot = |vector: &[f32]| vector.iter().zip(&theirs).map(|(a, b)| a * b).sum::<f32>();
            let cosine = dot(&embedder.embed(&text).unwrap()) / dot(&theirs).sqrt();
            assert!(cosine > 0.99999, "{cosine} for {text:?}");
        }
    }

    #[test]
    fn a_paraphrase_with_no_word_in_common_recalls_its_memory_and_its_chat() {
        let home =
            Home::new([]).with_settings(json!({ "memory": { "semantic": { "enabled": true, "model": folder() } } }));
        let notes =
            ["The database is backed up nightly.", "Buttons must be blue.", "Our automobile fleet needs repairs."];
        home.turn_with(&["My kitten refuses food."], notes.map(store));
        let results = home.turn([recall("fix cars"), call("session_search", json!({ "query": "cat not eating" }))]);
        assert!(results[0].starts_with("#3") && !results[0].contains("Buttons"), "{results:?}");
        assert_has(&results[1], "kitten");
        command(&home, "/memory edit 3 Lunch is at noon.");
        let results = home.turn([recall("fix cars"), recall("midday meal")]);
        assert!(!results[0].contains("#3") && results[1].starts_with("#3"), "{results:?}");
    }
}

#[test]
fn a_model_that_cannot_be_had_is_reported_and_words_still_find_things() {
    let mut home = Home::new([]);
    home.variables.push(("HF_ENDPOINT", home.model.origin.clone()));
    assert_has(home.run(&["run", "/memory semantic on"]).exited(1).stdout, "cannot download config.json");
    assert_lacks(home.read(home.settings_file()), "semantic");
    let home = home.with_settings(json!({ "memory": { "semantic": { "enabled": true, "model": "absent" } } }));
    assert_has(home.turn_with(&["Go."], [store("Plums."), recall("plum")]).stderr, "cannot read config.json");
    assert_has(&home.model.results()[1], "Plums.");
}

#[test]
fn a_block_is_overwritten_once_the_model_has_seen_it() {
    let long = "A long note.\n".repeat(1_000);
    let home = Home::new([(".pairls/memory/style.md", "Tabs.\n"), (".pairls/memory/long.md", &long)]);
    let overwrite =
        |name, content| call("memory_write", json!({ "name": name, "content": content, "mode": "overwrite" }));
    let results = home.turn([
        overwrite("style", "Spaces."),
        overwrite("style", "Two spaces."),
        overwrite("long", "Short."),
        call("memory_read", json!({ "name": "long" })),
        overwrite("long", "Short."),
    ]);
    assert_each_has(&results, &["saved", "saved", "memory_read it first", "A long note.", "saved"]);
    assert_eq!(
        ["style", "long"].map(|name| home.read(format!(".pairls/memory/{name}.md"))),
        ["Two spaces.\n", "Short.\n"]
    );
}
