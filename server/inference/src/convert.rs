//! Turns a folder of safetensors, as model hubs have them, into one smaller GGUF file.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{BufWriter, Read, Write},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::{Context, bail, ensure};
use candle_core::{
    DType, Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value},
    },
};
use rayon::prelude::*;
use serde::Deserialize;

use crate::{
    shape::{ARCHITECTURES, UNPERMUTED},
    vocabulary::WHOLE_TOKENIZER,
};

const MAX_HEADER_BYTES: u64 = 16 * 1024 * 1024;
/// Parts of the hubs' names for weights, and GGUF's.
const NAMES: [(&str, &str); 15] = [
    ("model.layers", "blk"),
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Deserialize)]
struct Config {
    model_type: String,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    hidden_size: u32,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(default)]
    rope_parameters: serde_json::Value,
}

#[derive(Deserialize)]
struct Stored {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// `report` gets the share that is done, and stops the work by returning false. `target` appears whole or not at all.
pub fn convert(folder: &Path, target: &Path, report: impl Fn(f64) -> bool + Sync) -> anyhow::Result<()> {
    let text = |name: &str| fs::read_to_string(folder.join(name)).with_context(|| format!("cannot read its {name}"));
    let mut metadata = metadata(
        serde_json::from_str(&text("config.json")?).context("its config.json is not of a model that can be run")?,
    )?;
    metadata.push((WHOLE_TOKENIZER.to_owned(), Value::String(text("tokenizer.json")?)));
    let paths = folder.read_dir()?.flatten().map(|entry| entry.path());
    let shards =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "safetensors")).map(File::open);
    let (shards, mut stored) = (shards.collect::<Result<Vec<_>, _>>()?, Vec::new());
    for shard in &shards {
        stored.extend(
            list(shard)
                .context("a safetensors file is damaged")?
                .into_iter()
                .map(|(name, tensor)| (shard, name, tensor)),
        );
    }
    ensure!(!stored.is_empty(), "it has no safetensors files");
    let done = AtomicUsize::new(0);
    let tensors = stored.par_iter().map(|(shard, name, tensor)| {
        ensure!(report(done.fetch_add(1, Ordering::Relaxed) as f64 / stored.len() as f64), "cancelled");
        Ok((
            NAMES.iter().fold(name.clone(), |name, (theirs, ours)| name.replace(theirs, ours)),
            quantized(shard, name, tensor)?,
        ))
    });
    let tensors = tensors.collect::<anyhow::Result<Vec<_>>>()?;
    let file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(folder))?;
    let mut writer = BufWriter::new(file.as_file());
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    gguf_file::write(
        &mut writer,
        &metadata,
        &tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect::<Vec<_>>(),
    )?;
    writer.flush()?;
    drop(writer);
    file.as_file().sync_all()?;
    Ok(file.persist(target).map(drop)?)
}

fn metadata(config: Config) -> anyhow::Result<Vec<(String, Value)>> {
    let architecture = config.model_type;
    ensure!(
        ARCHITECTURES.contains(&architecture.as_str()),
        "its architecture is {architecture}, and only {} can be run",
        ARCHITECTURES.join(", ")
    );
    let rotation_base = config.rope_theta.or(config.rope_parameters["rope_theta"].as_f64().map(|base| base as f32));
    let own = [
        ("block_count", Some(Value::U32(config.num_hidden_layers))),
        ("attention.head_count", Some(Value::U32(config.num_attention_heads))),
        ("attention.head_count_kv", config.num_key_value_heads.map(Value::U32)),
        ("attention.key_length", config.head_dim.map(Value::U32)),
        ("embedding_length", Some(Value::U32(config.hidden_size))),
        ("context_length", Some(Value::U32(config.max_position_embeddings))),
        ("attention.layer_norm_rms_epsilon", Some(Value::F32(config.rms_norm_eps))),
        ("rope.freq_base", rotation_base.map(Value::F32)),
    ];
    let own = own.into_iter().filter_map(|(key, value)| Some((format!("{architecture}.{key}"), value?)));
    let general = [("general.architecture", Value::String(architecture.clone())), (UNPERMUTED, Value::Bool(true))];
    Ok(own.chain(general.map(|(key, value)| (key.to_owned(), value))).collect())
}

/// With offsets from the file's start. Mapping the file, as candle would, takes `unsafe`.
fn list(mut shard: &File) -> anyhow::Result<Vec<(String, Stored)>> {
    let mut length = [0; 8];
    shard.read_exact(&mut length)?;
    let (length, file_bytes) = (u64::from_le_bytes(length).min(MAX_HEADER_BYTES), shard.metadata()?.len());
    let mut header: HashMap<String, serde_json::Value> =
        serde_json::from_reader(std::io::BufReader::new(shard.take(length)))?;
    header.remove("__metadata__");
    let placed = |(name, tensor)| {
        let tensor: Stored = serde_json::from_value(tensor)?;
        let [start, end] = tensor.data_offsets.map(|offset| offset.saturating_add(8 + length));
        ensure!(start <= end && end <= file_bytes, "it is cut short");
        Ok((name, Stored { data_offsets: [start, end], ..tensor }))
    };
    header.into_iter().map(placed).collect()
}

fn quantized(
    shard: &File,
    name: &str,
    Stored { dtype, shape, data_offsets: [start, end] }: &Stored,
) -> anyhow::Result<QTensor> {
    let dtype = match dtype.as_str() {
        "BF16" => DType::BF16,
        "F16" => DType::F16,
        "F32" => DType::F32,
        other => bail!("{name} is stored as {other}, and only unquantized weights can be converted"),
    };
    let mut bytes = vec![0; (end - start) as usize];
    pairls_os::files::read_exact_at(shard, &mut bytes, *start)?;
    let kind = match shape[..] {
        // The vocabulary's weights matter most. Of the four-bit kinds, only this one has a fast kernel on x86.
        [_, columns] if columns.is_multiple_of(256) => {
            if name.contains("layers") {
                GgmlDType::Q4K
            } else {
                GgmlDType::Q6K
            }
        }
        _ => GgmlDType::F32,
    };
    Ok(QTensor::quantize(&Tensor::from_raw_buffer(&bytes, dtype, shape, &Device::Cpu)?, kind)?)
}
