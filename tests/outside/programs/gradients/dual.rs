//! Dual numbers: a value, and its tangent along one input.
//!
//! A value has the op's own bits, so that both take the same branches and need no allowance for an
//! ill-conditioned body. For that, a maths function's value is the library's. No slope is.

use crate::bounded::Bounded;
pub use crate::bounded::Format::{self, *};
use opsmith::{op, ops, Float};
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2};
use std::ops::*;

#[derive(Clone, Copy, Debug)]
pub struct Dual {
    pub format: Format,
    pub value: f64,
    pub tangent: Bounded,
}

const ZERO: Bounded = Bounded::exact(0.0);
const ONE: Bounded = Bounded::exact(1.0);

/// The 16 ULP of docs/accuracy.md, and those of the formulas here.
const SLOPE_ULPS: f64 = 16.0 + 4.0;

/// Works out an expression of the duals' values in their format.
macro_rules! value {
    ($first:ident $(, $other:ident)* => $expression:expr) => {
        if $first.format == F64 {
            let ($first, $($other),*) = ($first.value, $($other.value),*);
            $expression
        } else {
            let ($first, $($other),*) = ($first.value as f32, $($other.value as f32),*);
            f64::from($expression)
        }
    };
}

/// The chain rule, from each operand and the slope along it.
fn chain(value: f64, operands: &[(Dual, Bounded)]) -> Dual {
    let format = operands[0].0.format;
    let terms = operands
        .iter()
        .map(|(operand, slope)| operand.tangent.times(*slope, format));
    let tangent = terms.reduce(|sum, term| sum.plus(term, format)).unwrap();
    Dual {
        format,
        value,
        tangent,
    }
}

/// A maths function's slope, as a sum of terms. It is stated only where the function is defined.
fn slope(args: &[Dual], value: f64, terms: &[f64]) -> Bounded {
    let (format, sum) = (args[0].format, terms.iter().sum::<f64>());
    if value.is_nan() || sum.is_nan() || args.iter().any(|arg| !arg.value.is_finite()) {
        return Bounded::UNKNOWN;
    }
    if sum.is_infinite() && args[0].value == 0.0 {
        return Bounded::exact(sum);
    }
    let absolute = if format == F64 { 1e-300 } else { 1e-35 };
    let size = terms.iter().map(|term| term.abs()).sum();
    Bounded::within(sum, SLOPE_ULPS * format.ulp(size) + absolute, format)
}

fn logistic(x: f64) -> f64 {
    x.min(0.0).exp() / (1.0 + (-x.abs()).exp())
}

/// `e^(-x^2)`, with the square's rounding error taken out.
fn gaussian(x: f64) -> f64 {
    (-x * x).exp() * (1.0 - x.mul_add(x, -x * x))
}

macro_rules! smooth {
    ($($name:ident($x:ident) = $($term:expr),+;)*) => {$(
        pub fn $name(x: Dual) -> Dual {
            let (value, $x) = (value!(x => ops::$name(x)), x.value);
            chain(value, &[(x, slope(&[x], value, &[$($term),+]))])
        }

        impl Dual {
            pub fn $name(self) -> Self {
                $name(self)
            }
        }
    )*};
}

smooth! {
    exp(x) = x.exp();
    exp2(x) = x.exp2() * LN_2;
    exp_m1(x) = x.exp();
    ln(x) = 1.0 / x;
    ln_1p(x) = 1.0 / (1.0 + x);
    cbrt(x) = x.cbrt().powi(-2) / 3.0;
    sin(x) = x.cos();
    cos(x) = -x.sin();
    tan(x) = x.cos().powi(-2);
    atan(x) = 1.0 / (1.0 + x * x);
    sinh(x) = x.cosh();
    cosh(x) = x.sinh();
    tanh(x) = x.cosh().powi(-2);
    asinh(x) = 1.0 / x.hypot(1.0);
    sigmoid(x) = logistic(x) * logistic(-x);
    silu(x) = logistic(x), x * logistic(x) * logistic(-x);
    softplus(x) = logistic(x);
    erf(x) = FRAC_2_SQRT_PI * gaussian(x);
}

pub fn relu(x: Dual) -> Dual {
    if x.value <= 0.0 {
        x.constant(0.0)
    } else {
        x
    }
}

pub fn stepped(x: Dual, y: Dual) -> Dual {
    let by_x = Bounded::exact(value!(y => 0.5 * y));
    chain(
        (x.floor() * y).value,
        &[(x, by_x), (y, Bounded::exact(x.value.floor()))],
    )
}

/// A literal exponent has bits of its own.
#[op(helper)]
#[no_grad]
fn literal_power<T: Float>(x: T, n: i32) -> T {
    if n == -2 {
        x.powi(-2)
    } else if n == 7 {
        x.powi(7)
    } else {
        x.powi(-12)
    }
}

impl Dual {
    pub fn new(format: Format, value: f64) -> Self {
        Self {
            format,
            value,
            tangent: ZERO,
        }
    }

    fn constant(self, value: f64) -> Self {
        Self::new(self.format, value)
    }

    pub fn to(self, format: Format) -> Self {
        let computed = if format == BF16 { F32 } else { format };
        Self {
            format: computed,
            value: format.round(self.value),
            tangent: self.tangent.to(computed),
        }
    }

    pub fn floor(self) -> Self {
        self.constant(self.value.floor())
    }

    pub fn fract(self) -> Self {
        self - self.constant(self.value.trunc())
    }

    pub fn abs(self) -> Self {
        let sign = if self.value == 0.0 {
            0.0
        } else {
            self.value.signum()
        };
        chain(self.value.abs(), &[(self, Bounded::exact(sign))])
    }

    pub fn recip(self) -> Self {
        self.constant(1.0) / self
    }

    pub fn sqrt(self) -> Self {
        let root = self.format.round(self.value.sqrt());
        chain(root, &[(self, Bounded::ratio(0.5, root, self.format))])
    }

    pub fn mul_add(self, b: Self, c: Self) -> Self {
        let a = self;
        Self {
            value: value!(a, b, c => a.mul_add(b, c)),
            ..a * b + c
        }
    }

    pub fn powi(self, n: i32) -> Self {
        match n {
            2 => self * self,
            3 => self * (self * self),
            _ => {
                let x = self;
                let (value, by_x) = (
                    value!(x => literal_power(x, n)),
                    f64::from(n) * x.value.powf((n - 1).into()),
                );
                // At zero, the zero slope of a factor may meet the infinite one of a reciprocal.
                let slope = if x.value == 0.0 {
                    Bounded::UNKNOWN
                } else {
                    slope(&[x], value, &[by_x])
                };
                chain(value, &[(x, slope)])
            }
        }
    }

    /// It ignores a NaN, and equals share the gradient.
    pub fn max(self, other: Self) -> Self {
        let (a, b, half) = (self, other, Bounded::exact(0.5));
        match (a.value.is_nan(), b.value.is_nan()) {
            (true, true) => chain(f64::NAN, &[(a, Bounded::UNKNOWN), (b, Bounded::UNKNOWN)]),
            (true, false) => chain(b.value, &[(b, half), (b, half)]),
            (false, true) => chain(a.value, &[(a, half), (a, half)]),
            _ if a == b => chain(
                if a.value == 0.0 {
                    a.value + b.value
                } else {
                    a.value
                },
                &[(a, half), (b, half)],
            ),
            _ if a > b => chain(a.value, &[(a, ONE), (b, ZERO)]),
            _ => chain(b.value, &[(a, ZERO), (b, ONE)]),
        }
    }

    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    pub fn clamp(self, min: Self, max: Self) -> Self {
        let raised = if self < min { min } else { self };
        if raised > max {
            max
        } else {
            raised
        }
    }

    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    pub fn hypot(self, y: Self) -> Self {
        let x = self;
        let (value, length) = (value!(x, y => ops::hypot(x, y)), x.value.hypot(y.value));
        chain(
            value,
            &[x, y].map(|side| (side, slope(&[x, y], value, &[side.value / length]))),
        )
    }

    pub fn atan2(self, x: Self) -> Self {
        let y = self;
        let (value, length) = (value!(y, x => ops::atan2(y, x)), x.value.hypot(y.value));
        let along = |side: f64| slope(&[y, x], value, &[side / length / length]);
        chain(value, &[(y, along(x.value)), (x, along(-y.value))])
    }
}

impl Neg for Dual {
    type Output = Self;
    fn neg(self) -> Self {
        chain(-self.value, &[(self, Bounded::exact(-1.0))])
    }
}

macro_rules! operators {
    ($($trait:ident $name:ident $assigning:ident $assign:ident($a:ident, $b:ident) $body:block)*) => {$(
        impl $trait for Dual {
            type Output = Self;
            fn $name(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }

        impl $assigning for Dual {
            fn $assign(&mut self, other: Self) {
                *self = self.$name(other);
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign(a, b) { chain(value!(a, b => a + b), &[(a, ONE), (b, ONE)]) }
    Sub sub SubAssign sub_assign(a, b) { a + -b }
    Mul mul MulAssign mul_assign(a, b) {
        chain(value!(a, b => a * b), &[(a, Bounded::exact(b.value)), (b, Bounded::exact(a.value))])
    }
    Div div DivAssign div_assign(a, b) {
        let (quotient, format) = (value!(a, b => a / b), a.format);
        let slopes = [1.0, -quotient].map(|top| Bounded::ratio(top, b.value, format));
        let result = chain(quotient, &[(a, slopes[0]), (b, slopes[1])]);
        // The rule may as well divide last, which overflows, cancels and meets zeros at other steps.
        let top = chain(0.0, &[(a, ONE), (b, Bounded::exact(-quotient))]);
        let tangent = result.tangent.or(top.tangent.times(slopes[0], format));
        Dual { tangent, ..result }
    }
}

impl PartialEq for Dual {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialOrd for Dual {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

macro_rules! constants {
    ($($type:ty: $format:ident),*) => {$(
        impl From<$type> for Dual {
            fn from(value: $type) -> Self {
                Self::new($format, value.into())
            }
        }
    )*};
}

constants!(f32: F32, f64: F64, i32: F64);
