//! Fetching, crawling and searching. Every address here is of a server that the test has started.

use crate::support::{site::*, *};

fn fetch(address: &str) -> Reply {
    call("webfetch", json!({ "url": address }))
}

fn reaching(site: &Site) -> Home {
    Home::new([]).with_settings(json!({ "permissions": [site.rule()] }))
}

#[test]
fn a_page_becomes_markdown_without_its_furniture_and_is_bounded() {
    let prose = "<p>Bees fly far, and they tell each other where the flowers are by a dance.</p>".repeat(12);
    let site = Site::start(move |visit| match visit.path.as_str() {
        "/article" => html(format!(
            "<title>Bees</title><nav><a href=/x>Menu</a></nav><script>secret()</script>\
             <article><h2>Dances</h2>{prose}<pre><code>let a = 1;</code></pre><p>See <a href=more>more</a>.</article>"
        )),
        "/latin" => status(200, ([("content-type", "text/plain; charset=iso-8859-1")], b"caf\xe9".to_vec())),
        "/long" => "word ".repeat(50_000).into_response(),
        "/huge" => vec![b'a'; 21 << 20].into_response(),
        "/loop" => moved("/loop"),
        "/local" => moved("file:///nowhere"),
        _ => status(404, ()),
    });
    let paths = ["/article", "/latin", "/long", "/huge", "/loop", "/local", "/missing"];
    let picked = call("mf_fetch", json!({ "url": site.at("/article"), "selector": "nav" }));
    let results = reaching(&site)
        .turn(paths.map(|path| fetch(&site.at(path))).into_iter().chain([picked, bare("mf_cache_clear")]));
    let link = format!("[more]({})", site.at("/more"));
    let parts =
        [&link, "café", "offset=", "larger than 20 MiB", "more than 10 times", "http", "404", "[Menu]", "4 pages"];
    assert_each_has(&results, &parts);
    assert_has(&results[0], "```\nlet a = 1;");
    ["Menu", "secret"].iter().for_each(|part| assert_lacks(&results[0], part));
}

#[test]
fn a_private_address_needs_its_own_permission_after_a_redirect_too() {
    let inner = Site::start(|_| html("Inner."));
    let address = inner.at("/");
    let outer = Site::start(move |_| moved(&address));
    let spellings = ["127.0.0.1", "localhost", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"];
    let direct = spellings.map(|host| fetch(&inner.origin.replace("127.0.0.1", host)));
    let rules = json!([{ "permission": "*", "pattern": "*", "action": "allow" }, outer.rule()]);
    let home = Home::new([]).with_settings(json!({ "permissions": rules }));
    home.model.script(direct.into_iter().chain([fetch(&outer.origin)]));
    home.run(&["run", "--yes", "Fetch."]);
    assert_each_has(&home.model.results(), &["private address"; 6]);
    assert_eq!((outer.paths().len(), inner.paths().len()), (1, 0));

    home.model.script([fetch(&outer.origin)]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Fetch.");
    assert_has(editor.answer(0, "allow"), inner.origin.trim_start_matches("http://"));
    editor.event("turn_finished", 0);
    assert_has(&home.model.results()[0], "Inner.");
}

#[test]
fn a_request_carries_what_it_is_given() {
    let site = Site::start(|visit| status(201, format!("{} {} {}", visit.method, visit.header("x-key"), visit.body)));
    let put = |key: &str| {
        call(
            "http_request",
            json!({ "url": site.origin, "method": "put", "headers": { "X-Key": key }, "body": { "a": 1 } }),
        )
    };
    assert_each_has(&reaching(&site).turn([put("k"), put("k\r\nOther: 1")]), &["PUT k {\"a\":1}", "Error"]);
    assert_eq!(site.visits().len(), 1);
}

#[test]
fn a_crawl_obeys_robots_txt_and_stays_in_its_folder() {
    let site = Site::start(|visit| match visit.path.as_str() {
        "/robots.txt" => "User-agent: *\nDisallow: /docs/closed".into_response(),
        "/docs/" => {
            html("<a href=a>A</a> <a href=a#b>A</a> <a href=closed>C</a> <a href=trick>T</a> <a href=/blog>B</a>")
        }
        "/docs/trick" => moved("/docs/closed/too"),
        _ => html("The page A. <a href=deeper>D</a>"),
    });
    let results = reaching(&site).turn([call("mf_crawl", json!({ "url": site.at("/docs/"), "max_depth": 1 }))]);
    ["The page A.", "robots.txt forbids 2"].iter().for_each(|part| assert_has(&results[0], part));
    assert_eq!(site.paths(), ["/robots.txt", "/docs/", "/docs/a", "/docs/trick"]);
}

#[test]
fn engines_stand_in_for_each_other_and_their_hits_are_merged() {
    let site = Site::start(|visit| match visit.path.as_str() {
        "/brave" => status(401, data(json!({ "message": "bad key" }))),
        "/tavily" => data(
            json!({ "results": [{ "title": "One", "url": "https://one.test/" }, { "title": "Both", "url": "https://both.test/" }] }),
        ),
        "/langsearch" => {
            data(json!({ "data": { "webPages": { "value": [{ "name": "Three", "url": "https://three.test/" }] } } }))
        }
        _ => html("<div class=result><a class=result__a href='/l/?uddg=https%3A%2F%2Fwww.both.test'>Both</a></div>"),
    });
    let each = |value: &dyn Fn(&str) -> String| {
        Value::from_iter(["brave", "tavily", "langsearch", "duckduckgo"].map(|name| (name, value(name))))
    };
    let settings = json!({ "addresses": each(&|name| site.at(&format!("/{name}"))), "keys": each(&|name| format!("key-of-{name}")) });
    let home = Home::new([]).with_settings(json!({ "websearch": settings }));
    let results = home.turn(
        ["websearch", "mf_search"]
            .map(|name| call(name, json!({ "query": "a & b" })))
            .into_iter()
            .chain([bare("mf_version")]),
    );
    assert_each_has(&results, &["One (tavily)", "Three (langsearch)", "brave in use failed"]);
    assert!(results[1].starts_with("Both (tavily, duckduckgo)"), "{}", results[1]);
    let [brave, tavily, ..] = &site.visits()[..] else { panic!() };
    assert_eq!([&*brave.query, brave.header("x-subscription-token")], ["q=a+%26+b&count=8", "key-of-brave"]);
    assert_eq!(tavily.header("authorization"), "Bearer key-of-tavily");
    assert_has(home.run(&["run", "/websearch test"]).exited(0).stdout, "bad key");
}

#[test]
fn a_video_is_read_as_its_transcript() {
    let site = Site::start(|visit| match visit.path.as_str() {
        "/player" => {
            let track =
                |path: &str, kind: &str| json!({ "baseUrl": visit.address(path), "languageCode": "en", "kind": kind });
            data(
                json!({ "captions": { "playerCaptionsTracklistRenderer": { "captionTracks": [track("/heard", "asr"), track("/written", "")] } } }),
            )
        }
        _ => "<transcript><text start=\"61.5\">It&amp;#39;s late</text></transcript>".into_response(),
    });
    let home = Home::new([]).with_settings(json!({ "websearch": { "addresses": { "youtube": site.at("/player") } } }));
    assert_has(&home.turn([fetch("https://youtu.be/abc")])[0], "[1:01] It's late");
    assert_eq!(site.paths(), ["/player", "/written"]);
    assert_eq!(site.visits()[0].json()["videoId"], "abc");
}
