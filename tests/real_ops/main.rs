//! Ops that other projects write kernels for by hand, against values from plain f64 arithmetic,
//! closed forms and published vectors. Each also has its generated tests.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

#[allow(dead_code)]
#[path = "../../examples"]
mod examples {
    pub mod adamw;
    pub mod black_scholes;
    pub mod dropout;
    pub mod mandelbrot;
}

use common::{assert_close, tensor, vector};
use examples::adamw::adamw;
use examples::black_scholes::black_scholes;
use examples::dropout::{dropout, philox};
use examples::mandelbrot::mandelbrot;
use opsmith::prelude::*;

#[op]
fn swiglu<T: Float>(gate: T, up: T) -> T {
    silu(gate) * up
}

#[op]
#[require(cap > 0.0)]
#[reference(|x, cap| cap * (x / cap).tanh(), ulp = 3)]
fn softcap(x: bf16, #[param] cap: f32) -> f32 {
    cap * (x / cap).tanh()
}

#[op]
fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

#[op(helper)]
#[grad(surrogate, x = 1.0)]
fn round_straight_through<T: Float>(x: T) -> T {
    x.round_ties_even()
}

#[op]
#[require(scale > 0.0)]
fn fake_quantise<T: Float>(
    x: T,
    #[param] scale: T,
    #[param] zero: T,
    #[param] low: T,
    #[param] high: T,
) -> T {
    scale * (clip(round_straight_through(x / scale) + zero, low, high) - zero)
}

#[op]
fn rope<T: Float>(a: T, b: T, cos: T, sin: T) -> (T, T) {
    (a * cos - b * sin, a * sin + b * cos)
}

#[op]
#[example(0x9f, 8, 0.5 => (3.5, 0.5))]
fn dequantise<T: Float>(packed: u8, zero: u8, scale: T) -> (T, T) {
    (
        ((packed & 0xf) as T - zero as T) * scale,
        ((packed >> 4) as T - zero as T) * scale,
    )
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn philox_gives_the_vectors_of_random123() {
    assert_eq!(philox(0, 0, 0), 0x6627_e8d5);
    assert_eq!(philox(u64::MAX, u64::MAX, u64::MAX), 0x408f_276d);
    assert_eq!(
        philox(
            0x299f_31d0_a409_3822,
            0x85a3_08d3_243f_6a88,
            0x0370_7344_1319_8a2e
        ),
        0xd16c_fe09
    );
}

device_tests! {
    fn swiglu_works_on_the_halves_of_one_buffer(device) {
        let x = tensor(device, &[-1.0_f32, 2.0, 3.0, 4.0, 0.5, -6.0, -7.0, 8.0], &[2, 4])?;
        let pairs = [(-1.0, 3.0), (2.0, 4.0), (0.5, -7.0), (-6.0, 8.0)];
        let (gate, up) = x.split_at(1, 2)?;
        assert_close(&gate.swiglu(&up)?.to_vec()?, &pairs.map(|(a, b)| a * logistic(a) * b), 1e-6);

        let mut dx = Tensor::zeros_on(device, [2, 4])?;
        let (d_gate, d_up) = dx.view_mut().split_at(1, 2)?;
        gate.swiglu_backward_into(&up, 2.0, Some(d_gate), Some(d_up))?;
        let (d_gate, d_up) = dx.split_at(1, 2)?;
        assert_close(&d_gate.to_vec()?, &pairs.map(|(a, b)| 2.0 * b * logistic(a) * (1.0 + a * logistic(-a))), 1e-6);
        assert_close(&d_up.to_vec()?, &pairs.map(|(a, _)| 2.0 * a * logistic(a)), 1e-6);
    }

    fn softcap_takes_bf16_and_gives_f32(device) {
        let logits = [-100.0, 0.25, 30.0];
        let x = vector(device, &logits.map(bf16::from_f64))?;
        let capped: Tensor<f32, _> = x.softcap(30.0)?;
        assert_close(&capped.to_vec()?, &logits.map(|x| 30.0 * (x / 30.0_f64).tanh()), 3e-7);
        let slopes: Tensor<bf16, _> = x.softcap_backward(30.0, 1.0)?;
        assert_close(&slopes.to_vec()?, &logits.map(|x| (x / 30.0).cosh().powi(-2)), 4e-3);
    }

    fn snake_sums_the_gradient_of_each_channel(device) {
        let (samples, alphas) = ([[0.5, -1.0, 2.0], [3.0, 0.25, -0.75]], [0.5_f64, 2.0]);
        let (x, alpha) = (tensor(device, samples.as_flattened(), &[1, 2, 3])?, tensor(device, &alphas, &[2, 1])?);
        let each = |f: fn(f64, f64) -> f64| [0, 1].map(|channel| samples[channel].map(|x| f(x, alphas[channel])));
        assert_close(&x.snake(&alpha)?.to_vec()?, each(|x, a| x + (a * x).sin().powi(2) / a).as_flattened(), 1e-14);
        let (dx, dalpha) = x.snake_backward(&alpha, 1.0)?;
        assert_close(&dx.to_vec()?, each(|x, a| 1.0 + (2.0 * a * x).sin()).as_flattened(), 1e-14);
        let terms = each(|x, a| x * (2.0 * a * x).sin() / a - ((a * x).sin() / a).powi(2));
        assert_close(&dalpha.to_vec()?, &terms.map(|terms| terms.iter().sum()), 1e-14);
    }

    fn adamw_follows_the_papers_steps(device) {
        let (mut w, mut m, mut v) = (vector(device, &[1.0_f32])?, vector(device, &[0.0])?, vector(device, &[0.0])?);
        let (mut weight, mut mean, mut variance) = (1.0_f64, 0.0, 0.0);
        for (step, g) in (1..).zip([0.5, -2.0, 0.125]) {
            w.adamw(&mut m, &mut v, 4.0 * g as f32, 0.01, 0.9, 0.99, 1e-8, 0.1, step, 0.25)?;
            (mean, variance) = (0.9 * mean + 0.1 * g, 0.99 * variance + 0.01 * g * g);
            let corrected = mean / (1.0 - 0.9_f64.powf(step.into())) / ((variance / (1.0 - 0.99_f64.powf(step.into()))).sqrt() + 1e-8);
            weight -= 0.01 * (corrected + 0.1 * weight);
            assert_close(&[w.to_vec()?[0], m.to_vec()?[0], v.to_vec()?[0]], &[weight, mean, variance], 2e-6);
        }
    }

    fn fake_quantise_ties_to_even_and_passes_the_gradient_within_its_range(device) {
        let x = vector(device, &[0.25_f32, 0.75, 1.3, -5.0, 9.0])?;
        assert_eq!(x.fake_quantise(0.5, 2.0, 0.0, 15.0)?.to_vec()?, [0.0, 1.0, 1.5, -1.0, 6.5]);
        assert_eq!(x.fake_quantise_grad(0.5, 2.0, 0.0, 15.0)?.to_vec()?, [1.0, 1.0, 1.0, 0.0, 0.0]);
    }

    fn dropout_has_the_same_mask_in_its_gradient(device) {
        // With a seed of 0, the first draw is the published 0x6627e8d5 / 2^32, or 0.39905.
        assert_eq!(vector(device, &[1.0_f32])?.dropout(0.399, 0)?.to_vec()?, [1.0 / (1.0 - 0.399)]);
        assert_eq!(vector(device, &[1.0_f32])?.dropout(0.3991, 0)?.to_vec()?, [0.0]);
        let ones = tensor(device, &[1.0_f32; 4000], &[50, 80])?;
        let kept = ones.dropout(0.75, 42)?.to_vec()?;
        // Four standard deviations of the binomial count.
        assert!(kept.iter().filter(|&&y| y == 4.0).count().abs_diff(1000) < 110);
        assert_eq!(ones.t().dropout_backward(0.75, 42, 1.0)?.to_vec()?, kept);
        assert_ne!(ones.dropout(0.75, 43)?.to_vec()?, kept);
    }

    fn rope_rotates_interleaved_pairs(device) {
        // Two heads, of two positions, of one pair. The second position turns a quarter.
        let x = tensor(device, &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], &[2, 2, 2])?;
        let (cos, sin) = (tensor(device, &[1.0, 0.0], &[2, 1])?, tensor(device, &[0.0, 1.0], &[2, 1])?);
        let mut y = Tensor::zeros_on(device, [2, 2, 2])?;
        let (even, odd) = y.view_mut().split_at(2, 1)?;
        let (a, b) = (x.slice_axis(2, 0.., 2)?, x.slice_axis(2, 1.., 2)?);
        a.rope_into(&b, &cos, &sin, even, odd)?;
        assert_eq!(y.to_vec()?, [1.0, 2.0, -4.0, 3.0, 5.0, 6.0, -8.0, 7.0]);
        let (da, db, dcos, _) = a.rope_backward(&b, &cos, &sin, 1.0, 10.0)?;
        assert_eq!((da.to_vec()?, db.to_vec()?), (vec![1.0, 10.0, 1.0, 10.0], vec![10.0, -1.0, 10.0, -1.0]));
        assert_eq!(dcos.to_vec()?, [86.0, 130.0]);
    }

    fn dequantise_unpacks_both_nibbles(device) {
        let scales = tensor(device, &[f16::from_f32(0.5), f16::from_f32(2.0)], &[2, 1])?;
        let (low, high) = tensor(device, &[0x9f_u8, 0x80, 0x01, 0xff], &[2, 2])?.dequantise(8, &scales)?;
        assert_eq!(low.to_vec()?, [3.5, -4.0, -14.0, 14.0].map(f16::from_f32));
        assert_eq!(high.to_vec()?, [0.5, 0.0, -16.0, 14.0].map(f16::from_f32));
    }

    fn black_scholes_gives_the_closed_form_greeks(device) {
        // From mpmath, by the textbook formula for each Greek.
        let spot = vector(device, &[100.0_f64])?;
        let (call, put) = spot.black_scholes(100.0, 1.0, 0.05, 0.2)?;
        assert_close(&[call.to_vec()?[0], put.to_vec()?[0]], &[10.450583572185568, 5.573526022256968], 1e-13);
        let (delta, _, decay, rho, vega) = spot.black_scholes_backward(100.0, 1.0, 0.05, 0.2, 1.0, 0.0)?;
        let greeks = [delta.to_vec()?, decay.to_vec()?, rho.to_vec()?, vega.to_vec()?].concat();
        assert_close(&greeks, &[0.6368306511756191, 6.414027546438196, 53.23248154537634, 37.524034691693785], 1e-13);
    }

    fn mandelbrot_counts_as_a_plain_loop_does(device) {
        let plain = |re: f32, im: f32| {
            let orbit = std::iter::successors(Some((0.0_f32, 0.0_f32)), |(x, y)| Some((x * x - y * y + re, 2.0 * x * y + im)));
            orbit.take(60).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
        };
        let axis: Vec<_> = (0..37).map(|i| i as f32 / 12.0 - 2.0).collect();
        let expected: Vec<_> = axis.iter().flat_map(|&im| axis.iter().map(move |&re| plain(re, im))).collect();
        assert_eq!(vector(device, &axis)?.mandelbrot(&tensor(device, &axis, &[37, 1])?, 60)?.to_vec()?, expected);
    }
}
