//! A file of lines that several processes add to, and that makes way for a new one when it is full.

use std::{
    fs::{self},
    io::{self, Write},
    path::Path,
};

use pairls_os::files::{is_at, open_private_for_appending};

const FULL_BYTES: u64 = 2 * 1024 * 1024;
const OLDER_FILES: u32 = 4;
const MAX_LINE_BYTES: usize = 2_000;

/// `text` stays on one line, so that nothing in it can pass for another entry.
pub(super) fn append(path: &Path, text: &str) -> io::Result<()> {
    let text = pairls_protocol::harmless(&text[..text.floor_char_boundary(MAX_LINE_BYTES)]).replace('\n', " ");
    let line = format!("{:.3} {} {}\n", jiff::Timestamp::now(), std::process::id(), text.trim_end());
    let open = || open_private_for_appending(path);
    let mut file = open()
        .or_else(|_| pairls_os::files::create_private_folder(path.parent().unwrap_or(path)).and_then(|()| open()))?;
    file.write_all(line.as_bytes())?;
    // Another process may be moving it aside, or may have done so since it was opened.
    if file.metadata()?.len() >= FULL_BYTES && file.try_lock().is_ok() && is_at(&file, path) {
        let older = |age: u32| path.with_added_extension(age.to_string());
        (1..OLDER_FILES).rev().for_each(|age| _ = fs::rename(older(age), older(age + 1)));
        fs::rename(path, older(1))?;
    }
    Ok(())
}

pub(super) fn last_lines(path: &Path, count: usize) -> io::Result<String> {
    let read = |path: &Path| match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read,
    };
    let bytes = [read(&path.with_added_extension("1"))?, read(path)?].concat();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    Ok(lines[lines.len().saturating_sub(count)..].join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_side_by_side_keep_whole_lines_in_a_bounded_number_of_full_files() {
        let folder = tempfile::tempdir().unwrap();
        let (path, text) = (folder.path().join("logs/a.log"), "forged\n\x1b[2J".repeat(500));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..1_500).for_each(|_| _ = append(&path, &text)));
            }
        });
        append(&path, "last").unwrap();

        assert!(last_lines(&path, 2).unwrap().ends_with(" last"));
        assert!(!path.with_added_extension("5").exists());
        for age in 1..=OLDER_FILES {
            let content = fs::read_to_string(path.with_added_extension(age.to_string())).unwrap();
            assert!((FULL_BYTES..2 * FULL_BYTES).contains(&(content.len() as u64)));
            assert!(content.lines().all(|line| line.starts_with("20") && !line.contains('\x1b')));
        }
    }
}
