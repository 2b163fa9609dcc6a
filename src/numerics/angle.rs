//! From an angle to quarter turns and a remainder, and back. `tools/fit.py` prints the constants.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use crate::numerics::scaling::power_of_two;
use crate::numerics::two_word::{fast_two_sum, two_product, two_sum};
use crate::prelude::*;

/// The second and third words of pi/2. The first is `FRAC_PI_2`.
pub(crate) const HALF_PI_MIDDLE_F32: f32 = -4.371139e-8;
pub(crate) const HALF_PI_LOW_F32: f32 = -1.7151245e-15;
pub(crate) const HALF_PI_MIDDLE_F64: f64 = 6.123233995736766e-17;
pub(crate) const HALF_PI_LOW_F64: f64 = -1.4973849048591698e-33;

/// The part of `k pi/2` that `k * FRAC_PI_2` lacks, in two words.
#[op(helper)]
#[no_grad]
fn half_pi_rest<T: Float>(k: T) -> (T, T) {
    match T {
        f32 => {
            let (high, low) = two_product(k, HALF_PI_MIDDLE_F32);
            (high, k.mul_add(HALF_PI_LOW_F32, low))
        }
        f64 => {
            let (high, low) = two_product(k, HALF_PI_MIDDLE_F64);
            (high, k.mul_add(HALF_PI_LOW_F64, low))
        }
    }
}

/// `sum` plus the second word of `k pi/2`.
#[op(helper)]
#[no_grad]
fn add_half_pi_middle<T: Float>(k: T, sum: T) -> T {
    match T {
        f32 => k.mul_add(HALF_PI_MIDDLE_F32, sum),
        f64 => k.mul_add(HALF_PI_MIDDLE_F64, sum),
    }
}

/// `k pi/2 + r + rest`, for a small `rest` and a `k` of 0, 1/2, 1, 3/2 or 2 that `r` doesn't
/// cancel. The first sum is kept in two words, so only the last one's rounding counts.
#[op(helper)]
#[no_grad]
pub(crate) fn add_quarter_turns<T: Float>(k: T, r: T, rest: T) -> T {
    let high = k.mul_add(FRAC_PI_2, r);
    let low = k.mul_add(FRAC_PI_2, -high) + r;
    high + (add_half_pi_middle(k, low) + rest)
}

/// Up to these, 2^17 and 2^32, three words of pi/2 are enough however much cancels, and the
/// rounded `x * 2/pi` keeps the remainder within the interval of the polynomials.
const MODERATE_ANGLE_F32: f32 = 131_072.0;
const MODERATE_ANGLE_F64: f64 = 4_294_967_296.0;

#[op(helper)]
pub(crate) fn angle_is_large<T: Float>(x: T) -> bool {
    match T {
        f32 => x.abs() > MODERATE_ANGLE_F32,
        f64 => x.abs() > MODERATE_ANGLE_F64,
    }
}

/// `(k, r, r_low)` for which `x = k pi/2 + r + r_low` modulo 2 pi, with `k` whole and `|r| < 0.8`.
///
/// Where `x` is very near a multiple of pi/2, `r_low` is tiny but may exceed an ULP of `r`.
#[op(helper)]
#[no_grad]
pub(crate) fn reduce_angle<T: Float>(x: T) -> (T, T, T) {
    if rare!(angle_is_large(x)) {
        if rare!(x.is_finite()) {
            return reduce_large_angle(x);
        }
        return (0.0, T::NAN, T::NAN);
    }
    let k = (x * FRAC_2_PI).round_ties_even();
    let (rest, rest_low) = half_pi_rest(k);
    // The `mul_add` is exact: its terms have no bits below those of a float in [1/2, 1).
    let (r, r_low) = fast_two_sum(k.mul_add(-FRAC_PI_2, x), -rest);
    (k, r, r_low - rest_low)
}

/// The bits of 2/pi. The first word is its integer part.
const TWO_OVER_PI_F32: [u32; 8] = [
    0x0000_0000,
    0xa2f9_836e,
    0x4e44_1529,
    0xfc27_57d1,
    0xf534_ddc0,
    0xdb62_9599,
    0x3c43_9041,
    0xfe51_63ab,
];
const TWO_OVER_PI_F64: [u64; 20] = [
    0x0000_0000_0000_0000,
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// The word of the table that starts `position` bits in, and `words` further on.
#[op(helper)]
fn two_over_pi_word_f32(position: u32, words: u32) -> u32 {
    let (word, shift) = ((position >> 5) + words, position & 31);
    (TWO_OVER_PI_F32[word] << shift) | ((TWO_OVER_PI_F32[word + 1] >> 1) >> (31 - shift))
}

#[op(helper)]
fn two_over_pi_word_f64(position: u64, words: u64) -> u64 {
    let (word, shift) = ((position >> 6) + words, position & 63);
    (TWO_OVER_PI_F64[word] << shift) | ((TWO_OVER_PI_F64[word + 1] >> 1) >> (63 - shift))
}

/// For a large `x = m 2^e` with `m` whole: `m`, then `2^e 2/pi` modulo 4 in four words.
///
/// The bit of 2/pi that is worth 2 after that scaling is `e - 1` places after the point.
#[op(helper)]
#[no_grad]
fn two_over_pi_window<T: Float>(x: T) -> (T, T, T, T, T) {
    match T {
        f32 => {
            let m = f32::from_bits((x.to_bits() & 0x807f_ffff) | (150 << 23));
            let start = (x.abs().to_bits() >> 23).wrapping_sub(150 - 30);
            let word = |words: u32| two_over_pi_word_f32(start, words);
            let (first, second, third) = (word(0), word(1), word(2));
            let digit = |bits: u32, place: f32| (bits >> 8) as i32 as f32 * power_of_two(place);
            (
                m,
                digit(first, -22.0),
                digit(first << 24 | second >> 8, -46.0),
                digit(second << 16 | third >> 16, -70.0),
                digit(third << 8, -94.0),
            )
        }
        f64 => {
            let m = f64::from_bits((x.to_bits() & 0x800f_ffff_ffff_ffff) | (1075 << 52));
            let start = (x.abs().to_bits() >> 52).wrapping_sub(1075 - 62);
            let word = |words: u64| two_over_pi_word_f64(start, words);
            let (first, second, third, fourth) = (word(0), word(1), word(2), word(3));
            let digit = |bits: u64, place: f64| (bits >> 11) as f64 * power_of_two(place);
            (
                m,
                digit(first, -51.0),
                digit(first << 53 | second >> 11, -104.0),
                digit(second << 42 | third >> 22, -157.0),
                digit(third << 31 | fourth >> 33, -210.0),
            )
        }
    }
}

/// `reduce_angle` for a large, finite `x`, by the method of Payne and Hanek.
///
/// The leading bits of 2/pi add only whole turns to `x * 2/pi`, and the distant ones add almost
/// nothing, so a window of four words will do. The whole numbers are taken out of the products
/// before those are summed, so that whatever cancels does so exactly.
#[op(helper)]
#[no_grad]
fn reduce_large_angle<T: Float>(x: T) -> (T, T, T) {
    let (m, w0, w1, w2, w3) = two_over_pi_window(x);
    let turns = (0.25 * m * w0).round_ties_even();
    let first = m.mul_add(w0, -4.0 * turns);
    let (second, second_low) = two_product(m, w1);
    let (third, third_low) = two_product(m, w2);

    let carry = second.round_ties_even();
    let second = second - carry;
    let k = (first + second).round_ties_even();

    let (sum, lost_0) = two_sum(first - k, second);
    let (sum, lost_1) = two_sum(sum, second_low);
    let (sum, lost_2) = two_sum(sum, third);
    let sum_low = (lost_0 + lost_1 + lost_2) + m.mul_add(w3, third_low);

    // From quarter turns back to radians.
    let (r, r_low) = two_product(sum, FRAC_PI_2);
    let (rest, _) = half_pi_rest(sum);
    let (r, r_low) = fast_two_sum(r, sum_low.mul_add(FRAC_PI_2, r_low + rest));
    (k + carry, r, r_low)
}
