//! The stated error of each standard op, and how an error is counted. The tests share this file.

use opsmith::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dtype {
    F16,
    Bf16,
    F32,
    F64,
}

impl Dtype {
    pub const ALL: [Self; 4] = [Self::F16, Self::Bf16, Self::F32, Self::F64];

    pub fn name(self) -> &'static str {
        ["f16", "bf16", "f32", "f64"][self as usize]
    }

    /// Rounds as a result is rounded: a half by way of f32.
    #[inline(always)]
    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::F16 => f16::from_f32(x as f32).to_f64(),
            Self::Bf16 => bf16::from_f32(x as f32).to_f64(),
            Self::F32 => f64::from(x as f32),
            Self::F64 => x,
        }
    }

    /// The gap between neighbouring numbers, just beyond `x`.
    #[inline(always)]
    pub fn ulp(self, x: f64) -> f64 {
        let (epsilon, min_positive) = match self {
            Self::F16 => (1.0 / 1024.0, 1.0 / 16384.0),
            Self::Bf16 => (1.0 / 128.0, f32::MIN_POSITIVE.into()),
            Self::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Self::F64 => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let power_of_two = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
        power_of_two.max(min_positive) * epsilon
    }
}

/// A true result: the nearest f64, and what that leaves, in its ULPs.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub value: f64,
    pub residual: f64,
}

impl From<f64> for Exact {
    #[inline(always)]
    fn from(value: f64) -> Self {
        let residual = 0.0;
        Self { value, residual }
    }
}

const ONE_ULP: &str = "exp exp2 exp10 exp_m1 ln log2 log10 ln_1p powf cbrt rsqrt hypot \
    sin cos sincos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf";
const TWO_ULP: &str = "erfc logit xlogy";
const FOUR_ULP: &str = "erfinv lgamma digamma i0 i1 sinc";
/// All but `relu`, which is exact, and a loss that is built like them.
const ACTIVATIONS: &str = "leaky_relu elu celu selu sigmoid log_sigmoid silu gelu gelu_tanh \
    hard_sigmoid hard_swish softplus softsign mish logaddexp bce_with_logits";

/// The ops of the fast tier that have only an absolute bound below -1.
const FAST_ACTIVATIONS: &str = "sigmoid silu gelu gelu_tanh softplus";

/// From `fast::sin:d0`: whether the op is of the fast tier, its own name, and the part of it that is meant.
pub fn parts(name: &str) -> (bool, &str, &str) {
    let own = name.strip_prefix("fast::");
    let rest = own.unwrap_or(name);
    let (op, part) = rest.split_once(':').unwrap_or((rest, ""));
    (own.is_some(), op, part)
}

/// Where an op's terms cancel, or it gives up a tail, its ULP is that of a size that it names, if the result is smaller.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cancellation {
    None,
    /// The largest finite argument.
    Arguments,
    /// 1, at a negative argument.
    BelowZero,
    /// 1, at a label that isn't from 0 to 1.
    ImproperLabel,
    /// The label's distance from the end, 0 or 1, that the logit favours.
    SoftLabel,
    /// `1 / |x|`, which is the height of the waves, from the first integer on.
    Waves,
    /// 1/4, below -1, so that 4 ULP are the type's epsilon.
    LeftTail,
    /// 1.
    Anywhere,
}

impl Cancellation {
    fn of(name: &str) -> Self {
        match name {
            "logaddexp" => Self::Arguments,
            "lgamma" | "lgamma:d0" | "digamma" => Self::BelowZero,
            "bce_with_logits" => Self::ImproperLabel,
            "bce_with_logits:d0" => Self::SoftLabel,
            "sinc:d0" => Self::Waves,
            _ => match parts(name) {
                (true, "exp" | "exp2" | "ln" | "log2" | "sin" | "cos", _) => Self::None,
                (true, _, "d0") => Self::Anywhere,
                (true, op, _) if is_among(FAST_ACTIVATIONS, op) => Self::LeftTail,
                _ => Self::None,
            },
        }
    }

    #[inline(always)]
    fn size(self, arguments: &[f64]) -> f64 {
        match (self, arguments) {
            (Self::Arguments, _) => {
                let finite = arguments.iter().filter(|x| x.is_finite());
                finite.fold(0.0, |largest, x| x.abs().max(largest))
            }
            (Self::BelowZero, &[x, ..]) if x < 0.0 => 1.0,
            (Self::ImproperLabel, &[_, label, ..]) if !(0.0..=1.0).contains(&label) => 1.0,
            (Self::SoftLabel, &[x, label, ..]) => (label - f64::from(x > 0.0)).abs(),
            (Self::Waves, &[x, ..]) if x.abs() > 1.0 => x.abs().recip(),
            (Self::LeftTail, &[x, ..]) if x < -1.0 => 0.25,
            (Self::Anywhere, _) => 1.0,
            _ => 0.0,
        }
    }
}

fn is_among(list: &str, op: &str) -> bool {
    list.split(' ').any(|listed| listed == op)
}

/// How far from the truth an op may be, in one dtype.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub dtype: Dtype,
    /// The largest error allowed. At one half, the result must be the correctly rounded one.
    pub ulps: f64,
    /// The least that counts as a ULP, which turns an absolute allowance into `ulps` of them.
    least_unit: f64,
    cancellation: Cancellation,
    /// Whether the sign must match even where the result is within the bound, as a zero is.
    signed: bool,
}

impl Bound {
    /// The bound on an op, on one of its outputs (`sincos:cos`), or on a derivative (`powf:d1`).
    pub fn of(name: &str, dtype: Dtype) -> Self {
        let (is_fast, op, part) = parts(name);
        let is_derivative = part.starts_with('d');
        let tiny = if dtype == Dtype::F64 { 1e-300 } else { 1e-35 };
        let (ulps, absolute) = match op {
            "ln" | "log2" | "sin" | "cos" if is_fast => (4.0, 0.0),
            _ if is_fast || is_among(ACTIVATIONS, op) => (4.0, tiny),
            _ if is_among(ONE_ULP, op) => (1.0, 0.0),
            _ if is_among(TWO_ULP, op) => (2.0, 0.0),
            _ if is_among(FOUR_ULP, op) => (4.0, 0.0),
            _ => (0.5, 0.0),
        };
        let ulps = match dtype {
            _ if is_derivative => 16.0,
            Dtype::F16 | Dtype::Bf16 if ulps > 0.5 => 0.51,
            _ => ulps,
        };
        Self {
            dtype,
            ulps,
            least_unit: absolute / ulps,
            cancellation: Cancellation::of(name),
            signed: !is_derivative && name != "logaddexp",
        }
    }

    pub fn is_correctly_rounded(self) -> bool {
        self.ulps == 0.5
    }

    /// The error of `result` in ULPs of the true value. It is infinite for a wrong NaN, infinity
    /// or sign, and for any but the correctly rounded result where that is promised.
    #[inline(always)]
    pub fn error(self, arguments: &[f64], result: f64, exact: Exact) -> f64 {
        let Exact { value, residual } = exact;
        let mut scale = value.abs();
        let mut distance = result - value;
        let mut residual_unit = 0.0;
        if self.dtype == Dtype::F64 {
            residual_unit = Dtype::F64.ulp(value);
            // Rounding up to a power of two would double the ULP.
            if residual * value.signum() < 0.0 {
                scale = scale.next_down().abs();
            }
        }
        // A half is worked out in f32, so what cancels costs it nothing to speak of.
        let is_half = matches!(self.dtype, Dtype::F16 | Dtype::Bf16);
        let size = match self.cancellation {
            Cancellation::BelowZero | Cancellation::LeftTail if is_half => 0.0,
            cancellation => cancellation.size(arguments),
        };
        scale = scale.max(size);
        let unit = self.dtype.ulp(scale).max(self.least_unit);
        distance /= unit;
        if self.dtype == Dtype::F64 {
            distance -= residual * (residual_unit / unit);
        }

        // `&` and `|` leave no branch, so that a loop over this is vectorised.
        let rounded = self.dtype.round(value);
        let is_rounded = result == rounded;
        let signed = self.signed & ((size == 0.0) | (value.abs() >= size));
        let both_nan = result.is_nan() & value.is_nan();
        let both_finite = result.is_finite() & rounded.is_finite();
        let wrong_sign = signed & (result.is_sign_negative() != value.is_sign_negative());
        let must_be_rounded = !both_finite | self.is_correctly_rounded();
        let is_wrong = !both_nan & (wrong_sign | (must_be_rounded & !is_rounded));
        let error = if both_finite { distance.abs() } else { 0.0 };
        if is_wrong { f64::INFINITY } else { error }
    }

    pub fn allows(self, error: f64) -> bool {
        // A half is rounded twice, so it can be a little over one half away.
        error <= self.ulps || (self.is_correctly_rounded() && error.is_finite())
    }
}
