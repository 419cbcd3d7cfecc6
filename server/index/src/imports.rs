//! The import graph. An import is matched to a file by the names in its path; no build system is consulted.

use std::{path::Path, sync::Arc};

use foldhash::HashMap;

use crate::{Language, View, catalog::File, entry::name_term, language::ImportStyle, segment::Field};

/// A file of one of these names stands for its folder.
const FOLDER_FILES: [&str; 6] = ["__init__", "index", "mod", "init", "CMakeLists", "pom"];

/// The files that one file imports, those that import it, and its imports from outside the project.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    pub imports: Vec<String>,
    pub external: Vec<String>,
    pub dependents: Vec<String>,
}

/// The files, by the last name of each module path that they answer to.
pub(crate) struct Modules(HashMap<Box<str>, Vec<Module>>);

pub(crate) struct Module {
    pub(crate) id: u64,
    file: Arc<str>,
    /// How much of the file's path is the module's.
    length: usize,
}

impl Module {
    fn path(&self) -> &str {
        &self.file[..self.length]
    }

    /// Whether it is its file's folder.
    fn is_folder(&self) -> bool {
        self.file[self.length..].starts_with('/')
    }

    /// How many of the last names of its path are the last of `names`.
    pub(crate) fn overlap(&self, names: &[&str]) -> usize {
        self.path().rsplit('/').zip(names.iter().rev()).take_while(|(own, name)| own == *name).count()
    }

    pub(crate) fn extension(&self) -> Option<&str> {
        self.file[self.length..].strip_prefix('.')
    }
}

/// A file's path without its extension, and its folder if it stands for that.
fn module_paths(file: &File) -> impl Iterator<Item = &str> {
    let (folder, name) = file.path.rsplit_once('/').unwrap_or_default();
    let stem = name
        .split_once('.')
        .filter(|_| name.ends_with(".d.ts"))
        .or(name.rsplit_once('.'))
        .map_or(name, |(stem, _)| stem);
    let stands_for_folder =
        file.language.is_some_and(|language| language.imports == ImportStyle::Folder || FOLDER_FILES.contains(&stem));
    [&file.path[..folder.len() + 1 + stem.len()]].into_iter().chain(stands_for_folder.then_some(folder))
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

impl Modules {
    pub(crate) fn new<'a>(files: impl Iterator<Item = &'a File>) -> Self {
        let mut modules = Self(HashMap::default());
        files.for_each(|file| modules.add(file));
        modules
    }

    pub(crate) fn add(&mut self, file: &File) {
        for path in module_paths(file) {
            let module = Module { id: file.key.id, file: Arc::clone(&file.path), length: path.len() };
            self.0.entry(last_name(path).into()).or_default().push(module);
        }
    }

    pub(crate) fn remove(&mut self, file: &File) {
        for path in module_paths(file) {
            self.0
                .get_mut(last_name(path))
                .into_iter()
                .for_each(|modules| modules.retain(|module| module.id != file.key.id));
        }
    }

    pub(crate) fn named(&self, name: &str) -> &[Module] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

/// An import, taken apart.
struct Import<'a> {
    names: Vec<&'a str>,
    /// Whether `names` start at the file system's root, as those of a relative import are made to.
    is_absolute: bool,
    extension: Option<&'a str>,
    /// Whether the last name may be something inside the module.
    may_end_in_member: bool,
}

impl<'a> Import<'a> {
    fn new(importer: &'a str, language: &Language, written: &'a str) -> Self {
        let mut base: Vec<_> = importer.split('/').collect();
        let own = base.pop().and_then(|name| name.split('.').next()).unwrap_or_default();
        let is_name = language.imports == ImportStyle::Name && !written.contains('/');
        let (mut is_absolute, mut extension) = (written.starts_with('.'), None);
        let mut names: Vec<_> =
            written.split(|char| matches!(char, '/' | '\\' | ':') || (is_name && char == '.')).collect();
        // A variable or an alias stands for a folder that is not known.
        names.retain(|name| !["", ".", "*", "@", "~", "crate"].contains(name) && !name.contains('$'));
        let climbs = match names.first().copied() {
            Some("self" | "super") if is_name => {
                base.extend((!["mod", "lib", "main"].contains(&own)).then_some(own));
                is_absolute = true;
                names.iter().take_while(|name| **name == "super").count()
            }
            _ if is_name => written.bytes().take_while(|byte| *byte == b'.').count().saturating_sub(1),
            _ => names.iter().take_while(|name| **name == "..").count(),
        };
        names.retain(|name| *name != ".." && !(is_name && ["self", "super"].contains(name)));
        if let Some(last) = names.last_mut().filter(|_| language.imports == ImportStyle::File) {
            let is_known = Language::of_name(last).is_some() || language.family == "c";
            (*last, extension) = last
                .rsplit_once('.')
                .filter(|_| is_known)
                .map_or((*last, None), |(stem, extension)| (stem, Some(extension)));
        }
        if is_absolute {
            base.truncate(base.len().saturating_sub(climbs));
            names.splice(..0, base);
        }
        Self { names, is_absolute, extension, may_end_in_member: is_name }
    }

    /// The lengths of `names` that may be the module, the likeliest first.
    fn ends(&self) -> impl Iterator<Item = usize> {
        (1..=self.names.len()).rev().take(if self.may_end_in_member { 2 } else { 1 })
    }
}

/// The terms by which [`View::dependencies`] finds a file among importers.
pub(crate) fn import_terms(importer: &str, language: &Language, imports: &[String]) -> String {
    let mut terms = String::new();
    for import in imports.iter().map(|written| Import::new(importer, language, written)) {
        if language.name == "rust" {
            terms.push_str("lib main ");
        }
        import.ends().for_each(|end| terms.extend([&name_term(import.names[end - 1]), " "]));
    }
    terms
}

impl<'a> View<'a> {
    /// `None` if the file is not indexed.
    pub fn dependencies(&self, path: &Path) -> anyhow::Result<Option<Dependencies>> {
        let Some(file) = self.file(path) else { return Ok(None) };
        let mut found = Dependencies::default();
        for written in self.imports_of(file)?.lines() {
            let files = self.resolve(file, written);
            found.external.extend(files.is_empty().then(|| written.to_owned()));
            found.imports.extend(
                files
                    .into_iter()
                    .filter(|other| other.key != file.key && self.allows(other))
                    .map(|other| self.show(other)),
            );
        }
        for name in module_paths(file).map(last_name) {
            for importer in
                self.shown_with(Field::Imports, &[name_term(name)])?.filter(|importer| importer.file.key != file.key)
            {
                let imports = self.imports_of(importer.file)?;
                let is_root = file.path.ends_with(".rs") && ["lib", "main"].contains(&name);
                let mut likely = imports
                    .lines()
                    .filter(|written| is_root || written.contains(name) || written.starts_with(['.', 's']));
                if likely.any(|written| self.resolve(importer.file, written).iter().any(|other| other.key == file.key))
                {
                    found.dependents.push(self.show(importer.file));
                }
            }
        }
        for list in [&mut found.imports, &mut found.dependents] {
            list.sort();
            list.dedup();
        }
        Ok(Some(found))
    }

    /// Each once.
    pub(crate) fn imported_by(&self, file: &File) -> anyhow::Result<Vec<&'a File>> {
        let mut files: Vec<_> =
            self.imports_of(file)?.lines().flat_map(|written| self.resolve(file, written)).collect();
        files.retain(|other| other.key != file.key);
        files.sort_by_key(|file| file.key.id);
        files.dedup_by_key(|file| file.key.id);
        Ok(files)
    }

    /// Several, if it names a folder of them.
    fn resolve(&self, importer: &File, written: &str) -> Vec<&'a File> {
        let Some(language) = importer.language else { return Vec::new() };
        let import = Import::new(&importer.path, language, written);
        let found = import.ends().find_map(|end| {
            let names = &import.names[..end];
            let modules = self.catalog.modules().named(names[end - 1]).iter();
            let fitting: Vec<_> = modules.filter(|module| self.fits(module, &import, names, importer)).collect();
            let shared =
                |module: &Module| module.file.bytes().zip(importer.path.bytes()).take_while(|(a, b)| a == b).count();
            let best = fitting.iter().max_by_key(|module| {
                (
                    module.overlap(names),
                    shared(module),
                    module.extension() == import.extension,
                    std::cmp::Reverse((module.length, &module.file)),
                )
            })?;
            let is_meant = |module: &&&Module| {
                module.id == best.id || (language.imports == ImportStyle::Folder && module.path() == best.path())
            };
            Some(fitting.iter().filter(is_meant).filter_map(|module| self.catalog.files.get(&module.id)).collect())
        });
        found.unwrap_or_else(|| self.crate_root(importer, written).into_iter().collect())
    }

    /// In Rust, what no module's file accounts for is the crate's own. A crate's folder is named as its name ends.
    fn crate_root(&self, importer: &File, written: &str) -> Option<&'a File> {
        let name = written.split("::").next().filter(|_| importer.path.ends_with(".rs") && written.contains("::"))?;
        let roots = ["lib", "main"]
            .iter()
            .flat_map(|stem| self.catalog.modules().named(stem))
            .filter(|root| root.extension() == Some("rs"));
        let folders = roots.filter_map(|root| Some((root.path().rsplit_once('/')?.0, root)));
        let meant = folders.filter(|(folder, root)| match name {
            "crate" => Path::new(&*importer.path).starts_with(folder),
            _ => {
                let own = last_name(folder.trim_end_matches("/src")).replace('-', "_");
                root.path().ends_with("/lib") && (name == own || name.ends_with(&format!("_{own}")))
            }
        });
        self.catalog.files.get(&meant.min_by_key(|(folder, _)| std::cmp::Reverse(folder.len()))?.1.id)
    }

    fn fits(&self, module: &Module, import: &Import, names: &[&str], importer: &File) -> bool {
        let overlap = module.overlap(names);
        if import.is_absolute && overlap < names.len() {
            return false;
        }
        let (Some(language), Some(own)) = (importer.language, Language::of_name(&module.file)) else { return false };
        let is_of_kind = own.family == language.family
            && (language.imports != ImportStyle::Folder || (module.is_folder() && !module.file.ends_with("_test.go")))
            && (language.family != "c" || module.extension() == import.extension);
        // The folder from which the matching names lead to the module.
        let start = module.path().rsplitn(overlap + 1, '/').nth(overlap).unwrap_or_default();
        let is_from_root = || Path::new(start) == self.workspace.root() || start.ends_with("/src");
        let is_from_above = || importer.path.strip_prefix(start).is_some_and(|rest| rest.starts_with(['/', '.']));
        // In a Python package, `import json` does not mean the neighbour of that name.
        let is_in_package =
            || language.family == "python" && self.catalog.ids.contains_key(format!("{start}/__init__.py").as_str());
        is_of_kind
            && match (import.is_absolute, overlap == names.len()) {
                (true, _) => true,
                (false, true) => {
                    (overlap > 1
                        || import.extension.is_some()
                        || is_from_root()
                        || is_from_above()
                        || start.ends_with("/lua")
                        || start.ends_with("/lib"))
                        && (overlap > 1 || !is_in_package())
                }
                // What comes before may be the project's own name, or its address.
                (false, false) => {
                    (language.imports == ImportStyle::Folder || language.family == "php")
                        && (overlap > 1 || is_from_root())
                }
            }
    }
}
