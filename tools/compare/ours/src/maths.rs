//! The maths functions and activations. This is a module of their two binaries, not of the library,
//! so that a change of `COMPARE_OPS` rebuilds no others.

use compare_ours::{inputs, writing, zeros};
use opsmith::prelude::*;
use worker::{Case, Forms};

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

pub fn prepare<T: Float + Into<f64> + From<f32>>(case: &Case) -> Forms {
    let binary = env!("CARGO_BIN_NAME");
    if case.binary != binary {
        return Forms::new();
    }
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
            let [x] = inputs::<T, 1>(case);
            writing([output()], move |[out]| x.$into(out))
        });)*};
    }
    macro_rules! binary {
        ($($op:ident $into:ident),*) => {$(op!($op, {
            let [x, y] = inputs::<T, 2>(case);
            writing([output()], move |[out]| x.$into(&y, out))
        });)*};
    }
    macro_rules! with_alpha {
        ($($op:ident $into:ident),*) => {$(op!($op, {
            let ([x], alpha) = (inputs::<T, 1>(case), <T as From<f32>>::from(case.params[0] as f32));
            writing([output()], move |[out]| x.$into(alpha, out))
        });)*};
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
        softplus softplus_into, softsign softsign_into, mish mish_into
    }
    binary! { powf powf_into, hypot hypot_into, atan2 atan2_into, logaddexp logaddexp_into }
    with_alpha! { leaky_relu leaky_relu_into, elu elu_into, celu celu_into }
    op!(sincos, {
        let [x] = inputs::<T, 1>(case);
        writing([output(), output()], move |[sine, cosine]| {
            x.sincos_into(sine, cosine)
        })
    });
    eprintln!("{binary} was built without `{}`", case.op);
    Forms::new()
}
