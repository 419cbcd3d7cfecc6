//! Keeps a program's writes to a list of places: with Landlock on Linux, and Seatbelt on macOS.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Command,
};

const OPEN: &str = "--sandbox";
const CLOSE: &str = "--";
const SEATBELT: &str = "/usr/bin/sandbox-exec";

/// Reading, running programs and the network are not limited.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sandbox {
    /// Resolved paths of files and folders. Those that do not exist when the program starts are left out.
    pub writable: Vec<PathBuf>,
}

impl Sandbox {
    /// Whether this system has one.
    pub fn is_available() -> bool {
        static IS_AVAILABLE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            #[cfg(target_os = "linux")]
            return linux::ruleset().is_ok();
            #[cfg(not(target_os = "linux"))]
            Path::new(SEATBELT).exists()
        });
        *IS_AVAILABLE
    }

    /// Whether a process may be in a sandbox that we are not in. No process can shed the flag that Landlock requires.
    pub fn may_hold(pid: i32) -> bool {
        let is_flagged = |pid: &str| {
            let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
            Some(String::from_utf8_lossy(&status).lines().any(|line| line == "NoNewPrivs:\t1"))
        };
        is_flagged("self") == Some(false) && is_flagged(&pid.to_string()) != Some(false)
    }

    pub fn allows(&self, path: &Path) -> bool {
        self.writable.iter().any(|place| path.starts_with(place))
    }

    pub(super) fn to_arguments(sandbox: Option<Self>) -> Vec<OsString> {
        let listed = sandbox.into_iter().flat_map(|sandbox| [OPEN.into()].into_iter().chain(sandbox.writable));
        listed.map(PathBuf::into_os_string).chain([CLOSE.into()]).collect()
    }

    pub(super) fn from_arguments(arguments: &mut impl Iterator<Item = OsString>) -> Option<Self> {
        let mut listed = arguments.take_while(|argument| argument != CLOSE);
        listed.next().map(|_| Self { writable: listed.map(PathBuf::from).collect() })
    }

    /// A command that runs `program` inside. On Linux the calling thread is inside too from here on.
    pub(super) fn enter(self, program: &OsStr) -> io::Result<Command> {
        #[cfg(target_os = "linux")]
        linux::restrict(&self.writable).map_err(io::Error::other)?;
        Ok(if cfg!(target_os = "linux") { Command::new(program) } else { self.under_seatbelt(program) })
    }

    /// Paths go in as parameters, so that no name can be read as part of the profile.
    fn under_seatbelt(&self, program: &OsStr) -> Command {
        let (mut command, mut profile) = (Command::new(SEATBELT), String::new());
        for (index, path) in self.writable.iter().enumerate() {
            let mut definition = OsString::from(format!("-DPLACE{index}="));
            definition.push(path);
            command.arg(definition);
            profile.push_str(&format!(" (subpath (param \"PLACE{index}\"))"));
        }
        let profile = format!(
            "(version 1) (allow default) (deny file-write*) \
             (allow file-write* (regex #\"^/dev/(fd/|ttys)\"){profile})"
        );
        command.args(["-p", &profile, "--"]).arg(program);
        command
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
        path_beneath_rules,
    };

    /// The first version forbids every move between folders, which breaks ordinary builds.
    const OLDEST: ABI = ABI::V2;
    /// This one adds truncation. Later ones add rights that are not writes to files.
    const NEWEST: ABI = ABI::V3;

    pub(super) fn ruleset() -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(OLDEST))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_write(NEWEST))?
            .create()
    }

    pub(super) fn restrict(writable: &[std::path::PathBuf]) -> Result<(), RulesetError> {
        ruleset()?.add_rules(path_beneath_rules(writable, AccessFs::from_write(NEWEST)))?.restrict_self().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sandbox_survives_the_command_line() {
        for sandbox in [None, Some(Sandbox::default()), Some(Sandbox { writable: vec!["/a b".into(), "/--".into()] })] {
            let mut arguments = Sandbox::to_arguments(sandbox.clone()).into_iter().chain(["bash".into()]);
            assert_eq!((Sandbox::from_arguments(&mut arguments), arguments.next()), (sandbox, Some("bash".into())));
        }
    }

    #[test]
    fn no_path_becomes_part_of_a_seatbelt_profile() {
        let command = Sandbox { writable: vec!["/a\")) (allow default".into()] }.under_seatbelt("bash".as_ref());
        let arguments: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
        assert_eq!(arguments[0], "-DPLACE0=/a\")) (allow default");
        assert!(arguments[2].ends_with("(subpath (param \"PLACE0\")))"), "{arguments:?}");
    }
}
