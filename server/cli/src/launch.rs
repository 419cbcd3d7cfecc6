//! Puts an engine together.

use std::path::PathBuf;

use anyhow::Context;
use pairls_acp::Project;
use pairls_agent::{Engine, Feature, Options};
use pairls_config::{Environment, Folders, Sources};
use pairls_lsp::Handshake;
use pairls_socket::Remote;
use pairls_workspace::Workspace;
use serde_json::Value;

pub(super) struct Launcher {
    pub(super) folders: Folders,
    environment: Environment,
    config_file: Option<PathBuf>,
}

impl Launcher {
    pub(super) fn new(config_file: Option<PathBuf>) -> anyhow::Result<Self> {
        Ok(Self { folders: Folders::of_user()?, environment: Environment::of_process(), config_file })
    }

    /// For a server that an editor has started.
    pub(super) fn with_login_environment(self) -> Self {
        Self { environment: super::login_shell::environment(), ..self }
    }

    /// An engine for the current folder.
    pub(super) fn on_disk(&self, options: Options) -> anyhow::Result<Engine> {
        self.on_disk_with(options, Vec::new())
    }

    pub(super) fn on_disk_with(&self, options: Options, features: Vec<Feature>) -> anyhow::Result<Engine> {
        self.start(self.current_folder()?, Value::Null, options, features)
    }

    /// For work on the program itself, in which the current folder's settings have no say.
    pub(super) fn without_project(&self) -> anyhow::Result<Engine> {
        let nowhere = Workspace::on_disk(&self.folders.config, &self.folders.all());
        self.start(nowhere, Value::Null, Options::default(), Vec::new())
    }

    pub(super) fn for_terminal(&self, options: Options) -> anyhow::Result<Engine> {
        let adapter = Feature::default().task(|engine| pairls_socket::listen(engine, Remote::TERMINAL));
        self.start(self.current_folder()?, Value::Null, Options { is_lasting: true, ..options }, vec![adapter])
    }

    pub(super) fn for_lsp(&self, Handshake { root, settings, buffers, editor }: Handshake) -> anyhow::Result<Engine> {
        self.for_editor(Workspace::new(&root, &self.folders.all(), buffers, editor), settings, Feature::default())
    }

    pub(super) fn for_acp(&self, Project { root, buffers, editor, feature }: Project) -> anyhow::Result<Engine> {
        self.for_editor(Workspace::new(&root, &self.folders.all(), buffers, editor), Value::Null, feature)
    }

    fn for_editor(&self, workspace: Workspace, settings: Value, adapter: Feature) -> anyhow::Result<Engine> {
        let adapter = adapter.task(|engine| pairls_socket::listen(engine, Remote::EDITOR));
        self.start(
            workspace,
            settings,
            Options { is_attended: true, is_lasting: true, ..Options::default() },
            vec![adapter],
        )
    }

    pub(super) fn current_folder(&self) -> anyhow::Result<Workspace> {
        Ok(Workspace::on_disk(&std::env::current_dir().context("cannot tell the current folder")?, &self.folders.all()))
    }

    fn start(
        &self,
        workspace: Workspace,
        from_editor: Value,
        options: Options,
        adapters: Vec<Feature>,
    ) -> anyhow::Result<Engine> {
        let mut sources = Sources::new(self.folders.clone(), self.environment.clone(), workspace.root().to_owned());
        sources.set_from_editor(from_editor);
        sources.named_file = self.config_file.clone();
        // The order is that of the prompt's sections and of interceptors. Hooks come after `code`, so that a formatter
        // has run before a language server is asked about an edit.
        let features = [
            adapters,
            pairls_files::features(),
            under("The shell", pairls_shell::features()),
            under("Code", pairls_code::features()),
            under("Code", pairls_completion::features()),
            under("Git", pairls_git::features()),
            under("Working copies", vec![pairls_copies::feature()]),
            vec![pairls_shell::hooks()],
            pairls_chat::features(),
            under("Long work", pairls_teams::features()),
            vec![pairls_agent::core_tools()],
            under("Long work", pairls_research::features()),
            under("Upkeep", pairls_operations::features()),
            under("Memory and extensions", pairls_knowledge::features()),
            under("Memory and extensions", vec![pairls_mcp::feature()]),
            under("The web", pairls_web::features()),
            pairls_lsp::features(),
            under("The web", pairls_http::features()),
        ]
        .into_iter()
        .flatten();
        Engine::start(sources, workspace, options, features.collect())
    }
}

fn under(heading: &'static str, features: Vec<Feature>) -> Vec<Feature> {
    features.into_iter().map(|feature| feature.heading(heading)).collect()
}
