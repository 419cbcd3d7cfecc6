//! Research, and the specs that may build on it.

use crate::support::{site::*, *};

/// A search engine whose one hit is a page of its own, named after the query's last word.
fn library(visit: &Visit) -> Served {
    let Some(topic) = visit.path.strip_prefix("/on/") else {
        let page = visit.address(&format!("/on/{}", visit.query.rsplit('+').next().unwrap()));
        return html(format!("<div class=result><a class=result__a href='{page}'>A page</a></div>"));
    };
    html(format!("<title>On {topic}</title><p>Honey bees are known for their {topic}.</p>"))
}

fn beside(site: &Site) -> Home {
    let settings = json!({ "permissions": [site.rule()], "websearch": { "addresses": { "duckduckgo": site.origin } } });
    Home::new([("hive.md", "# Hives\n\nOur honey bees live here.\n")]).with_settings(settings)
}

fn answer(value: Value) -> Reply {
    say(&value.to_string())
}

fn analysis(findings: &[(usize, &str)]) -> Reply {
    let finding = |(source, quote): &(usize, &str)| json!({ "title": "Known", "text": format!("They have {quote} [#{source}]."), "quote": quote });
    answer(json!({ "summary": "Bees are busy [#1].", "findings": findings.iter().map(finding).collect::<Vec<_>>() }))
}

#[track_caller]
fn document(home: &Home, name: &str) -> String {
    let text = home.read(format!("research/{name}/RESEARCH.md"));
    assert_has(&text, "](sources/");
    for link in text.split("](").skip(1) {
        assert!(home.has(&format!("research/{name}/{}", link.split(')').next().unwrap())), "{link}");
    }
    text
}

#[test]
fn it_loops_until_the_critic_is_content_and_keeps_only_what_sources_bear_out() {
    let site = Site::start(library);
    let home = beside(&site);
    home.model.script([
        answer(json!({ "questions": ["honey bees dances"] })),
        analysis(&[(2, "their dances")]),
        answer(json!({ "score": 4, "searches": ["honey bees stings"] })),
        analysis(&[(2, "their dances"), (3, "their stings"), (3, "jet engines"), (9, "their dances")]),
        answer(json!({ "score": 9 })),
    ]);
    assert_has(home.run(&["research", "create", "bees", "honey bees"]).exited(0).stdout, "Round 2: 3 sources");
    let text = document(&home, "bees");
    let (found, doubted) = text.split_once("## Open Questions").unwrap();
    ["status: complete", "> their stings", "hive.md"].iter().for_each(|part| assert_has(found, part));
    assert_lacks(found, "jet engines");
    ["jet engines", "(no such source)"].iter().for_each(|part| assert_has(doubted, part));

    home.model.script([analysis(&[(4, "their wax")]), answer(json!({ "score": 9 }))]);
    home.run(&["run", "/research continue bees honey bees wax"]).exited(0);
    assert_has(document(&home, "bees"), "> their wax");
    assert_eq!(site.paths().iter().filter(|path| path.starts_with("/on/")).count(), 3);
    assert_has(home.run(&["research", "create", "bees", "again"]).exited(2).stderr, "exists");
    home.turn_with(&["/spec create hive --from-research bees A hive"], [say("Written.")]);
    assert_has(home.model.last_request(), "research/bees/RESEARCH.md");
}

#[test]
fn without_an_analysis_each_format_says_so_and_lists_its_sources() {
    let site = Site::start(library);
    let (home, url) = (beside(&site), site.at("/on/wings"));
    let formats = [
        ("report", "--from-file", "hive.md", "No model has analysed"),
        ("executive-summary", "--from-url", &url, "## Key Findings"),
        ("comparison-table", "--from-file", "hive.md", "## Comparison"),
        ("source-bibliography", "--from-url", &url, "**On wings**"),
    ];
    for (format, flag, seed, part) in formats {
        home.run(&["research", "create", format, "--format", format, flag, seed]).exited(0);
        assert_has(document(&home, format), part);
        assert_has(document(&home, format), "status: in_progress");
    }
    assert_has(home.read("research/INDEX.md"), "comparison-table");
}

#[test]
fn the_routes_create_show_and_delete() {
    let site = Site::start(library);
    let home = beside(&site);
    home.write("research/mine/notes.md", "");
    let api = Api::start(&home, &[]);
    let started = api.post("/research", &json!({ "name": "bees", "topic": "honey bees" })).json();
    api.get(&format!("/sessions/{}/events", started["session"].as_str().unwrap())).until("turn_finished");
    assert_eq!(api.get("/research").json()[0]["sources"], 2);
    assert_eq!(api.get("/research/bees").json()["document"], document(&home, "bees"));
    assert_eq!(api.post("/research", &json!({ "name": "../out", "topic": "x" })).status, 400);
    assert_eq!(
        ["mine", "bees"].map(|name| api.send(&format!("DELETE /research/{name}"), &[], "").status < 300),
        [false, true]
    );
    assert!(home.has("research/mine/notes.md") && !home.has("research/bees"));
}

#[test]
fn a_specs_plan_becomes_an_approved_todo_list_and_its_progress_is_kept() {
    let spec =
        "---\r\nstatus: draft\r\n---\r\n# Hive\r\n- FR-1: It has a door.\r\n- FR-2: A roof.\r\n- FR-3: A floor.\r\n";
    let plan = "- [x] T1: Cut the door (FR-1)\r\n- [ ] T2: Lay the roof (FR-2)\r\n";
    let home = Home::new([("specs/hive/SPEC.md", spec), ("specs/hive/PLAN.md", plan)]);
    assert_has(home.run(&["run", "/spec status hive verified"]).stderr, "in_progress");
    let named = |name| call(name, json!({ "id": "hive" }));
    let done = call("spec_task_update", json!({ "spec_id": "hive", "task_id": "T2", "status": "completed" }));
    let search = call("spec_search", json!({ "query": "roof" }));
    let script = [bare("todo_read"), done, named("spec_coverage"), named("spec_read"), search, bare("spec_list")];
    home.turn_with(&["--yes", "/spec impl hive"], script);
    let results = home.model.results();
    assert_each_has(&results, &["T2: Lay the roof", "in_progress", "FR-3", "A floor.", "PLAN.md", "Hive"]);
    assert_lacks(&results[0], "T1");
    assert_eq!(home.read("specs/hive/PLAN.md"), plan.replace("[ ]", "[x]"));
    assert_eq!(home.read("specs/hive/SPEC.md"), spec.replace("draft", "in_progress"));
}

#[test]
fn a_page_that_could_not_be_read_is_tried_again_on_continue() {
    let is_up = Gate::default();
    let site = Site::start({
        let is_up = is_up.clone();
        move |visit| if visit.path.starts_with("/on/") && !is_up.is_open() { status(404, ()) } else { library(visit) }
    });
    let home = beside(&site);
    home.model.script([answer(json!({ "questions": ["honey bees dances"] }))]);
    home.run(&["research", "create", "bees", "honey bees"]).exited(0);
    assert_lacks(document(&home, "bees"), "On dances");
    is_up.open();
    home.run(&["research", "continue", "bees"]).exited(0);
    assert_has(document(&home, "bees"), "On dances");
}

#[test]
fn research_with_no_evidence_is_not_complete_and_says_why() {
    let site = Site::start(|_| status(500, ()));
    let home = beside(&site);
    home.model.script([
        answer(json!({ "questions": ["honey bees dances"] })),
        analysis(&[(1, "jet engines")]),
        answer(json!({ "score": 9 })),
    ]);
    let arguments = ["research", "create", "bees", "honey bees", "--format", "executive-summary"];
    assert_has(home.run(&arguments).exited(0).stdout, "not complete");
    for part in
        ["status: in_progress", "# Title: honey bees", "has no evidence", "search failed** for 1 of 1 questions"]
    {
        assert_has(document(&home, "bees"), part);
    }
    // Evidence counts for more than the critic's score.
    home.model.script([analysis(&[(1, "bees live here")]), answer(json!({ "score": 5 }))]);
    home.run(&["research", "continue", "bees"]).exited(0);
    assert_has(document(&home, "bees"), "status: complete");
    assert_lacks(document(&home, "bees"), "no evidence");
}

/// One that is all ASCII, and titled as some programs do by default.
fn plain_pdf(text: &str) -> String {
    let drawing = format!("BT /F 12 Tf 72 720 Td ({text}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Title (untitled) >>",
    ];
    let (mut file, mut places) = ("%PDF-1.4\n".to_owned(), "xref\n0 7\n0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        places += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{places}trailer\n<< /Size 7 /Root 1 0 R /Info 6 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[test]
fn a_pdf_is_never_taken_for_text_and_untitled_is_no_topic() {
    let site = Site::start(|_| plain_pdf("Wax of honey bees").into_response());
    let (home, url) = (beside(&site), site.at("/paper"));
    home.write("paper.pdf", plain_pdf("Wax of honey bees"));
    for (name, flag, seed) in [("file", "--from-file", "paper.pdf"), ("page", "--from-url", &url)] {
        home.run(&["research", "create", name, flag, seed]).exited(0);
        assert_has(document(&home, name), "## Topic\n\nWax of honey bees\n");
        assert_lacks(document(&home, name), "Tj");
    }
    assert_each_has(&home.turn([read("paper.pdf")]), &["pdf_read"]);
}

#[test]
fn a_spec_is_begun_without_a_plan_and_its_plan_may_be_a_table() {
    let home = Home::new([("specs/hive/SPEC.md", "---\nstatus: draft\n---\n# Hive\n- FR-1: A door.\n")]);
    let plan = "| ID | Task | Meets |\n| --- | --- | --- |\n| T-001 | Cut the door | FR-1 |\n";
    home.turn_with(&["--yes", "/spec impl hive"], [write("specs/hive/PLAN.md", plan)]);
    assert_has(home.read("specs/hive/SPEC.md"), "status: in_progress");
    let done = call("spec_task_update", json!({ "spec_id": "hive", "task_id": "T1", "status": "completed" }));
    home.turn_with(
        &["--yes", "/spec impl hive"],
        [bare("todo_read"), done, call("spec_coverage", json!({ "id": "hive" }))],
    );
    assert_each_has(&home.model.results(), &["T-001: Cut the door", "1 of 1 tasks done", "FR-1, done by T-001"]);
}
