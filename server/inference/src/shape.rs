//! A model's dimensions, as a GGUF file's metadata gives them.

use anyhow::{Context, ensure};
use candle_core::quantized::gguf_file::{Content, Value};

pub(crate) const ARCHITECTURES: [&str; 4] = ["llama", "smollm3", "qwen2", "qwen3"];
/// Marks a file of ours. Its query and key weights are in the order in which they were trained.
pub(crate) const UNPERMUTED: &str = "pairls.unpermuted";

const MAX_DIMENSION: usize = 256;

pub(crate) struct Shape {
    pub(crate) layers: usize,
    pub(crate) heads: usize,
    pub(crate) key_heads: usize,
    pub(crate) head_size: usize,
    pub(crate) window: usize,
    pub(crate) norm_epsilon: f32,
    pub(crate) rotation_base: f32,
    /// Whether positions rotate neighbouring values of a head, rather than one of each half.
    pub(crate) rotates_neighbours: bool,
    /// Each layer whose number is a multiple of this is not told positions.
    pub(crate) positionless_interval: Option<usize>,
}

impl Shape {
    pub(crate) fn of(content: &Content) -> anyhow::Result<Self> {
        let architecture =
            content.metadata.get("general.architecture").context("it names no architecture")?.to_string()?.as_str();
        ensure!(
            ARCHITECTURES.contains(&architecture),
            "its architecture is {architecture}, and only {} can be run",
            ARCHITECTURES.join(", ")
        );
        let value = |key: &str| content.metadata.get(&format!("{architecture}.{key}"));
        let count = |key: &str| {
            let count = value(key).and_then(|value| value.to_u64().ok()).filter(|count| (1..1 << 24).contains(count));
            count.map(|count| count as usize).with_context(|| format!("it gives no usable {key}"))
        };
        let real = |key: &str| value(key).map(Value::to_f32).transpose();
        let (heads, is_qwen) = (count("attention.head_count")?, architecture.starts_with("qwen"));
        let shape = Self {
            layers: count("block_count")?,
            heads,
            key_heads: count("attention.head_count_kv").unwrap_or(heads),
            head_size: count("attention.key_length").unwrap_or(count("embedding_length")? / heads),
            window: count("context_length")?,
            norm_epsilon: real("attention.layer_norm_rms_epsilon")?.unwrap_or(1e-5),
            rotation_base: real("rope.freq_base")?.unwrap_or(10_000.0),
            rotates_neighbours: !is_qwen && !content.metadata.contains_key(UNPERMUTED),
            positionless_interval: (architecture == "smollm3").then_some(4),
        };
        // Memory is taken by these numbers, and running out of it would end the process.
        let is_sane = [shape.layers, shape.heads, shape.key_heads, shape.head_size]
            .iter()
            .all(|size| (1..=MAX_DIMENSION).contains(size));
        ensure!(is_sane, "its dimensions make no sense");
        Ok(shape)
    }
}
