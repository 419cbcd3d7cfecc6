//! The tool `browser`, on a real Chromium.

use crate::support::{site::*, *};

const FORM: &str = "<title>Order</title><form action=/done><label>Name <input name=name value=old></label>\
    <input name=note><select name=size><option>Small<option>Large</select><input type=checkbox name=gift>\
    <input type=file id=file><button type=button onclick='setTimeout(() => this.after(`Later`), 200)'>More</button>\
    <button>Send</button></form><div style=height:5000px></div>";

#[test]
fn every_action_works_and_the_page_reaches_no_other_private_address() {
    let other = Site::start(|_| html("Not for the page."));
    let picture = format!("<img src={}>", other.at("/picture"));
    let site = Site::start(move |visit| match visit.path.as_str() {
        "/" => html(FORM.to_owned() + &picture),
        _ => html(format!("Got {}", visit.query.replace('&', "&amp;"))),
    });
    let mut home = Home::new([("a.txt", "12345")]).with_settings(json!({ "permissions": [site.rule()] }));
    home.variables.push(("TMPDIR", home.root.display().to_string()));
    let steps = [
        (json!({ "action": "status" }), "No page is open"),
        (json!({ "action": "setup" }), "ready"),
        (json!({ "action": "open", "url": site.origin }), "[1] text \"Name\" = \"old\""),
        (json!({ "action": "type", "target": "[1]", "text": "\"a\" b" }), r#"= "\"a\" b""#),
        (json!({ "action": "select", "target": "select", "text": "Large" }), "*Large"),
        (json!({ "action": "fill_form", "fields": { "[name=note]": "n", "[4]": true } }), "\"gift\" checked"),
        (json!({ "action": "upload", "target": "#file", "path": "a.txt" }), "a.txt"),
        (json!({ "action": "eval", "text": "file.files[0].text()" }), "12345"),
        (json!({ "action": "click", "target": "[6]" }), "More"),
        (json!({ "action": "wait", "text": "Later" }), "Later"),
        (json!({ "action": "scroll", "text": "bottom" }), "Order"),
        (json!({ "action": "eval", "text": "scrollY > 1000" }), "true"),
        (json!({ "action": "click", "target": "#none" }), "is not on the page"),
        (
            json!({ "action": "press", "target": "[1]", "text": "Enter" }),
            "Got name=%22a%22+b&note=n&size=Large&gift=on",
        ),
        (json!({ "action": "snapshot" }), "Got name"),
        (json!({ "action": "screenshot" }), "/done"),
        (json!({ "action": "open", "url": other.origin }), "private address"),
        (json!({ "action": "open", "url": format!("file://{}/a.txt", home.project.display()) }), "http"),
    ];
    let script = steps.iter().map(|(arguments, _)| call("browser", arguments.clone()));
    home.model.script(script.chain([call("mf_screenshot", json!({ "url": site.origin }))]));
    home.run(&["run", "--yes", "Browse."]);
    assert_each_has(&home.model.results(), &[&steps.map(|(_, part)| part)[..], &["Order"]].concat());
    assert_eq!(home.model.last_request().to_string().matches("data:image/png;base64,").count(), 2);
    assert!(other.paths().is_empty());
    let search = format!("grep -ls '[u]ser-data-dir={}' /proc/[0-9]*/cmdline", home.root.display());
    wait("the browser to end", || home.run_program("sh", &["-c", &search]).stdout.is_empty());
}

#[test]
fn every_action_reports_a_controls_state_and_the_pages_errors() {
    let page = "<div role=checkbox aria-checked=true tabindex=0>Gift</div><img src=/absent>\
                <script>console.error('Out of', 7)</script>";
    let site = Site::start(move |visit| if visit.path == "/" { html(page) } else { status(404, ()) });
    let home = Home::new([]).with_settings(json!({ "permissions": [site.rule()] }));
    let opened = &home.turn([call("browser", json!({ "action": "open", "url": site.origin }))])[0];
    ["\"Gift\" checked", "console.error: Out of 7", "/absent: "].iter().for_each(|part| assert_has(opened, part));
}

fn browse(home: &Home, steps: impl IntoIterator<Item = Value>) -> Vec<String> {
    home.turn(steps.into_iter().map(|arguments| call("browser", arguments)))
}

#[test]
fn a_page_that_has_opened_other_tabs_still_answers_and_is_drawn() {
    let site = Site::start(|visit| match visit.path.as_str() {
        "/" => html(
            "<title>First</title><a href=/next target=_blank>Next</a><button onclick=window.open('/alert')>Pop</button>",
        ),
        "/alert" => html("<script>alert('Hello'); opener.document.body.append('Greeted')</script>"),
        _ => html("Another tab."),
    });
    let home = Home::new([]).with_settings(json!({ "permissions": [site.rule()] }));
    let (click, shot) = (|target| json!({ "action": "click", "target": target }), json!({ "action": "screenshot" }));
    let wait = json!({ "action": "wait", "text": "Greeted" });
    let open = json!({ "action": "open", "url": site.origin });
    let results = browse(&home, [open, click("a"), shot.clone(), shot.clone(), click("button"), wait, shot]);
    assert_each_has(&results, &["First", "in another tab", "First", "First", "First", "Greeted", "First"]);
    assert_eq!(home.model.last_request().to_string().matches("data:image/png;base64,").count(), 3);
}

#[test]
fn a_pages_websockets_need_the_same_leave_as_its_requests() {
    let [allowed, other] = [(); 2].map(|()| Site::start(|_| html("<title>Sockets</title>")));
    let mut home = Home::new([]).with_settings(json!({ "permissions": [allowed.rule()] }));
    home.variables.push(("NO_PROXY", "127.0.0.0/8,127.0.0.1".to_owned()));
    let closed = |site: &Site| {
        format!(
            "new Promise(done => new WebSocket('{}').onclose = () => done('Closed'))",
            site.at("/socket").replace("http", "ws")
        )
    };
    let in_worker = format!(
        "new Promise(done => new Worker(URL.createObjectURL(new Blob([{}]))).onmessage = event => done(event.data))",
        json!(closed(&other) + ".then(postMessage)")
    );
    let scripts =
        [closed(&allowed), closed(&other), in_worker].map(|script| json!({ "action": "eval", "text": script }));
    let results = browse(&home, [json!({ "action": "open", "url": allowed.origin })].into_iter().chain(scripts));
    assert_each_has(&results, &["Sockets", "Closed", "private address", "private address"]);
    assert!(allowed.visits().iter().any(|visit| visit.header("upgrade") == "websocket"));
    assert_eq!(other.paths(), [""; 0]);
}

#[test]
fn pages_still_go_through_the_users_proxy_unless_they_are_on_loopback() {
    let (proxy, site) = (Site::start(|_| html("By the proxy.")), Site::start(|_| html("Directly.")));
    // Chromium does not take this name of the same site for loopback.
    let afar = site.origin.replace("127.0.0.1", "0.0.0.0");
    let rule =
        json!({ "permission": "private_network", "pattern": afar.trim_start_matches("http://"), "action": "allow" });
    let mut home = Home::new([]).with_settings(json!({ "permissions": [site.rule(), rule] }));
    home.variables.push(("HTTP_PROXY", proxy.origin.clone()));
    let results = browse(&home, [&site.origin, &afar].map(|url| json!({ "action": "open", "url": url })));
    assert_each_has(&results, &["Directly.", "By the proxy."]);
}
