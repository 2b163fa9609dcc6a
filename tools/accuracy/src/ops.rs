//! The ops that are measured, and how each is called on a block of inputs.

use crate::bound::parts;
use opsmith::prelude::*;

/// A float dtype, whose every value is an f64.
pub trait Real: Float {
    fn narrow(x: f64) -> Self;
}

macro_rules! reals {
    ($($type:ty, $narrow:expr;)*) => {$(
        impl Real for $type {
            fn narrow(x: f64) -> Self {
                $narrow(x)
            }
        }
    )*};
}

reals! {
    f16, |x| f16::from_f32(x as f32);
    bf16, |x| bf16::from_f32(x as f32);
    f32, |x| x as f32;
    f64, |x| x;
}

/// What an op takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// One input, with no symmetry to use.
    Unary,
    /// One input, and `f(-x) = -f(x)`.
    Odd,
    /// One input, and `f(-x) = f(x)`.
    Even,
    /// One input and a parameter, with the value at which every input is tried.
    Alpha(f64),
    Binary,
    Ternary,
}

#[derive(Clone, Copy)]
pub struct Op {
    /// The op's name. One output of several is `op:output`.
    pub name: &'static str,
    pub form: Form,
}

impl Op {
    pub fn arguments(self) -> usize {
        match self.form {
            Form::Unary | Form::Odd | Form::Even => 1,
            Form::Alpha(_) | Form::Binary => 2,
            Form::Ternary => 3,
        }
    }

    /// The name of the oracle's formula.
    pub fn formula(self) -> &'static str {
        match parts(self.name) {
            (_, op, "") => op,
            (_, _, output) => output,
        }
    }

    /// Its name, without that of an output.
    pub fn path(self) -> &'static str {
        match parts(self.name) {
            (true, ..) => self.name,
            (false, op, _) => op,
        }
    }
}

/// `op_into`, with the arguments of its form.
macro_rules! call {
    (Alpha, $into:ident, $inputs:ident, $out:ident) => {
        view($inputs[0])?.$into($inputs[1][0], $out)
    };
    (Binary, $into:ident, $inputs:ident, $out:ident) => {
        view($inputs[0])?.$into(view($inputs[1])?, $out)
    };
    (Ternary, $into:ident, $inputs:ident, $out:ident) => {
        view($inputs[0])?.$into(view($inputs[1])?, view($inputs[2])?, $out)
    };
    ($unary:ident, $into:ident, $inputs:ident, $out:ident) => {
        view($inputs[0])?.$into($out)
    };
}

macro_rules! ops {
    ($($name:ident $into:ident $form:ident $(($alpha:literal))?,)* ; $($fast:ident $fast_into:ident $fast_form:ident,)*) => {
        pub const OPS: &[Op] = &[
            $(Op { name: stringify!($name), form: Form::$form $(($alpha))? },)*
            Op { name: "sincos:sin", form: Form::Odd },
            Op { name: "sincos:cos", form: Form::Even },
            $(Op { name: concat!("fast::", stringify!($fast)), form: Form::$fast_form },)*
        ];

        fn try_run<T: Real>(name: &str, inputs: [&[T]; 3], out: &mut [T]) -> opsmith::Result<()> {
            let shape = [out.len()];
            let out = ViewMut::from_slice(out, shape)?;
            match name {
                $(stringify!($name) => call!($form, $into, inputs, out),)*
                $(concat!("fast::", stringify!($fast)) => fast::$fast::$fast_into(&view(inputs[0])?, out),)*
                "sincos:sin" => view(inputs[0])?.sincos_into(out, &mut Tensor::zeros(shape)?),
                "sincos:cos" => view(inputs[0])?.sincos_into(&mut Tensor::zeros(shape)?, out),
                _ => unreachable!("{name} is not in OPS"),
            }
        }
    };
}

ops! {
    exp exp_into Unary,
    exp2 exp2_into Unary,
    exp10 exp10_into Unary,
    exp_m1 exp_m1_into Unary,
    ln ln_into Unary,
    log2 log2_into Unary,
    log10 log10_into Unary,
    ln_1p ln_1p_into Unary,
    powf powf_into Binary,
    cbrt cbrt_into Odd,
    rsqrt rsqrt_into Unary,
    hypot hypot_into Binary,
    sin sin_into Odd,
    cos cos_into Even,
    tan tan_into Odd,
    asin asin_into Odd,
    acos acos_into Unary,
    atan atan_into Odd,
    atan2 atan2_into Binary,
    sinh sinh_into Odd,
    cosh cosh_into Even,
    tanh tanh_into Odd,
    asinh asinh_into Odd,
    acosh acosh_into Unary,
    atanh atanh_into Odd,
    erf erf_into Odd,
    erfc erfc_into Unary,
    erfinv erfinv_into Odd,
    lgamma lgamma_into Unary,
    digamma digamma_into Unary,
    i0 i0_into Even,
    i1 i1_into Odd,
    sinc sinc_into Even,
    logit logit_into Unary,
    xlogy xlogy_into Binary,
    bce_with_logits bce_with_logits_into Binary,
    relu relu_into Unary,
    leaky_relu leaky_relu_into Alpha(0.01),
    // An alpha of 1 would round nothing.
    elu elu_into Alpha(1.3),
    celu celu_into Alpha(1.3),
    selu selu_into Unary,
    sigmoid sigmoid_into Unary,
    log_sigmoid log_sigmoid_into Unary,
    silu silu_into Unary,
    gelu gelu_into Unary,
    gelu_tanh gelu_tanh_into Unary,
    hard_sigmoid hard_sigmoid_into Unary,
    hard_swish hard_swish_into Unary,
    softplus softplus_into Unary,
    softsign softsign_into Odd,
    mish mish_into Unary,
    logaddexp logaddexp_into Binary,
    add add_into Binary,
    sub sub_into Binary,
    mul mul_into Binary,
    div div_into Binary,
    rem rem_into Binary,
    remainder remainder_into Binary,
    floor_divide floor_divide_into Binary,
    mul_add mul_add_into Ternary,
    recip recip_into Odd,
    sqrt sqrt_into Unary,
    floor floor_into Unary,
    ceil ceil_into Unary,
    trunc trunc_into Odd,
    round round_into Odd,
    round_ties_even round_ties_even_into Odd,
    ;
    exp exp_into Unary,
    exp2 exp2_into Unary,
    ln ln_into Unary,
    log2 log2_into Unary,
    sin sin_into Odd,
    cos cos_into Even,
    tanh tanh_into Odd,
    erf erf_into Odd,
    sigmoid sigmoid_into Unary,
    silu silu_into Unary,
    gelu gelu_into Unary,
    gelu_tanh gelu_tanh_into Unary,
    softplus softplus_into Unary,
}

fn view<T: Real>(block: &[T]) -> opsmith::Result<View<'_, T>> {
    View::from_slice(block, [block.len()])
}

/// Runs `op` on a block of each input. A parameter is the first element of its block.
pub fn run<T: Real>(op: Op, inputs: [&[T]; 3], out: &mut [T]) {
    try_run(op.name, inputs, out).unwrap_or_else(|error| panic!("{error}"));
}
