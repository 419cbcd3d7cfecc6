//! Research documents and specifications, which are kept in the project.

mod research;
mod specs;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![specs::feature(), research::feature()]
}

/// The first few lines with any of the words, of each file that has them all. A file is its name and its text.
fn lines_with(query: &str, files: impl Iterator<Item = (String, String)>) -> String {
    let (query, mut found) = (query.to_lowercase(), Vec::new());
    for (name, text) in
        files.filter(|(_, text)| query.split_whitespace().all(|word| text.to_lowercase().contains(word)))
    {
        let lines = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| query.split_whitespace().any(|word| line.to_lowercase().contains(word)));
        found.extend(
            lines
                .take(5)
                .map(|(line, number)| format!("{name}:{number}: {}", line[..line.floor_char_boundary(200)].trim())),
        );
    }
    if found.is_empty() { "Nothing matches.".to_owned() } else { found.join("\n") }
}
