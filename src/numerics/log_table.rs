//! Logarithms in f32, from tables. `tools/fit_logarithm.py` prints the constants.
//!
//! Each octave is cut into 16 pieces, and a table has a short `inverse` for each. Then
//! `x = 2^k (1 + r) / inverse` exactly, with `|r| < 0.04`, and the logarithm of all but `1 + r` is
//! read in two words. The high words are multiples of 2^-16, so their sum is exact. The piece
//! around 1 has an inverse of 1, so nothing cancels there.

use std::f32::consts::{LOG2_E, LOG10_E};

use crate::numerics::two_word::{fast_two_sum, two_mul_add};
use crate::prelude::*;

/// The bits of 0.703125, where the first piece starts.
const FIRST_PIECE_BITS: u32 = 0x3f34_0000;
const EXPONENT_AND_SIGN: u32 = 0xff80_0000;

const INVERSES: [f32; 16] = [
    1.375, 1.34375, 1.28125, 1.21875, 1.1875, 1.15625, 1.09375, 1.0625, 1.03125, 1.0, 0.9375,
    0.890625, 0.84375, 0.796875, 0.765625, 0.71875,
];

/// For a positive, normal `x`: its `k`, its piece, and what `k` adds to a float's bits.
#[op(helper)]
#[no_grad]
fn locate(x: f32) -> (f32, u32, u32) {
    let bits = x.to_bits().wrapping_sub(FIRST_PIECE_BITS);
    (
        (bits as i32 >> 23) as f32,
        (bits >> 19) & 15,
        bits & EXPONENT_AND_SIGN,
    )
}

/// The `k`, the piece and the `r` of `x / 2^shift`.
#[op(helper)]
#[no_grad]
fn reduce(x: f32, shift: f32) -> (f32, u32, f32) {
    let (k, piece, octaves) = locate(x);
    let m = f32::from_bits(x.to_bits().wrapping_sub(octaves));
    (k - shift, piece, m.mul_add(INVERSES[piece], -1.0))
}

/// `ln 2`, and `-ln(inverse)` for each piece.
const LN_OCTAVE_HIGH: f32 = 0.69314575;
const LN_OCTAVE_LOW: f32 = 1.4286068e-6;
const LN_HIGHS: [f32; 16] = [
    -0.31845093,
    -0.2954712,
    -0.24783325,
    -0.1978302,
    -0.17184448,
    -0.14518738,
    -0.08961487,
    -0.06062317,
    -0.030776978,
    0.0,
    0.06454468,
    0.11582947,
    0.16990662,
    0.22705078,
    0.26705933,
    0.33024597,
];
const LN_LOWS: [f32; 16] = [
    -2.8033842e-6,
    6.9785124e-6,
    -2.9119515e-6,
    4.4568656e-6,
    -5.7745046e-6,
    5.368085e-6,
    2.7094743e-6,
    -1.4528712e-6,
    5.3188724e-6,
    0.0,
    -6.156597e-6,
    2.3477517e-6,
    -7.5794155e-6,
    6.669385e-6,
    3.459077e-6,
    -4.284809e-6,
];

/// `ln(2^k / inverse)` in two words.
#[op(helper)]
#[no_grad]
fn ln_of_piece(k: f32, piece: u32) -> (f32, f32) {
    (
        k.mul_add(LN_OCTAVE_HIGH, LN_HIGHS[piece]),
        k.mul_add(LN_OCTAVE_LOW, LN_LOWS[piece]),
    )
}

/// `(ln(1 + r) - r) / r^2`.
const LN_F32: [f32; 4] = [-0.49999994, 0.33333254, -0.2502214, 0.20126751];

/// `whole + low + ln(1 + r)`, where `whole` is zero or outweighs `r`.
#[op(helper)]
#[no_grad]
fn add_ln_1p(whole: f32, low: f32, r: f32) -> f32 {
    let (high, lost) = fast_two_sum(whole, r);
    high + (r * r).mul_add(polynomial!(r, LN_F32), low + lost)
}

/// `ln(x / 2^shift)`, for a positive, normal `x`.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_by_table(x: f32, shift: f32) -> f32 {
    let (k, piece, r) = reduce(x, shift);
    let (whole, low) = ln_of_piece(k, piece);
    add_ln_1p(whole, low, r)
}

/// `ln(1 + x + x_low)`, for `x` between -1 and 2^125.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_1p_by_table(x: f32, x_low: f32) -> f32 {
    // Where this isn't exact, `x` is so large that the low word hardly counts.
    let (sum, sum_low) = fast_two_sum(1.0, x);
    let (k, piece, octaves) = locate(sum);
    let scale = f32::from_bits(INVERSES[piece].to_bits().wrapping_sub(octaves));
    let (r, r_low) = two_mul_add(sum_low, scale, sum.mul_add(scale, -1.0));
    let (whole, low) = ln_of_piece(k, piece);
    add_ln_1p(whole, low + x_low.mul_add(scale, r_low), r)
}

/// `(ln(1 + r) - r + r^2/2) / r^3`.
const LN_TAIL_F32: [f32; 4] = [0.33333328, -0.249999, 0.20018847, -0.16808431];

/// `ln(x / 2^shift)` in two words, good to about 33 bits.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_pair_by_table(x: f32, shift: f32) -> (f32, f32) {
    let (k, piece, r) = reduce(x, shift);
    let (whole, low) = ln_of_piece(k, piece);
    let (parabola, parabola_low) = two_mul_add(-0.5 * r, r, r);
    let (high, lost) = fast_two_sum(whole, parabola);
    let rest = (r * r * r).mul_add(polynomial!(r, LN_TAIL_F32), low + parabola_low + lost);
    fast_two_sum(high, rest)
}

/// `-log2(inverse)`.
const LOG2_HIGHS: [f32; 16] = [
    -0.45942688,
    -0.42626953,
    -0.3575592,
    -0.2854004,
    -0.2479248,
    -0.2094574,
    -0.12928772,
    -0.08746338,
    -0.044387817,
    0.0,
    0.09310913,
    0.16711426,
    0.24511719,
    0.32757568,
    0.38528442,
    0.47644043,
];
const LOG2_LOWS: [f32; 16] = [
    -4.7387543e-6,
    4.776548e-6,
    7.1994837e-6,
    -1.8282373e-6,
    -2.708756e-6,
    4.031832e-6,
    4.7027816e-6,
    5.376559e-7,
    -6.3019756e-6,
    0.0,
    2.735321e-7,
    -4.271977e-6,
    -4.6896635e-6,
    -1.0255652e-6,
    5.7320567e-6,
    -2.3857444e-6,
];
/// `log2(1 + r) / r - LOG2_E`.
const LOG2_F32: [f32; 5] = [
    1.9392173e-8,
    -0.72134745,
    0.4808967,
    -0.36097363,
    0.29078847,
];

/// `log2(x / 2^shift)`, for a positive, normal `x`.
#[op(helper)]
#[no_grad]
pub(crate) fn log2_by_table(x: f32, shift: f32) -> f32 {
    let (k, piece, r) = reduce(x, shift);
    let (high, lost) = two_mul_add(r, LOG2_E, k + LOG2_HIGHS[piece]);
    high + r.mul_add(polynomial!(r, LOG2_F32), LOG2_LOWS[piece] + lost)
}

/// `log10(2)`, and `-log10(inverse)`.
const LOG10_OCTAVE_HIGH: f32 = 0.3010254;
const LOG10_OCTAVE_LOW: f32 = 4.605039e-6;
const LOG10_HIGHS: [f32; 16] = [
    -0.13830566,
    -0.12831116,
    -0.1076355,
    -0.08592224,
    -0.07463074,
    -0.06304932,
    -0.03892517,
    -0.026321411,
    -0.013366699,
    0.0,
    0.028030396,
    0.050308228,
    0.073791504,
    0.098602295,
    0.115982056,
    0.14341736,
];
const LOG10_LOWS: [f32; 16] = [
    2.9658963e-6,
    -7.320033e-6,
    1.619647e-6,
    7.6125043e-6,
    -2.8809923e-6,
    -2.4293408e-6,
    7.104868e-6,
    -7.5275893e-6,
    2.7376607e-6,
    0.0,
    -1.6719076e-6,
    -3.1092277e-6,
    -5.2897453e-6,
    7.502964e-6,
    1.8382913e-6,
    4.783904e-6,
];
/// `log10(1 + r) / r - LOG10_E`.
const LOG10_F32: [f32; 5] = [
    -1.006315e-8,
    -0.21714722,
    0.14476436,
    -0.1086684,
    0.08749167,
];

/// `log10(x / 2^shift)`, for a positive, normal `x`.
#[op(helper)]
#[no_grad]
pub(crate) fn log10_by_table(x: f32, shift: f32) -> f32 {
    let (k, piece, r) = reduce(x, shift);
    let (high, lost) = two_mul_add(r, LOG10_E, k.mul_add(LOG10_OCTAVE_HIGH, LOG10_HIGHS[piece]));
    let low = k.mul_add(LOG10_OCTAVE_LOW, LOG10_LOWS[piece]);
    high + r.mul_add(polynomial!(r, LOG10_F32), low + lost)
}
