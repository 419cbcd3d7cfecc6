//! `/permissions` and `/dirs`: seeing and changing what is allowed.

use pairls_agent::{
    Approved, Command, Context, Decided, Decisions, Dirs, Effect, Feature, Rule, Rules, Usage, UserContext,
};
use pairls_config::Setting;
use pairls_protocol::{ErrorKind, View, code_span, request::Sent};
use serde_json::Value;

const ALLOW_WRITE: &[&str] = &[Dirs::KEY, "allow_write"];

pub(crate) fn feature() -> Feature {
    Feature::default().command(Permissions).command(Folders)
}

struct Permissions;

impl Command for Permissions {
    fn usage(&self) -> Usage {
        Usage {
            name: "permissions",
            arguments: "[remove N|why [COMMAND]]",
            description: "List or remove permission rules, or see why a command is allowed or not",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (verb, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
        let view = match verb {
            "" | "list" => list(context),
            "remove" => remove(context, rest.trim())?,
            "why" => explain(context, rest.trim())?,
            _ => return Err(ErrorKind::Invalid.because("/permissions takes `remove N` or `why`").into()),
        };
        Ok(view.into())
    }
}

/// A rule as a file has it.
struct Written<'a> {
    key: Vec<&'a str>,
    source: &'a str,
    value: &'a Value,
    rule: Rule,
}

/// In the order in which they are judged.
fn written<'a>(context: &'a Context, agent: &'a str) -> Vec<Written<'a>> {
    let keys = [vec![Rules::KEY], vec!["agent", agent, Rules::KEY], vec![Approved::KEY]];
    let of_key = |key: Vec<&'a str>| {
        let items = context.config().items(&key).into_iter();
        items.filter_map(move |(source, value)| {
            Some(Written { key: key.clone(), source, value, rule: serde_json::from_value(value.clone()).ok()? })
        })
    };
    keys.into_iter().flat_map(of_key).collect()
}

fn list(context: &Context) -> View {
    let row = |(Written { key, source, rule, .. }, number): (&Written, usize)| {
        let origin = if key[0] == Approved::KEY { "your answer \"always\"" } else { source };
        vec![number.to_string(), rule.to_string(), origin.to_owned()]
    };
    let rows: Vec<_> = written(context, &context.policy().agent.name).iter().zip(1..).map(row).collect();
    if rows.is_empty() {
        return View::markdown(
            "There are no rules. The agent may read the project, and the mode decides what else needs your approval.",
        );
    }
    View::Table { columns: ["N", "Rule", "From"].map(String::from).into(), rows }
}

fn remove(context: &UserContext, number: &str) -> anyhow::Result<View> {
    let policy = context.policy();
    let rules = written(context, &policy.agent.name);
    let found = number.parse::<usize>().ok().and_then(|number| rules.get(number.checked_sub(1)?));
    let Written { key, source, value, rule } =
        found.ok_or_else(|| ErrorKind::Invalid.because("give the number of a rule that `/permissions` lists"))?;
    context.engine().sources().remove(source, key, value)?;
    context.engine().reconsider_rules();
    Ok(View::markdown(format!("Removed {}.", code_span(&rule.to_string()))))
}

/// Judges `read PATH`, `edit PATH` or a command line. With none, recalls the chat's latest decisions.
fn explain(context: &Context, subject: &str) -> anyhow::Result<View> {
    let effects = match subject.split_once(' ') {
        _ if subject.is_empty() => Vec::new(),
        Some(("read", path)) => Effect::reading(context.workspace(), path),
        Some(("edit", path)) => vec![Effect::Write(context.workspace().resolve(path))],
        _ => pairls_shell::ShellState::of(context).effects(subject, context)?,
    };
    let mut decided: Vec<_> =
        effects.into_iter().map(|effect| Decided { ruling: context.policy().judge(&effect), effect }).collect();
    if subject.is_empty() {
        decided.extend(context.session().state::<Decisions>().0.lock().iter().cloned());
    }
    if decided.is_empty() {
        return Ok(View::markdown(
            "No permission has been checked in this chat yet. `/permissions why COMMAND` checks a command without running it.",
        ));
    }
    let row = |Decided { effect, ruling }| {
        vec![effect.describe(context.workspace()), ruling.action.name().to_owned(), ruling.reason.into()]
    };
    Ok(View::Table {
        columns: ["Action", "Decision", "Reason"].map(String::from).into(),
        rows: decided.into_iter().map(row).collect(),
    })
}

struct Folders;

impl Command for Folders {
    fn usage(&self) -> Usage {
        Usage {
            name: "dirs",
            arguments: "[add|remove FOLDER]",
            description: "List or change the folders that the agent may write in",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (sources, listed) = (context.engine().sources(), context.config().items(ALLOW_WRITE));
        let done = match arguments.split_once(char::is_whitespace).map(|(verb, folder)| (verb, folder.trim())) {
            None if arguments.is_empty() => {
                let roots = context
                    .workspace()
                    .roots()
                    .into_iter()
                    .map(|root| vec![root.display().to_string(), "the project".into()]);
                let extra = listed
                    .iter()
                    .map(|(source, folder)| vec![folder.as_str().unwrap_or_default().into(), (*source).into()]);
                return Ok(View::Table {
                    columns: ["Folder", "From"].map(String::from).into(),
                    rows: roots.chain(extra).collect(),
                }
                .into());
            }
            Some(("add", folder)) => {
                sources.add_personal(ALLOW_WRITE, &folder.into())?;
                format!("For this project, the agent may now write in {}.", code_span(folder))
            }
            Some(("remove", folder)) => {
                let found = listed.iter().find(|(_, listed)| *listed == folder);
                let (source, value) =
                    found.ok_or_else(|| ErrorKind::Invalid.because(format!("`/dirs` does not list {folder}")))?;
                sources.remove(source, ALLOW_WRITE, value)?;
                format!("Removed {}.", code_span(folder))
            }
            _ => return Err(ErrorKind::Invalid.because("/dirs takes `add FOLDER` or `remove FOLDER`").into()),
        };
        context.engine().reconsider_rules();
        Ok(View::markdown(done).into())
    }
}
