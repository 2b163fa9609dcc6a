//! The time of a call through the adapter, beside candle's own op. `cargo bench`

use candle_core::{D, Device, Result, Tensor};
use candle_nn::{ops as theirs, rotary_emb};
use opsmith_candle::{call, ops};
use std::hint::black_box;
use std::time::{Duration, Instant};

const WIDTH: usize = 576;
const ROWS: [usize; 6] = [1, 4, 16, 128, 1365, 5461];
const ROUNDS: usize = 20;
/// Long enough for the other side's threads to have stopped spinning.
const ROUND: Duration = Duration::from_millis(10);

type Op<'a> = &'a dyn Fn() -> Result<Tensor>;

/// The microseconds of a call at best, for each side.
fn time(sides: [Op; 2], rows: usize) -> Result<[f64; 2]> {
    // Reading the clock must be a small part of the time.
    let calls = (256 / rows).max(8);
    let mut best = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (op, best) in sides.iter().zip(&mut best) {
            let round = Instant::now();
            while round.elapsed() < ROUND {
                let start = Instant::now();
                (0..calls).try_for_each(|_| black_box(op()).map(drop))?;
                *best = best.min(start.elapsed().as_secs_f64() * 1e6 / calls as f64);
            }
        }
    }
    Ok(best)
}

/// The median microseconds of a softmax, by itself and after each of candle's `add`s, whose pool then spins.
fn time_after_candle(x: &Tensor) -> Result<[f64; 2]> {
    let mut medians = [0.0; 2];
    for (adds, median) in medians.iter_mut().enumerate() {
        let mut times = Vec::new();
        for _ in 0..200 {
            (0..adds).try_for_each(|_| black_box(x + x).map(drop))?;
            let start = Instant::now();
            black_box(ops::softmax(x, D::Minus1)?);
            times.push(start.elapsed());
        }
        times.sort();
        *median = times[times.len() / 2].as_secs_f64() * 1e6;
    }
    Ok(medians)
}

fn main() -> Result<()> {
    println!(
        "{:<10} {:>5} {:>10} {:>10} {:>7}",
        "op", "rows", "candle µs", "opsmith µs", "speed"
    );
    for rows in ROWS {
        let random = |shape: &[usize]| Tensor::randn(0.0_f32, 1.0, shape, &Device::Cpu);
        let (x, y, weight) = (
            random(&[rows, WIDTH])?,
            random(&[rows, WIDTH])?,
            random(&[WIDTH])?,
        );
        let (heads, table) = (random(&[1, WIDTH / 64, rows, 64])?, random(&[rows, 32])?);
        let cases: [(&str, [Op; 2]); 8] = [
            ("add", [&|| &x + &y, &|| call!(opsmith::ops::add(&x, &y))]),
            (
                "bias",
                [&|| x.broadcast_add(&weight), &|| {
                    call!(opsmith::ops::add(&x, &weight))
                }],
            ),
            ("gelu", [&|| x.gelu_erf(), &|| ops::gelu(&x)]),
            ("swiglu", [&|| theirs::swiglu(&x), &|| ops::swiglu(&x)]),
            (
                "softmax",
                [&|| theirs::softmax_last_dim(&x), &|| {
                    ops::softmax(&x, D::Minus1)
                }],
            ),
            (
                "rms_norm",
                [&|| theirs::rms_norm(&x, &weight, 1e-5), &|| {
                    ops::rms_norm(&x, &weight, 1e-5)
                }],
            ),
            (
                "layer_norm",
                [&|| theirs::layer_norm(&x, &weight, &weight, 1e-5), &|| {
                    ops::layer_norm(&x, &weight, &weight, 1e-5)
                }],
            ),
            (
                "rope",
                [&|| rotary_emb::rope(&heads, &table, &table), &|| {
                    ops::rope(&heads, &table, &table)
                }],
            ),
        ];
        for (name, sides) in cases {
            let [candle, opsmith] = time(sides, rows)?;
            println!(
                "{name:<10} {rows:>5} {candle:>10.2} {opsmith:>10.2} {:>6.2}x",
                candle / opsmith
            );
        }
    }
    let x = Tensor::randn(0.0_f32, 1.0, (1365, WIDTH), &Device::Cpu)?;
    let [alone, after] = time_after_candle(&x)?;
    println!("softmax of 1365 rows: {alone:.0} µs by itself, and {after:.0} µs after candle's add");
    Ok(())
}
