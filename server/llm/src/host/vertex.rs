//! Google's Vertex AI, which serves Gemini and Claude, each in its maker's format.

use async_trait::async_trait;
use reqwest::{Request, Url};
use serde_json::Value;

use super::{Headers, Host, anthropic::stream_calls, google::Login};
use crate::{Error, Model, Provider, catalogue, discovery::Listing, facts::Facts, provider::escaped, settings::Api};

const PROJECT_VARIABLES: [&str; 4] =
    ["GOOGLE_VERTEX_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"];
const LOCATION_VARIABLES: [&str; 3] = ["GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"];
/// The catalogue's names for the makers.
const MAKERS: [&str; 2] = ["gemini", "anthropic"];

pub(crate) struct Vertex;

fn project(provider: &Provider) -> Option<String> {
    let in_variable = || PROJECT_VARIABLES.iter().find_map(|name| provider.variable(name)).map(str::to_owned);
    provider.settings.options.project.clone().or_else(in_variable).or_else(|| Login::of(provider).ok()??.project())
}

fn location(provider: &Provider) -> Result<&str, Error> {
    let in_variable = || LOCATION_VARIABLES.iter().find_map(|name| provider.variable(name));
    let location = provider.settings.options.location.as_deref().or_else(in_variable).unwrap_or("global");
    let is_name = location.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_name { Ok(location) } else { Err(Error::fatal(format!("`{location}` is no location of Google Cloud"))) }
}

#[async_trait]
impl Host for Vertex {
    fn missing(&self, provider: &Provider) -> Option<String> {
        match Login::of(provider) {
            _ if provider.key.is_some() => None,
            Err(error) => Some(format!("mend your Google credentials: {error}")),
            Ok(None) => {
                Some("run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS".to_owned())
            }
            Ok(Some(_)) => project(provider).is_none().then(|| "set GOOGLE_CLOUD_PROJECT".to_owned()),
        }
    }

    fn is_sought(&self, provider: &Provider) -> bool {
        ["GOOGLE_VERTEX_API_KEY", PROJECT_VARIABLES[0], PROJECT_VARIABLES[1]]
            .iter()
            .any(|name| provider.variable(name).is_some())
    }

    fn address(&self, provider: &Provider, _: Api) -> Result<String, Error> {
        let given = provider.address.clone().filter(|address| !address.is_empty());
        let address = given.unwrap_or(match location(provider)? {
            "global" => "https://aiplatform.googleapis.com".to_owned(),
            area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
            region => format!("https://{region}-aiplatform.googleapis.com"),
        });
        Ok(format!("{}/v1", address.trim_end_matches('/').trim_end_matches("/v1")))
    }

    fn api(&self, _: &Provider, id: &str, facts: &Facts) -> Option<Api> {
        facts.like.as_deref().unwrap_or(id).contains("claude").then_some(Api::Messages)
    }

    fn endpoint(&self, model: &Model) -> Result<Url, Error> {
        let provider = &model.provider;
        // A key belongs to a project, which then needs no naming.
        let place = match project(provider).filter(|_| provider.key.is_none()) {
            Some(project) => format!("projects/{}/locations/{}/", escaped(&project), location(provider)?),
            None => String::new(),
        };
        let method = match model.api {
            Api::Messages => format!("anthropic/models/{}:streamRawPredict", escaped(&model.id).replace("%40", "@")),
            _ => format!("google/{}", Api::Gemini.codec().path(&model.id)),
        };
        provider.url(Api::Gemini, &format!("{place}publishers/{method}"))
    }

    fn adjust(&self, model: &Model, body: &mut Value) {
        if let Some(fields) = body.as_object_mut().filter(|_| model.api == Api::Messages) {
            fields.shift_remove("model");
            fields.insert("anthropic_version".to_owned(), "vertex-2023-10-16".into());
        }
        stream_calls(model, body);
    }

    /// Vertex knows a call by its place, and has refused ids.
    fn adjust_entry(&self, _: &Model, entry: &mut Value) {
        let parts = entry.get_mut("parts").and_then(Value::as_array_mut).into_iter().flatten();
        let fields = parts.filter_map(Value::as_object_mut).flatten();
        for (_, function) in fields.filter(|(kind, _)| kind.starts_with("function")) {
            function.as_object_mut().map(|function| function.shift_remove("id"));
        }
    }

    async fn credentials(&self, provider: &Provider, _: Api, _: &Request) -> Result<Headers, Error> {
        match (&provider.key, provider.key.is_none().then(|| Login::of(provider)).transpose()?.flatten()) {
            (_, Some(login)) => login.headers(provider).await,
            (key, None) => Ok(Api::Gemini.codec().headers(key.as_deref())),
        }
    }

    fn advice(&self, refusal: &Error) -> Option<&'static str> {
        let advice =
            "Check that the project has the Vertex AI API and this model enabled, and that the location has the model";
        matches!(refusal.status, Some(403 | 404)).then_some(advice)
    }

    /// Vertex lists no models by project, so only the credentials are tried.
    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        if let Some(login) = Login::of(provider)?.filter(|_| provider.key.is_none()) {
            login.headers(provider).await?;
        }
        let ids = MAKERS.iter().flat_map(|maker| catalogue::models(provider, maker));
        Ok(ids.map(|(id, _)| (id.clone(), known(provider, &id))).collect())
    }

    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        Ok(known(provider, id))
    }
}

/// A version follows the `@`.
fn known(provider: &Provider, id: &str) -> Facts {
    let name = id.split('@').next().unwrap_or(id);
    MAKERS.iter().find_map(|maker| catalogue::facts(provider, maker, name)).unwrap_or_default()
}
