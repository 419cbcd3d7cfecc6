//! Ollama and llama-server, which can tell what the model that they run can do.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::Host;
use crate::{Error, Level, Limit, Model, Provider, Remedy, facts::Facts, settings::Api};

/// Below this size, models do better with forced calls than with their own.
const SMALL_PARAMETERS: u64 = 5_000_000_000;

pub(crate) struct Ollama;

#[async_trait]
impl Host for Ollama {
    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        let shown = match provider.probe("api/show", Some(&json!({ "model": id }))).await {
            Err(error) if error.remedy == Remedy::None && error.message.contains(&format!("'{id}")) => {
                let advice = if provider.preset.is_self_hosted {
                    format!("; `ollama pull {id}` fetches it")
                } else {
                    String::new()
                };
                return Err(Error::fatal(format!("{error}{advice}")));
            }
            // The request itself will tell the user what else is wrong.
            shown => shown.unwrap_or_default(),
        };
        let has = |ability: &str| shown["capabilities"].as_array().map(|all| all.contains(&ability.into()));
        if has("completion") == Some(false) {
            return Err(Error::fatal(format!("{id} is not a chat model")));
        }
        let about = &shown["model_info"];
        let context =
            about[format!("{}.context_length", about["general.architecture"].as_str().unwrap_or_default())].as_u64();
        let levels = has("thinking").map(|thinks| Level::all_if(thinks, true));
        Ok(Facts {
            images: has("vision"),
            levels,
            ..sized(context, about["general.parameter_count"].as_u64(), has("tools"))
        })
    }
}

pub(crate) struct LlamaServer;

#[async_trait]
impl Host for LlamaServer {
    fn adjust(&self, model: &Model, body: &mut Value) {
        // Templates know this switch better than they know levels.
        if model.api == Api::Chat && model.level() != Level::Auto {
            body["chat_template_kwargs"] = json!({ "enable_thinking": model.level() != Level::Off });
        }
    }

    async fn facts(&self, provider: &Provider, _: &str) -> Result<Facts, Error> {
        let (listing, properties) = tokio::join!(provider.probe("models", None), provider.probe("../props", None));
        let (listing, properties) = (listing.unwrap_or_default(), properties.unwrap_or_default());
        let context = properties["default_generation_settings"]["n_ctx"].as_u64();
        let calls_tools = properties["chat_template_caps"]["supports_tool_calls"].as_bool();
        let facts = sized(context, listing["data"][0]["meta"]["n_params"].as_u64(), calls_tools);
        Ok(Facts { images: properties["modalities"]["vision"].as_bool(), ..facts })
    }
}

fn sized(context: Option<u64>, parameters: Option<u64>, calls_tools: Option<bool>) -> Facts {
    let small = calls_tools == Some(false) || parameters.is_some_and(|count| (1..SMALL_PARAMETERS).contains(&count));
    Facts { limit: Limit { context, output: None }, small: Some(small), ..Facts::default() }
}
