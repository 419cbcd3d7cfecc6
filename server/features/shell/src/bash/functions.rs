//! The shell functions that a command gets: the user's own, such as nvm, and those that earlier commands defined.
//! The shell's variables go with them, since `rm -rf "./$BUILD"` must not run without its `BUILD`.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    sync::{Arc, LazyLock},
    time::Duration,
};

use pairls_agent::{Context, Effect, Interceptor, Secrets};
use pairls_os::process::{Child, Exit, Program, Variables};
use tokio::sync::OnceCell;

use super::ShellState;

/// Defines the functions that the variables `PAIRLS_FUNCTIONS_*` hold in parts. It is one line.
pub(super) const PRELUDE: &str = concat!(
    r#"shopt -s extglob; eval "$(for part in "${!PAIRLS_FUNCTIONS_@}"; do printf %s "${!part}"; done)" 2>/dev/null; "#,
    r#"shopt -u extglob; unset "${!PAIRLS_FUNCTIONS_@}"; "#,
);
/// Prints the functions and then each variable, with a NUL after each, and one more at the end.
pub(super) static REPORT: LazyLock<String> = LazyLock::new(|| {
    let names: String =
        ('a'..='z').chain('A'..='Z').chain(['_']).map(|first| format!(r#" "${{!{first}@}}""#)).collect();
    let each = r#"builtin declare -p "$pairls_name" && builtin printf "\0""#;
    format!(
        r#"builtin declare -f; builtin printf "\0"; for pairls_name in{names}; do {each}; done; builtin printf "\0""#
    )
});
/// Bash's own variables, and those that change how it reads any line.
const SPECIAL: &str = "_ pairls_name CDPATH COLUMNS DIRSTACK EUID EXECIGNORE FUNCNAME GLOBIGNORE GROUPS HOSTNAME HOSTTYPE IFS LINENO \
                       LINES MACHTYPE MAILCHECK OLDPWD OPTARG OPTERR OPTIND OSTYPE PATH PIPESTATUS POSIXLY_CORRECT PS1 PS2 \
                       PS4 PWD RANDOM SECONDS SHELL SHLVL SHELLOPTS SRANDOM TERM TMOUT PPID UID";
const SPECIAL_STARTS: [&str; 4] = ["BASH", "COMP_", "EPOCH", "HIST"];
/// A larger variable holds some program's output.
const MAX_VARIABLE_BYTES: usize = 64 * 1024;
/// Stands for the definition of a variable that is not handed on.
const WITHHELD: &str = "# withheld\n";
const WHY_WITHHELD: &str = "is not handed on, since it is a secret of the user's shell, is no text, or is over 64 kB";
/// Linux takes no variable over 128 KiB, and macOS no more than 1 MiB in all.
const PART_BYTES: usize = 100_000;
const MAX_BYTES: usize = 600_000;
const PATIENCE: Duration = Duration::from_secs(5);
/// A start-up file may print anything before the functions.
const MARK: &str = "pairls-functions";
/// Another shell's functions are not bash's, but the tools that need one ship it for bash too.
const FOR_OTHER_SHELLS: &str = r#"
    [ -s "${NVM_DIR:-/nonexistent}/nvm.sh" ] && . "$NVM_DIR/nvm.sh" --no-use
    [ -s "${CONDA_EXE%/*}/../etc/profile.d/conda.sh" ] && . "${CONDA_EXE%/*}/../etc/profile.d/conda.sh"
    [ -s "${SDKMAN_DIR:-/nonexistent}/bin/sdkman-init.sh" ] && . "$SDKMAN_DIR/bin/sdkman-init.sh"
"#;

/// Each definition by its name, which for a variable starts with `$`. An empty one has been unset.
#[derive(Clone, Default)]
pub(super) struct Functions(BTreeMap<String, Arc<str>>);

#[derive(Default)]
struct Users(OnceCell<Functions>);

/// Has the user's shell start while the model thinks.
pub(super) struct Prefetch;

impl Interceptor for Prefetch {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        if context.project().is_lasting() {
            let context = context.clone();
            tokio::spawn(async move { Functions::of_user(&context).await });
        }
        Ok(())
    }
}

impl Functions {
    /// Reads what [`REPORT`] prints.
    pub(super) fn parse<'a>(fields: &mut impl Iterator<Item = &'a [u8]>, with_exports: bool) -> Self {
        let mut all = Self::parse_functions(fields.next().unwrap_or_default());
        let variable = |field: &[u8]| {
            let text = field.utf8_chunks().next()?.valid();
            let (flags, rest) = text.strip_prefix("declare -")?.split_once(' ')?;
            let name = rest.split_once('=')?.0;
            let is_special = SPECIAL.split(' ').any(|special| special == name)
                || SPECIAL_STARTS.iter().any(|start| name.starts_with(start));
            let text = if text.len() == field.len() && text.len() <= MAX_VARIABLE_BYTES { text } else { WITHHELD };
            (!is_special && (with_exports || !flags.contains('x'))).then(|| (format!("${name}"), text.into()))
        };
        all.0.extend(fields.take_while(|field| !field.is_empty()).filter_map(variable));
        all
    }

    fn parse_functions(printed: &[u8]) -> Self {
        let text = String::from_utf8_lossy(printed);
        let heads = text.match_indices(" () \n{ \n").filter_map(|(end, _)| {
            let start = text[..end].rfind('\n').map_or(0, |at| at + 1);
            (!text[start..end].contains(' ')).then(|| (start, &text[start..end]))
        });
        let heads: Vec<_> = heads.collect();
        let ends = heads.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
        Self(
            heads.iter().zip(ends).map(|((start, name), end)| ((*name).to_owned(), text[*start..end].into())).collect(),
        )
    }

    pub(super) async fn of_user(context: &Context) -> Self {
        let read = || async {
            Self::read_users(context).await.unwrap_or_else(|error| {
                context.project().warn(format!("commands go without your shell's functions: {error:#}"));
                Self::default()
            })
        };
        context.project().state::<Users>().0.get_or_init(read).await.clone()
    }

    async fn read_users(context: &Context) -> anyhow::Result<Self> {
        let (environment, home) = (context.project().environment(), context.project().locations().home());
        let report = format!("printf '\\0{MARK}\\0'; {}", *REPORT);
        let is_bash = environment.get("SHELL").is_some_and(|shell| shell.ends_with("/bash"));
        let words = if is_bash && home.join(".bashrc").is_file() {
            ["-ic".into(), report]
        } else if is_bash && home.join(".bash_profile").is_file() {
            ["-lic".into(), report]
        } else if ["NVM_DIR", "CONDA_EXE", "SDKMAN_DIR"].iter().any(|name| environment.get(name).is_some()) {
            ["-c".into(), FOR_OTHER_SHELLS.to_owned() + &report]
        } else {
            return Ok(Self::default());
        };
        let command_line = [ShellState::bash(context)?].into_iter().chain(words.map(OsString::from)).collect();
        let mut child =
            Child::spawn(Program { command_line, directory: home, environment: environment.exactly().collect() })?;
        let (mut printed, deadline) = (Vec::<u8>::new(), tokio::time::sleep(PATIENCE));
        let exit = child
            .finish(|bytes| printed.extend(bytes), &mut Vec::new(), deadline, context.project().stopping())
            .await?;
        anyhow::ensure!(exit != Exit::TimedOut, "it took over {} s to start", PATIENCE.as_secs());
        let mut fields = printed.split(|&byte| byte == 0).skip_while(|field| *field != MARK.as_bytes()).skip(1);
        let mut all = Self::parse(&mut fields, true).unless_in(&environment.exactly().collect(), context.secrets());
        let variables = all.0.iter_mut().filter(|(name, _)| name.starts_with('$'));
        variables
            .filter(|(_, text)| context.secrets().mask(&mut text.to_string()))
            .for_each(|(_, text)| *text = WITHHELD.into());
        all.0.remove("command_not_found_handle");
        Ok(all.needed())
    }

    /// The functions that people call, and all that those name. The others serve the prompt and the Tab key.
    fn needed(mut self) -> Self {
        let is_called =
            |name: &str| !name.starts_with(['$', '_']) || (name.starts_with("__") && !name.starts_with("__git"));
        let (mut wanted, mut kept): (Vec<_>, _) =
            (self.0.keys().filter(|name| is_called(name)).cloned().collect(), BTreeMap::new());
        while let Some(name) = wanted.pop() {
            let Some(text) = self.0.remove(&name) else { continue };
            let words = text.split(|char: char| !char.is_alphanumeric() && char != '_').filter(|word| !word.is_empty());
            let names = words.flat_map(|word| [word.to_owned(), format!("${word}")]);
            wanted.extend(
                names.chain(text.split([' ', '\n', ';']).map(str::to_owned)).filter(|name| self.0.contains_key(name)),
            );
            kept.insert(name, text);
        }
        Self(kept)
    }

    /// Less the variables that are exported anyway. Those that may be secrets are masked from now on.
    pub(super) fn unless_in(mut self, exports: &Variables, secrets: &Secrets) -> Self {
        self.0.retain(|name, text| {
            let Some(name) = name.strip_prefix('$') else { return true };
            secrets.learn(name, text.split_once('=').unwrap_or_default().1.trim().trim_matches('"'));
            !exports.contains_key(OsStr::new(name))
        });
        self
    }

    /// Nothing may take a withheld variable for empty. So such a `line` is refused, and such a function only fails.
    pub(super) fn guarded(mut self, line: &str) -> anyhow::Result<Self> {
        let withheld: Vec<_> = self.0.extract_if(.., |_, text| &**text == WITHHELD).map(|(name, _)| name).collect();
        let needed_by = |text: &str| withheld.iter().map(|name| &name[1..]).find(|name| expands_unset(text, name));
        if let Some(name) = needed_by(line) {
            anyhow::bail!("nothing was run: ${name} {WHY_WITHHELD}. Set it in this command, or keep it in a file");
        }
        for (function, text) in self.0.iter_mut().filter(|(name, _)| !name.starts_with('$')) {
            if let Some(name) = needed_by(text) {
                let refusal =
                    format!("echo \"{function} needs the variable {name}, which {WHY_WITHHELD}\" >&2; exit 1");
                *text = format!("{function} () \n{{ \n{refusal}\n}}\n").into();
            }
        }
        Ok(self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.values().all(|text| text.is_empty())
    }

    /// With `later`'s in place of their namesakes.
    pub(super) fn and(mut self, later: &Self) -> Self {
        self.0.extend(later.0.clone());
        self
    }

    /// How these differ from `others`.
    pub(super) fn beyond(mut self, others: &Self) -> Self {
        others.0.keys().for_each(|name| _ = self.0.entry(name.clone()).or_default());
        // Bash prints a refusal of ours in its own layout, and that is no change.
        self.0.retain(|name, text| others.0.get(name) != Some(text) && !text.contains(WHY_WITHHELD));
        self
    }

    pub(super) fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    pub(super) fn are_named_in(&self, line: &str) -> bool {
        line.split([' ', '|', '&', ';', '<', '>']).any(|word| self.0.contains_key(word))
    }

    /// For [`PRELUDE`].
    pub(super) fn variables(&self) -> anyhow::Result<Variables> {
        let text: String = self.0.values().map(|text| &**text).collect();
        anyhow::ensure!(text.len() <= MAX_BYTES, "the shell's functions are over 600 kB in all");
        let (mut rest, mut parts) = (text.as_str(), Variables::new());
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            parts.insert(format!("PAIRLS_FUNCTIONS_{}", parts.len()).into(), part.into());
        }
        Ok(parts)
    }
}

/// Whether a script uses a variable's value without first giving it one.
fn expands_unset(script: &str, name: &str) -> bool {
    let is_word = |char: char| char.is_alphanumeric() || char == '_';
    let mut uses = script.match_indices(name).filter_map(|(at, _)| {
        let (before, after) = (&script[..at], &script[at + name.len()..]);
        let is_expanded = before.trim_end_matches(['{', '#', '!']).ends_with('$');
        let is_whole = !before.ends_with(is_word) && !after.starts_with(is_word);
        let starts_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']);
        let value = after.strip_prefix('=').and_then(|rest| rest.split([' ', '\n', ';']).next());
        let is_assigned = starts_word && value.is_some_and(|value| !value.contains(name));
        (is_whole && (is_expanded || is_assigned)).then_some(is_expanded)
    });
    uses.next() == Some(true)
}

/// The programs that a line was judged only to read with. No function may stand in for one.
pub(super) fn harmless_programs(effects: &[Effect]) -> Vec<&str> {
    let readers = effects.iter().filter_map(|effect| match effect {
        Effect::Run(command) if command.only_reads => command.text.split(' ').find(|word| !word.contains('=')),
        _ => None,
    });
    readers.collect()
}

/// Takes out of the variables whatever could define one of these programs anew.
pub(super) fn disarm(variables: &mut Variables, programs: &[&str], only_reads: bool) {
    variables.retain(|name, _| match name.to_str().and_then(|name| name.strip_prefix("BASH_FUNC_")) {
        Some(function) => !only_reads && !programs.contains(&function.trim_end_matches(['%', '(', ')'])),
        None => !only_reads || name != "BASH_ENV",
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_that_is_only_passed_on_has_not_been_given_a_value() {
        for script in ["echo $KEY", "KEY=$KEY run", "docker run -e KEY=${KEY} x", "curl \"u?KEY=1&k=$KEY\""] {
            assert!(expands_unset(script, "KEY"), "{script}");
        }
        for script in ["KEY=1; echo $KEY", "export KEY=a && echo $KEY", "echo $KEYS KEY"] {
            assert!(!expands_unset(script, "KEY"), "{script}");
        }
    }
}
