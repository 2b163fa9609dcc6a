//! rten-vecmath's functions, which are all of f32.

use rten_simd::SimdUnaryOp;
use rten_vecmath::{
    ApproxGelu, Cos, Elu, Erf, Exp, Gelu, LeakyRelu, Ln, Ln1p, Sigmoid, Silu, Sin, Softplus, Tanh,
};
use std::mem::MaybeUninit;
use worker::{Case, Dtype, Forms, Sample, work};

fn mapping(case: &Case, op: impl SimdUnaryOp<f32> + 'static) -> Forms {
    let x = case.values(0);
    let out = vec![MaybeUninit::new(0.0); x.len()];
    let call = move |out: &mut Vec<MaybeUninit<f32>>| {
        op.map(&x, out);
    };
    let samples = |out: &Vec<MaybeUninit<f32>>, ()| {
        // SAFETY: every element began as a zero, and `map` writes only numbers.
        let element = |at: usize| unsafe { out[at].assume_init() }.into();
        vec![Sample::new(out.len(), element)]
    };
    vec![("existing", work(out, call, samples))]
}

pub fn prepare(case: &Case) -> Forms {
    let alpha = case.params.first().map_or(0.0, |&alpha| alpha as f32);
    match case.op.as_str() {
        _ if case.dtype != Dtype::F32 => Forms::new(),
        "exp" => mapping(case, Exp {}),
        "ln" => mapping(case, Ln {}),
        "ln_1p" => mapping(case, Ln1p {}),
        "sin" => mapping(case, Sin::new()),
        "cos" => mapping(case, Cos::new()),
        "tanh" => mapping(case, Tanh {}),
        "erf" => mapping(case, Erf {}),
        "sigmoid" => mapping(case, Sigmoid {}),
        "silu" => mapping(case, Silu {}),
        "gelu" => mapping(case, Gelu {}),
        "gelu_tanh" => mapping(case, ApproxGelu {}),
        "softplus" => mapping(case, Softplus {}),
        "elu" => mapping(case, Elu { alpha }),
        "leaky_relu" => mapping(case, LeakyRelu { alpha }),
        _ => Forms::new(),
    }
}
