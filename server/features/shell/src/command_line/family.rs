//! Which commands an answer of "always" should cover along with the one that was asked about.

use super::syntax::Command;

/// Programs that do one job, whatever their arguments.
const SINGLE: &str = "black cmake ctest eslint gofmt jest make mkdir mypy ninja phpunit prettier pyright pytest rspec \
                      rubocop rustfmt shellcheck touch tox tsc vitest";
/// Programs whose first argument says which job.
const WITH_SUBCOMMANDS: &str = "\
    ./gradlew ./mvnw bazel bun bundle cargo composer deno dotnet git go gradle just mix mvn npm npx pip pip3 pnpm \
    poetry rake ruff swift uv yarn zig";
/// Words after which the job is still to be named.
const LEADING_ON: &str = "dlx exec run stash submodule tool worktree x -m";
/// Jobs whose arguments decide whether work is lost, or what code is run.
const UNLIKE: &str = "bash branch checkout clean config node python python3 push reset restore rm sh";

/// Flags that come before the job's name, with their values, and only say where it is done.
const PLACING: &str = "--filter -F -C --dir --prefix --workspace -w --cwd --project --directory --package -p";
const PLACING_ALONE: &str = "-r --recursive --workspaces -q --quiet -s --silent --offline --locked";
/// Folders of installed programs, which stand for the program of that name.
const INSTALLED: [&str; 3] = ["bin", ".bin", "Scripts"];
const FORCEFUL: &str = "\
    --force --force-with-lease --force-if-includes --hard --discard-changes --delete --abort --skip --amend --prune \
    --mirror --no-verify --overwrite --allow-dirty --allow-staged --ours --theirs --autosquash --force-create";
/// Short flags of git that are so, in any of its subcommands.
const FORCEFUL_IN_GIT: [char; 5] = ['f', 'd', 'D', 'B', 'M'];
/// Subcommands of `git stash`, `git worktree` and their like.
const DISCARDING: &str = "drop clear remove prune deinit expire";

fn is_among(names: &str, word: &str) -> bool {
    names.split_whitespace().any(|name| name == word)
}

pub(super) fn of(command: &Command) -> Option<String> {
    let word = |index: usize| command.words.get(index).filter(|word| !word.is_dynamic).map(|word| word.text.as_str());
    let is_installed = |(folder, _): &(&str, &str)| INSTALLED.contains(&folder.rsplit('/').next().unwrap_or(folder));
    let program = word(0)?.rsplit_once('/').filter(is_installed).map_or(word(0)?, |(_, name)| name);
    let mut job = 1;
    while let Some(flag) =
        word(job).filter(|flag| program != "git" && is_among(WITH_SUBCOMMANDS, program) && flag.starts_with(['-', '+']))
    {
        let (name, has_value) = flag.split_once('=').map_or((flag, false), |(name, _)| (name, true));
        job += match name {
            _ if is_among(PLACING, name) => 2 - usize::from(has_value),
            _ if is_among(PLACING_ALONE, name) || name.starts_with('+') => 1,
            _ => return None,
        };
    }
    let length = match (program, word(job)) {
        (program, _) if is_among(SINGLE, program) => 1,
        ("cargo" | "go", Some("run")) => job + 1,
        ("python" | "python3", Some("-m")) => 3,
        (program, Some(name)) if is_among(WITH_SUBCOMMANDS, program) => {
            job + 1 + usize::from(is_among(LEADING_ON, name))
        }
        // A script of the project's does one job too.
        (script, _) if script.starts_with("./") && !is_among(WITH_SUBCOMMANDS, script) => 1,
        ("bash" | "sh" | "node" | "python" | "python3" | "ruby", Some(script))
            if script.contains('.') && !script.contains(' ') =>
        {
            2
        }
        _ => return None,
    };
    let last = word(length - 1)
        .filter(|last| !last.starts_with('-') && !is_among(UNLIKE, last) && !is_among(DISCARDING, last))?;
    let leading = command.assignments.iter().chain(&command.words[..length - 1]).map(|word| word.text.as_str());
    Some(leading.chain([last]).collect::<Vec<_>>().join(" ")).filter(|family| !family.contains(['*', '?']))
}

/// Whether it has a word that discards work, or skips what would have protected it.
pub(super) fn is_forceful(command: &Command) -> bool {
    let is_git = command.words.first().is_some_and(|program| program.program() == "git");
    let words = || command.words.iter().skip(1).map(|word| word.text.as_str());
    let is_forceful_flag = |word: &str| match word.strip_prefix("--") {
        // git takes any start of a flag's name for the flag.
        Some(name) if is_git && name.len() > 1 => {
            FORCEFUL.split_whitespace().any(|flag| flag.starts_with(word.split('=').next().unwrap_or(word)))
        }
        Some(_) => is_among(FORCEFUL, word),
        None if is_git && word.starts_with('-') => {
            word.contains(FORCEFUL_IN_GIT) || (word.contains('C') && words().any(|word| word == "switch"))
        }
        None => is_git && (word.starts_with('+') || word.starts_with(':') && words().any(|word| word == "push")),
    };
    let is_in_group = words().next().is_some_and(|first| is_among("stash worktree submodule reflog remote", first));
    let hides_a_flag = is_git && command.words.iter().any(|word| word.is_dynamic && !word.source.starts_with('"'));
    words().any(|word| !word.contains(' ') && is_forceful_flag(word))
        || hides_a_flag
        || (is_git && is_in_group && words().nth(1).is_some_and(|second| is_among(DISCARDING, second)))
}

#[cfg(test)]
mod tests {
    use super::super::syntax::{Part, parse};

    #[test]
    fn a_family_is_one_job_of_one_program() {
        for (line, expected) in [
            ("cargo test foo", Some("cargo test")),
            ("CI=1 npm run build -- -w", Some("CI=1 npm run build")),
            ("python -m pytest -x", Some("python -m pytest")),
            ("make all", Some("make")),
            (".venv/bin/pytest -q", Some(".venv/bin/pytest")),
            ("node_modules/.bin/tsc -b", Some("node_modules/.bin/tsc")),
            (".venv/bin/python -m pytest -x", Some(".venv/bin/python -m pytest")),
            ("pnpm --filter x test -u", Some("pnpm --filter x test")),
            ("./scripts/check.sh a", Some("./scripts/check.sh")),
            ("/bin/rm a", None),
            ("git stash drop", None),
            ("python -c 'print(1)'", None),
            ("uv run python x.py", None),
            ("git -c a=b commit", None),
            ("git push origin", None),
            ("rm -r build", None),
        ] {
            let Part::Command(command) = &parse(line).parts[0].1 else { panic!("{line}") };
            assert_eq!(super::of(command).as_deref(), expected, "{line}");
        }
    }

    #[test]
    fn words_that_discard_work_are_known_however_they_are_spelt() {
        let is_forceful =
            |line: &str| matches!(&parse(line).parts[0].1, Part::Command(command) if super::is_forceful(command));
        let forceful = "git switch -qf a, git switch --disc a, git switch -C a, git merge --abort, git commit --amend, \
                        git tag -d a, git stash drop, git fetch origin +a:a, git switch $flag a, cargo fix --allow-dirty";
        forceful.split(", ").for_each(|line| assert!(is_forceful(line), "{line}"));
        let plain = "git switch -c a, git commit -am 'drop -f', git commit -m \"$(date)\", git add -A, pytest -f, git stash pop";
        plain.split(", ").for_each(|line| assert!(!is_forceful(line), "{line}"));
    }
}
