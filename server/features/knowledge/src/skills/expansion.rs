//! What the model is given when a skill is used.

use pairls_os::paths::slashed;
use std::{path::Path, sync::LazyLock};

use anyhow::{Context as _, ensure};
use pairls_agent::{Action, Context, Effect};
use pairls_config::agent_files;
use regex::{Captures, Regex};

use super::catalogue::{Skill, is_in_own_folder};

const MAX_NAMED_FILES: usize = 40;
const RUN_THESE: &str =
    "Where the text above has !`command`, run that command first, and read its output in that place.";

impl Skill {
    pub(super) fn expanded(&self, context: &Context, arguments: &str) -> String {
        let (workspace, folder) = (context.workspace(), self.folder());
        let body = context
            .filled(&self.body)
            .replace("${CLAUDE_SKILL_DIR}", &slashed(folder.unwrap_or(Path::new("."))))
            .replace("${CLAUDE_PROJECT_DIR}", &slashed(workspace.root()))
            .replace("${CLAUDE_SESSION_ID}", &context.session().id().0);
        let mut parts = vec![format!(
            "# {}\n{}",
            self.name,
            with_arguments(&body, arguments, usize::from(!self.counts_from_zero), &self.argument_names)
        )];
        parts.extend(self.body.contains("!`").then(|| RUN_THESE.to_owned()));
        for name in &self.context_files {
            parts.push(match self.read_file(context, name) {
                Ok(text) => format!("{name}:\n{}", context.quoted(&context.filled(&text))),
                Err(error) => {
                    context.project().warn(format!("the skill {} goes without {name}: {error:#}", self.name));
                    format!("{name} could not be read.")
                }
            });
        }
        if let Some(folder) = folder.filter(|_| self.file.as_deref().is_some_and(is_in_own_folder)) {
            let files = agent_files::files_in(folder, 3).into_iter().filter(|file| Some(file) != self.file.as_ref());
            let names: Vec<_> = files
                .take(MAX_NAMED_FILES)
                .filter_map(|file| Some(file.strip_prefix(folder).ok()?.display().to_string()))
                .collect();
            parts.extend((!names.is_empty()).then(|| {
                format!(
                    "Its files are in {}, and skill_manage reads one as `file`: {}",
                    workspace.show(folder),
                    names.join(", ")
                )
            }));
        }
        let offered = context.session().prompt().1;
        let tools = self.tools.iter().filter_map(|name| context.tool(name)).filter(|tool| {
            !offered.iter().any(|name| name == tool.names()[0])
                && matches!(tool.offered(), pairls_agent::Offered::OnSearch | pairls_agent::Offered::Never)
        });
        let specs: Vec<_> = tools.map(|tool| serde_json::json!(tool.spec()).to_string()).collect();
        parts.extend(
            (!specs.is_empty()).then(|| format!("Tools for this, to run with tool_call:\n{}", specs.join("\n"))),
        );
        parts.join("\n\n")
    }

    fn folder(&self) -> Option<&Path> {
        self.file.as_deref()?.parent()
    }

    /// A file beside it, or else in the project.
    pub(super) fn read_file(&self, context: &Context, name: &str) -> anyhow::Result<String> {
        let workspace = context.workspace();
        let own = self.folder().map(|folder| workspace.resolve(folder));
        let mut places = own.iter().map(|folder| folder.join(name)).chain([workspace.root().join(name)]);
        let file = places.find(|file| workspace.exists(file)).context("there is no such file")?;
        let target = workspace.resolve(&file);
        let is_own = own.is_some_and(|folder| target.starts_with(folder));
        ensure!(is_own || workspace.relative(&target).is_some(), "it is outside the skill's folder and the project");
        let is_denied = Effect::reading(workspace, &file)
            .iter()
            .any(|effect| context.policy().judge(effect).action == Action::Deny);
        ensure!(context.may_read(&file) || (is_own && !is_denied), "the rules do not allow reading it");
        Ok(pairls_text::with_lf(&workspace.text(&target)?.unwrap_or_default()))
    }
}

/// `$ARGUMENTS` is all of them. The first is `$ARGUMENTS[0]`, and also `$` with the number `first` or the first of the
/// `names`. If none is used, they are appended.
fn with_arguments(body: &str, arguments: &str, first: usize, names: &[String]) -> String {
    #[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$ARGUMENTS(?:\[([0-9])\])?|\$([0-9]|[a-z_][a-z0-9_]*)(?-u:\b)").unwrap());
    let words = shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
    let mut is_used = false;
    let text = PLACEHOLDER.replace_all(body, |found: &Captures| {
        let number = |group| found.get(group)?.as_str().parse::<usize>().ok();
        let value = match (number(1), number(2), found.get(2)) {
            (Some(index), ..) => Some(words.get(index).cloned().unwrap_or_default()),
            // With no such argument, it is more likely a script's or a price.
            (_, Some(number), _) => number.checked_sub(first).and_then(|index| words.get(index)).cloned(),
            (.., Some(name)) => names
                .iter()
                .position(|known| known == name.as_str())
                .map(|index| words.get(index).cloned().unwrap_or_default()),
            _ => Some(arguments.to_owned()),
        };
        is_used |= value.is_some();
        value.unwrap_or_else(|| found[0].to_owned())
    });
    if is_used || arguments.is_empty() { text.into_owned() } else { format!("{text}\n\nArguments: {arguments}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_put_in_once_and_stay_text() {
        assert_eq!(with_arguments("Fix $ARGUMENTS.", "$1 it's", 1, &[]), "Fix $1 it's.");
        assert_eq!(with_arguments("$2, $1, $ARGUMENTS[1], $3, $10", "a 'b c'", 1, &[]), "b c, a, b c, $3, $10");
        assert_eq!(with_arguments("Go.", "north", 1, &[]), "Go.\n\nArguments: north");
        assert_eq!(with_arguments("$0 $1 $to $other", "a b", 0, &["from".into(), "to".into()]), "a b b $other");
    }
}
