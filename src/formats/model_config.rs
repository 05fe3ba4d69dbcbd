//! A Hugging Face `config.json`: what it says of a model's KV cache and of the work of a prefill.

use std::sync::Arc;

use serde_json::Value;

use crate::input::{Error, Result, Source};
use crate::units::Bytes;

pub struct ModelShape {
    /// The cache of one token at 16 bits, over all layers.
    pub token: Bytes,
    pub layers: u32,
    pub width: u32,
    /// Those that one token passes through, without the embeddings.
    pub weights: f64,
}

pub fn read(source: &Arc<Source>) -> Result<ModelShape> {
    const HELP: &str = "give a transformer's config.json, or set `token`, `layers`, `width` and `weights`";
    let whole: Value = serde_json::from_str(&source.text).map_err(|cause| {
        source.at_line(cause.line().max(1), Error::new(format!("this is not JSON: {cause}")).help(HELP))
    })?;
    let config = whole.get("text_config").unwrap_or(&whole);
    let number = |key: &str| config[key].as_f64().filter(|number| (1.0..1e7).contains(number));
    let needed = |key: &str| {
        number(key).ok_or_else(|| source.at_line(1, Error::new(format!("the model has no usable `{key}`")).help(HELP)))
    };
    let (layers, hidden, heads) =
        (needed("num_hidden_layers")?, needed("hidden_size")?, needed("num_attention_heads")?);
    let head = number("head_dim").or(number("v_head_dim")).unwrap_or(hidden / heads);
    // Latent attention keeps one small vector in place of keys and values.
    let latent = number("kv_lora_rank").map(|rank| rank + number("qk_rope_head_dim").unwrap_or(0.0));
    let cached = latent.unwrap_or(2.0 * number("num_key_value_heads").unwrap_or(heads) * head);
    let experts =
        number("num_experts_per_tok").map_or(1.0, |chosen| chosen + number("n_shared_experts").unwrap_or(0.0));
    let inner = number("moe_intermediate_size").map_or_else(|| needed("intermediate_size"), Ok)? * experts;
    Ok(ModelShape {
        token: Bytes((layers * cached * 2.0) as u64),
        layers: layers as u32,
        width: (heads * head) as u32,
        weights: layers * hidden * (2.0 * heads * head + cached + 3.0 * inner),
    })
}
