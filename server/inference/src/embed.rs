//! Sentence embeddings from a BERT model: the mean of its last layer, at unit length.

use std::{fs, path::Path};

use anyhow::{Context, anyhow, ensure};
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear, ops::softmax_last_dim};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

/// What all-MiniLM-L6-v2 is meant to read. The rest of a longer text is left out.
const MAX_TOKENS: usize = 256;
/// More than that many tokens can hold, so that a huge text is never tokenized.
const MAX_BYTES: usize = 16 * MAX_TOKENS;

#[derive(Deserialize)]
struct Shape {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: f64,
}

pub struct Embedder {
    tokenizer: Tokenizer,
    words: Embedding,
    /// With the embedding of the one token type added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Embedder {
    /// From `config.json`, `tokenizer.json` and `model.safetensors`.
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        let read = |name: &str| fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"));
        let shape: Shape = serde_json::from_slice(&read("config.json")?).context("config.json")?;
        ensure!(shape.model_type == "bert" && shape.num_attention_heads > 0, "only BERT models can be run");
        let mut tokenizer =
            Tokenizer::from_bytes(read("tokenizer.json")?).map_err(|error| anyhow!("tokenizer.json: {error}"))?;
        let truncation =
            TruncationParams { max_length: MAX_TOKENS.min(shape.max_position_embeddings), ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|error| anyhow!("{error}"))?;

        let weights = VarBuilder::from_buffered_safetensors(read("model.safetensors")?, DType::F32, &Device::Cpu)?;
        let (inputs, width) = (weights.pp("embeddings"), shape.hidden_size);
        let positions = inputs.get((shape.max_position_embeddings, width), "position_embeddings.weight")?;
        let kind = inputs.get((shape.type_vocab_size, width), "token_type_embeddings.weight")?.get(0)?;
        let layers =
            (0..shape.num_hidden_layers).map(|index| Layer::load(&weights.pp("encoder.layer").pp(index), &shape));
        Ok(Self {
            tokenizer,
            words: embedding(shape.vocab_size, width, inputs.pp("word_embeddings"))?,
            positions: positions.broadcast_add(&kind)?,
            norm: layer_norm(width, shape.layer_norm_eps, inputs.pp("LayerNorm"))?,
            layers: layers.collect::<Result<_, _>>()?,
        })
    }

    pub fn embed(&self, text: &str) -> anyhow::Result<Vec<f32>> {
        let encoded = self.tokenizer.encode_fast(&text[..text.floor_char_boundary(MAX_BYTES)], true);
        let tokens = Tensor::new(encoded.map_err(|error| anyhow!("{error}"))?.get_ids(), &Device::Cpu)?;
        let input = (self.words.forward(&tokens)? + self.positions.narrow(0, 0, tokens.elem_count())?)?;
        let last = self.layers.iter().try_fold(self.norm.forward(&input)?, |states, layer| layer.forward(&states))?;
        let mean = last.mean(0)?;
        Ok(mean.broadcast_div(&mean.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?)
    }
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    mix_norm: LayerNorm,
    up: Linear,
    down: Linear,
    down_norm: LayerNorm,
}

impl Layer {
    fn load(weights: &VarBuilder, shape: &Shape) -> candle_core::Result<Self> {
        let (width, inner) = (shape.hidden_size, shape.intermediate_size);
        let square = |name| linear(width, width, weights.pp(name));
        let norm = |name| layer_norm(width, shape.layer_norm_eps, weights.pp(name));
        Ok(Self {
            heads: shape.num_attention_heads,
            query: square("attention.self.query")?,
            key: square("attention.self.key")?,
            value: square("attention.self.value")?,
            mix: square("attention.output.dense")?,
            mix_norm: norm("attention.output.LayerNorm")?,
            up: linear(width, inner, weights.pp("intermediate.dense"))?,
            down: linear(inner, width, weights.pp("output.dense"))?,
            down_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, states: &Tensor) -> candle_core::Result<Tensor> {
        let (tokens, width) = states.dims2()?;
        let by_head = |projection: &Linear| {
            projection.forward(states)?.reshape((tokens, self.heads, width / self.heads))?.transpose(0, 1)?.contiguous()
        };
        let scores = (by_head(&self.query)?.matmul(&by_head(&self.key)?.t()?)? / ((width / self.heads) as f64).sqrt())?;
        let attended =
            softmax_last_dim(&scores)?.matmul(&by_head(&self.value)?)?.transpose(0, 1)?.reshape((tokens, width))?;
        let states = self.mix_norm.forward(&(self.mix.forward(&attended)? + states)?)?;
        self.down_norm.forward(&(self.down.forward(&self.up.forward(&states)?.gelu_erf()?)? + states)?)
    }
}
