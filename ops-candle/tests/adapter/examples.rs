//! Runs the examples, which `cargo test` builds, on tiny models.

use crate::tiny_models::{bert, llama};
use serde_json::{Value, json};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

pub fn example(name: &str) -> Command {
    let tests = std::env::current_exe().unwrap();
    let mut command = Command::new(
        tests
            .ancestors()
            .nth(2)
            .unwrap()
            .join("examples")
            .join(name),
    );
    command.env("RUST_BACKTRACE", "0");
    command
}

pub fn on(name: &str, model: &TempDir, arguments: &[&str]) -> Command {
    let mut command = example(name);
    command.arg("--model").arg(model.path()).args(arguments);
    command
}

/// What it printed, or its error.
#[track_caller]
pub fn outcome(mut command: Command) -> Result<String, String> {
    let output = command
        .output()
        .expect("a plain `cargo test` builds the examples");
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    match output.status.code() {
        Some(0) => Ok(stdout),
        Some(1) => Err(stderr),
        _ => panic!("it crashed: {stderr}"),
    }
}

#[track_caller]
pub fn assert_refused(command: Command, message: &str) {
    let error = outcome(command).unwrap_err();
    assert!(
        error.starts_with("error: ") && error.contains(message),
        "{error}"
    );
}

/// The numbers of each line that starts with `prefix`.
fn numbers(text: &str, prefix: &str) -> Vec<Vec<f64>> {
    let parse = |line: &str| {
        line.split_whitespace()
            .filter_map(|word| word.parse().ok())
            .collect()
    };
    text.lines()
        .filter(|line| line.starts_with(prefix))
        .map(parse)
        .collect()
}

const RIVALS: [&str; 2] = ["opsmith:", "candle, rearranged:"];

#[test]
fn embed_gives_the_embeddings_of_candle_transformers() {
    let model = bert();
    let report = outcome(on("embed", &model, &["--compare", "--steps", "1"])).unwrap();
    for side in RIVALS {
        assert!(numbers(&report, side)[0][0] < 1e-5, "{report}");
    }
    // Padding changes nothing.
    let cosines = |sentences| numbers(&outcome(on("embed", &model, sentences)).unwrap(), " ");
    let (alone, padded) = (
        cosines(&["cat", "dog"]),
        cosines(&["cat", "dog", "a longer one"]),
    );
    assert!(alone[0][0] == 1.0 && alone[0][1] < 1.0 && alone[0] == padded[0][..2]);
}

#[test]
fn embed_learns_by_candles_gradients() {
    let model = bert();
    let report = outcome(on(
        "embed",
        &model,
        &["--train", "--compare", "--steps", "2"],
    ))
    .unwrap();
    for side in RIVALS {
        let [variables, difference] = numbers(&report, side)[0][..] else {
            panic!("{report}")
        };
        assert!(variables == 37.0 && difference < 1e-4, "{report}");
    }
    let losses = |side| *numbers(&report, side)[0].last_chunk::<2>().unwrap();
    let (found, expected) = (losses("opsmith "), losses("candle, composed "));
    assert!(
        (0..2).all(|n| (found[n] - expected[n]).abs() < 1e-4),
        "{report}"
    );

    let steps = numbers(
        &outcome(on("embed", &model, &["--train", "--steps", "3"])).unwrap(),
        "step",
    );
    assert!(steps[0] > steps[1] && steps[1] > steps[2], "{steps:?}");
}

#[test]
fn generate_gives_the_tokens_of_candle_transformers() {
    for model in [llama(true), llama(false)] {
        let arguments = ["--compare", "--tokens", "12", "--runs", "1"];
        let report = outcome(on("generate", &model, &arguments)).unwrap();
        for side in RIVALS {
            let found = &numbers(&report, side)[0];
            assert!(
                found[..3] == [12.0, 12.0, 36.0] && found[3] < 1e-4,
                "{report}"
            );
        }
    }
}

fn configure(model: &TempDir, key: &str, value: Value) {
    let path = model.path().join("config.json");
    let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    config[key] = value;
    fs::write(path, config.to_string()).unwrap();
}

#[test]
fn generate_stops_at_its_count_or_at_the_end_of_the_text() {
    let model = llama(false);
    let text = || outcome(on("generate", &model, &["--tokens", "5", "abc"])).unwrap();
    let whole = text();
    assert!(
        whole.starts_with("abc") && whole.len() == "abc12345\n".len(),
        "{whole}"
    );
    configure(&model, "eos_token_id", json!((0..27).collect::<Vec<_>>()));
    assert_eq!(text().trim_end(), &whole[..4]);
}

type Model = fn() -> TempDir;
const EXAMPLES: [(&str, Model); 2] = [("embed", bert), ("generate", || llama(true))];

#[test]
fn a_missing_or_truncated_file_is_named() {
    for (name, model) in EXAMPLES {
        for file in FILES {
            let model = model();
            let path = model.path().join(file);
            let whole = fs::read(&path).unwrap();
            for length in [0, whole.len() / 3, whole.len() - 1] {
                fs::write(&path, &whole[..length]).unwrap();
                assert_refused(
                    on(name, &model, &[]),
                    &format!("{file}: it is cut short or damaged"),
                );
            }
            fs::remove_file(&path).unwrap();
            assert_refused(on(name, &model, &[]), &format!("{file} is missing"));
        }
    }
}

#[test]
fn a_foreign_model_is_refused() {
    for ((name, model), (_, other)) in EXAMPLES.into_iter().zip(EXAMPLES.into_iter().rev()) {
        let (mixed, other) = (model(), other());
        assert_refused(on(name, &other, &[]), "its model_type is");
        fs::copy(other.path().join(FILES[2]), mixed.path().join(FILES[2])).unwrap();
        assert_refused(on(name, &mixed, &["--compare"]), "model.safetensors has ");

        let larger = model();
        let path = larger.path().join(FILES[1]);
        fs::write(
            &path,
            fs::read_to_string(&path)
                .unwrap()
                .replace("\"e\":4", "\"e\":99"),
        )
        .unwrap();
        let arguments = ["the"];
        assert_refused(
            on(name, &larger, &arguments),
            "tokenizer.json is another model's",
        );

        for (key, value, message) in [
            (
                "num_hidden_layers",
                json!(u64::MAX),
                "model.safetensors has no `",
            ),
            (
                "intermediate_size",
                json!(21),
                "but config.json implies [21, ",
            ),
            (
                "num_attention_heads",
                json!(0),
                "can't be split among 0 heads",
            ),
            (
                "num_attention_heads",
                json!(5),
                "can't be split among 5 heads",
            ),
            ("vocab_size", json!("many"), "config.json: invalid type"),
        ] {
            let model = model();
            configure(&model, key, value);
            assert_refused(on(name, &model, &["--compare"]), message);
        }
    }
}

#[test]
fn a_text_that_is_empty_or_too_long_is_refused() {
    for (name, model) in EXAMPLES {
        assert_refused(on(name, &model(), &[""]), "has no tokens");
        assert_refused(
            on(name, &model(), &[&"a".repeat(49)]),
            "the model takes at most",
        );
    }
}
