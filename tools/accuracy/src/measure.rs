//! Runs an op on chosen inputs, and holds each result against the oracle.

use opsmith::{bf16, f16};

use crate::bound::{Bound, Dtype};
use crate::ops::{Op, Real, run};
use crate::oracle::Oracle;

/// Up to three arguments, each exact in the dtype that is measured.
pub type Input = [f64; 3];

/// An input and its error.
#[derive(Clone, Copy)]
pub struct Finding {
    pub error: f64,
    pub input: Input,
}

impl Finding {
    /// Loses to every real finding.
    pub const NONE: Self = Self {
        error: -1.0,
        input: [0.0; 3],
    };

    /// A tie goes to `self`, so that the worst input doesn't depend on the threads.
    pub fn worse(self, other: Self) -> Self {
        if other.error > self.error {
            other
        } else {
            self
        }
    }
}

fn results<T: Real + Into<f64>>(op: Op, inputs: &[Input]) -> Vec<f64> {
    let column = |i: usize| -> Vec<T> { inputs.iter().map(|input| T::narrow(input[i])).collect() };
    let mut out = column(0);
    run(op, [&column(0), &column(1), &column(2)], &mut out);
    out.into_iter().map(Into::into).collect()
}

/// The worst of `inputs`, which all have the same parameter if the op has one.
pub fn worst_of(op: Op, dtype: Dtype, inputs: &[Input]) -> Finding {
    let results = match dtype {
        Dtype::F16 => results::<f16>(op, inputs),
        Dtype::Bf16 => results::<bf16>(op, inputs),
        Dtype::F32 => results::<f32>(op, inputs),
        Dtype::F64 => results::<f64>(op, inputs),
    };
    let (oracle, bound) = (Oracle::find(op.formula()), Bound::of(op.name, dtype));
    let findings = inputs.iter().zip(results).map(|(&input, result)| Finding {
        error: bound.error(&input, result, oracle.exact(dtype, input)),
        input,
    });
    findings.fold(Finding::NONE, Finding::worse)
}
