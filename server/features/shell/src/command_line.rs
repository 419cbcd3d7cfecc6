//! Works out what a bash command line would do, without running it. What cannot be understood is never called safe.

mod arguments;
mod family;
mod git;
mod hazards;
mod readers;
mod remotes;
mod scripts;
mod sweep;
mod syntax;
mod word;
mod wrappers;

use std::path::{Component, Path, PathBuf};

use pairls_agent::{Doubt, Effect, Layer, Policy, ShellCommand};
use pairls_workspace::{Workspace, resolve};
use readers::Reading;
use syntax::{Command, Part, Script};
use word::Word;

/// With more folders than this that a command might run in, it is not worth following.
const MAX_DIRECTORIES: usize = 8;
/// Variables that only change how output looks.
const COSMETIC: &[&str] = &["LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "NO_COLOR", "TZ"];
const STREAMS: &[&str] = &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// Where a line would run.
pub(crate) struct Setting<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) policy: &'a Policy,
    pub(crate) home: &'a Path,
    pub(crate) directory: &'a Path,
}

/// Each simple command and redirection of the line, and what the reading ones read. Never empty.
pub(crate) fn effects(line: &str, setting: &Setting) -> Vec<Effect> {
    let Script { parts, is_plain } = syntax::parse(line);
    let mut study =
        Study { setting, directories: vec![setting.directory.to_owned()], reads: Vec::new(), set_aside: Vec::new() };
    let mut commands = study.parts(&parts);
    commands.iter_mut().for_each(|command| command.only_reads &= is_plain);
    // All of the line would run outside the sandbox.
    let is_all_git =
        parts.iter().zip(&commands).all(|((_, part), command)| command.only_reads || remotes::may_go_along(part));
    commands.iter_mut().for_each(|command| command.needs_credentials &= is_all_git && is_plain);
    commands.into_iter().map(Effect::Run).chain(study.reads).collect()
}

struct Study<'a> {
    setting: &'a Setting<'a>,
    /// Every folder that the shell might be in by now, as `$PWD` would name it.
    directories: Vec<PathBuf>,
    /// The folders that count again from some offset on, where a chain of `&&` with a `cd` in it has ended.
    set_aside: Vec<(usize, Vec<PathBuf>)>,
    reads: Vec<Effect>,
}

impl Study<'_> {
    fn parts(&mut self, parts: &[(usize, Part)]) -> Vec<ShellCommand> {
        let judge = |(start, part): &(usize, Part)| {
            self.directories
                .extend(self.set_aside.extract_if(.., |(end, _)| start >= end).flat_map(|(_, folders)| folders));
            self.part(part)
        };
        parts.iter().map(judge).collect()
    }

    fn part(&mut self, part: &Part) -> ShellCommand {
        let verbatim = |text: &str| ShellCommand::verbatim(text);
        match part {
            Part::Command(command) => self.command(command),
            Part::Assignment { text, name } => ShellCommand { only_reads: is_local(name), ..verbatim(text) },
            Part::Input { text, source } => {
                let is_known = !source.is_dynamic && source.glob.is_none();
                for path in self.paths(source).iter().filter(|_| is_known) {
                    self.reads.extend(Effect::reading(self.setting.workspace, path));
                }
                ShellCommand { only_reads: is_known, ..verbatim(text) }
            }
            Part::Output { text, target } => {
                let paths = self.paths(target);
                let doubts = hazards::of_output(target, &paths, self.setting).into_iter().collect();
                ShellCommand { doubts, target: paths.first().map(|path| resolve(path)), ..verbatim(text) }
            }
            Part::Other(text) => verbatim(text),
            // The brackets keep a rule for its first word from covering it.
            Part::Doubtful { text, doubt } => ShellCommand {
                disguised: vec![text.clone()],
                doubts: vec![doubt.clone()],
                ..verbatim(&format!("({text})"))
            },
        }
    }

    fn command(&mut self, command: &Command) -> ShellCommand {
        let text = command.text();
        let source = command
            .assignments
            .iter()
            .chain(&command.words)
            .map(|word| word.source.as_str())
            .collect::<Vec<_>>()
            .join(" ");
        let mut judged = ShellCommand {
            family: family::of(command),
            is_forceful: family::is_forceful(command),
            needs_credentials: remotes::is_reached_by(command, &self.directories, self.setting.workspace),
            ..ShellCommand::default()
        };
        for (words, inner) in command.disguises() {
            judged.doubts.extend(hazards::of_program(words, command.is_piped_into, self));
            judged.changes_user |= hazards::changes_user(words);
            judged.disguised.extend(git::without_options(words).into_iter().chain(word::bare_lines(words)));
            // What a script within the line reads is not declared, so it is never taken for a reader.
            let (setting, directories) = (self.setting, self.directories.clone());
            for inner in (Study { setting, directories, set_aside: Vec::new(), reads: Vec::new() }).parts(&inner) {
                judged.changes_user |= inner.changes_user;
                judged.disguised.extend(inner.disguised.into_iter().chain([inner.text]));
                judged.doubts.extend(inner.doubts);
            }
        }
        if command.words.first().is_some_and(|program| program.text == "cd") {
            judged.only_reads = self.change_directory(command, &mut judged.doubts);
        } else if let Some(readings) = self.readings(command) {
            readings.iter().for_each(|reading| self.declare(reading, &mut judged.doubts));
            judged.only_reads =
                command.assignments.iter().all(|word| word.assigned().is_some_and(|name| COSMETIC.contains(&name)));
        } else {
            let operands = command.words.iter().skip(1);
            judged.doubts.extend(operands.filter_map(|word| hazards::of_operand(word, self)).take(1));
            judged
                .doubts
                .extend(self.directories.iter().find_map(|folder| hazards::of_directory(folder, self.setting)));
        }
        judged.disguised.retain(|other| *other != text);
        judged.doubts.dedup();
        ShellCommand { text, source, ..judged }
    }

    /// What it reads in each folder that it might run in, if it only reads.
    fn readings(&self, command: &Command) -> Option<Vec<Reading>> {
        self.directories.iter().map(|directory| readers::reading(command, directory, self.setting.home)).collect()
    }

    fn declare(&mut self, reading: &Reading, doubts: &mut Vec<Doubt>) {
        let Setting { workspace, policy, .. } = self.setting;
        let is_stream = |path: &&PathBuf| path.to_str().is_some_and(|path| STREAMS.contains(&path));
        // The name of a file in the project is no secret, even if its text is.
        let listed = reading.names.iter().filter(|path| path.is_dir() || !policy.is_inside(&resolve(path)));
        for path in reading.files.iter().chain(listed).filter(|path| !is_stream(path)) {
            self.reads.extend(Effect::reading(workspace, path));
        }
        if let Some(sweep) = &reading.sweep {
            let project = sweep.is_project_wide.then(|| workspace.root().to_owned());
            for folder in project.iter().chain(&reading.files) {
                // The sandbox hides the project's secret files, and knows nothing of another project's.
                let layer = if policy.is_inside(&resolve(folder)) { Layer::Reach } else { Layer::Secrets };
                let reason =
                    (layer == Layer::Secrets || !policy.says_yes).then(|| sweep.objection(folder, self.setting));
                doubts.extend(reason.flatten().map(|reason| layer.because(reason)));
            }
        }
    }

    /// Returns whether it is known where that leads.
    fn change_directory(&mut self, command: &Command, doubts: &mut Vec<Doubt>) -> bool {
        let target = match &command.words[1..] {
            [target] if !target.is_dynamic && target.glob.is_none() && !target.text.starts_with('-') => Some(target),
            _ => None,
        };
        let Some(target) = target.filter(|_| !command.may_repeat && self.directories.len() <= MAX_DIRECTORIES) else {
            doubts.push(Layer::Reach.because("it is not clear which folder it goes to"));
            return false;
        };
        let targets: Vec<_> = self.paths(target).iter().map(|path| without_dots(path)).collect();
        let is_readable = |folder: &&PathBuf| self.setting.policy.allows(&Effect::Read(resolve(folder)));
        let outside = targets.iter().filter(|folder| !is_readable(folder));
        doubts.extend(outside.filter_map(|folder| hazards::of_directory(folder, self.setting)).take(1));
        if command.surely_runs && targets.iter().all(|folder| folder.is_dir()) {
            self.directories.clear();
        } else if let Some(end) = command.chain_end {
            self.set_aside.push((end, std::mem::take(&mut self.directories)));
        }
        self.directories.extend(targets);
        command.assignments.is_empty()
    }

    /// What a word may name, taken as a path.
    fn paths(&self, word: &Word) -> Vec<PathBuf> {
        self.directories.iter().map(|directory| directory.join(word.path(self.setting.home))).collect()
    }
}

/// By custom, only variables in capitals steer the shell or other programs.
fn is_local(name: &str) -> bool {
    name.chars().all(|char| char.is_ascii_lowercase() || char.is_ascii_digit() || char == '_')
        && !name.ends_with("proxy")
}

/// `cd` takes `..` back along the names that it was given, not along links.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut kept, component| {
        match component {
            Component::ParentDir => drop(kept.pop()),
            _ => kept.push(component),
        }
        kept
    })
}
