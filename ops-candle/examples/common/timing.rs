//! Times models side by side, and the matrix products within them.

use anyhow::Result;
use candle_core::Tensor;
use std::cell::Cell;
use std::time::Instant;

/// The three ways to run a model, in the order of every list of them.
pub const SIDES: [&str; 3] = ["candle-transformers", "candle, rearranged", "opsmith"];

thread_local! {
    static SECONDS_IN_PRODUCTS: Cell<f64> = const { Cell::new(0.0) };
}

/// candle's matrix product, on the clock.
pub fn matmul(a: &Tensor, b: &Tensor) -> candle_core::Result<Tensor> {
    let start = Instant::now();
    let product = a.matmul(b);
    SECONDS_IN_PRODUCTS.set(SECONDS_IN_PRODUCTS.get() + start.elapsed().as_secs_f64());
    product
}

/// In seconds. Each is the least of all runs, as noise only adds.
#[derive(Clone, Copy)]
pub struct Timing {
    pub total: f64,
    pub products: f64,
    pub outside: f64,
}

/// Runs the sides in turn, so that a busy spell of the machine falls on all of them.
pub fn best_of<const N: usize>(
    runs: usize,
    mut run: impl FnMut(usize) -> Result<()>,
) -> Result<[Timing; N]> {
    let mut best = [Timing {
        total: f64::INFINITY,
        products: f64::INFINITY,
        outside: f64::INFINITY,
    }; N];
    for _ in 0..runs {
        for (side, best) in best.iter_mut().enumerate() {
            SECONDS_IN_PRODUCTS.set(0.0);
            let start = Instant::now();
            run(side)?;
            let (total, products) = (start.elapsed().as_secs_f64(), SECONDS_IN_PRODUCTS.get());
            best.total = best.total.min(total);
            best.products = best.products.min(products);
            best.outside = best.outside.min(total - products);
        }
    }
    Ok(best)
}

/// Prints a row for each of [`SIDES`], with its speed against the first.
///
/// The products within candle-transformers can't be timed, so it is given the second side's.
pub fn print(title: &str, mut timings: [Timing; 3]) {
    timings[0].products = timings[1].products;
    timings[0].outside = timings[0].total - timings[0].products;
    let baseline = timings[0];
    println!("\n{title:<28}   total ms  speed  in products  outside ms  speed");
    for (side, timing) in SIDES.iter().zip(timings) {
        println!(
            "{side:<28} {:>10.2} {:>5.2}x {:>11.0}% {:>11.2} {:>5.2}x",
            timing.total * 1e3,
            baseline.total / timing.total,
            100.0 * timing.products / timing.total,
            timing.outside * 1e3,
            baseline.outside / timing.outside,
        );
    }
}
