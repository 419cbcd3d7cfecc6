//! A table of texts that can be searched by their words. Memories are one, and passages of chats another.

use foldhash::HashMap;
use pairls_store::rusqlite::{self, Connection};

const MAX_WORDS: usize = 24;
/// How many occurrences one search reads. Of a word that has more than its share, only the latest count.
const MAX_OCCURRENCES: usize = 40_000;
pub(super) const CANDIDATES: usize = 100;
const COMMON: &str = "a about an and any are as at be but by can did do does for from had has have how i if in is it its \
                      me my no not of on or our please s should so t that the their them then there these they this to us \
                      was we were what when where which who why will with would you your";

/// The tables that go with one that has `id`, `scope`, `content` and `embedded_by`.
macro_rules! search_tables {
    ($table:literal) => {
        concat!(
            "CREATE VIRTUAL TABLE ",
            $table,
            "_words USING fts5 (scope, words, tokenize = 'porter unicode61 remove_diacritics 2');
            INSERT INTO ",
            $table,
            "_words (",
            $table,
            "_words, rank) VALUES ('secure-delete', 1);
            CREATE TRIGGER ",
            $table,
            "_deleted AFTER DELETE ON ",
            $table,
            "
                BEGIN DELETE FROM ",
            $table,
            "_words WHERE rowid = old.id; END;
            CREATE INDEX ",
            $table,
            "_by_embedding ON ",
            $table,
            " (scope, embedded_by);
            CREATE TABLE ",
            $table,
            "_vectors (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                owner INTEGER NOT NULL UNIQUE REFERENCES ",
            $table,
            " ON DELETE CASCADE,
                scope TEXT NOT NULL,
                model INTEGER NOT NULL,
                vector BLOB NOT NULL
            );"
        )
    };
}
pub(super) use search_tables;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shelf(pub(super) &'static str);

/// A row's id, and how well it matches, from 0 to 1.
pub(super) type Hit = (i64, f32);

impl Shelf {
    pub(super) fn index(self, connection: &Connection, id: i64, scope: &str, text: &str) -> rusqlite::Result<()> {
        let sql = format!("INSERT OR REPLACE INTO {}_words (rowid, scope, words) VALUES (?1, ?2, ?3)", self.0);
        connection.prepare_cached(&sql)?.execute((id, scope, spaced(text))).map(drop)
    }

    /// The rows that have at least `least` of the words, or all of them if there are fewer. Rare words count most.
    ///
    /// FTS5's own ranking reads the length of every row that matches, which is too slow for a common word.
    pub(super) fn by_words(
        self,
        connection: &Connection,
        scopes: &[String; 2],
        words: &[String],
        least: usize,
    ) -> rusqlite::Result<Vec<Hit>> {
        let table = self.0;
        let rows: f64 =
            connection.query_row(&format!("SELECT coalesce(max(id), 0) FROM {table}"), [], |row| row.get(0))?;
        let sql = format!("SELECT rowid FROM {table}_words WHERE {table}_words MATCH ?1 ORDER BY rowid DESC LIMIT ?2");
        let (mut matching, share) = (connection.prepare_cached(&sql)?, MAX_OCCURRENCES / words.len().max(4));
        let (mut found, mut whole) = (HashMap::<i64, (f32, usize)>::default(), 0.0);
        for word in words {
            let query = format!("words : \"{word}\" AND scope : ({} OR {})", scopes[0], scopes[1]);
            let ids = matching.query_map((query, share as i64), |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
            let Some(&oldest) = ids.last() else { continue };
            let among = if ids.len() < share { rows } else { rows - oldest as f64 + 1.0 };
            let weight = (1.0 + among / ids.len() as f64).ln() as f32;
            whole += weight;
            for id in ids {
                let (score, count) = found.entry(id).or_default();
                (*score, *count) = (*score + weight, *count + 1);
            }
        }
        let enough = found.into_iter().filter(|(_, (_, count))| *count >= least.min(words.len()));
        Ok(best(enough.map(|(id, (score, _))| (id, score / whole)).collect()))
    }
}

/// Of equals, the latest first.
pub(super) fn best(mut hits: Vec<Hit>) -> Vec<Hit> {
    let order = |a: &Hit, b: &Hit| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0));
    if hits.len() > CANDIDATES {
        hits.select_nth_unstable_by(CANDIDATES, order);
        hits.truncate(CANDIDATES);
    }
    hits.sort_by(order);
    hits
}

/// The words of a query that say something, in lower case.
pub(super) fn words_of(query: &str) -> Vec<String> {
    let text = spaced(&query[..query.floor_char_boundary(4_000)]).to_lowercase();
    let mut words: Vec<_> = text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.sort_by_key(|word| (std::cmp::Reverse(word.len()), *word));
    words.dedup();
    let telling: Vec<_> =
        words.iter().copied().filter(|word| COMMON.split(' ').all(|common| common != *word)).collect();
    (if telling.is_empty() { words } else { telling }).into_iter().take(MAX_WORDS).map(str::to_owned).collect()
}

/// Each character of a script that has no spaces is a word. A `camelCase` name is one, and so is each of its parts.
fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for char in text.chars() {
        let stands_alone = matches!(char, '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}');
        if stands_alone { spaced.extend([' ', char, ' ']) } else { spaced.push(char) }
    }
    for word in text.split(|char: char| !char.is_ascii_alphanumeric()) {
        let parts = word.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
        parts
            .filter(|part| part.len() < word.len())
            .for_each(|part| spaced.extend([" ", &String::from_utf8_lossy(part)]));
    }
    spaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_plain_words() {
        assert_eq!(words_of("what's the \"staging-host\" OR* NEAR(x)?"), ["staging", "host", "near", "x"]);
        assert_eq!(words_of("parseHeader 東京"), ["parseheader", "header", "parse", "京", "東"]);
        assert_eq!(words_of("to be"), ["be", "to"]);
    }
}
