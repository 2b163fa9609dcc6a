//! Searches for the worst input where there are too many to try.

use std::f64::consts::{E, FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2};

use rayon::prelude::*;

use crate::bound::Dtype;
use crate::measure::{Finding, Input, worst_of};
use crate::ops::{Form, Op};
use crate::oracle::Oracle;
use crate::random::Random;

/// Samples in one call, which share a parameter.
const BLOCK: usize = 256;
/// Blocks in one search. Every other one looks near the worst input that the search has seen.
const BLOCKS: usize = 64;

/// Where functions have zeros, poles and kinks, and where methods hand over to one another.
const LANDMARKS: [f64; 11] = [
    0.25,
    0.5,
    1.0,
    2.0,
    3.0,
    E,
    LN_2,
    LN_2 / 2.0,
    SQRT_2,
    FRAC_1_SQRT_2,
    FRAC_PI_4,
];
/// The f64 that is nearest to a multiple of a right angle.
const HARDEST_ANGLE: f64 = 5.319372648326541e255;
const DIGAMMA_ROOT: f64 = 1.4616321449683622;

/// How many random samples a dtype gets. The oracle for f64 is much the slower.
fn samples(dtype: Dtype) -> usize {
    match dtype {
        Dtype::F16 | Dtype::Bf16 => 1 << 22,
        Dtype::F32 => 1 << 26,
        Dtype::F64 => 1 << 22,
    }
}

/// The worst of every combination of edge values and of the random samples, and their number.
pub fn search(op: Op, dtype: Dtype) -> (Finding, usize) {
    let (at_edges, edge_count) = try_edges(op, dtype);
    let worst = (0..samples(dtype) / (BLOCK * BLOCKS))
        .into_par_iter()
        .map(|seed| Sampler::new(op, dtype, seed as u64).search())
        .reduce(|| Finding::NONE, Finding::worse);
    (at_edges.worse(worst), edge_count + samples(dtype))
}

/// The exponents of the smallest positive number and of the first power of two that overflows.
fn exponents(dtype: Dtype) -> (f64, f64) {
    match dtype {
        Dtype::F16 => (-24.0, 16.0),
        Dtype::Bf16 => (-133.0, 128.0),
        Dtype::F32 => (-149.0, 128.0),
        Dtype::F64 => (-1074.0, 1024.0),
    }
}

fn is_valid_alpha(op: Op, alpha: f64) -> bool {
    alpha.is_finite() && (alpha > 0.0 || op.name != "celu")
}

/// The inputs on either side of where a one-input op starts to overflow, found by bisection.
fn around_overflow(op: Op, dtype: Dtype, largest: f64) -> Vec<f64> {
    let oracle = Oracle::find(op.formula());
    let overflows = |x: f64| {
        dtype
            .round(oracle.exact(dtype, [x, 0.0, 0.0]).value)
            .is_infinite()
    };
    if op.arguments() > 1 || !overflows(largest) {
        return Vec::new();
    }
    let (mut below, mut above) = (0.0, largest);
    while above - below > dtype.ulp(below) {
        let middle = dtype.round(below.midpoint(above));
        *(if overflows(middle) {
            &mut above
        } else {
            &mut below
        }) = middle;
    }
    vec![below, above]
}

fn try_edges(op: Op, dtype: Dtype) -> (Finding, usize) {
    let (least, epsilon) = (dtype.ulp(0.0), dtype.ulp(1.0));
    let largest = (exponents(dtype).1 - 1.0).exp2() * (2.0 - epsilon);
    let limits = [least, least / epsilon, epsilon, 1.0 / epsilon, largest];
    let special = [0.0, 1.5, 2.5, HARDEST_ANGLE, f64::INFINITY, f64::NAN];
    let edges: Vec<f64> = (limits.iter().chain(&LANDMARKS[..5]))
        .flat_map(|&x| [x * (1.0 - epsilon / 2.0), x, x + dtype.ulp(x)])
        .chain(special)
        .chain(around_overflow(op, dtype, largest))
        .flat_map(|x| [dtype.round(x), -dtype.round(x)])
        .collect();
    let choices = |i| {
        if i < op.arguments() {
            &edges[..]
        } else {
            &[0.0]
        }
    };

    let (mut worst, mut count) = (Finding::NONE, 0);
    for &y in choices(1) {
        if matches!(op.form, Form::Alpha(_)) && !is_valid_alpha(op, y) {
            continue;
        }
        for &z in choices(2) {
            let inputs: Vec<Input> = edges.iter().map(|&x| [x, y, z]).collect();
            worst = worst.worse(worst_of(op, dtype, &inputs));
            count += inputs.len();
        }
    }
    (worst, count)
}

struct Sampler {
    op: Op,
    dtype: Dtype,
    random: Random,
}

impl Sampler {
    fn new(op: Op, dtype: Dtype, seed: u64) -> Self {
        let random = Random(seed);
        Self { op, dtype, random }
    }

    fn search(mut self) -> Finding {
        let mut worst = Finding::NONE;
        for block in 0..BLOCKS {
            let mut inputs: Vec<Input> = (0..BLOCK)
                .map(|_| match block % 2 {
                    0 => self.input(),
                    _ => worst.input.map(|x| self.near(x)),
                })
                .collect();
            if let Form::Alpha(typical) = self.op.form {
                let drawn = self.dtype.round(inputs[0][1]);
                let alpha = [drawn, -drawn]
                    .into_iter()
                    .find(|&a| is_valid_alpha(self.op, a));
                for input in &mut inputs {
                    input[1] = alpha.unwrap_or(typical);
                }
            }
            for x in inputs.as_flattened_mut() {
                *x = self.dtype.round(*x);
            }
            worst = worst.worse(worst_of(self.op, self.dtype, &inputs));
        }
        worst
    }

    /// Half of the time the arguments are related, since unrelated ones seldom cancel or tie.
    fn input(&mut self) -> Input {
        let x = self.number();
        if self.op.name == "digamma" && self.random.bits().is_multiple_of(8) {
            return [self.near(DIGAMMA_ROOT), 0.0, 0.0];
        }
        if self.op.arguments() == 1 {
            return [x, 0.0, 0.0];
        }
        let y = self.number();
        let is_related = self.random.pick(&[false, true]);
        let (least, most) = exponents(self.dtype);
        match self.op.name {
            "mul_add" if is_related => [x, y, self.near(-x * y)],
            "mul_add" => [x, y, self.number()],
            _ if !is_related => [x, y, 0.0],
            // Any result in range, however near to 1 the base is.
            "powf" => {
                let y = self.random.between(least, most) / x.abs().log2();
                [x, if x < 0.0 { y.round() } else { y }, 0.0]
            }
            // A hard label, or a soft one.
            "bce_with_logits" => {
                let soft = self.random.between(0.0, 1.0);
                [x, self.random.pick(&[0.0, 1.0, soft]), 0.0]
            }
            "rem" | "remainder" | "floor_divide" => {
                let multiple = self.random.between(0.0, 60.0).exp2().round() * y;
                [self.signed_near(multiple), y, 0.0]
            }
            _ => {
                let ratio = self.random.between(-4.0, 4.0).exp2();
                let ratio = self.random.pick(&[1.0, ratio]);
                [x, self.signed_near(x * ratio), 0.0]
            }
        }
    }

    fn number(&mut self) -> f64 {
        let (least, most) = exponents(self.dtype);
        let random = &mut self.random;
        let centre = match random.bits() % 12 {
            0 | 1 => random.between(least, most).exp2(),
            2 => random.between(-60.0, 60.0).exp2(),
            3 => random.between(0.0, -least + 2.0),
            4 => random.between(0.0, 40.0),
            5 => random.between(0.0, 6.0),
            6 | 7 => random.between(0.0, 1.6),
            8 => random.pick(&LANDMARKS),
            9 => random.between(0.0, 50.0).exp2().round() * FRAC_PI_2,
            // Ties for rounding, and whole numbers.
            10 => random.between(0.0, 54.0).exp2().round() / 2.0,
            // Where exponentials overflow, turn subnormal, and vanish.
            _ => {
                let exponent = random.pick(&[least - 1.0, 2.0 - most, most, most + 1.0]);
                exponent * random.pick(&[1.0, LN_2, 2_f64.log10()])
            }
        };
        let x = self.signed_near(centre);
        self.dtype.round(x)
    }

    /// `x` itself or a number near it: anything from a ULP to a tenth away.
    fn near(&mut self, x: f64) -> f64 {
        let distance = self.random.between(self.dtype.ulp(1.0).log2() - 4.0, -3.0);
        x + x * self.random.between(-1.0, 1.0) * distance.exp2()
    }

    fn signed_near(&mut self, x: f64) -> f64 {
        self.near(x) * self.random.pick(&[1.0, -1.0])
    }
}
