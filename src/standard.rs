//! The list of the standard ops, and their definitions for kernels-gen, which compile no loop.

use crate::__private::{Anchor, Declared, ir, methods, reach};

/// Gives a macro every standard op, by the types at which it has its value, its `_grad` and its
/// `_backward`.
macro_rules! standard_ops {
    ($then:ident) => {
        $then! {
            Num, Float, Float:
                add sub mul div rem remainder floor_divide neg abs sign square maximum minimum max
                min clip mul_add floor ceil trunc round round_ties_even relu;
            Float, Float, Float:
                recip sqrt copysign exp exp2 exp10 exp_m1 ln log2 log10 ln_1p powf cbrt rsqrt hypot
                sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc
                leaky_relu elu celu selu sigmoid log_sigmoid silu gelu gelu_tanh hard_sigmoid
                hard_swish softplus softsign mish logaddexp;
            Float, Never, Float: sincos;
            Element, Float, Float: select;
            Element, Never, Never:
                equal not_equal less less_equal greater greater_equal logical_and logical_or
                logical_xor logical_not;
            Float, Never, Never: is_nan is_infinite is_finite is_sign_negative;
            Int, Never, Never:
                pow bitwise_and bitwise_or bitwise_xor bitwise_not left_shift right_shift;
        }
    };
}
#[cfg(feature = "registry")]
pub(crate) use standard_ops;

/// A name, with its op and what a caller needs to know of that op's gradient.
pub type Definition = (
    &'static str,
    &'static ir::Op<'static>,
    &'static reach::Summary<'static>,
);

const fn definition<K: Declared>(name: &'static str) -> Definition {
    (name, K::OP, K::SUMMARY)
}

macro_rules! definitions {
    ($module:ident: $($op:ident)*) => {
        &[$(definition::<<Anchor as $module::$op>::__Op>(stringify!($op))),*]
    };
    ($($($class:ident),*: $($op:ident)*;)*) => {{
        use crate::ops;
        definitions!(ops: $($($op)*)*)
    }};
}

/// Every standard op.
pub const OPS: &[Definition] = standard_ops!(definitions);

/// The methods of numbers that aren't the standard op of the same name.
pub const METHODS: &[Definition] = definitions!(methods:
    clamp count_ones fract is_sign_positive leading_zeros pow powi rotate_left rotate_right signum
    sin_cos trailing_zeros wrapping_pow wrapping_rem
);
