//! Times ops beside plain Rust loops, on one thread and each instruction set: `cargo bench`.

use opsmith::__private::testing::{Isa, with_isa};
use opsmith::Result;
use opsmith::prelude::*;
use std::hint::black_box;
use std::time::Instant;

#[op]
fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

const COUNT: usize = 65_536;
const TURNS: usize = 101;

/// The median time of each, in nanoseconds an element. They take turns, so noise hits all alike.
fn race(runners: &mut [Box<dyn FnMut() + '_>]) -> Vec<f64> {
    let mut times = vec![Vec::new(); runners.len()];
    for _ in 0..TURNS {
        for (runner, times) in runners.iter_mut().zip(&mut times) {
            let start = Instant::now();
            runner();
            times.push(start.elapsed().as_secs_f64() * 1e9 / COUNT as f64);
        }
    }
    times
        .iter_mut()
        .map(|times| *times.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1)
        .collect()
}

fn row<T: Float>(
    name: &str,
    range: (f64, f64),
    plain: impl Fn(T) -> T,
    op: impl Fn(&Tensor<T>, &mut Tensor<T>) -> Result<()>,
) -> Result<()> {
    let ramp = (0..COUNT).map(|i| range.0 + (range.1 - range.0) * i as f64 / COUNT as f64);
    let x = Tensor::from_vec(ramp.collect(), [COUNT])?.cast::<T>()?;
    let (inputs, mut outputs) = (x.to_vec()?, x.to_vec()?);
    let mut runners: Vec<Box<dyn FnMut()>> = vec![Box::new(|| {
        black_box(&mut outputs)
            .iter_mut()
            .zip(&inputs)
            .for_each(|(y, &x)| *y = plain(x));
    })];
    for isa in Isa::supported() {
        let (x, op, mut y) = (&x, &op, x.clone());
        runners.push(Box::new(move || {
            with_isa(isa, || op(x, &mut y)).expect("the shapes agree")
        }));
    }
    let times = race(&mut runners);
    let cells: String = times[1..]
        .iter()
        .map(|time| format!(" {time:.2} ({:.1}x) |", times[0] / time))
        .collect();
    println!(
        "| `{name}` | {} | {:.2} |{cells}",
        std::any::type_name::<T>(),
        times[0]
    );
    Ok(())
}

fn table() -> Result<()> {
    let names: Vec<_> = Isa::supported().map(Isa::name).collect();
    println!(
        "Nanoseconds an element, and speed over the plain loop: {COUNT} elements, one thread.\n"
    );
    println!("| op | type | plain loop | {} |", names.join(" | "));
    println!("|{}", " --- |".repeat(3 + names.len()));
    let (alpha, wide) = (black_box(0.5_f32), (-10.0, 10.0));
    row(
        "snake",
        wide,
        |x: f32| x + f32::sin(alpha * x).powi(2) / alpha,
        |x, y| x.snake_into(alpha, y),
    )?;
    row("sin", wide, f32::sin, |x, y| x.sin_into(y))?;
    row("exp", wide, f32::exp, |x, y| x.exp_into(y))?;
    row("ln", (0.01, 100.0), f32::ln, |x, y| x.ln_into(y))?;
    row("tanh", wide, f32::tanh, |x, y| x.tanh_into(y))?;
    row("sin", wide, f64::sin, |x, y| x.sin_into(y))?;
    row("exp", wide, f64::exp, |x, y| x.exp_into(y))?;
    row("add", wide, |x: f32| x + alpha, |x, y| x.add_into(alpha, y))
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()?
        .install(table)?)
}
