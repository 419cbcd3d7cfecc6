//! Which of git's settings name a program. A line that is not plainly something else counts as one.

use std::{collections::HashSet, fs::File, io::Read, path::Path};

use wildmatch::WildMatch;

const MAX_BYTES: u64 = 4 * 1024 * 1024;
/// As `section.key`, with any subsection left out.
const NAMING_A_PROGRAM: &str = "\
    alias.* include.* includeif.* filter.* pager.* hook.* credential.* protocol.* sendemail.* uploadpack.* browser.* \
    man.* instaweb.* guitool.* difftool.* mergetool.* *.*cmd *.*command *.*program *.*editor *.*hook *.*helper \
    core.hookspath core.fsmonitor core.pager core.askpass core.gitproxy diff.external diff.textconv merge.driver \
    remote.uploadpack remote.receivepack remote.vcs interactive.difffilter web.browser help.browser imap.tunnel \
    init.templatedir lfs.path lfs.clean lfs.smudge lfs.standalonetransferagent";

/// Empty if it is no ordinary file.
pub(super) fn read(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() && File::open(file).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)).is_err() {
        return b"(it cannot be read)".into();
    }
    if bytes.len() as u64 == MAX_BYTES {
        bytes.extend(b"\n(it is too long)");
    }
    bytes
}

pub(super) fn adds_a_program(old: &[u8], new: &[u8]) -> bool {
    old != new && !programs(new).is_subset(&programs(old))
}

/// Each such line, after the header of its section.
fn programs(config: &[u8]) -> HashSet<String> {
    let patterns: Vec<_> = NAMING_A_PROGRAM.split(' ').map(WildMatch::new_case_insensitive).collect();
    let text = String::from_utf8_lossy(config).replace("\r\n", "\n").replace("\\\n", "\0");
    let is_name = |text: &str| !text.is_empty() && text.chars().all(|char| char.is_ascii_alphanumeric() || char == '-');
    let (mut header, mut found) = ("", HashSet::new());
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (key, value) = line.split_once('=').map_or((line, ""), |(key, value)| (key.trim(), value));
        let is_harmless = if line.starts_with('[') {
            header = line;
            line.find(']') == Some(line.len() - 1)
        } else {
            let section = header.trim_start_matches('[').split([' ', '\t', '.', ']']).next().unwrap_or_default();
            let value = value.replace(['"', ' ', '\t'], "");
            line.starts_with(['#', ';'])
                || (is_name(section) && is_name(key) && !value.starts_with('!') && !value.starts_with("ext::"))
                    && !patterns.iter().any(|pattern| pattern.matches(&format!("{section}.{key}")))
        };
        if !is_harmless || line.contains('\0') {
            found.insert(format!("{header}\n{line}"));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "[core]\n\tbare = false\n\teditor = vim\n";

    fn adds_one(added: &str) -> bool {
        adds_a_program(OLD.as_bytes(), format!("{OLD}{added}\n").as_bytes())
    }

    #[test]
    fn what_ordinary_git_writes_is_harmless() {
        let lines = [
            "[branch \"fix/hook\"]\n\tremote = origin\n\tmerge = refs/heads/fix/hook",
            "[remote \"origin\"]\n\turl = git@example.test:a.git\n\tfetch = +refs/heads/*:refs/remotes/origin/*",
            "[user]\n\tname = A\n# a note\n[submodule \"a\"]\n\tactive = true\n\tupdate = rebase",
        ];
        assert!(lines.iter().all(|added| !adds_one(added)));
    }

    #[test]
    fn no_spelling_hides_a_program() {
        let lines = [
            "\tFSMonitor = x",
            "\teditor = x",
            "[core] hooksPath = x",
            "[Filter.x]\nclean = x",
            "[diff \"x\"]\ntextconv=x",
            "[includeIf \"gitdir:/\"]\npath = x",
            "[submodule \"a\"]\nupdate = \"!x\"",
            "[remote \"a\"]\nurl = ext::x",
            "\tbare = \\\n[user]\n\tpager = x",
            "# \\\npager = x",
            "[gpg \"ssh\"]\nprogram = x",
        ];
        for added in lines {
            assert!(adds_one(added), "{added}");
        }
    }
}
