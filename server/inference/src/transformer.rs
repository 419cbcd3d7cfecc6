//! The network. candle has its own, but their caches cannot be cut back to a prefix, and one prints while it loads.

use std::{fs::File, sync::Arc};

use candle_core::{
    D, DType, Device, Module, Result, Tensor,
    quantized::{QMatMul, gguf_file::Content},
};
use candle_nn::{ops, rotary_emb};

use crate::shape::Shape;

/// A cache grows by this many tokens at a time.
const CACHE_STEP: usize = 512;

pub(crate) struct Transformer {
    pub(crate) shape: Shape,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    output: QMatMul,
}

struct Layer {
    attention_norm: Tensor,
    /// For queries, keys and values.
    projections: [Projection; 3],
    attention_output: QMatMul,
    feed_norm: Tensor,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
    /// Keys and values, by head, token and dimension. What lies past the tokens so far is left over.
    cache: [Tensor; 2],
    has_positions: bool,
}

struct Projection {
    weights: QMatMul,
    bias: Option<Tensor>,
    norm: Option<Tensor>,
}

/// What all layers need to know of a batch of tokens.
struct Positions {
    start: usize,
    cosines: Tensor,
    sines: Tensor,
    /// Minus infinity where a token would see a later one.
    mask: Tensor,
}

impl Transformer {
    pub(crate) fn load(content: &Content, file: &File, shape: Shape) -> Result<Self> {
        let has = |name: &str| content.tensor_infos.contains_key(name);
        let read = move |name: &str| content.tensor(&mut { file }, name, &Device::Cpu);
        let matrix = |name: &str| QMatMul::from_arc(Arc::new(read(&format!("{name}.weight"))?));
        let vector = |name: &str| read(name)?.dequantize(&Device::Cpu);
        let optional = |name: String| has(&name).then(|| vector(&name)).transpose();
        let layer = |number: usize| {
            let name = |part: &str| format!("blk.{number}.{part}");
            let projection = |part: &str| {
                let (bias, norm) =
                    (optional(name(&format!("{part}.bias")))?, optional(name(&format!("{part}_norm.weight")))?);
                Ok::<_, candle_core::Error>(Projection { weights: matrix(&name(part))?, bias, norm })
            };
            let empty = || Tensor::zeros((shape.key_heads, CACHE_STEP, shape.head_size), DType::F32, &Device::Cpu);
            Ok(Layer {
                attention_norm: vector(&name("attn_norm.weight"))?,
                projections: [projection("attn_q")?, projection("attn_k")?, projection("attn_v")?],
                attention_output: matrix(&name("attn_output"))?,
                feed_norm: vector(&name("ffn_norm.weight"))?,
                gate: matrix(&name("ffn_gate"))?,
                up: matrix(&name("ffn_up"))?,
                down: matrix(&name("ffn_down"))?,
                cache: [empty()?, empty()?],
                has_positions: shape
                    .positionless_interval
                    .is_none_or(|interval| !(number + 1).is_multiple_of(interval)),
            })
        };
        let (embedding, layers) = (matrix("token_embd")?, (0..shape.layers).map(layer).collect::<Result<_>>()?);
        let output = if has("output.weight") { matrix("output")? } else { embedding.clone() };
        Ok(Self { norm: vector("output_norm.weight")?, shape, embedding, layers, output })
    }

    /// Takes in `tokens` after the first `start` that it has had, forgetting any others. Returns the last one's state.
    pub(crate) fn read(&mut self, tokens: &[u32], start: usize) -> Result<Tensor> {
        let (shape, positions) = (&self.shape, Positions::new(&self.shape, start, tokens.len())?);
        let mut state = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        for layer in &mut self.layers {
            state = (layer.attend(
                &ops::rms_norm(&state, &layer.attention_norm, shape.norm_epsilon)?,
                shape,
                &positions,
            )? + state)?;
            let normal = ops::rms_norm(&state, &layer.feed_norm, shape.norm_epsilon)?;
            state =
                (layer.down.forward(&(layer.gate.forward(&normal)?.silu()? * layer.up.forward(&normal)?)?)? + state)?;
        }
        state.narrow(0, tokens.len() - 1, 1)?.force_contiguous()
    }

    /// A score for each token that could come next.
    pub(crate) fn predict(&self, state: &Tensor) -> Result<Vec<f32>> {
        self.output.forward(&ops::rms_norm(state, &self.norm, self.shape.norm_epsilon)?)?.flatten_all()?.to_vec1()
    }
}

impl Layer {
    fn attend(&mut self, state: &Tensor, shape: &Shape, positions: &Positions) -> Result<Tensor> {
        let (count, start) = (state.dim(0)?, positions.start);
        let by_head = |projection: &Projection, is_rotated: bool| {
            let flat = projection.weights.forward(state)?;
            let flat = projection.bias.as_ref().map_or_else(|| Ok(flat.clone()), |bias| flat.broadcast_add(bias))?;
            let heads = flat.reshape((1, count, (), shape.head_size))?.transpose(1, 2)?.contiguous()?;
            let heads = projection
                .norm
                .as_ref()
                .map_or_else(|| Ok(heads.clone()), |norm| ops::rms_norm(&heads, norm, shape.norm_epsilon))?;
            let rotate = if shape.rotates_neighbours { rotary_emb::rope_i } else { rotary_emb::rope };
            if is_rotated && self.has_positions { rotate(&heads, &positions.cosines, &positions.sines)? } else { heads }
                .squeeze(0)
        };
        let [queries, keys, values] = &self.projections;
        let (queries, new) = (by_head(queries, true)?, [by_head(keys, true)?, by_head(values, false)?]);
        for (cache, new) in self.cache.iter_mut().zip(new) {
            let lacking = (start + count).saturating_sub(cache.dim(1)?);
            *cache = cache.pad_with_zeros(1, 0, lacking.next_multiple_of(CACHE_STEP))?.contiguous()?;
            cache.slice_set(&new, 1, start)?;
        }
        let [keys, values] = [self.cache[0].narrow(1, 0, start + count)?, self.cache[1].narrow(1, 0, start + count)?];
        // The heads that share keys are multiplied as one, so that the cache is never copied.
        let queries = (queries.reshape((shape.key_heads, (), shape.head_size))? / (shape.head_size as f64).sqrt())?;
        let scores = queries.matmul(&keys.t()?)?.reshape((shape.heads, count, ()))?.broadcast_add(&positions.mask)?;
        let shares = ops::softmax_last_dim(&scores)?.reshape((shape.key_heads, (), start + count))?;
        let mixed = shares.matmul(&values)?.reshape((shape.heads, count, ()))?;
        self.attention_output.forward(&mixed.transpose(0, 1)?.flatten_from(D::Minus2)?.contiguous()?)
    }
}

impl Positions {
    fn new(shape: &Shape, start: usize, count: usize) -> Result<Self> {
        let (pairs, positions) = (shape.head_size / 2, start..start + count);
        let speed = |pair: usize| shape.rotation_base.powf(-(pair as f32) / pairs as f32);
        let angles = positions.clone().flat_map(|position| (0..pairs).map(move |pair| position as f32 * speed(pair)));
        let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((count, pairs))?;
        let mut mask = vec![0.0f32; count * (start + count)];
        for (row, position) in mask.chunks_mut(start + count).zip(positions) {
            row[position + 1..].fill(f32::NEG_INFINITY);
        }
        Ok(Self {
            start,
            cosines: angles.cos()?,
            sines: angles.sin()?,
            mask: Tensor::from_vec(mask, (count, start + count), &Device::Cpu)?,
        })
    }
}
