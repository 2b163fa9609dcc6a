//! Slopes and tangents with a running error bound, in the arithmetic of the chain rule: an exact zero
//! wins over an infinity or a NaN.

/// A float type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    F32,
    F64,
    /// Rounded to bf16, and then computed in f32.
    BF16,
}

impl Format {
    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::F32 => (x as f32).into(),
            Self::F64 => x,
            Self::BF16 => opsmith::bf16::from_f32(x as f32).to_f64(),
        }
    }

    /// At least an ULP of `x`.
    pub fn ulp(self, x: f64) -> f64 {
        match self {
            Self::F64 => f64::EPSILON * x.abs().max(f64::MIN_POSITIVE),
            _ => f64::from(f32::EPSILON) * x.abs().max(f32::MIN_POSITIVE.into()),
        }
    }

    fn max(self) -> f64 {
        if self == Self::F64 {
            f64::MAX
        } else {
            f32::MAX.into()
        }
    }
}

/// What the op's own number is within `error` of. If `value` isn't finite, then neither is that.
#[derive(Clone, Copy, Debug)]
pub struct Bounded {
    pub value: f64,
    /// Infinite if nothing is known, as when a step may have overflowed.
    pub error: f64,
    /// The sum of its terms' magnitudes. A callee may take each term through its body alone, so
    /// later steps round in proportion to this.
    size: f64,
    /// Whether a zero met what may not be finite on the way.
    pub zero_won: bool,
}

impl Bounded {
    pub const UNKNOWN: Self = Self {
        error: f64::INFINITY,
        ..Self::exact(0.0)
    };

    pub const fn exact(value: f64) -> Self {
        Self {
            value,
            error: 0.0,
            size: value.abs(),
            zero_won: false,
        }
    }

    /// A number that is finite, unless it overflows `format`.
    pub fn within(value: f64, error: f64, format: Format) -> Self {
        match value.abs() + error < 0.5 * format.max() {
            true => Self {
                error,
                ..Self::exact(value)
            },
            false => Self::UNKNOWN,
        }
    }

    /// The op and this program each round by half an ULP, and the op may take two steps for one.
    fn rounded(value: f64, error: f64, size: f64, is_exact: bool, format: Format) -> Self {
        if is_exact && error == 0.0 && format.round(value) == value {
            return Self::within(value, 0.0, format);
        }
        let error = error + 2.0 * format.ulp(size + error);
        match Self::within(size, error, format) {
            bound if bound.is_known() => Self { value, ..bound },
            unknown => unknown,
        }
    }

    pub fn is_known(self) -> bool {
        self.error.is_finite()
    }

    pub fn is_zero(self) -> bool {
        self.value == 0.0 && self.error == 0.0
    }

    fn is_finite(self) -> bool {
        self.is_known() && self.value.is_finite()
    }

    fn after(self, a: Self, b: Self) -> Self {
        Self {
            zero_won: self.zero_won || a.zero_won || b.zero_won,
            ..self
        }
    }

    pub fn to(self, format: Format) -> Self {
        self.plus(Self::exact(0.0), format)
    }

    pub fn plus(self, other: Self, format: Format) -> Self {
        let sum = self.value + other.value;
        let result = if !self.value.is_finite() || !other.value.is_finite() {
            Self::exact(sum)
        } else {
            let is_exact = sum - self.value == other.value && sum - other.value == self.value;
            Self::rounded(
                sum,
                self.error + other.error,
                self.size + other.size,
                is_exact,
                format,
            )
        };
        result.after(self, other)
    }

    pub fn times(self, other: Self, format: Format) -> Self {
        let (product, are_finite) = (
            self.value * other.value,
            self.is_finite() && other.is_finite(),
        );
        let may_be_zero = |factor: Self| factor.value.abs() <= factor.error;
        let result = if self.is_zero() || other.is_zero() {
            Self {
                zero_won: !are_finite,
                ..Self::exact(0.0)
            }
        } else if are_finite {
            let error =
                self.error * (other.value.abs() + other.error) + other.error * self.value.abs();
            let is_exact = self.error + other.error == 0.0
                && product.is_normal()
                && self.value.mul_add(other.value, -product) == 0.0;
            Self::rounded(product, error, self.size * other.size, is_exact, format)
        } else if may_be_zero(self) || may_be_zero(other) {
            Self::UNKNOWN
        } else {
            Self::exact(product)
        };
        result.after(self, other)
    }

    /// The slope `a / b`, which is exact if either is zero or isn't finite.
    pub fn ratio(a: f64, b: f64, format: Format) -> Self {
        match [a, b].iter().all(|x| x.is_finite() && *x != 0.0) {
            true => Self::rounded(a / b, 0.0, (a / b).abs(), b.abs() == 1.0, format),
            false => Self::exact(a / b),
        }
    }

    /// What allows for either of two ways to work out a number.
    pub fn or(self, other: Self) -> Self {
        let error = self.error.max(other.error);
        match error.is_finite() && self.value.is_finite() == other.value.is_finite() {
            true => Self { error, ..self },
            false => Self::UNKNOWN,
        }
    }

    pub fn admits(self, found: f64) -> bool {
        match self.value.is_finite() {
            true => (found - self.value).abs() <= self.error,
            false => !found.is_finite(),
        }
    }
}
