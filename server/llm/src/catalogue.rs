//! The windows, list prices and abilities of well-known models: bundled, and newer if the user has refreshed them.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Level, Provider, Providers, discovery::Listing, facts::Facts, presets::LOCAL};

const SOURCE: &str = "https://models.dev/api.json";
const SOURCE_VARIABLE: &str = "PAIRLS_CATALOGUE_URL";
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
/// Our names for providers, and the source's.
const NAMES: [(&str, &str); 7] = [
    ("anthropic", "anthropic"),
    ("openai", "openai"),
    ("gemini", "google"),
    ("xai", "xai"),
    ("deepseek", "deepseek"),
    ("groq", "groq"),
    ("bedrock", "amazon-bedrock"),
];

type Catalogue = BTreeMap<String, BTreeMap<String, Facts>>;

static BUNDLED: LazyLock<Catalogue> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../../assets/catalogue/models.json")).unwrap_or_default());

fn file(provider: &Provider) -> PathBuf {
    provider.machine.cache.join("catalogue.json")
}

/// A damaged file counts as none, since it is only a cache.
fn refreshed(provider: &Provider) -> Arc<Catalogue> {
    static READ: LazyLock<Mutex<HashMap<SystemTime, Arc<Catalogue>>>> = LazyLock::new(Mutex::default);
    let Ok(modified) = file(provider).metadata().and_then(|metadata| metadata.modified()) else {
        return Arc::default();
    };
    let read =
        || std::fs::read(file(provider)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    Arc::clone(READ.lock().entry(modified).or_insert_with(|| Arc::new(read())))
}

pub(crate) fn models(provider: &Provider, maker: &str) -> Listing {
    let refreshed = refreshed(provider);
    let ids = refreshed.get(maker).or_else(|| BUNDLED.get(maker)).into_iter().flat_map(BTreeMap::keys);
    ids.map(|id| (id.clone(), Facts::default())).collect()
}

/// `provider` only tells where the cache is.
pub(crate) fn facts(provider: &Provider, maker: &str, id: &str) -> Option<Facts> {
    // A dated id, such as `claude-haiku-4-5-20251001`, is the model that the undated one names.
    let undated = id.rsplit_once("-20").map_or(id, |(name, _)| name);
    let find =
        |catalogue: &Catalogue| catalogue.get(maker).and_then(|models| models.get(id).or(models.get(undated))).cloned();
    let is_listed = NAMES.iter().any(|(name, _)| *name == maker);
    match is_listed.then(|| (find(&refreshed(provider)), find(&BUNDLED)))? {
        // The source does not know which levels a model takes.
        (Some(new), Some(bundled)) => Some(Facts { levels: None, ..new }.or(bundled)),
        (new, bundled) => new.or(bundled),
    }
}

impl Providers {
    /// Fetches the catalogue from models.dev, and returns how many models it has.
    pub async fn refresh_catalogue(&self) -> Result<usize, Error> {
        let provider = self.get(LOCAL)?;
        let source = provider.variable(SOURCE_VARIABLE).unwrap_or(SOURCE);
        let failed =
            |why: &dyn std::fmt::Display| Error::fatal(format!("cannot refresh the catalogue from {source}: {why}"));
        let response = crate::http::fetch(source)?
            .timeout(FETCH_TIMEOUT)
            .send()
            .await
            .and_then(reqwest::Response::error_for_status);
        let response = response.map_err(|error| failed(&pairls_net::cause(error)))?;
        let data = crate::http::json(response).await.map_err(|why| failed(&format!("it {why}")))?;
        let catalogue: Catalogue = NAMES
            .iter()
            .map(|(ours, theirs)| ((*ours).to_owned(), extract(&data[theirs]["models"])))
            .filter(|(_, models)| !models.is_empty())
            .collect();
        if catalogue.is_empty() {
            return Err(failed(&"it lists no models"));
        }
        crate::cache::save(&file(provider), &catalogue).map_err(|error| failed(&error))?;
        Ok(catalogue.values().map(BTreeMap::len).sum())
    }
}

fn extract(models: &Value) -> BTreeMap<String, Facts> {
    let facts = |model: &Value| Facts {
        limit: Deserialize::deserialize(&model["limit"]).unwrap_or_default(),
        cost: Deserialize::deserialize(&model["cost"]).ok(),
        images: model["modalities"]["input"].as_array().map(|kinds| kinds.contains(&"image".into())),
        levels: model["reasoning"].as_bool().map(|thinks| Level::all_if(thinks, false)),
        ..Facts::default()
    };
    models
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, model)| model["tool_call"] == true)
        .map(|(id, model)| (id.clone(), facts(model)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_known_by_its_dated_id_too() {
        let providers = crate::providers::tests::providers(&[]);
        let known = |id| facts(providers.get(LOCAL).unwrap(), "anthropic", id);
        assert_eq!(known("claude-haiku-4-5-20251001").unwrap().limit.context, Some(200_000));
        assert_eq!(known("unheard-of"), None);
    }
}
