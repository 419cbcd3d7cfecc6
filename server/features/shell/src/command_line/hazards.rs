//! Layers two to six: what makes a command worth a look, even where a broad rule allows it.

use std::path::{Path, PathBuf};

use pairls_agent::{Doubt, Layer};
use pairls_workspace::resolve;

use super::{STREAMS, Setting, Study, syntax::SHELLS, word::Word};

const USER_CHANGERS: &str = "sudo doas su pkexec";
const PROGRAMS: &[(&str, &str)] = &[
    (USER_CHANGERS, "runs as another user, and so outside the sandbox"),
    ("curl wget aria2c nc ncat netcat socat telnet ftp sftp ssh scp nmap", "can send data to another machine"),
    ("crontab at systemctl systemd-run launchctl mount umount iptables nft passwd chsh", "changes the system"),
];
const WRECKERS: &str = "mkfs mke2fs mkswap wipefs blkdiscard shutdown reboot halt poweroff";
const INTERPRETERS: &str = "python python3 perl ruby node php";
const TEMPORARY: &[&str] = &["/tmp", "/var/tmp", "/private/tmp"];

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub(super) fn changes_user(words: &[Word]) -> bool {
    words.first().is_some_and(|program| is_among(USER_CHANGERS, &program.program()))
}

/// What shows in the text as a whole.
pub(super) fn of_line(line: &str) -> Option<Doubt> {
    let is_hidden = |char: char| {
        (char.is_control() && !"\n\t".contains(char))
            || matches!(char, '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    let packed: String = line.split_whitespace().collect();
    let forks_for_ever = packed.split_once("(){").is_some_and(|(before, body)| {
        let name = before.rsplit([';', '&', '|']).next().unwrap_or(before);
        body.starts_with(&format!("{name}|{name}&"))
    });
    if forks_for_ever {
        Some(Layer::Destruction.because("it is a fork bomb"))
    } else if line.contains(is_hidden) {
        Some(Layer::Obfuscation.because("it has characters that cannot be seen"))
    } else {
        // Bash runs a substitution in an array's subscript, or in a prompt string, even from within single quotes.
        let in_subscript =
            line.split('\'').skip(1).step_by(2).any(|quoted| quoted.contains("[$(") || quoted.contains("[`"));
        (in_subscript || line.contains("@P}")).then(|| Layer::Obfuscation.because("it could run quoted text"))
    }
}

/// `words` start with the program.
pub(super) fn of_program(words: &[Word], is_piped_into: bool, study: &Study) -> Option<Doubt> {
    let (program, arguments) = words.split_first()?;
    let name = &*program.program();
    let has_script = arguments.iter().any(|word| !word.text.starts_with('-'));
    let is_interpreter = SHELLS.contains(&name) || is_among(INTERPRETERS, name) || ["source", "."].contains(&name);
    let runs_made_text = arguments.iter().any(|word| word.text.starts_with("<("))
        || (is_piped_into
            && (!has_script || arguments.iter().any(|word| ["-", "-s", "/dev/stdin"].contains(&word.text.as_str()))));
    if let Some(reason) = destruction(name, arguments, study) {
        Some(Layer::Destruction.because(reason))
    } else if program.is_dynamic || program.glob.is_some() {
        Some(
            Layer::Obfuscation
                .because("the program's name comes from a variable or a pattern, so it cannot be checked first"),
        )
    } else if name == "eval" || (is_interpreter && runs_made_text) {
        Some(Layer::Obfuscation.because("it runs code that is generated as it goes, which cannot be checked first"))
    } else {
        let (_, reason) = PROGRAMS.iter().find(|(names, _)| is_among(names, name))?;
        Some(Doubt { program: Some(name.to_owned()), ..Layer::Program.because(format!("`{name}` {reason}")) })
    }
}

fn destruction(name: &str, arguments: &[Word], study: &Study) -> Option<String> {
    let has = |matches: fn(&str) -> bool| arguments.iter().any(|word| matches(&word.text));
    let is_recursive = has(|word| {
        word == "--recursive" || (word.starts_with('-') && !word.starts_with("--") && word.contains(['r', 'R']))
    });
    let vital = || {
        let operands = arguments.iter().filter(|word| !word.text.starts_with('-') && !word.text.is_empty());
        // Where it is not clear which folder it runs in, the fourth layer asks instead.
        let wherever_it_runs = |word| {
            let places = study.paths(word).into_iter().map(|path| vital(&path, study.setting, name == "rm"));
            places.collect::<Option<Vec<_>>>()?.pop()
        };
        operands.filter_map(wherever_it_runs).next()
    };
    match name {
        _ if is_among(WRECKERS, name.split('.').next()?) && (name.starts_with("mkfs.") || !name.contains('.')) => {
            Some(format!("`{name}` could wipe a disk or stop this machine"))
        }
        "rm" | "chmod" | "chown" | "chgrp" if is_recursive => {
            vital().map(|place| format!("it would ruin all of {place}"))
        }
        "dd" | "shred" if has(|word| is_disk(word.trim_start_matches("of="))) => {
            Some("it would overwrite a disk".to_owned())
        }
        "kill" if arguments.len() > 1 && arguments.last()?.text == "-1" => {
            Some("it would end all your programs".to_owned())
        }
        _ => None,
    }
}

/// Names the root, a folder directly in it, the home, or what holds the home or the project.
fn vital(path: &Path, setting: &Setting, is_removal: bool) -> Option<String> {
    let is_everything = path.ends_with("*");
    let folder = match path.parent() {
        Some(parent) if is_everything => resolve(parent),
        _ => setting.workspace.resolve_entry(path),
    };
    let root = setting.workspace.root();
    let holds_project = root.starts_with(&folder) && (folder != root || (is_removal && !is_everything));
    let is_system = folder.components().count() <= 2 && folder.is_dir() && !folder.starts_with(root);
    (is_system || holds_project || resolve(setting.home).starts_with(&folder)).then(|| folder.display().to_string())
}

fn is_disk(path: &str) -> bool {
    let name = path.strip_prefix("/dev/").unwrap_or_default();
    ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "dm-", "md"]
        .iter()
        .any(|start| name.starts_with(start))
}

pub(super) fn of_output(target: &Word, paths: &[PathBuf], setting: &Setting) -> Option<Doubt> {
    if is_disk(&target.text) {
        return Some(Layer::Destruction.because("it would overwrite a disk"));
    }
    if paths.iter().any(|path| setting.policy.is_guarded(&resolve(path))) {
        return Some(Layer::Reach.because("it writes git's own data, or a file that controls what the agent may do"));
    }
    let outside = paths.iter().map(|path| resolve(path)).find(|path| is_outside(path, setting))?;
    Some(Layer::Reach.because(format!("it writes {}, which is outside the project", outside.display())))
}

/// Of a program that is not known, so any word may or may not be a path.
pub(super) fn of_operand(word: &Word, study: &Study) -> Option<Doubt> {
    let value =
        word.text.split_once('=').filter(|(name, _)| !name.contains(['/', ' '])).map(|(_, value)| Word::new(value));
    // Text such as `/api/users` names nothing that exists.
    let could_be = |path: &PathBuf| {
        path.exists() || path.ancestors().skip(1).any(|folder| folder.parent().is_some() && folder.is_dir())
    };
    let paths = study.paths(value.as_ref().unwrap_or(word)).into_iter().map(|path| resolve(&path));
    let is_stream = STREAMS.contains(&value.as_ref().unwrap_or(word).text.as_str());
    let outside = paths.filter(|path| !is_stream && is_outside(path, study.setting)).find(could_be)?;
    Some(Layer::Reach.because(format!("it names {}, which is outside the project", outside.display())))
}

pub(super) fn of_directory(directory: &Path, setting: &Setting) -> Option<Doubt> {
    let reason = format!("it works in {}, which is outside the project", directory.display());
    is_outside(&resolve(directory), setting).then(|| Layer::Reach.because(reason))
}

/// A temporary folder is anyone's to use, unless the project is there too, and with it people's work.
fn is_outside(path: &Path, setting: &Setting) -> bool {
    let is_scratch =
        TEMPORARY.iter().any(|folder| path.starts_with(folder) && !setting.workspace.root().starts_with(folder));
    !is_scratch && !setting.policy.is_inside(path)
}
