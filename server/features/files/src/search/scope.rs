//! Which files a search looks at, and which it passes over.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use globset::{GlobBuilder, GlobSet};
use pairls_agent::{Call, Context, Effect, Output};
use pairls_protocol::changes::name_some;
use pairls_text::composed;

pub(super) struct Scope {
    /// As they were named, so each may be a link.
    starts: Vec<PathBuf>,
    is_named: bool,
    wanted: Option<GlobSet>,
    /// Whether that is what is left of a glob after its folders.
    is_from_start: bool,
    pub(super) unwanted: Option<GlobSet>,
    pub(super) has_ignored: bool,
}

/// What a search has not looked at, apart from what is ignored.
#[derive(Default)]
pub(super) struct Passed {
    pub(super) links: Vec<String>,
    pub(super) unreadable: Vec<String>,
}

impl Scope {
    /// Without a path it is every root. The folders with which a glob begins count as part of the path.
    pub(super) fn new(context: &Context, path: Option<&str>, glob: Option<&str>) -> anyhow::Result<Self> {
        let (workspace, path) = (context.workspace(), path.filter(|path| !path.is_empty()));
        let mut scope = Self {
            starts: path.map_or_else(|| workspace.roots(), |path| vec![workspace.resolve_entry(path)]),
            is_named: path.is_some(),
            wanted: None,
            is_from_start: false,
            unwanted: None,
            has_ignored: false,
        };
        let Some(glob) = glob.filter(|glob| !glob.is_empty()) else { return Ok(scope) };
        if let Some(negated) = glob.strip_prefix('!') {
            return Ok(Self { unwanted: Some(file_filter(negated)?), ..scope });
        }
        let in_folder = glob.rmatch_indices('/').find_map(|(at, _)| {
            let folder = workspace.resolve_entry(Path::new(path.unwrap_or_default()).join(&glob[..=at]));
            (folder.is_dir() && !glob[..at].contains('*')).then(|| (folder, format!("./{}", &glob[at + 1..])))
        });
        scope.wanted = Some(match in_folder.filter(|_| scope.starts.len() == 1 || glob.starts_with(['/', '~'])) {
            Some((folder, rest)) => {
                (scope.starts, scope.is_named, scope.is_from_start) = (vec![folder], true, true);
                file_filter(if rest == "./" { "**" } else { &rest })?
            }
            None => file_filter(glob)?,
        });
        Ok(scope)
    }

    pub(super) fn effects(&self, context: &Context) -> Vec<Effect> {
        self.starts.iter().flat_map(|start| Effect::reading(context.workspace(), start)).collect()
    }

    pub(super) fn starts(&self) -> impl Iterator<Item = PathBuf> {
        self.starts.iter().map(|start| pairls_workspace::resolve(start))
    }

    /// Gives `visit` each file that may be read, those that exist only in the editor too, until it returns false.
    pub(super) fn visit(
        &self,
        call: &Call,
        mut visit: impl FnMut(&Path, &mut Passed) -> bool,
    ) -> anyhow::Result<Passed> {
        let (workspace, mut passed) = (call.workspace(), Passed::default());
        for start in self.starts() {
            let mut unsaved = workspace.buffers().paths();
            unsaved.retain(|path| {
                path.starts_with(&start) && !path.exists() && workspace.exists(path) && !workspace.is_private(path)
            });
            ensure!(start.exists() || !unsaved.is_empty(), "there is no {}", workspace.show(&start));
            // Whoever names a folder in which everything is ignored means what is in it.
            let is_all_ignored = || !workspace.walk(&start, None).skip(1).any(|entry| !is_placeholder(entry.path()));
            let entries: Box<dyn Iterator<Item = _>> = match self.has_ignored || (self.is_named && is_all_ignored()) {
                true => Box::new(workspace.walk_all(&start, None)),
                false => Box::new(workspace.walk(&start, None)),
            };
            let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
            for (path, is_link) in files
                .map(|entry| (entry.path().to_owned(), entry.path_is_symlink()))
                .chain(unsaved.into_iter().map(|path| (path, false)))
                .take_while(|_| !call.cancel().is_cancelled())
            {
                if is_link && path.is_dir() {
                    passed.links.extend((!workspace.resolve(&path).starts_with(&start)).then(|| workspace.show(&path)));
                } else if self.matches(call, &start, &path)
                    && (path == start || call.may_read_within(&path))
                    && !visit(&path, &mut passed)
                {
                    return Ok(passed);
                }
            }
        }
        Ok(passed)
    }

    fn matches(&self, call: &Call, start: &Path, path: &Path) -> bool {
        let is_in = |filter: &GlobSet| {
            let spellings = [path.strip_prefix(start).ok(), call.workspace().relative(path), Some(path)];
            let count = if self.is_from_start { 1 } else { spellings.len() };
            let mut spellings = spellings.into_iter().take(count).flatten().map(Path::to_string_lossy);
            spellings.any(|path| filter.is_match(&*composed(&path)))
        };
        self.wanted.as_ref().is_none_or(is_in) && !self.unwanted.as_ref().is_some_and(is_in)
    }

    /// What to add when nothing was found.
    pub(super) fn caveat(&self, call: &Call) -> &'static str {
        let has_rules = |folder: &Path| folder.join(".gitignore").exists() || folder.join(".ignore").exists();
        let is_whole = self.has_ignored || self.starts().all(|start| start.is_file());
        match !is_whole && call.workspace().tops().into_iter().chain(self.starts()).any(|folder| has_rules(&folder)) {
            true => " Ignored files were not searched; set `include_ignored` to search them.",
            false => "",
        }
    }
}

impl Passed {
    pub(super) fn note_on(self, mut output: Output) -> Output {
        if !self.links.is_empty() {
            output.remark(&format!("[links that were not followed; give one as `path`: {}]", name_some(&self.links)));
        }
        if !self.unreadable.is_empty() {
            output.remark(&format!("[not searched to the end: {}]", name_some(&self.unreadable)));
        }
        output
    }
}

/// Such a file only keeps its folder in git.
fn is_placeholder(path: &Path) -> bool {
    [".gitignore", ".gitkeep", ".keep"].iter().any(|name| path.ends_with(name))
}

/// As in `.gitignore`, a pattern without a slash matches at any depth. Brackets may also be part of a name.
pub(super) fn file_filter(pattern: &str) -> anyhow::Result<GlobSet> {
    let pattern = composed(pattern);
    let anchor = |pattern: &str| {
        if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") }
    };
    let anchored = anchor(&pattern);
    let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
    match (build(&anchored), build(&anchored.replace('[', "\\["))) {
        (Err(error), Err(_)) => Err(error.into()),
        (as_class, as_name) => {
            // Models also list several, as in `*.py,*.js`.
            let listed =
                pattern.split(',').filter(|_| !pattern.contains(['{', '['])).map(|one| build(&anchor(one.trim())));
            Ok(GlobSet::new([as_class, as_name].into_iter().chain(listed).flatten())?)
        }
    }
}
