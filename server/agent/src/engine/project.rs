//! What all the chats of one project share.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicU64},
};

use anyhow::{Context as _, ensure};
use pairls_changes::Changes;
use pairls_config::{Credential, Environment, Folders, Locations, Sections, Sources};
use pairls_protocol::SessionId;
use pairls_store::{Database, Store};
use pairls_workspace::{Workspace, Writer};
use tokio_util::sync::CancellationToken;

use super::{prompts::Prompts, sessions::Sessions, settings::SettingsCache};
use crate::{
    engine::Feature,
    log::{Effort, Secrets},
    session::States,
};

pub struct Project {
    pub(crate) options: Options,
    pub(crate) features: Vec<Feature>,
    pub(crate) prompts: Prompts,
    pub(crate) sources: Sources,
    pub(super) sections: Sections,
    pub(super) settings: SettingsCache,
    /// Counts the changes to rules, modes and agents that this process has made.
    pub(super) rules_version: AtomicU64,
    pub(super) changes: Arc<Changes>,
    pub(super) store: Store,
    pub(super) sessions: Sessions,
    secrets: Arc<Secrets>,
    stopping: CancellationToken,
    states: States,
}

/// What the front end that starts an engine decides.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Overrides the settings and each chat's choice.
    pub model: Option<String>,
    /// Each chat's, until the user picks another in it.
    pub agent: Option<String>,
    pub effort: Option<Effort>,
    pub mode: Option<pairls_protocol::request::Mode>,
    /// These override the settings'.
    pub limits: pairls_protocol::Limits,
    /// Answers every `ask` with yes.
    pub says_yes: bool,
    /// Whether someone is there to answer prompts. If not, `ask` means no.
    pub is_attended: bool,
    /// Whether it stays until it is told to go, rather than for one turn or one answer.
    pub is_lasting: bool,
}

impl Project {
    pub(crate) fn new(
        sources: Sources,
        workspace: Workspace,
        options: Options,
        features: Vec<Feature>,
    ) -> anyhow::Result<Self> {
        let data = &sources.folders.data;
        pairls_os::files::create_private_folder(data).with_context(|| format!("cannot make {}", data.display()))?;
        let migrations = features.iter().flat_map(|feature| feature.migrations.clone());
        let store = Store::new(data, pairls_changes::MIGRATIONS.into_iter().chain(migrations).collect());
        super::moving::follow(&sources, &store, workspace.root())
            .unwrap_or_else(|error| tracing::warn!("a move of the project would not be noticed: {error}"));
        Ok(Self {
            changes: Arc::new(Changes::new(Writer::new(workspace), store.clone(), &sources.folders)),
            secrets: Arc::new(Secrets::new(&sources.environment)),
            sections: Sections::from_iter(features.iter().flat_map(|feature| feature.settings.clone()))
                .importing(features.iter().flat_map(|feature| feature.importers.clone())),
            store,
            options,
            features,
            sources,
            settings: SettingsCache::default(),
            rules_version: AtomicU64::new(0),
            prompts: Prompts::default(),
            stopping: CancellationToken::new(),
            sessions: Sessions::default(),
            states: States::default(),
        })
    }

    /// What the database knows this project by.
    pub fn key(&self) -> String {
        self.workspace().root().display().to_string()
    }

    /// The workspace that new chats get.
    pub fn workspace(&self) -> &Arc<Workspace> {
        self.changes.workspace()
    }

    pub fn locations(&self) -> &Locations {
        &self.sources
    }

    pub fn environment(&self) -> &Environment {
        &self.sources.environment
    }

    pub fn folders(&self) -> &Folders {
        &self.sources.folders
    }

    pub(crate) fn copies_of(&self, chat: &SessionId) -> PathBuf {
        self.folders().data.join("copies").join(&chat.0)
    }

    /// For the tables that a feature's migrations have made.
    pub fn database(&self) -> &Database {
        &self.store
    }

    /// The stored secret of a service that a feature has declared, named `SERVICE` or `SERVICE:ACCOUNT`.
    pub fn credential(&self, name: &str) -> anyhow::Result<Credential> {
        let service = name.split_once(':').map_or(name, |(service, _)| service);
        let is_declared = self.features.iter().any(|feature| feature.services.contains(&service));
        ensure!(is_declared, "no feature signs in to `{service}`");
        Ok(self.sources.credentials.named(name))
    }

    pub fn secrets(&self) -> &Arc<Secrets> {
        &self.secrets
    }

    /// A feature's own value for this project.
    pub fn state<State: Default + Send + Sync + 'static>(&self) -> Arc<State> {
        self.states.get()
    }

    /// Whether a built-in slash command has this name.
    pub fn has_command(&self, name: &str) -> bool {
        self.features.iter().flat_map(|feature| &feature.commands).any(|command| command.is_named(name))
    }

    /// Whether there is a user to answer prompts.
    pub fn is_attended(&self) -> bool {
        self.options.is_attended
    }

    pub fn is_lasting(&self) -> bool {
        self.options.is_lasting
    }

    /// Is cancelled at the engine's shutdown.
    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }
}
