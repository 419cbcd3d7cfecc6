//! Asks providers which models they have, what those can do, and whether they are up.

use std::{
    collections::HashMap,
    sync::LazyLock,
    time::{Duration, Instant},
};

use pairls_protocol::models::{Health, ModelInfo};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Error, Level, Limit, Price, Provider, Remedy, catalogue, facts::Facts, provider::escaped, settings::Api};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const SLOW_ANSWER: Duration = Duration::from_secs(3);
const LISTING_LIFETIME: Duration = Duration::from_secs(600);
const MAX_PAGES: usize = 50;
/// Parts of the names of models that cannot chat.
const NOT_FOR_CHAT: [&str; 10] =
    ["embed", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "-image", "audio", "sora"];

/// Ids, with what their provider says of them.
pub(crate) type Listing = Vec<(String, Facts)>;

pub struct Examination {
    pub health: Health,
    pub detail: String,
    /// Those that it lists or the settings name, as `provider/model`. Empty if it lists none.
    pub models: Vec<String>,
}

impl Provider {
    /// Those in the settings, then the provider's own, or the catalogue's if it cannot be reached.
    pub(crate) async fn models(&self) -> Result<Listing, Error> {
        let (configured, known) = (&self.settings.models, catalogue::models(self, self.preset.name));
        let mut offered = match self.host().list(self).await {
            Err(error) if !error.is_about_the_key() && configured.len() + known.len() > 0 => known,
            listing => listing?,
        };
        let first: Vec<_> = configured
            .iter()
            .map(|(id, facts)| {
                let listed = offered
                    .extract_if(.., |(other, _)| other == facts.id.as_ref().unwrap_or(id))
                    .last()
                    .unwrap_or_default()
                    .1;
                (id.clone(), facts.clone().or(listed))
            })
            .collect();
        let completed = |(id, facts): (String, Facts)| {
            let facts = facts.or(catalogue::facts(self, self.preset.name, &id).unwrap_or_default());
            (id, facts)
        };
        Ok(first.into_iter().chain(offered).filter(|(name, _)| self.allows(name)).map(completed).collect())
    }

    pub async fn describe_models(&self) -> Result<Vec<ModelInfo>, Error> {
        let describe = |(id, facts): (String, Facts)| ModelInfo {
            name: format!("{}/{id}", self.name),
            window: facts.limit.context,
            input_price: facts.cost.map(|price| price.input),
            output_price: facts.cost.map(|price| price.output),
            images: facts.images,
            thinks: facts.levels.map(|levels| !levels.is_empty()),
            note: crate::local::download_of(self, &id),
        };
        Ok(self.models().await?.into_iter().map(describe).collect())
    }

    /// By asking for its models.
    pub async fn examine(&self) -> Examination {
        let started = Instant::now();
        let listing = self.host().list(self).await;
        let listed = listing.iter().flatten().map(|(id, _)| id);
        let configured =
            self.settings.models.keys().filter(|_| listing.as_ref().is_ok_and(|listed| !listed.is_empty()));
        let models = listed.chain(configured).map(|id| format!("{}/{id}", self.name)).collect();
        let (health, detail) = match listing {
            Ok(_) if started.elapsed() > SLOW_ANSWER => {
                (Health::Degraded, format!("it took {} s to answer", started.elapsed().as_secs()))
            }
            Ok(models) if models.is_empty() => (Health::Degraded, "it has no models".to_owned()),
            Ok(models) => (Health::Healthy, format!("models: {}", models.len())),
            // A server may answer chats and have no list.
            Err(error)
                if error.status.is_some_and(|status| status == 404 || matches!(error.remedy, Remedy::Retry(_))) =>
            {
                (Health::Degraded, error.message)
            }
            Err(error) => (Health::Unhealthy, error.message),
        };
        Examination { health, detail, models }
    }

    /// From a recent listing. It is asked for once, not at each turn.
    pub(crate) async fn listed_facts(&self, id: &str) -> Option<Facts> {
        static RECENT: LazyLock<Mutex<HashMap<String, (Instant, Listing)>>> = LazyLock::new(Mutex::default);
        let (place, find) = (format!("{} {:?}", self.name, self.address), |listing: &Listing| {
            // Gateways take suffixes, such as `:cheapest`, that they do not list.
            let named = |id: &str| listing.iter().find(|(listed, _)| listed == id).map(|(_, facts)| facts.clone());
            named(id).or_else(|| named(id.rsplit_once(':')?.0))
        });
        if let Some((_, listing)) = RECENT.lock().get(&place).filter(|(at, _)| at.elapsed() < LISTING_LIFETIME) {
            return find(listing);
        }
        let listing = self.host().list(self).await.ok()?;
        let found = find(&listing);
        RECENT.lock().insert(place, (Instant::now(), listing));
        found
    }

    /// As the provider's wire format has it.
    pub(crate) async fn standard_listing(&self) -> Result<Listing, Error> {
        let after = |name: &str, value: &Value| {
            value.as_str().filter(|value| !value.is_empty()).map(|value| format!("&{name}={}", escaped(value)))
        };
        let (entries, name, facts): (_, _, fn(&Value) -> Option<Facts>) = match self.api {
            Api::Ollama => (self.pages("api/tags", "models", |_| None).await?, "name", |_| Some(Facts::default())),
            Api::Gemini => (
                self.pages("models?pageSize=1000", "models", |page| after("pageToken", &page["nextPageToken"])).await?,
                "name",
                of_gemini,
            ),
            Api::Messages => {
                let next = |page: &Value| after("after_id", &page["last_id"]).filter(|_| page["has_more"] == true);
                (self.pages("models?limit=1000", "data", next).await?, "id", of_anthropic)
            }
            Api::Chat | Api::Responses | Api::Converse => {
                (self.pages("models", "data", |_| None).await?, "id", of_gateway)
            }
        };
        let listed = |entry: &Value| {
            let id = entry[name].as_str().filter(|id| !NOT_FOR_CHAT.iter().any(|part| id.contains(part)))?;
            Some((
                id.strip_prefix("models/").filter(|_| self.api == Api::Gemini).unwrap_or(id).to_owned(),
                facts(entry)?,
            ))
        };
        Ok(entries.iter().filter_map(listed).collect())
    }

    /// The entries of `list` on each page. `next` gives what to add to `path` for the page after one.
    pub(crate) async fn pages(
        &self,
        path: &str,
        list: &str,
        next: impl Fn(&Value) -> Option<String>,
    ) -> Result<Vec<Value>, Error> {
        let (mut entries, mut cursor) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let mut page = self.probe(&format!("{path}{cursor}"), None).await?;
            entries.extend(page.get_mut(list).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default());
            let Some(after) = next(&page).filter(|after| *after != cursor) else { break };
            cursor = after;
        }
        Ok(entries)
    }

    pub(crate) async fn probe(&self, path: &str, body: Option<&Value>) -> Result<Value, Error> {
        let (url, wants_json) = (self.url(self.api, path)?, vec![("accept", "application/json".to_owned())]);
        let answer = async {
            let response = self.send(self.api, url, body.map(|body| body.to_string().into()), wants_json).await?;
            crate::http::json(response).await.map_err(|why| Error::transient(format!("{}'s answer {why}", self.name)))
        };
        let late = || Error::transient(format!("{} did not answer", self.name));
        tokio::time::timeout(PROBE_TIMEOUT, answer).await.map_err(|_| late())?
    }
}

fn of_anthropic(model: &Value) -> Option<Facts> {
    let supports = |path: &str| model.pointer(&format!("/capabilities/{path}/supported")).and_then(Value::as_bool);
    let is_adaptive = supports("thinking/types/adaptive");
    let can_stop = supports("thinking/types/disabled").unwrap_or(is_adaptive == Some(false));
    Some(Facts {
        limit: Limit { context: model["max_input_tokens"].as_u64(), output: model["max_tokens"].as_u64() },
        images: supports("image_input"),
        levels: supports("thinking").map(|thinks| Level::all_if(thinks, can_stop)),
        budgeted: is_adaptive.map(|is_adaptive| !is_adaptive),
        ..Facts::default()
    })
}

fn of_gemini(model: &Value) -> Option<Facts> {
    let chats = model["supportedGenerationMethods"]
        .as_array()
        .is_none_or(|methods| methods.contains(&"generateContent".into()));
    chats.then(|| Facts {
        limit: Limit { context: model["inputTokenLimit"].as_u64(), output: model["outputTokenLimit"].as_u64() },
        levels: model["thinking"].as_bool().map(|thinks| Level::all_if(thinks, false)),
        ..Facts::default()
    })
}

/// OpenAI's list has only ids. Those who copy it add facts, each under names of their own.
fn of_gateway(model: &Value) -> Option<Facts> {
    let windows =
        ["/context_length", "/context_window", "/max_model_len", "/max_context_length", "/providers/0/context_length"];
    let has = |list: &Value, item: &str| list.as_array().map(|all| all.contains(&item.into()));
    let per_token =
        |name: &str| Some(model["pricing"][name].as_str()?.parse::<f64>().ok().filter(|price| *price >= 0.0)? * 1e6);
    let per_million = |name: &str| model["providers"][0]["pricing"][name].as_f64();
    let prices = per_token("prompt").zip(per_token("completion")).or(per_million("input").zip(per_million("output")));
    Some(Facts {
        limit: Limit { context: windows.iter().find_map(|path| model.pointer(path)?.as_u64()), output: None },
        cost: prices.map(|(input, output)| Price {
            input,
            output,
            cache_read: per_token("input_cache_read"),
            cache_write: per_token("input_cache_write"),
        }),
        images: has(&model["architecture"]["input_modalities"], "image"),
        levels: has(&model["supported_parameters"], "reasoning")
            .map(|thinks| Level::all_if(thinks, model["reasoning"]["mandatory"] != true)),
        ..Facts::default()
    })
}
