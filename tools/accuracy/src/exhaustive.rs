//! Tries every input of a one-input op, in f32 or a half.

use opsmith::{bf16, f16};
use rayon::prelude::*;

use crate::bound::{Bound, Dtype};
use crate::measure::{Finding, worst_of};
use crate::ops::{Form, Op, run};
use crate::oracle::Oracle;

/// How many consecutive f32s are tried at once. A block never spans two exponents.
const BLOCK: usize = 2048;
/// How near the oracle must be to a line, relatively: at most a millionth of an f32 ULP.
const STRAIGHTNESS: f64 = 1.0 / (1_u64 << 44) as f64;

fn alpha(op: Op, dtype: Dtype) -> f64 {
    match op.form {
        Form::Alpha(alpha) => dtype.round(alpha),
        _ => 0.0,
    }
}

pub fn every_half(op: Op, dtype: Dtype) -> Finding {
    let widen = |bits| match dtype {
        Dtype::F16 => f16::from_bits(bits).to_f64(),
        _ => bf16::from_bits(bits).to_f64(),
    };
    let inputs = (0..=u16::MAX).map(|bits| [widen(bits), alpha(op, dtype), 0.0]);
    worst_of(op, dtype, &inputs.collect::<Vec<_>>())
}

/// The worst f32 input of each of `ops`, which share a formula and so its evaluation.
pub fn every_f32(ops: &[Op]) -> Vec<Finding> {
    (0..1_u32 << 31)
        .into_par_iter()
        .step_by(BLOCK)
        .fold(|| Sweep::new(ops), Sweep::try_both_signs)
        .map(|sweep| sweep.worst)
        .reduce(
            || vec![Finding::NONE; ops.len()],
            |a, b| a.into_iter().zip(b).map(|(a, b)| a.worse(b)).collect(),
        )
}

/// One thread's buffers, and the worst that it has found for each op.
struct Sweep<'a> {
    ops: &'a [Op],
    bounds: Vec<Bound>,
    oracle: Oracle,
    alpha: f64,
    inputs: Vec<f32>,
    results: Vec<f32>,
    exact: Vec<f64>,
    worst: Vec<Finding>,
}

impl<'a> Sweep<'a> {
    fn new(ops: &'a [Op]) -> Self {
        let bound = |op: &Op| Bound::of(op.name, Dtype::F32);
        Self {
            ops,
            bounds: ops.iter().map(bound).collect(),
            oracle: Oracle::find(ops[0].formula()),
            alpha: alpha(ops[0], Dtype::F32),
            inputs: vec![0.0; BLOCK],
            results: vec![0.0; BLOCK],
            exact: vec![0.0; BLOCK],
            worst: vec![Finding::NONE; ops.len()],
        }
    }

    fn try_both_signs(mut self, first_bits: u32) -> Self {
        for (i, x) in self.inputs.iter_mut().enumerate() {
            *x = f32::from_bits(first_bits + i as u32);
        }
        self.ask_oracle();
        self.compare();

        self.inputs.iter_mut().for_each(|x| *x = -*x);
        match self.ops[0].form {
            Form::Even => {}
            Form::Odd => self.exact.iter_mut().for_each(|y| *y = -*y),
            _ => self.ask_oracle(),
        }
        self.compare();
        self
    }

    /// Fills in the true values of the block.
    ///
    /// Over most of the f32s, those that are tiny, huge or outside its domain, a function is a
    /// constant or a line. A block is so narrow that a smooth function which is on one line at
    /// its ends and its thirds stays on it between them, so there the line stands in for the
    /// oracle. It never does for a correctly rounded op, which may have steps.
    fn ask_oracle(&mut self) {
        let oracle = |x: f32| self.oracle.in_f64([x.into(), self.alpha, 0.0]);
        if !self.bounds[0].is_correctly_rounded() {
            let places = [0, BLOCK / 3, 2 * BLOCK / 3, BLOCK - 1];
            let probes = places.map(|i| oracle(self.inputs[i]));
            let [first, .., last] = probes;
            if probes.iter().all(|y| y.to_bits() == first.to_bits())
                || probes.iter().all(|y| y.is_nan())
            {
                return self.exact.fill(first);
            }
            let step = (last - first) / (BLOCK - 1) as f64;
            let line = |i: usize| first + step * f64::from(i as i32);
            let is_on_line = |(i, y): (usize, f64)| (y - line(i)).abs() < y.abs() * STRAIGHTNESS;
            if places.into_iter().zip(probes).all(is_on_line) {
                for (i, y) in self.exact.iter_mut().enumerate() {
                    *y = line(i);
                }
                return;
            }
        }
        for (y, &x) in self.exact.iter_mut().zip(&self.inputs) {
            *y = oracle(x);
        }
    }

    fn compare(&mut self) {
        for ((&op, &bound), worst) in self.ops.iter().zip(&self.bounds).zip(&mut self.worst) {
            let inputs = [&self.inputs[..], &[self.alpha as f32], &[]];
            run(op, inputs, &mut self.results);
            let first = self.inputs[0].into();
            if !any_exceeds(bound, worst.error, first, &self.results, &self.exact) {
                continue;
            }
            for ((&x, &result), &exact) in self.inputs.iter().zip(&self.results).zip(&self.exact) {
                *worst = worst.worse(Finding {
                    error: bound.error(&[x.into()], result.into(), exact.into()),
                    input: [x.into(), self.alpha, 0.0],
                });
            }
        }
    }
}

/// Whether any error may be above `record`: the block's `first` argument, the least in magnitude, is allowed the least.
/// Nearly every block ends here, so it uses wide vectors.
fn any_exceeds(bound: Bound, record: f64, first: f64, results: &[f32], exact: &[f64]) -> bool {
    #[inline(always)]
    fn scan(mut bound: Bound, record: f64, first: f64, results: &[f32], exact: &[f64]) -> bool {
        // A constant lets the compiler drop the other dtypes' code.
        bound.dtype = Dtype::F32;
        // An iterator's `fold` would be compiled apart, without the caller's target features.
        let mut any = false;
        for (&result, &exact) in results.iter().zip(exact) {
            any |= bound.error(&[first], result.into(), exact.into()) > record;
        }
        any
    }

    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512dq,avx512vl")]
        fn scan_avx512(
            bound: Bound,
            record: f64,
            first: f64,
            results: &[f32],
            exact: &[f64],
        ) -> bool {
            scan(bound, record, first, results, exact)
        }
        if is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: the processor has these two features, which imply the third.
            return unsafe { scan_avx512(bound, record, first, results, exact) };
        }
    }
    scan(bound, record, first, results, exact)
}
