//! A loop that depends on the data, over a broadcast grid. `cargo run --example mandelbrot`

use opsmith::prelude::*;

/// The steps of `z = z * z + c` before the modulus of `z` passes 2, at most `limit`.
#[op]
#[example(1.0, 0.0, 50 => 3)]
pub fn mandelbrot<T: Float>(re: T, im: T, #[param] limit: u32) -> u32 {
    let (mut x, mut y, mut steps) = (0.0, 0.0, 0);
    while steps < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        steps += 1;
    }
    steps
}

fn main() -> opsmith::Result<()> {
    const SHADES: &[u8] = b" .:-=+*#%@";
    let re = Tensor::from_vec((0..72).map(|i| i as f32 / 24.0 - 2.2).collect(), [72])?;
    let im = Tensor::from_vec((0..25).map(|i| i as f32 / 10.0 - 1.2).collect(), [25, 1])?;
    for row in re.mandelbrot(&im, 27)?.into_vec()?.chunks(72) {
        println!(
            "{}",
            row.iter()
                .map(|&steps| SHADES[steps as usize / 3] as char)
                .collect::<String>()
        );
    }
    Ok(())
}
