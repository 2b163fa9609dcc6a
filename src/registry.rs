//! The standard ops by name, for a graph executor. Needs the feature `registry`.
//!
//! ```
//! use opsmith::Tensor;
//!
//! let x = Tensor::from_vec(vec![-1.0_f32, 0.5, 9.0], [3])?;
//! let clip = opsmith::find("clip").expect("a standard op");
//! let results = clip.call(&[(&x).into(), 0.into(), 6.into()])?;
//! assert_eq!(results[0].downcast_ref::<f32>()?.to_vec()?, [0.0, 0.5, 6.0]);
//! # Ok::<(), opsmith::Error>(())
//! ```
//!
//! The feature compiles every op and gradient for every type ahead of time, which is slow to build.

use crate::__private::{Anchor, table};
pub use opsmith_runtime::registry::{AnyOperand, AnyOutput, AnyTensor, StandardOp};

/// The standard op with this name.
pub fn find(name: &str) -> Option<&'static StandardOp> {
    all().iter().find(|op| op.name() == name)
}

/// Every standard op.
pub fn all() -> &'static [StandardOp] {
    ALL
}

macro_rules! registry {
    ($($value:ident, $grad:ident, $backward:ident: $($op:ident)*;)*) => {
        static ALL: &[StandardOp] = &[$($(
            table::entry::<<Anchor as crate::ops::$op>::__Op, table::$value, table::$grad, table::$backward>(),
        )*)*];
    };
}

// By the types at which each has its value, its `_grad` and its `_backward`.
registry! {
    Num, Float, Float:
        add sub mul div rem remainder floor_divide neg abs sign square maximum minimum max min clip
        mul_add floor ceil trunc round round_ties_even relu;
    Float, Float, Float:
        recip sqrt copysign exp exp2 exp10 exp_m1 ln log2 log10 ln_1p powf cbrt rsqrt hypot sin cos
        tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc leaky_relu elu celu selu
        sigmoid log_sigmoid silu gelu gelu_tanh hard_sigmoid hard_swish softplus softsign mish
        logaddexp;
    Float, Never, Float: sincos;
    Element, Float, Float: select;
    Element, Never, Never:
        equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor
        logical_not;
    Float, Never, Never: is_nan is_infinite is_finite is_sign_negative;
    Int, Never, Never: pow bitwise_and bitwise_or bitwise_xor bitwise_not left_shift right_shift;
}
