//! The windows and list prices of well-known models, bundled so that nothing needs to be fetched.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::settings::ModelSettings;

type Models = BTreeMap<String, ModelSettings>;

static CATALOGUE: LazyLock<BTreeMap<String, Models>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../../assets/catalogue/models.json")).unwrap_or_default());

pub(crate) fn models(provider: &str) -> impl Iterator<Item = &'static str> + use<> {
    CATALOGUE.get(provider).into_iter().flat_map(|models| models.keys().map(String::as_str))
}

pub(crate) fn facts(provider: &str, model: &str) -> ModelSettings {
    // A dated id, such as `claude-haiku-4-5-20251001`, is the model that the undated one names.
    let undated = model.rsplit_once("-20").map_or(model, |(name, _)| name);
    let known = CATALOGUE.get(provider).and_then(|models| models.get(model).or(models.get(undated)));
    known.copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_known_by_its_dated_id_too() {
        assert_eq!(facts("anthropic", "claude-haiku-4-5-20251001").limit.context, Some(200_000));
        assert!(facts("anthropic", "unheard-of").cost.is_none());
    }
}
