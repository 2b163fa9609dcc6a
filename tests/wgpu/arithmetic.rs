//! The primitives that a shader builds for itself, against Rust's own.

use crate::common::{assert_same, vector};
use crate::devices::{minimal, near_one, poor, with_f64};
use opsmith::Result;
use opsmith::prelude::*;

const COUNT: usize = 20_000;

#[op(helper)]
fn foldable(a: f32, b: f32) -> (f32, f32, f32) {
    let (same, sum) = (a, a + b);
    (
        a - same + a * 0.0 + a / same,
        (a + 12_582_912.0) - 12_582_912.0,
        (a - sum) + b,
    )
}

#[op]
#[no_grad]
fn rewritten(a: f32, b: f32) -> (f32, f32, f32) {
    foldable(a, b)
}

#[op]
#[no_grad]
fn roundings<T: Float>(a: T, b: T, c: T) -> (T, T, T, T) {
    (
        a.mul_add(b, c),
        a.mul_add(b, -(a * b)),
        a / b,
        a.abs().sqrt(),
    )
}

#[op]
fn wide<T: Int>(a: T, b: T) -> (T, T, T, T) {
    (a * b - b, a / b, a << (b & 127), a >> (b & 127))
}

const SQUARES: [u64; 40] = {
    let (mut squares, mut at) = ([0; 40], 0);
    while at < squares.len() {
        squares[at] = (at as u64 * 1_000_000).pow(2);
        at += 1;
    }
    squares
};

/// Its generated tests read a table that is too long for selects.
#[op]
fn looked_up(at: i8) -> u64 {
    SQUARES[at]
}

#[test]
fn no_sum_is_folded_or_reordered() -> Result<()> {
    let device = or_skip!(minimal());
    let a = vector(&device, &[2.75, 0.0, f32::INFINITY])?;
    let (ones, whole, lost) = a.rewritten(1e-10)?;
    assert_same(&ones.to_vec()?, &[1.0, f32::NAN, f32::NAN]);
    assert_same(&whole.to_vec()?, &[3.0, 0.0, f32::INFINITY]);
    assert_same(&lost.to_vec()?, &[1e-10, 0.0, f32::NAN]);
    Ok(())
}

/// A result may be an ULP off only where the exact one is all but a tie, so hardly ever.
macro_rules! check_roundings {
    ($device:expr, $float:ty, $draw:expr) => {{
        let columns = [(); 3].map(|()| (0..COUNT).map($draw).collect::<Vec<$float>>());
        let [a, b, c] = &columns;
        let on_device = |column| vector($device, column);
        let found = on_device(a)?.roundings(on_device(b)?, on_device(c)?)?;
        let plain: [fn($float, $float, $float) -> $float; 4] = [
            |a, b, c| a.mul_add(b, c),
            |a, b, _| a.mul_add(b, -(a * b)),
            |a, b, _| a / b,
            |a, _, _| a.abs().sqrt(),
        ];
        for (output, (found, plain)) in <[_; 4]>::from(found).iter().zip(plain).enumerate() {
            let mut misses = 0;
            for (at, found) in found.to_vec()?.into_iter().enumerate() {
                let (args, expected) = ((a[at], b[at], c[at]), plain(a[at], b[at], c[at]));
                let ulps = found.to_bits().abs_diff(expected.to_bits());
                assert!(
                    ulps <= 1,
                    "output {output} of {args:?} is {found}, not {expected}"
                );
                misses += ulps as usize;
            }
            assert!(
                misses <= COUNT / 1000,
                "output {output} is an ULP off {misses} times"
            );
        }
    }};
}

#[test]
fn singles_are_rounded_once_even_on_a_poor_adapter() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for device in [or_skip!(minimal()), or_skip!(poor())] {
        check_roundings!(&device, f32, |_| near_one(&mut random, 20));
    }
    Ok(())
}

#[test]
fn doubles_are_rounded_once() -> Result<()> {
    let (device, mut random) = (or_skip!(with_f64()), fastrand::Rng::with_seed(2));
    check_roundings!(&device, f64, |_| f64::from(near_one(&mut random, 40))
        * (1.0 + random.f64()));
    Ok(())
}

#[op]
#[no_grad]
fn whole_numbers<T: Float>(x: T) -> (T, T, T, T) {
    (x.floor(), x.ceil(), x.trunc(), x.round_ties_even())
}

/// Without AVX-512, lavapipe's own functions give back a double above 2^24 unchanged.
#[test]
fn doubles_of_every_size_round_to_whole_numbers() -> Result<()> {
    let (device, mut random) = (or_skip!(with_f64()), fastrand::Rng::with_seed(6));
    let mut values = vec![348_815_522.048_198_1, 0.0, 1e-300, f64::MAX];
    values.extend([f64::INFINITY, f64::NAN]);
    for exponent in -3..56 {
        let power = 2.0_f64.powi(exponent);
        values.extend([power, power.next_down(), power.next_up()]);
        values.extend([power - 0.5, power + 0.5, power + 1.5]);
        values.extend((0..20).map(|_| power * (1.0 + random.f64())));
    }
    let values: Vec<_> = values.iter().flat_map(|&x| [x, -x]).collect();
    let found = vector(&device, &values)?.whole_numbers()?;
    let plain = [f64::floor, f64::ceil, f64::trunc, f64::round_ties_even];
    for (found, plain) in <[_; 4]>::from(found).iter().zip(plain) {
        let expected: Vec<_> = values.iter().copied().map(plain).collect();
        assert_same(&found.to_vec()?, &expected);
    }
    Ok(())
}

#[test]
fn a_product_may_overflow_and_a_divisor_be_huge() -> Result<()> {
    let device = or_skip!(poor());
    let a = vector(&device, &[f32::MAX, f32::MAX, 1e30, 3e38])?;
    let b = vector(&device, &[2.0, 4.0, 1e30, 2e38])?;
    let c = vector(&device, &[f32::MIN, f32::MIN, f32::NEG_INFINITY, 0.0])?;
    let (sums, _, quotients, _) = a.roundings(b, c)?;
    assert_eq!(
        sums.to_vec()?[..3],
        [f32::MAX, f32::INFINITY, f32::NEG_INFINITY]
    );
    assert_eq!(quotients.to_vec()?[3], 3e38 / 2e38);
    Ok(())
}

macro_rules! check_wide {
    ($device:expr, $($int:ty),*) => {$({
        let mut random = fastrand::Rng::with_seed(3);
        let mut draw = |_| (random.i64(..) >> random.u32(..64)) as $int;
        let [a, b] = [(); 2].map(|()| (0..COUNT).map(&mut draw).collect::<Vec<_>>());
        let found = vector($device, &a)?.wide(vector($device, &b)?)?;
        let plain: [fn($int, $int) -> $int; 4] = [
            |a, b| a.wrapping_mul(b).wrapping_sub(b),
            |a, b| if b == 0 { 0 } else { a.wrapping_div(b) },
            |a, b| a.unbounded_shl(b as u32 & 127),
            |a, b| a.unbounded_shr(b as u32 & 127),
        ];
        for (found, plain) in <[_; 4]>::from(found).iter().zip(plain) {
            let expected: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| plain(a, b)).collect();
            assert!(found.to_vec()? == expected);
        }
        let singles: Vec<_> = a.iter().map(|&a| a as f32).collect();
        assert!(vector($device, &a)?.cast::<f32>()?.to_vec()? == singles);
        let wholes: Vec<_> = singles.iter().map(|&a| (1.7 * a) as $int).collect();
        assert!(vector($device, &singles)?.mul(1.7)?.cast::<$int>()?.to_vec()? == wholes);
    })*};
}

#[test]
fn wide_integers_need_no_feature() -> Result<()> {
    let device = or_skip!(minimal());
    check_wide!(&device, i64, u64);
    Ok(())
}

#[test]
fn every_half_widens_exactly() -> Result<()> {
    let device = or_skip!(minimal());
    let halves: Vec<_> = (0..=u16::MAX).map(f16::from_bits).collect();
    let singles: Vec<_> = halves.iter().map(|half| half.to_f32()).collect();
    assert_same(
        &vector(&device, &halves)?.cast::<f32>()?.to_vec()?,
        &singles,
    );
    Ok(())
}
