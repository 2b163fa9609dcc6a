//! Folders with tiny models, whose weights are random and have the names that candle-transformers gives them.

use candle_core::{DType, Device, Tensor};
use candle_nn::{VarBuilder, VarMap};
use candle_transformers::models::{bert, llama};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use tempfile::TempDir;

/// The letters, and one token for all else.
const VOCABULARY: usize = 27;

pub fn bert() -> TempDir {
    let config = json!({
        "model_type": "bert", "vocab_size": VOCABULARY, "hidden_size": 12, "num_hidden_layers": 2,
        "num_attention_heads": 3, "intermediate_size": 20, "hidden_act": "gelu", "hidden_dropout_prob": 0.1,
        "max_position_embeddings": 40, "type_vocab_size": 2, "initializer_range": 0.02,
        "layer_norm_eps": 1e-12, "pad_token_id": 0,
    });
    folder(&config, |weights| {
        bert::BertModel::load(weights, &serde_json::from_value(config.clone()).unwrap()).unwrap();
    })
}

pub fn llama(is_tied: bool) -> TempDir {
    let config = json!({
        "model_type": "llama", "vocab_size": VOCABULARY, "hidden_size": 24, "num_hidden_layers": 2,
        "num_attention_heads": 6, "num_key_value_heads": 2, "intermediate_size": 20, "rms_norm_eps": 1e-5,
        "rope_theta": 100.0, "max_position_embeddings": 48, "tie_word_embeddings": is_tied,
    });
    folder(&config, |weights| {
        let config: llama::LlamaConfig = serde_json::from_value(config.clone()).unwrap();
        llama::Llama::load(weights, &config.into_config(false)).unwrap();
    })
}

fn folder(config: &Value, load: impl FnOnce(VarBuilder)) -> TempDir {
    let variables = VarMap::new();
    load(VarBuilder::from_varmap(
        &variables,
        DType::F32,
        &Device::Cpu,
    ));
    let mut random = fastrand::Rng::with_seed(1);
    let by_name: BTreeMap<_, _> = variables
        .data()
        .lock()
        .unwrap()
        .clone()
        .into_iter()
        .collect();
    for (name, variable) in by_name {
        let is_gain = name.to_lowercase().ends_with("norm.weight");
        let centre = if is_gain { 1.0 } else { 0.0 };
        let elements = (0..variable.elem_count()).map(|_| centre + random.f32() - 0.5);
        let weight = Tensor::from_vec(elements.collect(), variable.shape(), &Device::Cpu);
        variable.set(&weight.unwrap()).unwrap();
    }

    let letters = ('a'..='z').chain(['?']).zip(0..);
    let vocabulary: Map<_, _> = letters
        .map(|(letter, token)| (letter.into(), json!(token)))
        .collect();
    let tokenizer = json!({
        "version": "1.0", "normalizer": { "type": "Lowercase" }, "pre_tokenizer": { "type": "Whitespace" },
        "decoder": { "type": "Fuse" },
        "model": { "type": "BPE", "vocab": vocabulary, "merges": [], "unk_token": "?" },
    });
    let folder = TempDir::new().unwrap();
    variables
        .save(folder.path().join("model.safetensors"))
        .unwrap();
    std::fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    std::fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    folder
}
