//! Constants that a type can't hold. `tests/outside` has many more, at random.

use crate::common::{assert_close, vector};
use opsmith::prelude::*;
use opsmith::{Result, Target};

#[op]
#[no_grad]
fn weighed<T: Num>(x: T) -> (bool, bool, T, T, T, T) {
    (
        x < 300 && x > -1,
        x == 300,
        x % 256,
        x.min(200),
        x / 200,
        1000 / x,
    )
}

#[op]
fn wrapped<T: Int>(x: T) -> (T, T, T) {
    let top = if x > 300 { 300 } else { x };
    (x + 300, bitwise_and(x, 0xff), top / sign(x))
}

#[op]
fn to_byte<T: Int>(x: T) -> T {
    clip(x, 0, 255)
}

const PLANCK: f64 = 6.626e-34;
const FACTORS: [f64; 2] = [1e-40, 1e50];
const THIRD: f32 = 1.0 / 3.0;

#[op]
#[no_grad]
fn combined<T: Float>(x: T) -> (T, T, T, T) {
    let squared = PLANCK * PLANCK;
    (
        x * (squared * 1e66),
        x * (FACTORS[0] * FACTORS[1].sqrt() / PLANCK.powi(2) * 1e-50),
        x * (1e-30 * 1e-30 * 1e60),
        x * squared.ln(),
    )
}

device_tests! {
    fn a_constant_keeps_its_value_where_that_matters(device) {
        let (is_within, is_equal, left, least, quotient, inverse) = vector(device, &[200_u8, 44])?.weighed()?;
        assert_eq!([is_within.to_vec()?, is_equal.to_vec()?], [[true, true], [false, false]]);
        assert_eq!([left.to_vec()?, least.to_vec()?], [[200, 44], [200, 44]]);
        assert_eq!([quotient.to_vec()?, inverse.to_vec()?], [[1, 0], [5, 22]]);
        let (_, _, left, least, quotient, inverse) = vector(device, &[100_i8, -128])?.weighed()?;
        assert_eq!([left.to_vec()?, least.to_vec()?], [[100, -128], [100, -128]]);
        assert_eq!([quotient.to_vec()?, inverse.to_vec()?], [[0, 0], [10, -7]]);
    }

    fn sums_and_bit_operations_wrap(device) {
        let (sum, masked, same) = vector(device, &[100_i8])?.wrapped()?;
        assert_eq!([sum.to_vec()?, masked.to_vec()?, same.to_vec()?], [[-112], [100], [100]]);
        assert_eq!(vector(device, &[100_u8])?.wrapped()?.2.to_vec()?, [100]);
    }

    fn one_that_is_handed_on_is_refused_only_where_it_does_not_fit(device) {
        assert_eq!(vector(device, &[-5_i16, 300])?.to_byte()?.to_vec()?, [0, 255]);
        let mut x = vector(device, &[100_i8])?;
        let error = x.to_byte_assign().unwrap_err().to_string();
        assert!(error.starts_with("to_byte_assign: the constant 255 in `to_byte` doesn't fit in i8"), "{error}");
        assert_eq!(x.to_vec()?, [100]);
    }

    fn constants_are_combined_before_they_are_narrowed(device) {
        let squared = PLANCK * PLANCK;
        let expected = [squared * 1e66, 1e-65 / squared, 1.0, squared.ln()];
        let found = <[_; 4]>::from(vector(device, &[1.0_f32])?.combined()?);
        for (found, expected) in found.iter().zip(expected) {
            assert_close(&found.to_vec()?, &[expected], 1e-7);
        }
    }
}

#[test]
#[should_panic = "the constant 255 in `to_byte` doesn't fit in i8"]
fn the_function_on_numbers_refuses_it_too() {
    to_byte(100_i8);
}

#[test]
fn so_does_exported_source() -> Result<()> {
    let error = to_byte::device_function::<i8>(Target::Wgsl, "f").unwrap_err();
    assert!(error.to_string().contains("the constant 255"));
    assert!(to_byte::cuda_source::<i8>().starts_with("#error \"the constant 255"));
    // Metal has no f64, and needs none for constants.
    combined::device_function::<f32>(Target::Msl, "f").map(drop)
}

#[test]
#[allow(unnameable_test_items)]
fn it_is_followed_through_branches_loops_and_results() {
    const BITS: u32 = 8;
    #[op(helper)]
    fn limit<T: Int>() -> T {
        100 + 200
    }
    macro_rules! refused {
        ($($constant:literal: |$x:ident| $body:expr;)*) => {$({
            #[op]
            fn tried<T: Int>($x: T) -> bool {
                $body
            }
            assert!(tried(7_i16));
            let source = tried::cuda_source::<u8>();
            assert!(source.starts_with(concat!("#error \"the constant ", $constant, " ")), "{source}");
        })*};
    }
    refused! {
        300: |x| x < limit();
        300: |x| x < if x > 5 { 300 } else { 10 };
        300: |x| x < [10, 300][x & 1];
        256: |x| x % (1 << BITS) == 7;
        1000: |x| {
            let mut least = 1000;
            for _ in 0..2 {
                least = least.min(x);
            }
            least == x
        };
    }
}

#[test]
fn arithmetic_that_rust_would_do_in_f32_stays_there() {
    #[op(helper)]
    fn singles(x: f32) -> (f32, f32, f32) {
        (
            x * (1.0 - 0.999),
            x * (THIRD * 3.0 - 1.0),
            x * (PLANCK * PLANCK * 1e66),
        )
    }
    let expected = (
        1.0_f32 - 0.999,
        THIRD * 3.0 - 1.0,
        (PLANCK * PLANCK * 1e66) as f32,
    );
    assert_eq!(singles(1.0), expected);
}

#[test]
fn a_test_of_bits_works_on_the_sign_bit_too() {
    #[op(helper)]
    fn has_bits<T: Int>(x: T) -> (bool, bool, bool) {
        (x & 0x80 == 0x80, x & 0xff != 200, x & 0x100 == 0x100)
    }
    assert_eq!(has_bits(-56_i8), (true, false, false));
    assert_eq!(has_bits(72_u8), (false, true, false));
}

/// A compiler sees these operands, and its generated tests show that it still takes each quotient for a NaN.
#[op]
#[example(1.0 => true)]
fn constant_quotients_are_nans(x: f64) -> bool {
    let (zero, infinity) = (0.0_f64, f64::INFINITY);
    (zero / zero).is_nan() && (infinity / infinity).is_nan() && x != 0.25
}
