//! The names that mean something before rustc has resolved anything.

use crate::DType;
use crate::ir::Class::{self, Int, Num};
use crate::ir::Primitive;

/// Endings that generated methods add to an op's name.
pub(super) const METHOD_SUFFIXES: [&str; 4] = ["_into", "_assign", "_grad", "_backward"];

/// Methods of tensors and views, which would hide an op's method of the same name.
pub(super) const TENSOR_METHODS: &[&str] = &[
    "as_mut_slice",
    "as_slice",
    "broadcast_to",
    "cast",
    "clone",
    "copy_from",
    "cuda_source",
    "device",
    "device_function",
    "eq",
    "fill",
    "flip",
    "from_fn",
    "from_raw_parts",
    "from_slice",
    "from_strided",
    "from_vec",
    "full",
    "full_on",
    "index_axis",
    "into",
    "into_vec",
    "is_empty",
    "item",
    "iter",
    "len",
    "ne",
    "permute",
    "reshape",
    "scalar",
    "shape",
    "slice_axis",
    "split_at",
    "strides",
    "t",
    "to_device",
    "to_owned",
    "to_string",
    "to_vec",
    "transpose",
    "try_into",
    "unsqueeze",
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
#[derive(Clone, Copy, Debug)]
pub struct Method {
    /// What `T` must be. Where it is `Num`, the op's own bound says.
    pub class: Class,
    /// How many it has, besides its receiver.
    pub arguments: usize,
    /// Whether they are integers of any type, and not more `T`.
    pub takes_count: bool,
    /// One value, or a pair.
    pub gives: &'static [Gives],
}

/// The type of a method's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Gives {
    Same,
    Only(DType),
    /// The unsigned integer that is as wide as `T`.
    Distance,
}

const SAME: &[Gives] = &[Gives::Same];
const PAIR: &[Gives] = &[Gives::Same, Gives::Same];
const FLAGGED: &[Gives] = &[Gives::Same, Gives::Only(DType::Bool)];

const fn method(class: Class, arguments: usize, gives: &'static [Gives]) -> Method {
    Method {
        class,
        arguments,
        takes_count: false,
        gives,
    }
}

const fn counted(class: Class, gives: &'static [Gives]) -> Method {
    Method {
        takes_count: true,
        ..method(class, 1, gives)
    }
}

/// The methods of Rust's number types that are ops of the same name in `__private::methods`. Each `overflowing_` one
/// has a `checked_` one too.
pub const METHOD_OPS: &[(Method, &str)] = &[
    (
        method(Num, 0, SAME),
        "abs signum recip round fract exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos tan asin \
         acos atan sinh cosh tanh asinh acosh atanh to_degrees to_radians",
    ),
    (
        method(Num, 1, SAME),
        "max min copysign powf hypot atan2 wrapping_rem div_euclid rem_euclid",
    ),
    (method(Num, 2, SAME), "clamp"),
    (method(Num, 0, PAIR), "sin_cos"),
    (
        counted(Num, SAME),
        "powi pow wrapping_pow rotate_left rotate_right",
    ),
    (
        method(Num, 0, &[Gives::Only(DType::Bool)]),
        "is_nan is_infinite is_finite is_sign_negative is_sign_positive",
    ),
    (
        method(Num, 0, &[Gives::Only(DType::U32)]),
        "leading_zeros trailing_zeros count_ones",
    ),
    (method(Int, 0, SAME), "saturating_neg saturating_abs"),
    (
        method(Int, 1, SAME),
        "saturating_add saturating_sub saturating_mul saturating_div div_ceil",
    ),
    (counted(Int, SAME), "saturating_pow"),
    (method(Int, 0, FLAGGED), "overflowing_neg overflowing_abs"),
    (
        method(Int, 1, FLAGGED),
        "overflowing_add overflowing_sub overflowing_mul overflowing_div overflowing_rem \
         overflowing_div_euclid overflowing_rem_euclid",
    ),
    (
        counted(Int, FLAGGED),
        "overflowing_pow overflowing_shl overflowing_shr",
    ),
    (method(Int, 1, PAIR), "widening_mul"),
    (method(Int, 0, &[Gives::Distance]), "unsigned_abs"),
    (method(Int, 1, &[Gives::Distance]), "abs_diff"),
];

pub(super) fn method_op(name: &str) -> Option<Method> {
    let row = METHOD_OPS.iter().find(|row| listed(row.1, name));
    row.map(|row| row.0)
}

/// Those that have a short body. Telling the others of halves would only slow the build.
pub const METHODS_TOLD_OF_HALVES: &str = "sin cos sin_cos tanh";

/// Whether `name` is one of a list of words.
pub(super) fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}
