//! Puts an engine together.

use std::path::PathBuf;

use anyhow::Context;
use pairls_agent::{Engine, Feature, Options};
use pairls_config::{Environment, Folders, Sources};
use pairls_lsp::Handshake;
use pairls_workspace::Workspace;
use serde_json::Value;

pub(super) struct Launcher {
    folders: Folders,
    config_file: Option<PathBuf>,
}

impl Launcher {
    pub(super) fn new(config_file: Option<PathBuf>) -> anyhow::Result<Self> {
        Ok(Self { folders: Folders::of_user()?, config_file })
    }

    /// An engine for the current folder.
    pub(super) fn on_disk(&self, options: Options) -> anyhow::Result<Engine> {
        let root = std::env::current_dir().context("cannot tell the current folder")?;
        self.start(Workspace::on_disk(&root, &self.folders.all()), Value::Null, options, Feature::default())
    }

    pub(super) fn for_editor(
        &self,
        Handshake { root, settings, buffers, editor }: Handshake,
    ) -> anyhow::Result<Engine> {
        let workspace = Workspace::new(&root, &self.folders.all(), buffers, editor);
        self.start(
            workspace,
            settings,
            Options { is_attended: true, ..Options::default() },
            Feature::default().task(pairls_socket::listen),
        )
    }

    fn start(
        &self,
        workspace: Workspace,
        from_editor: Value,
        options: Options,
        adapters: Feature,
    ) -> anyhow::Result<Engine> {
        let sources = Sources::new(self.folders.clone(), Environment::of_process(), workspace.root().to_owned());
        let sources = Sources { from_editor, named_file: self.config_file.clone(), ..sources };
        let features = [pairls_tools::features(), pairls_features::features()].into_iter().flatten();
        Engine::start(sources, workspace, options, features.chain([adapters]).collect())
    }
}
