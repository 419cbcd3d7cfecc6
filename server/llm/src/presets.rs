//! The built-in providers.

use crate::{
    host::{self, Host},
    settings::Api,
};

#[derive(Clone, Copy)]
pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) api: Api,
    pub(crate) host: &'static dyn Host,
    pub(crate) address: Option<&'static str>,
    pub(crate) address_variable: Option<&'static str>,
    pub(crate) key_variables: &'static [&'static str],
    pub(crate) needs_key: bool,
    pub(crate) default_model: Option<&'static str>,
    /// Whether people run it themselves, so that it is free and may be slow.
    pub(crate) is_self_hosted: bool,
    /// Whether it is tried without being named. It is not if its key or its port is likely to be there for other ends.
    pub(crate) is_sought: bool,
}

pub(crate) const CUSTOM: Preset = Preset {
    name: "",
    description: "From your settings",
    api: Api::Chat,
    host: &host::Unknown,
    address: None,
    address_variable: None,
    key_variables: &[],
    needs_key: false,
    default_model: None,
    is_self_hosted: false,
    is_sought: true,
};
const HOSTED: Preset = Preset { host: &host::Plain, needs_key: true, ..CUSTOM };
const SELF_HOSTED: Preset = Preset { host: &host::Plain, is_self_hosted: true, is_sought: false, ..CUSTOM };

pub(crate) const LOCAL: &str = "local";
pub(crate) const ROUTER: &str = "router";

/// In the order in which they are tried when no model is chosen.
pub(crate) const PRESETS: &[Preset] = &[
    Preset {
        name: "anthropic",
        description: "Claude",
        api: Api::Messages,
        host: &host::Anthropic,
        address: Some("https://api.anthropic.com/v1"),
        address_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        default_model: Some("claude-sonnet-5-5"),
        ..HOSTED
    },
    Preset {
        name: "openai",
        description: "GPT",
        api: Api::Responses,
        host: &host::OpenAi,
        address: Some("https://api.openai.com/v1"),
        address_variable: Some("OPENAI_BASE_URL"),
        key_variables: &["OPENAI_API_KEY"],
        default_model: Some("gpt-6.2-sol"),
        ..HOSTED
    },
    Preset {
        name: "chatgpt",
        description: "GPT, on your ChatGPT plan",
        api: Api::Responses,
        host: &host::ChatGpt,
        address: Some("https://api.openai.com/v1"),
        ..HOSTED
    },
    Preset {
        name: "generic_openai",
        description: "Any OpenAI-compatible server",
        address_variable: Some("GENERIC_OPENAI_BASE_URL"),
        key_variables: &["GENERIC_OPENAI_API_KEY"],
        ..CUSTOM
    },
    Preset {
        name: "gemini",
        description: "Google's Gemini",
        api: Api::Gemini,
        host: &host::Gemini,
        address: Some("https://generativelanguage.googleapis.com/v1beta"),
        address_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        default_model: Some("gemini-4-carbon"),
        ..HOSTED
    },
    Preset {
        name: "xai",
        description: "Grok",
        api: Api::Responses,
        address: Some("https://api.x.ai/v1"),
        key_variables: &["XAI_API_KEY"],
        default_model: Some("grok-4.7"),
        ..HOSTED
    },
    Preset {
        name: "copilot",
        description: "GitHub Copilot",
        host: &host::Copilot,
        address: Some("https://api.githubcopilot.com"),
        key_variables: &["PAIRLS_COPILOT_TOKEN"],
        ..HOSTED
    },
    Preset {
        name: "openrouter",
        description: "OpenRouter",
        host: &host::OpenRouter,
        address: Some("https://openrouter.ai/api/v1"),
        key_variables: &["OPENROUTER_API_KEY"],
        default_model: Some("anthropic/claude-sonnet-5.5"),
        ..HOSTED
    },
    Preset {
        name: "deepseek",
        description: "DeepSeek",
        host: &host::DeepSeek,
        address: Some("https://api.deepseek.com"),
        key_variables: &["DEEPSEEK_API_KEY"],
        default_model: Some("deepseek-v4-pro"),
        ..HOSTED
    },
    Preset {
        name: "groq",
        description: "Groq",
        host: &host::Groq,
        address: Some("https://api.groq.com/openai/v1"),
        key_variables: &["GROQ_API_KEY"],
        default_model: Some("openai/gpt-oss-120b"),
        ..HOSTED
    },
    Preset {
        name: "mistral",
        description: "Mistral",
        address: Some("https://api.mistral.ai/v1"),
        key_variables: &["MISTRAL_API_KEY"],
        is_sought: false,
        ..HOSTED
    },
    Preset {
        name: "huggingface",
        description: "Hugging Face's inference providers",
        address: Some("https://router.huggingface.co/v1"),
        key_variables: &["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"],
        is_sought: false,
        ..HOSTED
    },
    Preset {
        name: "azure_foundry",
        description: "Azure AI Foundry",
        host: &host::Azure,
        address_variable: Some("AZURE_AI_FOUNDRY_BASE"),
        key_variables: &["AZURE_AI_FOUNDRY_API_KEY"],
        ..HOSTED
    },
    Preset {
        name: "azure_resource",
        description: "The Azure endpoints in azureresources.json",
        host: &host::AzureResources,
        address: Some(""),
        key_variables: &["AZURE_RESOURCE_API_KEY"],
        ..CUSTOM
    },
    Preset {
        name: "bedrock",
        description: "Amazon Bedrock",
        api: Api::Converse,
        host: &host::Bedrock,
        address: Some(""),
        address_variable: Some("AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
        key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        default_model: Some("global.anthropic.claude-sonnet-5-5"),
        is_sought: false,
        ..CUSTOM
    },
    Preset {
        name: "vertex",
        description: "Gemini and Claude on Google's Vertex AI",
        api: Api::Gemini,
        host: &host::Vertex,
        address: Some(""),
        address_variable: Some("GOOGLE_VERTEX_BASE_URL"),
        key_variables: &["GOOGLE_VERTEX_API_KEY", "GOOGLE_CLOUD_API_KEY"],
        default_model: Some("gemini-4-carbon"),
        is_sought: false,
        ..CUSTOM
    },
    Preset {
        name: "ollama_cloud",
        description: "Ollama's own servers",
        api: Api::Ollama,
        host: &host::Ollama,
        address: Some("https://ollama.com"),
        address_variable: Some("OLLAMA_CLOUD_HOST"),
        key_variables: &["OLLAMA_API_KEY"],
        ..HOSTED
    },
    Preset {
        name: "ollama",
        description: "Ollama",
        api: Api::Ollama,
        host: &host::Ollama,
        address: Some("http://127.0.0.1:11434"),
        address_variable: Some("OLLAMA_HOST"),
        is_sought: true,
        ..SELF_HOSTED
    },
    Preset {
        name: "llama_server",
        description: "llama.cpp's server",
        host: &host::LlamaServer,
        address: Some("http://127.0.0.1:8080/v1"),
        address_variable: Some("LLAMA_SERVER_BASE_URL"),
        key_variables: &["LLAMA_API_KEY"],
        is_sought: true,
        ..SELF_HOSTED
    },
    Preset { name: "lm_studio", description: "LM Studio", address: Some("http://127.0.0.1:1234/v1"), ..SELF_HOSTED },
    Preset {
        name: "vllm",
        description: "vLLM",
        address: Some("http://127.0.0.1:8000/v1"),
        key_variables: &["VLLM_API_KEY"],
        ..SELF_HOSTED
    },
    // It picks a new port at each start.
    Preset {
        name: "foundry_local",
        description: "Foundry Local",
        address_variable: Some("FOUNDRY_LOCAL_BASE_URL"),
        ..SELF_HOSTED
    },
    Preset {
        name: ROUTER,
        description: "Picks one of your models for each turn",
        host: &crate::router::Router,
        address: Some(""),
        default_model: Some("auto"),
        ..CUSTOM
    },
    Preset {
        name: LOCAL,
        description: "A small built-in model, for small tasks only",
        host: &crate::local::Local,
        address: Some(""),
        default_model: Some(crate::local::BUILT_IN),
        ..SELF_HOSTED
    },
];
