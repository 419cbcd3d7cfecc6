//! `pairls run --schema`: holds the answer to a JSON Schema.

use std::{path::Path, sync::Arc};

use anyhow::Context as _;
use pairls_agent::{Context, Feature, Interceptor};
use pairls_protocol::{ErrorKind, code_block};
use serde_json::Value;

const MAX_NAMED_FAULTS: usize = 10;
const KEYWORDS: &str = "type properties required items prefixItems enum const pattern $ref anyOf oneOf allOf not if";

#[derive(Clone)]
pub(super) struct AnswerSchema {
    text: String,
    validator: Arc<jsonschema::Validator>,
}

impl AnswerSchema {
    /// `given` is a file's name, or the schema itself.
    pub(super) fn read(given: &str) -> anyhow::Result<Self> {
        let read = || {
            let schema: Value = match given.trim_start().starts_with('{') {
                true => serde_json::from_str(given)?,
                false => {
                    pairls_config::read_json(Path::new(given))?.with_context(|| format!("there is no file {given}"))?
                }
            };
            // OpenAI's API wraps it, with a name.
            let wrapped = schema["json_schema"].get("schema").or(schema.get("schema"));
            let schema = wrapped.unwrap_or(&schema);
            let says_something = KEYWORDS.split(' ').any(|keyword| schema.get(keyword).is_some());
            anyhow::ensure!(says_something, "it has no `type` or `properties`, so any answer would fit");
            let validator = jsonschema::options()
                .should_validate_formats(true)
                .build(schema)
                .map_err(|error| anyhow::anyhow!("{error}"))?;
            anyhow::Ok(Self { text: schema.to_string(), validator: validator.into() })
        };
        Ok(read().map_err(|error| ErrorKind::Invalid.because(format!("--schema: {error:#}")))?)
    }

    pub(super) fn feature(&self) -> Feature {
        Feature::default().interceptor(self.clone())
    }

    /// The JSON of an answer, which may be in a block of code. The error says what is wrong with it.
    pub(super) fn value_of(&self, answer: &str) -> Result<Value, String> {
        let fenced = || answer.split_once("```")?.1.split_once('\n')?.1.rsplit_once("```").map(|(code, _)| code);
        let value = serde_json::from_str(answer).or_else(|error| fenced().map_or(Err(error), serde_json::from_str));
        let value = value.map_err(|error| format!("it is not JSON: {error}"))?;
        let faults = self.validator.iter_errors(&value).take(MAX_NAMED_FAULTS);
        let faults: Vec<_> = faults.map(|fault| format!("at `{}`: {fault}", fault.instance_path())).collect();
        if faults.is_empty() { Ok(value) } else { Err(faults.join("\n")) }
    }

    fn demand(&self) -> String {
        format!(
            "A program reads your final answer, so make it JSON alone, by this schema:\n{}",
            code_block("json", &self.text)
        )
    }
}

impl Interceptor for AnswerSchema {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        context.session().tell_model(self.demand()).await
    }

    async fn at_end(&self, context: &Context) -> anyhow::Result<Option<String>> {
        let faults = self.value_of(&context.session().last_answer()).err();
        Ok(faults.map(|faults| format!("That answer does not fit, since {faults}\n\n{}", self.demand())))
    }
}
