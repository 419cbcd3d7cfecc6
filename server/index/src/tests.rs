//! The index as a whole, on small projects.

mod answers;
mod freshness;
mod languages;
mod ranking;

use std::{fs, path::PathBuf, sync::Arc};

use pairls_workspace::Workspace;
use tempfile::TempDir;

use crate::{Filter, Index, View};

struct Project {
    workspace: Arc<Workspace>,
    index: Arc<Index>,
    cache: TempDir,
    _root: TempDir,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let [root, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let workspace = Arc::new(Workspace::on_disk(root.path(), &[]));
        let project =
            Self { index: Index::new(Arc::clone(&workspace), cache.path(), None), workspace, cache, _root: root };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.workspace.resolve(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn store(&self) {
        assert!(self.index.build(|| true).unwrap());
    }

    /// As another process would have it.
    fn other_index(&self) -> Arc<Index> {
        Index::new(Arc::new(Workspace::on_disk(self.workspace.root(), &[])), self.cache.path(), None)
    }

    fn ask<Answer>(&self, ask: impl Fn(&View) -> anyhow::Result<Answer>) -> Answer {
        self.index.query(&Filter::default(), || true, ask).unwrap()
    }

    /// Each as `path:line`.
    fn definitions(&self, name: &str) -> Vec<String> {
        self.ask(|view| view.definitions(name, 100))
            .iter()
            .map(|symbol| format!("{}:{}", symbol.path, symbol.spot.line))
            .collect()
    }

    fn search(&self, text: &str) -> Vec<String> {
        self.ask(|view| view.search(text, 100)).into_iter().map(|hit| hit.path).collect()
    }
}
