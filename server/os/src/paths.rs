//! The many spellings of a path, and the one that pairls keeps.

use std::{
    borrow::Cow,
    io,
    path::{Component, MAIN_SEPARATOR, Path, PathBuf, Prefix},
};

/// Whether names that differ only in case are usually one file.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// No name on Windows can have these brackets, so nothing below it can be opened.
const NO_NETWORK: &str = r"C:\<another computer, which pairls does not contact>";

/// The real path of something that exists, in the form that people and other programs know.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    path.as_ref().canonicalize().map(plain)
}

/// Without the `\\?\` that Windows puts first, and with the drive's letter a capital.
pub fn plain(path: PathBuf) -> PathBuf {
    let start = match prefix(&path) {
        Some(Prefix::Disk(drive) | Prefix::VerbatimDisk(drive)) => format!("{}:", char::from(drive)),
        Some(Prefix::VerbatimUNC(host, share)) => format!(r"\\{}\{}", host.display(), share.display()),
        _ => return path,
    };
    path.components().skip(1).fold(start.into(), |start: PathBuf, part| start.join(part))
}

fn prefix(path: &Path) -> Option<Prefix<'_>> {
    match path.components().next()? {
        Component::Prefix(prefix) => Some(prefix.kind()),
        _ => None,
    }
}

/// Whether it starts with a Windows drive or share.
pub fn has_drive(path: &Path) -> bool {
    prefix(path).is_some()
}

/// An absolute path that leads through no link, with each name that exists spelled as it is on disk.
pub fn as_stored(path: PathBuf) -> PathBuf {
    let respelled = |start: &Path| {
        let rest = path.strip_prefix(start).ok()?;
        // The last name may be a link, and stands for itself.
        let start = (!start.is_symlink()).then(|| canonical(start))?.ok()?;
        Some(rest.iter().fold(start, |start, name| start.join(name)))
    };
    IGNORES_CASE.then(|| path.ancestors().find_map(respelled)).flatten().unwrap_or_else(|| plain(path))
}

/// Whether `new` is another spelling of `old`, which is spelled as it is on disk.
pub fn is_respelling(old: &Path, new: &Path) -> bool {
    old != new && as_stored(new.to_owned()) == old
}

/// What a path means that a model or a command wrote. On Windows, Git Bash's `/c/x` is `C:\x`, and its `/tmp` is the user's.
///
/// Windows signs in to any computer that a path names. So a path may name no other than that of `trusted`.
pub fn as_meant<'a>(path: &'a Path, trusted: &[PathBuf]) -> Cow<'a, Path> {
    let Some(text) = path.to_str().filter(|_| cfg!(windows)) else { return path.into() };
    let is_trusted = |own: &PathBuf| {
        own.iter()
            .next()
            .zip(path.iter().next())
            .is_some_and(|(own, other)| slashed(own.as_ref()).eq_ignore_ascii_case(&slashed(other.as_ref())))
    };
    match (prefix(path), text.as_bytes()) {
        (None, [b'/', drive] | [b'/', drive, b'/', ..]) if drive.is_ascii_alphabetic() => {
            plain(format!("{}:/{}", char::from(*drive), &text[2..]).into()).into()
        }
        (None, _) if path.starts_with("/tmp") => {
            std::env::temp_dir().join(path.iter().skip(2).collect::<PathBuf>()).into()
        }
        // The system's own name for its devices, among which are the shares.
        (None, [b'/' | b'\\', b'?', b'?', ..]) => Path::new(NO_NETWORK).into(),
        (None | Some(Prefix::Disk(_) | Prefix::VerbatimDisk(_)), _) => path.into(),
        _ if trusted.iter().any(is_trusted) => path.into(),
        _ => Path::new(NO_NETWORK).into(),
    }
}

/// With `/` between its names, as git, globs, bash and models have it.
pub fn slashed(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace(MAIN_SEPARATOR, "/").into() } else { text }
}

/// The same, or `None` if it is not Unicode.
pub fn as_text(path: &Path) -> Option<Cow<'_, str>> {
    path.to_str().map(|_| slashed(path))
}
