#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use expect_test::{Expect, expect};
use pairls_protocol::{Event, Item};
use serde_json::{Value, json};

use super::*;

/// Each line is an event: its type, and some of its fields. A subagent's id may come first, as in `@1`.
fn events(script: &str) -> Vec<(u64, Event)> {
    let mut number = 0;
    let event = |line: &str| {
        let (subagent, line) = line.strip_prefix('@').and_then(|rest| rest.split_once(' ')).unwrap_or(("", line));
        let (kind, fields) = line.split_once(' ').unwrap_or((line, "{}"));
        let usage = json!({ "input_tokens": 5, "output_tokens": 1, "cache_read_tokens": 0, "cache_write_tokens": 0 });
        let mut event = json!({
            "type": kind, "id": "a", "text": "Hi", "model": "m", "channel": "answer", "usage": usage, "outcome": "completed",
            "name": "read", "title": "read a", "arguments": {}, "output": "", "is_error": false, "agent": "general",
            "is_background": false, "cost_usd": 1.0, "duration_ms": 0,
        });
        let given = [usage, serde_json::from_str::<Value>(fields).unwrap()];
        given
            .iter()
            .flat_map(|fields| fields.as_object().unwrap())
            .for_each(|(name, value)| event[name] = value.clone());
        number += if kind == "assistant_chunk" { event["text"].as_str().unwrap().len() as u64 } else { 1 };
        let event = if subagent.is_empty() {
            event
        } else {
            json!({ "type": "subagent_event", "id": subagent, "event": event })
        };
        (number, serde_json::from_value(event).unwrap())
    };
    script.trim().lines().map(str::trim).map(event).collect()
}

fn folded(script: &str) -> Transcript {
    let mut transcript = Transcript::default();
    events(script).into_iter().for_each(|(number, event)| transcript.fold(number, event));
    transcript
}

fn outline(items: &Items, parent: Option<ItemId>, indent: &str) -> String {
    let line = |item: &Item| {
        let said = match &item.body {
            Body::Message { text, .. } | Body::Reply { text } | Body::Thought { text } => text.clone(),
            Body::Call(call) => format!("{} {}", call.title(), call.gist),
            Body::Subagent(it) => format!(
                "subagent {} resumed={} {:?}",
                it.subagent,
                it.is_resumed,
                it.cost.as_ref().map(CostSummary::brief)
            ),
            Body::Ending(it) => format!("end of {:?} can_undo={} is_undone={}", it.turn, it.can_undo, it.is_undone),
            _ => item.to_markdown(),
        };
        format!("{indent}{:?}: {}\n{}", item.state, said.trim(), outline(items, Some(item.id), &format!("{indent}  ")))
    };
    items.under(parent).map(line).collect()
}

#[track_caller]
fn check(transcript: &Transcript, expected: &Expect) {
    expected.assert_eq(&outline(transcript.items(), None, ""));
}

const REPLIES: &str = r#"
    user_message
    turn_started
    assistant_chunk {"channel": "thinking", "text": "Lost"}
    assistant_chunk {"text": "Bro"}
    reply_discarded
    assistant_chunk {"channel": "thinking", "text": "Hm"}
    assistant_chunk {"text": "Hel"}
    user_message {"text": "Wait"}
    not_invented_yet
    assistant_chunk {"text": "lo"}
    reply_finished
    tool_requested
    tool_executed {"output": "Error: no a", "is_error": true}
    turn_finished"#;

const SUBAGENTS: &str = r#"
    user_message
    turn_started
    subagent_started {"id": "1"}
    @1 run_cost_summary
    @1 tool_requested
    subagent_started {"id": "1.1"}
    @1.1 tool_requested
    turn_finished {"outcome": "cancelled"}
    turn_started
    subagent_started {"id": "1"}
    @1 tool_executed
    @1 assistant_chunk
    @1 run_cost_summary
    @1 turn_finished
    turn_finished"#;

#[test]
fn a_reply_outlasts_a_message_but_not_its_own_failure() {
    check(
        &folded(REPLIES),
        &expect![[r#"
        Done: Hi
        Done: Hm
        Done: Hello
        Done: Wait
        Failed: read a no a
        Done: end of Some(1) can_undo=false is_undone=false
    "#]],
    );
}

#[test]
fn a_resumed_subagent_finishes_its_call_and_keeps_its_cost() {
    let mut transcript = folded(SUBAGENTS);
    transcript.mark_checkpoints(&Checkpoints { next_to_undo: Some(1), undone: Vec::new() });
    check(
        &transcript,
        &expect![[r#"
        Done: Hi
        Stopped: subagent 1 resumed=false Some("$1.0000")
          Done: read a
          Stopped: subagent 1.1 resumed=false None
            Stopped: read a
        Done: end of Some(1) can_undo=false is_undone=false
        Done: subagent 1 resumed=true Some("$2.0000")
          Done: Hi
        Done: end of Some(1) can_undo=true is_undone=false
    "#]],
    );
    assert_eq!(transcript.state().working_subagents, 0);
}

#[test]
fn only_the_turn_that_an_undo_would_take_back_offers_it() {
    let turn = "user_message\nturn_started\nturn_finished\n";
    let mut transcript = folded(&format!("{turn}{turn}user_message\nturn_started {{\"model\": \"\"}}\nturn_finished"));
    transcript.mark_checkpoints(&Checkpoints { next_to_undo: Some(1), undone: vec![4] });
    check(
        &transcript,
        &expect![[r#"
        Done: Hi
        Done: end of Some(1) can_undo=true is_undone=false
        Done: Hi
        Done: end of Some(4) can_undo=false is_undone=true
        Done: Hi
        Done: end of None can_undo=false is_undone=false
    "#]],
    );
}

#[test]
fn a_client_has_the_same_items_however_the_updates_are_batched() {
    let script = [REPLIES, SUBAGENTS, "chat_rewound {\"turn\": 1}", SUBAGENTS, REPLIES].map(str::trim).join("\n");
    for seed in 0..50 {
        let (mut random, mut transcript, mut client) =
            (fastrand::Rng::with_seed(seed), Transcript::default(), Items::default());
        for (number, event) in events(&script) {
            transcript.fold(number, event);
            if random.u8(..4) == 0 {
                transcript.take_updates().into_iter().for_each(|update| client.apply(update));
                assert_eq!(client, *transcript.items());
            }
        }
    }
}

#[test]
fn the_pages_of_a_long_chat_make_up_the_whole_and_only_its_late_calls_are_whole() {
    let call = format!("tool_requested\ntool_executed {{\"output\": \"{}\"}}\n", "é".repeat(2000));
    let mut transcript = folded(&format!("{}\n{}", SUBAGENTS.trim(), call.repeat(450)));
    let (mut client, mut pages) = (Items::default(), 1);
    client.add_page(transcript.take_last_page());
    assert!(client.from(0).all(|item| matches!(&item.body, Body::Call(call) if call.output.len() == 4000)));
    while let Some(end) = client.earlier {
        client.add_page(transcript.page_before(end, false));
        pages += 1;
    }
    assert_eq!((pages, &client), (3, transcript.items()));
    assert_eq!(client.from(0).filter(|item| item.to_markdown().contains("/export")).count(), 250);
}
