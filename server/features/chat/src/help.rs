//! `/help`.

use async_trait::async_trait;
use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_protocol::{View, request::Sent};

pub(crate) fn feature() -> Feature {
    Feature::default().command(Help)
}

struct Help;

#[async_trait]
impl Command for Help {
    fn usage(&self) -> Usage {
        Usage { name: "help", arguments: "", description: "List the commands" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let rows = context.engine().commands().map(Command::usage).map(|Usage { name, arguments, description }| {
            vec![format!("/{name} {arguments}").trim_end().to_owned(), description.to_owned()]
        });
        let others = context.engine().other_commands().into_iter();
        let rows = rows.chain(others.map(|other| vec![format!("/{}", other.name), other.description]));
        Ok(View::Table { columns: vec!["Command".into(), "What it does".into()], rows: rows.collect() }.into())
    }
}
