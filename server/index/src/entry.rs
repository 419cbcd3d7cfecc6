//! All that is indexed of one file. Its text is cut into chunks at definitions, so that search can score those too.

use std::{ops::Range, path::Path};

use pairls_protocol::index::Symbol;
use pairls_text::Decoded;

use crate::{
    Language,
    imports::import_terms,
    outline::Outline,
    role::Role,
    segment::{Chunk, Field},
    syntax::Syntax,
    words::{add_part_terms, add_terms},
};

/// Of a larger file, only the name is indexed.
pub const MAX_FILE_BYTES: u64 = 2 * 1024 * 1024;
const MIN_CHUNK_LINES: usize = 8;
const MAX_CHUNK_LINES: usize = 120;
/// Text with no definitions is cut at the first blank line after this many.
const PARAGRAPH_CHUNK_LINES: usize = 30;

pub(crate) struct Entry {
    pub(crate) language: Option<&'static Language>,
    pub(crate) role: Role,
    /// Why it was not read in full.
    pub(crate) shortfall: Option<&'static str>,
    pub(crate) symbol_count: usize,
    pub(crate) outline: Outline,
    /// One a line.
    pub(crate) imports: String,
    pub(crate) chunks: Vec<Chunk>,
}

/// A file's text, or why there is none.
pub(crate) fn read(path: &Path, bytes: u64) -> Result<String, &'static str> {
    if bytes > MAX_FILE_BYTES {
        return Err("over 2 MiB");
    }
    let bytes = pairls_workspace::disk::read(path).ok().flatten().ok_or("unreadable")?;
    Ok(without_lone_returns(Decoded::new(&bytes).ok_or("binary")?.text))
}

/// Editors end a line at a lone CR, and tree-sitter does not. Offsets stay as they are.
pub(crate) fn without_lone_returns(text: String) -> String {
    if !text.match_indices('\r').any(|(at, _)| !text[at + 1..].starts_with('\n')) {
        return text;
    }
    pairls_text::lines(&text)
        .flat_map(|line| [line.content, if line.ending == "\r" { "\n" } else { line.ending }])
        .collect()
}

impl Entry {
    /// `path` is absolute, and `inside` the same from its root.
    pub(crate) fn new(path: &str, inside: &str, text: Result<&str, &'static str>) -> Self {
        let (mut shortfall, text) = (text.err(), text.unwrap_or_default());
        let language = Language::of(path, text);
        let mut role = Role::of(inside, text, language.is_some());
        let (symbols, imports) = match language.filter(|_| !text.is_empty()) {
            None => Default::default(),
            Some(language) if language.is_minified(text) => {
                (shortfall, role) = (Some("minified"), Role::Generated);
                Default::default()
            }
            Some(language) => {
                let found = Syntax::of(language, text, false).map(|syntax| (syntax.symbols, syntax.imports));
                shortfall = found.is_none().then_some("too slow to parse");
                found.unwrap_or_default()
            }
        };
        let mut chunks = chunks(text, &symbols);
        chunks[0].steps = text.lines().filter(|line| is_step(line)).count();
        let stem =
            inside.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(inside, |(stem, _)| stem);
        add_terms(if stem.is_empty() { inside } else { stem }, chunks[0].field(Field::Path));
        *chunks[0].field(Field::Imports) =
            language.map(|language| import_terms(path, language, &imports)).unwrap_or_default();
        Self {
            language,
            role,
            shortfall,
            symbol_count: symbols.len(),
            outline: Outline::new(&symbols),
            imports: imports.join("\n"),
            chunks,
        }
    }
}

/// A space would end the term. Few names have one, as `operator new` does.
pub(crate) fn name_term(name: &str) -> String {
    name.replace(' ', "\u{A0}")
}

/// Whether a line branches, loops or returns. These words serve most languages, parsed or not.
fn is_step(line: &str) -> bool {
    let first_word =
        line.trim_start_matches([' ', '\t', '}']).split(|char: char| !char.is_alphanumeric() && char != '_').next();
    matches!(
        first_word,
        Some(
            "if" | "else"
                | "elif"
                | "elsif"
                | "unless"
                | "for"
                | "foreach"
                | "while"
                | "switch"
                | "match"
                | "case"
                | "when"
                | "try"
                | "return"
        )
    )
}

/// At least one.
fn chunks(text: &str, symbols: &[Symbol]) -> Vec<Chunk> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let starts = chunk_starts(&lines, symbols);
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let mut chunks: Vec<_> = starts.iter().map(|start| Chunk::at_line(start + 1)).collect();
    for ((chunk, &start), end) in chunks.iter_mut().zip(&starts).zip(ends) {
        lines[start..end].iter().for_each(|line| add_terms(line, chunk.field(Field::Words)));
    }
    for symbol in symbols {
        let chunk = &mut chunks[starts.partition_point(|&start| start < symbol.spot.line) - 1];
        let name = name_term(&symbol.name);
        chunk.field(Field::Names).extend([&name.to_lowercase(), " "]);
        add_part_terms(&symbol.name, chunk.field(Field::NameWords));
        if symbol.kind.is_major() {
            chunk.field(Field::MajorNames).extend([&name, " "]);
            // A definition says more of what its chunk is about than a mention does.
            for text in [&symbol.name, &symbol.name].into_iter().chain(&symbol.owner) {
                add_terms(text, chunk.field(Field::Words));
            }
        }
    }
    chunks
}

/// Where a definition that follows the lines `above` starts, if its comments and attributes go with it.
pub(crate) fn with_preamble(lines: &[&str], above: Range<usize>) -> usize {
    let is_preamble = |at: &usize| {
        let line = lines[*at].trim_start();
        ["//", "/*", "*", "# ", "#[", "@", "--"].iter().any(|start| line.starts_with(start)) || line.trim_end() == "#"
    };
    above.clone().rev().take_while(is_preamble).last().unwrap_or(above.end)
}

/// Indices of `lines`, from 0 up.
fn chunk_starts(lines: &[&str], symbols: &[Symbol]) -> Vec<usize> {
    let mut is_start = vec![false; lines.len()];
    let mut previous_start = 0;
    for symbol in symbols.iter().filter(|symbol| symbol.kind.is_major() && symbol.first_line <= lines.len()) {
        let first = symbol.first_line - 1;
        is_start[with_preamble(lines, previous_start..first)] = true;
        previous_start = first + 1;
    }
    let mut starts = vec![0];
    for (at, line) in lines.iter().enumerate() {
        let length = at - starts[starts.len() - 1];
        let ends_paragraph = symbols.is_empty() && length >= PARAGRAPH_CHUNK_LINES && line.trim().is_empty();
        if (is_start[at] && length >= MIN_CHUNK_LINES) || ends_paragraph || length >= MAX_CHUNK_LINES {
            starts.push(at);
        }
    }
    starts
}
