//! `/provider` and `/model`, and the lists behind them.

use futures::future::join_all;
use pairls_agent::{Command, Context, Engine, Feature, Usage, UserContext};
use pairls_llm::{NO_MODEL, Provider, Task};
use pairls_protocol::{
    Choice, ErrorKind, Field, View, code_span,
    models::{ListModels, ListProviders, ModelInfo, ProviderInfo, TestProvider, Trial},
    request::Sent,
};
use url::Url;

const FIRST_OFFERED: usize = 4;
const EXAMPLE_ADDRESS: &str = "http://127.0.0.1:8000/v1";

const WELCOME: &str = "Welcome to pairls.\nIt needs an AI model to read and write code with you. Choose where that model \
                       comes from. You can change it later with /provider.";

/// What the welcome offers: a label, what that needs, and the argument of `/provider`. Each fits a terminal of 80 columns.
const USUAL_WAYS: [(&str, &str, &str); 8] = [
    ("Anthropic", "Claude models. Needs an API key", "anthropic"),
    ("OpenAI", "GPT models. Needs an API key", "openai"),
    ("Google", "Gemini models. Needs an API key", "gemini"),
    ("ChatGPT plan", "Sign in with your Plus or Pro subscription", "chatgpt"),
    ("Ollama", "Local models. Needs Ollama to be running", "ollama"),
    ("Other server", "Needs the URL of an OpenAI-compatible server", "generic_openai"),
    ("Built-in model", "No account. A 6.2 GB download; small tasks only", "local"),
    ("All providers", "OpenRouter, Copilot, Bedrock, LM Studio and more", "all"),
];

pub(crate) fn feature() -> Feature {
    Feature::default()
        .command(ChooseProvider)
        .command(ChooseModel)
        .cancellable_request(list_providers)
        .cancellable_request(test_provider)
        .cancellable_request(list_models)
}

async fn list_providers(engine: Engine, ListProviders { check }: ListProviders) -> anyhow::Result<Vec<ProviderInfo>> {
    let describe = async |provider: &Provider| {
        let examined = if check && provider.is_in_use() { Some(provider.examine().await) } else { None };
        let (health, detail) = examined.map(|found| (found.health, found.detail)).unzip();
        let (name, description) = (provider.name.clone(), provider.description().to_owned());
        ProviderInfo { name, description, missing: provider.missing(), health, detail }
    };
    Ok(join_all(engine.models().await?.providers().iter().map(describe)).await)
}

async fn list_models(engine: Engine, ListModels { provider, refresh }: ListModels) -> anyhow::Result<Vec<ModelInfo>> {
    let models = engine.models().await?;
    let providers = models.providers();
    if refresh {
        providers.refresh_catalogue().await?;
    }
    let Some(name) = provider else { return Ok(providers.describe_models().await?) };
    let provider = providers.get(&name).map_err(|error| ErrorKind::Invalid.because(error.message))?;
    provider.missing().map_or(Ok(()), |missing| Err(ErrorKind::Config.because(format!("to use {name}, {missing}"))))?;
    Ok(provider.describe_models().await?)
}

async fn test_provider(engine: Engine, TestProvider { model, run }: TestProvider) -> anyhow::Result<Trial> {
    let mut model = engine.models().await?.find(model.as_deref()).await?;
    model.may_download = run;
    let mut trial = if run { model.run_trial().await } else { model.plan_trial() };
    let details = trial.checks.iter_mut().map(|check| &mut check.detail);
    details.chain(&mut trial.notes).for_each(|text| _ = engine.secrets().mask(text));
    Ok(trial)
}

async fn offer_test(context: &UserContext, model: String) -> anyhow::Result<View> {
    let plan = context.engine().request(TestProvider { model: Some(model), run: false }).await?;
    let run = Choice {
        label: "Run the test".into(),
        detail: String::new(),
        command: format!("/provider test {} yes", plan.model),
    };
    Ok(View::Picker { title: plan.estimate(), choices: vec![run] })
}

struct ChooseProvider;

impl Command for ChooseProvider {
    fn usage(&self) -> Usage {
        Usage {
            name: "provider",
            arguments: "[NAME [URL]|all|check|test [MODEL]]",
            description: "Set up a model provider, list them all, or check that they work",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let view = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => match context.model().await.map_err(|error| error.to_string()) {
                Ok(_) => all_providers(context, "Provider".into()),
                Err(problem) if problem == NO_MODEL => welcome(),
                Err(problem) => {
                    all_providers(context, format!("Choose a provider.\nYour model is not ready: {problem}."))
                }
            },
            ["all"] => all_providers(context, "Provider".into()),
            ["check"] => {
                let checked = context
                    .engine()
                    .request(ListProviders { check: true })
                    .await?
                    .into_iter()
                    .filter(|provider| provider.health.is_some());
                let rows = checked.map(|provider| vec![provider.name.clone(), provider.state()]).collect();
                View::Table { columns: vec!["Provider".into(), "Health".into()], rows }
            }
            ["test", model, "yes"] => {
                let request = TestProvider { model: Some(model.to_owned()), run: true };
                View::markdown(context.engine().request(request).await?.to_markdown())
            }
            ["test"] => offer_test(context, context.model().await?.name()).await?,
            ["test", model] => offer_test(context, model.to_owned()).await?,
            [name] => set_up(context, name).await?,
            [name, address] if Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) => {
                context.engine().sources().save(&["provider", name, "options", "baseURL"], &address.into())?;
                set_up(&context.reloaded().await?, name).await?
            }
            _ => {
                let usage = format!("/provider takes a name, and then a whole address such as {EXAMPLE_ADDRESS}");
                return Err(ErrorKind::Invalid.because(usage).into());
            }
        };
        Ok(view.into())
    }
}

fn welcome() -> View {
    let choice = |(label, detail, name): (&str, &str, &str)| Choice {
        label: label.to_owned(),
        detail: detail.to_owned(),
        command: format!("/provider {name}"),
    };
    View::Picker { title: WELCOME.to_owned(), choices: USUAL_WAYS.into_iter().map(choice).collect() }
}

fn all_providers(context: &UserContext, title: String) -> View {
    let mut providers: Vec<_> = context.providers().iter().collect();
    // The first few that need a key are what most people look for, and then whatever needs none.
    providers[FIRST_OFFERED..].sort_by_key(|provider| provider.missing().is_some());
    View::Picker { title, choices: providers.into_iter().map(provider_choice).collect() }
}

fn provider_choice(provider: &Provider) -> Choice {
    let lack = if provider.needs_address() {
        "; needs its address"
    } else if provider.needs_key() {
        if provider.has_sign_in() { "; needs a sign-in" } else { "; needs an API key" }
    } else if provider.missing().is_some() {
        "; needs setting up"
    } else {
        ""
    };
    let detail = format!("{}{lack}", provider.description());
    Choice { label: provider.name.clone(), detail, command: format!("/provider {}", provider.name) }
}

/// The next step toward using a provider: its address, its key, or one of its models.
pub(crate) async fn set_up(context: &UserContext, name: &str) -> anyhow::Result<View> {
    let providers = context.providers();
    let provider = providers.get(name).map_err(|error| ErrorKind::Invalid.because(error.message))?;
    let address_form = |title, value: &str| View::Form {
        title,
        command: format!("/provider {name}"),
        fields: vec![Field { label: "address".into(), value: value.into(), is_secret: false }],
    };
    if provider.needs_address() {
        return Ok(address_form(
            format!("Enter the URL of your server, which pairls will call {name}"),
            EXAMPLE_ADDRESS,
        ));
    }
    if provider.needs_key() {
        return crate::auth::ask_for_key(context, name, "").await;
    }
    if let Some(missing) = provider.missing() {
        return Ok(View::markdown(format!("To use {name}, {missing}.")));
    }
    // A wrong address or key must not be the end of the way.
    let cause = |error: pairls_llm::Error| format!("{}. ", error.message.trim_end_matches('.'));
    Ok(match provider.describe_models().await {
        Ok(models) if models.is_empty() => {
            let how = if name == "ollama" { "Download one with `ollama pull MODEL`" } else { "Add one there" };
            View::markdown(format!("{name} has no models yet. {how}, and then send `/provider {name}` again."))
        }
        Ok(models) => {
            let mut view = picker(context, models).await;
            if let View::Picker { choices, .. } = &mut view
                && providers.secrets().any(|(owner, _)| owner == name)
            {
                let (label, command) = ("Store another key".to_owned(), format!("/auth {name}"));
                choices.push(Choice { label, detail: String::new(), command });
            }
            view
        }
        Err(error) if error.is_about_the_key() => crate::auth::ask_for_key(context, name, &cause(error)).await?,
        Err(error) => {
            let advice = "Check that the server is running, or give another address";
            let title = format!("{}{advice}. If it needs a key, send /auth {name}", cause(error));
            address_form(title, provider.address_to_show().unwrap_or("http://"))
        }
    })
}

struct ChooseModel;

impl Command for ChooseModel {
    fn usage(&self) -> Usage {
        Usage {
            name: "model",
            arguments: "[PROVIDER/MODEL|refresh]",
            description: "Pick the model for this chat and for new ones",
        }
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        let providers = context.providers();
        if name.is_empty() {
            return Ok(picker(context, providers.describe_models().await?).await.into());
        }
        if name == "refresh" {
            return Ok(View::markdown(format!(
                "The catalogue now has {} models.",
                providers.refresh_catalogue().await?
            ))
            .into());
        }
        let model =
            providers.model(name, &Task::default()).await.map_err(|error| ErrorKind::Invalid.because(error.message))?;
        let is_unknown = model.limit.context.is_none() && model.price.is_none();
        let remark = match model.download() {
            Some(download) => format!("\n\nYour next message starts the download. {download}."),
            None if is_unknown && model.provider.usual_model().is_some() => {
                " Its provider does not list it; check the name.".to_owned()
            }
            None => String::new(),
        };
        context.choose_model(name).await?;
        let chosen = format!("The model is now {}", code_span(name));
        Ok(View::markdown(match context.engine().sources().save(&["model"], &name.into()) {
            Ok(()) => format!("{chosen}.{remark}"),
            Err(problem) => format!("{chosen}, for this chat only: {problem}.{remark}"),
        })
        .into())
    }
}

async fn picker(context: &Context, models: Vec<ModelInfo>) -> View {
    if models.is_empty() {
        return View::markdown("No model was found. `/provider` shows what each provider needs.");
    }
    let current =
        context.model().await.map(|model| if model.route.is_some() { "router/auto".to_owned() } else { model.name() });
    let choice = |model: ModelInfo| {
        let in_use = current.as_ref().is_ok_and(|current| *current == model.name).then(|| "in use".to_owned());
        let detail: Vec<_> = in_use.into_iter().chain([model.summary()]).filter(|part| !part.is_empty()).collect();
        Choice { command: format!("/model {}", model.name), label: model.name, detail: detail.join(" · ") }
    };
    View::Picker { title: "Model".into(), choices: models.into_iter().map(choice).collect() }
}
