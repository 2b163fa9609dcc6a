//! The fast tier: its bounds where the standard ops' tables don't reach, its ranges and its limits.

use std::f64::consts::FRAC_PI_2;

use super::bound::{Dtype, parts};
use super::random::Random;
use super::{Sample, WORST, assert_none, draw, evaluate, every_half, failures, oracle};
use opsmith::__private::{Anchor, table};
use opsmith::registry::StandardOp;
use opsmith::{Result, fast};

macro_rules! ops {
    ($($op:ident)*) => {
        &[$(table::entry::<<Anchor as fast::$op>::__Op, table::Float, table::Float, table::Never>()),*]
    };
}

pub static OPS: &[StandardOp] =
    ops!(exp exp2 ln log2 sin cos tanh erf sigmoid silu gelu gelu_tanh softplus);

/// The same part of the fast op, if a name is of a standard op that has one.
pub fn counterpart(name: &str) -> Option<String> {
    let (is_fast, op, _) = parts(name);
    (!is_fast && OPS.iter().any(|each| each.name() == op)).then(|| format!("fast::{name}"))
}

fn samples(op: &str, inputs: impl Iterator<Item = f64>) -> Vec<Sample> {
    // At negative infinity the gates' formulas are zero times that.
    let least = if op.contains("elu") || op == "silu" {
        -1e39
    } else {
        f64::NEG_INFINITY
    };
    let exact = |x: f64| {
        if x.is_nan() {
            x
        } else {
            oracle(op, x.max(least), 0.0)
        }
    };
    inputs.map(|x| (vec![x], exact(x).into())).collect()
}

#[test]
fn a_sample_of_f32_and_every_half() {
    let (mut random, mut found) = (Random(0), Vec::new());
    for op in OPS.iter().map(StandardOp::name) {
        let name = format!("fast::{op}");
        assert!(
            WORST.contains(&format!("\n{name}\t")),
            "tools/accuracy hasn't measured {name}"
        );
        let drawn = samples(op, (0..8192).map(|_| draw(&mut random)));
        found.extend(failures(&name, Dtype::F32, &drawn));
        for dtype in [Dtype::F16, Dtype::Bf16] {
            found.extend(failures(&name, dtype, &samples(op, every_half(dtype))));
        }
    }
    assert_none(&found);
}

/// The standard ops' derivatives in f64 are other code, which mpmath's values hold to 16 ULP.
#[test]
fn derivatives_in_f32() -> Result<()> {
    let (mut random, mut found) = (Random(1), Vec::new());
    for op in OPS.iter().map(StandardOp::name) {
        let ends = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let mut drawn = samples(op, (0..4096).map(|_| draw(&mut random)).chain(ends));
        let slopes = evaluate::<f64>(&format!("{op}:d0"), &drawn)?;
        for (sample, slope) in drawn.iter_mut().zip(slopes) {
            sample.1 = slope.into();
        }
        found.extend(failures(&format!("fast::{op}:d0"), Dtype::F32, &drawn));
    }
    assert_none(&found);
    Ok(())
}

/// A bound in ULP would allow a sine above 1, whose `asin` is a NaN, or a `sigmoid(inf)` below it.
#[test]
fn none_leaves_its_range_or_misses_its_limits() -> Result<()> {
    let mut random = Random(2);
    let mut near = |centre: f64, reach: f64| {
        let x = centre + random.between(-reach, reach);
        (vec![x], 0.0.into())
    };
    let mut inputs = Vec::<Sample>::new();
    for (centre, reach) in [
        (FRAC_PI_2, 1e-3),
        (FRAC_PI_2, 3e-8),
        (0.0, 3e-8),
        (0.0, 40.0),
    ] {
        inputs.extend((0..8192).map(|_| near(centre, reach)));
    }
    for evaluate in [evaluate::<f32>, evaluate::<f64>] {
        for op in ["sin", "cos", "tanh", "erf", "sigmoid"] {
            let results = evaluate(&format!("fast::{op}"), &inputs)?;
            let beyond = inputs.iter().zip(results).find(|pair| pair.1.abs() > 1.0);
            assert!(beyond.is_none(), "{op}: {beyond:?}");
        }
        let (infinity, nan) = (f64::INFINITY, f64::NAN);
        let ends = [-infinity, 0.0, infinity].map(|x| (vec![x], 0.0.into()));
        for (ops, expected) in [
            ("exp exp2", [0.0, 1.0, infinity]),
            ("ln log2", [nan, -infinity, infinity]),
            ("sin", [nan, 0.0, nan]),
            ("cos", [nan, 1.0, nan]),
            ("tanh erf", [-1.0, 0.0, 1.0]),
            ("sigmoid", [0.0, 0.5, 1.0]),
            ("silu gelu gelu_tanh", [-0.0, 0.0, infinity]),
        ] {
            for op in ops.split(' ') {
                let found = evaluate(&format!("fast::{op}"), &ends)?;
                assert_eq!(format!("{op} {found:?}"), format!("{op} {expected:?}"));
            }
        }
    }
    Ok(())
}
