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

pub(super) fn of(command: &Command) -> Option<String> {
    let is_among = |names: &str, word: &str| names.split_whitespace().any(|name| name == word);
    let word = |index: usize| command.words.get(index).filter(|word| !word.is_dynamic).map(|word| word.text.as_str());
    let length = match (word(0)?, word(1)) {
        (program, _) if is_among(SINGLE, program) => 1,
        ("cargo" | "go", Some("run")) => 2,
        ("python" | "python3", Some("-m")) => 3,
        (program, Some(job)) if is_among(WITH_SUBCOMMANDS, program) => 2 + usize::from(is_among(LEADING_ON, job)),
        _ => return None,
    };
    let last = word(length - 1).filter(|last| !last.starts_with('-') && !is_among(UNLIKE, last))?;
    let leading = command.assignments.iter().chain(&command.words[..length - 1]).map(|word| word.text.as_str());
    Some(leading.chain([last]).collect::<Vec<_>>().join(" ")).filter(|family| !family.contains(['*', '?']))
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
}
