//! Declares an op, checks it, and times it beside a plain loop.
//!
//! `cargo run --release --example declare [FILE.safetensors]`

use opsmith::prelude::*;
use safetensors::{Dtype, SafeTensors};
use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// Snake, the periodic activation of neural vocoders.
#[op]
#[example(1.0, 0.5 => 1.4596977)]
pub fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

const ALPHA: f32 = 0.5;
const USAGE: &str = "usage: declare [FILE.safetensors]";

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let outcome = match args.as_slice() {
        [] => run_on_ramp(),
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        [path] => run_on_file(Path::new(path)),
        _ => Err(USAGE.into()),
    };
    if let Err(error) = outcome.and_then(|totals| report(&totals)) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[derive(Default)]
struct Totals {
    tensors: usize,
    elements: usize,
    op: Duration,
    plain: Duration,
}

fn run_on_ramp() -> Outcome<Totals> {
    const COUNT: usize = 65_536;
    let ramp = (0..COUNT)
        .map(|i| i as f32 / COUNT as f32 * 20.0 - 10.0)
        .collect();
    let mut totals = Totals::default();
    measure(
        &Tensor::from_vec(ramp, [COUNT])?,
        f32::EPSILON.into(),
        &mut totals,
    )?;
    Ok(totals)
}

fn run_on_file(path: &Path) -> Outcome<Totals> {
    let shown = path.display();
    let bytes = std::fs::read(path).map_err(|error| format!("can't read {shown}: {error}"))?;
    let file = SafeTensors::deserialize(&bytes)
        .map_err(|error| format!("{shown} is not a valid .safetensors file: {error}"))?;
    let mut tensors = file.tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let mut totals = Totals::default();
    for (name, stored) in tensors {
        let (data, shape, totals) = (stored.data(), stored.shape(), &mut totals);
        let measured = match stored.dtype() {
            Dtype::F16 => measure(
                &decode(data, shape, f16::from_le_bytes)?,
                f16::EPSILON.into(),
                totals,
            ),
            Dtype::BF16 => measure(
                &decode(data, shape, bf16::from_le_bytes)?,
                bf16::EPSILON.into(),
                totals,
            ),
            Dtype::F32 => measure(
                &decode(data, shape, f32::from_le_bytes)?,
                f32::EPSILON.into(),
                totals,
            ),
            Dtype::F64 => measure(
                &decode(data, shape, f64::from_le_bytes)?,
                f64::EPSILON,
                totals,
            ),
            other => {
                println!("skipped {name}, which holds {other}");
                continue;
            }
        };
        measured.map_err(|error| format!("{name} in {shown}: {error}"))?;
    }
    if totals.elements == 0 {
        return Err(format!("{shown} has no elements of f16, bf16, f32 or f64").into());
    }
    Ok(totals)
}

fn decode<T: Float, const SIZE: usize>(
    bytes: &[u8],
    shape: &[usize],
    element: fn([u8; SIZE]) -> T,
) -> Outcome<Tensor<T>> {
    Ok(Tensor::from_vec(
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| element(bytes))
            .collect(),
        shape,
    )?)
}

/// Checks `snake` on one tensor, whose type has the precision `epsilon`, and adds its times.
fn measure<T: Float>(x: &Tensor<T>, epsilon: f64, totals: &mut Totals) -> Outcome<()> {
    let alpha = Tensor::scalar(ALPHA).cast::<T>()?;
    let mut y = x.snake(&alpha)?;
    let (inputs, results) = (x.cast::<f64>()?.into_vec()?, y.cast::<f64>()?.into_vec()?);
    for (&x, &found) in inputs.iter().zip(&results) {
        let expected = x + (f64::from(ALPHA) * x).sin().powi(2) / f64::from(ALPHA);
        let is_close = (found - expected).abs() <= 4.0 * epsilon * x.abs().max(expected.abs());
        let both_nan = found.is_nan() && expected.is_nan();
        if !(is_close || both_nan) {
            return Err(
                format!("snake({x}) gave {found}, but f64 arithmetic gives {expected}").into(),
            );
        }
    }

    let inputs = x.cast::<f32>()?.into_vec()?;
    let mut outputs = inputs.clone();
    let repeats = (2_000_000 / inputs.len().max(1)).clamp(2, 50);
    totals.op += fastest(repeats, || x.snake_into(&alpha, &mut y))?;
    totals.plain += fastest(repeats, || {
        let alpha = black_box(ALPHA);
        for (y, &x) in black_box(&mut outputs).iter_mut().zip(&inputs) {
            *y = x + f32::sin(alpha * x).powi(2) / alpha;
        }
        Ok(())
    })?;
    totals.tensors += 1;
    totals.elements += inputs.len();
    Ok(())
}

fn fastest(repeats: usize, mut work: impl FnMut() -> opsmith::Result<()>) -> Outcome<Duration> {
    let mut best = Duration::MAX;
    for _ in 0..repeats {
        let start = Instant::now();
        work()?;
        best = best.min(start.elapsed());
    }
    Ok(best)
}

fn report(totals: &Totals) -> Outcome<()> {
    let Totals {
        tensors,
        elements,
        op,
        plain,
    } = totals;
    let per_element = |time: &Duration| time.as_secs_f64() * 1e9 / *elements as f64;
    let plural = if *tensors == 1 { "" } else { "s" };
    println!(
        "snake on {elements} elements in {tensors} tensor{plural}: all agree with f64 arithmetic"
    );
    println!(
        "  opsmith, on {:<9}{:7.2} ns an element",
        Cpu::instruction_set()?,
        per_element(op)
    );
    println!(
        "  plain f32::sin loop  {:7.2} ns an element",
        per_element(plain)
    );
    println!(
        "  {:.1}x as fast; only large tensors use threads",
        per_element(plain) / per_element(op)
    );
    if cfg!(debug_assertions) {
        println!("  this is a debug build: add --release for speed");
    }
    let source = std::env::current_exe()?.with_file_name("snake.cu");
    std::fs::write(&source, snake::cuda_source::<f32>())
        .map_err(|error| format!("can't write {}: {error}", source.display()))?;
    println!(
        "its CUDA source, from snake::cuda_source::<f32>(), is in {}",
        source.display()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use safetensors::tensor::TensorView;

    fn run_on(name: &str, bytes: &[u8]) -> Result<usize, String> {
        let path =
            std::env::temp_dir().join(format!("opsmith-{}-{name}.safetensors", std::process::id()));
        std::fs::write(&path, bytes).unwrap();
        let outcome = run_on_file(&path);
        std::fs::remove_file(&path).unwrap();
        outcome
            .map(|totals| totals.elements)
            .map_err(|error| error.to_string())
    }

    fn file(tensors: &[(&str, Dtype, &[usize], &[u8])]) -> Vec<u8> {
        let views = tensors.iter().map(|&(name, dtype, shape, data)| {
            (name, TensorView::new(dtype, shape.to_vec(), data).unwrap())
        });
        safetensors::serialize(views, None).unwrap()
    }

    #[test]
    fn it_runs_on_the_float_tensors_of_a_file() {
        let (singles, half) = (
            [1.5_f32, f32::INFINITY, 1e-42].map(f32::to_le_bytes),
            bf16::ONE.to_le_bytes(),
        );
        let bytes = file(&[
            ("a", Dtype::F32, &[3], singles.as_flattened()),
            ("b", Dtype::BF16, &[], &half),
            ("c", Dtype::U8, &[1], &[7]),
        ]);
        assert_eq!(run_on("good", &bytes), Ok(4));
        assert!(
            run_on("cut", &bytes[..bytes.len() - 1])
                .unwrap_err()
                .contains("is not a valid .safetensors file")
        );
    }

    #[test]
    fn a_bad_file_is_an_error() {
        assert!(
            run_on("empty", b"")
                .unwrap_err()
                .contains("is not a valid .safetensors file")
        );
        assert!(
            run_on("integers", &file(&[("c", Dtype::U8, &[1], &[7])]))
                .unwrap_err()
                .contains("has no elements of f16")
        );
        assert!(
            run_on_file(Path::new("no such file"))
                .is_err_and(|error| error.to_string().starts_with("can't read no such file"))
        );
    }
}
