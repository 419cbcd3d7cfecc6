//! The `*** Begin Patch` format that GPT models are trained on.

use super::{BadPatch, FilePatch, Hunk, Hunks, stray, unified};

const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";

pub(super) fn is_header(line: &str) -> bool {
    [ADD, DELETE, UPDATE].iter().any(|header| line.starts_with(header))
}

/// Whatever is around the envelope, such as a fence or a here-document, is skipped.
pub(super) fn parse(lines: &[&str]) -> Result<Vec<FilePatch>, BadPatch> {
    let mut files = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| is_header(line)) {
        let length = lines[index + 1..].iter().position(|line| is_header(line) || line.trim_end() == "*** End Patch");
        let body = index + 1..length.map_or(lines.len(), |length| index + 1 + length);
        let path = line.split_once(':').map(|(_, path)| path.trim().to_owned()).unwrap_or_default();
        files.push(if line.starts_with(ADD) {
            let end = body.clone().rfind(|&index| !lines[index].is_empty()).map_or(body.start, |last| last + 1);
            let added = |index: usize| {
                lines[index]
                    .strip_prefix('+')
                    .or(lines[index].is_empty().then_some(""))
                    .ok_or_else(|| stray(lines, index))
            };
            FilePatch::Add {
                path,
                text: (body.start..end).map(|index| Ok(format!("{}\n", added(index)?))).collect::<Result<_, _>>()?,
            }
        } else if line.starts_with(DELETE) {
            FilePatch::Delete { path, hunks: Hunks::default() }
        } else {
            let move_to = lines[body.clone()]
                .first()
                .and_then(|line| line.strip_prefix("*** Move to:"))
                .map(|path| path.trim().to_owned());
            FilePatch::Update {
                path,
                hunks: hunks(lines, body.start + usize::from(move_to.is_some()), body.end)?,
                move_to,
            }
        });
    }
    Ok(files)
}

fn hunks(lines: &[&str], mut at: usize, end: usize) -> Result<Hunks, BadPatch> {
    let (mut hunks, is_end_mark) = (Hunks::default(), |line: &str| line.trim_end() == "*** End of File");
    while at < end {
        let mut hunk = Hunk::default();
        while at < end && lines[at].starts_with("@@") {
            unified::read_header(lines[at], &mut hunk);
            at += 1;
        }
        let start = at;
        at = (start..end).find(|&index| lines[index].starts_with("@@") || is_end_mark(lines[index])).unwrap_or(end);
        hunk.is_at_end = at < end && is_end_mark(lines[at]);
        let next = at + usize::from(hunk.is_at_end);
        hunks.push(hunk, &lines[start..at]).map_err(|index| stray(lines, start + index))?;
        at = next;
    }
    Ok(hunks)
}
