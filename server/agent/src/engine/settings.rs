//! The settings and providers, as last read.
//!
//! Each message and command reads them afresh, so a corrected file needs no restart. What is asked at every keystroke
//! gets the cached ones.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use pairls_config::{Config, Problem};
use pairls_llm::Providers;
use pairls_protocol::{Error, ErrorKind};
use parking_lot::Mutex;

use crate::{engine::Project, permission::Agent};

/// How long another program's change to a file can go unseen. pairls's own changes are seen at once.
const MAX_AGE: Duration = Duration::from_secs(2);

pub(super) struct Settings {
    pub(super) config: Config,
    pub(super) providers: Providers,
}

/// The two are kept apart, since only the providers need the keyring.
#[derive(Default)]
pub(super) struct SettingsCache {
    config: Cached<Config>,
    with_providers: Cached<Settings>,
}

/// With the version that it is of, and when it was read.
struct Cached<T>(Mutex<Option<(u64, Instant, Arc<T>)>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Cached<T> {
    fn get(&self, version: u64) -> Option<Arc<T>> {
        let (of, read_at, value) = self.0.lock().clone()?;
        (of == version && read_at.elapsed() < MAX_AGE).then_some(value)
    }

    fn put(&self, version: u64, value: T) -> Arc<T> {
        Arc::clone(&self.0.lock().insert((version, Instant::now(), Arc::new(value))).2)
    }
}

impl Project {
    pub fn config(&self) -> Result<Arc<Config>, Error> {
        let version = self.settings_version();
        self.settings.config.get(version).map_or_else(|| self.read_config(version), Ok)
    }

    /// Has running turns read the rules again.
    pub fn reconsider_rules(&self) {
        self.rules_version.fetch_add(1, Ordering::SeqCst);
    }

    pub(super) async fn cached_settings(self: &Arc<Self>) -> anyhow::Result<Arc<Settings>> {
        match self.settings.with_providers.get(self.settings_version()) {
            Some(settings) => Ok(settings),
            None => self.fresh_settings().await,
        }
    }

    /// They are read on another thread, since a keyring or a login shell can take seconds.
    pub(super) async fn fresh_settings(self: &Arc<Self>) -> anyhow::Result<Arc<Settings>> {
        let project = Arc::clone(self);
        let read = tokio::task::spawn_blocking(move || project.read_settings()).await?;
        if read.is_err() {
            *self.settings.with_providers.0.lock() = None;
        }
        Ok(read?)
    }

    fn read_settings(&self) -> Result<Arc<Settings>, Error> {
        let version = self.settings_version();
        let mut config = Config::clone(&*self.read_config(version)?);
        self.options.agent.iter().try_for_each(|name| Agent::named(&config, name).map(drop))?;
        let stored_keys = self.sources.credentials.all().unwrap_or_else(|error| {
            config.warnings.push(Problem { source: "auth".to_owned(), position: None, message: format!("{error:#}") });
            Default::default()
        });
        let providers = Providers::new(&config, &self.sources, stored_keys);
        providers.secrets().for_each(|(name, secret)| self.secrets().learn(&format!("{name} key"), secret));
        crate::stopwatch::mark("Settings and keys read");
        Ok(self.settings.with_providers.put(version, Settings { config, providers }))
    }

    fn read_config(&self, version: u64) -> Result<Arc<Config>, Error> {
        let loaded = self.sources.load(&self.sections);
        Ok(self.settings.config.put(version, loaded.map_err(|problem| ErrorKind::Config.because(problem.to_string()))?))
    }

    fn settings_version(&self) -> u64 {
        self.sources.version() + self.rules_version.load(Ordering::SeqCst)
    }
}
