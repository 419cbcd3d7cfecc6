//! Unified diffs, with or without git's extra headers.

use super::{BadPatch, FilePatch, Hunk, Hunks, stray};

const NO_FILE: &str = "/dev/null";

pub(super) fn parse(lines: &[&str]) -> Result<Vec<FilePatch>, BadPatch> {
    // A removed line can start with `--` too, but a hunk's header does not then follow.
    let starts_file = |at: usize| {
        let starts = ["--- ", "+++ ", "@@"];
        lines.get(at..at + 3).is_some_and(|three| three.iter().zip(starts).all(|(line, start)| line.starts_with(start)))
    };
    // Only a fence around the whole patch ends a hunk. Any other is a line of context that has lost its space.
    let fences = || (0..lines.len()).filter(|&at| lines[at].starts_with("```"));
    let closing_fence = fences().next_back().filter(|_| fences().next() < (0..lines.len()).find(|&at| starts_file(at)));
    let is_version = |line: &&str| line.starts_with(|char: char| char.is_ascii_digit());
    let is_signature = |at: usize| lines[at] == "-- " && lines.get(at + 1).is_some_and(is_version);
    let ends_hunk = |at: usize| {
        is_signature(at)
            || starts_file(at)
            || Some(at) == closing_fence
            || ["@@", "diff ", "Index: "].iter().any(|start| lines[at].starts_with(start))
    };
    let (mut files, mut at, mut is_renaming) = (Vec::new(), 0, false);
    while at < lines.len() {
        if let [from, to, ..] = lines[at..]
            && let (Some(from), Some(to)) = (from.strip_prefix("rename from "), to.strip_prefix("rename to "))
        {
            files.push(FilePatch::Update {
                path: from.to_owned(),
                move_to: Some(to.to_owned()),
                hunks: Hunks::default(),
            });
            is_renaming = true;
        }
        if lines[at].starts_with("Binary files ") || lines[at] == "GIT binary patch" {
            return Err(BadPatch("a binary file cannot be patched".to_owned()));
        }
        if lines[at].starts_with("new mode ") {
            return Err(BadPatch("a patch cannot change a file's mode; use chmod".to_owned()));
        }
        files.extend(empty_file(&lines[at..]));
        is_renaming &= !lines[at].starts_with("diff ");
        if !starts_file(at) {
            at += 1;
            continue;
        }
        let ([old, new], mut hunks) = (paths(lines[at], lines[at + 1]), Hunks::default());
        at += 2;
        while at < lines.len() && lines[at].starts_with("@@") {
            let (mut hunk, start) = (Hunk::default(), at + 1);
            read_header(lines[at], &mut hunk);
            at = (start..lines.len()).find(|&index| ends_hunk(index)).unwrap_or(lines.len());
            hunks.push(hunk, &lines[start..at]).map_err(|index| stray(lines, start + index))?;
        }
        let was_renamed = std::mem::take(&mut is_renaming) && files.pop().is_some();
        files.push(match (old.as_str(), new.as_str()) {
            (NO_FILE, _) => FilePatch::Add { path: new, text: hunks.apply("")?.apply("") },
            (_, NO_FILE) => FilePatch::Delete { path: old, hunks },
            _ if was_renamed => FilePatch::Update { path: old, move_to: Some(new), hunks },
            _ => FilePatch::Update { path: new, move_to: None, hunks },
        });
    }
    Ok(files)
}

/// Git writes no hunk for an empty file that is added or deleted.
fn empty_file(lines: &[&str]) -> Option<FilePatch> {
    let path = lines.first()?.strip_prefix("diff --git ")?.split_once(" b/")?.1.to_owned();
    let section: Vec<_> = lines[1..].iter().take_while(|line| !line.starts_with("diff ")).collect();
    match section.first()?.split_once(" file mode ")?.0 {
        _ if section.iter().any(|line| line.starts_with("@@")) => None,
        "new" => Some(FilePatch::Add { path, text: String::new() }),
        _ => Some(FilePatch::Delete { path, hunks: Hunks::default() }),
    }
}

/// Reads `@@ -12,3 +12,4 @@` or `@@ a line above the hunk`.
pub(super) fn read_header(line: &str, hunk: &mut Hunk) {
    let rest = line.trim_start_matches('@').trim();
    let range = rest
        .strip_prefix('-')
        .and_then(|rest| rest.split(' ').next())
        .map(|range| range.split_once(',').unwrap_or((range, "1")));
    match range.and_then(|(start, count)| Some((start.parse::<usize>().ok()?, count))) {
        // An empty range names the line before it.
        Some((start, count)) => hunk.lines_above = Some(if count == "0" { start } else { start.saturating_sub(1) }),
        None => hunk
            .anchors
            .extend(Some(rest.trim_end_matches('@').trim_end().to_owned()).filter(|anchor| !anchor.is_empty())),
    }
}

/// The paths of a `---` and a `+++` line, less git's prefixes and any time.
fn paths(old: &str, new: &str) -> [String; 2] {
    let [old, new] = [old, new].map(|line| unquoted(line[4..].split('\t').next().unwrap_or_default().trim()));
    let has_prefixes = (old == NO_FILE || old.starts_with("a/")) && (new == NO_FILE || new.starts_with("b/"));
    [old, new].map(|path| if has_prefixes && path != NO_FILE { path[2..].to_owned() } else { path })
}

/// Git puts an unusual name in quotes, with its bytes outside ASCII in octal.
fn unquoted(name: &str) -> String {
    let Some(mut rest) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else { return name.to_owned() };
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let octal = escape.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let (escaped, after) = escape.split_at(if octal.is_some() { 3 } else { escape.ceil_char_boundary(1) });
        bytes.extend(plain.bytes().chain(octal).chain(escaped.bytes().filter(|_| octal.is_none())));
        rest = after;
    }
    String::from_utf8_lossy(&[&bytes, rest.as_bytes()].concat()).into_owned()
}
