//! The names that mean something before rustc has resolved anything.

use crate::ir::Primitive;

/// Endings that generated methods add to an op's name.
pub(super) const METHOD_SUFFIXES: [&str; 4] = ["_into", "_assign", "_grad", "_backward"];

/// Methods of tensors and views, which would hide an op's method of the same name.
pub(super) const TENSOR_METHODS: &[&str] = &[
    "broadcast_to",
    "cast",
    "clone",
    "cuda_source",
    "device",
    "device_function",
    "flip",
    "from_raw_parts",
    "from_slice",
    "from_strided",
    "from_vec",
    "index_axis",
    "into",
    "into_vec",
    "permute",
    "reshape",
    "scalar",
    "shape",
    "slice_axis",
    "split_at",
    "t",
    "to_device",
    "to_owned",
    "to_string",
    "to_vec",
    "try_into",
    "view",
    "view_mut",
    "zeros",
    "zeros_on",
];

/// The ops of the prelude.
pub const STANDARD_OPS: &str = "\
    add sub mul div rem remainder floor_divide neg abs sign square maximum minimum max min clip \
    mul_add recip sqrt copysign pow floor ceil trunc round round_ties_even exp exp2 exp10 exp_m1 \
    ln log2 log10 ln_1p powf cbrt rsqrt hypot sin cos sincos tan asin acos atan atan2 sinh cosh \
    tanh asinh acosh atanh erf erfc relu leaky_relu elu celu selu sigmoid log_sigmoid silu gelu \
    gelu_tanh hard_sigmoid hard_swish softplus softsign mish logaddexp equal not_equal less \
    less_equal greater greater_equal is_nan is_infinite is_finite is_sign_negative logical_and \
    logical_or logical_xor logical_not select bitwise_and bitwise_or bitwise_xor bitwise_not \
    left_shift right_shift sum mean amax amin logsumexp l2_norm var argmax argmin softmax \
    log_softmax softmax_pullback log_softmax_pullback rms_norm layer_norm cross_entropy lgamma \
    digamma erfinv i0 i1 sinc logit xlogy nan_to_num bce_with_logits";

/// The built-in attributes that could be an op's name.
const ATTRIBUTES: &str = "\
    allow cfg cold coverage deny deprecated doc expect feature forbid fundamental ignore inline \
    lang link linkage marker naked optimize path repr sanitize stable unstable used warn";

/// Whether a call of this name may be probed by an import, for a better error if it isn't an op.
///
/// rustc refuses to import a macro's item that shadows a glob's, as a user's `relu` shadows the
/// prelude's, or to import a macro that is named like an attribute.
pub(super) fn is_probed(name: &str) -> bool {
    !listed(STANDARD_OPS, name) && !listed(ATTRIBUTES, name)
}

/// The methods of Rust's number types that are primitives, with their counts of arguments.
pub(super) const PRIMITIVE_METHODS: &[(&str, Primitive, usize)] = &[
    ("mul_add", Primitive::MulAdd, 2),
    ("sqrt", Primitive::Sqrt, 0),
    ("floor", Primitive::Floor, 0),
    ("ceil", Primitive::Ceil, 0),
    ("trunc", Primitive::Trunc, 0),
    ("round_ties_even", Primitive::RoundTiesEven, 0),
    ("to_bits", Primitive::ToBits, 0),
    ("wrapping_add", Primitive::Add, 1),
    ("wrapping_sub", Primitive::Sub, 1),
    ("wrapping_mul", Primitive::Mul, 1),
    ("wrapping_div", Primitive::Div, 1),
    ("wrapping_neg", Primitive::Neg, 0),
];

/// The signature of a method of `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// This many more `T`, to a `T`.
    Uniform(usize),
    /// An integer, to a `T`.
    Counted,
    /// To a `bool`.
    Test,
    /// To a `u32`.
    Count,
    /// To two `T`.
    Pair,
}

/// The methods of Rust's number types that are ops of the same name in `__private::methods`.
pub const METHOD_OPS: &[(Method, &str)] = &[
    (
        Method::Uniform(0),
        "abs signum recip round fract exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos tan asin \
         acos atan sinh cosh tanh asinh acosh atanh",
    ),
    (
        Method::Uniform(1),
        "max min copysign powf hypot atan2 wrapping_rem",
    ),
    (Method::Uniform(2), "clamp"),
    (
        Method::Counted,
        "powi pow wrapping_pow rotate_left rotate_right",
    ),
    (
        Method::Test,
        "is_nan is_infinite is_finite is_sign_negative is_sign_positive",
    ),
    (Method::Count, "leading_zeros trailing_zeros count_ones"),
    (Method::Pair, "sin_cos"),
];

/// Those that have a short body. Telling the others of halves would only slow the build.
pub const METHODS_TOLD_OF_HALVES: &str = "sin cos sin_cos tanh";

/// Whether `name` is one of a list of words.
pub(super) fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}
