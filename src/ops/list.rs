//! The list of the standard ops.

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
                erfinv lgamma digamma i0 i1 sinc logit xlogy bce_with_logits nan_to_num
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
            // A row op has no `_grad`.
            Num, Never, Float: sum amax amin;
            Num, Never, Never: argmax argmin;
            Float, Never, Float:
                mean logsumexp l2_norm var softmax log_softmax softmax_pullback
                log_softmax_pullback rms_norm layer_norm;
            FloatAndIndex, Never, FloatAndIndex: cross_entropy;
        }
    };
}
pub(crate) use standard_ops;
