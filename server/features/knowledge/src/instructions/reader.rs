//! Reads instruction files with their `@` includes, each file and each text once.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, ensure};
use pairls_agent::{Action, Context, Effect};
use pairls_config::{
    Scope,
    agent_files::{self, MAX_BYTES},
};

use super::places::Place;

const MAX_DEPTH: usize = 16;
const DOCUMENTS: [&str; 4] = ["md", "mdc", "txt", "rst"];

pub(super) struct Loaded {
    pub(super) file: PathBuf,
    pub(super) heading: String,
    pub(super) text: String,
    pub(super) includes: Vec<PathBuf>,
}

impl Loaded {
    pub(super) fn section(&self) -> String {
        format!("{}\n{}", self.heading, self.text)
    }
}

pub(super) struct Reader<'a> {
    context: &'a Context,
    files: HashSet<PathBuf>,
    /// People keep copies under the names that different agents read.
    texts: HashSet<String>,
    pub(super) problems: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self { context, files: HashSet::new(), texts: HashSet::new(), problems: Vec::new() }
    }

    /// `None` if it says nothing new, or cannot be read.
    pub(super) fn load(&mut self, place: &Place) -> Option<Loaded> {
        let name = self.context.workspace().show(&place.file);
        let heading = format!("# {}, from {name}", place.title);
        let mut loaded = Loaded { file: place.file.clone(), heading, text: String::new(), includes: Vec::new() };
        if let Err(error) = self.add(place, &place.file, 0, &mut loaded) {
            self.problems.push(format!("{name} is left out of the prompt: {error:#}"));
        }
        loaded.text = loaded.text.trim().to_owned();
        (!loaded.text.is_empty()).then_some(loaded)
    }

    fn add(&mut self, place: &Place, file: &Path, depth: usize, loaded: &mut Loaded) -> anyhow::Result<()> {
        let (workspace, target) = (self.context.workspace(), self.context.workspace().resolve(file));
        self.ensure_readable(place, file, depth)?;
        if !self.files.insert(target.clone()) {
            return Ok(());
        }
        let text = pairls_text::with_lf(&workspace.text(&target)?.context("there is no such file")?);
        ensure!(loaded.text.len() + text.len() <= MAX_BYTES, "instructions are limited to 256 KiB");
        if !self.texts.insert(text.trim().to_owned()) {
            return Ok(());
        }
        loaded.includes.extend((depth > 0).then(|| target.clone()));
        let is_rule = depth == 0 && !super::places::is_named_so(file);
        let body = agent_files::front_matter(file, &text).ok().filter(|_| is_rule).map_or(text, |(_, body)| body);
        let (folder, mut is_code) = (target.parent().unwrap_or(&target), false);
        for (line, number) in body.lines().zip(1..) {
            is_code ^= line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
            let Some(name) =
                included_by(line).filter(|name| !is_code && (name.contains(['.', '/']) || folder.join(name).is_file()))
            else {
                loaded.text.extend([
                    line.strip_prefix('@').filter(|rest| rest.starts_with('@') && !is_code).unwrap_or(line),
                    "\n",
                ]);
                // Within a line, `@name` may be a person or a package, so it counts only if it is a document.
                for file in mentioned_in(line).filter(|_| !is_code).map(|name| folder.join(name)) {
                    if depth < MAX_DEPTH && agent_files::has_extension(&file, &["md", "txt"]) && file.is_file() {
                        let added = self.add(place, &file, depth + 1, loaded);
                        self.problems.extend(
                            added.err().map(|error| format!("{} is not included: {error:#}", workspace.show(&file))),
                        );
                    }
                }
                continue;
            };
            let mut include = || {
                let at_home = name.strip_prefix("~/").filter(|_| place.scope == Scope::User);
                let at_home = at_home.map(|rest| self.context.project().locations().home().join(rest));
                ensure!(at_home.is_some() || !name.starts_with(['/', '~']), "its path must be relative");
                ensure!(depth < MAX_DEPTH, "includes nest at most {MAX_DEPTH} deep");
                self.add(place, &at_home.unwrap_or_else(|| folder.join(name)), depth + 1, loaded)
            };
            // Such as a decorator, or a package's name.
            let is_prose = !folder.join(name).exists()
                && !name.starts_with(['/', '~', '.'])
                && !agent_files::has_extension(name.as_ref(), &DOCUMENTS);
            if is_prose {
                loaded.text.extend([line, "\n"]);
            } else if let Err(error) = include() {
                loaded.text += &format!("<!-- {name} is not included: {error:#} -->\n");
                self.problems.push(format!("{}:{number}: {name} is not included: {error:#}", workspace.show(file)));
            }
        }
        Ok(())
    }

    fn ensure_readable(&self, place: &Place, file: &Path, depth: usize) -> anyhow::Result<()> {
        let (workspace, policy) = (self.context.workspace(), self.context.policy());
        let (target, first) = (workspace.resolve(file), workspace.resolve(&place.file));
        // The user's own file may be a link into their dotfiles.
        let beside_first = first.parent().filter(|_| place.scope == Scope::User);
        let is_inside = target.starts_with(workspace.resolve(&place.bound))
            || beside_first.is_some_and(|folder| target.starts_with(folder));
        ensure!(is_inside || depth == 0, "it is outside {}", place.bound.display());
        // A command's agent must not be able to take the user's instructions away.
        let is_allowed = |effect: &Effect| match policy.without_role().judge(effect).action {
            Action::Allow => true,
            Action::Ask => is_inside && (place.scope == Scope::User || workspace.relative(&target).is_none()),
            Action::Deny => false,
        };
        ensure!(
            Effect::reading(workspace, file).iter().all(is_allowed),
            "the rules do not allow reading the file that it leads to"
        );
        Ok(())
    }
}

/// What follows each `@` that starts a word, outside backticks.
pub(super) fn mentioned_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    words.filter_map(|word| {
        Some(word.trim_start_matches('(').strip_prefix('@')?.trim_end_matches([',', '.', ';', ':', ')']))
    })
}

/// The path of a line that is `@path` or `@"a path"`, and nothing else.
fn included_by(line: &str) -> Option<&str> {
    let path = line.trim_end().strip_prefix('@').filter(|path| !path.is_empty() && !path.starts_with('@'))?;
    let unquoted = ['"', '\''].iter().find_map(|quote| path.strip_prefix(*quote)?.strip_suffix(*quote));
    unquoted.or((!path.contains(char::is_whitespace)).then_some(path))
}

#[cfg(test)]
mod tests {
    use pairls_agent::{Engine, Options};
    use pairls_config::{Environment, Folders};
    use pairls_workspace::Workspace;
    use proptest::prelude::*;

    const FILES: [&str; 4] = ["AGENTS.md", "a.md", "d/a.md", "d/b.txt"];
    const TEXT: &str = "\u{FEFF}?((---|```|@@?[\"']?(\\.\\./|\\./|/|~/|d/|link/){0,3}(a\\.md|b\\.txt|AGENTS\\.md|secret\\.md|d|é|\0)?[\"']?\
                        |see \\(?@(\\.\\./|d/|link/){0,2}(a|secret)\\.md[`,)]?|.{0,4})(\n|\r\n)){0,6}";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn fuzzed_includes_bring_each_file_once_and_none_from_outside(texts in [TEXT; 4]) {
            let folder = tempfile::tempdir().unwrap();
            let root = pairls_os::paths::canonical(folder.path()).unwrap().join("project");
            std::fs::create_dir_all(root.join("d")).unwrap();
            std::fs::write(root.join("../secret.md"), "the secret").unwrap();
            pairls_os::files::symlink("..", root.join("link")).unwrap();
            for (name, text) in FILES.iter().zip(texts) {
                std::fs::write(root.join(name), format!("{text}text of <{name}>\n")).unwrap();
            }
            let locations = pairls_config::Sources::new(Folders::under(folder.path()), Environment::from_iter([("HOME", "/nonexistent")]), root.clone());
            let engine = Engine::start(locations, Workspace::on_disk(&root, &[]), Options::default(), Vec::new()).unwrap();
            let context = tokio::runtime::Runtime::new().unwrap().block_on(engine.context(&engine.create_session())).unwrap();

            let text = crate::instructions::for_the_prompt(&context);
            prop_assert!(!text.contains("the secret"));
            let times = FILES.map(|name| text.matches(&format!("text of <{name}>")).count());
            prop_assert!(times.iter().all(|times| *times <= 1), "{text}");
        }
    }
}
