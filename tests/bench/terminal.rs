//! What a frame of the terminal interface costs, in a short chat and a long one: `cargo bench --bench terminal`.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

use std::time::{Instant, SystemTime};

use pairls_protocol::{
    Body, Item, ItemState, SessionId,
    transcript::{TranscriptChanged, Update},
};
use pairls_tui::{App, Preferences};
use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{self, KeyCode},
};

const FRAMES: usize = 300;
const REPLY: &str = "The cause is in **`parse`**, which drops the sign:\n\n- it trims first\n- and then reads digits\n\n\
                     ```rust\nfn parse(text: &str) -> Option<i64> {\n    text.trim().parse().ok() // NUMBER\n}\n```\n";

fn main() {
    println!(
        "| Median and worst of {FRAMES} frames at 160x50, in ms | Unchanged | Streaming | Paging up |\n| --- | --- | --- | --- |"
    );
    for messages in [100, 10_000] {
        let session = SessionId("chat".into());
        let mut app = App::new("/project".into(), session.clone(), Preferences::default(), SystemTime::now());
        let changed = |updates| TranscriptChanged { session: session.clone(), updates, ..Default::default() };
        for id in 1..=messages {
            let body = match id % 2 {
                1 => Body::Message { text: format!("Why does test {id} fail?"), images: 0, attached: Vec::new() },
                _ => Body::Reply { text: REPLY.replace("NUMBER", &id.to_string()) },
            };
            app.receive(changed(vec![Update::Upsert { item: Item::new(id, None, ItemState::Done, body).into() }]));
        }
        let mut terminal = Terminal::new(TestBackend::new(160, 50)).unwrap();
        terminal.draw(|frame| app.draw(frame)).unwrap();
        let mut measure = |step: &mut dyn FnMut(&mut App)| {
            let mut times: Vec<_> = std::iter::repeat_with(|| {
                let started = Instant::now();
                step(&mut app);
                terminal.draw(|frame| app.draw(frame)).unwrap();
                started.elapsed().as_secs_f64() * 1000.0
            })
            .take(FRAMES)
            .collect();
            times.sort_by(f64::total_cmp);
            format!("{:.2}, {:.2}", times[FRAMES / 2], times[FRAMES - 1])
        };
        let mut words = REPLY.split_inclusive(' ').cycle();
        let figures = [
            measure(&mut |_| {}),
            measure(&mut |app| {
                app.receive(changed(vec![Update::Append { id: messages, text: words.next().unwrap().to_owned() }]))
            }),
            measure(&mut |app| app.input(vec![event::Event::Key(KeyCode::PageUp.into())])),
        ];
        println!("| {messages} messages | {} |", figures.join(" | "));
    }
}
