//! A model's three files, from a folder or from the Hugging Face hub.

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::{DType, Device, Tensor};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use tokenizers::Tokenizer;

pub struct Checkpoint<Config> {
    pub config: Config,
    /// It neither pads nor truncates.
    pub tokenizer: Tokenizer,
    /// The floats, as f32.
    pub weights: HashMap<String, Tensor>,
}

impl<Config: DeserializeOwned> Checkpoint<Config> {
    /// Reads `folder`, or else downloads `repository` unless the hub's cache has it.
    pub fn open(folder: Option<&Path>, repository: &str, model_type: &str) -> Result<Self> {
        let locate = |name: &str| match folder {
            Some(folder) => Ok(folder.join(name)),
            #[cfg(not(no_download))]
            None => super::hub::file(repository, name),
            #[cfg(no_download)]
            None => Err(anyhow!(
                "this build can't download {repository}: pass --model DIR"
            )),
        };
        let config = read(locate("config.json")?, |path| config(path, model_type))?;
        Ok(Self {
            config,
            tokenizer: read(locate("tokenizer.json")?, tokenizer)?,
            weights: read(locate("model.safetensors")?, weights)?,
        })
    }
}

fn read<T>(path: PathBuf, parse: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    ensure!(
        path.is_file(),
        "{} is missing: a model's folder has config.json, tokenizer.json and model.safetensors",
        path.display()
    );
    parse(&path).with_context(|| format!("can't use {}", path.display()))
}

const DAMAGED: &str = "it is cut short or damaged";

fn config<Config: DeserializeOwned>(path: &Path, model_type: &str) -> Result<Config> {
    let json: Value = serde_json::from_slice(&std::fs::read(path)?).context(DAMAGED)?;
    let found = &json["model_type"];
    ensure!(
        found == model_type,
        "its model_type is {found}, but this example runs \"{model_type}\""
    );
    Ok(serde_json::from_value(json)?)
}

fn tokenizer(path: &Path) -> Result<Tokenizer> {
    let bytes = std::fs::read(path)?;
    // The tokenizer's own parser can panic on JSON that ends early.
    serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).context(DAMAGED)?;
    let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(anyhow::Error::from_boxed)?;
    let unpadded = tokenizer.with_padding(None).with_truncation(None);
    unpadded.map_err(anyhow::Error::from_boxed)?;
    Ok(tokenizer)
}

fn weights(path: &Path) -> Result<HashMap<String, Tensor>> {
    let tensors = candle_core::safetensors::load_buffer(&std::fs::read(path)?, &Device::Cpu);
    let tensors = tensors.map_err(|error| anyhow!("{DAMAGED}: {error}"))?;
    let floats = tensors.into_iter().filter(|(_, x)| x.dtype().is_float());
    floats
        .map(|(name, x)| Ok((name, x.to_dtype(DType::F32)?)))
        .collect()
}

/// The weight of this name, which must have the shape that the configuration implies.
pub fn weight(weights: &HashMap<String, Tensor>, name: &str, shape: &[usize]) -> Result<Tensor> {
    let Some(weight) = weights.get(name) else {
        anyhow::bail!("model.safetensors has no `{name}`: it isn't the model of config.json");
    };
    ensure!(
        weight.dims() == shape,
        "`{name}` in model.safetensors has the shape {:?}, but config.json implies {shape:?}",
        weight.dims()
    );
    Ok(weight.clone())
}

/// The tokens of `text`, of which there is at least one.
pub fn encode(tokenizer: &Tokenizer, text: &str, vocabulary: usize) -> Result<Vec<u32>> {
    let encoding = tokenizer
        .encode(text, true)
        .map_err(anyhow::Error::from_boxed)?;
    let tokens = encoding.get_ids();
    ensure!(!tokens.is_empty(), "the text {text:?} has no tokens");
    ensure!(
        tokens.iter().all(|&token| (token as usize) < vocabulary),
        "tokenizer.json is another model's: it gives tokens beyond this one's {vocabulary}"
    );
    Ok(tokens.to_vec())
}
