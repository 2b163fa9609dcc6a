//! The 8-bit floats, against the definitions of their formats.

use crate::common::{assert_same, tensor, vector};
use opsmith::prelude::*;
use opsmith::{F8E4M3, F8E5M2, Result};

/// An 8-bit format, as the Open Compute Project defines it.
trait Format: Element {
    const FRACTION_BITS: i32;
    const BIAS: i32;
    /// The code of the largest finite value.
    const LARGEST: u8;
    const INFINITY: Option<u8>;
    /// The NaN that conversions give.
    const NAN: u8;
    fn of(code: u8) -> Self;
    fn code(self) -> u8;
}

macro_rules! formats {
    ($($ty:ident: $fraction:expr, $bias:expr, $largest:expr, $infinity:expr, $nan:expr;)*) => {$(
        impl Format for $ty {
            const FRACTION_BITS: i32 = $fraction;
            const BIAS: i32 = $bias;
            const LARGEST: u8 = $largest;
            const INFINITY: Option<u8> = $infinity;
            const NAN: u8 = $nan;
            fn of(code: u8) -> Self { Self::from_bits(code) }
            fn code(self) -> u8 { self.to_bits() }
        }
    )*};
}

formats! {
    F8E4M3: 3, 7, 0x7e, None, 0x7f;
    F8E5M2: 2, 15, 0x7b, Some(0x7c), 0x7e;
}

fn value<F: Format>(code: u8) -> f64 {
    let (size, sign) = (code & 0x7f, if code < 0x80 { 1.0 } else { -1.0 });
    let exponent = i32::from(size) >> F::FRACTION_BITS;
    let fraction = (f64::from(size) / f64::from(1 << F::FRACTION_BITS)).fract();
    sign * match exponent {
        _ if Some(size) == F::INFINITY => f64::INFINITY,
        _ if size > F::LARGEST => f64::NAN,
        0 => fraction * 2.0_f64.powi(1 - F::BIAS),
        _ => (1.0 + fraction) * 2.0_f64.powi(exponent - F::BIAS),
    }
}

/// The value halfway from a code's to the next one's.
fn midpoint<F: Format>(code: u8) -> f64 {
    (value::<F>(code) + value::<F>(code + 1)) / 2.0
}

/// The finite code that is nearest, or the even one of two.
fn nearest<F: Format>(x: f64) -> u8 {
    let is_past = |&code: &u8| match code % 2 {
        0 => x.abs() > midpoint::<F>(code),
        _ => x.abs() >= midpoint::<F>(code),
    };
    match x.is_nan() {
        true => F::NAN,
        false => {
            (0..F::LARGEST).take_while(is_past).count() as u8 | u8::from(x.is_sign_negative()) << 7
        }
    }
}

/// Every finite value and midpoint, and what lies beyond both ends, in both signs.
fn landmarks<F: Format>() -> Vec<f64> {
    let inside = (0..F::LARGEST).flat_map(|code| [value::<F>(code), midpoint::<F>(code)]);
    let beyond = [
        448.0, 464.0, 480.0, 57344.0, 61440.0, 65536.0, 1e30, 1e300, 1e-40, 1e-300,
    ];
    let all = inside.chain(beyond).chain([f64::INFINITY, f64::NAN]);
    all.flat_map(|x| [x, -x]).collect()
}

fn every_code<F: Format>() -> Vec<F> {
    (0..=u8::MAX).map(F::of).collect()
}

fn codes<F: Format>(elements: Vec<F>) -> Vec<u8> {
    elements.into_iter().map(F::code).collect()
}

#[op]
#[no_grad]
fn rounded<T: Num>(x: T) -> (f32, f32) {
    (x as F8E4M3 as f32, x as F8E5M2 as f32)
}

#[op]
fn quantise(x: f32, scale: f32) -> F8E4M3 {
    (x / scale) as F8E4M3
}

#[op]
fn dequantise(code: F8E5M2, scale: f32, #[param] offset: F8E5M2) -> f32 {
    (code as f32 + offset as f32) * scale
}

/// The gradient goes through a callee's 8-bit result.
#[op]
fn fake_quantise(x: f32, scale: f32) -> f32 {
    quantise(x, scale) as f32 * scale
}

#[op]
#[no_grad]
fn quantise_row(x: f32, row: Row) -> (F8E4M3, PerRow<f32>) {
    let scale = row.max(x.abs()) / F8E4M3::MAX;
    ((x / scale) as F8E4M3, scale)
}

#[op]
fn scaled_sum(code: F8E4M3, scale: f32, row: Row) -> PerRow<f32> {
    row.sum(code as f32 * scale)
}

#[op(helper)]
fn nearest_of<T: Element>(_like: T, x: f32) -> f32 {
    T::nearest(x) as f32
}

#[op(helper)]
#[example(1.1 => (1.125, 1.0, 57344.0, 0.015625, 0.25))]
fn own_precision(x: f32) -> (f32, f32, f32, f32, f32) {
    let (fine, coarse) = (nearest_of(x as F8E4M3, x), nearest_of(x as F8E5M2, x));
    (
        fine,
        coarse,
        F8E5M2::MAX,
        F8E4M3::MIN_POSITIVE,
        F8E5M2::EPSILON,
    )
}

/// Both `cast` and `as` must give the nearest code to each number, which is exact as an f64 or else far out of range.
fn check_rounding<T: Num, D: Device>(device: &D, numbers: &[T], exact: fn(T) -> f64) -> Result<()> {
    fn check<F: Format, D: Device>(
        cast: Tensor<F, D>,
        held: Tensor<f32, D>,
        exact: &[f64],
    ) -> Result<()> {
        let expected = Vec::from_iter(exact.iter().map(|&x| nearest::<F>(x)));
        assert_eq!(codes(cast.to_vec()?), expected);
        let values = expected.iter().map(|&code| value::<F>(code) as f32);
        assert_same(&held.to_vec()?, &Vec::from_iter(values));
        Ok(())
    }
    let exact = Vec::from_iter(numbers.iter().copied().map(exact));
    let x = vector(device, numbers)?;
    let (fine, coarse) = x.rounded()?;
    check::<F8E4M3, D>(x.cast()?, fine, &exact)?;
    check::<F8E5M2, D>(x.cast()?, coarse, &exact)
}

fn both_landmarks() -> impl Iterator<Item = f64> {
    landmarks::<F8E4M3>()
        .into_iter()
        .chain(landmarks::<F8E5M2>())
}

#[test]
fn the_crates_own_conversions_keep_to_the_formats() {
    for x in both_landmarks()
        .flat_map(|x| [x.next_down(), x, x.next_up()])
        .filter(|x| !x.is_nan())
    {
        assert_eq!(F8E4M3::from_f64(x).to_bits(), nearest::<F8E4M3>(x), "{x}");
        assert_eq!(F8E5M2::from_f64(x).to_bits(), nearest::<F8E5M2>(x), "{x}");
    }
    for code in 0..=u8::MAX {
        let found = [F8E4M3::of(code).to_f64(), F8E5M2::of(code).to_f64()];
        assert_same(&found, &[value::<F8E4M3>(code), value::<F8E5M2>(code)]);
    }
}

#[test]
fn no_nan_equals_itself() {
    for code in 0x7d..=0x7f {
        let nan = Tensor::scalar(F8E5M2::of(code));
        assert_ne!(nan, nan.view());
    }
}

device_tests! {
    fn every_code_has_its_value(device) {
        fn check<F: Format, Other: Format, D: Device>(device: &D) -> Result<()> {
            let x = vector(device, &every_code::<F>())?;
            let values = || (0..=u8::MAX).map(value::<F>);
            assert_same(&x.cast::<f32>()?.to_vec()?, &Vec::from_iter(values().map(|x| x as f32)));
            assert_same(&x.cast::<f16>()?.to_vec()?, &Vec::from_iter(values().map(f16::from_f64)));
            assert_same(&x.flip(0)?.cast::<i8>()?.to_vec()?, &Vec::from_iter(values().rev().map(|x| x as i8)));
            assert_same(&x.cast::<u64>()?.to_vec()?, &Vec::from_iter(values().map(|x| x as u64)));
            assert_same(&x.cast::<bool>()?.to_vec()?, &Vec::from_iter(values().map(|x| x != 0.0)));
            assert_eq!(codes(x.cast::<Other>()?.to_vec()?), Vec::from_iter(values().map(nearest::<Other>)));
            assert_same(&x.cast::<f64>()?.to_vec()?, &Vec::from_iter(values()));
            Ok(())
        }
        check::<F8E4M3, F8E5M2, _>(device)?;
        check::<F8E5M2, F8E4M3, _>(device)?;
    }

    fn singles_and_halves_round_to_the_nearest_code(device) {
        let singles = both_landmarks().map(|x| x as f32).flat_map(|x| [x.next_down(), x, x.next_up()]);
        check_rounding(device, &Vec::from_iter(singles), f64::from)?;
        check_rounding(device, &Vec::from_iter(both_landmarks().map(bf16::from_f64)), f64::from)?;
    }

    fn doubles_and_integers_are_rounded_once(device) {
        let wholes = || both_landmarks().map(|x| x as i64).flat_map(|n| [n.wrapping_sub(1), n, n.wrapping_add(1)]);
        check_rounding(device, &Vec::from_iter(wholes()), |n| n as f64)?;
        check_rounding(device, &Vec::from_iter(wholes().map(|n| n as u32)), f64::from)?;
        let doubles = both_landmarks().flat_map(|x| [x.next_down(), x, x.next_up()]);
        check_rounding(device, &Vec::from_iter(doubles), f64::from)?;

        let hard = vector(device, &[464.0, 465.0, f64::INFINITY, f64::NAN, -431.99999999999994])?;
        assert_same(&hard.cast::<F8E4M3>()?.cast::<f32>()?.to_vec()?, &[448.0, 448.0, 448.0, f32::NAN, -416.0]);
    }

    fn a_long_run_is_converted_as_a_short_one_is(device) {
        // Long enough for a shader's vectors, and not a whole number of them.
        let finite = Vec::from_iter((0..0x7f).chain(0x80..0xff).cycle().take(16_387));
        let x = vector(device, &Vec::from_iter(finite.iter().copied().map(F8E4M3::of)))?.cast::<f32>()?;
        assert_same(&x.to_vec()?, &Vec::from_iter(finite.iter().map(|&code| value::<F8E4M3>(code) as f32)));
        assert_eq!(codes(x.cast::<F8E4M3>()?.to_vec()?), finite);
    }

    fn copies_keep_every_code(device) {
        let x = vector(device, &every_code::<F8E5M2>())?;
        let reversed = Vec::from_iter((0..=u8::MAX).rev());
        assert_eq!(codes(x.flip(0)?.to_vec()?), reversed);
        let mut y = Tensor::full_on(device, [256], F8E5M2::of(0x7c))?;
        assert_eq!(codes(y.to_vec()?), [0x7c; 256]);
        y.view_mut().flip(0)?.copy_from(&x)?;
        assert_eq!(codes(y.to_vec()?), reversed);
    }

    fn standard_ops_compare_and_promote_them(device) {
        let x = vector(device, &[0x2e, 0x7b, 0x7c].map(F8E5M2::of))?;
        // The first is 0.09375, which is nearest to 0.1. The others are the largest and an infinity.
        assert_eq!(x.equal(0.1)?.to_vec()?, [true, false, false]);
        assert_eq!(x.less(1e6)?.to_vec()?, [true, true, false]);
        assert_eq!(x.equal(F8E5M2::of(0x7c))?.to_vec()?, [false, false, true]);
        assert_eq!(x.copysign(-1.0)?.to_vec()?, [-0.09375_f32, -57344.0, f32::NEG_INFINITY]);
    }

    fn gradients_pass_through_them(device) {
        // These are 0.3 and 1000 once scaled, which become 0.3125 and 448.
        let (dx, d_scale) = vector(device, &[0.6_f32, 2000.0])?.fake_quantise_grad(2.0)?;
        assert_eq!(dx.to_vec()?, [1.0, 1.0]);
        crate::common::assert_close(&d_scale.to_vec()?, &[0.0125, -552.0], 1e-4);

        let x = vector(device, &[1.5, -6.0].map(F8E5M2::from_f32))?;
        let (dx, d_scale) = x.dequantise_backward(1.1, 0.1, 1.0)?;
        assert_eq!(dx.cast::<f32>()?.to_vec()?, [1.0, 1.0]);
        crate::common::assert_close(&d_scale.to_vec()?, &[-4.3], 1e-6);
    }

    fn row_ops_take_and_give_them(device) {
        let x = tensor(device, &[0.6_f32, -896.0, 34.0, 7.0, 3.5, 0.0], &[2, 3])?;
        let (scaled, scales) = x.quantise_row(-1)?;
        assert_eq!(scaled.cast::<f32>()?.to_vec()?, [0.3125, -448.0, 16.0, 448.0, 224.0, 0.0]);
        assert_eq!(scaled.scaled_sum(&scales, -1)?.to_vec()?, [-863.375, 10.5]);
    }
}

#[test]
#[allow(unnameable_test_items)]
fn a_type_parameter_knows_its_format() -> Result<()> {
    #[op]
    #[no_grad]
    fn snapped<T: Element>(like: T, x: f32) -> f32 {
        nearest_of(like, x)
    }
    fn check<D: Device>(device: &D) -> Result<()> {
        assert_eq!(
            vector(device, &[F8E4M3::ZERO])?.snapped(1.1)?.item()?,
            1.125
        );
        assert_eq!(vector(device, &[F8E5M2::ZERO])?.snapped(1.2)?.item()?, 1.25);
        Ok(())
    }
    on_every_device!(check);
    Ok(())
}
