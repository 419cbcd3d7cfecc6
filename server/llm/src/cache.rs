//! Small JSON files that can be made again.

use std::{fs, io, io::Write, path::Path};

/// Another pairls that reads it meanwhile finds the old content or the new.
pub(crate) fn save(file: &Path, content: &impl serde::Serialize) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(&serde_json::to_vec(content)?)?;
    new.persist(file).map(drop).map_err(|error| error.error)
}
