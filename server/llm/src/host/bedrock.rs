//! Amazon Bedrock: Converse for any model, or Messages for Claude.

use std::{sync::Arc, time::SystemTime};

use async_trait::async_trait;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use reqwest::{Request, Url};
use serde_json::{Value, json};

use super::{Headers, Host, aws::Profile};
use crate::{
    Error, Model, Provider, catalogue, discovery::Listing, facts::Facts, pattern::pattern, provider::escaped,
    settings::Api,
};

pub(crate) struct Bedrock;

pub(super) fn region(provider: &Provider) -> Result<String, Error> {
    let given = provider
        .settings
        .options
        .region
        .as_deref()
        .or(provider.variable("AWS_REGION"))
        .or(provider.variable("AWS_DEFAULT_REGION"));
    let region =
        given.map_or_else(|| Profile::of(provider).get("region").unwrap_or("us-east-1").to_owned(), str::to_owned);
    let is_name = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_name { Ok(region) } else { Err(Error::fatal(format!("`{region}` is no AWS region"))) }
}

#[async_trait]
impl Host for Bedrock {
    fn missing(&self, provider: &Provider) -> Option<String> {
        let has_credentials = provider.key.is_some() || Profile::of(provider).has_credentials(provider);
        (!has_credentials).then(|| "set up AWS credentials or a profile, or set AWS_BEARER_TOKEN_BEDROCK".to_owned())
    }

    fn is_sought(&self, provider: &Provider) -> bool {
        provider.key.is_some()
    }

    /// An ARN is served only in its own region.
    fn serving(&self, provider: &Provider, id: &str) -> Result<Provider, Error> {
        let mut serving = provider.clone();
        if let Some(region) = id.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)).filter(|it| !it.is_empty())
        {
            Arc::make_mut(&mut serving.settings).options.region = Some(region.to_owned());
        }
        Ok(serving)
    }

    fn address(&self, provider: &Provider, _: Api) -> Result<String, Error> {
        let usual = || Ok(format!("https://bedrock-runtime.{}.amazonaws.com", region(provider)?));
        provider.address.clone().filter(|address| !address.is_empty()).map_or_else(usual, Ok)
    }

    fn endpoint(&self, model: &Model) -> Result<Url, Error> {
        let action = if model.api == Api::Messages { "invoke-with-response-stream" } else { "converse-stream" };
        model.provider.url(Api::Converse, &format!("model/{}/{action}", escaped(&model.id)))
    }

    fn adjust(&self, model: &Model, body: &mut Value) {
        if let Some(fields) = body.as_object_mut().filter(|_| model.api == Api::Messages) {
            fields.retain(|field, _| field != "model" && field != "stream");
            fields.insert("anthropic_version".to_owned(), "bedrock-2023-05-31".into());
        }
        if !model.is_claude {
            return;
        }
        let has_tools = body.get("tools").or(body.get("toolConfig")).is_some();
        let fields = if model.api == Api::Messages { body } else { &mut body["additionalModelRequestFields"] };
        if fields.is_null() {
            *fields = json!({});
        }
        // Otherwise a call is held back until it is whole. Bedrock refuses Anthropic's newer field for this.
        if has_tools {
            fields["anthropic_beta"] = json!(["fine-grained-tool-streaming-2025-05-14"]);
        }
        let is_gov_cloud = region(&model.provider).is_ok_and(|region| region.starts_with("us-gov"));
        if let Some(thinking) = fields.get_mut("thinking").and_then(Value::as_object_mut).filter(|_| is_gov_cloud) {
            thinking.shift_remove("display");
        }
    }

    async fn credentials(&self, provider: &Provider, _: Api, request: &Request) -> Result<Headers, Error> {
        if let Some(key) = &provider.key {
            return Ok(vec![("authorization", format!("Bearer {key}"))]);
        }
        let (identity, region) = (Profile::of(provider).credentials(provider).await?.into(), region(provider)?);
        let failed = |error: &dyn std::error::Error| Error::fatal(format!("cannot sign the request: {error}"));
        let params =
            SigningParams::builder().identity(&identity).region(&region).name("bedrock").time(SystemTime::now());
        let params = params.settings(SigningSettings::default()).build().map_err(|error| failed(&error))?.into();
        let body = SignableBody::Bytes(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default());
        let signable =
            SignableRequest::new(request.method().as_str(), request.url().as_str(), std::iter::empty(), body);
        let signed = signable.and_then(|signable| sign(signable, &params)).map_err(|error| failed(&error))?;
        Ok(signed
            .into_parts()
            .0
            .into_parts()
            .0
            .iter()
            .map(|header| (header.name(), header.value().to_owned()))
            .collect())
    }

    fn advice(&self, refusal: &Error) -> Option<&'static str> {
        (refusal.status == Some(403))
            .then_some("Check the credentials, the region, and that the account has access to this model")
    }

    /// Inference profiles first, since many models work only through one.
    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        let mut control = provider.clone();
        control.address = Some(self.address(provider, Api::Converse)?.replace("//bedrock-runtime.", "//bedrock."));
        let next = |page: &Value| page["nextToken"].as_str().map(|token| format!("&nextToken={}", escaped(token)));
        let profiles = control.pages("inference-profiles?maxResults=1000", "inferenceProfileSummaries", next).await?;
        let models = control
            .pages("foundation-models?byOutputModality=TEXT&byInferenceType=ON_DEMAND", "modelSummaries", |_| None)
            .await?;
        let ids = profiles
            .iter()
            .map(|profile| &profile["inferenceProfileId"])
            .chain(models.iter().map(|model| &model["modelId"]));
        Ok(ids.filter_map(Value::as_str).map(|id| (id.to_owned(), Facts::default())).collect())
    }

    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        // An ARN ends in the id.
        let id = id.rsplit('/').next().unwrap_or(id);
        let known = |maker: &str, id: &str| catalogue::facts(provider, maker, id);
        // A profile of one part of the world, such as `jp.`, is the same model as that of any other.
        let bare = pattern!(r"^(global|apac|us-gov|[a-z]{2})\.").replace(id, "");
        let elsewhere =
            || ["us.", "global.", "eu.", ""].iter().find_map(|area| known("bedrock", &format!("{area}{bare}")));
        let at_maker = || {
            let (maker, name) = bare.split_once('.')?;
            known(maker, &pattern!(r"-v\d+(:\d+)?$").replace(name, ""))
        };
        Ok(known("bedrock", id).or_else(elsewhere).or_else(at_maker).unwrap_or_default())
    }
}
