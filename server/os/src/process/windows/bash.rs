//! Finds Git Bash, and gets a script to it unharmed.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use crate::process::{Program, find_program};

const SCRIPT: &str = "PAIRLS_SCRIPT";
/// The `bash.exe` in these starts WSL, which has other files and other programs.
const WSL_FOLDERS: [&str; 2] = ["System32", "WindowsApps"];

/// Git's installer puts only git itself on the path.
pub fn find_bash(folders: &str) -> io::Result<PathBuf> {
    let git = find_program("git", folders);
    let beside_git = git.iter().flat_map(|git| git.ancestors().skip(2).take(2)).map(|top| top.join(r"bin\bash.exe"));
    let is_wsl = |folder: &Path| folder.iter().any(|name| WSL_FOLDERS.iter().any(|wsl| name.eq_ignore_ascii_case(wsl)));
    let on_path = std::env::split_paths(folders).filter(|folder| folder.is_absolute() && !is_wsl(folder));
    let usual = std::env::var_os("ProgramFiles").map(|programs| Path::new(&programs).join(r"Git\bin"));
    let mut all = beside_git.chain(on_path.chain(usual).map(|folder| folder.join("bash.exe")));
    let missing = "commands need Git Bash, which was not found. Install Git for Windows, and restart pairls";
    all.find(|bash| bash.is_file()).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, missing))
}

/// Moves the script and arguments of `bash -c` into a variable. Any other program is left as it is.
///
/// This bash splits its command line by rules of its own, which drop backslashes and cut long words short.
pub(super) fn protect_script(Program { command_line, environment, .. }: &mut Program) {
    let [bash, flags, script, rest @ ..] = &mut command_line[..] else { return };
    if !Path::new(bash).ends_with("bash.exe") || !flags.to_string_lossy().ends_with('c') {
        return;
    }
    let quoted = |word: &OsString| format!(" '{}'", word.to_string_lossy().replace('\'', r"'\''"));
    let mut line = format!("unset {SCRIPT}; set --{};", rest.iter().skip(1).map(quoted).collect::<String>());
    // Bash turns these into its own form when it starts, and must not be given that form to turn again.
    for name in ["PATH", "HOME", "TMP", "TEMP", "TMPDIR"] {
        let Some(value) = environment.get_mut(&OsString::from(name)) else { continue };
        if value.as_encoded_bytes().starts_with(b"/") {
            line += &format!(" {name}={};", quoted(value).trim_start());
            *value = std::env::var_os(name).unwrap_or_default();
        }
    }
    environment.insert(SCRIPT.into(), format!("{line} {}", script.display()).into());
    *script = format!(r#"eval "${SCRIPT}""#).into();
    command_line.truncate(4);
}
