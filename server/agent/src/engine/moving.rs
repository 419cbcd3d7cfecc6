//! Has chats, checkpoints and the user's own settings follow a project that was renamed or moved.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pairls_config::{Locations, Sources};
use pairls_os::files::{create_private_folder, identity, name_from_bytes};
use pairls_store::{Store, rusqlite::Connection};

/// The database's part is queued ahead of every other use of it.
pub(super) fn follow(sources: &Sources, store: &Store, root: &Path) -> std::io::Result<()> {
    let folder = sources.folders.data.join("projects");
    let Some(note) = identity(root).map(|name| folder.join(name)) else { return Ok(()) };
    let (last, now) = (fs::read(&note).ok().map(|bytes| PathBuf::from(name_from_bytes(&bytes))), root.to_owned());
    let remember = move |root: &Path| {
        create_private_folder(&folder).and_then(|()| fs::write(note, root.as_os_str().as_encoded_bytes()))
    };
    let old = match last {
        None => return remember(root),
        // A mount can show one folder in two places.
        Some(last) if identity(&last) == identity(root) => return Ok(()),
        Some(last) => last,
    };
    let old_settings = Locations { project: old.clone(), ..Locations::clone(sources) }.personal_file();
    if old_settings.exists() && !sources.personal_file().exists() {
        fs::copy(old_settings, sources.personal_file())?;
    }
    drop(store.run(move |database| {
        let moved = move_rows(database, &old.display().to_string(), &now.display().to_string());
        moved
            .inspect_err(|error| tracing::warn!("the chats of {} did not follow it: {error}", old.display()))
            .map(|()| drop(remember(&now)))
    }));
    Ok(())
}

fn move_rows(database: &mut Connection, old: &str, new: &str) -> pairls_store::rusqlite::Result<()> {
    let transaction = database.transaction()?;
    pairls_changes::move_paths(&transaction, old, new)?;
    let sql = "SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
               WHERE tables.type = 'table' AND columns.name = 'project'";
    let tables: Vec<String> = transaction.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for table in tables {
        transaction.execute(&format!("UPDATE OR IGNORE {table} SET project = ?2 WHERE project = ?1"), [old, new])?;
    }
    transaction.commit()
}
