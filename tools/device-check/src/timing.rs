//! The same work as `pytorch.py`, beside a copy on the device.

use crate::{Options, Result};
use opsmith::Cuda;
use opsmith::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use opsmith::prelude::*;
use std::time::Instant;

#[op]
fn swiglu<T: Float>(gate: T, up: T) -> T {
    silu(gate) * up
}

#[op]
fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

/// At PyTorch's default settings. As there, the host works out the corrections for the step.
#[op]
#[domain(v = 0.0..=4.0)]
fn adamw<T: Float>(
    w: &mut T,
    m: &mut T,
    v: &mut T,
    g: T,
    #[param] step_size: T,
    #[param] root_correction: T,
) {
    *m = 0.9 * *m + 0.1 * g;
    *v = 0.999 * *v + 0.001 * g * g;
    *w = *w * 0.99999 - step_size * *m / ((*v).sqrt() / root_correction + 1e-8);
}

#[op]
fn unchanged<T: Float>(x: T) -> T {
    x
}

/// Each figure is the median of `batches`, in each of which the work is queued `calls` times.
#[derive(Clone, Copy)]
struct Timer<'d> {
    device: &'d Cuda,
    batches: usize,
    calls: usize,
}

impl Timer<'_> {
    /// The microseconds that a warm call takes on the device, and on the host.
    fn time(self, mut call: impl FnMut() -> Result) -> Result<[f64; 2]> {
        let (stream, mut samples) = (self.device.stream(), [Vec::new(), Vec::new()]);
        call()?;
        for _ in 0..self.batches {
            let (start, began) = (stream.record_event(Some(CU_EVENT_DEFAULT))?, Instant::now());
            (0..self.calls).try_for_each(|_| call())?;
            samples[1].push(began.elapsed().as_secs_f64() * 1e6);
            let end = stream.record_event(Some(CU_EVENT_DEFAULT))?;
            samples[0].push(f64::from(start.elapsed_ms(&end)?) * 1e3);
        }
        Ok(samples.map(|mut samples| {
            samples.sort_by(f64::total_cmp);
            samples[samples.len() / 2] / self.calls as f64
        }))
    }
}

pub fn run(device: &Cuda, options: &Options) -> Result {
    let (batches, calls) = if options.is_quick { (1, 2) } else { (21, 20) };
    let timer = Timer {
        device,
        batches,
        calls,
    };
    println!("time: {0} x {0} elements", options.side);
    println!(
        "  {:<10} {:<5} {:>12} {:>9} {:>8}",
        "work", "dtype", "microseconds", "GB/s", "of copy"
    );
    bandwidths(timer, options.side, "f32", |value| value)?;
    bandwidths(timer, options.side, "bf16", bf16::from_f32)?;

    // Fewer calls than fill the driver's queue, which would make the host wait.
    let timer = Timer {
        calls: calls * 10,
        ..timer
    };
    let x = Tensor::<f32, _>::zeros_on(device, [1])?;
    let mut out = x.cast::<f32>()?;
    let [_, into] = timer.time(|| Ok(x.add_into(&x, &mut out)?))?;
    let [_, new] = timer.time(|| Ok(x.add(&x).map(drop)?))?;
    println!("  host microseconds a call: add_into {into:.2}, add {new:.2}");
    Ok(())
}

fn bandwidths<T: Float>(timer: Timer, side: usize, dtype: &str, convert: fn(f32) -> T) -> Result {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut uniform = |shape: [usize; 2], low: f32, high: f32| {
        let values = (0..shape[0] * shape[1]).map(|_| convert(low + (high - low) * rng.f32()));
        Tensor::from_vec(values.collect(), shape)?.to_device(timer.device)
    };
    let (x, y) = (
        uniform([side; 2], -4.0, 4.0)?,
        uniform([side; 2], -4.0, 4.0)?,
    );
    let (bias, alpha) = (
        uniform([1, side], -4.0, 4.0)?,
        uniform([side, 1], 0.5, 2.0)?,
    );
    let zeros = || Tensor::<T, _>::zeros_on(timer.device, [side; 2]);
    let (mut out, mut m, mut v) = (zeros()?, zeros()?, zeros()?);

    let mut copy_rate = None;
    // `passes` is how many whole tensors the work reads and writes.
    let mut row = |work: &str, passes: usize, call: &mut dyn FnMut() -> Result| -> Result {
        let [microseconds, _] = timer.time(call)?;
        let rate = (passes * side * side * size_of::<T>()) as f64 / microseconds / 1e3;
        let share = 100.0 * rate / *copy_rate.get_or_insert(rate);
        println!("  {work:<10} {dtype:<5} {microseconds:>12.1} {rate:>9.1} {share:>7.0}%");
        Ok(())
    };
    row("copy", 2, &mut || {
        Ok(timer.device.stream().memcpy_dtod(&x, &mut out)?)
    })?;
    row("add", 3, &mut || Ok(x.add_into(&y, &mut out)?))?;
    row("gelu", 2, &mut || Ok(x.gelu_into(&mut out)?))?;
    row("swiglu", 3, &mut || Ok(x.swiglu_into(&y, &mut out)?))?;
    row("snake", 2, &mut || Ok(x.snake_into(&alpha, &mut out)?))?;
    row("adamw", 7, &mut || {
        Ok(out.adamw(&mut m, &mut v, &x, convert(1e-3), convert(1.0))?)
    })?;
    row("broadcast", 2, &mut || Ok(x.add_into(&bias, &mut out)?))?;
    row("transpose", 2, &mut || {
        Ok(x.t().unchanged_into(&mut out)?)
    })
}
