//! Settings that are written in some other form: another tool's file, or one file for each agent.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    Locations, Problem,
    layer::{Key, Layer},
};

/// Whose files these are. A project's get no more trust than its settings do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
}

/// What a file amounts to in our own settings.
pub struct Imported {
    pub file: PathBuf,
    pub settings: Value,
    /// What the file has that pairls has no use for. `config check` lists it.
    pub unused: Vec<String>,
}

impl Imported {
    pub fn new(file: &Path, settings: Value) -> Self {
        Self { file: file.to_owned(), settings, unused: Vec::new() }
    }
}

/// Less the fields that are null or empty.
pub fn without_blanks(mut object: Value) -> Value {
    let blanks = [Value::Null, json!({}), json!([])];
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !blanks.contains(value)));
    object
}

/// Its layers come before our own files of the same scope. A file's problem is a warning, and the rest still load.
///
/// For a project, it is asked about each folder from the repository's top down. It fails as a whole where going on without a file would allow what the file forbids.
pub type Importer = fn(&Locations, Scope) -> Result<Vec<Result<Imported, Problem>>, Problem>;

/// An object in JSON with comments, or `None` if there is no such file.
pub fn read_json<Content: DeserializeOwned>(path: &Path) -> Result<Option<Content>, Problem> {
    let Some(mut layer) = Layer::read(path)? else { return Ok(None) };
    let content = serde_path_to_error::deserialize(Value::Object(std::mem::take(&mut layer.values)));
    content.map(Some).map_err(|error| layer.problem(&Key::of(error.path()), error.to_string()))
}
