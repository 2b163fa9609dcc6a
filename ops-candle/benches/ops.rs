//! The time of a call through the adapter, beside candle's own op. `cargo bench`

use candle_core::{D, Device, Result, Tensor};
use candle_nn::{ops as theirs, rotary_emb};
use opsmith_candle::{call, ops};
use std::hint::black_box;
use std::time::{Duration, Instant};

const WIDTH: usize = 576;
/// So many are timed together.
const CALLS: u32 = 8;
const ROUNDS: usize = 5;
/// Long enough for the other side's threads to have stopped spinning.
const ROUND: Duration = Duration::from_millis(20);

type Op<'a> = &'a dyn Fn() -> Result<Tensor>;

/// The microseconds of a call at best, for each side.
fn time(sides: [Op; 2]) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (op, best) in sides.iter().zip(&mut best) {
            let round = Instant::now();
            while round.elapsed() < ROUND {
                let start = Instant::now();
                (0..CALLS).try_for_each(|_| black_box(op()).map(drop))?;
                *best = best.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
            }
        }
    }
    Ok(best)
}

fn main() -> Result<()> {
    println!(
        "{:<10} {:>5} {:>10} {:>10} {:>7}",
        "op", "rows", "candle µs", "opsmith µs", "speed"
    );
    for rows in [1, 16, 128, 1365, 5461] {
        let random = |shape: &[usize]| Tensor::randn(0.0_f32, 1.0, shape, &Device::Cpu);
        let (x, y, weight) = (
            random(&[rows, WIDTH])?,
            random(&[rows, WIDTH])?,
            random(&[WIDTH])?,
        );
        let (heads, table) = (random(&[1, WIDTH / 64, rows, 64])?, random(&[rows, 32])?);
        let cases: [(&str, [Op; 2]); 7] = [
            ("add", [&|| &x + &y, &|| call!(opsmith::ops::add(&x, &y))]),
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
            let [candle, opsmith] = time(sides)?;
            println!(
                "{name:<10} {rows:>5} {candle:>10.2} {opsmith:>10.2} {:>6.2}x",
                candle / opsmith
            );
        }
    }
    Ok(())
}
