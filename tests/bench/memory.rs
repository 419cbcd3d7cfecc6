//! What a recall costs among 100,000 memories: `cargo bench --bench memory`. It downloads the embedding model.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::time::Duration;

use support::*;

const MEMORIES: usize = 100_000;
/// The others have copies of these ones' vectors, which cost the same to scan.
const EMBEDDED: usize = 200;
const QUERIES: usize = 50;

/// From the words of this project's docs, so each is about as frequent as it is in real notes.
fn sentence(random: &mut fastrand::Rng, words: &[&str], length: usize) -> String {
    let start = random.usize(..words.len() - length);
    let mut sentence = words[start..start + length].to_vec();
    sentence[0] = words[random.usize(..words.len())];
    sentence.join(" ")
}

fn fill(home: &Home, ids: std::ops::RangeInclusive<usize>, mut text: impl FnMut() -> String) {
    let mut database = home.database();
    let transaction = database.transaction().unwrap();
    let copy = "INSERT INTO memories (id, scope, project, content, digest, category, confidence, source, created_s, used_s, embedded_by)
        SELECT ?1, scope, project, ?2, randomblob(16), category, confidence, source, created_s, used_s, embedded_by FROM memories WHERE id = 1";
    let index =
        "INSERT INTO memories_words (rowid, scope, words) SELECT id, scope, content FROM memories WHERE id = ?1";
    let embed =
        "INSERT INTO memories_vectors SELECT NULL, ?1, scope, model, vector FROM memories_vectors WHERE owner = ?2";
    for id in ids.map(|id| id as i64) {
        transaction.prepare_cached(copy).unwrap().execute((id, text())).unwrap();
        transaction.prepare_cached(index).unwrap().execute([id]).unwrap();
        transaction.prepare_cached(embed).unwrap().execute([id, id % EMBEDDED as i64 + 1]).unwrap();
    }
    transaction.commit().unwrap();
}

fn main() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap().flatten();
    let prose: String = pages.filter_map(|page| std::fs::read_to_string(page.path()).ok()).collect();
    let words: Vec<_> = prose.split(|char: char| !char.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let (home, mut random) = (Home::new([]), fastrand::Rng::with_seed(1));
    home.run(&["run", "/memory add The first."]).exited(0);
    fill(&home, 2..=EMBEDDED, || sentence(&mut random, &words, 20));
    let mut embedding = home.command(&binary());
    embedding.envs(std::env::vars().filter(|(name, _)| name.starts_with("HF_") || name.starts_with("SSL_")));
    assert!(embedding.args(["run", "/memory semantic on"]).output().unwrap().status.success());
    fill(&home, EMBEDDED + 1..=MEMORIES, || sentence(&mut random, &words, 20));

    println!("| A step with | Median | Slowest | Launch to first request |\n| --- | --- | --- | --- |");
    for (name, semantic, tool) in [
        ("`think`, which does nothing", "off", "think"),
        ("`memory_recall`, by words", "off", "memory_recall"),
        ("`memory_recall`, by words and meaning", "on", "memory_recall"),
    ] {
        home.run(&["run", &format!("/memory semantic {semantic}")]);
        let queries = (0..QUERIES).map(|_| sentence(&mut random, &words, 8));
        home.model
            .script(queries.map(|query| call(tool, json!({ "query": query, "thought": query }))).collect::<Vec<_>>());
        let (before, started) = (home.model.requests().len(), std::time::Instant::now());
        let turn = home.start(&["run", "Recall the settings of the sandbox."]);
        home.model.wait_for_requests(before + 1);
        let launch = started.elapsed();
        turn.finish().exited(0);
        assert!(
            tool == "think"
                || home.model.results().iter().filter(|result| result.starts_with('#')).count() > QUERIES / 2
        );
        let mut steps = home.model.gaps().split_off(before + 1);
        steps.sort();
        println!("| {name} | {} | {} | {} |", ms(steps[steps.len() / 2]), ms(steps[steps.len() - 1]), ms(launch));
    }
}

fn ms(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}
