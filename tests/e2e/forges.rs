//! GitHub and GitLab.

use std::{
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    sync::atomic::{AtomicBool, Ordering},
};

use crate::{
    git::repository,
    support::{site::*, *},
};

/// `api` stands for the server that the remote names.
fn on(forge: &str, api: &str) -> Home {
    // So that no address in an answer can lead anywhere else.
    let rules = json!([
        { "permission": "web", "pattern": "*", "action": "deny" },
        { "permission": "web", "pattern": "127.0.0.1", "action": "allow" },
    ]);
    let home = repository().with_settings(json!({ format!("{forge}_api_base"): api, "permissions": rules }));
    home.git("remote set-url origin git@127.0.0.1:o/r.git; git remote set-url --push origin ../origin.git");
    home
}

/// Each line of `table` is a tool, its arguments, and after ` => ` a part of its result.
fn play(home: &Home, forge: &str, table: &str) {
    let rows = table.lines().map(|row| row.trim().split_once(" => ").unwrap());
    let step = |(request, _): (&str, &str)| {
        let (name, arguments) = request.split_once(' ').unwrap();
        call(&format!("{forge}_{name}"), serde_json::from_str(arguments).unwrap())
    };
    assert_each_has(&home.turn(rows.clone().map(step)), &rows.map(|(_, part)| part).collect::<Vec<_>>());
}

#[test]
fn prism_takes_every_request_as_githubs_own_description_has_it() {
    let mut command =
        Home::new([]).command(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forges/node_modules/.bin/prism"));
    let description = std::env::var("PAIRLS_GITHUB_API").expect("tests/run fetches the description");
    let mut prism =
        Running(command.current_dir("/").args(["mock", "-h", "127.0.0.1", "-p", "0", &description]).spawn().unwrap());
    let mut log = BufReader::new(prism.0.stdout.take().unwrap()).lines().map_while(Result::ok);
    let origin = log.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned())).unwrap();
    std::thread::spawn(|| log.count());
    let table = r##"list_issues {"state": "all", "labels": ["bug", "ui"], "assignee": "a", "creator": "b"} => There are none
        get_issue {"number": "#7"} => title: Found a bug
        create_issue {"title": "T", "body": "B", "labels": "a, b", "assignees": ["c"]} => number: 1347
        update_issue {"number": 7, "title": "T", "body": "B", "state": "Open", "labels": []} => number: 1347
        close_issue {"number": 7, "state_reason": "not_planned"} => number: 1347
        list_comments {"number": 7, "page": 2} => user: octocat
        create_comment {"number": 7, "body": "B"} => html_url
        list_prs {"state": "closed", "base": "main", "head": "o:t"} => head: new-topic
        get_pr {"number": 7} => mergeable_state: clean
        create_pr {"title": "T", "head": "t", "base": "main", "body": "B", "draft": true} => number: 1347
        merge_pr {"number": 7, "merge_method": "squash", "sha": "abc", "commit_title": "T"} => successfully merged
        close_pr {"number": 7} => number: 1347
        list_reviews {"number": 7} => state: APPROVED
        list_review_comments {"number": 7} => path: file1.txt
        create_review_comment {"number": 7, "commit_id": "abc", "path": "a", "line": 2, "body": "B"} => html_url
        create_review {"number": 7, "event": "approve", "body": "B"} => html_url
        list_pipelines {"branch": "main", "status": "failure"} => head_branch: master
        list_jobs {"pipeline": 7} => conclusion: success
        retry_job {"job": 7} => Done.
        cancel_pipeline {"pipeline": 7} => Done.
        list_projects {} => full_name: octocat/Hello-World
        get_project {} => default_branch: master"##;
    play(&on("github", &origin), "github", table);
}

#[test]
fn oracles_python_gitlab_makes_the_same_requests() {
    let answer = |visit: &Visit| match visit.query.contains("per_page") {
        true => data(json!([{ "id": 7, "iid": 7, "body": "B", "new_path": "a", "path_with_namespace": "o/r" }])),
        false => data(json!({ "id": 7, "iid": 7, "state": "opened", "path_with_namespace": "o/r" })),
    };
    let (ours, theirs) = (Site::start(answer), Site::start(answer));
    let table = r#"list_issues {"state": "all", "labels": ["a", "b"], "search": "s"} => iid: 7
        get_issue {"number": 7} => iid: 7
        create_issue {"title": "T", "description": "D", "labels": "a,b"} => iid: 7
        update_issue {"number": 7, "title": "T", "state_event": "reopen"} => iid: 7
        close_issue {"number": 7} => iid: 7
        list_issue_comments {"number": 7} => body: B
        create_issue_comment {"number": 7, "body": "B"} => id: 7
        list_prs {"state": "merged", "page": 2} => iid: 7
        get_pr {"number": 7} => iid: 7
        list_pr_diffs {"number": 7} => new_path: a
        create_pr {"title": "T", "source_branch": "t", "target_branch": "main", "description": "D"} => iid: 7
        merge_pr {"number": 7, "squash": true, "sha": "abc"} => iid: 7
        close_pr {"number": 7} => iid: 7
        approve_pr {"number": 7, "sha": "abc"} => opened
        list_pr_comments {"number": 7} => body: B
        create_pr_comment {"number": 7, "body": "B"} => id: 7
        list_pipelines {"ref": "main"} => id: 7
        get_pipeline {"pipeline": 7} => id: 7
        list_jobs {"pipeline": 7} => id: 7
        get_job {"job": 7} => id: 7
        get_job_log {"job": 7} => opened
        retry_job {"job": 7} => id: 7
        cancel_job {"job": 7} => id: 7
        list_projects {"search": "s"} => o/r
        get_project {} => o/r"#;
    let home = on("gitlab", &ours.origin);
    play(&home, "gitlab", table);
    home.oracle("gitlab_client", &[&theirs.origin]);
    let gist = |visit: &Visit| {
        let body: serde_json::Map<_, _> = serde_json::from_str(&visit.body).unwrap_or_default();
        let mut given: Vec<_> = body.iter().map(|(name, value)| format!("{name}={value}")).collect();
        given.extend(visit.query.split_terminator('&').map(str::to_lowercase));
        given.sort();
        format!("{} {} {given:?}", visit.method, visit.path)
    };
    assert_eq!(ours.visits().len(), theirs.visits().len());
    ours.visits().iter().zip(&theirs.visits()).for_each(|(ours, theirs)| assert_eq!(gist(ours), gist(theirs)));
}

#[test]
fn a_token_goes_only_to_its_own_host_and_limits_and_pages_are_told() {
    let storage = Site::start(|_| format!("{}\u{1b}[31mIt broke.\u{1b}[0m\n", "fine\n".repeat(9000)).into_response());
    let (log, is_first) = (storage.at("/log"), AtomicBool::new(true));
    let api = Site::start(move |visit| match visit.path.trim_start_matches("/repos/o/r") {
        "/actions/jobs/1/logs" => moved(&log),
        "/pulls/1" => visit.header("accept").to_owned().into_response(),
        "/issues" if is_first.swap(false, Ordering::Relaxed) => status(429, [("retry-after", "0")]),
        "/issues" => status(200, ([("link", "<x>; rel=\"next\"")], data(json!([{ "number": 5 }])))),
        _ => status(403, [("retry-after", "3600")]),
    });
    let mut home =
        on("github", "").with_settings(json!({ "github_api_base": api.origin, "permissions": [storage.rule()] }));
    home.variables.push(("GITHUB_TOKEN", "the-token-of-ours".to_owned()));
    let table = r#"get_job_log {"job": 1} => fine
        get_pr_diff {"number": 1} => application/vnd.github.diff
        list_issues {} => [page=2 has more]
        list_prs {} => used up for 3600 s
        get_project {"repo": "o/../../user"} => owner/name
        get_issue {"number": "1/../2"} => is a number"#;
    play(&home, "github", table);
    assert!(home.model.results()[0].trim_end().ends_with("fine\nIt broke."));
    assert!(api.visits().iter().all(|visit| visit.header("authorization") == "Bearer the-token-of-ours"));
    assert_eq!(storage.visits()[0].header("authorization"), "");
}

#[test]
fn without_a_variable_the_token_is_the_stored_one_or_that_of_gh() {
    let api = Site::start(|visit| match visit.header("authorization") {
        "Bearer for-127.0.0.1" => data(json!({ "full_name": "o/r" })),
        _ => status(404, ()),
    });
    let mut home = on("github", &api.origin);
    play(&home, "github", "get_project {} => gh auth login --hostname 127.0.0.1");
    home.write("../bin/gh", "#!/bin/sh\necho for-$4\n");
    std::fs::set_permissions(home.root.join("bin/gh"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = home.run_program("printenv", &["PATH"]).stdout;
    home.variables.push(("PATH", format!("{}/bin:{}", home.root.display(), path.trim_end())));
    play(&home, "github", "get_project {} => full_name: o/r");
    home.run_program("sh", &["-c", "echo the-stored-token | pairls auth login github --no-keyring"]).exited(0);
    home.turn([bare("github_get_project")]);
    assert_eq!(api.visits().pop().unwrap().header("authorization"), "Bearer the-stored-token");
}

#[test]
fn a_forks_pr_goes_to_its_upstream() {
    let api = Site::start(|_| data(json!({ "number": 3 })));
    let home = on("github", &api.origin);
    home.git("remote add upstream git@127.0.0.1:them/r.git; git update-ref refs/remotes/upstream/main HEAD");
    home.git("checkout -qb topic; echo three >> a.txt; git commit -qam Three");
    home.turn_with(&["--yes", "/pr"], [say("Count on")]);
    let sent = api.visits().pop().unwrap();
    assert_eq!((&*sent.path, &sent.json()["head"]), ("/repos/them/r/pulls", &json!("o:topic")));
}

#[test]
fn pr_pushes_and_opens_only_what_the_user_has_approved() {
    let api = Site::start(|_| data(json!({ "number": 3, "html_url": "the-address" })));
    let home = on("github", &api.origin);
    home.git("checkout -qb topic; echo three >> a.txt; git commit -qam Three");
    home.model.script([say("Unwanted"), say("# Count on\n\nTo three.")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    for (round, answer) in ["Cancel", "Open"].into_iter().enumerate() {
        home.git("-C ../origin.git branch | grep -c . | grep -qx 1");
        editor.say(&session, "/pr");
        assert_has(editor.reply(round, answer), "Push topic to origin, and ask to merge it into main of o/r?");
        editor.event("turn_finished", round);
    }
    home.git("-C ../origin.git rev-parse topic");
    let sent: Vec<_> = api.visits().iter().map(Visit::json).collect();
    assert_eq!(sent, [json!({ "title": "Count on", "head": "topic", "base": "main", "body": "To three." })]);
}

#[test]
fn an_ssh_alias_stands_for_its_host_unless_the_name_is_known_as_it_is() {
    let api = Site::start(|_| data(json!({ "number": 3 })));
    let mut home = on("github", &api.origin);
    let hosts = "case $2 in github.com-work|Theirs) echo hostname 127.0.0.1;; *) echo hostname inner.invalid;; esac";
    home.write("../bin/ssh", format!("#!/bin/sh\n[ $1 = -G ] || exit 1\necho user git\n{hosts}\n"));
    std::fs::set_permissions(home.root.join("bin/ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = home.run_program("printenv", &["PATH"]).stdout;
    home.variables.push(("PATH", format!("{}/bin:{}", home.root.display(), path.trim_end())));
    play(&home, "github", r#"get_issue {"number": 3} => number: 3"#);
    home.git("config remote.origin.url git@github.com-work:mine/r.git");
    play(&home, "github", r#"get_issue {"number": 3} => number: 3"#);
    home.git("remote add upstream ssh://git@Theirs/them/r.git; git update-ref refs/remotes/upstream/main HEAD");
    home.git("checkout -qb topic; echo three >> a.txt; git commit -qam Three");
    home.turn_with(&["--yes", "/pr"], [say("Count on")]);
    assert_eq!(api.paths(), ["/repos/o/r/issues/3", "/repos/mine/r/issues/3", "/repos/them/r/pulls"]);
}
