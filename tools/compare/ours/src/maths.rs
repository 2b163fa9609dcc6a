//! The maths functions and activations. This is a module of their two binaries, not of the library,
//! so that a change of `COMPARE_OPS` rebuilds no others.

use compare_ours::{named, writing, zeros};
use opsmith::prelude::*;
use worker::{Case, Dtype, Forms};

/// Whether to compile an op's loops. If `COMPARE_OPS` is set at build time, it lists those wanted.
const fn is_wanted(op: &str) -> bool {
    let Some(list) = option_env!("COMPARE_OPS") else {
        return true;
    };
    let (list, op) = (list.as_bytes(), op.as_bytes());
    let (mut at, mut start, mut same) = (0, 0, true);
    while at <= list.len() {
        if at < list.len() && list[at] != b' ' {
            same = same && at - start < op.len() && list[at] == op[at - start];
        } else if same && at - start == op.len() {
            return true;
        } else {
            (start, same) = (at + 1, true);
        }
        at += 1;
    }
    false
}

/// Values that leave the usual path of some function: by its domain, its range, or a large angle.
fn awkward_values(dtype: Dtype) -> [(&'static str, f64); 10] {
    let [subnormal, its_logarithm, far] = match dtype {
        Dtype::F64 => [1e-310, -720.0, 2000.5],
        _ => [1e-40, -95.0, 200.5],
    };
    [
        ("0", 0.0),
        ("NaN", f64::NAN),
        ("inf", f64::INFINITY),
        ("-inf", f64::NEG_INFINITY),
        ("-1", -1.0),
        ("far left", -far),
        ("far right", far),
        ("1e30", 1e30),
        ("subnormal", subnormal),
        ("subnormal exp", its_logarithm),
    ]
}

/// A case's inputs, with any `awkward` value in a third of each, in no pattern.
fn inputs<T: Float, const N: usize>(case: &Case, awkward: Option<f64>) -> [Tensor<T>; N] {
    std::array::from_fn(|input| {
        let mut random = fastrand::Rng::with_seed(input as u64);
        let mut mixed = |value: f32| {
            awkward
                .filter(|_| random.u8(..3) == 0)
                .unwrap_or(value.into())
        };
        let values = Vec::from_iter(case.values(input).into_iter().map(&mut mixed));
        (Tensor::from_vec(values, &case.shape[..]).and_then(|values| values.cast()))
            .expect("the input fits in memory")
    })
}

pub fn prepare<T: Float + Into<f64> + From<f32>>(case: &Case) -> Forms {
    match case.section.as_str() {
        _ if case.binary != env!("CARGO_BIN_NAME") => Forms::new(),
        "awkward" => {
            let awkward = awkward_values(case.dtype).map(|(name, value)| (name, Some(value)));
            ([("ordinary", None)].into_iter().chain(awkward))
                .flat_map(|(name, value)| named(name, call::<T>(case, value)))
                .collect()
        }
        _ => call::<T>(case, None),
    }
}

fn call<T: Float + Into<f64> + From<f32>>(case: &Case, awkward: Option<f64>) -> Forms {
    let output = || zeros::<T>(&case.shape);
    macro_rules! op {
        ($op:ident, $forms:expr) => {
            if const { is_wanted(stringify!($op)) } && case.op == stringify!($op) {
                return $forms;
            }
        };
    }
    macro_rules! unary {
        ($($op:ident $into:ident),*) => {$(op!($op, {
            let [x] = inputs::<T, 1>(case, awkward);
            writing([output()], move |[out]| x.$into(out))
        });)*};
    }
    macro_rules! binary {
        ($($op:ident $into:ident),*) => {$(op!($op, {
            let [x, y] = inputs::<T, 2>(case, awkward);
            writing([output()], move |[out]| x.$into(&y, out))
        });)*};
    }
    macro_rules! with_alpha {
        ($($op:ident $into:ident),*) => {$(op!($op, {
            let ([x], alpha) = (inputs::<T, 1>(case, awkward), <T as From<f32>>::from(case.params[0] as f32));
            writing([output()], move |[out]| x.$into(alpha, out))
        });)*};
    }
    macro_rules! fast {
        ($($op:ident $into:ident),*) => {$(op!($op, {
            let [x] = inputs::<T, 1>(case, awkward);
            writing([output()], move |[out]| fast::$op::$into(&x, out))
        });)*};
    }
    if case.section == "fast" {
        fast! {
            exp exp_into, exp2 exp2_into, ln ln_into, log2 log2_into, sin sin_into, cos cos_into,
            tanh tanh_into, erf erf_into, sigmoid sigmoid_into, silu silu_into, gelu gelu_into,
            gelu_tanh gelu_tanh_into, softplus softplus_into
        }
    }
    unary! {
        exp exp_into, exp2 exp2_into, exp10 exp10_into, exp_m1 exp_m1_into,
        ln ln_into, log2 log2_into, log10 log10_into, ln_1p ln_1p_into,
        sqrt sqrt_into, rsqrt rsqrt_into, cbrt cbrt_into,
        sin sin_into, cos cos_into, tan tan_into, asin asin_into, acos acos_into, atan atan_into,
        sinh sinh_into, cosh cosh_into, tanh tanh_into,
        asinh asinh_into, acosh acosh_into, atanh atanh_into, erf erf_into, erfc erfc_into,
        relu relu_into, selu selu_into, sigmoid sigmoid_into, log_sigmoid log_sigmoid_into,
        silu silu_into, gelu gelu_into, gelu_tanh gelu_tanh_into,
        hard_sigmoid hard_sigmoid_into, hard_swish hard_swish_into,
        softplus softplus_into, softsign softsign_into, mish mish_into,
        lgamma lgamma_into, digamma digamma_into, i0 i0_into, i1 i1_into, sinc sinc_into,
        erfinv erfinv_into, logit logit_into
    }
    binary! {
        powf powf_into, hypot hypot_into, atan2 atan2_into, logaddexp logaddexp_into,
        xlogy xlogy_into, bce_with_logits bce_with_logits_into
    }
    with_alpha! { leaky_relu leaky_relu_into, elu elu_into, celu celu_into }
    op!(sincos, {
        let [x] = inputs::<T, 1>(case, awkward);
        writing([output(), output()], move |[sine, cosine]| {
            x.sincos_into(sine, cosine)
        })
    });
    eprintln!("{} was built without `{}`", case.binary, case.op);
    Forms::new()
}
