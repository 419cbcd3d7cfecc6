//! From text to tokens and back.

use anyhow::{Context, anyhow};
use candle_core::quantized::{
    gguf_file::{Content, Value},
    tokenizer::TokenizerFromGguf,
};
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::{Tokenizer, pre_tokenizers::byte_level::ByteLevel};

/// GGUF's key for a whole `tokenizer.json`.
pub(crate) const WHOLE_TOKENIZER: &str = "tokenizer.huggingface.json";
const PRE_TOKENIZER: &str = "tokenizer.ggml.pre";

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    pub(crate) turn_start: u32,
    pub(crate) turn_end: u32,
    /// Around a model's reasoning, if it was trained to give some.
    pub(crate) thought_marks: Option<[u32; 2]>,
}

impl Vocabulary {
    pub(crate) fn of(content: &mut Content) -> anyhow::Result<Self> {
        let (mut tokenizer, description): (Tokenizer, serde_json::Value) = match content.metadata.get(WHOLE_TOKENIZER) {
            Some(json) => (
                json.to_string()?.parse().map_err(|error| anyhow!("{error}"))?,
                serde_json::from_str(json.to_string()?)?,
            ),
            None => {
                let tokenizer = from_lists(content)?;
                let description = serde_json::to_value(&tokenizer)?;
                (tokenizer, description)
            }
        };
        // A file that quotes `<|im_end|>` must not end a turn.
        tokenizer.set_encode_special_tokens(true);
        let mark = |text| {
            tokenizer.token_to_id(text).with_context(|| format!("it has no {text}, and only ChatML models can be run"))
        };
        let (turn_start, turn_end) = (mark("<|im_start|>")?, mark("<|im_end|>")?);
        let thought_marks = mark("<think>").ok().zip(mark("</think>").ok()).map(Into::into);
        let bytes = llguidance::token_bytes_from_tokenizer_json(&description)?;
        let trie = TokTrie::from(&TokRxInfo::new(bytes.len() as u32, turn_end), &bytes);
        Ok(Self { tokenizer, trie, turn_start, turn_end, thought_marks })
    }

    pub(crate) fn encode(&self, text: &str) -> Vec<u32> {
        self.tokenizer
            .encode_fast(text, false)
            .map_or_else(|_| self.trie.greedy_tokenize(text.as_bytes()), |encoded| encoded.get_ids().to_vec())
    }
}

/// For a file that lists tokens and merges, and only names the way to split text.
fn from_lists(content: &mut Content) -> anyhow::Result<Tokenizer> {
    let splitting =
        content.metadata.get(PRE_TOKENIZER).and_then(|name| name.to_string().ok()).cloned().unwrap_or_default();
    if splitting == "llama-bpe" {
        content.metadata.insert(PRE_TOKENIZER.to_owned(), Value::String("llama3".to_owned()));
    }
    let mut tokenizer = Tokenizer::from_gguf(content)?;
    // For any other, candle would put a space before each text.
    if !["llama-bpe", "llama3", "smaug-bpe", "qwen2"].contains(&splitting.as_str()) {
        tokenizer.with_pre_tokenizer(Some(ByteLevel::new(false, true, true)));
    }
    Ok(tokenizer)
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.encode(text))
    }
}
