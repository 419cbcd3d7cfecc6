//! `/provider` and `/model`.

use async_trait::async_trait;
use pairls_agent::{Command, Context, Feature, Usage};
use pairls_llm::{Model, Provider};
use pairls_protocol::{Choice, ErrorKind, Field, View, code_span, request::Sent};

pub(crate) fn feature() -> Feature {
    Feature::default().command(ChooseProvider).command(ChooseModel)
}

struct ChooseProvider;

#[async_trait]
impl Command for ChooseProvider {
    fn usage(&self) -> Usage {
        Usage { name: "provider", arguments: "[NAME [URL]]", description: "Pick a provider, or save its address" }
    }

    async fn run(&self, context: &Context, arguments: &str) -> anyhow::Result<Sent> {
        let view = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => View::Picker {
                title: "Provider".into(),
                choices: context.providers().iter().map(provider_choice).collect(),
            },
            [name] => set_up(context, name).await?,
            [name, address] if address.starts_with("http://") || address.starts_with("https://") => {
                context.engine().sources().save(&["provider", name, "options", "baseURL"], &address.into())?;
                set_up(&Context::new(context.engine(), context.session())?, name).await?
            }
            _ => {
                return Err(ErrorKind::Invalid
                    .because("/provider takes a name, and then an http or https address")
                    .into());
            }
        };
        Ok(view.into())
    }
}

fn provider_choice(provider: &Provider) -> Choice {
    let lack = if provider.needs_address() {
        "; needs its address"
    } else if provider.needs_key() {
        "; needs a key"
    } else {
        ""
    };
    let detail = format!("{}{lack}", provider.description());
    Choice { label: provider.name.clone(), detail, command: format!("/provider {}", provider.name) }
}

/// The next step toward using a provider: its address, its key, or one of its models.
pub(crate) async fn set_up(context: &Context, name: &str) -> anyhow::Result<View> {
    let providers = context.providers();
    let provider = providers.get(name).map_err(|error| ErrorKind::Invalid.because(error.message))?;
    let address_form = |title, value: &str| View::Form {
        title,
        command: format!("/provider {name}"),
        fields: vec![Field { label: "address".into(), value: value.into(), is_secret: false }],
    };
    if provider.needs_address() {
        return Ok(address_form(format!("{name} needs a server"), "http://127.0.0.1:8000/v1"));
    }
    if provider.needs_key() {
        return Ok(crate::auth::key_form(name));
    }
    // A wrong address or key must not be the end of the way.
    Ok(match model_names(provider).await {
        Ok(names) => picker(context, names).await,
        Err(error) => {
            address_form(format!("{error}. Give its address again, or store a key with /auth {name}"), "http://")
        }
    })
}

struct ChooseModel;

#[async_trait]
impl Command for ChooseModel {
    fn usage(&self) -> Usage {
        Usage {
            name: "model",
            arguments: "[PROVIDER/MODEL]",
            description: "Pick the model for this chat and for new ones",
        }
    }

    async fn run(&self, context: &Context, name: &str) -> anyhow::Result<Sent> {
        let providers = context.providers();
        if name.is_empty() {
            let listings = providers.iter().filter(|provider| provider.missing().is_none()).map(model_names);
            let names = futures::future::join_all(listings).await.into_iter().flatten().flatten();
            return Ok(picker(context, names.collect()).await.into());
        }
        providers.model(name).await.map_err(|error| ErrorKind::Invalid.because(error.message))?;
        context.session().choose_model(name).await?;
        let chosen = format!("The model is now {}", code_span(name));
        Ok(View::markdown(match context.engine().sources().save(&["model"], &name.into()) {
            Ok(()) => format!("{chosen}."),
            Err(problem) => format!("{chosen}, for this chat only: {problem}"),
        })
        .into())
    }
}

async fn model_names(provider: &Provider) -> anyhow::Result<Vec<String>> {
    Ok(provider.models().await?.into_iter().map(|id| format!("{}/{id}", provider.name)).collect())
}

async fn picker(context: &Context, names: Vec<String>) -> View {
    if names.is_empty() {
        return View::markdown("No model was found. `/provider` shows what each provider needs.");
    }
    let current = context.model().await.map(Model::name).unwrap_or_default();
    let choice = |name: String| {
        let detail = if name == current { "in use" } else { "" }.to_owned();
        Choice { command: format!("/model {name}"), label: name, detail }
    };
    View::Picker { title: "Model".into(), choices: names.into_iter().map(choice).collect() }
}
