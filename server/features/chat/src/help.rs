//! `/help`.

use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_protocol::{View, request::Sent};

pub(crate) const CHATS: &str = "Chats";
pub(crate) const CHANGES: &str = "Changes";
pub(crate) const MODELS: &str = "Models";
pub(crate) const PERMISSIONS: &str = "Modes and permissions";
const FIRST: [&str; 4] = [CHATS, CHANGES, MODELS, PERMISSIONS];

pub(crate) fn feature() -> Feature {
    Feature::default().command(Help)
}

struct Help;

impl Command for Help {
    fn usage(&self) -> Usage {
        Usage { name: "help", arguments: "", description: "List the commands" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let built_in = context.engine().commands_by_heading().map(|(heading, command)| {
            let Usage { name, arguments, description } = command.usage();
            (heading, vec![format!("/{name} {arguments}").trim_end().to_owned(), description.to_owned()])
        });
        let others = context.engine().other_commands().into_iter();
        let others =
            others.map(|other| ("Skills and your own commands", vec![format!("/{}", other.name), other.description]));
        let mut groups: Vec<(&str, Vec<_>)> = Vec::new();
        for (heading, row) in built_in.chain(others) {
            match groups.iter_mut().find(|(known, _)| *known == heading) {
                Some((_, rows)) => rows.push(row),
                None => groups.push((heading, vec![row])),
            }
        }
        // What is used every day comes first.
        groups.sort_by_key(|(heading, _)| FIRST.iter().position(|first| first == heading).unwrap_or(FIRST.len()));
        let section = |(heading, rows)| {
            let table = View::Table { columns: vec!["Command".into(), "What it does".into()], rows };
            format!("### {heading}\n\n{}", table.to_markdown())
        };
        Ok(View::markdown(groups.into_iter().map(section).collect::<Vec<_>>().join("\n\n")).into())
    }
}
