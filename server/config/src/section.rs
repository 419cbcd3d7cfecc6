//! How the owner of a top-level key describes it.

use pairls_os::paths::{has_drive, slashed};
use std::{path::Path, sync::OnceLock};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{
    Importer,
    layer::{Key, Step},
};

/// The value of one top-level key. Its doc comments become the schema's descriptions.
pub trait Setting: DeserializeOwned + JsonSchema + Default {
    const KEY: &'static str;
    const UNTRUSTED: Untrusted;
    /// Whether its keys name separate things. An imported one replaces its namesake, and an untrusted one gives way to it.
    const IS_CATALOGUE: bool = false;
    /// Rewrites a value that was set for a folder above the project, so that its relative paths keep their meaning.
    const REBASE: fn(&mut Value, &Above) = |_, _| {};
}

/// A folder of the repository that the project is below.
pub struct Above<'a> {
    pub folder: &'a Path,
    /// The way down from there to the project.
    pub(crate) below: &'a Path,
}

impl Above<'_> {
    /// A path or a glob that starts in that folder, as one that starts in the project.
    pub fn rebased(&self, path: &str) -> String {
        if path.starts_with(['/', '~', '$']) || has_drive(path.as_ref()) || path.starts_with("**") {
            return path.to_owned();
        }
        let path = path.trim_start_matches("./");
        match Path::new(path).strip_prefix(self.below) {
            Ok(inside) if !inside.as_os_str().is_empty() => format!("./{}", slashed(inside)),
            _ => "../".repeat(self.below.iter().count()) + path,
        }
    }

    /// Rebases each text of a list.
    pub fn rebase_all(&self, list: Option<&mut Value>) {
        for path in list.and_then(Value::as_array_mut).into_iter().flatten() {
            if let Value::String(text) = path {
                *text = self.rebased(text);
            }
        }
    }

    /// Has each of a list of programs run in that folder, or where its `cwd` leads from there.
    pub fn run_there(&self, programs: Option<&mut Value>) {
        for program in programs.and_then(Value::as_array_mut).into_iter().flatten().filter(|item| item.is_object()) {
            program["cwd"] = self.folder.join(program["cwd"].as_str().unwrap_or_default()).to_string_lossy().into();
        }
    }
}

/// What a project's own file may do with a setting before the user trusts it.
#[derive(Clone, Copy)]
pub enum Untrusted {
    Anything,
    Nothing,
    /// Whatever the function leaves in the value. If that is null, nothing.
    Only(fn(&mut Value)),
}

/// A [`Setting`] with its type erased.
#[derive(Clone, Copy)]
pub struct Section {
    pub(crate) key: &'static str,
    pub(crate) untrusted: Untrusted,
    pub(crate) is_catalogue: bool,
    pub(crate) rebase: fn(&mut Value, &Above),
    pub(crate) check: fn(&Value) -> Result<(), (Key, String)>,
    schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Section {
    pub fn of<S: Setting>() -> Self {
        Self {
            key: S::KEY,
            untrusted: S::UNTRUSTED,
            is_catalogue: S::IS_CATALOGUE,
            rebase: S::REBASE,
            check: check::<S>,
            schema: SchemaGenerator::subschema_for::<S>,
        }
    }
}

/// All the top-level keys that there are.
pub struct Sections {
    pub(crate) all: Vec<Section>,
    pub(crate) importers: Vec<Importer>,
    schema: OnceLock<Value>,
}

impl FromIterator<Section> for Sections {
    fn from_iter<All: IntoIterator<Item = Section>>(all: All) -> Self {
        Self { all: all.into_iter().collect(), importers: Vec::new(), schema: OnceLock::new() }
    }
}

impl Sections {
    pub fn importing(self, importers: impl IntoIterator<Item = Importer>) -> Self {
        Self { importers: importers.into_iter().collect(), ..self }
    }
    /// The JSON Schema of a settings file. Making it costs more than reading the settings, so it is kept.
    pub fn schema(&self) -> &Value {
        self.schema.get_or_init(|| Self::schema_of(&self.all))
    }

    fn schema_of(sections: &[Section]) -> Value {
        let mut generator =
            SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
        let mut properties = Map::from_iter([("$schema".to_owned(), json!({ "type": "string" }))]);
        properties
            .extend(sections.iter().map(|section| (section.key.to_owned(), (section.schema)(&mut generator).into())));
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "pairls settings",
            "type": "object",
            "properties": properties,
        })
    }
}

fn check<S: Setting>(value: &Value) -> Result<(), (Key, String)> {
    serde_path_to_error::deserialize::<_, S>(value).map(drop).map_err(|error| {
        (
            Key([Step::Name(S::KEY.to_owned())].into_iter().chain(Key::of(error.path()).0).collect()),
            error.inner().to_string(),
        )
    })
}
