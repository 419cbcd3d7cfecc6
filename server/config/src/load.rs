//! Reads the layers, checks each, and merges them.

use std::{
    collections::HashSet,
    ops::Deref,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::{
    Above, Credentials, Environment, Folders, Locations, Problem, Scope, Section, Sections, Setting, agent_files, edit,
    layer::{Key, Layer},
    placeholders, spelling, trust,
};

/// Other agents' files come first, so that ours wins.
const PROJECT_FILES: [&str; 4] =
    [".ragent/ragent.json", ".ragent/ragent.jsonc", ".pairls/config.json", ".pairls/config.jsonc"];

/// The keys that may also have a file of their own, beside the settings.
const SIDE_FILES: [&str; 1] = ["azureresources"];

/// Where settings come from, the weakest first: the user's file, the project's, the user's for this project, the
/// editor's, then `--config`.
#[derive(Debug)]
pub struct Sources {
    locations: Locations,
    pub credentials: Credentials,
    pub named_file: Option<PathBuf>,
    from_editor: Mutex<Value>,
    changes: AtomicU64,
}

impl Deref for Sources {
    type Target = Locations;

    fn deref(&self) -> &Locations {
        &self.locations
    }
}

/// The merged settings.
#[derive(Debug, Clone, Default)]
pub struct Config {
    values: Map<String, Value>,
    /// Each layer's source, and what it gave.
    layers: Vec<(String, Map<String, Value>)>,
    /// The sources of the layers that are the project's.
    projects: Vec<String>,
    /// The sources of those that were written for another tool.
    foreign: Vec<String>,
    pub warnings: Vec<Problem>,
    /// What other tools' files have that pairls has no use for.
    pub unused: Vec<Problem>,
    /// Whether the user has trusted the project, with its settings as they are now.
    pub is_trusted: bool,
}

impl Config {
    pub fn get<S: Setting>(&self) -> S {
        // Each layer passed this type's check, and merging keeps the shape.
        // Read as it was when it was checked, so that the program holds one parser for each setting.
        self.values.get(S::KEY).and_then(|value| serde_path_to_error::deserialize(value).ok()).unwrap_or_default()
    }

    pub fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    /// The last layer that has an entry of a catalogue.
    pub fn source_of(&self, key: &str, name: &str) -> Option<&str> {
        let has_it = |values: &Map<String, Value>| values.get(key).is_some_and(|all| all.get(name).is_some());
        self.layers.iter().rfind(|(_, values)| has_it(values)).map(|(source, _)| source.as_str())
    }

    /// The file that a value comes from, if that was written for another tool.
    pub fn foreign_source_of(&self, key: &[&str]) -> Option<&str> {
        let (first, rest) = key.split_first()?;
        let has_it = |values: &Map<String, Value>| {
            values.get(*first).is_some_and(|value| !rest.iter().fold(value, |value, name| &value[name]).is_null())
        };
        let (source, _) = self.layers.iter().rfind(|(_, values)| has_it(values))?;
        self.foreign.contains(source).then_some(source)
    }

    /// Whether a source that [`Self::source_of`] or [`Self::items`] gave is one of the project's files.
    pub fn is_projects(&self, source: &str) -> bool {
        self.projects.iter().any(|known| known == source)
    }

    /// The items of a list, each with the name of the layer that gave it.
    pub fn items(&self, key: &[&str]) -> Vec<(&str, &Value)> {
        let lists = self.layers.iter().filter_map(|(source, values)| {
            let (first, rest) = key.split_first()?;
            Some((source.as_str(), rest.iter().fold(values.get(*first)?, |value, name| &value[name]).as_array()?))
        });
        lists.flat_map(|(source, items)| items.iter().map(move |item| (source, item))).collect()
    }
}

impl Sources {
    pub fn new(folders: Folders, environment: Environment, project: PathBuf) -> Self {
        Self {
            credentials: Credentials::new(&folders),
            locations: Locations { folders, environment, project },
            from_editor: Mutex::default(),
            named_file: None,
            changes: AtomicU64::new(0),
        }
    }

    /// Grows whenever this process changes a setting or a key.
    pub fn version(&self) -> u64 {
        self.changes.load(Ordering::SeqCst) + self.credentials.version()
    }

    fn changed<T>(&self, result: T) -> T {
        self.changes.fetch_add(1, Ordering::SeqCst);
        result
    }

    /// They take the place of those that it gave before.
    pub fn set_from_editor(&self, settings: Value) {
        *self.from_editor.lock() = settings;
        self.changed(());
    }

    pub fn load(&self, sections: &Sections) -> Result<Config, Problem> {
        let mut loader = Loader { sections, sources: self, config: Config::default(), own_keys: HashSet::new() };
        let users_folders = [self.folders.config.with_file_name("ragent"), self.folders.config.clone()];
        let mut imported = imported(self, sections, Scope::User, &mut loader.config.warnings)?;
        for name in ["config.json", "ragent.json"] {
            imported.extend(Layer::read(&users_folders[0].join(name))?);
        }
        for layer in imported.into_iter().chain(side_files(&users_folders)?).chain(Layer::read(&self.user_file())?) {
            loader.add(layer, true)?;
        }
        let mut project = self.project_layers(sections, &mut loader.config.warnings)?;
        let sensitive = sensitive(&project, &sections.all);
        loader.config.is_trusted =
            agent_files::down_to(&self.project).any(|folder| trust::is_granted(&self.folders, folder, &sensitive));
        if !loader.config.is_trusted {
            project.iter_mut().for_each(|layer| loader.drop_namesakes(layer));
        }
        loader.config.projects = project.iter().map(|layer| layer.source.clone()).collect();
        let is_trusted = sensitive.is_empty() || loader.config.is_trusted;
        project.into_iter().try_for_each(|layer| loader.add(layer, is_trusted))?;
        for folder in agent_files::down_to(&self.project) {
            if let Some(layer) = Layer::read(&self.personal_file_of(folder))? {
                loader.add(self.set_for(folder, layer), true)?;
            }
        }
        // Lua has one kind of table, so Neovim sends an empty object as an empty list.
        let from_editor = self.from_editor.lock().clone();
        if from_editor != Value::Array(Vec::new()) {
            loader.add(Layer::new("the editor's options for pairls".to_owned(), String::new(), from_editor)?, true)?;
        }
        if let Some(path) = &self.named_file {
            loader.add(Layer::read(path)?.ok_or_else(|| Problem::in_file(path, "no such file"))?, true)?;
        }
        Ok(loader.config)
    }

    /// Saves one value in the user's file.
    pub fn save(&self, key: &[&str], value: &Value) -> Result<(), Problem> {
        self.changed(edit::set(&self.user_file(), key, value))
    }

    /// Saves one value for this project alone.
    pub fn save_personal(&self, key: &[&str], value: &Value) -> Result<(), Problem> {
        self.changed(edit::set(&self.personal_file(), key, value))
    }

    /// Adds an item to a list, for this project alone.
    pub fn add_personal(&self, key: &[&str], item: &Value) -> Result<(), Problem> {
        self.changed(edit::add(&self.personal_file(), key, item))
    }

    /// Removes what [`Config::items`] listed, if it is in one of the user's own files.
    pub fn remove(&self, source: &str, key: &[&str], item: &Value) -> Result<(), Problem> {
        let file = Path::new(source);
        if file != self.user_file() && file.parent() != self.personal_file().parent() {
            return Err(Problem::in_file(file, "pairls changes only your own settings; remove it there"));
        }
        self.changed(edit::remove(file, key, item))
    }

    /// The project's settings that apply only with trust.
    pub fn needing_trust(&self, sections: &Sections) -> Result<Map<String, Value>, Problem> {
        Ok(sensitive(&self.project_layers(sections, &mut Vec::new())?, &sections.all))
    }

    /// Trusts what [`Self::needing_trust`] gave, until it changes.
    pub fn trust(&self, settings: &Map<String, Value>) -> std::io::Result<()> {
        self.changed(trust::grant(&self.folders, &self.project, settings))
    }

    fn project_layers(&self, sections: &Sections, warnings: &mut Vec<Problem>) -> Result<Vec<Layer>, Problem> {
        let mut layers = Vec::new();
        for folder in agent_files::down_to(&self.project) {
            let imported = imported(&self.at(folder), sections, Scope::Project, warnings)?;
            let side = side_files(&[".ragent", ".pairls"].map(|name| folder.join(name)))?;
            let main = PROJECT_FILES.iter().filter_map(|name| Layer::read(&folder.join(name)).transpose());
            for layer in imported.into_iter().chain(side).map(Ok).chain(main) {
                layers.push(self.set_for(folder, layer?));
            }
        }
        Ok(layers)
    }

    fn set_for(&self, folder: &Path, mut layer: Layer) -> Layer {
        layer.above = (folder != self.project).then(|| folder.to_owned());
        layer
    }
}

fn imported(
    locations: &Locations,
    sections: &Sections,
    scope: Scope,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Layer>, Problem> {
    let all = sections.importers.iter().map(|import| import(locations, scope)).collect::<Result<Vec<_>, _>>()?;
    let layers = all.into_iter().flatten().map(|found| found.and_then(Layer::imported));
    Ok(layers.filter_map(|layer| layer.map_err(|problem| warnings.push(problem)).ok()).collect())
}

fn side_files(folders: &[PathBuf]) -> Result<Vec<Layer>, Problem> {
    let files = folders
        .iter()
        .flat_map(|folder| SIDE_FILES.map(|key| Layer::read_as(&folder.join(format!("{key}.json")), key)));
    files.filter_map(Result::transpose).collect()
}

fn sensitive(layers: &[Layer], sections: &[Section]) -> Map<String, Value> {
    layers.iter().fold(Map::new(), |mut merged, layer| {
        merge(&mut merged, trust::sensitive(&layer.values, sections));
        merged
    })
}

struct Loader<'a> {
    sections: &'a Sections,
    sources: &'a Sources,
    config: Config,
    /// Those that our own files have set, which no import overrules.
    own_keys: HashSet<String>,
}

impl Loader<'_> {
    /// What is wrong in an imported layer costs only the key that it is under.
    fn add(&mut self, mut layer: Layer, is_trusted: bool) -> Result<(), Problem> {
        if !layer.unused.is_empty() {
            self.config.unused.push(Problem::in_file(layer.source.as_ref(), layer.unused.join(", ")));
        }
        if !layer.is_imported {
            self.own_keys.extend(layer.values.keys().cloned());
            return self.add_whole(&layer, is_trusted);
        }
        if !Path::new(&layer.source).starts_with(&self.sources.folders.config) && !layer.source.contains("/.pairls/") {
            self.config.foreign.push(layer.source.clone());
        }
        for (key, value) in std::mem::take(&mut layer.values) {
            if value.is_object() || value.is_array() || !self.own_keys.contains(&key) {
                layer.values = Map::from_iter([(key, value)]);
                let problem = self.add_whole(&layer, is_trusted).err();
                self.config.warnings.extend(problem);
            }
        }
        Ok(())
    }

    /// A clone must not put its own agent, say, behind a name that the user relies on.
    fn drop_namesakes(&mut self, layer: &mut Layer) {
        for key in self.sections.all.iter().filter(|section| section.is_catalogue).map(|section| section.key) {
            let own = self.config.values.get(key).and_then(Value::as_object).into_iter().flat_map(Map::keys);
            for name in own {
                if layer.values.get_mut(key).and_then(|all| all.as_object_mut()?.remove(name)).is_some() {
                    let message = format!("your own `{name}` is used, since this project is not trusted");
                    self.config.warnings.push(layer.problem(&Key::default().name(key).name(name), message));
                }
            }
        }
    }

    fn add_whole(&mut self, layer: &Layer, is_trusted: bool) -> Result<(), Problem> {
        let unknown = spelling::unknown_keys(&layer.values, self.sections.schema());
        let mut warnings: Vec<_> = unknown.iter().map(|(key, message)| layer.problem(key, message)).collect();
        warnings.extend(layer.repeated_keys());
        let mut values = layer.values.clone();
        if !is_trusted {
            for name in trust::sensitive(&values, &self.sections.all).keys() {
                let message = format!(
                    "this project is not trusted, so what could be unsafe in `{name}` is skipped; \
                     to apply it, send `/trust` or run `pairls trust`"
                );
                warnings.push(layer.problem(&Key::default().name(name), message));
            }
            values = trust::harmless(&values, &self.sections.all);
        }
        values.retain(|name, value| !value.is_null() && self.sections.all.iter().any(|section| section.key == name));
        for section in &self.sections.all {
            let Some(value) = values.get_mut(section.key) else { continue };
            // A prompt, which a catalogue holds, needs no trust, and so must not take in any file.
            let beside = Some(Path::new(&layer.source)).filter(|_| layer.is_imported && !section.is_catalogue);
            let faults = placeholders::expand(value, &Key::default().name(section.key), self.sources, beside);
            warnings.extend(faults.into_iter().map(|(key, message)| layer.problem(&key, message)));
            (section.check)(value).map_err(|(key, error)| {
                // A misspelled field also shows as a missing one, and the spelling is the better clue.
                let beside = unknown.iter().find(|(other, _)| {
                    other.0.len() == key.0.len() + 1 && other.to_string().starts_with(&key.to_string())
                });
                let clue =
                    spelling::misplaced(&key, self.sections.schema()).or(beside.map(|(_, message)| message.clone()));
                layer.problem(
                    &key,
                    format!("`{key}`: {error}{}", clue.map(|clue| format!(" ({clue})")).unwrap_or_default()),
                )
            })?;
            if let Some(folder) = &layer.above {
                (section.rebase)(
                    value,
                    &Above { folder, below: self.sources.project.strip_prefix(folder).unwrap_or(folder) },
                );
            }
            if let Some(earlier) = self.config.values.get_mut(section.key).and_then(Value::as_object_mut)
                && section.is_catalogue
                && layer.is_imported
            {
                earlier.retain(|name, _| value.get(name).is_none());
            }
        }
        self.config.layers.push((layer.source.clone(), values.clone()));
        merge(&mut self.config.values, values);
        self.config.warnings.extend(warnings);
        Ok(())
    }
}

/// Objects merge key by key, and lists are joined so that a later layer cannot drop an earlier one's rules.
fn merge(into: &mut Map<String, Value>, values: Map<String, Value>) {
    for (name, value) in values {
        match (into.entry(name).or_insert(Value::Null), value) {
            (Value::Object(earlier), Value::Object(later)) => merge(earlier, later),
            (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
            (earlier, later) => *earlier = later,
        }
    }
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use serde::Deserialize;
    use tempfile::TempDir;

    use super::*;
    use crate::Untrusted;

    #[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
    #[serde(default)]
    struct Server {
        address: String,
        ports: Vec<u16>,
    }

    impl Setting for Server {
        const KEY: &str = "server";
        const UNTRUSTED: Untrusted = Untrusted::Nothing;
    }

    #[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
    struct Theme(String);

    impl Setting for Theme {
        const KEY: &str = "theme";
        const UNTRUSTED: Untrusted = Untrusted::Anything;
    }

    fn sections() -> Sections {
        Sections::from_iter([Section::of::<Server>(), Section::of::<Theme>()])
    }

    fn sources(user: impl AsRef<[u8]>, project: &str) -> (TempDir, Sources) {
        let home = tempfile::tempdir().unwrap();
        let environment = Environment::from_iter([("HOST", "example.test")]);
        let sources = Sources::new(Folders::under(home.path()), environment, home.path().join("project"));
        for (path, text) in
            [(sources.user_file(), user.as_ref()), (sources.project.join(PROJECT_FILES[2]), project.as_bytes())]
        {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        (home, sources)
    }

    /// The error, or else the warnings.
    #[track_caller]
    fn check(text: &str, expected: &str) {
        let problems = sources(text, "").1.load(&sections()).map_or_else(|error| vec![error], |config| config.warnings);
        let shown: Vec<_> = problems.iter().map(Problem::to_string).collect();
        assert!(shown.iter().any(|problem| problem.contains(&format!("config.json:{expected}"))), "{shown:?}");
    }

    #[test]
    fn problems_have_a_line_and_a_column() {
        check("{\n  \"theme\": ?\n}", "2:12: ");
        check("{\"server\": {\n \"ports\": [1,\n  \"two\"]}}", "3:3: `server.ports[1]`: invalid type");
        check("[]", "1:1: the settings must be an object");
        check("{\"theme\": \"a\",\n\"theme\": \"b\"}", "1:2: `theme` is given again below");
        check("{\"theme\": \"env:ABSENT\"}", "1:2: the variable ABSENT is not set");
    }

    #[test]
    fn an_unknown_key_comes_with_advice() {
        check(
            "{\"server\": {\n  \"adress\": \"\"}}",
            "2:3: unknown setting `server.adress` is ignored; did you mean `address`?",
        );
        check(
            "{\"server\": {\"theme\": \"\"}}",
            "1:13: unknown setting `server.theme` is ignored; `theme` belongs at the top",
        );
        check(
            "{\"pairls\": {\"theme\": \"\"}}",
            "1:2: unknown setting `pairls` is ignored; `theme` belongs at the top",
        );
    }

    #[test]
    fn files_read_as_people_save_them() {
        let text = "\u{FEFF}// mine\r\n{\"theme\": \"é\", /* ok */}\r\n";
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            assert_eq!(sources(bytes, "").1.load(&sections()).unwrap().get::<Theme>(), Theme("é".into()));
        }
    }

    #[test]
    fn variables_are_expanded() {
        let (_home, sources) = sources(r#"{"theme": "env:HOST", "server": {"address": "https://{env:HOST}/v1"}}"#, "");
        let config = sources.load(&sections()).unwrap();
        assert_eq!(config.get::<Theme>().0, "example.test");
        assert_eq!(config.get::<Server>().address, "https://example.test/v1");
    }

    #[test]
    fn a_project_needs_trust_for_exactly_what_it_says() {
        let user = r#"{"theme": "light", "server": {"address": "mine", "ports": [1]}}"#;
        let (_home, sources) = sources(user, r#"{"theme": "dark", "server": {"ports": [2]}}"#);
        let load = || sources.load(&sections()).unwrap();
        assert_eq!((load().get::<Theme>().0, load().get::<Server>().ports), ("dark".into(), vec![1]));
        assert!(load().warnings[0].message.contains("pairls trust"));

        sources.trust(&sources.needing_trust(&sections()).unwrap()).unwrap();
        assert_eq!(load().get::<Server>(), Server { address: "mine".into(), ports: vec![1, 2] });

        let changed = r#"{"theme": "env:HOST", "server": {"ports": [2]}}"#;
        std::fs::write(sources.project.join(PROJECT_FILES[2]), changed).unwrap();
        assert_eq!((load().get::<Theme>().0, load().get::<Server>().ports), ("light".into(), vec![1]));
    }
}
