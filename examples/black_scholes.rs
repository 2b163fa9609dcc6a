//! Two outputs, a helper, and the Greeks as derived gradients. `cargo run --example black_scholes`

use opsmith::prelude::*;
use std::f64::consts::FRAC_1_SQRT_2;

/// The standard normal distribution function.
#[op(helper)]
fn normal<T: Float>(x: T) -> T {
    0.5 * erfc(-x * FRAC_1_SQRT_2)
}

/// The prices of a European call and put.
#[op]
#[example(100.0, 100.0, 1.0, 0.05, 0.2 => (10.450584, 5.573526))]
#[domain(spot = 50.0..=150.0, strike = 50.0..=150.0, years = 0.1..=5.0)]
#[domain(rate = 0.0..=0.1, volatility = 0.1..=0.6)]
pub fn black_scholes<T: Float>(spot: T, strike: T, years: T, rate: T, volatility: T) -> (T, T) {
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + rate * years) / spread + 0.5 * spread;
    let d2 = d1 - spread;
    let discounted = strike * (-rate * years).exp();
    (
        spot * normal(d1) - discounted * normal(d2),
        discounted * normal(-d2) - spot * normal(-d1),
    )
}

fn main() -> opsmith::Result<()> {
    let spot = Tensor::from_vec(vec![90.0, 100.0, 110.0], [3])?;
    let volatility = Tensor::from_vec(vec![0.2; 3], [3])?;
    let (call, put) = spot.black_scholes(100.0, 1.0, 0.05, &volatility)?;
    // A `dy` of 1 for the call and 0 for the put gives the call's sensitivities.
    let (delta, _, _, _, vega) =
        spot.black_scholes_backward(100.0, 1.0, 0.05, &volatility, 1.0, 0.0)?;
    println!(
        "spot  {spot:8.4}\ncall  {call:8.4}\nput   {put:8.4}\ndelta {delta:8.4}\nvega  {vega:8.4}"
    );
    Ok(())
}
