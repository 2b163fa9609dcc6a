//! Every standard op on floats against its scalar function, at the stated tolerance and no more.

use crate::common::{is_within_tolerance, vector};
use crate::devices::{any_normal, minimal, near_one, poor};
use opsmith::prelude::*;
use opsmith::{Result, Wgpu};

const SPECIAL: [f32; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    -3.0,
    45.0,
    1e9,
    f32::MIN_POSITIVE,
    -f32::MIN_POSITIVE,
    f32::MAX,
    f32::MIN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

/// Normal numbers of any size, of one size, and near 1. Then every three special values, which an op
/// of fewer arguments needs only the first of.
fn columns(count: usize) -> [Vec<f32>; 3] {
    let (mut random, mut rows) = (fastrand::Rng::with_seed(6), Vec::new());
    for row in 0..count {
        let size = any_normal(&mut random);
        let mut draw = |()| match row % 4 {
            0 => any_normal(&mut random),
            1 => Some(size * near_one(&mut random, 2))
                .filter(|x| x.is_normal())
                .unwrap_or(size),
            2 => near_one(&mut random, 8),
            _ => near_one(&mut random, 2),
        };
        rows.push([(); 3].map(&mut draw));
    }
    let special =
        |row: usize| [0, 1, 2].map(|arg| SPECIAL[row / SPECIAL.len().pow(arg) % SPECIAL.len()]);
    rows.extend((0..SPECIAL.len().pow(3)).map(special));
    [0, 1, 2].map(|column| rows.iter().map(|row| row[column]).collect())
}

struct Sweep {
    /// The rows before the special ones.
    count: usize,
    columns: [Vec<f32>; 3],
    failures: Vec<String>,
}

impl Sweep {
    fn check<T: Into<f64>, const N: usize>(
        &mut self,
        name: &str,
        found: Vec<T>,
        scalar: fn([f32; N]) -> T,
    ) {
        assert_eq!(found.len(), self.columns[0].len());
        let rows = found
            .into_iter()
            .take(self.count + SPECIAL.len().pow(N as u32));
        let failures = rows.enumerate().filter_map(|(row, found)| {
            let args = std::array::from_fn(|arg| self.columns[arg][row]);
            let (found, expected) = (found.into(), scalar(args).into());
            (!is_within_tolerance(found, expected))
                .then(|| format!("{name}{args:?} is {found}, not {expected}"))
        });
        let failures: Vec<_> = failures.take(3).collect();
        self.failures.extend(failures);
    }
}

fn sweep(device: &Wgpu) -> Result<()> {
    let count = std::env::var("OPSMITH_WGPU_POINTS").map_or(4000, |count| count.parse().unwrap());
    let mut sweep = Sweep {
        count,
        columns: columns(count),
        failures: Vec::new(),
    };
    let [x, y, z] = [0, 1, 2].map(|column| vector(device, &sweep.columns[column]));
    let (x, y, z) = (x?, y?, z?);
    macro_rules! unary {
        ($($op:ident $(($($param:expr),*))?)*) => {$(
            let found = x.$op($($($param),*)?)?.to_vec()?;
            sweep.check(stringify!($op), found, |[x]| $op(x, $($($param),*)?));
        )*};
    }
    macro_rules! binary {
        ($($op:ident)*) => {$(
            sweep.check(stringify!($op), x.$op(&y)?.to_vec()?, |[x, y]| $op(x, y));
        )*};
    }
    unary! {
        neg abs sign square clip(-1.5, 6.0) recip sqrt floor ceil trunc round round_ties_even
        exp exp2 exp10 exp_m1 ln log2 log10 ln_1p cbrt rsqrt sin cos tan asin acos atan
        sinh cosh tanh asinh acosh atanh erf erfc relu leaky_relu(0.1) elu(1.5) celu(0.7) selu
        sigmoid log_sigmoid silu gelu gelu_tanh hard_sigmoid hard_swish softplus softsign mish
        erfinv lgamma digamma i0 i1 sinc logit nan_to_num(0.0, 9.0, -9.0)
        is_nan is_infinite is_finite is_sign_negative logical_not
    }
    binary! {
        add sub mul div rem remainder floor_divide maximum minimum max min copysign powf hypot atan2
        logaddexp equal not_equal less less_equal greater greater_equal
        logical_and logical_or logical_xor xlogy bce_with_logits
    }
    sweep.check("mul_add", x.mul_add(&y, &z)?.to_vec()?, |[x, y, z]| {
        mul_add(x, y, z)
    });
    let chosen = x.is_sign_negative()?.select::<f32>(&y, &z)?.to_vec()?;
    sweep.check("select", chosen, |[x, y, z]| {
        select(x.is_sign_negative(), y, z)
    });
    let (sines, cosines) = x.sincos()?;
    sweep.check("sincos", sines.to_vec()?, |[x]| sincos(x).0);
    sweep.check("sincos", cosines.to_vec()?, |[x]| sincos(x).1);
    assert!(sweep.failures.is_empty(), "{}", sweep.failures.join("\n"));
    Ok(())
}

#[test]
fn every_standard_op_keeps_it_with_no_optional_feature() -> Result<()> {
    sweep(&or_skip!(minimal()))
}

#[test]
#[ignore = "its shaders take half a minute to compile"]
fn every_standard_op_keeps_it_on_a_poor_adapter() -> Result<()> {
    sweep(&or_skip!(poor()))
}

#[test]
fn it_holds_where_the_built_in_functions_fail() -> Result<()> {
    let x = vector(&or_skip!(minimal()), &[45.0_f32, 1e9])?;
    assert_eq!(x.tanh()?.to_vec()?, [1.0, 1.0]);
    // From mpmath.
    assert!(is_within_tolerance(
        x.sin()?.to_vec()?[1].into(),
        0.545_843_42
    ));
    Ok(())
}
