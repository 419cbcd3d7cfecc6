//! A chat is named after its first message, until the user or a small model names it better.

use std::time::Duration;

use pairls_agent::{Agent, Command, Context, Feature, Interceptor, Usage, UserContext};
use pairls_llm::Model;
use pairls_protocol::{ErrorKind, View, code_span, request::Sent};

/// A title is not worth keeping the user waiting.
const PATIENCE: Duration = Duration::from_secs(5);
const READ_TURNS: usize = 5;

pub(crate) fn feature() -> Feature {
    Feature::default().command(Title).interceptor(Title)
}

struct Title;

async fn have_named(context: &Context, model: std::sync::Arc<Model>, writer: &Agent) -> anyhow::Result<()> {
    let said: Vec<_> = context.session().turns().into_iter().take(READ_TURNS).map(|turn| turn.message).collect();
    let answer = context.query_model(model, &writer.prompt, &said.join("\n\n")).await?;
    context
        .project()
        .rename(
            context.session(),
            answer.trim().lines().next().unwrap_or_default().trim_matches(['"', '*', '#', '.', ' ']),
        )
        .await
}

impl Interceptor for Title {
    /// Only with a model that is set aside for such things, so that nobody pays for a title unasked.
    async fn at_end(&self, context: &Context) -> anyhow::Result<Option<String>> {
        let [first] = &context.session().turns()[..] else { return Ok(None) };
        let naming = async {
            let writer = Agent::helper(context.config(), "title");
            let Some(model) = context.side_model(&writer).await? else { return Ok(()) };
            let words = first.message.split_whitespace().collect::<Vec<_>>().join(" ");
            let is_unnamed = words.starts_with(&context.project().title_of(context.session()).await?);
            if is_unnamed { have_named(context, model, &writer).await } else { Ok(()) }
        };
        // The first message will do as a title.
        if let Err(error) = tokio::time::timeout(PATIENCE, naming).await.map_err(anyhow::Error::from).flatten() {
            tracing::debug!("the chat was not given a title: {error:#}");
        }
        Ok(None)
    }
}

impl Command for Title {
    fn usage(&self) -> Usage {
        Usage { name: "title", arguments: "[TITLE]", description: "Name this chat, or have a model name it" }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["rename"]
    }

    async fn run(&self, context: &UserContext, title: &str) -> anyhow::Result<Sent> {
        if !title.is_empty() {
            context.project().rename(context.session(), title).await?;
        } else if context.session().turns().is_empty() {
            return Err(ErrorKind::Invalid.because("nothing has been said in this chat yet; give the title").into());
        } else {
            let writer = Agent::helper(context.config(), "title");
            let model = match context.side_model(&writer).await? {
                Some(model) => model,
                None => context.model().await?,
            };
            have_named(context, model, &writer).await?;
        }
        let title = context.project().title_of(context.session()).await?;
        Ok(View::markdown(format!("This chat is now {}.", code_span(&title))).into())
    }
}
