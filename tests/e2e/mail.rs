//! Gmail, Telegram and Discord.

use base64::{Engine, prelude::BASE64_URL_SAFE};

use crate::support::{site::*, *};

fn gmail(visit: &Visit) -> Served {
    let head = |name: &str, value: &str| json!({ "name": name, "value": value });
    let text = json!({
        "mimeType": "text/plain",
        "headers": [head("Content-Type", "text/plain; charset=\"iso-8859-1\"")],
        "body": { "data": BASE64_URL_SAFE.encode(b"Caf\xe9 at two?") },
    });
    let headers = [head("From", "a@example.com"), head("Subject", "Plans"), head("Message-Id", "<1@example.com>")];
    let payload = json!({ "headers": headers, "parts": [{ "parts": [text] }, { "filename": "menu.pdf" }] });
    match visit.path.trim_start_matches("/gmail/v1/users/me/") {
        _ if visit.header("authorization") != "Bearer a-fresh-token" => status(401, ()),
        "profile" => data(json!({ "emailAddress": "me@example.com" })),
        "messages" => data(json!({ "messages": [{ "id": "m1" }], "nextPageToken": "p2" })),
        "messages/m1" => data(json!({ "threadId": "t1", "payload": payload })),
        _ => data(json!({ "id": "new" })),
    }
}

#[test]
fn oracles_gmails_description_and_pythons_parser_take_what_is_sent() {
    let (api, tokens) = (Site::start(gmail), Site::start(|_| data(json!({ "access_token": "a-fresh-token" }))));
    let settings =
        json!({ "api_base": api.origin, "token_url": tokens.origin, "client_id": "i", "client_secret": "s" });
    let home = Home::new([]).with_settings(json!({ "gmail": settings }));
    let (subject, body) = ("Grüße ".repeat(20) + "aus Köln", "Line\n.\n".to_owned() + &"long ".repeat(300));
    let steps = [
        (json!({ "action": "status" }), "not set up"),
        (
            json!({ "action": "auth", "access_token": "an-old-token", "refresh_token": "a-lasting-token" }),
            "me@example.com",
        ),
        (json!({ "action": "search", "query": "from:a & b", "page_token": "p1" }), "a@example.com; Plans"),
        (json!({ "action": "read", "id": "m1" }), "Attached: menu.pdf\n\nCafé at two?"),
        (
            json!({ "action": "send", "to": "Zoë <z@example.com>, y@example.com", "subject": subject, "body": body }),
            "Sent as new",
        ),
        (json!({ "action": "draft", "id": "m1", "to": "a@example.com", "body": "Yes." }), "draft new"),
        (json!({ "action": "send", "to": "a@example.com\r\nBcc: x@example.com", "body": "" }), "Error"),
        (json!({ "action": "logout" }), "deleted"),
    ];
    let results = home.turn(steps.iter().map(|(arguments, _)| call("gmail", arguments.clone())));
    assert_each_has(&results, &steps.map(|(_, part)| part));
    assert_eq!(tokens.visits().len(), 1);
    let mails: Vec<Value> = home
        .oracle("gmail_discovery", &[&api.record()])
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let [sent, draft] = &mails[..] else { panic!("{mails:?}") };
    assert_eq!([&sent["To"], &sent["Subject"], &sent["body"]], ["Zoë <z@example.com>, y@example.com", &subject, &body]);
    assert_eq!([&draft["Subject"], &draft["In-Reply-To"]], ["Re: Plans", "<1@example.com>"]);
}

#[test]
fn a_mail_does_not_go_without_its_attachment_and_the_variables_token_replaces_a_stored_one() {
    let (api, tokens) = (Site::start(gmail), Site::start(|_| data(json!({ "access_token": "a-fresh-token" }))));
    let settings =
        json!({ "api_base": api.origin, "token_url": tokens.origin, "client_id": "i", "client_secret": "s" });
    let mut home = Home::new([]).with_settings(json!({ "gmail": settings }));
    let attached = json!({ "action": "send", "to": "a@example.com", "body": "Here.", "attachments": ["a.pdf"] });
    let sign_in = json!({ "action": "auth", "refresh_token": "a-stored-token" });
    assert_has(&home.turn([call("gmail", sign_in), call("gmail", attached)])[1], "no argument `attachments`");
    assert_eq!(api.paths(), ["/gmail/v1/users/me/profile"]);

    home.variables.push(("GMAIL_REFRESH_TOKEN", "a-newer-token".to_owned()));
    home.turn([call("gmail", json!({ "action": "status" }))]);
    assert_has(&tokens.visits()[1].body, "a-newer-token");
}

#[test]
fn a_message_is_sent_only_after_a_question_and_as_plain_text() {
    let service = Site::start(|_| data(json!({ "ok": true })));
    let channels = json!({
        "telegram": { "bot_token": "12:a-bots-token", "chat_id": 5, "api_base": service.origin },
        "discord": { "webhook_url": service.at("/hook") },
    });
    let home = Home::new([]).with_settings(json!({ "channels": channels }));
    let send = |channel: &str| call("send_channel_message", json!({ "channel": channel, "message": "*Hi* @everyone" }));
    home.model.script([send("telegram"), send("discord")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Tell them.");
    assert_has(editor.answer(0, "allow"), "*Hi* @everyone");
    editor.answer(1, "deny");
    editor.event("turn_finished", 0);
    assert_eq!(service.paths(), ["/bot12:a-bots-token/sendMessage"]);
    assert_has(&home.turn([send("discord")])[0], "discord: sent");
    let expected = [
        json!({ "chat_id": "5", "text": "*Hi* @everyone" }),
        json!({ "content": "*Hi* @everyone", "allowed_mentions": { "parse": [] } }),
    ];
    assert_eq!(service.visits().iter().map(Visit::json).collect::<Vec<_>>(), expected);
    assert_has(&Home::new([]).turn([send("all")])[0], "must set `channels.discord.webhook_url`");
}
