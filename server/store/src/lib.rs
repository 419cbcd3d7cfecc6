//! The database: each session's log, the schema's versions, and the lock that says who may write a log.
//!
//! What a record means is the engine's business; here it is a numbered piece of text.

mod log;
mod migration;

use pairls_os::files::is_at;
use std::{
    fs::{self, File, TryLockError},
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
pub use log::{Entry, SessionRow};
pub use migration::Migrations;
pub use rusqlite;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tokio::sync::oneshot;

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce(anyhow::Result<&mut Connection>) + Send>;

/// A handle to the one thread that talks to SQLite.
#[derive(Debug, Clone)]
pub struct Database {
    folder: PathBuf,
    jobs: mpsc::Sender<Job>,
}

/// The database, with the sessions and logs in it.
#[derive(Debug, Clone)]
pub struct Store(Database);

impl std::ops::Deref for Store {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.0
    }
}

/// The right to write one session's log. The system takes it back when the process dies.
#[derive(Debug)]
pub struct SessionLock(#[expect(dead_code, reason = "held for its lock")] File, PathBuf);

impl Drop for SessionLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.1);
    }
}

/// Any failure of the database, with what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unusable(String);

impl Store {
    /// Returns at once. The database is opened at its first use, and again at the next if that fails.
    pub fn new(folder: &Path, migrations: Vec<Migrations>) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let store = Self(Database { folder: folder.to_owned(), jobs });
        let path = store.path();
        std::thread::spawn(move || {
            let mut connection = None;
            for job in queue {
                let ready = match connection.take().map_or_else(|| open(&path, &migrations), Ok) {
                    Ok(opened) => Ok(connection.insert(opened)),
                    Err(error) => Err(error),
                };
                // The job's caller sees a panic as an error, and other sessions carry on.
                let _ = catch_unwind(AssertUnwindSafe(|| job(ready)));
            }
        });
        store
    }
}

impl Database {
    fn path(&self) -> PathBuf {
        self.folder.join("pairls.db")
    }

    /// Runs `work` on the database's thread. Jobs run in the order of the calls, even if their futures are dropped.
    pub fn run<T, Work>(&self, work: Work) -> impl Future<Output = anyhow::Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        let _ = self.jobs.send(Box::new(move |connection| {
            let _ = reply.send(connection.and_then(|connection| Ok(work(connection)?)));
        }));
        let path = self.path();
        async move {
            let result = result.await.unwrap_or_else(|_| Err(anyhow!("internal error")));
            result.map_err(|error| explained(&error, &path))
        }
    }

    /// `None` while another holder has it.
    pub fn try_lock(&self, session: &str) -> anyhow::Result<Option<SessionLock>> {
        let folder = self.folder.join("locks");
        let file = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(session)));
        let file = file.with_context(|| format!("cannot write in {}", folder.display()))?;
        match file.try_lock() {
            // Its last holder may have removed it since we opened it.
            Ok(()) if !is_at(&file, &folder.join(session)) => self.try_lock(session),
            Ok(()) => Ok(Some(SessionLock(file, folder.join(session)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the chat"),
        }
    }
}

/// The database is the user's history, so whatever is wrong with it, it is theirs to move or delete.
fn explained(error: &anyhow::Error, path: &Path) -> anyhow::Error {
    let code = error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    let advice = match code {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            ". Another program has kept it locked; close that, and go on"
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            ". The disk may be full; free some space, and go on. What was stored is safe"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            ". It is damaged, and pairls has left it as it is. Restore a backup, rescue it with sqlite3's `.recover`, or \
             move it away to start without your chats"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            ". Check that you may write to it and to its folder"
        }
        _ => "",
    };
    // SQLite's own chain says the same thing twice.
    let causes = error.chain().take_while(|cause| !cause.is::<rusqlite::ffi::Error>());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    Unusable(format!("cannot use the database {}: {}{advice}", path.display(), causes.join(": "))).into()
}

/// Runs a new connection's first statements. SQLite does not wait when two processes switch to WAL at once.
pub fn set_up(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let started = Instant::now();
    loop {
        match connection.execute_batch(sql) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}

fn open(path: &Path, migrations: &[Migrations]) -> anyhow::Result<Connection> {
    let mut connection = Connection::open(path)?;

    // A transaction that starts as a reader fails, without waiting, if another process writes before it does.
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    // With `auto_vacuum`, deleting a chat gives its space back. Setting it is a write, which only a new file needs.
    let vacuum = if fs::metadata(path)?.len() == 0 { "PRAGMA auto_vacuum = FULL;" } else { "" };
    set_up(
        &connection,
        &format!(
            "{vacuum} PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
        ),
    )?;
    [log::MIGRATIONS].iter().chain(migrations).try_for_each(|owner| owner.apply(&mut connection))?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_has_one_writer_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| Store::new(folder.path(), Vec::new()));
        let held = first.try_lock("a").unwrap();
        assert!(held.is_some() && second.try_lock("a").unwrap().is_none());
        assert!(second.try_lock("b").unwrap().is_some());
        drop(held);
        assert!(second.try_lock("a").unwrap().is_some());
    }

    #[tokio::test]
    async fn a_damaged_database_is_named_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path(), Vec::new());
        fs::write(store.path(), "not a database, but somebody's file").unwrap();
        let message = format!("{:#}", store.sessions("p").await.unwrap_err());
        assert!(message.contains("pairls.db") && message.contains("not a database"), "{message}");
        assert_eq!(fs::read(store.path()).unwrap(), b"not a database, but somebody's file");
    }
}
