//! Keys, encrypted at rest. The key to them is in the system's keyring or, where none runs, in a file kept apart.
//!
//! The stored form is two bytes (the version, and where the key is), a nonce, and XChaCha20-Poly1305 of a JSON object.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::ErrorKind,
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context, anyhow, bail};
use chacha20poly1305::{
    Key, XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, KeyInit},
};

use crate::{Folders, edit};

const VERSION: u8 = 1;
const NONCE_BYTES: usize = 24;

#[derive(Clone)]
pub struct Credentials {
    data: PathBuf,
    state: PathBuf,
    /// Kept, since a keyring may ask the user each time.
    key: Arc<OnceLock<Key>>,
    changes: Arc<AtomicU64>,
}

/// The way to one stored secret, and to no other. A keyring may block.
#[derive(Debug, Clone)]
pub struct Credential {
    all: Credentials,
    name: String,
}

impl Credential {
    pub fn get(&self) -> anyhow::Result<Option<String>> {
        Ok(self.all.all()?.remove(&self.name))
    }

    pub fn set(&self, secret: &str) -> anyhow::Result<()> {
        self.all.set(&self.name, secret, KeyPlace::Keyring).map(drop)
    }

    /// Returns whether there was one.
    pub fn remove(&self) -> anyhow::Result<bool> {
        self.all.remove(&self.name)
    }
}

/// Where the key that opens the credentials is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyPlace {
    Keyring = 0,
    File = 1,
}

// Written out so that the key cannot reach a log.
impl std::fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.file().fmt(formatter)
    }
}

impl Credentials {
    pub(crate) fn new(folders: &Folders) -> Self {
        Self { data: folders.data.clone(), state: folders.state.clone(), key: Arc::default(), changes: Arc::default() }
    }

    pub fn named(&self, name: &str) -> Credential {
        Credential { all: self.clone(), name: name.to_owned() }
    }

    pub(crate) fn version(&self) -> u64 {
        self.changes.load(Ordering::SeqCst)
    }

    /// Each secret by its name. With none stored, no keyring is reached.
    pub fn all(&self) -> anyhow::Result<BTreeMap<String, String>> {
        Ok(self.open()?.map(|(_, secrets)| secrets).unwrap_or_default())
    }

    /// Stores a secret. `place` is a wish, and counts only for the first one.
    pub fn set(&self, name: &str, secret: &str, place: KeyPlace) -> anyhow::Result<KeyPlace> {
        let _lock = self.lock()?;
        let (place, mut secrets) = match self.open()? {
            Some(stored) => stored,
            None => (self.make_key(place)?, BTreeMap::new()),
        };
        secrets.insert(name.to_owned(), secret.to_owned());
        self.seal(place, &secrets).map(|()| place)
    }

    /// Returns whether there was such a secret.
    pub fn remove(&self, name: &str) -> anyhow::Result<bool> {
        let _lock = self.lock()?;
        let Some((place, mut secrets)) = self.open()? else { return Ok(false) };
        let was_there = secrets.remove(name).is_some();
        self.seal(place, &secrets).map(|()| was_there)
    }

    pub fn key_file(&self) -> PathBuf {
        self.state.join("credentials.key")
    }

    fn file(&self) -> PathBuf {
        self.data.join("credentials")
    }

    fn lock(&self) -> anyhow::Result<File> {
        pairls_os::files::create_private_folder(&self.data)
            .and_then(|()| pairls_os::files::lock_folder(&self.data))
            .with_context(|| format!("cannot write in {}", self.data.display()))
    }

    fn open(&self) -> anyhow::Result<Option<(KeyPlace, BTreeMap<String, String>)>> {
        let damaged = || format!("they are damaged; to start again, delete {}", self.file().display());
        let open = || {
            let stored = match fs::read(self.file()) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                stored => stored?,
            };
            let (place, rest) = match &stored[..] {
                [VERSION, 0, rest @ ..] => (KeyPlace::Keyring, rest),
                [VERSION, 1, rest @ ..] => (KeyPlace::File, rest),
                _ => bail!("{} is damaged, or was written by a newer pairls", self.file().display()),
            };
            let (nonce, sealed) = rest.split_first_chunk::<NONCE_BYTES>().with_context(damaged)?;
            let plain = self.cipher(place)?.decrypt(&XNonce::from(*nonce), sealed);
            let plain = plain.map_err(|_| anyhow!(damaged()))?;
            Ok(Some((place, serde_json::from_slice(&plain)?)))
        };
        open().context("cannot open the stored keys")
    }

    fn seal(&self, place: KeyPlace, secrets: &BTreeMap<String, String>) -> anyhow::Result<()> {
        let nonce = XNonce::generate();
        let sealed = self.cipher(place)?.encrypt(&nonce, &serde_json::to_vec(secrets)?[..]);
        let stored = [&[VERSION, place as u8][..], &nonce, &sealed.map_err(|_| anyhow!("cannot encrypt"))?].concat();
        edit::replace(&self.data, &self.file(), stored)
            .inspect(|()| _ = self.changes.fetch_add(1, Ordering::SeqCst))
            .with_context(|| format!("cannot save {}", self.file().display()))
    }

    fn cipher(&self, place: KeyPlace) -> anyhow::Result<XChaCha20Poly1305> {
        if let Some(key) = self.key.get() {
            return Ok(XChaCha20Poly1305::new(key));
        }
        let hex = match place {
            KeyPlace::Keyring => self
                .entry()
                .and_then(|entry| entry.get_password())
                .context("the system's keyring is out of reach, or locked")?,
            KeyPlace::File => {
                fs::read_to_string(self.key_file()).with_context(|| self.key_file().display().to_string())?
            }
        };
        let key = blake3::Hash::from_hex(hex.trim()).context("the key is damaged")?;
        Ok(XChaCha20Poly1305::new(self.key.get_or_init(|| Key::from(*key.as_bytes()))))
    }

    fn make_key(&self, wish: KeyPlace) -> anyhow::Result<KeyPlace> {
        // As text, which is all that some keyrings take.
        let hex = blake3::Hash::from_bytes((*self.key.get_or_init(Key::generate)).into()).to_hex();
        if wish == KeyPlace::Keyring && self.entry().and_then(|entry| entry.set_password(&hex)).is_ok() {
            return Ok(KeyPlace::Keyring);
        }
        let saved = pairls_os::files::create_private_folder(&self.state)
            .and_then(|()| edit::replace(&self.state, &self.key_file(), &*hex));
        saved.map(|()| KeyPlace::File).with_context(|| format!("cannot save {}", self.key_file().display()))
    }

    /// One for each data folder, since one keyring can serve several.
    fn entry(&self) -> keyring::Result<keyring::Entry> {
        keyring::Entry::new("pairls", &Folders::key_of(&self.data))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_unreadable_at_rest_and_damage_is_never_written_over() {
        let home = tempfile::tempdir().unwrap();
        let fresh = || Credentials::new(&Folders::under(home.path()));
        fresh().set("one", "made-up-key", KeyPlace::File).unwrap();
        fresh().set("two", "other", KeyPlace::Keyring).unwrap();
        assert!(fresh().remove("two").unwrap() && !fresh().remove("two").unwrap());
        assert_eq!(fresh().all().unwrap(), [("one".to_owned(), "made-up-key".to_owned())].into());

        let mut stored = fs::read(fresh().file()).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains("made-up"));
        stored[30] ^= 1;
        fs::write(fresh().file(), &stored).unwrap();
        assert!(format!("{:#}", fresh().set("three", "x", KeyPlace::File).unwrap_err()).contains("damaged"));
        assert_eq!(fs::read(fresh().file()).unwrap(), stored);
    }
}
